"""Signing in against a real slapd: through a cluster, and then the verifier's own checks."""

import socket
import subprocess
import time

import pyotp
import pytest

from harness import NODE, running_cluster
from hippos import Unavailable
from hippos.sign_in import ldap, settings
from identity_servers import (
    GROUP_DN,
    PASSWORD,
    PEOPLE_DN,
    READER_PASSWORD,
    running_directory,
    sign_in_setting,
)
from routes import Routes, outcome, refused
from sign_ins import all_that_is_logged, anonymously, holder_of, listed_user, sign_in
from teams import add_user, fresh, statuses

WRONG = "a mistaken password"


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    with running_directory(tmp_path_factory.mktemp("slapd")) as running:
        yield running


@pytest.fixture(scope="module")
def usual(directory):
    return directory.settings(start_tls=True, ca_file=str(directory.ca_file), group=GROUP_DN)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, usual):
    folder = tmp_path_factory.mktemp("ldap")
    with running_cluster(folder / "home", 2, sign_in_setting(folder, ldap=usual)) as running:
        yield running


@pytest.fixture(scope="module")
def api(cluster):
    return Routes(cluster)


@pytest.fixture(scope="module")
def url(api):
    return api.urls[0]


@pytest.fixture
def verify(directory, tmp_path):
    """The verifier alone. Gives the user's name, or None."""

    def ask(name, password=PASSWORD, **changes):
        sign_in_setting(tmp_path, ldap=directory.settings(**changes))
        person = ldap.verify(settings.read_ldap(tmp_path / "sign-in.json"), name, password)
        return person and person["name"]

    return ask


def test_the_first_sign_in_makes_a_user_in_no_project(cluster, api, url):
    assert anonymously(url, "GET", "/sign-in")["ldap"]
    with refused("unauthenticated"):
        sign_in(url, "ana.lee", WRONG)
    assert not listed_user(api, "ana_lee")

    session = sign_in(url, "Ana.Lee", PASSWORD)
    assert statuses(api, session["secret"]) == {200}
    me = holder_of(cluster, session).json("whoami")
    assert (me["name"], me["admin"], me["projects"]) == ("ana_lee", False, [])
    assert listed_user(api, "ana_lee")["sign_in"] == "ldap"
    assert sign_in(api.urls[1], "ana_lee", PASSWORD)["user"] == "ana_lee"
    logged = all_that_is_logged(cluster)
    assert WRONG not in logged and "the company" not in logged and "reader's" not in logged


def test_an_entry_takes_over_a_user_only_if_an_administrator_says_so(cluster, directory, url):
    name = add_user(cluster).name
    for uid in (name, "admin"):
        directory.add_person(uid)
        assert outcome(sign_in, url, uid, PASSWORD) in ("unauthenticated", "forbidden")
    cluster.run("user", "set", name, "--sign-in", "ldap")
    assert sign_in(url, name, PASSWORD)["user"] == name


def test_a_user_follows_the_entry_and_not_its_name(directory, url):
    old, new = fresh("old"), fresh("new")
    dn = directory.add_person(old)
    sign_in(url, old, PASSWORD)
    with directory.manager() as manager:
        manager.modify(dn, {"uid": [("MODIFY_REPLACE", [new])]})
    assert sign_in(url, new, PASSWORD)["user"] == old
    directory.add_person(old, cn=fresh("newcomer"))
    assert outcome(sign_in, url, old, PASSWORD) in ("unauthenticated", "forbidden", "conflict")


def test_someone_who_leaves_the_group_cannot_sign_in_again(directory, url):
    name = fresh("leaver")
    dn = directory.add_person(name)
    sign_in(url, name, PASSWORD)
    with directory.manager() as manager:
        manager.modify(GROUP_DN, {"member": [("MODIFY_DELETE", [dn])]})
    with refused("unauthenticated"):
        sign_in(url, name, PASSWORD)


def test_a_code_is_needed_under_every_name_of_the_entry(cluster, directory, url):
    uid, alias = fresh("first.last"), fresh("alias")
    dn = directory.add_person(uid)
    with directory.manager() as manager:
        manager.modify(dn, {"uid": [("MODIFY_ADD", [alias])]})
    user = holder_of(cluster, sign_in(url, uid, PASSWORD))
    app, now = pyotp.TOTP(user.api.post("/me/totp")["secret"]), time.time()
    user.api.put("/me/totp", secret=app.secret, code=app.at(now), password=PASSWORD)
    for name in (uid, user.name, alias):
        assert sign_in(url, name, PASSWORD) == {"needs_code": True}
    with refused("unauthenticated"):
        sign_in(url, alias, PASSWORD, code=app.at(now))
    assert sign_in(url, alias, PASSWORD, code=app.at(now + 30))["user"] == user.name


