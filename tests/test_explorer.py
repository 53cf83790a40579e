"""The explorer in tmux: keys go in, and screens are compared."""
import os
import random
import re
import unittest

from support import PLEACH
from terminal import TerminalCase

PAIR = """\
domain: "[n] -> { A[i, j] : 0 <= i, j < n; B[i] : 0 <= i < n; C[] }"
child:
  sequence:
  - filter: "{ C[] }"
  - filter: "{ A[i, j] }"
    child:
      schedule: "[{ A[i, j] -> [i] }, { A[i, j] -> [j] }]"
  - filter: "{ B[i] }"
    child:
      mark: "last"
      child:
        schedule: "[{ B[i] -> [i] }]"
"""

TWO_FUNCTIONS = """\
void clear(int n, double a[n]) {
  for (int i = 0; i < n; i++)
    a[i] = 0;
}

void add(int n, double b[n][n]) {
  for (int r = 0; r < n; r++)
    for (int c = 0; c < n; c++)
      b[r][c] += 1;
}
"""


def nests(count):
    """A sequence of nests, each of which reads what the one before wrote."""
    def union(pattern):
        return "[n] -> { " + "; ".join(pattern.format(k=k, last=k - 1) for k in range(1, count + 1)) + " }"
    children = "".join(f'  - filter: "{{ S{k}[i, j] }}"\n    child:\n      schedule: '
                       f'"[{{ S{k}[i, j] -> [i] }}, {{ S{k}[i, j] -> [j] }}]"\n' for k in range(1, count + 1))
    return (f'domain: "{union("S{k}[i, j] : 0 <= i < n and 0 <= j < n")}"\nchild:\n  sequence:\n{children}'
            f'reads: "{union("S{k}[i, j] -> a{last}[i, j]")}"\nwrites: "{union("S{k}[i, j] -> a{k}[i]")}"\n')


