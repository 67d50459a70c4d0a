"""Random changes from many clients at once, checked version by version against a model.

HH_MODEL_SEEDS=FIRST:COUNT chooses the seeds. A seed decides each client's choices, and the
machine decides how they interleave.
"""

import collections
import itertools
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from harness import running_cluster
from routes import RefusedError, Routes
from table_model import Table

FIRST, COUNT = map(int, os.environ.get("HH_MODEL_SEEDS", "1:2").split(":"))
CLIENTS, ROUNDS, CHANGES_A_ROUND = 4, 4, 14
COLUMNS = (("id", "int64"), ("a", "int32"), ("day", "int64"), ("x", "int32"))
SPARE_NAMES = ["x", "y", "z"]
# What another client's change can cause. Any other refusal fails the test.
RACES = (
    "meanwhile",
    "has just been",
    "there is no table",
    "there is already a",
    "there is no column",
    "has expired",
    "kept rewriting",
)


class Client:
    """Each change gives its route's reply, and the table that it makes of the versions before."""

    def __init__(self, routes, names, seed, ids, not_dropped):
        self.routes, self.names, self.ids, self.not_dropped = routes, names, ids, not_dropped
        self.random = random.Random(seed)
        self.name = self.url = None

    def post(self, route, **fields):
        return self.routes.post(f"/tables/{self.name}/{route}", self.url, **fields)

    def write(self, day=None, **fields):
        opened = self.post("transactions", **fields)
        columns = tuple((column["name"], column["type"]) for column in opened["columns"])
        transaction = f"/transactions/{opened['transaction']}"
        if columns[0] != COLUMNS[0]:  # It would create a table, as ours has just left this name.
            self.routes.send("DELETE", transaction, url=self.url)
            raise RefusedError({"code": "not_found", "message": "there is no table"})
        choose = self.random.randrange
        rows = tuple(
            (
                next(self.ids),
                self.random.choice([None, *range(6)]),
                choose(5) if day is None else day,
                *(self.random.choice([None, choose(9)]) for _ in columns[3:]),
            )
            for _ in range(choose(1, 30))
        )
        values = list(zip(*rows, strict=True))
        batch = pa.table(values, schema=pa.schema(columns))
        attempts = [self.routes.attempt(transaction, batch, url=self.url)]
        return self.routes.post(f"{transaction}/commit", self.url, attempts=attempts), columns, rows

    def append(self):
        reply, *new = self.write()
        return reply, lambda past: past[-1].append(*new)

    def append_a_column(self):
        column = {"name": self.random.choice(SPARE_NAMES), "type": "int32"}
        reply, *new = self.write(add_columns=True, columns=[column])
        return reply, lambda past: past[-1].append(*new)

    def overwrite(self):
        reply, *new = self.write(mode="overwrite")
        return reply, lambda past: past[-1].delete(lambda _: True).append(*new)

    def replace(self):
        day = self.random.randrange(5)
        reply, *new = self.write(day, replace_where=f"day = {day}")
        return reply, lambda past: past[-1].delete(lambda row: row["day"] == day).append(*new)

    def delete(self):
        n, spare = self.random.randrange(6), self.random.choice(SPARE_NAMES)
        where, test = self.random.choice(
            [
                (f"a = {n}", lambda row: row["a"] == n),
                (f"not a <> {n} and day < 3", lambda row: row["a"] == n and row["day"] < 3),
                (f"{spare} > {n + 2}", lambda row: (row[spare] or 0) > n + 2),
                (f"{spare} is null and a = {n}", lambda row: row[spare] is None and row["a"] == n),
            ]
        )
        return self.post("delete", where=where), lambda past: past[-1].delete(test)

    def alter(self):
        one, other = self.random.sample(SPARE_NAMES, 2)
        wide = self.random.choice(["a", one])
        change, effect = self.random.choice(
            [
                ({"op": "add", "column": one, "type": "int32"}, lambda t: t.add(one, "int32")),
                ({"op": "drop", "column": one}, lambda t: t.drop(one)),
                ({"op": "rename", "column": one, "to": other}, lambda t: t.alter(one, other)),
                (
                    {"op": "widen", "column": wide, "type": "int64"},
                    lambda t: t.alter(wide, new_kind="int64"),
                ),
            ]
        )
        return self.post("alter", changes=[change]), lambda past: effect(past[-1])

    def rollback(self):
        history = self.routes.send("GET", f"/tables/{self.name}/history", url=self.url)
        version = self.random.choice(history[-6:])["version"]
        return self.post("rollback", version=version), lambda past: past[version - 1]

    def compact(self):
        return self.post("compact", sort_by=self.random.choice([None, ["day"], ["a", "id"]])), same

    def reshard(self):
        keys = self.random.choice([["a"], ["a", "day"], ["id"]])
        return self.post("reshard", shard_by=keys, buckets=[2]), same

    def rename(self):
        return self.post("rename", to=self.random.choice(self.names)), same

    def drop_and_undrop(self):
        with self.not_dropped:
            self.routes.send("DELETE", f"/tables/{self.name}", url=self.url)
            return self.post("undrop"), same

    def vacuum(self):
        with self.not_dropped:  # Or it would end the table, and the test with it.
            self.routes.post("/vacuum", self.url, table=self.name, retain_s=0)

    def change(self, kind):
        self.url = self.random.choice(self.routes.urls)
        listed = {table["name"] for table in self.routes.send("GET", "/tables")}
        self.name = next((n for n in self.names if f"default.{n}" in listed), self.names[0])
        try:
            return getattr(self, kind)()
        except RefusedError as error:
            assert any(race in str(error) for race in RACES), f"{kind}: {error}"
            return None


