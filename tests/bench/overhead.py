"""What a watched program loses, beside viewer's own estimate and beside other tools."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Callable, Iterator, Optional

from harness import BUILD, PERFS, ROUNDS, VIEWER, compiled, running, verdict

Pace = Callable[[], float]  # does or watches a stretch of work, and gives its rate

STRETCH, PEER_START_UP = 0.5, 1.5
PINGPONG = ["sh", "-c", f"echo ready; exec {BUILD}/workloads/syscalls pingpong 2000000000"]
SERVER_MODES = ["", "-g", "--off-cpu", "--syscalls", "--syscalls -g"]
WITHOUT_BPF = ["setpriv", "--bounding-set", "-bpf,-sys_admin"]
MOUNT = "mount -t tracefs none /sys/kernel/tracing; mount -t debugfs none /sys/kernel/debug"
WITH_TRACEFS = ["unshare", "-m", "sh", "-c", f'{MOUNT}; exec "$@"', "sh"]

BPFTRACE_WAITS = """
tracepoint:sched:sched_switch {
    @left[tid] = nsecs;
    if (@left[args->next_pid]) { @waits[args->next_pid] = hist(nsecs - @left[args->next_pid]); }
    @stacks[kstack, ustack] = count();
}"""
BPFTRACE_CALLS = """
tracepoint:raw_syscalls:sys_enter { @began[tid] = nsecs; }
tracepoint:raw_syscalls:sys_exit /@began[tid]/ { @calls[args->id] = hist(nsecs - @began[tid]); }"""

PYTHON = """
import os
def descend(depth):
    return descend(depth - 1) if depth else sum([i * i for i in range(20000)])
print("ready", flush=True)
null = os.open(os.devnull, os.O_WRONLY)
while descend(30):
    os.write(null, b" ")
"""


def writes_of(pid: int, stretch: float = STRETCH) -> Pace:
    def writes() -> int:
        with open(f"/proc/{pid}/io") as file:
            return int(dict(line.split() for line in file)["syscw:"])

    def pace() -> float:
        before, began = writes(), time.monotonic()
        time.sleep(stretch)
        return (writes() - before) / (time.monotonic() - began)

    return pace


def figure_of(command: list[str], pattern: str) -> Pace:
    return lambda: float(re.findall(pattern, subprocess.check_output(command, text=True))[0])


def watched(pace: Pace, watcher: list[str]) -> tuple[float, Optional[float]]:
    """The rate under a watcher, and the estimate in viewer's last two reports."""
    with tempfile.TemporaryFile() as out:
        with subprocess.Popen(watcher, stdout=out, stderr=subprocess.DEVNULL, start_new_session=True) as process:
            while VIEWER in watcher and not os.fstat(out.fileno()).st_size and process.poll() is None:
                time.sleep(0.05)
            time.sleep(0.1 if VIEWER in watcher else PEER_START_UP)
            rate = pace()
            assert process.poll() is None, watcher
            out_size = os.fstat(out.fileno()).st_size
            os.killpg(process.pid, signal.SIGTERM if VIEWER in watcher else signal.SIGKILL)
        if VIEWER not in watcher:
            time.sleep(0.3)  # the kernel removes a killed tool's hooks later
            return rate, None
        out.seek(0)
        reports = out.read(out_size).split(b"\n")[-3:-1]
        return rate, statistics.mean(json.loads(report).get("overhead_percent", 0) for report in reports)


def loss_under(pace: Pace, watcher: list[str]) -> tuple[float, Optional[float]]:
    """The percentage of its rate that the work loses. Each watched stretch lies between two others."""
    alone, losses, estimates = pace(), [], []
    for _ in range(2 * ROUNDS + 1):
        rate, estimate = watched(pace, watcher)
        before, alone = alone, pace()
        losses.append(100 * (1 - 2 * rate / (before + alone)))
        estimates += [] if estimate is None else [estimate]
    return statistics.median(losses), statistics.median(estimates) if estimates else None


def viewer(mode: str, pid: int) -> list[str]:
    return [VIEWER, *mode.split(), "-p", str(pid), "--format", "json", "-d", "0.25"]


def slowdown_of(loss: float) -> float:
    return 100 * loss / (100 - loss)


def show(label: str, figures: tuple[float, Optional[float]], target: str = "") -> None:
    loss, estimate = figures
    line = f"  {label:<34} slowdown {slowdown_of(loss):6.1f}%  loss {loss:5.1f}%"
    if estimate is not None:
        # The stretches themselves differ by a point or two.
        line += f"  estimate {estimate:5.1f}% {verdict(loss / 2 - 1 <= estimate <= 2 * max(loss, 0) + 2)}"
    print(f"{line}  {target}".rstrip(), flush=True)


def bench_pingpong() -> None:
    """Two processes on one CPU pass a byte: 200,000 switches and 400,000 system calls a second"""
    with running(*PINGPONG) as pid:
        for mode, most in (("--off-cpu", 20), ("--syscalls", 20), ("--syscalls -g", 30), ("-g", 5)):
            figures = loss_under(writes_of(pid), viewer(mode, pid))
            show(mode, figures, f"slowdown at most {most} {verdict(slowdown_of(figures[0]) <= most)}")


