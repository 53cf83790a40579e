#!/usr/bin/env python3
"""Times whole programs before and after `auto all`.

usage: bench_apps.py [--threads N] [SOURCE...]

The programs, by default those of tests/apps, print their seconds on standard error. Both versions are
built with -O3 -march=native -fopenmp, and the least of five runs in turns counts.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from support import PLEACH, ROOT, flags


def built(source: Path, headers: Path, program: Path, *more: str) -> Path:
    compiler = "gcc" if source.suffix == ".c" else "g++"
    subprocess.run(
        [compiler, "-O3", "-march=native", "-fopenmp", *more, f"-I{headers}", source, "-o", program, "-lm"], check=True
    )
    return program


def ran(program: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([program], capture_output=True, text=True, check=True)


def speed_up(source: Path, threads: int, folder: Path) -> float:
    saved = folder / source.name
    subprocess.run([PLEACH, source, *flags(f"config threads {threads}", "auto all", f"save {saved}")], check=True)
    versions = source, saved
    if len({ran(built(each, source.parent, folder / "exact", "-ffp-contract=off")).stdout for each in versions}) > 1:
        raise SystemExit(f"{source.name} computes something else")
    programs = [built(each, source.parent, folder / str(k)) for k, each in enumerate(versions)]
    rounds = [[float(ran(program).stderr) for program in programs] for _ in range(5)]
    return min(before for before, _ in rounds) / min(after for _, after in rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("sources", nargs="*", type=Path, default=sorted((ROOT / "tests" / "apps").glob("*.c*")))
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(options.threads)
    gains = []
    for source in options.sources:
        with tempfile.TemporaryDirectory() as folder:
            gains.append(speed_up(source.resolve(), options.threads, Path(folder)))
        print(f"{source.name}: {gains[-1]:.2f}x\n", flush=True)
    print(f"geometric mean {statistics.geometric_mean(gains):.2f}x, at worst {min(gains):.2f}x")


if __name__ == "__main__":
    main()
