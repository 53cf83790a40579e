"""`auto` gives ordinary commands that keep every bit, on kernels of many kinds."""
import os
import random
import re
import unittest

import shapes
from compiled import printed_by
from support import ROOT, SAMPLES, Case

KERNELS = ROOT / "tests" / "kernels"
FIRST, END = map(int, os.environ.get("SEEDS", "0:20").split(":"))
MACHINE = ["config threads 2", "config vector-bytes 32", "config l1 32768", "config l2 524288"]


class Auto(Case):
    def chosen(self, file, *commands):
        replies = self.replies(file, *commands)
        self.assertEqual([reply["ok"] for reply in replies], [True] * len(commands), replies[-1])
        return next(reply["commands"] for reply in replies if "commands" in reply)

    def kernel(self, body, plan="", **details):
        """What `auto` chooses for a kernel, once its results are shown to be the same."""
        kernel = shapes.Kernel("given", body, **details)
        source = self.write("given.c", shapes.program([kernel]))
        commands = self.chosen(source, *MACHINE, f"auto {plan or kernel.plan()}", "save auto.c")
        self.assert_same(source)
        return commands

    def assert_same(self, source):
        quiet = "-Wno-misleading-indentation"
        self.assertEqual(printed_by(self.folder / "auto.c", quiet), printed_by(source, quiet))


class Model(Auto):
    def test_random_kernels_keep_their_results(self):
        for first in range(FIRST, END, 5):
            with self.subTest(seeds=f"{first}:{first + 5}"):
                rng = random.Random(first)
                kernels = [shapes.kernel_of(seed) for seed in range(first, first + 5)]
                source = self.write("kernels.c", shapes.program(kernels))
                # Small caches make tiles that the sizes of the test cross.
                machine = [f"config threads {rng.choice([1, 3])}", f"config vector-bytes {rng.choice([16, 32, 64])}",
                           "config l1 2048", "config l2 32768"]
                plans = [step for k, kernel in enumerate(kernels) for step in (f"region {k + 1}", f"auto {kernel.plan()}")]
                self.output(source, *machine, *plans, "save auto.c")
                self.assertIn("vector_size", (self.folder / "auto.c").read_text())
                self.assert_same(source)

    def test_each_kind_of_kernel_gets_its_edits_as_a_script_that_replays(self):
        expected = {"matmul": "distribute tile parallel vectorize jam pack", "gram": "tile jam pack",
                    "blur": "reorder fuse shift parallel vectorize", "elimination": "filter jam pack parallel",
                    "diffusion": "skew fuse tile wavefront vectorize", "relaxation": "skew tile wavefront jam",
                    "two-sided": "fuse jam", "warping": "tile wavefront skew jam", "convolution": "parallel jam"}
        for name, edits in expected.items():
            with self.subTest(name):
                commands = self.chosen(KERNELS / f"{name}.c", *MACHINE, "auto", "assert legal", "save auto.c")
                self.assertLessEqual(set(edits.split()), {command.removeprefix("force ").split()[0] for command in commands})
                self.output(KERNELS / f"{name}.c", *MACHINE, *commands, "save replayed.c")
                self.assertEqual((self.folder / "replayed.c").read_text(), (self.folder / "auto.c").read_text())

    def test_a_temporary_row_stays_small_and_keeps_its_last_values(self):
        commands = self.kernel(shapes.up("p", "0", "n") + shapes.up("i", "0", "m") + "{" + shapes.up("j", "0", "n")
                               + "{ x[j] = 0;" + shapes.up("k", "0", "n") + "x[j] += a[p][i][k] * b[0][k][j]; }"
                               + shapes.up("j", "0", "n") + "a[p][i][j] = x[j]; }", rank=3, size=200)
        self.assertEqual(commands[0], "expand x at /")
        self.assertIn("pack b", " ".join(commands))
        sizes = re.findall(r"malloc\(sizeof\(double(.*)\) \+", (self.folder / "auto.c").read_text())
        self.assertEqual(max(size.count("][") for size in sizes if size.count("n") + size.count("m")), 1)

    def test_a_temporary_is_not_kept_for_every_step(self):
        grid = shapes.up("i", "1", "n") + shapes.up("j", "1", "m")
        self.kernel(shapes.up("t", "0", "steps") + "{" + grid + "{ s = 0;" + shapes.up("k", "0", "2")
                    + "s += a[i - k][j + k]; b[i][j] = s; }" + grid + "a[i][j] = b[i][j] / (b[n][m] + b[1][1]); }")
        self.assertNotIn("malloc(sizeof", (self.folder / "auto.c").read_text())

    def test_a_sweep_in_place_keeps_time_outermost_and_jams_its_rows(self):
        commands = self.chosen(KERNELS / "further" / "poisson.c", *MACHINE, "auto")
        self.assertRegex(" | ".join(commands), r"^(skew [zyx] t at \S+ \| ){3}tile [\d ]+ at S1:t .* jam 8 at S1:y$")

    def test_the_last_columns_get_a_narrow_tile(self):
        commands = self.kernel(shapes.up("i", "0", "n") + shapes.up("j", "0", "m") + shapes.up("k", "0", "n")
                               + "c[i][j] += a[i][k] * b[k][j];", "n=300 m=54")
        self.assertRegex(" | ".join(commands), r"^filter j < m / (\d+) \* \1 .* vectorize at .* vectorize 16 at ")

    def test_the_columns_of_a_table_are_packed(self):
        commands = self.kernel(shapes.down("i", "0", "n") + shapes.up("j", "i + 1", "n") + "{ a[i][j] = a[i][j - 1] + 9;"
                               + shapes.up("k", "i", "j") + "a[i][j] = MIN(a[i][j], a[i][k] + a[k + 1][j]); }", type="int")
        self.assertRegex(" | ".join(commands), r"tile .* filter .* pack a .* wavefront")

    def test_sizes_decide(self):
        self.assertEqual(self.chosen("matmul.c", "auto n=8"), [])
        self.assertNotIn("parallel", " ".join(self.chosen("matmul.c", *MACHINE, "auto n=40")))
        self.assertNotIn("parallel", " ".join(self.chosen("matmul.c", "config threads 1", "auto")))
        self.assertIn("`size`", self.failure(1, "matmul.c", "auto size=3"))

    def test_a_target_leaves_the_rest_alone(self):
        commands = self.chosen("matmul.c", *MACHINE, "auto at Sum:i")
        self.assertTrue(commands and not any("Init" in command for command in commands))

    def test_it_starts_again_below_the_edits_that_it_makes_itself(self):
        fresh = self.output("matmul.c", "auto", "code")
        self.assertEqual(self.output("matmul.c", "tile 8 8 at Sum:i", "auto", "auto", "code"), fresh)
        self.assertIn("tile 8 8", self.output("matmul.c", "tile 8 8 at Sum:i", "auto", "history"))


