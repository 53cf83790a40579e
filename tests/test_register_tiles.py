"""What `jam`, `pack` and `vectorize` make of C, and that it computes the same."""
import re
import unittest

from compiled import check, printed_by
from shapes import Kernel, down, program, up
from support import ROOT, Case, run

PRODUCT = up("i", "0", "n") + up("j", "0", "m") + up("k", "0", "n") + "S: c[i][j] += a[i][k] * b[k][j];"
GRID = up("i", "1", "n") + up("j", "1", "m")


class RegisterTiles(Case):
    def edited(self, *cases):
        """The code for each kernel after its edits. All are run beside their originals."""
        source = self.write("kernels.c", program([kernel for kernel, _ in cases]))
        steps = [step for k, (_, edits) in enumerate(cases) for step in (f"region {k + 1}", *edits.split(" | "))]
        self.output(source, "config vector-bytes 32", *steps, "save edited.c")
        quiet = "-Wno-misleading-indentation"
        self.assertEqual(printed_by(self.folder / "edited.c", quiet), printed_by(source, quiet))
        return re.findall(r"#pragma scop(.*?)#pragma endscop", (self.folder / "edited.c").read_text(), re.S)

    def test_jam(self):
        triangle = up("i", "0", "n") + up("j", "0", "i + 1") + up("k", "0", "m") + "S: c[i][j] += a[i][k] * a[j][k];"
        tile, ragged, skewed, uneven, strided = self.edited(
            (Kernel("", PRODUCT), "parallel at S:i | jam 2 3 at S:i"),
            (Kernel("", triangle), "parallel at S:i | jam 4 2 at S:i"),
            (Kernel("", GRID + "S: a[i][j] = (a[i - 1][j] + a[i][j - 1]) / 2;"), "skew j i 2 at S:i | jam 4 at S:i"),
            (Kernel("", GRID + "{ S: x[i] += a[i][j]; if (i > 2 && i < m) y[i] -= a[i][j]; }"), "jam 3 at S:i"),
            (Kernel("", "for (int i = n; i > 1; i -= 3) S: x[i] += x[i - 1];"), "unroll 4 at S:i"))
        inner = re.search(r"for \(int k = 0;.*?\}", tile, re.S).group()
        self.assertEqual(len(set(re.findall(r"(c_r\d+) \+= a_r\d+ \* b_r\d+;", inner))), 6)
        self.assertEqual((inner.count("a["), inner.count("b["), inner.count("c[")), (2, 3, 0))
        self.assertEqual(len(re.findall(r"c_r\d+ \+=", ragged)), 8)
        self.assertEqual(["schedule(dynamic)" in code for code in (tile, ragged)], [False, True])
        self.assertEqual(skewed.count("for (; j"), 3, "the loop is cut before and after its full blocks")
        self.assertEqual(len(re.findall(r"y_r\d+ -=", uneven)), 3)
        self.assertEqual(strided.count("+= x["), 4 + 1)

    def test_vectorize(self):
        scaling = GRID + "S: b[i][j] = a[i][j] * 3 - x[i];"
        *typed, gathered, other, lanes, private = self.edited(
            *((Kernel("", scaling, kind), "vectorize at S:j") for kind in ["float", "double", "int", "long"]),
            (Kernel("", GRID + "S: b[i][j] = a[j][i] + a[i][m - j];"), "vectorize 16 at S:j"),
            (Kernel("", GRID + "S: b[i][j] = sqrt(a[i][j]) + j;"), "vectorize at S:j"),
            (Kernel("", PRODUCT.replace("+= a[i][k] * b[k][j]", "= MIN(c[i][j], a[i][k] + b[k][j] + j)"), "int"),
             "vectorize at S:j | jam 2 2 at S:i | pack b at S:i"),
            (Kernel("", GRID + "{ s = 0;" + down("k", "0", "n") + "S: if (a[k][j] > x[i]) s += a[k][j]; b[j][i] = s; }"),
             "vectorize at S:j"))
        for code, vector in zip(typed, ["float_x8", "double_x4", "int_x8", "long_x4"]):
            self.assertIn(f"*({vector} *)&b[i][j] = *({vector} *)&a[i][j] * 3 - x_r0;", code)
        self.assertTrue("omp simd" in gathered and "vector_size" not in gathered)
        self.assertRegex(other, r"sqrt_x4\(double_x4, ")
        self.assertEqual(len(re.findall(r"c_r\d+ = \w*blend\(int_x8", lanes)), 4)
        self.assertRegex(private, r"s = \w*blend\(double_x4, mask1, s \+ ")
        check("clang-19", "-O1", "-c", self.folder / "edited.c", "-o", self.folder / "edited.o")

    def test_pack(self):
        small, large, written, shared = self.edited(
            (Kernel("", PRODUCT), "tile 8 16 at S:j | pack b at S:j"),
            (Kernel("", PRODUCT), "pack b at S:i"),
            (Kernel("", GRID + "S: a[i][j] = MAX(a[i][j], a[i][j - 1] - b[i][j]);"), "tile 4 8 at S:i | pack a at S:i"),
            (Kernel("", PRODUCT), "reorder j k i at S:i | tile 8 8 at S:j | parallel at S:jt | pack b at S:j"))
        self.assertIn("double b_pack[8][16] __attribute__((aligned(64)));", small)
        self.assertIn("b_pack[j - jt][k - kt]", small)
        self.assertEqual((large.count("malloc("), large.count("free(")), (1, 1))
        self.assertRegex(written, r"(?s)a_pack\[\w+\]\[\w+\] = a\[.*MAX\(.* a\[[^;]*\] = a_pack")
        self.assertLess(shared.index("omp parallel for"), shared.index("double b_pack"))

    def test_a_register_tile_saves_and_reloads_as_a_tree(self):
        edits = ["tile 24 16 at Sum:j", "vectorize 32 at Sum:j", "jam 2 at Sum:j", "pack b at Sum:j"]
        self.output("matmul.c", *edits, "save tuned.st")
        self.assertEqual(self.output("tuned.st", "trace n=9"), self.output("matmul.c", *edits, "trace n=9"))

    def test_refusals(self):
        self.assertIn("illegal", self.failure(3, "heat", "jam 2 at S:t"))
        self.assertIn("C program", self.failure(1, "matmul", "pack b at Sum:j"))
        self.assertIn("limit", self.failure(1, "matmul.c", "jam 1000 1000 at Sum:i"))

    def test_the_guide_to_a_matrix_product(self):
        result = run("--set", "N=60", "-e", "config flags -O1 -fopenmp", "-e", "config threads 1",
                     "-f", ROOT / "scripts" / "recipes" / "matmul.pleach", cwd=self.folder)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("verified", result.stdout)
        self.assertEqual(re.findall(r"\d  (\w+) .*× at n=60", result.stdout), ["reorder", "reorder", "jam", "pack", "parallel"])


if __name__ == "__main__":
    unittest.main()
