"""Tables whose rows change, and checks that every way of reading one gives the same rows."""

from collections import Counter

import pyarrow as pa

KEYS = ("id", "shop", "tag")
SCHEMA = pa.schema([("id", "int64"), ("shop", "int64"), ("tag", "string"), ("n", "int64")])


def frame(rows):
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA)


def tuples(rows):
    return [tuple(row.values()) for row in rows.to_pylist()]


def some_rows(ids, n=0):
    return [(id, (id + n) % 7, None if id % 11 == 0 else f"t{(id * 3 + n) % 5}", n) for id in ids]


def assert_every_read(db, name, rows, version=None):
    table, expected = db.table(name), Counter(rows)
    described = table.describe(version)
    assert described["rows"] == len(rows)
    assert Counter(tuples(table.scan(version=version).to_arrow())) == expected
    for key in described["keys"]:
        assert sum(key["rows"]) == len(rows)
        found = table.scan(by=key["column"], version=version).to_arrow()
        assert Counter(tuples(found)) == expected, key["column"]
        in_one = table.scan(by=key["column"], bucket=1, version=version).to_arrow()
        assert in_one.num_rows == key["rows"][1]
    for index, key in enumerate(KEYS):
        for value in {row[index] for row in rows[:2]} - {None}:
            found = table.scan(f"{key} = ?", params=[value], version=version).to_arrow()
            assert Counter(tuples(found)) == Counter(row for row in rows if row[index] == value)
    at = "" if version is None else f" AT (VERSION => {version})"
    assert Counter(db.sql(f"FROM {name}{at}").fetchall()) == expected


def changes(db, name, after, until=None):
    return tuples(db.table(name).changes(after, until).read_all())


def replayed(rows, feed):
    """The rows after these changes, each of whose deletes must find its row."""
    assert [change[-2:][::-1] for change in feed] == sorted(change[-2:][::-1] for change in feed)
    found = Counter(rows)
    for *row, kind, _ in feed:
        found[tuple(row)] += 1 if kind == "insert" else -1
        assert found[tuple(row)] >= 0
    return +found
