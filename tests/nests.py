"""Random C loop nests, and random edits to try on them."""
import random
from dataclasses import dataclass

LARGEST = 9
ROW = 64
SIZES = [(0, 0), (1, 1), (0, 3), (2, 1), (4, 4), (5, 8), (9, 3), (9, 9)]

PRELUDE = f"""\
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define AT(array, row, column) array[row][column]
#define HALF(x) (x * 0.5)

struct cell {{
    double x, y;
}};

static struct {{
    double a[{ROW} + 1][{ROW}], b[{ROW}][{ROW}], v[{ROW}], f[{ROW} * {ROW}];
    struct cell p[{ROW}];
    unsigned u[{ROW}];
    double result;
}} data, initial;

static void show(const char *name)
{{
    unsigned long sum = 0, word;
    for (size_t k = 0; k < sizeof data; k += sizeof word) {{
        memcpy(&word, (char *)&data + k, sizeof word);
        sum = (sum ^ sum >> 29 ^ word) * 1099511628211u;
    }}
    printf("%s %lx\\n", name, sum);
    data = initial;
}}
"""

MAIN = """
int main(void)
{
    static const int sizes[][2] = {%s};
    unsigned seed = 1;
    for (size_t k = 0; k < sizeof initial / sizeof(double); k++)
        memcpy((char *)&initial + k * sizeof(double),
               &(double){0.5 + (seed = seed * 1664525u + 1013904223u) / 4294967296.0}, sizeof(double));
    data = initial;
    for (size_t s = 0; s < sizeof sizes / sizeof *sizes; s++) {
        const int n = sizes[s][0], m = sizes[s][1];
%s    }
}
"""


@dataclass
class Value:
    """An integer expression, with bounds on its values."""
    text: str
    low: int
    high: int


