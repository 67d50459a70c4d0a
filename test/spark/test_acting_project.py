"""A catalog acts as one user in one project."""

import pyarrow as pa
import pytest

from teams import add_user

ROWS = pa.table({"id": range(100)})


@pytest.fixture(scope="module")
def tokens(cluster):
    """ana owns sales, ads and small. ben is a scientist in sales, and cat one in ads."""
    names = ("ana", "ben", "cat")
    tokens = {name: add_user(cluster, name=name).token for name in names}
    for project in ("sales", "ads", "small"):
        cluster.run("project", "create", project, "--owner", "ana")
    for project, scientist, table in [("sales", "ben", "orders"), ("ads", "cat", "clicks")]:
        cluster.run("project", "add-member", project, scientist, "--role", "scientist")
        cluster.connect(token=tokens["ana"]).publish(f"{project}.{table}", ROWS, shard_by="id")
    return tokens


@pytest.fixture
def sql_as(spark, cluster, catalog, tokens):
    """Gives a function that runs SQL in which `hh.` and `in hh` mean a new catalog."""

    def connect(user, **options):
        name = catalog(url=cluster.nodes()["node1"]["url"], token=tokens[user], **options)
        return lambda text: [tuple(row) for row in spark.sql(text.replace("hh", name)).collect()]

    return connect


def refused(match=None):
    return pytest.raises(Exception, match=f"HipposException: .*{match or ''}")


def test_a_scientist_reads_and_changes_nothing(sql_as):
    sql = sql_as("ben", project="sales")
    for statement in [
        "insert into hh.orders values (1)",
        "create table hh.new as select 1 as id",
        "delete from hh.orders where id = 1",
        "alter table hh.orders add column a int",
        "drop table if exists hh.orders",
        "call hh.system.compact('orders')",
    ]:
        with refused("owner"):
            sql(statement)
    assert sql("select count(*) from hh.orders") == [(100,)]


def test_two_projects_tables_do_not_meet(sql_as):
    sql = sql_as("ana")
    assert sql("show namespaces in hh") == [("ads",), ("sales",), ("small",)]
    assert sql("show tables in hh.ads") == [("ads", "clicks", False)]
    assert sql("show tables in hh.small") == []
    with refused("ads.clicks"):
        sql("select * from hh.sales.orders join hh.ads.clicks using (id)")
    assert sql("show namespaces in hh") == [("sales",)]
    with refused("ads.copy"):
        sql_as("ana")("create table hh.ads.copy as select * from hh.sales.orders")


@pytest.mark.parametrize(
    "first", ["create table hh.sales.made (id int)", "call hh.system.compact('sales.orders')"]
)
def test_a_write_chooses_the_project_too(sql_as, first):
    sql = sql_as("ana")
    sql(first)
    with refused("ads.clicks"):
        sql("select * from hh.ads.clicks")


def test_a_shared_table_is_readable_until_it_is_unshared(spark, cluster, sql_as, tokens):
    orders = cluster.connect(token=tokens["ana"]).table("sales.orders")
    sql = sql_as("cat")
    join = "select sum(id) from hh.sales.orders join hh.ads.clicks using (id)"
    orders.share("ads")
    try:
        assert sql("show namespaces in hh") == [("ads",), ("sales",)]
        assert sql("show tables in hh.sales") == [("sales", "orders", False)]
        assert sql(join) == [(4950,)]
        planned = spark.read.format("hh").load("sales.orders", token=tokens["cat"])
        assert len(planned.collect()) == 100
        sql("cache table hh.sales.orders")
    finally:
        orders.unshare("ads")
    try:
        for read in (lambda: sql(join), planned.collect):
            with refused():
                read()
    finally:
        spark.catalog.clearCache()


def test_a_quota_refusal_is_final(cluster, sql_as):
    cluster.run("project", "quota", "small", 100)
    sql = sql_as("ana", project="small")
    with refused("quota") as refusal:
        sql("create table hh.t as select id from range(1000)")
    assert "not confirmed" not in str(refusal.value)
    assert sql("show tables in hh") == []


def test_a_name_may_be_typed_as_it_was_before_the_nodes_cleaned_it(cluster, sql_as, tokens):
    typed, stored = " cafe\u0301\u00a0 \u200bnoir ", "caf\u00e9 noir"
    cluster.run("project", "create", typed, "--owner", "ana")
    for sql in (sql_as("ana", project=typed), sql_as("ana")):
        assert sql(f"show tables in hh.`{typed}`") == []
        name = f"hh.`{typed}`.`t `"
        sql(f"create table {name} as select 1 as id")
        sql(f"insert into {name} select id + 1 from hh.`{stored}`.t")
        assert sql("show namespaces in hh") == [(f"`{stored}`",)]
        assert sql(f"show tables in hh.`{typed}`") == [(f"`{stored}`", "t", False)]
        assert len(sql(f"call hh.system.history('{typed}.t ')")) == 2
        sql(f"drop table {name}")
