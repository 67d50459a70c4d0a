"""What a publish takes and returns."""

import operator
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypedDict

from hippos.errors import Invalid
from hippos.nodes import Json


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class LazyFrame(Protocol):
    def collect_batches(self) -> Any: ...


FilePath = str | os.PathLike[str]
Frame = ArrowStream | LazyFrame
Data = FilePath | Iterable[FilePath] | Frame | Iterable[Frame]


class FileOptions(TypedDict, total=False):
    """The input flags of `hh publish`. What is not given is detected."""

    all_text: bool
    delimiter: str
    no_quotes: bool
    skip_lines: int
    skip_blank_lines: bool
    header: bool
    columns: Sequence[str]
    encoding: str
    date_format: str
    decimal_mark: str
    null: str | Sequence[str]
    rejects: FilePath
    chunk_size: int | str
    escapes: str
    records: str
    sheet: str


def as_list(one_or_many: Any) -> list[Any]:
    many = isinstance(one_or_many, Iterable) and not isinstance(one_or_many, str)
    return list(one_or_many) if many else [] if one_or_many is None else [one_or_many]


def _positive(name: str, value: Any) -> int:
    if not hasattr(value, "__index__") or value < 1:
        raise Invalid(f"{name} takes a whole number above 0, not {value!r}")
    return operator.index(value)


@dataclass
class Request:
    table: str
    shard_by: list[str] = field(default_factory=list)
    buckets: list[int] = field(default_factory=list)
    replicas: int | None = None
    sharding: str | None = None
    shard_like: dict[str, str] = field(default_factory=dict)
    sort_by: list[str] = field(default_factory=list)
    primary_key: list[str] = field(default_factory=list)
    order_column: str | None = None
    id: str | None = None
    overwrite: bool = False
    replace_where: str | None = None
    if_version: int | None = None
    dry_run: bool = False
    add_columns: bool = False
    types: dict[str, str] = field(default_factory=dict)
    slice_size: int | None = None

    def __post_init__(self) -> None:
        self.buckets = [_positive("buckets", count) for count in self.buckets]
        if self.replicas is not None:
            self.replicas = _positive("replicas", self.replicas)
        if self.slice_size is not None:
            self.slice_size = _positive("slice_size", self.slice_size)
        if self.sharding not in (None, "hash", "frequency"):
            raise Invalid(f"sharding is 'hash' or 'frequency', not {self.sharding!r}")
        for name in ("id", "replace_where", "order_column"):
            given = getattr(self, name)
            if given is not None and not (isinstance(given, str) and given):
                raise Invalid(f"{name} takes some text, not {given!r}")
        if self.overwrite and self.replace_where:
            raise Invalid("give overwrite or replace_where, not both")
        for name, texts in [
            ("shard_by", self.shard_by),
            ("sort_by", self.sort_by),
            ("primary_key", self.primary_key),
            ("shard_like", [*self.shard_like, *self.shard_like.values()]),
            ("types", [*self.types, *self.types.values()]),
        ]:
            for text in texts:
                if not isinstance(text, str):
                    raise Invalid(f"{name} takes names as text, not {text!r}")


@dataclass(frozen=True)
class Published:
    """One commit. `rows`, `parts` and `bytes` are what it added, the last in one replica.

    A dry run counts only rows, and its `version` is 0.
    """

    table: str
    version: int
    rows: int
    parts: int
    bytes: int
    created: bool
    already_published: bool  # An earlier publish with this id made the commit.
    notes: tuple[str, ...] = ()  # What was guessed, and advice on the layout.
    replaced_rows: int = 0  # What an upsert, overwrite or replace_where removed.
    rejected_rows: int = 0  # What went to the rejects file.


def published(reply: Json, already_published: bool, notes: Iterable[str]) -> Published:
    names = ("table", "version", "rows", "parts", "bytes", "created")
    fields = {name: reply[name] for name in names}
    fields |= {name: reply.get(name, 0) for name in ("replaced_rows", "rejected_rows")}
    return Published(**fields, already_published=already_published, notes=tuple(notes))
