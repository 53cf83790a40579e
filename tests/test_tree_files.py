"""isl's schedule trees in YAML: every node, every spelling, and what isl's own reader gets wrong."""
import json

from reading import ReaderCase, sample
from support import SAMPLES

DOMAIN = "[n] -> { A[i] : 0 <= i < n; B[i] : 0 <= i < n }"
BAND = "[{ A[i] -> [(-i)]; B[i] -> [(-i)] }]"
TREE = f'''domain: "{DOMAIN}"
child:
  schedule: "{BAND}"
  permutable: 1
  coincident: [ 1 ]
  child:
    sequence:
    - filter: "{{ B[i] }}"
      child:
        mark: "m"
    - filter: "{{ A[i] }}"
'''
AS_DATA = {"domain": DOMAIN, "child": {"schedule": BAND, "permutable": True, "coincident": [True], "child": {
    "sequence": [{"filter": "{ B[i] }", "child": {"mark": "m", "child": None}}, {"filter": "{ A[i] }"}]}}}
FLOW = (f'{{ domain: "{DOMAIN}", child: {{ schedule: "{BAND}", permutable: 1, coincident: [ 1 ], child: '
        '{ sequence: [ { filter: "{ B[i] }", child: { mark: "m", child: { leaf } } }, '
        '{ filter: "{ A[i] }" } ] } } }')


