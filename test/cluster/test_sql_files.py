"""DuckDB reads private copies, so nothing that happens to a node's files can reach a query."""

import shutil
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import running_cluster

# They do not compress, so a changed byte is a changed value and not a decoding error.
VALUES = [number * 0x9E3779B97F4A7C15 % 2**63 for number in range(2000)]


@pytest.fixture(scope="module")
def lone(tmp_path_factory):
    """One node, so that no repair puts a file right meanwhile."""
    with running_cluster(tmp_path_factory.mktemp("lone"), 1) as running:
        yield running


def damage(path):
    chunk = pq.read_metadata(path).row_group(0).column(0)
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    with path.open("r+b") as file:
        file.seek(start + chunk.total_compressed_size // 2)
        file.write(b"damage")


FAULTS = {
    "damaged": damage,
    "removed": lambda path: path.unlink(),
    "moved": lambda path: path.rename(path.with_suffix(".moved")),
    "emptied": lambda path: path.write_bytes(b""),
}


@contextmanager
def restored(path, spare):
    shutil.copy(path, spare)
    try:
        yield
    finally:
        shutil.copy(spare, path)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_file_that_changes_once_it_is_verified(lone, table, tmp_path, fault):
    with lone.connect(local_files=True) as db:
        db.publish(table, pa.table({"n": VALUES}), replicas=1)
        [path] = lone.files(f"node1/data/tables/{db.table(table).describe()['id']}/**/*.parquet")
        with restored(path, tmp_path / "spare"), db.sql_stream(f"from {table}") as relation:
            FAULTS[fault](path)
            assert relation.to_arrow_table()["n"].to_pylist() == VALUES


def test_the_copies_are_private_and_end_with_the_query(lone, table, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with lone.connect() as db:
        db.publish(table, pa.table({"n": VALUES}), replicas=1)
        with db.sql_stream(f"from {table}"):
            assert len(list(tmp_path.rglob("*.parquet"))) == 1
            assert {path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")} == {0}
        assert not list(tmp_path.rglob("*.parquet"))
    assert not list(tmp_path.iterdir())
