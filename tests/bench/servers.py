"""Slow links, large machines and long runs."""

import os
import statistics
import subprocess
import time

from harness import COMPILES, ROUNDS, VIEWER, WORKLOAD, compare, in_process, limit, on_screen, running, verdict


def bench_traffic() -> None:
    """What the screen sends at 160x50 with the default refresh, in its first 40 s"""
    with running(WORKLOAD, "split"), running("sh", "-c", f"echo ready; {COMPILES}"):
        limit("traffic", on_screen([VIEWER, "-a"], 40, "hot_other")["bytes"] / 40e3, 2, "KB/s")


def bench_scale() -> None:
    """256 CPUs and 50,000 threads, made up"""
    for label, rate in in_process("scale/throughput"):
        print(f"  {label:<34} {rate:9.3f} M   at least 5 {verdict(rate >= 5)}")
    for label, ratio in in_process("scale/growth"):
        limit(label, ratio, 11, "x")


def bench_week() -> None:
    """Peak memory over replayed time, with a new process every second"""
    days, week = (dict(in_process(f"scale/uptime_of_{span}"))["memory"] for span in ("three", "a_week"))
    limit(f"a week, beside {days:.0f} MB in 3 days", week, round(days * 1.1), "MB")


def bench_hosts() -> None:
    """--host with streams of 16 busy CPUs, played back for a minute on the screen"""
    link = dict(in_process("hosts/one_link"))
    limit("a link without stacks", link["flat"], 5, "KB/s")
    limit("a link with stacks", link["stacks"], 30, "KB/s")
    ten, flat, stacks = (
        dict(in_process(f"hosts/{name}")) for name in ("ten_flat", "hundred_flat", "hundred_with_stacks")
    )
    for label, figures in ("100 hosts", flat), ("100 hosts with stacks", stacks):
        limit(f"{label}, of one core", figures["cpu"], 20, "%")
        limit(f"{label}, memory", figures["memory"], 300, "MB")
        limit(f"{label}, the slowest key", figures["key"], 20, "ms")
    limit("CPU of 100 hosts against 10", flat["cpu"] / ten["cpu"], 10, "x")


def bench_push() -> None:
    """--push with stacks at 19 Hz on 64 CPUs, over replayed time"""
    hours, day = (dict(in_process(f"push/{span}")) for span in ("two_hours", "a_day"))
    limit("of one core", day["cpu"], 1, "%")
    limit(f"a day, beside {hours['memory']:.0f} MB in 2 hours", day["memory"], 60, "MB")


def bench_processes() -> None:
    """Memory and descriptors over 200,000 short processes, with a history that fills early"""
    with subprocess.Popen([VIEWER, "-a", "--history", "8M"], stdout=subprocess.DEVNULL) as viewer:
        readings = []
        for _ in range(2):
            subprocess.run("seq 100000 | xargs -n 1 -P 2 true", shell=True, check=True)
            with open(f"/proc/{viewer.pid}/statm") as pages:
                megabytes = int(pages.read().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20
            readings.append((megabytes, len(os.listdir(f"/proc/{viewer.pid}/fd"))))
        viewer.terminate()
    limit(f"memory, {readings[0][0]:.1f} MB half way", readings[1][0], round(readings[0][0] * 1.2), "MB")
    limit(f"descriptors, {readings[0][1]} half way", readings[1][1], readings[0][1] + 8, "")


def bench_compiles() -> None:
    """-a -F 4000 --call-graph fp --no-children over repeated clang compiles, 15 s"""
    options = ["-a", "-F", "4000", "--call-graph", "fp", "--no-children"]
    with running("sh", "-c", f"echo ready; {COMPILES} & {COMPILES}"):
        compare(
            lambda: on_screen([VIEWER, *options], 15, "llvm::"),
            lambda: on_screen(["perf", "top", *options], 15, "llvm::"),
            {"CPU": 6, "memory": 5, "first name": 4},
        )


def bench_slowdown() -> None:
    """How much longer a fixed job takes while the whole system is watched, with default settings"""

    def job() -> float:
        began = time.monotonic()
        subprocess.run("head -c 300M /dev/zero | sha512sum", shell=True, check=True, capture_output=True)
        return time.monotonic() - began

    def percent_slower(*watcher: str) -> float:
        ratios = []
        for _ in range(5 * ROUNDS):
            alone = job()
            with subprocess.Popen(watcher, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as watching:
                time.sleep(1.2)
                ratios.append(job() / alone)
                watching.kill()
        return 100 * (statistics.median(ratios) - 1)

    limit("viewer", percent_slower(VIEWER, "-a"), 1, "%")
    print(f"  {'its interrupts alone':<34} {percent_slower(*'perf record -qaF 997 -o -'.split()):9.3f} %")
    print(f"  {'perf top':<34} {percent_slower('perf', 'top', '--stdio'):9.3f} %")
