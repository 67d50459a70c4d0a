"""What an operator sees of a node: metrics, probes and logs."""

import re
import shutil
import subprocess

import pytest

from harness import NODE, ROOT, running_cluster, wait_until
from routes import bearer, get, metrics

UNIT = ROOT / "deploy/hh-actor-node.service"


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("pair") / "home", nodes=2) as running:
        running.url = running.nodes()["node1"]["url"]
        running.env |= {"HH_URL": running.url, "HH_TOKEN": running.token}
        yield running


def test_metrics_follow_the_work(pair, table, rows_csv):
    before = metrics(pair.url, pair.token)
    pair.run("publish", table, rows_csv, "--shard-by", "a")
    pair.run("describe", "nothing", status=1)
    stored = pair.nodes()["node1"]["bytes"]
    wait_until(
        lambda: metrics(pair.url, pair.token)["hh_stored_bytes"] == stored, "the parts are counted"
    )
    after = metrics(pair.url, pair.token)
    assert after["hh_commits_total"] == before["hh_commits_total"] + 1
    assert after["hh_committed_rows_total"] == before["hh_committed_rows_total"] + 5000
    assert after["hh_last_event"] == before["hh_last_event"] + 1
    assert after["hh_nodes"] == after["hh_live_nodes"] == 2
    route = "GET /v1/tables/*"
    assert after["hh_http_requests_total", route, "not_found"] >= 1
    buckets = [
        n for key, n in after.items() if key[:2] == ("hh_http_request_seconds_bucket", route)
    ]
    assert buckets == sorted(buckets)
    assert buckets[-1] == after["hh_http_request_seconds_count", route]
    assert 0 < after["hh_disk_free_bytes"] < after["hh_disk_size_bytes"]
    assert table not in get(pair.url, "/metrics", bearer(pair.token)).text


def test_the_manual_lists_every_metric(pair):
    served = set(
        re.findall(r"(?m)^# TYPE (\w+)", get(pair.url, "/metrics", bearer(pair.token)).text)
    )
    manual = (ROOT / "docs/guides/cluster.md").read_text()
    assert served == set(re.findall(r"`((?:hh|process)_\w+)", manual))


def test_probes_need_no_token_but_paths_like_them_do(pair):
    assert [get(pair.url, path).status for path in ("/health", "/ready")] == [200, 200]
    for path in ("/metrics", "/health/x", "/v1/health", "/metrics/../v1/tables", "/%76%31/tables"):
        assert get(pair.url, path).status == 401


def test_a_request_can_be_found_in_the_log(pair):
    authorised = bearer(pair.token)
    for given, kept in (("job-7.a", True), ('no "quotes"', False), ("x" * 65, False)):
        reply = get(pair.url, "/v1/tables/%22%0Aodd%FF", authorised | {"X-Request-Id": given})
        request = reply.headers["X-Request-Id"]
        assert (request == given) == kept
        [line] = [line for line in pair.log("node1") if line.get("request") == request]
        assert (line["node"], line["status"]) == ("node1", reply.status)
        assert line["call"] == 'GET /v1/tables/"\nodd\ufffd'
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", line["time"])


def test_a_commit_is_logged_with_its_transaction(pair, table, rows_csv):
    pair.run("publish", table, rows_csv)
    [line] = [line for line in pair.log("node1") if line.get("table") == f"default.{table}"]
    assert (line["message"], line["version"], line["rows"]) == ("committed", 1, 5000)
    assert f"/{line['request']}/" in pair.json("parts", table)[0]["copies"][0]["path"]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/usr/local/bin/hh-actor-node", str(NODE)))
    result = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert result.returncode == 0 and UNIT.name not in result.stderr, result.stderr


def test_the_manual_s_settings_are_a_node_s(tmp_path):
    config = tmp_path / "node.toml"
    config.write_text(
        re.search(r"(?s)```toml\n(.*?)```", (ROOT / "docs/guides/cluster.md").read_text())[1]
    )
    missing = tmp_path / "missing"
    flags = ["--secret-file", missing]
    result = subprocess.run([NODE, "--config", config, *flags], capture_output=True, text=True)
    assert result.returncode == 1 and f"cannot read {missing}" in result.stderr
