"""What the tests of shaders share."""
import os
import shutil
import unittest
from pathlib import Path
from unittest import mock

from support import PLEACH, ROOT, Case

KERNELS = ROOT / "tests" / "kernels"
HELPER = Path(PLEACH).with_name("pleach-vulkan")
GLSLANG = shutil.which("glslangValidator")


class ShaderCase(Case):
    def function(self, parameters: str, loops: str, before: str = "") -> Path:
        return self.write("f.c", f"{before}void f({parameters})\n{{\n#pragma scop\n{loops}\n"
                                 "#pragma endscop\n}\n")


@unittest.skipUnless(HELPER.exists() and GLSLANG, "built without Vulkan, or glslang is missing")
class DeviceCase(ShaderCase):
    """Runs on Mesa's software device, where any message of the validation layer is a failure."""

    def setUp(self) -> None:
        super().setUp()
        self.set_environment(PLEACH_VALIDATE="1", PLEACH_DEVICE="llvmpipe")

    def set_environment(self, **values: str) -> None:
        patch = mock.patch.dict(os.environ, values)
        patch.start()
        self.addCleanup(patch.stop)
