"""Who may make which request, by docs/guides/projects.md. Nothing here comes from the node."""

import json
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urlencode

from access_world import Scene
from routes import Routes, as_stream, connect
from teams import COLUMNS, CSV, ROWS, fresh

UNKNOWN = {"no token", "wrong token", "expired token", "revoked token"}
OPENER = {"owner", "owner limited to sales"}
OWNERS = OPENER | {"second owner"}
OWN_READERS = OWNERS | {"scientist"}
READERS = OWN_READERS | {"partner"}
ADMINISTRATOR = {"administrator"}
MANAGERS = OWNERS | ADMINISTRATOR | {"owner acting in lab"}
MEMBERS = MANAGERS | {"scientist"}
LIMITED = {"owner limited to sales", "owner limited to lab", "limited administrator"}
USERS = MEMBERS | READERS | LIMITED | {"outsider", "former owner"}
ANYONE = USERS | UNKNOWN
OWNER_IN_PERSON = {"owner", "owner acting in lab"}


def code_for(role):
    return "unauthenticated" if role in UNKNOWN else "forbidden"


@dataclass
class Request:
    method: str
    url: str
    path: str
    body: dict | bytes | None
    headers: dict

    def send(self, caller):
        """The status, the media type, and the body: of a hold, which has no end, one line."""
        body = json.dumps(self.body) if isinstance(self.body, dict) else self.body
        with connect(self.url) as connection:
            connection.request(self.method, self.path, body, caller.headers | self.headers)
            with connection.getresponse() as reply:
                media = reply.headers["Content-Type"].partition(";")[0]
                if "arrow" in media:
                    return reply.status, media, Routes.read_rows(reply)
                endless = self.path == "/v1/holds" and reply.status == 200
                return reply.status, media, reply.readline() if endless else reply.read()


@dataclass
class Case:
    """`body`, `query` and `headers` may be functions of the scene."""

    route: str
    allowed: set
    body: object = None
    query: object = None
    headers: object = None
    names: dict = field(default_factory=dict)  # From a {name} in the route to the scene's name.
    variant: str = ""
    effect: str = ""  # The entry of World.state() that an allowed request changes.
    spends: bool = False  # It leaves the scene unfit for another, though the state is the same.
    ends_token: bool = False  # The one that is presented.
    shows: bytes = b""  # Is in the reply.
    then: Callable | None = None  # Of the scene, after an allowed request.
    needs_person: bool = False  # With a password or at a provider, as test_sign_in*.py have.

    def __str__(self):
        return f"{self.route} {self.variant}".strip()

    def scene(self, world):
        if self.effect:
            return Scene(world)
        return Scene(world, world.lasting.table) if self.spends else world.lasting

    def caller(self, world, role):
        return world.stand_in(role) if self.ends_token else world.callers[role]

    def request(self, scene):
        def given(value):
            return value(scene) if callable(value) else value

        def fill(match):
            name = self.names.get(match[1], match[1])
            return name[1:] if name.startswith("=") else getattr(scene, name)

        method, path = self.route.split()
        path = re.sub(r"{(\w+)}", fill, path)
        if self.query:
            path += "?" + urlencode(given(self.query))
        return Request(method, scene.url, path, given(self.body), given(self.headers) or {})


def in_sales(route, allowed, body=None, user="user", **more):
    return Case(route, allowed, body, names={"project": "=sales", "user": user}, **more)


def of_topic(route, allowed, body=None, other="", **more):
    method, _, rest = route.partition(" ")
    names = {"project": "=sales", "other": f"={other}"}
    return Case(f"{method} {PROJECT}/topics/{{topic}}{rest}", allowed, body, names=names, **more)


def of_ingest(route, ingest="ingest"):
    method, _, rest = route.partition(" ")
    names = {"project": "=sales", "ingest": ingest}
    path = f"{PROJECT}/ingests/{{ingest}}{rest}"
    return Case(f"{method} {path}", OWNERS, names=names, effect="ingests")


def work(route, body=None, **more):
    method, _, rest = route.partition(" ")
    names = {"project": "=sales", "run": "ended_run"}
    return Case(f"{method} {PROJECT}{rest}", OWN_READERS, body, names=names, **more)


