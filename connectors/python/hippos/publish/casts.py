"""Changes an array's type only if every value stays what it was."""

import datetime

import pyarrow as pa
import pyarrow.compute as pc

from hippos.arrow_types import type_name
from hippos.errors import Invalid
from hippos.publish.names import NameIndex
from hippos.publish.nesting import inner_arrays, inner_fields, with_inner_arrays, with_inner_types

_PLAIN = {
    pa.large_string(): pa.string(),
    pa.string_view(): pa.string(),
    pa.large_binary(): pa.binary(),
    pa.binary_view(): pa.binary(),
}
_EXTENSIONS_THAT_ARE_THEIR_STORAGE = ("arrow.json", "arrow.uuid")

_EPOCH = datetime.date(1970, 1, 1)
_DAYS = range((datetime.date.min - _EPOCH).days, (datetime.date.max - _EPOCH).days + 1)
_MICROSECONDS_A_DAY = 86_400_000_000


def _without_encoding(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return _without_encoding(kind.value_type)
    if getattr(kind, "extension_name", None) in _EXTENSIONS_THAT_ARE_THEIR_STORAGE:
        return _without_encoding(kind.storage_type)
    if fields := inner_fields(kind):
        return with_inner_types(kind, [_without_encoding(field.type) for field in fields])
    return pa.binary() if pa.types.is_fixed_size_binary(kind) else _PLAIN.get(kind, kind)


def plain_type(field: pa.Field) -> pa.DataType:
    """The type of the same values with no dictionary, runs, views or wide offsets."""
    kind = _without_encoding(field.type)
    unregistered = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    if extension := getattr(kind, "extension_name", unregistered):
        raise Invalid(
            f"column {field.name!r} is {extension}: a type that tables cannot hold; "
            "convert it, or leave it out"
        )
    for inner in inner_fields(field.type) or inner_fields(kind):
        plain_type(inner.with_name(f"{field.name}.{inner.name}"))
    return kind


def make_plain(array: pa.Array) -> pa.Array:
    kind = _without_encoding(array.type)
    if array.type == kind:
        return array
    if pa.types.is_dictionary(array.type):
        values = array.dictionary
        if values.type in (pa.string_view(), pa.binary_view()):  # Arrow cannot take from views.
            values = values.cast(pa.large_binary())
        return make_plain(values.take(array.indices)).cast(kind)
    if pa.types.is_run_end_encoded(array.type):
        return make_plain(pc.run_end_decode(array))
    if isinstance(array, pa.ExtensionArray):
        return make_plain(array.storage)
    if inner_fields(kind):
        return with_inner_arrays(array, kind, [make_plain(each) for each in inner_arrays(array)])
    # A slice keeps its offsets, which may be past 2 GiB. A copy's start at 0.
    return pa.concat_arrays([array]).cast(kind)


def _family(kind: pa.DataType) -> object:
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return "number"
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return "time"
    if pa.types.is_time(kind):
        return "time of day"
    return "bytes" if kind in (pa.string(), pa.binary()) else kind


def _cast_number(array: pa.Array, kind: pa.DataType) -> pa.Array:
    kinds = (array.type, kind)
    if any(map(pa.types.is_decimal, kinds)) and not all(map(pa.types.is_decimal, kinds)):
        # A float means its shortest text: 0.1 is the decimal 0.10. And Arrow would refuse an
        # integer by its type's width, not by its value.
        if any(map(pa.types.is_floating, kinds)):
            array = array.cast(pa.string())
        elif pa.types.is_integer(array.type):
            array = array.cast(pa.decimal128(20, 0))
    return array.cast(kind, safe=not pa.types.is_floating(kind))


def _same(one: pa.Array, other: pa.Array) -> bool:
    if not pa.types.is_floating(one.type):
        return bool(one.equals(other))
    same = pc.or_(pc.equal(one, other), pc.and_(pc.is_nan(one), pc.is_nan(other)))
    return bool(pc.all(same, min_count=0).as_py())


def _in_calendar(array: pa.Array) -> bool:
    is_date = array.type == pa.date32()
    bounds = pc.min_max(array.view(pa.int32() if is_date else pa.int64())).as_py().values()
    a_day = 1 if is_date else _MICROSECONDS_A_DAY
    return all(bound is None or bound // a_day in _DAYS for bound in bounds)


def _try_cast(array: pa.Array, kind: pa.DataType) -> pa.Array | None:
    family = _family(kind)
    cast = _cast_number if family == "number" else pa.Array.cast
    try:
        result = array if array.type == kind else cast(array, kind)
        # Some of Arrow's safe casts round or cut, so the way back is checked.
        if result is not array and not _same(array, cast(result, array.type)):
            return None
        result.validate(full=True)  # UTF-8, and decimals' digits.
    except pa.ArrowInvalid:
        return None
    return result if family != "time" or _in_calendar(result) else None


def _first_misfit(array: pa.Array, kind: pa.DataType) -> str:
    while len(array) > 1:
        half = len(array) // 2
        array = array[:half] if _try_cast(array[:half], kind) is None else array[half:]
    if _family(array.type) == "bytes":
        return f"{array.cast(pa.binary())[0].as_py()[:60]!r} (not UTF-8)"
    try:
        return str(array.cast(pa.string())[0].as_py())
    except pa.ArrowException:
        return "a value"


def _inner_values(array: pa.Array, field: pa.Field) -> list[pa.Array] | None:
    """The input for each inner field of a nested column, or None if it has another shape."""
    given, kind = array.type, field.type
    if pa.types.is_struct(given) and pa.types.is_struct(kind):
        names = NameIndex(kind.names, f"column {field.name!r}", "field")
        found = dict(zip(map(names.find, given.names), inner_arrays(array), strict=True))
        if len(found) < len(given):
            raise Invalid(f"two fields of column {field.name!r} match the same one; rename one")
        # Rows made from dictionaries have no field for a key that they all lack.
        return [found.get(place, pa.nulls(len(array))) for place in range(len(kind))]
    if given.id == kind.id:
        return inner_arrays(array)
    if pa.types.is_map(kind) and pa.types.is_list(given):  # As Polars holds a map.
        [entries] = inner_arrays(array)
        if pa.types.is_struct(entries.type) and entries.type.names == ["key", "value"]:
            return inner_arrays(entries)
    return None


def _cast_nested(array: pa.Array, field: pa.Field, values: list[pa.Array]) -> pa.Array:
    if pa.types.is_map(field.type) and values[0].null_count:
        raise Invalid(f"column {field.name!r} has a NULL key, which a map cannot hold")
    fields = [each.with_name(f"{field.name}.{each.name}") for each in inner_fields(field.type)]
    return with_inner_arrays(array, field.type, list(map(cast_exactly, values, fields)))


def cast_exactly(array: pa.Array, field: pa.Field) -> pa.Array:
    """`array` is plain, and `field` is a table's column."""
    kind = field.type
    if array.null_count == len(array):
        return pa.nulls(len(array), kind)
    if inner_fields(kind) and (values := _inner_values(array, field)):
        return _cast_nested(array, field, values)
    has_zone = bool(getattr(array.type, "tz", None))
    if _family(array.type) != _family(kind) or (has_zone and not getattr(kind, "tz", None)):
        raise Invalid(
            f"column {field.name!r} is {type_name(array.type)} in the input and {type_name(kind)} "
            "in the table; convert it first. In a new table or an overwrite, types= gives its type"
        )
    if array.type == pa.float16():
        array = array.cast(pa.float32())
    if has_zone:
        array = array.view(pa.timestamp(array.type.unit, "UTC"))
    if (result := _try_cast(array, kind)) is not None:
        return result
    limits = " (tables hold whole microseconds in years 1 to 9999)"
    raise Invalid(
        f"column {field.name!r} has {_first_misfit(array, kind)}, which {type_name(kind)} cannot "
        f"hold exactly{limits if _family(kind) == 'time' else ''}; round or convert it first"
    )