def bench_pingpong_peers() -> None:
    """The same under other tools. PERFS lists the builds of perf."""
    with running(*PINGPONG) as pid, tempfile.TemporaryDirectory() as folder:
        time.sleep(0.1)
        both = f"{pid},{subprocess.check_output(['pgrep', '-P', str(pid)], text=True).strip()}"
        peers = {"bpftrace, waits": ["bpftrace", "-e", BPFTRACE_WAITS], "bpftrace, calls": ["bpftrace", "-e", BPFTRACE_CALLS]}
        for perf in PERFS:
            name = subprocess.check_output([perf, "--version"], text=True).strip()
            peers[f"{name} sched record"] = [perf, "sched", "record", "-o", f"{folder}/perf.data"]
            peers[f"{name} trace -s"] = [perf, "trace", "-s", "-p", both]
        for label, command in peers.items():
            show(label, loss_under(writes_of(pid), [*WITH_TRACEFS, *command]))


def bench_bystander() -> None:
    """The same two processes, while viewer watches another"""
    with running(*PINGPONG) as pid, running("sh", "-c", "echo ready; exec sleep 1000") as other:
        for mode in ("", "--off-cpu", "--syscalls"):
            show(mode or "default", (loss_under(writes_of(pid), viewer(mode, other))[0], None))


def bench_estimates() -> None:
    """The header's estimate beside the measured loss, in the other modes"""
    with compiled("paced", "-fno-omit-frame-pointer") as program, running(program) as pid:
        modes = ["", "-F 20000", "-F 10000 -g", "-F 10000 --call-graph fp"]
        entry, leaving = f"uprobe:{program}:step", f"uretprobe:{program}:step"
        for mode in (*modes, f"-e {entry}", f"-e {entry},{leaving}"):
            show(mode.replace(f"{program}:", "") or "default", loss_under(writes_of(pid), viewer(mode, pid)))
    with running(sys.executable, "-c", PYTHON) as pid:
        show("Python, -F 10000 -g", loss_under(writes_of(pid), viewer("-F 10000 -g", pid)))
    with running(*PINGPONG) as pid:
        # A call's result needs a record of each call, as a run without BPF does.
        for mode in ("-e sched:sched_switch", "--syscalls -s ret", "--syscalls -s ret -g"):
            show(f"pingpong, {mode}", loss_under(writes_of(pid), viewer(mode, pid)))
        show("pingpong, --off-cpu without BPF", loss_under(writes_of(pid), [*WITHOUT_BPF, *viewer("--off-cpu", pid)]))


def watch_server(pace: Pace, pid: int) -> None:
    for mode in SERVER_MODES:
        figures = loss_under(pace, viewer(mode, pid))
        show(mode or "default", figures, f"loss at most 5 {verdict(figures[0] <= 5)}")


@contextlib.contextmanager
def serving(command: list[str], user: Optional[str] = None) -> Iterator[int]:
    with subprocess.Popen(command, user=user, cwd="/", stderr=subprocess.DEVNULL) as server:
        try:
            time.sleep(1)
            assert server.poll() is None, command
            yield server.pid
        finally:
            server.send_signal(signal.SIGINT)


def bench_nginx() -> None:
    """nginx with one worker sends a small file to wrk, over 32 connections on loopback"""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        with open(f"{folder}/index.html", "w") as page, open(f"{folder}/nginx.conf", "w") as settings:
            page.write("x" * 600)
            settings.write(
                f"daemon off; pid {folder}/pid; error_log stderr; events {{}}"
                f"http {{ access_log off; server {{ listen 127.0.0.1:{port}; root {folder}; }} }}"
            )
        wrk = ["wrk", "-t1", "-c32", "-d1s", f"http://127.0.0.1:{port}/index.html"]
        with serving(["nginx", "-c", f"{folder}/nginx.conf"]) as pid:
            watch_server(figure_of(wrk, r"Requests/sec: *(\S+)"), pid)


def bench_postgres() -> None:
    """postgres under pgbench's usual transactions, from four clients"""
    programs = subprocess.check_output(["pg_config", "--bindir"], text=True).strip()
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, "nobody")
        initdb = [f"{programs}/initdb", "--no-sync", "-U", "bench", folder]
        subprocess.run(initdb, user="nobody", cwd="/", check=True, capture_output=True)
        # A disk's pace would hide what watching costs.
        server = [f"{programs}/postgres", "-D", folder, "-k", folder, "-h", "", "-c", "synchronous_commit=off"]
        pgbench = [f"{programs}/pgbench", "-h", folder, "-U", "bench"]
        with serving(server, "nobody") as pid:
            subprocess.run([*pgbench, "-i", "-s", "4", "postgres"], check=True, capture_output=True)
            watch_server(figure_of([*pgbench, "-n", "-c", "4", "-T", "1", "postgres"], r"tps = (\S+)"), pid)
