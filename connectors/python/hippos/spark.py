"""Spark's settings for a cluster: as a running session, or printed by `hh spark-conf`."""

from __future__ import annotations

import argparse
import importlib
import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from hippos.address import find_address
from hippos.errors import Error, Invalid

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

JAR = "hungry-hippos-spark.jar"
CATALOG = "spark.sql.catalog.hh"
EXTENSION = "io.hungryhippos.spark.HipposExtensions"
PACKAGE = Path(__file__).resolve().parent


def find_jar() -> Path:
    """In a checkout, this also installs Spark and builds the jar, if they are missing or stale."""
    if (PACKAGE / JAR).is_file():
        return PACKAGE / JAR
    connectors = PACKAGE.parent.parent
    build = connectors.parent / "scripts/build-spark"
    if connectors.name != "connectors" or not build.is_file():
        raise Invalid(
            f"the Spark connector is missing; run scripts/build-spark in a checkout, "
            f"and copy connectors/spark/target/{JAR} to {PACKAGE}"
        )
    if subprocess.run([build]).returncode != 0:
        raise Error(f"cannot build the Spark connector; run {build} to see why")
    importlib.invalidate_caches()
    return connectors / "spark/target" / JAR


def _tuning() -> dict[str, str]:
    lines = map(str.strip, (PACKAGE / "spark.properties").read_text().splitlines())
    pairs = (line.partition("=") for line in lines if line and not line.startswith("#"))
    return {name.strip(): value.strip() for name, _, value in pairs}


def settings(extra: Mapping[str, object]) -> dict[str, str]:
    """`extra` replaces the connector's settings, but adds to its lists of jars and extensions."""
    given = {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in extra.items()
    }
    address = find_address(*(given.get(f"{CATALOG}.{n}") for n in ("url", "token", "project")))
    lists = {"spark.jars": find_jar().as_uri(), "spark.sql.extensions": EXTENSION}
    for name, ours in lists.items():
        lists[name] = ",".join(dict.fromkeys(filter(None, [ours, *given.get(name, "").split(",")])))
    catalog = {
        CATALOG: "io.hungryhippos.spark.HipposCatalog",
        f"{CATALOG}.url": ",".join(address.urls),
        f"{CATALOG}.token": address.token,
        f"{CATALOG}.project": address.project,
    }
    return catalog | _tuning() | given | lists


def start_session(extra: Mapping[str, object]) -> SparkSession:
    conf = settings(extra)
    try:
        from pyspark import SparkConf, SparkContext
        from pyspark.sql import SparkSession
    except ImportError as error:
        raise Invalid(f"{error}; run: pip install 'pyspark>=4.1,<4.2'") from None

    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    # A context's settings go on the JVM's command line, which any user can read. A session's don't.
    public = [(name, value) for name, value in conf.items() if not name.endswith(".token")]
    context = SparkContext.getOrCreate(SparkConf().setAll(public))
    if EXTENSION not in context.getConf().get("spark.sql.extensions", ""):
        raise Invalid(
            "Spark is already running without the connector; call spark_session() first, "
            "or start Spark with the settings from `hh spark-conf`"
        )
    builder = SparkSession.Builder()
    for name, value in conf.items():
        builder.config(name, value)
    return builder.getOrCreate()


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="hh spark-conf",
        description="Prints the settings that give Spark the catalog `hh`, in the format of "
        "spark-defaults.conf. They include your token, so keep them private.",
        allow_abbrev=False,
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    arguments = parser.parse_args()
    try:
        conf = settings({})
    except (Error, OSError) as error:
        print(f"hh spark-conf: {error}", file=sys.stderr)
        return 1
    if arguments.json:
        print(json.dumps(conf))
    else:
        for name, value in conf.items():
            print(name, value.replace("\\", "\\\\"))
    return 0


if __name__ == "__main__":
    sys.exit(main())
