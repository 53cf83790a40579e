"""Finding the regions of C files, saying what cannot be modelled, and writing the files back."""
import json
import os
import re
import subprocess
import unittest
from pathlib import Path

from compiled import check, printed_by
from support import PLEACH, Case, flags, run

PROGRAM = """\
#include <stdio.h>

static double a[9][9];

int main(void)
{
    int i, j;
#pragma scop
    // Größe: the rows.
    for (i = 0; i < 9; i++) {
        for (j = 0; j < 9; j++)
            a[i][j] = i /* row */
                      - j; // column
    }
#pragma endscop
    printf("%g\\n", a[2][7]);
}
"""

SUITE_HEADER = """\
#ifndef NI
# ifdef SMALL_DATASET
#  define NI 60
# else
#  define NI 1000
# endif
#endif
#define DATA_TYPE double
#define SCALAR_VAL(x) x
#define PADDING 0
#ifdef USE_SCALAR_LB
# define LOOP_BOUND(x, y) x
#else
# define LOOP_BOUND(x, y) y
#endif
#ifdef USE_C99_PROTO
# define SELECT(x, y) y
#else
# define SELECT(x, y) x
#endif
#define ARRAY_2D(var, d1, d2, v1, v2) var[SELECT(d1, v1) + PADDING][SELECT(d2, v2) + PADDING]
#define _PB_NI LOOP_BOUND(NI, ni)
"""

SUITE_KERNEL = """\
#include <math.h>
#include <suite.h>

static
void kernel(int ni, DATA_TYPE beta,
\t    DATA_TYPE ARRAY_2D(C,NI,NI,ni,ni),
\t    DATA_TYPE ARRAY_2D(A,NI,NI,ni,ni))
{
  int i, j, k;
#pragma scop
  for (i = 0; i < _PB_NI; i++) {
    for (j = 0; j <= _PB_NI - 1; j++)
\tC[i][j] *= beta;
    for (k = 0; k < _PB_NI; k++)
       for (j = 0; j < _PB_NI; j++)
\t  C[i][j] += SCALAR_VAL(2.0) * sqrt(A[i][k]) * A[k][j];
  }
#pragma endscop
}
"""


def function(loops, signature="int n, double *a", marked=True):
    body = f"#pragma scop\n{loops}\n#pragma endscop" if marked else loops
    return f"void f({signature})\n{{\n{body}\n}}\n"


