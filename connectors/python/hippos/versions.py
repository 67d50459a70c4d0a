"""Names the version of a table that a request is for."""

import operator
from datetime import UTC, datetime

from hippos.errors import Invalid
from hippos.nodes import Json

# A vacuum may end a version between our learning of it and holding it. Then the read starts again.
MAX_PIN_TRIES = 5


def required_version(if_version: int | None) -> int | None:
    if if_version is None:
        return None
    if isinstance(if_version, bool) or not hasattr(if_version, "__index__") or if_version < 0:
        raise Invalid(f"if_version takes a version's number, or 0 for no table, not {if_version!r}")
    return operator.index(if_version)


def which_version(version: int | None, as_of: datetime | str | None) -> Json:
    """The fields of a request, or none for the latest version."""
    if version is not None and as_of is not None:
        raise Invalid("give version or as_of, not both")
    if version is not None:
        if not hasattr(version, "__index__"):
            raise Invalid(f"version takes a whole number, not {version!r}")
        return {"version": operator.index(version)}
    if isinstance(as_of, datetime):
        if as_of.utcoffset() is None:  # Python means local time by it, and the cluster UTC.
            raise Invalid(f"as_of {as_of} has no zone; give it a tzinfo, or call its astimezone()")
        return {"as_of": as_of.astimezone(UTC).isoformat(timespec="milliseconds")}
    return {} if as_of is None else {"as_of": str(as_of)}
