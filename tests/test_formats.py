"""What schedule maps, constraints, CLooG, OpenScop, JSCoP and logs mean, and `attach`."""
import json
import random

from reading import ReaderCase, sample
from support import SAMPLES, run


def cloog(domains, scatterings="0", context="0 2\n0", iterators="0"):
    return f"c\n{context}\n{len(domains)}\n" + "".join(f"{d}\n0 0 0\n" for d in domains) + \
           f"{iterators}\n{scatterings}\n"


UP_TO_TWO = "2 3\n1 1 0\n1 -1 2"


class ScheduleMaps(ReaderCase):
    def test_the_sample(self):
        self.assertEqual(self.trace(SAMPLES / "tiles.isl", "n=5"),
                         [("Init", (0,)), ("Init", (3,))] +
                         [("Step", (i, j)) for i in range(5) for j in range(i + 1)])

    def test_constant_dimensions_become_sequences(self):
        tree = self.output(SAMPLES / "tiles.isl", "tree")
        self.assertRegex(tree, r"sequence\n.*Init: i\n.*Step: it\(⌊i/2⌋\) i j\(atomic")

    def test_a_separation_class_gives_full_tiles_their_own_loops(self):
        text = "{ S[i] -> [floor(i/4), i] : 0 <= i < 10 }\n{ : }\n" \
               "{ [t, i] -> separation_class[[0] -> [0]] : 0 <= t <= 1; [t, i] -> unroll[1] : t <= 1 }"
        self.assertEqual(self.runs(text), [("S", (i,)) for i in range(10)])
        self.assertEqual(self.notices(text), "")
        code = self.output("input", "code")
        self.assertEqual(code.count("S(4 * it"), 4, code)
        self.assertIn("for (int i = 8; i <= 9; i++)", code)

    def test_options_follow_the_branches_of_a_sequence(self):
        self.write("input", "{ A[i] -> [0, i] : 0 <= i < 3; B[i] -> [1, i] : 0 <= i < 3 } { : } "
                            "{ [1, i] -> unroll[1] }")
        self.assertRegex(self.output("input", "code"), r"^for .*\n  A\(i\);\nB\(0\);\nB\(1\);\nB\(2\);\n$")

    def test_an_option_that_a_tree_cannot_hold_is_remarked(self):
        self.assertIn("`unroll` is left out",
                      self.notices("{ S[i] -> [i] : 0 <= i < 9 } { : } { [i] -> unroll[0] : i < 3 }"))

    def test_relations_strides_and_ties(self):
        self.assertEqual(self.runs("{ S[i] -> [t] : 0 <= i < 2 and 2i <= t <= 2i + 1 }"),
                         [("S", (i,)) for i in (0, 0, 1, 1)])
        self.assertEqual(self.runs("{ S[i] -> [-3i] : 0 <= i < 5 and i mod 2 = 0; T[] -> [-5] }"),
                         [("S", (4,)), ("S", (2,)), ("T", ()), ("S", (0,))])
        self.assertEqual(self.runs("{ S[i, j] -> [j] : 0 <= i, j < 2 }"),
                         [("S", (i, j)) for j in (0, 1) for i in (0, 1)])

    def test_random_maps_run_in_the_order_of_their_times(self):
        forms = ["0", "1", "2", "i", "j", "-i", "i + j", "(i // 2)", "(j % 2)", "2 * j + 1", "n - j"]
        for seed in range(25):
            rng = random.Random(seed)
            times = {name: rng.choices(forms, k=3) + [str(k), "i", "j"] for k, name in enumerate("ABC")}
            text = "[n] -> { " + "; ".join(f"{name}[i, j] -> [{', '.join(time)}] : 0 <= j <= i < n"
                                           for name, time in times.items()) + " }"
            instances = [(name, (i, j)) for name in times for i in range(4) for j in range(i + 1)]
            instances.sort(key=lambda x: [eval(t, {"i": x[1][0], "j": x[1][1], "n": 4}) for t in times[x[0]]])
            self.assertEqual(self.runs(text, "n=4"), instances, text)

    def test_faults(self):
        self.assertIn("no context or options", self.notices("{ S[] -> [0] }"))
        self.assertFault("{ S[i] -> [i] : 0 <= i <", "{", "never closed")
        self.assertFault("{ S[] -> [0] }\n{ [i] }\n{ }\n", "{ [i]", "a set of parameters")
        self.assertFault("{ S[] -> [0] }\n{ : }\n{ [t] -> unrol[0] }\n", "{ [t]", "unknown option `unrol`")
        self.assertFault("{ S[] -> [0] }\n{ : }\n{ }\nmore\n", "more", "text after")
        self.assertFault("# A\n{ S[] -> [0]; S[] -> [0, 1] }\n", "{", "two different spaces")


