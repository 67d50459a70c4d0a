"""Every role tries every message, over real frames."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest

from access_cases import (
    ANYONE,
    OPENER,
    OWNERS,
    READERS,
    code_for,
)
from access_world import Caller, Scene, listed_rules
from frames import INPUT, WIRE, Link, as_id, node_greeting
from routes import RefusedError, as_stream, refused
from teams import ROWS, User


@dataclass
class Call:
    message: str
    allowed: set
    fields: object = None  # A function of the scene.
    variant: str = ""
    changes: bool = False
    then: object = None

    def __str__(self):
        return f"{self.message} {self.variant}".strip()


def of_transaction(scene, **more):
    return {"transaction": scene.transaction, **more}


def append(scene):
    table = as_id(scene.held()["table_id"])
    return {"table": scene.table, "append": {"tableId": table, "layoutVersion": 1}}


def create(scene):
    columns = [{"id": 1, "name": "id", "type": {"kind": "int64"}}]
    layout = {"columns": columns, "replicas": 2, "lastColumnId": 1}
    return {"table": scene.new_table, "create": layout}


def chunk(attempt):
    return {
        "attempt": attempt,
        "format": INPUT.ChunkFormat.new_message(arrow=None).to_bytes(),
        "attachment": as_stream(ROWS),
    }


def of_table(**more):
    return lambda scene: {"table": as_id(scene.held()["table_id"]), **more}


def stored_part(scene):
    part = scene.owner.send("GET", f"/tables/{scene.table}/parts")[0]
    transaction = Path(part["copies"][0]["path"]).parent.name
    return of_table(transaction=as_id(transaction), part=as_id(part["id"]), size=4)(scene)


def lookup(scene):
    parts = scene.pinned()["parts"]
    return of_table(version=3, parts=parts, where="id = 1", columns=[1, 2])(scene)


NODES = {"node"}
CALLS = [
    Call("Describe", READERS, lambda s: {"table": s.table}),
    Call("Describe", OWNERS, lambda s: {"table": s.table, "publishId": "x"}, "to publish"),
    Call("Begin", OWNERS, append),
    Call("Begin", OWNERS, create, "new table"),
    Call("BeginAttempt", OPENER, of_transaction),
    Call("Chunk", OPENER, lambda s: chunk(s.attempt_at_its_node), then=lambda s: s.finish()),
    Call(
        "FinishAttempt",
        OPENER,
        lambda s: of_transaction(s, attempt=s.filled_attempt, records=10),
    ),
    Call(
        "Commit",
        OPENER,
        lambda s: of_transaction(s, attempts=[s.finished_attempt]),
        changes=True,
    ),
    Call("Abort", OPENER, of_transaction),
    Call("Ping", NODES, lambda _: {}),
    Call("FetchRing", NODES, lambda _: {}),
    Call("Gossip", NODES, lambda _: {}),
    Call("FetchRange", NODES, stored_part),
    Call("LookUp", NODES, lookup),
    Call("FetchMetadata", NODES, of_table(first=1, last=2)),
    Call("ListCopies", NODES, of_table()),
    Call("ReadAudit", NODES, lambda _: {"beforeMs": 2**62, "limit": 10}),
    Call("ReportIngests", NODES, lambda _: {"projects": ["sales"]}),
    Call("OldestHeld", NODES, of_table(expired=1)),
    Call("Sweep", NODES, of_table(version=3)),
    Call("CheckCopies", NODES, lambda _: {"verify": None}),
    Call("DiscardAttempt", NODES, lambda _: {"attempt": as_id("1" * 32)}),
    Call("CloseTransaction", NODES, lambda _: {"transaction": as_id("1" * 32)}),
    # These make sense only in the midst of the nodes' own work, as in other tests. Here they are
    # blank, so a node's must only get past the guard.
    Call("OpenAttempt", NODES),
    Call("Rows", NODES),
    Call("FlushAttempt", NODES),
    Call("StoreCopy", NODES),
    Call("SealAttempt", NODES),
    Call("Resegregate", NODES),
    Call("FindRows", NODES),
    Call("RewriteParts", NODES),
    Call("WriteRuns", NODES),
    Call("StoreMetadata", NODES),
    Call("FetchCheckpoint", NODES),
    Call("ConfirmCopies", NODES),
    Call("StoreDirectory", NODES),
]


def user_greeting(caller):
    return {"role": "user", "credential": caller.token or "", "project": caller.project}


def send(node, greeting, message, **fields):
    with Link(node["address"]) as link:
        link.call("Hello", **greeting)
        return link.call(message, **fields)


def greeting_of(world, role, node):
    if role != "node":
        return user_greeting(world.callers[role])
    ring = send(node, greeting_of(world, "owner", node), "Describe", table="sales.none")["ring"]
    [member] = [member for member in ring["members"] if member["name"] == node["name"]]
    return node_greeting(world.cluster, member["id"])


class FrameScene(Scene):
    """Its transaction belongs to one connection, on which `role` has opened it."""

    def __init__(self, world, table, role, stack):
        super().__init__(world, table)
        self.role, self.stack, self.links = role, stack, {}

    def link(self, url):
        if url not in self.links:
            node = self.world.node_at(url)
            self.links[url] = self.stack.enter_context(Link(node["address"]))
            self.links[url].call("Hello", **greeting_of(self.world, self.role, node))
        return self.links[url]

    def coordinate(self, message, **fields):
        return self.link(self.world.url).call(message, **fields)

    @cached_property
    def transaction(self):
        return self.coordinate("Begin", **append(self))["transaction"]

    @cached_property
    def begun(self):
        reply = self.coordinate("BeginAttempt", transaction=self.transaction)
        return {"attempt": reply["attempt"], "urls": [node["url"] for node in reply["segregators"]]}

    @cached_property
    def filled_attempt(self):
        self.link(self.begun["urls"][0]).call("Chunk", **chunk(self.attempt))
        return self.attempt

    def finish(self):
        self.coordinate("FinishAttempt", **of_transaction(self, attempt=self.attempt, records=10))


def test_every_message_has_a_row():
    listed = {message["name"]: int(message["id"]) for message in listed_rules()["messages"]}
    assert listed == {call.message: getattr(WIRE, call.message).schema.node.id for call in CALLS}


def assert_refuses_the_others(world, call, node, fields):
    for role in sorted(ANYONE - call.allowed):
        with refused(code_for(role)) as refusal:
            send(node, greeting_of(world, role, node), call.message, **fields)
            pytest.fail(f"{role} was answered")
        assert "salary" not in str(refusal.value)


@pytest.mark.parametrize("call", CALLS, ids=str)
def test_a_message(world, call):
    for number, role in enumerate(sorted(call.allowed)):
        with ExitStack() as stack:
            scene = FrameScene(world, None if call.changes else world.lasting.table, role, stack)
            fields = call.fields(scene) if call.fields else {}
            before = world.state()
            if number == 0:
                assert_refuses_the_others(world, call, world.node_at(scene.url), fields)
                assert world.state() == before
            try:
                scene.link(scene.url).call(call.message, **fields)
            except RefusedError as error:
                if call.fields or error.code in ("forbidden", "unauthenticated"):
                    raise
            assert (world.state() != before) == call.changes, role
            if call.then:
                call.then(scene)


def test_a_user_cannot_greet_as_a_node_or_skip_the_greeting(world):
    node = world.node_at(world.url)
    sound = greeting_of(world, "node", node)
    assert send(node, sound, "FetchRange", **stored_part(world.lasting))["attachment"] == b"PAR1"
    for greeting in (sound | {"credential": world.cluster.token}, sound | {"role": "user"}):
        with refused("unauthenticated"):
            send(node, greeting, "Ping")
    with Link(node["address"]) as link, pytest.raises(ConnectionError):
        link.call("Describe", table=world.lasting.table)


def test_a_connection_does_not_outlive_its_token(world):
    token = world.owner.post("/tokens")
    with Link(world.node_at(world.url)["address"]) as link:
        link.call("Hello", **user_greeting(Caller(token["secret"])))
        assert "layout" in link.call("Describe", table=world.lasting.table)
        world.owner.send("DELETE", f"/tokens/{token['id']}")
        with refused("unauthenticated"):
            link.call("Describe", table=world.lasting.table)


def test_a_frame_cannot_write_to_one_table_under_the_name_of_another(world):
    outsider = world.callers["outsider"]
    User(world.cluster, "outsider", outsider.token).publish("rivals.own")
    fields = append(world.lasting) | {"table": "rivals.own"}
    with refused("conflict"):
        send(world.node_at(world.url), user_greeting(outsider), "Begin", **fields)
