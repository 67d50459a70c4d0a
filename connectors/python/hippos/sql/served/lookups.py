"""Recognises SELECT columns FROM table WHERE column = $1 [AND ...], which the node can then run
without us. This goes by the statement's form alone: see apps/node/sql/prepared_lookup.hpp."""

from hippos.acting import fold
from hippos.nodes import Json

_NO_CLAUSES = ("modifiers", "group_expressions", "group_sets", "having", "sample", "qualify")
_PLAIN_STAR = ("exclude_list", "replace_list", "columns", "qualified_exclude_list", "rename_list")


def lookup_form(tree: Json) -> Json | None:
    query = tree["statements"][0]["node"]
    if query["type"] != "SELECT_NODE" or any(query[clause] for clause in _NO_CLAUSES):
        return None
    table, where = query["from_table"], query["where_clause"]
    if query["cte_map"]["map"] or query["aggregate_handling"] != "STANDARD_HANDLING" or not where:
        return None
    if table["type"] != "BASE_TABLE" or any(
        table[part] for part in ("at_clause", "sample", "column_name_alias", "catalog_name")
    ):
        return None
    own_name = fold(table["alias"] or table["table_name"])
    conditions = where["children"] if where["type"] == "CONJUNCTION_AND" else [where]
    try:
        tests = [_test(condition, own_name) for condition in conditions]
        select = [_item(item, own_name) for item in query["select_list"]]
    except ValueError:
        return None
    form = {"table": table["table_name"], "select": select, "where": tests}
    form["parameters"] = max(test["parameter"] for test in tests) + 1
    return form | ({"project": table["schema_name"]} if table["schema_name"] else {})


def _column(node: Json, table: str) -> str:
    *qualifiers, name = node.get("column_names") or [None]
    if not isinstance(name, str) or [fold(each) for each in qualifiers] not in ([], [table]):
        raise ValueError
    return name


def _item(node: Json, table: str) -> Json | None:
    """None stands for all columns."""
    if node["type"] != "STAR":
        return {"column": _column(node, table), "alias": node["alias"]}
    if any(node[part] for part in _PLAIN_STAR) or fold(node["relation_name"]) not in ("", table):
        raise ValueError
    return None


def _test(node: Json, table: str) -> Json:
    if node["type"] != "COMPARE_EQUAL":
        raise ValueError
    column, value = sorted([node["left"], node["right"]], key=lambda side: side["class"])
    return {"column": _column(column, table), "parameter": int(value.get("identifier", "")) - 1}
