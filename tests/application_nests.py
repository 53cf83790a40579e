"""Random nests with what applications have and kernels lack: helpers, borders, conditions on data,
second counters, selections, sizes in structs and conditional compilation."""
from nests import LARGEST, Nest, Value

HELPERS = """
#define CLAMP(x, last) ((x) < 0 ? 0 : (x) > (last) ? (last) : (x))
#define FEATURE 1
#define HELPER __attribute__((unused)) static

typedef struct {
    long width;
    double *cells;
} Grid;

static double level = 1;

HELPER double get(Grid g, long row, long column) { return g.cells[row * g.width + column]; }
HELPER void put(const Grid *g, long row, long column, double x) { g->cells[row * g->width + column] = x; }
HELPER double *place(double *base, long k) { return &base[k]; }
HELPER void raise_level(double by) { level = level * 0.5 + by * 0.25; }
HELPER double levelled(double x) { return x * 0.5 + level * 0.25; }

HELPER long wrapped(long k, long size)
{
    if (k >= size)
        k -= size;
    return k < 0 ? 0 : k;
}

HELPER void rotate(double *x, double *y)
{
    double old = *x;
    *x = 0.5 * old + 0.25 * *y;
    *y = 0.25 * old + 0.5 * *y;
}

HELPER void blend(double *to, const double *from, int count)
{
    for (int i = 0; i < count; i++)
        to[i] = 0.5 * to[i] + 0.25 * from[i];
}

HELPER double mean(const double *from, int count)
{
    double sum = 0;
    if (count == 0)
        return 1;
    while (count-- > 1 && from[count] < 1.4)
        sum += 0.125;
    for (int k = 0; k < 3; k++)
        sum += from[k];
    return sum / 4;
}

HELPER double limited(double x)
{
    if (x > 1.25)
        return 1.25;
    x *= 0.75;
    return x + 0.125;
}
"""


