"""Building and running C, to compare what a saved file computes with what its source does."""
import os
import subprocess
from pathlib import Path

WARNINGS = ["-Wall", "-Wextra", "-Werror", "-Wno-unknown-pragmas", "-Wno-unused-label"]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize=vla-bound", "-fno-sanitize-recover=all"]
ENVIRONMENT = {**os.environ, "OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive", "ASAN_OPTIONS": "detect_leaks=0"}


def check(*command: str | Path) -> str:
    result = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", errors="replace",
                            env=ENVIRONMENT, timeout=600)
    if result.returncode:
        raise AssertionError(f"{' '.join(map(str, command))}\n{result.stdout[-200:]}{result.stderr[:3000]}")
    return result.stdout


def printed_by(source: Path, *flags: str) -> list[str]:
    """What the program prints under sanitizers. It must compile without warnings."""
    executable = source.with_suffix(".run")
    check("gcc", "-fopenmp", "-ffp-contract=off", *SANITIZERS, *WARNINGS, *flags, source, "-o", executable, "-lm")
    check("clang-19", "-fsyntax-only", *WARNINGS, *flags, source)
    return check(executable).splitlines()
