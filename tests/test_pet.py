"""pet's scops in both forms. Their code is compiled, and compared with what the source would do."""
import json

from compiled import check
from reading import ReaderCase, sample
from support import SAMPLES


def access(index, read=1, write=0, **more):
    return {"type": "access", "index": f"[n] -> {{ {index} }}", "read": read, "write": write, **more}


def op(operation, *arguments):
    return {"type": "op", "operation": operation, "arguments": arguments}


def number(value):
    return {"type": "int", "value": value}


def assign(index, value, **more):
    return op("=", access(index, 0, 1, **more), value)


def array(extent, **more):
    return {"context": "{ : }", "extent": f"[n] -> {{ {extent} }}", "element_type": "int", **more}


def loop(*bodies, arrays=(), **more):
    """A scop with the statements S0, S1 and so on in one loop from 0 to n."""
    names = [f"S{k}[i]" for k in range(len(bodies))]
    tree = {"domain": "[n] -> { " + "; ".join(f"{name} : 0 <= i < n" for name in names) + " }",
            "child": {"schedule": "L_0[{ " + "; ".join(f"{name} -> [(i)]" for name in names) + " }]",
                      "child": {"sequence": [{"filter": f"{{ {name} }}"} for name in names]}}}
    return {"start": 0, "context": "[n] -> { : n >= 0 }", "schedule": json.dumps(tree), "arrays": arrays,
            "statements": [{"domain": f"[n] -> {{ {name} : 0 <= i < n }}", "body": body}
                           for name, body in zip(names, bodies)], **more}


