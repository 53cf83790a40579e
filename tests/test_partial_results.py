"""Reductions on threads, conditions that the tree does not know of, and rolling buffers."""
import unittest

from support import SAMPLES
from test_openmp import Threads


def kernel(before, loops, result="0"):
    return f"static double kernel(int n) {{ {before}\n#pragma scop\n{loops}\n#pragma endscop\nreturn {result}; }}"


GRID = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) "
ONCE = (("-fopenmp",),)


class Reductions(Threads):
    def on_threads(self, source, *edits):
        text = self.saved(source, *(edits or ["parallel --reassociate at A:i"]))
        self.assertIn("omp parallel", text)
        self.assertNotIn("atomic", text)
        return text

    def test_histogram(self):
        self.on_threads(kernel("int bins[16] = {1};", GRID + "A: bins[(int)a[i][j] & 15]++;",
                               "bins[0] + 3 * bins[4] + 5 * bins[10]"))

    def test_a_sum_that_starts_anew_in_each_step_is_the_result(self):
        file = SAMPLES / "last-sum.c"
        for edit in "parallel at S:i", "vectorize at S:j", "reverse at S:j":
            with self.subTest(edit):
                self.assertIn("verified", self.output(file, edit, "verify"))
                self.failure(3, file, "expand sum", edit)

    def test_least_and_greatest(self):
        self.on_threads(kernel("double low = __builtin_inf(); int high = -5;",
                               GRID + "{ A: if (c[i][j] < low) low = c[i][j]; if (i * j > high) high = i * j; }",
                               "(n ? low : low > 1e308 && low * 0.5 == low) + 100 * high"))

    def test_first_of_equal_values_keeps_its_place(self):
        self.on_threads(kernel("double most = 3; int place = -1;",
                               GRID + "A: if (a[i][j] > most) { most = a[i][j]; place = i * N + j; }",
                               "most + 100 * place"), "parallel at A:i")

    def test_a_row_of_sums_inside_a_loop(self):
        self.on_threads(kernel("", "for (int k = 0; k < n; k++) " + GRID + "A: c[k][j] += a[k][i] * b[i][j];"))

    def test_a_loop_that_carries_no_sum_has_no_copies(self):
        text = self.on_threads(kernel("", GRID + "A: c[i][0] += a[i][j];"),
                               "reverse --reassociate at A:j", "tile 4 at A:i", "parallel at A:it")
        self.assertNotIn("critical", text)

    def test_in_a_team(self):
        self.saved("""static double kernel(int n) {
            #pragma omp parallel
            {
                #pragma omp for
                for (int j = 0; j < n; j++)
                    for (int i = 0; i < n; i++) A: c[0][j] += a[i][j];
                #pragma omp for
                for (int j = 0; j < n; j++) b[j][0] = c[0][n - 1 - j];
            }
            return 0; }""", "parallel off at A:j", "parallel --reassociate at A:i", "interchange at A:j")


class Conditions(Threads):
    def test_a_step_that_is_a_parameter_stays_a_step(self):
        source = kernel("const int step = n / 4 + 1;",
                        "for (int i = 1; i < n; i += step) for (int j = 0; j < n; j++) A: c[i][j] += a[j][i];")
        for edit in ("interchange at A:i", "tile 3 4 at A:i"):
            self.assertIn("i += step", self.saved(source, edit, builds=ONCE))

    def test_neighbours_share_their_guard_outside_their_loops(self):
        text = self.saved(kernel("", """for (int i = 0; i < n; i++)
            if (a[i][0] > 4) { for (int j = 0; j < n; j++) { A: b[i][j] += 1; c[i][j] *= 2; } }
            else { for (int j = 0; j < n; j++) c[i][j] -= b[i][j]; }"""), "reverse at A:j", builds=ONCE)
        self.assertEqual(text.count("if (taken)"), 1)
        self.assertRegex(text, r"if \(taken\) \{\s+for[^?]*else \{\s+for")


STENCIL = """for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) A: %s[i][j] = a[i][j] * 2 + j;
    for (int i = 1; i < n - 1; i++) for (int j = 0; j < n; j++) B: c[i][j] = %s[i - 1][j] - %s[i + 1][j];"""
FUSED = ("shift 1 at B:i", "fuse at A:i")


class Storage(Threads):
    def test_a_dead_temporary_becomes_three_rows(self):
        text = self.saved(kernel("double t[N][N];", STENCIL % ("t", "t", "t")), *FUSED,
                          "contract t at A:i", builds=ONCE)
        self.assertIn("% 3]", text)
        self.assertNotIn(" t[i]", text)

    def test_a_live_array_keeps_its_values(self):
        self.saved(kernel("", STENCIL % ("b", "b", "b")), *FUSED, "contract b at A:i", "vectorize 32 at A:j",
                   "vectorize 32 at B:j", builds=ONCE)

    def test_the_buffer_follows_later_edits(self):
        self.saved(kernel("double t[N][N];", STENCIL % ("t", "t", "t")), *FUSED, "contract t at A:i",
                   "distribute at A:i", "parallel at A:i", builds=ONCE)

    def test_values_from_outside_are_refused(self):
        self.saved(kernel("", STENCIL % ("b", "b", "b")), *FUSED, builds=ONCE)
        self.assertIn("comes from outside", self.failure(1, "source.c", *FUSED, "contract b at B:j"))

    def test_collapse(self):
        source = kernel("", GRID + "A: c[i][j] += a[j][i];")
        self.assertIn("parallel for collapse(2)", self.saved(source, "collapse at A:i", builds=ONCE))
        self.assertNotIn("collapse", self.output("source.c", "collapse at A:i", "collapse off at A:i", "code"))
        self.saved(kernel("", GRID + "A: c[i][0] += a[j][i];"), "parallel at A:i", builds=ONCE)
        self.failure(3, "source.c", "collapse at A:i")


if __name__ == "__main__":
    unittest.main()
