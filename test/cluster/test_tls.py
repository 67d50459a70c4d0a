"""TLS between nodes and for clients, and who is turned away."""

import shutil
import socket
import ssl
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from frames import Link, node_greeting
from harness import (
    NODE,
    Cluster,
    assert_ids,
    assert_placed,
    free_ports,
    running_cluster,
    wait_until,
)
from routes import RefusedError, Routes, get
from teams import CSV


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("tls") / "home", 3, tls=True) as cluster:
        cluster.ca_file = Path(cluster.settings("node1")["tls-ca-file"])
        cluster.api = Routes(cluster, cluster.ca_file)
        yield cluster


@pytest.fixture(scope="module")
def foreign(secure, tmp_path_factory):
    """Another CA, with certificates for this machine and for another."""
    folder = tmp_path_factory.mktemp("foreign") / "certs"
    secure.run("tls", "init", folder, "localhost,127.0.0.1", "elsewhere")
    return folder


def context(ca_file, certificate=None):
    made = ssl.create_default_context(cafile=ca_file)
    made.verify_flags |= ssl.VERIFY_X509_STRICT
    if certificate:
        made.load_cert_chain(certificate, Path(certificate).with_suffix(".key"))
    return made


def test_init_keeps_its_ca_and_its_keys_private(secure, foreign):
    before = {path.name: path.read_bytes() for path in foreign.iterdir()}
    names = ("ca", "localhost", "elsewhere")
    assert set(before) == {f"{name}.{kind}" for name in names for kind in ("pem", "key")}
    secure.run("tls", "init", foreign, "elsewhere", "--days", 2)
    changed = {path.name for path in foreign.iterdir() if path.read_bytes() != before[path.name]}
    assert "elsewhere.pem" in changed and changed <= {"elsewhere.pem", "elsewhere.key"}
    keys = [*foreign.glob("*.key"), Path(secure.settings("node1")["tls-key-file"])]
    assert {stat.S_IMODE(key.stat().st_mode) for key in keys} == {0o600}
    for name in ("../outside", "ca"):
        assert secure.run("tls", "init", foreign, name, status=None).returncode in (1, 2)
    assert (foreign / "ca.key").read_bytes() == before["ca.key"]


def test_publish_scan_upload_and_repair(secure, large_csv):
    assert all(url.startswith("https://") for url in secure.api.urls)
    secure.run("publish", "t", large_csv, "--shard-by", "a,b")
    assert secure.sql("select count(id) from t") == [(5000,)]
    with secure.api.reply_to("POST", "/tables/uploaded/upload", CSV, None) as reply:
        assert b'"result"' in reply.read()
    for path in secure.files("node2/data/**/*.parquet"):
        path.unlink()
    assert_ids(secure.scan("t"), 5000)
    secure.run("fsck", "--repair")
    assert_ids(assert_placed(secure, "t"), 5000)


def test_a_client_elsewhere_needs_the_right_ca(secure, foreign, tmp_path):
    remote = Cluster(tmp_path / "none")
    remote.env |= {"HH_URL": secure.api.urls[0], "HH_TOKEN": secure.token}
    for env in ({}, {"HH_CA_FILE": str(foreign / "ca.pem")}):
        assert "certificate" in remote.run("ls", env=env, status=1).stderr
    remote.env["HH_CA_FILE"] = str(secure.ca_file)
    remote.run("publish", "remote", "-", stdin=CSV)
    assert_ids(remote.scan("remote"), 10)


@pytest.mark.parametrize("port", ["listen", "http-listen"])
def test_both_ports_speak_only_tls_1_3(secure, port):
    host, number = secure.settings("node1")[port].split(":")

    def shake_hands(version):
        client = context(secure.ca_file)
        client.maximum_version = version
        with (
            socket.create_connection((host, int(number)), timeout=30) as plain,
            client.wrap_socket(plain, server_hostname=host) as connection,
        ):
            return connection.version()

    assert shake_hands(ssl.TLSVersion.TLSv1_3) == "TLSv1.3"
    with pytest.raises((ssl.SSLError, ConnectionError)):
        shake_hands(ssl.TLSVersion.TLSv1_2)


def test_plaintext_is_not_served(secure):
    with pytest.raises(ConnectionError), Link(secure.settings("node1")["listen"]) as link:
        link.call("Hello", role="user", credential=secure.token)
    reply = get(secure.api.urls[0].replace("https", "http"), "/health")
    assert reply.status == 400 and "https://" in reply.text