class Panes(TerminalCase):
    def setUp(self):
        super().setUp()
        self.write("pair.st", PAIR)

    def test_main_job_at_80_by_24(self):
        terminal = self.explore("pair.st", size=(80, 24))
        terminal.press("Tab", "}").type("tile 32")
        terminal.shows("preview: unknown", "it += 32", "0 edits")
        screen = terminal.press("Enter").until(
            lambda screen: "1 edit" in screen and screen.marked("code", "+") and "generating" not in screen)
        self.assertEqual(screen.rows, [
            " pair.st · 1 edit · unknown                                     unsaved  ? help",
            " tree ──────────────────┬ code ─────────────────────────────────────────────────",
            "  domain A B C          │  C();",
            "  └ sequence            │+▌for (int it = 0; it < n; it += 32)",
            "    ├ C                 │+▌  for (int i = it; i <= min(n - 1, it + 31); i++)",
            "▸   ├ A: it(by 32)      │ ▌    for (int j = 0; j < n; j++)",
            "    │ └ i j             │ ▌      A(i, j);",
            "    └ B                 │  // last",
            "      └ mark last       │  for (int i = 0; i < n; i++)",
            "        └ i             │    B(i);",
            *["                        │"] * 11,
            "────────────────────────┴───────────────────────────────────────────────────────",
            " unknown · there are no dependences to check",
            " pleach>"])
        terminal.enter("save tiled.st", "save tiled.pleach", "undo")
        self.agrees(terminal, "pair.st")
        self.assertEqual(terminal.enter("quit").ends(), 0)
        tiled = self.output("pair.st", "tile 32 at A:i", "code")
        self.assertEqual(self.output("tiled.st", "code"), tiled)
        self.assertEqual(self.output("tiled.pleach", "code"), tiled)

    def test_selection_follows_from_either_side(self):
        terminal = self.explore("pair.st")
        terminal.shows("B(i)")
        terminal.press("Tab", "Down", "Down", "Down", "Right")
        terminal.until(lambda screen: screen.selected == "A: i j"
                       and screen.marked("code", "▌") == ["for (int j = 0; j < n; j++)", "A(i, j);"])
        terminal.press("Tab", "End", "Up")
        terminal.until(lambda screen: screen.selected == "i"
                       and screen.marked("code", "▌") == ["for (int i = 0; i < n; i++)", "B(i);"])
        terminal.type(":").enter("reverse")
        self.agrees(terminal, "pair.st", "reverse at B:i")

    def test_cursor_moves_from_the_prompt_and_the_preview_follows(self):
        terminal = self.explore("pair.st")
        terminal.enter("goto A:i").type("tile 4").shows("it += 4")
        terminal.press("S-Right").shows("jt += 4", without="it += 4")
        terminal.press("Escape").shows("0 edits", without="+= 4")

    def test_keys_preview_their_edit_and_are_saved_as_commands(self):
        terminal = self.explore("pair.st")
        terminal.press("Tab", "}", "r").shows("Enter applies", "0 edits")
        for keys, sign in [("x\r", "A: j i"), ("t8\r", "+= 8"), ("++", "after `tile 32 at A:j`"), ("-", "+= 16"), ("u", "1 edit"),
                           ("R", "2 edits"), ("mhot\r", "3 edits")]:
            terminal.type(keys).shows(sign, without="preview  ?")
        self.agrees(terminal, "pair.st", "interchange at A:i", "tile 16", "mark hot")
        terminal.type(":save keys.pleach\r").shows("saved keys.pleach")
        self.assertEqual((self.folder / "keys.pleach").read_text().splitlines()[2:],
                         ["interchange at A:i", "tile 16 at A:j", "mark hot at A:jt"])

    def test_menu_lists_what_applies(self):
        terminal = self.explore("pair.st", size=(120, 90))
        terminal.enter("goto B:i").until(lambda screen: screen.selected == "i")
        screen = terminal.press("F2").shows("tile 32", "reverse", "gist", "preview:", without="trying")
        self.assertNotIn("interchange", screen)
        self.assertNotIn("fuse", screen)
        chosen = terminal.press("Down").until(lambda now: now.rows[-1] != screen.rows[-1]
                                              and "preview:" in now).rows[-1].split("> ")[1]
        terminal.press("Enter").shows("1 edit")
        self.agrees(terminal, "pair.st", "goto B:i", chosen)

    def test_history_is_a_menu_that_previews(self):
        terminal = self.explore("pair.st")
        terminal.enter("tile 4 at A:i", "undo", "tile 8 at B:i", "history").shows("(from 0)")
        terminal.press("Up").shows("checkout 1", "it += 4")
        terminal.press("Enter").shows("1 edit", without="checkout")
        self.agrees(terminal, "pair.st", "tile 4 at A:i")

    def test_fold_and_search(self):
        terminal = self.explore("pair.st")
        terminal.press("Tab", "End", "Up", "Up", "Space").shows("B +2", without="mark last")
        terminal.type(":tile 4 at A:i\r").shows("1 edit", "B +2")
        terminal.type("/LAST").shows("no match")
        terminal.press("Escape").shows("↑↓ move")
        terminal.type("/last\r").until(lambda screen: screen.selected == "mark last")
        terminal.press("Up", "Z").shows("A: it(by 4) +1", "B +2")
        terminal.press("Z").shows("mark last", without="+1 ")
        terminal.press("Tab").type("/for\rnn").until(lambda screen: screen.selected == "i j")

    def test_long_lines_wrap_or_scroll(self):
        terminal = self.explore("seidel", size=(60, 24))
        statement = self.output("seidel", "code").splitlines()[-1].strip()
        terminal.until(lambda screen: statement in " ".join(map(str.strip, screen.content("code"))))
        terminal.press("Tab", "Tab", *["Right"] * 30)
        screen = terminal.until(lambda screen: len(screen.pane("code")) == 4
                                and screen.pane("code")[-1].endswith(statement[-25:]))
        self.assertNotIn("for", screen)
        terminal.press("z", *["Left"] * 30).shows("for (int t", without="domain")
        terminal.press("z").resize(140, 12)
        self.agrees(terminal, "seidel")
        terminal.resize(12, 3).shows("the window")
        terminal.resize(120, 24)
        self.agrees(terminal, "seidel")

    def test_mouse(self):
        terminal = self.explore("pair.st")
        screen = terminal.shows("B(i)")
        row = next(k for k, text in enumerate(screen.rows) if "A: i j" in text)
        terminal.click(row, screen.rows[row].index("j"))
        terminal.until(lambda screen: screen.marked("code", "▌") == ["for (int j = 0; j < n; j++)", "A(i, j);"])
        terminal.click(next(k for k, text in enumerate(screen.rows) if "C();" in text), 60)
        terminal.until(lambda screen: screen.selected == "C")
        terminal.click(row, 8, button=2).shows("edits that apply here", "interchange")
        terminal = self.explore(self.write("many.st", nests(50)))
        terminal.click(5, 5, button=65).shows("4-30 of 52")

    def test_sequences_that_the_terminal_description_lacks(self):
        terminal = self.explore("pair.st")
        terminal.type("\033[I\033[99;7~\t\033[B\033[B").until(lambda screen: screen.selected == "C")
        self.assertEqual(terminal.screen().rows[-1], " pleach>")

    def test_completion(self):
        terminal = self.explore("pair.st")
        for typed, whole in [("interch", "interchange"), ("goto @l", "goto @last"), ("goto B:", "goto B:i"),
                             ("load pai", "load pair.st"), ("config brac", "config braces")]:
            terminal.type(typed + "\t").until(lambda screen: screen.rows[-1] == " pleach> " + whole)
            terminal.press("C-u")
        terminal.type("goto A:\t").shows("A:i A:j")

    def test_files_at_home_and_with_spaces(self):
        (self.folder / "home").mkdir()
        terminal = self.explore("pair.st", HOME=str(self.folder / "home"))
        terminal.enter("tile 4 at A:i", "save ~/one.st", 'save "home/é two.st"', "undo").shows("two.st", "0 edits")
        self.assertTrue((self.folder / "home" / "one.st").exists())
        terminal.type("load ~/é\t\r").shows("é two.st · 0 edits", "it += 4")

    def test_prompt_history_is_searched_and_saved(self):
        terminal = self.explore("pair.st")
        terminal.enter("goto @last", "info").shows(" info ─")
        terminal.press("Up").shows("pleach> info")
        terminal.press("Up").shows("pleach> goto @last")
        terminal.press("C-c").enter("quit").ends()
        terminal = self.explore("pair.st")
        terminal.type("\022las").shows("reverse-i-search", "goto @last")
        terminal.press("Enter").until(lambda screen: screen.selected == "mark last" and "search" not in screen)

    def test_vi_mode(self):
        terminal = self.explore("pair.st", INPUTRC=str(self.write("inputrc", "set editing-mode vi\n")))
        terminal.enter("goto A:j").type("tile 44\033x").shows("jt += 4)")
        terminal.type("a2\033k").shows("pleach> goto A:j")
        terminal.press("C-c").enter("reverse").shows("1 edit")

    def test_paste_is_text_even_in_a_pane(self):
        terminal = self.explore("pair.st")
        terminal.press("Tab").paste("goto\tA:j\ntlie 4\nunroll 2\n")
        self.assertIn("did you mean `tile`", self.agrees(terminal, "pair.st", "unroll 2 at A:j"))

    def test_bad_command_changes_nothing(self):
        terminal = self.explore("pair.st")
        screen = terminal.enter("tile 0 at A:i").shows("not `0`")
        self.assertEqual(screen.rows[-2], " a tile size must be a whole number from 1 to 16777216, not `0`")
        self.assertNotIn("<command>", screen)
        self.write("bad.pleach", "info\ntile 0 at A:i\n")
        screen = terminal.enter("source bad.pleach").shows("bad.pleach:2:6:", "^")
        row = screen.rows.index("   tile 0 at A:i")
        self.assertEqual(screen.rows[row + 1].index("^"), screen.rows[row].index("0"))
        terminal.enter("tlie 4").shows("did you mean `tile`", "0 edits")
        self.agrees(terminal, "pair.st")

    def test_details_and_help(self):
        terminal = self.explore("pair.st", size=(80, 24))
        terminal.press("Tab", "}", "i").shows("0 <= j < n")
        terminal.press("}").shows("B[i]", without="A[i, j]")
        terminal.press("Escape").shows("B(i)", without="B[i]")
        terminal.type("?").shows("tile 32", "next band")
        terminal.press("NPage").shows("play, pause")

    def test_colours(self):
        colour = re.compile(r"\033\[(\d+;)*3[1-7]m")
        terminal = self.explore("pair.st")
        terminal.shows("B(i)")
        self.assertRegex(terminal.screen("-e").text, colour.pattern + "for")
        terminal = self.explore("pair.st", NO_COLOR="1")
        terminal.press("Tab", "}").until(lambda screen: screen.selected == "A: i j" and "B(i)" in screen)
        self.assertNotRegex(terminal.screen("-e").text, colour)
        self.assertIn("\033[7mi", terminal.screen("-e").text)

    def test_ascii_locale(self):
        terminal = self.explore("matmul", size=(80, 24), LC_ALL="C")
        for keys, sign in [("", "Sum: i* j* k"), ("plot\r", "Init  x Sum"), ("?", "next band")]:
            screen = (terminal.type(keys) if keys else terminal).shows(sign)
            self.assertTrue(screen.text.isascii(), screen.text)

    def test_escape_sequences_stay_text(self):
        sequence = "\033]2;taken\007\u009b2J"
        name = self.write(f"a{sequence}.st", PAIR.replace("last", r"x\e]2;taken\a\u009b2Jy"))
        terminal = self.explore(name.name)
        for keys, sign in [("", "mark x"), ("info at /0/2/0\r", "/0/2/0"), ("load a\t", "load ")]:
            self.assertIn("]2;taken", (terminal.type(keys) if keys else terminal).shows(sign))
        terminal.press("C-u").paste(sequence).shows("pleach> ]2;taken")
        self.assertNotIn("taken", terminal.ask("pane_title"))


