import os
from pathlib import Path

import pytest

from access_world import running_world
from harness import running_cluster, write_rows
from replicas import two_clusters
from teams import add_team


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """Four nodes for tests that stop no process."""
    with running_cluster(tmp_path_factory.mktemp("shared")) as running:
        yield running


@pytest.fixture(scope="module")
def own_cluster(tmp_path_factory):
    """Four nodes for one file's tests, which may kill them if they bring them back."""
    with running_cluster(tmp_path_factory.mktemp("own")) as running:
        yield running


@pytest.fixture(scope="module")
def kafka_cluster(tmp_path_factory):
    """Three nodes and a broker for one file's tests."""
    with running_cluster(tmp_path_factory.mktemp("kafka"), 3, kafka=True) as running:
        yield running


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Two nodes with a holder of every role."""
    with running_world(tmp_path_factory.mktemp("world") / "home") as running:
        yield running


@pytest.fixture(scope="module")
def clusters(tmp_path_factory):
    """A source and a destination for replication."""
    with two_clusters(tmp_path_factory.mktemp("replication")) as running:
        yield running


@pytest.fixture
def team(cluster):
    """A new project, and its owner."""
    return add_team(cluster)


@pytest.fixture(scope="session")
def rows_csv(tmp_path_factory):
    """5,000 generated rows."""
    return write_rows(tmp_path_factory.mktemp("input") / "rows.csv", 5000)


@pytest.fixture(scope="session")
def large_csv(tmp_path_factory):
    """5,000 rows of over 1 MiB, which are published as a part for each first-key bucket."""
    return write_rows(tmp_path_factory.mktemp("input") / "large.csv", 5000, padding=300)


@pytest.fixture(scope="session")
def sample_data():
    if not os.environ.get("HH_SAMPLE_DATA"):
        pytest.skip("HH_SAMPLE_DATA does not name the sample data's folder")
    return Path(os.environ["HH_SAMPLE_DATA"])


@pytest.fixture(scope="module")
def db(cluster):
    with cluster.connect() as database:
        yield database
