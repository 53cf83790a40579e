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
    def check(self, name):
        source = self.write(name, (SAMPLES / "cxx" / name).read_bytes())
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

    def test_each_style_keeps_its_meaning(self):
        self.check("styles.cpp")

    def test_what_changes_behind_the_text_is_seen(self):
        self.check("traps.cpp")


HEAT = """\
#include <vector>

template <class T> class Heat {
public:
    explicit Heat(const std::vector<T> &source) : source_(source) {}
    void step(const int &count)
    {
        auto &next = next_;
        for (int i = 1; i < count; i++)
            A: next[i] = next[i - 1] + source_[i] * next.size();
    }

private:
    const std::vector<T> &source_;
    std::vector<T> next_;
};

template class Heat<double>;
"""


POOL = """\
#include <cstdio>
#include <vector>

template <class Work> void in_halves(int count, Work work)
{
    work(0, count / 2), work(count / 2, count);
}

int main()
{
    int n = 10, shift = 1;
    double total = 0;
    std::vector<double> a(n * n);
    double *__restrict b = new double[n]();
    double *c = b;
    for (int i = 0; i < n * n; i++)
        Start: a[i] = i * 0.37;
    for (int round = 0; round < 3; round++)
        Round: in_halves(n, [&](int first, int end) {
            for (int j = 0; j < n; j++)
                for (int i = first; i < end; i++)
                    Rows: a[i * n + j] += j * shift;
            for (int i = first + 1; i < end; i++) {
                Last: total = a[i] + i;
                b[i] = c[i - 1] + total;
            }
        });
    std::printf("%a %a %a\\n", a[57], total, b[9]);
}
"""


class Files(Case):
    def test_loops_in_a_lambda(self):
        source = self.write("pool.cpp", POOL)
        self.output(source, "interchange at Rows:j", "parallel at Rows:i", "expand total at Last:i",
                    "reverse at Last:i", "reverse at Start:i", "save saved.cpp")
        self.assertEqual(printed_by(self.folder / "saved.cpp"), printed_by(source))
        message = self.failure(1, source, "reverse at Rows:j", "unroll at Round:round", "save x.cpp")
        self.assertIn("both edited", message)

    def test_verify_needs_no_main_and_finds_a_wrong_edit(self):
        source = self.write("heat.cpp", HEAT)
        quick = "config flags -O0"
        self.assertIn("bit for bit", self.output(source, quick, "unroll 2", "verify"))
        self.assertIn("the original leaves", self.failure(1, source, quick, "force reverse", "verify"))

    def test_a_template_s_other_instantiations_keep_their_loops(self):
        self.output(self.write("heat.cc", HEAT), "unroll 2", "save saved.cc")
        self.assertIn("if constexpr (__is_same(Heat, Heat<double>))", (self.folder / "saved.cc").read_text())


if __name__ == "__main__":
    unittest.main()
