"""What a query on a node may not use, nor a view, which runs in other users' processes too. Either
is a single SELECT, so it can reach beyond its tables only through a function, or through a name
that DuckDB resolves by itself."""

import re

from hippos.acting import fold
from hippos.errors import Forbidden
from hippos.nodes import Json
from hippos.sql.parameters import TABLE_FUNCTIONS_OF_VALUES
from hippos.sql.syntax import TableReference, objects

_TABLE_FUNCTIONS = TABLE_FUNCTIONS_OF_VALUES | {"pg_get_keywords", "repeat", "repeat_row"}
# They bind a query that is given as text, or leave something behind for the next user's.
_FUNCTIONS = {"json_serialize_plan", "setseed", "write_log"}
# Ours have these names, and hide DuckDB's unless the call names a schema.
_HIDDEN_FUNCTIONS = {"current_setting", "pg_get_viewdef", "pg_get_constraintdef"}
_DUCKDBS_OWN = re.compile("(duckdb|sqlite|pragma|pg)_")


def outside_functions(tree: Json) -> list[str]:
    found = []
    for node in objects(tree):
        name = fold(node.get("function_name", ""))
        if name in _FUNCTIONS or (name in _HIDDEN_FUNCTIONS and node["schema"]):
            found.append(name)
        if node.get("type") == "TABLE_FUNCTION":
            name = fold(node["function"].get("function_name", ""))
            found += [] if name in _TABLE_FUNCTIONS else [name]
    return found


def check_query(tree: Json) -> None:
    if names := outside_functions(tree):
        raise Forbidden(
            f"{names[0]}() cannot be used in a view or on a node, where SQL sees only tables"
        )


def check_other_name(reference: TableReference) -> None:
    if "." in reference.table or _DUCKDBS_OWN.match(fold(reference.table)):
        raise Forbidden(
            f"{reference.table!r} is no table of your project, and a view or a node reads no other"
        )
