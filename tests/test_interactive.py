"""What both fronts promise: no lost work, jobs that end alone, and a terminal that is given back."""
import os
import re
import signal
import unittest

from support import PLEACH, RELEASE
from terminal import TerminalCase, eventually, family_of
from test_explorer import PAIR

ROWS = """\
void rows(int n, double a[n][n], double b[n][n]) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      a[i][j] += b[i][j];
}
"""

MAIN = """\
#include <stdio.h>
static double a[600][600], b[600][600];
int main(void) {
  for (int round = 0; round < 20; round++)
    rows(600, a, b);
  printf("%g\\n", a[1][2]);
}
"""


def endless(count=24):
    """Separating these boxes takes isl a time that is exponential in their number."""
    parameters = ", ".join(f"{letter}{k}" for k in range(count) for letter in "abcd")
    domain = "; ".join(f"S{k}[i, j] : a{k} <= i < b{k} and c{k} <= j < d{k}" for k in range(count))
    loops = ", ".join("{ " + "; ".join(f"S{k}[i, j] -> [{x}]" for k in range(count)) + " }" for x in "ij")
    return (f'domain: "[{parameters}] -> {{ {domain} }}"\nchild:\n  schedule: "[{loops}]"\n'
            f'  options: "{{ separate[x] }}"\n')


class Journals(TerminalCase):
    def setUp(self):
        super().setUp()
        self.write("pair.st", PAIR)

    def journals(self):
        return sorted((self.folder / "state" / "pleach").glob("*.pleach*"))

    def edited(self, *commands, file="pair.st"):
        terminal = self.explore(file)
        terminal.enter(*commands, "say done").shows(" say done ─")
        return terminal

    def test_whole_history_is_restored_after_a_kill(self):
        commands = ["tile 4 at A:i", "undo", "reverse at B:i", "shift 2 at A:j", "undo"]
        self.edited(*commands).kill()
        terminal = self.explore("pair.st")
        terminal.shows("Restore 3 edits")
        terminal.type("y").shows("restored")
        self.agrees(terminal, "pair.st", *commands)
        terminal.kill()
        terminal = self.explore("pair.st")
        terminal.shows("Restore 3 edits")
        terminal.type("y").enter("save all.pleach history", "quit").ends()
        self.assertEqual(self.output("all.pleach", "history"), self.output("pair.st", *commands, "history"))
        self.assertEqual(self.journals(), [])

    def test_hang_up_and_the_plain_repl(self):
        self.edited("tile 4 at A:i").close()
        os.symlink("pair.st", self.folder / "link.st")
        terminal = self.start([PLEACH, "--plain", "link.st"])
        terminal.shows("Restore 1 edit")
        terminal.enter("y", "code").shows("it += 4")

    def test_offer_can_wait_or_be_declined(self):
        self.edited("tile 4 at A:i").kill(signal.SIGTERM)
        terminal = self.explore("pair.st")
        terminal.shows("Restore 1 edit")
        terminal.enter("quit").ends()
        terminal = self.explore("pair.st")
        terminal.shows("Restore 1 edit")
        terminal.type("n").enter("quit").ends()
        self.assertEqual(self.journals(), [])

    def test_two_sessions_on_one_file(self):
        first = self.edited("tile 4 at A:i")
        second = self.explore("pair.st")
        self.assertNotIn("Restore", second.shows("B(i)"))
        second.enter("tile 8 at A:i", "reverse at B:i").shows("2 edits")
        third = self.edited("tile 16 at A:i", "save other.st")
        third.enter("quit").ends()
        first.kill()
        second.kill()
        for question, code in [("Restore 2 edits", "it += 8"), ("Restore 1 edit", "it += 4")]:
            terminal = self.explore("pair.st")
            terminal.shows(question)
            terminal.type("y").shows(code)

    def test_changed_file_fails_at_the_first_command_that_does_not_fit(self):
        self.edited("tile 4 at A:i", "reverse at B:i").kill()
        self.write("pair.st", PAIR.replace("B[", "D["))
        terminal = self.explore("pair.st")
        terminal.shows("the file has changed since")
        terminal.type("y").shows("reverse at B:i", "^", "1 edit")
        terminal.enter("quit").shows("Quit anyway?")
        terminal.type("y").ends()
        self.assertIn("reverse at B:i", self.journals()[0].read_text())

    def test_history_outlives_a_save_over_the_input(self):
        self.edited("tile 4 at A:i", "save pair.st", "reverse at B:i").kill()
        terminal = self.explore("pair.st")
        terminal.shows("Restore 2 edits")
        terminal.type("y").enter("checkout 0").shows("0 edits", "B(i);", without="it += 4")

    def test_later_format_is_refused_and_kept(self):
        self.edited("tile 4 at A:i").kill()
        journal = self.journals()[0]
        journal.write_text(journal.read_text().replace("script 1", "script 99"))
        terminal = self.explore("pair.st")
        terminal.shows("Restore")
        terminal.type("y").shows("a later pleach", "0 edits")
        terminal.enter("quit").ends()
        self.assertTrue(journal.exists())

    def test_journal_that_cannot_grow_keeps_what_it_has(self):
        terminal = self.start(["prlimit", "--fsize=1000", PLEACH, "pair.st"])
        terminal.shows("0 edits")
        terminal.enter("tile 4 at A:i", "reverse at B:i", "mark " + "x" * 900, "mark y at /")
        terminal.shows("cannot write the journal", "4 edits", "no journal")
        terminal.kill()
        terminal = self.explore("pair.st")
        terminal.shows("Restore 2 edits")
        terminal.type("y").shows("it += 4")

    def test_own_file_is_protected_while_a_lesson_waits(self):
        terminal = self.edited("lesson fusion", "load pair.st", "tile 4 at A:i")
        terminal.enter("quit").shows("Quit anyway?")
        terminal.kill()
        self.explore("pair.st").shows("Restore 1 edit")

    def test_quitting_and_loading_protect_edits(self):
        terminal = self.edited("tile 4 at A:i")
        terminal.enter("load matmul").shows("unsaved edits", "pair.st · 1 edit")
        terminal.press("Tab", "q").shows("Quit anyway?")
        terminal.type("n").shows("1 edit", without="Quit anyway?")
        terminal.press("C-d").shows("Quit anyway?")
        self.assertEqual(terminal.type("y").ends(), 0)
        self.assertEqual(self.journals(), [])


