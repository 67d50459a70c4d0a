"""Files that follow a table's first: with fewer columns, more fields, fractions or vague dates."""

import datetime as dt
import json
import os
import re
import subprocess
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hippos
from harness import HH, TIMEOUT_S
from shapes import columns, publish, rows

JANUARY = "day;n\n31/01/2024;2,5\n"
VAGUE = "day;n\n01/02/2024;1.250\n"


def test_an_older_file_loads_after_columns_were_added(cluster, db, table):
    publish(cluster, table, "id,a\n1,x\n")
    publish(cluster, table, '{"id": 2, "a": "x", "text": "t", "list": [1]}', "--add-columns")
    cluster.run("alter", table, "--add", "day=date")
    assert "missing from the input, and so NULL" in publish(cluster, table, "a,id\nx,3\n")
    publish(cluster, table, "4,x\n", "--no-header")
    publish(cluster, table, "id\ta\n5\tx\n", "--escapes", "postgres")
    publish(cluster, table, "id,a,\n6,x,\n")
    db.publish(table, pa.table({"id": [7], "a": ["x"]}))
    nulls = [(n, "x", None, None, None) for n in (1, 3, 4, 5, 6, 7)]
    assert rows(cluster, table, "--where", "id <> 2") == nulls

    assert "'a' of the table is missing" in publish(cluster, table, "id,text\n8,t\n", status=1)
    with pytest.raises(hippos.Invalid, match="'a' of the table is missing"):
        db.publish(table, pa.table({"id": [8]}))


def test_a_table_remembers_its_notation(cluster, db, table, tmp_path):
    publish(cluster, table, "day,n\n", "--types", "day=date,n=float64")
    assert "no row settles it" in publish(cluster, table, VAGUE, status=1)
    publish(cluster, table, JANUARY)
    notes = publish(cluster, table, VAGUE)
    assert "dates have the day first, as in the table's earlier files" in notes
    assert "the decimal mark is ','" in notes
    assert rows(cluster, table)[-1] == (dt.date(2024, 2, 1), 1250)

    (tmp_path / "vague.csv").write_text(VAGUE)
    cluster.run("export", table, tmp_path / "export")
    cluster.run("import", f"{table}_copy", tmp_path / "export")
    db.publish(f"{table}_copy", tmp_path / "vague.csv", overwrite=True)
    assert rows(cluster, f"{table}_copy") == [(dt.date(2024, 2, 1), 1250)]

    american = "day;n\n01/31/2024;2.5\n"
    publish(cluster, table, american)
    assert "no row settles it" in publish(cluster, table, VAGUE, status=1), "it has seen both"
    cluster.run("rollback", table, 2)
    publish(cluster, table, VAGUE)
    assert rows(cluster, table)[-1] == (dt.date(2024, 2, 1), 1250)
    publish(cluster, table, american, "--overwrite")
    publish(cluster, table, VAGUE)
    assert rows(cluster, table)[0] == (dt.date(2024, 1, 2), 1.25)


def test_flags_are_remembered_and_a_contradiction_is_not_overruled(cluster, table):
    vague = "a,b\n01/02/2024,03/04/2024\n"
    publish(cluster, table, vague, "--date-format", "%m/%d/%Y")
    publish(cluster, table, vague)
    assert rows(cluster, table) == [(dt.date(2024, 1, 2), dt.date(2024, 3, 4))] * 2
    error = publish(cluster, table, "a,b\n31/01/2024,03/04/2024\n", status=1)
    assert "column 'b': '03/04/2024' may have the day or the month first" in error


@pytest.mark.parametrize("key", ["shop", "it's, net"], ids=["other", "key"])
def test_the_advice_for_a_fraction_among_whole_numbers_works(cluster, table, key):
    header = 'shop,"it\'s, net"\n'
    publish(cluster, table, header + "1,10\n", "--shard-by", f'"{key}"')
    later = header + "2,10.50\n"
    [command] = re.findall("`(.*)`", publish(cluster, table, later, status=1))
    env = cluster.env | {"PATH": f"{HH.parent}:{os.environ['PATH']}"}
    subprocess.run(
        ["bash", "-o", "pipefail", "-c", command], env=env, check=True, timeout=TIMEOUT_S
    )
    publish(cluster, table, later)
    assert rows(cluster, table) == [(1, 10), (2, 10.5)]


