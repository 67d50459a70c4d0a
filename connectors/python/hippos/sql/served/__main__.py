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

    def tell(message: object) -> None:
        line = json.dumps(message, ensure_ascii=False).encode(errors="replace").decode()
        replies.write(line + "\n")
        replies.flush()

    worker = Worker(settings, tell)
    tell({"started": True})
    for request in sys.stdin.buffer:
        tell(worker.answer(json.loads(request)))


if __name__ == "__main__":
    main()
