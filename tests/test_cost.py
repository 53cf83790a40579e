"""The cost model counts what a tree does, knows what limits it, and keeps `auto` from losing."""

import json
import os
import random
import subprocess
import unittest
from xml.etree import ElementTree

from compiled import printed_by
from support import PLEACH, ROOT, SAMPLES, Case, flags

KERNELS = ROOT / "tests" / "kernels"
MACHINE = ["config vector-bytes 32", "config l1 32768", "config l2 524288", "config l3 8388608"]
ONE = [*MACHINE, "config threads 1"]


def loops(*names, end="n"):
    return "".join(f"for (int {name} = 0; {name} < {end}; {name}++)\n" for name in names)


PRODUCT = loops(*"ijk") + "S: c[i][j] += a[i][k] * b[k][j];"


class Priced(Case):
    def source(
        self, body, parameters="int n, double a[restrict n][n], double b[restrict n][n], double c[restrict n][n]"
    ):
        return self.write("given.c", f"void kernel({parameters})\n{{\n#pragma scop\n{body}\n#pragma endscop\n}}\n")

    def answers(self, file, *commands):
        replies = self.replies(file, *commands)
        self.assertEqual([reply["ok"] for reply in replies], [True] * len(commands), replies[-1])
        return replies

    def cost(self, file, *commands, sizes="n=1000"):
        return self.answers(file, *ONE, *commands, f"cost {sizes}")[-1]

    def chosen(self, file, *commands):
        return self.answers(file, *commands)[-1]["commands"]


class Counting(Priced):
    def test_instances_do_not_depend_on_the_schedule(self):
        file = self.source(
            loops("i") + "for (int j = i; j < n; j += 3) for (int k = 0; k < j; k++)S: c[i][j] += a[i][k] * b[k][j];"
        )
        exact = sum(j for i in range(300) for j in range(i, 300, 3))
        rng = random.Random(1)
        for _ in range(6):
            order = rng.sample("ijk", 3)
            edits = [
                f"reorder {' '.join(order)} at S:i",
                f"tile {rng.choice([7, 32])} 50 at S:{order[0]}",
                f"jam 4 at S:{order[1]}",
            ][: rng.randint(1, 3)]
            with self.subTest(edits):
                cost = self.cost(file, *edits, sizes="n=300")
                self.assertAlmostEqual(sum(nest["instances"] for nest in cost["nests"]) / exact, 1, delta=0.04)
                self.assertAlmostEqual(sum(nest["flops"] for nest in cost["nests"]) / exact, 2, delta=0.08)

    def test_traffic_follows_from_what_fits(self):
        matrix = 8e6
        copy = self.cost(self.source(loops(*"ij") + "S: c[i][j] = a[i][j];"), sizes="n=3000")["nests"][0]
        for level in "l2", "l3", "memory":
            self.assertAlmostEqual(copy["bytes"][level] / (18 * matrix), 1, delta=0.05)
        file = self.source(PRODUCT)
        rows = self.cost(file, "reorder i k j at S:i")["nests"][0]["bytes"]
        self.assertAlmostEqual(rows["l3"] / (1000 * matrix), 1, delta=0.05)
        tiles = self.cost(file, "reorder i k j at S:i", "tile 100 100 100 at S:i")["nests"][0]["bytes"]
        self.assertAlmostEqual(tiles["l3"] / (21 * matrix), 1, delta=0.3)

    def test_a_stencil_fetches_each_row_once(self):
        file = self.source(
            "for (int i = 1; i < n - 1; i++)" + loops("j") + "S: c[i][j] = a[i - 1][j] + a[i][j] + a[i + 1][j];"
        )
        self.assertAlmostEqual(
            self.cost(file, sizes="n=3000")["nests"][0]["bytes"]["l3"] / (2 * 8 * 9e6), 1, delta=0.05
        )

    def test_shares_add_up_and_a_target_selects(self):
        cost = self.cost("matmul.c")
        self.assertEqual([nest["target"] for nest in cost["nests"]], ["Sum:i", "Init:i"])
        self.assertAlmostEqual(sum(nest["share"] for nest in cost["nests"]), 1, places=4)
        self.assertEqual(
            [nest["target"] for nest in self.cost("matmul.c", sizes="n=1000 at Init:i")["nests"]], ["Init:i"]
        )

    def test_every_kind_of_input_has_a_cost(self):
        for file in "heat", SAMPLES / "search.pet", SAMPLES / "matvec.openscop", SAMPLES / "sweep.jscop":
            with self.subTest(file):
                self.assertGreater(self.cost(file, sizes="")["seconds"], 0)


