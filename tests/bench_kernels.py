"""Times pleach's code for each kernel beside gcc's and Polly's, and prints Markdown tables.

Every program is a kernel's own file, which times its kernel once in a fresh process. The versions
take turns, and each keeps its best time. A ratio is the best peer's time divided by ours.
"""
import argparse
import math
import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from support import PLEACH, ROOT, flags

KERNELS = ROOT / "tests" / "kernels"
NATIVE = ["-O3", "-march=native"]
GCC = ["gcc", *NATIVE]
OURS = [*GCC, "-fopenmp"]
POLLY = ["clang-19", *NATIVE, "-mllvm", "-polly", "-mllvm", "-polly-vectorizer=stripmine"]
THREADED_POLLY = [*POLLY, "-mllvm", "-polly-parallel", "-lgomp"]

# Independent multiply-adds on the widest vectors, with nothing to load.
PEAK = r"""
#include "harness.h"
typedef double vector __attribute__((vector_size(__BIGGEST_ALIGNMENT__)));
int main(void)
{
    enum { SUMS = 12, ROUNDS = 20000000 };
    volatile double seed = 1e-9;
    vector sums[SUMS], factor = {0};
    factor += seed;
    for (int k = 0; k < SUMS; k++)
        sums[k] = factor * k;
    const double start = seconds();
    for (int round = 0; round < ROUNDS; round++)
#pragma GCC unroll 12
        for (int k = 0; k < SUMS; k++)
            sums[k] = sums[k] * factor + factor;
    const double elapsed = seconds() - start;
    for (int k = 0; k < SUMS; k++)
        seed += sums[k][0] + sums[k][1];
    fprintf(stderr, "%.6g\n", elapsed / (2e-9 * SUMS * ROUNDS * sizeof factor / sizeof seed));
}
"""


@dataclass
class Version:
    program: Path
    threads: int
    seconds: float = math.inf

    def run(self) -> str:
        result = subprocess.run([self.program], capture_output=True, text=True, check=True,
                                env={**os.environ, "OMP_NUM_THREADS": str(self.threads)})
        self.seconds = min(self.seconds, float(result.stderr))
        return result.stdout


@dataclass
class Row:
    name: str
    versions: dict[str, Version] = field(default_factory=dict)
    choosing: float = 0  # The longest that `auto` and `save` took,
    compiling: float = 0  # and the longest that gcc took for our code.
    is_exact: bool = True

    def ratio(self, ours: str) -> float:
        threads = self.versions[ours].threads
        return min(version.seconds for name, version in self.versions.items()
                   if name.startswith(("gcc", "Polly")) and version.threads <= threads
                   ) / self.versions[ours].seconds


def timed(command: list[str]) -> float:
    start = time.monotonic()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - start


def build(compiler: list[str], source: Path, kernel: Path, program: Path) -> float:
    return timed([*compiler, "-I", str(kernel.parent), str(source), "-o", str(program), "-lm"])


def checksum(source: Path, kernel: Path, folder: Path, threads: int) -> str:
    build([*OURS, "-ffp-contract=off"], source, kernel, folder / "exact")
    return Version(folder / "exact", threads).run()


def measure(kernel: Path, folder: Path, options: argparse.Namespace) -> Row:
    row = Row(kernel.stem)
    many = options.threads
    for name, compiler, threads in [("gcc", GCC, 1), ("Polly", POLLY, 1),
                                    (f"Polly ×{many}", THREADED_POLLY, many)]:
        if shutil.which(compiler[0]) and name != "Polly ×1":
            row.versions[name] = Version(folder / name, threads)
            build(compiler, kernel, kernel, folder / name)
    expected = checksum(kernel, kernel, folder, 1)
    plans = [("auto", 1), ("auto", many)] + [(f"tune budget {options.tune}", many)] * bool(options.tune)
    for command, threads in dict.fromkeys(plans):
        name = command.split()[0] + f" ×{threads}" * (threads > 1)
        source = folder / "ours.c"
        seconds = timed([PLEACH, str(kernel),
                         *flags(f"config threads {threads}", command, f"save {source}")])
        row.choosing = max(row.choosing, seconds if command == "auto" else 0)
        row.compiling = max(row.compiling, build(OURS, source, kernel, folder / name))
        row.versions[name] = Version(folder / name, threads)
        row.is_exact &= checksum(source, kernel, folder, threads) == expected
        source.unlink()
    for turn in range(options.rounds):
        for version in row.versions.values():
            # A version that is far behind cannot become the best of its kind.
            if turn < 2 or version.seconds < 0.3:
                version.run()
    return row


def print_cells(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_table(kernels: list[Path], folder: Path, options: argparse.Namespace) -> list[Row]:
    rows: list[Row] = []
    for kernel in kernels:
        rows.append(row := measure(kernel, folder, options))
        ours = [name for name in row.versions if name.startswith(("auto", "tune"))]
        if len(rows) == 1:
            heads = ["Kernel", *(f"{name}, ms" for name in row.versions),
                     *(f"Ratio, {name}" for name in ours), "`auto`, s", "Compiling, s", "Same bits"]
            print_cells(*heads)
            print_cells(*["---"] * len(heads))
        print_cells(row.name, *(f"{version.seconds * 1e3:.1f}" for version in row.versions.values()),
                    *(f"{row.ratio(name):.2f}" for name in ours), f"{row.choosing:.2f}",
                    f"{row.compiling:.1f}", "yes" if row.is_exact else "NO")
    means = [math.prod(row.ratio(name) for row in rows) ** (1 / len(rows)) for name in ours]
    print_cells("Geometric mean", *[""] * len(rows[0].versions),
                *(f"{mean:.2f}" for mean in means), "", "", "")
    print()
    return rows


def print_peak(product: Row, folder: Path) -> None:
    (folder / "peak.c").write_text(PEAK)
    build(GCC, folder / "peak.c", KERNELS / "matmul.c", folder / "peak")
    peak = Version(folder / "peak", 1)
    for _ in range(5):
        peak.run()
    rate = 2 * 1000**3 / 1e9 / product.versions["auto"].seconds
    print(f"Matrix product on one thread: {rate:.1f} GFLOP/s, "
          f"{rate * peak.seconds:.0%} of the measured peak of {1 / peak.seconds:.1f}.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", type=Path, help="C files; default: tests/kernels")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--tune", type=int, default=0, metavar="SECONDS",
                        help="also run `tune`, with this budget for each kernel")
    options = parser.parse_args()
    groups = [options.kernels] if options.kernels else [
        sorted(KERNELS.glob("*.c")), sorted(KERNELS.glob("further/*.c"))]
    with tempfile.TemporaryDirectory() as name:
        rows = [row for group in groups for row in print_table(group, Path(name), options)]
        for row in rows:
            if row.name == "matmul":
                print_peak(row, Path(name))
    if not all(row.is_exact for row in rows):
        raise SystemExit("some results differ from the original's")


if __name__ == "__main__":
    main()
