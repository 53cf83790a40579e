"""The processor time to open a file of each format, with 1,000 and with 10,000 statements.

usage: bench_reading.py
"""
import json
import resource
import subprocess
import tempfile
from pathlib import Path
from typing import Callable

from support import PLEACH


def each(count: int, template: str, separator: str = "") -> str:
    return separator.join(template.replace("@", str(k)) for k in range(1, count + 1))


INSTANCES = "S@[i] : 0 <= i < n + @"


def tree(count: int) -> str:
    return (f'domain: "[n] -> {{ {each(count, INSTANCES, "; ")} }}"\nchild:\n  sequence:\n' +
            each(count, '  - filter: "{ S@[i] }"\n    child:\n      schedule: "[{ S@[i] -> [(i)] }]"\n'))


def annotated(count: int) -> str:
    return (tree(count) + f'writes: "{{ {each(count, "S@[i] -> a@[i]", "; ")} }}"\nbodies:\n' +
            each(count, '  S@: "a@[i] = 0;"\n'))


def schedule_map(count: int) -> str:
    return f'[n] -> {{ {each(count, "S@[i] -> [@, i] : 0 <= i < n + @", "; ")} }} {{ : }} {{ [a, b] -> separate[x] }}'


def cloog(count: int) -> str:
    return (f"c\n0 3\n0\n{count}\n" + each(count, "1\n2 4\n1 1 0 0\n1 -1 1 @\n0 0 0\n") + f"0\n{count}\n" +
            each(count, "2 6\n0 1 0 0 0 -@\n0 0 1 -1 0 0\n") + "0\n")


def openscop(count: int) -> str:
    return f"<OpenScop>\nC\nCONTEXT\n0 3 0 0 0 1\n0\n{count}\n" + each(
        count, "3\nDOMAIN\n2 4 1 0 0 1\n1 1 0 0\n1 -1 1 @\nSCATTERING\n2 6 2 1 0 1\n0 1 0 0 0 -@\n0 0 1 -1 0 0\n"
               "WRITE\n2 6 2 1 0 1\n0 -1 0 0 0 @\n0 0 -1 1 0 0\n1\n<body>\n1\ni\nA@[i] = 0;\n</body>\n") + "</OpenScop>\n"


def jscop(count: int) -> str:
    statement = json.dumps({"accesses": [{"kind": "write", "relation": "{ S@[i] -> a@[i] }"}],
                            "domain": f"[n] -> {{ {INSTANCES} }}", "schedule": "{ S@[i] -> [@, i] }"}, indent=3)
    return f'{{"context": "[n] -> {{ : }}", "statements": [{each(count, statement, ",")}]}}'


def pet(count: int, schedule: str, own_schedule: str) -> str:
    return ("start: 0\ncontext: '[n] -> { : }'\n" + schedule + "arrays:\n" +
            each(count, "- context: '{ : }'\n  extent: '{ a@[i] : i >= 0 }'\n") + "statements:\n" +
            each(count, f"- domain: '[n] -> {{ {INSTANCES} }}'\n{own_schedule}  body:\n    type: op\n"
                        "    operation: ++\n    arguments:\n    - type: access\n"
                        "      index: '{ S@[i] -> a@[(i)] }'\n      read: 1\n      write: 1\n"))


FORMATS: dict[str, Callable[[int], str]] = {
    "isl tree": tree, "isl tree with accesses": annotated, "log, one tree each": lambda count: each(count, "@\n" + tree(1)),
    "schedule map": schedule_map, "CLooG": cloog, "OpenScop": openscop, "JSCoP": jscop,
    "pet": lambda count: pet(count, f"schedule: {json.dumps(tree(count))}\n", ""),
    "pet, 2013": lambda count: pet(count, "", "  schedule: '{ S@[i] -> [@, i] }'\n"),
    "constraints, scheduled by isl": lambda count: f"domain: [n] -> {{ {each(count, INSTANCES, '; ')} }}\n"
                                                   f"validity: {{ {each(count, 'S@[i] -> S@[i + 1]', '; ')} }}\n"}


def seconds_to_open(file: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([PLEACH, file, "-e", "quit"], stdin=subprocess.DEVNULL, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    print("| Format | 1,000 statements | 10,000 statements | Ratio |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "input"
        for name, text in FORMATS.items():
            times = []
            for count in (1000, 10000):
                file.write_text(text(count))
                times.append(min(seconds_to_open(file) for _ in range(3)))
            print(f"| {name} | {times[0]:.2f} s | {times[1]:.2f} s | {times[1] / times[0]:.0f} |", flush=True)


if __name__ == "__main__":
    main()
