"""Seeded chains of edits against brute force. SEEDS=FIRST:END in the environment runs others."""
import itertools
import os
import random
import re
import unittest

from oracle import SIZE, Conversation, Program, Schedule, parse_instance
from support import Case

FIRST, END = map(int, os.environ.get("SEEDS", "0:40").split(":"))


def bands(node):
    """For each band in a tree: which of its loops are parallel, and how many can be tiled."""
    if node["kind"] == "band":
        yield [loop["parallel"] for loop in node["loops"]], node["tileable"] * (node["tileable"] > 1)
    for child in node.get("children", []):
        yield from bands(child)


def size_of(pair):
    return max(pair[0][1] + pair[1][1]) + 1


class RandomEdits(Case):
    def each_seed(self, check, fixes_size=lambda seed: seed % 2 == 0):
        for seed in range(FIRST, END):
            rng = random.Random(seed)
            program = Program(rng, fixes_size(seed))
            self.file = self.write("program.st", program.yaml())
            self.said = []
            self.pleach = Conversation(self.file)
            with self.subTest(seed=seed):
                try:
                    check(rng, program)
                finally:
                    errors = self.pleach.close()
                self.assertEqual([line for line in errors.splitlines() if "is illegal" not in line], [])

    def ask(self, command):
        self.said.append(command)
        reply = self.pleach.ask(command)
        self.assertTrue(reply["ok"], (self.said, reply))
        return reply

    def check_verdict(self, reply, schedule, dependences):
        broken = {pair for pair in dependences if schedule.breaks(*pair)}
        self.assertIn(reply["verdict"], ["illegal"] if broken else ["legal", "illegal"], self.said)
        if reply["verdict"] == "legal":
            return
        program, witness = schedule.program, reply["witness"]
        pair = parse_instance(witness["source"]), parse_instance(witness["sink"])
        self.assertTrue(schedule.of(list(pair)).breaks(*pair), (pair, self.said))
        self.assertIn((witness["kind"], witness["array"]), program.conflicts(*pair), self.said)
        element = witness["array"], tuple(map(int, re.findall(r"-?\d+", witness["element"])))
        self.assertTrue(all(element in [touch[1:] for touch in program.touches(instance)] for instance in pair))
        size = SIZE if program.is_fixed else min(map(size_of, broken), default=max(size_of(pair), SIZE + 1))
        self.assertEqual(witness["parameters"], {"n": size}, self.said)
        self.assertLessEqual(size_of(pair), size, self.said)
        rivals = [a[1] + b[1] for a, b in broken if size_of((a, b)) <= size and (a[0], b[0]) == (pair[0][0], pair[1][0])]
        self.assertEqual(pair[0][1] + pair[1][1], min(rivals, default=pair[0][1] + pair[1][1]), self.said)

    def check_outline(self, schedule, dependences):
        """Where any size is allowed, a dependence may first show at one above SIZE."""
        agrees = self.assertEqual if schedule.program.is_fixed else self.assertLessEqual
        shown = bands(self.ask("tree")["root"])
        for nest, loops in sorted(schedule.parallel.items()):
            depth = 0
            while depth < len(loops):
                flags, tileable = next(shown)
                distances = schedule.distances(dependences, nest, depth)
                for k, flag in enumerate(flags):
                    agrees(flag, not any(d[k] and not any(d[:k]) for d in distances), (nest, depth + k, self.said))
                forward = next((k for k in range(len(flags)) if any(d[k] < 0 for d in distances)), len(flags))
                agrees(tileable, forward if forward > 1 else 0, (nest, depth, self.said))
                depth += len(flags)
        self.assertEqual(list(shown), [], self.said)

    def check_directions(self):
        for row in self.ask("deps")["dependences"]:
            first = next((entry for entry in row["distance"].strip("()").split(", ") if entry != "0"), "")
            self.assertRegex(first, "^$" if not row["carrier"] else r"^(-|\+|-?[1-9]\d*)$" if row["broken"]
                             else r"^(\+|[1-9]\d*)$", (row, self.said))

    def test_order_verdicts_and_witnesses_agree_with_arithmetic(self):
        def check(rng, program):
            schedule, dependences = Schedule(program), program.dependences()
            codes = [self.ask("code")["code"]]
            for _ in range(4):
                self.check_verdict(self.ask("force " + schedule.random_edit(rng.random())), schedule, dependences)
                self.check_outline(schedule, dependences)
                self.check_directions()
                trace = self.pleach.trace()
                self.assertEqual(sorted(trace), sorted(schedule.loops), self.said)
                self.assertEqual([schedule.time(i) for i in trace],
                                 [schedule.time(i) for i in schedule.order()], self.said)
                codes.append(self.ask("code")["code"])
            self.ask("save edited.st")
            self.ask("save edits.pleach")
            self.assertEqual(self.output("edited.st", "code"), codes[-1], self.said)
            self.assertEqual(self.output("edits.pleach", "code", "assert equal edited.st"), codes[-1])
            for code in reversed(codes[:-1]):
                self.ask("undo")
                reply = self.ask("code")
                self.assertEqual((reply["code"], reply["generated"]), (code, 0), self.said)
        self.each_seed(check)

    def keeps(self, trace, program, dependences):
        position = {instance: k for k, instance in enumerate(trace)}
        return (sorted(trace) == sorted(Schedule(program).loops)
                and all(position[first] < position[second] for first, second in dependences))

    def test_structural_edits_are_judged_by_the_order_that_runs(self):
        edits = ["distribute", "fuse", "filter i < 2", "filter i % 2 == 0", "guard i > 1", "guard n > 2",
                 "filter only i < 3", "guard only i < 9", "split", "join", "group", "delete", "splice",
                 "order 1 0", "tile 2", "tile 2 2", "isolate", "unroll 2", "unroll", "jam 2", "mark m",
                 "interchange", "skew 1 0", "reverse", "shift 1", "sequence", "wavefront", "separate"]

        def check(rng, program):
            dependences = program.dependences()
            done = []
            for _ in range(6):
                statement = rng.choice(program.statements)
                command = f"{rng.choice(edits)} at {statement.name}:{rng.randrange(statement.depth)}"
                replies = self.replies(self.file, *done, "force " + command, "check")
                if not replies[-1]["ok"]:
                    self.assertNotIn("isl cannot", replies[-1]["error"], done + [command])
                    continue
                self.ask("force " + command)
                keeps = self.keeps(self.pleach.trace(), program, dependences)
                witness = replies[-1].get("witness", {}).get("text", "")
                if not witness:
                    self.assertTrue(keeps, self.said)
                    done.append(command)
                    continue
                if "race" not in witness and "order" not in witness and replies[-1]["witness"]["parameters"]["n"] <= SIZE:
                    self.assertFalse(keeps, self.said)
                self.ask("undo")
            self.ask("save edited.st")
            self.assertEqual(self.output("edited.st", "code"), self.ask("code")["code"], self.said)
        self.each_seed(check)

    def follow(self, hint, program, dependences, revision):
        for command in hint["commands"]:
            reply = self.ask(command)
        self.assertEqual(reply["verdict"], "legal", self.said)
        self.assertTrue(self.keeps(self.pleach.trace(), program, dependences), self.said)
        promise = re.search(r"from (\w+) to \w+ can be tiled|inside (\w+), for a perfect nest that can", hint["purpose"])
        if promise:
            self.ask(f"tile 2 2 at {promise[1] or promise[2]}")
        self.ask(f"checkout {revision}")

    def test_every_hint_applies_and_keeps_the_dependences(self):
        def check(rng, program):
            dependences, schedule = program.dependences(), Schedule(program)
            edits = ["force " + schedule.random_edit(rng.random()) for _ in range(rng.choice([0, 0, 1, 2]))]
            for edit in edits:
                self.ask(edit)
            statement = rng.choice(program.statements)
            target = f"at {statement.name}:{rng.choice([0, 0, statement.depth - 1])}"
            hints = self.ask("hint " + target)["hints"]
            for edit in rng.sample(["tile 2 2", "parallel", "vectorize", "fuse", "fuse 2", "interchange", "distribute"], 4):
                hints += self.replies(self.file, *edits, f"{edit} {target}")[-1].get("hints", [])
            for hint in hints:
                self.follow(hint, program, dependences, len(edits))
        self.each_seed(check)

    def assert_way_out(self, edit, words):
        reply = self.replies(self.file, edit)[-1]
        self.assertTrue(reply["ok"] or any(re.search(words, " ".join(hint["commands"])) for hint in reply["hints"]), reply)

    def test_a_hint_is_offered_where_a_search_finds_one(self):
        def check(_, program):
            dependences, schedule = program.dependences(), Schedule(program)
            last = program.statements[-1]
            distances = schedule.distances(dependences, last.nest, 0)
            if last.depth > 1 and any(all(d[1] + f * d[0] >= 0 for d in distances) for f in range(SIZE)):
                self.assert_way_out(f"tile 2 2 at {last.name}:0", "skew|shift")
            if any(not any(d[k] for d in distances) for k in range(1, last.depth)):
                self.assert_way_out(f"parallel at {last.name}:0", "interchange|reorder")
            if last.depth > 1 and all(min(d[:2]) >= 0 for d in distances):
                self.assert_way_out(f"parallel at {last.name}:0", "parallel|wavefront")
            if last.nest > 0:
                self.assert_way_out("fuse at S1:0", "shift")
            members = [s.name for s in program.statements if s.nest == last.nest]
            if not set(itertools.permutations(members)) <= {(a[0], b[0]) for a, b in dependences} and len(members) > 1:
                self.assert_way_out(f"distribute at {last.name}:0", "distribute")
        self.each_seed(check, lambda _: True)


class Found(Case):
    """What seeds beyond the usual ones have found."""

    def test_a_loop_whose_only_bound_is_on_a_local_variable(self):
        value = "3*floor(i/2) + floor(i/4)"
        path = self.write("local.st", f"""
domain: "[n] -> {{ A[i] : 0 <= i < n and i mod 2 = 0; B[i] : 0 <= i < n }}"
child:
  context: "[n] -> {{ [] : n = 4 }}"
  child:
    schedule: "[{{ A[i] -> [{value}]; B[i] -> [{value}] }}]"
    child: {{ sequence: [{{ filter: "{{ A[i] }}" }}, {{ filter: "{{ B[i] }}" }}] }}
""")
        self.assertEqual(self.output(path, "trace n=4").split(), "A[0] B[0] B[1] A[2] B[2] B[3]".split())

    def test_a_group_in_a_loop_that_nothing_reaches(self):
        edits = ["filter i % 2 == 0 at S:i", "group at S:j", "filter i % 2 == 0 at S:i"]
        self.assertEqual(self.output("transpose", *edits, "trace n=2").splitlines(),
                         ["S[0, 0]", "S[0, 1]", "S[1, 0]", "S[1, 1]"])


if __name__ == "__main__":
    unittest.main()
