"""Writes the C++ that puts the console and the OpenAPI description into hh-actor-node.

Usage: embed.py OUTPUT DEPFILE FILE_OR_FOLDER...
"""

import sys
from pathlib import Path

SERVED = {".css", ".html", ".js", ".json", ".svg"}


def entry(path: Path) -> str:
    data = path.read_bytes()
    lines = (data[start : start + 64] for start in range(0, len(data) + 1, 64))
    literal = "\n".join('"' + "".join(f"\\{byte:o}" for byte in line) + '"' for line in lines)
    return f'{{"{path.name}", {{{literal}, {len(data)}}}}},\n'


def main() -> None:
    output, depfile, *sources = map(Path, sys.argv[1:])
    listed = (sorted(source.iterdir()) if source.is_dir() else [source] for source in sources)
    files = [path for paths in listed for path in paths if path.suffix in SERVED]
    output.write_text(
        '#include "apps/node/api/embedded_files.hpp"\n'
        "const hh::EmbeddedFiles& hh::embedded_files() {\n"
        f"static const EmbeddedFiles files{{\n{''.join(map(entry, files))}}};\n"
        "return files;\n}\n"
    )
    # With the folders, so that a new file is noticed.
    needs = " ".join(str(path).replace(" ", "\\ ") for path in [*sources, *files])
    depfile.write_text(f"{output}: {needs}\n")


if __name__ == "__main__":
    main()
