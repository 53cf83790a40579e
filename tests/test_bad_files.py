"""Files that are cut, too large or hostile to a terminal, and what fuzzing has found."""
import json
import resource
import subprocess

from reading import SIZES, ReaderCase, sample
from support import RELEASE, SAMPLES, flags, run

ESCAPE = "\x1b]0;title\x07\x1b[2J\x9b31m"


def nested(node, count):
    return '{ domain: "{ S[i] : 0 <= i < 2 }", ' + f"child: {{ {node}, " * count + "}" * (count + 1)


class Cuts(ReaderCase):
    def test_a_cut_file_is_refused_with_a_place_or_runs_the_same(self):
        # Trees and constraints have no end of their own, and test_tree_files has their cuts.
        for name in ("tiles.isl", "union.cloog", "matvec.openscop", "search.pet", "search-2013.pet", "sweep.jscop"):
            text = sample(name)
            whole = self.output(SAMPLES / name, f"trace {SIZES[name]}")
            ends = [k + 1 for k, character in enumerate(text) if character == "\n"]
            for length in sorted({*ends, *range(5, len(text), 47)}):
                with self.subTest(name=name, length=length):
                    self.write("cut", text[:length])
                    result = run("cut", "-e", f"trace {SIZES[name]}", cwd=self.folder)
                    if result.returncode == 0:
                        self.assertEqual(result.stdout, whole)
                    else:
                        self.assertEqual(result.returncode, 1)
                        self.assertRegex(result.stderr, r"^cut:\d+:\d+: .*\n.*\n +\^\n$")


class NoFormat(ReaderCase):
    def test_what_is_no_input(self):
        self.assertFault("# only this\n", "#", "empty, or has only comments")
        self.assertFault("Dear reader,\n", "Dear", "not a format that pleach reads")
        self.assertIn("UTF-16", self.failure(1, self.write("wide", sample("tiles.isl").encode("utf-16")), "tree"))
        self.assertIn("Is a directory", self.failure(1, self.folder, "tree"))

    def test_c_that_starts_like_another_format_is_c(self):
        kernel = "void f(int a[9])\n{\n    for (int i = 0; i < 9; i++)\n        a[i] = 0;\n}\n"
        for start in ("#define SET(x) \\\n    { x = 0; }\n", '#include <stddef.h>\n/*\ndomain: "{ S[] }"\n*/\n',
                      "const\nint n = 1;\n"):
            self.assertIn("a[i] = 0;", self.output(self.write("input", start + kernel), "code"))


class Limits(ReaderCase):
    def refusal(self, file, *commands):
        """The message, within 1 GB of memory and with a few seconds of processor time at most."""
        def confine():
            resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
            resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

        result = subprocess.run([RELEASE, file, *flags(*commands or ["tree"])], cwd=self.folder, preexec_fn=confine,
                                stdin=subprocess.DEVNULL, capture_output=True, text=True)
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertLess(len(result.stderr), 1000)
        return result.stderr

    def test_files_past_each_limit(self):
        many = 200000
        laughs = "domain: &a0 [x, x]\n" + "".join(f"k{k}: &a{k + 1} [*a{k}, *a{k}]\n" for k in range(60))
        iterators = ", ".join(f"i{k}" for k in range(65))
        for text, limit in [
                (nested('mark: "m"', 401), "400 nodes"), (nested('mark: "m"', many), "400 tree nodes"),
                (nested('schedule: "[{ S[i] -> [i] }]"', 65), "64"), (laughs, "2097152"),
                ("domain: x\nchild: " + "[" * many, "400 tree nodes"),
                (f'domain: "{{ S[{iterators}] }}"', "64"), (f'domain: "{{ S[{"i, " * many}j] }}"', "512"),
                (f'domain: "{{ S[i] : i = {"2 * " * many}1 }}"', "1000"),
                (f'domain: "{{ S[i] : i = {"- " * many}1 }}"', "1000"),
                (f'domain: "{{ S[i] : {"exists a : " * many}i = 0 }}"', "1000"),
                (f'domain: "{{ S[i] : i = {"9" * many} }}"', "999 digits"),
                (f'domain: "{{ {"S" * many}[] }}"', "1000"),
                (f"{{ S[] -> [{'0, ' * 129}0] }}", "129"),
                ("c\n0 2000000000\n", "512 columns"), ("c\n2000000000 2\n", "4096 rows"),
                ("c\n2000000000\n", "4096"), (f"c\n1 2\n1 {'9' * many}\n", "999 digits")]:
            with self.subTest(text[:60]):
                self.assertRegex(self.refusal(self.write("input", text)), f"input:\\d+:\\d+: .*limits? .*{limit}")

    def test_a_file_without_an_end(self):
        self.assertIn("limit of 64 MB", self.refusal("/dev/zero"))

    def test_a_count_is_not_believed(self):
        self.assertIn("cut short", self.refusal(self.write("input", "c\n0 2\n0\n2000000000\n")))

    def test_commands_past_each_limit(self):
        self.write("input", "{ S[i] -> [i] : 0 <= i < 1000000000 }")
        for command, limit in [("unroll at i", "4096"), ("unroll 5000 at i", "4096"), ("tile 99999999 at i", "16777216"),
                               ("trace", "5000000"), ("filter " + "(" * 5000 + "i < 2 at i", "200")]:
            with self.subTest(command[:30]):
                self.assertIn(limit, self.refusal("input", command).replace(",", ""))

    def test_input_just_inside_the_limits_opens(self):
        self.assertEqual(self.runs(nested('mark: "m"', 398)), [("S", (0,)), ("S", (1,))])
        self.assertEqual(len(self.runs(nested('schedule: "[{ S[i] -> [i] }]"', 64))), 2)
        self.assertEqual(self.runs(f'domain: "{{ S[i] : i = {"(" * 190}3{")" * 190} }}"'), [("S", (3,))])