class Constraints(ReaderCase):
    def test_the_schedule_keeps_the_validity_constraints_and_so_must_edits(self):
        order = self.trace(SAMPLES / "pipeline.sc", "n=4")
        self.assertCountEqual(order, [("Make", (i,)) for i in range(4)] + [("Use", (i,)) for i in range(3)])
        for i in range(3):
            self.assertLess(order.index(("Make", (i + 1,))), order.index(("Use", (i,))))
        self.assertIn("Use[0]", self.failure(3, SAMPLES / "pipeline.sc", "reverse at Use:0"))

    def test_a_domain_alone_is_scheduled(self):
        self.assertIn("i∥", self.output(self.write("input", "domain: { S[i] : 0 <= i < 4 }"), "tree"))

    def test_live_ranges_stay_apart(self):
        self.write("input", '''domain: "{ Set[i] : 0 <= i < 4; Get[i] : 0 <= i < 4 }"
validity: "{ Set[i] -> Get[i] }"
proximity: "{ Set[i] -> Get[i] }"
condition: "{ [Set[i] -> w[]] -> [Get[i] -> r[]] }"
conditional_validity: "{ [Get[i] -> r[]] -> [Set[j] -> w[]] : j > i }"
''')
        self.failure(3, "input", "distribute at Set:0")

    def test_faults(self):
        self.assertIn("every order is legal", self.notices("domain: { A[]; B[] }"))
        self.assertFault("domain: { A[]; B[] }\nvalidity: { A[] ->", "{ A[] ->", "never closed")
        self.assertFault("domain: { A[]; B[] }\nvalidity: { A[] -> B[]; B[] -> A[] }\n", "domain", "no schedule")


class Cloog(ReaderCase):
    def test_unions_local_dimensions_and_scattering(self):
        expected = []
        for x in range(6):
            expected += [("S2", (x, y)) for y in range(x, -1, -1) if y % 2 == 0]
            expected += [("S1", (x,))] * (x not in (2, 3))
        self.assertEqual(self.trace(SAMPLES / "union.cloog", "n=5"), expected)

    def test_names(self):
        self.assertRegex(self.output(SAMPLES / "union.cloog", "tree"), r"n >= 1\n.* x\n(.*\n)*.*S2: column\(-y\)\n")
        unnamed = cloog(["2 5\n1 1 -1 0 0\n1 -1 0 1 0"], context="0 4\n0")
        self.assertIn("for (int i = M; i <= N; i++)", self.output(self.write("input", unnamed), "code"))

    def test_without_scattering_statements_share_their_loops(self):
        self.assertEqual(self.runs(cloog([UP_TO_TWO] * 2)), [(s, (i,)) for i in range(3) for s in ("S1", "S2")])

    def test_what_cloog_itself_tolerates(self):
        backwards = "1\n1 4\n0 1 1 0"
        for name, text in {
                "names that are not asked for": cloog([UP_TO_TWO], backwards, "0 2\n1\nM N", "0\ni j"),
                "words after numbers": cloog(["2 3 rows and columns\n1 1 0 i >= 0\n1 -1 +2"], backwards),
                "scattering without a last flag": cloog([UP_TO_TWO], backwards),
                "inputs that are not declared": cloog([UP_TO_TWO], "1\n1 4 2 0 0 0\n0 1 1 0\n0"),
                "isl's notation": cloog(["{ [i] : 0 <= i <= m # up to\n }".replace("{", "[m] -> {", 1)],
                                        "1\n[m] -> { [i] -> [-i] }\n0", "{ [m] : m = 2 }\n0"),
                "Fortran": "f" + cloog([UP_TO_TWO], backwards)[1:]}.items():
            with self.subTest(name):
                self.assertEqual(self.runs(text), [("S1", (i,)) for i in (2, 1, 0)])

    def test_large_coefficients(self):
        big = 10 ** 30
        self.assertEqual(self.runs(cloog([f"2 3\n1 {big} 0\n1 -{big} {big}"])), [("S1", (0,)), ("S1", (1,))])

    def test_faults(self):
        for old, new, at, cause in [
                ("2 4\n1  1 -1", "3 4\n1  1 -1", "0 0 0\n\n1 # S2", "row 3 of 3 has 3 numbers"),
                ("2 4\n1  1 -1", "1 4\n1  1 -1", "1 -1  1  0", "more rows than its header says"),
                ("2 # Statements", "3", "x y", "expected the domain of S3"),
                ("2 # Statements", "1", "1  1  0  0  0  0", "expected the number of scattering"),
                ("2 # Scatt", "1 # Scatt", "1 # Scatt", "2 statements but 1 scattering"),
                ("5 6 2 0 1 1", "5 6 2 0 2 1", "5 6", "has 6 columns"),
                ("1  0  1  0  0  0", "2  0  1  0  0  0", "2  0  1", "a row starts with 0"),
                ("x y\n", "x x\n", "x x", "`x` occurs twice"), ("x y\n", "x\n", "x\n\n2", "expected 2 names")]:
            with self.subTest(new):
                self.assertFault(sample("union.cloog", (old, new)), at, cause)
        self.assertFault(cloog([UP_TO_TWO], "1\n1 4\n0 1 1 1")[:-1], None, "cut short")


