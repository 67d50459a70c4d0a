"""Writes the data half of a release's record, as records.py lays it out."""

import json
import socket
import tarfile
from contextlib import ExitStack
from pathlib import Path

from modelled_table import write_arrow
from records import NO_UPKEEP, recorded_ports
from scenario import Scenario

from harness import NODE, ROOT, running_cluster, wait_until

# Nothing can listen on port 0, so a node that starts from the record calls no stranger.
ADDRESSES = ("advertise", "http-advertise", "sql-advertise", "sql-listen")
NOWHERE = [f"--{flag}=127.0.0.1:0" for flag in ADDRESSES]
OF_THIS_RUN = [
    *("home/*/process", "home/*/founding", "home/*/*.log", "home/zookeeper/zoo.cfg"),
    *("kafka/process", "kafka/formatting", "kafka/*.log", "kafka/*.properties", "kafka/*.json"),
]


def record_data(folder, scratch):
    home = scratch / "home"
    home.mkdir()
    for name in ("secret", "token"):
        (home / name).write_text(f"the-public-{name}-of-a-recorded-cluster\n")
    with running_cluster(home, 4, NO_UPKEEP + "replaced-grace-s = 0\n", zones=2) as cluster:
        # `hh up` adds the other settings, which have this machine's paths.
        settings = {
            path: f'{NO_UPKEEP}zone = "{cluster.settings(path.parent.name)["zone"]}"\n'
            for path in home.glob("*/node.toml")
        }
        scenario = Scenario(cluster, scratch / "exports")
        scenario.play()
        wait_until(
            lambda: cluster.json("fsck")["copies_checked"] == len(cluster.files()),
            "the files that compactions have replaced are gone",
        )
        take_addresses_out_of_the_ring(cluster)
    for pattern in OF_THIS_RUN:
        for path in scratch.glob(pattern):
            path.unlink()
    for path, text in settings.items():
        path.write_text(text)

    for table in scenario.tables:
        for version in table.versions:
            path = scratch / "rows" / table.name / f"{version['version']}.arrow"
            write_arrow(path, version["rows"])
    folder.mkdir()
    (folder / "facts.json").write_text(as_lines(scenario.facts))
    for name in ("home", "kafka", "exports", "rows"):
        pack(scratch / name, folder / f"{name}.tar.xz")


def take_addresses_out_of_the_ring(cluster):
    nodes = list(cluster.nodes())
    addresses = [b"127.0.0.1:%d" % port for port in recorded_ports(cluster.home)]

    def no_ring_has_any():
        rings = [(cluster.home / node / "data/ring").read_bytes() for node in nodes]
        return not any(address in ring for ring in rings for address in addresses)

    for node in nodes:
        cluster.run("node", "stop", node)
    with ExitStack() as stack:
        for node in nodes:
            # They cannot reach each other now, so none may wait for the others.
            others = ",".join(set(nodes) - {node})
            flags = ["--config", cluster.home / node / "node.toml", "--without", others, *NOWHERE]
            process = stack.enter_context(cluster.start(*flags, program=NODE))
            stack.callback(process.communicate)
            stack.callback(process.terminate)
        wait_until(no_ring_has_any, "every node has saved the new ring", 60)


def as_lines(facts):
    """JSON with a line for each fact."""

    def section(value):
        if isinstance(value, list):
            return "[\n" + ",\n".join(f"  {json.dumps(item)}" for item in value) + "\n]"
        lines = [f"  {json.dumps(key)}: {json.dumps(item)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + "\n}"

    return (
        "{\n" + ",\n".join(f'"{name}": {section(each)}' for name, each in facts.items()) + "\n}\n"
    )


def pack(folder, archive):
    private = [str(folder.parent), str(ROOT), f"{Path.home()}/", f"{socket.gethostname()}:"]
    # A part's copies go side by side, where they compress to one.
    paths = sorted(folder.rglob("*"), key=lambda path: (path.is_file(), path.parts[-2:], path))
    with tarfile.open(archive, "w:xz", format=tarfile.GNU_FORMAT, preset=9) as tar:
        for path in paths:
            # Made afresh, as gettarinfo() would add the owner and the time.
            entry = tarfile.TarInfo(str(path.relative_to(folder)))
            if path.is_dir():
                entry.type, entry.mode = tarfile.DIRTYPE, 0o700
                tar.addfile(entry)
                continue
            content = path.read_bytes()
            assert not any(text.encode() in content for text in private), f"{path} names this host"
            entry.size, entry.mode = len(content), 0o600
            with path.open("rb") as file:
                tar.addfile(entry, file)
