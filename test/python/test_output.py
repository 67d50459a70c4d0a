import io
import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq

VALUES = """select null::varchar n, '' e, 'a,"b"' || chr(10) "q,", 'nan'::double f,
  0.25::decimal(2,2) d, timestamp '2020-01-02 03:04:05' ts,
  timestamptz '2020-01-02 03:04:05.25+01' tz, true b, [1] l"""


def sql(*arguments, stdin=b""):
    command = [sys.executable, "-m", "hippos.sql", *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, timeout=60)


def test_csv_tells_null_from_empty_text(fake):
    assert sql(stdin=VALUES.encode()).stdout.decode() == (
        'n,e,"q,",f,d,ts,tz,b,l\n'
        ',"","a,""b""\n",nan,0.25,2020-01-02T03:04:05,2020-01-02T02:04:05.250000Z,true,[1]\n'
    )


def test_json_lines(fake):
    assert json.loads(sql(VALUES + ", 7 n", "--json").stdout) == {
        "n": None,
        "e": "",
        "q,": 'a,"b"\n',
        "f": "NaN",
        "d": 0.25,
        "ts": "2020-01-02T03:04:05",
        "tz": "2020-01-02T02:04:05.250000Z",
        "b": True,
        "l": [1],
        "n_1": 7,
    }


def test_table(fake):
    result = sql("select k, s from t where k in (7, 10) order by k desc", "--format", "table")
    assert result.stdout.decode() == " k  s\n--  ------\n10  it's 2\n 7  NULL\n(2 rows)\n"


def test_binary_formats_and_stats(fake, tmp_path):
    query = "select k, sum(k) total from t group by k order by k"
    result = sql(query, "--format", "arrow", "--stats")
    rows = pa.ipc.open_stream(io.BytesIO(result.stdout)).read_all()
    assert rows["total"].to_pylist() == list(range(30))
    stats = json.loads(result.stderr.splitlines()[-1])
    assert (stats["rows"], stats["parts_total"], stats["nodes"]) == (30, 3, ["a"])
    assert sql(query, "--output", tmp_path / "out.parquet").returncode == 0
    assert pq.read_table(tmp_path / "out.parquet") == rows


def test_a_failure_leaves_the_output_file_alone(fake, tmp_path):
    (tmp_path / "out.csv").write_text("before")
    result = sql("select s::int from t", "--output", tmp_path / "out.csv")
    assert result.returncode == 1
    assert b"convert" in result.stderr and b"Traceback" not in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["before"]


def test_wrong_usage_exits_with_2(fake):
    assert sql().returncode == 2
    assert sql("select 1", "--format", "xml").returncode == 2
