"""Far more users than one ZooKeeper record could hold."""

import shutil

from harness import running_cluster
from routes import Routes
from sign_ins import sign_in
from teams import User, statuses

USERS = 100_000
BATCH = 10_000
PASSWORD = "a long enough password"


def test_they_work_on_every_node_and_outlast_a_restart_and_zookeeper_s_loss(tmp_path):
    names = [f"person{number:06}" for number in range(USERS)]
    with running_cluster(tmp_path / "home", 2, "session-timeout-ms = 4000\n") as cluster:
        api, tokens = Routes(cluster), []
        for first in range(0, USERS, BATCH):
            tokens += api.post("/user-batches", names=names[first : first + BATCH])
        assert [token["user"] for token in tokens] == names
        revoked, removed, owner = tokens[1], tokens[2], tokens[-1]
        api.send("DELETE", f"/tokens/{revoked['id']}")
        api.send("DELETE", f"/users/{removed['user']}")
        api.put(f"/users/{owner['user']}/password", password=PASSWORD)
        cluster.run("project", "create", "last", "--owner", owner["user"])
        expected = ["admin", *names[:2], *names[3:]]

        def check():
            api = Routes(cluster)
            for token in tokens[::997]:
                assert statuses(api, token["secret"]) == {200}
            assert statuses(api, revoked["secret"]) == statuses(api, removed["secret"]) == {401}
            listed = api.send("GET", "/users", url=api.urls[1])
            assert [user["name"] for user in listed] == expected
            session = sign_in(api.urls[0], owner["user"], PASSWORD)
            me = User(cluster, owner["user"], session["secret"]).json("whoami")
            assert me["projects"] == [{"name": "last", "role": "owner"}]

        check()
        page = api.send("GET", "/users?prefix=person05&after=person050007&limit=2")
        assert [user["name"] for user in page] == ["person050008", "person050009"]

        cluster.wait_for_saved_rings()
        cluster.run("down")
        cluster.run("up")
        check()

        cluster.run("down")
        shutil.rmtree(cluster.home / "zookeeper/data")
        cluster.run("up", status=1)
        cluster.run("recover")
        check()
