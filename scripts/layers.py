"""Fails if an include points the wrong way, or on what awaits.py finds. Every build runs it.

Usage: layers.py ROOT STAMP DEPFILE LAYER...
A layer is a folder, or several with commas that may not include each other. The lowest is first.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from awaits import miscompiled_awaits

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')
SOURCES = {".cpp", ".hpp"}
# Libraries that one layer keeps to itself.
PRIVATE = {"caf": "actors", "librdkafka": "runtime/net/kafka", "zookeeper": "runtime/net/zookeeper"}
NEVER_INCLUDED = {".", "..", "bench", "examples", "test"}


class Layers:
    def __init__(self, layers: list[str]) -> None:
        self.heights = {
            folder: height for height, layer in enumerate(layers) for folder in layer.split(",")
        }
        self.tops = {folder.partition("/")[0] for folder in self.heights}

    def folder_of(self, path: str) -> str | None:
        above = (folder for folder in self.heights if path.startswith(folder + "/"))
        return max(above, key=len, default=None)

    def fault(self, own: str, header: str) -> str | None:
        top = header.partition("/")[0]
        if PRIVATE.get(top, own) != own:
            return f"only {PRIVATE[top]} may include {header}"
        if top in NEVER_INCLUDED or "/../" in header:
            return f"{header} is in no layer; name headers by their path from the root"
        other = self.folder_of(header) or self.folder_of("include/" + header)
        if other is None:
            return f"{header} is in no layer" if top in self.tops else None
        if other != own and self.heights[other] >= self.heights[own]:
            return f"{own} may not include {header}, since {other} is not below it"
        return None

    def faults(self, root: Path, source: Path) -> Iterator[str]:
        name = source.relative_to(root).as_posix()
        own = self.folder_of(name)
        if own is None:
            yield f"{name}: its folder is in no layer; add it to meson.build"
            return
        text = source.read_text("utf-8")
        for number, reason in miscompiled_awaits(text):
            yield f"{name}:{number}: {reason}"
        for number, line in enumerate(text.splitlines(), 1):
            if (include := INCLUDE.match(line)) and (fault := self.fault(own, include[1])):
                yield f"{name}:{number}: {fault}"


def main() -> int:
    root, stamp, depfile = map(Path, sys.argv[1:4])
    layers = Layers(sys.argv[4:])
    paths = sorted(path for top in layers.tops for path in (root / top).rglob("*"))
    sources = [path for path in paths if path.suffix in SOURCES and path.is_file()]
    faults = [fault for source in sources for fault in layers.faults(root, source)]
    if faults:
        print(*faults, sep="\n", file=sys.stderr)
        return 1
    # With the folders, so that a new file is noticed.
    read = [*sources, *(path for path in paths if path.is_dir())]
    needs = " ".join(str(path).replace(" ", "\\ ") for path in read)
    depfile.write_text(f"{stamp}: {needs}\n")
    stamp.touch()
    return 0


if __name__ == "__main__":
    sys.exit(main())
