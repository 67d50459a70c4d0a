"""What a later release has stored is refused, and never taken for damage and replaced."""

import hashlib
import json
import socket
import struct
from contextlib import contextmanager

import pytest
from forgeries import (
    ACCESS,
    CATALOG,
    HEADER,
    NEWER,
    assert_says_newer,
    newer,
    newer_part,
    opened,
    resealed,
    with_unknown_choice,
)
from kazoo.client import KazooClient
from records import RELEASES

from frames import derived_secret
from harness import NODE, TIMEOUT_S, Cluster, wait_until

RECORD = RELEASES[0]  # Its directory is one record, in which a role or a quota can be forged.
TABLE_IDS = {
    answer["json"]["name"]: answer["json"]["id"]
    for answer in RECORD.facts["answers"]
    if answer["command"].startswith("describe ")
}
VACUUMED = f"tables/{TABLE_IDS['default.vacuumed']}"


def contents(paths):
    return {path: path.read_bytes() for path in paths if path.is_file() and path.name != "lock"}


def run_node(cluster, *flags):
    """For a node that must exit by itself with 1. Gives what it printed."""
    with cluster.start(*flags, program=NODE) as node:
        output = b"".join(node.communicate(timeout=TIMEOUT_S)).decode()
    assert node.returncode == 1, output
    return output


@pytest.mark.parametrize(
    "pattern",
    [
        "identity",
        "ring",
        "directory",
        "audit/changes/*",
        "audit/refusals/*",
        f"{VACUUMED}/commits/*",
        f"{VACUUMED}/manifests/*",
        f"{VACUUMED}/checkpoints/*",
    ],
    ids=lambda pattern: pattern.removeprefix(VACUUMED),
)
def test_a_node_does_not_touch_a_folder_with_a_newer_file(tmp_path, pattern):
    home = RECORD.unpack("home", tmp_path)
    path = min(home.glob(f"node[123]/data/{pattern}"))
    path.write_bytes(newer(path.read_bytes()))
    data = home.joinpath(*path.relative_to(home).parts[:2])
    (data / "scratch/unfinished").write_text("of the later release")
    before = contents(data.rglob("*"))
    with socket.create_server(("127.0.0.1", 0)) as no_zookeeper:
        flags = ["--name", data.parent.name, "--data-dir", data, "--secret-file", home / "secret"]
        flags += ["--listen", "127.0.0.1:0", "--http-listen", "127.0.0.1:0"]
        flags += ["--zookeeper", f"127.0.0.1:{no_zookeeper.getsockname()[1]}"]
        for mode in ([], ["--recover"]):
            output = run_node(Cluster(home), *flags, *mode)
            assert_says_newer(output)
            assert str(path) in output
    assert contents(data.rglob("*")) == before


def files_of(cluster, table, pattern, nodes="node[123]"):
    return sorted(cluster.files(f"{nodes}/data/tables/{TABLE_IDS[table]}/{pattern}"))


def give_newer_parts(cluster, table):
    """To a table of one version, with the checksums that lead to them."""
    manifests = files_of(cluster, table, "manifests/*")
    manifest = opened(manifests[0].read_bytes(), CATALOG.Manifest)
    for part in manifest.added:
        name = f"{part.id.high:016x}{part.id.low:016x}.parquet"
        for path in files_of(cluster, table, f"parts/*/{name}"):
            content, part.tailCrc = newer_part(path.read_bytes(), part.tailOffset)
            path.write_bytes(content)
    envelope = resealed(manifest)
    for path in manifests:
        path.write_bytes(envelope)
    for path in files_of(cluster, table, "commits/*"):
        commit = opened(path.read_bytes(), CATALOG.Commit)
        [commit.manifestCrc] = struct.unpack_from("<I", envelope, HEADER.size)
        path.write_bytes(resealed(commit))


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """Its nodes scrub each second, and the parts of shop.private are newer."""
    with RECORD.stopped_cluster(tmp_path_factory.mktemp("home")) as cluster:
        give_newer_parts(cluster, "shop.private")
        for path in cluster.files("*/node.toml"):
            path.write_text(path.read_text() + "scrub-interval-s = 1\n")
        cluster.run("up")
        yield cluster


@contextmanager
def forged(paths, forge):
    """Checks that the forgeries are still there at the end."""
    originals = contents(paths)
    assert originals
    forgeries = {path: forge(content) for path, content in originals.items()}

    def write(files):
        # In one step, or the scrub might find half a file.
        for path, content in files.items():
            path.with_name("draft").write_bytes(content)
            path.with_name("draft").replace(path)

    write(forgeries)
    try:
        yield
        assert contents(paths) == forgeries
    finally:
        write(originals)


def test_a_newer_part_is_neither_read_nor_repaired(running):
    before = contents(files_of(running, "shop.private", "parts/*/*"))
    for command in ("scan", "compact --all"):
        assert_says_newer(running.run(*command.split(), "shop.private", status=1).stderr)
    assert_says_newer(running.run("export", "shop.private", running.home / "out", status=1).stderr)
    report = running.json("fsck", "--repair", status=1)
    assert len(report["faults"]) == len(before) > 0
    for fault in report["faults"]:
        assert_says_newer(fault["message"])
    assert report["under_replicated"] == 0
    running.run("vacuum", "shop.private", "--retain", 0)
    assert contents(files_of(running, "shop.private", "parts/*/*")) == before


def first_column_type(manifest, kind):

    manifest.layout.columns[0].type.kind = kind


def change(commit, kind):
    commit.change = kind


def role(commit, kind):
    commit.origin.role = kind


def unknown(*how):
    return lambda envelope: with_unknown_choice(envelope, *how)


