"""Times one matrix product, spelled in several ways, against a BLAS library.

The library is named by its linker flags; the default is Debian's libopenblas-dev. A ratio is the
library's time divided by that of the code which `auto` writes.
"""
import argparse
import math
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from support import PLEACH, ROOT, flags

LOOP = "for (int {0} = 0; {0} < n; {0}++) "
ROWS, COLUMNS, TERMS = (LOOP.format(name) for name in "ijk")
SPELLINGS = {
    "plain": ROWS + COLUMNS + TERMS + "c[i][j] += a[i][k] * b[k][j];",
    "sum outermost": TERMS + ROWS + COLUMNS + "c[i][j] += a[i][k] * b[k][j];",
    "through a scalar": ROWS + COLUMNS + "{ double s = c[i][j]; " + TERMS
                        + "s += a[i][k] * b[k][j]; c[i][j] = s; }",
    "transposed operand": ROWS + COLUMNS + TERMS + "c[i][j] += a[i][k] * b[j][k];",
    "transposed result": ROWS + COLUMNS + TERMS + "c[j][i] += a[i][k] * b[k][j];",
    "mirrored result": ROWS + COLUMNS + TERMS + "c[i][n - 1 - j] += a[i][k] * b[k][j];",
    "counting down": "for (int i = n - 1; i >= 0; i--) for (int j = n - 1; j >= 0; j--) " + TERMS
                     + "c[i][j] += a[i][k] * b[k][j];",
    "blocked": "for (int kk = 0; kk < n; kk += 64) " + ROWS + COLUMNS
               + "for (int k = kk; k < (kk + 64 < n ? kk + 64 : n); k++) c[i][j] += a[i][k] * b[k][j];",
    "blocked by offsets": "for (int q = 0; q < n / 50; q++) " + ROWS + COLUMNS
                          + "for (int k = 0; k < 50; k++) c[i][j] += a[i][50 * q + k] * b[50 * q + k][j];",
    "on threads already": "\n#pragma omp parallel for\n" + ROWS + TERMS + COLUMNS + "c[i][j] += a[i][k] * b[k][j];",
}
LIBRARY = "cblas_dgemm(101, 111, 111, n, n, n, 1, *a, n, *b, n, 1, *c, n);"
PROGRAM = """#include "harness.h"
void cblas_dgemm(int, int, int, int, int, int, double, double *, int, double *, int, double, double *, int);
__attribute__((noinline)) void product(int n, double c[restrict n][n], double a[restrict n][n], double b[restrict n][n])
{
#pragma scop
    %s
#pragma endscop
}
int main(int count, char **arguments)
{
    const int n = atoi(arguments[count - 1]);
    void *a = filled(n * n, 1), *b = filled(n * n, 2), *c = filled(n * n, 3);
    TIMED(product(n, c, a, b));
    TIMED(product(n, c, a, b));
    TIMED(product(n, c, a, b));
}
"""


def built(source: Path, libraries: list[str]) -> Path:
    subprocess.run(["gcc", "-O3", "-march=native", "-fopenmp", "-I", ROOT / "tests" / "kernels", source,
                    "-o", source.with_suffix(""), *libraries], check=True)
    return source.with_suffix("")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1000)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--library", default="-lopenblas")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "library.c").write_text(PROGRAM % LIBRARY)
        programs = {"library": built(folder / "library.c", shlex.split(options.library))}
        for k, (title, loops) in enumerate(SPELLINGS.items()):
            (folder / "given.c").write_text(PROGRAM % loops)
            commands = flags(f"config threads {options.threads}", f"auto n={options.size}", f"save {folder}/p{k}.c")
            subprocess.run([PLEACH, f"-I{ROOT}/tests/kernels", folder / "given.c", *commands],
                           check=True, stdout=subprocess.DEVNULL)
            programs[title] = built(folder / f"p{k}.c", [])
        seconds = dict.fromkeys(programs, math.inf)
        for _ in range(3):
            for title, program in programs.items():
                result = subprocess.run([program, str(options.size)], capture_output=True, text=True, check=True,
                                        env={**os.environ, "OMP_NUM_THREADS": str(options.threads)})
                seconds[title] = min(seconds[title], *map(float, result.stderr.split()))
    ratios = [seconds["library"] / seconds[title] for title in SPELLINGS]
    print(f"| Spelling | ms | Against the library ({seconds['library'] * 1e3:.1f} ms) |\n| --- | --- | --- |")
    for title, ratio in zip(SPELLINGS, ratios, strict=True):
        print(f"| {title} | {seconds[title] * 1e3:.1f} | {ratio:.2f} |")
    print(f"| Geometric mean | | {math.prod(ratios) ** (1 / len(ratios)):.2f} |")


if __name__ == "__main__":
    main()
