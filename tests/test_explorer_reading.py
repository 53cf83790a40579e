"""The explorer on tuned and large trees: what folds, what stays in view, and what it says of speed."""
import os
import random
import re
import unittest

from support import PLEACH, flags
from terminal import TerminalCase
from test_views import BLOCKED, PRODUCT


def straight_line(count):
    """A run of statements, and a loop after it."""
    names = [f"S{k}[]" for k in range(1, count + 1)]
    children = "".join(f'  - filter: "{{ {name} }}"\n' for name in names)
    return (f'domain: "[n] -> {{ {"; ".join(names)}; T[i] : 0 <= i < n }}"\nchild:\n  sequence:\n{children}'
            '  - filter: "{ T[i] }"\n    child:\n      schedule: "[{ T[i] -> [i] }]"\n')


def long_body(count):
    """Two loops around many small ones."""
    body = "".join(f"      for (int k = 0; k < n; k++)\n        a[i][j] += {k} * b[k];\n" for k in range(count))
    return ("void f(int n, double a[n][n], double b[restrict n]) {\n  for (int i = 0; i < n; i++)\n"
            f"    for (int j = 0; j < n; j++) {{\n{body}    }}\n}}\n")


class Reading(TerminalCase):
    def setUp(self):
        super().setUp()
        self.write("product.c", PRODUCT)

    def test_auto_ends_on_the_hot_loop_in_the_compact_view(self):
        for size in [(80, 24), (120, 40)]:
            terminal = self.explore("product.c", size=size)
            terminal.enter("auto").shows("compact", "is innermost")
            screen = terminal.press("Escape").shows("unrolled copies", without=" auto ─")
            lines = " ".join(screen.marked("code", "▌"))
            self.assertRegex(lines, r"for \(\w+ k = [^{]* \{[^{]* \+= [^{]* unrolled copies")
            terminal.press("F3").shows("for (", without="unrolled copies")
            terminal.kill()
            for journal in (self.folder / "state" / "pleach").glob("*.pleach"):
                journal.unlink()

    def test_folds_of_the_code_open_by_key_and_by_search(self):
        terminal = self.explore("product.c", *flags(*BLOCKED), "-i", size=(200, 90))
        screen = terminal.shows("packing b", "remainder", without="generating")
        row = next(k for k, text in enumerate(screen.rows) if "packing b" in text)
        terminal.click(row, 150).press("Space").shows("] = b[", without="packing b")
        terminal.press("Space").shows("packing b", without="] = b[")
        terminal.type("/iu++\r").shows("iu++)", "packing b", without="remainder")

    def test_advice_is_about_a_loop_that_the_code_has(self):
        for edits, advice in [(["jam 2 2 at S1:i"], "k is innermost and jumps through b"),
                              (["reorder i k j at S1:i", "unroll 4 at S1:j"], "j is innermost and has stride 1"),
                              (["unroll 4 at S1:k"], "k is innermost and jumps through b"),
                              (BLOCKED, "k is innermost, and the vector loop ju has stride 1")]:
            with self.subTest(edits):
                terminal = self.start([PLEACH, "--plain", "product.c"], size=(200, 40),
                                      XDG_STATE_HOME=str(self.folder / edits[0]))
                terminal.shows("pleach>")
                screen = terminal.enter(*edits, "say done$$").shows("\ndone$")
                self.assertIn(advice, [row for row in screen.rows if row.startswith("legal")][-1])

    def test_runs_of_leaves_fold_in_both_panes(self):
        terminal = self.explore(self.write("run.st", straight_line(27)), size=(80, 24))
        terminal.shows("├ S1 … S27 (27)", "T: i", "outside loops (27 lines)", "T(i);")
        terminal.press("Tab", "Down", "Down", "Down").until(lambda screen: screen.selected == "T: i")
        terminal.press("Up", "Space").shows("├ S2 ", without="S1 … S27")
        terminal.press("Down", "Down").until(lambda screen: screen.marked("code", "▌") == ["S3();"])
        terminal.press("Space").until(lambda screen: screen.selected == "S1 … S27 (27)")
        terminal.enter(":goto S20").until(lambda screen: screen.selected == "S20")

    def test_enclosing_loops_stay_pinned(self):
        terminal = self.explore(self.write("long.c", long_body(40)), size=(100, 24))
        screen = terminal.press("Tab", "End").shows("39 * b[k]", "S40: k", "i∥ j∥")
        self.assertEqual([line.strip() for line in screen.content("code")[:2]],
                         ["for (int i = 0; i < n; i++)", "for (int j = 0; j < n; j++) {"])
        self.assertIn("i∥ j∥", screen.content("tree")[0])
        self.assertNotIn("S1:", screen)
        terminal.click(3, 60).until(lambda screen: screen.marked("code", "▌")[:1] == ["for (int j = 0; j < n; j++) {"])

    def test_long_labels_wrap_and_their_loops_can_be_clicked(self):
        terminal = self.explore("seidel", size=(80, 24))
        terminal.enter("skew i t at S:t", "skew j t at S:t", "tile 16 32 64 at S:t")
        screen = terminal.shows("3 edits", "│ jt(t + j by 64)", "tileable", without="generating")
        row = next(k for k, text in enumerate(screen.rows) if "jt(t + j" in text)
        terminal.click(row, screen.rows[row].index("jt("))
        terminal.enter(":mark here", "history").shows("mark here at S:jt")

    def test_costs_gains_and_measurements(self):
        terminal = self.explore("matmul.c", size=(120, 40))
        screen = terminal.shows("time peak limit", "Init  ")
        shares = re.findall(r"^.▌(\w+) +(\d+)%", screen.text, re.M)
        self.assertEqual([name for name, _ in shares], ["Sum", "Init"])
        self.assertAlmostEqual(sum(int(share) for _, share in shares), 100, delta=1)
        gain = re.search(r"predicted ([\d.]+)×", terminal.type("reorder i k j at Sum:i").shows("predicted").text)
        before, _, after = self.replies("matmul.c", "cost", "reorder i k j at Sum:i", "cost")
        self.assertAlmostEqual(float(gain[1]), before["seconds"] / after["seconds"], delta=0.06)
        terminal.press("Enter").enter("bench n=40").until(lambda screen: re.search("×.* at n=40", screen.rows[0]))
        terminal.enter("tile 8").until(lambda screen: re.search("1 edit ago .* at n=40", screen.rows[0]))
        terminal.press("Tab", "%").shows("tileable", without="time peak limit")

    def test_history_gives_reasons_in_full_and_they_are_restored(self):
        revisions = self.replies("product.c", "auto", "history")[-1]["revisions"]
        first_with = next(each for each in revisions if each["reason"])
        self.explore("product.c", "-e", "auto", "-i").kill()
        terminal = self.explore("product.c", size=(80, 30))
        terminal.shows("Restore")
        terminal.type("y").enter("history").shows(revisions[-1]["command"], "↑↓ choose")
        terminal.press("Home", *["Down"] * first_with["revision"]).shows("# " + first_with["reason"])

    def test_random_keys_clicks_and_sizes_leave_the_explorer_working(self):
        """Folds, wrapped lines and pinned loops all index into documents that change under them."""
        first, end = map(int, os.environ.get("SEEDS", "0:2").split(":"))
        keys = ["Up", "Down", "Down", "Down", "Left", "Right", "Home", "End", "NPage", "PPage", "Space", "Space", "Z",
                "C", "%", "z", "[", "]", "H", "L", "{", "}", "u", "R"]
        for seed in range(first, end):
            rng = random.Random(seed)
            file, edits = [("product.c", BLOCKED), ("run.st", ["tile 4 at T:i", "unroll 2 at T:i"])][seed % 2]
            self.write("run.st", straight_line(14))
            terminal = self.explore(file, *flags(*edits), "-i", XDG_STATE_HOME=str(self.folder / str(seed)))
            for _ in range(int(os.environ.get("ROUNDS", "10"))):
                width, height = rng.choice([(30, 8), (44, 12), (80, 24), (130, 40)])
                terminal.resize(width, height).click(2, 1)
                for _ in range(2):
                    terminal.press(*rng.choices(keys, k=8))
                    terminal.click(2, rng.choice([1, width - 1]))
                    terminal.click(rng.randrange(2, height - 3), rng.randrange(width), rng.choice([64, 65]))
                terminal.click(rng.randrange(2, height - 4), rng.randrange(width))
            terminal.resize(200, 120).enter(f":checkout {len(edits)}", "say done").shows(" say done ─")
            self.assertEqual(terminal.enter("save out.pleach", "quit").ends(), 0, terminal.screen("-S", "-99").text)


if __name__ == "__main__":
    unittest.main()