def same(past):
    return past[-1]


KINDS = {
    "append": 6,
    "append_a_column": 1,
    "overwrite": 0.5,
    "replace": 3,
    "delete": 3,
    "alter": 3,
    "rollback": 1,
    "compact": 2,
    "reshard": 1,
    "rename": 1,
    "drop_and_undrop": 0.7,
    "vacuum": 0.3,
}


def read_version(routes, table_id, version):
    pinned = routes.pinned("any", table_id=table_id, version=version)
    rows = routes.post("/scan", routes.urls[version % len(routes.urls)], **pinned)
    columns = tuple((field.name, str(field.type)) for field in rows.schema)
    return Table(columns, tuple(tuple(row.values()) for row in rows.to_pylist()))


def run_round(clients):
    def work(client):
        kinds = client.random.choices(list(KINDS), list(KINDS.values()), k=CHANGES_A_ROUND)
        return [(kind, *done) for kind in kinds if (done := client.change(kind))]

    with ThreadPoolExecutor(len(clients)) as pool:
        return [change for changes in pool.map(work, clients) for change in changes]


def extend_model(past, changes, newest):
    made = {reply["version"]: effect for _, reply, effect in changes if reply.get("changed", True)}
    assert len(made) == sum(reply.get("changed", True) for _, reply, _ in changes)
    # The others are drops, vacuums and background compactions.
    for version in range(len(past) + 1, newest + 1):
        past.append(made.pop(version, same)(past))
    assert not made


@pytest.fixture(scope="module")
def routes(tmp_path_factory):
    home = tmp_path_factory.mktemp("model")
    settings = "upkeep-interval-s = 1\nreplaced-grace-s = 0\n"
    with running_cluster(home, nodes=3, settings=settings) as cluster:
        yield Routes(cluster)
        assert cluster.json("fsck")["healthy"]


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_every_version_matches_the_model(routes, seed):
    names = [f"model_{seed}", f"model_{seed}_renamed"]
    columns = [{"name": name, "type": kind} for name, kind in COLUMNS]
    empty = pa.schema(COLUMNS).empty_table()
    routes.write(names[0], empty, columns=columns, shard_by=["a", "day"], buckets=[2])
    table_id = routes.send("GET", f"/tables/{names[0]}")["id"]
    shared = itertools.count(), threading.Lock()
    clients = [Client(routes, names, f"{seed}/{n}", *shared) for n in range(CLIENTS)]
    past, counts = [Table(COLUMNS, ())], collections.Counter()

    def current():
        tables = routes.send("GET", "/tables")
        [table] = [each for each in tables if each["name"].removeprefix("default.") in names]
        return table

    for _ in range(ROUNDS):
        first = len(past)
        # Like a long read, this keeps all later versions readable, whatever is vacuumed.
        with routes.hold(table_id, first):
            changes = run_round(clients)
            table = current()
            extend_model(past, changes, table["version"])
            assert table["rows"] == len(past[-1].rows)
            for version in range(first, len(past) + 1):
                found = read_version(routes, table_id, version)
                assert found.contents() == past[version - 1].contents(), f"version {version}"
        counts.update(kind for kind, reply, _ in changes if reply.get("changed", True))
        routes.post(f"/tables/{table['name']}/alter", auto_compact=False)
        assert routes.post("/vacuum", table=table["name"], retain_s=0)["complete"]
        extend_model(past, [], current()["version"])
        routes.post(f"/tables/{table['name']}/alter", auto_compact=True)
    print(f"{len(past)} versions: {dict(counts)}")
    assert len(counts) >= 8
