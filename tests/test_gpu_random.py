"""Random edits before and after `gpu`, on random C programs: what is accepted must verify."""
import os
import random
import shutil
import unittest

from device import DeviceCase
from support import Case, flags, run

ITERATORS = "ijk"


def element(rng, depth, array):
    picks = [rng.randrange(depth) if rng.random() < 0.3 else min(d, depth - 1) for d in (0, 1)]
    return array + "".join(f"[{ITERATORS[pick]} + {rng.choice([1, 1, 1, 0, 2])}]" for pick in picks)


def statement(rng, label, depth, scalars):
    terms = [element(rng, depth, rng.choice("abcdd")) for _ in range(rng.choice([1, 2]))] + scalars
    test = rng.choice(["", "", "", "if (i % 3 != 1) ", f"if ({ITERATORS[depth - 1]} >= 2) "])
    return (f"{test}{label}: {element(rng, depth, rng.choice('abc'))} {rng.choice(['=', '+='])} "
            f"{' * 3 + '.join(terms)} + {ITERATORS[depth - 1]};")


def nest(rng, labels, depth, deepest, scalars):
    name = ITERATORS[depth]
    end = rng.choice(["n", "n", "m", "i" if depth else "n - 1"])
    header = rng.choice([f"for (int {name} = 0; {name} < {end}; {name}++)"] * 4 +
                        [f"for (int {name} = {end} - 1; {name} >= 0; {name}--)",
                         f"for (int {name} = 1; {name} < {end}; {name} += 2)"])
    lines = []
    if rng.random() < 0.25:
        lines.append(f"unsigned t{name} = {element(rng, depth + 1, 'd')};")
        scalars = [*scalars, f"t{name}"]
    parts = ["loop"] * (depth + 1 < deepest) + ["statement"] * rng.choice(
        [0, 0, 1] if depth + 1 < deepest else [1, 1, 2])
    rng.shuffle(parts)
    for part in parts:
        if part == "loop":
            lines.append(nest(rng, labels, depth + 1, deepest, scalars))
        else:
            labels.append(f"L{len(labels)}")
            lines.append(statement(rng, labels[-1], depth + 1, scalars))
    return header + " {\n" + "\n".join(lines) + "\n}"


def program(rng, labels):
    arrays = ", ".join(f"unsigned {name}[restrict n + m + 2][n + m + 2]" for name in "abcd")
    nests = [nest(rng, labels, 0, rng.choice([1, 2, 2, 3, 3]), []) for _ in range(rng.choice([1, 1, 2]))]
    return f"void f(int n, int m, {arrays})\n{{\n#pragma scop\n" + "\n".join(nests) + "\n#pragma endscop\n}\n"


def edit(rng, labels):
    size = rng.choice([2, 3, 4, 8])
    array = rng.choice("abcd")
    command = rng.choice([f"tile {size}", f"tile {size} 4", "interchange", "interchange", "skew 0 1",
                          "skew 1 0", "reverse", f"shift {rng.choice(['-5', 'n', '3'])}", "scale 2",
                          "fuse", "distribute", "jam 2", "unroll 2", "separate", "isolate", "parallel",
                          "guard n > 5", "mark note", f"pack {array}", f"pack {array}", f"pack {array}"])
    return f"{command} at {rng.choice(labels)}:{rng.choice([0, 0, 1, 1, 2, 2, 3, 4])}"


class RandomMappings(DeviceCase):
    def accepted(self, file, commands, command):
        result = run(file, *flags(*commands, command), cwd=self.folder)
        self.assertIn(result.returncode, (0, 1, 3), f"{commands} {command}: {result.stderr}")
        self.assertNotIn("internal error", result.stderr, f"{commands} {command}")
        return [command] * (result.returncode == 0)

    def check(self, rng):
        labels = []
        file = self.write("random.c", program(rng, labels))
        commands = []
        for _ in range(rng.choice([0, 0, 2])):
            commands += self.accepted(file, commands, edit(rng, labels))
        sizes = " ".join(str(rng.choice([2, 3, 4, 8])) for _ in range(rng.choice([0, 1, 2, 2, 3])))
        mapping = self.accepted(file, commands, f"gpu {sizes} at {rng.choice(['/', '/', labels[0] + ':0'])}")
        if not mapping:
            return False
        commands += mapping
        for _ in range(rng.choice([2, 6])):
            commands += self.accepted(file, commands, edit(rng, labels))
        result = run(file, *flags(*commands, "verify"), cwd=self.folder)
        if "bytes of shared memory, and" in result.stderr:
            return False
        self.assertEqual(result.returncode, 0, f"{file.read_text()}{flags(*commands)}\n{result.stderr}")
        self.assertIn("bit for bit", result.stdout)
        return True

    def test_what_is_accepted_verifies(self):
        seeds = range(*map(int, os.environ.get("SEEDS", "0:5").split(":")))
        mapped = 0
        for seed in seeds:
            with self.subTest(seed=seed):
                mapped += self.check(random.Random(seed))
        self.assertGreaterEqual(mapped, len(seeds) // 3)


@unittest.skipUnless(shutil.which("g++"), "the emulator needs a compiler for C++")
class RandomTiles(Case):
    """Register tiles, stages and fused launches in CUDA, on the emulator."""

    def check(self, rng):
        labels = []
        file = self.write("random.c", program(rng, labels))
        commands = ["config device cuda", "gpu owners", f"gpu {rng.choice(['4', '4 8', '2 16'])} at /"]
        for label in labels:
            commands.append(f"gpu registers {rng.choice(['1', '2', '3 2', '2 4'])} at {label}:@gpu-kernel")
            commands += [f"gpu stage 4 {rng.choice([1, 2, 3])} at {label}:{loop}" for loop in rng.sample(ITERATORS, 2)]
        commands += ["gpu fuse at /"] * (rng.random() < 0.4) + ["verify n=19 m=22"]
        result = run("--keep-going", file, *flags(*commands), cwd=self.folder)
        context = f"{file.read_text()}{flags(*commands)}\n{result.stderr}"
        self.assertNotIn("internal error", result.stderr, context)
        self.assertIn("bit for bit", result.stdout, context)
        return "emulator" in result.stdout

    def test_what_is_accepted_verifies(self):
        seeds = range(*map(int, os.environ.get("SEEDS", "0:3").split(":")))
        mapped = 0
        for seed in seeds:
            with self.subTest(seed=seed):
                mapped += self.check(random.Random(seed))
        self.assertGreaterEqual(mapped, len(seeds) // 3)
