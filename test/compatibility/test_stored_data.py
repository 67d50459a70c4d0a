"""Today's programs open, whole, what each release stored."""

import itertools
import json
import shlex
import shutil

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from comparisons import (
    assert_answers,
    assert_files,
    assert_lookups,
    assert_passwords,
    assert_rights,
    assert_same,
    assert_versions,
    counted,
    known_part,
    live_tables,
)
from modelled_table import write_arrow
from records import add_broker
from scenario_projects import PASSWORD, directory_of_the_record

from backups import vacuum_until_gone
from harness import running_cluster, wait_until
from routes import get
from sign_ins import sign_in
from streams import Topic
from teams import User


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


def rows_by_bucket(cluster, table):
    keys = cluster.json("describe", table)["keys"]
    return [rows for key in keys for rows in key["rows"]]


class TestReading:
    def test_every_version_has_its_rows_by_each_key(self, release, opened):
        for table, versions in live_tables(release).items():
            assert_versions(release, opened, table, versions)

    def test_statistics_and_hashes_lead_to_the_rows(self, release, opened):
        assert_lookups(release, opened)

    def test_commands_answer_as_they_did(self, release, recovered, opened):
        # Only ZooKeeper has sources, and the events of vacuumed versions.
        lost = ("sources", "events") if recovered else ()
        answers = release.facts["answers"]
        assert_answers(opened, [each for each in answers if not each["command"].startswith(lost)])

    @pytest.mark.needs("files")
    def test_files_are_whole(self, release, opened):
        assert_files(release, opened)

    @pytest.mark.needs("feeds")
    def test_the_change_feed_has_what_each_version_changed(self, release, opened):
        for table in release.facts["feeds"]:
            printed = opened.run("changes", table, "--after", 1, "--format", "arrow").stdout
            feed = pa.ipc.open_stream(printed).read_all()
            numbers = [version["version"] for version in release.facts["tables"][table]]
            for earlier, number in itertools.pairwise(numbers):
                before, after = (counted(release.rows(table, n)) for n in (earlier, number))
                for change, rows in {"insert": after - before, "delete": before - after}.items():
                    wanted = (pc.field("_version") == number) & (pc.field("_change") == change)
                    found = feed.filter(wanted).drop_columns(["_change", "_version"])
                    assert counted(found) == rows, (table, number, change)

    @pytest.mark.needs("public")
    def test_anyone_finds_just_the_public_tables(self, release, opened):
        found = json.loads(get(opened.nodes()["node1"]["url"], "/v1/public/tables").text)
        assert [table["name"] for table in found] == release.facts["public"]

    def test_every_copy_is_sound_and_in_its_place(self, opened):
        report = opened.json("fsck")
        assert (report["healthy"], report["found"]) == (True, [])
        assert report["copies_checked"] == len(opened.files())
        assert report["repair"]["bytes_moved"] == 0

    @pytest.mark.needs("guarded")
    def test_runs_are_rebuilt_without_their_node(self, release, opened):
        for node in opened.nodes():
            opened.run("node", "stop", node)
            for table in release.facts["guarded"]:
                first, *_, last = release.facts["tables"][table]
                assert_versions(release, opened, table, [first, last])
            opened.run("node", "start", node)


class TestChanging:
    def test_tokens_keep_their_rights(self, release, opened):
        assert_rights(release, opened, opened.home)

    @pytest.mark.needs("passwords")
    def test_passwords_and_codes_sign_in(self, release, opened):
        assert_passwords(release, opened)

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
            times = 1 if opened.json("describe", table)["primary_key"] else 2
            assert rows_by_bucket(opened, table) == [times * count for count in before], table
            opened.run("compact", table, "--all")
            assert_same(opened.scan(table), rows.take(times * list(range(len(rows)))), table)

    def test_a_repeated_publish_adds_nothing(self, release, opened):
        for used in release.facts["ids"]:
            done = opened.json(
                "publish", used["table"], opened.home / used["input"], "--id", used["id"]
            )
            assert done["already_published"], used


