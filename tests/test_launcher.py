"""`pleach cc`: a compiler launcher that applies NAME.pleach to NAME.c."""

import os
import shutil
import subprocess
import unittest

from support import PLEACH, Case, run

KERNEL = """\
#include "sizes.h"
void kernel(int a[restrict N][N])
{
    for (int i = 1; i < N; i++)
        for (int j = 0; j < N - 1; j++)
            A: a[i][j] = a[i - 1][j + SHIFT] + j;
}
int line(void) { return __LINE__; }
const char *file(void) { return __FILE__; }
"""
MAIN = """\
#include <stdio.h>
#include "sizes.h"
void kernel(int a[N][N]);
int line(void), a[N][N];
const char *file(void);
int main(void) { kernel(a); printf("%d %s:%d\\n", a[N - 1][2], file(), line()); }
"""
SIZES = "#define N 9\n#ifndef SHIFT\n#define SHIFT 0\n#endif\n"
MAKEFILE = """\
app: src/main.o src/kernel.o
\t$(CC) $^ -o $@
CFLAGS = -MMD -MP -Wall -Werror -Wno-unused-label
-include src/*.d
"""
# A compiler that keeps what it is given.
SPY = '#!/bin/sh\nfor word; do case $word in *kernel.c) cp "$word" seen.c;; esac; done\nexec cc "$@"\n'


class Launcher(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "src").mkdir()
        for name, text in {
            "src/kernel.c": KERNEL,
            "src/main.c": MAIN,
            "src/sizes.h": SIZES,
            "Makefile": MAKEFILE,
        }.items():
            self.write(name, text)
        self.write("spy", SPY).chmod(0o755)
        self.output("src/kernel.c", "interchange at A:i", "tile 4 at A:i", "save all")

    def command(self, *words):
        return subprocess.run(words, cwd=self.folder, capture_output=True, text=True, check=False)

    def cc(self, *words):
        return run("cc", *words, cwd=self.folder)

    def make(self):
        result = self.command("make", f"CC={PLEACH} cc ./spy")
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def test_make_builds_the_edited_code_and_leaves_the_source_alone(self):
        self.make()
        self.assertIn("it += 4", (self.folder / "seen.c").read_text())
        self.assertEqual(self.command("./app").stdout, "16 src/kernel.c:8\n")
        self.assertEqual((self.folder / "src/kernel.c").read_text(), KERNEL)
        self.assertEqual(
            (self.folder / "src/kernel.d").read_text().replace("\\", "").split()[:4],
            ["src/kernel.o:", "src/kernel.c", "src/kernel.pleach", "src/sizes.h"],
        )
        self.assertIn("up to date", self.make())

    def test_a_changed_or_deleted_script_rebuilds_its_source(self):
        self.make()
        self.output("src/kernel.c", "tile 2 at A:i", "save all")
        os.utime(self.folder / "src/kernel.o", (2e9, (self.folder / "src/kernel.pleach").stat().st_mtime - 0.001))
        self.make()
        self.assertIn("it += 2", (self.folder / "seen.c").read_text())
        (self.folder / "src/kernel.pleach").unlink()
        self.make()
        self.assertEqual((self.folder / "seen.c").read_text(), KERNEL)

    def test_an_edit_that_the_flags_make_illegal_fails_with_its_witness(self):
        self.write("flags.txt", "-DSHIFT=1\r\n-c src/kernel.c\r\n")
        for words in ["-DSHIFT=1", "-c", "src/kernel.c"], ["-Wp,-DSHIFT=1", "-c", "src/kernel.c"], ["@flags.txt"]:
            with self.subTest(words):
                result = self.cc("cc", *words)
                self.assertEqual(result.returncode, 3, result.stderr)
                self.assertRegex(result.stderr, r"src/kernel.pleach:\d+:1: illegal: A\[1, 1\] writes a\[1\]\[1\]")
                self.assertFalse((self.folder / "kernel.o").exists())

    def test_only_the_flags_of_the_command_count(self):
        self.write(
            "compile_commands.json",
            f'[{{"directory": "{self.folder}", "file": "src/kernel.c", "command": "cc -DSHIFT=1 -c src/kernel.c"}}]',
        )
        result = self.cc("cc", "-c", "src/kernel.c")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertTrue((self.folder / "kernel.o").exists())

    def test_a_forced_illegal_edit_fails_too(self):
        self.write("src/kernel.pleach", "force reverse at A:i\n")
        self.assertEqual(self.cc("cc", "-c", "src/kernel.c").returncode, 3)

    def test_diagnostics_name_the_source_and_its_line(self):
        self.write("src/kernel.c", KERNEL + "static int idle;\n")
        result = self.cc("cc", "-Wall", "-Werror", "-Wno-unused-label", "-g", "-c", "src/kernel.c")
        self.assertEqual(result.returncode, 1)
        self.assertIn("src/kernel.c:10:12: error", result.stderr)
        self.assertEqual(self.cc("cc", "-g", "-c", "src/kernel.c").returncode, 0)
        self.assertNotIn(b"pleach-", (self.folder / "kernel.o").read_bytes().replace(bytes(self.folder), b""))

    def test_names_with_spaces_and_several_sources(self):
        shutil.move(self.folder / "src", self.folder / "my $src")
        result = self.cc("./spy", "-MD", "-MF", "all.d", "my $src/main.c", "my $src/kernel.c", "-o", "app")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(self.command("./app").stdout, "16 my $src/kernel.c:8\n")
        self.assertIn(r"my\ $$src/kernel.c my\ $$src/kernel.pleach", (self.folder / "all.d").read_text())

    def test_all_else_passes_through(self):
        for words in ["--version"], ["-E", "src/kernel.c"], ["-MM", "src/kernel.c"], ["-c", "missing.c"]:
            with self.subTest(words):
                ours, theirs = self.cc("cc", *words), self.command("env", "LC_ALL=C.UTF-8", "cc", *words)
                self.assertEqual(
                    (ours.returncode, ours.stdout, ours.stderr), (theirs.returncode, theirs.stdout, theirs.stderr)
                )
        self.assertEqual(self.cc().returncode, 2)

    def test_cmake(self):
        self.write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.20)\nproject(app C)\nadd_executable(app src/main.c src/kernel.c)\n",
        )
        for step in [
            ["-B", "build", f"-DCMAKE_C_COMPILER_LAUNCHER={PLEACH};cc", "-DCMAKE_C_COMPILER_WORKS=1"],
            ["--build", "build"],
        ]:
            result = self.command("cmake", *step)
            self.assertEqual(result.returncode, 0, result.stderr)
        self.write("src/kernel.pleach", "reverse at A:i\n")
        self.assertIn("illegal", self.command("cmake", "--build", "build").stderr)


if __name__ == "__main__":
    unittest.main()
