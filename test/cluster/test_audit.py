"""The audit log of changes to permissions, and of refusals."""

import pytest

from harness import running_cluster, wait_until
from routes import bearer, get, refused
from teams import add_team, add_user


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("audit") / "home", nodes=3) as running:
        yield running


def entries(user, *flags, refused=False):
    listed = user.json("audit", "--limit", 10_000, *flags)["entries"]
    return [entry for entry in listed if entry["refused"] == refused]


def test_each_change_makes_one_entry_that_names_who_did_what(cluster, team):
    owner, guests, user = team.owner, add_team(cluster), add_user(cluster)
    owner.publish(team.table)
    token, rotating = owner.with_new_token().token_id, owner.with_new_token()
    changes = [
        (cluster, ["user", "add", "newcomer"], "newcomer"),
        (cluster, ["user", "set", "newcomer", "--admin", "on"], "newcomer"),
        (cluster, ["token", "create", "--user", "newcomer"], "newcomer"),
        (cluster, ["user", "remove", "newcomer"], "newcomer"),
        (cluster, ["project", "create", "venture"], "venture"),
        (cluster, ["project", "quota", "venture", "1GiB"], "venture"),
        (cluster, ["project", "remove", "venture"], "venture"),
        (owner, ["token", "revoke", token], token),
        (rotating, ["token", "rotate"], rotating.token_id),
        (owner, ["project", "add-member", team.name, user.name, "--role", "owner"], user.name),
        (owner, ["project", "remove-member", team.name, user.name], user.name),
        (owner, ["share", team.table, guests.name], guests.name),
        (owner, ["unshare", team.table, guests.name], guests.name),
    ]
    for who, command, subject in changes:
        before, me = entries(cluster), who.json("whoami")
        who.run(*command)
        newest, *older = entries(cluster)
        assert older == before, command
        assert (newest["user"], newest["token"]) == (me["name"], me["token"]["id"])
        assert subject in f"{newest['project']} {newest['detail']}", newest


def test_an_owner_sees_its_project_s_entries_and_an_administrator_joining(cluster, team):
    other = add_team(cluster)
    cluster.run("project", "add-member", team.name, "admin", "--role", "scientist")
    other.owner.refused("scan", team.table)
    newest, *_ = seen = entries(team.owner, "--project", team.name)
    assert newest["user"] == "admin" and "admin" in newest["detail"]
    assert {entry["project"] for entry in seen} == {team.name}
    refusals = entries(team.owner, "--project", team.name, refused=True)
    assert {entry["user"] for entry in refusals} == {other.owner.name}
    team.owner.refused("audit", "--project", other.name)
    team.add_member("scientist").refused("audit", "--project", team.name)


def test_an_owner_sees_nothing_of_a_removed_project_of_the_same_name(cluster, team):
    team.add_member("scientist").publish(team.table, status=1)
    cluster.run("project", "remove", team.name)
    heir = add_user(cluster)
    cluster.run("project", "create", team.name, "--owner", heir.name)
    for flags in ([], ["--project", team.name]):
        [entry] = heir.json("audit", *flags)["entries"]
        assert heir.name in entry["detail"]
    assert team.owner.name in {entry["user"] for entry in entries(cluster, "--project", team.name)}


def test_refusals_are_listed_from_every_node_and_allowed_reads_are_not(cluster, team):
    team.owner.publish(team.table)
    stranger = add_user(cluster)
    before = cluster.json("audit")
    team.owner.scan(team.table)
    assert cluster.json("audit") == before

    for url in stranger.api.urls:
        with refused("forbidden"):
            stranger.api.send("GET", f"/tables/{team.table}", url=url)
    mine = [entry for entry in entries(cluster, refused=True) if entry["user"] == stranger.name]
    assert sorted(entry["node"] for entry in mine) == ["node1", "node2", "node3"]
    assert all(team.table in f"{entry['action']} {entry['detail']}" for entry in mine)


def test_frames_wrong_tokens_and_quotas_are_refusals_too(cluster, team):
    scientist = team.add_member("scientist")
    cluster.run("project", "quota", team.name, 1)
    attempts = [
        (lambda: scientist.publish(team.table, status=1), scientist.name, "owner"),
        (lambda: team.owner.publish(team.table, status=1), team.owner.name, "quota"),
        (lambda: get(team.owner.api.urls[0], "/v1/tables", bearer("wrong")), "", "token"),
    ]
    for attempt, user, word in attempts:
        before = entries(cluster, refused=True)
        attempt()
        new = [entry for entry in entries(cluster, refused=True) if entry not in before]
        assert new and all(e["user"] == user and word in e["detail"] for e in new), new


def test_it_is_read_in_pages_newest_first(cluster, team):
    for _ in range(3):
        team.add_member("scientist")
    everything = cluster.json("audit", "--limit", 10_000)["entries"]
    times = [entry["time"] for entry in everything]
    assert times == sorted(times, reverse=True)
    assert cluster.json("audit", "--limit", 2)["entries"] == everything[:2]
    page = cluster.json("audit", "--limit", 3, "--before", times[1])["entries"]
    assert page == [entry for entry in everything if entry["time"] < times[1]][:3]
    with refused("invalid"):
        team.owner.api.send("GET", f"/audit?project={team.name}&limit=10001")


def test_it_outlasts_a_restart_and_a_node_that_is_down(cluster, team):
    team.owner.refused("user", "ls", env={"HH_URL": team.owner.api.urls[1]})
    changes, refusals = entries(cluster), entries(cluster, refused=True)
    with cluster.without("node1"):
        assert cluster.json("audit")["unreachable"] == ["node1"]
        assert "node1" in cluster.run("audit", "--limit", 1).stderr
        assert entries(cluster) == changes
        cluster.run("user", "add", "missed")
    changes = entries(cluster)
    assert "missed" in changes[0]["detail"]

    cluster.run("down")
    cluster.run("up")
    assert entries(cluster) == changes
    assert refusals[0] in entries(cluster, refused=True)
    with cluster.without("node2", "node3"):
        wait_until(lambda: entries(cluster) == changes, "node1 alone has every change")
