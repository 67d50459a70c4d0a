"""Checking the sign-in file, which asks no server, and what the verifier imports."""

import json
import subprocess
import sys

import pytest

from hippos import Invalid
from hippos.sign_in import settings

LDAP = {"url": "ldaps://ldap.invalid", "base_dn": "dc=x", "bind_dn": "cn=y", "bind_password": "s3"}
OIDC = {
    "label": "Company",
    "issuer": "https://login.invalid",
    "client_id": "us",
    "redirect_url": "https://db1.invalid/",
}
OURS = OIDC | {"email_domain": "example.com"}


@pytest.fixture
def check(tmp_path):
    def of(content):
        path = tmp_path / "sign-in.json"
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        settings.check(path)

    return of


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "not valid JSON"),
        ('{"ldap": {"group": "a", "group": "b"}}', "given twice"),
        ([], "must hold an object"),
        ({"saml": {}}, 'not "saml"'),
        ({"ldap": None}, "must be an object"),
        ({"ldap": {"url": LDAP["url"]}}, 'needs "base_dn"'),
        ({"ldap": LDAP | {"groups": "cn=z"}}, 'cannot have "groups"'),
        ({"ldap": LDAP | {"group": ""}}, 'empty "group"'),
        ({"ldap": LDAP | {"start_tls": "false"}}, "true or false"),
        ({"ldap": LDAP | {"url": "ldap://ldap.invalid"}}, "in the clear"),
        ({"ldap": LDAP | {"url": "ldap://127.0.0.1.invalid"}}, "in the clear"),
        ({"ldap": LDAP | {"url": "ldap.invalid"}}, "like ldaps://"),
        ({"ldap": LDAP | {"filter": "(a=b))(|(c=d)"}}, "one pair"),
        ({"ldap": LDAP | {"ca_file": "missing.pem"}}, "missing.pem"),
        ({"oidc": OIDC}, "who may sign in"),
        ({"oidc": OURS | {"allow_anyone": True}}, "who may sign in"),
        ({"oidc": OIDC | {"require": {"groups": []}}}, "must require"),
        ({"oidc": OURS | {"issuer": "http://login.invalid"}}, "only for loopback"),
        ({"oidc": OURS | {"issuer": "http://login.invalid\\@localhost"}}, "only for loopback"),
        ({"oidc": OURS | {"redirect_url": "http://db1.invalid/"}}, "only for loopback"),
        ({"oidc": OURS | {"scope": "email"}}, "needs openid"),
    ],
)
def test_a_mistake_is_named(check, content, cause):
    check({"ldap": LDAP | {"url": "ldap://ldap.invalid", "start_tls": True}, "oidc": OURS})
    with pytest.raises(Invalid, match=cause):
        check(content)


def test_a_missing_library_is_named(check, monkeypatch):
    monkeypatch.setitem(sys.modules, "ldap3", None)
    with pytest.raises(Invalid, match=r"\[ldap\].*pip install ldap3"):
        check({"ldap": LDAP})


def test_a_password_takes_no_other_library():
    verifier = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hippos.sign_in"],
        input=json.dumps({"task": "hash", "file": "", "password": "long enough"}),
        capture_output=True,
        text=True,
    )
    assert json.loads(verifier.stdout)["hash"].startswith("$argon2id$")
    imported = {line.rpartition("|")[2].strip() for line in verifier.stderr.splitlines()}
    libraries = {"argon2", "authlib", "duckdb", "ldap3", "pyarrow", "pyotp", "requests"}
    assert imported & libraries == {"argon2"}
