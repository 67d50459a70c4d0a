"""What a release's cluster is put through before it is recorded, and the facts that follow.

tables    for each, its retained versions with their keys
dropped   those of the tables that need `hh undrop` first
replicas  those that need `hh promote` before they take rows
feeds     those whose change feed has just the differences between their versions
guarded   those with sorted copies that outlast the loss of any node
public    those that anyone may read
lookups   predicates, with the ids of the rows that match
ids       publish ids, with their tables and, in HH_HOME, their input
exports   folders, and the version of a table that importing them gives
backups   folders among the exports, each with a backup of the cluster as it was recorded
tokens    files in HH_HOME, with the tables that each one's holder may read, or null for none
passwords users, with their passwords and the secrets of their one-time codes
ldap      the user that the one person of the sign-in file's directory has become
files     paths in the project `default`, with the SHA-256 of each
kafka     a topic, its paused ingest, and the ids that the table has once that has caught up
answers   commands, with the JSON that the release printed
sequels   commands that go on from the record, in order, with part of the JSON that they must print

A later release may add to this file freely: each record carries its own facts.
"""

import collections
import json
import shlex
from decimal import Decimal

import pyarrow as pa
import scenario_projects
import scenario_rows
from made_up_rows import KINDS, LONG_COLUMNS, edge_rows, long_rows, ordinary_rows, typed_columns
from modelled_table import ModelledTable

from harness import running_cluster

# The values of the ordinary row with the id 10, as a predicate spells them.
LOOKUPS = {
    "flag": "false",
    "small": "30",
    "large": "100000000000",
    "single": "2.5",
    "double": "1.25",
    "cents": "2.50",
    "amount": "250",
    "huge": "0.000000025",
    "day": "'2024-03-10'",
    "clock": "'10:10:00'",
    "moment": "'2024-02-29T22:00:00'",
    "instant": "'2024-02-29T22:00:00Z'",
    "text": "'item 010'",
}


