"""`profile`, `auto all` and `tune all`: whole programs, in one file or several.

The programs have a clock of their own, and a compiler's wrapper decides what advances it, so that no
test depends on the speed of the machine.
"""

import json
import os
import signal
import subprocess
import time
import unittest
from unittest import mock

from support import PLEACH, Case, flags, run

# Each loop starts at a zero that only the original spells so.
NEST = """\
void {name}(int n, int m, double a[restrict n][m])
{{
    for (int j = {zero}; j < m; j++)
        for (int i = 0; i < n; i++)
            a[i][j] += i - j;
    /*after {name}*/
}}
"""
FIRST = "extern long ticks;\n" + NEST.format(name="first", zero="0x0")
SECOND = "extern long ticks;\n" + NEST.format(name="second", zero="000")
NESTS = FIRST + SECOND
MAIN = """\
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
long ticks;
void first(int, int, double (*)[]), second(int, int, double (*)[]);
int main(int count, char **words)
{
    double (*a)[900] = calloc(800, sizeof *a);
    first(2, 3, a), first(800, 900, a), second(700, 900, a);
    printf("%.1f\\n", a[5][9]);
    /*end*/
}
"""
CLOCK = """\
extern long ticks;
int clock_gettime(int clock, long *time) { time[0] = 1, time[1] = ticks += 1000; return 0; }
"""
COMPILER = """\
#!/bin/sh
for word; do case $word in /*.c)
    {rules}
esac; done
exec cc "$@" $(case " $* " in *" -c "*|*" -E "*) ;; *) echo {clock};; esac)
"""
OLD = "sed -i 's/= {};/= (ticks += {}, 0);/' $word"
NEW = r"grep -q '= 000;' $word || sed -i 's@/\*after second\*/@{}@' $word"
QUICK = ["config flags -O0", "config threads 1", "config vector-bytes 16", "config compiler ./compiler"]


class Whole(Case):
    def setUp(self):
        super().setUp()
        self.enterContext(
            mock.patch.dict(os.environ, XDG_CACHE_HOME=os.environ.get("XDG_CACHE_HOME", str(self.folder / "cache")))
        )
        self.write("clock.c", CLOCK)
        self.program()
        self.compiler()

    def program(self, end=""):
        self.write("app.c", MAIN.replace("/*end*/", end) + NESTS)

    def compiler(self, first="100L * n * m", second="50L * n * m", effect=""):
        """The original loops take so many nanoseconds, and new ones for the second have this effect."""
        rules = [NEW.format(effect), OLD.format("0x0", first), OLD.format("000", second)]
        self.write("compiler", COMPILER.format(rules="; ".join(rules), clock=self.folder / "clock.c")).chmod(0o755)

    def last(self, *commands, file="app.c"):
        reply = self.replies(file, *QUICK, *commands)[-1]
        self.assertTrue(reply["ok"] and reply["command"] == commands[-1], reply)
        return reply

    def outcome(self, *commands):
        return {row["title"].split(",")[0]: row for row in self.last(*commands)["regions"]}