def test_a_node_needs_a_certificate_of_the_ca_as_well_as_the_secret(secure, foreign):
    address, own = secure.settings("node1")["listen"], secure.settings("node2")["tls-cert-file"]
    with Link(address, context(secure.ca_file)) as link:
        link.call("Hello", role="user", credential=secure.token)
        members = link.call("Describe", table="default.none")["ring"]["members"]
    greeting = node_greeting(secure, next(m["id"] for m in members if m["name"] == "node1"))

    def ping(certificate, **changes):
        with Link(address, context(secure.ca_file, certificate)) as link:
            link.call("Hello", **greeting | changes)
            return link.call("Ping")

    assert ping(own)["cores"] > 0
    with pytest.raises(RefusedError, match=r"unauthenticated.*certificate"):
        ping(None)
    with pytest.raises(RefusedError, match="unauthenticated"):
        ping(own, credential="0" * 64)
    with pytest.raises((RefusedError, ssl.SSLError, ConnectionError)):
        ping(foreign / "localhost.pem")


@contextmanager
def mock_server(certificate, port=0):
    """It shows this certificate, or with none speaks plaintext. Gives its port, and the future of
    what its first client tells it."""

    def listen(listener):
        with listener, listener.accept()[0] as connection, suppress(OSError):
            if not certificate:
                connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
                return connection.recv(65536)
            server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            server.load_cert_chain(certificate, certificate.with_suffix(".key"))
            with server.wrap_socket(connection, server_side=True) as secured:
                return secured.recv(65536)
        return b""

    with socket.create_server(("127.0.0.1", port)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(30)
        yield listener.getsockname()[1], pool.submit(listen, listener)


@pytest.mark.parametrize("name", ["localhost", "elsewhere", None])
def test_a_token_goes_only_to_the_host_that_was_dialled(foreign, tmp_path, name):
    env = {"HH_TOKEN": "precious", "HH_CA_FILE": str(foreign / "ca.pem")}
    with mock_server(name and foreign / f"{name}.pem") as (port, received):
        Cluster(tmp_path).run("ls", env=env | {"HH_URL": f"https://127.0.0.1:{port}"}, status=1)
        assert (b"precious" in received.result()) == (name == "localhost")


@pytest.fixture(scope="module")
def misnamed(secure, tmp_path_factory):
    """A certificate of the cluster's CA, for another host."""
    folder = tmp_path_factory.mktemp("misnamed")
    for name in ("ca.pem", "ca.key"):
        shutil.copy(secure.ca_file.with_name(name), folder)
    secure.run("tls", "init", folder, "elsewhere")
    return folder / "elsewhere.pem"


def test_a_node_greets_only_the_host_that_it_dialled(secure, foreign, misnamed):
    settings = secure.settings("node3")
    port, own = int(settings["listen"].split(":")[1]), Path(settings["tls-cert-file"])

    def is_free():
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return True

    with secure.without("node3"):  # ZooKeeper goes on listing it, so the others dial it.
        wait_until(is_free, "its port is free")
        for certificate in (misnamed, foreign / "localhost.pem", own):
            with mock_server(certificate, port) as (_, received):
                wait_until(lambda: secure.nodes() and received.done(), "a node has dialled")
                assert received.result().startswith(b"HH") == (certificate == own)


def refused_start(cluster, folder, *flags, on_every_address=None):
    """The error of a node with node1's settings, but a folder and ports of its own."""
    command = [NODE, "--config", cluster.home / "node1/node.toml", "--data-dir", folder, *flags]
    for port, number in zip(("listen", "http-listen", "sql-listen"), free_ports(3), strict=True):
        command += [
            f"--{port}",
            f"{'0.0.0.0' if port == on_every_address else '127.0.0.1'}:{number}",
        ]
        command += ["--" + port.replace("listen", "advertise"), f"127.0.0.1:{number}"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2, result.stderr
    return result.stderr


def test_a_node_does_not_start_with_another_host_s_certificate(secure, misnamed, tmp_path):
    flags = ["--tls-cert-file", misnamed, "--tls-key-file", misnamed.with_suffix(".key")]
    error = refused_start(secure, tmp_path, *flags)
    assert "certificate" in error and "127.0.0.1" in error


@pytest.mark.parametrize("port", ["listen", "http-listen", "sql-listen"])
def test_without_tls_a_node_stays_on_loopback(cluster, tmp_path, port):
    assert "allow-plaintext" in refused_start(cluster, tmp_path, on_every_address=port)
