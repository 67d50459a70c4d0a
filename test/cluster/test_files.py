"""A project's files, through `hh`, HTTP and Python."""

import os
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hippos
from harness import flip_bit, running_cluster
from job_runs import Member
from routes import at_once, refused
from teams import add_team

LARGE = 40 << 20
ODD_NAMES = [
    "a b",
    "é😀",
    "%41+&=?#",
    'it\'s "so"',
    "-x",
    "a\\b",
    ".hidden",
    "..a",
    "A",
    "a",
    "x" * 255,
]


@pytest.fixture
def owner(team):
    return Member(team)


@pytest.fixture
def files(owner):
    return owner.project_files


def paths(files, below=None):
    return [file.path for file in files.list(below)]


def test_the_commands_put_list_get_and_remove(owner, tmp_path):
    (tmp_path / "in").write_bytes(data := bytes(range(256)))
    for path in ("Resources/a/one", "Resources/a/two", "Resources/ab", "Logs/b", "Notebooks/c"):
        owner.run("files", "put", tmp_path / "in", path)
    listed = owner.json("files", "ls", "Resources/a")
    assert [(file["path"], file["bytes"], file["user"]) for file in listed] == [
        ("Resources/a/one", 256, owner.name),
        ("Resources/a/two", 256, owner.name),
    ]
    assert "Notebooks/c" in owner.run("files", "ls").stdout.decode()
    owner.run("files", "get", "Resources/a/two", tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == data

    assert "recursive" in owner.refused("files", "rm", "Resources/a")
    owner.run("files", "rm", "Resources/a", "--recursive")
    owner.run("files", "rm", "Logs/b")
    assert paths(owner.project_files) == ["Notebooks/c", "Resources/ab"]
    assert "Logs/b" in owner.refused("files", "get", "Logs/b", tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == data
    assert owner.tables() == {}


def test_odd_names_stay_as_they_are(owner, files):
    wanted = [f"Resources/{name}" for name in ODD_NAMES]
    for path in wanted:
        files.write(path, path)
    assert paths(files) == sorted(wanted, key=str.encode)
    assert [files.read(path).decode() for path in wanted] == wanted
    assert [file["path"] for file in owner.json("files", "ls")] == paths(files)
    assert [files.remove(path) for path in wanted] == [1] * len(wanted)


def test_bad_paths_are_refused(files):
    files.write("Resources/folder/file", "")
    for path in [
        *("", "Resources", "Resources/", "resources/a", "Other/a", "/Resources/a", "Resources//a"),
        *("Resources/../Logs/a", "Resources/./a", "Resources/a/", "Resources/a\n", "Resources/\0"),
        *("Resources/\udcff", "Resources/" + "x" * 256, "Resources/" + "x/" * 510 + "x"),
    ]:
        with pytest.raises(hippos.Invalid):
            files.write(path, "")
    for path in ("Resources/folder", "Resources/folder/file/below"):
        with pytest.raises((hippos.Invalid, hippos.Conflict)):
            files.write(path, "")
    assert paths(files) == ["Resources/folder/file"]


def test_empty_and_large_files(owner, files, tmp_path):
    empty = files.write("Resources/empty", b"")
    assert (empty.bytes, files.read(empty.path)) == (0, b"")
    assert abs(empty.modified - datetime.now(UTC)) < timedelta(minutes=5)

    (tmp_path / "in").write_bytes(data := os.urandom(LARGE + 1))
    large = files.put(tmp_path / "in", "Resources/large")
    assert files.get(large.path, tmp_path / "out") == large.tag
    assert (large.bytes, (tmp_path / "out").read_bytes() == data) == (len(data), True)
    route = f"/projects/{owner.project}/file?path={large.path}&offset={LARGE - 9}"
    with owner.api.reply_to("GET", route, b"", owner.api.urls[-1]) as reply:
        assert (reply.read(), reply.headers["X-HH-Tag"]) == (data[-10:], large.tag)
    files.write(large.path, "short")
    assert files.read(large.path) == b"short"


def test_of_writers_that_expect_one_tag_only_one_wins(owner, files):
    def write(url):
        with hippos.connect(url, token=owner.token, project=owner.project) as db:
            try:
                return db.files.write(first.path, url, if_tag=first.tag) and url
            except hippos.Conflict:
                return None

    first = files.write("Notebooks/n", "first", if_tag="none")
    [winner] = filter(None, at_once(write, owner.api.urls))
    with pytest.raises(hippos.Conflict):
        files.write(first.path, "", if_tag="none")
    with pytest.raises(hippos.Conflict):
        files.remove(first.path, if_tag=first.tag)
    assert files.read(first.path).decode() == winner


def test_a_scientist_changes_only_their_own_and_others_see_nothing(cluster, team, files):
    theirs = Member(team, team.add_member("scientist")).project_files
    files.write("Resources/d/owners", "kept")
    theirs.write("Resources/d/own", "1")
    theirs.write("Resources/d/own", "2")
    with pytest.raises(hippos.Forbidden):
        theirs.write("Resources/d/owners", "")
    with pytest.raises(hippos.Forbidden):
        theirs.remove("Resources/d", recursive=True)
    assert [theirs.read(path) for path in paths(theirs)] == [b"2", b"kept"]
    assert files.remove("Resources/d/own") == 1

    outsider = add_team(cluster).owner
    for method, route in [("GET", "files"), *[(m, "file") for m in ("GET", "PUT", "DELETE")]]:
        with refused("forbidden"):
            outsider.api.send(method, f"/projects/{team.name}/{route}?path=Resources/d/owners")


def test_pieces_that_leave_a_gap_are_an_error(team, owner, files, tmp_path):
    now = datetime.now(UTC)
    rows = {
        "path": ["Resources/f"] * 3,
        "until": [0, 10, 11],
        "piece": [None, b"a" * 10, b"b" * 10],
    }
    rows |= {"bytes": [20] * 3, "modified": [now] * 3, "user": ["x"] * 3, "tag": ["1"] * 3}
    pq.write_table(pa.table(rows), tmp_path / "rows.parquet")
    owner.run("publish", "made_up", tmp_path / "rows.parquet")
    owner.run("export", "made_up", tmp_path / "export")
    owner.run("import", f"{team.name}..files", tmp_path / "export")
    assert paths(files) == ["Resources/f"]
    assert "do not fit together" in owner.refused("files", "get", "Resources/f", "-")


def test_files_count_in_the_quota(cluster, team, files):
    files.write("Resources/first", os.urandom(1 << 20))
    assert 1 << 20 <= team.show()["used_bytes"] < 3 << 19
    cluster.run("project", "quota", team.name, 3 << 19)
    with pytest.raises(hippos.Forbidden, match="quota"):
        files.write("Resources/second", os.urandom(1 << 20))
    assert paths(files) == ["Resources/first"]
    assert files.remove("Resources/first") == 1


def test_files_survive_a_damaged_copy_a_lost_node_and_a_restart(tmp_path):
    with running_cluster(tmp_path, 3) as cluster:
        files = cluster.connect().files
        contents = {f"Resources/{number}": os.urandom(200_000) for number in range(6)}
        for path, data in contents.items():
            files.write(path, data)

        def all_are_whole():
            return {path: files.read(path) for path in paths(files)} == contents

        def copies_on(node):
            found = cluster.files(f"{node}/data/**/*.parquet")
            return [path for path in found if path.stat().st_size > 200_000]

        holder = max(cluster.nodes(), key=lambda node: len(copies_on(node)))
        with cluster.without(holder):
            assert all_are_whole()
            files.write("Logs/meanwhile", contents.setdefault("Logs/meanwhile", b"written"))
        cluster.run("down")
        damaged = copies_on(holder)
        for path in damaged:
            flip_bit(path, path.stat().st_size // 2)
        cluster.run("up")
        files = cluster.connect(url=cluster.nodes()[holder]["url"], token=cluster.token).files
        assert damaged and all_are_whole()
