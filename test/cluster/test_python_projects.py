"""Projects, sharing, quotas and metadata from Python and `hh sql`, on a cluster with TLS."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import duckdb
import pyarrow as pa
import pytest

import hippos
from harness import Cluster, assert_ids, running_cluster, wait_until
from teams import add_user

ROWS = pa.table({"id": range(100), "email": ["a@b"] * 100})


class Teams(Cluster):
    """ana owns sales and ads. ben is a scientist in sales, and cat one in ads."""

    def populate(self):
        names = ("ana", "ben", "cat")
        self.tokens = {name: add_user(self, name=name).token for name in names}
        for project, scientist in [("sales", "ben"), ("ads", "cat")]:
            self.run("project", "create", project, "--owner", "ana")
            self.run("project", "add-member", project, scientist, "--role", "scientist")
        self.db("ana").publish("sales.orders", ROWS, shard_by="id", buckets=2)
        self.db("ana").publish("ads.clicks", ROWS)

    def db(self, user, **options):
        return self.connect(token=self.tokens[user], **options)

    def sql_as(self, user, *arguments, **options):
        return self.run("sql", *arguments, env={"HH_TOKEN": self.tokens[user]}, **options)


@pytest.fixture(scope="module")
def teams(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("teams"), 3, tls=True) as running:
        cluster = Teams(running.home)
        cluster.populate()
        yield cluster


def test_a_scientist_reads_and_changes_nothing(teams, rows_csv):
    db = teams.db("ben", project="sales")
    orders = db.table("orders")
    assert_ids(orders.to_arrow(), 100)
    for change in [
        lambda: db.publish("orders", ROWS),
        lambda: db.publish("new", rows_csv),
        lambda: orders.delete("id = 1"),
        lambda: orders.drop(missing_ok=True),
        lambda: orders.share("ads"),
        lambda: orders.set_metadata(description="mine"),
        lambda: orders.vacuum(retain=0),
    ]:
        with pytest.raises(hippos.Forbidden):
            change()
    assert (db.tables(), orders.describe()["version"]) == (["sales.orders"], 1)


def test_two_projects_tables_do_not_meet(teams):
    db = teams.db("ana")
    assert {"sales.orders", "ads.clicks"} <= set(db.tables())
    assert [match.name for match in db.search("clicks")] == ["ads.clicks"]
    with pytest.raises(hippos.Forbidden):
        db.publish("nowhere.t", ROWS)
    assert db.project is None
    with pytest.raises(hippos.Forbidden):
        db.sql("from sales.orders join ads.clicks using (id)")
    assert (db.project, db.table("orders").name) == ("sales", "default.orders")
    assert "ads.clicks" not in db.tables()
    db = teams.db("ana")
    with pytest.raises(hippos.Forbidden):
        db.publish("ads.copy", db.table("sales.orders"))


@pytest.mark.parametrize("first", ["frame", "file", "change"])
def test_a_write_chooses_the_project_too(teams, table, rows_csv, first):
    db = teams.db("ana")
    if first == "change":
        db.table("ads.clicks").compact()
    else:
        db.publish(f"ads.{table}", rows_csv if first == "file" else ROWS)
    assert db.project == "ads"
    with pytest.raises(hippos.Forbidden):
        db.table("sales.orders").scan()
    with pytest.raises(hippos.Forbidden):
        db.publish(f"sales.{table}", rows_csv)


def test_of_threads_in_two_projects_only_one_reads(teams):
    def reads(db, name):
        together.wait()
        try:
            return db.table(name).to_arrow().num_rows == 100
        except hippos.Forbidden:
            return False

    together = Barrier(2)
    with ThreadPoolExecutor(2) as pool:
        for _ in range(5):
            both = pool.map(reads, [teams.db("ana")] * 2, ["sales.orders", "ads.clicks"])
            assert sorted(both) == [False, True]


def test_a_shared_table_is_readable_until_it_is_unshared(teams):
    orders = teams.db("ana").table("sales.orders")
    db = teams.db("cat")
    join = "select sum(id) from sales.orders join ads.clicks using (id)"
    orders.share("ads")
    try:
        assert db.sql(join).fetchall() == [(4950,)]
        assert db.project == "ads"
        planned = db.table("sales.orders").scan()
    finally:
        orders.unshare("ads")
    for read in [lambda: db.sql(join), planned.to_arrow, db.table("sales.orders").metadata]:
        with pytest.raises(hippos.Forbidden):
            read()


def test_unsharing_cuts_off_a_running_read(teams, table):
    db = teams.db("ana", project="sales")
    wide = duckdb.sql("select range as id, repeat('x', 1000) as s from range(300000)")
    db.publish(table, wide, shard_by="id", buckets=1, replicas=1)
    db.table(table).share("ads")
    batches = iter(teams.db("cat").table(f"sales.{table}").scan())
    next(batches)
    db.table(table).unshare("ads")
    with pytest.raises(hippos.Forbidden):
        list(batches)


def test_hh_sql_acts_in_one_project(teams):
    assert teams.sql_as("ana", "--project", "ads", "select sum(id) n from clicks").stdout == (
        b"n\n4950\n"
    )
    # The first table in the text decides, and a name from WITH is no table.
    query = "with a as (select 1) select count(*) n from a, sales.orders, ads.clicks"
    assert "ads.clicks" in teams.sql_as("ana", query, status=1).stderr


def test_a_quota_refusal_is_final(teams, rows_csv):
    teams.run("project", "create", "small", "--owner", "ana")
    teams.run("project", "quota", "small", 100)
    db = teams.db("ana", project="small")
    for data in (ROWS, rows_csv):
        with pytest.raises(hippos.Forbidden, match="quota"):
            db.publish("t", data)
    assert db.tables() == []


def test_metadata_and_search(teams, table):
    db = teams.db("ana", project="sales")
    db.publish(table, ROWS)
    noted = db.table(table)
    schema = {"type": "object", "required": ["steward"]}
    noted.set_metadata(description="Zebra & co", tags="daily", data={"steward": 1}, schema=schema)
    now = noted.set_metadata(column="email", tags=["pii"])
    assert now == noted.metadata()
    assert (now.version, now.tags, now.data, now.schema) == (3, ["daily"], {"steward": 1}, schema)
    assert now.columns["email"] == hippos.Metadata("", ["pii"], None, None)
    assert noted.metadata(version=1).description == ""

    [match] = teams.db("ben").search(["zebra", "pii"])
    assert (match.name, match.access, match.rows) == (noted.name, "scientist", 100)
    assert teams.db("cat").search("zebra") == []

    for data, complaint in [({}, "steward"), (float("nan"), "must be JSON")]:
        with pytest.raises(hippos.Invalid, match=complaint):
            noted.set_metadata(data=data)
    now = noted.set_metadata(description=None, data=None, schema=None)
    assert (now.description, now.tags, now.data, now.schema) == ("", ["daily"], None, None)
    assert noted.set_metadata(clear=True).tags == []


def test_another_machine_needs_the_ca(teams, table, rows_csv, tmp_path):
    """Here HH_HOME is not the cluster's."""
    urls = [node["url"] for node in teams.nodes().values()]
    teams.run("tls", "init", tmp_path, "127.0.0.1")
    for ca_file in (None, tmp_path / "ca.pem"):
        db = hippos.connect(urls, token=teams.token, ca_file=ca_file)
        with pytest.raises(hippos.Unavailable, match=r"is not from .* set HH_CA_FILE") as refusal:
            db.tables()
        assert teams.token not in f"{refusal.value!r} {db!r} {db._nodes.address!r}"
    with pytest.raises(hippos.Error, match="https://"):
        hippos.connect(urls[0].replace("https:", "http:"), token="unused").tables()
    db = hippos.connect(urls, token=teams.token, ca_file=teams.home / "tls/ca.pem")
    db.publish(table, rows_csv)
    assert db.sql(f"select count(distinct id) from {table}").fetchall() == [(5000,)]


def test_a_hold_lasts_until_its_scan_is_closed(teams, table):
    db = teams.connect()
    db.publish(table, ROWS)
    with db.table(table).scan():
        db.publish(table, ROWS, overwrite=True)
        with pytest.raises(hippos.VacuumIncomplete):
            db.table(table).vacuum(retain=0)
    wait_until(lambda: not db.table(table).vacuum(retain=0, dry_run=True)[0].left, "it is let go")


def test_a_frozen_node_is_left(teams, monkeypatch):
    monkeypatch.setattr("hippos.connection.QUIET_S", 0.1)
    monkeypatch.setattr("hippos.connection.PROBE_TIMEOUT_S", 0.5)
    db = teams.db("ben", url=[node["url"] for node in teams.nodes().values()])
    tables = db.tables()
    os.kill(teams.pid("node1"), signal.SIGSTOP)
    try:
        assert db.tables() == tables
    finally:
        os.kill(teams.pid("node1"), signal.SIGCONT)
