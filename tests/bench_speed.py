"""pleach beside plain isl, in one run.

usage: bench_speed.py [PART...]    with parts from: cold edit verdict growth memory start

It needs `cmake --build build --target baseline`, and ../shared for the real trees.
"""
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable

from oracle import Conversation
from support import PLEACH, ROOT

BASELINE = str(Path(PLEACH).with_name("baseline"))
TREES = ROOT.parent / "shared" / "corpus" / "isl-trees"
SWIM = TREES / "cloog-swim.st"


def synthetic(folder: Path, count: int, accesses: bool = False) -> Path:
    """Nests of one to three statements, with bounds and stencils drawn at random."""
    rng = random.Random(count)
    domain, reads, writes, nests = [], [], [], []
    while len(domain) < count:
        names = [f"S{len(domain) + k}" for k in range(min(rng.choice([1, 1, 2, 3]), count - len(domain)))]
        for name in names:
            number = int(name[1:])
            upper = rng.choice([f"M - {rng.randrange(9)}", f"M - {rng.randrange(9)}", "i"])
            domain.append(f"{name}[i, j] : {rng.randrange(9)} <= i < N - {rng.randrange(9)} "
                          f"and {rng.randrange(9)} <= j < {upper}")
            writes.append(f"{name}[i, j] -> a{number}[i, j]")
            reads += [f"{name}[i, j] -> a{rng.randrange(max(number - 8, 0), number + 1)}"
                      f"[i - {rng.randrange(2)}, j - {rng.randrange(2)}]" for _ in range(2)]
        loops = ", ".join("{ " + "; ".join(f"{s}[i, j] -> [({x})]" for s in names) + " }" for x in "ij")
        text = (f'  - filter: "{{ {"; ".join(s + "[i, j]" for s in names)} }}"\n'
                f'    child:\n      schedule: "[{loops}]"\n')
        if len(names) > 1:
            text += "      child:\n        sequence:\n" + "".join(
                f'        - filter: "{{ {s}[i, j] }}"\n' for s in names)
        nests.append(text)
    tree = f'domain: "[N, M] -> {{ {"; ".join(domain)} }}"\nchild:\n  sequence:\n{"".join(nests)}'
    relations = {"reads": "{ " + "; ".join(reads) + " }", "writes": "{ " + "; ".join(writes) + " }"}
    for key, relation in relations.items():
        (folder / key).write_text(relation)
    (folder / "plain.st").write_text(tree)
    path = folder / f"{count}.st"
    path.write_text(tree + "".join(f'{k}: "{v}"\n' for k, v in relations.items() if accesses))
    return path


def measure(*command: str | Path, stdin: str = "") -> tuple[float, str]:
    """Seconds and output."""
    start = time.perf_counter()
    output = subprocess.run(command, input=stdin, text=True, check=True, capture_output=True).stdout
    return time.perf_counter() - start, output


def measure_memory(*command: str | Path, stdin: str = "") -> tuple[float, float]:
    """Seconds and peak megabytes."""
    with tempfile.NamedTemporaryFile("r") as peak:
        return measure("/usr/bin/time", "-f%M", "-o", peak.name, *command, stdin=stdin)[0], int(peak.read()) / 1024


