"""CUDA: kernels on the emulator, saved programs, and what nvcc makes of them."""
import os
import re
import shutil
import subprocess
import unittest
from unittest import mock

from device import KERNELS, DeviceCase, ShaderCase
from support import ROOT, SAMPLES, flags, run

CUDA = "config device cuda"
NVCC = shutil.which("nvcc")
MATRIX = "int n, double a[restrict n][n]"
PRODUCT = ("int m, int n, int p, double s, double c[restrict m][n], double a[restrict m][p], double b[restrict p][n]",
           """for (int i = 0; i < m; i++) {
                  for (int j = 0; j < n; j++) c[i][j] *= s;
                  for (int k = 0; k < p; k++) for (int j = 0; j < n; j++) S: c[i][j] -= s * a[i][k] * b[k][j];
              }""")
TRIANGLE = ("int n, float *restrict c, const float *restrict a",
            """for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) {
                   float sum = 0;
                   for (int k = j; k < n; k++) {
                       float apart = a[i * n + k] - a[k * n + j];
                       S: sum += apart * apart;
                   }
                   c[i * n + j] = sum;
               }""")
SUMS = (MATRIX + ", double x[restrict n], double y[restrict n], double z[restrict n]",
        """for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) {
               S: x[i] += a[i][j] * z[j];
               y[j] += a[i][j] * z[i];
           }""")
FIELDS = ("int steps, " + MATRIX + ", double b[restrict n][n], double edge[restrict steps]",
          """for (int t = 1; t < steps; t++) {
                 for (int j = 0; j < n; j++) a[0][j] = edge[t];
                 for (int i = 1; i < n - 1; i++) for (int j = 2; j < n - 1; j++)
                     S: b[i][j] = 0.3 * (a[i - 1][j + 1] + a[i][j - 2] + a[i + 1][j]);
                 for (int i = 1; i < n; i++) for (int j = 0; j < n - 1; j++)
                     a[i][j] -= 0.25 * (b[i - 1][j] - b[i][j + 1]);
             }""")
ROWS = (MATRIX, """for (int i = 0; i < n; i++) {
                       for (int j = 0; j < i; j++) {
                           for (int k = 0; k < j; k++) a[i][j] -= a[i][k] * a[k][j];
                           a[i][j] /= a[j][j];
                       }
                       for (int j = i; j < n; j++) for (int k = 0; k < i; k++) a[i][j] -= a[i][k] * a[k][j];
                   }""")
BACKWARDS = (MATRIX + ", double x[restrict n]",
             """for (int i = n - 1; i >= 0; i--) {
                    for (int j = n - 1; j > i; j--) x[i] -= a[i][j] * x[j];
                    x[i] /= a[i][i];
                }""")
# No law of min and + excuses reading a pivot's row or column too late here.
PIVOTS = ("int n, unsigned a[restrict n][n]",
          """for (int k = 1; k < n; k++) for (int i = 1; i < n; i++) for (int j = 1; j < n; j++)
                 a[i][j] = a[i][j] * 3 + a[i][k] * 5 - a[k][j] + i - j * k;""")
SWEEP = ("int steps, " + MATRIX,
         """for (int t = 0; t < steps; t++) for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++)
                a[i][j] = (a[i - 1][j + 1] + a[i][j - 1] + a[i][j] + a[i][j + 1] + a[i + 1][j - 1]) / 5;""")
TABLE = ("int m, int n, int d[restrict m][n], int s[restrict m]",
         """for (int i = 1; i < m; i++) for (int j = 1; j < n; j++)
                d[i][j] = (d[i - 1][j] ^ d[i][j - 1]) + (d[i - 1][j - 1] & s[i]);""")
FACTOR = (MATRIX + ", double l[restrict n][n]",
          """for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) {
                 double sum = 0;
                 for (int k = 0; k < j; k++) sum += l[i][k] * l[j][k];
                 l[i][j] = i == j ? a[i][i] + sum / 1024 : (a[i][j] - sum) / l[j][j];
             }""")
