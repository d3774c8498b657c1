"""How soon names and annotations come."""

import os

from harness import VIEWER, compare, compiled, in_process, limit, on_screen, running, to_completion


def bench_names() -> None:
    """Names from a large library, and from a million symbols"""
    limits = {"libLLVM": (100, "ms"), "million symbols": (500, "ms"), "million symbols' memory": (60, "MB")}
    for label, figure in in_process("names"):
        limit(label, figure, *limits.get(label, (20, "ms")))


def bench_annotate() -> None:
    """From the key to the annotation on screen, beside perf annotate --stdio"""
    with compiled("spin", "-g") as program:
        data = f"{program}.data"
        to_completion(["perf", "record", "-F", "4000", "-o", data, program, "1000"])
        assert os.path.getsize(data)
        with running(program) as pid:
            compare(
                lambda: on_screen([VIEWER, "-F", "4000", "-p", str(pid)], 2, "*= state", (1.2, b"a")),
                lambda: to_completion(["perf", "annotate", "--stdio", "-i", data, "hidden_hot"]),
                {"time": 5},
            )
