"""Tab, in real shells."""

import os
import pty
import select
import subprocess
import time

import pytest

from harness import HH, Cluster

ODD_TABLE = "odd $(touch made) 'name"
SHELLS = {
    "bash": (["bash", "--norc"], "source <(hh completion bash)"),
    "zsh": (["zsh", "-f"], "autoload compinit; compinit -u -D; source <(hh completion zsh)"),
    "fish": (["fish", "--no-config", "--private"], "hh completion fish | source"),
}


@pytest.fixture(scope="module")
def tables(cluster, rows_csv):
    for table in ("completed", ODD_TABLE):
        cluster.run("publish", table, rows_csv)
    cluster.run("publish", "spaced", "-", stdin=b"Trip ID,Trip km\n1,2\n")
    cluster.run("publish", "single", "-", stdin=b"only\n1\n")


def choices(cluster, *words):
    lines = cluster.run("--complete", *words).stdout.decode().splitlines()
    return [line.partition("\t")[0] for line in lines]


@pytest.mark.usefixtures("tables")
@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["und"], ["undrop"]),
        (["node", "st"], ["stop", "start"]),
        (["node", "stop", ""], ["node1", "node2", "node3", "node4"]),
        (["publish", "t", "--sha"], ["--shard-by", "--sharding", "--shard-like"]),
        (["meta", "set", "t", "--if"], ["--if-version"]),
        (["token", "r"], ["revoke", "rotate"]),
        (["sql", "--format", "p"], ["parquet"]),
        (["scan", "--limit", "5", "complete"], ["completed"]),
        (["--project", "default", "describe", "default.complete"], ["default.completed"]),
        (["scan", "completed", "--columns", "id,n"], ["id,note"]),
        (["scan", "completed", "--where", ""], []),
        (["scan", "completed", ""], []),
        (["scan", "missing", "--columns", ""], []),
        (["share", "completed", "defa"], ["default"]),
        (["completion", ""], ["bash", "zsh", "fish"]),
    ],
)
def test_choices(cluster, words, expected):
    assert sorted(choices(cluster, *words)) == sorted(expected)


def test_it_is_quiet_with_no_cluster(tmp_path):
    result = Cluster(tmp_path).run("--complete", "scan", "")
    assert (result.stdout, result.stderr) == (b"", "")


@pytest.mark.usefixtures("tables")
@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_completes(cluster, tmp_path, shell):
    command, setup = SHELLS[shell]
    (tmp_path / "input.csv").write_text("a\n1\n")
    typed = [
        setup,
        "hh desc\todd\t--js\t> odd.out",
        "hh scan complete\t--limit 1 --format=js\t > rows.out",
        "hh publish unused inp\t--dry-r\t--json > dry.out",
        "hh scan spaced --columns Trip\\ km,Trip\\ I\t > spaced.out",
        "hh scan single --columns \t > single.out",
        "echo > done",
    ]
    environment = cluster.env | {"PATH": f"{HH.parent}:{os.environ['PATH']}", "TERM": "dumb"}
    keyboard, device = pty.openpty()
    streams = {"stdin": device, "stdout": device, "stderr": device}
    home = {"HOME": str(tmp_path)}
    with subprocess.Popen(
        ["setsid", "--ctty", *command], cwd=tmp_path, env=environment | home, **streams
    ) as process:
        shown = b""
        try:
            os.write(keyboard, "\n".join([*typed, ""]).encode())
            deadline = time.monotonic() + 60
            while not (tmp_path / "done").exists():
                assert time.monotonic() < deadline, shown
                if select.select([keyboard], [], [], 0.02)[0]:
                    shown += os.read(keyboard, 65536)
        finally:
            process.kill()
            os.close(keyboard)
            os.close(device)
    assert ODD_TABLE in (tmp_path / "odd.out").read_text(), shown
    assert (tmp_path / "rows.out").read_text().startswith('{"id":'), shown
    assert "default.unused" in (tmp_path / "dry.out").read_text(), shown
    assert (tmp_path / "spaced.out").read_text() == "Trip km,Trip ID\n2,1\n", shown
    assert (tmp_path / "single.out").read_text() == "only\n1\n", shown
    assert "default.unused" not in cluster.tables()
    assert not (tmp_path / "made").exists()