class Limits(Priced):
    def test_it_names_what_holds_a_nest_back(self):
        for limit, body, edits, sizes in [
            ("latency", PRODUCT, [], "n=40"),
            ("memory", loops(*"ij") + "S: c[i][j] = a[i][j] + b[i][j];", [], "n=4000"),
            ("arithmetic", PRODUCT, ["vectorize at S:j", "jam 4 3 at S:i"], "n=48"),
            ("threads", loops(*"ij") + "S: c[i][j] = a[i][j];", ["config threads 8", "parallel at S:j"], "n=100"),
        ]:
            with self.subTest(limit):
                self.assertEqual(self.cost(self.source(body), *edits, sizes=sizes)["nests"][0]["limit"], limit)

    def test_each_step_of_tuning_a_product_gains(self):
        steps = [
            [],
            ["reorder i k j at S:i"],
            ["reorder j k i at S:i", "tile 96 250 at S:j", "reorder i k j at S:j"],
            ["reorder j k at S:k", "vectorize at S:j", "jam 4 3 at S:i"],
            ["config threads 4", "parallel at S:jt"],
        ]
        replies = self.answers(self.source(PRODUCT), *ONE, *(edit for step in steps for edit in [*step, "cost n=1000"]))
        seconds = [reply["seconds"] for reply in replies if "nests" in reply]
        self.assertEqual(seconds, sorted(seconds, reverse=True))
        self.assertGreater(seconds[0], 20 * seconds[-1])

    def test_rows_a_power_of_two_apart_collide(self):
        file = self.source(loops(*"ij") + "S: c[j][i] = 1;")
        self.assertGreater(self.cost(file, sizes="n=256")["seconds"], 1.5 * self.cost(file, sizes="n=264")["seconds"])

    def test_hints_come_best_first(self):
        hints = self.answers("matmul.c", *MACHINE, "config threads 4", "hint at Sum:i")[-1]["hints"]
        self.assertEqual(hints[0]["commands"], ["parallel at Sum:i"])
        self.assertAlmostEqual(hints[0]["gain"], 4, delta=1)
        self.assertLess(hints[-1]["gain"], hints[0]["gain"])


class Roofline(Priced):
    def test_it_draws_each_nest_that_computes(self):
        text = self.output(KERNELS / "two-sided.c", *ONE, "roofline")
        self.assertRegex(text, r"(?m)^a  S\d:i: \d+% of the time, [\d.]+ GFLOP/s")
        for letter in "ab":
            self.assertRegex(text, rf"│.*{letter}")
        self.output(KERNELS / "two-sided.c", *ONE, "roofline roof.svg")
        figure = ElementTree.parse(self.folder / "roof.svg")
        self.assertEqual(len(figure.findall(".//{*}circle")), 2)

    def test_without_arithmetic_it_says_so(self):
        self.assertIn("`cost`", self.failure(1, self.source(loops(*"ij") + "c[i][j] = a[i][j];"), "roofline"))


class Calibration(Priced):
    def seconds(self, path, *commands):
        result = subprocess.run(
            [PLEACH, "--json", "matmul.c", *flags(*commands, "cost n=30")],
            capture_output=True,
            text=True,
            check=True,
            env={**os.environ, "PLEACH_MACHINE": str(path)},
        )
        return json.loads(result.stdout.splitlines()[-1])["seconds"]

    def test_it_is_measured_once_and_then_read(self):
        path = self.folder / "cache" / "machine"
        first = self.seconds(path)
        kept = path.read_text()
        self.assertEqual(self.seconds(path), first)
        self.assertEqual(path.read_text(), kept)
        lines = [line for line in kept.splitlines() if not line.startswith("cycle-seconds")]
        times = [
            self.seconds(self.write("edited", "\n".join([*lines, f"cycle-seconds={cycle}"])))
            for cycle in (3e-10, 6e-10)
        ]
        self.assertAlmostEqual(times[1] / times[0], 2, delta=0.1)

    def test_a_file_that_is_something_else_stays(self):
        path = self.write("notes", "not a machine\n")
        self.assertEqual(self.seconds(path), self.seconds("nominal"))
        self.assertEqual(path.read_text(), "not a machine\n")


