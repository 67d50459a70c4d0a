"""The frame of a module that a node starts for one request: a line of JSON in, and one out."""

import json
import os
import sys
from collections.abc import Callable
from typing import Any

from hippos.errors import Error, code_of

Json = dict[str, Any]


def answer_one(answer: Callable[[Json], Json]) -> None:
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)  # So that nothing that a library prints is taken for the reply.
    try:
        reply = answer(json.loads(sys.stdin.buffer.readline()))
    except Error as error:
        reply = {"error": {"code": code_of(error), "message": str(error)}}
    except ModuleNotFoundError as error:
        message = f"the node's Python, {sys.executable}, has no {error.name} package; install it"
        reply = {"error": {"code": "unavailable", "message": message}}
    except Exception as error:
        # Only its kind, since the text of a library's exception may quote a secret.
        message = f"the node's Python helper failed with {type(error).__name__}"
        reply = {"error": {"code": "internal", "message": message}}
    line = json.dumps(reply, ensure_ascii=False)
    print(line.encode(errors="replace").decode(), file=replies, flush=True)
