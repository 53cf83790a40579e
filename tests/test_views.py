"""What a reader gets from a tree: its mathematics, its details, compact code and names for its nodes."""
import itertools
import math
import random
import re
import unittest

from oracle import Conversation
from support import ROOT, SAMPLES, Case

GRID = """\
domain: "{ S[i, j] : 0 <= i < 7 and 0 <= j < 6 }"
child:
  schedule: "[{ S[i, j] -> [i] }, { S[i, j] -> [j] }]"
"""

PRODUCT = """\
void product(int n, double a[n][n], double b[n][n], double c[restrict n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * b[k][j];
}
"""
BLOCKED = ["tile 64 64 at S1:j", "reorder jt kt i j k at S1:i", "vectorize 32 at S1:j", "jam 2 2 at S1:i",
           "pack b at S1:i"]


def nodes_of(node):
    return [node] + [below for child in node["children"] for below in nodes_of(child)]


def as_python(formula):
    """A formula of the outline as an expression."""
    text = formula.replace("⌊", "floor(").replace("⌋", ")").replace(" mod ", " % ").replace(" = ", " == ")
    return re.sub(r"(\d)([a-z(])", r"\1*\2", text)


def value_of(formula, **variables):
    return eval(as_python(formula), {"floor": math.floor}, variables)


class Mathematics(Case):
    def labels(self, file, *commands):
        lines = self.output(file, *commands, "tree").splitlines()
        return [line.lstrip(" │├└").replace("∥", "").removesuffix(" ← illegal").split(" · ")[0] for line in lines[1:]]

    def test_each_edit_shows_its_numbers(self):
        for commands, expected in [
                (["tile 32 8 at S:t"], ["tt(by 32) it(by 8)", "t i j"]),
                (["tile 32 8 at S:t", "adjust +"], ["tt(by 32) it(by 16)", "t i j"]),
                (["skew i t at S:t"], ["t i(t + i) j"]),
                (["skew i t 2 at S:t", "adjust +", "tile 4 4 at S:t"], ["tt(by 4) it(3t + i by 4)", "t i(3t + i) j"]),
                (["shift 3 at S:i"], ["t i(i + 3) j"]),
                (["shift -n at S:i"], ["t i(i - n) j"]),
                (["reverse at S:j"], ["t i j(-j)"]),
                (["scale 2 at S:j"], ["t i j(2j)"]),
                (["unroll 4 at S:j"], ["t i j(by 4)", "ju(×4)"])]:
            with self.subTest(commands):
                forced = [each if each.startswith("adjust") else "force " + each for each in commands]
                self.assertEqual(self.labels("seidel", *forced), expected)

    def test_statements_that_differ_are_named(self):
        self.assertEqual(self.labels("fusion", "shift 1 at B:0", "fuse at A:0")[0], "i(i + 1 in B)")

    def test_conditions_use_the_tile_loops(self):
        file = self.write("grid.st", GRID.replace("6", "60"))
        labels = self.labels(file, "tile 4 at S:i", "filter j < it + 4 at S:i")
        self.assertEqual(labels[2:], ["S if j < it + 4: i j", "S if j >= it + 4: i j"])

    def test_values_and_conditions_give_the_order_of_the_trace(self):
        """Evaluates what `info` and the outline say of each loop and filter."""
        file = self.write("grid.st", GRID)
        points = list(itertools.product(range(7), range(6)))
        for seed in range(25):
            rng = random.Random(seed)
            edits = [rng.choice([f"skew j i {rng.choice([-3, -1, 2, 5])} at S:0", f"shift {rng.randint(-4, 4)} at S:j",
                                 f"tile {rng.randint(2, 4)} at S:{rng.choice('ij')}", "reverse at S:0",
                                 "interchange at S:0", "scale 3 at S:1"]) for _ in range(4)]
            with self.subTest(edits):
                pleach = Conversation(file)
                for edit in edits:
                    self.assertTrue(pleach.ask(edit)["ok"])
                values = [re.search(r"^value: +(.*) in S$", pleach.ask(f"info at S:{depth}")["output"], re.M)[1]
                          for depth in range(len(pleach.ask("info at S")["outer_loops"]))]
                order = sorted(points, key=lambda p: [value_of(value, i=p[0], j=p[1]) for value in values])
                self.assertEqual(pleach.ask("trace")["instances"], [f"S[{i}, {j}]" for i, j in order])
                pleach.close()
        for condition in ["i < 3", "i + j >= 5", "2 * j <= i", "i == j", "i % 2 == 0", "(i + j) % 3 == 1",
                          "i < 2 or j > 4", "1 <= i < 4 and j != 2", "i / 3 == j / 3"]:
            with self.subTest(condition):
                edit = f"filter {condition} at S:i"
                shown = self.labels(file, edit)[1].removeprefix("S if ").removesuffix(": i j")
                self.assertEqual([f"S[{i}, {j}]" for i, j in points if value_of(shown, i=i, j=j)],
                                 self.replies(file, edit, "trace at S")[-1]["instances"], shown)