class Sizes(Priced):
    def sizes(self, parameters, body):
        return self.cost(self.source(body, parameters), sizes="")["sizes"]

    def test_lower_bounds_are_small(self):
        sizes = self.sizes("int first, int last, double *a", "for (int i = first; i <= last; i++) a[i] *= 2;")
        self.assertEqual(sizes["first"], 1)
        self.assertTrue(1e6 < sizes["last"] <= 2**25)

    def test_declared_extents_are_filled(self):
        sizes = self.sizes("int m, int n, double (*p)[50][103]", loops("i", end="m") + loops("j") + "p[0][i][j] = 1;")
        self.assertEqual(sizes, {"m": 50, "n": 103})

    def test_a_window_is_small(self):
        sizes = self.sizes(
            "int n, int r, double *restrict a, double *restrict b",
            loops("i") + "for (int d = -r; d <= r; d++) b[i] += a[i + d + r];",
        )
        self.assertEqual(sizes["r"], 3)


class Search(Priced):
    def test_the_spelling_of_a_product_does_not_matter(self):
        plain = self.cost(self.source(PRODUCT), "auto n=1000")["seconds"]
        for body in [
            loops(*"kij") + "c[i][j] += a[i][k] * b[k][j];",
            loops(*"ijk") + "c[i][n - 1 - j] += a[i][k] * b[k][j];",
            "for (int q = 0; q < n; q += 64)"
            + loops(*"ij")
            + "for (int k = q; k < q + 64 && k < n; k++) c[i][j] += a[i][k] * b[k][j];",
        ]:
            with self.subTest(body):
                self.assertLess(self.cost(self.source(body), "auto n=1000")["seconds"], 1.25 * plain)

    def test_what_is_as_good_as_it_gets_stays(self):
        self.assertEqual(self.chosen(self.source(loops(*"ij") + "c[i][j] = a[i][j];"), *ONE, "auto n=3000"), [])

    def test_a_test_that_costs_more_than_it_gains_is_not_made(self):
        file = self.source(
            "for (int j = 0; j < m; j++)" + loops("i") + "w[i][j] += v[i][j];", "int n, int m, float **w, float **v"
        )
        self.assertEqual(self.chosen(file, *ONE, "auto n=65536 m=4"), [])
        self.assertIn("reorder", " ".join(self.chosen(file, *ONE, "auto n=2000 m=2000")))

    def test_each_edit_has_a_reason_that_is_saved(self):
        commands = self.chosen("matmul.c", *ONE, "auto")
        self.output("matmul.c", *ONE, "auto", "save tuned.pleach")
        lines = (self.folder / "tuned.pleach").read_text().splitlines()
        self.assertTrue(lines[lines.index(commands[0]) - 1].startswith("# "))
        self.assertRegex("\n".join(lines), r"# .*stays in registers \(predicted [\d.]+x so far\)\n(.*\n)?jam ")

    def test_threads_of_the_source_are_kept(self):
        for threads in 1, 4:
            file = self.source("#pragma omp parallel for schedule(guided)\n" + PRODUCT)
            commands = self.chosen(file, *MACHINE, f"config threads {threads}", "auto n=600")
            self.assertIn("jam", " ".join(commands))
            self.assertIn("schedule(guided)", self.output(file, *MACHINE, *commands, "code"))

    def test_a_short_loop_gets_a_version_for_its_length(self):
        file = self.source(
            loops("i") + loops("k", end="m") + "S: b[i] += w[k] * a[i + k];",
            "int n, int m, float *restrict a, float *restrict b, float *restrict w",
        )
        general = self.cost(file, sizes="n=5000 m=3")["seconds"]
        self.assertLess(self.cost(file, "guard m == 3 at /", sizes="n=5000 m=3")["seconds"], general)


