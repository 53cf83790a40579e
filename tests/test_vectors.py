"""Explicit vectors compute the source's bits, and touch only the memory that it touches."""
import os
import random
import unittest

from compiled import SANITIZERS, WARNINGS, check
from support import Case

# Each is the body of a loop over i from 0 to n. The arrays have exactly n elements; `half` has n / 2.
BODIES = {
    "mixed": "d[i] = f[i] * 0.25 + k[i] - u[i] / 3;",
    "bytes": "u[i] = (77 * u[i] + 150 * s[i] + 128) >> 8;",
    "shorts": "s[i] += u[i] << 2;",
    "truncation": "u[i] = (int)(f[i] * f[i]) % 200; k[i] = d[i] * 3;",
    "choice": "f[i] = f[i] > 0 ? f[i] : 0.1f * f[i];",
    "saturation": "int t = 3 * u[i] + s[i]; u[i] = t > 255 ? 255 : t < 0 ? 0 : t;",
    "masked_store": "if (f[i] > 1 && k[i] != 2) d[i] = -d[i];",
    "masked_bytes": "if (u[i] > 100 || !s[i]) u[i]++; else s[i] -= 2;",
    "masked_load": "d[i] += k[i] >= 0 && in[i] ? half[i] : 1;",
    "masked_division": "if (k[i]) k[i] = 1000 / k[i] + s[i] % k[i];",
    "uniform_load": "if (k[i] > 100) f[i] = *nothing + 7 / zero;",
    "math": "d[i] = sqrt(fabs(d[i])) + fmax(d[i], 0.5) - fmin(f[i], 1) + abs(k[i]);",
    "float_math": "f[i] = sqrtf(fabsf(f[i])) * fminf(f[i], 2) + (f[i] < 1);",
    "extremes": "double e = k[i] ? d[i] : __builtin_nan(\"\"), m = -0.0; if (e > m) m = e;"
                "f[i] = f[i] > 0 ? 0 : f[i]; d[i] = (e < d[i] ? e : d[i]) + (m < e ? e : m) + 1 / m;",
    "other_call": "d[i] = floor(d[i]) * d[i] + 1;",
    "counter": "k[i] = 3 * i - n + (i & 5); f[i] += (float)i / (n + 1);",
    "gather": "f[i] = f[i] < 0 ? table[u[i] & 7] : half[(n - 1 - i) / 4];",
    "fields": "if (r[i].tag > 0) r[i].x = r[i].x * r[i].y + f[i];",
    "pointer": "Record *p = &r[i]; p->y = p->x > 0 ? p->x : p->tag;",
    "own_variable": "if (d[i] > 0) { double t = d[i] * 2; if (t > 3) t = 3; d[i] = t; }",
    "inner_loop": "int sum = 128; for (int q = 0; q < 5; q++) sum += (q + 1) * u[i]; s[i] = sum >> 3;",
    "local_array": "float w[3]; for (int q = 0; q < 3; q++) w[q] = f[i] * table[q];"
                   "for (int q = 0; q < 3; q++) f[i] += w[(q * q) % 3] * w[q];",
    "nearest": "double best = 1e9; for (int q = 0; q < 8; q++) { double e = fabs(d[i] - table[q]);"
               "if (e < best) { best = e; k[i] = q; } } d[i] = best;",
    "guarded_loops": "if (k[i] > 0) { for (int q = 0; q < 3; q++) d[i] += table[q] * f[i]; }"
                     "else { for (int q = 0; q < 2; q++) f[i] -= d[i]; }",
    "uniform_local": "for (int q = 0; q < 3; q++) { int row = q * q; f[i] += table[row] * row; }",
    "spare_lanes": "for (int q = 1; q < 3; q++) { last = r[i].y * q; r[i].x += last; r[i].y -= r[i].x; }",
    "overlap": "float t = 0; for (int q = 0; q < 3; q++) t += table[q] * u[i]; f[i] = t;",
    "while_loop": "int t = k[i]; while (t > 1) t /= 2; d[i] = d[i] > 0 ? t : 0;",
    "last_value": "last = d[i] > 0 ? d[i] : 2; f[i] = last;",
    "address": "double t = d[i]; *&t *= 2; d[i] = t > 1 ? t : 0;",
}
REDUCTIONS = {
    "greatest": "if (s[i] + k[i] > most) most = s[i] + k[i];",
    "conditional_sum": "if (f[i] > 0) total += u[i];",
    "histogram": "if (s[i] > 0) counts[u[i] & 7] += 1;",
}