class Profile(Whole):
    def test_shares_calls_and_the_sizes_that_take_the_time(self):
        first, second = self.last("profile")["regions"]
        self.assertEqual((first["function"], first["calls"], first["parameters"]), ("first", 2, {"n": 800, "m": 900}))
        self.assertAlmostEqual(first["share"], 72 / 103.5, 2)
        self.assertAlmostEqual(second["seconds"], 0.0315, 4)

    def test_the_hottest_region_opens_and_auto_plans_for_its_sizes(self):
        self.compiler(second="500L * n * m")
        self.assertEqual(self.last("region first", "profile", "auto")["parameters"], {"n": 700, "m": 900})
        self.assertEqual(self.last("profile", "auto n=30")["parameters"], {"n": 30, "m": 900})
        self.assertIn("second", self.last("profile", "region")["regions"][0]["title"])

    def test_a_profile_is_saved_and_attached_after_the_source_has_moved(self):
        self.last("profile", "save app.profile")
        self.write("app.c", "\n\n" + (self.folder / "app.c").read_text().replace("\n", "\r\n"))
        saved = (self.folder / "app.profile").read_text()
        self.write("app.profile", "\ufeff" + saved.replace("\n", "\r\n"))
        self.assertEqual(self.last("attach app.profile", "auto")["parameters"], {"n": 800, "m": 900})
        for text, cause in [
            ("", "no sound profile"),
            (saved[:200], "no sound profile"),
            (saved.replace('"calls"', '"x"'), "calls"),
            (saved.replace("800", '"800"'), "whole number"),
            (saved.replace("app.c", "b.c"), "another program"),
            (saved.replace('profile": 1', 'profile": 2'), "later pleach"),
        ]:
            self.write("bad.profile", text)
            self.assertIn(cause, self.failure(1, "app.c", "attach bad.profile"))

    def test_a_size_behind_a_null_pointer_does_not_crash_it(self):
        self.write(
            "null.c",
            "struct s { int n; };\nint a[9][9];\nvoid f(int m, const struct s *p)\n{\n"
            "for (int i = 0; i < m; i++) for (int j = 0; j < p->n; j++) a[i][j] = 1;\n}\n"
            "int main(void) { f(0, 0); f(2, &(struct s){3}); }\n",
        )
        self.assertEqual(self.replies("null.c", "config flags -O0", "profile")[-1]["regions"][0]["calls"], 2)

    def test_threads_old_c_and_cxx(self):
        body = (
            "double a[64];\nint main(void)\n{\nint i;\n#pragma omp parallel\n{\n#pragma omp for\n"
            "for (i = 0; i < 64; i++) a[i] = i;\n}\nreturn 0;\n}\n"
        )
        for name, standard in ("old.c", "-std=c89 -pedantic-errors"), ("new.cpp", "-std=c++17"):
            self.write(name, body)
            reply = self.replies(name, f"config flags -O0 -fopenmp {standard}", "config threads 3", "profile")[-1]
            self.assertEqual([each["calls"] for each in reply.get("regions", [])], [1], reply)

    def test_programs_that_fail_hang_or_are_missing(self):
        for end, message in [
            ('fputs("no input", stderr); return 4;', "failed with status 4\n"),
            ("abort();", "crashed"),
            ("sleep(60);", "did not end within 1 s"),
            ("_exit(0);", "left no times"),
        ]:
            with self.subTest(end):
                self.program(end)
                self.assertIn(message, self.failure(1, "app.c", *QUICK, "config run-limit 1", "profile"))
        self.write("nests.c", NESTS)
        self.assertIn("no `main`", self.failure(1, "nests.c", "profile"))
        self.assertIn("go together", self.failure(1, "nests.c", "config run ./app", "profile"))
        self.assertIn(
            "without a shell", self.failure(1, "nests.c", "config build make && true", "config run ./app", "profile")
        )


