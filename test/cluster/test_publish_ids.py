"""Publish ids are part of a version's state, and go wherever that goes."""

import json
import random
import shutil

import pyarrow as pa
import pytest

from backups import image_of, refusal
from edited_exports import edited_image, write_sums
from harness import running_cluster
from loads import Loads, day_csv
from routes import Routes, refused

MADE_UP = "hippos-" + "0123456789abcdef" * 2


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("ids"), 2) as running:
        yield running


@pytest.fixture(scope="module")
def api(cluster):
    return Routes(cluster)


@pytest.fixture
def loads(cluster, api, table):
    """Days 1 and 2 are its versions 1 and 2."""
    made = Loads(cluster, table, api)
    assert made.load(1) and made.load(2)
    return made


def ids_in(folder):
    image = image_of(folder)
    return sorted(each["id"] for each in image["ids"]), sorted(image.get("removed_ids", []))


def test_a_day_that_a_restore_took_away_can_be_loaded_again(loads, tmp_path):
    loads.run("export", tmp_path)
    loads.load(3)
    loads.run("import", tmp_path, "--overwrite")
    assert [loads.load(day) for day in (1, 2, 3, 3)] == [False, False, True, False]
    assert loads.days() == [1, 2, 3]


def test_a_day_that_a_restore_brought_back_is_not_doubled(loads, tmp_path):
    loads.run("export", tmp_path)
    loads.run("drop")
    loads.run("import", tmp_path)
    assert not loads.load(2) and not loads.load(2, values=[2, 1, 0])
    other = loads.run("publish", "-", "--id", "day-2", stdin=day_csv(7), status=1)
    assert other["error"]["code"] == "invalid"
    assert loads.days() == [1, 2]


def test_an_import_over_another_table_replaces_its_ids(loads, tmp_path):
    other = loads.beside("other")
    assert other.load(2, values=[0, 7]) and other.load(3)
    loads.run("export", tmp_path)
    other.run("import", tmp_path, "--overwrite")
    assert other.used() == [1, 2] and not other.load(2)
    other.run("rollback", 2)
    assert other.used() == [2, 3] and not other.load(2, values=[0, 7])


def test_they_follow_a_rollback_back_and_forth(loads):
    loads.load(3)
    loads.run("rollback", 1)
    assert loads.used() == [1]
    assert loads.load(2, values=[0, 8])  # As version 5, and with other rows.
    for version, used, values in ((3, [1, 2, 3], [0, 1, 2]), (5, [1, 2], [0, 8])):
        loads.run("rollback", version)
        assert loads.used() == loads.days() == used
        assert not loads.load(2, values=values[::-1])
        assert loads.earlier("day-2")["rows"] == len(values)


def test_a_write_that_is_open_goes_by_the_ids_at_its_commit(api, loads):
    loads.run("rollback", 1)
    transaction = api.open(loads.table, id="day-2")
    attempt = api.attempt(transaction, pa.table({"day": [2] * 3, "n": [0, 1, 2]}))
    loads.run("rollback", 2)
    assert api.post(f"{transaction}/commit", attempts=[attempt], id="day-2", digest="d")["repeated"]
    assert loads.days() == [1, 2]


def test_no_other_change_frees_them(loads):
    for command, *flags in (
        ("delete", "--where", "day = 1"),
        ("compact", "--all"),
        ("reshard", "--shard-by", "n", "--buckets", 2),
        ("alter", "--retention", "1d"),
        ("vacuum", "--retain", 0),
    ):
        loads.run(command, *flags)
        assert loads.used() == [1, 2], command
    loads.load(3, "--overwrite")
    loads.load(4, "--replace-where", "day >= 3")
    for command in ("demote", "promote", "drop", "undrop"):
        loads.run(command)
    renamed = loads.beside("renamed")
    loads.run("rename", renamed.table)
    assert not any(renamed.load(day) for day in (1, 2, 3, 4))
    assert renamed.days() == [4]


def test_an_export_has_those_of_its_version(loads, tmp_path):
    for name, flags, used in (
        ("first", ["--version", 1], [1]),
        ("newest", [], [1, 2]),
        ("bare", ["--metadata-only"], []),  # It has none of the rows either.
    ):
        loads.run("export", tmp_path / name, *flags)
        copy = loads.beside(name)
        copy.run("import", tmp_path / name)
        assert copy.used() == used, name


def test_a_chain_of_exports_carries_what_has_come_and_gone(loads, tmp_path):
    def reuse():
        loads.run("rollback", 1)
        loads.load(2, values=[0, 8])

    steps = [
        (lambda: None, [1, 2], (["day-1", "day-2"], [])),
        (lambda: loads.load(3), [1, 2, 3], (["day-3"], [])),
        (lambda: loads.load(4, values=[]), [1, 2, 3, 4], (["day-4"], [])),  # No part changes.
        (lambda: loads.run("rollback", 2), [1, 2], ([], ["day-3", "day-4"])),
        (reuse, [1, 2], None),
        (lambda: loads.run("rollback", 3), [1, 2, 3], None),
        (lambda: loads.load(5, "--overwrite"), [1, 2, 3, 5], None),
    ]
    stepwise, folders, since = loads.beside("stepwise"), [], []
    for number, (step, used, listed) in enumerate(steps):
        step()
        folders.append(tmp_path / str(number))
        since = ["--since", loads.run("export", folders[-1], *since)["event"]]
        at_once = loads.beside(number)
        stepwise.run("import", folders[-1])
        at_once.run("import", *folders)
        for copy in (stepwise, at_once):
            assert copy.used() == used, number
            assert copy.earlier("day-2")["digest"] == loads.earlier("day-2")["digest"], number
        assert listed in (None, ids_in(folders[-1])), number


