"""Seeded random keys, commands, clicks, resizes and interruptions, through tmux.

KEYS=10000 SEEDS=0:1 makes the long run.
"""
import os
import random
import re
import sys
import unittest

from terminal import TerminalCase, eventually, family_of, megabytes_of
from test_explorer import PAIR, TWO_FUNCTIONS, nests

NAMED = ["Up", "Down", "Down", "Down", "Left", "Right", "Tab", "Tab", "Tab", "BTab", "Enter", "Enter", "Enter",
         "Escape", "Escape", "Space", "Home", "End", "NPage", "PPage", "BSpace", "DC", "F1", "F2", "S-Up",
         "S-Down", "S-Right", "C-c", "C-c", "C-l", "C-u", "C-r", "C-w", "C-a", "C-y", "C-_", "C-t", "C-x", "C-g", "C-]", "M-b", "M-d", "M-p", "M-.", "M-3"]
# Without `q` and `y`, and without Ctrl-D, nothing here can quit.
LETTERS = "abcdefghijklmnoprstuvwxzDFGHIJLMNOPRUWZ0123456789+-{}[]<>#./?:'\"é"
COMMANDS = ["tile 4", "tile 2 3", "interchange", "force reverse", "fuse", "distribute", "skew 1 0", "unroll 2",
            "filter n > 2", "guard n > 5", "mark m", "delete", "parallel", "isolate", "undo", "undo", "redo",
            "checkout 0", "checkout 1", "history", "hint", "deps", "info", "code", "diff", "explain", "trace",
            "plot", "plot both", "plot off", "plot off", "region", "load", "lesson", "lesson stop", "clue",
            "help", "verify", "config braces on", "config braces off", "save out.st", "goto /", "goto ..",
            "load seidel discard", "load matmul discard", "load pair.st discard", "load two.c discard",
            "load many.st discard"]


class LongSession(TerminalCase):
    def act(self, terminal, rng):
        """Returns how many keys and commands it has sent."""
        chance = rng.random()
        if chance < 0.03:
            terminal.resize(*rng.choice([(80, 24), (80, 24), (170, 50), (rng.randint(1, 90), rng.randint(1, 30))]))
        elif chance < 0.08:
            terminal.click(rng.randrange(24), rng.randrange(80), rng.choice([0, 0, 2, 64, 65]))
        elif chance < 0.10:
            terminal.paste(rng.choice(COMMANDS) + "\n")
        elif chance < 0.40:
            terminal.press("C-c").type(":").enter(rng.choice(COMMANDS))
        else:
            keys = [rng.choice(NAMED) if rng.random() < 0.6 else hex(ord(rng.choice(LETTERS)))
                    for _ in range(rng.randint(1, 6))]
            terminal.press(*keys)
            return len(keys)
        return 1

    def come_to_rest(self, terminal, word):
        """The explorer still answers, and has only the process that holds the session below it."""
        terminal.resize(100, 30).press("C-c", "C-c", "C-c", "C-c")
        terminal.paste(f"lesson stop\nplot off\nsay {word}\n").shows(f" say {word} ─")
        eventually(lambda: len(family_of(terminal.pid)) <= 3, lambda: terminal.screen().text)
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])

    def test_random_keys(self):
        first, end = map(int, os.environ.get("SEEDS", "0:1").split(":"))
        total = int(os.environ.get("KEYS", 400))
        for name, text in [("pair.st", PAIR), ("two.c", TWO_FUNCTIONS), ("many.st", nests(40))]:
            self.write(name, text)
        # Readline loses a few bytes in some of its searches.
        known = self.write("leaks", "leak:libreadline\n")
        for seed in range(first, end):
            rng = random.Random(seed)
            terminal = self.explore("matmul", size=(80, 24), LSAN_OPTIONS=f"suppressions={known}")
            sent = 0
            while sent < total:
                goal = sent + 200
                while sent < goal:
                    sent += self.act(terminal, rng)
                self.come_to_rest(terminal, f"after{sent}")
                screen = terminal.screen()
                self.assertIsNone(re.search("internal error|Sanitizer|runtime error", screen.text), screen.text)
                if total > 1000:
                    print(f"seed {seed}, {sent} keys: {megabytes_of(terminal.pid):.0f} MB,", screen.rows[0][:50],
                          file=sys.stderr)
            terminal.paste("load prefix discard\nquit\n")
            self.assertEqual(terminal.ends(), 0)
            self.assertEqual(list((self.folder / "state" / "pleach").glob("*~")), [])
            # The next session must not find `quit` among its earlier commands.
            (self.folder / "state" / "pleach" / "history").unlink()


if __name__ == "__main__":
    unittest.main()
