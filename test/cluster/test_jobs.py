"""Making, running, watching and stopping jobs."""

import json

import pytest

from harness import wait_until
from job_runs import SLEEPER, Member
from runners import processes_with
from teams import statuses


@pytest.fixture
def owner(team):
    return Member(team)


@pytest.fixture
def scientist(team):
    return Member(team, team.add_member("scientist"))


def test_a_job_works_in_its_project_with_its_files_and_arguments(owner):
    owner.project_files.write("Resources/lib/helper.py", "WORD = 'imported'")
    owner.project_files.write("Resources/rows.csv", "id\n1\n2\n")
    script = """
        import json, os, subprocess, sys, helper, hippos, psycopg, pyarrow
        db = hippos.connect()
        db.publish("numbers", "rows.csv")
        db.publish("numbers", pyarrow.table({"id": [3]}))
        subprocess.run(["hh", "publish", "numbers", "rows.csv"], check=True, capture_output=True)
        [(total,)] = db.sql("select sum(id) from numbers").fetchall()
        with psycopg.connect(os.environ["HH_SQL_URL"], password=os.environ["HH_TOKEN"]) as sql:
            [(rows,)] = sql.execute("select count(*) from numbers").fetchall()
        db.files.write("Resources/result", "written")
        print(json.dumps([helper.WORD, sys.argv[1:], total, rows, os.environ["HH_RUN"]]))
    """
    beside = ["--with", "Resources/lib/helper.py", "--with", "Resources/rows.csv"]
    arguments = ["--flag", "two words", "", "é$(x)"]
    job = owner.add_job(script, *beside, "--", *arguments)
    result = owner.run("job", "run", job, "--wait")

    [run] = owner.history(job)
    log = owner.project_files.read(f"Logs/{job}/1.log").decode()
    assert json.loads(log) == ["imported", arguments, 9, 5, "1"]
    assert log == owner.job_log(job) and log in result.stderr
    assert (run["run"], run["state"], run["exit_status"]) == (1, "succeeded", 0)
    assert (run["user"], run["scheduled"], run["fault"]) == (owner.name, False, None)
    assert run["queued"] <= run["started"] <= run["ended"] and run["cpu_seconds"] > 0
    assert owner.tables() == {f"{owner.project}.numbers": 5}
    assert owner.project_files.read("Resources/result") == b"written"


def test_history_is_newest_first_and_a_failure_keeps_its_log(owner):
    job = owner.add_job("import sys\nprint('dividing')\nprint(1 / int(sys.argv[1]))", "--", "4")
    owner.run("job", "run", job, "--wait")
    failed = owner.run("job", "run", job, "--wait", "--", "0", status=1)
    assert [(run["run"], run["state"], run["exit_status"]) for run in owner.history(job)] == [
        (2, "failed", 1),
        (1, "succeeded", 0),
    ]
    assert "ZeroDivisionError" in failed.stderr
    assert owner.job_log(job).startswith("dividing\nTraceback")
    assert owner.job_log(job, "--run", 1) == "dividing\n0.25\n"
    [listed] = owner.json("job", "ls")
    assert (listed["name"], listed["last_run"]["run"]) == (job, 2)

    owner.project_files.remove(f"Resources/{job}.py")
    owner.run("job", "run", job, "--wait", status=1)
    assert f"Resources/{job}.py" in owner.history(job)[0]["fault"]
    owner.run("job", "drop", job)
    assert owner.json("job", "ls") == []
    assert job in owner.refused("job", "run", job)


def test_a_log_can_be_followed_and_a_run_stopped(owner):
    job = owner.add_job(SLEEPER, "--", f"mark-{owner.project}")
    owner.run("job", "run", job)
    with owner.start("job", "logs", job, "--follow") as follower:
        assert follower.stdout.readline() == b"asleep\n"
        assert owner.history(job)[0]["state"] == "running"
        assert processes_with(f"mark-{owner.project}")
        owner.run("job", "stop", job)
        follower.wait(30)
    assert owner.wait_for_end(job)["state"] == "stopped"
    assert owner.job_log(job).startswith("asleep\n")
    wait_until(lambda: not processes_with(f"mark-{owner.project}"), "its processes are gone")


def test_a_long_log_arrives_whole(owner):
    log = owner.output_of("for line in range(200_000): print(line, 'é')")
    assert log == "".join(f"{line} é\n" for line in range(200_000))


def test_a_run_past_its_timeout_fails(owner):
    job = owner.add_job(SLEEPER, "--timeout", "1s", "--", f"mark-{owner.project}")
    owner.run("job", "run", job, "--wait", status=1)
    [run] = owner.history(job)
    assert run["state"] == "failed" and "time" in run["fault"]
    assert processes_with(f"mark-{owner.project}") == []


def test_a_runs_token_ends_with_it_and_stays_out_of_the_log(owner):
    script = """
        import os, hippos
        hippos.connect().files.write("Resources/token", os.environ["HH_TOKEN"])
        print(os.environ["HH_TOKEN"])
    """
    assert owner.output_of(script) == "[secret]\n"
    token = owner.project_files.read("Resources/token").decode()
    wait_until(lambda: statuses(owner.api, token) == {401}, "the token is refused")


def test_a_run_has_the_rights_of_its_user_and_runs_no_one_elses_code(owner, scientist):
    job = owner.add_job("import hippos\nhippos.connect().files.write('Resources/kept', 'new')")
    owner.project_files.write("Resources/kept", "old")
    scientist.run("job", "run", job, "--wait", status=1)
    assert "Forbidden" in scientist.job_log(job)
    scientist.refused("job", "drop", job)

    scientist.project_files.write("Resources/theirs.py", "print('ran')")
    owner.run("job", "create", "borrowed", "--file", "Resources/theirs.py")
    owner.run("job", "run", "borrowed", "--wait", status=1)
    assert "Resources/theirs.py" in owner.history("borrowed")[0]["fault"]
    assert owner.project_files.read("Resources/kept") == b"old"


@pytest.mark.parametrize(
    "flags",
    [
        ["--file", "Resources/missing.py"],
        ["--file", "../a.py"],
        ["--file", "Resources/a.py", "--schedule", "61 * * * *"],
        ["--file", "Resources/a.py", "--schedule", "often"],
        ["--file", "Resources/a.py", "--timeout", "8d"],
    ],
    ids=lambda flags: flags[-1],
)
def test_a_bad_job_is_refused(owner, flags):
    owner.project_files.write("Resources/a.py", "")
    assert owner.run("job", "create", "bad", *flags, status=None).returncode in (1, 2)
    assert owner.json("job", "ls") == []


def test_a_job_is_replaced_only_when_that_is_asked(owner):
    job = owner.add_job("", "--schedule", "@yearly")
    assert "-01-01T00:00:00" in owner.json("job", "ls")[0]["next_run"]
    again = ["job", "create", job, "--file", f"Resources/{job}.py"]
    assert "replace" in owner.refused(*again)
    owner.run(*again, "--replace")
    assert owner.json("job", "ls")[0]["next_run"] is None
