"""The rules of docs/architecture.md on who may include whom."""
import re
import unittest
from collections import Counter
from pathlib import Path

from support import ROOT

# Each folder may include those before it. Those in one group do not include one another.
LAYERS = [["base"], ["ir"], ["tree"], ["transforms"], ["codegen"], ["render", "formats"], ["frontend"], ["run"],
          ["search"], ["session"], ["repl"]]
MAY_INCLUDE = {folder: sum(LAYERS[:k], []) for k, group in enumerate(LAYERS) for folder in group}
MOST_FILES = 24


def includes():
    for folder in MAY_INCLUDE:
        for file in (ROOT / folder).rglob("*.[ch]"):
            for header in re.findall(r'^#include ["<](.*)[">]', file.read_text(), re.M):
                yield file.relative_to(ROOT), header


class Layout(unittest.TestCase):
    def test_includes_point_one_way(self):
        own = [(file, header.split("/")[0]) for file, header in includes() if header.split("/")[0] in MAY_INCLUDE]
        self.assertGreater(len(own), 100)
        self.assertEqual([(str(file), folder) for file, folder in own
                          if folder not in [file.parts[0], *MAY_INCLUDE[file.parts[0]]]], [])

    def test_heavy_libraries_stay_in_their_folders(self):
        for library, folder in ("curses", "repl/tui"), ("clang-c", "frontend/clang"), ("vulkan/vulkan", "run/vulkan"):
            self.assertEqual({str(file.parent) for file, header in includes() if library in header}, {folder})

    def test_only_the_fronts_use_readline(self):
        self.assertEqual({file.parts[0] for file, header in includes() if header.startswith("readline/")}, {"repl"})

    def test_every_folder_of_code_is_in_the_table(self):
        folders = {file.relative_to(ROOT).parts[0] for file in ROOT.glob("*/*.h")}
        self.assertEqual({name for name in folders if not name.startswith("build")} - {"tests"} - set(MAY_INCLUDE), set())

    def test_no_folder_is_crowded(self):
        counts = Counter(file.parent for folder in MAY_INCLUDE for file in (ROOT / folder).rglob("*.c"))
        self.assertGreater(len(counts), len(MAY_INCLUDE))
        self.assertEqual({str(folder): count for folder, count in counts.items() if count > MOST_FILES}, {})

    def test_the_formats_do_not_know_the_front_end(self):
        text = "".join(file.read_text() for file in (ROOT / "formats").glob("*.[ch]"))
        self.assertEqual(re.findall(r"\b(?:read_c|c_write|Region)\b", text), [])

    def test_the_table_has_every_transform(self):
        listed = re.findall(r"^TRANSFORM\((\w+)\)", "".join(map(Path.read_text, (ROOT / "transforms").rglob("table.h"))), re.M)
        text = "".join(file.read_text() for file in (ROOT / "transforms").rglob("*.c"))
        self.assertEqual(sorted(re.findall(r"const Transform transform_(\w+) =", text)), sorted(listed))


if __name__ == "__main__":
    unittest.main()
