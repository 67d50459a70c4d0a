"""A project's files, jobs and tokens, as one of its members uses them."""

import collections
from contextlib import suppress

import hippos
from changing_rows import tuples
from chaos.workload import PROJECT, FaultError, Workload, layout
from harness import wait_until
from job_runs import OVER
from routes import RefusedError, Routes
from sign_ins import sign_in
from teams import statuses

PASSWORD = "a long password for chaos"
# A run that started twice would make two rows, and so would a publish whose id was forgotten.
SCRIPT = """
    import os, secrets, subprocess
    row = f"job,run\\n{os.environ['HH_JOB']},{os.environ['HH_RUN']}\\n"
    publish = ["hh", "publish", "runs", "-", "--id", secrets.token_hex()]
    subprocess.run(publish, input=row.encode())
    subprocess.run(publish, input=row.encode(), check=True)
"""


class Files(Workload):
    """A file is as the last acknowledged change left it, or as one of unknown outcome did."""

    operations = ("file writes", "file reads")

    def __init__(self, member, record):
        super().__init__(member, record)
        self.contents = dict.fromkeys(f"Resources/chaos/{n}" for n in range(4))  # None if absent.
        self.unknown = collections.defaultdict(list)

    def change(self, files, path, contents):
        try:
            if contents:
                with self.trying("file writes"):
                    files.write(path, contents)
            else:
                with self.trying("file removals"), suppress(hippos.NotFound):
                    files.remove(path)
        except FaultError:
            self.unknown[path].append(contents)
        else:
            self.contents[path] = contents

    def read(self, path):
        found = None
        with self.connect() as db, self.trying("file reads"), suppress(hippos.NotFound):
            found = db.files.read(path)
        if found != self.contents[path]:
            is_explained = found in self.unknown[path]
            assert is_explained, f"{path} is not as any change can have left it: {found!r:.80}"
            self.unknown[path].remove(found)
            self.contents[path] = found

    def step(self):
        path, size = self.chance.choice(list(self.contents)), self.chance.choice([0, 16, 99, 5000])
        with self.connect() as db:
            self.change(db.files, path, self.chance.randbytes(size) or None)
        self.read(self.chance.choice(list(self.contents)))

    def check_end(self):
        for path in self.contents:
            self.read(path)


class Jobs(Workload):
    """One job runs on a schedule, and one when it is started. Each run publishes one row."""

    operations = ("scheduled runs", "started runs", "reads of the runs' rows")
    pause_s = 4

    def __init__(self, member, record, every_s):
        super().__init__(member, record)
        member.run("publish", "runs", "-", "--shard-by", "run", stdin=b"job,run\nnone,0\n")
        member.run("alter", "runs", "--retention", "1m")
        self.started = member.add_job(SCRIPT)
        self.scheduled = member.add_job(SCRIPT, "--schedule", f"*/{every_s} * * * * *")
        self.runs = {self.started: {}, self.scheduled: {}}
        self.starts, self.acknowledged, self.rows = 0, set(), {("none", 0)}

    def read_history(self, job):
        with self.trying("job histories"):
            history = self.send("GET", f"/projects/{PROJECT}/jobs/{job}/runs")
        known = self.runs[job]
        for run in history:
            before = known.get(run["run"], {}).get("state")
            if before in OVER:
                assert run["state"] == before, f"a run that had {before} is now {run}"
            elif run["state"] in OVER:
                self.count_run("scheduled runs" if job == self.scheduled else "started runs", run)
            known[run["run"]] = run
        assert sorted(known) == list(range(1, len(known) + 1))

    def count_run(self, what, run):
        if run["state"] == "succeeded":
            self.record.succeeded(what)
        else:
            self.record.failed(what, run["fault"])

    def all_runs(self, *states):
        return {
            (job, number)
            for job, runs in self.runs.items()
            for number, run in runs.items()
            if run["state"] in states
        }

    def check(self):
        required = self.rows | self.all_runs("succeeded")
        with self.connect() as db, self.trying("reads of the runs' rows"):
            rows = tuples(db.table("runs").to_arrow())
        self.rows = set(rows)
        assert len(self.rows) == len(rows), "a run has published twice"
        assert not required - self.rows, "a run's row is lost"
        for job in self.runs:
            self.read_history(job)
        assert self.rows - self.all_runs("queued", "running", *OVER) == {("none", 0)}
        assert self.acknowledged <= self.runs[self.started].keys(), "a run is forgotten"
        assert len(self.runs[self.started]) <= self.starts, "one request has started two runs"
        seconds = [run["queued"][:19] for run in self.runs[self.scheduled].values()]
        assert len(set(seconds)) == len(seconds), "one scheduled time has started two runs"

    def step(self):
        self.check()
        if all(run["state"] in OVER for run in self.runs[self.started].values()):
            self.starts += 1
            with self.trying("job starts"):
                path = f"/projects/{PROJECT}/jobs/{self.started}/runs"
                self.acknowledged.add(self.send("POST", path, arguments=[])["run"])

    def check_end(self):
        file = f"Resources/{self.scheduled}.py"
        self.site.run("job", "create", self.scheduled, "--file", file, "--replace")

        def have_ended():
            self.check()
            return not self.all_runs("queued", "running")

        wait_until(have_ended, "every run has ended", 90)
        self.check()