FILES = {
    "commit": ("default.alike", "commits", newer),
    "manifest": ("default.alike", "manifests", newer),
    "checkpoint": ("default.vacuumed", "checkpoints", newer),
    "change": ("default.alike", "commits", unknown(CATALOG.Commit, change, "create", "drop")),
    "role": ("default.alike", "commits", unknown(CATALOG.Commit, role, "primary", "replica")),
    "type": (
        "default.alike",
        "manifests",
        unknown(CATALOG.Manifest, first_column_type, "int32", "int64"),
    ),
}


def metadata_faults(cluster):
    report = cluster.json("fsck", "--repair", status=1)
    return [fault for fault in report["faults"] if "shop.private" not in fault["message"]]


@pytest.mark.parametrize("what", FILES)
def test_newer_metadata_is_not_mended_from_other_nodes(running, what):
    table, folder, forge = FILES[what]
    with forged(files_of(running, table, f"{folder}/*", "node1"), forge):
        [fault] = metadata_faults(running)
        assert fault["node"] == "node1"
        assert_says_newer(fault["message"])


def test_a_node_that_is_offered_only_newer_metadata_says_so(running):
    with forged(files_of(running, "default.alike", "manifests/*", "node[23]"), newer):
        [lost] = files_of(running, "default.alike", "manifests/*", "node1")
        lost.unlink()
        [fault] = [each for each in metadata_faults(running) if each["node"] == "node1"]
        assert_says_newer(fault["message"])
    wait_until(lost.exists, "it has been fetched")


def test_a_version_that_damage_has_raised_is_mended(running):
    [path] = files_of(running, "default.skewed", "manifests/*", "node3")
    sound = path.read_bytes()
    running.run("node", "stop", "node3")
    path.write_bytes(newer(sound)[: HEADER.size] + sound[HEADER.size :])
    running.run("node", "start", "node3")
    wait_until(lambda: path.read_bytes() == sound, "it has been fetched")


@pytest.fixture(scope="module")
def zookeeper(running):
    login = ("digest", f"hh:{derived_secret(running, 'zookeeper')}")
    client = KazooClient(
        f"{running.settings('node1')['zookeeper']}/hungry-hippos", auth_data=[login]
    )
    client.start()
    yield client
    client.stop()
    client.close()


@contextmanager
def forged_records(zookeeper, path, forge):
    """That record, or all those in it."""
    paths = [f"{path}/{child}" for child in zookeeper.get_children(path)] or [path]
    originals = {each: zookeeper.get(each)[0] for each in paths}
    forgeries = {each: forge(record) for each, record in originals.items()}
    for each, record in forgeries.items():
        zookeeper.set(each, record)
    try:
        yield
        assert {each: zookeeper.get(each)[0] for each in paths} == forgeries
    finally:
        for each, record in originals.items():
            zookeeper.set(each, record)


def member_role(directory, kind):
    directory.projects[0].members[0].role = kind


def quota(directory, kind):
    choice = directory.projects[0].quota
    choice.bytes = 0
    if kind == "none":
        choice.none = None


RECORDS = {
    "cluster": ("/cluster", newer, "drop alike"),
    "ring": ("/ring", newer, "node remove node3"),
    "directory": ("/directory", newer, "user add another"),
    "role": (
        "/directory",
        unknown(ACCESS.Directory, member_role, "owner", "scientist"),
        "user add x",
    ),
    "quota": ("/directory", unknown(ACCESS.Directory, quota, "none", "bytes"), "user add x"),
    "names": ("/names", newer, "rename alike other"),
    "heads": ("/tables", newer, "vacuum --retain 0"),
    "events": ("/events", newer, "events"),
    "sources": ("/sources", newer, "sources mirror"),
}


@pytest.mark.parametrize("what", RECORDS)
def test_a_newer_record_in_zookeeper_is_refused(running, zookeeper, what):
    path, forge, command = RECORDS[what]
    parts = running.files()
    with forged_records(zookeeper, path, forge):
        assert_says_newer(running.run(*command.split(), status=1).stderr)
    assert running.files() == parts


def test_neither_a_start_nor_recovery_replaces_newer_records(running, zookeeper):
    flags = ["--config", running.home / "node1/node.toml"]
    try:
        for node in ("node1", "node2", "node3"):
            running.run("node", "stop", node)
        for path in ("/cluster", "/ring"):
            with forged_records(zookeeper, path, newer):
                assert_says_newer(run_node(running, *flags))
        for path in ("/cluster", "/ring", "/directory", "/names", "/tables", "/events"):
            with forged_records(zookeeper, path, newer):
                assert_says_newer(run_node(running, *flags, "--recover"))
    finally:
        running.run("up")


def with_newer_image(image, _folder):
    image["format"] = NEWER


def with_newer_part(image, folder):
    part = image["parts"][0]
    path = folder / f"parts/{part['id']}.parquet"
    content, part["tail_crc"] = newer_part(path.read_bytes(), part["tail_offset"])
    path.write_bytes(content)


@pytest.mark.parametrize("forge", [with_newer_image, with_newer_part])
def test_a_newer_export_is_refused(running, tmp_path, forge):
    folder = RECORD.unpack("exports", tmp_path) / "changed"
    image = json.loads((folder / "table.json").read_text())
    forge(image, folder)
    (folder / "table.json").write_text(json.dumps(image))
    sums = [
        f"{hashlib.sha256(content).hexdigest()}  {path.relative_to(folder)}\n"
        for path, content in contents([folder / "table.json", *folder.glob("parts/*")]).items()
    ]
    (folder / "SHA256SUMS").write_text("".join(sums))
    assert_says_newer(running.run("import", "imported", folder, status=1).stderr)
    assert "default.imported" not in running.tables()
