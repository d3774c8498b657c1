"""Call stacks, beside perf."""

import contextlib
import json
import subprocess
import tempfile
from typing import Iterator

from harness import VIEWER, Figures, compare, compiled, limit, on_screen, running, to_completion


@contextlib.contextmanager
def many_paths(option: str) -> Iterator[str]:
    with compiled("many_paths", option) as program, running(program) as pid:
        yield str(pid)


def bench_pointers() -> None:
    """--call-graph fp on two busy threads, 15 s"""
    with many_paths("-fno-omit-frame-pointer") as pid:
        options = ["-F", "4000", "--call-graph", "fp", "-p", pid]
        compare(
            lambda: on_screen([VIEWER, *options], 15, "grind"),
            lambda: on_screen(["perf", "top", *options], 15, "grind"),
            {"CPU": 20, "memory": 10},
        )


def bench_unwinding() -> None:
    """No frame pointers, 8 s to folded stacks, beside perf record and perf script"""
    with many_paths("-fomit-frame-pointer") as pid, tempfile.TemporaryDirectory() as folder:
        viewer = [VIEWER, "-F", "4000", "-g", "-p", pid, "--duration", "8", "--format"]

        def perf() -> Figures:
            record = ["perf", "record", "-F", "4000", "--call-graph", "dwarf", "-p", pid]
            first = to_completion([*record, "-o", f"{folder}/data", "--", "sleep", "8"])
            second = to_completion(["perf", "script", "--no-inline", "-i", f"{folder}/data"])
            return {"CPU": first["CPU"] + second["CPU"]}

        for options in (["--no-inline"], []):
            print("  with inlined frames, which perf is spared:" if not options else "  both without inlined frames:")
            compare(lambda: to_completion([*viewer, "folded", *options]), perf, {"CPU": 10})
        limit("samples lost", json.loads(subprocess.check_output([*viewer, "json"]))["lost"], 0, "")
