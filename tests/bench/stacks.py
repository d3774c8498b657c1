"""Call stacks, beside perf."""

import contextlib
import functools
import json
import os
import subprocess
import tempfile
from typing import Iterator

from harness import COMPILES, VIEWER, Figures, compare, compiled, limit, medians, on_screen, running, to_completion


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


def bench_whole_stacks() -> None:
    """-a -g over clang and gcc, which have no frame pointers, 15 s to folded stacks"""
    both = f"echo ready; ({COMPILES}) & {COMPILES.replace('clang', 'gcc')}"
    with running("sh", "-c", both), tempfile.NamedTemporaryFile("r") as folded:

        def fold(viewer: str) -> Figures:
            options = ["-a", "-g", "-F", "4000", "--duration", "15", "--format", "folded"]
            seconds = to_completion([viewer, *options], folded.name)["CPU"]
            folded.seek(0)
            counts = [(int(line.rsplit(" ", 1)[1]), "[cut]" in line) for line in folded]
            samples = sum(count for count, _ in counts)
            return {"CPU": 1e6 * seconds / samples, "cut": 100 * sum(n for n, cut in counts if cut) / samples}

        viewers = [VIEWER, *os.environ.get("EARLIER_VIEWER", "").split()]
        ours, *earlier = medians(*(functools.partial(fold, viewer) for viewer in viewers))
        print(f"  CPU for a sample: {ours['CPU']:.1f} us")
        limit("stacks cut", ours["cut"], 1, "%")
        for figures in earlier:
            limit(f"CPU, beside {figures['CPU']:.1f} us earlier", 100 * ours["CPU"] / figures["CPU"], 33, "%")
