"""How long the explorer takes from a key to its screen, and the memory of a long session.

usage: bench_keys.py [PART...]    with parts from: keys edits tuned plot memory

The explorer runs on a bare pseudo-terminal of 120 by 40. A time runs from writing a key to reading
the bytes that show its effect. It needs ../shared for swim and urgent-scop7.
"""
import fcntl
import os
import pty
import select
import statistics
import struct
import sys
import tempfile
import termios
import time
from pathlib import Path

from bench_speed import SWIM, synthetic
from support import PLEACH, ROOT
from terminal import PATIENCE, family_of, megabytes_of

SLOW = SWIM.parent.parent / "cloog" / "urgent-scop7.cloog"
HOME, DOWN, UP, RIGHT, ERASE = "\033[1~", "\033OB", "\033OA", "\033OC", "\177"


class Explorer:
    def __init__(self, folder: Path, file: str | Path) -> None:
        start = time.perf_counter()
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
            os.execve(PLEACH, [PLEACH, str(file)],
                      {**os.environ, "NO_COLOR": "1", "TERM": "tmux-256color", "LC_ALL": "C.UTF-8",
                       "XDG_STATE_HOME": tempfile.mkdtemp(dir=folder)})
        self.read_until("▸")
        self.opening = time.perf_counter() - start

    def read_until(self, sign: str) -> None:
        seen = b""
        while not seen or sign.encode() not in seen:
            if not select.select([self.terminal], [], [], PATIENCE)[0]:
                raise TimeoutError(f"{sign!r} did not come after {seen[-400:]!r}")
            seen += os.read(self.terminal, 1 << 16)

    def drain(self, seconds: float = 0.0) -> None:
        while select.select([self.terminal], [], [], seconds)[0]:
            os.read(self.terminal, 1 << 16)

    def time(self, keys: str, sign: str = "", pause: float = 0.01) -> float:
        self.drain(pause)
        start = time.perf_counter()
        os.write(self.terminal, keys.encode())
        self.read_until(sign)
        return time.perf_counter() - start

    def time_all(self, keys: str) -> float:
        """Until the screen has changed for the last time."""
        self.settle()
        start = time.perf_counter()
        os.write(self.terminal, keys.encode())
        self.read_until("")
        end = time.perf_counter()
        while select.select([self.terminal], [], [], 0.2)[0]:
            self.read_until("")
            end = time.perf_counter()
        return end - start

    def is_busy(self) -> bool:
        """Whether any worker computes."""
        states = []
        for pid in family_of(self.pid)[1:]:
            try:
                states.append(Path(f"/proc/{pid}/stat").read_text().rsplit(")")[1].split()[0])
            except OSError:
                pass
        return "R" in states

    def settle(self) -> None:
        while any(self.drain(0.005) or self.is_busy() for _ in range(4)):
            pass

    def close(self) -> None:
        os.close(self.terminal)
        os.waitpid(self.pid, 0)


def report(work: str, seconds: list[float]) -> None:
    times = sorted(1000 * each for each in seconds)
    print(f"| {work} | {len(times)} | {statistics.median(times):.1f} "
          f"| {times[len(times) * 99 // 100]:.1f} | {times[-1]:.1f} |", flush=True)


def moves(explorer: Explorer, count: int) -> list[float]:
    """Only the keys after which a worker still computes count. Each repaints the whole screen."""
    times: list[float] = []
    while len(times) < count:
        seconds = explorer.time((DOWN if len(times) % 200 < 100 else UP) + "\f", "▸", 0.002)
        if not explorer.is_busy():
            break
        times.append(seconds)
    return times


def typing(explorer: Explorer, line: str, rounds: int) -> list[float]:
    """Each key ends one preview and starts the next."""
    times = []
    for _ in range(rounds):
        times += [explorer.time(letter, letter.strip(), 0.03) for letter in line]
        times += [explorer.time(ERASE, "", 0.03) for _ in line]
    return times


