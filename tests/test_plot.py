"""Plots against `trace`, `deps` and brute force; what they look like; and what they refuse."""
import os
import random
import re
import shutil
import subprocess
import unittest
from collections import OrderedDict
from xml.etree import ElementTree

from support import PLEACH, ROOT, Case, flags
from terminal import TerminalCase

SVG = "{http://www.w3.org/2000/svg}"
ITERATORS = "ijk"
TWO_NESTS = """domain: "[n] -> { A[i, j] : 0 <= i, j < n; B[i, j] : 0 <= i, j < n - 1 }"
child:
  sequence:
  - { filter: "{ A[i, j] }", child: { schedule: "[{ A[i, j] -> [i] }, { A[i, j] -> [j] }]" } }
  - { filter: "{ B[i, j] }", child: { schedule: "[{ B[i, j] -> [i] }, { B[i, j] -> [j] }]" } }
reads: "{ B[i, j] -> a[i, j]; B[i, j] -> a[i + 1, j + 1] }"
writes: "{ A[i, j] -> a[i, j]; B[i, j] -> b[i, j] }"
"""


class Program:
    """A random nest with one or two statements, and what each instance touches."""

    def __init__(self, rng):
        self.depth = rng.randint(1, 3)
        self.names = ["A", "B"][:rng.randint(1, 2)]
        self.loops = ITERATORS[:self.depth]
        self.shared = self.depth if len(self.names) == 1 else rng.randint(0, self.depth)
        self.bounds = [f"{rng.randint(-1, 1)} <= {loop} < n" if k == 0 or rng.random() < 0.7
                       else f"0 <= {loop} <= {self.loops[k - 1]} + 1" for k, loop in enumerate(self.loops)]
        self.reads = {name: [self.reference(rng, array) for array in "ab"] for name in self.names}
        self.writes = {name: [self.reference(rng, rng.choice("ab"))] for name in self.names}

    def reference(self, rng, array):
        return array, [f"{rng.choice(['', '', '', '-', '2 * '])}{rng.choice(self.loops)} + {rng.randint(-1, 1)}"
                       for _ in range(2 if array == "a" else 1)]

    def tuple(self, name):
        return f"{name}[{', '.join(self.loops)}]"

    def band(self, names, loops):
        members = ("{ " + "; ".join(f"{self.tuple(name)} -> [{loop}]" for name in names) + " }" for loop in loops)
        return f'schedule: "[{", ".join(members)}]"'

    def relation(self, table):
        return "; ".join(f"{self.tuple(name)} -> {array}[{', '.join(index)}]"
                         for name in self.names for array, index in table[name])

    def text(self):
        inner = self.loops[self.shared:]
        children = ", ".join(f'{{ filter: "{{ {self.tuple(name)} }}"'
                             + (f", child: {{ {self.band([name], inner)} }} }}" if inner else " }")
                             for name in self.names)
        tree = f"{{ sequence: [{children}] }}"
        if self.shared:
            tree = f"{{ {self.band(self.names, self.loops[:self.shared])}, child: {tree} }}"
        domain = "; ".join(f"{self.tuple(name)} : {' and '.join(self.bounds)}" for name in self.names)
        return (f'domain: "[n] -> {{ {domain} }}"\nchild: {tree}\n'
                f'reads: "{{ {self.relation(self.reads)} }}"\nwrites: "{{ {self.relation(self.writes)} }}"\n')

    def edits(self, rng):
        """Edits that leave no two instances tied, and keep the loops' positions meaningful."""
        count = self.shared or self.depth
        edits = []
        for _ in range(rng.randint(0, 3)):
            loop = rng.randrange(count)
            choices = ["reverse", f"shift {rng.randint(-2, 2)} for A", "scale 2"]
            choices += ["interchange", "skew 1 0", "skew 0 1 -1"] * (loop + 1 < count)
            edits.append(f"force {rng.choice(choices)} at A:{loop}")
        return edits + [f"force tile {' '.join(['3'] * count)} at A:0"] * (rng.random() < 0.3)

    def elements(self, table, instance):
        values = dict(zip(self.loops, coordinates(instance)))
        return [(array, tuple(eval(subscript, {}, values) for subscript in index))
                for array, index in table[instance[0]]]

    def nearest(self, trace):
        """Each write to the reads of its value, and each access to the next write."""
        found, writer, readers = set(), {}, {}
        for instance in trace:
            for element in self.elements(self.reads, instance):
                if element in writer:
                    found.add(("flow", element[0], writer[element], instance))
            for element in self.elements(self.writes, instance):
                if element in writer:
                    found.add(("output", element[0], writer[element], instance))
                found.update(("anti", element[0], reader, instance) for reader in readers.pop(element, []))
                writer[element] = instance
            for element in self.elements(self.reads, instance):
                readers.setdefault(element, []).append(instance)
        return found

    def misses(self, trace, lines, length):
        cache, count = OrderedDict(), 0
        for instance in trace:
            for array, at in self.elements(self.reads, instance) + self.elements(self.writes, instance):
                line = array, at[:-1], at[-1] // length
                count += cache.pop(line, None) is None
                cache[line] = True
                if len(cache) > lines:
                    cache.popitem(last=False)
        return count