def with_tabs(text, width):
    indents = [len(line) - len(line.lstrip(" ")) for line in text.splitlines()]
    return "".join("\t" * (indent // width) + " " * (indent % width) + line.lstrip(" ") + "\n"
                   for indent, line in zip(indents, text.splitlines()))


class Nodes(ReaderCase):
    def test_all_eleven_kinds_run_as_isl_defines_them(self):
        first = [("Copy", (0,)), ("A", (0,)), ("A", (1,)), ("B", (0,)), ("Copy", (2,))]
        pairs = [("Pair", (i, j)) for i in (2, 1, 0) for j in (0, 1)]
        last = [("D", ()), ("E", ())]
        self.assertEqual(self.trace(SAMPLES / "all-nodes.st", "n=2"), first + [("B", (1,))] + last)
        self.assertEqual(self.trace(SAMPLES / "all-nodes.st", "n=3"),
                         first + [("A", (2,)), ("B", (1,)), ("B", (2,))] + pairs + last)

    def test_a_saved_tree_is_the_same_tree_and_saves_to_the_same_text(self):
        shown = self.output(SAMPLES / "all-nodes.st", "tree", "code", "save once.st")
        self.assertEqual(self.output("once.st", "tree", "code", "save twice.st"), shown)
        self.assertEqual((self.folder / "once.st").read_text(), (self.folder / "twice.st").read_text())

    def test_marks_keep_any_text(self):
        for name in ["12", "true", 'say "x"', "back\\slash", "# no comment", "größe", "a: { b"]:
            with self.subTest(name):
                self.write("marked.st", json.dumps({"domain": "{ A[] }", "child": {"mark": name}}))
                self.output("marked.st", "save saved.st")
                self.assertIn(f"mark {name}\n", self.output("saved.st", "tree"))

    def test_a_saved_tree_keeps_the_names_and_traits_of_loops(self):
        shown = self.output("matmul", "tile 4 4 at Sum:i", "tile 2", "parallel", "tree", "code", "save t.st")
        self.assertEqual(self.output("t.st", "tree", "code"), shown)

    def test_a_saved_tree_keeps_accesses_and_bodies(self):
        code = self.output(SAMPLES / "matvec.openscop", "distribute at S1:i", "code", "save t.st")
        self.assertEqual(self.output("t.st", "code"), code)
        self.assertIn("S2[0, 0] writes y[0]", self.failure(3, "t.st", "reverse at S2:j"))

    def test_a_program_that_only_reads_is_saved_whole(self):
        self.output(self.write("input", sample("sweep.jscop", ('"write"', '"read"'))), "save t.st")
        self.output("t.st", "assert legal")

    def test_an_illegal_tree_is_not_saved_as_the_original_order(self):
        self.output(SAMPLES / "matvec.openscop", "force reverse at S2:j", "save t.st")
        self.assertEqual(self.replies("t.st", "check")[0]["verdict"], "illegal")

    def test_a_tree_that_drops_instances_by_force_reads_back(self):
        dropped = self.trace("triangle", "n=3", "force filter only i < 1 at i", "save t.st")
        self.assertEqual(self.trace("t.st", "n=3"), dropped)

    def test_copies_as_ppcg_names_them(self):
        self.assertEqual(self.runs('''domain: "{ S[i] : 0 <= i < 2 }"
child:
  schedule: "[{ S[i] -> [(i)] }]"
  child:
    extension: "{ [c] -> read[[c] -> A[c + 5]]; [c] -> read[[c] -> B[c + 7]] }"
    child:
      sequence:
      - filter: "{ read[[c] -> B[i]] }"
      - filter: "{ read[[c] -> A[i]] }"
      - filter: "{ S[i] }"
'''), [step for i in (0, 1) for step in [("read", (i, i + 7)), ("read", (i, i + 5)), ("S", (i,))]])

    def test_blocks_and_threads_as_ppcg_maps_them(self):
        self.assertEqual(self.runs('''domain: "{ S[i] : 0 <= i < 6 }"
child:
  context: "{ [] }"
  child:
    mark: "kernel"
    child:
      context: "[t0] -> { [] : 0 <= t0 <= 1 }"
      child:
        filter: "[t0] -> { S[i] : (-t0 + i) mod 2 = 0 }"
        child:
          schedule: "[{ S[i] -> [(floor((i)/2))] }]"
          child:
            schedule: "[]"
''', "t0=1"), [("S", (1,)), ("S", (3,)), ("S", (5,))])


class Spellings(ReaderCase):
    def test_every_spelling_gives_the_same_tree(self):
        spellings = {
            "flow": FLOW, "json": json.dumps(AS_DATA), "json with tabs": json.dumps(AS_DATA, indent="\t"),
            "sorted keys": json.dumps(AS_DATA, sort_keys=True), "byte-order mark": "\ufeff" + TREE,
            "document markers": f"%YAML 1.1\n---\n{TREE}...\n", "single quotes": TREE.replace('"', "'"),
            "no quotes": TREE.replace('"', ""), "no quotes in flow": FLOW.replace('"', ""),
            "folded": TREE.replace(f'"{DOMAIN}"', ">\n  " + DOMAIN.replace("; ", ";\n  ")),
            "literal": TREE.replace(f'"{BAND}"', "|\n    " + BAND.replace("; ", ";\n    ")),
            "several lines": TREE.replace("; ", ";\n      "), "last comment": TREE + "# größe",
            "escapes": TREE.replace("A[i] :", "\\x41[i] \\\n  :"),
            "words for flags": TREE.replace("permutable: 1", "permutable: true").replace("[ 1 ]", "[yes]"),
            "flags as a block": TREE.replace("[ 1 ]", "\n  - 1"),
            "indented": "".join(f"   {line}\n" for line in TREE.splitlines()),
            "quoted keys": TREE.replace("domain:", '"domain":').replace("child:", "'child':"),
            "explicit key": TREE.replace("domain: ", "? domain\n: "),
            "tags and anchors": "--- !!map\n" + TREE.replace('"m"', "!!str m").replace("le: 1", "le: &one 1")
                                                    .replace("[ 1 ]", "[ *one ]"),
            "merged keys": TREE.replace("permutable: 1", "<<: { permutable: 1, coincident: [ 0 ] }"),
            "a band as a map": TREE.replace(BAND, "{ A[i] -> [-i]; B[i] -> [-i] }"),
            "a named band": TREE.replace(BAND, "L_0" + BAND),
            "position in a dump": TREE.replace("  schedule", "  # YOU ARE HERE\n  schedule"),
            **{f"tabs of {width}": with_tabs(TREE, width) for width in (2, 3, 4, 8)}}
        self.assertEqual(self.runs(TREE, "n=2"), [("B", (1,)), ("A", (1,)), ("B", (0,)), ("A", (0,))])
        expected = self.output("input", "info at /0", "tree", "code")
        self.assertIn("permutable", expected)
        for name, text in spellings.items():
            with self.subTest(name):
                self.assertEqual(self.output(self.write("spelled", text), "info at /0", "tree", "code"), expected)


class Faults(ReaderCase):
    def test_what_crashes_or_hangs_isl(self):
        self.assertFault("domain: 1\n", "1", "expected a set")
        self.assertFault('domain: "{ A[] }"\nchild:\n  sequence: [', None, "is the file cut short?")
        for formula, at, cause in [
                ("(" * 199 + "[" + "(" * 40000, "[(", "nested deeper than the limit of 200"),
                ("4 // 0", "0 }", "a division by zero"), ("i mod 00", "00", "a division by zero"),
                ("2^99999999", "99999999", "an exponent larger than the limit")]:
            self.assertFault(f'domain: "{{ A[i] : i = {formula} }}"\n', at, cause)

    def test_what_isl_misreads(self):
        for old, new, at, cause in [
                ("permutable: 1", "permutable: maybe", "maybe", "a flag is 0 or 1"),
                ("coincident: [ 1 ]", "permutable: 0", "permutable", "the key `permutable` occurs twice"),
                ("child:\n  sch", 'domain: "{ }"\nchild:\n  sch', "domain", "the key `domain` occurs twice"),
                ("[ 1 ]", "[ 1, 0 ]", "[ 1, 0 ]", "one flag for each of the band's 1 loops"),
                ("[ 1 ]", "[]", "[]", "one flag for each"),
                ("permutable: 1", 'options: "{ unrol[x] }"', '"{ unrol', "did you mean `unroll`?"),
                ("{ B[i] }", "{ B[i] } or more", "or more", "text after the closing `}`"),
                ("; B[i] -> [(-i)]", "", "schedule", "has no value for the statement B"),
                ("B[i] -> [(-i)]", "B[i] -> [(-i)] : i < 2", "schedule", "has no value for B[2]"),
                ('"{ A[i] }"\n', '"{ A[i] : i > 0 }"\n', None, "no child of this sequence has A[0]")]:
            with self.subTest(new):
                self.assertFault(TREE.replace(old, new), at, cause)
        self.assertFault(FLOW + " { more }\n", "{ more", "")
        self.assertFault(FLOW.replace(', { filter: "{ A[i] }" }', ""), "{ sequence", "has the statement A")

    def test_a_fault_in_a_formula_has_its_place_in_the_file(self):
        self.assertFault('domain: "{ Name }"', "Name", "unknown name `Name`")
        self.assertFault(TREE.replace("i < n }", "i < m }"), "m }", "unknown name")
        self.assertFault(TREE.replace("; B[i] : 0 <= i < n", ";\n     B[i] :\n 0 <= k < n"), "k < n", "unknown")
        self.assertFault(TREE.replace('"', "").replace("(-i)] }", "(-k)] }"), "k)", "unknown name")
        self.assertFault("# größe\n" + FLOW.replace('"m"', '"ö"').replace("{ A[i] }", "{ A[i) }"), ")",
                         "does not close the `[`")

    def test_nodes_in_the_wrong_shape(self):
        for old, new, at, cause in [
                ("permutable", "permutible", "permutible", "did you mean `permutable`?"),
                ("domain", "domian", "domian", "did you mean `domain`?"),
                ('mark: "m"', 'domain: "{ A[i] }"', "domain", "only the root"),
                ('mark: "m"', 'guard: "{ [a, b] }"', '"{ [a', "there are 1"),
                ('mark: "m"', 'extension: "{ [] -> C[] }"', '"{ []', "there are 1"),
                ('mark: "m"', 'expansion: "{ B[i] -> C[i] }"', "expansion", "`contraction` is missing"),
                ('mark: "m"', "set: []", "[]", "at least one child"),
                ('filter: "{ A[i] }"', 'mark: "x"', "mark", "must be a filter"),
                ('"m"', '"pleach loops a b"', "mark", "does not describe the loops")]:
            with self.subTest(new):
                self.assertFault(TREE.replace(old, new), at, cause)

    def test_a_saved_tree_that_is_cut_anywhere_is_refused(self):
        self.output(SAMPLES / "all-nodes.st", "save whole.st")
        lines = (self.folder / "whole.st").read_text().splitlines(keepends=True)
        for count in range(2, len(lines)):
            self.assertFault("".join(lines[:count]), None, "cut short")

    def test_another_tree_that_is_cut_is_refused_or_remarked(self):
        self.assertFault(TREE[:TREE.index("    - filter: \"{ A")], None, "is the file cut short?")
        self.assertIn("without a sequence that orders A and B", self.notices(TREE.split("  child:\n    seq")[0]))
        self.assertIn("without a loop that orders the instances of A", self.notices('domain: "{ A[i] : 0 <= i < 2 }"'))
        self.assertEqual(self.notices(TREE), "")
        self.assertFault(TREE + 'reads: "{ A[i] -> a[i] }"\n', None, "no `writes`")

    def test_a_later_version_is_refused(self):
        self.assertFault(f"# pleach tree 2\n{sample('all-nodes.st')}# end of tree\n", "2\n# Each", "later version")
