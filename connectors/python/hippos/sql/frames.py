"""A caller's own frames, as tables of one query."""

import duckdb

from hippos.errors import Invalid
from hippos.sql.syntax import identifier

_VIEW = "\tframe"  # No table's name has a control character.


def load_frame(connection: duckdb.DuckDBPyConnection, name: str, frame: object) -> None:
    """Copied, since DuckDB can neither describe a plan over a frame nor read a stream twice."""
    if isinstance(frame, duckdb.DuckDBPyRelation):
        raise Invalid(f"frames[{name!r}] is a relation; give its .to_arrow_table()")
    try:
        connection.register(_VIEW, frame)
    except duckdb.InvalidInputException:
        raise Invalid(
            f"frames[{name!r}] is a {type(frame).__name__}; give a pandas or Polars frame, or an "
            "Arrow table"
        ) from None
    connection.execute(f"CREATE TABLE main.{identifier(name)} AS FROM {identifier(_VIEW)}")
    connection.unregister(_VIEW)
