"""Reads the node's sign-in-file. No message quotes a value that could be a secret."""

import ipaddress
import json
import re
import ssl
import sys
from dataclasses import MISSING, dataclass, field, fields, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from hippos.errors import Invalid

_PACKAGES = {"ldap": ("ldap3",), "oidc": ("authlib", "joserfc", "requests")}
_KINDS: dict[object, str] = {str: "a text", bool: "true or false", dict: "an object"}


@dataclass(frozen=True)
class Ldap:
    url: str
    base_dn: str
    start_tls: bool = False
    ca_file: str = ""
    bind_dn: str = ""
    bind_password: str = field(default="", repr=False)
    name_attribute: str = "uid"
    id_attribute: str = "entryUUID"
    filter: str = "(objectClass=*)"
    group: str = ""


@dataclass(frozen=True)
class Oidc:
    label: str
    issuer: str
    client_id: str
    redirect_url: str
    client_secret: str = field(default="", repr=False)
    ca_file: str = ""
    scope: str = "openid profile email"
    name_claim: str = ""
    email_domain: str = ""
    require: dict = field(default_factory=dict)  # type: ignore[type-arg]  # isinstance() gets it.
    allow_anyone: bool = False


_Section = TypeVar("_Section", Ldap, Oidc)


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def scheme_of(url: str) -> str:
    """Empty unless it is a URL with a host and no password."""
    try:
        parts = urlsplit(url)
        is_plain = parts.hostname and parts.port != 0 and not re.search(r"[@\\\s]", parts.netloc)
    except ValueError:
        return ""
    return parts.scheme if is_plain else ""


def is_private_web_address(url: str) -> bool:
    """Whether what is sent there stays between the two ends."""
    return scheme_of(url) == "https" or (scheme_of(url) == "http" and is_loopback(url))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    keys = [key for key, _ in pairs]
    if repeated := [key for key in keys if keys.count(key) > 1]:
        raise ValueError(f'"{repeated[0]}" is given twice')
    return dict(pairs)


def _load(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except OSError as error:
        raise Invalid(f"cannot read the sign-in file {path}: {error.strerror}") from None
    except ValueError as error:
        raise Invalid(f"the sign-in file {path} is not valid JSON: {error}") from None
    if not isinstance(content, dict):
        raise Invalid(f'the sign-in file {path} must hold an object with "ldap" or "oidc"')
    if unknown := sorted(content.keys() - _PACKAGES.keys()):
        raise Invalid(f'the sign-in file {path} takes "ldap" and "oidc", but not "{unknown[0]}"')
    return content


def _wrong(path: Path, section: str, fault: str) -> Invalid:
    return Invalid(f'"{section}" in the sign-in file {path} {fault}')


def _section(path: Path, name: str, kind: type[_Section]) -> _Section:
    given = _load(path).get(name)
    if not isinstance(given, dict):
        raise _wrong(path, name, "must be an object")
    known = {each.name: each for each in fields(kind)}
    if unknown := sorted(given.keys() - known.keys()):
        raise _wrong(path, name, f'cannot have "{unknown[0]}"; it takes {", ".join(known)}')
    for key, each in known.items():
        if key not in given:
            if each.default is MISSING and each.default_factory is MISSING:
                raise _wrong(path, name, f'needs "{key}"')
        elif type(given[key]) is not each.type:
            raise _wrong(path, name, f'needs {_KINDS[each.type]} for "{key}"')
        elif given[key] in ("", {}):  # Or a template's unset variable would lift a restriction.
            raise _wrong(path, name, f'has an empty "{key}"; fill it in, or leave it out')
    if missing := [package for package in _PACKAGES[name] if not find_spec(package)]:
        remedy = f"install the extra [{name}], or run {sys.executable} -m pip install"
        raise _wrong(path, name, f"needs more Python packages; {remedy} {' '.join(missing)}")
    section = kind(**given)
    if not section.ca_file:
        return section
    ca_file = path.parent / section.ca_file
    try:
        ssl.create_default_context(cafile=ca_file)
    except OSError:
        raise _wrong(path, name, f"names {ca_file}, which is no readable PEM certificate") from None
    return replace(section, ca_file=str(ca_file))


def _ldap_fault(ldap: Ldap) -> str | None:
    scheme = scheme_of(ldap.url)
    if scheme not in ("ldap", "ldaps") or urlsplit(ldap.url).path.strip("/"):
        return 'needs a "url" like ldaps://HOST or ldap://HOST:PORT'
    if scheme == "ldaps" and ldap.start_tls:
        return 'has "start_tls", which is only for ldap://'
    if scheme == "ldap" and not (ldap.start_tls or is_loopback(ldap.url)):
        return 'would send passwords in the clear; use ldaps://, or set "start_tls"'
    if bool(ldap.bind_dn) != bool(ldap.bind_password):
        return 'needs both "bind_dn" and "bind_password", or neither'
    for attribute in (ldap.name_attribute, ldap.id_attribute):
        if not re.fullmatch("[A-Za-z][A-Za-z0-9-]*", attribute):
            return f'has "{attribute}", which is not the name of an attribute'
    if not _is_one_filter(ldap.filter):
        return 'needs a "filter" in one pair of parentheses, like (objectClass=person)'
    return None


def _is_one_filter(text: str) -> bool:
    depth = 0
    for place, character in enumerate(text, 1):
        depth += (character == "(") - (character == ")")
        if depth <= 0:
            return depth == 0 and place == len(text) and "=" in text
    return False


def allowed_values(required: Any) -> list[Any]:
    return required if isinstance(required, list) else [required]


def _oidc_fault(oidc: Oidc) -> str | None:
    for key, url in (("issuer", oidc.issuer), ("redirect_url", oidc.redirect_url)):
        if not is_private_web_address(url) or "#" in url:
            return f'needs an https:// address with no # for "{key}"; http:// is only for loopback'
    if "openid" not in oidc.scope.split():
        return 'needs openid in its "scope"'
    if "@" in oidc.email_domain:
        return 'needs an "email_domain" like example.com, with no @'
    for claim, required in oidc.require.items():
        values = allowed_values(required)
        if not values or not all(isinstance(value, str | bool) and value != "" for value in values):
            return f'must require a text, a list of texts, or true or false of "{claim}"'
    if bool(oidc.email_domain or oidc.require) == oidc.allow_anyone:
        return (
            'must say who may sign in: give "email_domain" or "require", or else set '
            '"allow_anyone" if only your own people have accounts with this provider'
        )
    return None


def read_ldap(path: Path) -> Ldap:
    ldap = _section(path, "ldap", Ldap)
    if fault := _ldap_fault(ldap):
        raise _wrong(path, "ldap", fault)
    return ldap


def read_oidc(path: Path) -> Oidc:
    oidc = _section(path, "oidc", Oidc)
    if fault := _oidc_fault(oidc):
        raise _wrong(path, "oidc", fault)
    usual_claim = "email" if oidc.email_domain else "preferred_username"
    return replace(oidc, name_claim=oidc.name_claim or usual_claim)


def check(path: Path) -> None:
    """It asks no server, so that a node can start while one is down."""
    for name in _load(path):
        (read_ldap if name == "ldap" else read_oidc)(path)
