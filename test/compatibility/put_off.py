"""The changes that CHANGELOG.md says are put off while a node of 0.1.0 is up."""

import json
from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa
import pytest

import hippos
from harness import wait_until
from sign_ins import sign_in
from streams import Topic, own_settings

MUST_WAIT = "must wait until every node has been upgraded"
PASSWORD = "a long enough password"
SMALL_TABLES = ["compacted", "deleted", "replaced", "rolled", "widened", "vacuumed", "clicks"]


@dataclass
class Change:
    command: list
    is_made: Callable  # Takes the cluster, once the command has succeeded.
    stdin: bytes = b""
    refusal: str = MUST_WAIT


def csv(*ids):
    return b"id,a,n\n" + b"".join(b"%d,%d,%d\n" % (i, 7 * i, 10 * i) for i in ids)


def prepare(old):
    """A small table for each change, which only that change touches."""
    for table in SMALL_TABLES:
        layout = ["--shard-by", "id,a", "--buckets", 2, "--types", "n=int32"]
        old.run("publish", table, "-", *layout, "--id", "first", stdin=csv(1, 2))
    old.run("alter", "compacted", "--auto-compact", "off")
    old.run("publish", "rolled", "-", "--id", "second", stdin=csv(3))
    old.run("user", "add", "ana")


def has_ids(table, *ids):
    return lambda cluster: sorted(cluster.scan(table)["id"].to_pylist()) == list(ids)


def shows(command, text):
    return lambda cluster: text in cluster.run(*command.split(), "--json").stdout.decode()


def is_sorted(cluster):
    return cluster.json("describe", "compacted")["unsorted_rows"] == 0


def signs_in(cluster):
    return sign_in(cluster.env["HH_URL"], "ana", PASSWORD)["user"] == "ana"


def takes_a_record(cluster):
    Topic(cluster, "clicks").send({"id": 7})
    wait_until(lambda: cluster.tables()["default.clicks"] > 2, "the record is in the table", 60)
    return has_ids("clicks", 1, 2, 7)(cluster)


def of_tables(cluster, folder):
    cluster.run("export", "rolled", folder / "export")
    # Without the condition, `hh` may go on to the old node, which replaces rows in its own way.
    replace = ["publish", "replaced", "-", "--replace-where", "id >= 2", "--if-version", 1]
    create = "create table declared (id bigint primary key)"
    return [
        Change(["compact", "compacted"], is_sorted),
        Change(["delete", "deleted", "--where", "id = 1"], has_ids("deleted", 2)),
        Change(replace, has_ids("replaced", 1, 3), csv(3)),
        Change(["publish", "keyed", "-", "--primary-key", "id"], has_ids("keyed", 1), csv(1, 1)),
        Change(["sql", create], lambda c: c.json("describe", "declared")["primary_key"] == ["id"]),
        Change(["rollback", "rolled", 1], has_ids("rolled", 1, 2)),
        Change(["import", "imported", folder / "export"], has_ids("imported", 1, 2, 3)),
        Change(["alter", "widened", "--widen", "n=float64"], shows("describe widened", "float64")),
    ]


def of_projects(cluster, folder):
    """The cluster has a broker, and is to be its own peer."""
    login = own_settings(cluster)
    brokers = login.pop("bootstrap.servers")
    del login["log_level"]
    (folder / "login.json").write_text(json.dumps(login))
    # No topic of the project can exist yet, but other brokers' can.
    source = [
        "--topic",
        "default.clicks",
        "--brokers",
        brokers,
        "--settings",
        folder / "login.json",
    ]
    (folder / "a.py").write_text("print('hello')\n")
    job = ["job", "create", "hello", "--file", "Resources/a.py"]
    project = "project show default"
    return [
        Change(["user", "add", "latecomer"], shows("user ls", "latecomer")),
        Change(["token", "create", "--label", "late"], shows("token ls", "late")),
        Change(["share", "widened", "reports"], shows(project, "default.widened")),
        Change(["share", "deleted", "--public"], lambda c: c.json("describe", "deleted")["public"]),
        Change(["topic", "create", "clicks"], shows("topic ls", "clicks")),
        Change(["ingest", "create", "web", "--table", "clicks", *source], takes_a_record),
        Change(["files", "put", folder / "a.py", "Resources/a.py"], shows("files ls", "a.py")),
        Change(job, shows("job ls", "hello"), refusal="has no file"),
        Change(["user", "password", "ana"], signs_in, PASSWORD.encode()),
        Change(["project", "quota", "default", "--cpu", "100h"], shows(project, "360000")),
        Change(["peer", "add", "itself", cluster.env["HH_URL"]], shows("peer ls", "itself")),
    ]


def all_that_they_change(cluster):
    lists = ["user ls", "token ls", "topic ls", "ingest ls", "files ls", "job ls", "peer ls"]
    tables = [table for table in cluster.json("ls") if table["name"].startswith("default.")]
    project = cluster.json("project", "show", "default")
    del project["cpu_used_s"]
    return [tables, project, *(cluster.json(*words.split()) for words in lists)]


def assert_refused(cluster, changes):
    for change in changes:
        result = cluster.run(*change.command, stdin=change.stdin, status=None)
        assert result.returncode == 1, change.command
        assert change.refusal in result.stderr, change.command


def assert_no_condition_is_ignored(cluster):
    """Today's clients are sent to the old node, which does not know these."""
    wrong = ["--if-version", 99]
    for command in (
        ["publish", "deleted", "-", *wrong],
        ["publish", "keyed", "-", "--primary-key", "id"],
        ["delete", "deleted", "--where", "id = 1", *wrong],
        ["drop", "deleted", *wrong],
        ["project", "quota", "default", "--cpu", "1h"],
    ):
        # A publish may go on to an upgraded node, which finds the version wrong.
        said = cluster.run(*command, stdin=csv(5), status=1).stderr
        assert MUST_WAIT in said or "version 99" in said, (command, said)
    with cluster.connect(url=cluster.env["HH_URL"]) as database:
        rows = pa.table({"id": [5], "a": [5], "n": [5]})
        for change in (
            lambda: database.publish("deleted", rows, if_version=99),
            lambda: database.publish("keyed", rows, primary_key="id"),
            lambda: database.table("deleted").delete("id = 1", if_version=99),
            lambda: database.table("deleted").drop(if_version=99),
        ):
            with pytest.raises(hippos.Error, match=f"{MUST_WAIT}|version 99"):
                change()


def assert_made(cluster, changes):
    for change in changes:
        cluster.run(*change.command, stdin=change.stdin)
        assert change.is_made(cluster), change.command
