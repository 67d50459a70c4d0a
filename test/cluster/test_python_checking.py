"""What lets a Python program check itself: publish ids, dry runs and history. And names."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hippos
from harness import assert_ids
from hippos.nodes import Nodes, Unreachable
from routes import Routes

ROWS = pa.table({"id": range(100), "day": [i % 4 for i in range(100)]})
BACKWARDS = ROWS.take(list(range(100))[::-1])


@pytest.fixture
def db(cluster):
    with cluster.connect() as database:
        yield database


@pytest.fixture(params=["frame", "file"])
def given(request, tmp_path):
    def make(rows):
        pq.write_table(rows, tmp_path / "rows")
        return rows if request.param == "frame" else tmp_path / "rows"

    return make


def test_a_retry_may_have_its_rows_in_another_order(db, table, given):
    db.publish(table, ROWS, id="day 1", shard_by="id")
    for same in (given(BACKWARDS), BACKWARDS.select(["day", "id"]).to_reader(7)):
        done = db.publish(table, same, id="day 1")
        assert (done.already_published, done.version, done.rows) == (True, 1, 100)
    for rows in (BACKWARDS[1:], pa.concat_tables([ROWS[1:], ROWS[1:2]])):
        with pytest.raises(hippos.Invalid, match="other rows"):
            db.publish(table, given(rows), id="day 1")
    assert_ids(db.table(table).to_arrow(), 100)


def test_an_identical_retry_sends_no_rows(db, table, monkeypatch):
    db.publish(table, ROWS, id="day 1")
    monkeypatch.delattr(Nodes, "call_once")
    assert db.publish(table, ROWS.to_reader(7), id="day 1").already_published


def test_the_id_of_a_client_that_gave_no_digest(cluster, db, table):
    db.publish(table, ROWS[:0])
    api = Routes(cluster)
    transaction = api.open(table, id="day 1")
    api.post(f"{transaction}/commit", attempts=[api.attempt(transaction, ROWS)], id="day 1")
    assert db.publish(table, BACKWARDS, id="day 1").already_published
    with pytest.raises(hippos.Invalid, match="other rows"):
        db.publish(table, ROWS[1:], id="day 1")


def before_first_commit(monkeypatch, action):
    call, actions = Nodes.call_once, [action]

    def watched(nodes, url, method, path, body=None):
        if path.endswith("/commit") and actions:
            actions.pop()()
        return call(nodes, url, method, path, body)

    monkeypatch.setattr(Nodes, "call_once", watched)


def test_a_lost_comparison_leaves_no_doubt(db, table, monkeypatch):
    def lose():
        raise Unreachable("lost")

    db.publish(table, ROWS, id="day 1")
    before_first_commit(monkeypatch, lose)
    assert db.publish(table, BACKWARDS, id="day 1").already_published


@pytest.mark.parametrize("dry_run", [False, True])
def test_an_id_that_a_rollback_frees_during_the_comparison(db, table, monkeypatch, dry_run):
    db.publish(table, ROWS[:0])
    db.publish(table, ROWS, id="day 1")
    before_first_commit(monkeypatch, lambda: db.table(table).rollback(1))
    done = db.publish(table, BACKWARDS, id="day 1", dry_run=dry_run)
    assert (done.already_published, done.rows) == (False, 100)
    assert_ids(db.table(table).to_arrow(), 0 if dry_run else 100)


def test_a_publishs_dry_run_counts_and_commits_nothing(db, table, given):
    def forecast(rows, **options):
        done = db.publish(table, given(rows), dry_run=True, **options)
        assert (done.table, done.version) == (f"default.{table}", 0)
        return done.rows, done.replaced_rows, done.created

    assert forecast(ROWS, overwrite=True, id="day 1") == (100, 0, True)
    assert not db.table(table).exists()
    assert not db.publish(table, ROWS, id="day 1").already_published
    assert forecast(ROWS[:3]) == (3, 0, False)
    assert forecast(ROWS[:3], overwrite=True) == (3, 100, False)
    assert forecast(ROWS[:2], replace_where="day < ?", params=[2]) == (2, 50, False)
    assert db.publish(table, given(BACKWARDS), id="day 1", dry_run=True).already_published
    for options, error, message in [
        ({"replace_where": "day = 0"}, hippos.Invalid, "outside"),
        ({"id": "day 1"}, hippos.Invalid, "other rows"),
        ({"if_version": 2}, hippos.Conflict, "version"),
    ]:
        with pytest.raises(error, match=message):
            forecast(ROWS[:3], **options)
    assert db.table(table).describe()["version"] == 1


def test_a_deletes_dry_run(db, table):
    db.publish(table, ROWS)
    t = db.table(table)
    counted = t.delete("day = ?", [1], dry_run=True)
    assert (counted.changed, counted.version, counted.rows) == (False, 1, 100)
    with pytest.raises(hippos.Invalid, match="for reading"):
        db.table(table, version=1).delete("true", dry_run=True)
    done = t.delete("day = ?", [1], if_version=counted.version)
    assert done.rows_removed == counted.rows_removed == 25


def test_history_says_who_and_with_which_id(cluster, team):
    second = team.add_member("owner")
    with cluster.connect(token=team.owner.token) as db, cluster.connect(token=second.token) as db2:
        db.publish(team.table, ROWS, id="day 1")
        db2.table(team.table).delete("id = 1")
        commits = [(commit.user, commit.id) for commit in db.table(team.table).history()]
    assert commits == [(team.owner.name, "day 1"), (second.name, None)]


def test_names_that_the_nodes_clean(cluster, team, given):
    typed, real = f" {team.name}\u200b.cafe\u0301  sales ", f"{team.name}.caf\xe9 sales"

    def connect(**options):
        return cluster.connect(token=team.owner.token, **options)

    for first_use in [
        lambda db: db.publish(typed, given(ROWS), overwrite=True),
        lambda db: db.table(typed).scan(),
        lambda db: db.table(typed).compact(),
        lambda db: db.table(typed).vacuum(),
    ]:
        with connect() as db:
            first_use(db)
            assert (db.project, db.tables()) == (team.name, [real])
    with connect(project=f"{team.name} ") as db:
        # One table under two names, found by the nodes.
        query = 'select count(*) from "caf\xe9 sales" a, "caf\xe9 sales " b where a.id = b.id'
        stats = hippos.ReadStats()
        assert db.sql(query, stats=stats).fetchall() == [(100,)]
        assert stats.parts_total == db.table(real).describe()["parts"]
        rows = db.table(typed).to_arrow()
        db.table(real).drop()
        assert db.publish("caf\xe9 sales\xa0", ROWS).table == real
        with pytest.raises(hippos.Conflict):
            db.publish(typed, rows, overwrite=True)