KERNEL = """
static double %s(PARAMETERS)
{
    double last = 0;
    long total = 3;
    int most = -1000, counts[8] = {0};
    USE_ALL;
#pragma scop
    for (int i = 0; i < %s; i++) { %s }
#pragma endscop
    return last + total + most + counts[1] + 3 * counts[6];
}
"""

PROGRAM = """
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
typedef struct { float x, y; int tag; } Record;
static const float table[8] = {3, -1, 4, 1.5f, -5, 9, 2, 0.25f};
#define PARAMETERS int n, double *__restrict d, float *__restrict f, int *__restrict k, short *__restrict s, \\
    unsigned char *__restrict u, const char *__restrict in, const float *__restrict half, Record *__restrict r, \\
    const float *__restrict nothing, int zero, int one
#define USE_ALL (void)d, (void)f, (void)k, (void)s, (void)u, (void)in, (void)half, (void)r, \\
    (void)nothing, (void)zero, (void)one
#define NEW(T, name, count, value) T *name = (T *)malloc((count) * sizeof(T)); \\
    for (int i = 0; i < (count); i++) name[i] = (T)(value)
%s
static unsigned long hash;
static void mix(void *memory, unsigned long bytes)
{
    for (unsigned long at = 0; at < bytes; at++)
        hash = (hash ^ ((unsigned char *)memory)[at]) * 1099511628211ul;
    free(memory);
}
static void check(const char *name, double (*kernel)(PARAMETERS))
{
    for (int n = 4; n < 200; n = 2 * n + 3) {
        NEW(double, d, n, (i * 37 %% 23 - 9) / 3.0);
        NEW(float, f, n, (i * 11 %% 17 - 6) / 3.0);
        NEW(int, k, n, i * 5 %% 9 - 3);
        NEW(short, s, n, i * 91 %% 301 - 90);
        NEW(unsigned char, u, n, i * 59);
        NEW(char, in, n, i < n / 2);
        NEW(float, half, n / 2, i);
        Record *r = (Record *)malloc(n * sizeof *r);
        for (int i = 0; i < n; i++)
            r[i].x = f[i], r[i].y = i, r[i].tag = k[i];
        const double result = kernel(n, d, f, k, s, u, in, half, r, NULL, 0, 1);
        mix(d, n * sizeof *d), mix(f, n * sizeof *f), mix(k, n * sizeof *k), mix(s, n * sizeof *s);
        mix(u, n), mix(r, n * sizeof *r), free(in), free(half);
        printf("%%s %%d %%lx %%a\\n", name, n, hash, result);
        hash = 0;
    }
}
int main(void) { (void)table; %s }
"""


def random_value(rng, depth, is_integer=False):
    """An expression that neither overflows nor divides by zero."""
    integers = ["k[i]", "s[i]", "u[i]", "in[i]", "i", "n", "3", "k[0]", "r[i].tag", "s[n - 1 - i]", "(i % 3)", "t"]
    if depth == 0:
        return rng.choice(integers + ([] if is_integer else ["d[i]", "f[i]", "0.5", "1.5f", "r[i].x", "d[1]"]))
    first, second = (random_value(rng, rng.randrange(depth), is_integer) for _ in range(2))
    whole, test = random_value(rng, depth - 1, True), random_test(rng, depth - 1)
    return rng.choice([f"({first} + {second})", f"({first} - {second})", f"({first} * 2)", f"(- {first})",
                       f"({test} ? {first} : {second})", f"({whole} >> 1)", f"({whole} / 3)", f"(~{whole} & 63)",
                       f"(unsigned char){whole}", f"(short){whole}", f"(long){whole}", f"(int){first}", test,
                       f"(int)((unsigned){whole} % 7)", f"(k[i] ? 90 / k[i] : {whole})",
                       *([] if is_integer else [f"(float){first}", f"sqrt(fabs(1.0 * {first}))",
                                                f"(in[i] ? half[i] : {first})"])])


def random_test(rng, depth):
    comparison = f"({random_value(rng, depth)} {rng.choice(['<', '>=', '==', '!='])} {random_value(rng, 0)})"
    if depth == 0:
        return comparison
    return rng.choice([comparison, f"!{comparison}", f"({random_test(rng, depth - 1)} && {comparison})",
                       f"({random_value(rng, 0)} || {comparison})"])


