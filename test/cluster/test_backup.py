"""`hh backup` of three nodes, and `hh restore` into clusters of other sizes."""

import json
import shutil
import stat
import subprocess
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from backups import TWO_KEYS, refusal, state
from harness import TIMEOUT_S, flip_bit, running_cluster, write_rows
from proxies import stalling_proxy
from standbys import Side, Standby
from teams import add_user

FILE = bytes(range(256)) * 1000


@contextmanager
def new_cluster(home, nodes=2):
    with running_cluster(home, nodes) as running:
        yield Side(running)


def add_tables(owner, folder):
    def publish(table, first, count, *flags):
        owner.run("publish", table, write_rows(folder / "rows.csv", count, first), *flags)

    publish("sorted", 0, 2000, *TWO_KEYS, "--id", "first load")
    owner.run("compact", "sorted")
    publish("sorted", 2000, 100)
    owner.run("delete", "sorted", "--where", "id = 7")
    owner.run("meta", "set", "sorted", "--column", "a", "--description", "Ünïcode")
    publish("keyed", 0, 1000, "--primary-key", "id", "--buckets", 2)
    owner.run("compact", "keyed")
    publish("keyed", 990, 20)
    assert all(owner.json("describe", table)["marked_rows"] for table in ("sorted", "keyed"))
    publish("old_name", 0, 100)
    owner.run("alter", "old_name", "--rename", "note=remark", "--add", "late=date")
    owner.run("alter", "old_name", "--drop", "d", "--retention", "30d")
    owner.run("rename", "old_name", "altered")
    publish("empty", 0, 10)
    owner.run("delete", "empty", "--where", "id >= 0")
    publish("dropped", 0, 10)
    owner.run("drop", "dropped")
    owner.run("sql", "create view totals as select count(*) as n, sum(id) as s from sorted")


def everything(owner):
    """What an owner of `sales` sees of it."""
    tables = [name for name in owner.tables() if "_hh_" not in name]
    shown = owner.json("project", "show", "sales")
    return {
        "tables": {name: state(owner, name) for name in tables},
        "view": owner.sql("select * from totals"),
        "files": (owner.json("files", "ls"), owner.run("files", "get", "Resources/a", "-").stdout),
        "jobs": owner.json("job", "ls"),
        "project": {key: shown[key] for key in ("members", "shares", "quota_bytes", "cpu_quota_s")},
        "peers": owner.json("peer", "ls"),
    }


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    with new_cluster(tmp_path_factory.mktemp("source"), 3) as running:
        yield running


@pytest.fixture(scope="module")
def saved(source, tmp_path_factory):
    """A backup of a project `sales`, of which the administrator is no member."""
    folder = tmp_path_factory.mktemp("saved")
    owner = source.seen_by(add_user(source), "sales")
    source.run("project", "create", "sales", "--owner", owner.name)
    source.run("project", "create", "marketing")
    reader, chief = source.add_member("marketing"), add_user(source, "--admin")
    revoked = owner.with_new_token()
    source.run("token", "revoke", revoked.token_id)
    source.set_password(reader)
    source.run("peer", "add", "itself", source.api.urls[0])
    add_tables(owner, folder)
    owner.run("share", "keyed", "marketing")
    owner.run("files", "put", "-", "Resources/a", stdin=FILE)
    owner.run("files", "put", "-", "Resources/a.py", stdin=b"print('restored')")
    owner.run("job", "create", "report", "--file", "Resources/a.py", "--schedule", "@yearly")
    source.run("project", "quota", "sales", "1GiB", "--cpu", "10h")
    report = source.json("backup", folder / "backups")
    people = {"owner": owner, "reader": reader, "chief": chief, "revoked": revoked}
    return SimpleNamespace(
        folder=Path(report["backup"]), report=report, expected=everything(owner), **people
    )


@pytest.fixture
def backups(saved, tmp_path):
    """A folder with a copy of that backup."""
    shutil.copytree(saved.folder, tmp_path / "backups" / saved.folder.name)
    return tmp_path / "backups"


def parts_in(backup):
    return sorted(Path(backup).glob("tables/*/parts/*.parquet"))


def inodes(backup):
    return {path.stat().st_ino for path in parts_in(backup)}


def assert_sound(backup):
    tables = json.loads((Path(backup) / "backup.json").read_text())["contents"]["tables"]
    assert tables
    for table in tables:
        folder = Path(backup, "tables", table["lineage"])
        subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=folder, check=True)


