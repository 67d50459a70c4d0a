"""Work that a node can go on with, without asking ZooKeeper."""

import json

from routes import outcome


class BegunWork:
    """A read that a user has planned, and a write that they have opened, on one node."""

    def __init__(self, user, table, url):
        self.api, self.url = user.api, url
        self.plan = self.api.pinned(table, url=url)
        opened = self.api.post(f"/tables/{table}/transactions", url)
        self.transaction = f"/transactions/{opened['transaction']}"

    def fetch(self, route, **fields):
        with self.api.reply_to("POST", route, json.dumps(fields), self.url) as reply:
            return reply.read()

    def scan(self):
        return self.api.post("/scan", self.url, **self.plan)

    def heartbeat(self):
        return self.api.post(f"{self.transaction}/heartbeat", self.url)

    def outcomes(self):
        """Of every route that serves a planned read."""
        version = {key: self.plan[key] for key in ("table_id", "version")}
        return {
            outcome(self.scan),
            outcome(self.fetch, "/ranges", **self.plan),
            outcome(self.fetch, "/aggregate", **self.plan, aggregates=[{"function": "count"}]),
            outcome(self.fetch, "/parts", **version, part=self.plan["parts"][0]),
        }
