"""No save loses what its input held, and a script notices that its source was replaced."""
import json

from reading import ReaderCase, sample
from support import SAMPLES, flags, run
from test_pet import access, assign, loop, number, op

PREFIX = """# Sums from the left.
domain: "[n] -> { S[i] : 1 <= i < n }"  # the first stays
child:
  schedule: "[{ S[i] -> [(i)] }]"
reads: "{ S[i] -> a[i - 1]; S[i] -> a[i] }"
writes: "{ S[i] -> a[i] }"
bodies: { S: "a[i] += a[i - 1];" }
about: "Running sums"
"""
KERNEL = "void f(int n, double a[n])\n{\n    for (int i = 0; i < n; i++)\n        a[i] = i;\n}\n"


class SavedTrees(ReaderCase):
    def assertReopensAlike(self, name, *edits):
        """Also when it is saved over its input, and once more from there."""
        looks = ["check", "code", "deps"]
        before = self.output(name, *edits, *looks, "save other.st", f"save {name}")
        self.assertEqual(self.output("other.st", *looks), before)
        self.assertEqual(self.output(name, *looks, f"save {name}"), before)
        text = (self.folder / name).read_text()
        self.assertEqual(self.output(name, *looks, f"save {name}"), before)
        self.assertEqual(len((self.folder / name).read_text()), len(text))

    def test_pets_bodies(self):
        for name in ("search.pet", "search-2013.pet"):
            self.write("in.yaml", sample(name))
            self.assertReopensAlike("in.yaml", "distribute at Copy:i")
            self.assertIn("2 * a[i]", self.output("in.yaml", "code").replace("a[i] * 2", "2 * a[i]"))

    def test_pets_independences(self):
        scatter = assign("[S0[i] -> [v]] -> b[(v)]", number(1), arguments=[access("S0[i] -> at[(i)]")])
        independent = [{"filter": "{ S0[i] -> S0[j] : j > i }", "local": "{ }"}]
        self.write("in.pet", json.dumps(loop(scatter, independences=independent)))
        self.output("in.pet", "save out.st", "load out.st", "parallel at S0:i", "assert legal")

    def test_accesses_after_any_edit(self):
        for edits in (['extend before "{ [] -> Start[] }" at /0'], ["force reverse at S:i"], ["group G at /0/0"],
                      ['pullback "{ T[k] -> S[k + 1] }"'], ["force restrict i < 5 at S:i"], ["tile 4 at S:i"]):
            with self.subTest(edits):
                self.write("in.st", PREFIX)
                self.assertReopensAlike("in.st", *edits)
                text = (self.folder / "in.st").read_text()
                for part in ("Sums from the left", "the first stays", "Running sums", "a[i - 1];"):
                    self.assertIn(part, text)

    def test_an_illegal_tree_can_be_repaired_later(self):
        self.output("prefix", "force reverse at S:i", "save t.st", "load t.st", "assert illegal", "reverse at S:i",
                    "assert legal")

    def test_attached_files(self):
        self.write("tree.st", PREFIX.split("reads")[0])
        self.write("deps.yaml", "{ S[i] -> S[i + 1] }")
        self.output("tree.st", "attach deps.yaml", "force reverse at S:i", "save deps.yaml")
        self.assertIn("{ S[i] -> S[i + 1] }", (self.folder / "deps.yaml").read_text())
        self.output("deps.yaml", "assert illegal")

    def test_another_format_stays_in_the_tree_that_replaces_it(self):
        for name in ("pipeline.sc", "tiles.isl", "union.cloog", "sweep.jscop", "matvec.openscop"):
            with self.subTest(name):
                self.write("in.st", sample(name))
                self.assertEqual(self.output("in.st", "code", "save in.st"), self.output("in.st", "code", "save in.st"))
                text = (self.folder / "in.st").read_text()
                self.assertIn("".join(f"#>|{line}\n" for line in sample(name).splitlines()), text)

    def test_a_format_that_cannot_hold_the_input_does_not_replace_it(self):
        for name, text in [("in.c", PREFIX), ("in.jscop", PREFIX), ("in.svg", PREFIX), ("in.st", KERNEL),
                           ("in.jscop", sample("search.pet"))]:
            with self.subTest(name):
                self.write(name, text)
                self.assertFalse(self.replies(name, f"save {name}")[0]["ok"])
                self.assertEqual((self.folder / name).read_text(), text)

    def test_a_stated_context_is_in_the_jscop(self):
        name = self.replies(SAMPLES / "sweep.jscop", "trace")[0]["parameters"].popitem()[0]
        self.output(SAMPLES / "sweep.jscop", f"context {name} >= 70 at /", "save out.jscop")
        self.assertIn("70", json.loads((self.folder / "out.jscop").read_text())["context"])

    def test_a_jscop_comes_back_from_a_saved_tree(self):
        self.output(SAMPLES / "sweep.jscop", "save direct.jscop", "save t.st", "load t.st", "save later.jscop")
        self.assertEqual((self.folder / "later.jscop").read_text(), (self.folder / "direct.jscop").read_text())

    def test_a_step_of_pet_is_not_guessed_where_its_value_is_used(self):
        step = op("++", access("S0[i] -> x[]", 1, 1))
        self.write("in.pet", json.dumps(loop(step)))
        self.assertIn("x++;", self.output("in.pet", "code"))
        self.write("in.pet", json.dumps(loop(assign("S0[i] -> b[(i)]", step))))
        result = run("in.pet", "-e", "code", cwd=self.folder)
        self.assertIn("b[i] = PRE_OR_POST_INCREMENT(x);", result.stdout)
        self.assertIn("`++x` and `x++` alike", result.stderr)


