"""Checks a password against a directory: finds the person's entry, and then binds as it."""

import ssl
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import ldap3
from ldap3.core import results
from ldap3.core.exceptions import LDAPException
from ldap3.utils.conv import escape_filter_chars

from hippos.acting import fold
from hippos.errors import Unavailable
from hippos.sign_in.names import company_names, user_name
from hippos.sign_in.settings import Ldap

TIMEOUT_S = 8
MAX_NAME_CHARACTERS = 256
MAX_ENTRIES = 32
# Any other refusal of a bind is about the account, such as that it is locked.
_SERVER_FAULTS = (
    results.RESULT_BUSY,
    results.RESULT_UNAVAILABLE,
    results.RESULT_CONFIDENTIALITY_REQUIRED,
    results.RESULT_STRONGER_AUTH_REQUIRED,
)

Entry = dict[str, Any]


class _CheckedTls(ldap3.Tls):  # type: ignore[misc]
    """ldap3 checks no certificate by default, and matches host names with code that Python has
    dropped. This leaves both to OpenSSL."""

    def wrap_socket(self, connection: Any, do_handshake: bool = False) -> None:
        context = ssl.create_default_context(cafile=self.ca_certs_file)
        host = connection.server.host
        connection.socket = context.wrap_socket(connection.socket, server_hostname=host)


def _unopened(directory: Ldap) -> Any:
    url = urlsplit(directory.url)
    server = ldap3.Server(
        url.hostname,
        url.port,
        use_ssl=url.scheme == "ldaps",
        tls=_CheckedTls(ca_certs_file=directory.ca_file or None),
        get_info=ldap3.NONE,
        connect_timeout=TIMEOUT_S,
    )
    return ldap3.Connection(
        server,
        auto_referrals=False,  # It would send the passwords to whichever server a referral names.
        auto_escape=False,
        check_names=False,
        read_only=True,
        receive_timeout=TIMEOUT_S,
    )


def _failure(connection: Any, what: str) -> Unavailable:
    result = connection.result["description"]
    return Unavailable(f"the LDAP directory refused {what} ({result}); tell an administrator")


def _bind(connection: Any, dn: str, password: str) -> bool:
    connection.authentication, connection.user = ldap3.SIMPLE, dn
    connection.password = password.encode()  # ldap3 would rewrite a text, or refuse it.
    return bool(connection.bind(read_server_info=False))


def _search(connection: Any, base: str, scope: str, query: str, *attributes: str) -> list[Entry]:
    connection.search(base, query, scope, attributes=list(attributes), size_limit=MAX_ENTRIES)
    if connection.result["result"] != results.RESULT_SUCCESS:
        raise _failure(connection, f"a search of {base}")
    return [entry for entry in connection.response if entry["type"] == "searchResEntry"]


def _any_of(*pairs: tuple[str, str]) -> str:
    return "(|" + "".join(f"({name}={escape_filter_chars(value)})" for name, value in pairs) + ")"


def _find(connection: Any, directory: Ldap, typed: str) -> tuple[Entry, str] | None:
    """The one entry with that name, and its own spelling of it."""
    attribute, names = directory.name_attribute, company_names(typed)
    query = f"(&{directory.filter}{_any_of(*((attribute, name) for name in names))})"
    entries = _search(
        connection, directory.base_dn, ldap3.SUBTREE, query, attribute, directory.id_attribute
    )
    spellings = [
        (entry, value.decode(errors="replace"))
        for entry in entries
        for value in entry["raw_attributes"].get(attribute) or []
    ]
    # A directory also ignores spaces and the width of letters. Each such spelling would have its
    # own count of failed attempts, so they are not accepted.
    for wanted in ({fold(typed)}, set(map(fold, names))):
        if found := [each for each in spellings if fold(each[1]) in wanted]:
            return found[0] if len({entry["dn"] for entry, _ in found}) == 1 else None
    return None


def _is_member(connection: Any, group: str, dn: str, name: str) -> bool:
    query = _any_of(("member", dn), ("uniqueMember", dn), ("memberUid", name))
    return bool(_search(connection, group, ldap3.BASE, query, ldap3.NO_ATTRIBUTES))


def _identity(entry: Entry, attribute: str) -> str:
    values = entry["raw_attributes"].get(attribute) or []
    if len(values) != 1:
        raise Unavailable(
            f"the LDAP directory shows no single {attribute} for this user; an administrator "
            'must set "id_attribute" to one that never changes, such as objectGUID'
        )
    return f"ldap:{values[0].hex()}"  # Active Directory's are not text.


def _check(connection: Any, directory: Ldap, typed: str, password: str) -> dict[str, str] | None:
    connection.open(read_server_info=False)
    if directory.start_tls and not connection.start_tls(read_server_info=False):
        raise Unavailable("the LDAP directory did not start TLS; tell an administrator")
    if directory.bind_dn and not _bind(connection, directory.bind_dn, directory.bind_password):
        raise _failure(connection, 'the sign-in file\'s "bind_dn" and "bind_password"')
    found = _find(connection, directory, typed)
    if not found:
        return None
    entry, name = found
    if directory.group and not _is_member(connection, directory.group, entry["dn"], name):
        return None
    if _bind(connection, entry["dn"], password):
        return {"name": user_name(name), "identity": _identity(entry, directory.id_attribute)}
    if connection.result["result"] in _SERVER_FAULTS:
        raise _failure(connection, "to check a password")
    return None


def verify(directory: Ldap, typed: str, password: str) -> dict[str, str] | None:
    """The person's "name" and "identity", or None if they may not sign in with that password."""
    # A bind with no password succeeds, as an anonymous one. Some servers stop reading at a NUL.
    if not password or "\0" in password:
        return None
    if not typed.strip() or not typed.isprintable() or len(typed) > MAX_NAME_CHARACTERS:
        return None
    connection = _unopened(directory)
    try:
        return _check(connection, directory, typed, password)
    except (LDAPException, OSError) as error:
        cause = connection.last_error or error
        raise Unavailable(f"cannot use the LDAP directory: {cause}") from None
    finally:
        with suppress(LDAPException, OSError):
            connection.unbind()
