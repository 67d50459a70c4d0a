import io
import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq

from terminal import CONTROLS, on_terminal

VALUES = """select null::varchar n, '' e, 'a,"b"' || chr(10) "q,", 'nan'::double f,
  0.25::decimal(2,2) d, timestamp '2020-01-02 03:04:05' ts,
  timestamptz '2020-01-02 03:04:05.25+01' tz, true b, [1] l"""


def sql(*arguments, stdin=b""):
    command = [sys.executable, "-m", "hippos.sql", "--local", *map(str, arguments)]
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


def test_nested_values_are_json_in_every_text_format(fake):
    query = """select {'t': time '08:26:00.25', 'l': [null, 'nan'::double], 'e': []::int[],
      'm': map {date '2020-01-02': array_value(row(1)), date '0044-03-15 (BC)': null}} v"""
    text = (
        '{"t":"08:26:00.250000","l":[null,"NaN"],"e":[],'
        '"m":{"2020-01-02":[{"":1}],"-0043-03-15":null}}'
    )
    assert sql(query, "--json").stdout.decode() == f'{{"v":{text}}}\n'
    assert sql(query).stdout.decode() == 'v\n"' + text.replace('"', '""') + '"\n'
    assert text in sql(query, "--format", "table").stdout.decode()


def test_a_spreadsheet_gets_no_formula(fake):
    query = """select '=1+1' "@a", -1 n, '-1' s, 'a;+1' t, null::varchar e"""
    assert sql(query, "--format", "spreadsheet").stdout.decode() == (
        "\ufeff'@a,n,s,t,e\n'=1+1,-1,'-1,\"a;'+1\",\n"
    )


def test_a_terminal_gets_no_control_characters(fake):
    def show(*flags):
        query = f"""select '{CONTROLS}' "{CONTROLS}", ['{CONTROLS}'] l, '\\x9B'::blob b"""
        return on_terminal([sys.executable, "-m", "hippos.sql", query, *flags])

    for form, lines in {"table": 4, "csv": 2, "spreadsheet": 2, "jsonl": 1}.items():
        status, shown = show("--format", form)
        assert (status, shown.count(b"\n")) == (0, lines)
        assert shown.decode().replace("\n", "").isprintable()
    assert json.loads(shown) == {CONTROLS: CONTROLS, "l": [CONTROLS], "b": "\\x9B"}
    assert show("--format", "arrow") == (2, b"")
    assert show("--format", "parquet", "--output", "/dev/stdout") == (1, b"")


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
