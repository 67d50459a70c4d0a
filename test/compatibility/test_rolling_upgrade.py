"""A busy cluster of the real 0.1.0 is upgraded as docs/reference/compatibility.md says."""

import itertools

import put_off
from busy_clients import KEYS, BusyClients
from comparisons import assert_same, known_part
from made_up_rows import ordinary_rows, typed_columns
from modelled_table import ModelledTable
from old_programs import OLD, old_cluster, restart, through, with_env
from people import People
from put_off import MUST_WAIT, csv
from records import add_broker

import hippos
from harness import ROOT, assert_ids, assert_placed, wait_until
from traffic import stored_files

NODES = ["node1", "node2", "node3", "node4"]
FIRST, LAST = NODES[0], NODES[-1]


def test_nodes_are_replaced_one_at_a_time_under_load(old_programs, tmp_path):
    with (
        old_cluster(old_programs, tmp_path / "home", 4, "upkeep-interval-s = 1\n") as (old, new),
        BusyClients() as clients,
    ):
        upgrade = Upgrade(old, new, clients)
        upgrade.start_old_clients(old_programs)
        for node in NODES[:-1]:
            upgrade.replace(node)
            upgrade.check_that_both_releases_coordinate(node)
        upgrade.check_rights_and_history_while_mixed()
        upgrade.check_what_the_old_node_rewrites()
        upgrade.check_what_is_put_off(tmp_path)
        upgrade.replace(LAST)
        upgrade.start_new_clients()
        upgrade.make_what_was_put_off()
        upgrade.sort_everything()
        upgrade.check_the_end()


