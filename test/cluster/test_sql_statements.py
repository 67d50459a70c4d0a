"""Views, earlier versions, EXPLAIN, local frames, and SQL over HTTP."""

import io
import json
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from psycopg import errors

import hippos
from harness import stats_of
from served_sql import connect, post_sql


@pytest.fixture
def db(team):
    """`orders` has the ids 0 to 9 at version 1, and 0 to 2 at version 2."""
    team.owner.publish(team.table, "--shard-by", "id,salary")
    team.owner.run("delete", team.table, "--where", "id > 2")
    with team.owner.connect(token=team.owner.token, project=team.name) as database:
        yield database


def one(db, query, *params, **options):
    [row] = db.sql(query, params or None, **options).fetchall()
    return row if len(row) > 1 else row[0]


def test_a_view_is_the_same_for_every_client(team, db):
    team.owner.run(
        "sql", f"create view {team.name}.small (n) as select id from orders where id < 2"
    )
    db.sql(
        'CREATE VIEW "Two words" AS with orders as (from small) select sum(n) from orders -- end'
    )
    scientist = team.add_member("scientist")
    query = f'from {team.name}."two WORDS"'
    with connect(scientist) as pg:
        assert pg.execute(query).fetchall() == scientist.sql(query) == [(1,)]
    assert one(db, query) == 1
    team.owner.publish(team.table)
    assert one(db, query) == 2
    assert '"id" = 1' in str(db.sql("explain from small where n = 1").fetchall())


def test_a_callers_names_do_not_reach_into_a_view(db):
    db.sql("create view v as select count(*) from orders")
    assert one(db, "with orders as (select 1) from v") == 3
    assert one(db, "from v", frames={"orders": pa.table({"id": [1]})}) == 3


def test_changing_views(db):
    db.sql("create view a as select 1")
    db.sql("create view if not exists a as select 2")
    db.sql("create view b as from a")
    assert one(db, "from b") == 1
    db.sql("create or replace view a as select 3")
    assert one(db, "from b") == 3
    for statement, cause in [
        ("create view a as select 4", "exists"),
        ("create or replace view a as from b", "uses itself"),
        ("create view orders as select 1", "is a table"),
        ('create view "x.y" as select 1', "cannot name a view"),
        ("create view c as from missing", "missing"),
        ("create view c as select ?", "params"),
        ("create view c as delete from orders", "only a SELECT"),
        ("create view c as from read_text('notes.txt')", "in a view"),
        ("create view c as from 'prices.csv'", "no table of your project"),
        ("create view c", "write CREATE"),
        ("drop view c", "no view"),
    ]:
        with pytest.raises(hippos.Error, match=cause):
            db.sql(statement)
    db.sql("drop view a")
    db.sql("drop view if exists a")
    with pytest.raises(hippos.NotFound, match=r"in the view .*\.b"):
        db.sql("from b")
    db.sql("drop view b")
    assert [name for _, name, _ in db.sql("show tables").fetchall()] == ["orders"]


def test_the_catalog_leaves_other_queries_as_they_were(team, db):
    db.sql("create view v as select 1")
    with team.owner.connect(token=team.owner.token) as undecided:
        assert [name for _, name, _ in undecided.sql("show tables").fetchall()] == ["orders", "v"]
        assert undecided.project is None
        assert one(undecided, "select current_setting('threads') > 0, 'abc' ~ 'b' as regclass") == (
            True,
            False,
        )
    assert team.owner.sql(f"select min(current_setting('threads')) > 0 from {team.table}") == [
        (True,)
    ]


def test_views_made_at_once_are_all_kept(db):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: db.sql(f"create view v{n} as select {n}") is None, range(8)))
    assert one(db, "select count(*) from information_schema.views") == 8


def test_a_transaction_commits_its_views_together_or_not_at_all(team, db):
    with connect(team.owner, autocommit=False) as pg:
        pg.execute("create view lost as select 1")
        pg.rollback()
        pg.execute("create view a as select 1")
        assert pg.execute("create view b as from a").statusmessage == "CREATE VIEW"
        assert pg.execute("from b").fetchall() == [(1,)]
        assert one(db, "select count(*) from pg_views") == 0
        pg.commit()
    assert db.sql("select viewname from pg_views order by 1").fetchall() == [("a",), ("b",)]


@pytest.mark.parametrize("autocommit", [True, False])
def test_a_scientist_changes_no_view(team, db, autocommit):
    db.sql("create view v as select 1")
    for statement in ("create view w as select 1", "drop view v"):
        pg = connect(team.add_member("scientist"), autocommit=autocommit)
        with pg, pytest.raises(errors.InsufficientPrivilege):
            pg.execute(statement)


