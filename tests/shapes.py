"""Random kernels of the kinds that people tune: products, solvers, stencils, tables and sweeps."""
import random
import re
from dataclasses import dataclass

PRELUDE = """\
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* A heavy diagonal keeps the solvers finite. */
#define RUN(kernel, type, rank)                                                             \\
    do {                                                                                    \\
        const long w = MAX(n, m) + 4, count = rank == 1 ? w : rank == 2 ? w * w : w * w * w; \\
        type *all[5];                                                                       \\
        unsigned long sum = 0;                                                              \\
        unsigned seed = 1;                                                                  \\
        for (int k = 0; k < 5; k++) {                                                       \\
            all[k] = malloc(count * sizeof(type));                                          \\
            for (long e = 0; e < count; e++)                                                \\
                all[k][e] = 1 + (seed = seed * 1664525u + 1013904223u) / 1e9 +              \\
                            (rank == 2 && e % (w + 1) == 0 ? 8 * w : 0);                    \\
        }                                                                                   \\
        kernel(steps, n, m, w, (void *)all[0], (void *)all[1], (void *)all[2], all[3], all[4]); \\
        for (int k = 0; k < 5; free(all[k++]))                                              \\
            for (long e = 0; e < count * (long)sizeof(type); e++)                           \\
                sum = (sum ^ ((unsigned char *)all[k])[e]) * 1099511628211u;                \\
        printf(#kernel " %d %d %lx\\n", n, m, sum);                                          \\
    } while (0)
"""
SIZES = [(0, 0, 0), (1, 1, 2), (2, 5, 3), (5, 18, 33), (35, 67, 50), (3, 107, 131)]


@dataclass
class Kernel:
    kind: str
    body: str
    type: str = "double"
    rank: int = 2  # Of the arrays a, b and c. The arrays x and y have one dimension.
    size: int = 700  # To plan for.

    def source(self, name: str) -> str:
        arrays = ", ".join(f"{self.type} {array}[restrict w]{'[w]' * (self.rank - 1) * (array in 'abc')}"
                           for array in "abcxy")
        return (f"\nstatic void {name}(int steps, int n, int m, int w, {arrays})\n{{\n"
                f"    {self.type} s = 0;\n"
                "    (void)steps, (void)n, (void)m, (void)a, (void)b, (void)c, (void)x, (void)y, (void)s;\n"
                f"#pragma scop\n{self.body}\n#pragma endscop\n}}\n")

    def plan(self) -> str:
        values = {"steps": 40, "n": self.size, "m": self.size + 50}
        return " ".join(f"{name}={value}" for name, value in values.items()
                        if re.search(rf"\b{name}\b", self.body))


def up(name: str, first: str, end: str) -> str:
    return f"for (int {name} = {first}; {name} < {end}; {name}++)\n"


def down(name: str, first: str, end: str) -> str:
    return f"for (int {name} = {end} - 1; {name} >= {first}; {name}--)\n"


def at(rng: random.Random, array: str, row: str, column: str) -> str:
    return f"{array}[{column}][{row}]" if rng.random() < 0.3 else f"{array}[{row}][{column}]"


def accumulated(rng: random.Random, target: str, loop: str, update: str, finish: str = "@") -> str:
    """In place or in a scalar. In the update and the finish, @ is the sum."""
    where = rng.choice([target, target, "s", "r"])
    start = {"s": f"s = {target};\n", "r": f"TYPE r = {target};\n"}.get(where, "")
    end = f"{target} = {finish};\n" if start or finish != "@" else ""
    return f"{{\n{start}{loop}{update};\n{end}}}\n".replace("@", where)


def product(rng: random.Random) -> Kernel:
    kind = rng.choice(["double", "double", "float", "int", "long"])
    left, right, target = at(rng, "a", "i", "k"), at(rng, rng.choice("ab"), "k", "j"), at(rng, "c", "i", "j")
    update = rng.choice([f"@ += {left} * {right} / 4", f"@ += {left} * {right}", f"@ = MIN(@, {left} + {right})",
                         f"@ -= ({left} - {right}) * x[k]"])
    if rng.random() < 0.3:
        loops = [up("i", "0", "n"), up("j", "0", "m"), up("k", "1", "n")]
        return Kernel("product", "".join(rng.sample(loops, 3)) + update.replace("@", target) + ";", kind)
    columns = rng.choice([up("j", "0", "m"), up("j", "0", "m"), up("j", "0", "i + 1"), up("j", "i", "n")])
    depth = rng.choice([up("k", "0", "m"), up("k", "0", "m"), up("k", "i + 1", "n"), down("k", "0", "n")])
    return Kernel("product", up("i", "0", "n") + columns
                  + accumulated(rng, target, depth, update, rng.choice(["@", "@ / 2 + y[j]"])), kind)


