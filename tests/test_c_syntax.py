"""Rare syntax, with cases in the form of those in test_c_cases.py."""
import unittest

import test_c_cases
from support import Case


class Syntax(Case):
    check = test_c_cases.Cases.check
    check_refusals = test_c_cases.Cases.check_refusals

    def test_each_construct_is_exact_or_touches_everything(self):
        self.check("syntax.c")


def kernel(before, statement):
    return f"{before}\nvoid f(int n, double *a)\n{{\n    for (int i = 0; i < n; i++)\n        {statement}\n}}\n"


class Macros(Case):
    def test_a_pragma_that_macros_put_together_in_a_header(self):
        macros = "#define TEXT(x) #x\n#define GLUE(x, y) x##y\n#define OMP_ON(x) _Pragma(TEXT(omp x))\n"
        source = self.write("f.c", kernel('#include "own.h"', "a[i] = scale;"))
        for state, accepted in ("OFF", True), ("ON", False):
            self.write("own.h", f"{macros}#define OMP_OFF(x)\ndouble scale;\nGLUE(OMP_, {state})(threadprivate(scale))")
            self.assertEqual(self.replies(source, "parallel")[-1]["ok"], accepted, state)

    def test_a_line_number_counts_unless_the_system_s_macro_takes_it(self):
        before = "#include <assert.h>\n#define HERE __LINE__\n#define AT(x) (x + HERE)\n#define DROP(x) 1"
        self.assertIn("__LINE__", self.failure(1, self.write("f.c", kernel(before, "a[i] = AT(i);")), "unroll 2"))
        for statement in "a[i] = DROP(HERE);", "assert(a[i] > 0);":
            self.output(self.write("f.c", kernel(before, statement)), "unroll 2")

    def test_a_pragma_can_make_a_function_weak(self):
        before = "double hook(int i) { return i; }\n"
        self.output(self.write("f.c", kernel(before, "a[i] = hook(i);")), "reverse")
        self.failure(3, self.write("f.c", kernel(before + "#pragma weak hook", "a[i] = hook(i);")), "reverse")


if __name__ == "__main__":
    unittest.main()
