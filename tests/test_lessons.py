"""Every lesson with right and wrong answers; writing lessons; and marking scripts."""
import collections
import csv
import io
import json
import math
import re
import sys

from support import ROOT, Case, flags, run

# For each goal: a way other than the model answer, and then plausible ways that do not meet it. " | " separates commands.
ATTEMPTS = {
    "domains": [("reply TEN", "reply 16", "reply 6", "reply 1 0"),
                ("reply s[3,0]", "reply S[2, 3]", "reply S[3, 2]", "reply S[0, 3]"),
                ('schedule "{ S[i, j] -> [2i, 5 - j] }" at S:i', "reverse i at S:i", "interchange at S:i",
                 "reverse i at S:i | reverse j at S:i", "parallel at S:j")],
    "trees": [("goto /0/1/0:1", "goto A:j", "goto B:i", "goto B"),
              ("reply A[3,3]", "reply B", "reply B[0, 0]"),
              ("fuse at A:i | shift n for A at A:i", "set at /0", "fuse at A:i",
               "reverse at B:i")],
    "dependences": [("reply 1 -1", "reply (-1, 1)", "reply (1, 1)"),
                    ("force reverse at S:i", "reverse j at S:i", "force reverse j at S:i"),
                    ("reverse at S:0 | vectorize at S:j", "force parallel at S:0", "undo", "undo | force parallel at S:i")],
    "interchange": [("tile 4 4 at B:i | reorder j i at B:i", "interchange at A:i", "reverse i at B:i", "tile 4 4 at B:i",
                     'band "{ B[i, j] -> [0] }" at B'),
                    ("reply v[j]", "reply y", "reply m"),
                    ("reorder k i j at Sum:i", "reorder k j i at Sum:i", "interchange at Sum:i", "interchange at Init:i")],
    "fusion": [("shift -3 at A:i | fuse", "force fuse at A:i", "shift 1 at B:i", "shift 1 at A:i | force fuse at A:i"),
               ("separate at B:i", "distribute at A:i", "atomic at A:i")],
    "distribution": [("filter Sum at Sum:i", "force distribute at Sum:i", "force distribute 2 at Sum:i"),
                     ("filter Make at Use:i | parallel at Use:i | vectorize at Make:i", "force parallel at Use:i",
                      "filter Make at Use:i | parallel at Use:i", "force distribute at Use:i")],
    "tiling": [("tile 4 at S:j | interchange i jt at S:i", "tile 3 3 at S:i", "interchange at S:i", "tile 16 16 at S:i",
                "tile 4 at S:i"),
               ("reply eight", "reply 4", "reply 32"),
               ("reorder i k j at Sum:i | tile 4 4 4 at Sum:i", "tile 12 12 12 at Sum:i", "tile 4 4 at Sum:i",
                "tile 2 2 2 at Sum:i")],
    "skewing": [("shift 2t + 1 at S:i", "skew i t -1 at S:t", "shift 1 at S:i", "force interchange at S:t", "tile 4 at S:t"),
                ("tile 32 32 at S:t", "tile 4 at S:i", "tile 4 at S:t", "tile 1 4 at S:t")],
    "wavefronts": [("interchange at S:i | wavefront", "skew i j 2 at S:i | parallel at S:j", "skew i j at S:i",
                    "force parallel at S:j"),
                   ("reply five", "reply 9", "reply 25"),
                   ("tile 8 8 at S:i | skew it jt | parallel at S:jt", "wavefront at S:i", "tile 2 2 at S:i",
                    "wavefront at S:i | tile 2 2 at S:0", "tile 2 2 at S:i | wavefront at S:i")],
    "filters": [("filter i <= (n - 1) / 2 at S:i | parallel at /0/1/0 | parallel at /0/0/0",
                 "filter 2 * i < n at S:i | parallel at /0/0/0", "force parallel at S:i"),
                ("reply two", "reply 1", "reply 8"),
                ("guard n < 100 at S:i | parallel at /0/1/0/0", "parallel at S:i",
                 "guard n > 100 at S:i | parallel at /0/0/0/0", "guard n >= 100 at S:i | parallel at /0/1/0/0")],
    "full-tiles": [("reply four", "reply 9", "reply 5"),
                   ("filter i < n - n % 4 and j < n - n % 4 at S:it", "filter i < 4 and j < 4 at S:it",
                    "filter i < n - n % 4 at S:it")],
    "scheduler": [("reply 1 1", "reply (1, 0)", "reply (0, 1)", "reply (2, 2)"),
                  ('schedule "{ S[i, j] -> [i + j, -j] }" at S:i | parallel', "parallel at S:j",
                   "skew j i at S:i | interchange at S:i", "skew j i at S:i | parallel at S:j"),
                  ("reply seven", "reply 4", "reply 9"),
                  ("shift 2 at B:i | fuse at A:i", "shift 1 at B:i", "force fuse at A:i"),
                  ("reply one", "reply 0", "reply 2"),
                  ("skew i t 2 at S:t | tile 2 2 at S:t | wavefront", "auto isl at /", "skew i t at S:t | tile 2 2 at S:t",
                   "skew i t at S:t | wavefront at S:t | tile 2 2 at S:0")],
    "relations": [("calc { S[k, k] : 0 < k <= n - 2 } | reply last", "reply { S[i, j] : i = j }",
                   "reply { S[i, i] : 1 <= i < n }", "reply { S[i, i] : 1 <= i < 4 }"),
                  ("reply flow", "reply reads . writes^-1", "reply writes", "reply { S[i, j] -> S[i + 1, j - 1] }"),
                  ("reply 64", "reply 81", "reply 100"),
                  ("calc T := { S[t, i] -> [i, t] } | reply flow * (T >> T)", "reply { }", "reply deps", "reply schedule << schedule", "reply domain")],
    "reductions": [("reply zero", "reply 1", "reply 1e20"),
                   ("filter Count at Sum:i | parallel at Count:i", "parallel --reassociate at Sum:i",
                    "distribute at Sum:i", "force parallel at Sum:i"),
                   ("reverse --reassociate at Sum:i | parallel at Sum:i", "force parallel at Sum:i", "tile 4 at Sum:i"),
                   ("reply No", "reply yes"),
                   ("parallel at Sum:j", "parallel --reassociate at Sum:k", "parallel at Init:i")],
    "roofline": [("reply 1/4", "reply 4", "reply 0.125"),
                 ("reply 5 gflop/s", "reply 100", "reply 80"),
                 ("interchange at B:i | fuse at A:i", "interchange at B:i", "fuse 2 at A:i"),
                 ("reply sixty", "reply 5", "reply 12")],
    "gpu": [("reply K", "reply i", "reply j"),
            ("gpu 8 32 at Sum:i", "gpu 256 at Sum:i", "gpu 8 8 at Sum:i", "gpu 16 16 at Init:i", "parallel at Sum:i"),
            ("reply 49", "reply 36", "reply 39"),
            ("reply b", "reply A"),
            ("gpu 64 at /", "wavefront at S:i", "tile 4 4 at S:i"),
            ("reply nine", "reply 25", "reply 5")],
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


def complaints(errors):
    """Without the sizes that `auto` says it planned for."""
    return re.sub(r"(?m)^planned for .*\n", "", errors)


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
                self.assertEqual((result.returncode, complaints(result.stderr)), (0, ""))

    def test_each_goal_waits_for_its_model_answer(self):
        for name, goals in ATTEMPTS.items():
            with self.subTest(lesson=name):
                replies = self.session(f"lesson {name}", *["clue", "answer", "lesson skip"] * len(goals))
                self.assertEqual([reply["lesson"]["goal"] for reply in replies[::3]], [*range(1, len(goals) + 1), None])
                self.assertTrue(all(reply["output"].startswith("Clue 1 of") for reply in replies[1::3]))
                answers = [line for reply in replies[2::3] for line in reply["answer"]]
                self.session(f"lesson {name}", *answers, "lesson check")
                self.assertEqual(complaints(self.errors), "")

    def test_wrong_answers_fail_and_other_right_ones_pass(self):
        for name, goals in ATTEMPTS.items():
            with self.subTest(lesson=name):
                ways = [[*(f"{wrong} | lesson retry" for wrong in wrongs), right] for right, *wrongs in goals]
                replies = self.session(f"lesson {name}", *" | ".join(sum(ways, [])).split(" | "), "lesson check",
                                       "save mine.pleach")
                refused = [before for before, reply in zip(replies, replies[1:]) if reply["command"] == "lesson retry"]
                self.assertEqual([reply["lesson"]["goal"] for reply in refused],
                                 [k + 1 for k, goal in enumerate(goals) for _ in goal[1:]])
                self.assertEqual([reply["command"] for reply in refused if "Not yet: " not in reply["output"]], [])
                self.session("source mine.pleach", "lesson check")
                marks = json.loads(run("--json", "-e", f"grade {name} mine.pleach", cwd=self.folder).stdout)
                self.assertEqual(marks["goals"], ["not met" if goal[1].startswith("reply") else "met" for goal in goals])

    def test_a_wrong_answer_or_a_typo_costs_only_its_goal(self):
        (self.folder / "class").mkdir()
        for name, goals in ATTEMPTS.items():
            with self.subTest(lesson=name):
                replies = self.session(f"lesson {name}", *["answer", "lesson skip"] * len(goals))
                model = [" | ".join(reply["answer"]) for reply in replies[1::2]]
                scripts = {"all": (model, None)}
                for k, (_, wrong, *_) in enumerate(goals):
                    scripts[f"wrong{k}"] = [*model[:k], wrong, *model[k + 1:]], k
                    scripts[f"typo{k}"] = [*model[:k], "x" + model[k].replace(" | ", " | x"), *model[k + 1:]], k
                for old in (self.folder / "class").iterdir():
                    old.unlink()
                for script, (lines, _) in scripts.items():
                    self.write(f"class/{script}.pleach", " | ".join(lines).replace(" | ", "\n"))
                results = self.session(f"grade {name} class")[0]["scripts"]
                self.assertEqual({row["script"]: [k for k, goal in enumerate(row["goals"]) if goal != "met"] for row in results},
                                 {f"{script}.pleach": [] if k is None else [k] for script, (_, k) in scripts.items()})

    def test_no_response_is_to_a_right_reply_and_each_is_given(self):
        for name, path in zip(ATTEMPTS, sorted((ROOT / "scripts" / "lessons").iterdir())):
            commands, starts = [], {}
            for goal in re.split(r"(?m)(?:^goal .*\n)+", path.read_text())[1:]:
                for reply, text in re.findall(r'(?m)^mistake (".*?"|\S+) (\S+ \S+)', goal):
                    starts[len(commands)] = text
                    commands.append(f"reply {reply}")
                commands.append("lesson skip")
            replies = self.session(f"lesson {name}", *commands)[1:]
            for position, text in starts.items():
                self.assertIn(text, replies[position]["lesson"]["objection"], name)

    def test_commands_that_the_texts_name_exist(self):
        known = set(re.findall(r"[a-z-]+", self.output("prefix", "help")))
        for path in (ROOT / "scripts" / "lessons").iterdir():
            for word in re.findall(r"`([a-z][a-z-]{2,})[ `]", path.read_text().replace("`min`", "")):
                self.assertIn(word, known | {"force", "reads", "writes", "card", "dom"}, path.name)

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
                ("transpose", ["parallel at S:j"], ["threaded S", "span = 5 n=5"], ["span > 5 n=5", "mapped S"]),
                ("transpose", ["tile 2 2 at S:i", "parallel at S:jt"], ["threaded S tiles"], []),
                ("transpose", ["tile 2 2 at S:i", "parallel at S:i"], ["threaded S"], ["threaded S tiles"]),
                ("mvt", ["gpu 8 at /"], ["mapped A 8", "coalesced B"], ["mapped A 4", "coalesced A"]),
                ("heat", ["reply domain"], ["value S"], ["value a", "value deps"])]:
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