class Nest:
    """One function with one region. Every subscript stays in its array at all of SIZES."""

    def __init__(self, rng: random.Random, name: str) -> None:
        self.rng, self.name = rng, name
        self.type = rng.choice(["int"] * 5 + ["long", "unsigned", "size_t"])
        self.is_signed = self.type in ("int", "long")
        self.may_overlap = rng.random() < 0.2
        self.declares_counters = rng.random() < 0.7
        self.oddity = rng.choice([0, 0.1, 0.3, 0.5])
        self.loops: list[Value] = []
        self.scalars = ["s", "t"] if self.odd() else []
        self.indices: list[Value] = []
        self.targets: list[tuple[str, int]] = []
        self.names = 0
        self.arrays = rng.sample("aaabbvfpu", rng.randint(2, 5))
        self.body = [line for _ in range(rng.choice([1, 1, 2])) for line in self.loop(rng.choice([1, 2, 2, 2, 3]))]

    def odd(self) -> bool:
        return self.rng.random() < self.oddity

    def fresh(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def size(self) -> Value:
        return Value(self.rng.choice("nm"), 0, LARGEST)

    def integer(self) -> Value:
        rng = self.rng
        x, y = rng.choice(self.loops + self.indices), rng.choice(self.loops)
        if not self.odd():
            return x
        return rng.choice([
            Value(f"{x.text} + {y.text}", x.low + y.low, x.high + y.high),
            Value(f"{x.text} - {y.text}", x.low - y.high, x.high - y.low),
            Value(f"n - {x.text}", -x.high, LARGEST - x.low),
            Value(f"2 * {x.text}", 2 * x.low, 2 * x.high),
            Value(f"{x.text} / 2", min(x.low, 0), x.high),
            Value(f"{x.text} % 3", -2, 2),
            Value(f"MAX({x.text}, {y.text})", max(x.low, y.low), max(x.high, y.high))])

    def subscript(self, value: Value) -> str:
        if value.high - value.low > ROW - 8:
            return "0"
        offset = max(-value.low, 0) + self.rng.choice([0, 0, 0, 1, 2])
        return f"{value.text} + {offset}" if offset else value.text

    def element(self) -> str:
        rng = self.rng
        if self.scalars and rng.random() < 0.3:
            return rng.choice(self.scalars)
        first, second = (rng.sample(self.loops, 2) if len(self.loops) > 1 and not self.odd()
                         else (self.integer(), self.integer()))
        row, column = self.subscript(first), self.subscript(second)
        array = rng.choice(self.arrays)
        if array in "ab":
            return f"AT({array}, {row}, {column})" if self.odd() else f"{array}[{row}][{column}]"
        if array == "f":
            return f"f[({row}) * w + {column}]"
        if array == "p":
            return f"p[{row}].{rng.choice('xy')}"
        return f"v[u[{row}] % 16]" if array == "u" and self.odd() else f"v[{row}]"

    def number(self) -> str:
        x, y = self.element(), self.element()
        return self.rng.choice([f"{x} * 0.5 + {y} * 0.25", f"HALF({x}) - 0.125 * {y}", f"{x} * 0.75 + 1",
                                f"sqrt(fabs({x} + {y}))", f"{x} * 0.5 + {self.rng.choice(self.loops).text}"])

    def condition(self) -> str:
        rng = self.rng
        x = self.integer().text
        test = rng.choice([f"{x} < {self.size().text}", f"{x} > 2", f"({x}) % 2 == 0", f"({x}) % 3 != 1",
                           f"{x} + 1 != {self.size().text}", f"({x}) / 2 == 1"])
        return f"({test}) {rng.choice(['&&', '||'])} ({self.condition()})" if rng.random() < 0.25 else test

    def assignment(self, labelled: bool = True) -> str:
        rng = self.rng
        label = self.fresh("L") if labelled else None
        if label:
            self.targets.append((label, len(self.loops)))
        if "u" in self.arrays and rng.random() < 0.2:
            text = f"u[{self.subscript(self.integer())}] += u[{self.subscript(self.integer())}] * 3u + 1;"
        else:
            text = f"{self.element()} {rng.choice(['=', '=', '+='])} {self.number()};"
        return f"{label}: {text}" if label else text

    def oddity_lines(self, depth: int) -> list[str]:
        rng = self.rng
        kind = rng.choice(["local", "local", "scalar", "index", "if", "if", "data", "both", "while", "jump"])
        if kind == "local":
            name = self.fresh("r")
            lines = [f"double {name} = {self.number()};"]
            self.scalars.append(name)
            return lines + self.statement(depth) + [f"{self.element()} += {name} * 0.25;"]
        if kind in ("scalar", "both"):
            first, second = self.number(), self.number()
            lines = ([f"t = {first};"] if kind == "scalar" else
                     [f"if ({self.element()} > 1)", f"    t = {first};", "else", f"    t = {second};"])
            self.scalars.append("t")
            return lines + self.statement(depth)
        if kind == "index":
            value, name = self.integer(), self.fresh("x")
            text = self.subscript(value)
            self.indices.append(Value(name, 0, min(value.high - min(value.low, 0) + 2, ROW - 6)))
            lines = [f"{self.type} {name} = {text};"]
            return lines + self.statement(depth) + [f"v[{name}] *= 0.75;"]
        if kind == "if":
            lines = [f"if ({self.condition()}) {{", *self.block(depth)]
            return lines + (["} else {", *self.block(depth)] if rng.random() < 0.4 else []) + ["}"]
        if kind == "data":
            return [f"if ({self.element()} > 1)", "    " + self.assignment(False)]
        if kind == "while":
            element = self.element()
            return [f"while ({element} > 1)", f"    {element} *= 0.5;"]
        test = self.condition() if rng.random() < 0.5 else f"{self.element()} > 1.3"
        return [f"if ({test})", f"    {rng.choice(['continue', 'continue', 'break'])};", *self.statement(depth)]

    def statement(self, depth: int) -> list[str]:
        if self.odd():
            return self.oddity_lines(depth)
        return self.loop(depth) if depth else [self.assignment()]

    def block(self, depth: int) -> list[str]:
        scalars, indices = list(self.scalars), list(self.indices)
        depths = self.rng.choice([[depth]] * 4 + [[0, depth], [depth, 0], [depth, depth]])
        lines = ["    " + line for each in depths for line in self.statement(each)]
        self.scalars, self.indices = scalars, indices
        return lines

    def bounds(self) -> tuple[Value, Value]:
        rng = self.rng
        starts, ends = [Value("0", 0, 0)] * 3 + [Value("1", 1, 1)], [self.size() for _ in range(4)]
        if self.odd():
            ends = [Value("5", 5, 5), Value("MIN(n, m)", 0, LARGEST), Value("(n + m) / 2", 0, LARGEST)]
            starts += [Value("-2", -2, -2), Value("-m / 2", -LARGEST // 2, 0)] * self.is_signed
        if self.loops and rng.random() < 0.3:
            outer = rng.choice(self.loops)
            if rng.random() < 0.5:
                starts = [outer, Value(f"MAX({outer.text}, 2)", 2, max(outer.high, 2))]
            else:
                ends = [outer, Value(f"MIN({outer.text} + 2, m)", min(outer.low, 0), LARGEST)]
        return rng.choice(starts), rng.choice(ends)

    def loop(self, depth: int) -> list[str]:
        rng = self.rng
        name = "ijk"[len(self.loops)]
        start, end = self.bounds()
        step = rng.choice([2, 3]) if self.odd() else 1
        declared = f"{self.type} {name}" if self.declares_counters else name
        less = rng.choice(["<", "<", "<", "<="])
        if not self.odd():
            update = f"{name}++" if step == 1 else f"{name} += {step}"
            header = f"{declared} = {start.text}; {name} {less} {end.text}; {update}"
        elif self.is_signed:
            header = f"{declared} = {end.text}; {name} >= {start.text}; {name} -= {step}"
        else:
            header = f"{declared} = {end.text}; {name}-- > {start.text};"
        self.loops.append(Value(name, start.low, max(end.high, start.low)))
        lines = [f"for ({header}) {{", *self.block(depth - 1), "}"]
        self.loops.pop()
        return lines

    def source(self) -> str:
        own = "" if self.may_overlap else "restrict "
        counters = "" if self.declares_counters else f"    {self.type} i = 20, j = 21, k = 22;\n"
        kept = ["s", "t"] + ([] if self.declares_counters else ["100.0 * i", "10.0 * j", "k"])
        body = "".join(f"    {line}\n" for line in self.body)
        return (f"\nstatic double {self.name}({self.type} n, {self.type} m, {self.type} w, "
                f"double a[{own}][w], double (*{own}b)[{ROW}],\n"
                f"    double *{own}v, double *restrict f, struct cell *restrict p, unsigned *restrict u)\n"
                f"{{\n    double s = 1, t = 2;\n{counters}"
                "    (void)n, (void)m, (void)a, (void)b, (void)v, (void)f, (void)p, (void)u;\n"
                f"#pragma scop\n{body}#pragma endscop\n    return {' + '.join(kept)};\n}}\n")

    def calls(self) -> str:
        others = ["data.b, data.v"] + ["data.a + 1, data.v", "data.b, data.a[2]"] * self.may_overlap
        return "".join(f"        data.result = {self.name}(n, m, {ROW}, data.a, {each}, data.f, data.p, data.u);\n"
                       f'        show("{self.name}");\n' for each in others)

    def edit(self) -> str:
        rng = self.rng
        label, depth = rng.choice(self.targets or [("S1", 1)])
        small = rng.randint(2, 4)
        command = rng.choice([
            f"tile {small}", f"tile {small} 3", "tile 4 4", "interchange", "interchange", "reverse",
            f"skew 1 0 {rng.choice([1, 2, -1])}", f"shift {rng.choice(['1', '-3', 'n'])}",
            f"shift {small} for {label}", "scale 2", "fuse", "distribute", "distribute", "order 1 0",
            "filter i < n / 2", "guard n > m", "isolate", "separate", f"unroll {small}", "unroll",
            f"jam {small}", "jam 2", f"pack {rng.choice(self.arrays)}", f"pack {rng.choice(self.arrays)}",
            "vectorize", "vectorize 16", "parallel", "parallel", "expand t", "wavefront"])
        needs_two = command.startswith(("interchange", "skew", "wavefront")) or command.count(" ") == 2
        return f"{command} at {label}:{rng.randrange(max(depth - needs_two, 1) + (rng.random() < 0.1))}"


def program(nests: list[Nest], helpers: str = "") -> str:
    sizes = ", ".join(f"{{{n}, {m}}}" for n, m in SIZES)
    return (PRELUDE + helpers + "".join(nest.source() for nest in nests)
            + MAIN % (sizes, "".join(nest.calls() for nest in nests)))
