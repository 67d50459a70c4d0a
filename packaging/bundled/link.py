"""Finds libraries in a Python package, and links them into the folder where the programs look.

Usage: link.py FOLDER PACKAGE PATTERN...
Prints the path of the file that each pattern matches, among those that pip has installed.
"""

import sys
from importlib.metadata import files
from pathlib import Path


def link(place: Path, target: Path) -> None:
    if place.resolve() != target.resolve():
        place.unlink(missing_ok=True)
        place.symlink_to(target)


def main() -> None:
    folder, package, *patterns = sys.argv[1:]
    libraries = Path(folder)
    libraries.mkdir(parents=True, exist_ok=True)
    for pattern in patterns:
        [found] = [Path(file.locate()) for file in files(package) or [] if file.match(pattern)]
        if found.name.startswith("lib"):
            link(libraries / found.name, found)
        if (headers := found.parent / "include").is_dir():
            link(libraries / "include", headers)
        print(found)


if __name__ == "__main__":
    main()
