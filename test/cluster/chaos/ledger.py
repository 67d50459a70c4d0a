"""SQL at the PostgreSQL port, and replication, on a table that shows a lost or repeated update.

One statement inserts an entry, whose amount is its id, and adds that amount to the total in row 0.
"""

import itertools
import subprocess
from collections import Counter
from contextlib import contextmanager, suppress
from functools import partial

import psycopg
import pyarrow as pa

from changing_rows import tuples
from chaos.workload import PROJECT, FaultError, Workload
from checker import Checker
from harness import TIMEOUT_S
from replicas import Follower
from routes import at_once

ENTER = """merge into ledger using (values (0, {0}), ({0}, {0})) new(id, amount)
    on ledger.id = new.id
    when matched then update set amount = ledger.amount + new.amount
    when not matched then insert *"""


def entries_of(rows):
    """Their ids, if they add up."""
    [total] = [amount for id, amount in rows if id == 0]
    entries = [(id, amount) for id, amount in rows if id]
    assert all(id == amount for id, amount in entries), "a statement ran twice"
    assert total == sum(amount for _, amount in entries), "an update is lost, or was made in part"
    return [id for id, _ in entries]


class Sql(Workload):
    operations = ("SQL merges", "SQL reads", "SQL lookups", "SQL reads of batches")
    pause_s = 2

    def __init__(self, site, record, batches):
        super().__init__(site, record)
        self.entries, self.ids, self.batches = Checker(size=1), itertools.count(1), batches.checker
        with self.connect() as db:
            db.publish("ledger", pa.table({"id": [0], "amount": [0]}), primary_key="id")
            db.table("ledger").alter(retention="1m")

    @contextmanager
    def session(self, what):
        with (
            self.trying(what),
            psycopg.connect(
                f"host=127.0.0.1 port={self.any_node()['sql_port']} dbname={PROJECT}",
                user=self.site.name,
                password=self.site.token,
                sslmode="verify-full",
                sslrootcert=self.site.home / "tls/ca.pem",
                autocommit=True,
                connect_timeout=TIMEOUT_S,
            ) as connection,
        ):
            yield connection

    def enter(self, id):
        self.entries.tried.add(id)
        with self.session("SQL merges") as sql:
            assert sql.execute(ENTER.format(id)).rowcount == 2
        self.entries.acknowledged.add(id)

    def read(self):
        required = self.entries.required()
        with self.session("SQL reads") as sql:
            rows = sql.execute("select id, amount from ledger").fetchall()
        self.entries.check_read(entries_of(rows), required)

    def look_up(self):
        """From the second time on, the node answers without its SQL worker."""
        known = list(self.entries.required())
        for_sure = self.chance.sample(known, min(3, len(known)))
        if for_sure:
            with self.session("SQL lookups") as sql:
                for id in for_sure:
                    found = sql.execute("select amount from ledger where id = %s", [id])
                    assert found.fetchall() == [(id,)]

    def read_batches(self):
        required = self.batches.required()
        with self.session("SQL reads of batches") as sql:
            [(ids,)] = sql.execute("select list(id) from t", binary=True).fetchall()
        self.batches.check_read(ids, required)

    def step(self):
        def attempt(action):
            with suppress(FaultError):
                action()

        at_once(attempt, [partial(self.enter, next(self.ids)) for _ in range(2)])
        for action in (self.read, self.look_up, self.read_batches):
            attempt(action)

    def check_end(self):
        self.read()
        self.read_batches()


class LoggedFollower(Follower):
    """It prints a line for each change, which would bury the test's report."""

    def start(self):
        with (self.source.home.parent / "replicator.log").open("a") as log:
            self.process = subprocess.Popen(
                self.command, env=self.source.env, stdout=log, stderr=log
            )


class Replication(Workload):
    """The replica's ledger must always add up, and never go back."""

    operations = ("reads of a replica that has advanced",)
    pause_s = 2

    def __init__(self, site, record, follower, sql):
        super().__init__(site, record)
        self.follower, self.replica = follower, follower.destination
        self.entries = Checker(size=1, tried=sql.entries.tried)
        follower.catch_up()

    def step(self):
        before = self.entries.required()
        with self.connect(self.replica) as db, self.trying("reads of the replica"):
            rows = tuples(db.table("ledger").to_arrow())
        self.entries.check_read(entries_of(rows), before)
        if self.entries.seen > before:
            self.record.succeeded(self.operations[0])

    def check_end(self):
        self.follower.catch_up()
        assert sorted(self.replica.names()) == sorted(self.site.names())
        for table in self.site.names():
            source, replica = (Counter(tuples(s.scan(table))) for s in (self.site, self.replica))
            assert (source - replica, replica - source) == ({}, {}), table
        with self.connect() as source, self.connect(self.replica) as replica:
            assert replica.files.list() == source.files.list()
