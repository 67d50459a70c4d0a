"""A project's CPU quota, to which its jobs and SQL are charged."""

import psycopg
import pytest

from harness import wait_until
from job_runs import Member
from routes import RefusedError
from served_sql import connect, post_sql
from teams import add_team

BURN = "import sys, time\nwhile time.process_time() < float(sys.argv[1]): pass"
HEAVY = "select sum(hash(i) % 7) from range(40000000) t(i)"


def used(team):
    return team.show()["cpu_used_s"]


def set_quota(team, duration):
    return team.cluster.json("project", "quota", team.name, "--cpu", duration)["cpu_quota_s"]


def test_only_an_administrator_sets_it_and_the_other_quota_stays(cluster, team):
    assert (team.show()["cpu_quota_s"], used(team)) == (None, 0)
    cluster.run("project", "quota", team.name, "1GiB")
    assert set_quota(team, "2h") == 7200
    team.owner.refused("project", "quota", team.name, "--cpu", "none")
    assert team.show()["quota_bytes"] == 1 << 30
    cluster.run("project", "quota", team.name, "none")
    assert team.show()["cpu_quota_s"] == 7200
    assert set_quota(team, "none") is None


def test_past_it_new_work_is_refused_until_it_is_raised(cluster, team):
    owner, neighbour = Member(team), add_team(cluster, team.owner)
    owner.publish("orders")
    set_quota(team, "1s")
    job = owner.add_job(BURN, "--", "1.2")
    owner.run("job", "run", job, "--wait")
    [run] = owner.history(job)
    assert 1.2 <= run["cpu_seconds"] < 2
    wait_until(lambda: used(team) == pytest.approx(run["cpu_seconds"], abs=0.01), "it is charged")

    for command in (["job", "run", job], ["notebook", "start"]):
        error = owner.refused(*command)
        assert "CPU" in error and "quota" in error and team.name in error
    wait_until(lambda: post_sql(owner, "select 1", team.name)[0] == 403, "SQL is refused")
    with pytest.raises(psycopg.Error, match="quota"), connect(owner, team.name) as sql:
        sql.execute(HEAVY)
    assert len(owner.history(job)) == 1
    assert owner.scan("orders").num_rows == 10
    assert owner.job_log(job) == ""
    assert used(neighbour) == 0
    assert post_sql(owner, "select 1", neighbour.name)[0] == 200

    set_quota(team, "1h")
    owner.run("job", "run", job, "--wait", "--", "0")


def test_a_running_job_is_charged_as_it_goes(team):
    owner = Member(team)
    job = owner.add_job(BURN + "\ntime.sleep(600)", "--", "0.5")
    owner.run("job", "run", job)
    wait_until(lambda: used(team) >= 0.45, "it is charged")
    assert owner.history(job)[0]["state"] == "running"
    owner.run("job", "stop", job)
    run = owner.wait_for_end(job)
    wait_until(lambda: used(team) == pytest.approx(run["cpu_seconds"], abs=0.01), "all is, once")


def test_sql_is_charged_over_http_and_at_the_sql_port(team):
    assert post_sql(team.owner, HEAVY, team.name)[0] == 200
    wait_until(lambda: used(team) > 0.05, "the first query is charged")
    before = used(team)
    with connect(team.owner, team.name) as sql:
        sql.execute(HEAVY)
    wait_until(lambda: used(team) > before + 0.05, "the second query is charged")


def test_a_statement_that_is_cut_off_is_charged_to_the_project_of_its_table(cluster, team):
    both = sorted([team, add_team(cluster, team.owner)], key=lambda each: each.name)
    other, own = both  # With no table, the first by name would pay.
    team.owner.publish(f"{own.name}.orders")
    endless = f"select sum(hash(i + id)) from {own.name}.orders, range(10000000000000) t(i)"
    with pytest.raises(RefusedError, match="was stopped after"):
        team.owner.api.post("/sql", query=endless, timeout_ms=4000)
    wait_until(lambda: used(own) > 0.1, "it is charged")
    assert used(other) == 0

    set_quota(own, "0")
    with pytest.raises(RefusedError, match="CPU quota"):
        team.owner.api.post("/sql", query=f"from {own.name}.orders")
