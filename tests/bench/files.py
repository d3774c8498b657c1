"""Files, and the history."""

import json
import os
import signal
import subprocess
import time

from harness import VIEWER, compare, compiled, in_process, limit, running, to_completion


def bench_perf_data() -> None:
    """Reports from perf.data with stacks, of a million samples and of a thousand"""
    with compiled("many_paths", "-fno-omit-frame-pointer") as program:
        for size, rate, seconds, targets in (
            ("large", "25000", "20.5", {"time": 5, "memory": 5}),
            ("small", "1000", "0.5", {"time": 2, "memory": 2}),
        ):
            data = f"{program}.{size}"
            with running(program) as pid:
                record = ["perf", "record", "-N", "-g", "-m", "32M", "-F", rate, "-p", str(pid)]
                to_completion([*record, "-o", data, "--", "sleep", seconds])
            report = json.loads(subprocess.check_output([VIEWER, "-i", data, "--format", "json"]))
            print(f"  {report['events'][0]['samples']} samples, report:")
            compare(
                lambda: to_completion([VIEWER, "-i", data, "--stdio"]),
                lambda: to_completion(["perf", "report", "-i", data, "--stdio"]),
                targets,
            )
            print("  as script:")
            compare(
                lambda: to_completion([VIEWER, "-i", data, "--format", "script"]),
                lambda: to_completion(["perf", "script", "-i", data]),
                {"time": 2},
            )


def bench_history() -> None:
    """An hour of a busy 16-CPU machine in the default history"""
    for label, figure in in_process("history"):
        if label == "memory":
            print(f"  {'peak memory':<34} {figure:9.3f} MB")
        else:
            limit(label, figure, 50, "ms")


def bench_saving() -> None:
    """A snapshot every two seconds while unwinding two busy threads at 4000 Hz"""
    with compiled("many_paths", "-g") as program, running(program) as pid:
        folder = os.path.dirname(program)
        flight = [VIEWER, "-g", "-F", "4000", "-p", str(pid), "--trigger", "cores>99", "-o", folder]
        with subprocess.Popen(flight, stdout=subprocess.PIPE, text=True) as viewer:
            assert viewer.stdout
            for _ in range(8):
                time.sleep(2)
                viewer.send_signal(signal.SIGUSR1)
                last = viewer.stdout.readline().strip()
            viewer.terminate()
        report = json.loads(subprocess.check_output([VIEWER, "-i", last, "--format", "json"]))
        limit("samples lost", report["lost"], 0, "")
