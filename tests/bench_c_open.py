"""How long a C kernel that includes the standard headers takes to open, from start to exit."""
import os
import statistics
import tempfile
import time
from pathlib import Path

from support import run

HEADERS = ("assert complex ctype errno fenv float inttypes limits locale math setjmp signal stdalign stdarg "
           "stdatomic stdbool stddef stdint stdio stdlib string time unistd wchar").split()
KERNEL = """
void gemm(int n, int m, int l, double alpha, double beta, double a[n][l], double b[l][m], double c[n][m])
{
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            c[i][j] *= beta;
            for (int k = 0; k < l; k++)
                c[i][j] += alpha * a[i][k] * b[k][j];
        }
#pragma endscop
}
"""
RUNS = 21


def seconds_for(file: Path) -> tuple[float, float]:
    """The time on the clock, and that of the processor for pleach and its reader together."""
    before, start = os.times(), time.perf_counter()
    result = run(file, "-e", "tree", "-e", "code")
    wall, after = time.perf_counter() - start, os.times()
    assert result.returncode == 0 and "alpha * a[i][k]" in result.stdout, result.stderr
    return wall, after.children_user + after.children_system - before.children_user - before.children_system


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "gemm.c")
        file.write_text("".join(f"#include <{name}.h>\n" for name in HEADERS) + KERNEL)
        walls, processors = zip(*(seconds_for(file) for _ in range(RUNS)))
    print(f"{len(HEADERS)} standard headers, open and show tree and code, median of {RUNS}: "
          f"{statistics.median(walls) * 1e3:.0f} ms on the clock, {statistics.median(processors) * 1e3:.0f} ms of processor time")


if __name__ == "__main__":
    main()
