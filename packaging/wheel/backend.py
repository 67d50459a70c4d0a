"""The build backend that pip calls. It makes meson-python's wheel work on other Linux systems.

auditwheel copies the shared libraries into the wheel, and names the oldest glibc that it runs on.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from zipfile import ZIP_STORED

import mesonpy
from licences import add_licences
from mesonpy import build_sdist, get_requires_for_build_sdist, get_requires_for_build_wheel
from older_libstdcxx import allow_older_libstdcxx
from wheel.wheelfile import WheelFile

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
]

# OpenSSL stays the system's, for its security fixes and the certificates that it trusts.
OPENSSL = ("libcrypto", "libssl")
ON_EVERY_SYSTEM = ("libc", "libdl", "libgcc_s", "libm", "libpthread", "librt", "libstdc++", "libz")


def _run(*arguments: str | Path, **variables: str) -> None:
    subprocess.run([sys.executable, "-m", *arguments], env=os.environ | variables, check=True)


def _libraries_to_add(programs: list[Path], files: Path) -> set[Path]:
    listing = subprocess.check_output(["ldd", *programs], text=True)
    found = map(Path, re.findall(r"=> (/.*) \(0x", listing))
    return {
        library
        for library in found
        if not library.resolve().is_relative_to(files.resolve())
        and library.name.partition(".")[0] not in OPENSSL + ON_EVERY_SYSTEM
    }


def _pack_for_any_python(files: Path, name: str) -> Path:
    """meson-python takes the programs for extension modules, which suit only one Python."""
    package, version, python, abi, platform = name.split("-")
    [description] = files.glob("*.dist-info/WHEEL")
    description.write_text(description.read_text().replace(f"{python}-{abi}-", "py3-none-"))
    wheel = files.with_name(f"{package}-{version}-py3-none-{platform}")
    with WheelFile(wheel, "w", ZIP_STORED) as archive:
        archive.write_files(files)
    return wheel


def _make_portable(wheel: Path, scratch: Path) -> Path:
    _run("wheel", "unpack", "--dest", scratch / "unpacked", wheel)
    [files] = (scratch / "unpacked").iterdir()
    programs = [*files.glob("hippos/bin/*")]
    libraries = _libraries_to_add(programs, files)
    add_licences(files / "hippos/lib/hungry-hippos/licences", libraries)

    copies = scratch / "libraries"
    copies.mkdir()
    for binary in [*programs, *(Path(shutil.copy(library, copies)) for library in libraries)]:
        allow_older_libstdcxx(binary)

    options = [f"--wheel-dir={scratch}/repaired", *(f"--exclude={name}.so.*" for name in OPENSSL)]
    packed = _pack_for_any_python(files, wheel.name)
    _run("auditwheel", "repair", *options, packed, AUDITWHEEL_LD_LIBRARY_PATH=str(copies))
    [repaired] = (scratch / "repaired").iterdir()
    return repaired


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        wheel = Path(scratch, mesonpy.build_wheel(scratch, config_settings, metadata_directory))
        has_programs = not wheel.name.endswith("-any.whl")
        if has_programs:
            wheel = _make_portable(wheel, Path(scratch))
        shutil.copy(wheel, wheel_directory)
        return wheel.name
