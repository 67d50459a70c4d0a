"""A project's files, in its folders Resources, Logs and Notebooks."""

import io
import os
import secrets
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from http.client import HTTPResponse, IncompleteRead
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote, urlencode

from hippos.changes import record, send_once
from hippos.connection import Upload
from hippos.errors import Invalid
from hippos.nodes import Json, Nodes, given

PIECE_BYTES = 1 << 20

LocalPath = str | os.PathLike[str]


@dataclass(frozen=True)
class File:
    """`user` wrote it last. `tag` changes with every write."""

    path: str
    bytes: int
    modified: datetime
    user: str
    tag: str


def _file(reply: Json) -> File:
    return record(File, reply, modified=datetime.fromisoformat(reply["modified"]))


def _upload_of(source: BinaryIO) -> Upload:
    size = source.seek(0, os.SEEK_END)

    def pieces() -> Iterator[bytes]:
        source.seek(0)
        while left := size - source.tell():
            if not (piece := source.read(min(left, PIECE_BYTES))):
                raise Invalid("the file shrank while it was being sent; nothing was stored")
            yield piece

    return Upload(size, pieces)


class Files:
    """From Database.files. Each change is whole or not made at all.

    With `if_tag`, a change raises Conflict unless the file has that tag, or for "none", is new.
    """

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes

    def _route(self, name: str, **query: str | None) -> str:
        project = quote(self._nodes.acting.project or "default", safe="")
        parameters = urlencode(given(**query), quote_via=quote, errors="surrogateescape")
        return f"/v1/projects/{project}/{name}?{parameters}"

    def _change(self, method: str, route: str, body: Upload | None = None) -> Json:
        return send_once(self._nodes, method, route, body, "look at the file's tag")

    def _fetch(self, path: str, sink: BinaryIO) -> str:
        def copy(reply: HTTPResponse) -> str:
            sink.seek(0)  # Another node may have sent a part of it.
            sink.truncate()
            while piece := reply.read(PIECE_BYTES):
                try:
                    sink.write(piece)
                except OSError as error:  # Which would be taken for the node's failure.
                    raise Invalid(f"cannot keep {path}: {error}") from None
            if reply.length:
                raise IncompleteRead(b"", reply.length)
            return reply.headers["X-HH-Tag"]

        return str(self._nodes.call("GET", self._route("file", path=path), decode=copy))

    def _store(self, path: str, source: BinaryIO, if_tag: str | None) -> File:
        route = self._route("file", path=path, if_tag=if_tag)
        return _file(self._change("PUT", route, _upload_of(source)))

    def list(self, path: str | None = None) -> list[File]:
        """The files at or below `path`, sorted by path."""
        return [_file(each) for each in self._nodes.call("GET", self._route("files", path=path))]

    def read(self, path: str) -> bytes:
        self._fetch(path, contents := io.BytesIO())
        return contents.getvalue()

    def write(self, path: str, data: bytes | str, *, if_tag: str | None = None) -> File:
        """Text is stored as UTF-8."""
        return self._store(
            path, io.BytesIO(data.encode() if isinstance(data, str) else data), if_tag
        )

    def get(self, path: str, local: LocalPath) -> str:
        """Copies it to a local file, which is replaced only by the whole. Gives its tag."""
        draft = Path(local).with_name(f".hippos-{secrets.token_hex(8)}")
        try:
            with draft.open("xb") as sink:
                tag = self._fetch(path, sink)
            draft.replace(local)
        finally:
            draft.unlink(missing_ok=True)
        return tag

    def put(self, local: LocalPath, path: str, *, if_tag: str | None = None) -> File:
        if not stat.S_ISREG(Path(local).stat().st_mode):
            raise Invalid(f"{local} is not a regular file")
        with Path(local).open("rb") as source:
            return self._store(path, source, if_tag)

    def remove(self, path: str, *, recursive: bool = False, if_tag: str | None = None) -> int:
        """Gives the number of files that it removed."""
        route = self._route(
            "file", path=path, recursive="true" if recursive else None, if_tag=if_tag
        )
        return int(self._change("DELETE", route)["removed"])