def test_both_spellings_of_a_name_share_its_five_attempts(cluster, directory, url):
    uid = fresh("first.last")
    directory.add_person(uid)
    name = sign_in(url, uid, PASSWORD)["user"]
    for typed in (uid, name, uid, name, uid):
        with refused("unauthenticated"):
            sign_in(url, typed, WRONG)
    assert {outcome(sign_in, url, typed, PASSWORD) for typed in (uid, name)} == {"forbidden"}
    cluster.run("user", "set", name, "--unlock")
    assert sign_in(url, uid, PASSWORD)["user"] == name


def test_an_outage_locks_nobody_out_and_passwords_still_work(cluster, api, url, usual):
    local = add_user(cluster).name
    api.put(f"/users/{local}/password", password="a local password")
    try:
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            down = usual | {"url": f"ldap://127.0.0.1:{deaf.getsockname()[1]}"}
            sign_in_setting(cluster.home.parent, ldap=down)
            assert {outcome(sign_in, url, "ben", PASSWORD) for _ in range(6)} == {"unavailable"}
            assert sign_in(url, local, "a local password")["user"] == local
    finally:
        sign_in_setting(cluster.home.parent, ldap=usual)
    assert sign_in(url, "ben", PASSWORD)["user"] == "ben"


def test_a_mistake_in_the_file_stops_the_node(cluster, usual, tmp_path):
    sign_in_setting(tmp_path, ldap=usual | {"gruop": GROUP_DN})
    config = cluster.home / "node2/node.toml"
    command = [NODE, "--config", config, "--sign-in-file", tmp_path / "sign-in.json"]
    cluster.run("node", "stop", "node2")
    try:
        node = subprocess.run(command, env=cluster.env, capture_output=True, text=True, timeout=30)
    finally:
        cluster.run("node", "start", "node2")
    assert node.returncode != 0
    assert "gruop" in node.stderr and READER_PASSWORD not in node.stderr


@pytest.mark.parametrize("password", ["", " ", "\0", "\u00ad", PASSWORD + "\0", PASSWORD.upper()])
def test_no_other_password_passes(verify, password):
    assert verify("ben") == "ben"
    assert verify("ben", password) is None


@pytest.mark.parametrize(
    "typed", ["*", "b*", "ben)(uid=*", "\\62en", "ben\0", "", " ben", "\uff42en", "_", "b" * 9999]
)
def test_no_other_name_finds_an_entry(verify, typed):
    assert verify(typed) is None


@pytest.mark.parametrize("uid", ["o'neil (ext)*", "back\\slash", "zoë=1,x", "a.b_c.d"])
def test_odd_names_and_passwords_are_taken_as_they_are(directory, verify, uid):
    password = "\ufb01ne\u00a0\U0001f99b"
    directory.add_person(uid, password)
    name = uid.replace(".", "_")
    assert verify(uid, password, group=GROUP_DN) == verify(name, password) == name


def test_a_name_that_two_entries_have_is_nobody_s(directory, verify):
    uid = fresh("twin")
    for _ in range(2):
        directory.add_person(uid, cn=fresh("twin"))
    assert verify(uid) is None


def test_a_filter_or_a_group_narrows_who_may_sign_in(directory, verify):
    uid = fresh("outsider")
    directory.add_person(uid, analyst=False)
    assert verify(uid) == verify(uid, filter=f"(sn={uid})") == uid
    assert verify(uid, group=GROUP_DN) is verify(uid, filter="(sn=ben)") is None


@pytest.mark.parametrize("start_tls", [False, True])
def test_the_certificate_must_be_trusted_and_for_that_host(directory, verify, start_tls):
    url, ca_file = directory.url if start_tls else directory.tls_url, str(directory.ca_file)
    assert verify("ben", url=url, start_tls=start_tls, ca_file=ca_file) == "ben"
    with pytest.raises(Unavailable, match="certificate verify failed"):
        verify("ben", url=url, start_tls=start_tls)
    with pytest.raises(Unavailable, match="Hostname mismatch"):
        verify(
            "ben", url=url.replace("127.0.0.1", "localhost"), start_tls=start_tls, ca_file=ca_file
        )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"bind_password": WRONG}, "bind_password"),
        ({"base_dn": f"ou=missing,{PEOPLE_DN}"}, "noSuchObject"),
        ({"group": f"cn=missing,{PEOPLE_DN}"}, "noSuchObject"),
        ({"id_attribute": "objectGUID"}, "id_attribute"),
    ],
)
def test_a_wrong_setting_is_not_taken_for_a_wrong_password(verify, changes, cause):
    with pytest.raises(Unavailable, match=cause):
        verify("ben", **changes)