def coordinates(instance):
    return [int(number) for number in re.findall(r"-?\d+", instance[instance.index("["):])]


def corners(path):
    return [(float(x), float(y)) for x, y in re.findall(r"[ML]([-\d.]+) ([-\d.]+)", path.get("d"))]


def covers(text, distance):
    """Whether a distance as `deps` writes it includes this vector."""
    tests = {"+": lambda d: d > 0, "-": lambda d: d < 0, "0+": lambda d: d >= 0, "0-": lambda d: d <= 0,
             "*": lambda d: True}
    parts = [part for part in text.strip("()").split(", ") if part]
    return all(tests[part](d) if part in tests else int(part) == d for part, d in zip(parts, distance))


def grid(text):
    """From (row label, column label) to the glyph there, for one plane with one lane."""
    lines = text.splitlines()
    columns = {match.start(): int(match[0]) for match in re.finditer(r"(?<= )-?\d+", lines[1])}
    return {(int(line.split()[0]), label): line[at]
            for line in lines[2:] if re.match(r" *-?\d+ {2}", line)
            for at, label in columns.items() if at < len(line) and line[at] != " "}


class Agreement(Case):
    def check_program(self, seed):
        rng = random.Random(seed)
        program = Program(rng)
        edits = program.edits(rng)
        path = self.write("random.st", program.text())
        replies = self.replies(path, "trace n=4", *edits, "goto /", "trace n=4", "deps", "check",
                               "plot n=4 cache 5 2")
        self.assertTrue(all(reply["ok"] for reply in replies), replies[-1])
        original, (trace, deps, verdict, plot) = replies[0]["instances"], replies[-4:]
        order = trace["instances"]
        self.assertEqual([point["instance"] for point in plot["points"]], order)
        points = {point["instance"]: point for point in plot["points"]}
        for name, point in points.items():
            self.assertEqual(point["original"], coordinates(name))
        for name in program.names:
            times = [point["tile"] + point["transformed"] for point in plot["points"] if point["instance"][0] == name]
            self.assertTrue(all(first < second for first, second in zip(times, times[1:])))
        self.assertEqual({(arrow["kind"], arrow["array"], arrow["source"], arrow["sink"]) for arrow in plot["arrows"]},
                         program.nearest(original))
        position = {name: k for k, name in enumerate(order)}
        for arrow in plot["arrows"]:
            source, sink = points[arrow["source"]], points[arrow["sink"]]
            self.assertEqual(arrow["broken"], position[arrow["sink"]] < position[arrow["source"]], arrow)
            distance = [b - a for a, b in zip(source["tile"] + source["transformed"], sink["tile"] + sink["transformed"])]
            key = arrow["kind"], arrow["array"], arrow["source"][0], arrow["sink"][0], arrow["broken"]
            self.assertTrue(any((row["kind"], row["array"], row["source"], row["sink"], row["broken"]) == key
                                and covers(row["distance"], distance) for row in deps["dependences"]), arrow)
        if any(arrow["broken"] for arrow in plot["arrows"]):
            self.assertEqual(verdict["verdict"], "illegal")
        self.assertEqual(plot["misses"], program.misses(order, 5, 2))
        missing = {(arrow["source"], arrow["sink"]) for arrow in plot["arrows"] if arrow["picture"] != "drawn"}
        told = re.findall(r"(\d+) (?:for lack of room|within one place|between slices|in other slices)", plot["output"])
        self.assertEqual(sum(map(int, told)), len(missing))

    def test_random_programs(self):
        for seed in range(*map(int, os.environ.get("SEEDS", "0:40").split(":"))):
            with self.subTest(seed=seed):
                self.check_program(seed)

    def test_the_picture_has_the_points(self):
        for example, edits in [("triangle", []), ("triangle", ["reverse j at S:i"]), ("heat", ["skew i t at S:t"]),
                               ("seidel", ["skew i t at S:t", "plot axes t i slice 2"])]:
            with self.subTest(example=example, edits=edits):
                plot = self.replies(example, *edits, "plot")[-1]
                self.assertEqual(set(grid(plot["output"])),
                                 {tuple(point["transformed"][:2]) for point in plot["points"] if point["shown"]})

    def test_slices_cover_every_point_once(self):
        plots = self.replies("matmul", "goto Sum:i", "plot n=3 axes k j", *["plot slice next"] * 3)[1:]
        shown = [[point["instance"] for point in plot["points"] if point["shown"]] for plot in plots]
        self.assertEqual(shown[3], shown[0])
        self.assertEqual(sorted(sum(shown[:3], [])), sorted(point["instance"] for point in plots[0]["points"]))
        self.assertTrue(all(name.startswith("Sum[1,") for name in shown[1]))

    def test_fronts_have_no_dependence_inside(self):
        plot = self.replies("warping", "wavefront at S:i", "plot n=5 m=6")[-1]
        self.assertEqual([point["front"] for point in plot["points"]],
                         [sum(point["original"]) - 2 for point in plot["points"]])

    def test_a_race_is_broken(self):
        plot = self.replies("warping", "force parallel at S:j", "plot n=4 m=4")[-1]
        for arrow in plot["arrows"]:
            self.assertEqual(arrow["broken"], coordinates(arrow["source"])[0] == coordinates(arrow["sink"])[0])

    def test_the_witness_is_one_at_the_plotted_size(self):
        for example, edit in [("slant", "interchange"), ("mirror", "reverse")]:
            plot = self.replies(example, f"force {edit} at S:i", "plot")[-1]
            marked = {point["instance"] for point in plot["points"] if point["witness"]}
            self.assertIn(marked, [{arrow["source"], arrow["sink"]} for arrow in plot["arrows"] if arrow["broken"]])