def roles(owner):
    return {table["role"] for table in owner.api.send("GET", "/projects/sales/state")["tables"]}


def assert_restored(target, saved):
    owner = target.seen_by(saved.owner, "sales")
    assert everything(owner) == saved.expected
    assert roles(owner) == {"primary"}
    return owner


def test_a_cluster_comes_back_on_fewer_nodes(source, saved, tmp_path):
    assert saved.report["tables"] == 5  # With the one that holds the views.
    assert saved.report["copied_bytes"] == sum(p.stat().st_size for p in parts_in(saved.folder))
    assert stat.S_IMODE(saved.folder.stat().st_mode) == 0o700
    with new_cluster(tmp_path / "new") as target:
        assert target.json("restore", saved.folder.parent) == saved.report
        owner = assert_restored(target, saved)
        assert target.sign_in(saved.reader).tables() == {"sales.keyed": 1010}
        assert target.user(saved.chief.name)["admin"]
        holders = (source, saved.chief, saved.revoked)
        assert list(map(target.admits, holders)) == [True, True, False]
        assert "backup" not in {token["kind"] for token in target.json("token", "ls")}

        rows = write_rows(tmp_path / "rows.csv", 2000)
        owner.run("publish", "sorted", rows, "--id", "first load")
        owner.run("publish", "keyed", rows)
        for table, count in (("sorted", 2099), ("keyed", 2000)):
            owner.run("compact", table)
            assert owner.scan(table).num_rows == count
        assert "restored" in owner.run("job", "run", "report", "--wait").stderr
        target.run("fsck")
        assert "new cluster" in refusal(target, "restore", saved.folder)

        # Every user here is from another cluster, and their removal must still reach a standby.
        target.run("project", "add-member", "sales", "admin", "--role", "owner")
        with new_cluster(tmp_path / "standby") as standby:
            target.replicate_to(standby, "sales")
            assert standby.admits(saved.reader)
            target.run("user", "remove", saved.reader.name)
            target.replicate_to(standby, "sales")
            assert not standby.admits(saved.reader)


def test_a_backup_copies_only_what_is_new_and_needs_no_other(source, backups, saved, tmp_path):
    first = backups / saved.folder.name
    source.run("backup", backups)  # Other tests may have added tables.
    same = source.json("backup", backups)
    assert same["copied_bytes"] == 0 and inodes(first) <= inodes(same["backup"])

    source.publish("growing")
    second = source.json("backup", backups)
    source.publish("growing")
    third = source.json("backup", backups)
    [new] = [
        p for p in parts_in(third["backup"]) if p.stat().st_ino not in inodes(second["backup"])
    ]
    assert third["copied_bytes"] == new.stat().st_size == third["bytes"] - second["bytes"]

    for backup in set(backups.iterdir()) - {Path(second["backup"]), Path(third["backup"])}:
        shutil.rmtree(backup)
    Path(second["backup"]).rename(backups / "keep")  # A name that sorts after the newest.
    assert_sound(backups / "keep")
    with new_cluster(tmp_path / "new", 4) as target:
        assert target.json("restore", backups)["backup"] == third["backup"]
        assert_restored(target, saved)
        assert target.scan("growing").num_rows == 20


def test_a_backup_does_not_inherit_damage(source, backups, saved):
    damaged, missing, *_ = parts_in(backups / saved.folder.name)
    flip_bit(damaged, 100)
    missing.unlink()
    made = Path(source.json("backup", backups)["backup"])
    assert_sound(made)
    for path in parts_in(saved.folder):
        assert (made / path.relative_to(saved.folder)).read_bytes() == path.read_bytes()


@pytest.mark.usefixtures("saved")
def test_an_interrupted_backup_is_no_backup_and_the_next_goes_on(source, tmp_path):
    backups, client = tmp_path / "backups", source.seen_by(source)
    # Parts come straight from their nodes, so this stalls the request for some table's image.
    with stalling_proxy(source.api.urls[0], 2500) as (url, stalled):
        client.env["HH_URL"] = url
        with client.start("backup", backups):
            assert stalled.wait(TIMEOUT_S)
            assert "another backup" in source.refused("backup", backups)
    kept_bytes = sum(path.stat().st_size for path in parts_in(backups / "unfinished"))
    assert "no whole backup" in source.refused("restore", backups)

    report = source.json("backup", backups)
    assert 0 < report["copied_bytes"] == report["bytes"] - kept_bytes < report["bytes"]
    assert list(backups.iterdir()) == [Path(report["backup"])]
    assert_sound(report["backup"])