class Upgrade:
    def __init__(self, old, new, clients):
        self.old, self.new, self.clients = old, new, clients
        self.upgraded = through(new, FIRST)
        add_broker(new)  # The nodes learn of it as they are upgraded.
        self.people = People(old)
        self.loader = with_env(old, HH_TOKEN=self.people.loader.token)
        for project, keys in KEYS.items():
            layout = ["--shard-by", ",".join(keys), "--buckets", 2]
            clients.by_hh("old hh", self.loader, project).publish(next(clients.batches), *layout)
        old.run("share", "two.t", "reports")
        self.past = table_with_history(old)
        put_off.prepare(old)
        self.expired = {part["id"] for part in old.json("parts", "vacuumed")}
        old.run("publish", "vacuumed", "-", "--overwrite", stdin=csv(3))

    def start_old_clients(self, programs):
        self.clients.add_hh("old hh", self.loader)
        assert self.clients.add_python("old Python", self.loader, programs / "python") == OLD
        self.clients.wait_for_progress("before the upgrade")
        self.people.check()
        self.histories = {project: self.old.json("history", f"{project}.t") for project in KEYS}

    def replace(self, node):
        restart(self.new, node)
        self.new.run("status", "--wait", 100)
        self.clients.wait_for_progress(f"once {node} is upgraded")

    def check_that_both_releases_coordinate(self, upgraded):
        """And each knows the other's publish for a repeat."""
        for project, order in zip(KEYS, itertools.cycle([(upgraded, LAST), (LAST, upgraded)])):
            batch = next(self.clients.batches)
            for node in order:
                name = f"old hh through {node}"
                traffic = self.clients.by_hh(name, through(self.loader, node), project)
                before = self.own_commits(node, project)
                traffic.publish(batch)
                assert node != order[0] or self.own_commits(node, project) > before
                traffic.read(KEYS[project][-1])
                assert not self.clients.failures(name)

    def own_commits(self, node, project):
        entries = [(each["message"], each.get("table")) for each in self.new.log(node)]
        return entries.count(("committed", f"{project}.t"))

    def check_rights_and_history_while_mixed(self):
        """The two releases take turns to write the directory."""
        self.people.add_token(through(self.old, LAST), "two")
        self.people.revoke_a_token(through(self.old, FIRST))
        self.people.revoke_a_token(through(self.old, LAST))
        self.people.check()
        for node in (FIRST, LAST):
            assert_history(through(self.old, node), self.past)

    def check_what_the_old_node_rewrites(self):
        """It succeeds only if no upgraded node has to help, which depends on the ring."""
        old = through(self.old, LAST)
        old.run("publish", "cut", "-", "--shard-by", "id,a", "--buckets", 4, stdin=csv(*range(99)))
        rows = 99
        for command, left in (
            (["compact", "cut", "--all"], 99),
            (["delete", "cut", "--where", "id >= 80"], 80),
            (["publish", "cut", "-", "--replace-where", "id >= 50"], 51),
        ):
            result = old.run(*command, stdin=csv(50), status=None)
            assert result.returncode == 0 or MUST_WAIT in result.stderr, result.stderr
            rows = rows if result.returncode else left
            for node, key in ((FIRST, "id"), (LAST, "a")):
                assert_ids(through(self.old, node).scan("cut", "--by", key), rows)

    def check_what_is_put_off(self, folder):
        of_tables = put_off.of_tables(self.upgraded, folder)
        self.changes = of_tables + put_off.of_projects(self.upgraded, folder)
        before = put_off.all_that_they_change(self.upgraded)
        put_off.assert_refused(self.upgraded, self.changes)
        assert MUST_WAIT in self.upgraded.run("notebook", "start", status=1).stderr
        put_off.assert_no_condition_is_ignored(through(self.new, LAST))
        assert put_off.all_that_they_change(self.upgraded) == before

        assert MUST_WAIT in self.upgraded.run("vacuum", "vacuumed", "--retain", 0, status=1).stderr
        assert self.expired <= self.new.stored_parts()
        assert MUST_WAIT in self.start_with_a_zone("node3", status=1)
        restart(self.new, "node3")
        self.new.run("status", "--wait", 100)

    def start_with_a_zone(self, node, status):
        config = self.new.home / node / "node.toml"
        before = config.read_text()
        config.write_text(f'{before}zone = "east"\n')
        result = restart(self.new, node, status)
        config.write_text(before)
        return result.stderr

    def start_new_clients(self):
        loader = with_env(self.new, HH_TOKEN=self.people.loader.token)
        self.clients.add_hh("new hh", loader)
        version = self.clients.add_python("new Python", loader, ROOT / "connectors/python")
        assert version == hippos.__version__

    def make_what_was_put_off(self):
        put_off.assert_made(self.upgraded, self.changes)
        self.upgraded.run("vacuum", "vacuumed", "--retain", 0)
        assert not self.expired & self.new.stored_parts()
        self.start_with_a_zone("node3", status=0)
        assert self.new.nodes()["node3"]["zone"] == "east"
        self.new.run("status", "--wait", 100)

    def sort_everything(self):
        for project in KEYS:  # Upkeep would wait until they are quiet, or larger.
            self.new.run("compact", f"{project}.t")
        self.clients.wait_for_progress("with sorted tables")
        self.clients.finish()
        for name in self.new.tables():
            wait_until(
                lambda name=name: not self.new.json("describe", name)["unsorted_rows"],
                f"the nodes have sorted {name}",
                120,
            )

    def check_the_end(self):
        self.people.revoke_a_token(self.old)
        self.people.check()
        for cluster in (self.old, self.new):
            assert_history(cluster, self.past)
        for project, checker in self.clients.checkers.items():
            table, was = f"{project}.t", self.histories[project]
            assert known_part(self.new.json("history", table)[: len(was)], was) == was
            with self.new.connect(project=project) as database:
                assert_every_version(database.table(table), KEYS[project], checker)
            self.new.run("alter", table, "--auto-compact", "off")
        self.new.run("status", "--wait", 100)
        report = self.new.json("fsck")
        assert report["found"] == []
        for project, checker in self.clients.checkers.items():
            table = f"{project}.t"
            # If an old node compacted, the versions before that still need their own files.
            self.new.run("vacuum", table, "--retain", 0)
            checker.check_end(report["healthy"], stored_files(self.new, table))
            checker.check_read(assert_placed(self.new, table)["id"].to_pylist(), checker.required())


def table_with_history(old):
    table = ModelledTable(old, "past", typed_columns("small", "text"), ["id", "small"])
    table.publish(ordinary_rows(range(20)), "--buckets", 2)
    table.publish(ordinary_rows(range(20, 40)))
    table.delete("id < 6", lambda row: row["id"] < 6)
    table.rename_column("text", "words")
    table.overwrite(ordinary_rows(range(50, 60)))
    table.rollback(3)
    return table


def assert_history(cluster, table):
    for version in table.versions:
        for key in version["keys"]:
            found = cluster.scan(table.name, "--version", version["version"], "--by", key)
            assert_same(found, version["rows"], (version["version"], key))


def assert_every_version(table, keys, checker):
    """Each has just the batches that the history lists up to there."""
    batches = []
    for commit, key in zip(table.history(), itertools.cycle(keys)):
        batches += [int(commit.id)] if commit.id else []
        rows = table.scan(columns=["id"], by=key, version=commit.version).to_arrow()
        wanted = [i for batch in sorted(batches) for i in checker.ids(batch)]
        assert rows["id"].sort().to_pylist() == wanted, commit
    assert checker.required() <= set(batches)
