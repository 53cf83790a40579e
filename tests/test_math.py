"""`count` against brute force, `deps` as relations, and `calc`."""
import itertools
import math
import os
import random
import re
from fractions import Fraction

from support import Case, flags, run


def formula_value(text, values):
    exact = re.sub(r"(?<![\w^])(\d+)", r"Fraction(\1)", text).replace("^", "**")
    return eval(exact, {"Fraction": Fraction, "floor": math.floor}, dict(values))


def condition_holds(text, values):
    python = (text or "True").replace("&&", " and ").replace("||", " or ").replace("/", "//")
    return eval(python, {"floord": lambda a, b: a // b, "min": min, "max": max}, dict(values))


def cases_value(cases, values):
    found = [formula_value(case["formula"], values) for case in cases if condition_holds(case["condition"], values)]
    assert len(found) <= 1, "the cases overlap"
    return sum(found)


class RandomSet:
    """A bounded set whose constraints read the same in isl and in Python."""

    def __init__(self, rng):
        self.names = "ijk"[:rng.randint(1, 3)]
        self.parameters = "nm"[:rng.randint(1, 2)]
        self.constraints = [f"{rng.randint(-1, 1)} <= {name} < {rng.choice(self.parameters)} + {rng.randint(-1, 1)}"
                            for name in self.names]
        self.constraints += [self.constraint(rng) for _ in range(rng.randint(0, 2))]
        if rng.random() < 0.2:
            self.constraints.append(f"({self.constraint(rng)} or {self.constraint(rng)})")

    def linear(self, rng):
        terms = [f"{rng.choice([0, 0, 1, 1, 1, -1, -1, 2, -2, 3])} * {name}" for name in self.names]
        terms.append(f"{rng.choice([0, 0, 1, -1])} * {rng.choice(self.parameters)}")
        return " + ".join([*terms, str(rng.randint(-3, 3))])

    def constraint(self, rng):
        return rng.choice([f"{self.linear(rng)} >= 0"] * 4 + [f"{self.linear(rng)} == 0",
                                                              f"({self.linear(rng)}) % {rng.randint(2, 3)} == 0"])

    def text(self):
        body = " and ".join(self.constraints).replace("==", "=")
        return f"[{', '.join(self.parameters)}] -> {{ S[{', '.join(self.names)}] : {body} }}"

    def count(self, values):
        test = eval(f"lambda {', '.join(self.names)}: {' and '.join(self.constraints)}", dict(values))
        box = itertools.product(range(-1, max(values.values()) + 1), repeat=len(self.names))
        return sum(test(*point) for point in box)


class Count(Case):
    def formulas(self, example, *commands):
        return [(case["formula"], case["condition"]) for case in self.replies(example, *commands)[-1]["count"]["cases"]]

    def test_known_formulas(self):
        self.assertEqual(self.output("matmul", "count at Sum"), "n^3  if n >= 1\n")
        self.assertEqual(self.formulas("matmul", "count"), [("n^2*(n + 1)", "n >= 1")])
        self.assertEqual(self.formulas("triangle", "tile 32 32 at S:i", "count"), [("n*(n + 1)/2", "n >= 1")])
        self.assertEqual(self.formulas("seidel", "context steps > 0 and n > 2 at /", "count"),
                         [("steps*(n - 2)^2", None)])
        self.assertEqual(self.formulas("prefix", "calc card { [i, j, k] : 0 < j, k <= i <= n }"),
                         [("n*(n + 1)*(2*n + 1)/6", "n >= 1")])

    def test_large_sizes_are_exact(self):
        self.assertEqual(self.replies("matmul", "count n=2000000000 at Sum")[0]["count"]["value"], str(8 * 10**27))

    def test_without_a_formula_it_counts_and_says_so(self):
        path = self.write("odd.st", 'domain: "[n] -> { S[i, j] : i, j >= 0 and 1009 i + 997 j <= 1000 n }"\n')
        reply = self.replies(path, "count n=50")[0]
        expected = sum(1009 * i + 997 * j <= 50000 for i in range(60) for j in range(60))
        self.assertEqual((reply["count"]["closed"], reply["count"]["value"]), (False, expected))
        self.assertIn("at n=20; no closed form", self.output(path, "count"))

    def test_an_endless_domain(self):
        path = self.write("open.st", 'domain: "{ S[i] : i >= 0 }"\n')
        self.assertEqual(self.output(path, "count"), "infinitely many\n")

    def test_random_sets(self):
        seeds = range(*map(int, os.environ.get("SEEDS", "0:30").split(":")))
        closed = 0
        for seed in seeds:
            with self.subTest(seed=seed):
                rng = random.Random(seed)
                chosen = RandomSet(rng)
                sizes = [{name: rng.randint(-1, 13) for name in chosen.parameters} for _ in range(12)]
                given = " ".join(f"{name}={value}" for name, value in sizes[0].items())
                count = self.replies(self.write("set.st", f'domain: "{chosen.text()}"\n'), f"count {given}")[0]["count"]
                self.assertEqual(count["value"], chosen.count(sizes[0]), chosen.text())
                closed += count["closed"]
                for values in sizes * count["closed"]:
                    self.assertEqual(cases_value(count["cases"], values), chosen.count(values), (chosen.text(), values))
        self.assertGreater(closed, 0.8 * len(seeds))


class Dependences(Case):
    def test_rows_are_relations_that_make_up_the_whole(self):
        for example, edits in [("heat", []), ("seidel", ["skew i t at S:t"]), ("mixed", []), ("mirror", []),
                               ("matmul", ["tile 2 2 at Sum:j"])]:
            with self.subTest(example=example):
                rows = self.replies(example, *edits, "deps")[-1]["dependences"]
                union = " + ".join(row["relation"] for row in rows)
                self.assertEqual(self.output(example, f"calc {union} = deps"), "true\n")

    def test_a_row_has_only_its_own_pairs(self):
        for row in self.replies("heat", "deps")[0]["dependences"]:
            vector = ", ".join(str(entry["min"]) for entry in row["vector"])
            self.assertEqual((row["distance"], row["loops"]), (f"({vector})", ["t", "i"]))
            self.assertEqual(self.output("heat", f"calc deltas {row['relation']} <= {{ S[{vector}] }}"), "true\n")

    def test_a_distance_without_a_bound(self):
        self.assertEqual(self.replies("mirror", "deps")[0]["dependences"][0]["vector"], [{"min": 1, "max": None}])

    def test_distances_before_fusion_are_those_after_it(self):
        for example, edits, fuse in [("fusion", [], "fuse at A:i"), ("fusion", ["shift 3 at B:i"], "fuse at A:i"),
                                     ("matmul", ["shift 2 at Sum:j"], "fuse 2 at Init:i")]:
            before, _, after = self.replies(example, *edits, "deps", f"force {fuse}", "deps")[-3:]
            apart = {text for row in before["dependences"] if row["if_fused"] for text in row["if_fused"]["distances"]}
            self.assertEqual(apart, {row["distance"] for row in after["dependences"] if row["source"] != row["sink"]})
        self.assertIn("if fused: (-1) (0)\n  [n] -> { A[i] -> B[", self.output("fusion", "deps"))


class Calculator(Case):
    def test_identities(self):
        for claim in ["dom schedule = domain", "domain = Init + Sum", "schedule = original", "ran writes = c",
                      "deps = flow + anti + output", "accesses = reads + writes", "Init < domain", "domain >= Sum",
                      "deps <= (schedule << schedule)", "(writes^-1)^-1 = writes", "reads(Sum) = Sum . reads",
                      "empty (Init * Sum)", "dom (writes * Init) = Init", "dom (writes - Init) = Sum",
                      "injective schedule", "single_valued writes", "unwrap wrap flow = flow", "sample Sum <= Sum",
                      "lexmax Init = { Init[n - 1, n - 1] : n > 0 }", "params Sum = { : n > 0 }",
                      "flow^+ = (writes . writes^-1) * (schedule << schedule)", "flow - flow = { }",
                      "identity Init <= (Init -> Init)", "(Init <<= Init) = (Init << Init) + identity Init",
                      "Init * { : n = 1 } = { Init[0, 0] : n = 1 }", "poly { [0]; [2] } = { [i] : 0 <= i <= 2 }"]:
            with self.subTest(claim=claim):
                self.assertEqual(self.output("matmul", f"calc {claim}"), "true\n")

    def test_it_follows_the_edits(self):
        claim = "calc deps <= (schedule << schedule)"
        self.assertEqual(self.output("slant", claim, "force interchange at S:i", claim), "true\nfalse\n")

    def test_results_read_back_and_can_be_named(self):
        replies = self.replies("mixed", "calc R := reads", "calc last^-1", "load heat", "calc last = R^-1")
        self.assertIs(replies[-1]["value"], True)
        self.assertEqual(self.output("mixed", f"calc {replies[0]['value']} = reads"), "true\n")

    def test_the_images_of_a_relation_are_counted(self):
        part = self.replies("triangle", "calc card { [i] -> [j] : 0 <= j <= i < n }")[0]["statements"][0]
        self.assertEqual([case["formula"] for case in part["cases"]], ["i + 1"])

    def test_it_needs_no_program(self):
        self.assertEqual(run(*flags("calc card { [i] : 0 <= i < 10 and i % 3 = 0 }")).stdout, "4\n")

    def test_errors_have_their_place(self):
        for expression, column, message in [
                ("domian", 6, "did you mean `domain`"), ("domain + reads", 13, "does not take a set and a relation"),
                ("dom domain", 6, "does not take a set"), ("(domain", 6, "never closed"),
                ("domain domain", 13, "expected an operator"),
                ("{ [i] : i < q }", 18, "q"), ("{ [i] ", 6, "ends in `}`"), ("flow := reads", 6, "has a meaning"),
                ("domain(reads)", 12, "only a relation"), ("reads^2", 11, "`^-1`"),
                ("{ [i] -> [2i] }^+", 21, "no exact closure"),
                ("(" * 5000, 206, "too deeply"), ("X := card domain", 6, "cannot have a name")]:
            with self.subTest(expression=expression[:20]):
                self.assertRegex(self.failure(1, "heat", f"calc {expression}"), f"1:{column}: .*{re.escape(message)}")
