"""The hints that each kind of refusal gets, and what `hint` offers."""
from support import Case

I = "for (int i = 1; i < n - 1; i++)"
J = "for (int j = 9; j < n - 9; j++)"
K = "for (int k = 0; k < n; k++)"
JACOBI = f"{K} {{ {I} A: y[i] = x[i - 1] + x[i + 1]; {I} B: x[i] = y[i]; }}"
IMPERFECT = f"{I} {{ A: x[i] = 0; {J} {{ B: c[i][j] = 0; {K} C: c[i][j] += a[i][k] * b[k][j]; }} }}"
TEMPORARIES = f"{I} {J} {{ T: t = x[i]; U: u = t + x[j]; A: a[i][j] = u; }}"


class Hints(Case):
    def program(self, loops):
        return self.write("loops.c", "void f(int n, int m, double a[restrict n][n], double b[restrict n][n],\n"
                          "double c[restrict n][n], double x[restrict n], double y[restrict n])\n"
                          f"{{\ndouble t, u;\n#pragma scop\n{loops}\n#pragma endscop\n}}\n")

    def hints(self, file, *commands):
        """The hints in the last reply, without their targets. Each must lead to a legal tree."""
        hints = self.replies(file, *commands)[-1]["hints"]
        for hint in hints:
            self.output(file, *commands[:-1], *hint["commands"], "assert legal")
        return [" | ".join(command.split(" at ")[0] for command in hint["commands"]) for hint in hints]

    def check(self, table):
        for source, commands, hint in table:
            with self.subTest(source=source, commands=commands):
                file = self.program(source) if " " in source else source
                self.assertIn(hint, self.hints(file, *commands.split(" | ")))

    def test_the_skew_that_makes_a_band_tileable(self):
        self.check([
            ("heat", "tile 4 4 at S:t", "skew i t | tile 4 4"),
            ("seidel", "hint at S:t", "skew i t | skew j t"),
            ("seidel", "reorder j t i at S:j", "skew i t | skew j t | reorder j t i"),
            (f"{I} {J} A: a[i][j] = a[i - 1][j + 7] + a[i][j - 1];", "tile 8 8 at A:i", "skew j i 7 | tile 8 8"),
            (f"{I} {J} {{ A: a[i][j] = b[i - 1][j]; B: c[i][j] = a[i - 1][j + 2]; }}", "tile 8 8 at A:i",
             "shift 2 for B | tile 8 8"),
            (f"{I} {J} for (int k = 0; k < j; k++) A: a[i][k] = a[i - 1][j];", "tile 4 4 4 at A:i", "tile 4 4")])

    def test_the_shift_that_makes_a_fusion_legal(self):
        rows = f"{I} {J} A: a[i][j] = c[i][j]; {I} {J} B: b[i][j] ="
        self.check([
            ("fusion", "fuse at A:i", "shift 1 | fuse"),
            ("fusion", "fuse at /0", "shift 1 | fuse"),
            (f"{rows} a[i + 2][j + 1];", "fuse 2 at A:i", "shift 2 1 | fuse 2"),
            (f"{rows} a[i][n - 1 - j];", "fuse 2 at A:i", "shift 1 | fuse 2"),
            (f"{rows} a[j][i];", "fuse 2 at A:i", "interchange | fuse 2"),
            (f"{I} A: x[i] = 1; {I} B: y[i] = x[i + m];", "fuse at A:i", "shift m | fuse"),
            (f"{I} A: x[i] = 1; {I} B: y[i] = x[n - 1 - i];", "fuse at A:i", "reverse | shift n - 1 | fuse")])

    def test_the_interchange_or_wavefront_that_gives_a_parallel_loop(self):
        self.check([
            (f"{I} {J} A: a[i][j] = a[i - 1][j];", "parallel at A:i", "interchange i j | parallel"),
            (f"{K} {I} {J} A: a[i][j] += a[i - 1][j];", "parallel at A:k", "reorder j k i | parallel"),
            ("slant", "parallel at S:i", "skew j i | interchange i j | parallel"),
            ("warping", "parallel at S:i", "wavefront"),
            ("warping", "parallel at S:j", "wavefront"),
            ("warping", "tile 4 4 at S:i | hint", "wavefront"),
            ("heat", "parallel at S:t", "skew i t | wavefront"),
            ("matmul", "parallel at Sum:k", "parallel"),
            ("matmul", "vectorize at Sum:k", "interchange j k | vectorize"),
            ("mixed", "parallel at Sum:i", "order 0 2 1 | distribute | parallel | parallel"),
            (JACOBI, "parallel at A:k", "parallel | parallel")])

    def test_the_way_to_a_perfect_nest(self):
        self.check([
            (IMPERFECT, "tile 8 8 8 at C:i", "distribute | distribute | tile 8 8 8"),
            (IMPERFECT, "interchange j k at C:j", "distribute | interchange j k"),
            (JACOBI, "tile 8 8 at A:k", "shift 1 | fuse | skew i k 2 | tile 8 8"),
            ("mixed", "distribute at Sum:i", "order 0 2 1 | distribute")])
        self.assertIn("distribute | distribute", self.hints(self.program(IMPERFECT), "hint"))

    def test_copies_and_sums(self):
        self.check([
            (TEMPORARIES, "interchange at A:i", "expand t | expand u | interchange"),
            (TEMPORARIES, "hint", "expand t | expand u | tile 32 32"),
            (f"{I} A: x[0] += y[i];", "parallel at A:i", "parallel --reassociate"),
            ("prefix", "filter only i < 3 at S:i", "filter i < 3")])

    def test_an_illegal_tree_gets_a_repair_wherever_the_cursor_is(self):
        self.check([
            ("fusion", "force fuse at A:i | hint at /", "shift 1 for B"),
            ("prefix", "force parallel at S:i | hint", "parallel off"),
            ("prefix", "force reverse at S:i | hint", "reverse"),
            ("fusion", "shift 1 at B:i | parallel at A:i | fuse at A:i", "force fuse | parallel off")])

    def test_no_hint_takes_the_refused_edit_back(self):
        self.assertEqual(self.hints("prefix", "reverse at S:i"), [])

    def test_without_a_repair_it_names_the_last_legal_revision(self):
        self.assertIn("`checkout 1`", self.output("prefix", "shift 1 at S:i", "force restrict i < 3", "force shift 1 at S:i", "hint"))

    def test_a_number_applies_the_hint_that_was_shown(self):
        history = self.output("fusion", "hint at A:i", "goto B:i", "hint 2", "history")
        self.assertRegex(history, r"1  shift 1 at B:i\n.*2  fuse at A:i\n")
        self.assertIn("a hint's number must be", self.failure(1, "fusion", "hint 9"))

    def test_a_refusal_says_if_the_tree_was_illegal_already(self):
        self.assertIn("illegal before this edit", self.failure(3, "prefix", "force reverse at S:i", "shift 1"))


class Distances(Case):
    def test_the_wrap_around_of_a_scalar(self):
        path = self.write("scalar.st", 'domain: "{ S[i, j] : 0 <= i, j < 100 }"\nwrites: "{ S[i, j] -> t[] }"\n'
                          'child: { schedule: "[{ S[i, j] -> [i] }, { S[i, j] -> [j] }]" }\n')
        self.assertEqual([(row["distance"], row["carrier"]) for row in self.replies(path, "deps")[0]["dependences"]],
                         [("(1, -99)", "i"), ("(0, 1)", "j")])

    def test_after_a_loop_without_end(self):
        path = self.write("endless.st", 'domain: "{ S[i] : i >= 0; T[] }"\n'
                          'writes: "{ S[i] -> t[] }"\nreads: "{ T[] -> t[] }"\n'
                          'child: { sequence: [{ filter: "{ S[i] }", child: { schedule: "[{ S[i] -> [i] }]" } },'
                          ' { filter: "{ T[] }" }] }\n')
        self.assertIn(("flow", "S", "T"), [(row["kind"], row["source"], row["sink"])
                                           for row in self.replies(path, "deps")[0]["dependences"]])