class OpenScop(ReaderCase):
    def test_bodies_and_names(self):
        self.assertEqual(self.output(SAMPLES / "matvec.openscop", "distribute at S1:i", "interchange at S2:i", "code"),
                         "for (int i = 0; i < N; i++)\n  y[i] = 0;\nfor (int j = 0; j < N; j++)\n"
                         "  for (int i = 0; i < N; i++)\n    y[i] = y[i] + A[i][j] * x[j];\n")

    def test_accesses_judge_edits(self):
        witness = self.replies(SAMPLES / "matvec.openscop", "order 1 0 at /0/0/0")[0]["witness"]
        self.assertEqual((witness["array"], witness["source"], witness["sink"]), ("y", "S1[0]", "S2[0, 0]"))

    def test_a_scattering_with_inequalities_as_clay_tiles(self):
        text = sample("matvec.openscop", ("3 7 3 1 0 1\n   0   -1    0    0    0    0    0",
                                          "4 7 3 1 0 1\n1 -2 0 0 -1 0 0\n1 2 0 0 1 0 1"))
        self.assertEqual([i for i in self.runs(text, "N=4") if i[0] == "S1"], [("S1", (i,)) for i in (3, 1, 2, 0)])

    def test_a_statement_that_is_repeated_keeps_its_body_and_accesses(self):
        self.write("input", sample("matvec.openscop", ("5 10 5 2 0 1", "6 10 5 2 0 1"),
                                   ("0    0    0    0    0   -1    0    0    0    0    ## c5 == 0",
                                    "1 0 0 0 0 1 0 0 0 0\n1 0 0 0 0 -1 0 0 0 1")))
        self.assertIn("y[i] = y[i] + A[i][j] * x[j];", self.output("input", "code"))
        self.assertEqual(self.trace("input", "N=1"), [("S1", (0,)), ("S2", (0, 0)), ("S2", (0, 0))])
        self.failure(3, "input", "reverse at S2:1")

    def test_several_scops_among_other_output(self):
        one = sample("matvec.openscop")
        self.write("input", f"[Clan] Info: parsing file #1\n# <OpenScop> follows\n{one}{one.replace('= 0;', '= 1;')}")
        self.assertIn("y[i] = 1;", self.output("input", "region 2", "code"))
        self.assertFault(one + "<Open", None, "cut short")

    def test_extended_bodies_and_unknown_extensions(self):
        self.write("input", sample("matvec.openscop", ("1\n<body>", "2\n<identifier>\n1\n</identifier>\n<extbody>\n1\n0 4"),
                                   ("</body>", "</extbody>"), ("<arrays>", "<clay>\nskew([0], 1);\n</clay>\n<arrays>")))
        self.assertEqual(self.output("input", "code"), self.output(SAMPLES / "matvec.openscop", "code"))

    def test_faults(self):
        for old, new, at, cause in [
                ("statements\n2", "statements\n3", "<scatnames>", "expected the number of a statement's relations"),
                ("statements\n2", "statements\n1", "6\nDOMAIN", "is a count wrong?"),
                ("3\nDOMAIN", "2\nDOMAIN", "WRITE\n2 6", "expected the number of a statement's extensions"),
                ("3 7 3 1 0 1", "3 7 4 0 0 1", "3 7 4", "has 0 input dimensions, and should have 1"),
                ("2 4 1 0 0 1", "2 4 2 0 0 0", "2 4 2", "has 0 parameters, but the context has 1"),
                ("0   -1    0    0    0    1    ## y", "0 -1 0 1 0 1", "3\nDOMAIN", "does not name one array"),
                ("</OpenScop>\n", "", None, "cut short")]:
            with self.subTest(new):
                self.assertFault(sample("matvec.openscop", (old, new)), at, cause)


