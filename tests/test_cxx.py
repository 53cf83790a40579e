"""C++ files open, verify and save as C++. The cases of samples/cxx are written as those of samples/c are."""
import itertools
import unittest

import test_c_cases

from compiled import SANITIZERS, WARNINGS, check
from support import SAMPLES, Case



STANDARD = "-std=c++20"


def printed_by(source, *flags):
    executable = source.with_suffix(".run")
    check("g++", STANDARD, "-fopenmp", "-ffp-contract=off", *WARNINGS, *flags, source, "-o", executable)
    return check(executable).splitlines()


class Styles(Case):
    def test_each_style_keeps_its_meaning(self):
        source = self.write("styles.cpp", (SAMPLES / "cxx" / "styles.cpp").read_bytes())
        test_c_cases.Cases.check_refusals(self, source)
        accepted = test_c_cases.edits_in(source.read_text(), "accept")
        expected = printed_by(source)
        for number, lines in enumerate(itertools.zip_longest(*accepted.values(), fillvalue=[])):
            commands = [command for function, edits in zip(accepted, lines, strict=True)
                        for command in (f"region {function}", *edits)]
            with self.subTest(line=number + 1):
                self.output(source, *commands, "save saved.cpp")
                actual = printed_by(self.folder / "saved.cpp", *SANITIZERS[:number == 0])
                self.assertEqual([was for was, now in zip(expected, actual, strict=True) if was != now], [])



if __name__ == "__main__":
    unittest.main()
