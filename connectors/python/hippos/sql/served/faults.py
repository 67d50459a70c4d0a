"""An exception as the node reports it: with the HTTP API's code, and often one of PostgreSQL's."""

import duckdb

from hippos import errors
from hippos.nodes import Json

_STATES: dict[type[Exception], str] = {
    duckdb.ParserException: "42601",
    duckdb.BinderException: "42000",
    duckdb.CatalogException: "42883",
    duckdb.ConversionException: "22P02",
    duckdb.OutOfRangeException: "22003",
    duckdb.InvalidInputException: "22000",
    duckdb.NotImplementedException: "0A000",
    duckdb.OutOfMemoryException: "53200",
}
_BY_PREFIX = {
    "Conversion Error": duckdb.ConversionException,
    "Out of Range Error": duckdb.OutOfRangeException,
    "Invalid Input Error": duckdb.InvalidInputException,
    "Out of Memory Error": duckdb.OutOfMemoryException,
    "IO Error": duckdb.IOException,
}


def kind_of(error: Exception) -> type[Exception]:
    """Arrow passes on a failure in mid-stream as an OSError with DuckDB's text."""
    return _BY_PREFIX.get(str(error).partition(":")[0], type(error))


def describe_fault(error: Exception, memory_bytes: int) -> Json:
    kind = kind_of(error)
    if isinstance(error, errors.Error):
        return {"code": errors.code_of(error), "message": str(error)}
    if kind in (duckdb.OutOfMemoryException, MemoryError):
        limit = f"the node's limit of {memory_bytes >> 20:,} MiB (sql-memory)"
        message = f"the query needs more memory than {limit}"
        return {"code": "invalid", "state": "53200", "message": message}
    if kind is RecursionError:
        return {"code": "invalid", "state": "54001", "message": "the query is nested too deeply"}
    if kind in _STATES:
        return {"code": "invalid", "state": _STATES[kind], "message": str(error)}
    if kind is duckdb.IOException or isinstance(error, OSError):
        return {"code": "io", "message": str(error)}
    return {"code": "invalid" if is_harmless(error) else "internal", "message": str(error)}


def is_harmless(error: Exception) -> bool:
    """Whether the worker can go on to other statements."""
    broken = (duckdb.FatalException, duckdb.InternalException, duckdb.OutOfMemoryException)
    kind = kind_of(error)
    return issubclass(kind, errors.Error | duckdb.Error) and not issubclass(kind, broken)