class Jscop(ReaderCase):
    def test_accesses_judge_edits(self):
        witness = self.replies(SAMPLES / "sweep.jscop", "interchange at i0")[0]["witness"]
        self.assertEqual((witness["kind"], witness["source"], witness["sink"]),
                         ("flow", "Stmt_body[0, 1]", "Stmt_body[1, 0]"))

    def test_saving_changes_only_the_schedules(self):
        order = self.trace(SAMPLES / "sweep.jscop", "n=4", "skew i1 i0 at i0", "tile 2 2 at i0", "save s.jscop.tiled")
        self.assertEqual(self.trace("s.jscop.tiled", "n=4"), order)
        before, after = json.loads(sample("sweep.jscop")), json.loads((self.folder / "s.jscop.tiled").read_text())
        self.assertNotEqual(before["statements"][0].pop("schedule"), after["statements"][0].pop("schedule"))
        self.assertEqual(before, after)

    def test_any_program_with_accesses_can_be_saved(self):
        order = self.trace(SAMPLES / "matvec.openscop", "N=3", "reverse at S1:i", "save out.jscop")
        self.assertEqual(self.trace("out.jscop", "N=3"), order)
        self.failure(3, "out.jscop", "reverse at S2:j")

    def test_what_polly_cannot_run_is_not_saved(self):
        self.assertIn("each instance of Stmt_body once",
                      self.failure(1, SAMPLES / "sweep.jscop", "force filter only i0 < 2 at i1", "save s.jscop"))
        self.assertIn("`attach`", self.failure(1, SAMPLES / "union.cloog", "save s.jscop"))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_faults(self):
        for old, new, at, cause in [
                ('"write"', '"store"', '"store"', "the kind of an access"),
                ("-> [i0, i1] }", "-> [i0, i1] : i0 > 0 }", '"[n] -> { Stmt_body[i0, i1] -> [', "leaves out instances"),
                ("[i0, i1] -> MemRef_A[1 + i0, i1]", "[i0] -> MemRef_A[i0]", '"[n] -> { Stmt_body[i0] ', "1 input"),
                ('"schedule"', '"scattering"', '{\n         "accesses', "`schedule` is missing"),
                ("Stmt_body[i0, i1] -> MemRef_A[i0, 1 + i1]", ":", '"[n] -> { : }', "must be a map"),
                ("1 + i1", "1 + + i1", "+ i1", "`+` does not belong here"),
                ("1 + i1", "1 + k", "k]", "unknown name")]:
            with self.subTest(new):
                self.assertFault(sample("sweep.jscop", (old, new)), at, cause)


TREE = 'domain: "{ S[i] : 0 <= i < 2 }"\nchild:\n  mark: "m"\n  child:\n    schedule: "[{ S[i] -> [(-i)] }]"\n'


