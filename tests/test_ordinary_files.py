"""Each sample, saved in the ways that people save files, gives the same result."""
import re

from reading import SIZES, ReaderCase, sample
from support import run


def with_comment(text, name):
    # JSON has no comments.
    return text.replace("%for.end", "größe") if name.endswith("jscop") else f"# größe ≤ 5\n{text}# fin de la journée"


def tabs(text, width):
    return re.sub(r"(?m)^ +", lambda m: "\t" * (len(m[0]) // width) + " " * (len(m[0]) % width), text)


def variants(text, name):
    yield "Windows", b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()
    yield "old Mac", text.replace("\n", "\r").encode()
    yield "blank lines", ("\n" + text.replace("\n", "\n\n")).encode()
    yield "spaces at line ends, and no last one", text.replace("\n", " \t\n").rstrip("\n").encode()
    yield "tabs", tabs(text, 4).encode()
    yield "comments", with_comment(text, name).encode()
    if not name.endswith("pleach"):
        yield "colours", re.sub(r"(?m)^(.+)$", "\x1b[1;32m\\1\x1b[0m", text).encode()
        yield "no-break spaces", text.replace("  ", "\xa0 ").encode()
    yield "Latin-1", with_comment(text, name).encode("latin-1", "replace")


class OrdinaryFiles(ReaderCase):
    def test_every_format(self):
        (self.folder / "mes données").mkdir()
        for name in SIZES:
            expected = self.output(self.write(name, sample(name)), "tree", "code")
            for way, content in variants(sample(name), name):
                with self.subTest(name=name, way=way):
                    self.assertEqual(self.output(self.write("mes données/Copie 2.TXT", content), "tree", "code"), expected)

    def test_tabs_between_the_numbers_of_a_matrix(self):
        for name in ("union.cloog", "matvec.openscop"):
            self.assertEqual(self.runs(re.sub(r"(?<=\d) +", "\t", sample(name)), SIZES[name]),
                             self.runs(sample(name), SIZES[name]))

    def test_scripts(self):
        script = sample("edits.pleach")
        expected = run("matmul", "-f", self.write("script", script)).stdout
        self.assertIn("guard", expected)
        for way, content in [*variants(script, "edits.pleach"), ("tabs between words", script.replace(" at ", "\tat\t").encode())]:
            with self.subTest(way):
                self.assertEqual(run("matmul", "-f", self.write("Mon script.PLEACH", content)).stdout, expected)
                self.assertEqual(self.output("matmul", "source 'Mon script.PLEACH'"), expected)

    def test_saved_trees_and_attached_files(self):
        expected = self.output("mvt", "fuse at A:i", "code", "deps", "save saved.st")
        for way, content in variants((self.folder / "saved.st").read_text(), ""):
            with self.subTest(way):
                self.assertEqual(self.output(self.write("tree", content), "code", "deps"), expected)
        self.write("input", sample("union.cloog"))
        for way, content in variants(sample("union-accesses.yaml"), ""):
            self.write("accès 1", content)
            self.failure(3, "input", "attach 'accès 1'", "reverse at S2:1")
