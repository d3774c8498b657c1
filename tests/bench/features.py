"""The remaining features on real programs, each beside the perf commands that do its job."""

import contextlib
import os
import statistics
import subprocess
import tempfile
from typing import Iterator

from harness import COMPILES, ROUNDS, VIEWER, Figures, compare, limit, on_screen, running, terminal, to_completion

CHEAPER = {"CPU": 2, "memory": 2}
FASTER = {"time": 2, "memory": 2}
PYTHON = """import json, os
print("ready", flush=True)
while True:
    os.stat(json.loads(json.dumps(["/"] * 999))[0])"""


@contextlib.contextmanager
def real_work() -> Iterator[dict[str, str]]:
    """Keeps Python and clang busy, and gives the words that the command lines here can use."""
    with running("python3", "-c", PYTHON) as python, running("sh", "-c", f"echo ready; {COMPILES}") as shell:
        with tempfile.TemporaryDirectory() as folder:
            yield {"viewer": VIEWER, "python": str(python), "both": f"{python},{shell}", "dir": folder}


def run(commands: str, words: dict[str, str]) -> Figures:
    """Runs commands that `;` separates. Their times add up, and their memory does not."""
    runs = [to_completion(command.split()) for command in commands.format(**words).split(";")]
    return {name: (max if name == "memory" else sum)(each[name] for each in runs) for name in runs[0]}


def bench_screens() -> None:
    """The screen beside perf top with the same options, 5 s"""
    with real_work() as words:
        for options in (
            "-F 4000 -p {python} -s srcline",
            "-F 4000 -p {python} --call-graph dwarf",
            "-F 4000 -a -s cpu,pid",
            "-F 4000 -a -e cpu-clock,page-faults",
            "-c 1 -a -e sched:sched_switch",
        ):
            print(f"  {options}:")
            arguments = options.format(**words).split()
            compare(
                lambda: on_screen([VIEWER, *arguments], 5, ""),
                lambda: on_screen(["perf", "top", *arguments], 5, ""),
                CHEAPER,
            )


def bench_reports() -> None:
    """Reports and recordings of 2 s"""
    record = "perf record -N -F 4000 -p {both} -o {dir}/theirs"
    with real_work() as words:
        for ours, theirs in (
            ("--stdio", f"{record} -- sleep 2; perf report --stdio -i {{dir}}/theirs"),
            ("--format script", f"{record} -- sleep 2; perf script -i {{dir}}/theirs"),
            ("--record {dir}/ours", f"{record} -- sleep 2"),
            ("--syscalls", "perf trace -s -p {both} -- sleep 2"),
            ("--off-cpu", f"{record} -g -e cpu-clock,cs/period=1/ --switch-events -- sleep 2;"
                          "perf report --stdio -i {dir}/theirs"),
        ):
            print(f"  {ours}:")
            compare(
                lambda: run(f"{{viewer}} -F 4000 -p {{both}} --duration 2 {ours}", words),
                lambda: run(theirs, words),
                CHEAPER,
            )
        print("  --list:")
        compare(lambda: run("{viewer} --list", words), lambda: run("perf list", words), FASTER)


@contextlib.contextmanager
def recordings() -> Iterator[dict[str, str]]:
    """Files with frame-pointer stacks, of a tenth of a second and of ten seconds."""
    with tempfile.TemporaryDirectory() as folder:
        with real_work() as words:
            words["dir"] = folder
            for size, seconds in (("small", 0.1), ("large", 10)):
                run(f"perf record -N -F 4000 -g -p {{both}} -o {{dir}}/{size} -- sleep {seconds}", words)
        yield words


def bench_formats() -> None:
    """From perf.data of 800 samples and of 80,000"""
    with recordings() as words:
        for size in ("small", "large"):
            words["file"] = f"{words['dir']}/{size}"
            for ours, theirs in (
                ("--stdio --no-children", "report --stdio --no-children -g none -i {file}"),
                ("--format csv --no-children -s pid,dso",
                 "report --stdio -t , --no-children -g none -s pid,dso -i {file}"),
                ("--format folded --no-inline", "report --stdio --no-children --no-inline -g folded,0 -i {file}"),
                ("--stdio --baseline {dir}/small", "diff {dir}/small {file}"),
            ):
                print(f"  {size}, {ours}:")
                compare(
                    lambda: run(f"{{viewer}} -i {{file}} {ours}", words),
                    lambda: run(f"perf {theirs}", words),
                    FASTER,
                )
            for ours in ("{file} --format json", "{file} --format svg", "{file} -o {file}.pb.gz", "{file}.pb.gz"):
                seconds = [run(f"{{viewer}} -i {ours}", words)["time"] for _ in range(ROUNDS)]
                print(f"  {size}, -i {ours:<26} {statistics.median(seconds):6.3f} s")


def bench_views() -> None:
    """From a key to the screen's answer, on a pseudo-terminal, with 80,000 stacks of real programs"""
    steps = {
        "Threads": "2", "CPUs": "3", "Processes": "4", "Libraries": "5", "Flame": "7", "inverted": "r",
        "Tree": "9", "Lines": "8", "Symbols": "1", "Callers": "c", "back": "\x7f", "baseline": "b",
        "a step in time": "[",
    }
    with recordings() as words:
        rounds = []
        for _ in range(ROUNDS):
            with terminal([VIEWER, "-i", f"{words['dir']}/large"]) as screen:
                screen.settle(2)
                rounds.append([screen.answer(key.encode()) for key in steps.values()])
        for label, seconds in zip(steps, zip(*rounds)):
            limit(label, statistics.median(seconds) * 1000, 20, "ms")
