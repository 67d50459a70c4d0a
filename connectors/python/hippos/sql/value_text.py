"""SQL that gives a value the text that `hh scan` does; docs/reference/types.md has the rules."""

import json
import re
from typing import cast

from duckdb.sqltypes import DuckDBPyType

from hippos.sql.syntax import text_literal

_INTEGERS = {"tinyint", "smallint", "integer", "bigint", "hugeint"}
_EXACT_NUMBERS = _INTEGERS | {f"u{name}" for name in _INTEGERS} | {"decimal"}
_FLOATS = {"float", "double"}
_NESTED = {"list", "array", "struct", "map"}
NUMBERS = _EXACT_NUMBERS | _FLOATS

# Where a spreadsheet could see a formula begin. The full-width signs are the last four.
_FORMULA = '(^|[;\t\r\n])([ "]*[-=+@\uff1d\uff0b\uff0d\uff20])'
_DEFUSINGS = [(_FORMULA, r"\1'\2"), ("^([\t\r])", r"'\1")]


def as_text(value: str, kind: DuckDBPyType, depth: int = 0) -> str:
    """NULL stays NULL."""
    if kind.id in _NESTED:
        return f"if({value} IS NULL, NULL, {_nested(value, kind, depth)})"
    if kind.id == "date" or kind.id.startswith("timestamp"):
        return _moment(value, kind)
    if kind.id == "time":  # DuckDB drops a fraction's last zeros.
        text = f"{value}::VARCHAR"
        return f"if(contains({text}, '.'), rpad({text}, 15, '0'), {text})"
    if kind.id in _FLOATS:
        return f"replace({value}::VARCHAR, '-nan', 'nan')"
    if kind.id == "blob":  # DuckDB also escapes quotes.
        return rf"""replace(replace({value}::VARCHAR, '\x22', '"'), '\x27', '''')"""
    if kind.id == "decimal" and len({digits for _, digits in kind.children}) == 1:
        return rf"regexp_replace({value}::VARCHAR, '^(-?)\.', '\10.')"  # DuckDB writes .25.
    return f"{value}::VARCHAR"


def _moment(value: str, kind: DuckDBPyType) -> str:
    zone = "Z" if kind.id == "timestamp with time zone" else ""
    if zone:
        value = f"timezone('UTC', {value})"
    fraction = "%n" if kind.id == "timestamp_ns" else "%f"
    rest = "-%m-%d" if kind.id == "date" else f"-%m-%dT%H:%M:%S.{fraction}{zone}"
    iso = (
        f"if(year({value}) NOT BETWEEN 0 AND 9999, "
        f"printf('%+05d', year({value})) || strftime({value}, '{rest}'), "
        f"strftime({value}, '%Y{rest}'))"
    )
    return iso if kind.id == "date" else rf"regexp_replace({iso}, '\.0+(Z?)$', '\1')"


def as_json(value: str, kind: DuckDBPyType, depth: int = 0) -> str:
    if kind.id in _FLOATS:
        text = (
            f"""CASE WHEN isnan({value}) THEN '"NaN"' WHEN {value} = 'inf' THEN '"Infinity"' """
            f"""WHEN {value} = '-inf' THEN '"-Infinity"' ELSE {value}::VARCHAR END"""
        )
    elif kind.id in _EXACT_NUMBERS | _NESTED | {"boolean"}:
        text = as_text(value, kind, depth)
    elif kind.id == "union":
        text = f"to_json({value})::VARCHAR"
    else:
        text = f"to_json({as_text(value, kind)})::VARCHAR"
    return f"coalesce({text}, 'null')"


def _nested(value: str, kind: DuckDBPyType, depth: int) -> str:
    children = cast(list[tuple[str, DuckDBPyType]], kind.children)
    if kind.id == "struct":
        pieces = []
        for number, (name, child) in enumerate(children, 1):
            label = ("," if number > 1 else "{") + json.dumps(name, ensure_ascii=False) + ":"
            field = f"struct_extract_at({value}, {number})"
            pieces += [text_literal(label), as_json(field, child, depth)]
        return f"concat({', '.join(pieces)}, '}}')"
    item = f"hh_item_{depth}"
    if kind.id == "map":
        key = as_text(f"struct_extract_at({item}, 1)", children[0][1], depth + 1)
        entry = as_json(f"struct_extract_at({item}, 2)", children[1][1], depth + 1)
        value, text, ends = f"map_entries({value})", f"to_json({key}) || ':' || {entry}", "{}"
    else:
        text, ends = as_json(item, children[0][1], depth + 1), "[]"
    joined = f"list_aggregate(list_transform({value}, lambda {item}: {text}), 'string_agg', ',')"
    return f"concat('{ends[0]}', {joined}, '{ends[1]}')"


class Csv:
    def __init__(self, columns: int, spreadsheet: bool) -> None:
        self._spreadsheet = spreadsheet
        self._defusings = _DEFUSINGS if spreadsheet else []
        # With no comma in sight, a reader would take one of these for the delimiter.
        others = ";\t|" if spreadsheet or columns == 1 else ""
        self._needs_quotes = f'^$|^ | $|[",\r\n{others}]'

    def title(self, name: str) -> str:
        for pattern, replacement in self._defusings:
            name = re.sub(pattern, replacement, name)
        return '"' + name.replace('"', '""') + '"' if re.search(self._needs_quotes, name) else name

    def line(self, kinds: list[DuckDBPyType]) -> str:
        """A BLOB, since a binary value is written as its bytes."""
        columns = [(f"#{number}", kind) for number, kind in enumerate(kinds, 1)]
        if self._spreadsheet or all(kind.id != "blob" for kind in kinds):
            return f"encode({_joined([self._field(*column) for column in columns])})"
        # DuckDB searches and joins bytes only as escaped text, which casts back to them.
        needs_quotes = self._needs_quotes + r"|\\x0[AD]"
        if "\t" in self._needs_quotes:
            needs_quotes += r"|\\x09"
        fields = [
            _quoted(as_text(value, kind), needs_quotes)
            if kind.id == "blob"
            else f"encode({self._field(value, kind)})::VARCHAR"
            for value, kind in columns
        ]
        return f"{_joined(fields)}::BLOB"

    def _field(self, value: str, kind: DuckDBPyType) -> str:
        text = as_text(value, kind)
        if kind.id in _FLOATS and self._spreadsheet:
            return f"replace({text}, '-inf', '''-inf')"
        if kind.id in NUMBERS:
            return text
        for pattern, replacement in self._defusings:
            arguments = ", ".join(map(text_literal, (pattern, replacement, "g")))
            text = f"regexp_replace({text}, {arguments})"
        return _quoted(text, self._needs_quotes)


def _joined(fields: list[str]) -> str:
    return "concat(" + ", ',', ".join(fields) + ")"  # It takes NULL as empty.


def _quoted(text: str, needs_quotes: str) -> str:
    quoted = f"""'"' || replace({text}, '"', '""') || '"'"""
    return f"if(regexp_matches({text}, {text_literal(needs_quotes)}), {quoted}, {text})"
