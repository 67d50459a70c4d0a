"""Small tables, as the tests of their shape look at them."""


def publish(cluster, table, text, *flags, **options):
    """The notes, or the error."""
    return cluster.run("publish", table, "-", *flags, stdin=text.encode(), **options).stderr


def columns(cluster, table):
    described = cluster.json("describe", table)["columns"]
    return " ".join(f"{column['name']}:{column['type']}" for column in described)


def keys(cluster, table):
    return [(key["column"], key["buckets"]) for key in cluster.json("describe", table)["keys"]]


def rows(cluster, table, *flags):
    """In the order of the first column."""
    found = [tuple(row.values()) for row in cluster.scan(table, *flags).to_pylist()]
    return sorted(found, key=lambda row: row[0])
