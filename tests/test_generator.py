"""The shape of generated code, its settings, and its independence of history and processors."""
import json
import os
import random
import subprocess
import unittest

from support import PLEACH, Case


def nests(domains, parameters="[n, m] -> "):
    """A sequence of loops over i, one for each statement."""
    names = [f"S{k}" for k in range(len(domains))]
    return json.dumps({
        "domain": parameters + "{ " + "; ".join(f"{s}[i] : {d}" for s, d in zip(names, domains)) + " }",
        "child": {"sequence": [{"filter": f"{{ {s}[i] }}", "child": {"schedule": f"[{{ {s}[i] -> [i] }}]"}} for s in names]}})


class Shape(Case):
    def code(self, domains, *commands):
        return self.output(self.write("tree.st", nests(domains)), *commands, "code")

    def test_shared_guards_are_merged_and_opposite_ones_become_else(self):
        self.assertEqual(self.code(["0 <= i < n and m > 3"] * 3).count("if ("), 1)
        self.assertEqual(self.code(["0 <= i < n and m > 3", "0 <= i < n and m <= 3"]).count("else"), 1)

    def test_guards_leave_the_loops_that_they_do_not_mention(self):
        self.assertTrue(self.code(["0 <= i < n and m > 3"] * 2, "fuse at S0:i").startswith("if (m >= 4)"))

    def test_a_stride_becomes_a_step(self):
        code = self.code(["0 <= i < n and i mod 3 = 1"])
        self.assertIn("i += 3", code)
        self.assertNotIn("%", code)

    def test_counters_with_one_value(self):
        once = ["i = n + 1"]
        self.assertEqual(self.code(once).split(), ["S0(n", "+", "1);"])
        self.assertRegex(self.code(once, "config substitute off"), r"int i = n \+ 1;\s+S0\(i\);")
        self.assertEqual(self.code(once, "config substitute-from 2"), self.code(once, "config substitute off"))
        self.assertRegex(self.code(once, "config once on"), r"for \(int i = n \+ 1; i <= n \+ 1; i\+\+\)\s+S0\(i\);")

    def test_braces(self):
        self.assertEqual([self.code(["0 <= i < n"], f"config braces {on}").count("{") for on in ("off", "on")], [0, 1])

    def test_separation_between_depths(self):
        def tests_in_loops(*commands):
            return self.code(["0 <= i < 10", "5 <= i < 20"], "fuse at S0:i", "tile 100", *commands).count("if (")
        self.assertGreater(tests_in_loops(), 0)
        self.assertEqual(tests_in_loops("config separate-from 1"), 0)
        self.assertGreater(tests_in_loops("config separate-from 1", "config separate-to 1"), 0)


class SharedLoops(Case):
    def test_tiles_around_many_statements_keep_the_order(self):
        names = [f"S{k}" for k in range(9)]
        file = self.write("steps.st", json.dumps({
            "domain": "[n] -> { " + "; ".join(f"{s}[t, i] : {k % 3} <= t < n and 0 <= i <= t - {k}" for k, s in enumerate(names)) + " }",
            "child": {"schedule": "[{ " + "; ".join(f"{s}[t, i] -> [t]" for s in names) + " }]",
                      "child": {"sequence": [{"filter": f"{{ {s}[t, i] }}", "child": {"schedule": f"[{{ {s}[t, i] -> [i] }}]"}} for s in names]}}}))
        instances = [(t, k, i) for t in range(14) for k in range(9) for i in range(t - k + 1) if t >= k % 3]
        for edits, key in [(["tile 4"], lambda t: t), (["tile 3", "tile 7"], lambda t: t), (["scale 2", "tile 6"], lambda t: t),
                           (["tile 4", "reverse"], lambda t: (-(t // 4), t)), (["tile 4", "mod 4 at S0:t"], lambda t: t),
                           (["tile 4", "mod 4 at S0:t", "interchange at S0:0"], lambda t: (t % 4, t))]:
            with self.subTest(edits):
                self.assertEqual(self.output(file, "goto S0:t", *edits, "trace n=14 at /").splitlines(),
                                 [f"S{k}[{t}, {i}]" for t, k, i in sorted(instances, key=lambda p: (key(p[0]), p[1:]))])


class Reuse(Case):
    def setUp(self):
        super().setUp()
        rng = random.Random(1)
        self.file = self.write("many.st", nests([f"{k} <= i < n and i mod {rng.randrange(1, 5)} = 0 and m > {rng.randrange(2)}"
                                                 for k in range(150)]))

    def test_an_edit_generates_its_own_part_alone(self):
        replies = self.replies(self.file, "code", "tile 4 at S70:i", "code", "undo", "code", "redo", "code",
                               "undo", "tile 4 at S70:i", "code")
        self.assertEqual([r["generated"] for r in replies if r["command"] == "code"], [150, 1, 0, 0, 0])

    def test_one_processor_gives_the_same_code(self):
        alone = subprocess.run([PLEACH, self.file, "-e", "code"], capture_output=True, text=True, check=True,
                               preexec_fn=lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))}))
        self.assertEqual(alone.stdout.count("for ("), 150)
        self.assertEqual(self.output(self.file, "code"), alone.stdout)

    def test_a_part_that_fails_fails_the_whole(self):
        file = self.write("endless.st", nests([f"{k} <= i < n" for k in range(100)] + ["i < n"] + ["0 <= i < m"]))
        self.assertIn("no first iteration", self.failure(1, file, "code"))


if __name__ == "__main__":
    unittest.main()
