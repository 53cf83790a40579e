"""Random programs, and what edits do to them by plain arithmetic on every instance.

Nothing here uses isl. A schedule is a tuple of numbers for each instance, and a dependence is any
two instances that touch one element, one of them writing.
"""
import itertools
import json
import random
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, Iterable

from support import PLEACH

Instance = tuple[str, tuple[int, ...]]
Affine = tuple[tuple[int, ...], int]
ITERATORS = "ijk"
SIZE = 4
KINDS = {(True, False): "flow", (False, True): "anti", (True, True): "output"}


def value(affine: Affine, point: tuple[int, ...]) -> int:
    return sum(a * x for a, x in zip(affine[0], point)) + affine[1]


def text(affine: Affine) -> str:
    return " + ".join([f"{a} * {x}" for a, x in zip(affine[0], ITERATORS) if a] + [str(affine[1])])


def parse_instance(name: str) -> Instance:
    return name.split("[")[0], tuple(map(int, re.findall(r"-?\d+", name.split("[")[1])))


@dataclass
class Statement:
    name: str
    nest: int
    depth: int
    points: list[tuple[int, ...]]
    constraints: str
    accesses: list[tuple[bool, str, list[Affine]]] = field(default_factory=list)

    @property
    def head(self) -> str:
        return f"{self.name}[{', '.join(ITERATORS[:self.depth])}]"


class Program:
    """A sequence of perfect nests, each around a few statements, with the points that n = SIZE gives.

    A context fixes n at that, or else any n is allowed.
    """

    def __init__(self, rng: random.Random, is_fixed: bool = True) -> None:
        self.is_fixed = is_fixed
        self.statements: list[Statement] = []
        self.depths = [rng.choice([1, 2, 2, 3]) for _ in range(rng.choice([1, 1, 2]))]
        for nest, depth in enumerate(self.depths):
            for _ in range(rng.choice([1, 2])):
                self.statements.append(self.statement(rng, nest, depth))

    def statement(self, rng: random.Random, nest: int, depth: int) -> Statement:
        shapes: list[tuple[str, Callable[[tuple[int, ...]], bool]]] = [
            ("true", lambda p: True), ("true", lambda p: True), ("i >= 1", lambda p: p[0] >= 1),
            ("i mod 2 = 0", lambda p: p[0] % 2 == 0)]
        shapes += [("j <= i", lambda p: p[1] <= p[0])] * (depth > 1)
        constraint, holds = rng.choice(shapes)
        points = [p for p in itertools.product(range(SIZE), repeat=depth) if holds(p)]
        bounds = " and ".join(f"0 <= {x} < n" for x in ITERATORS[:depth])
        made = Statement(f"S{len(self.statements) + 1}", nest, depth, points,
                         f"{bounds} and {constraint}")
        for writes in [True] + [False] * rng.choice([0, 1, 2]):
            picks = [rng.randrange(depth) if rng.random() < 0.3 else min(d, depth - 1) for d in (0, 1)]
            index = [(tuple(int(d == pick) for d in range(depth)), rng.choice([0, 0, 0, 1, -1]))
                     for pick in picks]
            made.accesses.append((writes, rng.choice("abc"), index))
        return made

    def yaml(self) -> str:
        def node(members: list[Statement], child: Any) -> dict[str, Any]:
            return {"filter": "{ " + "; ".join(s.head for s in members) + " }", **child}

        def relation(writes: bool) -> str:
            return "{ " + "; ".join(f"{s.head} -> {array}[{', '.join(map(text, index))}]"
                                    for s in self.statements for w, array, index in s.accesses
                                    if w == writes) + " }"

        nests = []
        for nest, depth in enumerate(self.depths):
            members = [s for s in self.statements if s.nest == nest]
            loops = ["{ " + "; ".join(f"{s.head} -> [{x}]" for s in members) + " }"
                     for x in ITERATORS[:depth]]
            band: dict[str, Any] = {"schedule": f"[{', '.join(loops)}]"}
            if len(members) > 1:
                band["child"] = {"sequence": [node([s], {}) for s in members]}
            nests.append(node(members, {"child": band}))
        domain = "[n] -> { " + "; ".join(f"{s.head} : {s.constraints}" for s in self.statements) + " }"
        return json.dumps({"domain": domain, "reads": relation(False), "writes": relation(True),
                           "child": {"context": f"[n] -> {{ [] : n = {SIZE if self.is_fixed else 'n'} }}",
                                     "child": {"sequence": nests}}})

    def touches(self, instance: Instance) -> list[tuple[bool, str, tuple[int, ...]]]:
        statement = self.statements[int(instance[0][1:]) - 1]
        return [(writes, array, tuple(value(a, instance[1]) for a in index))
                for writes, array, index in statement.accesses]

    def conflicts(self, first: Instance, second: Instance) -> set[tuple[str, str]]:
        """The kinds and arrays of the dependences from one instance to another, at any size."""
        original = Schedule(self, [first, second])
        return {(KINDS[a, b], array) for a, array, element in self.touches(first) for b, *other in self.touches(second)
                if (a or b) and other == [array, element] and original.time(first) < original.time(second)}

    def dependences(self) -> dict[tuple[Instance, Instance], set[tuple[str, str]]]:
        """The kinds and arrays of every dependent pair."""
        by_element: dict[Any, list[tuple[Instance, bool]]] = {}
        for instance in Schedule(self).order():
            for writes, array, element in self.touches(instance):
                by_element.setdefault((array, element), []).append((instance, writes))
        found: dict[tuple[Instance, Instance], set[tuple[str, str]]] = {}
        for (array, _), uses in by_element.items():
            for (first, a), (second, b) in itertools.combinations(uses, 2):
                if first != second and (a or b):
                    found.setdefault((first, second), set()).add((KINDS[a, b], array))
        return found


