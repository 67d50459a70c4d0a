"""Tables with a sorted copy for each key, beside the rows that they should have."""

import datetime as dt
import random
from decimal import Decimal
from pathlib import Path

import pyarrow as pa

from harness import wait_until
from routes import Routes, as_stream, metrics

REALS = [float("nan"), -0.0, 0.0, float("inf"), float("-inf"), *(n / 4 for n in range(-20, 20))]
CHOICES = {
    "n": (pa.int32(), [-(2**31), 2**31 - 1, *[7] * 40, *range(-50, 50)]),
    "text": (pa.string(), ["", "é", "Z", "z" * 200, *(f"item {n}" for n in range(60))]),
    "real": (pa.float64(), REALS),
    "day": (pa.date32(), [dt.date(1969, 12, 1) + dt.timedelta(days) for days in range(60)]),
    "price": (pa.decimal128(20, 2), [Decimal(n**9) / 100 for n in range(-30, 30)]),
    "blob": (pa.binary(), [b"", b"\x00", *(bytes([n, 0]) for n in range(0, 256, 5))]),
    "rank": (pa.int32(), range(5)),
    "tags": (pa.list_(pa.string()), [[], ["a"], ["b", None, "c"]]),
    "spot": (pa.struct({"x": pa.int64(), "y": pa.string()}), [{"x": 1}, {"x": 2, "y": "z"}]),
}


def make_rows(count, first=0):
    """`id` counts up from `first`. The other columns have NULLs and repeated values."""
    chance = random.Random(first)
    columns = {"id": pa.array(range(first, first + count), pa.int64())}
    for name, (arrow_type, values) in CHOICES.items():
        columns[name] = pa.array(chance.choices([*values, None], k=count), arrow_type)
    return pa.table(columns)


def as_text(rows):
    """Unlike the values, this makes NaN equal to itself and tells -0.0 from 0.0."""
    return [repr(row) for row in rows.sort_by("id").to_pylist()]


def place_in_order(value):
    is_nan = value != value
    return (2, 0) if value is None else (1, 0) if is_nan else (0, value)


def path_of(part):
    [copy] = part["copies"]
    return Path(copy["path"])


def rebuilt_runs(api):
    return sum(metrics(url, api.token)["hh_rebuilt_runs_total"] for url in api.urls)


class KeyedTable:
    """`rows` is what it should hold."""

    def __init__(self, cluster, name, keys, *flags, count=600):
        self.cluster, self.name, self.keys = cluster, name, keys.split(",")
        self.api, self.rows, self.next_id = Routes(cluster), None, 0
        self.append(count, "--shard-by", keys, *flags)

    def run(self, command, *arguments, **options):
        return self.cluster.json(command, self.name, *arguments, **options)

    def append(self, count, *flags):
        """Gives the version."""
        rows = make_rows(count, self.next_id)
        self.next_id += count
        self.rows = pa.concat_tables([self.rows, rows]) if self.rows else rows
        return self.run("publish", "-", *flags, stdin=as_stream(rows))["version"]

    def delete(self, where, kept):
        done = self.run("delete", "--where", where)
        before, self.rows = self.rows, self.rows.filter(kept)
        assert done["rows_removed"] == before.num_rows - self.rows.num_rows > 0
        return done["version"]

    def describe(self):
        return self.api.send("GET", f"/tables/{self.name}")

    def parts(self, **wanted):
        parts = self.api.send("GET", f"/tables/{self.name}/parts")
        return [part for part in parts if part.items() >= wanted.items()]

    def files(self):
        return self.cluster.files(f"node*/data/tables/{self.describe()['id']}/**/*.parquet")

    def has_only_current_files(self):
        listed = {Path(copy["path"]) for part in self.parts() for copy in part["copies"]}
        return self.files() == listed

    def remove_replaced_files(self):
        """A read that has just ended holds them until its node notices."""

        def vacuum():
            self.run("vacuum")
            return self.has_only_current_files()

        wait_until(vacuum, "the replaced files are gone")

    def assert_rows(self, expected=None, *flags):
        """Through every key."""
        expected = as_text(self.rows if expected is None else expected)
        for key in self.keys:
            assert as_text(self.cluster.scan(self.name, "--by", key, *flags)) == expected, key

    def assert_sorted(self):
        """Each key's copy has all the rows, in order, and its buckets' owners read it alone."""
        described = self.describe()
        assert described["unsorted_rows"] == 0
        assert [key["column"] for key in described["keys"]] == self.keys
        for key in described["keys"]:
            name = key["column"]
            rows, stats = self.cluster.scan_with_stats(self.name, "--by", name)
            assert as_text(rows) == as_text(self.rows), name
            assert stats["bytes_between_nodes"] == 0
            plan = self.api.post(f"/tables/{self.name}/plan", by=name, partition_bytes=1)
            pinned = {field: plan[field] for field in ("table_id", "version")}
            for partition in plan["partitions"]:
                [bucket] = partition["buckets"]
                assert partition["nodes"][0] == key["owners"][bucket]
                rows = self.api.post(
                    "/scan", partition["urls"][0], parts=partition["parts"], **pinned
                )
                columns = [rows[each].to_pylist() for each in [name, *described["sort_by"]]]
                order = [tuple(map(place_in_order, row)) for row in zip(*columns, strict=True)]
                assert order == sorted(order), f"bucket {bucket} of {name}"
                assert partition["sorted"] == (rows[name].null_count == 0)