class Terminal(ReaderCase):
    def assertPlain(self, *words, status=0):
        result = run(*words, cwd=self.folder)
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertNotRegex(result.stdout + result.stderr, "[\x00-\x09\x0b-\x1f\x7f-\x9f]")
        return result.stdout + result.stderr

    def test_control_characters_in_names_never_reach_it(self):
        tree = {"about": ESCAPE, "domain": "{ S[i] : 0 <= i < 2 }", "child": {"mark": ESCAPE},
                "writes": "{ S[i] -> a[] }", "bodies": {"S": f'a = "{ESCAPE}";'}}
        inputs = {"tree": json.dumps(tree), "cloog": sample("union.cloog", ("\nn\n", f"\nn{ESCAPE}\n")),
                  "openscop": sample("matvec.openscop", ("1 y", f"1 y{ESCAPE}"), ("= 0;", f"= {ESCAPE};")),
                  "pet": sample("search.pet", ("value: 2", f"value: {json.dumps(ESCAPE)}")),
                  "log": ESCAPE + sample("two-trees.log")}
        for name, text in inputs.items():
            with self.subTest(name):
                commands = flags("tree", "code", "info", "region", "history", "check")
                self.assertPlain(self.write(name + ESCAPE, text), *commands)
                self.assertPlain("--json", name + ESCAPE, *commands)
        self.assertIn("title", self.assertPlain("tree" + ESCAPE, "-e", "tree"))

    def test_nor_do_those_in_errors(self):
        for text in (f"domain: {ESCAPE}", json.dumps({"domain": "{ }", ESCAPE: 1}), f"c\n0 2\n{ESCAPE}\n", ESCAPE,
                     sample("matvec.openscop", ("<arrays>", f"<{ESCAPE}>"))):
            self.assertIn("title", self.assertPlain(self.write(ESCAPE, text), "-e", "tree", status=1))
        for command in (ESCAPE, f"goto {ESCAPE}", f"load {ESCAPE}2", f"save {ESCAPE}/a.st", f"attach {ESCAPE}"):
            self.assertIn("title", self.assertPlain("matmul", "-e", command, status=1))
        self.assertPlain(f"--{ESCAPE}", status=2)

    def test_a_mark_cannot_leave_its_comment(self):
        for end in ("??/", "\\"):
            self.write("input", json.dumps({"domain": "{ S[] }", "child": {"mark": f"a */ T();\nU();\rV(); {end}"}}))
            self.output("input", "save out.c")
            compiled = subprocess.run(["gcc", "-E", "-P", "-std=c11", self.folder / "out.c"], capture_output=True, text=True)
            self.assertEqual(compiled.stdout.split(), ["S();"])
