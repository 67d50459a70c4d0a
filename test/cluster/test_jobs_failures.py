"""Jobs while nodes die, and on nodes that cannot take them."""

import collections
from datetime import datetime

import pytest

from harness import kill, running_cluster, wait_until
from job_runs import OVER, Member
from runners import processes_with
from teams import add_team


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    settings = "session-timeout-ms = 3000\n"
    with running_cluster(tmp_path_factory.mktemp("failures"), 3, settings) as running:
        yield running


@pytest.fixture
def owner(team):
    return Member(team)


def test_a_run_whose_node_is_killed_fails_with_its_log_and_leaves_nothing(cluster, owner):
    job = owner.start_sleeper()
    node = owner.history(job)[0]["node"]
    assert processes_with(f"mark-{job}")
    with cluster.without(node):
        wait_until(lambda: not processes_with(f"mark-{job}"), "its processes are gone", 10)
        run = owner.wait_for_end(job, 90)
        assert run["state"] == "failed" and node in run["fault"]
        assert owner.project_files.read(run["log"]).startswith(b"asleep\n")
        assert owner.output_of("print('elsewhere')") == "elsewhere\n"
    assert owner.history(job) == [run]
    wait_until(lambda: not cluster.files(f"{node}/data/**/{job}.py"), "its folder is gone")


def test_a_run_whose_runner_is_killed_fails_and_leaves_nothing(cluster, owner):
    job = owner.start_sleeper()
    node = cluster.pid(owner.history(job)[0]["node"])
    [runner] = processes_with("hippos.jobs", parent=node)
    kill(runner)
    assert owner.wait_for_end(job)["state"] == "failed"
    assert owner.job_log(job).startswith("asleep\n")
    wait_until(lambda: not processes_with(f"mark-{job}"), "its processes are gone", 10)


def test_a_scheduled_run_starts_once_while_nodes_are_killed(cluster, owner):
    script = """
        import os, secrets, hippos
        mark = f"Resources/starts/{os.environ['HH_RUN']}/{secrets.token_hex()}"
        hippos.connect().files.write(mark, "")
    """
    job = owner.add_job(script, "--schedule", "* * * * * *")

    def wait_for_more_runs():
        def successes():
            return sum(run["state"] == "succeeded" for run in owner.history(job))

        wanted = successes() + 2
        wait_until(lambda: successes() >= wanted, "two more runs succeed", 90)

    wait_for_more_runs()
    for node in cluster.nodes():  # One of them leads.
        with cluster.without(node):
            pass
        wait_for_more_runs()
    owner.run("job", "create", job, "--file", f"Resources/{job}.py", "--replace")
    wait_until(lambda: all(run["state"] in OVER for run in owner.history(job)), "all end", 90)

    runs = owner.history(job)[::-1]
    marks = owner.project_files.list("Resources/starts")
    starts = collections.Counter(int(file.path.split("/")[2]) for file in marks)
    assert set(starts.values()) == {1}
    assert {run["run"] for run in runs if run["state"] == "succeeded"} <= starts.keys()
    assert [run["run"] for run in runs] == list(range(1, len(runs) + 1))
    seconds = {datetime.fromisoformat(run["queued"]).replace(microsecond=0) for run in runs}
    assert len(seconds) == len(runs) and all(run["scheduled"] for run in runs)


def test_a_node_that_cannot_confine_runs_nothing(tmp_path):
    with running_cluster(tmp_path, 1) as cluster:
        owner = Member(add_team(cluster))
        job = owner.add_job("import hippos\nhippos.connect().files.write('Resources/ran', '')")
        cluster.run("node", "stop", "node1")
        cluster.run("node", "start", "node1", env={"PATH": str(tmp_path / "empty")})
        for command in (["job", "run", job, "--wait"], ["notebook", "start"]):
            assert "bubblewrap" in owner.refused(*command)
        assert owner.project_files.list("Resources/ran") == []


def test_a_cluster_in_which_no_node_takes_jobs_says_so(tmp_path):
    with running_cluster(tmp_path, 1, "jobs = 0\n") as cluster:
        owner = Member(add_team(cluster))
        job = owner.add_job("")
        assert "jobs" in owner.refused("job", "run", job)
        assert owner.history(job) == []
