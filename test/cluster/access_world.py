"""A cluster with a holder of every role, and the things that their requests name.

All requests are about the project `sales`. It shares its tables with `partners`. Its owner also
owns `lab`, and `rivals` has nothing to do with it.
"""

import json
import secrets
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property

from harness import NODE, running_cluster, wait_until
from routes import Routes, as_stream, bearer, get
from teams import COLUMNS, ROWS, User, fresh

# Nothing may change unless a test asks for it.
SETTINGS = "upkeep-interval-s = 0\n"


@cache
def listed_rules():
    return json.loads(
        subprocess.run([NODE, "--list-rules"], capture_output=True, check=True).stdout
    )


@dataclass
class Caller:
    token: str | None
    project: str = ""

    @property
    def headers(self):
        headers = {} if self.token is None else bearer(self.token)
        return headers | ({"X-HH-Project": self.project} if self.project else {})


class World:
    def __init__(self, cluster):
        self.cluster = cluster
        self.admin = Routes(cluster)
        self.url = self.admin.urls[0]
        users = ("owner", "co_owner", "scientist", "partner", "outsider", "former")
        tokens = {name: self.admin.post("/users", name=name)["secret"] for name in users}
        owners = {"sales": "owner", "lab": "owner", "partners": "partner", "rivals": "outsider"}
        for project, owner in owners.items():
            self.admin.post("/projects", name=project, owner=owner)
        self.owner = User(cluster, "owner", tokens["owner"]).api
        self.scientist = User(cluster, "scientist", tokens["scientist"]).api
        expired = self.owner.post("/tokens", expires_in_s=1)["secret"]
        for user, role in (("co_owner", "owner"), ("scientist", "scientist"), ("former", "owner")):
            self.owner.put(f"/projects/sales/members/{user}", role=role)
        self.owner.send("DELETE", "/projects/sales/members/former")
        revoked = self.owner.post("/tokens")
        self.owner.send("DELETE", f"/tokens/{revoked['id']}")
        self.owner.write("lab.own", ROWS, columns=COLUMNS)
        self.source = secrets.token_hex(16)
        self.hear_from_the_source()
        self.lasting = Scene(self)

        def limited(api, project):
            return Caller(api.post("/tokens", project=project)["secret"])

        self.callers = {
            "no token": Caller(None),
            "wrong token": Caller(secrets.token_hex(32)),
            "expired token": Caller(expired),
            "revoked token": Caller(revoked["secret"]),
            "outsider": Caller(tokens["outsider"]),
            "former owner": Caller(tokens["former"]),
            "partner": Caller(tokens["partner"]),
            "scientist": Caller(tokens["scientist"]),
            "owner": Caller(tokens["owner"]),
            "second owner": Caller(tokens["co_owner"]),
            "owner limited to sales": limited(self.owner, "sales"),
            "owner limited to lab": limited(self.owner, "lab"),
            "owner acting in lab": Caller(tokens["owner"], "lab"),
            "administrator": Caller(cluster.token),
            "limited administrator": limited(self.admin, "default"),
        }
        wait_until(lambda: get(self.url, "/v1/me", bearer(expired)).status == 401, "it expires")

    def hear_from_the_source(self):
        """The status lists a source that has no replica here only for a while after this."""
        for project in ("sales", "lab"):
            path = f"/projects/{project}/sources/{self.source}"
            self.owner.put(path, current={"event": 1, "age_ms": 0})

    def state(self):
        """All that a request could change."""
        users, projects = (self.admin.send("GET", path) for path in ("/users", "/projects"))
        sources = self.owner.send("GET", "/projects/sales/sources")
        unmetered = {"cpu_used_s": None}  # An earlier request's is stored a moment later.
        return {
            "nodes": self.admin.send("GET", "/cluster"),
            "users": users,
            "tokens": [self.admin.send("GET", f"/tokens?user={user['name']}") for user in users],
            "projects": [project | unmetered for project in projects],
            "sales": self.owner.send("GET", "/projects/sales") | unmetered,
            "files": self.owner.send("GET", "/projects/sales/files"),
            "jobs": self.owner.send("GET", "/projects/sales/jobs"),
            "tables": self.owner.send("GET", "/tables"),
            "dropped": self.owner.send("GET", "/tables?dropped=true"),
            "topics": self.owner.send("GET", "/topics"),
            "ingests": [
                (each["name"], each["state"] == "paused")
                for each in self.owner.send("GET", "/ingests")
            ],
            "sources": [source | {"lag_s": None} for source in sources],
        }

    def stand_in(self, role):
        """The role's caller with a token of its own, which a request may end."""
        caller = self.callers[role]
        reply = get(self.url, "/v1/me", caller.headers)
        if reply.status != 200:
            return caller
        token = json.loads(reply.text)["token"]
        made = self.admin.post("/tokens", user=token["user"], project=token["project"])
        return Caller(made["secret"], caller.project)

    def node_at(self, url):
        [node] = [n for n in self.admin.send("GET", "/cluster")["nodes"] if n["url"] == url]
        return node


