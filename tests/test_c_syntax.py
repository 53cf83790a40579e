"""Rare syntax, with cases in the form of those in test_c_cases.py."""
import unittest

import test_c_cases
from support import Case


class Syntax(Case):
    check = test_c_cases.Cases.check
    check_refusals = test_c_cases.Cases.check_refusals

    def test_each_construct_is_exact_or_touches_everything(self):
        self.check("syntax.c")


if __name__ == "__main__":
    unittest.main()