FORWARDS = (MATRIX + ", double b[restrict n], double x[restrict n]",
            """for (int i = 0; i < n; i++) {
                   double rest = b[i];
                   for (int j = 0; j < i; j++) rest -= a[i][j] * x[j];
                   x[i] = rest / a[i][i];
               }""")
ROUTES = ("int n, unsigned char d[restrict n][n]",
          """for (int k = 0; k < n; k++) for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) {
                 int via = d[i][k] + d[k][j] - 3;
                 if (via < d[i][j]) d[i][j] = via;
             }""")
SMOOTHING = ("int steps, int n, double *restrict a, double *restrict b",
             """for (int t = 0; t < steps; t++) {
                    for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++) {
                        double around = a[i * n + j - 1] + a[i * n + j + 1];
                        around += a[(i - 1) * n + j] + a[(i + 1) * n + j];
                        b[i * n + j] = 0.25 * around;
                    }
                    for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++) a[i * n + j] = b[i * n + j];
                }""")
LAYER = ("int m, int c, int n, float out[restrict m][c][n][n], float in[restrict m][c][n + 2][n + 2], "
         "float w[restrict c][c][3][3]",
         """for (int b = 0; b < m; b++) for (int o = 0; o < c; o++)
                for (int y = 0; y < n; y++) for (int x = 0; x < n; x++) {
                    float sum = 0;
                    for (int i = 0; i < c; i++) for (int v = 0; v < 3; v++) for (int u = 0; u < 3; u++)
                        sum += in[b][i][y + v][x + u] * w[o][i][v][u];
                    out[b][o][y][x] = sum > 0 ? sum : 0;
                }""")
NORM = ("int n, double x[restrict n]",
        """double sum = 0;
           for (int i = 0; i < n; i++) sum += x[i] * x[i];
           for (int i = 0; i < n; i++) x[i] /= sum;""")
RESIDUAL = ("int steps, " + MATRIX + ", double b[restrict n][n], double r[restrict steps]",
            """for (int t = 0; t < steps; t++) {
                   double most = 0, sum = 0;
                   for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++) {
                       S: b[i][j] = (a[i - 1][j] + a[i][j - 1] + a[i][j + 1] + a[i + 1][j]) / 4;
                       most = __builtin_fmax(most, b[i][j] - a[i][j]);
                       sum += b[i][j] * b[i][j];
                   }
                   for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++) a[i][j] = b[i][j];
                   r[t] = most + sum;
               }""")
BINS = ("int n, unsigned char x[restrict n], unsigned long count[restrict 256], unsigned seen[restrict 8]",
        "for (int i = 0; i < n; i++) { S: count[x[i]]++; seen[x[i] / 32] |= 1u << x[i] % 32; }")


