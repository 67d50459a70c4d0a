"""After a failover people work as before, and no right that has ended comes back."""

import time

import pyotp
import pytest

from harness import wait_until
from replicas import Follower, destination_flags, two_clusters
from routes import outcome
from sign_ins import anonymously
from standbys import PASSWORD, Side, Standby
from teams import ROWS, User, add_user, fresh

COUNTER = b"import hippos\nprint(hippos.connect().table('orders').to_arrow().num_rows, 'rows')\n"


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    with two_clusters(tmp_path_factory.mktemp("people"), (2, 2)) as running:
        yield [Side(cluster) for cluster in running]


@pytest.fixture
def a(sides):
    return sides[0]


@pytest.fixture
def b(sides):
    return sides[1]


@pytest.fixture
def standby(a, b):
    return Standby(a, b)


def add_job(user, *flags):
    user.run("files", "put", "-", "Resources/count.py", stdin=COUNTER)
    user.run("job", "create", "count", "--file", "Resources/count.py", *flags)


def test_people_keep_their_tokens_roles_shares_and_metadata(a, b, standby):
    owner, scientist, outsider = standby.add_member("owner"), standby.add_member(), add_user(a)
    limited = owner.with_new_token("--project", standby.project)
    other, reader = standby.share_with_a_new_project()
    public = f"{standby.project}.prices"
    owner.publish(public)
    owner.run("share", public, "--public")
    owner.run("meta", "set", standby.table, "--description", "Ünïcode", "--tags", "a,b")
    standby.fail_over()

    assert (b.members(standby.project), b.members(other)) == (
        a.members(standby.project),
        a.members(other),
    )
    b.seen_by(owner).publish(standby.table)
    b.seen_by(limited).publish(standby.table)
    assert "limited" in b.seen_by(limited).refused("token", "create")
    for user in (b.seen_by(scientist), b.seen_by(reader)):
        assert user.scan(standby.table).num_rows == 30
        assert user.json("meta", "get", standby.table)["description"] == "Ünïcode"
        user.refused("drop", standby.table)
    assert anonymously(b.api.urls[0], "GET", f"/public/tables/{public}")["rows"] == 10
    assert (b.user(outsider.name), b.admits(outsider)) == (None, False)


def test_people_keep_their_passwords_second_factors_and_sessions(a, b, standby):
    user = standby.add_member()
    a.set_password(user)
    session = a.sign_in(user)
    secret = session.api.post("/me/totp")["secret"]
    app = pyotp.TOTP(secret)
    session.api.put("/me/totp", secret=secret, code=app.now(), password=PASSWORD)
    standby.fail_over()

    assert b.admits(session)
    asked = anonymously(b.api.urls[0], "POST", "/sign-in", user=user.name, password=PASSWORD)
    assert asked == {"needs_code": True}
    assert b.sign_in(user, code=app.at(time.time() + 30)).scan(standby.table) == ROWS


def test_files_and_jobs_work_once_they_are_promoted(a, b, standby):
    user = standby.add_member()
    here, there = (side.seen_by(user, standby.project) for side in (a, b))
    content = bytes(range(256)) * 10_000
    here.run("files", "put", "-", "Resources/data/all.bin", stdin=content)
    add_job(here)
    here.run("job", "run", "count", "--wait")
    standby.replicate()

    assert there.json("files", "ls") == here.json("files", "ls")
    assert there.run("files", "get", "Resources/data/all.bin", "-").stdout == content
    assert there.json("job", "history", "count") == here.json("job", "history", "count")
    assert there.run("job", "logs", "count").stdout == b"10 rows\n"
    assert "replica" in there.refused("files", "rm", "Resources/count.py")
    assert "replica" in there.refused("job", "run", "count")

    standby.switch(b, "promote")
    b.publish(standby.table)
    there.run("job", "run", "count", "--wait")
    standby.fail_back()
    assert [run["run"] for run in here.json("job", "history", "count")] == [2, 1]
    assert here.run("job", "logs", "count").stdout == b"20 rows\n"
    here.run("job", "drop", "count")
    standby.replicate()
    assert there.json("job", "ls") == []