class Appearance(Case):
    def test_arrows_point_along_the_dependence(self):
        self.assertIn("as loaded\ni\\j∥  0   1\n   1  ●   ●\n         ↙\n   2  ●   ●\n", self.output("slant", "plot n=3"))

    def test_broken_dependences_need_no_colour(self):
        glyphs = grid(self.output("slant", "force interchange at S:i", "plot n=4"))
        self.assertEqual({cell for cell, glyph in glyphs.items() if glyph == "★"}, {(1, 1), (0, 2)})
        self.assertEqual({cell for cell, glyph in glyphs.items() if glyph == "!"}, {(0, 3), (1, 2), (1, 3)})

    def test_neighbouring_tiles_differ_at_every_level(self):
        glyphs = grid(self.output("transpose", "tile 4 4 at S:i", "tile 2 2 at S:i", "plot n=8"))
        self.assertEqual(glyphs, {(i, j): "●○"[(i // 2 + j // 2) % 2] for i in range(8) for j in range(8)})

    def test_tile_loops_are_no_axes(self):
        for example, edits, plain in [
                ("heat", ["skew i t 2 at S:t", "tile 2 2 at S:t"], ["t", "i"]),
                ("transpose", ["tile 1 4 at S:i"], ["i", "j"]),
                ("matmul", ["fuse 2 at Init:i", "tile 2 2 at Init:i"], ["i", "j", "k"])]:
            with self.subTest(edits=edits):
                self.assertEqual(self.replies(example, *edits, "plot at /")[-1]["coordinates"]["transformed"], plain)

    def test_tiles_whose_loops_start_from_zero_are_slices(self):
        plot = self.replies("transpose", "tile 2 2 at S:i", "mod 2 2 at S:i", "plot n=4 slice 2 at /")[-1]
        self.assertEqual([point["original"] for point in plot["points"] if point["shown"]], [[0, 2], [0, 3], [1, 2], [1, 3]])

    def test_the_fullest_slice_shows_first(self):
        plot = self.replies("seidel", "skew j i at S:t", "plot n=5 steps=2 axes t i")[-1]
        self.assertEqual(sum(point["shown"] for point in plot["points"]), 6)

    def test_a_step_shows_the_instance_and_its_elements(self):
        plot = self.replies("transpose", "plot n=4 cache 2 2 step 2", "plot step next")[-1]
        self.assertEqual(plot["current"], "S[0, 2]")
        self.assertEqual(grid(plot["output"])[0, 2], "@")
        arrays = [line.split()[-2:] for line in plot["output"].splitlines()[2:6]]
        self.assertEqual(arrays, [["..R=", "...."], ["....", "...."], ["....", "W=.."], ["....", "...."]])

    def test_ascii(self):
        commands = ["force interchange at S:i", "plot both", "force tile 2 2 at S:0", "plot step 3",
                    "load mirror", "force reverse at S:i", "plot", "load fusion", "shift 2 at B:i", "plot at /"]
        text = subprocess.run([PLEACH, "slant", *flags(*commands)], capture_output=True, check=True,
                              env={**os.environ, "LC_ALL": "C"}).stdout.decode("ascii")
        self.assertNotIn("?", text)

    def test_a_wide_plot_is_cut_to_the_width(self):
        text = self.output("prefix", "plot n=900 step 500")
        self.assertIn("(part)", text)
        self.assertIn("@", text.splitlines()[2])
        self.assertLessEqual(max(map(len, text.splitlines())), 100)

    def test_settings_last_until_reset(self):
        plots = self.replies("heat", "plot n=4", "plot steps=2", "plot larger", "plot reset")
        self.assertEqual([plot["parameters"] for plot in plots],
                         [{"steps": 6, "n": 4}, {"steps": 2, "n": 4}, {"steps": 3, "n": 5}, {"steps": 6, "n": 6}])

    def test_odd_spaces(self):
        for domain, count in [("{ S[] }", 1), ("{ S[i] : false }", 0), ("{ S[i, j] : 0 <= i, j < 2 }", 4),
                              ("{ S[i] : i = 0 or i = 1 or i = 4000000000000000000 or i = -4000000000000000000 }", 4)]:
            with self.subTest(domain=domain):
                path = self.write("odd.st", f'domain: "{domain}"\n')
                replies = self.replies(path, "plot both", "plot order step next", "plot slice next", "save odd.svg")
                self.assertEqual([reply["ok"] for reply in replies], [True] * 4)
                self.assertEqual(len(replies[0]["points"]), count)
                ElementTree.parse(self.folder / "odd.svg")


def pairs(plot, *pictures):
    return {(arrow["source"], arrow["sink"]) for arrow in plot["arrows"] if arrow["picture"] in pictures}


class Views(Case):
    def test_every_drawn_arrow_has_a_glyph(self):
        for example, words in [("warping", "n=6 m=6"), ("heat", "n=26 steps=3"), ("heat", "n=45 steps=3"), ("slant", "n=70")]:
            with self.subTest(example=example, words=words):
                plot = self.replies(example, f"plot {words}")[0]
                self.assertEqual(len(re.findall("[→↓↙]", plot["output"])), len(pairs(plot, "drawn")))
                self.assertEqual("for lack of room" in plot["output"], bool(pairs(plot, "no room")))

    def test_axes_name_what_they_measure(self):
        self.assertIn("t\\t+i ", self.output("heat", "skew i t at S:t", "plot"))
        self.assertIn("j∥\\i∥ ", self.output("transpose", "interchange at S:i", "plot"))
        self.assertIn("i: i for A, i + 1 for B", self.output("fusion", "shift 1 at B:i", "fuse at A:i", "plot"))

    def test_separate_nests_do_not_pass_for_fused(self):
        self.assertIn("separate nests", self.output("mvt", "plot"))
        self.assertNotIn("separate nests", self.output("mvt", "fuse 2 at A:i", "plot at /"))

    def test_filters(self):
        plots = self.replies("mixed", "plot arrows w", "plot arrows all arrows Use[2]", "plot arrows none", "load heat",
                             "plot arrows output,anti", "plot arrows flow arrows S[1, 2]")
        tests = {0: lambda a: a["array"] == "w", 1: lambda a: "Use[2]" in (a["source"], a["sink"]), 2: lambda a: False,
                 4: lambda a: a["kind"] != "flow", 5: lambda a: a["kind"] == "flow" and "S[1, 2]" in (a["source"], a["sink"])}
        for k, test in tests.items():
            self.assertEqual([a["picture"] != "filtered" for a in plots[k]["arrows"]], list(map(test, plots[k]["arrows"])))
            self.assertRegex(plots[k]["output"], "only .*arrows|arrows are off")
        glyphs = grid(plots[5]["output"])
        self.assertEqual({mark: {cell for cell in glyphs if glyphs[cell] == mark} for mark in "@⊖⊕"},
                         {"@": {(1, 2)}, "⊖": {(0, 2), (0, 3), (1, 1)}, "⊕": {(1, 3), (2, 1), (2, 2)}})

    def test_slices_stand_side_by_side(self):
        text = self.output("matmul", "plot slices n=3 at Sum:i")
        self.assertEqual((text.splitlines()[0].split(), text.count("●")), (["k=0", "k=1", "k=2"], 27 + 1))
        self.assertIn("18 between slices", text)

    def test_a_projection_shows_or_counts_every_point(self):
        pictures = set()
        for angles in ["", "turn next", "turn 200 tilt -40", "turn 0 tilt 0", "turn 90 tilt 90"]:
            text = self.output("matmul", f"plot 3d n=3 {angles} at Sum:i")
            hidden = re.search(r"(\d+) points? hidden", text)
            self.assertEqual(len(re.findall("[●○]", text)) - 1 + (int(hidden[1]) if hidden else 0), 27, text)
            pictures.add(text)
        self.assertEqual(len(pictures), 5)

    def test_ascii_glyphs_do_not_collide(self):
        commands = ["plot calc { [0, 0] -> [i, j] : -1 <= i, j <= 1; "
                    "[4, 4] -> [i, j] : 2 <= i, j <= 6 and i % 2 = 0 and j % 2 = 0 }",
                    "load mixed", "force tile 2 at Sum:i", "force reverse", "plot at /",
                    "load heat", "plot arrows S[1, 2]"]
        texts = [subprocess.run([PLEACH, "heat", *flags(*commands)], capture_output=True, check=True,
                                env={**os.environ, "LC_ALL": locale}).stdout.decode() for locale in ("C.UTF-8", "C")]
        forms = {glyph: plain for glyph, plain in zip(*texts, strict=True) if glyph in "●○■□▲△◆◇★!@⊖⊕∥↖↑↗←→↙↓↘⇖⇑⇗⇐⇒⇙⇓⇘"}
        self.assertGreater(len(forms), 24)
        self.assertEqual(len(set(forms.values())), len(forms))

    def test_edits_by_direction(self):
        for words, place in [("skew right", [1, 3]), ("skew left", [1, 1]), ("skew down", [3, 2]), ("skew up", [-1, 2]),
                             ("shift left", [1, 1]), ("shift down", [2, 2])]:
            points = self.replies("transpose", f"plot {words}")[0]["points"]
            self.assertEqual([point["transformed"] for point in points if point["instance"] == "S[1, 2]"], [place])
        self.assertIn("illegal", self.failure(3, "heat", "plot skew up"))

    def test_results_of_calc(self):
        plots = self.replies("triangle", "calc { [i, j] -> [j, i] : 0 <= j < i < 3 }", "plot calc",
                             "plot n=3 calc domain - { S[i, i] }", "plot calc off")[1:]
        self.assertEqual(pairs(plots[0], "drawn"), {("[1, 0]", "[0, 1]"), ("[2, 0]", "[0, 2]"), ("[2, 1]", "[1, 2]")})
        self.assertEqual(set(grid(plots[1]["output"])), {(1, 0), (2, 0), (2, 1)})
        self.assertEqual(len(plots[2]["points"]), 6)

    def test_a_set_with_parameters_of_its_own_and_no_end(self):
        plots = self.replies("heat", "plot k=2 window 3 calc [k] -> { [i] : i >= k }", "plot k=5", "plot calc off")
        self.assertEqual([[point["original"][0] for point in plot["points"]] for plot in plots[:2]], [[2, 3, 4], [5, 6, 7]])
        self.assertTrue(plots[2]["ok"])


class Refusals(Case):
    def test_messages_say_what_to_change(self):
        for commands, message in [
                (["plot n=1000"], "choose smaller values than n=1000"),
                (["plot m=3"], "there is no parameter `m`"),
                (["plot n=x"], "expected a parameter's value"),
                (["context n >= 10 at /", "plot n=3"], "n=3 is outside the context"),
                (["plot axes i q"], "no axis `q`; it has i j k"),
                (["plot axes i"], "two different loops"),
                (["plot n=2 step 13"], "only 12 steps"),
                (["plot n=2 slice 3"], "only 2 slices"),
                (["plot window"], "after `window` comes"),
                (["plot groups"], "no GPU kernel"),
                (["plot step"], "after `step` comes a number"),
                (["plot cache 0 4"], "the number of lines must be"),
                (["plot arrows flwo"], "did you mean `flow`"),
                (["plot arrows Sum[9, 9, 9]"], "no point Sum[9, 9, 9]"),
                (["plot turn"], "expected an angle"),
                (["plot calc"], "expected a name"),
                (["plot calc domain + nothing"], "1:20: nothing is called"),
                (["plot calc card domain"], "this is a count"),
                (["plot calc { [i] : i > 0 }"], "no end of points"),
                (["save a.tex animate"], "only an SVG"),
                (["plot orginal"], "did you mean `original`"),
                (["save a.svg tree animate"], "one of `animate` and `tree`")]:
            with self.subTest(commands=commands):
                self.assertIn(message, self.failure(1, "matmul", *commands))

    def test_an_unbounded_domain(self):
        path = self.write("open.st", 'domain: "{ S[i] : i >= 0; T[i] : 0 <= i < 3 }"\n'
                          'child: { sequence: [{ filter: "{ T[i] }" }, { filter: "{ S[i] }" }] }\n')
        self.assertIn("S has no end of instances", self.failure(1, path, "plot"))
        self.assertEqual(len(self.replies(path, "plot at T")[0]["points"]), 3)

    def test_large_constant_bounds(self):
        path = self.write("big.st", 'domain: "{ S[i, j] : 0 <= i, j < 100000 }"\n'
                          'child: { schedule: "[{ S[i, j] -> [i] }, { S[i, j] -> [j] }]" }\n')
        self.assertIn("`plot window 6`", self.failure(1, path, "plot"))
        plots = self.replies(path, "reverse at S:i", "plot window 3", "plot smaller")[1:]
        self.assertEqual([point["original"] for point in plots[0]["points"]], [[i, j] for i in (2, 1, 0) for j in (0, 1, 2)])
        self.assertEqual(len(plots[1]["points"]), 4)

    def test_a_window_on_an_endless_loop_has_its_arrows(self):
        path = self.write("open.st", 'domain: "{ S[i] : i >= 5 }"\nchild: { schedule: "[{ S[i] -> [i] }]" }\n'
                          'reads: "{ S[i] -> a[i - 2] }"\nwrites: "{ S[i] -> a[i] }"\n')
        plot = self.replies(path, "plot window 4")[0]
        self.assertEqual({(arrow["source"], arrow["sink"]) for arrow in plot["arrows"]},
                         {("S[5]", "S[7]"), ("S[6]", "S[8]")})


class Figures(Case):
    def figure(self, file, *commands, words=""):
        self.output(file, *commands, f"save figure.svg {words}")
        return ElementTree.parse(self.folder / "figure.svg").getroot()

    def test_a_figure_has_points_arrows_tiles_and_a_legend(self):
        root = self.figure("warping", "tile 2 2 at S:i", "plot n=5 m=5")
        self.assertEqual({title.text for title in root.iter(SVG + "title")},
                         set(self.output("warping", "trace n=5 m=5").splitlines()))
        arrows = [path for path in root.iter(SVG + "path") if path.get("marker-end")]
        self.assertEqual(len(arrows), 2 * 4 * 3 + 3, "the dependences, two axes and the legend")
        self.assertTrue(any(path.get("class") == "tiles" for path in root.iter(SVG + "path")))
        self.assertLessEqual({"i", "j", "S", "dependence", "tile", "n = 5, m = 5"},
                             {text.text for text in root.iter(SVG + "text")})

    def test_an_instance_has_one_colour_in_both_spaces(self):
        path = self.write("two.st", TWO_NESTS)
        root = self.figure(path, "shift 1 1 at B:i", "fuse 2 at A:i", "tile 2 2 at A:i", "plot both n=4 at /")
        tints = [(corners(box), box.get("fill")) for box in root.findall(SVG + "path") if box.get("opacity") == "0.22"]
        colours = {}
        for group in root.iter(SVG + "g"):
            shape = group[1]
            spots = corners(shape) if shape.get("d") else [(float(shape.get("cx")), float(shape.get("cy")))]
            x, y = (sum(values) / len(spots) for values in zip(*spots))
            behind = [fill for box, fill in tints if box[0][0] < x < box[2][0] and box[0][1] < y < box[2][1]]
            colours.setdefault(group[0].text, []).extend([shape.get("fill"), *behind])
        self.assertEqual({(len(found), len(set(found))) for found in colours.values()}, {(4, 1)})
        self.assertEqual(len({found[0] for found in colours.values()}), 4)

    def test_the_outline_of_a_cube_and_of_a_tetrahedron(self):
        for words, edges in [("at Sum:i", 12), ("calc { [i, j, k] : 0 <= k <= j <= i < 4 }", 6)]:
            root = self.figure("matmul", f"plot 3d {words}")
            outline = next(path for path in root.iter(SVG + "path") if path.get("class") == "outline")
            self.assertEqual(outline.get("d").count("M"), edges)

    def test_a_step_has_the_cache(self):
        root = self.figure("transpose", "plot n=4 cache 2 2 step 3")
        fills = [path.get("fill") for path in root.iter(SVG + "path") if path.get("class") == "element"]
        self.assertEqual([k for k, fill in enumerate(fills) if fill != "#ffffff"], [2, 3, 16 + 8, 16 + 9])

    def test_the_tree_has_its_schedules(self):
        root = self.figure("heat", "skew i t at S:t", words="tree")
        self.assertIn("S[t, i] → (t, t + i)", {text.text for text in root.iter(SVG + "text")})

    def test_tikz_has_what_the_svg_has(self):
        root = self.figure("warping", "plot n=4 m=4", "save figure.tikz")
        text = (self.folder / "figure.tikz").read_text()
        self.assertEqual(text.count("-stealth"), sum(bool(path.get("marker-end")) for path in root.iter(SVG + "path")))
        self.assertEqual(text.count(" circle["), len(list(root.iter(SVG + "circle"))))

    def test_names_stay_text_in_tex(self):
        self.output("prefix", "mark '\\input{x} }; $$a_b^c & 5% #1 ~ é' at S:i", "save tree.tex tree")
        text = (self.folder / "tree.tex").read_bytes().decode("ascii")
        self.assertNotIn("\\input", text)
        if shutil.which("pdflatex") and subprocess.run(["kpsewhich", "standalone.cls"], capture_output=True).stdout:
            subprocess.run(["pdflatex", "-interaction=batchmode", "tree.tex"], cwd=self.folder, capture_output=True, check=True)

    def test_an_animation_follows_the_trace(self):
        edit = "reverse j at S:i"
        root = self.figure("triangle", edit, "plot n=4", words="animate")
        starts = {group.find(SVG + "title").text: float(group.find(SVG + "animate").get("keyTimes").split(";")[1])
                  for group in root.iter(SVG + "g")}
        self.assertEqual(sorted(starts, key=starts.get), self.output("triangle", edit, "trace n=4").splitlines())

    def test_the_manual_has_what_the_program_draws(self):
        self.figure("heat", "skew i t at S:t", "tile 3 3 at S:t", "plot both steps=6 n=8")
        self.assertEqual((self.folder / "figure.svg").read_text(), (ROOT / "docs/images/skewed-tiles.svg").read_text())
        self.assertIn(self.output("heat", "skew i t at S:t", "tile 2 3 at S:t", "plot both steps=4 n=8"),
                      (ROOT / "docs/teaching.md").read_text())

    def test_names_stay_text(self):
        mark = "</text><script>alert(1)</script> & ]]> <!-- \x1b[2J \uffff"
        root = self.figure("prefix", f"mark '{mark}' at S:i", words="tree")
        self.assertEqual({element.tag[len(SVG):] for element in root.iter()},
                         {"svg", "defs", "marker", "path", "rect", "text"})
        self.assertIn("</text><script>alert(1)</script> & ]]> <!--", "".join(root.itertext()))

    @unittest.skipUnless(shutil.which("rsvg-convert"), "needs rsvg-convert")
    def test_figures_render(self):
        for words in ["", "animate", "tree"]:
            self.figure("warping", "tile 2 2 at S:i", "wavefront", "plot both", words=words)
            image = subprocess.run(["rsvg-convert", self.folder / "figure.svg"], capture_output=True, check=True)
            self.assertTrue(image.stdout.startswith(b"\x89PNG"))


class Pane(TerminalCase):
    def test_arrows_show_on_a_small_screen(self):
        terminal = self.explore("heat", size=(80, 24))
        for lesson, title, counts in [("scheduler", "slant", {"↙": 9}), ("wavefronts", "warping", {"↓": 20, "→": 20})]:
            terminal.enter(f"lesson {lesson}").shows(f"{title} ·")
            terminal.until(lambda screen: all("".join(screen.pane("plot")).count(glyph) == count
                                              for glyph, count in counts.items()))

    def test_rows_keep_their_columns(self):
        terminal = self.explore("heat", size=(120, 40)).enter("skew i t at S:t", "wavefront at S:t", "plot both steps=4 n=8")
        rows = terminal.shows("2t+i", "24 points", without="preview  ?").pane("plot")
        ends = {re.search(r"(\d+) +[●○]", row[30:]).end(1) for row in rows[2:] if re.search(r"\d  +[●○]", row[30:])}
        self.assertEqual(len(ends), 1, rows)

    def test_a_pane_that_is_too_small_says_so(self):
        self.explore("warping", size=(80, 24)).enter("plot n=30 m=30").shows("arrows not drawn")

    def test_clicks_and_keys(self):
        terminal = self.explore("fusion", size=(80, 24))
        screen = terminal.enter("plot").shows("11 points", without="preview  ?")
        row = next(k for k, text in enumerate(screen.rows) if text.count("■") == 5)
        terminal.click(row, screen.rows[row].index("■")).shows("only arrows at B[0]", "⊖ from")
        terminal.type("D").shows("1 edit ", "i + 1 for B")
        terminal.enter(":load heat discard").shows("heat ·")
        screen = terminal.enter("plot").shows("24 points", without="preview  ?")
        row = next(k for k, text in enumerate(screen.rows) if "●" in text)
        terminal.click(row, screen.rows[row].index("●")).shows("only arrows at S[0, 1]")
        terminal.type("L").shows("t\\t+i")
        terminal.type("f").shows("only flow arrows at S[0, 1]")


class Explanations(Case):
    def test_an_edit_as_mathematics(self):
        before, after = self.output("heat", "skew i t at S:t", "explain").split("Before:")[1].split("After:")
        for text, time, distances in [(before, "(t, i)", {"(1, -1)", "(1, 0)", "(0, 1)"}),
                                      (after, "(t, t + i)", {"(1, 0)", "(1, 1)", "(0, 1)"})]:
            self.assertIn(f"S[t, i] -> {time}\n", text)
            self.assertEqual(set(re.findall(r"\(-?\d, -?\d\)", text)), distances)

    def test_an_edit_that_keeps_the_schedule(self):
        text = self.output("transpose", "parallel at S:i", "explain")
        self.assertIn("the schedule is the same:\n  S[i, j] -> (i, j)\nInstances", text)

    def test_a_loop_says_whether_it_carries(self):
        self.assertIn("carries no dependence", self.output("matmul", "explain at Sum:j"))
        self.assertIn("Sum[0, 0, 0] must run before Sum[0, 0, 1]", self.output("matmul", "explain at Sum:k"))

    def test_every_kind_of_node(self):
        for command, words in [("goto /", "The domain says"), ("goto /0", "A sequence divides"),
                               ("goto /0/1", "A filter picks"), ("goto B", "A leaf is where B runs"),
                               ("set at /0", "any order"), ("mark m at A:i", "A mark only names"),
                               ("context n > 2 at A:i", "A context states"),
                               ("guard only n > 0 at A:i", "A guard becomes"),
                               ("group G at A:j", "An expansion opens"),
                               ('extend "{ [i] -> L[i] }" at A:j', "An extension brings")]:
            with self.subTest(command=command):
                self.assertIn(words, " ".join(self.output("mvt", command, "explain").split()))