class Logs(ReaderCase):
    def test_the_user_picks_one_of_several_trees(self):
        log = sample("two-trees.log")
        self.assertIn("has 2 trees, and number 1 is open", self.notices(log))
        self.assertRegex(self.output("input", "region"), "line 4.*\n.*line 10")
        self.assertEqual(self.trace("input", "n=2", "region 2"), [("Back", (1,)), ("Back", (0,))])

    def test_standard_input(self):
        for words in (["-"], []):
            result = run(*words, "-e", "region 2", "-e", "trace n=2", stdin=sample("two-trees.log"))
            self.assertEqual(result.stdout, "Back[1]\nBack[0]\n", result.stderr)

    def test_whatever_surrounds_a_tree(self):
        lines = TREE.splitlines()
        for name, text in {
                "a label": f"Schedule: {TREE}done", "keys as labels": f"schedule:\n{TREE}schedule:\n{TREE}schedule: {TREE}",
                "indented": "Region:\n" + "".join(f"    {line}\n" for line in lines) + "\n      Statements {\n",
                "a margin": "".join(f"[12:00:0{k}] {line}\n" for k, line in enumerate(["go", *lines, "done"])),
                "blank lines": "Result\n" + TREE.replace("\n", "\n\n"),
                "output after it": TREE + "No kernels in (f.c) { }\n1 warning",
                "another tree": TREE + TREE.replace("-i", "i"), "documents": f"{TREE}---\n{TREE}",
                "constraints first": f'{{ domain: "{{ S[i] : 0 <= i < 2 }}", proximity: "{{ }}" }}\n{TREE}'}.items():
            with self.subTest(name):
                self.assertEqual(self.runs(text), [("S", (1,)), ("S", (0,))])

    def test_faults(self):
        self.assertFault("Result\n" + TREE.replace("  child", "warning from elsewhere\n  child"), "warning",
                         "interrupts a tree")
        self.assertFault("Result\n\n" + TREE.replace("-i", "-k"), "k)", "unknown name")
        self.assertFault("Result\n" + TREE[:TREE.index("ld:\n    sch")], None, "")


class Attach(ReaderCase):
    def verdict(self, file, *commands):
        return self.replies(file, *commands)[-1]["verdict"]

    def test_accesses_judge_the_edits_that_were_made(self):
        edited = [SAMPLES / "union.cloog", "reverse at S2:1"]
        self.assertEqual(self.verdict(*edited), "unknown")
        self.assertEqual(self.verdict(*edited, f"attach '{SAMPLES / 'union-accesses.yaml'}'"), "illegal")
        self.assertEqual(self.verdict(*edited, "undo", f"attach '{SAMPLES / 'union-accesses.yaml'}'",
                                      "reverse at S2:0"), "legal")

    def test_a_compilers_tree_stays_and_is_judged_by_the_order_of_its_source(self):
        for band, verdict in [("i0 + i1, -i0", "illegal"), ("2i0 + i1, i0", "legal")]:
            self.write("log", 'Calculated schedule:\ndomain: "[n] -> { Stmt_body[i0, i1] : 0 <= i0, i1 < n }"\n'
                              f'child:\n  schedule: "{{ Stmt_body[i0, i1] -> [{band}] }}"\n')
            attach = f"attach '{SAMPLES / 'sweep.jscop'}'"
            self.assertEqual(self.verdict("log", attach), verdict)
            self.assertEqual(self.trace("log", "n=3", attach), self.trace("log", "n=3"))

    def test_a_statement_that_the_file_lacks_leaves_the_verdict_unknown(self):
        self.write("log", 'domain: "[n] -> { Stmt_body[i0, i1] : 0 <= i0, i1 < n; Copy[] }"\nchild:\n'
                          '  schedule: "{ Stmt_body[i0, i1] -> [i0, i1]; Copy[] -> [0, 0] }"\n')
        self.assertEqual(self.verdict("log", f"attach '{SAMPLES / 'sweep.jscop'}'"), "unknown")

    def test_dependences_in_each_form(self):
        self.write("tree", TREE)
        for text in ["{ S[1] -> S[0] }", "dependences: '{ S[1] -> S[0] }'", '{"dependences": "{ S[1] -> S[0] }"}',
                     "domain: { S[i] : 0 <= i < 2 }\nvalidity: { S[1] -> S[0] }"]:
            self.write("second", text)
            self.assertEqual(self.verdict("tree", "attach second"), "legal")
            self.assertEqual(self.verdict("tree", "attach second", "reverse at S:0"), "illegal")

    def test_a_file_that_does_not_fit_changes_nothing(self):
        self.write("tree", TREE)
        for text, cause in [("writes: '{ T[i] -> a[i] }'", "no statement `T` with 1 iterator"),
                            ("{ S[i, j] -> S[i] }", "no statement `S` with 2 iterators"),
                            ("domain: { S[i] : 0 <= i < 3 }\nvalidity: { }", "other instances"),
                            (sample("sweep.jscop"), "a statement Stmt_body"), (TREE, "neither accesses nor")]:
            self.write("second", text)
            self.assertIn(cause, self.failure(1, "tree", "attach second"))

    def test_a_saved_script_attaches_again(self):
        self.output(SAMPLES / "union.cloog", f"attach '{SAMPLES / 'union-accesses.yaml'}'", "save s.pleach")
        self.failure(3, "s.pleach", "reverse at S2:1")
