"""A real shop's transactions, against answers that DuckDB computed from the files."""

import pyarrow.compute as pc
import pytest

from harness import assert_placed

ANSWERS = [
    ("Quantity IS NOT NULL", 42481, 342228),
    ("CustomerID = 17850", 297, 1733),
    ("CustomerID IS NULL", 15631, None),
    ("StockCode = '85123A'", 236, None),
    ("Country = 'France'", 439, None),
]


@pytest.fixture(scope="module")
def loaded(sample_data, own_cluster):
    files = sorted(sample_data.glob("online-retail/*.csv"))
    own_cluster.run("publish", "retail", *files, "--shard-by", "CustomerID,StockCode")
    return own_cluster


@pytest.fixture(scope="module", params=["fresh", "sorted"])
def retail(loaded, request):
    if request.param == "sorted":
        loaded.run("compact", "retail")
    return loaded


def assert_answers(cluster):
    assert cluster.scan("retail").num_rows == 42481
    for where, count, quantity in ANSWERS:
        rows = cluster.scan("retail", "--where", where)
        total = pc.sum(rows["Quantity"]).as_py()
        assert rows.num_rows == count
        assert quantity in (None, total)
        query = f"select count(*), sum(Quantity) from retail where {where}"
        assert cluster.sql(query) == [(count, total)]


def test_answers_before_and_after_a_restart(retail):
    assert_answers(retail)
    retail.run("down")
    retail.run("up")
    assert_answers(retail)


def test_files_on_disk(retail):
    assert pc.sum(assert_placed(retail, "retail")["Quantity"]).as_py() == 342228


@pytest.mark.parametrize("where", ["CustomerID = 17850", "StockCode = '85123A'"])
def test_a_lookup_needs_one_node(loaded, sample_data, table, where):
    files = sorted(sample_data.glob("online-retail/*.csv"))
    loaded.run("publish", table, *files, "--shard-by", "CustomerID,StockCode")
    loaded.run("compact", table)
    _, stats = loaded.scan_with_stats(table, "--where", where)
    assert (len(stats["nodes"]), stats["bytes_between_nodes"]) == (1, 0)
