"""Read Hungry Hippos tables as Arrow streams, and query them with DuckDB."""

from typing import TYPE_CHECKING

from hippos.database import Database, Table, connect
from hippos.errors import (
    Conflict,
    Corrupt,
    Error,
    Forbidden,
    Invalid,
    NotFound,
    Unauthenticated,
    Unavailable,
)
from hippos.plan import ReadStats

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

__all__ = [
    "Conflict",
    "Corrupt",
    "Database",
    "Error",
    "Forbidden",
    "Invalid",
    "NotFound",
    "ReadStats",
    "Table",
    "Unauthenticated",
    "Unavailable",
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
