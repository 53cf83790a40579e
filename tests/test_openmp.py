"""Saved code keeps the author's OpenMP, and prints what the source prints on any number of threads."""
import os
import subprocess
import unittest

from compiled import WARNINGS, check
from support import Case

MAIN = """
#include <stdio.h>
enum { N = 23 };
static double a[N][N], b[N][N], c[N][N];
%s
int main(void)
{
    for (int n = 0; n <= N; n += n < 2 ? 1 : 7) {
        for (int i = 0; i < N; i++)
            for (int j = 0; j < N; j++)
                a[i][j] = (i * 7 + j * 3) %% 11, b[i][j] = (i + 5 * j) %% 13, c[i][j] = i - j;
        double sum = kernel(n);
        for (int i = 0; i < N; i++)
            for (int j = 0; j < N; j++)
                sum += (a[i][j] + 3 * b[i][j] + 7 * c[i][j]) * (1 + i + N * j);
        printf("%%a\\n", sum);
    }
}
"""


class Threads(Case):
    def outputs(self, source, *flags):
        check("gcc", "-O1", *WARNINGS, *flags, source, "-o", self.folder / "run")
        return [subprocess.run([self.folder / "run"], capture_output=True, text=True, timeout=60, check=True,
                               env={**os.environ, "OMP_NUM_THREADS": count, "OMP_WAIT_POLICY": "passive"}).stdout
                for count in (("1", "3", "4") if "-fopenmp" in flags else ("1",))]

    def saved(self, kernel, *edits, builds=(("-fopenmp",), ())):
        """The saved text, once it has behaved as the source does in each build."""
        source = self.write("source.c", MAIN % kernel)
        self.output(source, *edits, "save saved.c")
        saved = self.folder / "saved.c"
        check("clang-19", "-fopenmp", "-fsyntax-only", *WARNINGS, saved)
        for flags in builds:
            self.assertEqual(self.outputs(saved, *flags), self.outputs(source, *flags), saved.read_text())
        return saved.read_text()


class Directives(Threads):
    def test_clauses_stay_and_private_counters_keep_their_values(self):
        text = self.saved("""static double kernel(int n) {
            int i = -1, j = -2; double t = 5; long sum = 1;
            #pragma scop
            #pragma omp parallel for private(j, t) reduction(+ : sum) schedule(guided, 2) num_threads(3)
            for (i = 0; i < n; i++)
                for (j = 0; j < n; j++) { t = a[i][j] + 1; A: b[i][j] *= t; sum += i * j; }
            #pragma endscop
            return i * 100 + j + t + sum; }""", "unroll 2 at A:j")
        for clause in ("private(t)", "reduction(+:sum)", "schedule(guided, 2)", "num_threads(3)"):
            self.assertIn(clause, text)
        self.assertNotIn("atomic", text)

    def test_private_copies_outlast_the_threads(self):
        self.saved("""static double kernel(int n) {
            double row[4] = {1, 2, 3, 4};
            #pragma scop
            #pragma omp parallel for firstprivate(row)
            for (int i = 0; i < n; i++) {
                for (int j = 0; j < 4; j++) A: row[j] = a[i][3 - j];
                for (int j = 0; j < 4; j++) b[i][j] += row[j];
            }
            for (int i = 0; i < n; i++) c[i][0] += row[i % 4];
            #pragma endscop
            return row[1]; }""", "parallel off at A:i")

    def test_directives_stay_under_their_conditional(self):
        builds = (("-fopenmp", "-DTHREADS"), ("-fopenmp",), ("-DTHREADS",))
        self.saved("""static double kernel(int n) {
            int i = -1, j = -2;
            #pragma scop
            #ifdef THREADS
            #pragma omp parallel for private(j)
            #endif
            for (i = 0; i < n; i++)
                for (j = 0; j < n; j++) A: b[i][j] += a[j][i];
            #pragma endscop
            return i * 100 + j; }""", "tile 4 at A:j", builds=builds)

    def test_variables_of_the_region_keep_their_clauses(self):
        self.saved("""static double kernel(int n) {
            #pragma scop
            for (int k = 0; k < n; k++) {
                double t; long sum = k;
                #pragma omp parallel for private(t) reduction(+ : sum)
                for (int i = 0; i < n; i++)
                    for (int j = 0; j < n; j++) { t = a[i][j] + k; A: b[i][j] += t; sum += i; }
                c[k][0] = sum;
            }
            #pragma endscop
            return 0; }""", "unroll 2 at A:j")


TEAM = """static void work(int n, double (*p)[N], double (*q)[N]) {
    #pragma omp for nowait
    for (int i = 0; i < n; i++) {
        double t = c[i][0] + 1;
        for (int j = 0; j < n; j++) A: p[i][j] += t * q[j][i];
    }
    #pragma omp for
    for (int i = 0; i < n; i++)
        for (int j = 1; j < n; j++) B: c[i][j] += q[i][j];
    #pragma omp for nowait
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) C: q[i][j] += p[j][i];
}
static double kernel(int n) {
    #pragma omp parallel
    work(n, a, b);
    return 0; }"""


class Teams(Threads):
    def test_loops_stay_shared_out(self):
        text = self.saved(TEAM, "region work", "tile 4 4 at C:i", "interchange at B:i")
        self.assertNotIn("parallel for", text)

    def test_one_thread_runs_what_is_not_shared_out(self):
        self.assertIn("omp single\n", self.saved(TEAM, "region work", "parallel off at B:i"))

    def test_threads_share_the_buffers_outside_their_loops(self):
        self.saved(TEAM, "region work", "parallel off at A:i", "parallel at A:j", "pack p at C:i")


if __name__ == "__main__":
    unittest.main()
