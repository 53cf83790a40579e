"""Every example in the manual runs, every link leads somewhere, and the reference is current."""
import re
import tempfile
import unittest
from pathlib import Path

from support import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


class Docs(unittest.TestCase):
    def test_examples_run(self):
        examples = [(page.name, script) for page in PAGES for script in re.findall(r"^```pleach\n(.*?)^```", page.read_text(), re.M | re.S)]
        self.assertGreater(len(examples), 80)
        for name, script in examples:
            with self.subTest(page=name, script=script), tempfile.TemporaryDirectory() as folder:
                result = run(stdin=script, cwd=Path(folder))
                self.assertEqual(result.returncode, 0, result.stderr)

    def test_links(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.S)):
                with self.subTest(page=page.name, link=path):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target), anchor)

    def test_the_reference_is_current(self):
        self.assertTrue(run("-e", "help --markdown").stdout == (ROOT / "docs" / "reference.md").read_text(),
                        "run: build/pleach -e 'help --markdown' > docs/reference.md")


if __name__ == "__main__":
    unittest.main()
