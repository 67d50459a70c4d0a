"""Tokens and tickets: how they are kept, and how they end."""

import json
import secrets
from contextlib import contextmanager, suppress
from datetime import datetime

import pytest

from by_hand import node_by_hand
from harness import running_cluster, wait_until
from routes import RefusedError, as_stream, get, refused
from teams import COLUMNS, ROWS, User, add_user, statuses


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    home = tmp_path_factory.mktemp("tokens") / "home"
    with running_cluster(home, 2, 'log-level = "debug"\n') as running:
        yield running


def redeem(url, ticket):
    return get(url, "/v1/tickets/redeem", {"X-HH-Ticket": ticket})


def test_no_file_and_no_listing_holds_a_token(cluster, team):
    user, wrong = team.owner.with_new_token("--label", "nightly job"), secrets.token_hex(32)
    user.publish(team.table)
    user.publish(team.table, env={"HH_TOKEN": wrong}, status=1)
    with user.api.reply_to("POST", f"/tables/{team.table}/upload", b"id,salary\n1,x\n", None) as up:
        assert b'"result"' in up.read()
    ticket = user.api.post("/tickets")["ticket"]
    assert redeem(user.api.urls[0], ticket).status == 200
    rotated = user.with_new_token().json("token", "rotate")["secret"]
    listings = [user.json("token", "ls"), user.json("whoami"), cluster.json("audit")]
    assert "nightly job" in str(listings[0])

    cluster.run("down")  # So that all is written out.
    files = [path for path in cluster.home.rglob("*") if path.is_file() and path.name != "token"]
    contents = {path: path.read_bytes() for path in files} | {"listings": str(listings).encode()}
    cluster.run("up")
    labelled = {str(place) for place, data in contents.items() if b"nightly job" in data}
    assert all(any(f"/{name}/" in place for place in labelled) for name in ("zookeeper", "node2"))
    for secret in (cluster.token, team.owner.token, user.token, rotated, wrong, ticket):
        assert [place for place, data in contents.items() if secret.encode() in data] == []


def test_a_token_expires_and_makes_none_that_outlives_it(cluster):
    user = add_user(cluster, "--expires", "1h")
    [first] = user.json("token", "ls")
    created, expires = (datetime.fromisoformat(first[key]) for key in ("created", "expires"))
    assert (expires - created).total_seconds() == 3600
    for flags in ([], ["--expires", "2h"]):
        assert "outlives" in user.refused("token", "create", *flags)
    assert user.json("token", "ls") == [first]

    brief = user.with_new_token("--expires", "1s")
    wait_until(lambda: statuses(user.api, brief.token) == {401}, "it has expired")
    assert "token" in brief.refused("ls")


def test_nor_does_an_administrator_s_for_anyone_else(cluster, team):
    admin = add_user(cluster, "--admin", "--expires", "1h")
    for command in (["user", "add", "heir"], ["token", "create", "--user", team.owner.name]):
        assert "outlives" in admin.refused(*command)
        admin.run(*command, "--expires", "30m")


def test_an_administrator_makes_lists_and_revokes_another_s(cluster, team):
    made = cluster.json("token", "create", "--user", team.owner.name)
    assert made["id"] in [t["id"] for t in cluster.json("token", "ls", "--user", team.owner.name)]
    assert User(cluster, None, made["secret"]).json("whoami")["name"] == team.owner.name
    cluster.run("token", "revoke", made["id"])
    assert statuses(team.owner.api, made["secret"]) == {401}


def test_a_limited_token_is_worth_only_the_membership(team):
    user = team.add_member("scientist")
    team.owner.publish(team.table)
    limited = user.with_new_token("--project", team.name)
    limited.publish(team.table, status=1)
    limited.refused("token", "create")
    assert limited.scan(team.table).num_rows == 10
    team.owner.run("project", "remove-member", team.name, user.name)
    limited.refused("scan", team.table)


