import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from hippos.plan import Column, Partition, Plan
from hippos.sql.part_layouts import PartLayouts


def test_layouts_are_remembered_by_part_and_not_by_file(tmp_path):
    connection = duckdb.connect(config={"enable_external_file_cache": False})
    layouts = PartLayouts(connection)
    ids_by_name = {"a": {"x": 1, "y": 2}, "b": {"x": 2, "y": 1}, "c": {"x": 3}}

    def read(column_id, parts):
        """A column's value is its id. The same files are used each time."""
        files = [str(tmp_path / f"{number}.parquet") for number in range(len(parts))]
        for file, part in zip(files, parts, strict=True):
            ids = ids_by_name[part]
            fields = [pa.field(n, "int32", metadata={"PARQUET:field_id": str(ids[n])}) for n in ids]
            pq.write_table(pa.table([[i] for i in ids.values()], schema=pa.schema(fields)), file)
        plan = Plan("t", 1, None, [Column(column_id, "x", "int64")], [Partition(parts, [])], 3, "t")
        rows = connection.sql(f"from {layouts.rows(plan, files, with_bounds=True)} order by 1")
        return [value for (value,) in rows.fetchall()]

    assert read(1, ["a"]) == [1]
    assert read(1, ["b", "a"]) == [1, 1]
    assert read(2, ["c", "b", "a"]) == [2, 2, None]
    assert read(3, ["a", "c"]) == [3, None]
