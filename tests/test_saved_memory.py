"""Saved code touches memory as the original does, and compiles wherever the original does."""
import re
import subprocess
import unittest

from compiled import ENVIRONMENT, check
from device import DeviceCase
from support import Case, flags, run

HEAD = "#include <pthread.h>\n#include <stdio.h>\n#include <stdlib.h>\n"


class SavedMemory(Case):
    def source(self, parameters, loops, rest, before=""):
        return self.write("source.c", f"{HEAD}{before}\nvoid f({parameters})\n{{\n#pragma scop\n{loops}\n"
                                      f"#pragma endscop\n}}\n{rest}\n")

    def printed(self, file, compiler):
        program = self.folder / "program"
        check(*compiler.split(), "-O1", "-w", file, "-o", program)
        return subprocess.run([program], env={**ENVIRONMENT, "OMP_STACKSIZE": "1M"}, check=True,
                              capture_output=True, text=True, timeout=60).stdout

    def same_after(self, source, *edits, compiler="cc -fopenmp"):
        """The saved text, which must print what the source prints."""
        saved = self.folder / "saved.c"
        self.output(source, *edits, f"save {saved}")
        self.assertEqual(self.printed(saved, compiler), self.printed(source, compiler))
        return saved.read_text()

    def test_a_table_that_is_only_read_is_not_stored_back(self):
        main = """int main(void) { static const double y[3] = {1, 2, 3}; double a[4][3];
                      f(4, 3, a, (double *)y); printf("%g", a[3][2]); }"""
        source = self.source("int n, int m, double a[restrict n][m], double *restrict y", """
            for (int j = 0; j < m; j++)
                for (int i = 0; i < n; i++) { A: a[i][j] = y[j]; if (y[j] < 0) y[j] = 0; }""", main)
        self.same_after(source, "jam 2 at A:j")
        self.assertIn("nothing to pack", run(source, *flags("pack y at A:j"), cwd=self.folder).stderr)

    def test_a_store_waits_for_the_loop_that_writes(self):
        main = """int main(void) { static const double y[4] = {1, 2, 3, 4}; double a[4][3];
                      f(4, 3, 0, a, (double *)y); printf("%g", a[3][2]); }"""
        self.same_after(self.source("int n, int m, int p, double a[restrict n][m], double *restrict y", """
            for (int i = 0; i < n; i++)
                for (int j = 0; j < m; j++) {
                    A: a[i][j] = y[i];
                    for (int k = 0; k < p; k++) y[i] += k;
                }""", main), "jam 2 at A:i")

    def test_a_sum_in_a_field_is_left_alone_if_nothing_is_added(self):
        main = """int main(void) { static const struct total none = {5}; struct total some = {5}; int a[9] = {1, 2, 3};
                      f(0, a, (struct total *)&none); f(9, a, &some); printf("%ld", some.sum); }"""
        source = self.source("int n, const int *restrict a, struct total *restrict t",
                             "for (int i = 0; i < n; i++) A: t->sum += a[i];", main, "struct total { long sum; };")
        self.same_after(source, "parallel --reassociate at A:i")

    def test_threads_that_add_to_one_element_lose_nothing(self):
        main = """int main(void) { long s[2] = {0}; f(200000, 2, 3, s); printf("%ld %ld", s[0], s[1]); }"""
        source = self.source("int n, int m, int p, long *restrict s", """
            for (int i = 0; i < n; i++)
                for (int j = 0; j < m; j++)
                    for (int k = 0; k < p; k++) A: s[j] += i + k;""", main)
        saved = self.same_after(source, "parallel --reassociate at A:i")
        self.assertNotIn("omp atomic", saved)

    def test_each_concurrent_loop_adds_to_the_variable_that_it_names(self):
        main = 'int main(void) { f(300); printf("%ld", t); }'
        source = self.source("int n", "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) A: t += i ^ j;",
                             main, "long t;")
        saved = self.same_after(source, "parallel --reassociate at A:i", "vectorize --reassociate at A:j")
        inner = re.search(r"simd reduction\(\+:(\w+)\)", saved)[1]
        self.assertIn(f"{inner} += i ^ j;", saved)

    def test_enums_in_vectors(self):
        main = """int main(void) { enum colour a[40] = {0}, b[40][40]; for (int k = 0; k < 1600; k++) b[0][k] = k % 3;
                      f(37, a, b); for (int k = 0; k < 40; k++) printf("%d", a[k]); }"""
        source = self.source("int n, enum colour *restrict a, enum colour b[restrict 40][40]",
                             "for (int i = 0; i < n; i++) for (int k = 0; k < n; k++) A: a[i] ^= b[k][i];",
                             main, "enum colour { RED, GREEN, BLUE, ALL };")
        saved = self.same_after(source, "vectorize at A:i", "jam 2 at A:k", compiler="clang-19")
        self.assertIn("vector_size", saved)

    def test_arrays_that_are_fields(self):
        main = """int main(void) { double x[25], y[25] = {0}; for (int k = 0; k < 25; k++) x[k] = k;
                      f(5, &(struct matrix){y}, &(struct matrix){x}); printf("%g %g", y[7], y[24]); }"""
        source = self.source("int n, struct matrix *c, struct matrix *a", """
            for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++)
                A: c->data[i * n + j] += a->data[i * n + k] * 2;""", main, "struct matrix { double *data; };")
        self.assertIn("c_data_r0", self.same_after(source, "jam 2 at A:i"))
        self.assertIn("a_data_pack", self.same_after(source, "pack a->data at A:j"))

    def test_a_large_local_array_leaves_the_stacks_of_threads(self):
        main = 'int main(void) { double s[6] = {0}; f(6, 300000, s); printf("%g", s[5]); }'
        source = self.source("int m, int n, double *restrict s", """
            for (int i = 0; i < m; i++) {
                double t[n];
                for (int j = 0; j < n; j++) A: t[j] = i + j;
                for (int j = 0; j < n; j++) s[i] += t[n - 1 - j];
            }""", main)
        self.same_after(source, "parallel at A:i")
        self.assertNotIn("malloc", self.output(source, "reverse at A:i", "code"))


class PushConstants(DeviceCase):
    def test_many_parameters_go_to_a_buffer(self):
        names = [f"p{k}" for k in range(33)]
        file = self.function("int n, " + "".join(f"int {name}, " for name in names) + "double x, double a[n]",
                             f"for (int i = 0; i < n; i++) a[i] += x * i + a[i + 0 * ({' + '.join(names)})] + "
                             + " + ".join(f"{k + 1}.0 * {name}" for k, name in enumerate(names)) + ";")
        code = self.output(file, "gpu", "code")
        self.assertIn("int pleach_parameters[34]", code)
        self.assertLessEqual(max(map(int, re.findall(r"push constant at byte (\d+)", code))), 120)
        self.assertIn("bit for bit", self.output(file, "gpu", "verify"))


if __name__ == "__main__":
    unittest.main()
