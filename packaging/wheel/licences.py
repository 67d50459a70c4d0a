"""Gives the wheel the licence of everything in it that came from a Debian package."""

import re
import shutil
import subprocess
from pathlib import Path

# A file of each package that is in the wheel other than as a shared library.
HEADERS = [
    *("archive.h", "boost/config.hpp", "CLI/CLI.hpp", "expat.h", "fast_float/fast_float.h"),
    *("nlohmann/json.hpp", "valijson/schema.hpp"),
]
JARS = ["metrics-core", "slf4j-api", "snappy-java", "zookeeper"]
OTHERS = [
    "/usr/bin/bwrap",
    *(f"/usr/include/{name}" for name in HEADERS),
    *(f"/usr/share/java/{name}.jar" for name in JARS),
]
COMMON = Path("/usr/share/common-licenses")
PREFACE = """\
This wheel has parts of these packages. Each has a file here with its licence, which may refer to a
text in common-licenses. `apt-get source NAME=VERSION` gets its source code.

"""


def _ask_dpkg(*arguments: str) -> list[str]:
    return subprocess.check_output(["dpkg-query", *arguments], text=True).splitlines()


def add_licences(folder: Path, libraries: set[Path]) -> None:
    # By a pattern, because dpkg has some under /lib and others under /usr/lib.
    patterns = [f"*/{library.parent.name}/{library.name}" for library in libraries]
    packages = {line.partition(":")[0] for line in _ask_dpkg("--search", *patterns, *OTHERS)}
    (folder / COMMON.name).mkdir(parents=True)
    for package in packages:
        licence = Path("/usr/share/doc", package, "copyright").read_bytes()
        (folder / f"{package}.txt").write_bytes(licence)
        for name in re.findall(rf"{COMMON}/([\w.-]*\w)".encode(), licence):
            if (text := COMMON / name.decode()).exists():
                shutil.copy(text, folder / COMMON.name)
    form = "--showformat=${Package}: ${source:Package}=${source:Version}\n"
    sources = _ask_dpkg("--show", form, *packages)
    (folder / "README.txt").write_text(PREFACE + "\n".join(sources) + "\n")
