"""What the tests of the readers share."""
import re
from pathlib import Path

from oracle import Instance, parse_instance
from support import SAMPLES, Case, run

# Each sample that opens by itself, with small values for its parameters.
SIZES = {"all-nodes.st": "n=3", "tiles.isl": "n=5", "pipeline.sc": "n=3", "union.cloog": "n=4",
         "matvec.openscop": "N=2", "search.pet": "n=3", "search-2013.pet": "n=3", "sweep.jscop": "n=2",
         "two-trees.log": "n=2"}


def sample(name: str, *changes: tuple[str, str]) -> str:
    """The text of a sample, in which the first occurrence of each old text is replaced."""
    text = (SAMPLES / name).read_text()
    for old, new in changes:
        assert old in text, old
        text = text.replace(old, new, 1)
    return text


class ReaderCase(Case):
    def trace(self, file: str | Path, sizes: str = "", *commands: str) -> list[Instance]:
        return [parse_instance(line) for line in self.output(file, *commands, f"trace {sizes}").splitlines()]

    def runs(self, text: str, sizes: str = "") -> list[Instance]:
        return self.trace(self.write("input", text), sizes)

    def notices(self, text: str) -> str:
        result = run(self.write("input", text), "-e", "region")
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stderr

    def assertFault(self, text: str, at: str | None, cause: str) -> None:
        """The text is refused for a cause, with a caret below the last `at`, or below its end."""
        self.write("input", text)
        message = self.failure(1, "input", "tree")
        headline, excerpt, caret = message.splitlines()[:3]
        offset = text.rindex(at) if at else len(text.removesuffix("\n"))
        line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
        self.assertRegex(headline, f"^input:{line}:{column}: .*{re.escape(cause)}")
        self.assertRegex(caret, r"^ +\^$")
        self.assertTrue(excerpt[len(caret) - 1:].startswith((at or "").split("\n")[0][:20]), message)