def moves_after_edits(explorer: Explorer, target: str) -> list[float]:
    times = []
    for size in range(3, 23):
        explorer.time_all(":checkout 0\r")
        explorer.time(f"tile {size} at {target}\r\t")
        times += moves(explorer, 10)
        explorer.settle()
    return times


def keys(folder: Path) -> None:
    large = synthetic(folder, 10000, accesses=True)
    for name, file, target in [("swim", SWIM, "S40:0"), ("urgent-scop7", SLOW, "S96:0"),
                               ("10,000 statements", large, "S5000:0")]:
        explorer = Explorer(folder, file)
        explorer.time("\t")
        report(f"{name}: move, while code is generated",
               moves_after_edits(explorer, target) if file == SWIM else moves(explorer, 200))
        explorer.time(":")
        report(f"{name}: type, while previews are made", typing(explorer, f"tile 32 at {target}", 5))
        explorer.close()


def edits(folder: Path) -> None:
    large = synthetic(folder, 10000, accesses=True)
    for name, file, target in [("swim", SWIM, "S28:0"), ("10,000 statements", large, "S5000:0")]:
        explorer = Explorer(folder, file)
        report(f"{name}: start to tree", [explorer.opening])
        report(f"{name}: from there to the visible code", [explorer.time("\f", "▌", 0)])
        explorer.time_all(f"goto {target}\r")
        previews, undos, redos = [], [], []
        for size in range(100, 110):
            explorer.settle()
            previews.append(explorer.time(f"tile {size}", f"= {size})"))
            explorer.time_all("\r\t")
            undos.append(explorer.time_all("u"))
            redos.append(explorer.time_all("R"))
            explorer.time_all("u:")
        report(f"{name}: `tile` typed to its code", previews)
        report(f"{name}: undo", undos)
        report(f"{name}: redo", redos)
        explorer.close()


def tuned(folder: Path) -> None:
    """Long lines wrap, loops are pinned and code is folded, all in the process at the keyboard."""
    explorer = Explorer(folder, ROOT / "tests" / "kernels" / "elimination.c")
    explorer.time_all("auto\r")
    explorer.settle()
    explorer.time_all("\t")
    report("tuned code: move in the tree",
           [explorer.time((DOWN if k % 20 < 10 else UP) + "\f", "▸", 0.002) for k in range(200)])
    explorer.time_all("\t")
    report("tuned code: move in the code",
           [explorer.time((DOWN if k % 100 < 50 else UP) + "\f", "▸", 0.002) for k in range(200)])
    report("tuned code: compact or full", [explorer.time("C\f", "▸", 0.002) for _ in range(100)])
    explorer.close()


def plot(folder: Path) -> None:
    explorer = Explorer(folder, "warping")
    explorer.time("plot n=51 m=51\r", "●")
    explorer.time("\t\t\tz")
    explorer.settle()
    report("a plot of 2,500 points: one step", [explorer.time(RIGHT, "@") for _ in range(200)])
    explorer.close()


def memory(folder: Path) -> None:
    explorer = Explorer(folder, SWIM)
    peak = 0.0
    for edit in range(1000):
        loop = ["S28:0", "S43:1", "S46:1", "S51:1", "S59:1", "S62:1", "S95:2", "S102:1"][edit % 8]
        explorer.time("checkout 0\r" * (edit % 8 == 0) + f"tile {2 + edit} at {loop}\r")
        peak = max(peak, megabytes_of(explorer.pid))
        explorer.settle()
    explorer.time("history\r", "1000")
    print(f"\n1,000 edits on swim: {megabytes_of(explorer.pid):.0f} MB in all processes at the end, "
          f"{peak:.0f} MB at most")
    explorer.close()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (keys, edits, tuned, plot, memory)}
    print("| Work | Times | Median, ms | 99th percentile | Worst |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[1:] or parts:
            parts[chosen](Path(scratch))
