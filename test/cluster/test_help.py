"""Every command's --help has an example, and each example runs."""

import os
import re
import shutil
import subprocess

import pytest

from harness import HH, NODE, ROOT, Cluster, free_ports, running_cluster, wait_until

# An order in which each example finds what it needs.
ORDER = """
    up, publish, scan, sql, sql-url, spark-conf, console, ls, describe, parts, history, meta set,
    meta get, search, delete, changes, alter, compact, rollback, drop, undrop, reshard, vacuum,
    files put, files get, files ls, job create, job run, job ls, job history, job logs, job stop,
    job drop, notebook start, notebook stop, files rm, peer add, peer ls, peer import, peer remove,
    whoami, user add, user password, login, logout, user totp, user ls, token create, token ls,
    token revoke, token rotate, project create, project ls, project show, project quota,
    project add-member, project remove-member, share, topic create, topic ls, topic schema,
    topic config, topic share, topic unshare, ingest create, ingest ls, ingest pause, ingest resume,
    ingest drop, topic drop, unshare, project remove, user set, user remove, audit, export, import,
    replicate, sources, backup, restore, demote, promote, events, rename, node stop, node start,
    node add, node remove, status, fsck, recover, tls init, completion, down
"""


def help_of(command):
    result = subprocess.run([HH, *command.split(), "--help"], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def examples_of(command):
    return help_of(command).partition("\nExample:\n")[2].strip().split("\n  ")


def commands_under(family=""):
    sections = help_of(family).split("\n\n")
    others = ("Options", "Positionals", "Environment", "Example", "Layout", "Commit", "Input")
    lists = [text for text in sections[1:] if not text.startswith(others)]
    names = [f"{family} {name}".strip() for name in re.findall(r"(?m)^  (\w\S*)", "\n".join(lists))]
    return [each for name in names for each in commands_under(name)] if names else [family]


def test_every_command_has_an_example_that_runs(tmp_path):
    order = [" ".join(command.split()) for command in ORDER.split(",")]
    assert sorted(order) == sorted(commands_under())

    local = Cluster(tmp_path / "home")
    environment = local.env | {"PATH": f"{HH.parent}:{os.environ['PATH']}"}
    shutil.copy(ROOT / "examples/sales.csv", tmp_path)
    (tmp_path / "july").mkdir()
    (tmp_path / "report.py").write_text("print('done')\n")
    with (
        running_cluster(tmp_path / "standby", nodes=2) as standby,
        running_cluster(tmp_path / "other", nodes=2) as other,
    ):
        other.run("publish", "weather", tmp_path / "sales.csv")
        other.run("share", "weather", "--public")
        (tmp_path / "standby.token").write_text(standby.token)
        stand_ins = {"https://standby:7421": standby.nodes()["node1"]["url"]}
        stand_ins["https://partner:7421"] = other.nodes()["node1"]["url"]
        stand_ins["hh restore"] = f"HH_HOME={other.home} hh restore"
        try:
            for command in order:
                if command == "token revoke":
                    stand_ins["3f9a0c5e7b21d846"] = local.json("token", "create")["id"]
                if command == "restore":
                    other.run("drop", "weather")
                for line in examples_of(command):
                    assert f"hh {command}" in line
                    if "july/" in line:
                        local.run("scan", "sales", "--output", tmp_path / "july/1.parquet")
                    for shown, real in stand_ins.items():
                        line = line.replace(shown, real)
                    assert re.findall(r"https?://(?!127.0.0.1:)", line) == []
                    result = subprocess.run(
                        ["bash", "-c", line],
                        cwd=tmp_path,
                        env=environment,
                        capture_output=True,
                        input=b"a long password\n",
                    )
                    assert result.returncode == 0, (line, result.stderr)
        finally:
            local.run("down")
        copied = {f"default.{name}" for name in ("sales", "restored", "clicks", "weather")}
        assert set(standby.tables()) == set(other.tables()) == copied


def test_a_family_and_hh_itself_show_examples_of_their_commands():
    assert examples_of("node") == [
        line for name in commands_under("node") for line in examples_of(name)
    ]
    assert [line.split()[1] for line in examples_of("")] == ["up", "publish", "scan"]


@pytest.mark.parametrize("command", ["", "scan", "node add", "sql"])
def test_help_is_also_a_word(cluster, command):
    assert cluster.run("help", *command.split()).stdout.decode() == help_of(command)


@pytest.mark.parametrize("command", ["sql", "spark-conf"])
def test_python_takes_the_flags_that_the_help_lists(cluster, command):
    flags = re.findall(r"(?m)^  (--[\w-]+)(?: (\S+))?", help_of(command))
    assert flags
    for flag, form in flags:
        words = [flag, form.partition("|")[0]] if form else [flag]
        refused = cluster.run(command, *words, "--unknown", status=2)
        assert "unrecognized arguments: --unknown\n" in refused.stderr


def test_the_nodes_example_runs(cluster, tmp_path):
    text = subprocess.run([NODE, "--help"], capture_output=True, text=True).stdout
    example, _, advice = text.partition("Example:")[2].partition("For a new cluster")
    words = example.replace("\\", "").split()
    assert words[0] == "hh-actor-node" and "--found" in advice
    words[words.index("localhost:2181")] = cluster.settings("node1")["zookeeper"]
    frames, http = (f"127.0.0.1:{port}" for port in free_ports(2))
    words += ["--zookeeper-root", "/example", "--listen", frames, "--http-listen", http]
    for name in ("secret", "token"):
        shutil.copy(cluster.home / name, tmp_path)
    subprocess.run([NODE, *words[1:], "--found"], cwd=tmp_path, capture_output=True, check=True)
    with subprocess.Popen([NODE, *words[1:]], cwd=tmp_path, stderr=subprocess.DEVNULL) as node:
        try:
            wait_until((tmp_path / "data/identity").exists, "it has joined")
            own = {"HH_URL": f"http://{http}", "HH_TOKEN": cluster.token}
            status = cluster.json("status", "--wait", 30, env=own)
        finally:
            node.terminate()
    assert [each["name"] for each in status["nodes"]] == ["db1"]
