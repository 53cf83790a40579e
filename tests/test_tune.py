"""`tune`: what it tries, what it keeps, and how it survives its candidates.

A launcher reports made-up times here, so that no test depends on the speed of the machine.
"""
import json
import signal
import subprocess
import time
import unittest

from support import PLEACH, Case, flags

# The program's source lies beside it. The first pattern that it has decides what happens.
LAUNCHER = """\
#!/bin/sh
echo "$1" >> launched
{rules}
echo "pleach-seconds 1" >&2
"""
RULE = 'if grep -q -e "{}" "$1.c" 2> /dev/null; then {}; exit; fi'
QUICK = ["config flags -O0 -fopenmp", "config threads 1", "config runner ./launcher"]


def takes(seconds):
    return f'echo "pleach-seconds {seconds}" >&2'


class Tune(Case):
    def launcher(self, rules):
        lines = [RULE.format(*rule) for rule in rules.items()]
        self.write("launcher", LAUNCHER.format(rules="\n".join(lines))).chmod(0o755)

    def tuned(self, *commands):
        replies = self.replies("matmul.c", *QUICK, *commands, "history")
        self.assertTrue(all(reply["ok"] for reply in replies) and "history" in replies[-1]["command"], replies[-1])
        return replies[-2]

    def test_a_sweep_measures_every_combination_and_keeps_the_fastest(self):
        self.launcher({"jt += 16": takes(0.5), "it += 8": takes(0.25), "it += 4": takes(2)})
        reply = self.tuned("config jobs 2", "tune n=9 tile {4,8} {2,16} at Sum:i")
        self.assertEqual({each["label"]: each["seconds"] for each in reply["candidates"]},
                         {"the original": 1, "4 2": 2, "4 16": 0.5, "8 2": 0.25, "8 16": 0.5})
        self.assertEqual((reply["commands"], reply["speedup"]), (["tile 8 2 at Sum:i"], 4))

    def test_choices_in_the_history_are_swept_and_shown_as_a_map(self):
        self.launcher({"jt += 3": takes(0.5)})
        text = self.output("matmul.c", *QUICK, "tile {2,4} {2..3} at Sum:i", "interchange at Sum:j", "tune n=9", "history")
        self.assertRegex(text, r"\n +4 +1 s ░ +500 ms █\n")
        self.assertRegex(text, r"tile \d 3 at Sum:i.*\n.*interchange at Sum:j +500 ms, 2.00× at n=9")

    def test_a_script_is_swept(self):
        self.launcher({"k += 4": takes(0.5)})
        self.write("mine.pleach", "goto Sum:k\nunroll {2,4}  # open\ncode\n")
        self.assertEqual(self.tuned("tune n=9 mine.pleach")["commands"], ["unroll 4 at Sum:k"])

    def test_nothing_slower_than_the_original_is_kept(self):
        self.launcher({"it +=": takes(1.5)})
        reply = self.tuned("tile {2,4} at Sum:i", "tune n=9")
        self.assertEqual((reply["commands"], reply["revision"], reply["speedup"]), ([], 0, 1))

    def test_a_lucky_time_does_not_survive_the_play_off(self):
        lucky = f"if [ -e seen ]; then {takes(0.9)}; else touch seen; {takes(0.1)}; fi"
        self.launcher({"it += 2": lucky, "it += 3": takes(0.5)})
        reply = self.tuned("tune n=9 tile {2,3} at Sum:i")
        self.assertEqual((reply["commands"], reply["speedup"]), (["tile 3 at Sum:i"], 2))

    def test_time_in_a_queue_does_not_count_as_running(self):
        self.write("launcher", '#!/bin/sh\n[ -e waited ] || { touch waited; sleep 2; }\nexec "$@"\n').chmod(0o755)
        self.assertIn("speed-up", self.output("matmul.c", *QUICK, "config run-limit 1", "bench n=9"))
        self.write("launcher", "#!/bin/sh\nsleep 60\n")
        self.assertIn("did not start within 1 s", self.failure(1, "matmul.c", *QUICK, "config queue-limit 1", "bench n=9"))

    def test_candidates_are_planned_and_compiled_for_the_runners_machine(self):
        self.write("launcher", '#!/bin/sh\n[ $# = 1 ] && echo "pleach-node 3 16 8 64 0 -march=x86-64" >&2 || exec "$@"\n').chmod(0o755)
        self.write("compiler", '#!/bin/sh\necho "$@" >> compiled\nexec cc "$@"\n').chmod(0o755)
        replies = self.replies("matmul.c", "config compiler ./compiler", "config flags -O0 -march=native", "config runner ./launcher",
                               "config l2 4096", "bench n=9", "config")
        self.assertEqual([replies[-1][name] for name in ("threads", "vector-bytes", "l1", "l2")], ["3", "16", "8192", "4096"])
        self.assertIn("-O0 -march=x86-64 ", (self.folder / "compiled").read_text().splitlines()[-1])

    def test_failures_are_reported_and_the_search_goes_on(self):
        self.launcher({"it += 2": "kill -SEGV $$", "it += 3": "echo pleach-started >&2; sleep 60", "it += 5": takes(0.5)})
        self.write("compiler", '#!/bin/sh\nfor word; do case $word in *.c) grep -q "it += 4" "$word" && '
                   '{ echo "out of luck" >&2; exit 1; };; esac; done\nexec cc "$@"\n').chmod(0o755)
        reply = self.tuned("config compiler ./compiler", "config run-limit 10", "tune n=9 tile {0,2..5} at Sum:i")
        failures = {each["label"]: each["failure"] for each in reply["candidates"]}
        for label, cause in {"0": "a tile size", "2": "(?i)segm|crash", "3": "did not end", "4": "out of luck"}.items():
            self.assertRegex(failures[label], cause)
        self.assertEqual(reply["commands"], ["tile 5 at Sum:i"])

    def test_a_winner_that_computes_something_else_is_dropped(self):
        self.launcher({"it += 2": takes(0.1), "it += 3": takes(0.5)})
        self.write("compiler", '#!/bin/sh\nfor word; do case $word in *.c) grep -q "it += 2" "$word" && '
                   'sed -i "s/+= a/-= a/" "$word";; esac; done\nexec cc "$@"\n').chmod(0o755)
        reply = self.tuned("config compiler ./compiler", "tune n=9 tile {2,3} at Sum:i")
        self.assertIn("not verified", next(each["failure"] for each in reply["candidates"] if each["label"] == "2"))
        self.assertEqual(reply["commands"], ["tile 3 at Sum:i"])

    def test_the_search_around_the_model_goes_on_until_it_is_interrupted(self):
        self.launcher({"b_pack": takes(0.5), "vector_size": "touch found; " + takes(0.25)})
        launcher = self.folder / "launcher"
        launcher.write_text(launcher.read_text().replace("launched\n", "launched\n[ -e found ] && touch waits && sleep 60\n"))
        arguments = [PLEACH, "--json", "matmul.c", *flags(*QUICK, "config vector-bytes 16", "tune n=300 budget 1000")]
        with subprocess.Popen(arguments, cwd=self.folder, stdout=subprocess.PIPE, text=True) as process:
            while process.poll() is None and not (self.folder / "waits").exists():
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            reply = json.loads(process.communicate(timeout=120)[0].splitlines()[-1])
        self.assertEqual((process.returncode, reply["interrupted"], reply["speedup"]), (0, True, 4))
        self.assertEqual(reply["candidates"][1]["seconds"], 0.5, "the model's own choice packs")
        self.assertNotIn("pack b", " ".join(reply["commands"]))

    def test_real_runs(self):
        reply = self.replies("matmul.c", "config flags -O1", "tune n=40 budget 1")[-1]
        self.assertGreaterEqual(reply["speedup"], 1)
        self.assertGreater(reply["candidates"][1]["seconds"], 0)

    def test_errors(self):
        for command, message in [("tune budget", "seconds"), ("tune budget 0", "whole number"),
                                 ("tune tile {4,x} at Sum:i", "{16,32,64}"), ("tile {8..2} at Sum:i", "{16,32,64}"),
                                 ("tune tile {1..999..1} {1..999..1} at Sum:i", "limit"), ("tune missing.pleach", "missing"),
                                 ("tune n=9 reverse {2,3} at Sum:i", "every candidate failed")]:
            with self.subTest(command):
                self.assertIn(message, self.failure(1, "matmul.c", "config flags -O0", command))
        self.assertIn(" C ", self.failure(1, "heat", "tune"))


if __name__ == "__main__":
    unittest.main()