def test_the_limits_on_tokens(cluster):
    api = add_user(cluster).api
    for label in ("x" * 129, "a\0b"):
        with refused("invalid"):
            api.post("/tokens", label=label)
    made = [api.post("/tokens", label="x" * 128) for _ in range(31)]
    with pytest.raises(RefusedError, match="32"):
        api.post("/tokens")
    api.send("DELETE", f"/tokens/{made[0]['id']}")
    assert len({token["secret"] for token in [*made, api.post("/tokens")]}) == 32


@pytest.mark.parametrize("how", ["revoked", "maker revoked", "rotated", "demoted"])
def test_an_open_write_ends_with_its_right(team, how):
    maker = team.add_member("owner").with_new_token()
    user = maker.with_new_token()
    transaction = user.api.open(team.table, columns=COLUMNS)
    attempt = user.api.attempt(transaction, ROWS)
    begun = user.api.post(f"{transaction}/attempts", slice=1)
    if how == "demoted":
        team.add_member("scientist", user)
    elif how == "rotated":
        user.run("token", "rotate")
    else:
        user.run("token", "revoke", (user if how == "revoked" else maker).token_id)
    code = "forbidden" if how == "demoted" else "unauthenticated"
    with refused(code):
        user.api.send(
            "POST", f"/attempts/{begun['attempt']}/rows", as_stream(ROWS), begun["urls"][0]
        )
    with refused(code):
        user.api.post(f"{transaction}/commit", attempts=[attempt])
    assert team.owner.tables() == {}


def test_a_ticket_works_once_and_on_its_own_node(team):
    api = team.owner.api
    ticket = api.post("/tickets")["ticket"]
    assert statuses(api, ticket) == {401}
    for url, wrong in ((api.urls[1], ticket), (api.urls[0], ticket[:-1]), (api.urls[0], "")):
        assert redeem(url, wrong).status == 401
    assert json.loads(redeem(api.urls[0], ticket).text) == {"secret": team.owner.token}
    assert redeem(api.urls[0], ticket).status == 401


def test_hh_console_prints_a_ticket_and_no_token(team):
    result = team.owner.run("console", "--no-browser")
    assert team.owner.token not in result.stdout.decode() + result.stderr
    url, ticket = result.stdout.decode().strip().split("#ticket=")
    assert json.loads(redeem(url.rstrip("/"), ticket).text) == {"secret": team.owner.token}


@contextmanager
def restarted_with(cluster, token, folder):
    """Node1 runs with this token in its admin-token-file."""
    url = cluster.nodes()["node1"]["url"]

    def is_ready():
        with suppress(ConnectionError):
            return get(url, "/ready").status == 200

    (folder / "token").write_text(token)
    with node_by_hand(cluster, "node1", "--admin-token-file", folder / "token"):
        wait_until(is_ready, "node1 is ready")
        yield


def test_a_new_admin_token_file_is_the_way_back_in(cluster, tmp_path):
    deputy = add_user(cluster, "--admin")
    rescuer = User(cluster, "admin", secrets.token_hex(32))
    assert statuses(deputy.api, rescuer.token) == {401}
    with restarted_with(cluster, rescuer.token, tmp_path):
        me = rescuer.json("whoami")
        assert (me["name"], me["admin"]) == ("admin", True)
        deputy.run("token", "revoke", me["token"]["id"])
    with restarted_with(cluster, rescuer.token, tmp_path):
        assert statuses(deputy.api, rescuer.token) == {401}


def test_a_secret_in_that_file_does_not_come_back_once_it_is_rotated(cluster, team, tmp_path):
    seeded = User(cluster, "admin", secrets.token_hex(32))
    with restarted_with(cluster, seeded.token, tmp_path):
        rotated = seeded.json("token", "rotate")["secret"]
    with restarted_with(cluster, seeded.token, tmp_path):
        assert statuses(team.owner.api, seeded.token) == {401}
        assert statuses(team.owner.api, rotated) == {200}


def test_a_user_s_revoked_token_in_that_file_makes_no_administrator(cluster, team, tmp_path):
    revoked = team.owner.with_new_token()
    team.owner.run("token", "revoke", revoked.token_id)
    with restarted_with(cluster, revoked.token, tmp_path):
        assert statuses(team.owner.api, revoked.token) == {401}