def test_a_restore_finds_damage_and_goes_on_after_an_interruption(saved, backups, tmp_path):
    backup = backups / saved.folder.name
    with new_cluster(tmp_path / "new") as target:
        client, owner = target.seen_by(target), target.seen_by(saved.owner, "sales")
        first, *_, last = parts_in(backup)
        files = [backup / "backup.json", backup / "access", first.parents[1] / "table.json", first]
        for path in files:
            flip_bit(path, path.stat().st_size // 2)
            error = target.refused("restore", backup)
            assert str(path) in error and "damaged" in error
            flip_bit(path, path.stat().st_size // 2)

        with stalling_proxy(target.api.urls[0], saved.report["bytes"]) as (url, stalled):
            client.env["HH_URL"] = url
            with client.start("restore", backup):
                assert stalled.wait(TIMEOUT_S)
        last.unlink()
        assert f"{last} is missing" in target.refused("restore", backup)
        assert roles(owner) == {"replica"}

        assert target.json("restore", saved.folder)["copied_bytes"] < saved.report["bytes"]
        assert_restored(target, saved)


def test_one_table_can_be_imported_from_a_backup(source, saved):
    tables = json.loads((saved.folder / "backup.json").read_text())["contents"]["tables"]
    [lineage] = [table["lineage"] for table in tables if table["name"] == "sales.keyed"]
    source.run("import", "taken", saved.folder / "tables" / lineage)
    assert state(source, "taken") == saved.expected["tables"]["sales.keyed"]


def test_a_cluster_in_use_is_refused(source, saved, tmp_path):
    assert "new cluster" in refusal(source, "restore", saved.folder)
    with new_cluster(tmp_path / "used") as used:
        used.publish("own")
        assert "'default.own'" in refusal(used, "restore", saved.folder)
        used.run("drop", "own")
        used.run("project", "create", "sales", "--owner", add_user(used).name)
        assert "new cluster" in refusal(used, "restore", saved.folder)
        assert not used.admits(saved.owner)


def test_too_few_nodes_are_refused_before_anything_is_restored(saved, tmp_path):
    with new_cluster(tmp_path / "small", nodes=1) as small:
        error = refusal(small, "restore", saved.folder)
        assert "'sales.sorted' has 2 keys" in error and "only 1 node" in error
        assert not small.admits(saved.owner)


def test_a_standby_is_refused(source, tmp_path):
    with new_cluster(tmp_path / "standby") as side:
        standby = Standby(source, side)
        user = standby.add_member()
        source.run("backup", tmp_path / "backups")
        source.run("user", "remove", user.name)
        standby.replicate()
        assert "new cluster" in refusal(side, "restore", tmp_path / "backups")
        assert (side.admits(user), side.admits(source)) == (False, False)


def test_a_restore_makes_no_ordinary_user_an_administrator(saved, tmp_path):
    with new_cluster(tmp_path / "new") as target:
        add_user(target, "--admin", name=saved.reader.name)
        target.run("restore", saved.folder, status=None)
        assert not target.admits(saved.reader) and not target.takes_password(saved.reader)


def test_a_cluster_whose_first_administrator_has_stepped_down_is_restored(tmp_path):
    with new_cluster(tmp_path / "old", 1) as old, new_cluster(tmp_path / "new", 1) as new:
        chief = add_user(old, "--admin")
        old.set_password(chief)
        chief = old.sign_in(chief).with_new_token()  # It does not end with the first's rights.
        chief.run("user", "set", "admin", "--admin", "off")
        chief.run("backup", tmp_path / "backups")
        new.run("restore", tmp_path / "backups")
        assert (new.admits(chief), new.admits(old)) == (True, False)


def test_only_an_administrator_backs_up_and_restores(source, saved, tmp_path):
    limited = source.with_new_token("--project", "default")
    for user, word in ((saved.owner, "administrator"), (limited, "limited")):
        assert word in refusal(user, "backup", tmp_path / "backups")
        assert word in refusal(user, "restore", saved.folder)
    assert list(tmp_path.iterdir()) == []
    source.refused("scan", "sales.sorted")  # Nor has a backup left the administrator any rights.


def test_a_backup_leaves_other_files_alone(source, saved, tmp_path):
    mine = tmp_path / "unfinished/novel.txt"
    mine.parent.mkdir()
    mine.write_text("mine")
    assert "in the way" in source.refused("backup", tmp_path)
    assert mine.read_text() == "mine"
    assert "is one backup" in source.refused("backup", saved.folder)
