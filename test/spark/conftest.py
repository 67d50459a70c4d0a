import uuid

import pytest
from twins import Twins

import hippos
from harness import running_cluster, small_disk
from spark_settings import for_tiny_data


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """Four nodes. A test that kills one must bring it back."""
    with running_cluster(tmp_path_factory.mktemp("spark-cluster")) as running:
        yield running


@pytest.fixture(scope="session")
def second(tmp_path_factory):
    """Another cluster, of three nodes. Where that is allowed, node1 has a small disk."""
    home = tmp_path_factory.mktemp("second") / "home"
    with small_disk(home / "node1/data", "512m"), running_cluster(home, 3) as running:
        yield running


@pytest.fixture
def small_data_folder(second):
    folder = second.home / "node1/data"
    if not folder.is_mount():
        pytest.skip("this user cannot mount a file system")
    return folder


@pytest.fixture(scope="session")
def spark(cluster, tmp_path_factory):
    """One session for all tests, set up for tiny data. A test must undo the settings it changes."""
    folder = tmp_path_factory.mktemp("spark")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HH_HOME", str(cluster.home))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        session = hippos.spark_session(
            **for_tiny_data(folder)
            | {
                "spark.master": "local[2]",
                "spark.sql.catalog.hh.token": cluster.token,  # So that tests can look for leaks.
                "spark.sql.session.timeZone": "UTC",
                "spark.sql.maxMetadataStringLength": 10_000,
            }
        )
    yield session
    session.stop()


@pytest.fixture
def catalog(spark):
    """Adds a catalog with these options, and gives its name."""

    def add(**options):
        name = f"c{uuid.uuid4().hex}"
        spark.conf.set(f"spark.sql.catalog.{name}", "io.hungryhippos.spark.HipposCatalog")
        for option, value in options.items():
            spark.conf.set(f"spark.sql.catalog.{name}.{option}", str(value))
            added.append(f"spark.sql.catalog.{name}.{option}")
        added.append(f"spark.sql.catalog.{name}")
        return name

    added = []
    yield add
    for setting in added:
        spark.conf.unset(setting)


@pytest.fixture(scope="session")
def twins(spark, cluster, tmp_path_factory):
    """Has `edges`, with awkward values of every type, and `facts`, with three keys.

    Each is one fresh part. `settled` has the rows of `facts`, compacted.
    """
    tables = Twins(spark, cluster, tmp_path_factory.mktemp("twins"))
    tables.add(
        "edges",
        r"""select i as id, nullif(i % 7, 0)::int as k, nullif(i % 5, 4) as g,
            [true, false, null][i % 3 + 1] as flag,
            ['NaN', '-0.0', '0.0', '1.5', 'inf', '-inf', null, '0.25'][i % 8 + 1]::double as f,
            ['0.1', '-2.5', null][i % 3 + 1]::float as f4, '-0.0'::double as zero,
            (nullif(i % 11, 3) * 1.37 - 5)::decimal(7, 2) as small,
            (i * 1234567.891)::decimal(18, 3) as medium,
            ((i % 3 - 1)::varchar || repeat('9', 27) || '.5')::decimal(38, 10) as large,
            4611686018427387904 + i as huge, null::bigint as nothing,
            ['it''s', '', null, 'a%b', 'a_b', 'A!b', 'é😀', 'a\b', 'axb'][i % 9 + 1] as "s ""q",
            ['\x00\xff'::blob, ''::blob, null][i % 3 + 1] as bytes,
            date '1969-12-25' + nullif(i % 13, 1)::int as day,
            timestamp '1969-12-31 23:59:59.999998' + to_microseconds(i % 4) as ntz,
            timestamptz '2024-03-10 06:00:00+00' + to_hours(i % 4) as ts
        from range(300) t(i)""",
        shard_by=["k", "f"],
        buckets=[4, 2],
    )
    facts = """select i as id, nullif(hash(i) % 200, 0)::bigint as a,
            'item ' || hash(i + 1) % 60 as b, date '2024-01-01' + (hash(i + 2) % 90)::int as c,
            (i % 97)::decimal(9, 2) as amount
        from range(2000) t(i)"""
    tables.add("facts", facts, shard_by=["a", "b", "c"])
    tables.add("settled", facts, compact=True, shard_by=["a", "b", "c"])
    return tables