class Marking(LessonCase):
    def marks(self, lesson, *lines):
        self.write("student.pleach", "\n".join(lines))
        result = run("--json", "-e", f"grade {lesson} student.pleach", cwd=self.folder)
        reply = json.loads(result.stdout)
        self.assertEqual(result.returncode, reply["total"] < reply["out_of"])
        return reply["points"]

    def test_only_the_first_reply_counts(self):
        last = "reverse j at S:i"
        for replies, points in [(["9", "8", "7", "10", "S[3, 0]"], [0, 1, 1]), (["16", "S[3, 0]"], [0, 1, 1]),
                                (["10", "S[2, 3]", "S[3, 0]"], [1, 0, 1]), (["16", "S[2, 3]", "S[3, 0]"], [0, 0, 1]),
                                (["S[3, 0]"], [0, 1, 1]), (["10", "S[3, 0]", "S[9, 9]"], [1, 1, 1]), ([], [0, 0, 1])]:
            with self.subTest(replies=replies):
                self.assertEqual(self.marks("domains", *(f"reply {reply}" for reply in replies), last), points)

    def test_a_typo_that_is_put_right_costs_nothing(self):
        self.assertEqual(self.marks("skewing", "skwe i t at S:t", "skew i t at S:t", 'tile "2', "tile 2 3 at S:t"), [1, 1])

    def test_aids_count_only_where_they_are_allowed(self):
        self.assertEqual(self.marks("skewing", "auto at /"), [0, 0])
        self.assertEqual(self.marks("skewing", "hint at S:t", "hint 1"), [0, 0])
        self.assertEqual(self.marks("scheduler", *(f"reply {k} 0" for k in range(4)), "reply 1 1", "auto", "reply 7",
                                    "auto isl at /", "reply 1", "auto at /"), [0, 0, 1, 1, 1, 1])
        self.write("free.pleach", "load heat\ngoal Tile it.\nallow hint\npoints 7\nassert permutable at S:0\n")
        self.assertEqual(self.marks("free.pleach", "auto at /"), [0])
        hints = self.replies("heat", "hint at S:t")[0]["hints"]
        number = next(k + 1 for k, hint in enumerate(hints) if hint["commands"] == ["skew i t at S:t"])
        self.assertEqual(self.marks("free.pleach", "hint at S:t", f"hint {number}"), [7])

    def test_saving_does_not_hide_an_aid(self):
        replies = self.session("lesson skewing", "auto at /", "save mine.pleach", "source mine.pleach", "lesson retry",
                               "skew i t at S:t")
        self.assertEqual([reply["lesson"]["goal"] for reply in replies], [1, 1, 1, 1, 1, 2])
        self.assertIn("without `auto`", replies[1]["output"])
        self.assertEqual(self.marks("skewing", (self.folder / "mine.pleach").read_text()), [0, 0])

    def test_an_assumption_counts_only_where_it_is_allowed(self):
        lesson = "load gather.c\ngoal Use threads.\n{}expect threaded Pick\n"
        edits = ["assume disjoint out in", "parallel at Pick:i"]
        self.write("strict.pleach", lesson.format(""))
        self.write("free.pleach", lesson.format("allow assume\n"))
        self.assertEqual([self.marks(name, *edits) for name in ("strict.pleach", "free.pleach")], [[0], [1]])
        self.assertIn("`assume`", self.session("lesson strict.pleach", *edits)[-1]["lesson"]["objection"])
        self.assertRegex(self.session("lesson free.pleach", *edits, "lesson check", "check")[-1]["output"],
                         "^legal, assuming .*out")

    def test_saving_keeps_a_wrong_reply(self):
        self.session("lesson domains", "reply 16", "save early.pleach")
        self.session("source early.pleach", "reply 10", "reply S[2, 3]", "lesson skip", "reverse j at S:i", "save mine.pleach")
        self.assertEqual(self.marks("domains", (self.folder / "mine.pleach").read_text()), [0, 0, 1])

    def test_a_new_goal_has_no_hints_from_before(self):
        replies = self.session("lesson fusion", "hint at /", "shift 1 at B:i", "fuse at A:i", "hint", "hint 1")
        self.assertNotEqual(replies[1]["hints"], replies[4]["hints"])

    def test_a_folder_as_csv(self):
        (self.folder / "class" / "Zoë, A").mkdir(parents=True)
        right = "reply 10\nreply S[3, 0]\nreverse j at S:i\n"
        for name, content in [("=1+1.pleach", right), ("Zoë, A/work.pleach", ("\ufeff" + right.replace("\n", "\r\n"))),
                              (' @a"b;-2.pleach', 'reply x;=cmd|" /C calc"!A0\n'), ("later.pleach", "# pleach script 99\n"),
                              ("utf16.pleach", right.encode("utf-16")), ("notes.txt", "")]:
            self.write(f"class/{name}", content)
        text = self.session("grade domains class", "grade domains class marks.csv")[0]["output"]
        self.assertEqual((self.folder / "marks.csv").read_text(encoding="utf-8-sig"), text)
        self.assertEqual([row[:6] for row in csv.reader(io.StringIO(text))], [
            ["script", "goal 1", "goal 2", "goal 3", "total", "out of"],
            [" '@a\"b;'-2.pleach", "0", "0", "0", "0", "3"], ["'=1+1.pleach", "1", "1", "1", "3", "3"],
            ["Zoë, A/work.pleach", "1", "1", "1", "3", "3"], ["later.pleach", "", "", "", "", "3"],
            ["utf16.pleach", "", "", "", "", "3"]])
        self.assertNotRegex(text, r'(?m)(^|[,;])[" ]*[=+@]')
        self.assertIn("notes.txt is not marked", self.errors + json.dumps(self.session("grade domains class")))


