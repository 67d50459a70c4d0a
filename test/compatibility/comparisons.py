"""Comparisons of what a cluster has with what a record says."""

import hashlib
import shlex
from collections import Counter

import pyotp

from sign_ins import sign_in


def counted(rows):
    """As text, in which NaN equals itself and -0.0 is not 0.0."""
    return Counter(zip(*(map(repr, column.to_pylist()) for column in rows.columns), strict=True))


def assert_same(found, expected, what):
    assert found.schema.equals(expected.schema), what
    found, expected = counted(found), counted(expected)
    missing, extra = list(expected - found), list(found - expected)
    assert (missing[:3], extra[:3]) == ([], []), what


def known_part(found, recorded):
    """Without the fields that later releases have added."""
    if isinstance(found, dict) and isinstance(recorded, dict):
        return {key: known_part(found[key], recorded[key]) for key in recorded if key in found}
    if isinstance(found, list) and isinstance(recorded, list) and len(found) == len(recorded):
        return list(map(known_part, found, recorded))
    return found


def live_tables(release):
    tables = release.facts["tables"]
    return {name: tables[name] for name in tables if name not in release.facts["dropped"]}


def assert_versions(release, cluster, table, versions):
    for version in versions:
        expected = release.rows(table, version["version"])
        for by in [["--by", key] for key in version["keys"]] or [[]]:
            found = cluster.scan(table, "--version", version["version"], *by)
            assert_same(found, expected, f"{table} {version} {by}")


def assert_lookups(release, cluster):
    for lookup in release.facts["lookups"]:
        found = cluster.scan(lookup["table"], "--where", lookup["where"], "--columns", "id")
        assert sorted(found["id"].to_pylist()) == lookup["ids"], lookup


def assert_answers(cluster, answers):
    for answer in answers:
        found = cluster.json(*shlex.split(answer["command"]))
        assert known_part(found, answer["json"]) == answer["json"], answer["command"]


def assert_files(release, cluster):
    for path, digest in dict(release.facts["files"]).items():
        content = cluster.run("files", "get", path, "-").stdout
        assert hashlib.sha256(content).hexdigest() == digest, path


def assert_rights(release, cluster, home):
    """`home` has the record's tokens."""
    for name, tables in release.facts["tokens"].items():
        holder = {"HH_TOKEN": (home / name).read_text()}
        if tables is None:
            assert "token" in cluster.run("ls", env=holder, status=1).stderr, name
        else:
            assert [table["name"] for table in cluster.json("ls", env=holder)] == tables, name


def assert_passwords(release, cluster):
    url = cluster.nodes()["node1"]["url"]
    for known in release.facts["passwords"]:
        user, password, code = known["user"], known["password"], {}
        if known["totp"]:
            assert sign_in(url, user, password) == {"needs_code": True}
            code = {"code": pyotp.TOTP(known["totp"]).now()}
        assert sign_in(url, user, password, **code)["user"] == user
