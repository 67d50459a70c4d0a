"""A cluster in which 0.1.0 stored names that look alike.

test/compatibility/record_odd_names.py says what else it has.
"""

import json
import tarfile
from contextlib import contextmanager

from harness import ROOT, running_cluster
from teams import User

ARCHIVE = ROOT / "test/compatibility/odd_names.tar.xz"
# Of the names that are not clean, only "sales " and "ana " have clean twins.
OWNERS = {"sales": "ana", "sales ": "ana ", "lab\u00a0": "Zoe\u0308", "guests": "ben\u200b"}
TABLES = [
    "sales.orders",
    "sales.orders ",
    "sales .orders",
    "sales .orders ",
    "lab\u00a0.cafe\u0301",
]


@contextmanager
def cluster_with_odd_names(home, settings=""):
    """`holders` has a user for each of its tokens."""
    with tarfile.open(ARCHIVE) as archive:
        # Python 3.11.2, as in Debian 12, has no `filter` argument.
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(home)
    # With upkeep, it would vacuum the recorded versions once they are a week old.
    with running_cluster(home, 2, f"upkeep-interval-s = 0\n{settings}") as cluster:
        tokens = json.loads((home / "tokens.json").read_text()) | {"admin": cluster.token}
        cluster.holders = {
            name: User(cluster, name.partition(",")[0], token) for name, token in tokens.items()
        }
        yield cluster
