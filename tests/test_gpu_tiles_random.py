"""Random nests of the kinds that tiled kernels are for. What is accepted must verify on the emulator.

All arithmetic wraps around and no operation commutes with the next, so any value that is read too early or too
late changes the result.
"""
import os
import random
import shutil
import unittest

from support import Case, flags, run


def function(arrays, body):
    """`arrays` maps names to ranks. Every extent has room for the offsets that the nests use."""
    declared = [f"unsigned {name}[restrict 2 * n + 9]" + "[2 * n + 9]" * (rank - 1) for name, rank in arrays.items()]
    return f"void f(int n, {', '.join(declared)})\n{{\n#pragma scop\n{body}\n#pragma endscop\n}}\n"


def mixed(rng, terms):
    return "".join(f"{term} * {rng.choice([3, 5, 7])}u {rng.choice('+-^')} " for term in terms) + "1u"


def loop(rng, name, first, end, may_reverse=True):
    if may_reverse and rng.random() < 0.3:
        return f"for (int {name} = {end} - 1; {name} >= {first}; {name}--)"
    return f"for (int {name} = {first}; {name} < {end}; {name}++)"


def staged(rng):
    taps = rng.choice([0, 0, 2, 3])
    inner = ["k"] + ["u"] * (taps > 0)

    def subscript(names):
        picked = rng.sample(names, rng.choice([1, 1, 2]) if len(names) > 1 else 1)
        if len(picked) == 1 and rng.random() < 0.3:
            return rng.choice([f"2 * {picked[0]} + 1", f"n + 3 - {picked[0]}"])
        return " + ".join(picked) + f" + {rng.choice([0, 0, 1, 3])}"

    reads = [f"{rng.choice('ab')}[{subscript(first)}][{subscript(second)}]"
             for first, second in (rng.sample([[rng.choice("ij")], inner + rng.choice([[], ["j"]])], 2)
                                   for _ in range(rng.choice([1, 2, 3])))]
    test = rng.choice(["", "", "if (k != j) ", "if (i + k >= 3) "])
    body = (f"for (int i = 0; i < n; i++) for (int j = 1; j < {rng.choice(['n', 'n', 'i'])}; j++) "
            f"{loop(rng, 'k', rng.choice(['0', '2', 'j']), rng.choice(['n', 'n', 'i']))} "
            + f"for (int u = 0; u < {taps}; u++) " * (taps > 0)
            + f"{test}S: c[i][j] = {mixed(rng, ['c[i][j]', *reads])};")
    edits = [f"gpu {rng.choice(['4 8', '2 16', '3 5'])}", f"gpu registers {rng.choice(['1 1', '2 4', '3 2'])}",
             f"gpu stage {rng.choice([4, 8, 16])} {rng.choice([1, 2, 3])} at S:k"]
    edits += ["gpu transpose at S:k"] * (rng.random() < 0.4) + ["gpu loaders 32"] * (rng.random() < 0.2)
    return function({"a": 2, "b": 2, "c": 2}, body), edits


def recurrences(rng):
    order = rng.choice(["[i][{}]", "[{}][i]"])
    loops, edits = [], ["gpu 4", "gpu registers"]
    for name in "kl":
        lines = [f"{name.upper()}{number}: {rng.choice('ab')}{order.format(name + ' + 4')} = " + mixed(rng, [
            rng.choice("abc") + order.format(f"{name} + {rng.choice([1, 2, 3, 3, 4, 5, 6])}") for _ in range(2)]) + ";"
            for number in range(rng.choice([1, 2]))]
        loops.append(f"{loop(rng, name, rng.choice(['0', '1', 'i']), 'n')} {{ {' '.join(lines)} }}")
        edits.append(f"gpu stage {rng.choice([4, 8])} {rng.choice([1, 3])} at {name.upper()}0:{name}")
    body = f"for (int i = 0; i < n; i++) {{ {' '.join(loops)} }}"
    return function({"a": 2, "b": 2, "c": 2}, body), edits + ["gpu loaders 32"] * rng.randrange(2)


