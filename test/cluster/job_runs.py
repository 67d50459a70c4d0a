"""A project's files and jobs, as one of its members uses them through `hh`."""

import textwrap

from harness import wait_until
from teams import User, fresh

OVER = ("succeeded", "failed", "stopped")
# With the job's first argument on its command line, it has a second process to be found by.
SLEEPER = """
    import subprocess, sys, time
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)", *sys.argv[1:]])
    print("asleep")
    time.sleep(600)
"""


class Member(User):
    """A user who acts in the team's project."""

    def __init__(self, team, user=None):
        user = user or team.owner
        super().__init__(user, user.name, user.token)
        self.project = team.name
        self.env["HH_PROJECT"] = team.name

    @property
    def project_files(self):
        return self.connect(token=self.token, project=self.project).files

    def add_job(self, script, *flags):
        name = fresh("job")
        self.project_files.write(f"Resources/{name}.py", textwrap.dedent(script))
        self.run("job", "create", name, "--file", f"Resources/{name}.py", *flags)
        return name

    def history(self, job):
        return self.json("job", "history", job)

    def job_log(self, job, *flags):
        return self.run("job", "logs", job, *flags).stdout.decode()

    def wait_for_end(self, job, timeout_s=60):
        """Gives the last run."""
        wait_until(lambda: self.history(job)[0]["state"] in OVER, f"{job} ends", timeout_s)
        return self.history(job)[0]

    def wait_for_output(self, job, text):
        wait_until(lambda: text in self.job_log(job), f"{job} prints {text!r}")

    def output_of(self, script, *arguments, flags=()):
        """Runs it as a job, which must succeed."""
        job = self.add_job(script, *flags)
        self.run("job", "run", job, "--wait", "--", *arguments)
        return self.job_log(job)

    def start_sleeper(self, *flags):
        """Gives the job, whose name is also on the command lines of its processes."""
        job = self.add_job(SLEEPER, *flags)
        self.run("job", "run", job, "--", f"mark-{job}")
        self.wait_for_output(job, "asleep\n")
        return job