class Jobs(TerminalCase):
    def test_generation_is_cancelled_and_the_session_kept(self):
        terminal = self.explore(self.write("endless.st", endless()))
        terminal.shows("S0 … S23", "generating")
        terminal.press("Tab", "Down").until(lambda screen: screen.selected.startswith("i"))
        terminal.press("C-c").shows("cancelled", "stopped")
        eventually(lambda: len(family_of(terminal.pid)) == 2, lambda: "the job still runs")
        terminal.enter(":code").shows("Ctrl-C stops")
        terminal.press("C-c").shows(" code ───────────────────", without="Ctrl-C stops")
        terminal.enter("tile 4").shows("1 edit", "generating")
        terminal.kill()

    def test_job_ends_alone_at_a_limit(self):
        file = self.write("endless.st", endless())
        for setting in ["time-limit", "memory-limit"]:
            terminal = self.explore(file)
            terminal.shows("generating")
            terminal.press("C-c").shows("cancelled")
            terminal.enter(f"config {setting} 1", "say done").shows(" say done ─")
            terminal.press("C-l").shows(f"`config {setting}` allows")
            terminal.enter(f"config {setting} 0", "mark alive at /").shows("mark alive", "1 edit")

    def test_killed_job_leaves_the_session(self):
        terminal = self.explore(self.write("endless.st", endless()))
        terminal.shows("isl has worked")
        os.kill(family_of(terminal.pid)[-1], signal.SIGKILL)
        terminal.shows("was killed")
        terminal.enter("mark alive at /").shows("mark alive", "1 edit")

    def test_crash_is_told_from_lack_of_memory(self):
        terminal = self.start([RELEASE, str(self.write("endless.st", endless()))])
        terminal.shows("isl has worked")
        os.kill(family_of(terminal.pid)[-1], signal.SIGSEGV)
        terminal.shows("segmentation fault", without="memory")
        terminal.enter("mark alive at /").shows("mark alive", "1 edit")

    def test_search_of_all_regions_shows_progress_and_can_be_stopped(self):
        terminal = self.explore(self.write("whole.c", ROWS + MAIN))
        terminal.enter("tune all budget 600").shows("rows, line", "Ctrl-C stops")
        terminal.until(lambda screen: re.search(r"[1-9]\d* tried", screen.text))
        terminal.enter("say next").shows("1 waiting")
        terminal.press("C-c").shows("region share speed-up reason", "interrupted", without="Ctrl-C")

    def gated_compiler(self):
        """A compiler that makes no program until the file `go` is there."""
        self.write("rows.c", ROWS)
        self.write("cc", f'#!/bin/sh\ncase "$*" in *" -o "*) until [ -e {self.folder}/go ]; do sleep 0.1; done; esac\n'
                         'exec gcc "$@"\n').chmod(0o755)
        return f"config compiler {self.folder}/cc"

    def test_compiler_is_not_started_while_it_is_typed(self):
        self.write("cc", f'#!/bin/sh\n: > {self.folder}/started\nexec gcc "$@"\n').chmod(0o755)
        terminal = self.explore(self.write("rows.c", ROWS), size=(200, 30))
        line = f"config compiler {self.folder}/cc"
        terminal.type(line).shows(line, "Show the settings")
        for spaces in range(1, 20):
            terminal.type(" ")
            eventually(lambda: int(terminal.ask("cursor_x")) == len(f" pleach> {line}") + spaces, lambda: "no echo")
        self.assertFalse((self.folder / "started").exists())
        terminal.enter("", "say done").shows(" say done ─")
        self.assertTrue((self.folder / "started").exists())

    def test_bench_runs_in_the_background(self):
        compiler = self.gated_compiler()
        terminal = self.explore("rows.c")
        terminal.enter(compiler, "bench n=50").shows("bench runs")
        terminal.enter("interchange at S1:j").shows("1 edit", "bench runs")
        self.write("go", "")
        terminal.shows("speed-up", "1 edit", without="bench runs")
        terminal.kill()
        terminal = self.explore("rows.c")
        terminal.shows("Restore")
        terminal.type("y").enter("history").until(lambda screen: re.search("as loaded .* at n=50", screen.text))

    def test_tune_comes_back_as_a_branch(self):
        compiler = self.gated_compiler()
        terminal = self.explore("rows.c")
        terminal.enter(compiler, "tune n=1024 budget 600 reorder i j at S1:j | unroll {2,4} at S1:j").shows("tune runs")
        terminal.enter("mark mine at /").shows("1 edit", "tune runs")
        self.write("go", "")
        terminal.shows("`checkout 3` goes to this result", "mark mine")
        terminal.enter("checkout 3", "history").shows("2 edits", "reorder i j", "(from 0)", "at n=1024")

    def test_interrupted_tune_keeps_its_best(self):
        self.write("rows.c", ROWS)
        terminal = self.explore("rows.c")
        terminal.enter("tune n=1024 budget 600 reorder i j at S1:j | tile {2..999}").shows("tune runs")
        terminal.until(lambda screen: any(f" {count} tried" in screen for count in range(2, 999)))
        terminal.press("C-c").shows("2 edits", without="tune runs")

    def test_quitting_ends_a_background_job_and_its_files(self):
        compiler = self.gated_compiler()
        terminal = self.explore("rows.c")
        terminal.enter(compiler, "verify").shows("verify runs")
        terminal.enter("quit").shows("`verify` still runs")
        self.assertEqual(terminal.type("y").ends(), 0)
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])


