"""Every lesson with right and wrong answers; writing lessons; and marking scripts."""
import json
import re

from support import ROOT, Case, flags, run

# For each goal: commands that are accepted but do not meet it, and a way other than the model answer.
ATTEMPTS = {
    "domains": [(["reply 16"], ["reply TEN"]),
                (["reply S[2, 3]"], ["reply s[3,0]"]),
                (["reverse i at S:i"], ['schedule "{ S[i, j] -> [2i, 5 - j] }" at S:i'])],
    "trees": [(["goto A:j"], ["goto /0/1/0:1"]),
              (["reply B"], ["reply A[3,3]"]),
              (["set at /0"], ["fuse at A:i", "sequence B A", "shift n for A at A:i"])],
    "dependences": [(["reply (-1, 1)"], ["reply 1 -1"]),
                    (["reverse j at S:i"], ["force reverse at S:i"]),
                    (["force parallel at S:0"], ["reverse at S:0", "vectorize at S:j"])],
    "interchange": [(["interchange at A:i"], ["tile 4 4 at B:i", "reorder j i at B:i"]),
                    (["reply y"], ["reply v[j]"]),
                    (["reorder k j i at Sum:i"], ["reorder k i j at Sum:i"])],
    "fusion": [(["force fuse at A:i"], ["shift -3 at A:i", "fuse"]),
               (["distribute at A:i"], ["separate at B:i"])],
    "distribution": [(["force distribute at Sum:i"], ["filter Sum at Sum:i"]),
                     (["force parallel at Use:i"],
                      ["filter Make at Use:i", "parallel at Use:i", "vectorize at Make:i"])],
    "tiling": [(["tile 3 3 at S:i"], ["tile 4 at S:j", "interchange i jt at S:i"]),
               (["reply 4"], ["reply eight"]),
               (["tile 12 12 12 at Sum:i"], ["reorder i k j at Sum:i", "tile 4 4 4 at Sum:i"])],
    "skewing": [(["skew i t -1 at S:t"], ["shift 2t + 1 at S:i"]),
                (["tile 4 at S:i"], ["tile 32 32 at S:t"])],
    "wavefronts": [(["skew i j 2 at S:i", "parallel at S:j"], ["interchange at S:i", "wavefront"]),
                   (["reply 9"], ["reply five"]),
                   (["wavefront at S:i"], ["tile 8 8 at S:i", "skew it jt", "parallel at S:jt"])],
    "filters": [(["filter 2 * i < n at S:i", "parallel at /0/0/0"],
                 ["filter i <= (n - 1) / 2 at S:i", "parallel at /0/1/0", "parallel at /0/0/0"]),
                (["reply 1"], ["reply two"]),
                (["parallel at S:i"], ["guard n < 100 at S:i", "parallel at /0/1/0/0"])],
    "full-tiles": [(["reply 9"], ["reply four"]),
                   (["filter i < 4 and j < 4 at S:it"],
                    ["filter i < n - n % 4 and j < n - n % 4 at S:it"])],
    "scheduler": [(["reply (1, 0)"], ["reply 1 1"]),
                  (["parallel at S:j"], ['schedule "{ S[i, j] -> [i + j, -j] }" at S:i', "parallel"]),
                  (["reply 4"], ["reply seven"]),
                  (["shift 1 at B:i"], ["shift 2 at B:i", "fuse at A:i"]),
                  (["reply 2"], ["reply one"]),
                  (["auto isl at /"], ["skew i t 2 at S:t", "tile 2 2 at S:t", "wavefront"])],
}

OWN_LESSON = """# Turn it round
load own.st
say First paragraph,
say still the first: look at it

say Second paragraph.
goal Run the loop
goal backwards.
clue One.
clue Two.
answer reverse at S:i
expect order "{ S[i] -> [-i] }"
say Well done.
"""
OWN_PROGRAM = """domain: "[n] -> { S[i] : 0 <= i < n }"
child: { schedule: "[{ S[i] -> [i] }]" }
writes: "{ S[i] -> a[i] }"
"""


class LessonCase(Case):
    def session(self, *commands, status=0):
        result = run("--json", *flags(*commands), cwd=self.folder)
        self.assertEqual(result.returncode, status, f"{commands}: {result.stderr}")
        self.assertNotRegex(result.stderr, "CRITICAL|Sanitizer")
        self.errors = result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]