def of_person(route, allowed):
    return Case(route, allowed, needs_person=True)


def change(route, body=None, **more):
    return Case(route, OWNERS, body, effect="tables", **more)


def write(route, body=None, attempt="attempt", **more):
    return Case(route, OPENER, body, names={"attempt": attempt}, spends=True, **more)


def read(route, body=None, **more):
    return Case(route, READERS, body, **more)


def reads_of(version, variant, allowed=READERS):
    """Every way to name a version. Those from /v1/holds on name a table by its id alone."""

    def case(route, body=None, how="", **more):
        return Case(route, allowed, body, variant=f"{variant} {how}".strip(), **more)

    maximum = {"aggregates": [{"function": "max", "column": "salary"}]}
    return [
        case(f"GET {TABLE}", query={"version": version}, shows=b"salary"),
        case(f"GET {TABLE}/meta", query={"version": version}, shows=b"salary"),
        case(f"POST {TABLE}/plan", {"version": version}, shows=b"salary"),
        case(f"POST {TABLE}/plan", lambda s: s.held(version), "held", shows=b"salary"),
        case(f"POST {TABLE}/changes", {"after": version, "version": version}, shows=b"salary"),
        case("POST /v1/holds", lambda s: s.held(version)),
        case("POST /v1/holds", lambda s: s.held(version) | {"resume": True}, "resumed"),
        case("POST /v1/scan", lambda s: s.pinned(version), shows=b"confidential"),
        case("POST /v1/aggregate", lambda s: s.pinned(version) | maximum, shows=b"confidential"),
        case("POST /v1/ranges", lambda s: s.pinned(version), shows=b"PAR1"),
    ]


def source(body, **more):
    names = {"project": "=sales", "cluster": "other_cluster"}
    return Case(f"PUT {PROJECT}/sources/{{cluster}}", OWNERS, body, names=names, **more)


def ticket(scene):
    return {"X-HH-Ticket": scene.owner.post("/tickets")["ticket"]}


TABLE, TRANSACTION = "/v1/tables/{table}", "/v1/transactions/{transaction}"
PROJECT, SHARE = "/v1/projects/{project}", "/v1/tables/{table}/shares/{project}"
NEW, OLD = {"table": "new_table"}, {"query": {"version": 1}, "variant": "old version"}
LATER = {"query": {"as_of": "2200-01-01"}, "variant": "by time"}
PUBLISH_ID = {"id": "day-1", "digest": "d", "rows_digest": "", "version": 1, "created": False}
PUBLISH_ID |= {"rows": 10, "parts": 1, "bytes": 1000, "replaced_rows": 0}

