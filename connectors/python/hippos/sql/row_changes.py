"""Turns UPDATE, DELETE and MERGE into one query of the rows to remove and the rows to insert.

So they are checked, planned and run as any other query is. Its columns are a flag and the table's
columns for the row to remove, and then the same for the row to insert.
"""

from dataclasses import dataclass, field

from hippos.acting import fold
from hippos.errors import Invalid
from hippos.nodes import Json
from hippos.sql.syntax import duckdb_type, identifier
from hippos.sql.words import Words

_MERGE_FORM = (
    "WHEN MATCHED, WHEN NOT MATCHED or WHEN NOT MATCHED BY SOURCE [AND condition] THEN "
    "UPDATE SET …, DELETE, INSERT [(columns)] VALUES (…) or DO NOTHING"
)
_TWICE = "error('the statement matches one row of its table with several others')"


@dataclass(frozen=True)
class Target:
    described: Json
    relation: str  # For FROM, with its alias.
    alias: str

    @property
    def types(self) -> dict[str, str]:
        return {each["name"]: duckdb_type(each["type"]) for each in self.described["columns"]}

    def value_of(self, column: str) -> str:
        return f"{self.alias}.{identifier(column)}"

    def columns_named(self, names: list[str]) -> list[str]:
        spellings = {fold(name): name for name in self.types}
        if unknown := [name for name in names if fold(name) not in spellings]:
            raise Invalid(f"{self.described['name']} has no column {unknown[0]!r}")
        if len(set(map(fold, names))) < len(names):
            raise Invalid("the statement sets a column twice")
        return [spellings[fold(name)] for name in names]

    def take_columns(self, words: Words) -> list[str]:
        """A list of them in parentheses, or else all."""
        names = [item.take_word("a column").name for item in words.take_parentheses().items()]
        return self.columns_named(names) or list(self.types)


@dataclass(frozen=True)
class _Action:
    condition: str = "true"
    removes: bool = False
    inserts: dict[str, str] | None = None  # An expression for each column that is not NULL.


@dataclass
class _Branch:
    """Some rows, each of which takes the first action whose condition holds."""

    rows: str
    may_repeat: bool = False  # A join can give one row of the table several times.
    actions: list[_Action] = field(default_factory=list)

    def _case(self, results: list[str]) -> str:
        cases = zip(self.actions, results, strict=True)
        return f"CASE {' '.join(f'WHEN ({a.condition}) THEN {result}' for a, result in cases)} END"

    def query(self, target: Target) -> str:
        key = target.described["primary_key"]
        removes = self._case([str(action.removes) for action in self.actions])
        inserts = self._case([str(action.inserts is not None) for action in self.actions])
        told_by = (key or target.types) if any(action.removes for action in self.actions) else []
        # The nodes count the rows of a table with no primary key, which may well be equal.
        if self.may_repeat and key and told_by:
            group = ", ".join(map(target.value_of, key))
            changes = f"count(*) FILTER ({removes}) OVER (PARTITION BY {group})"
            removes = f"CASE WHEN {changes} > 1 THEN {_TWICE} ELSE {removes} END"
        columns = [removes]
        for name, kind in target.types.items():
            columns.append(target.value_of(name) if name in told_by else f"NULL::{kind}")
        columns.append(inserts)
        for name, kind in target.types.items():
            values = [(action.inserts or {}).get(name, "NULL") for action in self.actions]
            columns.append(self._case([f"CAST(({value}) AS {kind})" for value in values]))
        named = (f"{column} AS _hh_{index}" for index, column in enumerate(columns))
        return f"SELECT {', '.join(named)} FROM {self.rows}"


def _value(words: Words) -> str:
    """No column has a default."""
    return "NULL" if words.starts("default") and len(words.left) == 1 else words.text()


def _values(columns: list[str], words: Words) -> dict[str, str]:
    values = [_value(item) for item in words.take_parentheses().items()]
    words.expect_end("a list of values in parentheses")
    if len(values) != len(columns):
        raise Invalid(f"the statement gives {len(values)} values for {len(columns)} columns")
    return dict(zip(columns, values, strict=True))