class Tokens(Workload):
    """A token works on any node from when it is made, and on none from when it is revoked."""

    operations = ("sign-ins", "sign-outs", "new tokens", "revocations", "refusals of ended tokens")
    pause_s = 4

    def __init__(self, member, record, cluster, replica):
        super().__init__(member, record)
        self.replica, self.secrets, self.ended = replica, {}, []
        cluster.run("user", "password", member.name, stdin=f"{PASSWORD}\n".encode())

    def assert_works(self, secret):
        with suppress(FaultError), self.trying("uses of good tokens"):
            assert self.send("GET", "/me", secret)["name"] == self.site.name

    def assert_refused(self, secret):
        for node in layout(self.site):
            with suppress(FaultError), self.trying("refusals of ended tokens"):
                try:
                    self.send("GET", "/me", secret, node["url"])
                except RefusedError as error:
                    if error.code != "unauthenticated":
                        raise
                else:
                    raise AssertionError(f"{node['name']} takes a token that has ended")

    def note_end(self, secret):
        self.ended.append(secret)
        self.assert_refused(secret)

    def sign_in_and_out(self):
        with self.trying("sign-ins"):
            secret = sign_in(self.any_node()["url"], self.site.name, PASSWORD)["secret"]
        self.assert_works(secret)
        with self.trying("sign-outs"):
            self.send("DELETE", "/me/token", secret)
        self.note_end(secret)

    def revoke(self, id):
        secret = self.secrets.pop(id, None)
        try:
            with self.trying("revocations"):
                self.send("DELETE", f"/tokens/{id}")
        except RefusedError as error:
            # An earlier revocation, of unknown outcome, may have come in between.
            if secret or error.code != "not_found":
                raise
        if secret:
            self.note_end(secret)

    def make_and_revoke(self):
        """A user can have only 32, so those that failures have left are revoked too."""
        with self.trying("lists of tokens"):
            listed = self.send("GET", "/tokens")
        for id in [token["id"] for token in listed if token["label"] == "chaos"]:
            self.revoke(id)
        with self.trying("new tokens"):
            made = self.send("POST", "/tokens", label="chaos")
        self.secrets[made["id"]] = made["secret"]
        self.assert_works(made["secret"])

    def step(self):
        self.assert_works(self.site.token)
        if self.ended:
            self.assert_refused(self.chance.choice(self.ended))
        with suppress(FaultError):
            self.make_and_revoke()
        self.sign_in_and_out()

    def check_end(self):
        """Also at the replica, which has the project's members."""
        api = Routes(self.site)
        assert statuses(api, self.site.token) == {200}
        assert all(statuses(api, secret) == {401} for secret in self.ended)
        assert statuses(self.replica.api, self.site.token) == {200}
        wait_until(
            lambda: all(statuses(self.replica.api, secret) == {401} for secret in self.ended),
            "the replica refuses every token that has ended",
            90,
        )
