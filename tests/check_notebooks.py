"""The notebooks run and show their pictures, and trees pass through islpy. scripts/check-python runs this."""

import os
import sys
import tempfile
import unittest
from pathlib import Path

import islpy
import nbclient
import nbformat
from support import PLEACH, ROOT

sys.path.insert(0, str(ROOT / "python"))
import pleach  # noqa: E402

os.environ["PATH"] = os.pathsep.join([str(Path(PLEACH).parent), os.environ["PATH"]])
os.environ.update(PYTHONPATH=str(ROOT / "python"), PYTHONDONTWRITEBYTECODE="1")


def shown(name):
    """What the cells of a notebook display, by kind of content."""
    notebook = nbformat.read(ROOT / "python/notebooks" / name, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        nbclient.NotebookClient(notebook, timeout=300, resources={"metadata": {"path": folder}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    kinds = {"printed": [output.text for output in outputs if output.output_type == "stream"]}
    for output in outputs:
        for kind, content in output.get("data", {}).items():
            kinds.setdefault(kind, []).append(content)
    return kinds


class Notebooks(unittest.TestCase):
    def test_the_lecture(self):
        kinds = shown("skewing-and-tiling.ipynb")
        self.assertEqual(len(kinds["image/svg+xml"]), 3)
        [refusal] = [page for page in kinds["text/html"] if "illegal" in page]
        self.assertIn("<img", refusal)
        self.assertTrue(any("<img" in page and "omp" in page and "<span style" in page for page in kinds["text/html"]))

    def test_the_search(self):
        kinds = shown("search.ipynb")
        self.assertEqual(len(kinds["image/svg+xml"]), 2)
        self.assertIn("verified", "".join(kinds["printed"]))


class Islpy(unittest.TestCase):
    def test_a_tree_goes_there_and_back_and_is_judged(self):
        with pleach.open("heat") as session:
            band = islpy.Schedule.read_from_str(islpy.DEFAULT_CONTEXT, session.to_isl()).get_root().child(0)
            sizes = islpy.MultiVal.read_from_str(islpy.DEFAULT_CONTEXT, "{ [4, 4] }")
            with self.assertRaises(pleach.Illegal):
                session.from_isl(band.band_tile(sizes).get_schedule())
            self.assertEqual(session.from_isl(band.band_scale(sizes).get_schedule()).verdict, "legal")
            self.assertIn("+= 4", session.code())
