"""Writes to a cluster of three nodes, of which the one that Spark talks to has a small disk."""

import pyarrow as pa
import pytest

from harness import assert_ids, full_disk


@pytest.fixture
def name(second, catalog, table):
    return f"{catalog(url=second.nodes()['node1']['url'], token=second.token)}.default.{table}"


def test_a_table_of_the_same_name_on_another_cluster_is_unrelated(
    spark, cluster, second, table, name
):
    cluster.connect().publish(table, pa.table({"id": range(5)}))
    second.connect().publish(table, pa.table({"id": [99]}))
    spark.sql(f"insert overwrite {name} select * from hh.default.{table}")
    assert_ids(second.scan(table), 5)


@pytest.mark.parametrize("keys", [[], ["id"]], ids=["keyless", "keyed"])
def test_one_full_disk_fails_no_write(spark, second, small_data_folder, table, name, keys):
    """This session does not retry tasks."""
    with full_disk(small_data_folder):
        spark.range(3000).write.saveAsTable(name, partitionBy=keys)
        spark.sql(f"insert into {name} select id + 3000 from {name}")
        spark.sql(f"delete from {name} where id >= 5000")
        assert_ids(second.scan(table), 5000)
