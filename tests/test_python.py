"""The Python package, and with it the protocol."""

import concurrent.futures
import os
import pickle
import random
import re
import signal
import subprocess
import sys
import threading
import time
import warnings
from pathlib import Path

from support import PLEACH, RELEASE, ROOT, SAMPLES, Case, run

sys.path[:0] = [str(ROOT / "python"), str(ROOT / "python/tools")]
import generate_edits  # noqa: E402

import pleach  # noqa: E402


def code_after_tiling(size):
    with pleach.open("matmul", program=PLEACH) as session:
        session.tile(size, at="Sum:i")
        return session.code()


def refusal_of_reversal():
    with pleach.open("prefix", program=PLEACH) as session:
        session.reverse(at="S:i")


class PythonCase(Case):
    def open(self, file, program=PLEACH, **options):
        session = pleach.open(file, program=program, **options)
        self.addCleanup(session.close)
        return session


class Package(PythonCase):
    def test_the_methods_are_those_of_the_command_table(self):
        self.assertEqual((ROOT / "python/pleach/edits.py").read_text(), generate_edits.module(PLEACH),
                         "run python/tools/generate_edits.py")
        self.assertIn(f"pleach {pleach.__version__} ", run("--version").stdout)

    def test_edits_history_and_results(self):
        session = self.open("matmul.c")
        first = session.tile(32, 16, at="Sum:i")
        self.assertEqual(first, pleach.Revision(1, "legal"))
        self.assertIn("jt += 16", session.code())
        self.assertEqual(session.undo().number, 0)
        session.fuse(2, at="Init:i")
        session.shift(1, for_="Sum", at="Sum:i")
        session.filter("i < n / 2", at="Sum:i")
        self.assertEqual(session.checkout(first), first)
        self.assertEqual([each.parent for each in session.history()], [None, 0, 0, 2, 3])
        self.assertEqual(session.tree().root.kind, "domain")
        self.assertIs(session.info(at="Sum:k").parallel, False)
        self.assertEqual({each.array for each in session.deps()}, {"c"})
        self.assertLess(session.cost(n=50).seconds, session.cost(n=500).seconds)
        self.assertTrue(session.verify(n=9).verified)
        name = self.folder / "a \"b\" $c #d\\e at.c"
        self.assertEqual(session.save(name), name)
        self.assertIn("jt += 16", name.read_text())

    def test_a_refusal_has_its_witness_and_hints_come_on_request(self):
        session = self.open("heat")
        with self.assertRaises(pleach.Illegal) as caught:
            session.tile(4, 4, at="S:t")
        self.assertEqual((caught.exception.code, caught.exception.witness.kind), ("illegal", "flow"))
        self.assertNotIn("hints", caught.exception.reply)
        self.assertIn("<img", caught.exception._repr_html_())
        for command in session.hints()[0].commands:
            session.run(command)
        self.assertIn("tt += 4", session.code())
        self.assertNotIn("<img", caught.exception._repr_html_())
        self.assertEqual(session.reverse(at="S:t", force=True).verdict, "illegal")

    def test_errors_have_codes(self):
        session = self.open("prefix")
        bad = self.write("bad.st", "domain: 1\n")
        for command, code in [("tyle 4", "unknown-command"), ("tile x", "bad-argument"), ("tile 'x", "bad-argument"),
                              ("tile 4 at T", "bad-target"), ("fuse at S:i", "not-applicable"),
                              ("load /missing", "file"), (f"load {bad}", "bad-input"),
                              ("assert illegal", "assertion"), ("unroll at S:i", "no-code")]:
            with self.subTest(command), self.assertRaises(pleach.Error) as caught:
                session.run(command)
            self.assertEqual(caught.exception.code, code, command)
        for line in ("", " # nothing", "tree\ntree"):
            self.assertRaises(ValueError, session.run, line)
        self.assertRaisesRegex(pleach.Error, "bad.st:1:", pleach.open, bad, program=PLEACH)
        self.assertRaisesRegex(pleach.Error, "on the PATH", pleach.open, "heat", program="pleach-is-missing")
        self.assertRaisesRegex(pleach.Error, "unknown option", pleach.open, "heat", program=PLEACH, flags=["-Z"])
        session.close()
        self.assertRaisesRegex(pleach.Error, "closed", session.code)

    def test_the_manual_has_every_code(self):
        listed = re.findall(r"^\| `([a-z-]+)` \|", (ROOT / "docs/protocol.md").read_text().split("## Errors")[1], re.M)
        self.assertEqual(listed, self.open("heat").run("protocol").error_codes)

    def test_notices_are_warnings(self):
        with self.assertWarnsRegex(pleach.Notice, "has 2 trees"):
            self.open(SAMPLES / "two-trees.log")

    def test_sessions_side_by_side(self):
        for pool in concurrent.futures.ThreadPoolExecutor(2), concurrent.futures.ProcessPoolExecutor(2):
            with pool:
                for size, code in zip([4, 8], pool.map(code_after_tiling, [4, 8]), strict=True):
                    self.assertIn(f"it += {size}", code)
                self.assertEqual(pool.submit(refusal_of_reversal).exception().witness.sink, "S[2]")

    def test_a_tree_as_text_is_judged_and_replays(self):
        session = self.open("seidel")
        session.skew("i", "t", at="S:t")
        session.mark("it's \"odd\" \\ $x", at="S:j")
        text, code = session.to_isl(), session.code()
        session.checkout(0)
        self.assertEqual(session.from_isl(text).verdict, "legal")
        self.assertEqual(session.code(), code)
        self.assertEqual(self.open(session.save(self.folder / "e.pleach")).code(), code)
        self.assertRaises(pleach.Illegal, session.from_isl, text.replace("-> [j]", "-> [-j]"))
        self.assertRaises(pleach.Error, session.from_isl, "child: {")

    def test_pip_installs_it_from_the_checkout_and_from_git(self):
        repository = self.folder / "repository"
        repository.mkdir()
        subprocess.run(["cp", "-r", "python", "pyproject.toml", "LICENSE", repository], cwd=ROOT, check=True)
        for words in (["init"], ["add", "."], ["-c", "user.name=x", "-c", "user.email=x", "commit", "-m", "x"]):
            subprocess.run(["git", *words], cwd=repository, check=True, capture_output=True)
        for k, source in enumerate([repository, f"git+{repository.as_uri()}"]):
            target = self.folder / f"installed-{k}"
            subprocess.run([sys.executable, "-m", "pip", "install", "--no-index", "--no-cache-dir", "--target", target,
                            source], check=True, capture_output=True)
            self.assertTrue((target / "pleach/py.typed").exists())
            path = os.pathsep.join([str(Path(PLEACH).parent), os.environ["PATH"]])
            printed = subprocess.check_output(
                [sys.executable, "-c", "import pleach; print(pleach.open('heat').code(), pleach.__file__)"],
                cwd=self.folder, text=True, env={**os.environ, "PYTHONPATH": str(target), "PATH": path})
            self.assertIn("for (", printed)
            self.assertIn(str(target), printed)


