"""Each way of making an edit, at a person's pace, survives `kill -9`.

A person waits for the screen before the next key. That matters: a preview that has had time to
generate its code is held by another process than the one that made the edit.
"""
import unittest

from support import PLEACH, SAMPLES
from terminal import TerminalCase
from test_explorer import PAIR
from test_interactive import ROWS


class EveryEdit(TerminalCase):
    def setUp(self):
        super().setUp()
        self.write("pair.st", PAIR)

    def previewed(self, terminal, *signs):
        """Waits until the preview has its code."""
        return terminal.until(lambda screen: "preview  ?" in screen.text and "generating" not in screen
                              and all(sign in screen for sign in signs))

    def committed(self, terminal, *signs):
        return terminal.until(lambda screen: "preview  ?" not in screen.text and screen.rows[-1] == " pleach>"
                              and all(sign in screen for sign in signs))

    def history(self, file, *commands):
        reply = self.replies(file, *commands, "history")[-1]
        return reply["revision"], [(each["parent"], each["command"]) for each in reply["revisions"]]

    def assert_restores(self, terminal, file, *commands):
        terminal.kill()
        terminal = self.explore(file)
        terminal.shows("Restore")
        terminal.type("y").shows("restored")
        terminal.enter("save restored.pleach history").shows("saved restored.pleach")
        self.assertEqual(self.history("restored.pleach"), self.history(file, *commands))

    def test_typed_with_a_preview(self):
        terminal = self.explore("matmul")
        self.previewed(terminal.type("tile 32 32 at Sum:i"), "jt += 32")
        self.committed(terminal.press("Enter"), "1 edit")
        self.assert_restores(terminal, "matmul", "tile 32 32 at Sum:i")

    def test_typed_without_a_preview(self):
        terminal = self.explore("matmul")
        self.committed(terminal.paste("tile 8 at Sum:i\n"), "1 edit")
        self.assert_restores(terminal, "matmul", "tile 8 at Sum:i")

    def test_key(self):
        terminal = self.explore("pair.st")
        self.previewed(terminal.press("Tab", "}", "t"), "it += 32")
        self.committed(terminal.press("Enter"), "1 edit")
        self.assert_restores(terminal, "pair.st", "tile 32 at A:i")

    def test_plus(self):
        terminal = self.explore("pair.st")
        self.committed(terminal.enter("tile 32 at A:i"), "1 edit")
        self.committed(terminal.type("+"), "it += 64")
        self.assert_restores(terminal, "pair.st", "tile 32 at A:i", "adjust +")

    def test_menu_of_edits(self):
        terminal = self.explore("pair.st", size=(120, 90))
        terminal.enter("goto B:i").until(lambda screen: screen.selected == "i")
        terminal.press("F2").shows("gist", without="trying")
        chosen = self.previewed(terminal).rows[-1].split("> ")[1]
        self.committed(terminal.press("Enter"), "1 edit")
        self.assert_restores(terminal, "pair.st", f"{chosen} at B:i")

    def test_menu_of_revisions(self):
        terminal = self.explore("pair.st")
        terminal.enter("reverse at B:i", "history").shows("as loaded", "↑↓ choose")
        self.previewed(terminal.press("Up"), "checkout 0")
        self.committed(terminal.press("Enter"), "0 edits")
        self.assert_restores(terminal, "pair.st", "reverse at B:i", "checkout 0")

    def test_hint(self):
        terminal = self.explore("seidel")
        self.previewed(terminal.type("tile 8 8 8 at S:t"), "illegal")
        terminal.press("Enter").shows("hint 1:")
        self.previewed(terminal.type("hint 1"), "it += 8")
        screen = self.committed(terminal.press("Enter"), "3 edits")
        terminal.kill()
        terminal = self.explore("seidel")
        terminal.shows("Restore 3 edits")
        terminal.type("y").until(lambda now: now.content("tree") == screen.content("tree"))

    def test_auto(self):
        terminal = self.explore("matmul")
        self.previewed(terminal.type("auto"), "omp")
        self.committed(terminal.press("Enter"), "omp")
        self.assert_restores(terminal, "matmul", "auto")

    def test_script(self):
        self.write("two.pleach", "tile 4 at A:i\nreverse at B:i\nnonsense\n")
        terminal = self.explore("pair.st")
        terminal.type("source two.pleach").shows("pleach> source two.pleach")
        self.committed(terminal.press("Enter"), "2 edits", "nonsense")
        self.assert_restores(terminal, "pair.st", "tile 4 at A:i", "reverse at B:i")

    def test_undo_and_redo(self):
        for steps, sign in [(["undo 2"], "0 edits"), (["undo 2", "redo"], "1 edit")]:
            with self.subTest(steps):
                edits = ["tile 4 at A:i", "reverse at B:i"]
                file = self.write(f"{len(steps)}.st", PAIR).name
                terminal = self.explore(file)
                self.committed(terminal.enter(*edits), "2 edits")
                for step in steps:
                    self.previewed(terminal.type(step), "pleach> " + step)
                    self.committed(terminal.press("Enter"))
                terminal.shows(sign)
                self.assert_restores(terminal, file, *edits, *steps)

    def test_commands_on_the_command_line(self):
        terminal = self.explore("pair.st", "-e", "tile 4 at A:i", "-i")
        self.assert_restores(terminal, "pair.st", "tile 4 at A:i")

    def test_plain_repl(self):
        terminal = self.start([PLEACH, "--plain", "pair.st"])
        terminal.shows("pleach>")
        terminal.type("tile 4 at A:i").shows("pleach> tile 4 at A:i")
        terminal.press("Enter").shows("now at")
        self.assert_restores(terminal, "pair.st", "tile 4 at A:i")

    def test_tune_in_the_background(self):
        self.write("rows.c", ROWS)
        self.write("cc", f'#!/bin/sh\ncase "$*" in *" -o "*) until [ -e {self.folder}/go ]; do sleep 0.1; done; esac\n'
                         'exec gcc "$@"\n').chmod(0o755)
        terminal = self.explore("rows.c")
        terminal.enter(f"config compiler {self.folder}/cc",
                       "tune n=1024 budget 600 reorder i j at S1:j | unroll {2,4} at S1:j").shows("tune runs")
        self.previewed(terminal.type("mark mine at /"), "// mine")
        self.committed(terminal.press("Enter"), "1 edit")
        self.write("go", "")
        terminal.shows("goes to this result")
        terminal.kill()
        terminal = self.explore("rows.c")
        terminal.shows("Restore 3 edits")
        terminal.type("y").enter("history").shows("mark mine", "reorder i j", "(from 0)", "at n=1024")

    def test_several_files(self):
        """One journal has them all, also one that was saved over."""
        self.write("first.c", ROWS)
        self.write("second.c", ROWS.replace("rows", "more"))
        for reopened in [["first.c", "second.c"], ["first.c"]]:
            with self.subTest(reopened):
                self.write("second.c", ROWS.replace("rows", "more"))
                state = str(self.folder / str(len(reopened)))
                terminal = self.explore("first.c", "second.c", XDG_STATE_HOME=state)
                self.committed(terminal.enter("tile 4 at S1:j", "file second.c"), "second.c · 0 edits")
                terminal.enter("quit").shows("Quit anyway?")
                terminal.type("n").enter("interchange at S1:j", "save second.c").shows("saved second.c")
                self.previewed(terminal.type("tile 8"), "by 8")
                self.committed(terminal.press("Enter"), "2 edits")
                terminal.kill()
                terminal = self.explore(*reopened, XDG_STATE_HOME=state)
                terminal.shows("Restore 3 edits", without="has changed")
                terminal.type("y").shows("second.c · 2 edits", "it∥(by 8)", "i∥ j∥")
                terminal.enter("file first.c").shows("first.c · 1 edit", "jt∥(by 4)")

    def test_lesson(self):
        terminal = self.explore()
        terminal.enter("lesson interchange").shows("Goal 1 of")
        self.previewed(terminal.type("interchange at B:i"), "preview: legal")
        self.committed(terminal.press("Enter"), "Goal 2 of")
        terminal.kill()
        terminal = self.explore()
        terminal.enter("lesson interchange").shows("Restore 1 step of this lesson")
        terminal.type("y").shows("Goal 2 of", without="Restore")
        self.assertEqual(terminal.enter("quit").ends(), 0)
        self.assertEqual(list((self.folder / "state" / "pleach").glob("*.pleach")), [])

    def test_journal_of_the_first_release(self):
        terminal = self.explore("matmul")
        self.committed(terminal.paste("tile 2 at Init:i\n"), "1 edit")
        terminal.kill()
        (journal,) = (self.folder / "state" / "pleach").glob("*.pleach")
        self.assertTrue(journal.name.startswith("e8af0b637a56f5fd-"))
        journal.write_bytes((SAMPLES / "journal-1.pleach").read_bytes())
        terminal = self.explore("matmul")
        terminal.shows("Restore 3 edits", without="has changed")
        terminal.type("y").enter("history").shows("tile 4 at Sum:i", "(from 0)", "mark m at", "2 edits")


if __name__ == "__main__":
    unittest.main()