def some_statements(pleach: Conversation, most: int) -> list[str]:
    """Statements in loops, spread over the program."""
    names = [line.split("(")[0].strip() for line in pleach.ask("code --calls")["code"].splitlines()
             if line.rstrip().endswith(");") and not line.rstrip().endswith("();")]
    return list(dict.fromkeys(names[::max(len(names) // most, 1)]))


def edit_times(file: Path, then: list[str], baseline: list[Path], most: int, outermost: bool = False) -> tuple[float, float]:
    """The median seconds of `tile 32` on a statement's innermost or outermost band, for pleach and for isl.

    Of the outermost bands, the one that takes pleach longest counts.
    """
    pleach = Conversation(file)
    ours, theirs, seen = [], [], set()
    for name in some_statements(pleach, most):
        leaf = pleach.ask(f"info at {name}")
        if leaf["outside"] == "none":
            continue
        path = pleach.ask(f"goto {name}:{0 if outermost else len(leaf['outside'].split()) - 1}")["path"]
        if path in seen:
            continue
        seen.add(path)
        pleach.ask(f"goto {path}")
        start = time.perf_counter()
        assert all(pleach.ask(command)["ok"] for command in ["tile 32", *then])
        ours.append(time.perf_counter() - start)
        pleach.ask("undo")
        theirs.append(float(measure(BASELINE, "edit", baseline[0], path, *baseline[1:])[1]))
    pleach.close()
    return max(zip(ours, theirs)) if outermost else (statistics.median(ours), statistics.median(theirs))


def show(work: str, ours: float, theirs: float) -> None:
    print(f"{work:58}{ours * 1e3:9.1f} ms{theirs * 1e3:10.1f} ms{theirs / ours:8.1f}x", flush=True)


def cold(folder: Path) -> None:
    sums = {}
    for label, files in ("isl-trees", sorted(TREES.glob("*.st"))), ("300 statements", [synthetic(folder, 300)]):
        rows = [[min(measure(*command) for _ in range(3))
                 for command in ([PLEACH, file, "-e", "code"], [BASELINE, "code", file])] for file in files]
        sums[label] = [sum(row[side][0] for row in rows) for side in (0, 1)]
        lines = [sum(line.strip() not in "{}" for row in rows for line in row[side][1].splitlines())
                 for side in (0, 1)]
        show(f"start to code, {label} ({lines[0]} lines against {lines[1]})", *sums[label])
    show("start to code, both", *map(sum, zip(*sums.values())))


def edit(folder: Path) -> None:
    for file in SWIM, TREES / "cloog-usvd_e_t.st", synthetic(folder, 1200):
        show(f"edit and code, {file.name}", *edit_times(file, ["code"], [file], 125 if file == SWIM else 8))
    show("edit and code, the worst outermost loop of swim", *edit_times(SWIM, ["code"], [SWIM], 16, outermost=True))


def verdict(folder: Path) -> None:
    for count in 20, 100, 1000:
        file = synthetic(folder, count, accesses=True)
        show(f"edit and verdict, {count} statements",
             *edit_times(file, [], [folder / "plain.st", folder / "reads", folder / "writes"], 8))


def growth(folder: Path) -> None:
    small, large = (min(measure_memory(PLEACH, synthetic(folder, count, accesses=True), "-e", "tile 32 at S500:0",
                                "-e", "tree", "-e", "code") for _ in range(2)) for count in (1000, 10000))
    print(f"1,000 to 10,000 statements: {small[0]:.2f} s to {large[0]:.2f} s ({large[0] / small[0]:.1f}x), "
          f"{small[1]:.0f} MB to {large[1]:.0f} MB ({large[1] / small[1]:.1f}x)")


def memory(_: Path) -> None:
    pleach = Conversation(SWIM)
    names = [name for name in some_statements(pleach, 125) if pleach.ask(f"info at {name}")["outside"] != "none"]
    pleach.close()
    rng = random.Random(1)
    script = "".join(f"{rng.choice(['shift', 'shift', 'tile'])} {rng.randrange(2, 500)} at {rng.choice(names)}:0\ncode\n"
                     + "checkout 0\n" * (k % 2 == 1) for k in range(1000))
    seconds, peak = measure_memory(PLEACH, SWIM, stdin=script)
    print(f"1,000 edits on swim, each with its code: {seconds:.1f} s, {peak:.0f} MB")


def start(_: Path) -> None:
    runs = [measure_memory(PLEACH, "matmul", "-e", "code") for _ in range(21)]
    print(f"a small file, start to code: {statistics.median(r[0] for r in runs) * 1e3:.1f} ms, {runs[0][1]:.0f} MB")


def main() -> None:
    parts: list[Callable[[Path], None]] = [cold, edit, verdict, growth, memory, start]
    print(f"{'':58}{'pleach':>12}{'isl':>13}   load {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as folder:
        for part in parts:
            if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                part(Path(folder))


if __name__ == "__main__":
    main()
