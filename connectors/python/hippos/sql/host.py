"""What differs between a query that runs in its caller's process and one on a node."""

from hippos.nodes import Json
from hippos.plan import Plan
from hippos.sql.needs import Source
from hippos.sql.syntax import TableReference


class Host:
    """The caller's own process, where DuckDB may do whatever the caller may."""

    def check_query(self, tree: Json) -> None:
        """Raises if this query may not run."""

    def check_other_name(self, reference: TableReference) -> None:
        """The same for a name that is no table or view, and so is left to DuckDB."""

    def copy_of(self, source: Source) -> str | None:
        """A table in DuckDB with all of its rows, and a c<id> for each column."""
        return None

    def note_fetch(self, source: Source, plan: Plan) -> None:
        """The plan's parts are being fetched from the cluster."""
