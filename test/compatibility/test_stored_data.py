"""Today's programs open, whole, what each release stored."""

import shutil
from collections import Counter

import pytest
from modelled_table import write_arrow

from backups import vacuum_until_gone
from harness import running_cluster, wait_until


@pytest.fixture(scope="module", params=["as stored", "recovered"])
def recovered(request):
    return request.param == "recovered"


@pytest.fixture(scope="class")
def opened(release, recovered, tmp_path_factory):
    with release.stopped_cluster(tmp_path_factory.mktemp("home")) as cluster:
        if recovered:
            shutil.rmtree(cluster.home / "zookeeper")
        cluster.run("recover" if recovered else "up")
        yield cluster


def counted(rows):
    """As text, in which NaN equals itself and -0.0 is not 0.0."""
    return Counter(zip(*(map(repr, column.to_pylist()) for column in rows.columns), strict=True))


def assert_same(found, expected, what):
    assert found.schema.equals(expected.schema), what
    found, expected = counted(found), counted(expected)
    missing, extra = list(expected - found), list(found - expected)
    assert (missing[:3], extra[:3]) == ([], []), what


def known_part(found, recorded):
    """Without the fields that later releases have added."""
    if isinstance(found, dict) and isinstance(recorded, dict):
        return {key: known_part(found[key], recorded[key]) for key in recorded if key in found}
    if isinstance(found, list) and isinstance(recorded, list) and len(found) == len(recorded):
        return list(map(known_part, found, recorded))
    return found


def live_tables(release):
    tables = release.facts["tables"]
    return {name: tables[name] for name in tables if name not in release.facts["dropped"]}


def rows_by_bucket(cluster, table):
    keys = cluster.json("describe", table)["keys"]
    return [rows for key in keys for rows in key["rows"]]


def assert_versions(release, cluster, table, versions):
    for version in versions:
        expected = release.rows(table, version["version"])
        for by in [["--by", key] for key in version["keys"]] or [[]]:
            found = cluster.scan(table, "--version", version["version"], *by)
            assert_same(found, expected, f"{table} {version} {by}")


def assert_lookups(release, cluster):
    for lookup in release.facts["lookups"]:
        found = cluster.scan(lookup["table"], "--where", lookup["where"], "--columns", "id")
        assert sorted(found["id"].to_pylist()) == lookup["ids"], lookup


class TestReading:
    def test_every_version_has_its_rows_by_each_key(self, release, opened):
        for table, versions in live_tables(release).items():
            assert_versions(release, opened, table, versions)

    def test_statistics_and_hashes_lead_to_the_rows(self, release, opened):
        assert_lookups(release, opened)

    def test_commands_answer_as_they_did(self, release, recovered, opened):
        for answer in release.facts["answers"]:
            command = answer["command"].split()
            if recovered and command[0] in ("sources", "events"):
                continue  # Only ZooKeeper has sources, and the events of vacuumed versions.
            assert known_part(opened.json(*command), answer["json"]) == answer["json"], command

    def test_every_copy_is_sound_and_in_its_place(self, opened):
        report = opened.json("fsck")
        assert (report["healthy"], report["found"]) == (True, [])
        assert report["copies_checked"] == len(opened.files())
        assert report["repair"]["bytes_moved"] == 0


class TestChanging:
    def test_tokens_keep_their_rights(self, release, opened):
        for name, tables in release.facts["tokens"].items():
            holder = {"HH_TOKEN": (opened.home / name).read_text()}
            if tables is None:
                assert "token" in opened.run("ls", env=holder, status=1).stderr, name
            else:
                assert [table["name"] for table in opened.json("ls", env=holder)] == tables

    def test_every_table_takes_rows_into_the_same_buckets(self, release, opened, tmp_path):
        for table in release.facts["dropped"]:
            opened.run("undrop", table)
        for table in release.facts["tables"]:
            rows = release.rows(table)
            path = write_arrow(tmp_path / f"{table}.arrow", rows)
            if table in release.facts["replicas"]:
                assert "hh promote" in opened.run("publish", table, path, status=1).stderr
                opened.run("promote", table)
            before = rows_by_bucket(opened, table)
            opened.run("publish", table, path)
            assert rows_by_bucket(opened, table) == [2 * count for count in before], table
            opened.run("compact", table, "--all")
            assert_same(opened.scan(table), rows.take(2 * list(range(len(rows)))), table)

    def test_a_repeated_publish_adds_nothing(self, release, opened):
        for used in release.facts["ids"]:
            done = opened.json(
                "publish", used["table"], opened.home / used["input"], "--id", used["id"]
            )
            assert done["already_published"], used


