"""What a peer's JSON must look like. Fields that are not listed here are left out."""

from typing import Any

from hippos.peers.fetch import PeerFault

COUNT = range(1 << 63)
ANYTHING = object

HIT = {
    "name": str,
    "table": str,
    "version": COUNT,
    "time": str,
    "rows": COUNT,
    "bytes": COUNT,
    "description": str,
    "tags": [str],
    "excerpt": str,
}
NOTES = {"description": str, "tags": [str], "data": ANYTHING, "schema": ANYTHING}
TABLE = {
    "version": COUNT,
    "rows": COUNT,
    "columns": [{"name": str, "type": str}],
    "keys": [str],
    "buckets": [COUNT],
    "sort_by": [str],
    "primary_key": [str],
    "order_column": str | None,
    "metadata": NOTES | {"columns": [NOTES | {"name": str}]},
}


def checked(value: Any, shape: Any, where: str = "answer") -> Any:
    if isinstance(shape, dict):
        if isinstance(value, dict):
            return {key: checked(value.get(key), each, key) for key, each in shape.items()}
    elif isinstance(shape, list):
        if isinstance(value, list):
            return [checked(item, shape[0], where) for item in value]
    elif isinstance(shape, range):
        if type(value) is int and value in shape:
            return value
    elif isinstance(value, shape):
        return value
    raise PeerFault(f'sent an unexpected "{where}"; check that it is a Hungry Hippos cluster')
