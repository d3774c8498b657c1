"""What --memory and --allocations cost a program, beside bcc's memleak, and viewer's own memory."""

import os
import sys

from harness import BUILD, in_process, limit, running, verdict
from overhead import PYTHON, WITH_TRACEFS, loss_under, show, slowdown_of, viewer, writes_of

GROWTH = f"{BUILD}/workloads/growth"

# What memleak does for malloc and free. memleak itself needs the running kernel's headers.
MEMLEAK_PROBES = """
uprobe:libc:malloc /pid == $1/ { @size[tid] = arg0; }
uretprobe:libc:malloc /@size[tid]/ { @bytes[retval] = @size[tid]; @stack[retval] = ustack; delete(@size[tid]); }
uprobe:libc:free /pid == $1/ { delete(@bytes[arg0]); delete(@stack[arg0]); }"""


def within(label: str, pid: int, mode: str, most: float) -> None:
    figures = loss_under(writes_of(pid), viewer(mode, pid))
    show(label, figures, f"slowdown at most {most:g} {verdict(slowdown_of(figures[0]) <= most)}")


def bench_memory() -> None:
    """--memory on a loop that only faults, and on Python"""
    with running(GROWTH, "faults", "0") as pid:
        within("only faults", pid, "--memory", 5)
    with running(sys.executable, "-c", PYTHON) as pid:
        within("Python", pid, "--memory", 1)


def bench_allocations() -> None:
    """--allocations on a loop that only calls malloc and free. A stretch spans several watches."""
    with running(GROWTH, "calls", "0") as pid:
        figures = loss_under(writes_of(pid, 5), viewer("--allocations", pid))
        show("default", (figures[0], None), f"slowdown at most 10 {verdict(slowdown_of(figures[0]) <= 10)}")
        ours = loss_under(writes_of(pid), viewer("--allocations --every-call", pid))[0]
        has_headers = os.path.exists(f"/lib/modules/{os.uname().release}/build")
        peer = ["memleak-bpfcc", "-p", str(pid), "999"] if has_headers else ["bpftrace", "-e", MEMLEAK_PROBES, str(pid)]
        theirs = loss_under(writes_of(pid), [*WITH_TRACEFS, *peer])[0]
        show("memleak" if has_headers else "memleak's probes in bpftrace", (theirs, None))
        show("--every-call", (ours, None), f"less than that {verdict(ours < theirs)}")


def bench_blocks() -> None:
    """A hundred million live blocks, replayed"""
    for label, value in in_process("blocks/"):
        limit(label, value, *((100, "MB") if label == "memory" else (1, "%")))