def factorization(rng):
    turned = rng.random() < 0.4

    def at(array, row, column):
        return f"{array}[{column}][{row}]" if turned else f"{array}[{row}][{column}]"

    downwards = rng.random() < 0.3
    pivots = "for (int k = n - 1; k >= 0; k--)" if downwards else f"for (int k = {rng.choice('003')}; k < n; k++)"
    beyond = ("0", "k") if downwards else ("k + 1", "n")
    rows, columns = (loop(rng, name, *beyond, False) for name in "ij")
    is_symmetric, is_solve = (kind := rng.random()) < 0.3, kind > 0.75
    corner = [at("a", "k", "k")] * rng.randrange(2) + [at("c", "k", "k")] * rng.randrange(2)
    if is_solve:
        rows = "for (int i = 1; i < n; i++)"
        corner = [at("c", "k", "k")]
    if is_symmetric:
        columns = f"for (int j = {beyond[0]}; j <= i; j++)"
    steps = [f"{at('a', 'k', 'k')} = {mixed(rng, [at('a', 'k', 'k')])};"] * (not is_solve and rng.random() < 0.5)
    steps += [f"{rows} {at('a', 'i', 'k')} = {mixed(rng, [at('a', 'i', 'k'), *corner, at('c', 'i', 'k')])};"]
    if not is_solve and not is_symmetric and rng.random() < 0.4:
        steps.append(f"{columns} {at('a', 'k', 'j')} = {mixed(rng, [at('a', 'k', 'j'), *corner])};")
    across = at("c" if is_solve else "a", *("jk" if is_symmetric else "kj"))
    update = mixed(rng, [at("a", "i", "j"), at("a", "i", "k"), across, *corner[:rng.randrange(2)]])
    steps.append(f"{rows} {columns} S: {at('a', 'i', 'j')} = {update};")
    if rng.random() < 0.3:
        steps.append(f"{loop(rng, 'i', *beyond)} v[i] = {mixed(rng, ['v[i]', 'v[k]', at('a', 'i', 'k')])};")
    edits = rng.choice([["auto gpu n=2000"], [f"gpu panels {rng.choice([8, 16, 24])}"]])
    return function({"a": 2, "c": 2, "v": 1}, f"{pivots} {{ {' '.join(steps)} }}"), edits


def near(rng, array, rank):
    return array + "".join(f"[{name} + {rng.choice([1, 2, 2, 2, 3])}]" for name in "ij"[2 - rank:])


def stencil(rng):
    rank = rng.choice([1, 2, 2])
    own = "[i + 2]" * (rank - 1) + "[j + 2]"
    sweeps = []
    for _ in range(rng.choice([2, 2, 3])):
        written = rng.sample("abc", rng.choice([1, 1, 2]))
        others = [name for name in "abcd" if name not in written]
        lines, known = [], []
        if rng.random() < 0.4:
            lines.append(f"unsigned kept = {mixed(rng, [near(rng, rng.choice(others), rank)])};")
            known = ["kept"]
        for name in written:
            terms = [near(rng, rng.choice(others), rank) for _ in range(2)] + known
            terms += [name + own] * (rng.random() < 0.3)
            lines.append(f"if ({others[0]}{own} & 1) " * (rng.random() < 0.2) +
                         f"{name}{own} = {mixed(rng, terms)} + t;")
        heads = [f"for (int {name} = {rng.choice('001')}; {name} < n - {rng.choice('001')}; {name}++)"
                 for name in "ij"[2 - rank:]]
        sweeps.append(f"{' '.join(heads)} {{ {' '.join(lines)} }}")
    body = f"for (int t = 0; t < 7; t++) {{ {' '.join(sweeps)} }}"
    shape = rng.choice(["2 4 2 5", "1 3 3 4", "3 8 2 4"])
    return function(dict.fromkeys("abcd", rank), body), ["gpu at /0/0", f"gpu overlap {shape} at /0"]