@pytest.mark.parametrize("wider", ["float64", "decimal(22,2)"])
def test_whole_numbers_read_right_after_widening(cluster, db, table, wider):
    publish(cluster, table, "id\n0\n", "--sort-by", "id")
    publish(cluster, table, "id,n\n1,10\n2,20\n", "--add-columns")
    publish(cluster, table, "id,n\n3,-7\n")
    cluster.run("alter", table, "--widen", f"n={wider}")
    publish(cluster, table, "id,n\n4,10.25\n")
    _, stats = cluster.scan_with_stats(table, "--where", "n > 15")
    assert stats["parts_read"] == 1

    for _ in ("old parts", "compacted"):
        assert rows(cluster, table) == [(0, None), (1, 10), (2, 20), (3, -7), (4, 10.25)]
        for where, ids in {
            "n = 10": [1],
            "n > 10.1": [2, 4],
            "n < -6.5": [3],
            "n = .1": [],
        }.items():
            assert [row[0] for row in rows(cluster, table, "--where", where)] == ids
            found = db.sql(f"select id from {table} where {where} order by id").fetchall()
            assert [row[0] for row in found] == ids
        assert db.sql(f"select sum(n), min(n) from {table}").fetchall() == [(33.25, -7)]
        cluster.run("compact", table, "--all")
    cluster.run("rollback", table, 5)
    cluster.run("delete", table, "--where", "n > 19.5")
    assert db.table(table).to_arrow()["n"].drop_null().sort().to_pylist() == [-7, 10, 10.25]


def test_widening_never_rounds(cluster, table):
    publish(cluster, table, f"n\n{2**53 + 1}\n")
    refusal = cluster.run("alter", table, "--widen", "n=float64", status=1).stderr
    assert "decimal(38,9)" in refusal
    assert "cannot go" in cluster.run("alter", table, "--widen", "n=decimal(20,2)", status=1).stderr
    cluster.run("alter", table, "--widen", "n=decimal(38,9)")
    assert rows(cluster, table, "--where", f"n > {2**53}") == [(Decimal(2**53 + 1),)]


@pytest.mark.parametrize("form", ["json", "parquet", "frame"])
def test_a_new_nested_field_is_added(cluster, db, table, tmp_path, form):
    first = (
        '{"id": 1, "user": {"name": "a"}, "l": [{"x": 1}, null], "m": {"k": {"x": 1}}}\n{"id": 2}'
    )
    publish(cluster, table, first, "--types", "m=map<string,struct<x:int64>>")
    new = {"id": 3, "user": {"plan": {"n": 5}, "name": "d"}, "l": [{"y": "b"}], "m": None}
    data = pa.Table.from_pylist([new])
    if form == "parquet":
        pq.write_table(data, data := tmp_path / "new.parquet")
    elif form == "json":
        (data := tmp_path / "new.jsonl").write_text(json.dumps(new))
    with pytest.raises(hippos.Invalid, match="has no field 'plan'"):
        db.publish(table, data)
    db.publish(table, data, add_columns=True)
    cluster.run("alter", table, "--widen", "m=map<string,struct<x:int64,z:date>>")
    assert "user:struct<name:string,plan:struct<n:int64>>" in columns(cluster, table)

    expected = [
        (1, {"name": "a", "plan": None}, [{"x": 1, "y": None}, None]),
        (2, None, None),
        (3, {"name": "d", "plan": {"n": 5}}, [{"x": None, "y": "b"}]),
    ]
    for _ in ("old parts", "compacted"):
        assert rows(cluster, table, "--columns", "id,user,l") == expected
        assert rows(cluster, table, "--columns", "m", "--where", "id = 1") == [
            ([("k", {"x": 1, "z": None})],)
        ]
        assert db.sql(f'select id, "user", l from {table} order by id').fetchall() == expected
        query = f"""select id, m['k'].z from {table} where "user".plan.n is null order by id"""
        assert db.sql(query).fetchall() == [(1, None), (2, None)]
        cluster.run("compact", table, "--all")
