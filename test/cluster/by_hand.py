"""Clusters set up as the manual says, with no `hh up`."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager, nullcontext, suppress

import hippos
from harness import NODE, TIMEOUT_S, Cluster, free_ports, wait_until
from routes import get, metrics

JARS = "/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar"
JAVA = ["java", "-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", JARS]
ZOOKEEPER = """dataDir=./data
clientPortAddress={host}
clientPort={port}
tickTime=500
initLimit=20
syncLimit={sync_limit}
preAllocSize=1024
admin.enableServer=false
4lw.commands.whitelist=srvr
"""


class HandMadeCluster(Cluster):
    """Each process has a name, and a folder of that name. `environments` adds to its variables."""

    def __init__(self, home):
        super().__init__(home)
        self.commands, self.processes, self.zookeepers, self.urls = {}, {}, {}, {}
        self.environments, self.namespaces, self.log_starts = {}, {}, {}
        home.mkdir(exist_ok=True)
        for name in ("secret", "token"):
            (home / name).write_text(secrets.token_hex(32))
        self.env["HH_TOKEN"] = self.token

    def launch(self, name, *flags):
        assert name not in self.processes, f"{name} was launched already"
        env = os.environ | self.environments.get(name, {})
        place = self.namespaces[name].entered() if name in self.namespaces else nullcontext()
        with place, (self.home / name / "node.log").open("a") as log:
            self.log_starts[name] = log.tell()
            self.processes[name] = subprocess.Popen(
                [*self.commands[name], *flags],
                cwd=self.home / name,
                env=env,
                stdout=log,
                stderr=log,
            )

    def said(self, name):
        """Its log, since it was last launched."""
        return (self.home / name / "node.log").read_bytes()[self.log_starts[name] :].decode()

    def exit_status(self, name):
        """Waits for it to end by itself."""
        status = self.processes[name].wait(TIMEOUT_S // 2)
        del self.processes[name]
        return status

    def run_node(self, name, *flags):
        """Runs a node's program to its end. Gives the exit status, and what it said."""
        self.launch(name, *flags)
        return self.exit_status(name), self.said(name)

    def send_signal(self, how, *names):
        for name in names:
            self.processes[name].send_signal(how)

    def end(self, *names, how=signal.SIGKILL):
        self.send_signal(how, *names)
        for name in names:
            self.exit_status(name)

    def stop(self, *names):
        self.end(*names, how=signal.SIGTERM)

    @contextmanager
    def frozen(self, *names):
        self.send_signal(signal.SIGSTOP, *names)
        try:
            yield
        finally:
            self.send_signal(signal.SIGCONT, *names)

    def add_zookeepers(self, count, host="127.0.0.1", sync_limit=6, route=None):
        """`route(caller, called, address)` gives the address by which one reaches another's."""
        names, ports = [f"zookeeper{i}" for i in range(count)], free_ports(3 * count)

        def server_line(caller, i):
            quorum, election = (f"{host}:{ports[kind * count + i]}" for kind in (1, 2))
            if route and caller != names[i]:
                quorum, election = (route(caller, names[i], to) for to in (quorum, election))
            return f"server.{i}={quorum}:{election.split(':')[1]}\n"

        for i, name in enumerate(names):
            (self.home / name / "data").mkdir(parents=True)
            (self.home / name / "data/myid").write_text(str(i))
            config = ZOOKEEPER.format(host=host, port=ports[i], sync_limit=sync_limit)
            config += "".join(server_line(name, other) for other in range(count) if count > 1)
            (self.home / name / "zoo.cfg").write_text(config)
            main = "org.apache.zookeeper.server.quorum.QuorumPeerMain"
            self.commands[name] = [*JAVA, main, "./zoo.cfg"]
            self.zookeepers[name] = (host, ports[i])
        for name in names:
            self.launch(name)

    def zookeeper_address(self, *names):
        return ",".join("{}:{}".format(*self.zookeepers[name]) for name in names or self.zookeepers)

    def configure_node(self, name, namespace=None, **changes):
        """Gives its URL. `changes` are settings, with `_` for `-`."""
        if namespace:
            self.namespaces[name] = namespace
        host = namespace.host if namespace else "127.0.0.1"
        port, http_port = free_ports(2)
        settings = {
            "name": name,
            "data-dir": "data",
            "session-timeout-ms": 4000,
            "upkeep-interval-s": 0,  # Background compaction makes versions when it likes.
            "zookeeper": self.zookeeper_address(),
            "listen": f"{host}:{port}",
            "http-listen": f"{host}:{http_port}",
            "secret-file": "../secret",
            "admin-token-file": "../token",
            "allow-plaintext": bool(namespace),
        } | {key.replace("_", "-"): value for key, value in changes.items()}
        (self.home / name).mkdir(exist_ok=True)
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
        (self.home / name / "node.toml").write_text("".join(lines))
        self.commands[name] = [NODE, "--config", "node.toml"]
        return f"http://{host}:{http_port}"

    def add_node(self, name, namespace=None, **changes):
        """The first founds the cluster."""
        url = self.configure_node(name, namespace, **changes)
        if not self.urls:
            status, said = self.run_node(name, "--found")
            assert status == 0, said
        self.urls[name] = url
        self.env["HH_URL"] = ",".join(self.urls.values())
        self.launch(name)

    def assert_running(self):
        for name, process in self.processes.items():
            assert process.poll() is None, self.said(name)[-1000:]

    def probe(self, name, path):
        """The HTTP status, or None if it does not listen yet."""
        self.assert_running()
        with suppress(ConnectionError):
            return get(self.urls[name], path).status
        return None

    def is_ready(self, name):
        return self.probe(name, "/ready") == 200

    def live_nodes(self, name):
        """How many it knows to be up."""
        return metrics(self.urls[name], self.token).get("hh_live_nodes")

    def wait_for_nodes(self, *names):
        """Until they, or all, are ready and are seen to be up."""
        names = names or list(self.urls)

        def all_up():
            self.assert_running()
            status = self.run("status", "--json", status=None).stdout
            nodes = json.loads(status)["nodes"] if status else []
            return {node["name"] for node in nodes if node["state"] == "up"} >= set(names)

        wait_until(lambda: all(map(self.is_ready, names)), f"{names} are ready", 60)
        wait_until(all_up, f"{names} are up", 60)

    def only(self, name):
        """The environment of an `hh` that asks this node."""
        return {"HH_URL": self.urls[name]}

    def connect(self, **options):
        return hippos.connect(list(self.urls.values()), token=self.token, **options)

    def mode(self, name):
        """A ZooKeeper server's, if it serves: leader, follower or standalone."""
        with suppress(OSError), socket.create_connection(self.zookeepers[name], 5) as connection:
            connection.sendall(b"srvr")
            with connection.makefile() as reply:
                return reply.read().partition("Mode: ")[2].partition("\n")[0]
        return ""

    def leader(self, among=()):
        return next((z for z in among or self.zookeepers if self.mode(z) == "leader"), None)

    def back_up_zookeeper(self):
        """Of a running ZooKeeper, so that it holds the nodes' sessions."""
        return shutil.copytree(self.home / "zookeeper0/data", self.home / "backup")

    def replace_zookeeper(self, backup=None):
        """With an empty one, if there is no backup."""
        self.end("zookeeper0")
        data = self.home / "zookeeper0/data"
        shutil.rmtree(data)
        if backup:
            shutil.copytree(backup, data)
        self.launch("zookeeper0")
        wait_until(lambda: self.mode("zookeeper0"), "ZooKeeper serves")

    def move_zookeeper(self, host="127.0.0.1", port=None):
        """From its next launch. Gives the new address."""
        old, new = self.zookeepers["zookeeper0"], (host, port or free_ports(1)[0])
        config, lines = self.home / "zookeeper0/zoo.cfg", "clientPortAddress={}\nclientPort={}\n"
        config.write_text(config.read_text().replace(lines.format(*old), lines.format(*new)))
        self.zookeepers["zookeeper0"] = new
        return self.zookeeper_address()

    def recover(self, *flags):
        """As docs/guides/repair.md says."""
        self.end(*(name for name in self.urls if name in self.processes))
        results = [self.run_node(name, "--recover", *flags) for name in self.urls]
        assert [status for status, _ in results] == [3] * (len(results) - 1) + [0], results
        for name in self.urls:
            self.launch(name)
        self.wait_for_nodes()


@contextmanager
def hand_made_cluster(home):
    cluster = HandMadeCluster(home)
    try:
        yield cluster
    finally:
        cluster.end(*cluster.processes)


@contextmanager
def plain_cluster(home, nodes, environments=None, **changes):
    """One ZooKeeper server, and node1, node2 and so on."""
    with hand_made_cluster(home) as cluster:
        cluster.environments |= environments or {}
        cluster.add_zookeepers(1)
        for number in range(1, nodes + 1):
            cluster.add_node(f"node{number}", **changes)
        cluster.wait_for_nodes()
        cluster.wait_for_saved_rings()
        yield cluster


@contextmanager
def node_by_hand(cluster, name, *flags, then_up=True):
    """Runs a node of a local cluster with more flags, for the length of the block."""
    cluster.run("node", "stop", name)
    config = cluster.home / name / "node.toml"
    try:
        with cluster.start("--config", config, *flags, program=NODE) as node:
            try:
                yield node
            finally:
                node.terminate()
                node.wait(30)
    finally:
        if then_up:
            cluster.run("up")