class Claims(LessonCase):
    """Each figure in a lesson's text, against what the program says."""

    def plot(self, example, *commands):
        return self.replies(example, *commands)[-1]

    def count(self, example, expression):
        return int(self.replies(example, f"calc card ({expression})")[0]["count"]["cases"][0]["formula"])

    def steps(self, example, *commands, settings):
        message = self.failure(1, example, *commands, f"expect span = 0 {settings}")
        return int(re.search(r" is (\d+),", message)[1])

    def claims(self):
        def misses(*arguments):
            return self.plot(*arguments)["misses"]

        def lines(block):
            return self.count("transpose", f"({{ S[i, j] : 0 <= i, j < {block} }} . accesses . "
                                           "{ a[i, j] -> a[i, floor(j / 4)]; b[i, j] -> b[i, floor(j / 4)] }) * { : n = 16 }")

        def sizes(key, *arguments):
            return sorted(collections.Counter(str(point[key]) for point in self.plot(*arguments)["points"]).values())

        fronts = sizes("front", "warping", "wavefront at S:i", "plot n=6 m=6")
        tiles = sizes("tile", "transpose", "tile 4 4 at S:i", "plot n=10")
        groups = sizes("tile", "transpose", "tile 16 16 at S:i", "plot n=100")
        chains = {point["transformed"][0] for point in self.plot("slant", "skew j i at S:i", "interchange at S:i", "plot n=5")["points"]}
        cache = re.search(r"cache: (\d+ lines of \d+)", self.plot("transpose", "plot")["output"])[1]
        product = self.count("matmul", "(reads + writes)({ Sum[i, j, k] : 0 <= i, j, k < 60 }) * { : n = 60 }")
        intensity = self.plot("mvt", "cost n=20000 at A:i")["nests"][0]["flops"] / (8 * 20000**2)
        return {
            "domains": [f"reply {self.count('triangle', 'S * { : n = 4 }')}", "n is 4",
                        f"mistake {self.count('triangle', 'S * { : n = 3 }')} That is the number for n = 3",
                        f"reply {self.plot('triangle', 'plot n=4 step 7')['current']}",
                        f"`plot step 6` stops at {self.plot('triangle', 'plot n=4 step 6')['current']}"],
            "dependences": [f"reply {self.plot('slant', 'deps')['dependences'][0]['distance']}",
                            f"gives {self.plot('slant', 'force interchange at S:i', 'deps')['dependences'][0]['distance']}"],
            "interchange": [f"at n = 16, B has {(before := misses('mvt', 'plot n=16 at B:i'))} misses",
                            f"have {misses('mvt', 'interchange at B:i', 'plot n=16')} misses in place of {before}",
                            f"n = 16, Sum has {misses('matmul', 'plot n=16 at Sum:i')} misses",
                            f"it has {misses('matmul', 'reorder i k j at Sum:i', 'plot n=16')} misses"],
            "tiling": [f"cache has {cache}", f"Each array has {lines(16) // 2} lines", f"fewer than {lines(16)} misses",
                       f"n = 16 down to {misses('transpose', 'tile 4 4 at S:i', 'plot n=16')}", f"reply {lines(4)}",
                       f"4 by 4 take {3 * lines(4) // 2} lines",
                       f"at most {-(-misses('matmul', 'tile 4 4 4 at Sum:i', 'plot n=12') // 10) * 10} misses at n = 12"],
            "skewing": ["try 2 by 3", f"the distance {self.plot('heat', 'deps')['dependences'][0]['distance']}"],
            "wavefronts": [f"the {sum(fronts)} instances take {self.steps('warping', settings='n=6 m=6')} steps",
                           f"in {len(fronts)} steps", f"reply {max(fronts)}"],
            "filters": ["n is at least 100", "reply " + str(self.steps(
                "mirror", "filter 2 * i < n at S:i", "parallel at /0/0/0", "parallel at /0/1/0", settings="n=50"))],
            "full-tiles": ["At n = 10", f"reply {tiles.count(16)}", f"mistake {len(tiles)} That is all", "4 by 4",
                           f"mistake {len(tiles) - tiles.count(16)} Those are the ones"],
            "scheduler": ["at n = 5", f"reply {len(chains)}"],
            "relations": ["at n = 10", f"reply {self.count('slant', 'wrap deps * { : n = 10 }')}",
                          f"mistake {self.count('slant', 'S * { : n = 10 }')} That is the number of instances"],
            "reductions": [f"about {round(sys.float_info.mant_dig * math.log10(2))} digits",
                           f"need {len(str(10**20 + 1))} digits", f"reply {(1e20 + 1) - 1e20:.0f}"],
            "roofline": ["a peak of 100 GFLOP/s", "gives 20 GB/s", "of 8 bytes", f"reply {intensity}",
                         f"reply {20 * intensity:.0f}", f"the two have {misses('mvt', 'plot n=16')} misses",
                         "at most 140 misses at n = 16", f"there are {2 * intensity * 8:.0f} operations for each element",
                         f"({product * 8 // 60**2} * s^2), which is s / {product * 8 // 60**2 // 2}",
                         f"reply {100 // 20 * product * 8 // (2 * 60**2)}"],
            "gpu": [f"work groups of {max(groups)} invocations", "16 by 16", "n = 100", f"reply {len(groups)}",
                    f"mistake {groups.count(256)} Those are the full", f"reply {len(fronts)}", "n = 6 and m = 6",
                    f"from 1 to {max(fronts)}", f"mistake {sum(fronts)} That is the number of instances"],
        }

    def test_every_figure(self):
        claims = self.claims()
        for name, path in zip(ATTEMPTS, sorted((ROOT / "scripts" / "lessons").iterdir())):
            with self.subTest(lesson=name):
                text = re.sub(r"\n(say|goal) ", " ", path.read_text())
                for claim in claims.get(name, []):
                    self.assertIn(claim, text)
                prose = " ".join(re.findall(r"(?m)^(?:say|goal|clue) (.*)", path.read_text()))
                figures = re.findall(r"\b\d+\b", re.sub(r"`.*?`|\[.*?\]", "", prose))
                checked = re.findall(r"\b\d+\b", " ".join(claims.get(name, [])))
                self.assertEqual({figure for figure in figures if int(figure) > 3} - set(checked), set())