class BuiltIn(LessonCase):
    def test_all_are_tried_here(self):
        lessons = self.session("lesson")[0]["lessons"]
        self.assertEqual([(lesson["name"], lesson["goals"]) for lesson in lessons],
                         [(name, len(goals)) for name, goals in ATTEMPTS.items()])

    def test_as_plain_scripts_they_check_their_model_answers(self):
        for path in sorted((ROOT / "scripts" / "lessons").iterdir()):
            with self.subTest(lesson=path.name):
                result = run("-f", path, cwd=self.folder)
                self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_each_goal_waits_for_its_model_answer(self):
        for name, goals in ATTEMPTS.items():
            with self.subTest(lesson=name):
                replies = self.session(f"lesson {name}", *["clue", "answer", "lesson skip"] * len(goals))
                self.assertEqual([reply["lesson"]["goal"] for reply in replies[::3]], [*range(1, len(goals) + 1), None])
                self.assertTrue(all(reply["output"].startswith("Clue 1 of") for reply in replies[1::3]))
                answers = [line for reply in replies[2::3] for line in reply["answer"]]
                self.session(f"lesson {name}", *answers, "lesson check")
                self.assertEqual(self.errors, "")

    def test_wrong_answers_fail_and_other_right_ones_pass(self):
        for name, goals in ATTEMPTS.items():
            with self.subTest(lesson=name):
                commands = [line for wrong, right in goals for line in [*wrong, "lesson retry", *right]]
                replies = self.session(f"lesson {name}", *commands, "lesson check", "save mine.pleach")
                refused = [before for before, reply in zip(replies, replies[1:]) if reply["command"] == "lesson retry"]
                self.assertEqual([reply["lesson"]["goal"] for reply in refused], list(range(1, len(goals) + 1)))
                self.assertTrue(all("Not yet: " in reply["output"] for reply in refused))
                self.session(f"grade {name} mine.pleach", "source mine.pleach", "lesson check")
                self.session(f"lesson {name}", *goals[0][0], "save wrong.pleach", f"grade {name} wrong.pleach", status=1)
                self.assertIn("goal 1 of", self.errors)

    def test_commands_that_the_texts_name_exist(self):
        known = set(re.findall(r"[a-z-]+", self.output("prefix", "help")))
        for path in (ROOT / "scripts" / "lessons").iterdir():
            for word in re.findall(r"`([a-z][a-z-]{2,})[ `]", path.read_text().replace("`min`", "")):
                self.assertIn(word, known | {"force"}, path.name)

    def test_a_file_in_the_folder_does_not_replace_the_example(self):
        self.write("fusion", b"\x7fELF")
        self.assertEqual(self.session("lesson fusion")[0]["lesson"]["goal"], 1)

    def test_the_lesson_waits_while_another_program_is_open(self):
        replies = self.session("lesson full-tiles", "reply 4", "load transpose", "tile 4 4 at S:i", "isolate",
                               "lesson retry", "isolate at S:it")
        self.assertEqual([reply["lesson"]["goal"] for reply in replies[2:]], [2, 2, 2, 2, None])

    def test_a_context_does_not_meet_a_goal(self):
        reply = self.session("lesson skewing", "context steps <= 1 at /")[-1]
        self.assertIn("rules out some sizes", reply["lesson"]["objection"])

    def test_a_shared_loop_is_not_yet_fusion(self):
        self.assertEqual(self.session("lesson fusion", "shift n at B:i", "fuse at A:i")[-1]["lesson"]["goal"], 1)

    def test_a_skipped_goal_is_not_met(self):
        replies = self.session("lesson fusion", "lesson skip", "separate", "save mine.pleach",
                               "grade fusion mine.pleach", status=1)
        self.assertEqual(replies[-1]["goals"], ["skipped", "met"])


class Checks(LessonCase):
    def test_each_check_both_ways(self):
        for example, edits, true, false in [
                ("matmul", [], ["distributed Init Sum", "contiguous Init", "branchless", "span = 12 n=2",
                                'order "{ Sum[i, j, k] -> [i] }"', "misses = 6 n=2"],
                 ["fused Init Sum", "contiguous Sum", "tiled Sum", "threaded Sum", "span < 12 n=2",
                  'order "{ Sum[i, j, k] -> [j] }"', "misses <= 6 n=2 cache 1 1", "cursor Sum:i", "reply 1"]),
                ("matmul", ["fuse at Init:i"], ["fused Init Sum"], ["fused Init Sum 2", "distributed Init Sum"]),
                ("transpose", ["tile 4 at S:j", "tile 4 at S:i"], ["tiled S"], ["tiled S 2", "full S"]),
                ("transpose", ["tile 4 at S:i", "tile 2 at S:i"], ["tiled S 1"], ["tiled S 2"]),
                ("transpose", ["tile 4 1 at S:i"], ["tiled S"], ["tiled S 2"]),
                ("prefix", ['band "{ S[i] -> [0] }" at S:i', "parallel"], ["span >= 4 n=5"], ["threaded S"]),
                ("transpose", ["parallel at S:j"], ["threaded S", "span = 5 n=5"], ["span > 5 n=5"])]:
            self.session(f"load {example}", *edits, *(f"expect {check}" for check in true))
            for check in false:
                with self.subTest(edits=edits, check=check):
                    last = self.session(f"load {example}", *edits, f"expect {check}", status=1)[-1]
                    self.assertEqual(last["command"], f"expect {check}")
                    self.assertNotRegex(last["error"], "expected|usage")

    def test_bad_checks(self):
        for check, message in [("tilde S", "expected one of"), ("tiled", "too few"), ("tiled T", "no statement `T`"),
                               ('order "{ S[i] -> [i] }"', "does not have 1 iterators"), ("order x", "-e:1:14"),
                               ("span ~ 3", "expected one of <"), ("span < 3 n=100000", "more than")]:
            with self.subTest(check=check):
                self.assertIn(message, self.failure(1, "transpose", f"expect {check}"))


