"""Loses the source, and runs the runbook in docs/guides/backup.md as it is written."""

import os
import re
import shutil
import subprocess

from harness import HH, ROOT, TIMEOUT_S, assert_ids, assert_placed, running_cluster, write_rows
from replicas import replicate
from teams import User, add_user


def runbook():
    page = (ROOT / "docs/guides/backup.md").read_text()
    section = page.split("\n## When the source is lost\n")[1].split("\n## ")[0]
    [commands] = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)
    return commands


def rights(project):
    members = {member["user"]: member["role"] for member in project["members"]}
    return members, project["shares"]


def test_the_runbook_brings_a_lost_project_back(tmp_path, rows_csv):
    with running_cluster(tmp_path / "spare", nodes=2) as spare:
        with running_cluster(tmp_path / "lost", nodes=3) as source:
            ana = add_user(source, name="ana")
            source.run("project", "create", "sales", "--owner", "ana")
            source.run("project", "add-member", "sales", "admin", "--role", "owner")
            reader = add_user(source)
            source.run("project", "create", "marketing", "--owner", reader.name)
            ana.run("publish", "sales.orders", rows_csv, "--shard-by", "a,b")
            ana.run("publish", "sales.returns", rows_csv)
            ana.run("share", "sales.orders", "marketing")
            members, shares = rights(ana.json("project", "show", "sales"))
            replicate(source, spare, "--project", "sales")
            ana.run("publish", "sales.orders", write_rows(tmp_path / "unsent.csv", 7, first=9000))
        shutil.rmtree(source.home)

        [recorded] = spare.json("sources", "sales")
        assert rights(recorded) == (members, shares)
        assert members == {"admin": "owner", "ana": "owner"}
        assert shares == [{"table": "sales.orders", "project": "marketing"}]

        (tmp_path / "ana.token").write_text(ana.token)
        write_rows(tmp_path / "new.csv", 100, first=5000)
        env = spare.env | {
            "PATH": f"{HH.parent}{os.pathsep}{os.environ['PATH']}",
            "HH_HOME": str(source.home),
            "HH_URL": ",".join(node["url"] for node in spare.nodes().values()),
            "HH_TOKEN": spare.token,
        }
        options = {"cwd": tmp_path, "env": env, "text": True, "timeout": TIMEOUT_S}
        done = subprocess.run(["sh", "-ec", runbook()], capture_output=True, **options)
        assert done.returncode == 0, done.stderr
        assert done.stdout.splitlines()[-1] == "5100"

        assert rights(spare.json("project", "show", "sales")) == (members, shares)
        assert_ids(assert_placed(spare, "sales.orders"), 5100)
        reader = User(spare, reader.name, reader.token)
        assert reader.tables() == {"sales.orders": 5100}
        assert_ids(reader.scan("sales.orders"), 5100)
        assert spare.json("describe", "sales.returns")["role"] == "primary"

        # Failing back to a new, empty cluster.
        with running_cluster(source.home, nodes=3) as rebuilt:
            replicate(spare, rebuilt, "--project", "sales")
            spare.run("demote", "--all", "--project", "sales")
            replicate(spare, rebuilt, "--project", "sales")
            rebuilt.run("promote", "--all", "--project", "sales")
            more = write_rows(tmp_path / "more.csv", 50, 5100)
            User(rebuilt, ana.name, ana.token).run("publish", "sales.orders", more)
            replicate(rebuilt, spare, "--project", "sales")
            for cluster, role in ((rebuilt, "primary"), (spare, "replica")):
                assert cluster.json("describe", "sales.orders")["role"] == role
                assert_ids(assert_placed(cluster, "sales.orders"), 5150)