class Programs(Priced):
    BLUR = """#include <stdio.h>
static int peek(const unsigned char *row, int n, int x) { return row[x < 0 ? 0 : x >= n ? n - 1 : x]; }
static void blur(int n, int r, unsigned char *restrict out, const unsigned char *restrict in)
{
#pragma scop
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            int sum = 0;
            for (int d = -r; d <= r; d++)
                sum += peek(in + y * n, n, x + d);
            out[y * n + x] = sum >> 3;
        }
#pragma endscop
}
int main(void)
{
    static unsigned char in[70 * 70], out[70 * 70];
    for (int k = 0; k < 70 * 70; k++)
        in[k] = k * k % 251;
    for (int n = 1; n < 70; n += 17)
        for (int r = 0; r < 5; r++) {
            unsigned hash = 0;
            blur(n, r, out, in);
            for (int k = 0; k < n * n; k++)
                hash = hash * 31 + out[k];
            printf("%u\\n", hash);
        }
}
"""

    def edits(self, file, *commands):
        return [command.split()[0] for command in self.chosen(file, *commands)]

    def test_helpers_and_borders_are_opened_and_other_sizes_stay_right(self):
        file = self.write("blur.c", self.BLUR)
        self.assertEqual(self.edits(file, *ONE, "auto n=1000 r=3")[:3], ["inline", "peel", "guard"])
        self.output(file, *ONE, "auto n=1000 r=3", "save fast.c")
        self.assertEqual(printed_by(self.folder / "fast.c"), printed_by(file))

    def test_distances_are_a_product_before_the_nearest_is_chosen(self):
        file = self.source(
            loops("i")
            + "{ double least = 1e300;"
            + loops("j", end="m")
            + "{ double sum = 0;"
            + loops("k", end="m")
            + "sum += (a[i][k] - b[j][k]) * (a[i][k] - b[j][k]);"
            + "if (sum < least) { least = sum; at[i] = j; } } }",
            "int n, int m, double a[restrict n][m], double b[restrict m][m], int *restrict at",
        )
        self.assertLessEqual({"vectorize", "jam", "pack"}, set(self.edits(file, *ONE, "auto n=20000 m=48")))

    def test_a_dead_temporary_is_contracted(self):
        file = self.source(
            loops(*"ij")
            + "b[i][j] = 2 * a[i][j];"
            + loops("i", end="n - 1")
            + loops("j")
            + "c[i][j] = b[i][j] + b[i + 1][j];"
        )
        self.assertNotIn("contract", self.edits(file, *ONE, "auto n=2000"))
        self.assertIn("contract", self.edits(file, *ONE, "assume dead b", "auto n=2000"))

    def test_collapsed_loops_keep_more_threads_busy(self):
        file = self.source(loops("i", end="3") + loops(*"jk") + "S: c[i * n + j][k] = a[j][k] / b[j][k];")
        seconds = [
            self.cost(file, "config threads 16", f"{edit} at S:i", sizes="n=300")["seconds"]
            for edit in ("parallel", "collapse")
        ]
        self.assertLess(2 * seconds[1], seconds[0])


class Diamonds(Priced):
    def test_tiles_keep_every_bit(self):
        for name, sizes, edit in [
            ("wave", "steps = 37, n = 301", "diamond 16"),
            ("fields", "steps = 9, m = 30, n = 41", "diamond 8 16"),
            ("conduction", "steps = 7, n = 19", "diamond 6 4"),
        ]:
            with self.subTest(name):
                text = (
                    (KERNELS / "further" / f"{name}.c").read_text().replace("../harness.h", str(KERNELS / "harness.h"))
                )
                start = text.index("volatile int")
                file = self.write("small.c", f"{text[:start]}volatile int {sizes}{text[text.index(';', start) :]}")
                self.output(file, f"{edit} at S1:t", "assert legal", "save tiled.c")
                self.assertIn("omp parallel for", (self.folder / "tiled.c").read_text())
                self.assertEqual(printed_by(self.folder / "tiled.c"), printed_by(file))

    def test_the_slope_has_to_cover_the_reach(self):
        file = self.source(
            loops("t")
            + "{ for (int i = 2; i < n - 2; i++) S: b[0][i] = a[0][i - 2] + a[0][i + 2];"
            + loops("i")
            + "a[0][i] = b[0][i]; }"
        )
        self.assertIn("illegal", self.failure(3, file, "diamond 16 at S:t"))
        self.output(file, "diamond 16 slope 2 at S:t", "assert legal")

    def test_many_threads_get_them(self):
        commands = self.chosen(KERNELS / "further" / "wave.c", *MACHINE, "config threads 16", "auto")
        self.assertRegex(commands[0], r"^diamond \d+ at")


if __name__ == "__main__":
    unittest.main()
