"""A file is read as its build reads it: with the compiler's macros, and the flags from wherever they come."""
import json
import unittest

from support import Case, flags, run

SOURCE = """\
#if {condition}
#define FROM(i) (i - 1)
#else
#define FROM(i) (i)
#endif
void f(int n, double *a)
{{
    for (int i = 1; i < n; i++)
        a[i] = a[FROM(i)] + 1;
}}
"""


class Flags(Case):
    def holds(self, condition, *arguments, before=(), name="f.c"):
        """Whether pleach takes the condition to be true, which gives the loop a dependence."""
        self.write(name, SOURCE.format(condition=condition))
        result = run(*arguments, name, *flags(*before, "reverse"), cwd=self.folder)
        self.assertIn(result.returncode, (0, 3), result.stderr)
        return result.returncode == 3

    def project(self, **entry):
        self.write("compile_commands.json", json.dumps([{"directory": str(self.folder), "file": "f.c", **entry}]))

    def test_the_compiler_s_own_macros(self):
        gcc, clang = ["config compiler gcc"], ["config compiler clang-19"]
        self.assertEqual([self.holds("defined(__clang__)", before=each) for each in (gcc, clang)], [False, True])
        self.assertEqual([self.holds("__GNUC__ > 4", before=each) for each in (gcc, clang)], [True, False])
        self.assertTrue(self.holds("_OPENMP", before=["config flags -O1"]))
        self.assertEqual([self.holds("defined __FAST_MATH__ && SET", before=[f'config flags "-DSET {flag}"'])
                          for flag in ("-ffast-math", "-O2")], [True, False])

    def test_system_headers_are_read_under_the_compiler_s_version(self):
        for name, headers in ("f.c", "math.h stdlib.h stdio.h omp.h"), ("f.cpp", "cmath vector algorithm omp.h"):
            self.write("all.h", "".join(f"#include <{header}>\n" for header in headers.split()))
            self.assertTrue(self.holds("__GNUC__ > 4 && !defined(__clang__)", "-include", "all.h",
                                       before=["config compiler gcc"], name=name))

    def test_the_compiler_s_include_path(self):
        (self.folder / "library").mkdir()
        self.write("library/found.h", "#define FOUND 1\n")
        self.write("wrapper", f'#!/bin/sh\nexec cc -I{self.folder}/library "$@"\n').chmod(0o755)
        header = "#if __has_include(<found.h>)\n#include <found.h>\n#endif\n"
        self.write("f.c", header + SOURCE.format(condition="FOUND"))
        self.output("f.c", "reverse")
        self.failure(3, "f.c", f"config compiler {self.folder}/wrapper", "reverse")

    def test_each_way_to_write_a_flag(self):
        self.write("set.h", "#define SET 1\n")
        self.write("inner.rsp", "'-DSET=(2 - 1)'\r\n")
        self.write("outer.rsp", "-O2 @inner.rsp")
        for words in ("-DSET", "-D SET", "-Wp,-DSET", "-Wp,-U,SET,-D,SET", "-Xclang -DSET", "-Xpreprocessor -DSET",
                      "--include set.h", "--include=set.h", "-Xclang -include -Xclang set.h", "-imacros set.h",
                      "@outer.rsp", "-USET -DSET"):
            with self.subTest(words):
                self.project(command=f"cc {words} -c f.c -o f.o")
                self.assertTrue(self.holds("SET"))
        self.project(arguments=["cc", "-DSET", "-Wp,-USET", "-o", "-DSET", "f.c"])
        self.assertFalse(self.holds("SET"))
        self.assertTrue(self.holds("SET", "@outer.rsp"))

    def test_without_strict_aliasing_any_two_pointers_may_meet(self):
        self.write("f.c", "void f(int n, double *a, long *b, const int *restrict at)\n{\n"
                          "    for (int i = 0; i < n; i++) {\n        a[i] = i;\n        b[at[i]] = 0;\n    }\n}\n")
        self.output("f.c", "distribute")
        self.project(command="cc -fno-strict-aliasing f.c")
        self.failure(3, "f.c", "distribute")

    def test_flags_that_cannot_be_read_are_an_error(self):
        self.write("f.c", SOURCE.format(condition="SET"))
        self.write("loop.rsp", "@loop.rsp")
        entry = '[{"directory": ".", "file": "f.c", %s}]'
        for text, said in [('[{"directory": ".",', "compile_commands.json:1"), ("{}", "expected a list"),
                           ('[{"file": "f.c"}]', "lacks its `directory`"),
                           (entry % '"command": "cc \'-DSET"', "no `arguments` or `command`"),
                           (entry % '"command": "cc @missing.rsp"', "missing.rsp"),
                           (entry % '"command": "cc @loop.rsp"', "includes itself")]:
            with self.subTest(text):
                self.write("compile_commands.json", text)
                self.assertIn(said, self.failure(1, "f.c", "tree"))

    def test_the_language(self):
        self.assertEqual([self.holds("defined(__cplusplus)", name=name) for name in ("f.c", "f.cc", "f.h")],
                         [False, True, False])
        self.assertTrue(self.holds("defined(__cplusplus)", "-x", "c++"))
        self.write("g.h", "namespace n { inline void f(int &n, double *a) { for (int i = 0; i < n; i++) a[i] = 0; } }")
        self.output("g.h", "reverse")


if __name__ == "__main__":
    unittest.main()
