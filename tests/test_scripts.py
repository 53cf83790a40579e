"""The command line, scripts, JSON and history, as a batch run sees them."""
import json
import subprocess
import unittest

from support import PLEACH, Case, run


class CommandLine(Case):
    def test_exit_statuses(self):
        for arguments, status in [(["--help"], 0), (["--version"], 0), (["matmul", "-e", "assert legal"], 0),
                                  (["matmul", "-e", "assert illegal"], 1), (["no such file", "-e", "tree"], 1),
                                  (["-e", "tree"], 1), (["--nonsense"], 2), (["matmul", "seidel"], 2), (["-e"], 2),
                                  (["--set", "x"], 2), (["prefix", "-e", "reverse at S:i"], 3)]:
            with self.subTest(arguments):
                result = run(*arguments)
                self.assertEqual(result.returncode, status)
                self.assertEqual(bool(result.stderr), status != 0)

    def test_an_edit_prints_nothing(self):
        self.assertEqual(self.output("matmul", "tile 8 8 at Init:i", "undo", "redo"), "")

    def test_commands_come_alike_from_flags_scripts_and_pipes(self):
        commands = ["tile 8 at Sum:j", "code"]
        script = self.write("edits.pleach", "# A comment\n\n" + "  # Another\n".join(c + "\n" for c in commands))
        expected = self.output("matmul", *commands)
        self.assertIn("jt += 8", expected)
        self.assertEqual(run("matmul", "-f", script).stdout, expected)
        self.assertEqual(run("matmul", stdin=script.read_text()).stdout, expected)
        self.assertEqual(self.output("matmul", "source edits.pleach"), expected)

    def test_a_run_stops_at_the_first_failure(self):
        script = self.write("bad.pleach", "say one\n  tile 0 at Sum:i\nsay two\n")
        result = run("matmul", "-f", script.name, cwd=self.folder)
        self.assertEqual((result.returncode, result.stdout), (1, "one\n"))
        self.assertTrue(result.stderr.startswith("bad.pleach:2:8: "), result.stderr)

    def test_variables(self):
        self.assertIn("it += 24", run("matmul", "--set", "SIZE=24", "-e", "tile $SIZE at Sum:i", "-e", "code").stdout)
        self.assertIn("--set SIZE=", self.failure(1, "matmul", "tile $SIZE at Sum:i"))

    def test_a_script_that_sources_itself_ends(self):
        self.write("loop.pleach", "source loop.pleach\n")
        self.assertIn("16", self.failure(1, "matmul", "source loop.pleach"))

    def test_a_full_output_is_an_error(self):
        with open("/dev/full", "w") as full:
            self.assertEqual(subprocess.run([PLEACH, "matmul", "-e", "code"], stdout=full, stderr=subprocess.DEVNULL).returncode, 1)

    def test_a_command_ends_at_its_limit_of_time(self):
        """Separating these loops takes a piece for each subset of the statements."""
        each = range(30)
        tree = self.write("endless.st", json.dumps({
            "domain": f"[{', '.join(f'a{k}, b{k}' for k in each)}] -> {{ {'; '.join(f'S{k}[i] : a{k} <= i < b{k}' for k in each)} }}",
            "child": {"schedule": f"[{{ {'; '.join(f'S{k}[i] -> [i]' for k in each)} }}]", "options": "{ separate[0] }"}}))
        self.assertIn("time-limit", self.failure(1, tree, "config time-limit 1", "code"))


class Json(Case):
    def test_one_object_for_each_command(self):
        replies = self.replies("matmul", "tile 4 at Sum:i", "tree", "check", "nonsense")
        self.assertEqual([(r["command"], r["ok"]) for r in replies],
                         [("tile 4 at Sum:i", True), ("tree", True), ("check", True), ("nonsense", False)])
        self.assertEqual(replies[2]["verdict"], "legal")
        self.assertEqual(replies[3]["place"], {"file": "-e", "line": 4, "column": 1})

    def test_a_refusal_carries_the_smallest_witness(self):
        reply = self.replies("prefix", "reverse at S:i")[0]
        self.assertEqual((reply["ok"], reply["verdict"]), (False, "illegal"))
        self.assertEqual({key: reply["witness"][key] for key in ("kind", "array", "source", "sink", "parameters")},
                         {"kind": "flow", "array": "a", "source": "S[1]", "sink": "S[2]", "parameters": {"n": 3}})

    def test_without_accesses_the_verdict_is_unknown(self):
        bare = self.write("bare.st", json.dumps({"domain": "{ S[i] : 0 <= i < 4 }", "child": {"schedule": "[{ S[i] -> [i] }]"}}))
        self.assertEqual(self.replies(bare, "reverse at S:i")[0]["verdict"], "unknown")
        self.failure(1, bare, "assert legal")

    def test_text_stays_text(self):
        name = 'a \\ */ é <b>'
        self.assertEqual(self.replies("matmul", f"mark '{name}' at Sum:i", "info")[1]["mark"], name)


class History(Case):
    EDITS = ["tile 8 at Init:i", "undo", "tile 16 at Sum:k", "mark m"]

    def test_an_edit_after_undo_loses_nothing(self):
        self.assertEqual(self.output("matmul", *self.EDITS, "checkout 1", "code"), self.output("matmul", self.EDITS[0], "code"))
        self.assertEqual(self.output("matmul", *self.EDITS, "undo 2", "redo 2", "code"), self.output("matmul", *self.EDITS, "code"))

    def test_a_saved_history_replays_with_its_branches(self):
        before = self.output("matmul", *self.EDITS, "save all.pleach history", "history")
        self.assertEqual(self.output("all.pleach", "history"), before)

    def test_diff_shows_the_lines_that_changed(self):
        lines = self.output("prefix", "tile 8 at S:i", "diff").splitlines()
        self.assertTrue(any(line.startswith("+") and "it += 8" in line for line in lines), lines)
        self.assertTrue(any(line.startswith("-") and "i < n" in line for line in lines), lines)

    def test_adjust_replaces_the_last_edit(self):
        self.assertEqual(self.output("prefix", "tile 8 at S:i", "adjust +", "code"), self.output("prefix", "tile 16 at S:i", "code"))

    def test_targets(self):
        for commands, path in [(["goto /0/1/0"], "/0/1/0"), (["goto /0", "goto 1/0"], "/0/1/0"), (["goto Init", "goto .."], "/0/0/0"),
                               (["goto Sum"], "/0/1/0/0"), (["goto Sum:2"], "/0/1/0"), (["goto k"], "/0/1/0"),
                               (["mark here at Sum:j", "goto /", "goto @here"], "/0/1/0/0"), (["find Sum", "goto Sum:i"], "/0/1/0")]:
            self.assertEqual(self.replies("matmul", *commands)[-1]["path"], path, commands)
        self.assertRegex(self.failure(1, "matmul", "goto j"), "Init:j.*Sum:j")


if __name__ == "__main__":
    unittest.main()
