"""Publish Hungry Hippos tables, read them as Arrow streams, and query them with DuckDB."""

from typing import TYPE_CHECKING

from hippos.changes import Changed, Commit
from hippos.database import Database, connect
from hippos.errors import (
    CommitUnknown,
    Conflict,
    Corrupt,
    Error,
    Forbidden,
    Invalid,
    NotFound,
    Unauthenticated,
    Unavailable,
)
from hippos.files import File, Files
from hippos.metadata import Match, Metadata, TableMetadata
from hippos.plan import ReadStats
from hippos.publish.request import Published
from hippos.table import Table, Version
from hippos.table_scan import Scan
from hippos.vacuum import Leftover, Vacuumed, VacuumIncomplete

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

__version__ = "0.2.0"

__all__ = [
    "Changed",
    "Commit",
    "CommitUnknown",
    "Conflict",
    "Corrupt",
    "Database",
    "Error",
    "File",
    "Files",
    "Forbidden",
    "Invalid",
    "Leftover",
    "Match",
    "Metadata",
    "NotFound",
    "Published",
    "ReadStats",
    "Scan",
    "Table",
    "TableMetadata",
    "Unauthenticated",
    "Unavailable",
    "VacuumIncomplete",
    "Vacuumed",
    "Version",
    "connect",
    "spark_session",
]


def spark_session(**conf: object) -> "SparkSession":
    """Spark with the catalog `hh`, for the cluster that `connect()` finds.

    `conf` holds further Spark settings: `spark_session(**{"spark.master": "local[4]"})`.
    """
    # Not imported above, because `python -m hippos.spark` must be the first to load it.
    from hippos.spark import start_session

    return start_session(conf)
