"""What a job on a real node can and cannot reach. The cluster has TLS."""

import json
import socket

import pytest

from harness import running_cluster
from job_runs import Member
from runners import processes_with
from teams import add_team


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    settings = 'job-memory = "512MiB"\njob-disk = "32MiB"\n'
    with running_cluster(tmp_path_factory.mktemp("confined"), 2, settings, tls=True) as running:
        yield running


@pytest.fixture(scope="module")
def member(cluster):
    return Member(add_team(cluster))


@pytest.fixture(scope="module")
def neighbour(cluster):
    """Of another project, with a table, and a job that is running and listens on `port`."""
    other = Member(add_team(cluster))
    other.publish("orders")
    script = """
        import os, socket, time, hippos
        server = socket.create_server(("127.0.0.1", 0))
        for folder in (".", "/tmp", "/dev/shm", os.environ["HOME"]):
            open(f"{folder}/neighbours", "w").close()
        hippos.connect().files.write("Resources/token", os.environ["HH_TOKEN"])
        print(server.getsockname()[1], "listening")
        time.sleep(600)
    """
    other.job = other.add_job(script)
    other.run("job", "run", other.job)
    other.wait_for_output(other.job, "listening")
    other.port = int(other.job_log(other.job).split()[0])
    other.run_token = other.project_files.read("Resources/token").decode()
    return other


def test_a_job_sees_no_file_of_a_node_or_of_another_job(cluster, member, neighbour):
    theirs = [path for path in cluster.home.rglob("*") if path.is_file()]
    names = {path.name for path in theirs}
    assert {"secret", "token", "node.toml", "127.0.0.1.key", "neighbours"} <= names
    assert any(name.endswith(".parquet") for name in names)
    script = """
        import os, sys
        print([path for path in sys.argv[1:] if os.path.lexists(path)])
        print([folder for folder in (".", "/tmp", "/dev/shm", os.environ["HOME"], "/run")
               for _, _, names in os.walk(folder) if {"neighbours", "secret"} & set(names)])
        print(sorted(os.listdir("/run/hippos")))
    """
    assert member.output_of(script, cluster.home).splitlines() == ["[]", "[]", "['bin', 'ca.pem']"]


def test_a_job_sees_no_other_process_and_no_token_is_on_a_command_line(member, neighbour):
    script = "import os\nprint(sorted(name for name in os.listdir('/proc') if name.isdigit()))"
    assert member.output_of(script) == "['1', '2']\n"
    assert processes_with(f"{neighbour.job}.py")
    assert processes_with(neighbour.run_token) == []


def test_a_job_reaches_the_nodes_but_not_zookeeper_or_other_ports(cluster, member, neighbour):
    script = """
        import socket, sys, hippos
        for port in sys.argv[1:]:
            with socket.socket() as probe:
                print("open" if probe.connect_ex(("127.0.0.1", int(port))) == 0 else "closed")
        db = hippos.connect()
        open("rows.csv", "w").write("id\\n1\\n2\\n")
        db.publish("over_tls", "rows.csv", shard_by="id")
        print(db.sql("select sum(id) from over_tls").fetchone()[0])
    """
    nodes = [node["url"].rpartition(":")[2] for node in cluster.nodes().values()]
    zookeeper = cluster.settings("node1")["zookeeper"].rpartition(":")[2]
    with socket.create_server(("127.0.0.1", 0)) as other:
        ports = [*nodes, zookeeper, neighbour.port, other.getsockname()[1]]
        found = member.output_of(script, *ports).split()
    assert found == ["open", "open", "closed", "closed", "closed", "3"]


def test_a_runs_token_is_for_its_project_alone(cluster, neighbour):
    """Even though its user is an administrator, and owns the other project too."""
    team = add_team(cluster, neighbour)
    cluster.run("user", "set", neighbour.name, "--admin", "on")
    script = """
        import json, os, subprocess, sys
        def status(*command, project=os.environ["HH_PROJECT"]):
            env = os.environ | {"HH_PROJECT": project}
            return subprocess.run(["hh", *command], env=env, capture_output=True).returncode
        other, job = sys.argv[1:]
        print(json.dumps({
            "own files": status("files", "ls"),
            "files": status("files", "get", "Resources/token", "copy", project=other),
            "table": status("scan", f"{other}.orders"),
            "table, from there": status("scan", "orders", project=other),
            "sql": status("sql", f"from {other}.orders"),
            "logs": status("job", "logs", job, project=other),
            "stop": status("job", "stop", job, project=other),
            "notebook": status("notebook", "start", project=other),
            "new token": status("token", "create"),
            "new user": status("user", "add", "intruder"),
        }))
    """
    statuses = json.loads(Member(team).output_of(script, neighbour.project, neighbour.job))
    assert statuses == dict.fromkeys(statuses, 1) | {"own files": 0}


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        ("kept = b'x' * (600 << 20)", "512 MiB of memory"),
        ("for name in 'abc': open(name, 'wb').write(bytes(16 << 20))", "32 MiB of disk"),
    ],
    ids=["memory", "disk"],
)
def test_the_nodes_limits_end_a_job(member, script, fault):
    job = member.add_job(f"import time\n{script}\ntime.sleep(600)")
    assert fault in member.run("job", "run", job, "--wait", status=1).stderr
    assert fault in member.history(job)[0]["fault"]
