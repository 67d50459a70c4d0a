"""Asks all peers at once. One that fails costs only its own hits."""

import threading
import time
from urllib.parse import quote

from hippos.one_request import Json
from hippos.peers.fetch import Peer, PeerFault, get_json
from hippos.peers.shapes import HIT, checked

TIMEOUT_S = 10.0
MAX_ANSWER_BYTES = 4 << 20
MAX_HITS = 100  # Of each peer.


def _hits(peer: Peer, words: str) -> list[Json]:
    path = "/v1/public/tables" + (f"?q={quote(words, safe='')}" if words.strip() else "")
    hits = checked(get_json(peer, path, TIMEOUT_S, MAX_ANSWER_BYTES), [HIT])
    return [hit | {"peer": peer.name} for hit in hits[:MAX_HITS]]


def search(peers: list[Peer], words: str) -> Json:
    answers: list[list[Json] | PeerFault] = [PeerFault("did not answer in time")] * len(peers)

    def ask(place: int) -> None:
        try:
            answers[place] = _hits(peers[place], words)
        except PeerFault as fault:
            answers[place] = fault

    # They are not waited for at the end, since looking up a host's name has no timeout.
    threads = [threading.Thread(target=ask, args=[n], daemon=True) for n in range(len(peers))]
    end = time.monotonic() + TIMEOUT_S
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, end - time.monotonic()))
    found: Json = {"hits": [], "faults": []}
    for peer, answer in zip(peers, answers, strict=True):
        if isinstance(answer, PeerFault):
            found["faults"].append({"peer": peer.name, "message": f"the peer {peer.name} {answer}"})
        else:
            found["hits"] += answer
    return found