@unittest.skipUnless(shutil.which("g++"), "the emulator needs a compiler for C++")
class Emulated(ShaderCase):
    def setUp(self):
        super().setUp()
        patch = mock.patch.dict(os.environ, PLEACH_DEVICE="emulator")
        patch.start()
        self.addCleanup(patch.stop)

    def verified(self, file, *commands):
        output = self.output(file, CUDA, *commands)
        self.assertRegex(output, "bit for bit.*no race.*not on a GPU")
        return output

    def test_bodies_keep_their_meaning(self):
        for name in "integers", "control", "records", "functions":
            with self.subTest(name):
                self.verified(SAMPLES / "gpu" / f"{name}.c", "gpu 8", "verify n=37")

    def test_names_that_cuda_reserves(self):
        file = self.function("int new, double class[restrict new], double threadIdx, double NAN",
                             "for (int this = 0; this < new; this++) class[this] *= threadIdx + NAN;")
        self.verified(file, "gpu", "verify new=9")

    def test_gpu_is_short_for_ordinary_edits(self):
        file = self.function(MATRIX, "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) S: a[i][j] += i;")
        parts = ["tile 4 8 at S:i", "gpu kernel", "gpu group y at S:it", "gpu group x at S:jt",
                 "gpu local y 4 at S:i", "gpu local x 8 at S:j"]
        self.assertEqual(self.output(file, *parts, "code"), self.output(file, "gpu 4 8", "code"))

    def test_tensor_cores_at_even_and_odd_sizes(self):
        output = self.verified(self.function(*PRODUCT), "gpu owners", "gpu 8 8", "gpu registers 2 4",
                               "gpu stage 8 3 at S:k", "gpu tensor 8 16", "code", "verify m=35 n=38 p=42",
                               "verify m=17 n=33 p=21")
        self.assertIn("pleach_mma(", output)

    def test_register_tiles_of_a_triangle_in_flat_arrays(self):
        self.verified(self.function(*TRIANGLE), "gpu owners", "gpu 4 4", "gpu registers 2 4", "gpu stage 8 1 at S:k",
                      "verify n=52")

    def test_auto_picks_a_plan_for_each_kind_of_nest(self):
        for nest, planned, sizes, word in [
                (PRODUCT, "m=1000 n=1100 p=1200", "m=99 n=98 p=35", "tensor"), (SUMS, "n=2000", "n=150", "loaders"),
                (FIELDS, "steps=500 n=1300", "steps=12 n=150", "overlap"), (ROWS, "n=2000", "n=75", "panels"),
                (BACKWARDS, "n=2000", "n=75", "panels"), (PIVOTS, "n=2000", "n=101", "pivots"),
                (SWEEP, "steps=500 n=2000", "steps=19 n=45", "wavefront"),
                (TABLE, "m=9000 n=9000", "m=150 n=131", "wavefront"), (FACTOR, "n=2000", "n=75", "panels"),
                (FORWARDS, "n=2000", "n=150", "panels"), (ROUTES, "n=2000", "n=101", "pivots"),
                (SMOOTHING, "steps=500 n=1300", "steps=7 n=90", "overlap"), (NORM, "n=1000000", "n=999", "single")]:
            with self.subTest(nest[1]):
                self.assertIn(f"gpu {word}", self.verified(self.function(*nest), f"auto gpu {planned}", "history",
                                                           f"verify {sizes}"))

    def test_a_fourth_parallel_loop_shares_the_launch_without_a_barrier(self):
        output = self.verified(self.function(*LAYER), "auto gpu m=16 c=128 n=56", "history", "code",
                               "verify m=2 c=9 n=11")
        self.assertRegex(output, "(?s)gpu stage.*gpu fuse")
        self.assertNotIn("pleach_grid_barrier(", output)

    def test_turned_buffers(self):
        edits = ["gpu owners", "gpu 4 4", "gpu registers 2 4", "gpu stage 8 2 at S:k"]
        file = self.function(*PRODUCT)
        self.verified(file, *edits, "gpu transpose", "verify m=19 n=34 p=21")
        self.assertNotEqual(self.output(file, CUDA, *edits, "gpu transpose", "code"),
                            self.output(file, CUDA, *edits, "code"))

    def test_a_product_in_place_reads_a_snapshot(self):
        self.assertIn("snapshot b", self.verified("inplace.c", "auto gpu m=1000 n=1200", "history", "verify m=53 n=70"))

    def test_auto_writes_out_helpers_and_follows_moving_pointers(self):
        file = self.function("int h, int w, int pitch, float *restrict out, const unsigned char *restrict in", """
            for (int y = 0; y < h; y++) {
                const unsigned char *p = in + y * pitch;
                for (int x = 0; x < w; x++, p += 3) put(out, w, y, x, p[0] + p[p[2] & 1]);
            }""", before="static void put(float *to, int w, int y, int x, float v) { to[y * w + x] = v; }\n")
        self.assertIn("inline", self.verified(file, "auto gpu", "history", "verify h=9 w=40 pitch=125"))

    def test_pointers_to_rows_and_records_are_traced_to_their_arrays(self):
        file = self.function("int n, Cell to[restrict n][n], const Cell *restrict from, double w[restrict n][4]", """
            for (int y = 0; y < n; y++) for (int x = 0; x < n; x++) {
                const Cell *in = &from[y * n + x];
                const double *row = w[x] + 1;
                Cell *out = to[y];
                for (int q = 0; q < 4; q++) (out + x)->f[q] = in->f[3 - q] * row[in[0].kind & 1];
            }""", before="typedef struct { float f[4]; int kind; } Cell;\n")
        self.verified(file, "auto gpu", "verify n=19")

    def test_each_invocation_gets_its_own_small_work_array(self):
        file = self.function("int n, double a[restrict n][3], double b[restrict n]", """
            for (int i = 0; i < n; i++) {
                for (int d = 0; d < 3; d++) work[d] = a[i][d] * (d + 2);
                b[i] = work[0] / work[2] - work[1];
            }""").read_text().replace("{\n#pragma scop", "{\ndouble work[3];\n#pragma scop")
        self.assertIn("(by 128, group.x)", self.verified(self.write("f.c", file), "gpu", "tree", "verify n=200"))

    def test_tuning_without_a_device_fails_and_keeps_the_edits(self):
        result = run("--keep-going", "matmul.c", *flags(CUDA, "gpu 8 8", "tune gpu n=20", "tree"))
        self.assertEqual(result.returncode, 1)
        self.assertIn("NVIDIA GPU", result.stderr)
        self.assertIn("gpu kernel", result.stdout)

    def test_more_groups_than_an_axis_has(self):
        file = self.function("int m, int n, int a[restrict m][n]",
                             "for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) a[i][j] += i - j;")
        self.assertIn("bit for bit", self.output(file, CUDA, "gpu 1 2", "verify m=65600 n=2"))

    def test_a_ban_on_contraction_reaches_the_kernels(self):
        nest = ("int n, double s, double a[restrict n]", "for (int i = 0; i < n; i++) a[i] = s * a[i] + 1;")
        self.assertNotIn("pleach_product(s", self.output(self.function(*nest), CUDA, "gpu", "code"))
        banned = self.function(*nest, before="#pragma STDC FP_CONTRACT OFF\n")
        self.assertIn("pleach_product(s", self.verified(banned, "gpu", "code", "verify n=9"))

    def test_sums_are_split_only_where_their_order_is_free(self):
        start = [CUDA, "gpu owners", "gpu 4"]
        self.assertIn("--reassociate", self.failure(1, self.function(*SUMS), *start, "gpu split 8 at S:j"))
        self.assertRegex(self.output(self.function(*SUMS), *start, "gpu split 8 at S:j --reassociate", "verify n=37"),
                         "to a relative.*no race")
        greatest = self.function("int n, int a[restrict n][n], int x[restrict n]", """
            for (int i = 0; i < n; i++) for (int j = i; j < n; j++) S: x[i] = a[i][j] > x[i] ? a[i][j] : x[i];""")
        self.verified(greatest, "gpu 4", "gpu split 8 at S:j", "verify n=37")

    def test_a_reduction_takes_the_whole_device_where_its_order_is_free(self):
        file = self.function(*RESIDUAL)
        self.assertIn("illegal", self.failure(3, file, CUDA, "gpu reduce 2 4 8 at S:i"))
        self.assertIn("with `auto gpu --reassociate`", run(file, *flags(CUDA, "auto gpu n=4000")).stderr)
        self.assertRegex(self.output(file, CUDA, "auto gpu --reassociate n=4000", "history", "verify n=70 steps=2"),
                         "(?s)gpu reduce.*verified")
        self.assertIn("accumulate together", self.failure(1, file, CUDA, "gpu reduce 1 4 8 --reassociate at S:i",
                                                          "gpu registers 2 2"))

    def test_a_kernel_of_one_thread_counts_against_the_device(self):
        for edit, is_serial in ("gpu", True), ("auto gpu --reassociate n=10000000", False):
            code = self.output(self.function(*NORM), CUDA, edit, "code")
            self.assertEqual(bool(re.search(r"pleach_work = [^;]*- 80.0 \* pleach_most", code)), is_serial, edit)

    def test_the_last_of_many_sums_is_the_result(self):
        file = SAMPLES / "last-sum.c"
        self.assertIn("gpu reduce", self.verified(file, "auto gpu n=4000", "history", "verify n=40 steps=3"))
        self.failure(3, file, CUDA, "expand sum", "gpu reduce 2 4 8 at S:i")

    def test_histograms_are_updated_atomically(self):
        self.assertIn("pleach_atomicOr(", self.verified(self.function(*BINS), "auto gpu n=10000000", "code",
                                                        "verify n=3000"))

    def test_reductions_that_invocations_cannot_share(self):
        position = self.function("int n, int x[restrict n], int *restrict at", """
            int best = 0;
            for (int i = 0; i < n; i++) S: if (x[i] > best) { best = x[i]; *at = i; }""")
        self.failure(3, position, CUDA, "gpu reduce 1 32 --reassociate at S:i")
        greatest = self.function("int n, int x[restrict n], int m[restrict 4]",
                                 "for (int i = 0; i < n; i++) S: if (x[i] > m[i % 4]) m[i % 4] = x[i];")
        self.assertIn("only for sums", self.failure(1, greatest, CUDA, "gpu reduce 1 32 at S:i"))

    def test_fused_launches_meet_at_barriers(self):
        output = self.verified(KERNELS / "diffusion.c", "gpu 4 8", "gpu fuse at S1:t", "code", "verify n=21 steps=3")
        self.assertEqual(output.count("pleach_grid_barrier("), 2)

    def test_a_race_is_found_even_where_the_results_are_right(self):
        file = self.function("int n, int a[restrict n]", "for (int i = 0; i < n; i++) a[i / 2] = 7;")
        self.assertIn("a race", self.failure(1, file, CUDA, "force gpu 4", "verify n=9"))

    def test_techniques_say_what_they_need(self):
        start = [CUDA, "gpu owners", "gpu 4 4", "gpu registers 2 4", "gpu stage 8 at S:k"]
        self.assertIn("product of doubles", self.failure(1, self.function(*TRIANGLE), *start, "gpu tensor 8 16"))
        self.assertIn("over the same points", self.failure(1, self.function(*SWEEP), CUDA, "gpu", "gpu overlap at /0"))
        self.assertIn("pivot", self.failure(1, self.function(*SWEEP), CUDA, "gpu panels 32"))
        gather = self.function("int n, int *restrict at, double *restrict x, double *restrict y",
                               "for (int i = 0; i < n; i++) y[i] = x[at[i]];")
        self.assertIn("how much of x", self.failure(1, gather, CUDA, "gpu"))

    def test_a_saved_program_chooses_its_processor_and_stores_only_what_the_original_does(self):
        self.write("f.c", """
            #include <stdio.h>
            #include <sys/mman.h>
            void f(int n, double a[n][1024], double *b) {
            #pragma scop
                for (int i = 0; i < n; i++) for (int j = 0; j < 100; j++) a[i][j] = b[j] + i;
            #pragma endscop
            }
            int main(void) {
                double (*a)[1024] = mmap(0, 3 * 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
                double b[100] = {[99] = 5};
                mprotect(&a[0][512], 4096, PROT_READ);
                f(3, a, b);
                f(2, a, a[2]);
                f(2, a, a[0] + 99);
                printf("%g %g %g", a[0][0], a[1][0], a[2][99]);
            }""")
        self.output("f.c", "gpu", "save k.cu")
        driver = ROOT / "run" / "driver"
        subprocess.run(["g++", "-std=c++17", "-c", "-x", "c++", f'-DPLEACH_EMULATOR="{driver}/emulator.cuh"', "k.cu"],
                       cwd=self.folder, check=True)
        subprocess.run(["cc", "-Wall", "-Wextra", "-Werror", "-Wno-unknown-pragmas", "k.host.c", "k.o",
                        driver / "emulator.c", "-lstdc++", "-o", "k"], cwd=self.folder, check=True)
        for wish in "always", "never", "":
            self.assertEqual(subprocess.check_output([self.folder / "k"], env={"PLEACH_OFFLOAD": wish}), b"7 1 7")