def test_a_made_up_id_follows_a_rollback_but_is_not_exported(loads, tmp_path):
    alike = [MADE_UP[:-1], MADE_UP + "0", MADE_UP.replace("abcdef", "ABCDEF")]
    for publish_id in (*alike, MADE_UP):
        loads.run("publish", "-", "--id", publish_id, stdin=day_csv(3))
    loads.run("publish", "-", stdin=day_csv(4))
    loads.run("vacuum", "--retain", "1h")
    loads.run("export", tmp_path)
    for version, is_used in ((5, False), (6, True)):
        loads.run("rollback", version)
        assert bool(loads.earlier(MADE_UP)) == is_used
    assert ids_in(tmp_path) == (sorted(["day-1", "day-2", *alike]), [])


def test_any_order_of_changes_leaves_the_ids_of_a_model(api, loads, tmp_path):
    choose, path = random.Random(1), f"/tables/{loads.table}"
    used = {1: {1}, 2: {1, 2}}  # Of each version that is retained.
    exports = []
    for step in range(40):
        now = used[max(used)]
        kind = choose.choice(["load"] * 4 + ["rollback"] * 3 + ["export", "import", "upkeep"])
        if kind == "load":
            day = choose.randrange(1, 7)
            assert loads.load(day) == (day not in now), step
            now = now | {day}
        elif kind == "rollback":
            version = choose.choice(list(used))
            api.post(f"{path}/rollback", version=version)
            now = used[version]
        elif kind == "export":
            exports.append((tmp_path / str(step), now))
            loads.run("export", exports[-1][0])
        elif kind == "import" and exports:
            folder, now = choose.choice(exports)
            loads.run("import", folder, "--overwrite")
        else:
            api.post(f"{path}/compact")
            api.post("/vacuum", table=loads.table, retain_s=0)
        retained = [each["version"] for each in api.send("GET", f"{path}/history")]
        used = {version: used.get(version, now) for version in retained}
        assert loads.used() == loads.days() == sorted(now), (step, kind)


def test_an_image_with_100_000_ids(loads, tmp_path):
    """Three years of a load every quarter of an hour. They do not fit in one request."""
    loads.run("export", tmp_path / "edited")
    names = [f"s3://bucket/landing/{number:06}/{'x' * 40}.csv" for number in range(100_000)]
    with edited_image(tmp_path / "edited") as image:
        [first] = [each for each in image["ids"] if each["id"] == "day-1"]
        image["ids"] += [first | {"id": name} for name in names]
    write_sums(tmp_path / "edited")
    copy = loads.beside("copy")
    copy.run("import", tmp_path / "edited")
    assert all(copy.earlier(name) for name in [*names[::4999], names[-1]])
    repeat = copy.run("publish", "-", "--id", names[77_777], stdin=day_csv(1, [2, 1, 0]))
    assert repeat["already_published"]

    event = copy.run("export", tmp_path / "whole")["event"]
    assert ids_in(tmp_path / "whole") == (["day-1", "day-2", *names], [])
    assert copy.load(3)
    copy.run("export", tmp_path / "since", "--since", event)
    assert ids_in(tmp_path / "since") == (["day-3"], [])
    copy.run("vacuum", "--retain", 0)
    assert copy.earlier(names[-1]) and copy.days() == [1, 2, 3]


@pytest.mark.parametrize(
    "edit",
    [
        lambda image: image.update(ids="day-1"),
        lambda image: image["ids"][0].pop("id"),
        lambda image: image["ids"][0].update(id=""),
        lambda image: image["ids"][0].update(rows=-1),
    ],
    ids=["no list", "no id", "empty id", "negative count"],
)
def test_an_image_with_malformed_ids_is_refused(cluster, loads, tmp_path, edit):
    loads.run("export", tmp_path)
    with edited_image(tmp_path) as image:
        edit(image)
    write_sums(tmp_path)
    refusal(cluster, "import", loads.beside("copy").table, tmp_path)


def test_only_an_import_takes_ids(api, loads):
    image = api.send("GET", f"/tables/{loads.table}/image")["image"]
    forged = [image["ids"][0] | {"id": "day-3"}]
    with refused("invalid"):
        api.send("POST", f"{api.open(loads.table)}/ids", json.dumps({"ids": forged}))


def test_they_outlast_a_vacuum_a_restart_and_the_loss_of_zookeeper(cluster, loads, tmp_path):
    loads.load(3)
    loads.run("rollback", 2)
    loads.run("export", tmp_path)
    imported, retained = loads.beside("imported"), loads.beside("retained")
    for copy in (imported, retained):
        copy.run("import", tmp_path)
    retained.load(3)
    retained.run("rollback", 1)
    for each in (loads, imported):
        each.load(4)
        each.run("vacuum", "--retain", 0)
    for command in ("up", "recover"):
        cluster.run("down")
        if command == "recover":
            shutil.rmtree(cluster.home / "zookeeper")
        cluster.run(command)
        loads.api.urls[:] = Routes(cluster).urls
        assert [each.used() for each in (loads, imported, retained)] == [[1, 2, 4]] * 2 + [[1, 2]]
        assert not imported.load(1, values=[2, 1, 0])
    retained.run("rollback", 2)
    assert retained.used() == [1, 2, 3]
