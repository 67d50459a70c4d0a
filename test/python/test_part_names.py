import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from hippos.plan import Column, Partition, Plan
from hippos.sql.part_names import PartNames


def test_names_are_remembered_by_part_and_not_by_file(tmp_path):
    names = PartNames(duckdb.connect(config={"enable_external_file_cache": False}))

    def match(wanted, **parts):
        """Each part's column 1 has the given name. The same files are used each time."""
        files = [str(tmp_path / f"{number}.parquet") for number in range(len(parts))]
        for file, name in zip(files, parts.values(), strict=True):
            field = pa.field(name, pa.int64(), metadata={"PARQUET:field_id": "1"})
            pq.write_table(pa.table([[1]], schema=pa.schema([field])), file)
        return names.match(Plan("t", 1, None, [wanted], [Partition(list(parts), [])], 2), files)

    assert match(Column(1, "new", "int64"), a="new")
    assert not match(Column(1, "new", "int64"), b="old", a="new")
    assert not match(Column(1, "new", "int64"), a="new", b="old")
    assert not match(Column(2, "new", "int64"), a="new")
    assert match(Column(1, "old", "int64"), b="old")
