"""Users and tokens that an earlier release made, and what each may do with the busy tables."""

from busy_clients import KEYS

from routes import Routes, outcome
from teams import add_user


class People:
    def __init__(self, old):
        self.loader, reporter = add_user(old, name="loader"), add_user(old, name="reporter")
        for project in [*KEYS, "reports"]:
            old.run("project", "create", project, "--owner", "admin")
        for project in KEYS:
            old.run("project", "add-member", project, "loader", "--role", "owner")
        for project in ("one", "reports"):
            old.run("project", "add-member", project, "reporter", "--role", "scientist")
        self.api = Routes(old)
        self.expected = {
            self.loader.token: dict.fromkeys(KEYS, "write"),
            reporter.token: {"one": "read", "two": "read"},  # Once two.t is shared with reports.
        }
        self.to_revoke = [self.add_token(old, project) for project in KEYS]

    def add_token(self, cluster, project):
        made = cluster.json("token", "create", "--user", "loader", "--project", project)
        self.expected[made["secret"]] = {project: "write"}
        return made

    def revoke_a_token(self, cluster):
        token = self.to_revoke.pop()
        cluster.run("token", "revoke", token["id"])
        self.expected[token["secret"]] = {}

    def rights(self, token, url):
        self.api.token, found = token, {}
        for project in KEYS:
            table = f"/tables/{project}.t"
            reads = outcome(self.api.send, "GET", f"{table}/preview?limit=1", url=url)
            writes = outcome(self.api.post, f"{table}/alter", url, auto_compact=True)
            assert {reads, writes} <= {"done", "unauthenticated", "forbidden"}
            if "done" in (reads, writes):
                found[project] = "write" if writes == "done" else "read"
        return found

    def check(self):
        for url in self.api.urls:
            assert {token: self.rights(token, url) for token in self.expected} == self.expected, url