def test_a_schedule_runs_only_where_the_project_is_primary(a, b, standby):
    user = standby.add_member()
    here, there = (side.seen_by(user, standby.project) for side in (a, b))
    add_job(here)
    standby.switch(a, "demote")
    flags = ["--file", "Resources/count.py", "--schedule", "* * * * * *", "--replace"]
    here.run("job", "create", "count", *flags)
    standby.replicate()

    def next_run(member):
        return member.json("job", "ls")[0]["next_run"]

    due = next_run(here), next_run(there)
    wait_until(lambda: next_run(here) > due[0] and next_run(there) > due[1], "both pass a time")
    assert here.json("job", "history", "count") == there.json("job", "history", "count") == []

    def runs():
        return [(run["user"], run["state"]) for run in there.json("job", "history", "count")]

    standby.switch(b, "promote")
    wait_until(lambda: (user.name, "succeeded") in runs(), "a scheduled run succeeds")
    there.run("job", "create", "count", "--file", "Resources/count.py", "--replace")
    assert here.json("job", "history", "count") == []


def test_a_follower_carries_changes_that_commit_nothing(a, b, standby):
    raised, revoked, left = (standby.add_member() for _ in range(3))
    other, reader = standby.share_with_a_new_project()
    with Follower(a.seen_by(a, standby.project), b):
        wait_until(lambda: b.user(reader.name), "the first round ends")
        a.add_member(standby.project, "owner", raised)
        a.run("token", "revoke", revoked.token_id)
        a.run("project", "remove-member", standby.project, left.name)
        a.run("unshare", standby.table, other)
        new = standby.add_member()
        wait_until(lambda: new.name in b.members(standby.project), "the last change arrives")
    assert b.members(standby.project) == a.members(standby.project)
    assert (b.admits(new), b.admits(revoked)) == (True, False)
    for user in (left, reader):
        b.seen_by(user).refused("scan", standby.table)


def test_an_owner_s_token_replicates_tables_but_no_people(a, b, standby):
    owner = standby.add_member("owner")
    said = owner.run("replicate", *destination_flags(b)).stderr
    assert "administrator" in said
    assert b.scan(standby.table) == ROWS
    assert (b.members(standby.project), b.admits(owner)) == ({"admin": "owner"}, False)
    for method in ("POST", "PUT"):
        assert outcome(owner.api.send, method, "/access", b"{}") == "forbidden"


def test_what_was_granted_during_a_failover_fails_back(a, b, standby):
    old = standby.add_member()
    a.set_password(old)
    standby.fail_over()
    new = b.add_member(standby.project, "owner")
    second = b.seen_by(old).with_new_token()
    b.set_password(old, "a later password")
    other = fresh("project")
    b.run("project", "create", other, "--owner", "admin")
    reader = b.add_member(other)
    b.run("share", standby.table, other)
    standby.fail_back()

    a.seen_by(new).publish(standby.table)
    for side in (a, b):
        assert all(map(side.admits, (old, second, new, reader)))
        assert side.takes_password(old, "a later password") and not side.takes_password(old)
    assert a.seen_by(reader).scan(standby.table).num_rows == 20


def test_tokens_and_roles_that_ended_during_a_failover_stay_ended(a, b, standby):
    revoked, rotated, left = (standby.add_member() for _ in range(3))
    standby.fail_over()
    b.run("token", "revoke", revoked.token_id)
    renewed = User(b, rotated.name, b.seen_by(rotated).json("token", "rotate")["secret"])
    b.run("project", "remove-member", standby.project, left.name)
    standby.fail_back()
    for side in (a, b):
        assert list(map(side.admits, (revoked, rotated, renewed))) == [False, False, True]
        assert left.name not in side.members(standby.project)


def test_a_user_who_was_removed_during_a_failover_stays_removed(a, b, standby):
    user = standby.add_member()
    standby.fail_over()
    b.run("user", "remove", user.name)
    standby.fail_back()
    assert [side.admits(user) for side in (a, b)] == [False, False]


def test_a_removal_that_never_reached_the_standby_is_not_undone(a, b, standby):
    user = standby.add_member()
    a.set_password(user)
    standby.fail_over()
    a.run("user", "remove", user.name)
    standby.fail_back()
    assert [side.takes_password(user) for side in (a, b)] == [False, False]


def test_a_share_that_ended_during_a_failover_stays_ended(a, b, standby):
    other, _ = standby.share_with_a_new_project()
    standby.fail_over()
    b.run("unshare", standby.table, other)
    standby.fail_back()
    assert [side.shares(standby.project) for side in (a, b)] == [[], []]


