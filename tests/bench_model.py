"""How well the cost model ranks measured schedules, as Spearman's rank correlation.

Each kernel gets random legal schedules, its original one and that of `auto`. The model's constants
were set by other kernels, and never by the kernels here: keep it so.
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
    "bilinear forms": Kernel(
        "n=60 m=260", "a[m][m] u[n][m] r[n][m]", "p=0:n i=0:m j=0:m", "r[p][i] += u[p][j] * a[i][j] * u[p][i];"
    ),
    "city blocks": Kernel(
        "n=380 m=96",
        "a[n][m] b[m][n] d[n][n]",
        "i=0:n j=0:n k=0:m",
        "d[i][j] += __builtin_abs(a[i][k] - b[k][j]);",
        "int",
    ),
    "channel mix": Kernel(
        "n=170 m=20", "w[m][m] x[m][n][n] y[m][n][n]", "p=0:n q=0:n o=0:m c=0:m", "y[o][p][q] += w[o][c] * x[c][p][q];"
    ),
    "plane sums": Kernel("n=190", "a[n][n][n] s[n][n]", "i=0:n k=0:n j=0:n", "s[i][k] += a[i][j][k];", "float"),
    "scaled mirror": Kernel(
        "n=1900", "a[n][n] b[n][n] s[n]", "i=0:n j=0:n", "b[i][j] = s[j] * a[j][i] - s[i];", "float"
    ),
    "column filter": Kernel(
        "n=700 m=25", "a[n+m][n] h[m] b[n][n]", "x=0:n y=0:n k=0:m", "b[y][x] += h[k] * a[y + k][x];", "float"
    ),
    "decay in depth": Kernel(
        "n=140", "a[n][n][n] r[n][n]", "x=0:n y=0:n z=1:n", "a[z][y][x] = r[y][x] * a[z - 1][y][x] + 0.25 * a[z][y][x];"
    ),
    "polynomials": Kernel("n=90000 m=60", "x[n] c[m] y[n]", "i=0:n k=0:m", "y[i] = 0.5 * y[i] * x[i] + c[k];"),
    "outer quotients": Kernel("n=1500", "u[n] v[n] q[n][n]", "j=0:n i=0:n", "q[i][j] = u[i] / (u[i] + v[j]);"),
    "upper update": Kernel(
        "n=450 m=120", "a[n][m] b[m][n] c[n][n]", "k=0:m i=0:n j=i:n", "c[i][j] -= a[i][k] * b[k][j];", "float"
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
