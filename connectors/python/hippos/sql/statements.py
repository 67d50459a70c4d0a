"""Splits text that arrives line by line into statements."""

from collections.abc import Iterator
from typing import BinaryIO

import duckdb

from hippos.errors import Invalid

MAX_STATEMENT_BYTES = 16 << 20


def _token_starts(text: bytes) -> list[int]:
    # DuckDB's own lexer knows every kind of quote and comment. It places tokens in bytes.
    return [start for start, _ in duckdb.tokenize(text.decode())]


class Splitter:
    def __init__(self) -> None:
        self._pending = bytearray()

    def add(self, line: bytes) -> list[str]:
        """The statements that this line completes."""
        try:
            line.decode()
        except UnicodeDecodeError:
            raise Invalid("the query is not UTF-8") from None
        if b"\0" in line:
            raise Invalid("the query has a NUL character; write chr(0)")
        self._pending += line
        if len(self._pending) > MAX_STATEMENT_BYTES:
            raise Invalid("the query is over the limit of 16 MiB")
        if b";" not in line:
            return []
        text = bytes(self._pending)
        statements = []
        begin = tokens = 0
        for start in _token_starts(text):
            if text[start : start + 1] != b";":
                tokens += 1
                continue
            if tokens:
                statements.append(text[begin : start + 1].decode().strip())
            begin, tokens = start + 1, 0
        del self._pending[:begin]
        return statements

    def rest(self) -> str:
        """A statement that has begun, if there is more than blanks and whole comments."""
        # The lexer gives no token for an open quote or comment, so the probe tells those apart.
        if _token_starts(bytes(self._pending) + b"\n;") == [len(self._pending) + 1]:
            return ""
        return self._pending.decode().strip()


def read_statements(stream: BinaryIO) -> Iterator[str]:
    """Yields each as soon as it is whole. The last needs no semicolon."""
    splitter = Splitter()
    line = stream.readline(MAX_STATEMENT_BYTES + 1).removeprefix(b"\xef\xbb\xbf")
    while line:
        yield from splitter.add(line)
        line = stream.readline(MAX_STATEMENT_BYTES + 1)
    if rest := splitter.rest():
        yield rest