class Scenario:
    def __init__(self, cluster, exports):
        self.cluster = cluster
        self.exports = exports
        self.tables = []
        self.facts = collections.defaultdict(list)

    def play(self):
        scenario_projects.give_a_password_and_totp(self)
        self.store_every_type()
        self.shard_in_every_way()
        self.change_in_every_way()
        self.drop_tables()
        self.cluster.run("node", "remove", "node4")
        self.cluster.run("status", "--wait", 100)
        scenario_rows.sort_and_mark(self)
        scenario_rows.upsert(self)
        scenario_rows.sort_an_import(self)
        scenario_rows.remember_a_notation(self)
        scenario_projects.open_to_others(self)
        self.add_teams()
        scenario_rows.ingest(self)
        self.replicate()
        self.publish_with_ids()
        scenario_projects.keep_files_and_jobs(self)
        scenario_projects.make_a_token_with_a_token(self)
        scenario_projects.sign_in_by_ldap(self)
        scenario_projects.schedule_and_open_a_session(self)
        self.back_up()
        self.facts["tables"] = {
            table.name: [{"version": v["version"], "keys": v["keys"]} for v in table.versions]
            for table in self.tables
        }
        self.ask_about_tables()
        self.ask_about_the_cluster()

    def table(self, name, columns, keys=()):
        self.tables.append(ModelledTable(self.cluster, name, columns, keys))
        return self.tables[-1]

    def export(self, table, folder, *flags, after=(), empty=False):
        done = self.cluster.json("export", table.name, self.exports / folder, *flags)
        version = table.versions[-1]["version"]
        self.facts["exports"].append(
            {"folders": [*after, folder], "table": table.name, "version": version, "empty": empty}
        )
        return done

    def sequel(self, command, answer=None, stdin=""):
        """EXPORTS in the command stands for the folder of the exports."""
        answer = {} if answer is None else answer
        self.facts["sequels"].append({"command": command, "stdin": stdin, "json": answer})

    def store_every_type(self):
        types = self.table("types", typed_columns(), ["id"])
        types.publish(edge_rows(), "--buckets", 2)
        types.publish(ordinary_rows(range(200)))
        schema = self.cluster.home.parent / "schema.json"
        schema.write_text('{"type": "object", "required": ["unit"]}')
        notes = ["--description", "Every kind of value", "--tags", "made-up,wide"]
        types.run(
            "meta set", *notes, "--schema", schema, "--data", '{"unit": 1}', change="annotate"
        )
        types.run("meta set", "--column", "cents", "--tags", "money", change="annotate")
        self.export(types, "types")
        self.export(types, "types-metadata", "--metadata-only", empty=True)
        for column, literal in LOOKUPS.items():
            ids = [row["id"] for row in types.rows if row.get(column) == KINDS[column][2](10)]
            where = f"{column} = {literal}"
            self.facts["lookups"].append({"table": types.name, "where": where, "ids": sorted(ids)})

        self.table("long", LONG_COLUMNS).publish(long_rows(), "--replicas", 1)

    def shard_in_every_way(self):
        rows = edge_rows() + ordinary_rows(range(30))
        for keys in (
            ["text", "day", "huge"],
            ["small", "moment", "bytes"],
            ["cents", "instant"],
            ["flag", "large"],
            ["single", "double"],
        ):
            self.table("by_" + "_".join(keys), typed_columns(*keys), keys).publish(
                rows, "--buckets", 2
            )
        columns = typed_columns("text")
        skewed = [{"id": i, "text": f"word {i % 6 if i % 10 else i}"} for i in range(300)]
        self.table("skewed", columns, ["text"]).publish(
            skewed, "--sharding", "frequency", "--buckets", 4
        )
        assert self.cluster.json("describe", "skewed")["keys"][0]["pins"] > 0
        self.table("alike", columns, ["text"]).publish(
            skewed[:40], "--shard-like", "text=skewed.text"
        )

    def change_in_every_way(self):
        table = self.table("draft", typed_columns("small", "single", "cents", "text"), ["small"])
        table.publish(ordinary_rows(range(20)), "--buckets", 2)
        table.overwrite(ordinary_rows(range(40, 0, -1)))
        table.publish(ordinary_rows(range(50, 70)))
        table.delete("id < 6", lambda row: row["id"] < 6)
        table.replace("id >= 65", lambda row: row["id"] >= 65, ordinary_rows([66, 80]))
        table.rename("changed")
        event = self.export(table, "changed")["event"]
        table.widen_column("small", pa.int64(), "int64")
        table.widen_column("single", pa.float64(), "float64")
        table.widen_column("cents", pa.decimal128(20, 2), "decimal(20,2)")
        table.rename_column("small", "count")
        table.drop_column("text")
        table.add_column("text", pa.list_(pa.string()), "list<string>")
        table.publish([{"id": 90, "count": 2**40, "cents": Decimal(10**17), "text": ["new"]}])
        table.delete("id = 50", lambda row: row["id"] == 50)
        later = self.export(table, "changed-since", "--since", event, after=["changed"])
        assert later["contents"] == "changes"
        mixed = table.versions[-1]["version"]
        table.run("compact", "--sort-by", "id")
        table.reshard(["id", "count"], "--buckets", 2)
        table.rollback(mixed)
        table.run("alter", "--retention", "30d", "--auto-compact", "off")
        table.run("drop")
        table.run("undrop")
        self.facts["lookups"].append({"table": table.name, "where": "count = 30", "ids": [10]})

    def drop_tables(self):
        for name in ("dropped", "purged"):
            table = self.table(name, typed_columns("text"))
            table.publish(ordinary_rows(range(5)))
            self.cluster.run("drop", name)
        self.cluster.run("vacuum", "purged", "--retain", 0)
        self.tables.pop()
        self.facts["dropped"].append("default.dropped")

    def add_teams(self):
        def keep_token(name, *command):
            (self.cluster.home / name).write_bytes(self.cluster.run(*command).stdout)

        run = self.cluster.run
        keep_token("loader.token", "user", "add", "loader")
        keep_token("reporter.token", "user", "add", "reporter", "--expires", "5000w")
        run("project", "create", "shop", "--owner", "loader")
        run("project", "create", "reports", "--owner", "admin")
        run("project", "add-member", "shop", "admin", "--role", "owner")
        run("project", "add-member", "reports", "reporter", "--role", "scientist")
        run("project", "quota", "shop", "3GiB")
        for name in ("shop.shared", "shop.private"):
            self.table(name, typed_columns("cents")).publish(ordinary_rows(range(5)))
        run("share", "shop.shared", "reports")
        keep_token("limited.token", "token", "create", "--project", "reports", "--label", "nightly")
        keep_token("revoked.token", "token", "create", "--label", "revoked")
        [revoked] = [t for t in self.cluster.json("token", "ls") if t["label"] == "revoked"]
        run("token", "revoke", revoked["id"])
        public = self.facts["public"]
        self.facts["tokens"] = {
            "loader.token": [*public, "shop.private", "shop.shared"],
            "reporter.token": [*public, "shop.shared"],
            "limited.token": [*public, "shop.shared"],
            "revoked.token": None,
        }
        reporter = (self.cluster.home / "reporter.token").read_text()
        run("scan", "shop.private", env={"HH_TOKEN": reporter}, status=1)  # For the audit log.

    def replicate(self):
        with running_cluster(self.cluster.home.parent / "source", 2) as source:
            source.run("project", "create", "mirror", "--owner", "admin")
            for name in ("mirror.replica", "mirror.promoted"):
                table = ModelledTable(source, name, typed_columns("day"), ["id"])
                table.publish(ordinary_rows(range(10)), "--buckets", 2)
                self.tables.append(table.copied_to(self.cluster, name))
            url = self.cluster.nodes()["node1"]["url"]
            token = self.cluster.home / "token"
            replicate = ["replicate", "--project", "mirror", "--to", url, "--to-token-file", token]
            source.run(*replicate)
            table.publish(ordinary_rows(range(10, 15)))
            source.run(*replicate)
        self.tables[-1].rows = table.rows
        self.tables[-1].commit("import")
        self.tables[-1].run("promote")
        demoted = self.table("demoted", typed_columns("day"))
        demoted.publish(ordinary_rows(range(5)))
        demoted.run("demote")
        self.facts["replicas"] += ["mirror.replica", demoted.name]

    def publish_with_ids(self):
        table = self.table("vacuumed", typed_columns("text"), ["id"])
        self.facts["ids"] = []

        def publish(numbers, publish_id, *flags):
            path = table.publish(ordinary_rows(numbers), "--id", publish_id, *flags)
            kept = path.rename(self.cluster.home / f"{publish_id}.arrow")
            self.facts["ids"].append({"table": table.name, "id": publish_id, "input": kept.name})

        publish(range(10), "checkpointed", "--buckets", 2)
        table.run("meta set", "--description", "From a checkpoint", change="annotate")
        table.delete("id = 3", lambda row: row["id"] == 3)
        table.run("compact")
        table.vacuum()
        publish(range(10, 20), "recent")

    def back_up(self):
        self.cluster.run("backup", self.exports / "backups")
        self.facts["backups"].append("backups")

    def ask(self, command, *mentions, without=()):
        """`mentions` come from the inputs, so that an empty or wrong answer is not recorded."""
        text = self.cluster.run(*shlex.split(command), "--json").stdout.decode()
        assert all(word in text for word in mentions), f"hh {command}: {text}"
        answer = json.loads(
            text, object_hook=lambda fields: {k: v for k, v in fields.items() if k not in without}
        )
        self.facts["answers"].append({"command": command, "json": answer})
        return answer

    def ask_about_tables(self):
        for table in self.tables:
            if table.name in self.facts["dropped"]:
                continue
            self.ask(f"describe {table.name}", *table.columns, without=["advice"])
            history = self.ask(f"history {table.name}")
            assert [(v["version"], v["change"]) for v in history] == [
                (v["version"], v["change"]) for v in table.versions
            ], (table.name, history)
        self.ask("meta get types", "Every kind of value", "made-up", "money", "required")
        self.ask("meta get vacuumed", "From a checkpoint")
        self.ask("search money", "default.types", without=["excerpt"])
        self.ask("ls", "shop.shared")
        self.ask("ls --dropped", "default.dropped")

    def ask_about_the_cluster(self):
        assert list(self.cluster.nodes()) == ["node1", "node2", "node3"]
        of_this_run = ["url", "pid", "repair", "replication", "bytes"]
        self.ask("status", "node3", "zone1", "zone2", without=of_this_run)
        self.ask("user ls", "loader", "reporter", "scientist", "password", "ldap")
        self.ask("token ls --user reporter", "reporter", "session")
        self.ask("token ls", "nightly")
        self.ask("project show shop", str(3 << 30), "shop.shared", "loader")
        self.ask("project show default", str(100 * 3600), without=["cpu_used_s"])
        self.ask("files ls", *self.facts["files"])
        self.ask("job ls", "30 2 * * *", "org.example.Main", "two words", "5400")
        self.ask("job history say", "succeeded", "status 3")
        self.ask("peer ls", "peer.invalid")
        self.ask("audit", "shop.private", "token revoke", "loader")
        self.ask("events", "default.draft", "purge", "promote")
        self.ask("sources mirror", "admin", without=["lag_s"])
