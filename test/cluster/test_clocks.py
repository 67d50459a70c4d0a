"""One wrong clock destroys nothing, and is reported. When all agree, time passes."""

import time
from datetime import UTC, datetime

import pytest

from clocks import DAY_S, cluster_with_clocks
from harness import wait_until
from routes import metrics
from teams import COLUMNS, ROWS, add_team

EIGHT_DAYS_S = 8 * DAY_S  # Retention is seven.
UPKEEP_S = 2.2  # Two rounds.
either_way = pytest.mark.parametrize(
    "skew_s", [EIGHT_DAYS_S, -EIGHT_DAYS_S], ids=["ahead", "behind"]
)


@pytest.fixture(scope="module", params=[1, 2, 3], ids="{} nodes".format)
def cluster(request, tmp_path_factory):
    """Clients ask node1."""
    with cluster_with_clocks(tmp_path_factory.mktemp("clocks"), request.param) as running:
        yield running


def now():
    return datetime.now(UTC)


def assert_recent(text, ahead_s=0):
    assert abs((datetime.fromisoformat(text) - now()).total_seconds() - ahead_s) < 600, text


class Keepsakes:
    """Old versions, dropped tables and tokens, all of which have a day or more to go."""

    def __init__(self, cluster):
        self.team = add_team(cluster)
        self.owner, self.table = self.team.owner, self.team.table
        self.moments, self.dropped, self.holders = [], set(), []

    def add(self):
        api, layout = self.owner.api, {"columns": COLUMNS, "replicas": 1}
        api.write(self.table, ROWS[: len(self.moments) + 1], mode="overwrite", **layout)
        time.sleep(0.1)  # The cluster's time is an estimate, good to some milliseconds.
        self.moments.append(now())
        for _ in api.urls:  # Each table's upkeep falls to one node, by chance.
            name = f"{self.table}_{len(self.dropped)}"
            api.write(name, ROWS, **layout)
            api.send("DELETE", f"/tables/{name}")
            self.dropped.add(name)
        self.holders.append(self.owner.with_new_token("--expires", "1d"))

    def assert_kept(self):
        self.owner.run("vacuum")
        assert {table["name"] for table in self.owner.json("ls", "--dropped")} == self.dropped
        api = self.owner.api
        for version in range(1, len(self.moments) + 1):
            assert api.post("/scan", **api.pinned(self.table, version=version)).num_rows == version
        for holder in self.holders:
            holder.run("whoami")

    def assert_times_right(self):
        for version in self.owner.json("history", self.table):
            assert_recent(version["time"])
        for version, moment in enumerate(self.moments, 1):
            assert self.owner.scan(self.table, "--as-of", moment.isoformat()).num_rows == version
        for holder in self.holders:
            assert_recent(holder.json("whoami")["token"]["expires"], DAY_S)
        for entry in self.owner.json("audit", "--project", self.team.name)["entries"]:
            assert_recent(entry["time"])


def skews(cluster):
    status = cluster.json("status")
    assert status["healthy"]
    of_nodes = {node["name"]: node["clock_skew_s"] for node in status["nodes"]}
    return of_nodes | {"zookeeper0": status["zookeeper_clock_skew_s"]}


def clock_lines(cluster):
    result = cluster.run("status")
    return [
        line for line in (result.stdout.decode() + result.stderr).splitlines() if "clock" in line
    ]


def assert_does_no_harm(cluster, name, skew_s):
    kept = Keepsakes(cluster)
    for _ in range(2):
        kept.add()
    with cluster.clocks.wrong(name, skew_s):
        kept.assert_kept()  # At once, before the nodes have compared their clocks again.
        kept.add()
        time.sleep(UPKEEP_S)
        kept.add()
        kept.assert_kept()
    # What was dated by a clock that is behind would be due now.
    kept.add()
    kept.assert_kept()
    kept.assert_times_right()


@either_way
def test_a_node_s_wrong_clock_ends_nothing_early_and_dates_nothing(cluster, skew_s):
    assert_does_no_harm(cluster, "node1", skew_s)


@either_way
@pytest.mark.parametrize("cluster", [1], indirect=True, ids="{} nodes".format)
def test_nor_does_zookeeper_s_when_only_one_node_disagrees(cluster, skew_s):
    assert_does_no_harm(cluster, "zookeeper0", skew_s)


def test_a_node_that_starts_with_a_wrong_clock_is_reported_and_does_no_harm(cluster):
    kept = Keepsakes(cluster)
    for _ in range(2):
        kept.add()
    cluster.stop("node1")
    with cluster.clocks.wrong("node1", EIGHT_DAYS_S):
        cluster.launch("node1")
        cluster.wait_for_nodes()
        kept.assert_kept()
        kept.add()
        kept.assert_times_right()
        expected = dict.fromkeys(cluster.clocks.files, 0) | {"node1": EIGHT_DAYS_S}
        wait_until(lambda: skews(cluster) == pytest.approx(expected, abs=5), "status has it")
        [line] = clock_lines(cluster)
        assert "node1" in line
        for name, url in cluster.urls.items():
            skew_s = metrics(url, cluster.token)["hh_clock_skew_seconds"]
            assert skew_s == pytest.approx(expected[name], abs=5)
    wait_until(lambda: not clock_lines(cluster), "the report ends with the fault")


@pytest.mark.parametrize("cluster", [3], indirect=True, ids="{} nodes".format)
def test_status_names_each_clock_that_is_off(cluster):
    clocks = cluster.clocks
    with clocks.wrong("zookeeper0", 60), clocks.wrong("node2", -60):
        expected = {"zookeeper0": 60, "node1": 0, "node2": -60, "node3": 0}
        wait_until(lambda: skews(cluster) == pytest.approx(expected, abs=5), "status has them")
        lines = clock_lines(cluster)
        assert len(lines) == 2 and all(name in str(lines) for name in ("ZooKeeper", "node2"))
    cluster.stop("node3")
    try:
        assert "clock_skew_s" not in cluster.nodes()["node3"]
    finally:
        cluster.launch("node3")
        cluster.wait_for_nodes()


def test_only_when_every_clock_has_moved_on_does_retention_end_and_publish_ids_stay(tmp_path):
    with cluster_with_clocks(tmp_path, 2) as cluster:
        kept = Keepsakes(cluster)
        owner, table = kept.owner, kept.table
        kept.add()
        owner.publish(table, "--id", "day 1", "--overwrite")
        owner.publish(table, "--id", "day 2")
        # One machine may have both, and its clock then outvotes the only other.
        for name in ("node1", "zookeeper0"):
            cluster.clocks.set(name, EIGHT_DAYS_S)
        time.sleep(UPKEEP_S)
        owner.run("vacuum")
        assert len(owner.json("ls", "--dropped")) == len(kept.dropped)
        assert owner.scan(table, "--version", 1).num_rows == 1

        cluster.clocks.set_all(EIGHT_DAYS_S)
        wait_until(lambda: owner.json("ls", "--dropped") == [], "upkeep has purged")
        wait_until(lambda: owner.json("history", table)[0]["version"] == 3, "and vacuumed")
        assert "has expired" in owner.refused("scan", table, "--version", 2)
        assert "token" in kept.holders[0].refused("whoami")
        assert_recent(owner.json("history", table)[-1]["time"], EIGHT_DAYS_S)
        assert clock_lines(cluster) == []

        owner.publish(table)
        owner.run("vacuum", table, "--retain", 0)
        for publish_id in ("day 1", "day 2"):
            owner.publish(table, "--id", publish_id)
        assert owner.tables() == {table: 30}
