"""Sets the choices of `auto gpu` beside hand-written CUDA kernels, and prints a Markdown table.

The folder has a program for each computation, which prints its times as rows of measurements.tsv.
With --measure both sides are timed on this machine's GPU. Otherwise pleach's time is its
prediction, and the other is the best in that file. It needs nvcc and cuobjdump.
"""
import argparse
import csv
import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from support import flags, run


class Computation(NamedTuple):
    name: str
    parameters: str
    loops: str
    sizes: str
    program: str  # These two name the hand-written kernel,
    kernel: str
    kind: str  # and these its rows.
    label: str


def loop(name: str, first: str = "0", end: str = "n") -> str:
    return f"for (int {name} = {first}; {name} < {end}; {name}++) "


def interior(names: str) -> str:
    return "".join(loop(name, "1", "n - 1") for name in names)


def there_and_back(sweep: str) -> str:
    return loop("t", end="steps") + "{" + sweep.format("v", "u") + sweep.format("u", "v") + "}"


STEPS = "int steps, int n, "
CURVATURES = (f"0.125 * ({{1}}{after} - 2 * {{1}}[z][y][x] + {{1}}{after.replace('+', '-')})"
              for after in ("[z + 1][y][x]", "[z][y + 1][x]", "[z][y][x + 1]"))
NINE = " + ".join(f"u[y + {down}][x + {right}]" for down in (-1, 0, 1) for right in (-1, 0, 1))
COMPUTATIONS = [
    Computation("Product", "int m, int n, int p, double s, double r, double c[restrict m][n], "
                "double a[restrict m][p], double b[restrict p][n]",
                loop("i", end="m") + loop("j") + "{ c[i][j] *= r;" + loop("k", end="p")
                + "c[i][j] += s * a[i][k] * b[k][j]; }",
                "m=1000 n=1100 p=1200", "product_mma", "productILi2", "product", "1000x1100x1200"),
    Computation("Two matrix-vector products", "int n, double a[restrict n][n], double x[restrict 2][n], "
                "double *restrict y, double *restrict z",
                loop("i") + loop("j") + "{ y[i] += a[i][j] * x[0][j]; z[i] += a[j][i] * x[1][j]; }",
                "n=2000", "matvec", "bothILi2", "matvec-both", "2000x2000"),
    Computation("2-D stencil", STEPS + "double u[restrict n][n], double v[restrict n][n]",
                there_and_back(interior("yx") + "{0}[y][x] = 0.2 * ({1}[y - 1][x] + {1}[y][x - 1] + {1}[y][x]"
                               " + {1}[y][x + 1] + {1}[y + 1][x]);"),
                "steps=500 n=1300", "stencil2d", "blocked", "jacobi-2d", "1300 steps=500"),
    Computation("3-D stencil", STEPS + "double u[restrict n][n][n], double v[restrict n][n][n]",
                there_and_back(interior("zyx") + "{0}[z][y][x] = " + " + ".join(CURVATURES) + " + {1}[z][y][x];"),
                "steps=500 n=120", "stencil3d", "blocked", "heat-3d", "120 steps=500"),
    Computation("LU", "int n, double a[restrict n][n]",
                loop("k") + loop("i", "k + 1") + "{ a[i][k] /= a[k][k];" + loop("j", "k + 1")
                + "a[i][j] -= a[i][k] * a[k][j]; }",
                "n=2000", "lu", "update", "lu", "2000"),
    Computation("Floyd-Warshall", "int n, int d[restrict n][n]",
                loop("k") + loop("i") + loop("j") + "if (d[i][k] + d[k][j] < d[i][j]) d[i][j] = d[i][k] + d[k][j];",
                "n=2800", "floyd", "update", "floyd-warshall", "2800"),
    Computation("Gauss-Seidel", STEPS + "double u[restrict n][n]",
                loop("t", end="steps") + interior("yx") + f"u[y][x] = ({NINE}) / 9;",
                "steps=500 n=2000", "seidel", "tiles", "seidel-2d", "2000 steps=500"),
]
ARITHMETIC = re.compile(r"\b(D(FMA|ADD|MUL|MMA)|VI(ADD)?MNMX)\b")


