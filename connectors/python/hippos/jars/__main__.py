"""Downloads a server's jars from Maven Central, once for each user, and prints its class path.

Usage: python -m hippos.jars SERVER. HH_MAVEN_URL names a mirror.
"""

import hashlib
import os
import sys
import tempfile
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from importlib.resources import files
from pathlib import Path

CENTRAL = "https://repo.maven.apache.org/maven2"
TIMEOUT_S = 60


def download(url: str, digest: str, jar: Path) -> None:
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_S) as reply:
            data = reply.read()
    except (OSError, HTTPException, ValueError) as error:
        sys.exit(f"hh: cannot download {url}: {error}; HH_MAVEN_URL names another repository")
    if hashlib.sha256(data).hexdigest() != digest:
        sys.exit(f"hh: {url} does not have the checksum that it should; it was not installed")
    # Under its name only once it is whole.
    with tempfile.NamedTemporaryFile(dir=jar.parent, delete=False) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).rename(jar)


def main(server: str) -> None:
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(cache).absolute() / "hungry-hippos/jars"
    repository = (os.environ.get("HH_MAVEN_URL") or CENTRAL).rstrip("/")
    lines = files("hippos.jars").joinpath(f"{server}.txt").read_text().splitlines()
    jars = {folder / Path(path).name: (digest, path) for digest, path in map(str.split, lines)}
    if missing := [jar for jar in jars if not jar.exists()]:
        print(f"downloading {len(missing)} jars of {server} to {folder}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor(4) as pool:
            urls = [f"{repository}/{jars[jar][1]}" for jar in missing]
            list(pool.map(download, urls, [jars[jar][0] for jar in missing], missing))
    print(*jars, sep=os.pathsep, end="")


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except OSError as error:
        sys.exit(f"hh: {error}")
