"""A company's name for a person, and the user's name here, which cannot have a dot."""

import itertools

MAX_AMBIGUOUS_MARKS = 4


def user_name(company_name: str) -> str:
    return company_name.replace(".", "_")


def company_names(typed: str) -> list[str]:
    """What the company may call someone who typed either name, the typed one first."""
    first, *rest = typed.split("_")
    if len(rest) > MAX_AMBIGUOUS_MARKS:
        return [typed, typed.replace("_", ".")]
    return [
        first + "".join(mark + piece for mark, piece in zip(marks, rest, strict=True))
        for marks in itertools.product("_.", repeat=len(rest))
    ]
