"""A PostgreSQL client's parameters, in text or binary form, as constants of DuckDB's."""

import re
import struct
import uuid
from collections.abc import Callable
from decimal import Decimal, InvalidOperation

from hippos.errors import Invalid
from hippos.parameters import Constant, Parameter
from hippos.sql.catalog.pg_types import BY_NAME, TYPES, PgType
from hippos.sql.parameters import constant
from hippos.sql.syntax import replaced, tokens

UNTYPED = (0, 705)

_BY_OID = {each.oid: each for each in TYPES}
_BY_ARRAY_OID = {each.array_oid: each for each in TYPES}
_ARRAY_ITEM = r'\s*(?:"((?:[^"\\]|\\.)*)"|([^,"{}\s](?:[^,"{}]*[^,"{}\s])?))\s*'
_ARRAY = re.compile(rf"\{{(?:{_ARRAY_ITEM}(?:,{_ARRAY_ITEM})*+)?\}}", re.DOTALL)
_HEX = re.compile(r"'\\x[0-9a-fA-F]*'")
_SPECIAL_NUMERICS = {0xC000: "NaN", 0xD000: "Infinity", 0xF000: "-Infinity"}


def as_constant(number: int, oid: int, is_binary: bool, data: bytes | None) -> Constant:
    label = Parameter(f"parameter ${number}", None)
    is_array = oid in _BY_ARRAY_OID
    kind = BY_NAME["text"] if oid in UNTYPED else _BY_ARRAY_OID.get(oid) or _BY_OID.get(oid)
    if kind is None:
        raise label.refused(f"has the type {oid}, which is not supported; send it as text")
    try:
        if data is None:
            return Constant(
                "NULL" if oid in UNTYPED else f"NULL::{kind.in_duckdb}{'[]' * is_array}"
            )
        if is_array:
            items = _binary_items(data) if is_binary else _text_items(data.decode())
            return Constant(_array(items, kind, is_binary, label))
        sql = _scalar(data, kind, is_binary, label)
        if oid in UNTYPED and _ARRAY.fullmatch(data.decode()):
            return Constant(sql, _array(_text_items(data.decode()), kind, False, label))
        return Constant(sql)
    except (ValueError, IndexError, struct.error, InvalidOperation):
        raise label.refused(f"is not a valid {kind.sql_name}{'[]' * is_array}") from None


def with_hex_bytes(query: str) -> str:
    """psycopg2 writes bytes into a query as '\\x4142'::bytea, of which DuckDB decodes one pair."""
    if "bytea" not in query.lower():
        return query
    words = tokens(query)
    edits = [
        (value.start, value.end, f"from_hex('{value.text[3:]})")
        for value, cast, kind in zip(words, words[1:], words[2:], strict=False)
        if cast.word in ("::", "as") and kind.word == "bytea" and _HEX.fullmatch(value.text)
    ]
    return replaced(query, edits)


def _cast(sql: str, kind: PgType) -> str:
    """Text gets no cast, so that it takes the type of what it is compared with."""
    return sql if kind.in_duckdb == "VARCHAR" else f"({sql})::{kind.in_duckdb}"


def _array(items: list[bytes | None], kind: PgType, is_binary: bool, label: Parameter) -> str:
    values = ["NULL" if each is None else _scalar(each, kind, is_binary, label) for each in items]
    return f"[{', '.join(values)}]" if values else f"[]::{kind.in_duckdb}[]"


def _text_items(text: str) -> list[bytes | None]:
    if not _ARRAY.fullmatch(text):
        raise Invalid("an array parameter must have one dimension, as in {1,2}")
    items = (each.groups() for each in re.finditer(_ARRAY_ITEM, text[1:-1], re.DOTALL))
    return [
        (None if bare.upper() == "NULL" else bare.encode())
        if bare
        else re.sub(r"\\(.)", r"\1", quoted, flags=re.DOTALL).encode()
        for quoted, bare in items
    ]


def _binary_items(data: bytes) -> list[bytes | None]:
    [dimensions] = struct.unpack_from("!i", data)
    if dimensions > 1:
        raise Invalid("an array parameter must have one dimension")
    items: list[bytes | None] = []
    at = 12 + 8 * dimensions
    while at < len(data):
        [size] = struct.unpack_from("!i", data, at)
        at += 4 + max(size, 0)
        items.append(None if size < 0 else data[at - size : at])
    return items


def _scalar(data: bytes, kind: PgType, is_binary: bool, label: Parameter) -> str:
    if kind.name == "numeric":
        value = _numeric(data) if is_binary else Decimal(data.decode())
        return constant(value if value.is_finite() else float(value), label)
    if kind.name == "bytea":
        is_hex = not is_binary and data.startswith(b"\\x")
        return constant(bytes.fromhex(data[2:].decode()) if is_hex else data, label)
    if is_binary and kind.name in _BINARY:
        return _cast(_BINARY[kind.name](data), kind)
    text = data[1:] if is_binary and kind.name == "jsonb" else data  # After its version.
    return _cast(constant(text.decode(), label), kind)


def _numeric(data: bytes) -> Decimal:
    count, weight, sign, scale = struct.unpack_from("!HhHH", data)
    if sign in _SPECIAL_NUMERICS:
        return Decimal(_SPECIAL_NUMERICS[sign])
    digits = "".join(f"{each:04}" for each in struct.unpack(f"!{count}H", data[8:])) or "0"
    value = Decimal(f"{'-' if sign else ''}{digits}E{4 * (weight + 1 - count)}")
    return Decimal(f"{value:.{scale}f}")


def _number(layout: str) -> Callable[[bytes], str]:
    return lambda data: f"'{struct.unpack(layout, data)[0]!r}'"


def _since_2000(layout: str, template: str) -> Callable[[bytes], str]:
    def write(data: bytes) -> str:
        [count] = struct.unpack(layout, data)
        if abs(count) >= (1 << 8 * len(data) - 1) - 1:
            return "'infinity'" if count > 0 else "'-infinity'"
        return template.format(count)

    return write


_MICROS_TO_2000 = 946_684_800_000_000
_BINARY: dict[str, Callable[[bytes], str]] = {
    "bool": _number("!?"),
    "int2": _number("!h"),
    "int4": _number("!i"),
    "int8": _number("!q"),
    "oid": _number("!I"),
    "float4": _number("!f"),
    "float8": _number("!d"),
    "date": _since_2000("!i", "DATE '2000-01-01' + ({})"),
    "time": _since_2000("!q", "TIME '00:00' + to_microseconds({})"),
    "timestamp": _since_2000("!q", f"make_timestamp({_MICROS_TO_2000} + ({{}}))"),
    "timestamptz": _since_2000("!q", f"make_timestamptz({_MICROS_TO_2000} + ({{}}))"),
    "interval": lambda data: "to_microseconds({}) + to_days({}) + to_months({})".format(
        *struct.unpack("!qii", data)
    ),
    "uuid": lambda data: f"'{uuid.UUID(bytes=data)}'",
}
