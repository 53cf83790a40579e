"""pet's `while` loops end, and conditions that statements share are tested once."""

import json
import re

from compiled import check
from reading import ReaderCase
from test_pet import access, array, assign, loop, number, op


def waiting(statement, name, *tests):
    """Makes a statement wait for each test, given as its subscript and the value that passes."""
    values = ", ".join(str(value) for _, value in tests)
    statement["domain"] = re.sub(rf"{name}\[i\]", f"[{name}[i] -> [{values}]]", statement["domain"])
    statement["arguments"] = [access(f"{name}[i] -> {element}") for element, _ in tests]


def summing():
    """while (s < 10) { s += a[k]; k += 1; }"""
    data = loop(assign("S0[i] -> __pet_test_0[(i)]", op("<", access("S0[i] -> s[]"), number(10))),
                op("+=", access("S1[i] -> s[]", 1, 1), access("S1[i] -> a[(i)]")),
                op("+=", access("S2[i] -> k[]", 1, 1), number(1)), arrays=[array("s[]")])
    data = json.loads(json.dumps(data).replace("0 <= i < n", "i >= 0"))
    waiting(data["statements"][0], "S0", ("__pet_test_0[((i - 1) : i > 0)]", 1))
    for k in (1, 2):
        waiting(data["statements"][k], f"S{k}", ("__pet_test_0[(i)]", 1))
    return data


class DataGuards(ReaderCase):
    def printed(self, data, declarations, shown, *commands):
        self.output(self.write("in.pet", json.dumps(data)), *commands, "save loops.c")
        self.write("main.c", f'#include <stdio.h>\n{declarations}\nint main(void) {{\n#include "loops.c"\n'
                             f'printf("%d %d", {shown}); }}\n')
        check("gcc", self.folder / "main.c", "-o", self.folder / "main")
        return check("timeout", "10", self.folder / "main")

    def test_a_while_loop_ends(self):
        variables = "int n, s, k, a[] = {1, 2, 3, 4, 5, 6}, __pet_test_0[6];"
        for commands in ([], ["shift 3 at S0:i"], ["order 0 2 1 at S0,S1"], ["save t.st", "load t.st"]):
            with self.subTest(commands):
                self.assertEqual(self.printed(summing(), variables, "s, k", *commands), "10 4")

    def test_an_order_in_which_nothing_could_end_it_is_refused(self):
        self.write("in.pet", json.dumps(summing()))
        self.assertEqual(self.replies("in.pet", "tile 4 at S0:i")[0]["error_code"], "no-code")

    def test_neighbours_share_a_test_until_one_may_change_it(self):
        data = loop(*(op("+=", access(f"S{k}[i] -> {name}", 1, 1), number(value))
                      for k, (name, value) in enumerate([("s[]", 1), ("s[]", 2), ("go[(i)]", -1), ("k[]", 1)])))
        for k in range(4):
            waiting(data["statements"][k], f"S{k}", ("go[(i)]", 1))
        self.assertEqual(self.printed(data, "int n = 3, s, k, go[] = {1, 0, 1};", "s, k"), "6 0")
        self.assertEqual((self.folder / "loops.c").read_text().count("if (go[i] == 1)"), 2)
