"""The rules of docs/architecture.md on who may include whom."""
import re
import unittest
from pathlib import Path

from support import ROOT

MAY_INCLUDE = {"tree": [], "render": ["tree"], "formats": ["tree"], "transforms": ["tree"],
               "run": ["tree", "render", "formats", "transforms"],
               "repl": ["tree", "render", "formats", "transforms", "run"]}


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

    def test_the_table_has_every_transform(self):
        listed = re.findall(r"^TRANSFORM\((\w+)\)", "".join(map(Path.read_text, (ROOT / "transforms").rglob("table.h"))), re.M)
        text = "".join(file.read_text() for file in (ROOT / "transforms").rglob("*.c"))
        self.assertEqual(sorted(re.findall(r"const Transform transform_(\w+) =", text)), sorted(listed))


if __name__ == "__main__":
    unittest.main()
