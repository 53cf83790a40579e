"""The installed program and what comes with it, from a folder that knows nothing of the checkout."""
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from support import RELEASE, Case

BUILD = Path(RELEASE).parent
KERNEL = """#include "size.h"
void fill(int a[SIZE][SIZE])
{
#pragma scop
    for (int i = 1; i < SIZE; i++)
        for (int j = 0; j < SIZE - 1; j++)
            a[i][j] = a[i - 1][j + SLANT] + STEP;
#pragma endscop
}
"""
MAIN = """#include <stdio.h>
void fill(int a[20][20]);
int main(void) { static int a[20][20]; fill(a); printf("%d", a[19][3]); }
"""
PROJECT = """cmake_minimum_required(VERSION 3.21)
project(user C)
find_package(Pleach REQUIRED)
add_executable(user main.c)
target_compile_definitions(user PRIVATE STEP=2 UNUSED)
pleach_add_source(user "my kernel.c" edits.pleach TILE=8)
"""


def output(*command, cwd=None):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
    return result.stdout


class Installed(Case):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="pleach é ")
        cls.addClassCleanup(folder.cleanup)
        output("cmake", "--install", BUILD, "--prefix", Path(folder.name) / "first")
        cls.prefix = (Path(folder.name) / "first").rename(Path(folder.name) / "moved")
        cls.pleach = cls.prefix / "bin" / "pleach"

    def check_program(self, pleach):
        self.assertIn("it += 8", output(pleach, "matmul.c", "-e", "tile 8 at Sum:i", "-e", "code", cwd=self.folder))
        output(pleach, "-e", "lesson interchange", "-e", "interchange at B:i", cwd=self.folder)

    def test_it_runs_c_input_and_lessons(self):
        self.check_program(self.pleach)

    def test_the_debian_package(self):
        output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        package = next(self.folder.glob("pleach_*.deb"))
        self.assertIn("libreadline", output("dpkg-deb", "--field", package, "Depends"))
        output("dpkg-deb", "--extract", package, self.folder / "root")
        self.check_program(self.folder / "root/usr/bin/pleach")
        usr = self.folder / "root/usr"
        self.assertIn("for (", output("env", f"PATH={usr}/bin", f"PYTHONPATH={usr}/lib/python3/dist-packages",
                                      sys.executable, "-c", "import pleach; print(pleach.open('heat').code())"))

    def test_the_man_page_and_the_completions_know_every_option(self):
        options = re.findall(r"^  (-[\w-]+)", output(self.pleach, "--help"), re.M)
        self.assertGreater(len(options), 8)
        man = output("man", "--warnings", "-E", "ascii", "-l", self.prefix / "share/man/man1/pleach.1")
        zsh = self.prefix / "share/zsh/vendor-completions/_pleach"
        output("zsh", "-n", zsh)
        for option in options:
            self.assertRegex(man, rf"\n +{option}\b")
            self.assertRegex(zsh.read_text(), rf"{option}[+=]?\[")
        self.assertEqual(sorted(self.completions("pleach", "-")), sorted(options))

    def completions(self, previous, word):
        return output("bash", "-c", 'source "$0"; _pleach "$1" "$2" "$3"; echo " ${COMPREPLY[*]}"',
                      self.prefix / "share/bash-completion/completions/pleach", self.pleach, word, previous,
                      cwd=self.folder).split()

    def test_bash_completes_commands_examples_and_files(self):
        self.write("kernel.c", "")
        self.assertEqual(self.completions("-e", "sca"), ["scale", "scale-down"])
        self.assertEqual(self.completions("pleach", "sei"), ["seidel"])
        self.assertEqual(self.completions("pleach", "ker"), ["kernel.c"])

    def test_a_script_in_a_users_build(self):
        for name, text in [("my kernel.c", KERNEL), ("main.c", MAIN), ("CMakeLists.txt", PROJECT),
                           ("size.h", "#define SIZE 20\n#define SLANT 0\n"), ("edits.pleach", "tile $TILE $TILE at S1:i\n")]:
            self.write(name, text)
        output("cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={self.prefix}", cwd=self.folder)
        output("cmake", "--build", "build", cwd=self.folder)
        self.assertEqual(output(self.folder / "build" / "user"), "38")
        self.assertIn("jt += 8", next(self.folder.glob("build/pleach/*/my kernel.c")).read_text())
        self.write("size.h", "#define SIZE 20\n#define SLANT 1\n")
        with self.assertRaisesRegex(AssertionError, "edits.pleach:1:.*illegal"):
            output("cmake", "--build", "build", cwd=self.folder)


if __name__ == "__main__":
    unittest.main()
