"""Two writers upsert and delete at once, and the change feed must explain every version."""

import itertools
from collections import Counter, defaultdict

from changing_rows import KEYS, assert_every_read, frame, replayed, some_rows, tuples
from chaos.workload import FaultError, Workload
from routes import at_once

TABLE, IDS = "stock", 400


def applied(rows, change):
    """A change is a list of rows to upsert, or the shop and the least id of a delete."""
    if isinstance(change, list):
        return Counter({row[0]: row for row in (*rows, *change)}.values())
    shop, least = change
    return Counter(row for row in rows if row[1] != shop or row[0] < least)


class Upserts(Workload):
    operations = ("upserts", "deletes", "reads of the change feed", "reads of upserted rows")

    def __init__(self, site, record):
        super().__init__(site, record)
        self.stamps = itertools.count(1)  # Each upsert has its own, so no two have one effect.
        self.rows = Counter(some_rows(range(IDS)))  # As of `version`.
        self.acknowledged, self.unknown = {}, []
        with self.connect() as db:
            db.publish(TABLE, frame(self.rows), shard_by=KEYS, primary_key="id")
            # The feed can only be read from a version that has not expired.
            self.version = db.table(TABLE).alter(retention="5m").version

    def new_change(self):
        if self.chance.random() < 0.3:
            return self.chance.randrange(7), self.chance.randrange(IDS)
        ids = self.chance.sample(range(IDS), self.chance.choice([1, 10, 80]))
        return some_rows(ids, next(self.stamps))

    def write(self, change):
        try:
            with self.connect() as db:
                if isinstance(change, list):
                    with self.trying("upserts"):
                        version = db.publish(TABLE, frame(change)).version
                else:
                    with self.trying("deletes"):
                        done = db.table(TABLE).delete("shop = ? and id >= ?", change)
                    if not done.changed:
                        return
                    version = done.version
        except FaultError:
            self.unknown.append(change)
        else:
            assert version > self.version, f"{change} got the old version {version}"
            assert self.acknowledged.setdefault(version, change) is change, f"{version} twice"

    def advance(self, version, feed):
        """A version is the change that was acknowledged with it, or one of unknown outcome."""
        after = replayed(self.rows.elements(), feed)
        if version in self.acknowledged:
            assert after == applied(self.rows, self.acknowledged.pop(version)), f"at {version}"
        else:
            fitting = [each for each in self.unknown if applied(self.rows, each) == after]
            assert fitting, f"no one made the changes of version {version}: {feed}"
            self.unknown.remove(fitting[-1])
            self.record.succeeded("changes that failed, yet were in the feed")
        self.rows = after

    def follow(self, table):
        with self.trying("reads of the change feed"):
            feed = table.changes(self.version).read_all()
        by_version = defaultdict(list)
        for change in tuples(feed):
            by_version[change[-1]].append(change)
        for version in sorted(by_version):
            self.advance(version, by_version[version])
        assert not self.acknowledged, f"the feed lacks versions {list(self.acknowledged)}"
        self.version = int(feed.schema.metadata[b"version"])

    def step(self):
        at_once(self.write, [self.new_change(), self.new_change()])
        with self.connect() as db:
            self.follow(db.table(TABLE))
            key = self.chance.choice(KEYS)
            with self.trying("reads of upserted rows"):
                found = db.table(TABLE).scan(by=key, version=self.version).to_arrow()
        assert Counter(tuples(found)) == self.rows, f"version {self.version}, read by {key}"

    def check_end(self):
        with self.connect() as db:
            self.follow(db.table(TABLE))
            assert_every_read(db, TABLE, list(self.rows))