def random_statement(rng, depth):
    if depth and rng.random() < 0.6:
        otherwise = f" else {{ {random_statement(rng, depth - 1)} }}" if rng.random() < 0.5 else ""
        body = random_statement(rng, depth - 1) + random_statement(rng, 0)
        return f"if ({random_test(rng, 1)}) {{ {body} }}{otherwise}"
    target = rng.choice(["last", "f[i]", "u[i]", "r[i].y", "t"])
    return f"{target} {rng.choice(['=', '+=', '-='])} {random_value(rng, 2, target in ('u[i]', 't'))};"


class Vectors(Case):
    maxDiff = 2000

    def printed(self, compiler, source, *flags):
        check(compiler, "-ffp-contract=off", *WARNINGS, *flags, source, "-o", self.folder / "run", "-lm")
        return check(self.folder / "run").splitlines()

    def compare(self, bodies, edits, builds, suffix=".c", bound="n"):
        kernels = "".join(KERNEL % (name, bound, body) for name, body in bodies.items())
        source = self.write("source" + suffix, PROGRAM % (kernels, "".join(f'check("{x}", {x});' for x in bodies)))
        self.output(source, *(step for name in bodies for step in (f"region {name}", *edits)), f"save saved{suffix}")
        saved = self.folder / f"saved{suffix}"
        expected = self.printed(builds[0][0], source, "-w")
        for compiler, *flags in builds:
            self.assertEqual(self.printed(compiler, saved, *flags), expected, (compiler, flags))
        return saved.read_text()

    def test_wide_vectors(self):
        saved = self.compare(BODIES, ["vectorize 64 at /0"],
                             [("gcc", "-O2", "-march=native", "-fopenmp"), ("clang-19", "-O1", "-march=native")])
        for helper in ("blend(", "store_if(", "load_if(", "sqrt_x8(", "scatter_if(", "gather_x16("):
            self.assertIn(helper, saved)

    def test_narrow_vectors_under_sanitizers(self):
        self.compare(BODIES, ["vectorize 16 at /0"], [("gcc", *SANITIZERS)])

    def test_vectors_on_threads_in_cxx(self):
        self.compare(BODIES, ["vectorize 32 at /0", "parallel at /0"],
                     [("g++", "-fopenmp", "-march=native")], suffix=".cpp")

    def test_each_lane_packs_its_own_elements(self):
        body = "for (int q = 0; q < 3; q++) A: d[3 * i + q] += d[3 * i + 2 - q] * f[i];"
        saved = self.compare({"packed": body}, ["vectorize 32 at /0", "pack d at A:q"],
                             [("gcc", *SANITIZERS)], bound="n / 3")
        self.assertIn("double_x4 d_pack[3]", saved)

    def test_a_guard_makes_strided_elements_consecutive(self):
        bodies = {"strided": "f[i] = k[i * one] > 0 ? d[in[n - 1] + i * one] : 1;"}
        saved = self.compare(bodies, ["vectorize 32 at /0", "guard one == 1 at /0"], [("gcc", *SANITIZERS)])
        self.assertIn("*(int_x4 *)&k[", saved)
        self.assertIn("load_if(double_x4", saved)

    def test_random_statements(self):
        """SEEDS=FIRST:END in the environment runs others."""
        for seed in range(*map(int, os.environ.get("SEEDS", "0:2").split(":"))):
            rng = random.Random(seed)
            bodies = {f"kernel{k}": f"int t = k[i]; last = 1; {random_statement(rng, 2)} f[i] += t + last;"
                      for k in range(8)}
            compiler, suffix = rng.choice([("gcc", ".c"), ("g++", ".cpp"), ("clang-19", ".c")])
            with self.subTest(seed=seed):
                self.compare(bodies, [f"vectorize {rng.choice([16, 32, 64])} at /0"],
                             [(compiler, "-w", "-march=native")], suffix)

    def test_lanes_have_their_own_partial_results(self):
        saved = self.compare(REDUCTIONS, ["vectorize --reassociate 32 at /0"], [("gcc", "-O2", "-fopenmp")])
        self.assertIn("most_lanes", saved)


if __name__ == "__main__":
    unittest.main()
