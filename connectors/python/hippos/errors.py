"""The HTTP API's error codes as exceptions."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

# A node that serves SQL runs this code too, and its clients cannot set its variables.
MAKE_ROOM = "make room there. Outside a node, TMPDIR chooses the folder"


class Error(Exception):
    """Any failure that this package reports. The message names the cause."""


class Terminal(Error):
    """No other node is tried after it."""


class Refused(Terminal):
    """Every node would give the same answer."""


class Invalid(Refused):
    """The request, query or setting is wrong."""


class Unauthenticated(Refused):
    """The token is missing or unknown."""


class Forbidden(Refused):
    """This user may not do that in this project, or it would pass the project's quota."""


class NotFound(Refused):
    """There is no such table or version."""


class Conflict(Refused):
    """The table changed in a way that the request cannot survive."""


class Unavailable(Error):
    """No node could be reached, or none has the data. Trying later may help."""


class CommitUnknown(Unavailable):
    """A change was made whole, or not at all. Repeating a publish with `id` adds its rows once."""

    id: str | None = None  # Only a publish has one.


class Corrupt(Error):
    """Bytes or row counts failed their check."""


_BY_CODE: dict[str, type[Error]] = {
    "invalid": Invalid,
    "unauthenticated": Unauthenticated,
    "forbidden": Forbidden,
    "not_found": NotFound,
    "conflict": Conflict,
    "unavailable": Unavailable,
    "busy": Unavailable,
    "corrupt": Corrupt,
}


def from_reply(error: dict[str, str]) -> Error:
    return _BY_CODE.get(error["code"], Error)(error["message"])


def code_of(error: Error) -> str:
    return next((code for code, kind in _BY_CODE.items() if isinstance(error, kind)), "io")


@contextmanager
def plain_interrupts() -> Iterator[None]:
    """DuckDB turns Ctrl-C into a RuntimeError, which a caller's `except Exception` would hide."""
    try:
        yield
    except RuntimeError as error:
        if isinstance(error.__cause__, KeyboardInterrupt | SystemExit):
            raise error.__cause__ from None
        raise
    except OSError as error:
        # Interrupted just after it closes a folder, shutil.rmtree closes it again.
        interrupt = error.__context__
        if error.errno == errno.EBADF and isinstance(interrupt, KeyboardInterrupt | SystemExit):
            raise interrupt from None
        raise