def solver(rng: random.Random) -> Kernel:
    def lower(right: str) -> str:
        return up("j", "0", "i") + accumulated(rng, "a[i][j]", up("k", "0", "j"), f"@ -= a[i][k] * {right}", "@ / a[j][j]")

    rows, known = rng.choice([(up("i", "0", "n"), up("k", "0", "i")), (down("i", "0", "n"), down("k", "i + 1", "n")),
                              (down("i", "0", "n"), up("k", "i + 1", "n"))])
    sides = rng.sample([rows, up("j", "0", "m")], 2)
    return Kernel("solver", rng.choice([
        up("i", "0", "n") + "{\n" + lower("a[k][j]") + up("j", "i", "n")
        + accumulated(rng, "a[i][j]", up("k", "0", "i"), "@ -= a[i][k] * a[k][j]") + "}",
        up("i", "0", "n") + "{\n" + lower("a[j][k]")
        + accumulated(rng, "a[i][i]", up("k", "0", "i"), "@ -= a[i][k] * a[i][k]", "sqrt(@)") + "}",
        up("k", "0", "n") + "{\na[k][k] = sqrt(a[k][k]);\n" + up("i", "k + 1", "n") + "a[i][k] /= a[k][k];\n"
        + up("i", "k + 1", "n") + up("j", "k + 1", "i + 1") + "a[i][j] -= a[i][k] * a[j][k];\n}",
        up("k", "0", "n") + up("i", "k + 1", "n") + "{\nTYPE f = a[i][k] / a[k][k];\n" + up("j", "k + 1", "n")
        + "a[i][j] -= f * a[k][j];\nx[i] -= f * x[k];\n}",
        up("k", "0", "n") + up("i", "0", "n") + "if (i != k) {\ns = a[i][k] / a[k][k];\n" + up("j", "k + 1", "n")
        + "a[i][j] -= s * a[k][j];\n}",
        "".join(sides) + accumulated(rng, "b[i][j]", known, f"@ -= {at(rng, 'a', 'i', 'k')} * b[k][j]", "@ / a[i][i]"),
        rows + accumulated(rng, "x[i]", known, f"@ -= {at(rng, 'a', 'i', 'k')} * x[k]", "@ / a[i][i]")]))


def stencil(rng: random.Random) -> Kernel:
    rank, reach = rng.choice([1, 2, 2, 2, 3]), rng.choice([1, 1, 2])
    names = "ijk"[:rank]
    loops = "".join(up(name, str(reach), f"{end} - {reach}") for name, end in zip(names, "nmn"))
    points = {tuple(step * (axis == moved) for axis in range(rank)) for moved in range(rank) for step in (-reach, 0, 1)}
    points |= {tuple(rng.randint(-1, 1) for _ in names) for _ in range(rng.choice([0, 0, 4]))}
    here = "".join(f"[{name}]" for name in names)

    def mean(array: str) -> str:
        terms = [array + "".join(f"[{name} + {step}]" for name, step in zip(names, point)) for point in sorted(points)]
        return f"({' + '.join(terms)}) * (TYPE){1 / len(terms):.2f}"

    sweeps = rng.choice([[f"a{here} = {mean('a')};"],
                         [f"b{here} = {mean('a')};", f"a{here} = {mean('b')};"],
                         [f"b{here} = {mean('a')} + c{here};", f"a{here} = b{here};"],
                         [f"b{here} += ({mean('a')} - a{here}) / 8;", f"a{here} += b{here};"]])
    border = f"a{'[0]' * rank} = steps - t;\n" * (rng.random() < 0.2)
    return Kernel("stencil", up("t", "0", "steps") + "{\n" + border + "".join(f"{loops}{sweep}\n" for sweep in sweeps) + "}",
                  rng.choice(["double", "double", "float"]), rank, [400000, 1200, 150][rank - 1])


