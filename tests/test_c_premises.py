"""Saved code computes what its source does, also when it is built with other macros than it was read with."""
import os
import random
import re
import unittest

from compiled import check
from support import Case, flags, run

SWITCHES = ["ONE", "TWO", "THREE"]
MAIN = """
int main(void)
{
    for (size_t k = 0; k < sizeof kernels / sizeof *kernels; k++) {
        static double a[200], b[200];
        for (int i = 0; i < 200; i++)
            a[i] = i * 0.37 + 1, b[i] = 3 - i * 0.11;
        kernels[k](19, a + 20, b + 20);
        double sum = 0;
        for (int i = 0; i < 200; i++)
            sum = sum * 0.99 + a[i] + 3 * b[i];
        printf("%zu %a\\n", k, sum);
    }
}
"""
HELPERS = """\
#include <stdio.h>
#define FIRST(x, ...) x
#define SECOND(x, y) y
#define SAME(x) x
#define GLUE(x, y) x##y
#define CALL(f, ...) f(__VA_ARGS__)
#define NOTHING
#define DROP(x)
#define END ;
#define ONE_MORE 1 + 1
#define PICKED SECOND(100, n)
#define LATER SAME
#define ADD(x, ...) ((x) __VA_OPT__(+) __VA_ARGS__)
"""


def condition(chance):
    one, other = chance.sample(SWITCHES, 2)
    return chance.choice([f"#ifdef {one}", f"#ifndef {one}", f"#if defined({one}) || {other} > 1",
                          f"#if {one} + 0 == 2", f"#if !defined {one} && !defined({other})"])


def selected(chance, variants):
    """Lines that give one of the variants, by conditionals of any shape."""
    first, second, *rest = chance.sample(variants, len(variants))
    if rest and chance.random() < 0.5:
        inner = selected(chance, [second, *rest])
        return f"{condition(chance)}\n{inner}\n#else\n{first}\n#endif"
    middle = f"#elif defined({chance.choice(SWITCHES)})\n{rest[0]}\n" if rest else ""
    return f"{condition(chance)}\n{first}\n{middle}#else\n{second}\n#endif"


def conditional_kernel(chance, k):
    """Definitions, a loop whose dependences they decide, and flags that override them."""
    subscripts = ["(i)", "((i) - 1)", "((i) + 2)"]
    macros = [f"#define AT{k}(i) {text}" for text in subscripts]
    plain = f"a[i] = a[AT{k}(i)] * 0.5 + b[i];"
    kind = chance.randrange(9)
    if kind == 0:
        return selected(chance, macros), plain, []
    if kind == 1:
        return f"#ifndef AT{k}\n{macros[0]}\n#endif", plain, [f"-DAT{k}(i)=i-1"]
    if kind == 2:
        return f"{macros[0]}\n{condition(chance)}\n#undef AT{k}\n{macros[1]}\n#endif", plain, []
    if kind == 3:
        bodies = [f"static int at{k}(int i) {{ return {text}; }}" for text in subscripts]
        return selected(chance, bodies) + f"\n#define AT{k} at{k}", plain, []
    if kind == 4:
        return f"static int AT{k}(int i)\n{{\n{condition(chance)}\ni--;\n#endif\nreturn i;\n}}", plain, []
    if kind == 5:
        types = [f"typedef {name} real{k};" for name in ("double", "float", "int")]
        return selected(chance, types), f"{{ real{k} t = a[i] / 3; b[i] = t; }}", []
    if kind == 6:
        return (f"#ifndef REAL{k}\n#define REAL{k} double\n#endif\ntypedef REAL{k} real{k};",
                f"{{ real{k} t = a[i] / 3; b[i] = t; }}", [f"-DREAL{k}=float"])
    if kind == 7:
        return (f"#ifndef GAP{k}\n#define GAP{k} 0\n#endif\n#define BACK{k} GAP{k} + 0",
                f"a[i] = a[i - 2 * BACK{k}] * 0.5 + b[i];", [f"-DGAP{k}=1"])
    return (f"#ifndef SIZE{k}\n#define SIZE{k} 4\n#endif\nstatic char pad{k}[SIZE{k}];",
            f"a[i] = a[i + 4 - (int)SAME(sizeof pad{k})] * 0.5 + b[i];", [f"-DSIZE{k}=5"])


def wrapped(chance, text, depth=2):
    """The same tokens, made by macros."""
    if depth == 0 or chance.random() < 0.3:
        return text
    shape = chance.choice(["SAME({})", "FIRST({}, 7)", "SECOND(b[i - 1], {})", "CALL(SAME, {})", "LATER({})",
                           "NOTHING {}", "{} NOTHING", "{} DROP(a[0]++)", "ADD({})", "SAME(/* , */ {}\n)"])
    return shape.format(wrapped(chance, text, depth - 1))


def macro_statement(chance, target):
    last = chance.choice(["PICKED", "ONE_MORE", "GLUE(1, 2)", "(double)PICKED", "i", "b[i]", "GLUE(b, )[i]"])
    return (f"{wrapped(chance, target)} {chance.choice(['+=', '='])} {wrapped(chance, 'a[i]')} * "
            f"{wrapped(chance, last)}{chance.choice([';', ';', ' END', ' /* end */ ;'])}")


def program(definitions, bodies):
    functions = [f"static void f{k}(int n, double *restrict a, double *restrict b)\n{{\n    (void)b;\n"
                 f"    for (int i = 0; i < n; i++) {body}\n}}\n" for k, body in enumerate(bodies)]
    names = ", ".join(f"f{k}" for k in range(len(bodies)))
    table = f"static void (*kernels[])(int, double *restrict, double *restrict) = {{{names}}};"
    return "\n".join([definitions, *functions, table, MAIN])