class Terminals(TerminalCase):
    def shell(self):
        terminal = self.start(["bash", "--norc", "--noediting"], PS1="$ ", HISTFILE=os.devnull)
        terminal.enter("ulimit -c 0; stty -g > modes", f"{PLEACH} matmul").shows("c[i][j] = 0")
        return terminal

    def assert_given_back(self, terminal):
        eventually(lambda: terminal.ask("alternate_on") == "0", lambda: terminal.screen().text)
        terminal.until(lambda screen: screen.text.rstrip().endswith("$"))
        self.assertEqual([terminal.ask(flag) for flag in ("mouse_any_flag", "keypad_flag", "cursor_flag")],
                         ["0", "0", "1"])
        terminal.paste("stty -g | cmp - modes && echo same $((6 * 7))\n").shows("same 42")

    def test_suspend_and_continue(self):
        terminal = self.shell()
        terminal.type("tile 4 at Sum:i").press("C-z")
        self.assert_given_back(terminal)
        terminal.resize(100, 20).enter("fg").shows("pleach> tile 4 at Sum:i")
        terminal.press("Enter").shows("1 edit")
        self.agrees(terminal, "matmul", "tile 4 at Sum:i")
        self.assertEqual(terminal.ask("mouse_any_flag"), "1")

    def test_signals_give_the_terminal_back(self):
        for number in [signal.SIGHUP, signal.SIGTERM, signal.SIGABRT, signal.SIGTSTP]:
            with self.subTest(number.name):
                terminal = self.shell()
                os.kill(family_of(terminal.pid)[1], number)
                self.assert_given_back(terminal)

    def test_bad_file_is_reported_outside_the_explorer(self):
        self.write("bad.st", "domain: 1\n")
        terminal = self.start([PLEACH, "bad.st"])
        self.assertEqual(terminal.ends(), 1)
        self.assertIn("bad.st:1:9:", terminal.screen("-S", "-9"))

    def test_valgrind_finds_nothing_at_the_keyboard(self):
        terminal = self.start(["valgrind", "--quiet", "--leak-check=full", "--child-silent-after-fork=yes",
                               "--error-exitcode=9", "--log-file=report", RELEASE, "prefix"])
        terminal.shows("0 edits")
        terminal.enter("tile 4 at S:i", "history").shows("as loaded", "it += 4")
        terminal.press("Escape").shows("Tab tree", without="as loaded")
        terminal.type("und\t\r").shows("0 edits")
        terminal.type("\t/i\r?").shows("next band")
        status = terminal.type("q").ends()
        self.assertEqual(status, 0, (self.folder / "report").read_text())


