"""Makes one jar of several, without their manifests, which name other jars of this system.

Usage: merge_jars.py OUTPUT JAR...
"""

import sys
from zipfile import ZipFile


def main(output: str, *jars: str) -> None:
    with ZipFile(output, "w") as merged:
        for path in jars:
            with ZipFile(path) as jar:
                for entry in jar.infolist():
                    if not entry.is_dir() and not entry.filename.startswith("META-INF/"):
                        merged.writestr(entry, jar.read(entry))


if __name__ == "__main__":
    main(*sys.argv[1:])
