"""Pairs placeholders with `params`, and turns those into plain Python values.

filter_parameters.py and sql/parameters.py write the values as constants of their languages.
"""

import sys
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from hippos.errors import Invalid

Params = Sequence[Any] | Mapping[str, Any]

MAX_DEPTH = 32
MAX_INTEGER_BITS = 1024  # As the largest float has.


@dataclass(frozen=True)
class Constant:
    """A value that our own code has already written as SQL."""

    sql: str
    as_list: str | None = None  # If it has no type, and could also be meant as an array.


@dataclass(frozen=True)
class Parameter:
    label: str
    # None, or exactly a bool, int, float, Decimal, str, bytes, date, time, datetime or timedelta,
    # a Constant, or a list of such values. A subclass could write itself as any text.
    value: Any

    def refused(self, cause: str) -> Invalid:
        return Invalid(f"{self.label} {cause}")


def pair(names: Sequence[str | None], params: Params | None, owner: str) -> list[Parameter]:
    """One for each placeholder of the filter or query, where None stands for a `?`."""
    named = dict.fromkeys(name for name in names if name is not None)
    if named and None in names:
        raise Invalid(f"{owner} has both ? and $name; use one kind")
    if not isinstance(params, list | tuple | Mapping | None):
        raise Invalid(
            f"params takes a list for ? or a dictionary for $name, not a {type(params).__name__}"
        )
    if named or (isinstance(params, Mapping) and not names):
        if not isinstance(params, Mapping):
            raise Invalid(f"{owner} has ${next(iter(named))}, so params must be a dictionary")
        if missing := [name for name in named if name not in params]:
            raise Invalid(f"{owner} has ${missing[0]}, but params has no {missing[0]!r}")
        if unused := [name for name in params if name not in named]:
            raise Invalid(f"params has {unused[0]!r}, but {owner} has no ${unused[0]}")
        by_name = {name: _parameter(f"parameter ${name}", params[name]) for name in named}
        return [by_name[str(name)] for name in names]
    if isinstance(params, Mapping):
        raise Invalid(f"{owner} has ?, so params must be a list")
    values = params or ()
    if len(values) != len(names):
        raise Invalid(
            f"{owner} has {len(names)} ? outside quotes, but params has {len(values)} "
            f"value{'s' * (len(values) != 1)}"
        )
    return [_parameter(f"parameter {number}", value) for number, value in enumerate(values, 1)]


class _Unfit(Exception):
    """The message goes on from a parameter's label."""


def _parameter(label: str, value: object) -> Parameter:
    try:
        return Parameter(label, _plain(value, 0))
    except _Unfit as cause:
        raise Invalid(f"{label} {cause}") from None
    except OverflowError:
        raise Invalid(f"{label} is outside the years 1 to 9999") from None


def _is(value: object, module: str, kind: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], kind, ()))


def _plain(value: Any, depth: int) -> Any:
    value = _unwrapped(value)
    if value is None or isinstance(value, bool | Constant):
        return value
    if isinstance(value, int):
        if value.bit_length() > MAX_INTEGER_BITS:
            raise _Unfit("is larger than any number that a table holds")
        return int.__int__(value)
    if isinstance(value, float):
        return float.__float__(value)
    if isinstance(value, Decimal):
        return Decimal(value) if value.is_finite() else float("nan" if value.is_nan() else value)
    if isinstance(value, str):
        try:
            return str.encode(value).decode()
        except UnicodeEncodeError:
            raise _Unfit("is not valid Unicode; give other bytes as bytes") from None
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(memoryview(value))
    if isinstance(value, date | time | timedelta):
        return _plain_time(value)
    is_table = isinstance(value, Mapping) or hasattr(type(value), "columns")
    if isinstance(value, Sized) and isinstance(value, Iterable) and not is_table:
        if depth == MAX_DEPTH:
            raise _Unfit(f"has lists nested over {MAX_DEPTH} deep")
        return [_plain(item, depth + 1) for item in value]
    raise _Unfit(
        f"{'has' if depth else 'is'} a {type(value).__name__}; give None, a bool, a number, text, "
        "bytes, a date, a time or a datetime, or a list of those"
    )


def _unwrapped(value: Any) -> Any:
    """Python's own value for a scalar of NumPy, pandas or Arrow."""
    if _is(value, "pyarrow", "Scalar"):
        value = value.as_py()
    if _is(value, "numpy", "ndarray") and value.ndim == 0:
        value = value[()]
    if _is(value, "numpy", "datetime64") or _is(value, "numpy", "timedelta64"):
        return _from_numpy_time(value)
    if _is(value, "numpy", "generic"):
        return value.item()
    pandas = sys.modules.get("pandas")
    missing = (getattr(pandas, name, None) for name in ("NA", "NaT"))
    return None if any(value is each for each in missing) else value


_TOO_FINE = "has a fraction of a microsecond, which no column holds; round it"


def _from_numpy_time(value: Any) -> Any:
    if sys.modules["numpy"].isnat(value):
        return None
    if isinstance(value.item(), int):  # NumPy's answer when Python's types cannot hold it.
        unit, _ = sys.modules["numpy"].datetime_data(value.dtype)
        if unit not in ("ns", "ps", "fs", "as"):
            raise _Unfit(f"is {value}, which Python's datetime and timedelta cannot hold")
        coarse = value.astype(f"{value.dtype.kind}8[us]")
        if coarse != value:
            raise _Unfit(_TOO_FINE)
        value = coarse
    return value.item()


def _plain_time(value: date | time | timedelta) -> date | time | timedelta:
    if getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0):
        raise _Unfit(_TOO_FINE)
    if isinstance(value, timedelta):
        return timedelta(value.days, value.seconds, value.microseconds)
    if isinstance(value, time):
        if value.tzinfo:
            raise _Unfit("is a time of day with a zone, which no column holds; leave the zone out")
        return time(value.hour, value.minute, value.second, value.microsecond)
    if not date.min.year <= value.year <= date.max.year:  # pandas has more.
        raise OverflowError
    day = date(value.year, value.month, value.day)
    if not isinstance(value, datetime):
        return day
    moment = datetime.combine(day, value.time())
    offset = value.utcoffset()
    return moment if offset is None else (moment - offset).replace(tzinfo=UTC)


def time_constant(value: date | time) -> str:
    """Filters and SQL write these alike."""
    if isinstance(value, datetime):
        return f"{'TIMESTAMPTZ' if value.tzinfo else 'TIMESTAMP'} '{value.isoformat(' ')}'"
    return f"{'DATE' if isinstance(value, date) else 'TIME'} '{value.isoformat()}'"


def text_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