class Plain(TerminalCase):
    def test_conversation(self):
        terminal = self.start([PLEACH, "--plain", "seidel"], size=(100, 60))
        terminal.shows("seidel · 0 edits", "pleach>")
        terminal.type("interch\t").shows("pleach> interchange")
        terminal.press("C-c").enter("tile 8 8 8 at S:t").shows("illegal", "hint 1:")
        terminal.paste("history\nhint 1").press("Enter").shows("as loaded", "j is innermost", "now at S:tt")
        terminal.enter("tree").shows("tt(by 8) it(t + i by 8)")
        self.assertEqual(terminal.ask("alternate_on"), "0")
        terminal.press("C-d").shows("Quit anyway? (y/n)")
        self.assertEqual(terminal.enter("y").ends(), 0)

    def test_prompt_stays_on_the_terminal_when_output_is_a_file(self):
        terminal = self.start(["sh", "-c", '"$0" prefix > printed', PLEACH])
        terminal.shows("pleach>")
        terminal.enter("code", "quit").ends()
        printed = (self.folder / "printed").read_text()
        self.assertIn(self.output("prefix", "code"), printed)
        self.assertNotIn("pleach>", printed)

    def test_dumb_terminal_gets_no_escapes_and_a_job_is_cancelled(self):
        terminal = self.start([PLEACH, str(self.write("endless.st", endless()))], TERM="dumb")
        terminal.shows("pleach>")
        terminal.enter("code")
        eventually(lambda: len(family_of(terminal.pid)) > 2, lambda: "the job does not start")
        terminal.press("C-c").shows("cancelled")
        terminal.enter("tree").shows("S0 … S23")
        self.assertNotIn("\033", terminal.screen("-e").text)
        self.assertEqual(terminal.enter("q").ends(), 0)

    def test_line_is_dropped_in_any_state_of_readline(self):
        states = [["C-r"], ["C-r", "s"], ["C-r", "z"], ["Up"], ["Up", "x"], ["Up", "x", "C-r", "a"], ["M-p", "s"],
                  ["C-x"], ["C-r", "C-x", "C-k"], ["C-r", "M-z"], ["M-3"], ["C-]"], ["C-r", "C-g"], ["C-r", "Left"], ["C-r", "s", "Down", "C-r"]]
        for options in [["--plain"], []]:
            terminal = self.start([PLEACH, *options, "prefix"])
            terminal.shows("0 edits")
            terminal.enter("say first").shows("first")
            for number, keys in enumerate(states):
                with self.subTest(options=options, keys=keys):
                    before = terminal.type(f"tile {number + 2}").shows(f"tile {number + 2}").text
                    terminal.press(*keys, "C-c").until(
                        lambda screen: screen.text != before and screen.text.rstrip().endswith("pleach>"))
                    terminal.enter(f"say done{number} $$$$").shows(f"done{number} $$", without="1 edit")
            self.assertEqual(terminal.enter("quit").ends(), 0)

    def test_commands_first_then_the_explorer(self):
        terminal = self.explore("matmul", "-e", "tile 4 at Sum:j", "-i")
        self.assertEqual(self.agrees(terminal, "matmul", "tile 4 at Sum:j").selected, "jt∥(by 4)")


if __name__ == "__main__":
    unittest.main()
