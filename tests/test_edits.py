"""Each edit by the order in which it makes instances run, and the edits that must fail."""
import itertools
import json
import unittest

from support import Case

GRID = [(i, j) for i in range(4) for j in range(4)]
BAND = "[{ S[i, j] -> [i] }, { S[i, j] -> [j] }]"


def tree(child, domain="[n] -> { S[i, j] : 0 <= i < n and 0 <= j < n }", **more):
    return json.dumps({"domain": domain, "child": child, **more})


class Edits(Case):
    def setUp(self):
        super().setUp()
        self.grid = self.write("grid.st", tree({"schedule": BAND}))

    def trace(self, file, *commands, sizes="n=4"):
        return self.output(file, *commands, f"trace {sizes} at /").splitlines()

    def assert_order(self, key, *commands, file=None):
        self.assertEqual(self.trace(file or self.grid, *commands),
                         [f"S[{i}, {j}]" for i, j in sorted(GRID, key=lambda p: key(*p))], commands)

    def info(self, file, *commands):
        return self.replies(file, *commands, "info")[-1]


class Bands(Edits):
    def test_orders(self):
        for commands, key in [
                (["tile 2 3"], lambda i, j: (i // 2, j // 3, i, j)),
                (["tile 2 at j", "interchange i jt at S:i"], lambda i, j: (j // 2, i, j)),
                (["split 1", "tile 2 2 at S:i"], lambda i, j: (i // 2, j // 2, i, j)),
                (["split 1", "join", "reorder j i"], lambda i, j: (j, i)),
                (["shift 0 -2i", "interchange"], lambda i, j: (j - 2 * i, i)),
                (["shift n 0", "scale 1 -3"], lambda i, j: (i, -j)),
                (["scale-down 2", "interchange"], lambda i, j: (j, i // 2, i)),
                (["mod 3"], lambda i, j: (i % 3, j, i)),
                (["skew i j 2"], lambda i, j: (i + 2 * j, j)),
                (["reverse j"], lambda i, j: (i, -j)),
                (["wavefront"], lambda i, j: (i + j, j)),
                (['schedule "{ S[i, j] -> [j - i, i] }"'], lambda i, j: (j - i, i)),
                (['band "{ S[i, j] -> [j mod 2] }"'], lambda i, j: (j % 2, i, j)),
                (["split 1", "delete at S:i", 'append "{ S[i, j] -> [-i] }" at /'], lambda i, j: (j, -i)),
                (["unroll 3 at j", "separate at S:0", "tile 3 at S:0", "isolate"], lambda i, j: (i, j)),
                (["jam 2"], lambda i, j: (i // 2, j, i))]:
            with self.subTest(commands):
                self.assert_order(key, "goto S:i", *commands)

    def test_a_tile_loop_steps_by_its_size_and_inner_loops_keep_their_values(self):
        code = self.output(self.grid, "tile 32 at S:j", "code")
        self.assertIn("jt += 32", code)
        self.assertIn("int j = jt;", code)
        self.assertIn("S(i, j);", code)

    def test_names_of_tile_loops_hide_nothing(self):
        clash = self.write("clash.st", tree({"schedule": BAND}, "[it] -> { S[i, j] : 0 <= i, j < it }"))
        self.assertEqual(self.info(self.grid, "tile 8 at S:i", "tile 64", "goto S")["outside"], "itt it i j")
        self.assertNotIn("it", self.info(clash, "tile 8 at S:i", "goto S")["outside"].split())

    def test_loop_types_and_options_keep_each_other(self):
        saved = self.output(self.grid, "separate at S:j", 'options "{ atomic[0] }" at S:i', "tree --yaml")
        self.assertIn("separate[1]", saved)
        self.assertIn("atomic[0]", saved)

    def test_tiling_leaves_unrolling_with_its_loop(self):
        code = self.output(self.grid, "tile 2 at S:j", "unroll at S:j", "tile 4 at S:i", "code --calls")
        self.assertEqual((code.count("for ("), code.count("S(")), (3, 2))

    def test_isolated_tiles_have_no_edge_tests(self):
        code = self.output(self.grid, "tile 4 4 at S:i", "isolate", "code")
        self.assertRegex(code, r"i <= it \+ 3; i\+\+\)\s+for \(int j = jt; j <= jt \+ 3; j\+\+\)")

    def test_flags_that_an_edit_makes_untrue_are_cleared(self):
        flagged = ["permutable at S:i", "tree --yaml"]
        self.assertIn("permutable: 1", self.output("warping", *flagged))
        self.assertNotIn("permutable: 1", self.output("warping", flagged[0], "force reverse j", flagged[1]))
        self.assertNotIn("permutable: 1", self.output(self.grid, flagged[0], "reverse j", flagged[1]))
        self.assertNotRegex(self.output("mvt", "fuse at A:i", "coincident", "shift j at A:i", "tree --yaml"), r"coincident: \[ 1")

    def test_untrue_flags_are_refused(self):
        self.assertIn("S[", self.failure(3, "seidel", "permutable at S:t"))
        self.assertIn("S[", self.failure(3, "prefix", "coincident at S:i"))


class Anchors(Edits):
    def test_edits_work_above_anchored_nodes(self):
        anchors = ["guard only i >= 0 at S:j", "mark m at S:j", "context i >= 0 at S:j", "isolate j < 2 at S:j",
                   "group at S", "filter j < 2 at S"]
        edits = [("tile 2 2", lambda i, j: (i // 2, j // 2, i, j)), ("interchange", lambda i, j: (j, i)),
                 ("reverse", lambda i, j: (-i, j)), ("skew i j", lambda i, j: (i + j, j)),
                 ("shift 5 7", lambda i, j: (i, j)), ("scale 3", lambda i, j: (i, j))]
        for anchor, (edit, key) in itertools.product(anchors, edits):
            with self.subTest(anchor=anchor, edit=edit):
                self.assert_order(key, anchor, f"{edit} at S:0")

    def test_both_versions_of_a_guard_follow_a_shift_above_them(self):
        self.assert_order(lambda i, j: (i // 3, i, -j if i > 1 else j), "guard i > 1 at S:j", "reverse at S:j", "tile 3 at S:i", "shift 9")

    def test_a_guard_that_nothing_reaches_follows_too(self):
        self.output(self.grid, "guard i > n at S:j", "tile 2 at S:i", "save tiled.st")
        self.assert_order(lambda i, j: (i, j), file="tiled.st")

    def test_an_extension_follows_the_loops_above_it(self):
        trace = self.trace(self.grid, 'extend "{ [i] -> Load[i] }" at S:j', "reverse at S:i", "tile 2", sizes="n=2")
        self.assertEqual(trace, ["Load[1]", "S[1, 0]", "S[1, 1]", "Load[0]", "S[0, 0]", "S[0, 1]"])

    def test_info_says_what_is_anchored(self):
        self.assertEqual([self.info(self.grid, *edits, "goto S:i")["anchored"]
                          for edits in ([], ["guard i > 1 at S:j"])], [False, True])


class Structure(Edits):
    def test_filters_and_guards_lose_no_work(self):
        self.assert_order(lambda i, j: (j % 2 == 0, i, j), "filter j % 2 == 1 at S:i")
        self.assert_order(lambda i, j: (i, j < 2, j), "filter j >= n / 2 at S:j")
        self.assert_order(lambda i, j: (i, j), "guard n > 8 at S:i")
        self.assert_order(lambda i, j: (i >= 2, i, j), "group at S:j", "filter i < 2 at S:i")
        self.assert_order(lambda i, j: (i % 2, i, j), "group at S", "filter i % 2 == 0 at S:i")
        self.assertIn("divides a group", self.failure(1, self.grid, "group at S:j", "filter j < 2 at S:i"))

    def test_dropping_or_repeating_is_refused_with_an_instance(self):
        for edits, instance in [(["filter only i < 2 at S:i"], "S[2, 0]"), (["guard only n > 2 at S:i"], "S[0, 0]"),
                                (["restrict j < 1 at /"], "S[0, 1]"), (["filter i < 1 at S:i", "drop 1"], "S[1, 0]"),
                                (["filter i < 1 at S:i", "change i < 2 at 0"], "S[1, 0]"),
                                (['schedule "{ S[i, j] -> [i, j] : i > 0 }" at S:i'], "S[0, 0]"),
                                (['pullback "{ T[a, b] -> S[floor(a / 2), b] }"'], "S[0, 0]")]:
            with self.subTest(edits):
                self.assertIn(instance, self.failure(3, self.grid, *edits))

    def test_a_forced_step_can_be_repaired(self):
        self.output("prefix", "force reverse at S:i", "assert illegal", "reverse", "assert legal")
        self.assertEqual(self.trace(self.grid, "force filter only i + j < 1 at S:i"), ["S[0, 0]"])

    def test_tied_instances_are_unordered(self):
        for edit in "scale-down 2", "mod 1", "delete":
            self.assertIn("S[", self.failure(3, "prefix", f"{edit} at S:i"))

    def test_lists(self):
        a, b = [f"A[{i}]" for i in range(3)], [f"B[{i}]" for i in range(2)]
        for edits, expected in [(["fuse at A:i"], [a[0], b[0], a[1], b[1], a[2]]), (["order 1 0 at /0"], b + a),
                                (["fuse at A:i", "order 1 0"], [b[0], a[0], b[1], a[1], a[2]]),
                                (["fuse at A:i", "distribute"], a + b), (["fuse at A:i", "sequence B A"], b + a),
                                (["filter i > 0 at A:i", "splice", "order 0 2 1 at /0"], a[1:] + b + a[:1])]:
            with self.subTest(edits):
                self.assertEqual(self.trace("fusion", *("force " + edit for edit in edits), sizes="n=3"), expected)

    def test_a_set_leaves_dependent_children_unordered(self):
        self.output("mvt", "set at /0", "assert legal")
        self.failure(3, "fusion", "set at /0")

    def test_inserted_nodes_can_be_deleted_again(self):
        self.output(self.grid, "save before.st")
        for edit in "mark m", "context n > 0", "group", "guard only n > 0", "filter only i >= 0":
            self.output(self.grid, f"{edit} at S:i", "delete", "assert equal before.st")


class WholeTrees(Edits):
    def test_pullback_renames_instances_and_keeps_the_dependences(self):
        renamed = 'pullback "{ T[k] -> S[k + 1] }"'
        self.assertEqual(self.trace("prefix", renamed), ["T[0]", "T[1]", "T[2]"])
        self.failure(3, "prefix", renamed, "reverse at T:0")

    def test_gist_and_align_keep_the_meaning(self):
        self.output("seidel", "save before.st", "gist", "align n steps", "assert equal before.st")
        self.assertIn('domain: "[n, steps]', self.output("seidel", "align n steps", "tree --yaml"))

    def test_equality_is_by_meaning(self):
        self.output(self.grid, "save before.st", "shift 3 i at S:i", "scale 2", "tile 4", "assert equal before.st")
        self.assertIn("only one", self.failure(1, self.grid, "interchange at S:i", "assert equal before.st"))

    def test_the_map_of_a_subtree(self):
        self.assertIn("{ S[i, j] -> [i + j] :", self.output(self.grid, "split at S:i", "skew j i", "map at S:j"))
        self.assertIn("Load[", self.output(self.grid, 'extend "{ [i] -> Load[i] }" at S:j', "map at /"))


class ManyStatements(Edits):
    """Twelve statements in one nest, of which only the last has a slanted dependence."""

    def nest(self, **more):
        names = [f"S{k}[i, j]" for k in range(12)]
        loops = ", ".join("{ " + "; ".join(f"{name} -> [{x}]" for name in names) + " }" for x in "ij")
        child = {"schedule": f"[{loops}]", "child": {"sequence": [{"filter": f"{{ {name} }}"} for name in names]}}
        return self.write("many.st", tree(child, "[n] -> { " + "; ".join(f"{name} : 0 <= i, j < n" for name in names) + " }", **more))

    def test_verdicts_from_accesses_and_from_stated_dependences(self):
        writes = "{ " + "; ".join(f"S{k}[i, j] -> a{k}[i, j]" for k in range(12)) + " }"
        for facts in [{"writes": writes, "reads": "{ S11[i, j] -> a11[i - 1, j + 1] }"},
                      {"dependences": "{ S11[i, j] -> S11[i + 1, j - 1] }"}]:
            for edits, verdict in [(["tile 4"], "legal"), (["shift 3 n"], "legal"), (["reverse j"], "legal"),
                                   (["parallel at j"], "legal"), (["skew j i", "tile 4 4 at S0:0", "wavefront"], "legal"),
                                   (["tile 4 4"], "illegal"), (["interchange"], "illegal"), (["scale-down 2"], "illegal"),
                                   (["parallel"], "illegal"), (["parallel at j", "skew i j at S0:0"], "illegal"),
                                   (["shift 1 for S11", "reverse"], "illegal")]:
                with self.subTest(facts=facts, edits=edits):
                    self.assertEqual(self.replies(self.nest(**facts), "goto S0:i", *edits)[-1]["verdict"], verdict)


class BadEdits(Edits):
    def test_messages_point_at_the_cause(self):
        for command, column, words in [
                ("tiel 4", 1, "`tile`"), ("tile 0", 6, "1"), ("tile -4", 6, ""), ("tile", 5, "SIZE"), ("tile 2 2 2", 10, "loop"),
                ("tile x", 6, "number"), ("scale 0", 7, "0"), ("mod 0", 5, ""), ("reorder i i", 11, "i"), ("skew i i", 8, ""),
                ("reverse jj", 9, "i j"), ("shift m", 7, "`m`"), ("filter i * j > 2", 8, "affine"), ("tile 2 at T:i", 11, "`T`"),
                ('options "{ unrol[x] }"', 10, "`unroll`"), ('band "{ S[i, j] -> [k }"', 23, ""), ("join", 1, "band"),
                ("unroll", 1, "factor"), ("unroll 100000", 8, "4096"), ("tile 99999999999999999999", 6, "")]:
            with self.subTest(command):
                message = self.failure(1, self.grid, "goto S:i", command).splitlines()
                self.assertRegex(message[0], rf"^-e:2:{column}: .*{words}")
                self.assertEqual((message[1].strip(), message[2].strip()), (command, "^"))

    def test_unrolling_a_huge_range_is_refused(self):
        huge = self.write("huge.st", tree({"schedule": BAND}, "{ S[i, j] : 0 <= i, j < 1000000000 }"))
        self.assertIn("limit", self.failure(1, huge, "unroll at S:j"))

    def test_a_band_that_lacks_a_statement_is_refused(self):
        self.assertIn("B[0]", self.failure(3, "fusion", 'band "{ A[i] -> [0] }" at /0'))


if __name__ == "__main__":
    unittest.main()
