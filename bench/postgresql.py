"""A PostgreSQL server of its own, on loopback, with an index on each of our shard keys."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg

from bench import tpch

NAME = "PostgreSQL, an index a key"
FORM = "PostgreSQL has 2 GB of shared buffers and 256 MB of work memory, and is analysed."

_SETTINGS = "-c shared_buffers=2GB -c work_mem=256MB -c jit=off -c fsync=off -c max_wal_size=8GB"
_TYPES = {"int64": "bigint", "float64": "float8", "string": "text"}


def program(name: str) -> str:
    """Debian keeps them off the PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return str(found[-1]) if found else name


@contextmanager
def open_server(settings: str = _SETTINGS) -> Iterator[str]:
    """Yields its URL."""
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    password = secrets.token_hex(16)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="bench-postgresql-") as folder:

        def run(name: str, *flags: str) -> None:
            command = [program(name), "-D", f"{folder}/data", *flags]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)
        run(
            "initdb",
            "-U",
            "bench",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "--no-locale",
            "-E",
            "UTF8",
            "-N",
        )
        run("pg_ctl", "start", "-l", "log", "-o", f"-p {port} -h 127.0.0.1 -k '' {settings}")
        try:
            yield f"postgresql://bench:{password}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


def load(url: str, csv: Path, columns: list[dict[str, str]]) -> None:
    """`columns` are as our table describes them."""
    table = csv.stem
    types = ", ".join(
        f"{each['name']} {_TYPES.get(each['type'], each['type'])}" for each in columns
    )
    with psycopg.connect(url, autocommit=True) as server, csv.open("rb") as file:
        server.execute(f"CREATE TABLE {table} ({types})")
        with server.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv, HEADER)") as copy:
            while piece := file.read(1 << 20):
                copy.write(piece)
        for key in tpch.SHARD_KEYS[table]:
            server.execute(f"CREATE INDEX ON {table} ({key})")
        server.execute(f"VACUUM ANALYZE {table}")
