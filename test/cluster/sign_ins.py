"""Signing in over HTTP, as the console does."""

import json

from routes import RefusedError, connect
from teams import User


def anonymously(url, method, path, **fields):
    with connect(url) as connection:
        connection.request(method, "/v1" + path, json.dumps(fields) if method == "POST" else None)
        reply = connection.getresponse()
        content = json.load(reply)
    if reply.status != 200:
        raise RefusedError(content["error"])
    return content


def sign_in(url, user, password, **code):
    return anonymously(url, "POST", "/sign-in", user=user, password=password, **code)


def holder_of(cluster, session):
    return User(cluster, session["user"], session["secret"])


def listed_user(api, name):
    """As an administrator sees it, or None."""
    found = api.send("GET", f"/users?prefix={name}")
    return next((user for user in found if user["name"] == name), None)


def all_that_is_logged(cluster):
    logs = [path.read_text() for path in cluster.files("node*/node.log")]
    assert logs
    return "".join(logs) + cluster.run("audit", "--limit", 10_000, "--json").stdout.decode()