def seeds(default):
    return range(*map(int, os.environ.get("SEEDS", default).split(":")))


class Random(Case):
    def printed(self, name, *defines):
        check("gcc", "-w", *defines, self.folder / name, "-o", self.folder / "program")
        return check(self.folder / "program").splitlines()

    def compare(self, text, edits, read_with, builds):
        """Gives the number of edits that were accepted."""
        self.write("source.c", text)
        commands = [command for k, edit in enumerate(edits) for command in (f"region f{k}", edit)]
        result = run("--json", "--keep-going", *read_with, "source.c", *flags(*commands, "save saved.c"),
                     cwd=self.folder)
        self.assertRegex(result.stdout.splitlines()[-1], r'"ok": ?true', text)
        for defines in builds:
            self.assertEqual(self.printed("saved.c", *defines), self.printed("source.c", *defines), defines)
        return len(re.findall(r'"command": ?"(?!region|save)\w+.*"ok": ?true|"ok": ?true.*"command": ?"(?!region|save)',
                              result.stdout))

    def test_conditionals_and_overridden_macros(self):
        for seed in seeds("0:2"):
            with self.subTest(seed=seed):
                chance = random.Random(seed)
                definitions, bodies, overrides = zip(*(conditional_kernel(chance, k) for k in range(24)), strict=True)
                self.write("choices.h", "\n".join(["#ifndef CHOICES", "#define CHOICES", *definitions[::2], "#endif"]))
                text = program(HELPERS + '#include "choices.h"\n' + "\n".join(definitions[1::2]), bodies)
                builds = [[], [flag for some in overrides for flag in some],
                          *([f"-D{name}={chance.randint(1, 2)}" for name in SWITCHES if chance.random() < 0.6]
                            for _ in range(3))]
                edits = [chance.choice(["reverse", "vectorize"]) for _ in bodies]
                self.assertGreater(self.compare(text, edits, chance.choice([[], builds[2]]), builds), 10)

    def test_statements_that_macros_begin_and_end(self):
        for seed in seeds("0:2"):
            with self.subTest(seed=seed):
                chance = random.Random(seed)
                bodies = [macro_statement(chance, "a[i]") if chance.random() < 0.4 else
                          f"{{\n{macro_statement(chance, 'a[i]')}\n{macro_statement(chance, 'b[i]')}\n}}"
                          for _ in range(40)]
                edits = [chance.choice(["reverse", "unroll 2", "tile 4"]) for _ in bodies]
                self.assertGreater(self.compare(program(HELPERS, bodies), edits, [], [[]]), 30)


def kernel(before, statement="a[i] = a[FROM(i)] + 1;"):
    return f"{before}\nvoid f(int n, double *a)\n{{\n    for (int i = 1; i < n; i++)\n        A: {statement}\n}}\n"


class Premises(Case):
    def saved(self, text, edit="reverse"):
        self.output(self.write("source.c", text), edit, "save saved.c")
        check("gcc", "-fsyntax-only", "-Wall", "-Werror", "-Wno-unused-label", self.folder / "saved.c")
        return (self.folder / "saved.c").read_text()[len(text.split("void f(")[0]):]

    def test_what_is_not_conditional_needs_none(self):
        self.write("guarded.h", "#ifndef GUARDED_H\n#define GUARDED_H\n#define FROM(i) (i)\n#endif\n")
        for before in ['#include "guarded.h"', "#if 1\n#define FROM(i) (i)\n#endif",
                       "#ifdef OTHER\n#define UNUSED 1\n#endif\n#define FROM(i) (i)",
                       "#ifndef N\n#define N 100\n#endif\n#define FROM(i) (i)\ndouble b[N];"]:
            with self.subTest(before):
                self.assertNotRegex(self.saved(kernel(before)), "#|if")

    def test_a_conditional_around_the_region_needs_none(self):
        text = "#ifndef SKIP\n" + kernel("#define FROM(i) (i)") + "#endif\n"
        self.assertNotIn("defined", self.saved(text))

    def test_a_conditional_is_asked_again(self):
        saved = self.saved(kernel("#ifdef BACK\n#define FROM(i) (i - 1)\n#else\n#define FROM(i) (i)\n#endif"))
        self.assertRegex(saved, r"(?s)#if !defined\(BACK\)\n.*i--.*#else\n.*i\+\+.*#endif")

    def test_a_size_is_followed(self):
        text = "double b[100];\nvoid f(void)\n{\n    for (unsigned i = 0; i < sizeof b / sizeof *b; i++)\n" \
               "        b[i] = i;\n}\n"
        self.assertRegex(self.saved(text, "tile 8"), r"(?s)sizeof b.*\+= 8")

    def test_the_length_of_an_array_counts_where_code_is_made_for_it(self):
        before = "#ifndef BINS\n#define BINS 64\n#endif\nenum { N = BINS };\nint counts[N];\ntypedef double Row[BINS];"
        self.assertIn("(BINS) == 64", self.saved(kernel(before, "counts[(int)a[i]]++;"), "unroll 2"))
        local = kernel(before, "{ Row t; t[n] = i; a[i] = t[n]; }").replace("A: ", "")
        self.assertIn("(BINS) == 64", self.saved(local))
        self.assertNotIn("BINS", self.saved(kernel(before, "counts[i] = a[i];")))

    def test_text_that_would_not_compile_is_not_saved(self):
        text = kernel("#define FROM(i) (i)\n#define long +", "a[i] = a[FROM(i)] + 1;")
        message = self.failure(1, self.write("source.c", text), "tile 8", "save saved.c")
        self.assertIn("would not compile", message)
        self.assertFalse((self.folder / "saved.c").exists())


if __name__ == "__main__":
    unittest.main()