def test_earlier_versions(team, db):
    first = db.table("orders").history()[0].time
    assert one(db, "select count(orders.id) from orders at (version => 1)") == 10
    assert one(db, f"select count(*) from {team.table} o AT (TIMESTAMP => ?)", first) == 10
    gone = "select count(*) from (from orders at (version => ? - 1) except from orders)"
    assert one(db, gone, 2) == 7
    db.table("orders").alter(add={"note": "string"})
    db.sql("create view old as from orders at (version => 1)")
    assert db.sql("from old").columns == ["id", "salary"]
    with connect(team.owner) as pg:
        query = "select salary from orders at (version => %s) where id = %s"
        assert [pg.execute(query, [version, 9]).rowcount for version in (1, 2, 1)] == [1, 0, 1]
        with pytest.raises(errors.UndefinedTable, match="99"):
            pg.execute(query, [99, 9])


def test_explain_shows_the_copy_and_what_was_pushed_down(db):
    query = "select id from orders where salary = 'confidential 1' and id + 1 > 0"
    stats = hippos.ReadStats()
    lines = [line.strip() for (line,) in db.sql(f"explain {query}", stats=stats).fetchall()]
    assert lines[1:4] == [
        "copy: sharded by salary",
        """filter pushed down: ("id" > -1) AND ("salary" = 'confidential 1')""",
        "columns: id, salary",
    ]
    assert stats.bytes_read == 0
    assert "It gave 1 rows" in str(db.sql(f"explain analyze {query}").fetchall())


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_local_frame_is_joined(db, kind):
    frames = {"Names": kind({"id": [1, 2, 8], "name": ["a", "b", "c"]})}
    query = "select name from orders join names using (id) where id = 2"
    stats = hippos.ReadStats()
    assert one(db, query, frames=frames, stats=stats) == "b"
    with db.sql_stream(query, frames=frames) as relation:
        assert relation.fetchall() == [("b",)]
    assert '"id" = 2' in str(db.sql(f"explain {query}", frames=frames).fetchall())
    with pytest.raises(hippos.NotFound):
        db.sql(query)
    with pytest.raises(hippos.Invalid, match="is a list"):
        db.sql(query, frames={"names": [1]})


def test_hh_sql_runs_on_a_node_unless_it_needs_this_machine(team, db, tmp_path):
    (tmp_path / "ids.csv").write_text("id\n1\n")
    ran_as = f"select current_user from {team.table} limit 1"
    assert team.owner.sql(ran_as) == [(team.owner.name,)]
    assert team.owner.name not in team.owner.run("sql", ran_as, "--local").stdout.decode()
    joined = f"select salary from {team.table} join '{tmp_path}/ids.csv' using (id)"
    assert team.owner.sql(joined) == [("confidential 1",)]
    stats = stats_of(team.owner.run("sql", f"from {team.table} where id = 1", "--stats"))
    assert stats["rows"] == 1 and stats["bytes_read"] > 0


def test_over_http(team, db):
    query = "select id, 2::hugeint << 70 as big, [id] as l from orders where id >= $low order by id"
    status, body, summary = post_sql(team.owner, query, team.name, params={"low": 1}, limit=1)
    assert json.loads(body) == {
        "columns": [
            {"name": "id", "type": "BIGINT"},
            {"name": "big", "type": "HUGEINT"},
            {"name": "l", "type": "BIGINT[]"},
        ],
        "rows": [[1, 2**71, [1]]],
        "truncated": True,
    }
    assert (status, summary["command"], summary["rows"]) == (200, "SELECT", 1)
    assert summary["project"] == team.name and summary["stats"]["parts_read"] > 0
    body = post_sql(team.owner, f"from {team.table}", format="arrow")[1]
    assert pa.ipc.open_stream(body).read_all().num_rows == 3
    assert "none of" in post_sql(team.owner, "select 1", format="wire")[1]["message"]


def test_a_spreadsheet_finds_text_as_text(team):
    texts = ["007", "=1+1", "1e5", "2024-01-02", "http://example.org", "<r>&</r>", " é "]
    query = "select unnest($1) as '=a', 1.5 as n, 1234567890123456789, date '2024-01-02'"
    body = post_sql(team.owner, query, params=[texts], format="xlsx")[1]
    title, *rows = openpyxl.load_workbook(io.BytesIO(body)).active.iter_rows()
    assert [(row[0].value, row[0].data_type) for row in [title, *rows]] == [
        (t, "s") for t in ["=a", *texts]
    ]
    assert [cell.data_type for cell in rows[0]] == ["s", "n", "s", "d"]
    assert rows[0][2].value == "1234567890123456789"