class Scheduler(Auto):
    def test_its_schedule_is_told_in_plain_edits(self):
        self.assertEqual(self.chosen("heat", "auto isl"), ["skew i t at S:i"])
        self.assertEqual(self.chosen("fusion", "auto isl"), ["shift 1 at B:i", "fuse at A:i"])
        self.assertEqual(self.chosen("slant", "auto isl", "assert parallel at S:0"),
                         ["skew j i at S:j", "reorder j i at S:i"])

    def test_it_works_on_every_input_with_dependences(self):
        for name in ["search.pet", "search-2013.pet", "matvec.openscop", "sweep.jscop", "pipeline.sc"]:
            with self.subTest(name):
                commands = self.chosen(SAMPLES / name, "auto", "assert legal", "verify")
                self.assertEqual(self.output(SAMPLES / name, *commands, "code"), self.output(SAMPLES / name, "auto", "code"))

    def test_it_tiles_a_stencil_and_runs_it_in_fronts(self):
        self.assertEqual([command.split()[0] for command in self.chosen("seidel", *MACHINE, "auto", "verify")][:4],
                         ["skew", "skew", "tile", "wavefront"])

    def test_without_dependences_it_changes_nothing(self):
        self.assertIn("attach", self.failure(1, SAMPLES / "union.cloog", "auto"))


if __name__ == "__main__":
    unittest.main()