class Lecturer(LessonCase):
    def setUp(self):
        super().setUp()
        (self.folder / "course").mkdir()
        self.write("course/own.pleach", OWN_LESSON)
        self.write("course/own.st", OWN_PROGRAM)

    def grade(self, script, status):
        self.write("student.pleach", script)
        return self.session("grade course/own.pleach student.pleach", status=status)[0]

    def test_a_lesson_from_a_file(self):
        texts = [reply["output"] for reply in self.session("lesson course/own.pleach", *["clue"] * 3, "reverse at S:i")]
        self.assertIn("Turn it round\n\nFirst paragraph, still the first: look at it\n\nSecond paragraph.\n\n"
                      "Goal 1 of 1: Run the loop backwards.\n", texts[0])
        self.assertEqual(texts[1:3], ["Clue 1 of 2: One.\n", "Clue 2 of 2: Two.\n"])
        self.assertIn("no more clues", texts[3])
        self.assertIn("Well done.", texts[4])

    def test_lines_do_not_end_inside_a_command(self):
        text = self.output("prefix", "say " + "word " * 14 + "`reply S[1, 0]` and (1, -1)")
        self.assertEqual(text.splitlines()[1], "`reply S[1, 0]` and (1, -1)")

    def test_a_script_saved_outside_the_lesson(self):
        self.output("course/own.st", "scale -2 at S:i", "save student.pleach")
        self.assertEqual(self.session("grade course/own.pleach student.pleach")[0]["goals"], ["met"])

    def test_a_script_is_marked_by_where_it_ends(self):
        self.assertEqual(self.grade("reverse at S:i\nundo\n", 1)["goals"], ["not met"])
        self.assertEqual(self.grade("reverse at S:i\nundo\nredo\n", 0)["goals"], ["met"])

    def test_edits_after_the_end_are_kept_and_not_marked(self):
        self.session("lesson course/own.pleach", "reverse at S:i", "reverse", "shift 5", "save student.pleach")
        self.session("grade course/own.pleach student.pleach")
        self.assertEqual(self.session("source student.pleach", "plot n=1")[-1]["points"][0]["transformed"], [5])

    def test_a_script_cannot_change_the_task_or_the_machine(self):
        self.write("easy.st", OWN_PROGRAM.replace("-> [i]", "-> [-i]"))
        for script in ["load easy.st\n", "input easy.st\n", "context n <= 1 at /\n", "force restrict i < 1 at S:i\n",
                       "lesson stop\nquit\n", "lesson skip\n", "lesson check\n", "lesson domains\nreply 10\n",
                       "save stolen.st\nanswer save stolen.st\n", "source course/own.pleach\n", "nonsense\n", ""]:
            with self.subTest(script=script):
                self.assertEqual(self.grade(script, 1)["met"], 0)
        self.assertFalse((self.folder / "stolen.st").exists())

    def test_marking_leaves_the_session_alone(self):
        self.write("student.pleach", "reverse at S:i\n")
        self.session("load matmul", "tile 2 at Sum:i", "grade course/own.pleach student.pleach", "expect tiled Sum")

    def test_faulty_lessons_are_refused_with_their_place(self):
        start = "load prefix\n"
        for text, message in [
                (start, "1:1: a lesson needs at least one `goal`"),
                ("goal Do it.\nassert legal\n", "1:1: a lesson must `load`"),
                (start + "goal Do it.\nsay Done.\n", "2:1: nothing checks this goal"),
                (start + "clue Early.\n", "2:1: `clue` belongs to a goal"),
                (start + "goal Do it.\nexpect tilde S\n", "3:8: expected one of"),
                (start + "goal Do it.\nexpekt tiled S\n", "3:1: unknown command `expekt`"),
                (start + "goal\n", "2:5: in a lesson, `goal` needs a text"),
                (start + "lesson bad.pleach\n", "2:1: a lesson cannot use `lesson`"),
                ("load missing.st\ngoal Do it.\nassert legal\n", "1:6: "),
                (start + "source bad.pleach\ngoal Do it.\nassert legal\n", "2:1: a lesson cannot use `source`")]:
            with self.subTest(text=text):
                self.write("bad.pleach", text)
                self.session("lesson bad.pleach", status=1)
                self.assertIn("bad.pleach:" + message, self.errors)

    def test_a_lesson_cannot_be_ended_from_inside(self):
        self.write("bad.pleach", "load prefix\ngoal Do it.\nanswer lesson stop\nexpect tiled S\n")
        self.session("lesson bad.pleach", "lesson skip", status=1)
        self.assertIn("a lesson cannot use `lesson`", self.errors)