class Pet(ReaderCase):
    def scop(self, data):
        return self.write("input", json.dumps(data))

    def computed(self, file, declarations, *commands):
        """The array b after the code has run with n = 6."""
        source = self.write("main.c", f'''#include <stdio.h>
int n = 6, b[6], __pet_test_0[6];
{declarations}
int main(void) {{ {self.output(file, *commands, "code")} for (int k = 0; k < 6; k++) printf("%d ", b[k]); }}''')
        check("gcc", source, "-o", self.folder / "main")
        return [int(word) for word in check(self.folder / "main").split()]

    def parallel(self, data):
        return self.replies(self.scop(data), "parallel at S0:i")[0]["verdict"] == "legal"

    def test_a_break_ends_the_work_of_a_loop(self):
        for name in ("search.pet", "search-2013.pet"):
            for commands in ([], ["distribute at Copy:i", "reverse at Copy:i"]):
                self.assertEqual(self.computed(SAMPLES / name, "int a[] = {1, 2, 3, -1, 5, 6};", *commands),
                                 [2, 4, 6, 0, 0, 0])

    def test_control_is_a_dependence(self):
        for name in ("search.pet", "search-2013.pet"):
            self.assertRegex(self.output(SAMPLES / name, "deps"), r"flow +Test -> Copy +__pet_test_0")
            witness = self.replies(SAMPLES / name, "reverse at Copy:i")[0]["witness"]
            self.assertEqual((witness["array"], witness["source"]), ("__pet_test_0", "Test[0]"))

    def test_a_break_in_a_loop_that_counts_down(self):
        self.write("input", sample("search-2013.pet", ("[0, i, 0]", "[0, -i, 0]"), ("[0, i, 1]", "[0, -i, 1]"),
                                   ("o0 <= -1 + i and o0 >= 0", "i < o0 < n"), ("o0 <= i and o0 >= 0", "i <= o0 < n")))
        self.assertEqual(self.computed("input", "int a[] = {1, 2, 3, -1, 5, 6};"), [0, 0, 0, 0, 10, 12])

    def test_any_value_but_zero_passes_a_test(self):
        data = loop(assign("S0[i] -> __pet_test_0[(i)]", access("S0[i] -> a[(i)]")),
                    assign("S1[i] -> b[(i)]", number(7)))
        data["statements"][1].update(domain="[n] -> { [S1[i] -> [1]] : 0 <= i < n }",
                                     arguments=[access("S1[i] -> __pet_test_0[(i)]")])
        self.assertEqual(self.computed(self.scop(data), "int a[] = {0, 1, 5, -2, 0, 0};"), [0, 7, 7, 7, 0, 0])

    def test_bodies_with_control_of_their_own(self):
        j = access("S0[i] -> j[]")
        body = {"type": "for", "declared": 1, "variable": access("S0[i] -> j[]", 0, 1), "initialization": number(0),
                "condition": op("<", j, access("S0[i] -> [(i)]")), "increment": number(1),
                "body": {"type": "block", "children": [
                    {"type": "if", "condition": op("==", j, number(1)), "then": {"type": "continue"}},
                    {"type": "expression", "expr": op("+=", access("S0[i] -> b[(i)]", 1, 1), {
                        "type": "cast", "type_name": "int",
                        "arguments": [op("*", op("+", j, number(1)), {"type": "double", "value": 1.5, "string": "1.5f"})]})}]}}
        self.assertEqual(self.computed(self.scop(loop(body)), ""),
                         [sum(int((j + 1) * 1.5) for j in range(i) if j != 1) for i in range(6)])

    def test_value_bounds_narrow_an_indirect_access(self):
        body = assign("[S0[i] -> [v]] -> b[(2i + v)]", number(1), arguments=[access("S0[i] -> at[(i)]")])
        self.assertFalse(self.parallel(loop(body, arrays=[array("at[k]")])))
        self.assertFalse(self.parallel(loop(body, arrays=[array("at[k]", value_bounds="{ [v] : 0 <= v <= 2 }")])))
        self.assertTrue(self.parallel(loop(body, arrays=[array("at[k]", value_bounds="{ [v] : 0 <= v <= 1 }")])))

    def test_value_bounds_end_a_loop_with_a_bound_in_data(self):
        data = loop(assign("S0[i] -> b[(i)]", number(1)), arrays=[array("m[]", value_bounds="{ [v] : v <= 5 }")])
        data["schedule"] = data["schedule"].replace("0 <= i < n", "i >= 0")
        data["statements"][0].update(domain="{ [S0[i] -> [m]] : 0 <= i < m }", arguments=[access("S0[i] -> m[]")])
        self.assertEqual(self.computed(self.scop(data), "int m = 4;"), [1, 1, 1, 1, 0, 0])
        data["arrays"] = [array("m[]")]
        self.assertEqual(self.computed(self.scop(data), "int m = 4;"), [1, 1, 1, 1, 0, 0])

    def test_a_summary_says_what_a_call_touches(self):
        def call(**summary):
            return {"type": "call", "name": "f", "arguments": [access("S0[i] -> b[]", 1, 1, depth=1, **summary)]}

        own = "[n] -> { S0[i] -> b[i] }"
        self.assertFalse(self.parallel(loop(call(), arrays=[array("b[k]")])))
        self.assertTrue(self.parallel(loop(call(may_read=own, may_write=own, must_write=own))))
        self.assertFalse(self.parallel(loop(call(may_read=own, may_write="{ S0[i] -> b[k] : i <= k <= i + 1 }"))))

    def test_independences_excuse_all_but_local_variables(self):
        scatter = assign("[S0[i] -> [v]] -> b[(v)]", number(1), arguments=[access("S0[i] -> at[(i)]")])
        independent = [{"filter": "{ S0[i] -> S0[j] : j > i }", "local": "{ t[] }"}]
        self.assertTrue(self.parallel(loop(scatter, independences=independent)))
        self.assertFalse(self.parallel(loop(assign("S0[i] -> t[]", number(1)), independences=independent)))

    def test_fields_overlap_their_structure_but_not_each_other(self):
        x, y = "S0[i] -> p_x[p[(i)] -> x[]]", "S0[i] -> p_{0}[p[(i + 1)] -> {0}[]]"
        self.assertTrue(self.parallel(loop(assign(x, access(y.format("y"))))))
        self.assertIn("p[i].x = p[i + 1].y;", self.output("input", "code"))
        self.assertFalse(self.parallel(loop(assign(x, access(y.format("x"))))))
        self.assertFalse(self.parallel(loop(assign(x, access("S0[i] -> p[(i + 1)]")))))

    def test_a_counter_that_is_killed_is_bookkeeping(self):
        work, step = assign("S0[i] -> b[(i)]", number(1)), assign("S1[i] -> i[]", access("S1[i] -> [(i + 1)]"))
        kill = op("kill", {"type": "access", "index": "{ S2[i] -> i[] }", "kill": 1})
        self.assertFalse(self.parallel(loop(work, step)))
        self.assertTrue(self.parallel(loop(work, step, kill)))
        self.assertEqual(self.output("input", "code"), "for (int i = 0; i < n; i++)\n  b[i] = 1;\n")
        self.assertEqual(self.output("input", "tree").splitlines()[0], "domain S0")

    def test_faults(self):
        for name, old, new, at, cause in [
                ("search.pet", "{ Kill[] }'\n  body", "{ Other[] }'\n  body", "line: -1", "Other is not in the schedule"),
                ("search.pet", "{ Test[i] }\" }, {", "{ Test[i] : i < m }\" }, {", "m }", "unknown name"),
                ("search.pet", "operation: <", "operation: <>", "type: op\n        operation: <>", "no operation `<>`"),
                ("search.pet", "- type: int", "- type: integer", "integer", "not a type of pet's bodies"),
                ("search.pet", "write: 1", "write: 2", "2\n      - type: op\n        operation: <", "a flag is 0 or 1"),
                ("search-2013.pet", "  schedule: '[n] -> { Copy[i] -> [0, i, 1] }'\n", "", "line: 3", "`schedule` is missing"),
                ("search-2013.pet", "[0, i, 1] }", "[0, i, 1] : i > 0 }", "'[n] -> { Copy[i] -> [0,", "leaves out instances"),
                ("search-2013.pet", "[Copy[i]", "[Test[i]", "'[n] -> { [Test", "a name of its own")]:
            with self.subTest(new):
                self.assertFault(sample(name, (old, new)), at, cause)
        for name, cause in [("search.pet", "which `statements` lacks"), ("search-2013.pet", "no statement uses")]:
            self.assertFault(sample(name).split("- line: 3")[0], None, cause)