class Shaders(DeviceCase):
    def test_columns_that_leave_their_rows(self):
        file = self.function("int n, double *restrict a, const double *restrict b", """
            for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)
                a[i * n + j] = b[i * n + j - 2] + b[i * n + j + 3];""")
        for device in "vulkan", "cuda":
            self.assertIn("bit for bit", self.output(file, f"config device {device}", "gpu", "verify n=9"))

    def test_register_tiles_and_stages(self):
        self.assertIn("bit for bit", self.output(self.function(*PRODUCT), "gpu owners", "gpu 4 4", "gpu registers 2 2",
                                                 "gpu stage 8 at S:k", "verify m=19 n=21 p=20"))

    def test_blocked_orders_and_snapshots(self):
        for nest, edit, sizes in [(FACTOR, "gpu panels 16", "n=37"), (ROUTES, "gpu pivots 16", "n=37"),
                                  (SWEEP, "gpu wavefront 4 16 32", "steps=6 n=37")]:
            with self.subTest(edit):
                self.assertIn("bit for bit", self.output(self.function(*nest), edit, f"verify {sizes}"))
        self.assertIn("bit for bit", self.output("inplace.c", "snapshot b", "gpu 4 4", "verify m=11 n=13"))

    def test_reductions(self):
        self.assertIn("verified", self.output(self.function(*RESIDUAL), "gpu reduce 2 4 8 --reassociate at S:i",
                                              "verify n=37 steps=2"))
        self.assertIn("no atomic operations", self.failure(1, self.function(*BINS), "gpu reduce 1 32"))

    def test_tuning_measures_the_choice_of_the_model(self):
        self.assertRegex(self.output("matmul.c", "tune gpu n=24 budget 1"), r"×\s+the model's choice")

    def test_a_loop_over_pivots_takes_nine_dispatches_a_step(self):
        output = self.output(self.function(*PIVOTS), "gpu", "code", "verify n=19")
        self.assertEqual(output.count('dispatch("'), 9)
        self.assertEqual(output.split("floord rounds down")[1].count("for ("), 1)


