"""Runs a program on a pseudo-terminal or to completion, and measures it."""

import contextlib
import fcntl
import os
import pty
import select
import shlex
import shutil
import signal
import statistics
import struct
import subprocess
import tempfile
import termios
import threading
import time
from dataclasses import dataclass, field
from typing import Callable, Iterator, Optional

BUILD = os.path.abspath(os.environ.get("BUILD", "build"))
VIEWER = f"{BUILD}/viewer"
HELPER = "viewer-helper"
WORKLOAD = f"{BUILD}/workloads/workload"
COMPILES = "while :; do clang -O2 -D_GNU_SOURCE -I. -c tests/workloads/workload.c -o /dev/null; done"
ROUNDS = int(os.environ.get("ROUNDS", "3"))
PERFS = os.environ.get("PERFS", "perf").split()

Figures = dict[str, float]
UNITS = {"CPU": "s", "memory": "MB", "first name": "s", "time": "s"}


@contextlib.contextmanager
def running(*command: str) -> Iterator[int]:
    """Keeps a command that prints "ready" running, and gives its pid."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        try:
            assert process.stdout and b"ready" in process.stdout.readline(), command
            yield process.pid
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def status_of(pid: str) -> dict[str, str]:
    """The first word of each field. Empty once the process has gone."""
    try:
        with open(f"/proc/{pid}/status", errors="replace") as file:
            return {words[0].rstrip(":"): words[1] for line in file if len(words := line.split()) > 1}
    except OSError:
        return {}


@dataclass
class Meter:
    """GNU time stands between, because a child of Python would inherit its peak memory.

    CPU time includes that of viewer's helpers, since viewer waits for them. GNU time's peak is only
    that of the largest process. So viewer's own peak is added to its helpers', without their pages
    of the program and its libraries, which viewer maps too. Those peaks are read every 10 ms, so the
    last moments can be missed, and GNU time's figure is taken if it is greater.
    """

    path: str
    kilobytes: int = 0
    ended: threading.Event = field(default_factory=threading.Event)

    def sample(self, timer: str) -> None:
        parents: dict[str, str] = {}
        while not self.ended.wait(0.01):
            pids = [name for name in os.listdir("/proc") if name.isdigit()]
            parents = {pid: parents.get(pid) or status_of(pid).get("PPid", "") for pid in pids}
            for program in (pid for pid in pids if parents[pid] == timer):
                children = [status_of(pid) for pid in pids if parents[pid] == program]
                helpers = [child for child in children if child.get("Name") == HELPER and "VmHWM" in child]
                if helpers:
                    theirs = sum(int(helper["VmHWM"]) - int(helper["RssFile"]) for helper in helpers)
                    self.kilobytes = max(self.kilobytes, int(status_of(program).get("VmHWM", 0)) + theirs)

    def watch(self, timer: int) -> None:
        threading.Thread(target=self.sample, args=(str(timer),), daemon=True).start()

    def wrap(self, command: list[str]) -> list[str]:
        return ["time", "-q", "-f", "%M", "-o", self.path, *command]

    def finish(self, pid: int) -> Figures:
        _, status, usage = os.wait4(pid, 0)
        self.ended.set()
        with open(self.path) as file:
            memory = max(int(file.read()), self.kilobytes) / 1024
        return {"CPU": usage.ru_utime + usage.ru_stime, "memory": memory, "status": status}


@contextlib.contextmanager
def metered() -> Iterator[Meter]:
    with tempfile.NamedTemporaryFile() as file:
        yield Meter(file.name)


@dataclass
class Terminal:
    fd: int
    figures: Figures = field(default_factory=dict)  # filled in once the program has quit

    def read(self, timeout: float) -> Optional[bytes]:
        """None once the program has closed the terminal."""
        try:
            return os.read(self.fd, 65536) if select.select([self.fd], [], [], timeout)[0] else b""
        except OSError:
            return None

    def settle(self, quiet: float) -> None:
        while self.read(quiet):
            pass

    def answer(self, keys: bytes) -> float:
        """How long a screen that is otherwise still takes to change."""
        began = time.monotonic()
        os.write(self.fd, keys)
        assert self.read(10), keys
        seconds = time.monotonic() - began
        self.settle(0.5)
        return seconds


@contextlib.contextmanager
def terminal(command: list[str]) -> Iterator[Terminal]:
    """Runs a command at 160x50, and quits it afterwards."""
    with metered() as meter:
        pid, fd = pty.fork()
        if pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 160, 0, 0))
            os.environ.update(TERM="xterm-256color", LC_ALL="C.UTF-8")
            os.execvp("time", meter.wrap(command))
        meter.watch(pid)
        screen = Terminal(fd)
        yield screen
        # perf top can ask for confirmation, or be too busy to answer at all.
        patience = time.monotonic() + 5
        with contextlib.suppress(OSError):
            while os.write(fd, b"q\n") and screen.read(0.2) is not None:
                if time.monotonic() > patience:
                    subprocess.run(["pkill", "-KILL", "-P", str(pid)], check=False)
        screen.figures = meter.finish(pid)
        os.close(fd)


def on_screen(
    command: list[str], seconds: float, name: str, keys: tuple[float, bytes] = (0, b"")
) -> Figures:
    """Runs for `seconds`. Times the first sight of `name`, from the start and from the moment at
    which `keys` are typed."""
    began = time.monotonic()
    with terminal(command) as screen:
        while (left := began + keys[0] - time.monotonic()) > 0:
            screen.read(left)
        typed = time.monotonic() - began
        os.write(screen.fd, keys[1])
        seen, first, sent = b"", float("inf"), 0
        while (left := began + seconds - time.monotonic()) > 0:
            if (chunk := screen.read(left)) is None:
                raise RuntimeError(f"{command} ended early: {seen[-500:]!r}")
            seen = seen[-500:] + chunk
            sent += len(chunk)
            if name.encode() in seen:
                first = min(first, time.monotonic() - began)
    return {**screen.figures, "first name": first, "time": first - typed, "bytes": sent}


def unattended(command: list[str], seconds: int) -> Figures:
    """Runs a screen for `seconds` in tmux, while this process sleeps. It has only the CPU time."""
    with tempfile.TemporaryDirectory() as folder:
        tmux = f"tmux -S {folder}/socket"
        timed = f"TIMEFORMAT='%3U %3S'; {{ time {shlex.join(command)} 2>&1; }} 2>{folder}/time"
        script = f"""{tmux} -u new -d -x 160 -y 50 bash -c {shlex.quote(timed)}; sleep {seconds}
            while {tmux} send-keys q Enter 2>/dev/null; do sleep 0.2; done"""
        subprocess.run(["sh", "-c", script], check=True)
        with open(f"{folder}/time") as file:
            return {"CPU": sum(map(float, file.read().split()))}


def to_completion(command: list[str], output: str = os.devnull) -> Figures:
    with metered() as meter, open(output, "wb") as out:
        began = time.monotonic()
        process = subprocess.Popen(meter.wrap(command), stdout=out, stderr=subprocess.DEVNULL)
        meter.watch(process.pid)
        figures = meter.finish(process.pid)
        process.returncode = 0
        assert not figures["status"], command
        return {**figures, "time": time.monotonic() - began}


def medians(*contenders: Callable[[], Figures]) -> list[Figures]:
    """Runs the contenders in turn, ROUNDS times."""
    rounds = [[contender() for contender in contenders] for _ in range(ROUNDS)]
    return [
        {name: statistics.median(run[name] for run in runs) for name in runs[0]}
        for runs in zip(*rounds)
    ]


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def with_perf(perf: str, contender: Callable[[], Figures]) -> Callable[[], Figures]:
    """The contender, with this build as the `perf` that it runs."""

    def run() -> Figures:
        path = os.environ["PATH"]
        os.environ["PATH"] = f"{os.path.dirname(shutil.which(perf) or perf)}:{path}"
        try:
            return contender()
        finally:
            os.environ["PATH"] = path

    return run


def compare(
    ours: Callable[[], Figures], theirs: Callable[[], Figures], targets: Figures, rival: str = "perf"
) -> None:
    """Prints how many times better viewer is in each figure that has a target.

    Of several builds of perf, each figure is the best one's.
    """
    rivals = [with_perf(perf, theirs) for perf in PERFS] if rival == "perf" else [theirs]
    viewer, *others = medians(ours, *rivals)
    other = {name: min(each[name] for each in others) for name in targets}
    for name, target in targets.items():
        ratio, unit = other[name] / viewer[name], UNITS[name]
        print(
            f"  {name:<11} viewer {viewer[name]:8.3f} {unit:<2}  {rival} {other[name]:8.3f} {unit:<2}"
            f"  {ratio:6.1f}x  target {target:g}x {verdict(ratio >= target)}"
        )


def limit(label: str, value: float, most: float, unit: str) -> None:
    print(f"  {label:<34} {value:9.3f} {unit:<3} at most {most:g} {verdict(value <= most)}")


def in_process(name: str) -> Iterator[tuple[str, float]]:
    """The figures that one of the benchmarks written in C prints."""
    output = subprocess.run([f"{BUILD}/bench", f"bench/{name}"], capture_output=True, text=True, check=True)
    for line in output.stdout.splitlines():
        if line.startswith("figure: "):
            _, label, amount = line.split(": ")
            yield label, float(amount.split()[0])


@contextlib.contextmanager
def compiled(fixture: str, *options: str) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        source, program = f"tests/fixtures/{fixture}.c", f"{folder}/{fixture}"
        subprocess.run(["gcc", "-O2", "-D_GNU_SOURCE", "-I.", *options, source, "-o", program], check=True)
        yield program
