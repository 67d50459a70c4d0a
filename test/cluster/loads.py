"""Daily loads with publish ids, and which ids a table takes for used."""

from routes import Routes


def day_csv(number, values=range(3)):
    return b"day,n\n" + b"".join(b"%d,%d\n" % (number, value) for value in values)


class Loads:
    def __init__(self, cluster, table, api=None):
        self.cluster, self.table, self.api = cluster, table, api or Routes(cluster)

    def beside(self, suffix):
        return Loads(self.cluster, f"{self.table}_{suffix}", self.api)

    def run(self, command, *arguments, **options):
        return self.cluster.json(command, self.table, *arguments, **options)

    def load(self, number, *flags, values=range(3)):
        """Whether it added the day's rows."""
        text = day_csv(number, values)
        done = self.run("publish", "-", "--id", f"day-{number}", *flags, stdin=text)
        return not done["already_published"]

    def days(self):
        """A day that was loaded twice is here twice."""
        rows = self.api.post("/scan", **self.api.pinned(self.table, where="n = 0"), where="n = 0")
        return sorted(rows["day"].to_pylist())

    def earlier(self, publish_id):
        """The commit that had this id, or None."""
        reply = self.api.post(f"/tables/{self.table}/transactions", id=publish_id)
        if "transaction" in reply:
            self.api.send("DELETE", f"/transactions/{reply['transaction']}")
        return reply.get("earlier")

    def used(self, among=range(1, 7)):
        return [number for number in among if self.earlier(f"day-{number}")]
