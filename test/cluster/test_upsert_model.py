"""Upserts, deletes and compactions at once, against a dictionary that takes them in their order."""

import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from changing_rows import KEYS, assert_every_read, changes, frame, replayed, some_rows

STEPS = 25


def write_at_random(cluster, table, seed):
    """Gives what each of its commits did, by version."""
    dice, done = random.Random(seed), {}
    with cluster.connect() as db:
        for _ in range(STEPS):
            if dice.random() < 0.75:
                ids = dice.choices(range(400), k=dice.choice([1, 10, 80]))
                rows = [row for id in ids for row in some_rows([id], n=dice.randrange(50))]
                done[db.publish(table, frame(rows)).version] = rows
            else:
                shop, least = dice.randrange(7), dice.randrange(400)
                deleted = db.table(table).delete(f"shop = {shop} and id >= {least}")
                if deleted.changed:
                    done[deleted.version] = shop, least
    return done


def keep_compacting(cluster, table, stop):
    with cluster.connect() as db:
        count = 0
        while not stop.wait(0.05):
            db.table(table).compact(all=(count := count + 1) % 3 == 0)


def states_after(first, commits, by_order):
    rows, states = {row[0]: row for row in first}, {1: first}
    for version, change in sorted(commits.items()):
        if isinstance(change, tuple):
            shop, least = change
            rows = {id: row for id, row in rows.items() if row[1] != shop or id < least}
        for row in change if isinstance(change, list) else ():
            if not by_order or row[0] not in rows or row[3] >= rows[row[0]][3]:
                rows[row[0]] = row
        states[version] = list(rows.values())
    return states


@pytest.mark.parametrize(("seed", "order_column"), [(1, None), (2, "n")])
def test_every_version_through_every_key(cluster, db, table, seed, order_column):
    first = some_rows(range(300))
    db.publish(table, frame(first), shard_by=KEYS, primary_key="id", order_column=order_column)
    stop = threading.Event()
    with ThreadPoolExecutor(4) as pool:
        compacting = pool.submit(keep_compacting, cluster, table, stop)
        try:
            done = list(
                pool.map(lambda n: write_at_random(cluster, table, 10 * seed + n), range(3))
            )
        finally:
            stop.set()
        compacting.result()
    states = states_after(first, {v: c for each in done for v, c in each.items()}, order_column)
    kinds = [commit.change for commit in db.table(table).history()]
    assert "compact" in kinds[2:-3], "no compaction got through while the table was being written"

    cluster.run("vacuum", table)
    versions = sorted(states)
    for version in [*random.Random(seed).sample(versions, 8), versions[-1]]:
        assert_every_read(db, table, states[version], version)
    feed = changes(db, table, 0)
    for version in versions:
        assert replayed([], [c for c in feed if c[-1] <= version]) == Counter(states[version])
    assert {change[-1] for change in feed} <= set(versions)