class Scene:
    """What one request names. Each thing is made by the owner or administrator on first use."""

    def __init__(self, world, table=None):
        if table:
            self.table = table
        self.world, self.owner, self.admin = world, world.owner, world.admin
        self.url = world.url  # Where the request must go.

    @cached_property
    def table(self):
        """Version 2 overwrote version 1, and was shared with `partners`. Version 3 has a tag."""
        name = fresh("sales.orders")
        for mode in ("create", "overwrite"):
            self.owner.write(name, ROWS, mode=mode, columns=COLUMNS, shard_by=["id"], buckets=[1])
        self.owner.put(f"/tables/{name}/shares/partners")
        self.owner.post(f"/tables/{name}/meta", tags=["shared"])
        return name

    @cached_property
    def new_table(self):
        return fresh("sales.new")

    @cached_property
    def dropped_table(self):
        self.owner.send("DELETE", f"/tables/{self.table}")
        return self.table

    @cached_property
    def demoted_table(self):
        table = Scene(self.world).table
        self.owner.post(f"/tables/{table}/demote")
        return table

    def pinned(self, version=3):
        return self.owner.pinned(self.table, version=version)

    def held(self, version=3):
        return {"table_id": self.pinned()["table_id"], "version": version}

    @cached_property
    def transaction(self):
        return self.owner.post(f"/tables/{self.table}/transactions")["transaction"]

    @cached_property
    def begun(self):
        return self.owner.post(f"/transactions/{self.transaction}/attempts", slice=0)

    @property
    def attempt(self):
        return self.begun["attempt"]

    @property
    def attempt_at_its_node(self):
        self.url = self.begun["urls"][0]
        return self.attempt

    @cached_property
    def filled_attempt(self):
        rows = f"/attempts/{self.attempt}/rows"
        self.owner.send("POST", rows, as_stream(ROWS), self.begun["urls"][0])
        return self.attempt

    def finish(self):
        """Fails unless the attempt took ROWS exactly once."""
        path = f"/transactions/{self.transaction}/attempts/{self.attempt}/finish"
        self.owner.post(path, rows=ROWS.num_rows)

    @cached_property
    def finished_attempt(self):
        attempt = self.filled_attempt
        self.finish()
        return attempt

    @cached_property
    def image(self):
        return self.owner.send("GET", f"/tables/{self.table}/image")["image"]

    @property
    def part(self):
        [entry] = self.image["parts"]
        return self.held(self.image["version"]) | {"part": entry["id"]}

    def part_to_send(self):
        with self.owner.reply_to("POST", "/parts", json.dumps(self.part), None) as reply:
            return json.dumps(self.image["parts"][0]).encode() + b"\n" + reply.read()

    @cached_property
    def import_transaction(self):
        path = f"/tables/{self.new_table}/imports"
        return self.owner.post(path, image=self.image, mode="update")["transaction"]

    @cached_property
    def import_attempt(self):
        path = f"/transactions/{self.import_transaction}/attempts"
        return self.owner.post(path, slice=0)["attempt"]

    def commit_import(self):
        """Fails unless the attempt took the part."""
        transaction = f"/transactions/{self.import_transaction}"
        self.owner.post(f"{transaction}/attempts/{self.import_attempt}/finish", rows=0)
        self.owner.post(f"{transaction}/commit", attempts=[self.import_attempt])
        assert self.owner.send("GET", f"/tables/{self.new_table}")["rows"] == ROWS.num_rows

    @cached_property
    def last_commit(self):
        return {key: self.image[key] for key in ("event", "transaction", "lineage")}

    @cached_property
    def other_cluster(self):
        return secrets.token_hex(16)

    @property
    def other_state(self):
        """Of a project there that has no tables."""
        members = [{"user": "ana", "role": "owner"}]
        where = {"cluster": self.other_cluster, "event": 9}
        return where | {"tables": [], "members": members, "shares": []}

    @cached_property
    def topic(self):
        """Shared with `partners`."""
        name = fresh("topic")
        self.owner.post("/projects/sales/topics", name=name, partitions=1, columns=COLUMNS)
        self.owner.put(f"/projects/sales/topics/{name}/shares/partners")
        return name

    @cached_property
    def ingest(self):
        name, topic = fresh("ingest"), self.world.lasting.topic
        self.owner.post(f"/tables/{self.new_table}/ingests", name=name, topic=topic)
        return name

    @cached_property
    def paused_ingest(self):
        self.owner.post(f"/projects/sales/ingests/{self.ingest}/pause")
        return self.ingest

    @cached_property
    def file(self):
        """The scientist's, so that every member may change it."""
        path = f"Resources/{fresh('program')}.py"
        self.world.scientist.send(
            "PUT", f"/projects/sales/file?path={path}", b"print('confidential')"
        )
        return path

    @cached_property
    def job(self):
        return self.world.scientist.post("/projects/sales/jobs", name=fresh("job"), file=self.file)[
            "name"
        ]

    def await_job(self):
        path = f"/projects/sales/jobs/{self.job}"
        wait_until(lambda: self.owner.send("GET", path)["last_run"]["ended"], "the run has ended")

    @cached_property
    def ended_run(self):
        run = self.owner.post(f"/projects/sales/jobs/{self.job}/runs")["run"]
        self.await_job()
        return str(run)

    def stop_notebooks(self):
        for role in ("owner", "second owner", "scientist"):
            api = User(self.world.cluster, role, self.world.callers[role].token).api
            api.send("DELETE", "/projects/sales/notebook")

    @cached_property
    def public_table(self):
        self.owner.put(f"/tables/{self.table}/public")
        return self.table

    def make_private(self):
        self.owner.send("DELETE", f"/tables/{self.table}/public")

    @cached_property
    def open_table(self):
        """A public one, which has nothing to do with `sales`."""
        name = fresh("lab.open")
        self.owner.write(name, ROWS, columns=COLUMNS)
        self.owner.put(f"/tables/{name}/public")
        return name

    @cached_property
    def peer(self):
        """The cluster itself."""
        return self.admin.put(f"/peers/{fresh('peer')}", url=self.url)["name"]

    def access_image(self):
        with self.admin.reply_to("POST", "/access", "{}", None) as reply:
            return reply.read()

    @cached_property
    def user(self):
        return self.admin.post("/users", name=fresh("user"))["user"]

    @cached_property
    def member(self):
        self.owner.put(f"/projects/sales/members/{self.user}", role="scientist")
        return self.user

    @cached_property
    def empty_project(self):
        return self.admin.post("/projects", name=fresh("project"), owner="owner")["name"]

    @cached_property
    def token_id(self):
        return self.owner.post("/tokens")["id"]

    @cached_property
    def spare_node(self):
        return self.world.cluster.json("node", "add")["name"]

    def settle(self):
        self.world.cluster.run("status", "--wait", 60)


@contextmanager
def running_world(home):
    with running_cluster(home, 2, SETTINGS, kafka=True) as cluster:
        yield World(cluster)
