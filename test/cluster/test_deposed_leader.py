"""ZooKeeper's leader is cut off from its followers, and goes on believing that it leads."""

import functools

from by_hand import hand_made_cluster
from harness import wait_until
from proxies import Links
from routes import RefusedError, at_once
from teams import ROWS, add_team

LOOKUP = '{"where": "id = 1", "with_rows": true}'


def answers_to(reads):
    """The result of each, or the code of its refusal. That can take seconds, so they overlap."""

    def answer(read):
        try:
            return read()
        except RefusedError as error:
            return error.code

    return dict(zip(reads, at_once(answer, reads.values()), strict=True))


def test_a_node_on_the_old_leader_never_answers_without_an_acknowledged_commit(tmp_path):
    with Links() as links, hand_made_cluster(tmp_path / "home") as cluster:
        cluster.add_zookeepers(3, sync_limit=240, route=links.route)  # It waits two minutes.
        wait_until(lambda: all(map(cluster.mode, cluster.zookeepers)), "the ensemble serves", 60)
        deposed = cluster.leader()
        followers = [name for name in cluster.zookeepers if name != deposed]
        for name, servers in (("node1", followers), ("node2", followers), ("node3", [deposed])):
            address = cluster.zookeeper_address(*servers)
            cluster.add_node(name, zookeeper=address, session_timeout_ms=10_000)
        cluster.wait_for_nodes()
        team, stale = add_team(cluster), cluster.urls["node3"]
        api, table = team.owner.api, team.table
        team.owner.publish(table, "--shard-by", "id")
        revoked = team.owner.with_new_token()
        send = functools.partial(api.send, url=stale)
        before = api.last_event()
        found_before = len(send("POST", f"/tables/{table}/plan", LOOKUP))
        # Each gives whether its answer is up to date.
        reads = {
            "describe": lambda: send("GET", f"/tables/{table}")["rows"] == 20,
            "list": lambda: send("GET", "/tables")[0]["rows"] == 20,
            "history": lambda: len(send("GET", f"/tables/{table}/history")) == 2,
            "plan": lambda: send("POST", f"/tables/{table}/plan", "{}")["version"] == 2,
            "lookup": lambda: len(send("POST", f"/tables/{table}/plan", LOOKUP)) > found_before,
            "image": lambda: send("GET", f"/tables/{table}/image")["image"]["rows"] == 20,
            "events": lambda: send("GET", "/events?limit=1")["last"] > before,
            "state": lambda: send("GET", f"/projects/{team.name}/state")["event"] > before,
        }
        assert set(answers_to(reads).values()) == {False}
        assert revoked.api.send("GET", "/tables", url=stale)
        reads["revoked token"] = lambda: not revoked.api.send("GET", "/tables", url=stale)
        # All but the commit comes first, so that the reads follow the cut as closely as they can.
        transaction = api.open(table)
        attempt = api.attempt(transaction, ROWS)

        links.isolate(deposed)
        wait_until(lambda: cluster.leader(followers), "the followers have elected another")
        wait_until(lambda: cluster.is_ready("node1"), "node1 has found them")
        assert api.post(f"{transaction}/commit", attempts=[attempt])["version"] == 2
        team.owner.run("token", "revoke", revoked.token_id)

        answers = answers_to(reads)
        assert cluster.mode(deposed) == "leader", "it noticed too soon to show anything"
        assert [route for route, fresh in answers.items() if fresh is False] == []
        assert set(answers.values()) <= {True, "unavailable", "unauthenticated"}

        links.heal()
        cluster.wait_for_nodes()
        answers = answers_to(reads)
        assert answers.pop("revoked token") == "unauthenticated"
        assert set(answers.values()) == {True}
