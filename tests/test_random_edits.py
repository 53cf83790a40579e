"""Seeded chains of edits against brute force. SEEDS=FIRST:END in the environment runs others."""
import os
import random
import unittest

from oracle import SIZE, Conversation, Program, Schedule, parse_instance
from support import Case

FIRST, END = map(int, os.environ.get("SEEDS", "0:40").split(":"))


class RandomEdits(Case):
    def each_seed(self, check):
        for seed in range(FIRST, END):
            rng = random.Random(seed)
            program = Program(rng)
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
        self.assertEqual(reply["verdict"], "illegal" if broken else "legal", self.said)
        if broken:
            witness = reply["witness"]
            pair = parse_instance(witness["source"]), parse_instance(witness["sink"])
            self.assertTrue(pair in broken, (pair, self.said))
            self.assertIn((witness["kind"], witness["array"]), dependences[pair], self.said)
            self.assertEqual(witness["parameters"], {"n": SIZE})

    def test_order_verdicts_and_witnesses_agree_with_arithmetic(self):
        def check(rng, program):
            schedule, dependences = Schedule(program), program.dependences()
            codes = [self.ask("code")["code"]]
            for _ in range(4):
                self.check_verdict(self.ask("force " + schedule.random_edit(rng)), schedule, dependences)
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
                if "race" not in witness and "order" not in witness:
                    self.assertFalse(keeps, self.said)
                self.ask("undo")
            self.ask("save edited.st")
            self.assertEqual(self.output("edited.st", "code"), self.ask("code")["code"], self.said)
        self.each_seed(check)

    def test_every_hint_applies_and_keeps_the_dependences(self):
        def check(rng, program):
            dependences = program.dependences()
            target = f"at {rng.choice(program.statements).name}:0"
            hints = self.ask("hint " + target)["hints"]
            for edit in ["tile 2 2", "parallel", "fuse", "interchange", "distribute"]:
                hints += self.replies(self.file, f"{edit} {target}")[-1].get("hints", [])
            for hint in hints:
                for command in hint["commands"]:
                    reply = self.ask(command)
                self.assertEqual(reply["verdict"], "legal", self.said)
                self.assertTrue(self.keeps(self.pleach.trace(), program, dependences), self.said)
                self.ask("checkout 0")
        self.each_seed(check)


if __name__ == "__main__":
    unittest.main()