@unittest.skipUnless(NVCC, "nvcc is missing")
class Compiled(ShaderCase):
    def test_the_choices_of_auto_compile_without_spills_and_run_without_a_device(self):
        nests = [(PRODUCT, "m=1000 n=1100 p=1200"), (SUMS, "n=2000"), (FIELDS, "steps=500 n=1300"),
                 (BACKWARDS, "n=2000"), (PIVOTS, "n=2000"), (SWEEP, "steps=500 n=2000"), (ROWS, "n=2000"),
                 (LAYER, "m=16 c=128 n=56"), (RESIDUAL, "--reassociate n=4000"), (BINS, "n=10000000")]
        self.write("all.c", "".join(f"void f{k}({nest[0]}) {{\n#pragma scop\n{nest[1]}\n#pragma endscop\n}}\n"
                                    for k, (nest, _) in enumerate(nests)) +
                   "int main(void) { double c = 2, a = 3, b = 4; f0(1, 1, 1, 1, (void *)&c, (void *)&a, (void *)&b);"
                   " return c != -10; }\n")
        edits = [line for k, (_, sizes) in enumerate(nests) for line in (f"region {k + 1}", f"auto gpu {sizes}")]
        self.output("all.c", CUDA, *edits, "save all.cu")
        report = subprocess.run([NVCC, "-O3", "-arch=sm_90", "-Xptxas", "-v", "all.cu", "all.host.c", "-o", "all"],
                                cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(report.returncode, 0, report.stderr)
        self.assertNotIn("warning", report.stderr)
        spills = re.findall(r"(\d+) bytes spill stores", report.stderr)
        self.assertGreaterEqual(len(spills), len(nests))
        self.assertEqual(set(spills), {"0"})
        subprocess.run([self.folder / "all"], env={"PLEACH_OFFLOAD": "always"}, check=True)