def table(rng: random.Random) -> Kernel:
    kind = rng.choice(["int", "int", "double", "float"])
    split = accumulated(rng, "a[i][j]", up("k", "i", "j"), "@ = MIN(@, a[i][k] + a[k + 1][j] + x[k])")
    paths = "a[i][k] + a[k][j]"
    cubic = rng.choice([
        down("i", "0", "n") + up("j", "i + 1", "n") + split,
        up("j", "1", "n") + down("i", "0", "j") + split,
        up("d", "1", "n") + up("i", "0", "n - d") + re.sub(r"\bj\b", "i + d", split),
        up("k", "0", "n") + up("i", "0", "n") + up("j", "0", "n")
        + rng.choice([f"a[i][j] = MIN(a[i][j], {paths});", f"if ({paths} < a[i][j])\na[i][j] = {paths};"]),
        up("i", "1", "m") + up("j", "0", "n")
        + accumulated(rng, "a[i][j]", up("k", "0", "n"), f"@ = MIN(@, a[i - 1][k] + {at(rng, 'b', 'k', 'j')})", "@ + 1")])
    square = up("i", "1", "n") + up("j", "1", "m") + rng.choice([
        "a[i][j] = x[i] == y[j] ? a[i - 1][j - 1] + 1 : MAX(a[i - 1][j], a[i][j - 1]);",
        "a[i][j] = b[i][j] + MIN(a[i - 1][j - 1], MIN(a[i - 1][j], a[i - 1][j + 1]));",
        "{\nb[i][j] = MAX(b[i][j - 1] - 1, a[i][j - 1] - 2);\na[i][j] = MAX(a[i - 1][j - 1] + x[i] - y[j], b[i][j]);\n}"])
    return Kernel("table", cubic, kind) if rng.random() < 0.6 else Kernel("table", square, kind, size=3000)


def sweeps(rng: random.Random) -> Kernel:
    def one() -> str:
        rows, columns, element = up("i", "1", "n"), up("j", "1", "m"), at(rng, "a", "i", "j")
        both = "".join(rng.sample([rows, columns], 2))
        return rng.choice([
            rows + accumulated(rng, "x[i]", columns, f"@ += {element} * y[j]", "@ / m"),
            both + f"y[j] += {element} * x[i] / 1024;\n",
            both + f"{at(rng, 'b', 'i', 'j')} += {element} * x[i] - y[j];\n",
            both + "b[i][j] = (b[i][j - 1] + a[i][j]) / (2 + c[i][j]);\n",
            both + "c[i][j] = (b[i - 1][j] + b[i + 1][j] + b[i][j + 1]) / 4 + 1;\n",
            rows + "{\n" + columns + f"y[j] = {element} / 2;\n" + columns + "c[i][j] = y[j] + y[j - 1];\n}\n",
            up("t", "0", "3") + rows + "{\nx[i] = y[t];\n" + columns + f"x[i] += {element} / m;\n"
            + columns + "y[j] += x[i] / 65536;\n}\n",
            rows + columns + "{\ns = 0;\n" + up("u", "0", "3") + up("v", "0", "3")
            + "s += a[i + u][j + v] * c[u][v];\nb[i][j] = s;\n}\n"])

    return Kernel("sweeps", "".join(one() for _ in range(rng.randint(1, 3))), rng.choice(["double", "float"]), size=2500)


def kernel_of(seed: int) -> Kernel:
    families = [product, solver, stencil, table, sweeps]
    kernel = families[seed % len(families)](random.Random(seed))
    kernel.body = kernel.body.replace("TYPE", kernel.type)
    return kernel


def program(kernels: list[Kernel]) -> str:
    sizes = ", ".join("{%d, %d, %d}" % each for each in SIZES)
    runs = "".join(f"        if ({kernel.rank} < 3 || n < 40)\n"
                   f"            RUN(kernel{k}, {kernel.type}, {kernel.rank});\n" for k, kernel in enumerate(kernels))
    return (PRELUDE + "".join(kernel.source(f"kernel{k}") for k, kernel in enumerate(kernels))
            + f"\nint main(void)\n{{\n    static const int sizes[][3] = {{{sizes}}};\n"
            "    for (size_t size = 0; size < sizeof sizes / sizeof *sizes; size++) {\n"
            "        const int steps = sizes[size][0], n = sizes[size][1], m = sizes[size][2];\n"
            f"{runs}    }}\n}}\n")
