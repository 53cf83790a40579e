"""Judged edits a second from Python, on one core, and memory over a long search.

    PLEACH=build/pleach python3 tests/bench_search.py [--seconds 1] [--depth 5] [--edits 1000000] [FILE...]

A walk lists the moves, takes one at random with random numbers in it, and after DEPTH accepted edits starts
again from the program as it was loaded. Refusals count as edits. Listing the moves and starting again are in
the time. Each figure comes from a new session, so nothing is remembered from before.
"""

import argparse
import os
import random
import statistics
import sys
import time
import warnings
from pathlib import Path

from support import PLEACH, ROOT

sys.path.insert(0, str(ROOT / "python"))
import pleach  # noqa: E402

VALUES = {"size": [4, 8, 16, 32, 64], "factor": [1, 2, 4], "amount": [-1, 1, 2], "count": [2, 3]}


class Walk:
    def __init__(self, session: pleach.Session, depth: int, with_code: bool) -> None:
        self.session, self.depth, self.with_code = session, depth, with_code
        self.chance = random.Random(1)
        self.moves = session.moves()
        self.level = self.edits = self.refusals = 0

    def step(self) -> None:
        move = self.chance.choice(self.moves)
        values = [min(max(self.chance.choice(VALUES[each.name]), each.min), each.max) for each in move.parameters]
        self.edits += 1
        try:
            self.session.run(move.with_values(*values))
        except pleach.Illegal:
            self.refusals += 1
            return
        if self.with_code:
            self.session.code()
        self.level += 1
        if self.level == self.depth:
            self.level = self.session.checkout(0).number
        self.moves = self.session.moves()


def rate(file: Path, seconds: float, depth: int, with_code: bool) -> tuple[float, float]:
    """Edits a second, and the share of refusals."""
    with pleach.open(file, program=PLEACH) as session:
        start = time.perf_counter()
        walk = Walk(session, depth, with_code)
        while time.perf_counter() - start < seconds:
            walk.step()
        return walk.edits / (time.perf_counter() - start), walk.refusals / walk.edits


def megabytes_below(process: int) -> float:
    """The memory of a process's descendants, with pages that they share counted once."""
    total = 0.0
    for child in Path(f"/proc/{process}/task/{process}/children").read_text().split():
        lines = Path(f"/proc/{child}/smaps_rollup").read_text().splitlines()
        total += sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024
        total += megabytes_below(int(child))
    return total


def show_memory(file: Path, edits: int, depth: int) -> None:
    with pleach.open(file, program=PLEACH) as session:
        walk = Walk(session, depth, with_code=False)
        for tenth in range(1, 11):
            while walk.edits < edits * tenth // 10:
                walk.step()
            print(f"{walk.edits:9} edits {megabytes_below(os.getpid()):7.1f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, default=sorted((ROOT / "tests/kernels/further").glob("*.c")))
    parser.add_argument("--seconds", type=float, default=1)
    parser.add_argument("--depth", type=int, default=5)
    parser.add_argument("--edits", type=int, help="show the memory over so many edits of the first file")
    options = parser.parse_args()
    warnings.simplefilter("ignore", pleach.Notice)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    if options.edits:
        show_memory(options.files[0], options.edits, options.depth)
        return
    print(f"{'':20}{'edits/s':>9}{'refused':>9}{'with code':>11}")
    rows = []
    for file in options.files:
        judged, refused = rate(file, options.seconds, options.depth, with_code=False)
        coded, _ = rate(file, options.seconds, options.depth, with_code=True)
        rows.append((judged, coded))
        print(f"{file.stem:20}{judged:9.0f}{refused:9.0%}{coded:11.0f}", flush=True)
    judged, coded = (statistics.geometric_mean(column) for column in zip(*rows, strict=True))
    print(f"{'geometric mean':20}{judged:9.0f}{'':9}{coded:11.0f}")


if __name__ == "__main__":
    main()
