"""C as people write it. In samples/c, each function has edits that must be accepted or refused.

The saved files must compile without warnings and print what their sources print.
"""
import itertools
import re
import shutil
import unittest

from compiled import printed_by
from support import SAMPLES, Case

CASE = re.compile(r"((?:^// (?:accept|refuse): .*\n)+)[^(]*?(\w+)\(", re.M)


def edits_in(text, kind):
    """For each function, its lines of one kind as lists of commands."""
    return {name: [line.split(" | ") for line in re.findall(rf"// {kind}: (.*)", lines)]
            for lines, name in CASE.findall(text)}


class Cases(Case):
    def check_refusals(self, source):
        lines = [(name, edits) for name, all_edits in edits_in(source.read_text(), "refuse").items()
                 for edits in all_edits]
        commands = [command for name, (*first, last) in lines
                    for command in (f"region {name}", *first, f"force {last}", "check", "checkout 0")]
        replies = self.replies(source, *commands)
        self.assertTrue(replies[-1]["ok"], replies[-1])
        verdicts = [reply["verdict"] for reply in replies if reply["command"] == "check"]
        self.assertEqual([line for line, verdict in zip(lines, verdicts, strict=True) if verdict != "illegal"], [])

    def check(self, name, *configurations):
        shutil.copy(SAMPLES / "c" / "cases.h", self.folder)
        source = self.write(name, (SAMPLES / "c" / name).read_bytes())
        self.check_refusals(source)
        accepted = edits_in(source.read_text(), "accept")
        expected = {flags: printed_by(source, *flags) for flags in [(), *configurations]}
        for number, lines in enumerate(itertools.zip_longest(*accepted.values(), fillvalue=[])):
            commands = [command for function, edits in zip(accepted, lines)
                        for command in (f"region {function}", *edits)]
            with self.subTest(line=number + 1):
                self.output(source, *commands, "save saved.c")
                for flags, printed in expected.items():
                    actual = printed_by(self.folder / "saved.c", *flags)
                    self.assertEqual([was for was, now in zip(printed, actual, strict=True) if was != now], [])

    def test_loops_and_conditions(self):
        self.check("loops.c")

    def test_pointers_structs_and_flat_arrays(self):
        self.check("memory.c")

    def test_scalars_declarations_and_calls(self):
        self.check("variables.c")

    def test_helpers_borders_conditions_and_selections(self):
        self.check("applications.c")

    def test_macros_also_with_other_definitions(self):
        self.check("macros.c", ("-DWIDE", "-DTRACING"))


if __name__ == "__main__":
    unittest.main()
