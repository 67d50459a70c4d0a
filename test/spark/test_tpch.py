import subprocess
import sys
from pathlib import Path

import pytest
from twins import NO_BROADCAST, shuffles

from harness import ROOT

sys.path.append(str(ROOT))
from bench.tpch import SHARD_KEYS, queries


@pytest.fixture(scope="module")
def tpch(twins, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tpch")
    generator = Path(sys.executable).with_name("tpchgen-cli")
    subprocess.run([generator, "--scale-factor=0.01", "--format=parquet", "-o", folder], check=True)
    for name, keys in SHARD_KEYS.items():
        twins.add(name, f"from '{folder}/{name}.parquet'", shard_by=keys)
    return twins


@pytest.mark.parametrize("name", queries())
def test_query(tpch, spark, name):
    # As at a real scale, only the small tables are broadcast. Compiling costs more than it saves.
    changes = {
        "spark.sql.autoBroadcastJoinThreshold": 20_000,
        "spark.sql.codegen.wholeStage": False,
    }
    tables = ", ".join(f"{table} as (select * from {{{table}}})" for table in SHARD_KEYS)
    tpch.check(f"with {tables} select * from ({queries()[name].strip().rstrip(';')})", changes)


@pytest.mark.parametrize(
    "join", ["{orders} on l_orderkey = o_orderkey", "{part} on l_partkey = p_partkey"]
)
def test_lineitem_joins_with_no_shuffle(tpch, join):
    query = f"select * from {{lineitem}} join {join} where l_quantity = 1"
    assert not shuffles(tpch.check(query, NO_BROADCAST))