class Moves(PythonCase):
    FILES = ["matmul.c", "seidel", "fusion", "mixed", SAMPLES / "search.pet", SAMPLES / "all-nodes.st"]

    def test_each_applies_and_legal_keeps_the_legal_ones(self):
        warnings.simplefilter("ignore", pleach.Notice)
        edits = set()
        for seed, file in enumerate(self.FILES):
            session, chance = self.open(file), random.Random(seed)
            for _ in range(2):
                legal = []
                for move in session.moves():
                    edits.add(move.edit)
                    try:
                        verdict = session.run(move).verdict
                        session.undo()
                        legal += [move] * (verdict == "legal")
                    except pleach.Illegal:
                        pass
                if session.check().verdict == "legal":
                    self.assertEqual(session.moves(legal=True), legal, file)
                    session.run(chance.choice(legal))
        self.assertLessEqual({"tile", "interchange", "skew", "fuse", "distribute", "parallel", "order", "jam"}, edits)

    def test_ranges_are_what_the_edits_accept(self):
        session = self.open("matmul")
        session.unroll(8, at="Sum:k")
        for move in session.moves(at="Sum:j"):
            self.assertEqual(move.target, "Sum:j")
            if move.edit in ("tile", "jam", "wavefront"):
                session.run("force " + move.with_values(*(each.min for each in move.parameters)))
                session.undo()
                self.assertRaises(pleach.Error, session.run,
                                  "force " + move.with_values(*(each.max + 1 for each in move.parameters)))
        self.assertEqual(pickle.loads(pickle.dumps(session.moves())), session.moves())

    def test_all_adds_other_edits_and_text_lines_run(self):
        self.assertIn("pack b at Sum:k", map(str, self.open("matmul.c").moves(at="Sum:k", all=True)))
        line = next(line for line in self.output("seidel", "moves legal").splitlines() if "#" in line)
        self.output("seidel", line)