class Schedule:
    """For each instance: its nest, its loop values, and its statement's position."""

    def __init__(self, program: Program, instances: list[Instance] | None = None) -> None:
        self.program = program
        self.seeds: list[float] = []
        self.loops = {instance: list(instance[1])
                      for instance in instances or [(s.name, p) for s in program.statements for p in s.points]}
        self.nests = {s.name: s.nest for s in program.statements}
        self.parallel: dict[int, list[bool]] = {n: [False] * d for n, d in enumerate(program.depths)}

    def of(self, instances: list[Instance]) -> "Schedule":
        """The same edits, on instances that need not be within SIZE."""
        other = Schedule(self.program, instances)
        for seed in self.seeds:
            other.random_edit(seed)
        return other

    def time(self, instance: Instance) -> tuple[int, ...]:
        return (self.nests[instance[0]], *self.loops[instance], int(instance[0][1:]))

    def order(self) -> list[Instance]:
        """isl runs the instances that a schedule leaves tied in ascending order."""
        return sorted(self.loops, key=lambda instance: (self.time(instance), instance[1]))

    def breaks(self, first: Instance, second: Instance) -> bool:
        before, after = self.time(first), self.time(second)
        if before >= after or before[0] != after[0]:
            return before >= after
        carrier = next(k for k, (a, b) in enumerate(zip(before[1:], after[1:])) if a != b)
        return (self.parallel[before[0]] + [False])[carrier]

    def distances(self, pairs: Iterable[tuple[Instance, Instance]], nest: int, outer: int) -> set[tuple[int, ...]]:
        """In a nest's loops from position `outer` on, where those before have equal values."""
        return {tuple(b - a for a, b in zip(self.loops[first], self.loops[second]))[outer:] for first, second in pairs
                if self.nests[first[0]] == self.nests[second[0]] == nest
                and self.loops[first][:outer] == self.loops[second][:outer]}

    def random_edit(self, seed: float) -> str:
        """Applies an edit by arithmetic, and gives its command."""
        self.seeds.append(seed)
        rng = random.Random(seed)
        name = rng.choice(sorted(self.nests))
        nest = self.nests[name]
        flags = self.parallel[nest]
        at = rng.randrange(len(flags))
        inside = len(flags) - at
        rows = [(i[0], v) for i, v in self.loops.items() if self.nests[i[0]] == nest]
        kinds = ["shift", "shift for", "scale", "scale-down", "mod", "reverse", "parallel", "inert"]
        kinds += ["tile"] * 2 * (len(flags) < 4) + ["interchange", "skew", "reorder"] * (inside > 1)
        later = [n for n in self.parallel if n > nest]
        if later and len(self.parallel[later[0]]) == len(flags) and not any(flags + self.parallel[later[0]]):
            kinds += ["fuse"] * 3
        kind = rng.choice(kinds)
        number = rng.choice([2, 3])
        other = rng.randrange(1, max(inside, 2))

        def change(function: Callable[[str, list[int]], int], position: int = at) -> None:
            for statement, values in rows:
                values[position] = function(statement, values)

        if kind == "tile":
            sizes = [rng.choice([2, 3]) for _ in range(min(inside, rng.choice([1, 2])))]
            for _, values in rows:
                values[at:at] = [x // size * size for x, size in zip(values[at:], sizes)]
            flags[at:at] = [False] * len(sizes)
            command = "tile " + " ".join(map(str, sizes))
        elif kind in ("interchange", "reorder"):
            order = list(range(inside))
            order[0], order[other] = other, 0
            order = rng.sample(order, inside) if kind == "reorder" else order
            for values in [v for _, v in rows] + [flags]:
                values[at:] = [values[at + k] for k in order]
            command = "reorder " + " ".join(map(str, order)) if kind == "reorder" else f"interchange 0 {other}"
        elif kind == "skew":
            factor = rng.choice([1, 2, -1])
            target, source = rng.sample([0, other], 2)
            change(lambda _, v: v[at + target] + factor * v[at + source], at + target)
            command = f"skew {target} {source} {factor}"
        elif kind == "fuse":
            self.nests = {s: nest if n == later[0] else n for s, n in self.nests.items()}
            del self.parallel[later[0]]
            command, at = f"fuse {len(flags)}", 0
        elif kind == "shift for":
            number *= rng.choice([1, -1])
            change(lambda s, v: v[at] + number * (s == name))
            command = f"shift {number} for {name}"
        elif kind == "parallel":
            flags[at] = True
            command = kind
        elif kind == "inert":
            command = rng.choice(["mark m", "separate", "atomic", "gist", "align"])
        else:
            operations: dict[str, Callable[[int], int]] = {
                "shift": lambda x: x + number, "scale": lambda x: x * number, "reverse": lambda x: -x,
                "scale-down": lambda x: x // number, "mod": lambda x: x % number}
            change(lambda _, v: operations[kind](v[at]))
            command = kind if kind == "reverse" else f"{kind} {number}"
        return f"{command} at {name}:{at}"


class Conversation:
    """One run of pleach, given a command at a time. A failure ends it."""

    def __init__(self, file: Path) -> None:
        self.process = subprocess.Popen([PLEACH, "--json", str(file)], stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                                        cwd=file.parent)

    def ask(self, command: str) -> dict[str, Any]:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(command + "\n")
        self.process.stdin.flush()
        line = self.process.stdout.readline()
        return json.loads(line) if line else {"ok": False, "error": self.close()}

    def trace(self) -> list[Instance]:
        reply = self.ask(f"trace n={SIZE}")
        assert reply["ok"], reply
        return list(map(parse_instance, reply["instances"]))

    def close(self) -> str:
        """What it wrote to standard error."""
        return self.process.communicate()[1] if self.process.returncode is None else ""