class Verdicts(TerminalCase):
    def test_refusal_and_hint(self):
        terminal = self.explore("seidel")
        terminal.type("tile 8 8 8 at S:t").shows("preview: illegal", "would now swap", "← illegal")
        terminal.press("Enter").shows("0 edits · legal", "hint 1:", without="← illegal")
        terminal.type("1").shows("3 edits · legal", "it += 8")

    def test_forced_tree_stays_flagged(self):
        terminal = self.explore("prefix")
        terminal.enter("force reverse at S:i", "info").shows("1 edit · illegal", " info ─")
        self.assertEqual(terminal.screen().marked("tree", "!"), ["└ i(-i) ← illegal"])
        self.assertRegex(terminal.screen("-e").text, r"\033\[31m(\033\[\d+m)*!")
        terminal.enter("reverse").shows("2 edits · legal", without="← illegal")

    def test_panes_agree_with_batch_runs_after_random_edits(self):
        """The outline is patched, pictures are reused, and neither may show."""
        first, end = map(int, os.environ.get("SEEDS", "0:1").split(":"))
        self.write("six.st", nests(6))
        for seed in range(first, end):
            rng = random.Random(seed)
            terminal = self.explore("six.st", size=(260, 200))
            done = []
            while len(done) < 14:
                edit = rng.choice(["tile 4", "interchange", "fuse", "distribute", "force reverse", "mark m",
                                   "filter n > 3", "parallel", "split 1", "shift 1", "undo", "undo", "redo"])
                command = edit if edit.endswith("do") else f"{edit} at S{rng.randint(1, 6)}:{rng.randrange(2)}"
                if self.replies("six.st", *done, command)[-1]["ok"]:
                    done.append(command)
                    terminal.enter(command)
                    with self.subTest(seed=seed, commands=done):
                        self.agrees(terminal, "six.st", *done)
            terminal.close()

    def test_large_tree_is_filled_in_around_the_cursor(self):
        terminal = self.explore(self.write("large.st", nests(600)))
        terminal.enter("goto S400:i").shows("S400: i∥ j", "S400(i, j);")
        terminal.enter("tile 8").shows("1 edit", "S400: it∥", "it += 8", "S401: i∥ j")
        terminal.press("Tab", "End").shows("S600: i∥ j", "S600(i, j);", "of 1801", without="generating")
        terminal.press("u").shows("S400: i∥ j", "of 1800")


