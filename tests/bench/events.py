"""A storm of system calls."""

import json
import subprocess

from harness import VIEWER, compare, compiled, limit, on_screen

EVENT = ["-e", "raw_syscalls:sys_enter"]


def bench_storm() -> None:
    """Ten million system calls at full speed, beside perf top -c 1"""
    with compiled("calls") as program:
        viewer = [VIEWER, *EVENT, "-s", "id"]
        storm = ["--", program, "mix", "10000000"]
        output = subprocess.check_output([*viewer, "--format", "json", *storm], stderr=subprocess.DEVNULL)
        rows = json.loads(output)["events"][0]["rows"]
        counted = sum(row["samples"] for row in rows if row["syscall"] in ("getppid", "getpgid", "getsid"))
        limit("calls not counted", 10_000_000 - counted, 0, "")
        answer = on_screen([*viewer, *storm], 2, "TID", (1, b"2"))
        limit("a key during the storm", answer["time"] * 1000, 20, "ms")

        def perf() -> dict[str, float]:
            with subprocess.Popen(["sh", "-c", 'sleep 2.5; exec "$@"', "sh", *storm[1:]], stderr=subprocess.DEVNULL) as calls:
                return on_screen(["perf", "top", *EVENT, "-c", "1", "-p", str(calls.pid)], 9, "")

        compare(lambda: on_screen([*viewer, *storm], 9, ""), perf, {"memory": 10})
