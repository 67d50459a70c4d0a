"""Read Hungry Hippos tables as Arrow streams, and query them with DuckDB."""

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
]
