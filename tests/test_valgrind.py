"""A long scripted session under valgrind, which also sees what happens inside isl."""
import re
import subprocess
import unittest

from support import RELEASE, ROOT, Case

LEFT_OUT = re.compile(r"^(verify|bench|tune|quit|auto n)", re.M)


class Valgrind(Case):
    def check(self, script, status):
        result = subprocess.run(["valgrind", "-q", "--error-exitcode=99", "--leak-check=full", "--show-leak-kinds=definite,indirect",
                                 "--errors-for-leak-kinds=definite,indirect", "--child-silent-after-fork=yes", RELEASE],
                                input=script, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(result.returncode, status, result.stderr[-4000:])
        self.assertNotIn("isl_ctx not freed", result.stderr)

    def test_the_examples_of_all_commands(self):
        examples = re.findall(r"^```pleach\n(.*?)^```", (ROOT / "docs" / "reference.md").read_text(), re.M | re.S)
        script = "".join(example + "tree\ncode\n" + "lesson stop\n" * ("\nlesson" in example) for example in examples if not LEFT_OUT.search(example))
        self.assertGreater(script.count("\n"), 300)
        self.check(script, 0)

    def test_a_refusal_with_its_hints(self):
        self.check("load warping\nparallel at S:i\n", 3)


if __name__ == "__main__":
    unittest.main()
