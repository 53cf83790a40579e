"""A save is whole or changes nothing, and a saved script knows when it no longer fits."""
import os
import resource
import stat
import subprocess

from reading import ReaderCase, sample
from support import PLEACH, flags


class Saving(ReaderCase):
    def names(self):
        return sorted(str(path.relative_to(self.folder)) for path in self.folder.rglob("*"))

    def test_permissions_stay_and_a_new_file_follows_the_umask(self):
        self.write("old.st", "old").chmod(0o664)
        subprocess.run([PLEACH, "matmul", *flags("save old.st", "save new.st")], cwd=self.folder, umask=0o077,
                       stdin=subprocess.DEVNULL, check=True)
        self.assertEqual([stat.S_IMODE((self.folder / name).stat().st_mode) for name in ("old.st", "new.st")],
                         [0o664, 0o600])
        self.assertEqual(self.output("old.st", "code"), self.output("matmul", "code"))

    def test_the_old_file_is_replaced_and_never_written_into(self):
        with self.write("out.st", "old").open() as reader:
            self.output("matmul", "save out.st")
            self.assertEqual(reader.read(), "old")

    def test_links_are_followed_and_stay_links(self):
        (self.folder / "real").mkdir()
        self.write("real/tree", "old")
        for link, target in [("real/hop", "tree"), ("first.st", "real/hop"), ("dangling.st", "real/new"), ("loop.st", "loop.st")]:
            (self.folder / link).symlink_to(target)
        self.output("matmul", "save first.st", "save dangling.st")
        self.assertIn("levels of symbolic links", self.failure(1, "matmul", "save loop.st"))
        self.assertEqual([name for name in self.names() if (self.folder / name).is_symlink()],
                         ["dangling.st", "first.st", "loop.st", "real/hop"])
        for name in ("real/tree", "real/new"):
            self.assertEqual(self.output(name, "tree"), self.output("matmul", "tree"))

    def test_without_room_the_old_file_stays_and_no_other_is_left(self):
        for name in ("out.st", "out.c", "out.pleach", "out.jscop"):
            self.write(name, "old")
            result = subprocess.run([PLEACH, "matmul", "-e", f"save {name}"], cwd=self.folder, text=True,
                                    stdin=subprocess.DEVNULL, capture_output=True,
                                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)))
            self.assertEqual(result.returncode, 1)
            self.assertIn(f"cannot write {name}: File too large", result.stderr)
            self.assertEqual((self.folder / name).read_text(), "old")
        self.assertEqual(len(self.names()), 4)

    def test_what_is_no_place_for_a_file(self):
        (self.folder / "folder.st").mkdir()
        os.mkfifo(self.folder / "pipe.st")
        for name, cause in [("folder.st", "not a regular file"), ("pipe.st", "not a regular file"),
                            ("missing/a.st", "No such file"), ("tree.txt", "must end in .st")]:
            self.assertIn(cause, self.failure(1, "matmul", f"save {name}"))
        self.assertEqual(self.names(), ["folder.st", "pipe.st"])

    def test_an_input_that_changed_on_disk_is_not_overwritten(self):
        self.write("in.st", sample("all-nodes.st"))
        with subprocess.Popen([PLEACH, "in.st"], cwd=self.folder, text=True, stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE) as session:
            print("region", file=session.stdin, flush=True)
            session.stdout.readline()
            self.write("in.st", "newer")
            self.assertIn("has changed on disk", session.communicate("save in.st\n")[1])
        self.assertEqual((self.folder / "in.st").read_text(), "newer")

    def test_an_input_with_several_trees_is_not_overwritten_by_one(self):
        self.write("in.st", sample("two-trees.log"))
        self.assertIn("would keep only one", self.failure(1, "in.st", "save in.st"))
        self.assertEqual((self.folder / "in.st").read_text(), sample("two-trees.log"))


class SavedScripts(ReaderCase):
    def setUp(self):
        super().setUp()
        (self.folder / "a b").mkdir()
        self.write("données $1.scop", sample("matvec.openscop"))
        self.code = self.output("données $1.scop", "distribute at S1:i", "interchange at S2:i", "tile 4 at S1:i",
                                "code", "save 'a b/edits.pleach'")
        self.script = (self.folder / "a b/edits.pleach").read_text()

    def test_it_replays_from_any_folder(self):
        self.assertEqual(self.output("a b/edits.pleach", "code"), self.code)

    def test_a_later_version_is_refused(self):
        self.assertTrue(self.script.startswith("# pleach script 1\n"))
        self.write("a b/edits.pleach", self.script.replace("script 1", "script 2"))
        self.assertRegex(self.failure(1, "a b/edits.pleach", "code"), r"edits.pleach:1:17: a later pleach")

    def test_on_a_changed_source_it_stops_at_the_first_command_that_does_not_fit(self):
        line = 1 + [text.split()[0] for text in self.script.splitlines()].index("interchange")
        # S2 now reads and writes one element, so its two loops cannot swap.
        self.write("données $1.scop", sample("matvec.openscop").replace(
            "0    0   -1    1    0    0    0    ## [i]\nREAD\n3", "0 0 -1 0 0 0 -1\nREAD\n3"))
        self.assertRegex(self.failure(3, "a b/edits.pleach", "code"), f"edits.pleach:{line}:1: illegal: S2")
        self.write("données $1.scop", sample("sweep.jscop"))
        self.assertRegex(self.failure(1, "a b/edits.pleach", "code"), r"edits.pleach:3:\d+: there is no statement")
        (self.folder / "données $1.scop").unlink()
        self.assertRegex(self.failure(1, "a b/edits.pleach", "code"), r"edits.pleach:2:\d+: cannot read")