class ApplicationNest(Nest):
    def __init__(self, rng, name):
        self.novelty = rng.choice([0.15, 0.3, 0.5])
        super().__init__(rng, name)

    def new(self):
        return self.rng.random() < self.novelty

    def counter(self):
        """A loop's counter as a long that is never negative."""
        x = self.rng.choice(self.loops)
        return Value(f"({x.text} + {-x.low})", 0, x.high - x.low) if x.low < 0 else x

    def integer(self):
        if not self.new():
            return super().integer()
        x, y, size = self.counter(), self.counter(), self.size().text
        return self.rng.choice([
            Value(f"({x.text} + 1) % ({size} + 1)", 0, LARGEST),
            Value(f"({x.text} + {size}) % ({size} + 1)", 0, LARGEST),
            Value(f"CLAMP((int){x.text} - 1, (int){size})", 0, LARGEST),
            Value(f"({x.text} == 0 ? {size} : {x.text} - 1)", 0, max(LARGEST, x.high)),
            Value(f"wrapped({x.text} + 1, {size})", 0, x.high + 1),
            Value(f"{x.text} / ({size} + 1)", 0, x.high),
            Value(f"{x.text} * step + {y.text}", 0, 3 * x.high + y.high),
            Value(f"(int)(u[{x.text}] & 7)", 0, 7)])

    def element(self):
        if not self.new():
            return super().element()
        row, column = self.subscript(self.integer()), self.subscript(self.integer())
        return self.rng.choice([f"*place(v, {row})", f"grid.cells[({row}) * grid.width + {column}]",
                                f"f[{row} + ({column}) * w]", f"f[{row}]"])

    def number(self):
        if not self.new():
            return super().number()
        row, column = self.subscript(self.integer()), self.subscript(self.integer())
        return self.rng.choice([f"get(grid, {row}, {column}) * 0.5 + 0.25", f"limited({self.element()})",
                                f"mean(b[{row}], {self.rng.choice('023')})", f"levelled({self.element()})"])

    def labelled(self, text):
        label = self.fresh("L")
        self.targets.append((label, len(self.loops)))
        return f"{label}: {text}"

    def call(self):
        rng = self.rng
        row, column = self.subscript(self.integer()), self.subscript(self.integer())
        count = rng.choice(["3", "4", "m / 2"])
        return self.labelled(rng.choice([
            f"put(&grid, {row}, {column}, {self.number()});", f"rotate(&{self.element()}, &{self.element()});",
            f"blend(a[{row}], &b[{column}][1], {count});", f"blend(v + {row}, v + {column}, {count});",
            f"memmove(&v[{row}], b[{column}], {count} * sizeof(double));",
            f"memcpy(b[{row}], f + {column}, sizeof(double) * ({count}));",
            f"memset(&a[{row}][1], 0, {count} * sizeof a[0][0]);", f"raise_level({self.element()});"]))

    def selection(self):
        x, where = super().element(), self.rng.choice(self.loops).text
        return self.labelled(self.rng.choice([
            f"if ({x} > best) {{ best = {x}; where = {where}; }}", f"if ({x} < best) best = {x}, where = {where};",
            f"if (fabs({x}) > best) best = fabs({x});", f"best = {x} > best ? {x} : best;",
            f"if ({x} > 1) count++;", f"count += u[{self.subscript(self.integer())}];",
            f"count = MAX(count, u[{self.subscript(self.integer())}]);", f"u[40 + (int)({x} > 1)]++;"]))

    def walk(self):
        """A loop of its own with a second counter or a moving pointer."""
        rng, name, size = self.rng, self.fresh("q"), self.size().text
        row = self.subscript(self.integer())
        self.loops.append(Value(name, 0, LARGEST))
        head, body = rng.choice([
            (f"cursor = b[{row}];", f"*cursor++ += {self.number()};"),
            ("cursor = &v[1];", "{ cursor[1] = 0.5 * *cursor + 0.25; cursor += 2; }"),
            (f"at = {row};", f"f[at++] = {self.number()};"),
            ("at = 40;", f"{{ at -= step; v[at] = 0.5 * v[at + 1] + 0.25 * v[{name}]; }}")])
        statement = self.labelled(body) if len(self.loops) <= 3 and body[0] != "{" else body
        self.loops.pop()
        return [head, f"for (int {name} = 0; {name} < (int){size}; {name}++)", "    " + statement]

    def statement(self, depth):
        if not self.new():
            return super().statement(depth)
        rng = self.rng
        kind = rng.choice(["call", "call", "call", "data", "data", "skip", "selection", "selection", "walk", "option"])
        test = f"{self.element()} > {rng.choice([0.8, 1, 1.2])}"
        if kind == "data":
            lines = [f"if ({test}) {{", *self.block(depth), "    " + self.assignment()]
            return lines + (["} else {", *self.block(depth)] if rng.random() < 0.4 else []) + ["}"]
        if kind == "skip":
            return [f"if ({test})", "    continue;", *self.statement(depth)]
        if kind == "option":
            return [f"#if {rng.choice(['', '!'])}FEATURE", self.assignment(False), "#endif", *self.statement(depth)]
        own = self.walk() if kind == "walk" else [self.call() if kind == "call" else self.selection()]
        return own + (self.statement(depth) if depth else [])

    def loop(self, depth):
        lines = super().loop(depth)
        if self.new():
            lines[0] = lines[0].replace("++)", " += step)")
        return lines

    def source(self):
        own = ("    double best = 1, *cursor = v;\n    long where = -1, at = 0;\n    unsigned count = 0;\n"
               "    const int step = 1 + (int)(n % 3);\n    Grid grid = {(long)w, f};\n"
               "    level = 1;\n    (void)grid, (void)step;\n")
        kept = "return best + level + 3.0 * where + 7.0 * at + count + *cursor + "
        return super().source().replace("#pragma scop", own + "#pragma scop").replace("return ", kept)

    def edit(self):
        label, _ = self.rng.choice(self.targets or [("S1", 1)])
        if self.rng.random() < 0.3:
            return self.rng.choice([f"inline at {label}", "inline at /", f"peel at {label}", "peel at /"])
        return super().edit()
