"""Frames of Python, Java, JavaScript and PHP. py-spy is taken from PY_SPY or the PATH."""

import os
import shutil
import subprocess
import tempfile

from harness import VIEWER, Figures, compare, limit, medians, on_screen, running, to_completion

PYTHON = "/usr/bin/python3"
DEEP = [PYTHON, "tests/fixtures/scenes.py", "deep", "27"]

# An interruption shows as a jump of the clock. Longer jumps are other programs' turns.
INTERRUPTED = """import sys, time
def call0():
    clock, lost = time.perf_counter_ns, 0
    began = last = clock()
    while last < began + 2e9:
        now = clock()
        if 2000 < now - last < 100000:
            lost += now - last
        last = now
    return 100 * lost / (last - began)
""" + "".join(f"def call{depth + 1}(): return call{depth}()\n" for depth in range(29)) + """
print("ready", flush=True)
sys.stdin.readline()
while True:
    print(call29(), flush=True)"""

WORKERS = """import os, sys, time
def work():
    while True:
        sum(range(20000))
        time.sleep(int(sys.argv[1]) / 400)
for _ in range(int(sys.argv[1])):
    if not os.fork():
        work()
print("ready", flush=True)
time.sleep(999)"""


def bench_python() -> None:
    """Stacks of 30 Python frames at 1,000 Hz, 10 s to folded stacks, beside py-spy --nonblocking"""
    spy = os.environ.get("PY_SPY") or shutil.which("py-spy")
    if not spy:
        print("  skipped: py-spy is not installed; conda-forge has it")
        return
    with running(*DEEP) as pid, tempfile.TemporaryDirectory() as folder:
        ours = f"{VIEWER} -g -F 1000 -p {pid} --duration 10 --format folded".split()
        theirs = f"{spy} record --nonblocking -r 1000 -d 10 -p {pid} -f raw -o {folder}/out".split()
        for options in (["--no-inline"], []):
            print("  with native frames:" if options else "  with inlined native frames too:")
            compare(lambda: to_completion([*ours, *options]), lambda: to_completion(theirs), {"CPU": 15}, "py-spy")


def bench_walks() -> None:
    """The share of its time that 30 frames of Python lose to sampling, beside --native"""

    def interrupted(program: list[str], *options: str) -> Figures:
        with subprocess.Popen([PYTHON, *program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as python:
            assert python.stdin and python.stdout and python.stdout.readline()
            watch = [VIEWER, *options, "-p", str(python.pid), "--format", "json", "-d", "0.5"]
            with subprocess.Popen(watch, stdout=subprocess.PIPE) as viewer:
                assert viewer.stdout and viewer.stdout.readline()
                python.stdin.close()
                percent = float(python.stdout.readline())
                python.kill()
                viewer.communicate()
        return {"percent": percent}

    with tempfile.NamedTemporaryFile("w", suffix=".py") as file:
        print(INTERRUPTED, file=file, flush=True)
        for label, program, options in (
            ("no stacks", [file.name], []),
            ("-g", [file.name], ["-g"]),
            ("-g, no file", ["-c", INTERRUPTED], ["-g"]),
        ):
            ours, native = medians(
                lambda: interrupted(program, *options), lambda: interrupted(program, *options, "--native")
            )
            limit(f"{label}: points over {native['percent']:.2f}%", ours["percent"] - native["percent"], 1, "")


def bench_first_names() -> None:
    """From the start to a runtime's function on the screen"""
    for language, command, name in (
        ("Python", DEEP, "spin"),
        ("Java", ["java", "tests/fixtures/Spin.java"], "grindNumbers"),
        ("JavaScript", ["sh", "-c", "node tests/fixtures/spin.js 99000 & sleep 1; echo ready; wait"], "grindNumbers"),
        ("PHP", ["php", "tests/fixtures/scenes.php", "split"], "count_to"),
    ):
        with running(*command) as pid:
            for target in (["-p", str(pid)], ["-a"]):
                (figures,) = medians(lambda: on_screen([VIEWER, *target], 1.5, name))
                limit(f"{language}, {target[0]}", figures["first name"], 0.5, "s")


def bench_workers() -> None:
    """2 s of one interpreter's forked workers, which do the same work in all"""

    def watch(count: int) -> Figures:
        with running(PYTHON, "-c", WORKERS, str(count)) as pid:
            return to_completion(f"{VIEWER} -g -p {pid} --duration 2 --format folded".split())

    one, many = medians(lambda: watch(1), lambda: watch(200))
    limit("CPU for 200, over that for one", many["CPU"] / one["CPU"], 20, "x")


def bench_no_runtime() -> None:
    """A report of 2 s on a native program, beside --native"""
    with running("sh", "-c", "echo ready; exec sha512sum /dev/zero") as pid:
        command = f"{VIEWER} -p {pid} --duration 2 --stdio".split()
        ours, native = medians(lambda: to_completion(command), lambda: to_completion([*command, "--native"]))
    print(f"  CPU {ours['CPU']:.3f} s and {native['CPU']:.3f} s; memory {ours['memory']:.1f} MB and {native['memory']:.1f} MB")
