"""The one project that a connection acts in. The nodes refuse whatever lies outside it."""

import string

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def fold(name: str) -> str:
    """DuckDB and the cluster both ignore the case of ASCII letters only."""
    return name.translate(_ASCII_LOWER)


def project_of(full_name: str) -> str:
    return full_name.partition(".")[0]


class Acting:
    """Thread-safe. Unless it is given, the first table that the nodes allow settles it for good.

    A refused or missing table settles nothing, so a slip of the pen does not spoil a connection.
    """

    def __init__(self, project: str | None) -> None:
        # A dictionary's setdefault() needs no lock, which could be neither forked nor pickled.
        self._settled = {"project": project} if project else {}

    @property
    def project(self) -> str | None:
        return self._settled.get("project")

    def settle(self, project: str) -> bool:
        """False if it is already another."""
        return fold(self._settled.setdefault("project", project)) == fold(project)
