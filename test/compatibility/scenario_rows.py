"""The part of the scenario with sorted copies, marks, primary keys and ingests."""

from datetime import date

import pyarrow as pa
from made_up_rows import edge_rows, ordinary_rows, typed_columns
from records import add_broker

from harness import wait_until
from streams import Topic


def sort_and_mark(scenario):
    """Leaves runs with origins, guards, past parts, and marks on runs and on a fresh part."""
    table = scenario.table("sorted", typed_columns(), ["id", "text"])
    table.publish(edge_rows() + ordinary_rows(range(40)), "--buckets", 4, "--sort-by", "day")
    table.publish(ordinary_rows(range(40, 80)))
    table.delete("id in (3, 45)", lambda row: row["id"] in (3, 45))
    table.run("compact")
    table.publish(ordinary_rows(range(80, 90)))
    table.delete("id in (4, 85)", lambda row: row["id"] in (4, 85))
    parts = scenario.cluster.json("parts", table.name)
    marked = {part["layout"] for part in parts if part["marked_rows"]}
    assert {part["layout"] for part in parts} - marked == {"guard"} and len(marked) == 2, parts
    scenario.export(table, "sorted")
    scenario.facts["feeds"].append(table.name)
    scenario.facts["guarded"].append(table.name)
    for where, ids in {"text = 'item 010'": [10], "id in (4, 5, 85, 86)": [5, 86]}.items():
        scenario.facts["lookups"].append({"table": table.name, "where": where, "ids": ids})


def upsert(scenario):
    def rows(*triples):
        return [dict(zip(columns, triple, strict=True)) for triple in triples]

    columns = {"id": pa.int64(), "seen": pa.int64(), "place": pa.string()}
    table = scenario.table("keyed", columns, ["id", "place"])
    first = rows(*((i, 20, f"place {i % 5}") for i in range(30)))
    table.publish(first, "--buckets", 2, "--primary-key", "id", "--order-column", "seen")
    table.run("compact")
    table.upsert(rows((1, 30, "Oslo"), (2, 10, "too late"), (30, 20, "Pune")), "id", "seen")
    table.upsert(rows((1, 40, "Lima"), (3, 20, "Rome")), "id", "seen")
    scenario.export(table, "keyed")
    scenario.facts["feeds"].append(table.name)
    scenario.facts["guarded"].append(table.name)
    scenario.sequel("publish keyed -", stdin="id,seen,place\n1,35,too late\n4,21,Kyiv\n")
    scenario.sequel("scan keyed --where 'id = 1' --columns place", {"place": "Lima"})
    scenario.sequel("scan keyed --where 'id = 4' --columns place", {"place": "Kyiv"})

    scenario.cluster.run(
        "sql", "create view late (n) as select count(*) from keyed where seen > 20"
    )
    assert scenario.ask("sql 'from late'") == {"n": 1}


def sort_an_import(scenario):
    """A later export takes a part out of it, whose rows only their sources tell from the rest."""
    source = scenario.table("exported", typed_columns("text"), ["id"])
    source.publish(ordinary_rows(range(10)), "--buckets", 2)
    source.publish(ordinary_rows(range(10, 20)))
    event = scenario.export(source, "exported")["event"]
    scenario.cluster.run("import", "imported", scenario.exports / "exported")
    scenario.tables.append(copy := source.copied_to(scenario.cluster, "imported"))
    copy.run("compact")
    source.rollback(1)
    scenario.export(source, "exported-since", "--since", event, after=["exported"])
    scenario.sequel("import imported EXPORTS/exported-since", {"changed": True, "parts": 0})
    scenario.sequel("scan imported --where 'id >= 9' --columns id", {"id": 9})


def remember_a_notation(scenario):
    table = scenario.table("noted", typed_columns("day", "double"))
    scenario.cluster.run("publish", table.name, "-", stdin=b"id;day;double\n10;31/01/2024;1,25\n")
    table.rows = [{"id": 10, "day": date(2024, 1, 31), "double": 1.25}]
    table.commit("create")
    scenario.sequel("publish noted -", stdin="id;day;double\n11;01/02/2024;1,250\n")
    scenario.sequel("scan noted --where 'id = 11'", {"day": "2024-02-01", "double": 1.25})


def ingest(scenario):
    """Leaves a position in a checkpoint and one in a manifest, and records that come after them."""

    def send(ids, partition):
        topic.send(*({"id": i, "text": f"item {i:03}"} for i in ids), partition=partition)

    def wait_for(rows):
        def has_them():
            [state] = cluster.json("ingest", "ls")
            return (state["lag"], cluster.tables()[table.name]) == (0, rows)

        wait_until(has_them, "the ingest has caught up", 60)

    cluster = scenario.cluster
    add_broker(cluster)
    schema = ["--schema", "id=int64,text=string"]
    cluster.run("topic", "create", "clicks", "--partitions", 2, "--retention", "5000w", *schema)
    cluster.run("topic", "share", "clicks", "reports")
    topic = Topic(cluster, "clicks")
    table = scenario.table("ingested", typed_columns("text"), ["id"])
    table.publish(ordinary_rows([0]), "--buckets", 2)
    send(range(1, 6), partition=0)
    topic.send({"id": "seven"}, partition=0)
    send(range(6, 10), partition=1)
    cluster.run("ingest", "create", "web", "--topic", "clicks", "--table", table.name)
    wait_for(10)
    table.rows = ordinary_rows(range(10))
    while len(table.versions) < cluster.json("describe", table.name)["version"]:
        table.commit("append")  # However many it took, the vacuum ends them all.
    table.run("compact")
    table.vacuum()
    send([10], partition=0)
    wait_for(11)
    table.rows = ordinary_rows(range(11))
    table.commit("append")
    cluster.run("ingest", "pause", "web")
    send([11], partition=0)
    send([12], partition=1)
    scenario.export(table, "ingested")
    [topic_now], [ingest_now] = cluster.json("topic", "ls"), cluster.json("ingest", "ls")
    assert (ingest_now["lag"], ingest_now["rejected"]) == (2, 1)
    assert topic_now["shared_with"] == ["reports"]
    del ingest_now["node"]
    scenario.facts["kafka"] = {"topic": topic_now, "ingest": ingest_now, "ids": list(range(13))}
    # Only one test needs the broker, which would take seconds of every start.
    cluster.run("down")
    (cluster.home / "kafka").rename(cluster.home.parent / "kafka")
    cluster.run("up")
