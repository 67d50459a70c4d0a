"""Reaching a node's SQL as its clients do."""

import json
import os
import signal
import subprocess
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

import psycopg

from harness import TIMEOUT_S, is_running, wait_until
from routes import metrics

ENDLESS = "select count(*) from range(1000000000000000)"


def sql_url(user, project=None):
    return user.run("sql-url", *["--project", project] * bool(project)).stdout.decode().strip()


def connect(user, project=None, /, **options):
    usual = {"password": user.token, "autocommit": True, "connect_timeout": TIMEOUT_S}
    return psycopg.connect(sql_url(user, project), **usual | options)


def psql(user, *commands, status=0):
    flags = [word for command in commands for word in ("-c", command)]
    result = subprocess.run(
        ["psql", sql_url(user), "-XAq", "-v", "ON_ERROR_STOP=1", *flags],
        env={"PATH": os.environ["PATH"], "PGPASSWORD": user.token, "LC_ALL": "C.UTF-8"},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_S,
    )
    assert result.returncode == status, result.stderr
    return result.stdout + result.stderr


def _first_url(cluster):
    return json.loads((cluster.home / "cluster.json").read_text())["urls"][0]


def queue_of(user):
    """How many statements the first node is running, and how many wait."""
    found = metrics(_first_url(user), user.token)
    return found["hh_sql_running_queries"], found["hh_sql_waiting_queries"]


def post_sql(user, query, project=None, **fields):
    """The status, the body and the summary."""
    headers = {"Authorization": f"Bearer {user.token}"} | (
        {"X-HH-Project": project} if project else {}
    )
    body = json.dumps({"query": query, **fields}).encode()
    request = urllib.request.Request(f"{_first_url(user)}/v1/sql", body, headers)
    try:
        with urllib.request.urlopen(request, timeout=TIMEOUT_S) as reply:
            return reply.status, reply.read(), json.loads(reply.headers["X-HH-Result"])
    except urllib.error.HTTPError as error:
        with error:
            return error.status, json.load(error)["error"], None


def workers(cluster, node="node1"):
    """The ids of a node's worker processes."""
    lists = Path(f"/proc/{cluster.pid(node)}/task").glob("*/children")
    children = []
    for path in lists:
        try:
            children += path.read_text().split()
        except (FileNotFoundError, ProcessLookupError):  # The thread has ended.
            continue
    return set(map(int, children))


def kill_workers(cluster):
    """Returns once all of their threads have ended, so that the node can tell."""
    for pid in workers(cluster):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
        wait_until(
            lambda pid=pid: not is_running(pid) and _threads(pid) <= 1, f"worker {pid} has ended"
        )


def _threads(pid):
    try:
        return len(list(Path(f"/proc/{pid}/task").iterdir()))
    except (FileNotFoundError, ProcessLookupError):
        return 0