def test_the_old_source_brings_no_one_back_after_a_failover(b, standby):
    member = standby.add_member()
    other, reader = standby.share_with_a_new_project()
    standby.fail_over()
    b.run("project", "remove-member", standby.project, member.name)
    b.run("project", "remove-member", other, reader.name)
    assert "primary" in standby.replicate(status=1)
    assert b.members(standby.project) == b.members(other) == {"admin": "owner"}


def test_a_token_that_is_revoked_at_the_standby_is_not_copied_again(a, b, standby):
    user = standby.add_member()
    standby.replicate()
    b.run("token", "revoke", user.token_id)
    standby.replicate()
    assert (a.admits(user), b.admits(user)) == (True, False)


def test_a_removal_reaches_someone_who_is_no_longer_copied(a, b, standby):
    other, reader = standby.share_with_a_new_project()
    busy = standby.add_member()
    standby.replicate()
    b.add_member("default", user=busy)
    a.run("unshare", standby.table, other)
    standby.replicate()
    for user in (reader, busy):
        a.run("user", "remove", user.name)
    standby.replicate()
    assert (b.admits(reader), b.admits(busy)) == (False, False)


def test_a_new_password_ends_the_sessions_on_both_clusters(a, b, standby):
    user = standby.add_member()
    a.set_password(user)
    standby.replicate()
    sessions = [side.sign_in(user) for side in (a, b)]
    standby.replicate()
    assert all(map(b.admits, sessions))
    a.set_password(user, "a later password")
    standby.replicate()
    assert list(map(b.admits, sessions)) == [False, False]


def test_a_new_user_of_an_old_name_is_another_person(a, b, standby):
    old = standby.add_member()
    a.set_password(old)
    standby.replicate()
    session = b.sign_in(old)
    a.run("user", "remove", old.name)
    new = a.add_member(standby.project, "owner", add_user(a, name=old.name))
    standby.replicate()
    assert list(map(b.admits, (old, session, new))) == [False, False, True]
    assert not b.takes_password(old)


def test_two_people_of_one_name_get_nothing_of_each_other_s(a, b, standby):
    ours = standby.add_member("owner")
    a.set_password(ours)
    theirs = b.add_member("default", user=add_user(b, name=ours.name))
    assert f"another user '{ours.name}'" in standby.replicate()
    assert (b.admits(ours), b.takes_password(ours)) == (False, False)
    theirs.refused("scan", standby.table)
    a.run("user", "remove", ours.name)
    standby.replicate()
    assert b.admits(theirs)


def test_another_project_of_the_same_name_gets_no_share(b, standby):
    other, reader = standby.share_with_a_new_project()
    stranger = add_user(b)
    b.run("project", "create", other, "--owner", stranger.name)
    assert f"another project '{other}'" in standby.replicate()
    assert (b.shares(standby.project), b.admits(reader)) == ([], False)
    assert b.members(other) == {stranger.name: "owner"}


def test_a_project_that_refuses_the_tables_gets_no_members(b, standby):
    standby.add_member("owner")
    stranger = add_user(b)
    b.run("project", "create", standby.project, "--owner", stranger.name)
    standby.replicate(status=1)
    assert b.members(standby.project) == {stranger.name: "owner"}


def test_a_file_cannot_make_a_standby_stop_following(b, standby):
    user = standby.add_member()
    standby.replicate()
    there = b.seen_by(user, standby.project)
    assert "hh promote" in there.refused("files", "put", "-", "Resources/first.txt")


def test_no_one_becomes_an_administrator_of_the_other_cluster(a, b, standby):
    chief = a.add_member(standby.project, user=add_user(a, "--admin"))
    raised = standby.add_member()
    standby.fail_over()
    assert not b.admits(a)
    assert (b.admits(chief), b.user(chief.name)["admin"]) == (True, False)

    b.run("user", "set", raised.name, "--admin", "on")
    b.set_password(chief)
    made = b.json("token", "create", "--user", chief.name)
    standby.fail_back()
    assert not a.admits(b) and not a.admits(User(a, chief.name, made["secret"]))
    assert not a.takes_password(chief)
    assert [a.user(user.name)["admin"] for user in (chief, raised)] == [True, False]
