"""Passwords, kept as Argon2id hashes."""

import unicodedata

from argon2 import PasswordHasher, profiles
from argon2.exceptions import VerifyMismatchError

from hippos.errors import Invalid

MIN_CHARACTERS = 10
MAX_CHARACTERS = 1024

# 64 MiB and three passes. A hash records its own costs, so these can change.
_HASHER = PasswordHasher.from_parameters(profiles.RFC_9106_LOW_MEMORY)


def _normal(password: str) -> str:
    """Keyboards differ in how they compose accents."""
    return unicodedata.normalize("NFKC", password)


def new_hash(password: str) -> str:
    if not MIN_CHARACTERS <= len(password) <= MAX_CHARACTERS:
        raise Invalid(f"a password must have {MIN_CHARACTERS} to {MAX_CHARACTERS} characters")
    return _HASHER.hash(_normal(password))


def verify(stored_hash: str, password: str) -> bool:
    if not stored_hash:
        _HASHER.hash(_normal(password))  # Or the time would tell which users exist.
        return False
    try:
        return _HASHER.verify(stored_hash, _normal(password))
    except VerifyMismatchError:
        return False