class AutoAll(Whole):
    def test_gains_are_kept_and_saved(self):
        text = self.output("app.c", *QUICK, "auto all", "save fast.c")
        self.assertRegex(text, r"region +share speed-up +reason\n +1 +first, line \d+ +69\.\d% +\d+\.\d\d× +\w")
        self.assertIn("with the same output", text)
        self.assertNotIn("= 0x0;", (self.folder / "fast.c").read_text())
        subprocess.run(["cc", "fast.c", "-o", "fast"], cwd=self.folder, check=True)
        self.assertEqual(subprocess.check_output(self.folder / "fast"), b"-8.0\n")

    def test_one_region_that_does_not_gain_or_fails_leaves_the_other(self):
        for effect, reason in [
            ("a[5][9]++;", "prints `-7.0` in place of `-8.0`"),
            ("__builtin_trap();", "crashed"),
            ("no C;", "failed with status 1: app.c:"),
            ("ticks += 900000000;", "the whole program did not"),
        ]:
            with self.subTest(effect):
                self.compiler(effect=effect)
                rows = self.outcome("auto all")
                self.assertEqual((rows["first"]["changed"], rows["second"]["commands"]), (True, []))
                self.assertIn(reason, rows["second"]["reason"])

    def test_only_measured_gains_count(self):
        self.compiler(first="0", second="0")
        reply = self.last("auto all")
        self.assertEqual([row["commands"] for row in reply["regions"]], [[], []])
        self.assertIn("no clear gain", reply["regions"][1]["reason"])

    def test_output_that_changes_from_run_to_run_changes_nothing(self):
        self.program('printf("process %d\\n", getpid());')
        result = run("--keep-going", "app.c", *flags(*QUICK, "auto all", "save same.c"), cwd=self.folder)
        self.assertRegex(result.stderr, r"prints differently from run to run.*`process \d+` in place of")
        self.assertIn('config ignore "process"', result.stderr)
        self.assertEqual((self.folder / "same.c").read_text(), (self.folder / "app.c").read_text())
        self.assertTrue(self.outcome("config ignore ^process", "auto all")["first"]["changed"])

    def test_files_that_it_writes_are_compared(self):
        self.program('fwrite(a[7], 8, 9, fopen("field.bin", "w"));')
        self.compiler(effect="a[7][1]++;")
        self.assertIn(
            "field.bin with the checksum", self.outcome("config outputs field.bin", "auto all")["second"]["reason"]
        )
        self.assertIn("did not write clock.c", self.failure(1, "app.c", *QUICK, "config outputs clock.c", "auto all"))

    def test_digits(self):
        self.program('printf("%.9f\\n", a[7][1]);')
        self.compiler(effect="a[7][1] += 1e-6;")
        self.assertEqual(
            [self.outcome(f"config digits {digits}", "auto all")["second"]["changed"] for digits in (6, 8)],
            [True, False],
        )

    def test_without_a_program_the_model_decides(self):
        self.write("nests.c", NESTS)
        reply = self.last("auto all", file="nests.c")
        self.assertEqual((reply["measured"], [row["changed"] for row in reply["regions"]]), (False, [True, True]))

    def test_tune_all_keeps_the_best_so_far_when_interrupted(self):
        self.program('fputc(0, fopen("runs", "a"));')
        arguments = [PLEACH, "--json", "app.c", *flags(*QUICK, "tune all budget 1000")]
        with subprocess.Popen(
            arguments, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as process:
            runs = self.folder / "runs"
            while process.poll() is None and not (runs.exists() and runs.stat().st_size > 7):
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
            reply = json.loads(process.communicate(timeout=120)[0].splitlines()[-1])
        self.assertEqual((reply["interrupted"], [row["changed"] for row in reply["regions"]]), (True, [True, True]))


class Projects(Whole):
    def setUp(self):
        super().setUp()
        self.write("main.c", MAIN)
        self.write("one.c", FIRST)
        self.write("two.c", SECOND)
        self.write("Makefile", "CC = cc\napp: main.o one.o two.o clock.o\n\t$(CC) $^ -o $@\n")

    def session(self, files, *commands):
        result = run("--json", *files, *flags(*commands), cwd=self.folder)
        self.assertEqual(result.returncode, 0, result.stderr)
        return [json.loads(line) for line in result.stdout.splitlines()]

    def test_several_files_and_a_compilation_database(self):
        self.write(
            "compile_commands.json",
            json.dumps(
                [
                    {"directory": str(self.folder), "file": name, "command": f"cc -c {name}"}
                    for name in ("main.c", "one.c", "two.c")
                ]
            ),
        )
        for files in ["main.c", "one.c", "two.c"], ["compile_commands.json"]:
            replies = self.session(files, *QUICK, "auto all", "save all", "file")
            self.assertEqual([os.path.basename(name) for name in replies[-2]["files"]], ["one.pleach", "two.pleach"])
            self.assertEqual(
                [(each["regions"], each["edited"]) for each in replies[-1]["files"]], [(0, 0), (1, 1), (1, 1)]
            )

    def test_the_users_build_goes_through_the_launcher_and_leaves_no_trace(self):
        subprocess.run(["make", "--silent"], cwd=self.folder, check=True)
        before = [(path.read_text(), path.stat().st_mtime_ns) for path in sorted(self.folder.glob("*.c"))]
        for build in "make", 'make CC="pleach cc ./compiler"':
            with self.subTest(build):
                if "compiler" in build:
                    self.write(
                        "compiler",
                        (self.folder / "compiler").read_text().replace(f"echo {self.folder}/clock.c", "true"),
                    )
                replies = self.session(["one.c", "two.c"], f"config build {build}", "config run ./app", "profile")
                self.assertEqual(sorted(each["calls"] for each in replies[-1]["regions"]), [1, 2])
                self.assertNotIn(b"pleach_", (self.folder / "app").read_bytes())
        reply = self.session(["one.c", "two.c"], f"config build {build}", "config run ./app", "auto all")[-1]
        self.assertEqual([row["changed"] for row in reply["regions"]], [True, True])
        self.assertEqual(
            before, [(path.read_text(), path.stat().st_mtime_ns) for path in sorted(self.folder.glob("*.c"))]
        )

    def test_a_build_that_fails_or_bypasses_pleach(self):
        for build, message in [("make nothing", "the build command failed with status 2"), ("true", "compiled none")]:
            self.assertIn(message, self.failure(1, "one.c", f"config build {build}", "config run ./app", "profile"))


class InPlace(Case):
    """The loops follow a list that no made-up input has."""

    def setUp(self):
        super().setUp()
        self.write(
            "list.c",
            """\
#include <stdio.h>
struct link { struct link *next; int weight; };
static int weight_of(const struct link *at) { do at = at->next; while (at->weight != 2); return at->weight; }
void scan(int n, int *restrict a, const struct link *list)
{
    for (int i = 1; i < n; i++)
        a[i] = a[i - 1] + weight_of(list);
}
int main(void)
{
    struct link ring = {&ring, 2};
    int a[50] = {0};
    scan(50, a, &ring);
    printf("%d\\n", a[49]);
}
""",
        )

    def test_verify_compares_the_whole_program(self):
        self.assertIn(
            "the whole program gives the same output",
            self.output("list.c", "config flags -O0", "tile 4 at i", "verify"),
        )
        self.assertIn(
            "prints `2` in place of `98`", self.failure(1, "list.c", "config flags -O0", "force reverse at i", "verify")
        )

    def test_bench_and_tune_time_the_region_there(self):
        self.assertEqual(
            self.replies("list.c", "config flags -O0", "tile 4 at i", "bench")[-1]["parameters"], {"n": 50}
        )
        self.assertIn("scan, line 6", self.output("list.c", "config flags -O0", "tune budget 1"))


if __name__ == "__main__":
    unittest.main()