class Code(NamedTuple):
    arithmetic: int  # In the loop that has most of it.
    instructions: int
    registers: int
    spilled: int


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def hot_loop(listing: str) -> tuple[int, int]:
    """Of the loops that hold no other with arithmetic, or else of the whole kernel."""
    lines = [(int(at, 16), text) for at, text in re.findall(r"/\*([0-9a-f]{4,})\*/\s+(.*?);", listing)]
    computing = [at for at, text in lines if ARITHMETIC.search(text)]
    jumps = ((re.search(r"BRA.*0x([0-9a-f]+)", text), at) for at, text in lines)
    loops = [(int(jump[1], 16), at) for jump, at in jumps if jump]
    loops = [(first, last) for first, last in loops if any(first <= at <= last for at in computing)]
    innermost = [one for one in loops
                 if not any(other != one and one[0] <= other[0] and other[1] <= one[1] for other in loops)]
    counts = [(sum(first <= at <= last for at in computing), sum(first <= at <= last for at, _ in lines))
              for first, last in innermost or [(0, lines[-1][0])]]
    return max(counts, key=lambda count: (count[0], -count[1]))


def compiled(source: Path, kernel: str, folder: Path) -> Code:
    """Of the kernels with this in their names, the one whose inner loop computes most."""
    cubin = folder / "kernels.cubin"
    output_of("nvcc", "-O3", "-arch=sm_90", "-cubin", source, "-o", cubin)
    usage = re.findall(r"Function (\S+):\n\s*REG:(\d+) STACK:(\d+)", output_of("cuobjdump", "-res-usage", cubin))
    codes = [Code(*hot_loop(output_of("cuobjdump", "-sass", "-fun", name, cubin)), int(registers), int(stack))
             for name, registers, stack in usage if kernel in name]
    return max(codes)._replace(spilled=sum(code.spilled for code in codes))


def best_row(computation: Computation, table: list[str]) -> dict[str, str]:
    rows = [row for row in csv.DictReader(table, delimiter="\t")
            if (row["kind"], row["sizes"]) == (computation.kind, computation.label)
            and row["form"] in ("final", None) and not re.search("graph|float", row["variant"])]
    return min(rows, key=lambda row: float(row["ms"]))


def compare(computation: Computation, references: Path, measures: bool, folder: Path) -> list[str]:
    source, saved = folder / "f.c", folder / "f.cu"
    source.write_text(f"void f({computation.parameters})\n{{\n#pragma scop\n{computation.loops}\n"
                      "#pragma endscop\n}\n")
    commands = ["config device cuda", "config run-limit 600", f"auto gpu {computation.sizes}", f"save {saved}"]
    result = run("--json", source, *flags(*commands, *[f"bench {computation.sizes}"] * measures), timeout=3600)
    if result.returncode:
        raise SystemExit(result.stdout + result.stderr)
    replies = [json.loads(line) for line in result.stdout.splitlines()]
    seconds = replies[-1]["current"]["least"] if measures else replies[-2]["predicted_seconds"]
    reference = references / f"{computation.program}.cu"
    table = (references / "measurements.tsv").read_text().splitlines()
    if measures:
        output_of("nvcc", "-O3", "-arch=native", reference, "-o", folder / "reference")
        table = table[:1] + output_of(folder / "reference").splitlines()
    row = best_row(computation, table)
    ours, theirs = compiled(saved, "pleach_", folder), compiled(reference, computation.kernel, folder)
    shared = max(map(int, re.findall(r"dim3\(\d+, \d+, \d+\),\s+(\d+)", saved.read_text())))
    saved.unlink()
    saved.with_suffix(".host.c").unlink()
    return [f"{computation.name}, {computation.sizes}", f"{seconds * 1e3:.3g} / {float(row['ms']):.3g}",
            f"{ours.registers} / {theirs.registers}", f"{ours.spilled} / {theirs.spilled}",
            f"{shared / 1024:.0f} / {int(row['shared_bytes']) / 1024:.0f}",
            f"{ours.arithmetic} of {ours.instructions} / {theirs.arithmetic} of {theirs.instructions}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("references", type=Path)
    parser.add_argument("--measure", action="store_true")
    options = parser.parse_args()
    print(f"| pleach / hand-written | ms, {'measured' if options.measure else 'predicted / measured'} | Registers "
          "| Stack bytes | Shared KiB | Arithmetic among the inner loop's instructions |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        for computation in COMPUTATIONS:
            print("|", " | ".join(compare(computation, options.references, options.measure, Path(folder))), "|",
                  flush=True)


if __name__ == "__main__":
    main()
