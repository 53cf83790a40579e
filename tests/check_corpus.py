"""Seeded random edits on the real files in ../shared/corpus.

usage: check_corpus.py [PREFIX [SEED]]

After each chain of edits, the code must run the original instances in the order of the tree, and a
fresh run on the saved tree must print the same text. The lines are counted against `code --whole`.
"""
import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from support import ROOT, flags, run

CORPUS = ROOT.parent / "shared" / "corpus"
EDITS = ["tile 4", "tile 3 5", "shift 2", "scale 2", "reverse", "interchange", "skew 1 0", "split", "join",
         "fuse", "distribute", "mark m", "separate", "atomic", "isolate", "unroll 2", "group", "gist", "align",
         "filter {loop} < 3", "guard {loop} > 2", "splice", "sequence", "parallel"]
SECONDS = 10


def replies(file: Path, *commands: str) -> list[dict[str, Any]]:
    result = run("--json", file, *flags(f"config time-limit {SECONDS}", *commands))
    found = [json.loads(line) for line in result.stdout.splitlines()][1:]
    assert result.returncode == 0 or (found and not found[-1]["ok"]), (commands, result.stderr)
    return found


def random_chain(file: Path, rng: random.Random) -> list[str]:
    names = sorted(set(re.findall(r"^ *(\w+)\(.*\);$", replies(file, "code --calls")[0].get("code", ""), re.M)))
    chain: list[str] = []
    for name in rng.choices(names, k=4) if names else []:
        loops = replies(file, *chain, f"info at {name}")[-1].get("outside", "none").split()
        if loops == ["none"]:
            continue
        depth = rng.randrange(len(loops))
        edit = f"force {rng.choice(EDITS).format(loop=loops[depth])} at {name}:{depth}"
        reply = replies(file, *chain, edit)[-1]
        assert "isl cannot" not in reply.get("error", ""), (chain, edit, reply["error"])
        chain += [edit] * reply["ok"]
    return chain


def count_lines(code: str) -> int:
    return sum(line.strip() not in "{}" for line in code.splitlines())


def check(file: Path, sizes: str, rng: random.Random, saved: Path) -> tuple[int, int]:
    """The lines of the code, and of isl's whole-tree code."""
    chain = random_chain(file, rng)
    steps = [step for edit in chain for step in (edit, "code --calls")]
    found = replies(file, f"trace {sizes}", *steps, f"save {saved}", "code --calls", "code --calls --whole",
                    f"trace {sizes}", f"verify {sizes}")
    assert found[-1]["ok"] or "illegal" in found[-1]["error"], (chain, found[-1])
    assert sorted(found[0]["instances"]) == sorted(found[-2]["instances"]), (chain, "other instances run")
    assert replies(saved, "code --calls")[0]["code"] == found[-4]["code"], (chain, "a fresh run differs")
    return count_lines(found[-4]["code"]), count_lines(found[-3]["code"])


def main() -> int:
    prefix, seed = (sys.argv[1:] + ["", "0"][len(sys.argv) - 1:])[:2]
    rows = [line.split("\t") for line in (CORPUS / "expected.tsv").read_text().splitlines()]
    sizes = {row[0]: row[1].strip("-") for row in rows if row[0].startswith(prefix) and int(row[2]) < 20000}
    lines, failed = [], 0
    with tempfile.TemporaryDirectory() as folder:
        for name in sizes:
            try:
                lines.append(check(CORPUS / name, sizes[name], random.Random(name + seed), Path(folder) / "saved.st"))
            except (AssertionError, subprocess.TimeoutExpired) as error:
                print(f"{name}: {error}"[:600], flush=True)
                failed += 1
    ours, whole = map(sum, zip(*lines))
    print(f"{ours} lines against {whole} ({ours / whole:.2f}); {len(lines)} passed, {failed} failed")
    return failed > 0 or ours > 1.1 * whole


if __name__ == "__main__":
    sys.exit(main())
