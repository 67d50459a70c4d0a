"""A release that let one node's clock date a commit has left some that are a century ahead."""

from datetime import UTC, datetime, timedelta

from modelled_table import write_arrow
from records import RELEASES

TABLE = "default.vacuumed"


def test_later_commits_get_today_s_time(tmp_path):
    release = RELEASES[0]
    rows = release.rows(TABLE)
    with release.stopped_cluster(tmp_path / "home") as cluster:
        cluster.run("up")
        assert cluster.json("history", TABLE)[-1]["time"] > "2100"
        path = write_arrow(tmp_path / "rows.arrow", rows)
        for table in (TABLE, TABLE, "new"):
            cluster.run("publish", table, path)
        added = [*cluster.json("history", TABLE)[-2:], *cluster.json("history", "new")]
        for commit in [*added, *cluster.json("events")[-3:]]:
            age = datetime.now(UTC) - datetime.fromisoformat(commit["time"])
            assert abs(age) < timedelta(minutes=10), commit
        for copies, commit in enumerate(added[:2], 2):
            assert cluster.scan(TABLE, "--as-of", commit["time"]).num_rows == copies * len(rows)
