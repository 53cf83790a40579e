"""Random C nests and random accepted edits compute what the originals do, under sanitizers.

SEEDS=FIRST:END in the environment runs other seeds, each a file of several nests.
KEEP=FOLDER keeps their files.
"""
import os
import pty
import random
import re
import shutil
import subprocess
import threading
import unittest

from application_nests import HELPERS, ApplicationNest
from compiled import printed_by
from nests import Nest, program
from support import PLEACH, Case

QUICK_SEEDS = 5
FIRST, END = map(int, os.environ.get("SEEDS", f"0:{QUICK_SEEDS}").split(":"))
NESTS_IN_FILE = 6
ATTEMPTS = 9


class RandomC(Case):
    def type_at_prompt(self, file, commands):
        """At a terminal, a refused edit does not end the session."""
        ours, theirs = pty.openpty()
        with subprocess.Popen([PLEACH, "--plain", file], stdin=theirs, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, cwd=self.folder, text=True,
                              env={**os.environ, "TERM": "dumb", "XDG_STATE_HOME": str(self.folder)}) as process:
            threading.Thread(target=os.write, args=(ours, "\n".join([*commands, "quit\n"]).encode())).start()
            said = process.communicate(timeout=900)[0]
        os.close(ours)
        os.close(theirs)
        self.assertEqual(process.returncode, 0, said)
        return said

    def check_seed(self, seed, kind=Nest, helpers=""):
        rng = random.Random(seed)
        nests = [kind(rng, f"nest{k}") for k in range(NESTS_IN_FILE)]
        (self.folder / "saved.c").unlink(missing_ok=True)
        source = self.write("source.c", program(nests, helpers))
        commands = ["config time-limit 2"]
        for nest in nests:
            commands += [f"region {nest.name}", *(nest.edit() for _ in range(ATTEMPTS))]
        said = self.type_at_prompt(source, [*commands, "config time-limit 0", "save edits.pleach", "save saved.c"])
        if os.environ.get("KEEP"):
            self.write("said.txt", said)
            shutil.copytree(self.folder, f"{os.environ['KEEP']}/{seed}", dirs_exist_ok=True)
        self.assertEqual(re.findall(".*(?:isl cannot|isl failed|cannot print|internal error|Sanitizer|runtime error|CRITICAL).*\n.*", said), [])
        edits = (self.folder / "edits.pleach").read_text()
        expected, actual = printed_by(source, "-w"), printed_by(self.folder / "saved.c")
        self.assertEqual({was.split()[0] for was, now in zip(expected, actual, strict=True) if was != now}, set(), edits)
        return [line.split()[0] for line in edits.splitlines() if " at " in line]

    def test_accepted_edits_keep_the_results(self):
        accepted = []
        # Seed 5009 reads a local variable in a branch that is never taken.
        for seed in [*range(FIRST, END), 5009]:
            with self.subTest(seed=seed):
                accepted += self.check_seed(seed)
        print(f"{(END - FIRST + 1) * NESTS_IN_FILE} nests, {len(accepted)} accepted edits")
        if END - FIRST >= QUICK_SEEDS:
            self.assertLessEqual({"tile", "jam", "pack", "vectorize", "parallel"}, set(accepted))

    def test_edits_of_nests_like_those_of_applications_keep_the_results(self):
        accepted = []
        for seed in range(FIRST, END):
            with self.subTest(seed=seed):
                accepted += self.check_seed(seed, ApplicationNest, HELPERS)
        print(f"{(END - FIRST) * NESTS_IN_FILE} nests, {len(accepted)} accepted edits")
        if END - FIRST >= QUICK_SEEDS:
            self.assertLessEqual({"inline", "peel", "tile"}, set(accepted))


if __name__ == "__main__":
    unittest.main()
