import json

import pytest

import hippos


def keys(reader):
    return reader.read_all()["k"].to_pylist()


@pytest.mark.parametrize("cut_after", [0, 3, 10, 13, 20])
def test_a_stream_cut_between_batches_resumes_at_the_next_row(fake, db, cut_after):
    fake.nodes[0].cut_after = cut_after
    assert keys(db.table("t").scan(by="k")) == list(range(30))
    assert sorted(keys(db.table("t").scan())) == list(range(30))
    assert keys(db.table("t").scan(limit=23)) == list(range(23))


def test_nodes_that_all_keep_failing_still_add_up(fake, db):
    for node in fake.nodes:
        node.cut_after = 3
    assert keys(db.table("t").scan(by="k")) == list(range(30))


def test_a_node_that_cannot_resume_gives_no_rows(fake, db):
    fake.nodes[0].cut_after, fake.nodes[1].is_old = 3, True
    batches = iter(db.table("t").scan(by="k"))
    assert [next(batches)["k"].to_pylist() for _ in range(3)] == [[0], [1], [2]]
    with pytest.raises(hippos.Error, match="upgrade the nodes first"):
        next(batches)
    fake.nodes[0].is_old = True
    with pytest.raises(hippos.Error, match="upgrade the nodes first"):
        db.table("t").scan()


def test_no_end_marker_from_any_node_is_an_error(fake, db):
    for node in fake.nodes:
        node.cut_after = 0
    with pytest.raises(hippos.Unavailable, match="end marker"):
        db.table("t").scan().read_all()
    with pytest.raises(hippos.Unavailable, match="end marker"):
        db.sql("from t")


def test_a_wrong_row_count_is_an_error(fake, db):
    fake.nodes[0].miscount = 1
    with pytest.raises(hippos.Corrupt, match="sent 21 rows, but 20 arrived"):
        db.table("t").scan(by="k").read_all()


def test_parts_resume_on_another_node(fake, db):
    fake.nodes[0].cut_after = 1
    assert db.sql("select count(*), sum(k) from t").fetchall() == [(30, 435)]
    assert ["1"] in [request["parts"] for request in fake.asked("ranges")]


def test_a_frozen_node_is_left_without_waiting_for_the_timeout(fake, monkeypatch):
    monkeypatch.setattr("hippos.connection.QUIET_S", 0.02)
    monkeypatch.setattr("hippos.connection.PROBE_TIMEOUT_S", 0.5)
    fake.nodes[0].thawed.clear()
    with hippos.connect() as db:
        assert keys(db.table("t").scan(by="k")) == list(range(30))
        fake.nodes[1].thawed.clear()
        with pytest.raises(hippos.Unavailable, match="ignores a second connection"):
            db.table("t").scan()


def test_a_slow_node_is_awaited_until_the_timeout(fake, monkeypatch):
    monkeypatch.setattr("hippos.connection.QUIET_S", 0.02)
    fake.nodes[0].slow_for_probes = 3
    with hippos.connect(fake.urls["a"]) as db:
        assert keys(db.table("t").scan(by="k")) == list(range(30))
    assert len(fake.asked("plan")) == 1
    fake.nodes[0].slow_for_probes = float("inf")
    with (
        hippos.connect(fake.urls["a"], timeout=0.2) as db,
        pytest.raises(hippos.Unavailable, match="silent"),
    ):
        db.table("t").scan()


def test_the_local_token_goes_only_to_the_local_cluster(fake, monkeypatch, tmp_path):
    (tmp_path / "cluster.json").write_text(json.dumps({"urls": [fake.urls["a"]]}))
    (tmp_path / "token").write_text("local\n")
    monkeypatch.delenv("HH_TOKEN")
    with pytest.raises(hippos.Unauthenticated, match="HH_TOKEN"):
        hippos.connect()
    with hippos.connect(fake.urls["a"]) as db:
        assert db.table("t").describe()["name"] == "default.t"


def test_no_cluster_names_the_remedy(fake, monkeypatch):
    monkeypatch.delenv("HH_URL")
    with pytest.raises(hippos.Unavailable, match="hh up"):
        hippos.connect()
