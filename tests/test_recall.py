"""A session that has judged many edits takes short cuts. A new one does not, and the two must agree."""

import os
import random
import sys
import warnings

from support import PLEACH, ROOT, SAMPLES, Case

sys.path.insert(0, str(ROOT / "python"))
import pleach  # noqa: E402

FILES = ["seidel", "fusion", "triangle", "mirror", "mixed", "matmul", SAMPLES / "search.pet", SAMPLES / "pipeline.sc",
         ROOT / "tests/kernels/elimination.c", "temporary.c"]
VALUES = {"size": [2, 3, 8], "factor": [1, 2], "amount": [-2, 1], "count": [2]}
FIRST, END = map(int, os.environ.get("SEEDS", "0:10").split(":"))


def outcome(session, command):
    """The verdict, and the size of the witness."""
    try:
        return session.run(command).verdict, None
    except pleach.Illegal as refusal:
        return "illegal", sum(map(abs, refusal.witness.parameters.values()))


class Recall(Case):
    def test_verdicts_and_the_sizes_of_witnesses_agree(self):
        warnings.simplefilter("ignore", pleach.Notice)
        verdicts = set()
        for seed in range(FIRST, END):
            chance, file = random.Random(seed), FILES[seed % len(FILES)]
            with pleach.open(file, program=PLEACH) as warm, pleach.Session(program=PLEACH) as cold:
                line = []
                for _ in range(24):
                    move = chance.choice(warm.moves())
                    values = [chance.choice(VALUES[each.name]) for each in move.parameters]
                    values = [-1 if move.edit == "skew" and chance.random() < 0.3 else value for value in values]
                    command = move.with_values(*values)
                    cold.load(file)
                    for earlier in line:
                        cold.run(earlier)
                    found = outcome(warm, command)
                    self.assertEqual(found, outcome(cold, command), (file, line, command))
                    verdicts.add(found[0])
                    line += [command] * (found[0] != "illegal")
                    if len(line) == 4:
                        warm.checkout(0)
                        line = []
        self.assertEqual(verdicts, {"legal", "illegal"})
