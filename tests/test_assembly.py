"""`asm`: the loop that it finds, and the remarks that it shows."""

import platform
import shutil
import unittest

from support import Case

SOURCE = """\
static void kernel(int n, float *restrict a, const float *restrict b, double *c)
{
    for (int i = 0; i < n; i++)
        Free: a[i] = b[i] * 3;
    for (int i = 1; i < n; i++)
        Chain: c[i] = 1 / c[i - 1];
}
"""


@unittest.skipUnless(platform.machine() == "x86_64", "it names x86's instructions")
class Assembly(Case):
    def asm(self, *commands):
        reply = self.replies(self.write("kernel.c", SOURCE), "config flags -O3 -mavx2 -fopenmp", *commands)[-1]
        self.assertTrue(reply["ok"], reply)
        return (
            reply["vector_bytes"],
            " ".join(reply["instructions"]),
            " ".join(each["remark"] for each in reply["remarks"]),
        )

    def test_each_statement_has_its_own_loop_and_remarks(self):
        for compiler in filter(shutil.which, ["gcc", "clang"]):
            with self.subTest(compiler):
                width, code, remarks = self.asm(f"config compiler {compiler}", "asm at Free")
                self.assertEqual((width, "vmulps" in code, "div" in code), (32, True, False))
                self.assertRegex(remarks, "loop vectorized|vectorized loop")
                width, code, remarks = self.asm(f"config compiler {compiler}", "asm at Chain")
                self.assertEqual((width, "vdivsd" in code), (0, True))
                self.assertRegex(remarks, "not vectorized|couldn't vectorize")

    def test_the_main_loop_of_edited_code_is_shown_and_not_its_remainder(self):
        width, code, _ = self.asm(
            "config vector-bytes 16", "config flags -O2 -mavx2", "vectorize at Free:i", "asm at Free"
        )
        self.assertEqual((width, "vmulps" in code, "vmulss" in code), (16, True, False))

    def test_other_input_is_refused(self):
        self.assertIn("only C and C++", self.failure(1, "heat", "asm"))


if __name__ == "__main__":
    unittest.main()
