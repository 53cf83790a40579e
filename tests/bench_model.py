"""How well the cost model ranks measured schedules, as Spearman's rank correlation.

Each kernel gets random legal schedules, its original one and that of `auto`. The model's constants
were set by tests/kernels, and never by the kernels here: keep it so.
"""

import argparse
import json
import math
import os
import random
import re
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support import PLEACH, ROOT, flags


@dataclass
class Kernel:
    sizes: str
    arrays: str
    loops: str  # Each as NAME=FIRST:END, from the outside in.
    statement: str
    element: str = "double"

    def names(self) -> list[str]:
        return [loop.split("=")[0] for loop in self.loops.split()]

    def source(self) -> str:
        sizes = [size.split("=") for size in self.sizes.split()]
        arrays = [(array[0], re.findall(r"\[(.*?)\]", array)) for array in self.arrays.split()]
        parameters = [f"int {name}" for name, _ in sizes] + [
            f"{self.element} {name}[restrict {']['.join(extents)}]" for name, extents in arrays
        ]
        loops = "".join(
            "for (int {0} = {1}; {0} < {2}; {0}++)\n".format(*re.split("[=:]", loop)) for loop in self.loops.split()
        )
        filling = "".join(f"{self.element} *{name} = ones(({') * ('.join(extents)}));\n" for name, extents in arrays)
        call = f"TIMED(kernel({', '.join([name for name, _ in sizes] + [f'(void *){name}' for name, _ in arrays])}));\n"
        return (
            f'// tune {self.sizes}\n#include "{ROOT}/tests/kernels/harness.h"\n'
            f"__attribute__((noinline)) void kernel({', '.join(parameters)})\n"
            f"{{\n#pragma scop\n{loops}S: {self.statement}\n#pragma endscop\n}}\n"
            f"static void *ones(int count)\n{{\n{self.element} *values = malloc(count * sizeof *values);\n"
            "while (count--)\nvalues[count] = 1;\nreturn values;\n}\n"
            f"int main(void)\n{{\nvolatile int {self.sizes.replace(' ', ', ')};\n{filling}{call * 2}}}\n"
        )


KERNELS = {
    "transposed sum": Kernel("n=1700", "a[n][n] b[n][n] c[n][n]", "i=0:n j=0:n", "c[i][j] = a[j][i] + 2 * b[i][j];"),
    "weighted outer products": Kernel(
        "n=420 m=150", "c[n][n] u[m][n] w[m]", "i=0:n j=0:n k=0:m", "c[i][j] += u[k][i] * w[k] * u[k][j];"
    ),
    "long filter": Kernel("n=150000 m=120", "x[n+m] h[m] y[n]", "i=0:n k=0:m", "y[i] += h[k] * x[i + k];", "float"),
    "mode product": Kernel(
        "n=70",
        "t[n][n][n] m[n][n] r[n][n][n]",
        "a=0:n b=0:n c=0:n k=0:n",
        "r[a][b][c] += m[b][k] * t[a][k][c];",
        "float",
    ),
    "permuted cube": Kernel("n=150", "a[n][n][n] b[n][n][n]", "i=0:n j=0:n k=0:n", "b[k][i][j] = 0.5 * a[i][j][k];"),
    "column ratios": Kernel("n=1500 m=1900", "a[n][m] s[m] d[n]", "j=0:m i=0:n", "s[j] += a[i][j] / (d[i] + 2);"),
    "running sums": Kernel("n=1800", "a[n][n]", "i=1:n j=1:n", "a[i][j] = 0.3 * (a[i][j] + a[i][j - 1]) + 0.4;"),
    "matching bits": Kernel(
        "n=330 m=200", "a[n][m] b[n][m] c[n][n]", "i=0:n j=0:n k=0:m", "c[i][j] += (a[i][k] ^ b[j][k]) & 255;", "int"
    ),
    "lower product": Kernel("n=400", "a[n][n] b[n][n] c[n][n]", "i=0:n j=0:n k=0:i", "c[i][j] += a[i][k] * b[k][j];"),
    "wide stencil": Kernel(
        "n=140",
        "a[n][n][n] b[n][n][n]",
        "z=2:n-2 y=2:n-2 x=2:n-2",
        "b[z][y][x] = a[z - 2][y][x] + a[z + 2][y][x] + a[z][y - 2][x] + a[z][y + 2][x]"
        " + a[z][y][x - 2] + a[z][y][x + 2];",
        "float",
    ),
}


def random_schedule(rng: random.Random, names: list[str]) -> list[str]:
    order = rng.sample(names, len(names))
    commands = [f"reorder {' '.join(order)} at S:{names[0]}"]
    if rng.random() < 0.45:
        commands.append(f"tile {' '.join(str(rng.choice([16, 32, 64, 128])) for _ in order)} at S:{order[0]}")
    if rng.random() < 0.5:
        commands.append(f"vectorize at S:{order[-1]}")
    if rng.random() < 0.45:
        commands.append(f"jam {rng.choice([2, 4, 8])} at S:{order[-2]}")
    return commands


def predicted_and_built(source: Path, commands: list[str], program: Path) -> float | None:
    saved = program.with_suffix(".c")
    result = subprocess.run(
        [PLEACH, "--json", source, *flags("config threads 1", *commands, "cost", f"save {saved}")],
        capture_output=True,
        text=True,
    )
    if result.returncode:
        return None
    subprocess.run(["gcc", "-O3", "-march=native", "-fopenmp", saved, "-o", program], check=True)
    return float(json.loads(result.stdout.splitlines()[-2])["seconds"])


def measured(program: Path, launcher: list[str]) -> float:
    result = subprocess.run([*launcher, program], capture_output=True, text=True, check=True)
    return min(map(float, result.stderr.split()))


def ranks(values: list[float]) -> list[float]:
    return [sum(other < value for other in values) + values.count(value) / 2 for value in values]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--schedules", type=int, default=14, help="for each kernel")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--launcher", default="", help="in front of each timed run, such as `taskset -c 1`")
    options = parser.parse_args()
    os.environ.pop("PLEACH_MACHINE", None)
    correlations, errors = [], []
    print(
        "| Kernel | Schedules | Rank correlation | Slowest over fastest | `auto` over fastest |\n" + "| --- " * 5 + "|"
    )
    with tempfile.TemporaryDirectory() as name:
        for title, kernel in KERNELS.items():
            rng = random.Random(f"{title} {options.seed}")
            source = Path(name) / "given.c"
            source.write_text(kernel.source())
            schedules = [["auto"], []]
            while len(schedules) < options.schedules:
                schedule = random_schedule(rng, kernel.names())
                schedules += [schedule] * (schedule not in schedules)
            guesses, times = [], []
            for schedule in schedules:
                guess = predicted_and_built(source, schedule, Path(name) / "program")
                if guess:
                    guesses.append(guess)
                    times.append(measured(Path(name) / "program", options.launcher.split()))
            correlations.append(statistics.correlation(ranks(guesses), ranks(times)))
            errors += [abs(math.log(guess / time)) for guess, time in zip(guesses, times, strict=True)]
            print(
                f"| {title} | {len(times)} | {correlations[-1]:.2f} | {max(times) / min(times):.1f} "
                f"| {times[0] / min(times):.2f} |",
                flush=True,
            )
    print(
        f"| Mean | | {statistics.mean(correlations):.2f} | | |\n\n"
        f"The median prediction is off by a factor of {math.exp(statistics.median(errors)):.2f}."
    )


if __name__ == "__main__":
    main()
