"""No change leaves a cluster without an administrator's token, or a project without its owner."""

import pytest

from harness import running_cluster
from routes import Routes, at_once, outcome, refused
from teams import User, add_user, fresh, statuses


@pytest.fixture
def first(tmp_path):
    """The first administrator of a new cluster."""
    with running_cluster(tmp_path, 1) as running:
        yield User(running, "admin", running.token)


def test_the_token_that_all_administrators_depend_on_stays(first):
    def assert_stays(asker):
        before = first.json("token", "ls"), first.json("user", "ls")
        with refused("conflict") as refusal:
            asker.api.send("DELETE", f"/tokens/{first.token_id}")
        assert "administrator" in str(refusal.value) and "hh token rotate" in str(refusal.value)
        for command in (["remove", "admin"], ["set", "admin", "--admin", "off"]):
            assert "administrator" in asker.refused("user", *command)
        assert (first.json("token", "ls"), first.json("user", "ls")) == before

    assert_stays(first)
    # Each of these would end with it.
    second, deputy = first.with_new_token(), add_user(first, "--admin")
    first.run("project", "add-member", "default", deputy.name, "--role", "owner")
    assert_stays(second)
    assert_stays(deputy)

    second.run("token", "revoke", second.token_id)
    deputy.run("user", "remove", deputy.name)
    rotated = first.json("token", "rotate")["secret"]
    assert (statuses(first.api, first.token), statuses(first.api, rotated)) == ({401}, {200})


def test_rotating_a_local_cluster_s_own_token_does_not_lock_it(tmp_path):
    with running_cluster(tmp_path, 1) as cluster:
        old = cluster.token
        cluster.run("token", "rotate")
        assert cluster.token != old and (tmp_path / "token").stat().st_mode & 0o777 == 0o600
        cluster.run("down")
        cluster.run("up")
        assert len(cluster.json("token", "ls")) == 1
        assert statuses(Routes(cluster), old) == {401}


def roles(cluster, team):
    members = cluster.json("project", "show", team.name)["members"]
    return {member["user"]: member["role"] for member in members}


def dismiss(api, team, user, how, url=None):
    member = f"/projects/{team.name}/members/{user.name}"
    if how == "demote":
        return api.send("PUT", member, '{"role": "scientist"}', url)
    return api.send("DELETE", member if how == "remove" else f"/users/{user.name}", url=url)


WAYS = ["demote", "remove", "remove the user"]


@pytest.mark.parametrize("how", WAYS)
def test_a_project_s_last_owner_stays_until_there_is_another(cluster, team, how):
    admin, heir = Routes(cluster), team.add_member("scientist")
    before = roles(cluster, team)
    for api in [admin] if how == "remove the user" else [admin, team.owner.api]:
        with refused("conflict") as refusal:
            dismiss(api, team, team.owner, how)
        assert all(word in str(refusal.value) for word in (team.name, "last owner", "add-member"))
    assert roles(cluster, team) == before and statuses(admin, team.owner.token) == {200}

    team.add_member("owner", heir)
    dismiss(admin, team, team.owner, how)
    assert [user for user, role in roles(cluster, team).items() if role == "owner"] == [heir.name]


def test_hh_refuses_the_same(cluster, team):
    names = [team.name, team.owner.name]
    for command in (
        ["project", "add-member", *names, "--role", "scientist"],
        ["project", "remove-member", *names],
        ["user", "remove", team.owner.name],
    ):
        assert team.name in cluster.run(*command, status=1).stderr
    cluster.run("project", "remove", team.name)
    cluster.run("user", "remove", team.owner.name)


@pytest.mark.parametrize("how", WAYS)
def test_of_two_owners_who_go_at_once_one_stays(cluster, team, how):
    admin, owners = Routes(cluster), [team.owner, team.add_member("owner")]
    outcomes = at_once(
        lambda i: outcome(dismiss, admin, team, owners[i], how, admin.urls[i]), range(2)
    )
    assert sorted(outcomes) == ["conflict", "done"]
    assert list(roles(cluster, team).values()).count("owner") == 1


def test_a_project_that_never_had_an_owner_still_changes(cluster):
    project, user = fresh("project"), add_user(cluster)
    cluster.run("project", "create", project)
    for _ in range(2):
        cluster.run("project", "add-member", project, user.name, "--role", "scientist")
    cluster.run("project", "remove-member", project, user.name)
    cluster.run("project", "add-member", project, user.name, "--role", "scientist")
    cluster.run("user", "remove", user.name)


@pytest.mark.parametrize("present", ["owner", "scientist"])
def test_adding_only_a_new_member_changes_no_role(cluster, team, present):
    member, api = team.add_member(present), team.owner.api
    before = roles(cluster, team)
    for name in (member.name, member.name.upper(), f"{member.name}%20"):
        for role in ("scientist", "owner"):
            with refused("conflict") as refusal:
                api.put(f"/projects/{team.name}/members/{name}", role=role, only_new=True)
            assert present in str(refusal.value)
    assert roles(cluster, team) == before


def test_a_changed_role_is_told(cluster, team):
    user = add_user(cluster)
    path = f"/projects/{team.name}/members/{user.name}"
    assert team.owner.api.put(path, role="owner", only_new=True)["previous_role"] is None
    for role, previous in (("owner", "owner"), ("scientist", "owner"), ("owner", "scientist")):
        assert team.owner.api.put(path, role=role)["previous_role"] == previous

    def add(name):
        return team.owner.run("project", "add-member", team.name, name, "--role", "scientist")

    assert "owner" in add(user.name).stderr
    assert add(user.name).stderr == add(add_user(cluster).name).stderr == ""