def wavefront(rng):
    has_time = rng.random() < 0.4
    reads = [near(rng, rng.choice("aabc"), 2) for _ in range(3)] + ["v[i]", "v[j + 1]"][:rng.randrange(3)]
    lines = [f"unsigned kept = {mixed(rng, reads[:2])};",
             f"S: a[i + 2][j + 2] = {mixed(rng, ['kept', 'a[i + 1][j + 2]', 'a[i + 2][j + 1]', *reads[2:]])};"]
    lines += [f"b[i + 2][j + 2] = {mixed(rng, ['kept'])};"] * (rng.random() < 0.4)
    body = ("for (int t = 0; t < 7; t++) " * has_time +
            f"for (int i = 0; i < n; i++) for (int j = 0; j < {rng.choice(['n', 'n', 'i'])}; j++) "
            f"{{ {' '.join(lines)} }}")
    sizes = rng.choice(["2 8 8", "3 4 12"] if has_time else ["8 8", "16 12"])
    return function({"a": 2, "b": 2, "c": 2, "v": 1}, body), [f"gpu wavefront {sizes}"]


def reductions(rng):
    def update():
        target = rng.choice(["v[0]", "v[t + 1]", "v[n + 4]", "own", "w[i]", "w[j + t]", "w[a[i][j] % 7]"])
        value = f"({mixed(rng, ['a[i][j]', 'a[j][i + t]'])})"
        forms = ["{0} += {1};", "{0} -= {1};", "{0} = {1} + {0};", "{0} = {0} - (unsigned long){1};", "{0}--;"]
        if target == "own":
            forms = [rng.choice(["{0} ^= {1};", "{0} *= {1} | 1;", "if ({1} < {0}) {0} = {1};", "{0} &= {1} | ~4u;"])
                     ] if "own" not in chosen else [chosen["own"]]
            chosen["own"] = forms[0]
        return rng.choice(["", "", "if (i > t + 2) ", "if (a[j][j] & 2) "]) + rng.choice(forms).format(target, value)

    chosen = {}
    body = (f"for (int t = 0; t < 3; t++) {{ unsigned own = a[t][t]; "
            f"{loop(rng, 'i', rng.choice(['0', 't']), 'n')} for (int j = 1; j < {rng.choice(['n', 'i'])}; j++) "
            f"{{ S: b[i][j] += t; {' '.join(update() for _ in range(rng.choice([1, 2, 3])))} }} b[t][0] = own; }}")
    edits = [f"gpu reduce {rng.choice(['1 4 8', '3 3 5', '2 32', '1 1 1', '4 2 16'])} at S:i"]
    return function({"a": 2, "b": 2, "v": 1, "w": 1}, body), edits + ["gpu fuse at S:t"] * (rng.random() < 0.3)


@unittest.skipUnless(shutil.which("g++"), "the emulator needs a compiler for C++")
class RandomTiles(Case):
    def check(self, kind, word):
        seeds = range(*map(int, os.environ.get("SEEDS", "0:3").split(":")))
        tiled = 0
        for seed in seeds:
            with self.subTest(seed=seed):
                source, edits = kind(random.Random(seed))
                commands = [f"config device {os.environ.get('DEVICE', 'cuda')}", *edits, "history",
                            "verify n=45", "verify n=2", "verify n=4"]
                result = run("--keep-going", self.write("random.c", source), *flags(*commands), cwd=self.folder)
                context = f"{source}{flags(*commands)}\n{result.stderr}"
                self.assertNotIn("internal error", result.stderr, context)
                self.assertIn("bit for bit", result.stdout, context)
                self.assertEqual(result.stdout.count("bit for bit") + result.stderr.count("nothing could be compared"),
                                 3, context)
                tiled += f"gpu {word}" in result.stdout
        self.assertGreaterEqual(tiled, len(seeds) / 3)

    def test_stages(self):
        self.check(staged, "stage")

    def test_recurrences(self):
        self.check(recurrences, "stage")

    def test_panels(self):
        self.check(factorization, "panels")

    def test_overlapped_tiles(self):
        self.check(stencil, "overlap")

    def test_wavefronts(self):
        self.check(wavefront, "wavefront")

    def test_reductions(self):
        self.check(reductions, "reduce")
