"""Spark's settings for a cluster: as a running session, or printed by `hh spark-conf`."""

from __future__ import annotations

import atexit
import importlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from hippos import forks
from hippos._usage import CommandParser
from hippos.address import find_address
from hippos.errors import Error, Invalid

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

JAR = "hungry-hippos-spark.jar"
CATALOG = "spark.sql.catalog.hh"
CATALOG_CLASS = "io.hungryhippos.spark.HipposCatalog"
OPTIONS = ("url", "token", "token_file", "project", "ca_file")
EXTENSION = "io.hungryhippos.spark.HipposExtensions"
PACKAGE = Path(__file__).resolve().parent


def jar_and_build() -> tuple[Path, Path | None]:
    """The jar's place, and the script that builds it, which only a whole checkout has."""
    connectors = PACKAGE.parent.parent
    if (PACKAGE / JAR).is_file() or connectors.name != "connectors":
        return PACKAGE / JAR, None
    build = connectors.parent / "scripts/build-spark"
    return connectors / "spark/target" / JAR, build if build.is_file() else None


def find_jar() -> Path:
    """In a checkout, this also installs Spark and builds the jar, if they are missing or stale."""
    jar, build = jar_and_build()
    if build:
        if subprocess.run([build]).returncode != 0:
            raise Error(f"cannot build the Spark connector; run {build} to see why")
        importlib.invalidate_caches()
    elif not jar.is_file():
        raise Invalid(
            f"{JAR} is not in {jar.parent}; install again, with Maven at hand and without "
            "-Dspark=disabled"
        )
    return jar


def _tuning() -> dict[str, str]:
    lines = map(str.strip, (PACKAGE / "spark.properties").read_text().splitlines())
    pairs = (line.partition("=") for line in lines if line and not line.startswith("#"))
    return {name.strip(): value.strip() for name, _, value in pairs}


def settings(
    extra: Mapping[str, object], *, with_token: bool, jar: Path | None = None
) -> dict[str, str]:
    """`extra` replaces the connector's settings, but adds to its lists of jars and extensions.

    A token that is in a file is only referred to. Any other is left out, unless `with_token`.
    """
    given = {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in extra.items()
    }
    address = find_address(**{name: given.get(f"{CATALOG}.{name}") for name in OPTIONS})
    lists = {"spark.jars": (jar or find_jar()).as_uri(), "spark.sql.extensions": EXTENSION}
    for name, ours in lists.items():
        lists[name] = ",".join(dict.fromkeys(filter(None, [ours, *given.get(name, "").split(",")])))
    options = {
        "url": ",".join(address.urls),
        "token": address.token if with_token and not address.token_file else None,
        "token_file": address.token_file,
        "project": address.project,
        "ca_file": address.ca_file,
    }
    catalog = {CATALOG: CATALOG_CLASS}
    catalog |= {f"{CATALOG}.{name}": str(value) for name, value in options.items() if value}
    return catalog | _tuning() | given | lists


def as_properties(conf: Mapping[str, str]) -> str:
    escaped = {name: value.replace("\\", "\\\\") for name, value in conf.items()}
    return "".join(f"{name} {value}\n" for name, value in escaped.items())


def _check_same_caller(running: SparkSession, conf: Mapping[str, str]) -> None:
    """A catalog reads its settings once, so it would go on as the earlier user and project."""
    if running.conf.get(CATALOG, None) is None:
        return
    old = {name: running.conf.get(f"{CATALOG}.{name}", None) for name in OPTIONS}
    new = {name: conf.get(f"{CATALOG}.{name}") for name in OPTIONS}
    same_user = find_address(**old).token == find_address(**new).token
    if not same_user or new["project"] not in (None, old["project"]):
        raise Invalid(
            "Spark is already running with another token or project; stop() that session first, "
            "or add a second catalog"
        )


@cache
def _private_file(token: str, _owner: forks.Process) -> str:
    with forks.postponed:
        descriptor, path = tempfile.mkstemp(prefix="hippos-token-")
    atexit.register(forks.only_here(partial(Path(path).unlink, missing_ok=True)))
    with os.fdopen(descriptor, "w") as file:
        file.write(token)
    return path


def _move_tokens_to_files(conf: dict[str, str]) -> None:
    """No setting is safe: a context's go on the JVM's command line, which any user can read, and
    a session's go into the event log unredacted, with each job."""
    for catalog in [name for name, value in conf.items() if value == CATALOG_CLASS]:
        if token := conf.pop(f"{catalog}.token", None):
            conf[f"{catalog}.token_file"] = _private_file(token, forks.this_process())


def start_session(extra: Mapping[str, object]) -> SparkSession:
    conf = settings(extra, with_token=True)
    _move_tokens_to_files(conf)
    try:
        from pyspark import SparkConf, SparkContext
        from pyspark.errors import PySparkRuntimeError
        from pyspark.sql import SparkSession
    except ImportError as error:
        raise Invalid(f"{error}; run: pip install 'pyspark>=4.1,<4.2'") from None

    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    # Other connectors' tokens at least stay off the command line.
    public = [(name, value) for name, value in conf.items() if not name.endswith(".token")]
    context = SparkContext.getOrCreate(SparkConf().setAll(public))
    if EXTENSION not in context.getConf().get("spark.sql.extensions", ""):
        raise Invalid(
            "Spark is already running without the connector; call spark_session() first, "
            "or start Spark with the settings from `hh spark-conf`"
        )
    with suppress(PySparkRuntimeError):  # There is no session yet.
        _check_same_caller(SparkSession.active(), conf)
    builder = SparkSession.Builder()
    for name, value in conf.items():
        builder.config(name, value)
    return builder.getOrCreate()


def main() -> int:
    parser = CommandParser("spark-conf")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    try:
        conf = settings(
            {f"{CATALOG}.project": arguments.project} if arguments.project else {}, with_token=False
        )
    except (Error, OSError) as error:
        print(f"hh spark-conf: {error}", file=sys.stderr)
        return 1
    if f"{CATALOG}.token_file" not in conf:
        print(
            "note: these settings hold no token; set HH_TOKEN for Spark's driver", file=sys.stderr
        )
    if arguments.json:
        print(json.dumps(conf))
    else:
        print(as_properties(conf), end="")
    return 0


if __name__ == "__main__":
    sys.exit(main())
