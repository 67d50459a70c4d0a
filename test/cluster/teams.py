"""Users and projects for tests, made through `hh`."""

import functools
import secrets
from dataclasses import dataclass

import pyarrow as pa

from harness import Cluster
from routes import Routes, bearer, get

COLUMNS = [{"name": "id", "type": "int64"}, {"name": "salary", "type": "string"}]
ROWS = pa.table({"id": range(10), "salary": [f"confidential {i}" for i in range(10)]})
CSV = b"id,salary\n" + b"".join(b"%d,confidential %d\n" % (i, i) for i in range(10))


def fresh(kind):
    """A name that no other test on the same cluster has."""
    return f"{kind}_{secrets.token_hex(4)}"


def statuses(api, token):
    """What the nodes answer to the token: {200} if it works on all, and {401} if on none."""
    return {get(url, "/v1/me", bearer(token)).status for url in api.urls}


class User(Cluster):
    """A cluster, as the holder of one token sees it."""

    def __init__(self, cluster, name, token):
        super().__init__(cluster.home)
        self.name = name
        self.env = cluster.env | {"HH_TOKEN": token}

    @property
    def token(self):
        return self.env["HH_TOKEN"]

    @functools.cached_property
    def api(self):
        return Routes(self)

    @functools.cached_property
    def token_id(self):
        return self.api.send("GET", "/me")["token"]["id"]

    def with_new_token(self, *flags):
        made = self.json("token", "create", *flags)
        user = User(self, made["user"], made["secret"])
        user.token_id = made["id"]
        return user

    def publish(self, table, *flags, **options):
        """Ten rows."""
        return self.run("publish", table, "-", *flags, stdin=CSV, **options)

    def refused(self, *arguments, **options):
        """The error of a command that must fail, and print no result."""
        result = self.run(*arguments, status=1, **options)
        assert result.stdout == b""
        return result.stderr


def add_user(cluster, *flags, name=None):
    name = name or fresh("user")
    [token] = cluster.run("user", "add", name, *flags).stdout.decode().splitlines()
    return User(cluster, name, token)


@dataclass
class Team:
    cluster: Cluster
    name: str
    owner: User

    @property
    def table(self):
        return f"{self.name}.orders"

    def add_member(self, role, user=None):
        user = user or add_user(self.cluster)
        self.owner.run("project", "add-member", self.name, user.name, "--role", role)
        return user

    def show(self):
        return self.owner.json("project", "show", self.name)


def add_team(cluster, owner=None):
    """A new project with no tables."""
    team = Team(cluster, fresh("project"), owner or add_user(cluster))
    cluster.run("project", "create", team.name, "--owner", team.owner.name)
    return team