CASES = [
    Case("GET /", ANYONE, shows=b"<html"),
    Case("GET /console/{file}", ANYONE, names={"file": "=index.html"}),
    Case("GET /openapi.json", ANYONE),
    Case("GET /health", ANYONE),
    Case("GET /ready", ANYONE),
    Case("GET /metrics", USERS, shows=b"hh_nodes"),
    Case("GET /v1/cluster", USERS),
    Case("GET /v1/status", USERS),
    Case("GET /v1/ring", USERS, query={"buckets": 4}),
    Case("POST /v1/fsck", ADMINISTRATOR, {"repair": False}),
    Case(
        "DELETE /v1/nodes/{name}",
        ADMINISTRATOR,
        names={"name": "spare_node"},
        effect="nodes",
        then=Scene.settle,
    ),
    # Reading.
    read(f"GET {TABLE}", shows=b"salary"),
    read(f"GET {TABLE}", **LATER),
    read(f"GET {TABLE}/history", shows=b"overwrite"),
    read(f"GET {TABLE}/parts", shows=b".parquet"),
    read(f"GET {TABLE}/cells", shows=b"node"),
    read(f"GET {TABLE}/preview", query={"limit": 3}, shows=b"confidential"),
    read(f"GET {TABLE}/meta", shows=b"salary"),
    read(f"POST {TABLE}/plan", {"where": "id = 1"}, shows=b"salary"),
    *reads_of(3, "newest version"),
    *reads_of(2, "old version"),
    *reads_of(1, "before the share", OWN_READERS),
    read("POST /v1/ranges", lambda s: s.pinned() | {"paths": True}, variant="paths", shows=b"PAR1"),
    Case("GET /v1/tables", USERS),
    Case("GET /v1/tables", USERS, query={"dropped": "true"}, variant="dropped"),
    Case("GET /v1/search", USERS, query={"q": "salary"}),
    Case("GET /v1/sql", USERS - {"administrator", "former owner"} | {"administrator"}),
    Case("POST /v1/sql", READERS, lambda s: {"query": f"from {s.table}"}, shows=b"confidential"),
    # Changing.
    change(f"POST {TABLE}/meta", {"description": "Pay", "tags": ["pii"], "data": {"a": 1}}),
    change(f"POST {TABLE}/delete", {"where": "id = 1"}),
    Case(f"POST {TABLE}/delete/dry-run", OWNERS, {"where": "id = 1"}),
    change(f"POST {TABLE}/alter", {"changes": [{"op": "drop", "column": "salary"}]}),
    change(f"POST {TABLE}/rename", lambda s: {"to": s.new_table}),
    change(f"POST {TABLE}/rollback", {"version": 1}),
    change(f"POST {TABLE}/compact", {"all": True}),
    change(f"POST {TABLE}/reshard", {"buckets": [2]}),
    change(f"DELETE {TABLE}"),
    change(f"DELETE {TABLE}", query={"if_version": 3}, variant="if"),
    change(f"POST {TABLE}/undrop", names={"table": "dropped_table"}),
    change(f"POST {TABLE}/demote"),
    change(f"POST {TABLE}/promote", names={"table": "demoted_table"}),
    change(f"POST {TABLE}/upload", CSV, shows=b'"result"'),
    change(f"POST {TABLE}/upload", CSV, names=NEW, variant="new table", shows=b'"result"'),
    Case("POST /v1/vacuum", OWNERS, lambda s: {"table": s.table, "retain_s": 0}, effect="sales"),
    Case("POST /v1/vacuum", OWNERS, lambda s: {"table": s.table, "dry_run": True}, variant="dry"),
    # Writing.
    Case(f"POST {TABLE}/transactions", OWNERS, {"mode": "overwrite"}),
    Case(f"POST {TABLE}/transactions", OWNERS, {"columns": COLUMNS}, names=NEW, variant="new"),
    write(f"POST {TRANSACTION}/attempts", {"slice": 0}),
    write(
        "POST /v1/attempts/{attempt}/rows",
        as_stream(ROWS),
        "attempt_at_its_node",
        then=Scene.finish,
    ),
    write(f"POST {TRANSACTION}/attempts/{{attempt}}/finish", {"rows": 10}, "filled_attempt"),
    write(
        f"POST {TRANSACTION}/commit", lambda s: {"attempts": [s.finished_attempt]}, effect="tables"
    ),
    write(
        f"POST {TRANSACTION}/commit",
        lambda s: {"attempts": [s.finished_attempt], "based_on": s.held()},
        variant="based on",
        effect="tables",
    ),
    write(f"POST {TRANSACTION}/heartbeat"),
    write(f"DELETE {TRANSACTION}/attempts/{{attempt}}"),
    write(f"DELETE {TRANSACTION}"),
    # Events, images and replication.
    Case("GET /v1/events", USERS, query={"after": 0, "limit": 50, "wait_s": 0}),
    Case(f"GET {TABLE}/image", OWNERS, shows=b"salary"),
    Case(f"GET {TABLE}/image", OWNERS, **OLD),
    Case(f"GET {TABLE}/image", OWNERS, **LATER),
    Case(
        f"GET {TABLE}/image", OWNERS, query=lambda s: {"since": s.image["event"]}, variant="since"
    ),
    Case("POST /v1/parts", OWNERS, lambda s: s.part, shows=b"PAR1"),
    Case(
        f"POST {TABLE}/imports",
        OWNERS,
        lambda s: {"image": s.image, "mode": "update"},
        names=NEW,
        shows=b"missing",
    ),
    Case(
        f"POST {TRANSACTION}/attempts/{{attempt}}/parts",
        OPENER,
        Scene.part_to_send,
        names={"transaction": "import_transaction", "attempt": "import_attempt"},
        spends=True,
        then=Scene.commit_import,
    ),
    Case(
        f"POST {TRANSACTION}/ids",
        OPENER,
        {"ids": [PUBLISH_ID]},
        names={"transaction": "import_transaction"},
        spends=True,
    ),
    in_sales(f"GET {PROJECT}/state", OWNERS, shows=b"co_owner"),
    in_sales(
        f"POST {PROJECT}/ancestry", OWNERS, lambda s: {"commits": [s.last_commit]}, shows=b"yes"
    ),
    source({"current": {"event": 7, "age_ms": 0}}, effect="sources"),
    source({"fault": "The source is down"}, variant="fault", effect="sources"),
    source(lambda s: {"state": s.other_state}, variant="state", effect="sources"),
    in_sales(f"GET {PROJECT}/sources", MEMBERS, shows=b"lag_s"),
    # Kafka.
    Case("GET /v1/topics", USERS),
    in_sales(f"POST {PROJECT}/topics", OWNERS, lambda _: {"name": fresh("t")}, effect="topics"),
    of_topic("GET", READERS, shows=b"salary"),
    of_topic("POST /config", READERS, shows=b"sasl.password"),
    of_topic("PUT /schema", OWNERS, {"columns": COLUMNS[:1]}, effect="topics"),
    of_topic("PUT /shares/{other}", OWNERS, other="rivals", effect="topics"),
    of_topic("DELETE /shares/{other}", OWNERS, other="partners", effect="topics"),
    of_topic("DELETE", OWNERS, effect="topics"),
    Case("GET /v1/ingests", USERS),
    Case(
        f"POST {TABLE}/ingests",
        OWNERS,
        lambda s: {"name": fresh("ingest"), "topic": s.world.lasting.topic},
        effect="ingests",
    ),
    of_ingest("POST /pause"),
    of_ingest("POST /resume", "paused_ingest"),
    of_ingest("DELETE"),
    # Files and jobs.
    work("GET /files", query=lambda s: {"path": s.file}, shows=b"scientist"),
    work("GET /file", query=lambda s: {"path": s.file}, shows=b"confidential"),
    work("PUT /file", b"new", query=lambda s: {"path": s.file}, effect="files"),
    work("DELETE /file", query=lambda s: {"path": s.file}, effect="files"),
    work("GET /jobs"),
    work("POST /jobs", lambda s: {"name": fresh("job"), "file": s.file}, effect="jobs"),
    work("GET /jobs/{job}", shows=b"Resources"),
    work("DELETE /jobs/{job}", effect="jobs"),
    work("GET /jobs/{job}/runs"),
    work("POST /jobs/{job}/runs", {"arguments": ["a"]}, effect="jobs", then=Scene.await_job),
    work("POST /jobs/{job}/stop", {}),
    work("GET /jobs/{job}/runs/{run}/log", shows=b"confidential"),
    work("GET /notebook"),
    work("POST /notebook", then=Scene.stop_notebooks),
    work("DELETE /notebook"),
    # Public tables.
    Case(f"PUT {TABLE}/public", OWNERS, effect="tables", then=Scene.make_private),
    Case(f"DELETE {TABLE}/public", OWNERS, names={"table": "public_table"}, effect="tables"),
    Case("GET /v1/public/tables", ANYONE, query=lambda s: {"q": s.open_table}, shows=b"lab"),
    Case("GET /v1/public/tables/{table}", ANYONE, names={"table": "open_table"}, shows=b"salary"),
    Case("GET /v1/public/tables/{table}/rows", ANYONE, names={"table": "open_table"}),
    Case("GET /v1/peers", USERS),
    Case(
        "PUT /v1/peers/{name}",
        ADMINISTRATOR,
        lambda s: {"url": s.url},
        names={"name": "=other"},
        then=lambda s: s.admin.send("DELETE", "/peers/other"),
    ),
    Case("DELETE /v1/peers/{name}", ADMINISTRATOR, names={"name": "peer"}, spends=True),
    Case("GET /v1/peer-search", USERS, query={"q": "nothing"}),
    change(
        f"POST {TABLE}/peer-import",
        lambda s: {"peer": s.peer, "table": s.world.lasting.open_table},
        names=NEW,
        then=lambda s: s.admin.send("DELETE", f"/peers/{s.peer}"),
    ),
    # Signing in.
    Case("GET /v1/sign-in", ANYONE),
    of_person("POST /v1/sign-in", ANYONE),
    of_person("POST /v1/sign-in/oidc/start", ANYONE),
    of_person("POST /v1/sign-in/oidc/finish", ANYONE),
    of_person("DELETE /v1/me/token", USERS),
    of_person("POST /v1/me/totp", USERS),
    of_person("PUT /v1/me/totp", USERS),
    of_person("POST /v1/me/totp/off", USERS),
    Case("PUT /v1/users/{user}/password", ADMINISTRATOR, {"password": "x" * 20}, effect="users"),
    Case("DELETE /v1/users/{user}/totp", ADMINISTRATOR),
    # Users and tokens.
    Case("POST /v1/user-batches", ADMINISTRATOR, lambda _: {"names": [fresh("u")]}, effect="users"),
    Case("POST /v1/tokens", ADMINISTRATOR, {"backup": True}, variant="backup", effect="tokens"),
    Case("POST /v1/access", ADMINISTRATOR, {}, shows=b"scientist"),
    Case("PUT /v1/access", ADMINISTRATOR, Scene.access_image, query={"mode": "restore-people"}),
    Case("GET /v1/me", USERS),
    Case("POST /v1/me/rotate", USERS, ends_token=True, shows=b"secret"),
    Case("GET /v1/users", ADMINISTRATOR, shows=b"scientist"),
    Case("POST /v1/users", ADMINISTRATOR, lambda _: {"name": fresh("user")}, effect="users"),
    Case("PUT /v1/users/{user}", ADMINISTRATOR, {"admin": True}, effect="users"),
    Case("DELETE /v1/users/{user}", ADMINISTRATOR, effect="users"),
    Case("GET /v1/tokens", USERS - LIMITED),
    Case("GET /v1/tokens", OWNER_IN_PERSON | ADMINISTRATOR, query={"user": "owner"}, variant="of"),
    Case("POST /v1/tokens", USERS - LIMITED, {"expires_in_s": 3600}, effect="tokens"),
    Case(
        "POST /v1/tokens",
        OWNER_IN_PERSON | ADMINISTRATOR,
        {"user": "owner", "project": "sales", "label": "job"},
        variant="for",
        effect="tokens",
    ),
    Case(
        "DELETE /v1/tokens/{id}",
        OWNER_IN_PERSON | ADMINISTRATOR,
        names={"id": "token_id"},
        effect="tokens",
    ),
    Case("POST /v1/tickets", USERS),
    Case("GET /v1/tickets/redeem", ANYONE, headers=ticket, spends=True, shows=b"secret"),
    # Projects.
    Case("GET /v1/projects", USERS),
    Case("POST /v1/projects", ADMINISTRATOR, lambda _: {"name": fresh("p")}, effect="projects"),
    Case(f"DELETE {PROJECT}", ADMINISTRATOR, names={"project": "empty_project"}, effect="projects"),
    in_sales(f"GET {PROJECT}", MEMBERS, shows=b"co_owner"),
    in_sales(f"PUT {PROJECT}/members/{{user}}", MANAGERS, {"role": "owner"}, effect="sales"),
    in_sales(
        f"PUT {PROJECT}/members/{{user}}",
        MANAGERS,
        {"role": "scientist", "only_new": True},
        variant="only new",
        effect="sales",
    ),
    in_sales(f"DELETE {PROJECT}/members/{{user}}", MANAGERS, user="member", effect="sales"),
    in_sales(
        f"PUT {PROJECT}/quota",
        ADMINISTRATOR,
        lambda _: {"bytes": 2**40 + secrets.randbits(32)},
        effect="sales",
    ),
    Case(f"PUT {SHARE}", OWNERS, names={"project": "=rivals"}, effect="sales"),
    Case(f"DELETE {SHARE}", OWNERS, names={"project": "=partners"}, effect="sales"),
    Case("GET /v1/audit", USERS - {"scientist", "former owner"}),  # Each of its own projects.
    Case("GET /v1/audit", MANAGERS, query={"project": "sales"}, variant="project", shows=b"former"),
]
