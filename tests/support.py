"""What the Python tests and benchmarks share: running the built program in a folder of its own."""
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PLEACH = str(Path(os.environ.get("PLEACH", ROOT / "build" / "pleach")).resolve())
# Without sanitizers, which cannot run under valgrind or under a limit on memory.
RELEASE = str(Path(os.environ.get("PLEACH_RELEASE", PLEACH)).resolve())
# No test measures the machine, or writes to the user's cache.
os.environ["PLEACH_MACHINE"] = "nominal"
os.environ["XDG_CACHE_HOME"] = str(Path(PLEACH).parent / "cache")
SAMPLES = ROOT / "tests" / "samples"


def run(*arguments: str | Path, stdin: str = "", cwd: Path | None = None,
        timeout: float = 120) -> subprocess.CompletedProcess[str]:
    return subprocess.run([PLEACH, *map(str, arguments)], input=stdin, cwd=cwd, timeout=timeout,
                          capture_output=True, encoding="utf-8", errors="replace",
                          env={**os.environ, "LC_ALL": "C.UTF-8"})


def flags(*commands: str) -> list[str]:
    return [word for command in commands for word in ("-e", command)]


class Case(unittest.TestCase):
    """A test with an empty folder, in which the program runs."""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def output(self, file: str | Path, *commands: str) -> str:
        """What the commands print; they must succeed."""
        result = run(file, *flags(*commands), cwd=self.folder)
        self.assertEqual(result.returncode, 0, f"{file} {commands}: {result.stderr}")
        return result.stdout

    def failure(self, status: int, file: str | Path, *commands: str) -> str:
        """The message with which the commands fail."""
        result = run(file, *flags(*commands), cwd=self.folder)
        self.assertEqual(result.returncode, status, f"{file} {commands}: {result.stderr}")
        self.assertNotIn("Sanitizer", result.stderr)
        return result.stderr

    def replies(self, file: str | Path, *commands: str) -> list[dict[str, Any]]:
        result = run("--json", file, *flags(*commands), cwd=self.folder)
        return [json.loads(line) for line in result.stdout.splitlines()]
