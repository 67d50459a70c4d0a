"""Reads a statement word by word, for the kinds that DuckDB cannot describe to us."""

from __future__ import annotations

from collections.abc import Iterator

from hippos.errors import Invalid
from hippos.sql.syntax import Token, closing_parenthesis, tokens

_DEPTHS = {"(": 1, "[": 1, "{": 1, "case": 1, ")": -1, "]": -1, "}": -1, "end": -1}


class Words:
    """What is left of a statement, or of one of its clauses."""

    def __init__(self, text: str, left: list[Token] | None = None, end: int | None = None) -> None:
        self._text = text
        self._end = end  # Where the next word starts: not every kind of word knows its own end.
        self.left: list[Token] = tokens(text) if left is None else left

    def __bool__(self) -> bool:
        return bool(self.left)

    def starts(self, *wanted: str) -> bool:
        return tuple(token.word for token in self.left[: len(wanted)]) == wanted

    def take(self, *wanted: str) -> bool:
        found = self.starts(*wanted)
        if found:
            del self.left[: len(wanted)]
        return found

    def take_until(self, *ends: str) -> Words:
        """Up to the first of these words that is not inside parentheses or a CASE."""
        count = next(
            (index for index in self._outermost() if self._is(index, ends)), len(self.left)
        )
        taken, self.left = self.left[:count], self.left[count:]
        return Words(self._text, taken, self.left[0].start if self.left else self._end)

    def _outermost(self) -> Iterator[int]:
        depth = 0
        for index, token in enumerate(self.left):
            if depth == 0:
                yield index
            if not self._follows(index, "."):
                depth += _DEPTHS.get(token.word, 0)

    def _follows(self, index: int, word: str) -> bool:
        return index > 0 and self.left[index - 1].word == word

    def _is(self, index: int, ends: tuple[str, ...]) -> bool:
        word = self.left[index].word
        is_operator = word == "from" and self._follows(index, "distinct")
        return word in ends and not is_operator and not self._follows(index, ".")

    def take_parentheses(self) -> Words:
        """What is inside those that come next. Nothing if none do."""
        if not self.starts("("):
            return Words(self._text, [])
        end = closing_parenthesis(self.left, 0)
        inside = Words(self._text, self.left[1:end], self.left[end].start)
        del self.left[: end + 1]
        return inside

    def items(self) -> Iterator[Words]:
        """Takes a list with commas."""
        while self:
            yield self.take_until(",")
            self.take(",")

    def take_word(self, what: str) -> Token:
        if not self:
            raise Invalid(f"the statement ends where {what} should be")
        return self.left.pop(0)

    def take_name(self, what: str) -> tuple[str, str]:
        """Its project, which may be empty, and the rest."""
        names: list[str] = []
        while self.left and (not names or self.take(".")) and self.left:
            names.append(self.left.pop(0).name)
        if not 1 <= len(names) <= 2:
            raise Invalid(f"name the {what} as {what} or project.{what}")
        return names[0] if len(names) == 2 else "", names[-1]

    def expect_end(self, form: str) -> None:
        if self:
            raise Invalid(f"{self.left[0].text} is not supported here; write {form}")

    def rest(self) -> str:
        return self._text.encode()[self.left[0].start : self._end].decode() if self.left else ""

    def text(self) -> str:
        """It may end in a comment, so it ends with a line break."""
        if not self:
            raise Invalid("the statement lacks an expression or a table")
        return self.rest() + "\n"
