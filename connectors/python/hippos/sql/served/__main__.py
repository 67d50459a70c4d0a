"""Started by a node, with its settings as one argument of JSON. It answers each line of JSON on
stdin with one on stdout. To cancel a statement or to hold it to a limit, the node kills it."""

import json
import os
import select
import sys
import threading

from hippos.sql.served.confinement import confine


def _end_with_the_node() -> None:
    hang_up = select.poll()
    hang_up.register(sys.stdin, select.POLLHUP)
    hang_up.poll()
    os._exit(0)


def main() -> None:
    settings = json.loads(sys.argv[1])
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)  # So that nothing that a library prints is taken for a reply.
    confine(settings)  # Before any library starts a thread, which would be left out.
    threading.Thread(target=_end_with_the_node, daemon=True).start()

    from hippos.sql.served.worker import Worker

    worker = Worker(settings)
    print(json.dumps({"started": True}), file=replies, flush=True)
    for line in sys.stdin.buffer:
        reply = json.dumps(worker.answer(json.loads(line)), ensure_ascii=False)
        print(reply.encode(errors="replace").decode(), file=replies, flush=True)


if __name__ == "__main__":
    main()
