"""Started by a node for each search of its peers, and for each import."""

import os
import resource

from hippos.errors import Invalid
from hippos.one_request import Json, answer_one
from hippos.peers.fetch import Peer

# A few bytes of a compressed Arrow stream can stand for any amount of memory.
MAX_MEMORY_BYTES = 4 << 30


def _limit_memory() -> None:
    os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"  # The others reserve more than they use.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # pyarrow loads numpy, which has a buffer a thread.
    _, most = resource.getrlimit(resource.RLIMIT_DATA)
    if most == resource.RLIM_INFINITY or most > MAX_MEMORY_BYTES:
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, most))


def _answer(request: Json) -> Json:
    match request["task"]:
        case "search":
            from hippos.peers.search import search

            return search([Peer.from_json(peer) for peer in request["peers"]], request["words"])
        case "import":
            _limit_memory()
            from hippos.peers.table_import import import_table

            return import_table(request)
    raise Invalid(f"this hippos package has no task {request['task']!r}; install the node's own")


if __name__ == "__main__":
    answer_one(_answer)