class Choosing(TerminalCase):
    def test_examples(self):
        terminal = self.explore()
        name = terminal.press("Down").until(lambda screen: "→ load gather.c" in screen).rows[-1].split()[-1]
        terminal.press("Enter").shows(f"{name} · 0 edits")
        self.agrees(terminal, name)

    def test_regions_of_a_c_file(self):
        terminal = self.explore(self.write("two.c", TWO_FUNCTIONS))
        terminal.shows("1 clear", "2 add", "b[r][c] += 1")
        terminal.press("Down").shows("a[i] = 0", "region 1")
        terminal.press("Enter").enter("tile 4 at S1:i", "region").shows("1 edit", "2 add", "↑↓ choose")
        terminal.press("Up", "Enter")
        terminal.shows("0 edits", "b[r][c] += 1")
        terminal.enter("save out.c").shows("saved out.c")
        self.assertIn("it += 4", (self.folder / "out.c").read_text())

    def test_trees_of_a_log_on_standard_input(self):
        self.write("log", f"first pass\n{PAIR}\nsecond pass\n{PAIR.replace('B[', 'Other[')}\ndone\n")
        terminal = self.start(["sh", "-c", 'cat log | "$0" -', PLEACH])
        terminal.shows("choose one", "B(i);")
        terminal.press("Down", "Enter").enter("tile 4 at Other:i").shows("1 edit", "Other(i);", "it += 4")