class Details(Case):
    def test_answers_have_reasons_and_flags_are_explained(self):
        text = self.output("matmul", "info at Sum:k")
        self.assertRegex(text, r"parallel: +no: Sum\[0, 0, 0\] must run before Sum\[0, 0, 1\]")
        self.assertRegex(text, r"tileable: +yes: no dependence goes backwards")
        self.assertRegex(text, r"flags: +none \(notes for isl")
        self.assertRegex(self.output("seidel", "info at S:t"), r"tileable: +no: .* goes backwards in loop i")

    def test_directives_of_the_source(self):
        file = self.write("sum.c", """\
double f(int n, double a[n][n]) {
  double sum = 0, t;
#pragma omp parallel for schedule(static, 4) private(t) reduction(+ : sum)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      t = a[i][j];
      sum += t * t;
    }
  return sum;
}
""")
        tree, info = self.replies(file, "tree", "info at S1:i")
        self.assertRegex(tree["tree"], r"i∥\(omp\) j.* · schedule\(static, 4\) reduction\(\+:sum\)\n")
        self.assertEqual(info["directive"], "omp parallel for schedule(static, 4) private(t) reduction(+:sum)")
        self.assertEqual([loop["directive"] for loop in info["node"]["loops"]], [info["directive"], None])

    def test_json(self):
        *_, tree, info = self.replies(self.write("product.c", PRODUCT), *BLOCKED, "parallel at S1:jt", "tree",
                                      "info at S1:k")
        nodes = nodes_of(tree["root"])
        loops = {loop["name"]: loop for node in nodes for loop in node.get("loops", [])}
        self.assertEqual([(name, loop["step"], loop["copies"], loop["parallel"]) for name, loop in loops.items()],
                         [("jt", 64, None, True), ("kt", 64, None, False), ("i", 2, None, True), ("j", 8, None, True),
                          ("k", None, None, False), ("iu", None, 2, True), ("ju", None, 8, True)])
        self.assertEqual((loops["jt"]["threads"], loops["ju"]["vector_bytes"]), (True, 32))
        self.assertEqual([node["mark"] for node in nodes if node["kind"] == "mark"], ["pack b"])
        self.assertEqual(info["outer_loops"][:2], ["jt", "kt"])
        self.assertEqual({(stride["array"], stride["kind"], stride["packed"]) for stride in info["strides"]},
                         {("a", "unit", False), ("b", "far", True), ("c", "same", False)})
        self.assertEqual((info["parallel"], info["carried"]["array"], info["cost"]["share"]), (False, "c", 1))


