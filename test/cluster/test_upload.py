"""Publishing a file that is the body of a request."""

import base64
import gzip
import io
import json
import socket
from urllib.parse import quote, urlencode

import pyarrow.parquet as pq
import pytest

from harness import assert_ids
from routes import RefusedError, bearer, connect
from teams import CSV, ROWS


def upload(team, body, table=None, **query):
    """The reply's last line."""
    query = {key: v if isinstance(v, str) else json.dumps(v) for key, v in query.items()}
    path = (
        f"/tables/{quote(table or team.table, safe='')}/upload?{urlencode(query, quote_via=quote)}"
    )
    with team.owner.api.reply_to("POST", path, body, None) as reply:
        *earlier, last = map(json.loads, reply)
    assert all(list(line) in (["progress"], ["note"]) for line in earlier)
    return last


def test_it_creates_appends_and_overwrites(team, rows_csv):
    body = rows_csv.read_bytes()
    result = {"table": team.table, "version": 1, "rows": 5000, "rejected_rows": 0, "created": True}
    first = upload(team, body, shard_by=["a", "b"], id="june")
    assert first == {"result": result | {"already_published": False}}
    assert [key["column"] for key in team.owner.json("describe", team.table)["keys"]] == ["a", "b"]
    assert upload(team, body, id="june")["result"]["already_published"]
    assert not upload(team, body)["result"]["created"]
    assert team.owner.tables() == {team.table: 10_000}
    upload(team, body, overwrite=True)
    assert_ids(team.owner.scan(team.table), 5000)
    upload(team, b"day,id\n31/01/2024,a\n", overwrite=True, shard_by=["day"])
    upload(team, b"day,id\n01/02/2024,b\n")
    assert team.owner.scan(team.table, "--where", "day = '2024-02-01'")["id"].to_pylist() == ["b"]


def test_the_format_is_told_from_the_bytes(team):
    parquet = io.BytesIO()
    pq.write_table(ROWS, parquet)
    lines = "".join(json.dumps(row) + "\n" for row in ROWS.to_pylist()).encode()
    for body in (parquet.getvalue(), gzip.compress(CSV), lines):
        assert upload(team, body, overwrite=True)["result"]["rows"] == 10
        assert team.owner.scan(team.table).sort_by("id").to_pylist() == ROWS.to_pylist()


def test_the_options_reach_the_reader(team):
    body = "n|day|name\n007|31.01.2024|café\n-|01.02.2024|?\n".encode("cp1252")
    options = {"delimiter": "|", "encoding": "windows-1252", "date_format": "%d.%m.%Y"}
    upload(team, body, types={"n": "int32"}, null=["-", "?"], **options)
    rows = team.owner.sql(f"from {team.table} order by day")
    assert rows == [(7, "2024-01-31", "café"), (None, "2024-02-01", None)]
    assert "result" in upload(team, b"n,day,name,more\n1,2024-02-02,x,2\n", add_columns=True)
    assert team.owner.scan(team.table).column_names == ["n", "day", "name", "more"]
    upload(team, b"a,1\nb,2\n", f"{team.name}.bare", no_header=True, all_text=True)
    assert team.owner.sql(f"from {team.name}.bare order by 1") == [("a", "1"), ("b", "2")]


@pytest.mark.parametrize(
    ("body", "options", "rows"),
    [
        (b"a;b\n1;2\nn;m\n1,250;3\n", {"skip_lines": 2, "decimal_mark": ","}, [(1.25, 3)]),
        (b"a\tb\n\\N\tx\\ty\n", {"escapes": "postgres", "all_text": True}, [(None, "x\ty")]),
        (b'{"data": [{"a": 1}], "next": null}', {"records": "data"}, [(1,)]),
        (b'a,b\n"x,1\n,\n', {"no_quotes": True, "skip_blank_lines": True}, [('"x', 1)]),
        (b"2023,2024\n1,2\n", {"header": True}, [(1, 2)]),
    ],
)
def test_the_remedies_that_errors_name_can_be_given(team, body, options, rows):
    assert "result" in upload(team, body, **options)
    assert team.owner.sql(f"from {team.table}") == rows


def test_rejected_rows_come_back_before_the_result(team):
    bad = b"".join(b"%d,caf\xe9 %s\n" % (i, b"x" * 100) for i in range(1000))
    path = f"/tables/{team.table}/upload?rejects=true"
    with team.owner.api.reply_to("POST", path, b"id,name\n1,a\n" + bad, None) as reply:
        *earlier, last = map(json.loads, reply)
    assert b"".join(base64.b64decode(line.get("rejects", "")) for line in earlier) == bad
    assert (last["result"]["rows"], last["result"]["rejected_rows"]) == (1, 1000)


def test_names_that_look_like_flags_stay_names(team):
    table = f"{team.name}.--help $(x)"
    reply = upload(team, b'"--json,x"\n1\n', table, shard_by=["--json,x"], id="--overwrite")
    assert reply["result"]["table"] == table
    assert team.owner.json("describe", table)["keys"][0]["column"] == "--json,x"


def test_a_failure_is_the_last_line_and_commits_nothing(cluster, team):
    error = upload(team, b"id\n1\nlots\n", types={"id": "int64"})["error"]
    assert error["code"] == "invalid" and "lots" in error["message"]
    assert str(cluster.home) not in error["message"]
    cluster.run("project", "quota", team.name, 1)
    assert "quota" in upload(team, CSV)["error"]["message"]
    with pytest.raises(RefusedError, match=r"invalid.*shard_by"):
        upload(team, CSV, shard_by="id")
    assert team.owner.tables() == {}


def test_it_takes_more_than_other_routes_but_not_over_4_gib(team):
    body = b"id,text\n" + b"".join(b"%d,%s\n" % (i, b"x" * 1000) for i in range(20_000))
    assert upload(team, body)["result"]["rows"] == 20_000
    headers = bearer(team.owner.token) | {"Content-Length": str(4 * 2**30 + 1)}
    with connect(team.owner.api.urls[0]) as connection:
        connection.request("POST", f"/v1/tables/{team.table}/upload", headers=headers)
        assert json.load(connection.getresponse())["error"]["code"] == "invalid"


def test_uploads_that_are_cut_short_commit_nothing_and_free_their_places(cluster, team):
    headers = bearer(team.owner.token) | {"Content-Length": str(len(CSV) + 1)}
    for _ in range(5):
        with connect(team.owner.api.urls[0]) as connection:
            connection.request("POST", f"/v1/tables/{team.table}/upload", CSV, headers)
            connection.sock.shutdown(socket.SHUT_WR)
            while connection.sock.recv(4096):
                pass
    assert upload(team, CSV)["result"]["version"] == 1
    files = [path for path in cluster.files("node1/**") if path.is_file()]
    assert [
        path for path in files if path.stat().st_size == len(CSV) and path.read_bytes() == CSV
    ] == []