class Teaching(TerminalCase):
    def test_plot_follows_the_preview(self):
        terminal = self.explore("warping", size=(120, 40))
        before = terminal.enter("plot n=4 m=5").shows("12 points", without="preview  ?").pane("plot")
        terminal.type("interchange at S:i").until(lambda screen: any("j\\i" in row.replace("∥", "")
                                                                     for row in screen.pane("plot")))
        terminal.press("C-u").until(lambda screen: screen.pane("plot") == before)
        terminal.enter("plot off").shows(" code ─", without=" plot ─")

    def test_steps_light_plot_tree_and_code(self):
        terminal = self.explore("fusion", size=(120, 40))
        order = self.output("fusion", "trace n=3").splitlines()
        code = [line.strip() for line in self.output("fusion", "code").splitlines()]
        terminal.enter("plot n=3").shows("5 points", without="preview  ?")
        terminal.press("Tab", "Tab", "Tab")
        for step, instance in enumerate(order, 1):
            screen = terminal.press("Right").shows(f"{instance} step {step} of 5")
            self.assertIn(instance[0] + ":", screen.marked("tree", "@")[0])
            self.assertEqual(screen.marked("code", "@"), [code[1 if instance[0] == "A" else 3]])
        terminal.enter(":plot n=30").shows("59 points", without="preview  ?")
        terminal.press("BTab", "Home", "Space").shows("playing")
        terminal.until(lambda screen: re.search(r"step ([3-9]|\d\d) of", screen.text))
        terminal.press("Space").shows("step", without="playing")

    def test_lesson(self):
        terminal = self.explore(size=(80, 24))
        terminal.enter("lesson").shows("lesson domains")
        terminal.press("Down", "Down", "Down", "Enter").shows("Goal 1 of")
        terminal.enter("reverse at B:i", "undo").type("interchange at B:i").shows("preview: legal", "Goal 1 of")
        terminal.press("Enter").shows("Goal 2 of")
        terminal.enter("clue").shows("Clue 1 of")
        self.assertEqual(terminal.enter("quit").ends(), 0)


if __name__ == "__main__":
    unittest.main()
