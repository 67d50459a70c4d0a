"""A project that the administrators of two clusters replicate, with its people."""

from replicas import destination_flags
from routes import outcome
from sign_ins import holder_of, listed_user, sign_in
from teams import User, add_user, fresh, statuses

PASSWORD = "correct horse"


class Side(User):
    """A cluster as its first administrator sees it, acting in no project."""

    def __init__(self, cluster):
        super().__init__(cluster, "admin", cluster.token)

    def seen_by(self, user, project=""):
        """The holder of a token, who may have got it from the other cluster."""
        there = User(self, user.name, user.token)
        there.env["HH_PROJECT"] = project
        return there

    def admits(self, user):
        [status] = statuses(self.api, user.token)
        return status == 200

    def user(self, name):
        return listed_user(self.api, name)

    def members(self, project):
        members = self.json("project", "show", project)["members"]
        return {member["user"]: member["role"] for member in members}

    def shares(self, project):
        return [share["project"] for share in self.json("project", "show", project)["shares"]]

    def add_member(self, project, role="scientist", user=None):
        user = user or add_user(self)
        self.run("project", "add-member", project, user.name, "--role", role)
        return user

    def set_password(self, user, password=PASSWORD):
        self.api.put(f"/users/{user.name}/password", password=password)

    def sign_in(self, user, password=PASSWORD, **code):
        return holder_of(self, sign_in(self.api.urls[0], user.name, password, **code))

    def takes_password(self, user, password=PASSWORD):
        return outcome(self.sign_in, user, password) == "done"

    def replicate_to(self, other, project, status=0):
        """One round. Gives its notes and errors."""
        flags = destination_flags(other)
        return self.run("replicate", "--project", project, *flags, status=status).stderr


class Standby:
    """A project on `a` with a table of ten rows, which nothing has copied to `b` yet."""

    def __init__(self, a, b):
        self.a, self.b, self.project = a, b, fresh("project")
        self.table = f"{self.project}.orders"
        a.run("project", "create", self.project, "--owner", "admin")
        a.publish(self.table)

    def add_member(self, role="scientist"):
        return self.a.add_member(self.project, role)

    def share_with_a_new_project(self):
        """Gives that project, which has no tables, and a member of it."""
        other = fresh("project")
        self.a.run("project", "create", other, "--owner", "admin")
        self.a.run("share", self.table, other)
        return other, self.a.add_member(other)

    def replicate(self, **options):
        return self.a.replicate_to(self.b, self.project, **options)

    def switch(self, side, command):
        side.run(command, "--all", "--project", self.project)

    def fail_over(self):
        self.replicate()
        self.switch(self.b, "promote")

    def fail_back(self):
        """The steps in docs/guides/backup.md."""
        for side in (self.a, self.b):
            self.switch(side, "demote")
            self.b.replicate_to(self.a, self.project)
        self.switch(self.a, "promote")
        self.replicate()
