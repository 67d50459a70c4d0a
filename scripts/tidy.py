"""Runs clang-tidy over the C++ in the given folders.

Most of clang-tidy's time goes to parsing library headers, so each Meson target is checked as one
translation unit that includes its sources. A clean result is kept until something that it read
changes.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
CACHE = ROOT / ".cache" / "tidy"
CONFIG = ROOT / ".clang-tidy"
TIDY = "clang-tidy-22"
PRELUDE = f'#include "{ROOT}/pch/kj_for_clang.hpp"\n'


@dataclass
class Unit:
    name: str
    flags: list[str]
    sources: list[Path] = field(default_factory=list)


def clang_flags(command: str) -> list[str]:
    """Keeps what affects parsing, which leaves out g++'s warnings and precompiled headers."""
    words = shlex.split(command)
    flags = []
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if word == "-isystem":
            flags.append(word + following)
        elif word.startswith("-I") and (BUILD / word[2:]).resolve().is_relative_to(BUILD):
            flags.append("-isystem" + word[2:])  # Generated code is not ours to lint.
        elif word.startswith(("-I", "-isystem", "-D", "-U", "-std=", "-m", "-pthread")):
            flags.append(word)
    return flags


def sources_of(compiled: Path) -> list[Path]:
    """Looks through Meson's unity files."""
    if not re.search(r"-unity\d+$", compiled.stem):
        return [compiled]
    return [Path(name).resolve() for name in re.findall("#include<(.*)>", compiled.read_text())]


def find_units(folders: list[Path]) -> list[Unit]:
    units: dict[str, Unit] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        name = str(Path(entry["output"]).parent).removesuffix(".p").replace("/", "-")
        unit = Unit(name, clang_flags(entry["command"]))
        for source in sources_of((BUILD / entry["file"]).resolve()):
            if source.suffix == ".cpp" and any(source.is_relative_to(f) for f in folders):
                units.setdefault(name, unit).sources.append(source)
    return sorted(units.values(), key=lambda unit: -len(unit.sources))


def digest(command: list[str], unit_file: Path, flags: list[str]) -> str:
    """Covers the command, the checks and every file that the unit includes."""
    rule = subprocess.run(
        ["g++", "-M", *flags, unit_file], cwd=BUILD, capture_output=True, text=True, check=False
    ).stdout
    state = hashlib.sha256(repr(command).encode() + CONFIG.read_bytes())
    state.update(subprocess.check_output([TIDY, "--version"]))
    for path in shlex.split(rule.replace("\\\n", " "))[1:]:
        state.update((BUILD / path).read_bytes())
    return state.hexdigest()


def check(unit: Unit) -> bool:
    unit_file = CACHE / f"{unit.name}.cpp"
    unit_file.write_text(PRELUDE + "".join(f'#include "{source}"\n' for source in unit.sources))
    command = [TIDY, "--quiet", f"--config-file={CONFIG}", str(unit_file), "--", *unit.flags]
    clean = unit_file.with_suffix(".clean")
    state = digest(command, unit_file, unit.flags)
    if clean.exists() and clean.read_text() == state:
        return True
    start = time.monotonic()
    result = subprocess.run(command, cwd=BUILD, capture_output=True, text=True, check=False)
    remarks = re.sub(r"(?m)^\d+ warnings? generated\.\n", "", result.stderr)
    print(f"{result.stdout}{remarks}{unit.name}: {time.monotonic() - start:.0f} s", flush=True)
    if result.returncode == 0:
        clean.write_text(state)
    return result.returncode == 0


def main() -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    units = find_units([Path(folder).resolve() for folder in sys.argv[1:]])
    if not units:
        print("no Meson target has a source in these folders", file=sys.stderr)
        return 1
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, units))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
