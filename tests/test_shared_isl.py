"""The linker's wraps and the pool change nothing: pleach answers as it does on the shared isl."""

import os
import subprocess
import unittest
from pathlib import Path

from reading import SIZES
from support import PLEACH, RELEASE, SAMPLES

SHARED = Path(RELEASE).with_name("pleach-shared-isl")
HUGE = 2**62 - 1
SCRIPT = "".join(f"load '{SAMPLES / name}'\ncode\ntrace {sizes}\n" for name, sizes in SIZES.items()) + f"""
load seidel
reverse at S:i
skew i t at S:t
skew j t at S:t
tile 7 5 3 at S:t
code
load matmul.c
fuse 2 at Init:i
tile 32 32 at Sum:i
jam 2 at Sum:i
code
deps
load triangle
shift "{HUGE} * i" at /0:1
filter 3 * i + {HUGE} * j < n at /0:1
code
"""


def answers(program, **variables):
    result = subprocess.run([program, "--keep-going"], input=SCRIPT, capture_output=True, text=True,
                            env={**os.environ, **variables})
    return result.returncode, result.stdout, result.stderr


@unittest.skipUnless(SHARED.exists(), "this build is on the shared isl itself")
class SharedIsl(unittest.TestCase):
    def test_the_same_answers_with_and_without_the_wraps_and_the_pool(self):
        self.assertIn("libisl.so", subprocess.check_output(["ldd", SHARED], text=True))
        expected = answers(SHARED)
        self.assertEqual((expected[0], expected[2].count("illegal")), (3, 1), expected[2])
        self.assertGreater(expected[1].count("for ("), 30)
        self.assertEqual(answers(RELEASE), expected)
        self.assertEqual(answers(PLEACH, PLEACH_POOL="on", ASAN_OPTIONS="detect_leaks=0"), expected)
