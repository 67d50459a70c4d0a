import pytest

import hippos
from harness import running_cluster


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """Four nodes. A test that kills one must bring it back."""
    with running_cluster(tmp_path_factory.mktemp("spark-cluster")) as running:
        yield running


@pytest.fixture(scope="session")
def spark(cluster, tmp_path_factory):
    """One session for all tests, set up for tiny data. A test must undo the settings it changes."""
    folder = tmp_path_factory.mktemp("spark")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HH_HOME", str(cluster.home))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        session = hippos.spark_session(
            **{
                "spark.master": "local[2]",
                "spark.ui.enabled": False,
                "spark.ui.showConsoleProgress": False,
                "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC "
                "-XX:ReservedCodeCacheSize=256m",
                "spark.local.dir": folder,
                "spark.sql.warehouse.dir": folder / "warehouse",
                "spark.sql.shuffle.partitions": 4,
                "spark.sql.session.timeZone": "UTC",
            }
        )
    yield session
    session.stop()
