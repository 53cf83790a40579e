"""What pip calls to build the package. It needs nothing from the network, and leaves CMake's `build` alone."""

import base64
import hashlib
import re
import tarfile
import zipfile
from pathlib import Path

PYTHON = Path(__file__).resolve().parent.parent
PACKAGE = PYTHON / "pleach"
VERSION = re.findall(r'^__version__ = "(.*)"', (PACKAGE / "__init__.py").read_text(), re.MULTILINE)[0]
NAME = f"pleach-{VERSION}"
METADATA = f"""Metadata-Version: 2.1
Name: pleach
Version: {VERSION}
Summary: Edit the loops of a program from Python, with a verdict on every edit
License: MIT
Requires-Python: >=3.10
"""
WHEEL = "Wheel-Version: 1.0\nGenerator: pleach\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def sources() -> list[Path]:
    return [*sorted(PACKAGE.glob("*.py")), PACKAGE / "py.typed"]


def write_wheel(folder: str, files: dict[str, bytes]) -> str:
    about = f"{NAME}.dist-info"
    files[f"{about}/METADATA"] = METADATA.encode()
    files[f"{about}/WHEEL"] = WHEEL.encode()
    files[f"{about}/LICENSE"] = (PYTHON.parent / "LICENSE").read_bytes()
    record = "".join(
        f"{name},sha256={base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('=')},{len(data)}\n"
        for name, data in files.items()
    )
    files[f"{about}/RECORD"] = f"{record}{about}/RECORD,,\n".encode()
    name = f"{NAME}-py3-none-any.whl"
    with zipfile.ZipFile(Path(folder, name), "w", zipfile.ZIP_DEFLATED) as wheel:
        for path, data in files.items():
            wheel.writestr(path, data)
    return name


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    return write_wheel(wheel_directory, {f"pleach/{file.name}": file.read_bytes() for file in sources()})


def build_editable(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    return write_wheel(wheel_directory, {"pleach.pth": bytes(PYTHON)})


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    root, name = PYTHON.parent, f"{NAME}.tar.gz"
    about = Path(sdist_directory, "PKG-INFO")
    about.write_text(METADATA)
    with tarfile.open(Path(sdist_directory, name), "w:gz") as archive:
        archive.add(about, f"{NAME}/PKG-INFO")
        for file in [*sources(), Path(__file__).resolve(), root / "pyproject.toml", root / "LICENSE"]:
            archive.add(file, f"{NAME}/{file.relative_to(root)}")
    about.unlink()
    return name
