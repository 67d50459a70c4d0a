"""A real S3-compatible server on loopback: MinIO."""

import os
import shutil
import subprocess
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests
from pyarrow import fs

from harness import HH, ROOT, free_ports, wait_until
from identity_servers import serving

KEY, SECRET, REGION = "dummy-key", "dummy-secret", "us-east-1"
BUCKET = "lake"


@dataclass
class Store:
    url: str
    ca_file: Path | None

    def __post_init__(self):
        self.files = fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region=REGION,
            endpoint_override=self.url,
            allow_bucket_creation=True,
            tls_ca_file_path=self.ca_file and str(self.ca_file),
        )

    @property
    def env(self):
        """All that a client needs, and nothing of the caller's own account."""
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_REGION": REGION,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def put(self, key, content):
        """Gives the object's URL."""
        with self.files.open_output_stream(f"{BUCKET}/{key}", compression=None) as stream:
            stream.write(content)
        return f"s3://{BUCKET}/{key}"

    def objects(self, folder):
        """Each one's bytes, by its name within the folder."""
        start = f"{BUCKET}/{folder}/"
        found = self.files.get_file_info(fs.FileSelector(start, True, recursive=True))
        return {
            info.path.removeprefix(start): self.files.open_input_file(info.path).read()
            for info in found
            if info.is_file
        }

    def is_ready(self):
        with suppress(requests.ConnectionError):
            health = f"{self.url}/minio/health/cluster"
            return requests.get(health, verify=self.ca_file or True).ok
        return False


@contextmanager
def running_store(folder, tls=False):
    """It has the empty bucket BUCKET."""
    minio = shutil.which("minio", path=f"{ROOT}/.venv/conda/bin:{os.environ['PATH']}")
    if not minio:
        pytest.skip("there is no minio; scripts/setup installs it if micromamba is on the path")
    certificates = folder / "certificates"
    if tls:
        command = [HH, "tls", "init", certificates, "127.0.0.1"]
        subprocess.run(command, check=True, capture_output=True)
        (certificates / "127.0.0.1.pem").rename(certificates / "public.crt")
        (certificates / "127.0.0.1.key").rename(certificates / "private.key")
    [port] = free_ports(1)
    command = ["env", f"MINIO_ROOT_USER={KEY}", f"MINIO_ROOT_PASSWORD={SECRET}"]
    command += ["MINIO_UPDATE=off", "MINIO_BROWSER=off", minio, "server", "--quiet"]
    command += ["--certs-dir", certificates, "--address", f"127.0.0.1:{port}", folder / "data"]
    with serving(command, port, folder / "minio.log"):
        url = f"{'https' if tls else 'http'}://127.0.0.1:{port}"
        store = Store(url, certificates / "ca.pem" if tls else None)
        wait_until(store.is_ready, "MinIO is ready")
        store.files.create_dir(BUCKET)
        yield store


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def read_body(self):
        """As it was sent, with any chunks' framing."""
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body, size = b"", None
        while size != 0:
            line = self.rfile.readline()
            size = int(line, 16)
            body += line + self.rfile.read(size + len(b"\r\n"))
        return body

    def relay(self):
        body = self.read_body()
        status = self.server.before(self)
        headers, content = [("Content-Length", "0")], b""
        if not status:
            store = HTTPConnection(self.server.store.url.removeprefix("http://"))
            store.request(self.command, self.path, body, dict(self.headers))
            reply = store.getresponse()
            status, content = reply.status, reply.read()
            length = reply.getheader("Content-Length", str(len(content)))
            headers = [(k, v) for k, v in reply.getheaders() if k in ("ETag", "Content-Range")]
            headers.append(("Content-Length", length))
            store.close()
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def log_message(self, *_):
        pass


@contextmanager
def in_front_of(store, before):
    """Gives a client's environment. `before` sees each request, and may give a status for it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as front:
        front.store, front.before = store, before
        threading.Thread(target=front.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{front.server_port}"}
        finally:
            front.shutdown()
