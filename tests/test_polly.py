"""The real Polly exports a kernel, pleach edits it, and Polly builds the program from the edited file."""
import json
import subprocess
from pathlib import Path

from compiled import check
from support import Case, run

SOURCE = """#include <stdio.h>
double a[40][40], b[40][40], c[40][40];
__attribute__((noinline)) void kernel(long n, long m)
{
    for (long i = 0; i < n; i++)
        for (long j = 0; j < m; j++) {
            c[i][j] = i;
            for (long k = 0; k < n; k++)
                c[i][j] = c[i][j] * 0.5 + a[i][k] * b[k][j];
        }
}
int main(void)
{
    for (int k = 0; k < 1600; k++)
        a[k / 40][k % 40] = k % 7, b[k / 40][k % 40] = k % 11;
    kernel(37, 29);
    for (int k = 0; k < 1600; k++)
        printf("%a\\n", c[k / 40][k % 40]);
}
"""


class Polly(Case):
    def setUp(self):
        super().setUp()
        check("clang-19", "-O1", "-ffp-contract=off", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm",
              self.write("kernel.c", SOURCE), "-o", self.folder / "raw.ll")
        self.opt("function(mem2reg,instcombine<no-verify-fixpoint>,simplifycfg,loop-simplify)", "raw.ll", "kernel.ll")
        self.opt("polly-export-jscop", "kernel.ll", "same.ll")
        [self.jscop] = self.folder.glob("*.jscop")
        self.second = self.output(self.jscop, "tree").split()[2]

    def opt(self, passes, source, target, *options):
        return subprocess.run(["opt-19", "-S", "-polly-process-unprofitable", "-polly-only-func=kernel", *options,
                               f"-passes={passes}", source, "-o", target],
                              cwd=self.folder, capture_output=True, text=True, check=True).stdout

    def result(self, module):
        check("clang-19", "-w", self.folder / module, "-o", self.folder / "program")
        return check(self.folder / "program")

    def imported(self, *edits):
        """The loops that Polly makes of the edited file."""
        self.output(self.jscop, *edits, f"save '{self.jscop.name}.edited'")
        return self.opt("scop(polly-import-jscop,print<polly-ast>,polly-codegen)", "kernel.ll", "edited.ll",
                        "-polly-import-jscop-postfix=edited")

    def test_polly_runs_the_edited_schedule_with_the_same_result(self):
        expected = self.result("kernel.ll")
        inner = f"at {self.second}:0"
        self.assertEqual(self.imported().count("for ("), 3)
        for edits in [[f"distribute at {self.second}:1", f"interchange at {self.second}:1", f"tile 8 4 at {self.second}:1"],
                      [f"skew 1 0 {inner}", f"filter i0 < p_0 / 2 {inner}", "reverse at /0/0/1/0"]]:
            with self.subTest(edits):
                self.assertGreaterEqual(self.imported(*edits).count("for ("), 6)
                self.assertIn("polly.loop", (self.folder / "edited.ll").read_text())
                self.assertEqual(self.result("edited.ll"), expected)

    def test_polly_takes_a_stated_context(self):
        expected = self.result("kernel.ll")
        self.imported("context p_0 >= 30 and p_1 >= 8 at /", f"filter i0 < 30 at {self.second}:0")
        self.assertIn("30", json.loads(Path(f"{self.jscop}.edited").read_text())["context"])
        self.assertEqual(self.result("edited.ll"), expected)

    def test_polly_agrees_that_a_forced_edit_is_illegal(self):
        with self.assertRaises(subprocess.CalledProcessError) as refusal:
            self.imported(f"force reverse at {self.second}:2")
        self.assertIn("changes the dependences", refusal.exception.stderr)

    def test_pollys_own_schedule_comes_on_a_pipe_and_is_judged(self):
        log = self.opt("print<polly-opt-isl>", "kernel.ll", "same.ll", "-polly-pattern-matching-based-opts=false")
        result = run("-e", f"attach '{self.jscop}'", "-e", "assert legal", "-e", "tree", stdin=log)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("1st level tiling", result.stdout)