def descendants(process):
    children = map(int, Path(f"/proc/{process}/task/{process}/children").read_text().split())
    return [each for child in children for each in [child, *descendants(child)]]


class KeepingOn(PythonCase):
    SLOW = "trace n=125 steps=300"

    def busy(self):
        """A session with some history, of which a part is newer than the copy that would take over."""
        session = self.open("seidel", program=RELEASE)
        session.config("memory-limit", 0)
        session.skew("i", "t", at="S:t")
        session.save(self.folder / "once.st").unlink()
        session.tile(4, at="S:t")
        session.undo()
        session.tile(8, at="S:t")
        self.code = session.code()
        return session

    def assertIntact(self, session):
        self.assertEqual((session.code(), len(session.history())), (self.code, 4))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_limit_costs_one_command(self):
        session = self.busy()
        for _ in range(2):
            session.config("memory-limit", 40)
            session.run("goto S:j")
            with self.assertRaises(pleach.LimitExceeded) as caught:
                session.run(self.SLOW)
            self.assertEqual(caught.exception.code, "memory-limit")
            self.assertEqual(session.info().target, "S:j")
            self.assertIntact(session)

    def test_a_crash_is_named_and_costs_one_command(self):
        session = self.busy()
        fifo = self.folder / "waits"
        for number, words in [(signal.SIGSEGV, "segmentation fault"), (signal.SIGKILL, "killed from outside")]:
            worker = descendants(session._connection._process.pid)[0]
            os.mkfifo(fifo)

            def strike(worker=worker, number=number):
                with fifo.open("w"):
                    os.kill(worker, number)
                    fifo.unlink()
                    time.sleep(0.2)

            striker = threading.Thread(target=strike)
            striker.start()
            with self.assertRaisesRegex(pleach.Crashed, words) as caught:
                session.load(fifo)
            striker.join()
            self.assertNotIn("memory", str(caught.exception))
            self.assertIntact(session)

    def test_ctrl_c_costs_one_command(self):
        session = self.busy()
        fifo, main = self.folder / "waits", threading.get_ident()
        os.mkfifo(fifo)
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        ends = []
        striker = threading.Thread(target=lambda: (ends.append(fifo.open("w")), time.sleep(0.2),
                                                   signal.pthread_kill(main, signal.SIGINT)))
        striker.start()
        self.assertRaises(KeyboardInterrupt, session.load, fifo)
        striker.join()
        ends[0].close()
        fifo.unlink()
        self.assertIntact(session)

    def test_running_out_of_memory_is_not_called_a_crash(self):
        result = subprocess.run(["prlimit", "--as=90000000", RELEASE, "seidel", "-e", self.SLOW], text=True,
                                stdin=subprocess.DEVNULL, capture_output=True)
        self.assertRegex(result.stderr, "ran out of memory\n$")

    def test_a_script_goes_on_and_ends_with_the_first_failure(self):
        script = self.write("s.pleach", f"reverse at S:i\nconfig memory-limit 40\n{self.SLOW}\nbogus\ncheck\n")
        result = subprocess.run([RELEASE, "--keep-going", "seidel", "-f", script, "-e", "check"], text=True,
                                stdin=subprocess.DEVNULL, capture_output=True)
        self.assertEqual((result.returncode, result.stdout), (3, "legal\nlegal\n"))
        self.assertEqual(re.findall(r"s.pleach:(\d)", result.stderr), ["1", "3", "4"])

    def test_old_revisions_leave_memory_and_come_back(self):
        script = "tile 8 at S:i\n" + "shift 1 at S:i\nundo\n" * 1300 + "shift 1 at S:i\n" * 2500
        session = self.open("prefix", program=RELEASE)
        for line in script.splitlines():
            session.run(line)
        last = session.code()
        with self.assertWarnsRegex(pleach.Notice, "older revisions"):
            self.assertLess(len(session.history()), 1500)
        self.assertEqual(self.open(session.save(self.folder / "e.pleach"), program=RELEASE).code(), last)
        self.assertEqual(session.undo(2499).number, 1302)
        self.assertEqual(session.checkout(700).number, 700)
        self.assertEqual(session.code(), self.output("prefix", "tile 8 at S:i", "shift 1 at S:i", "code"))
        session.checkout(3801)
        self.assertEqual(session.code(), last)