class Reading(Case):
    def titles(self, file):
        regions = [region for region in self.replies(file, "region")[-1]["regions"] if region.get("number")]
        return [region["title"] for region in sorted(regions, key=lambda region: region["number"])]

    def test_a_benchmark_suite_opens_in_each_configuration(self):
        (self.folder / "include").mkdir()
        self.write("include/suite.h", SUITE_HEADER)
        file = self.write("kernel.c", SUITE_KERNEL)
        self.assertIn("name its folder with -I", self.failure(1, file, "tree"))
        for options, bound in [([], "ni"), (["-DUSE_C99_PROTO"], "ni"), (["-D", "USE_SCALAR_LB", "-DSMALL_DATASET"], "NI")]:
            result = run(file, "-I", "include", *options, *flags(
                "distribute at S2:i", "tile 8 8 8 at S2:i", "parallel", "code", "config flags -O0 -fopenmp", "verify"), cwd=self.folder)
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertRegex(result.stdout, rf"(?s)it < {bound};.*SCALAR_VAL\(2.0\).*bit for bit")

    def test_compile_commands_give_the_flags(self):
        for folder in ["my project/src", "my project/build", "my project/héaders"]:
            (self.folder / folder).mkdir(parents=True)
        self.write("my project/héaders/size.h", "#define SIZE (BASE + 1)\n")
        file = self.write("my project/src/k.c", '#include "size.h"\n' + function("for (int i = 0; i < SIZE; i++) a[i] = 0;"))
        for form in [{"command": 'cc -O2 -I "../héaders" -DBASE=2 -c ../src/k.c'},
                     {"arguments": ["cc", "-I../héaders", "-D", "BASE=2", "-c", "../src/k.c"]}]:
            self.write("my project/build/compile_commands.json", json.dumps(
                [{"directory": str(self.folder / "my project/build"), "file": "../src/k.c", **form}], ensure_ascii=False))
            self.assertEqual(self.output(file, "trace").split(), ["S1[0]", "S1[1]", "S1[2]"])
        self.assertEqual(run(file, "-DBASE=0", "-e", "trace").stdout.split(), ["S1[0]"])

    def test_without_pragmas_the_nests_are_found_and_each_keeps_its_edits(self):
        file = self.write("plain.c", """\
#include <stdio.h>
static double a[20], b[20];
static void smooth(int n, double *from, double *to)
{
    for (int t = 0; t < 3; t++) {
#ifdef _OPENMP
#pragma omp parallel for
#endif
        for (int i = 1; i < n; i++)
            to[i] = from[i - 1] + t;
        double *old = from;
        from = to, to = old;
    }
}
int main(void)
{
    for (int i = 0; i < 20; i++) a[i] = i;
    for (int i = 0; i < 20; i++) b[i] = a[i];
    smooth(20, a, b);
    if (a[1]) for (int i = 0; i < 20; i++) printf("%g %g\\n", a[i], b[i]); else puts("no");
}
""")
        self.assertEqual(self.titles(file), ["smooth, line 6", "main, line 17", "main, line 20"])
        self.output(file, "region smooth", "reverse at i", "region line 18", "fuse at S1:i", "region 3", "tile 8 at i", "save out.c")
        saved = (self.folder / "out.c").read_text()
        self.assertEqual([saved.count(text) for text in ["i--", "it += 8", "for (int i = 0; i <= 19;", "omp parallel"]], [1, 1, 1, 2])
        self.assertEqual(printed_by(self.folder / "out.c"), printed_by(file))

    def test_what_cannot_be_modelled_has_a_caret_and_a_reason(self):
        for loops, place, reason in [
                ("for (int i = 1; i < n; i *= 2) a[i] = 0;", "i *= 2", "up or down by a constant"),
                ("for (int i = 0; i * i < n; i++) a[i] = 0;", "i * i", "product of two variables"),
                ("for (int i = 0; i < a[0]; i++) a[i] = 0;", "i < a", "not an integer"),
                ("for (int i = 0; i < n; i++) a[i] = n--;", "n; i++", "`n` may change"),
                ("for (int i = 0; i < n; i++) a[i++] = 0;", "i = 0", "body changes its counter"),
                ("for (unsigned i = n; i >= 0; i--) a[i] = 0;", "i >= 0", "wraps around"),
                ("for (int i = 0; i < n; i++) if (a[i]) return;", "return", "`return` can leave"),
                ("for (int i = 0; i < n; i++) { if (a[i]) goto x; x: a[i]++; }", "goto", "`goto` can leave"),
                ("for (int i = 0; i < n; i++) { static int k; a[i] = k++; }", "static", "its own `k`"),
                ("for (int i = 0; i < n; i++) a[i] = b;", "b;", "undeclared identifier")]:
            with self.subTest(loops):
                message = self.failure(1, self.write("bad.c", function(loops)), "tree")
                self.assertRegex(message, rf"bad.c:4:{loops.index(place) + 1}: .*{re.escape(reason)}.*\n.*\n +\^")

    def test_misplaced_pragmas_are_errors(self):
        loop = "for (int i = 0; i < n; i++) a[i] = 0;"
        for body, reason in [(f"#pragma scop\n{loop}", "has no `#pragma endscop`"),
                             (f"{loop}\n#pragma endscop", "no `#pragma scop` comes before"),
                             (f"#pragma scop\n{{ {loop}\n#pragma endscop\n}}", "statements of one block")]:
            self.assertIn(reason, self.failure(1, self.write("bad.c", function(body, marked=False)), "tree"))

    def test_carriage_returns_alone_are_refused(self):
        self.assertIn("carriage return", self.failure(1, self.write("old.c", PROGRAM.replace("\n", "\r")), "tree"))

    def test_what_the_model_assumes_is_said(self):
        file = self.write("rows.c", function("for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[i * w + j] = 0;",
                                             "int n, int w, double *a"))
        self.assertRegex(run(file, "-e", "parallel at i").stderr, "judged where .*w >= n")

    def test_one_bad_region_leaves_the_others_open(self):
        text = function("for (int i = 0; i < n; i++) if (a[i]) return;")
        file = self.write("two.c", text + function("for (int i = 0; i < n; i++) a[i] = 0;").replace("f(", "g("))
        result = run(file, "-e", "reverse at i")
        self.assertEqual(result.returncode, 0)
        self.assertIn("`return` can leave", result.stderr)

    def test_without_the_reader_c_input_says_what_to_install(self):
        alone = self.write("pleach", Path(PLEACH).read_bytes())
        alone.chmod(0o755)
        result = subprocess.run([alone, self.write("k.c", PROGRAM), "-e", "tree"], capture_output=True, text=True)
        self.assertEqual(result.returncode, 1)
        self.assertIn("libclang-19-dev", result.stderr)