class TestGoingOn:
    @staticmethod
    def repeat(cluster, used, table):
        done = cluster.json("publish", table, cluster.home / used["input"], "--id", used["id"])
        return done["already_published"]

    def test_publish_ids_go_with_an_export(self, release, opened, tmp_path):
        for number, used in enumerate(release.facts["ids"]):
            copy = f"copy_{number}"
            opened.run("export", used["table"], tmp_path / copy)
            opened.run("import", copy, tmp_path / copy)
            assert self.repeat(opened, used, copy), used
            assert_same(opened.scan(copy), release.rows(used["table"]), used)

    def test_publish_ids_refuse_other_rows(self, release, opened, tmp_path):
        for used in release.facts["ids"]:
            path = write_arrow(tmp_path / "other.arrow", release.rows(used["table"])[:10])
            reply = opened.json("publish", used["table"], path, "--id", used["id"], status=1)
            assert used["id"] in reply["error"]["message"]

    def test_publish_ids_follow_a_rollback_and_outlast_a_vacuum(self, release, opened):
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

    @pytest.mark.needs("sequels")
    def test_later_commands_find_what_was_left_for_them(self, release, opened, tmp_path):
        exports = release.unpack("exports", tmp_path)
        for sequel in release.facts["sequels"]:
            words = [
                word.replace("EXPORTS", str(exports)) for word in shlex.split(sequel["command"])
            ]
            found = opened.json(*words, stdin=sequel["stdin"].encode())
            assert known_part(found, sequel["json"]) == sequel["json"], words

    @pytest.mark.needs("ldap")
    def test_the_sign_in_file_is_read_and_a_renamed_person_is_known(
        self, release, opened, tmp_path
    ):
        with directory_of_the_record(opened, tmp_path, "ana.renamed") as url:
            assert sign_in(url, "ana.renamed", PASSWORD)["user"] == release.facts["ldap"]["user"]


@pytest.mark.needs("kafka")
def test_an_ingest_goes_on_from_its_position(release, tmp_path):
    kafka = release.facts["kafka"]
    table = kafka["ingest"]["table"]
    with release.stopped_cluster(tmp_path) as cluster:
        release.unpack("kafka", tmp_path / "kafka")
        add_broker(cluster)
        for kind in ("topic", "ingest"):
            wait_until(
                lambda kind=kind: known_part(*cluster.json(kind, "ls"), kafka[kind]) == kafka[kind],
                f"the {kind} is as it was",
            )
        sharee = User(cluster, "reporter", (tmp_path / "reporter.token").read_text().strip())
        assert json.loads(Topic(sharee, kafka["topic"]["name"]).first_value())["id"] in kafka["ids"]
        cluster.run("ingest", "resume", kafka["ingest"]["name"])
        wait_until(lambda: cluster.json("ingest", "ls")[0]["lag"] == 0, "it has caught up", 60)
        assert cluster.scan(table)["id"].sort().to_pylist() == kafka["ids"]
        assert cluster.scan(kafka["ingest"]["rejects"]).num_rows == kafka["ingest"]["rejected"]


@pytest.mark.needs("backups")
def test_a_backup_is_restored_whole(release, tmp_path):
    for backup in release.facts["backups"]:
        recorded = release.unpack("home", tmp_path / "recorded")
        with running_cluster(tmp_path / backup, 3, "jobs = 0\n") as cluster:
            cluster.run("restore", release.unpack("exports", tmp_path / "exports") / backup)
            for table, versions in live_tables(release).items():
                for by in [["--by", key] for key in versions[-1]["keys"]] or [[]]:
                    assert_same(cluster.scan(table, *by), release.rows(table), table)
            assert_files(release, cluster)
            assert_rights(release, cluster, recorded)
            assert_passwords(release, cluster)
            kept = ("user ls", "job ", "files ls", "peer ls", "sql ")
            # A restore starts each schedule again, from its own time.
            answers = json.loads(
                json.dumps(release.facts["answers"]),
                object_hook=lambda fields: {k: v for k, v in fields.items() if k != "next_run"},
            )
            assert_answers(cluster, [each for each in answers if each["command"].startswith(kept)])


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
        zones = [line for line in path.read_text().splitlines(True) if line.startswith("zone ")]
        path.write_text(settings + "".join(zones))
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
        unsorted = [t for t in sortable if before[t]["unsorted_rows"] == before[t]["rows"]]
        replaced = replaceable_parts(release, cluster, unsorted)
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
            now, was = cluster.json("describe", name), answers[f"describe {export['table']}"]
            for field in ("primary_key", "order_column"):
                assert (now[field] or None) == (was.get(field) or None), name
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