class Compact(Case):
    def check_accounts_for_every_line(self, file, *commands):
        full, compact = (reply["code"].splitlines() for reply in
                         self.replies(file, *commands, "code", "code --compact")[-2:])
        position = 0
        for line in compact:
            folded = re.fullmatch(r"(.*?) ?// … (?:(\d+) more|.* \((\d+) lines?\))", line)
            self.assertEqual(full[position], folded[1] if folded and folded[2] else full[position] if folded else line)
            position += int(folded[3] or int(folded[2]) + 1) if folded else 1
        self.assertEqual(position, len(full))
        text = "\n".join(compact)
        self.assertEqual(text.count("{\n"), len(re.findall(r"^ *}", text, re.M)))
        return text

    def test_packing_remainders_and_copies_take_a_line_each(self):
        text = self.check_accounts_for_every_line(self.write("product.c", PRODUCT), *BLOCKED)
        for title in ["packing b", "remainder", "unrolled copies"]:
            self.assertEqual(text.count("// … " + title), 1, text)
        self.assertEqual(re.findall(r"for \(\w+ (\w+)", text), ["jt", "kt", "i", "j", "k"])
        self.assertEqual(len(re.findall(r"\+= .* \* ", text)), 1)

    def test_edges_that_isl_separates_are_remainders(self):
        text = self.check_accounts_for_every_line("fusion", "shift 1 at B:0", "fuse at A:0", "separate")
        self.assertIn("remainder", text)
        self.assertRegex(text, r"for .*\n.*\n.*\n *}")

    def test_copies_that_isl_unrolls(self):
        for target in ["Sum:k", "Sum:j"]:
            text = self.check_accounts_for_every_line("matmul", "context n = 16 at /", f"tile 4 at {target}",
                                                      f"unroll at {target}")
            self.assertEqual((text.count("a[i]["), text.count("unrolled copies"), text.count("for (")),
                             (1, 1, 5), text)

    def test_plain_code_stays_as_it_is(self):
        self.assertEqual(self.output("matmul", "tile 8 8 at Sum:i", "code --compact"),
                         self.output("matmul", "tile 8 8 at Sum:i", "code"))


class Targets(Case):
    SPLIT = ["filter i < 4 at Sum:i", "filter j < 4 at /0/1/0/1/0:j", "mark 'a b' at /0/1/0/0/0",
             "mark 'a b' at /0/0/0", "guard n > 2 at /0/0/0", "tile 8 at /0/1/0/1/0/0/1/0:k"]

    def test_every_node_has_a_name_that_leads_back_to_it_from_anywhere(self):
        matmul = ROOT / "scripts" / "examples" / "matmul.st"
        for file, commands in [(matmul, self.SPLIT), (SAMPLES / "all-nodes.st", [])]:
            pleach = Conversation(file)
            for command in commands:
                self.assertTrue(pleach.ask("force " + command)["ok"], command)
            nodes = nodes_of(pleach.ask("tree")["root"])
            for node in nodes:
                own = pleach.ask(f"info at {node['path']}")["target"]
                for target, loop in [(own, None), (node["target"], None),
                                     *((loop["target"], loop["name"]) for loop in node.get("loops", []))]:
                    pleach.ask(f"goto {nodes[-1]['path']}")
                    found = pleach.ask(f"info at {target}")
                    self.assertEqual((found["path"], loop and found["loop"]), (node["path"], loop), target)
                    self.assertTrue(not commands or target == "/" or target[0] != "/", target)
            pleach.close()

    def test_a_script_survives_a_new_statement_and_a_new_loop(self):
        source = ("void f(int n, double a[n][n], double b[n]) {\n#pragma scop\n%s  for (int i = 0; i < n; i++)\n"
                  "    for (int j = 0; j < n; j++)\n      Add: a[i][j] += 1;\n#pragma endscop\n}\n")
        self.write("f.c", source % "")
        self.output("f.c", "filter i < 4 at /0:i", "tile 8 at /0/1/0:j", "order 1 0 at /0", "save f.pleach")
        self.assertEqual((self.folder / "f.pleach").read_text().splitlines()[2:],
                         ["filter i < 4 at Add:i", "tile 8 at Add.2:j", "order 1 0 at Add,Add.2"])
        self.write("g.c", source % "  for (int i = 0; i < n; i++)\n    b[i] = 0;\n")
        self.assertRegex(self.output("g.c", "source f.pleach", "tree"),
                         r"Add if i >= 4: i∥\n.*jt∥\(by 8\)\n.*\n.*Add if i < 4")

    def test_errors_say_what_there_is(self):
        for target, message in [("Sum.4", "Sum has 3 parts"), ("Sum.0:i", "Sum has 3 parts"),
                                ("Sum:@none", "no mark `none` around Sum"), ("Sum,Summ", "did you mean `Sum`"),
                                ("Init,Init", "no sequence or set separates"), ("Init/0", "has 0 children")]:
            self.assertIn(message, self.failure(1, "matmul", *self.SPLIT[:2], f"goto {target}"))


if __name__ == "__main__":
    unittest.main()