class SavedScripts(ReaderCase):
    def said(self, *arguments):
        result = run(*arguments, cwd=self.folder)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stderr

    def test_it_says_that_its_source_was_saved_over(self):
        self.write("k.c", KERNEL)
        self.output("k.c", "tile 4 at /0", "save e.pleach")
        self.write("k.c", KERNEL.replace("\n", "\r\n"))
        self.assertEqual(self.said("e.pleach"), "")
        self.said("e.pleach", "-e", "save k.c")
        self.assertIn("k.c has changed since e.pleach was saved", self.said("e.pleach"))
        self.assertIn("k.c has changed", self.said("k.c", "-f", "e.pleach"))
        self.assertEqual(self.said(self.write("another.c", KERNEL + "\n"), "-f", "e.pleach"), "")

    def test_a_script_without_a_fingerprint_replays(self):
        self.write("k.c", KERNEL)
        self.write("e.pleach", "# pleach script 1\ninput k.c -DN=3 -Imissing\ntile 4 at /0\n")
        self.assertEqual(self.said("e.pleach"), "")

    def test_the_compilers_flags_count_and_are_kept(self):
        for folder in ("system", "quoted", "sub"):
            (self.folder / folder).mkdir()
        self.write("system/a.h", "#define A 3\n")
        self.write("quoted/b.h", "#define B 2\n")
        self.write("first.h", "#define FIRST 1\n")
        self.write("k.c", '#include <a.h>\n#include "b.h"\n#ifdef GONE\n#error\n#endif\n'
                   + KERNEL.replace("= i", "= A + B + FIRST + PASSED + D"))
        given = ("-isystem system -iquotequoted -include first.h -DGONE -U GONE -std=c11 -fno-strict-aliasing -O2 "
                 "-Wall -Wp,-DPASSED=1 -march=x86-64 -g -pthread k.c -c -o k.o -MD -MF k.d -Xclang -DD=1").split()
        self.said(*given, *flags("tile 4 at /0", "save sub/e.pleach"))
        self.assertNotIn("k.o", (self.folder / "sub/e.pleach").read_text())
        self.assertIn("+= 4", self.output("sub/e.pleach", "code"))
        for words, cause in [(["-isystem"], "must follow `-isystem`"), (["-o", "out.c"], "save FILE"),
                             (["-Z"], "unknown option `-Z`")]:
            result = run("k.c", *words, cwd=self.folder)
            self.assertEqual(result.returncode, 2)
            self.assertIn(cause, result.stderr)
