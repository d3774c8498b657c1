"""The live screen beside perf top."""

from harness import VIEWER, WORKLOAD, Figures, compare, in_process, limit, on_screen, running, unattended


def beside_perf_top(options: list[str], seconds: float, name: str, targets: Figures) -> None:
    compare(
        lambda: on_screen([VIEWER, "-F", "4000", *options], seconds, name),
        lambda: on_screen(["perf", "top", "-F", "4000", *options], seconds, name),
        targets,
    )


def bench_system() -> None:
    """-a with two busy CPUs and this Python, 20 s"""
    with running(WORKLOAD, "split"):
        beside_perf_top(["-a"], 20, "hot_other", {"CPU": 6, "memory": 3, "first name": 8})


def bench_native_system() -> None:
    """The same while Python sleeps throughout, so that no runtime has a sample"""

    def watch(*command: str) -> Figures:
        return unattended([*command, "-F", "4000", "-a"], 20)

    with running(WORKLOAD, "split"):
        compare(lambda: watch(VIEWER), lambda: watch("perf", "top"), {"CPU": 6})


def bench_threads() -> None:
    """-p on 4,000 mostly sleeping threads, 14 s"""
    with running(WORKLOAD, "split", "4000") as pid:
        beside_perf_top(["-p", str(pid)], 14, "hot_other", {"CPU": 10, "memory": 3, "first name": 8})


def bench_churn() -> None:
    """-p on a program that keeps starting threads, 10 s"""

    def watch(*mode: str) -> Figures:
        with running(WORKLOAD, *mode) as pid:
            return on_screen([VIEWER, "-F", "4000", "-p", str(pid)], 10, "hot_other")

    compare(lambda: watch("churn", "100"), lambda: watch("split"), {"CPU": 1}, rival="steady")
    with running(WORKLOAD, "churn", "100") as pid:
        beside_perf_top(["-p", str(pid)], 10, "hot_other", {"CPU": 2})


def bench_keys() -> None:
    """A key with 100,000 rows"""
    for label, milliseconds in in_process("keys"):
        limit(label, milliseconds, 20, "ms")