def _updated_row(target: Target, assignments: Words) -> dict[str, str]:
    given: list[tuple[str, str]] = []
    for item in assignments.items():
        is_list = item.starts("(")
        columns = target.take_columns(item) if is_list else [item.take_word("a column").name]
        if not item.take("="):
            raise Invalid("write SET column = value, or SET (columns) = (values)")
        given += _values(columns, item).items() if is_list else [(columns[0], _value(item))]
    names = target.columns_named([name for name, _ in given])
    if not names:
        raise Invalid("SET needs a column and its value")
    old = {name: target.value_of(name) for name in target.types}
    return old | {name: value for name, (_, value) in zip(names, given, strict=True)}


def _take_filter(words: Words) -> str:
    condition = words.take_until("returning").text() if words.take("where") else "true"
    words.expect_end("the statement without it")
    return f"({condition})"


def _update(target: Target, words: Words) -> list[_Branch]:
    if not words.take("set"):
        raise Invalid("write UPDATE table SET column = value [FROM …] [WHERE …]")
    row = _updated_row(target, words.take_until("from", "where", "returning"))
    others = f", {words.take_until('where', 'returning').text()}" if words.take("from") else ""
    rows = f"{target.relation}{others} WHERE {_take_filter(words)}"
    return [_Branch(rows, bool(others), [_Action(removes=True, inserts=row)])]


def _delete(target: Target, words: Words) -> list[_Branch]:
    others = words.take_until("where", "returning").text() if words.take("using") else ""
    condition = _take_filter(words)
    if others:
        condition = f"EXISTS (FROM {others} WHERE {condition})"
    return [_Branch(f"{target.relation} WHERE {condition}", False, [_Action(removes=True)])]


def _merge_action(target: Target, source: str, words: Words, has_target: bool) -> _Action:
    condition = words.take_until("then").text() if words.take("and") else "true"
    by_name = {name: f"{source}.{identifier(name)}" for name in target.types}
    action = None
    if words.take("then", "do", "nothing"):
        action = _Action(condition)
    elif has_target and words.take("then", "delete"):
        action = _Action(condition, True)
    elif has_target and words.take("then", "update", "set"):
        action = _Action(
            condition, True, by_name if words.take("*") else _updated_row(target, words)
        )
    elif not has_target and words.take("then", "insert"):
        if words.take("*") or words.take("by", "name"):
            action = _Action(condition, False, by_name)
        elif (columns := target.take_columns(words)) and words.take("values"):
            action = _Action(condition, False, _values(columns, words))
    if action is None or words:
        raise Invalid(f"write {_MERGE_FORM}")
    return action


def _alias_in(source: Words) -> str:
    """The last word before any list of columns."""
    last = ""
    while source:
        if not source.take_parentheses() and source:
            last = source.take_word("a name").text
    return last


def _merge(target: Target, words: Words) -> list[_Branch]:
    if not words.take("using"):
        raise Invalid(f"write MERGE INTO table USING source ON condition {_MERGE_FORM}")
    source_words = words.take_until("on", "using")
    source, alias = source_words.text(), _alias_in(source_words)
    on = words.take_until("when").text()
    matched = _Branch(f"{target.relation} JOIN {source} {on}", may_repeat=True)
    only_in_target = _Branch(f"{target.relation} ANTI JOIN {source} {on}")
    only_in_source = _Branch(f"{source} ANTI JOIN {target.relation} {on}")
    while words.take("when"):
        clause = words.take_until("when", "returning")
        if clause.take("matched"):
            branch = matched
        elif clause.take("not", "matched", "by", "source"):
            branch = only_in_target
        elif clause.take("not", "matched", "by", "target") or clause.take("not", "matched"):
            branch = only_in_source
        else:
            raise Invalid(f"write {_MERGE_FORM}")
        branch.actions.append(_merge_action(target, alias, clause, branch is not only_in_source))
    words.expect_end("the statement without it")
    branches = [branch for branch in (matched, only_in_target, only_in_source) if branch.actions]
    if not branches:
        raise Invalid(f"a MERGE needs {_MERGE_FORM}")
    return branches


def changed_rows(command: str, target: Target, words: Words) -> str:
    """`words` are those after the table's name and alias."""
    branches = {"UPDATE": _update, "DELETE": _delete, "MERGE": _merge}[command](target, words)
    return " UNION ALL ".join(branch.query(target) for branch in branches)
