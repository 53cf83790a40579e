"""`verify` on C: it must agree with right code, find wrong code, and survive any code."""
import unittest

from support import SAMPLES, Case

QUICK = "config flags -O0 -fopenmp"


class Verify(Case):
    def kernel(self, signature, loops, before=""):
        return self.write("kernel.c", f"{before}\nvoid kernel({signature})\n{{\n#pragma scop\n{loops}\n#pragma endscop\n}}\n")

    def test_inputs_of_every_kind_are_made_up(self):
        for file, function, edit in [("memory.c", "tables", "interchange at A:i"),
                                     ("memory.c", "in_a_struct", "interchange at A:y"),
                                     ("memory.c", "shape_array", "interchange at A:i"),
                                     ("macros.c", "constants", "reverse at B:i"),
                                     ("loops.c", "global_counters", "interchange at A:gi"),
                                     ("variables.c", "c_library", "tile 2 at A:i")]:
            with self.subTest(function):
                said = self.output(SAMPLES / "c" / file, QUICK, f"region {function}", edit, "verify")
                self.assertRegex(said, r"bit for bit, at \d+ sizes?(\n|; at \d more a run-time test)")

    def test_the_first_wrong_element_is_named(self):
        file = self.kernel("int n, int m, struct cell a[n][m]",
                           "for (int i = 1; i < n; i++) for (int j = 0; j < m; j++) a[i][j].v[1] = a[i - 1][j].v[1];",
                           "struct cell { int tag; float v[2]; };")
        self.assertIn("with n=3 m=3: a[2][0].v[1] is ", self.failure(1, file, QUICK, "force reverse at i", "verify"))

    def test_a_fault_that_needs_a_second_tile_is_found(self):
        file = self.kernel("int n, double a[n][n]",
                           "for (int i = 1; i < n; i++) for (int j = 0; j < n - 1; j++) a[i][j] = a[i - 1][j + 1];")
        self.assertRegex(self.failure(1, file, QUICK, "force tile 50 50 at i", "verify"), r"with n=(5\d|103): a\[")

    def test_a_fault_that_needs_unequal_sizes_is_found(self):
        file = self.kernel("int n, int m, double *a", "for (int i = 0; i < n; i++) a[i] += m;"
                                                      "for (int i = 0; i < m; i++) a[i] += 1;")
        for condition in ["n >= m", "m >= n"]:
            self.assertIn("the original leaves", self.failure(1, file, QUICK, f"force guard only {condition} at S1:i", "verify"))

    def test_one_rounding_differs(self):
        file = self.kernel("int n, double *sum, const double *restrict a", "for (int i = 0; i < n; i++) *sum += 1 / a[i];")
        self.assertIn("sum[0] is ", self.failure(1, file, QUICK, "force reverse at i", "verify"))

    def test_rows_of_a_table_are_compared(self):
        file = self.kernel("int n, float **a", "for (int i = 1; i < n; i++) a[i][2] = a[i - 1][2];")
        self.assertIn("with n=3: a[2][2] is ", self.failure(1, file, QUICK, "force reverse at i", "verify"))

    def test_functions_see_the_globals_that_the_loops_write(self):
        file = self.kernel("void", "for (int i = 0; i < sizeof g / sizeof *g - 1; i++) g[i + 1] = at(order[i]);",
                           "static const int order[] = {0, 1, 2, 3}; static double g[5];"
                           "static double at(int k) { return g[k]; }")
        self.assertIn("bit for bit", self.output(file, QUICK, "tile 2 at i", "verify"))
        self.assertIn("g[2] is ", self.failure(1, file, QUICK, "force reverse at i", "verify"))

    def test_it_fails_if_the_new_loops_never_run(self):
        file = self.kernel("int n, double *a, double *b", "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[j] += b[i];")
        # This compiler passes one array for both, so that the test for overlap always fails.
        self.write("compiler", '#!/bin/sh\nfor word; do case $word in *.c) sed -i "s/, pleach_variables.1./, pleach_variables[0]/" '
                   '"$word";; esac; done\nexec cc "$@"\n').chmod(0o755)
        self.assertIn("the new loops never ran", self.failure(1, file, QUICK, "config compiler ./compiler", "tile 2 at j", "verify"))
        self.assertIn("with contraction off, bit for bit", self.output(file, QUICK, "tile 2 at j", "verify"))
        self.assertIn("changes and prints nothing", self.failure(1, file, QUICK, "tile 2 at j", "verify n=0"))

    def test_a_fault_behind_a_condition_on_negative_data_is_found(self):
        file = self.kernel("int n, double *a", "for (int i = 1; i < n; i++) a[i] = a[i] < 0 ? a[i - 1] : a[i];")
        self.assertIn("the original leaves", self.failure(1, file, QUICK, "force reverse at i", "verify n=200"))

    def test_the_tolerance_is_relative_for_small_results(self):
        file = self.kernel("int n, double *restrict sum, const double *restrict a",
                           "*sum = 0; for (int i = 0; i < n; i++) A: *sum += 1e-9 * a[i];")
        reassociate = [QUICK, "config threads 3", "parallel --reassociate at A:i"]
        self.assertIn("verified", self.output(file, *reassociate, "verify"))
        self.assertIn("sum[0] is ", self.failure(1, file, *reassociate, 'force restrict "{ A[i] : i > 0 }" at A', "verify"))

    def test_inputs_grow_to_hold_subscripts_that_are_not_modelled(self):
        file = self.kernel("int n, double *restrict a, const double *restrict b",
                           "for (int i = 0; i < n; i++) a[i] = b[i * i * i * 97] + b[-i * i * 53];")
        self.assertRegex(self.output(file, QUICK, "reverse at i", "verify"), r"bit for bit, at \d+ sizes\n")
        file = self.kernel("int n, double *a", "for (int i = 0; i < n; i++) a[i / 2 * (i / 2) * 5000] = i;")
        self.assertIn("is 0, and the original leaves 1", self.failure(1, file, QUICK, "force reverse at i", "verify"))

    def test_a_store_outside_an_array_is_found(self):
        file = self.kernel("int n, double *a", "for (int i = 0; i < n; i++) a[i] = 7;")
        self.write("compiler", '#!/bin/sh\nfor word; do case $word in *.c) grep -q "it += 2" "$word" && '
                   'sed -i "s/a.i. = 7/a[i + 1] = a[i] = 7/" "$word";; esac; done\nexec cc "$@"\n').chmod(0o755)
        self.assertIn("memory after a", self.failure(1, file, QUICK, "config compiler ./compiler", "tile 2 at i", "verify"))

    def test_tables_of_tables_are_made_up(self):
        file = self.kernel("int n, double ***a", "for (int i = 1; i < n; i++) a[1][i][2] = a[1][i - 1][2];")
        self.assertIn("bit for bit", self.output(file, QUICK, "tile 2 at i", "verify"))
        self.assertIn("with n=3: a[1][2][2] is ", self.failure(1, file, QUICK, "force reverse at i", "verify"))

    def test_objects_of_cxx_are_made_up(self):
        file = self.write("kernel.cpp", """#include <vector>
class Grid {
    int n;
    std::vector<float> cells;
public:
    void shift(const double &step) { for (int i = 1; i < n; i++) cells[i] = cells[i - 1] + step; }
};
void use(Grid &grid) { grid.shift(1); }
void rows(std::vector<std::vector<double>> &a, int n) { for (int i = 1; i < n; i++) a[i][2] = a[i - 1][2]; }
""")
        for function, element in ("shift", r"cells.*\[2\] is"), ("rows", r"a.*\[2\]\[2\] is"):
            with self.subTest(function):
                self.assertIn("bit for bit", self.output(file, QUICK, f"region {function}", "tile 2 at i", "verify"))
                self.assertRegex(self.failure(1, file, QUICK, f"region {function}", "force reverse at i", "verify"), element)

    def test_a_region_inside_a_team_of_threads_gets_one(self):
        file = self.write("kernel.c", """double kernel(int n, double a[restrict n][n])
{
    int i, j, unused;
    double most = 0, row[2];
#pragma omp parallel private(j, row)
    {
        row[0] = 0;
#pragma omp for reduction(max : most) private(unused)
        for (i = 0; i < n; i++)
            for (j = 1; j < n; j++) {
                row[1] = a[i][j - 1];
                A: a[i][j] += row[1];
                most = a[i][j] > most ? a[i][j] : most;
            }
    }
    return most;
}
""")
        self.assertIn("bit for bit", self.output(file, QUICK, "config threads 3", "tile 2 at A:i", "verify"))
        self.assertIn("the original leaves", self.failure(1, file, QUICK, "config threads 3", "force reverse at A:j", "verify"))
        self.assertIn("speed-up", self.output(file, QUICK, "config threads 2", "tile 2 at A:i", "bench n=20"))

    def test_what_is_printed_is_compared(self):
        file = self.kernel("int n", 'for (int i = 0; i < n; i++) printf("%d", i);', "#include <stdio.h>")
        self.assertIn("prints something else", self.failure(1, file, QUICK, "force reverse at i", "verify"))

    def test_a_crash_or_an_endless_loop_is_an_error(self):
        for body, message in [("if (*seen != i) __builtin_trap();", "crashed"),
                              ("while (*(volatile int *)seen != i);", "did not end within 1 s")]:
            file = self.kernel("int *seen", f"*seen = 0; for (int i = 0; i < 3; i++) {{ A: {body} ++*seen; }}")
            self.assertIn(message, self.failure(1, file, QUICK, "config run-limit 1", "force reverse at A:i", "verify"))

    def test_opening_editing_and_saving_run_nothing(self):
        file = self.kernel("int n, double *a", "for (int i = 0; i < n; i++) a[i] = 0;",
                           '#include <stdio.h>\n__attribute__((constructor)) void start(void) { fopen("ran", "w"); }')
        self.output(file, "tile 4 at i", "parallel", "code", "save out.c")
        self.assertFalse((self.folder / "ran").exists())
        self.output(file, QUICK, "verify n=1")
        self.assertTrue((self.folder / "ran").exists())

    def test_a_missing_or_failing_compiler_is_named(self):
        file = self.kernel("int n, double *a", "for (int i = 0; i < n; i++) a[i] = 0;")
        self.assertIn("no program `no-such-cc`", self.failure(1, file, "config compiler no-such-cc", "verify"))
        self.assertIn("-fno-such-flag", self.failure(1, file, "config flags -fno-such-flag", "verify"))


if __name__ == "__main__":
    unittest.main()
