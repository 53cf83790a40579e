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

SVG = "{http://www.w3.org/2000/svg}"
ITERATORS = "ijk"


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
                         {"svg", "defs", "marker", "path", "rect", "text", "tspan"})
        self.assertIn("</text><script>alert(1)</script> & ]]> <!--", "".join(root.itertext()))

    @unittest.skipUnless(shutil.which("rsvg-convert"), "needs rsvg-convert")
    def test_figures_render(self):
        for words in ["", "animate", "tree"]:
            self.figure("warping", "tile 2 2 at S:i", "wavefront", "plot both", words=words)
            image = subprocess.run(["rsvg-convert", self.folder / "figure.svg"], capture_output=True, check=True)
            self.assertTrue(image.stdout.startswith(b"\x89PNG"))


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
