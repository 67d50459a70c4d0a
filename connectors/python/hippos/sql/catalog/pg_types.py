"""PostgreSQL's types, and which of them each of DuckDB's is shown as."""

from typing import NamedTuple, cast

from duckdb.sqltypes import DuckDBPyType


class PgType(NamedTuple):
    oid: int
    array_oid: int
    name: str
    sql_name: str
    bytes: int  # -1 if they vary.
    category: str
    in_duckdb: str


TYPES = [
    PgType(16, 1000, "bool", "boolean", 1, "B", "BOOLEAN"),
    PgType(17, 1001, "bytea", "bytea", -1, "U", "BLOB"),
    PgType(18, 1002, "char", '"char"', 1, "Z", "VARCHAR"),
    PgType(19, 1003, "name", "name", 64, "S", "VARCHAR"),
    PgType(20, 1016, "int8", "bigint", 8, "N", "BIGINT"),
    PgType(21, 1005, "int2", "smallint", 2, "N", "SMALLINT"),
    PgType(23, 1007, "int4", "integer", 4, "N", "INTEGER"),
    PgType(25, 1009, "text", "text", -1, "S", "VARCHAR"),
    PgType(26, 1028, "oid", "oid", 4, "N", "BIGINT"),
    PgType(114, 199, "json", "json", -1, "U", "JSON"),
    PgType(700, 1021, "float4", "real", 4, "N", "FLOAT"),
    PgType(701, 1022, "float8", "double precision", 8, "N", "DOUBLE"),
    PgType(1042, 1014, "bpchar", "character", -1, "S", "VARCHAR"),
    PgType(1043, 1015, "varchar", "character varying", -1, "S", "VARCHAR"),
    PgType(1082, 1182, "date", "date", 4, "D", "DATE"),
    PgType(1083, 1183, "time", "time without time zone", 8, "D", "TIME"),
    PgType(1114, 1115, "timestamp", "timestamp without time zone", 8, "D", "TIMESTAMP"),
    PgType(1184, 1185, "timestamptz", "timestamp with time zone", 8, "D", "TIMESTAMPTZ"),
    PgType(1186, 1187, "interval", "interval", 16, "T", "INTERVAL"),
    PgType(1700, 1231, "numeric", "numeric", -1, "N", "DECIMAL"),
    PgType(2950, 2951, "uuid", "uuid", 16, "U", "UUID"),
    PgType(3802, 3807, "jsonb", "jsonb", -1, "U", "JSON"),
]
BY_NAME = {each.name: each for each in TYPES}

_FOR_DUCKDB = {
    "bool": ["boolean"],
    "bytea": ["blob"],
    "int4": ["tinyint", "smallint", "integer", "utinyint", "usmallint", "null"],
    "int8": ["bigint", "uinteger"],
    "numeric": ["decimal", "hugeint", "ubigint", "uhugeint"],
    "float4": ["float"],
    "float8": ["double"],
    "date": ["date"],
    "time": ["time"],
    "timestamp": ["timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"],
    "timestamptz": ["timestamp with time zone"],
    "interval": ["interval"],
    "uuid": ["uuid"],
    "json": ["list", "array", "struct", "map", "json"],
}
_BY_DUCKDB_ID = {kind: BY_NAME[name] for name, kinds in _FOR_DUCKDB.items() for kind in kinds}


def scalar_for(duckdb_id: str) -> PgType:
    return _BY_DUCKDB_ID.get(duckdb_id, BY_NAME["text"])


class Shown(NamedTuple):
    """A list of plain values is an array. Whatever else is nested is JSON."""

    type: PgType
    is_array: bool
    element: DuckDBPyType  # The type itself, unless it is an array.

    @property
    def oid(self) -> int:
        return self.type.array_oid if self.is_array else self.type.oid

    @property
    def digits(self) -> tuple[int, int] | None:
        if self.element.id != "decimal":
            return None
        precision, scale = (cast(int, count) for _, count in self.element.children)
        return precision, scale


def shown_as(kind: DuckDBPyType) -> Shown:
    if kind.id in ("list", "array"):
        element = cast(DuckDBPyType, kind.children[0][1])
        if (scalar := scalar_for(element.id)).name != "json":
            return Shown(scalar, True, element)
    return Shown(scalar_for("json" if str(kind) == "JSON" else kind.id), False, kind)
