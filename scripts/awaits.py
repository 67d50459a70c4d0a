"""Finds the co_await expressions that g++ 12 miscompiles (GCC bug 99576).

It destroys twice the temporary of a lambda that captures by value, of a braced aggregate and of a
?: operator. This reads tokens and not types, so it refuses any braces in the expression.
"""

import re
from collections.abc import Iterator

TOKEN = re.compile(
    r"""//.*|R"\((?s:.*?)\)"|"(?:\\.|[^"\\\n])*"|\d[\w']*|'(?:\\.|[^'\\\n])*'|\w+|->|\S"""
)
CLOSERS = {"(": ")", "[": "]", "{": "}"}


def _end_of_group(tokens: list[str], start: int) -> int:
    """The index of the bracket that closes the one at `start`."""
    depth = 0
    for index in range(start, len(tokens)):
        depth += (tokens[index] in CLOSERS) - (tokens[index] in CLOSERS.values())
        if depth == 0:
            return index
    return len(tokens)


def _fault(tokens: list[str], index: int) -> str | None:
    """Of the expression that begins at `index`."""
    depth = 0
    while index < len(tokens):
        token = tokens[index]
        if depth == 0 and token in (";", ",", ")", "]", "}", "?"):
            return None
        if token == "?":
            return "a ?: operator"
        if token == "{":
            return "braces"
        if token == "[" and tokens[index - 1] in ("(", ",", "co_await"):
            captures = "".join(tokens[index + 1 : _end_of_group(tokens, index)]).split(",")
            if any(each not in ("", "this") and each[0] != "&" for each in captures):
                return "a lambda that captures by value"
            index = _end_of_group(tokens, tokens.index("{", index))  # Its body runs elsewhere.
        else:
            depth += (token in CLOSERS) - (token in CLOSERS.values())
        index += 1
    return None


def miscompiled_awaits(source: str) -> Iterator[tuple[int, str]]:
    """Each one's line, and what is wrong with it."""
    if "co_await" not in source:
        return
    matches = [match for match in TOKEN.finditer(source) if not match[0].startswith("//")]
    tokens = [match[0] for match in matches]
    for index, match in enumerate(matches):
        if match[0] == "co_await" and (fault := _fault(tokens, index + 1)):
            line = source.count("\n", 0, match.start()) + 1
            yield line, f"g++ 12 may miscompile {fault} in a co_await; name the value first"