class Writing(Case):
    def saved(self, content, *edits):
        self.output(self.write("in.c", content), *edits, "save out.c")
        return (self.folder / "out.c").read_bytes()

    def test_only_the_region_changes_and_its_statements_keep_their_text(self):
        before, after = re.split(r"(?s)(?<=#pragma scop\n).*(?=#pragma endscop)", PROGRAM)
        self.assertEqual(self.saved(PROGRAM, "interchange at i").decode(), before + """\
    for (int j = 0; j <= 8; j++)
        for (int i = 0; i <= 8; i++) {
            // Größe: the rows.
            a[i][j] = i /* row */
                      - j; // column
        }
    (void)i, (void)j;
""" + after)
        self.assertEqual(self.saved(PROGRAM, "interchange at i", "undo").decode(), PROGRAM)

    def test_line_ends_encodings_and_indentation_follow_the_source(self):
        plain = self.saved(PROGRAM, "tile 4 4 at i").decode()
        for name, change in {"CRLF": lambda text: text.replace("\n", "\r\n").encode(),
                             "BOM": lambda text: text.encode("utf-8-sig"),
                             "Latin-1": lambda text: text.encode("latin-1"),
                             "tabs": lambda text: text.replace("    ", "\t").encode(),
                             "two spaces": lambda text: text.replace("    ", "  ").encode(),
                             "no last line end": lambda text: text.rstrip().encode()}.items():
            with self.subTest(name):
                self.assertEqual(self.saved(change(PROGRAM), "tile 4 4 at i"), change(plain))

    def test_a_mark_stays_a_comment(self):
        saved = self.saved(PROGRAM, "mark '*/ oops /* ??/' at j", 'mark "end\\\\" at i')
        self.assertIn(b"oops", saved)
        self.assertEqual(printed_by(self.folder / "out.c", "-std=c11"), ["-5"])

    def test_an_edit_that_cannot_be_printed_is_refused_also_after_locals(self):
        local = "for (int i = 0; i < n; i++) { double t = a[i], u = t * t; a[i] = t + u; }\n"
        file = self.write("in.c", function(3 * local + "for (int i = 0; i < n; i++) Last: a[i] = 0;"))
        self.assertIn("give a factor", self.failure(1, file, "unroll at Last:i"))

    def test_code_ends_its_last_line(self):
        self.assertTrue(self.output(self.write("in.c", PROGRAM), "code").endswith("}\n"))

    def test_a_saved_file_opens_and_can_be_edited_again(self):
        text = function("for (int i = 0; i < n; i++) a[i] += b[i];", "int n, double *a, double *b")
        self.saved(text, "tile 8 at i", "parallel")
        self.output("out.c", "region 1", "reverse at S1:1", "config flags -O0 -fopenmp", "verify", "save again.c")
        check("gcc", "-fsyntax-only", "-fopenmp", "-Wall", "-Wextra", "-Werror", "-Wno-unknown-pragmas", self.folder / "again.c")

    def test_the_source_is_overwritten_in_one_step_unless_it_has_changed(self):
        file = self.write("in.c", PROGRAM)
        file.chmod(0o640)
        with open(file) as old:
            self.output(file, "interchange at i", "save in.c", "reverse", "save in.c")
            self.assertEqual(old.read(), PROGRAM)
        self.assertEqual((file.stat().st_mode & 0o777, os.listdir(self.folder)), (0o640, ["in.c"]))
        self.assertIn("j--", file.read_text())
        with subprocess.Popen([PLEACH, "--json", file], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE, text=True) as session:
            print("reverse at i", file=session.stdin, flush=True)
            while "reverse" not in session.stdout.readline():
                pass
            file.write_text(PROGRAM + "// new\n")
            self.assertIn("changed on disk", session.communicate(f"save {file}\n")[1])
        self.assertEqual(file.read_text(), PROGRAM + "// new\n")


if __name__ == "__main__":
    unittest.main()