class TestPublishIds:
    @staticmethod
    def repeat(cluster, used, table):
        done = cluster.json("publish", table, cluster.home / used["input"], "--id", used["id"])
        return done["already_published"]

    def test_they_go_with_an_export(self, release, opened, tmp_path):
        for number, used in enumerate(release.facts["ids"]):
            copy = f"copy_{number}"
            opened.run("export", used["table"], tmp_path / copy)
            opened.run("import", copy, tmp_path / copy)
            assert self.repeat(opened, used, copy), used
            assert_same(opened.scan(copy), release.rows(used["table"]), used)

    def test_they_refuse_other_rows(self, release, opened, tmp_path):
        for used in release.facts["ids"]:
            path = write_arrow(tmp_path / "other.arrow", release.rows(used["table"])[:10])
            reply = opened.json("publish", used["table"], path, "--id", used["id"], status=1)
            assert used["id"] in reply["error"]["message"]

    def test_they_follow_a_rollback_and_outlast_a_vacuum(self, release, opened):
        """The last of them made its table's last version."""
        *earlier, last = release.facts["ids"]
        table = last["table"]
        newest = opened.json("history", table)[-1]
        opened.run("rollback", table, newest["version"] - 1)
        assert all(self.repeat(opened, used, used["table"]) for used in earlier)
        assert not self.repeat(opened, last, table)
        assert newest["id"] == last["id"]
        opened.run("rollback", table, newest["version"])
        opened.run("vacuum", table, "--retain", 0)
        assert all(self.repeat(opened, used, used["table"]) for used in release.facts["ids"])
        assert_same(opened.scan(table), release.rows(table), table)


def replaceable_parts(release, cluster, tables):
    """Those that sorting frees. Versions with other columns than today's keep their own."""
    return {
        part["id"]
        for table in tables
        if all(
            release.rows(table, version["version"]).schema == release.rows(table).schema
            for version in release.facts["tables"][table]
        )
        for part in cluster.json("parts", table)
    }


def start_with(cluster, settings):
    for path in cluster.files("*/node.toml"):
        path.write_text(settings)
    cluster.run("up")


@pytest.mark.parametrize("by_upkeep", [False, True], ids=["by command", "by upkeep"])
def test_sorting_keeps_the_rows_of_every_version(release, tmp_path, by_upkeep):
    with release.stopped_cluster(tmp_path) as cluster:
        start_with(cluster, "upkeep-interval-s = 0\nreplaced-grace-s = 0\n")
        before = {table: cluster.json("describe", table) for table in live_tables(release)}
        sortable = [
            table
            for table, was in before.items()
            if was["keys"] and (was["auto_compact"] or not by_upkeep)
        ]
        assert all(before[table]["unsorted_rows"] == before[table]["rows"] for table in sortable)
        replaced = replaceable_parts(release, cluster, sortable)
        assert replaced and replaced <= cluster.stored_parts()

        if by_upkeep:
            cluster.run("down")
            start_with(cluster, "upkeep-interval-s = 1\nreplaced-grace-s = 0\n")
        else:
            for table in sortable:
                cluster.run("compact", table)
        wait_until(lambda: not replaced & cluster.stored_parts(), "the old files are gone", 120)

        for table, versions in live_tables(release).items():
            now = cluster.json("describe", table)
            left = 0 if table in sortable else before[table]["unsorted_rows"]
            assert now["unsorted_rows"] == left, table
            assert_same(cluster.scan(table), release.rows(table), table)
            # Upkeep also expires versions, once the record is older than their retention.
            oldest = now["oldest_version"] if by_upkeep else 1
            retained = [version for version in versions if version["version"] >= oldest]
            assert_versions(release, cluster, table, retained)
        assert_lookups(release, cluster)
        assert cluster.json("fsck")["found"] == []


def test_every_export_is_imported_whole_and_ends_up_sorted(release, tmp_path):
    exports = release.unpack("exports", tmp_path / "exports")
    answers = {answer["command"]: answer["json"] for answer in release.facts["answers"]}
    with running_cluster(tmp_path / "home", 2) as cluster:
        imports = {}
        for export in release.facts["exports"]:
            name = export["folders"][-1].replace("-", "_")
            cluster.run("import", name, *(exports / folder for folder in export["folders"]))
            rows = release.rows(export["table"], export["version"])
            [version] = [
                version
                for version in release.facts["tables"][export["table"]]
                if version["version"] == export["version"]
            ]
            rows = rows[:0] if export["empty"] else rows
            for key in version["keys"]:
                assert_same(cluster.scan(name, "--by", key), rows, name)
            imports[name] = rows, version["keys"], {p["id"] for p in cluster.json("parts", name)}

        cluster.run("down")
        start_with(cluster, "upkeep-interval-s = 1\n")
        for name, (rows, keys, imported) in imports.items():
            if not cluster.json("describe", name)["auto_compact"]:
                cluster.run("compact", name)
            wait_until(
                lambda name=name: not cluster.json("describe", name)["unsorted_rows"],
                f"{name} is sorted",
                90,
            )
            vacuum_until_gone(cluster, name, imported)
            for key in keys:
                for which in ([], ["--version", 1]):
                    assert_same(cluster.scan(name, "--by", key, *which), rows, name)
        notes = answers["meta get types"] | {"table": "default.types", "version": 2}
        assert known_part(cluster.json("meta", "get", "types"), notes) == notes
