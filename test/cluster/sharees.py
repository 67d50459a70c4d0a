"""Everything that the holder of a share can get of a table."""

import io
import json
from urllib.parse import quote

import pyarrow.parquet as pq

from routes import RefusedError, outcome


def ranges(api, url=None, **fields):
    """The whole reply, and each part's file as far as it was sent, with zeros for the rest."""
    with api.reply_to("POST", "/ranges", json.dumps(fields), url) as reply:
        whole = reply.read()
    stream, files = io.BytesIO(whole), []
    while "end" not in (line := json.loads(stream.readline())):
        assert "path" not in line
        content = bytearray(line["size"])
        for offset, size in line["ranges"]:
            content[offset : offset + size] = stream.read(size)
        files.append(bytes(content))
    return whole, files


def decoded(content):
    """All that a Parquet file holds, as text: also what only its footer or a dictionary has."""
    file = pq.ParquetFile(io.BytesIO(content))
    rows = pq.read_table(io.BytesIO(content), read_dictionary=file.schema_arrow.names)
    chunks = [chunk for column in rows.columns for chunk in column.chunks]
    values = [getattr(chunk, "dictionary", chunk).to_pylist() for chunk in chunks]
    return str([file.metadata.to_dict(), file.metadata.metadata, rows.column_names, values])


def ids_by_each_route(api, **pinned):
    """The sorted ids in these parts, or the code of the refusal. All routes must agree."""
    reads = [
        lambda: [api.post("/scan", **pinned)],
        lambda: [api.post("/aggregate", **pinned, group_by=["id"])],
        lambda: [pq.read_table(io.BytesIO(file)) for file in ranges(api, **pinned)[1]],
    ]
    answers = []
    for read in reads:
        try:
            answers.append(sorted(n for rows in read() for n in rows["id"].to_pylist()))
        except RefusedError as error:
            answers.append(error.code)
    assert answers == answers[:1] * len(reads), pinned
    return answers[0]


def ways_to_read(api, owner, table, version):
    """For each way to name that version, the code of its refusal or "done"."""
    pinned, path = owner.pinned(quote(table), version=version), f"/tables/{quote(table)}"
    held = {"table_id": pinned["table_id"], "version": version}
    [time] = [v["time"] for v in owner.send("GET", f"{path}/history") if v["version"] == version]

    def hold(**more):
        with api.reply_to("POST", "/holds", json.dumps(held | more), None):
            pass

    requests = {
        "plan by id": lambda: api.post(f"{path}/plan", **held),
        "hold": hold,
        "resumed hold": lambda: hold(resume=True),
    }
    for key, value in (("version", version), ("as_of", time)):
        query = f"?{key}={quote(str(value))}"
        requests |= {
            f"describe {key}": lambda query=query: api.send("GET", path + query),
            f"meta {key}": lambda query=query: api.send("GET", f"{path}/meta{query}"),
            f"plan {key}": lambda chosen={key: value}: api.post(f"{path}/plan", **chosen),
        }
    count = {"aggregates": [{"function": "count"}]}
    for url in api.urls:
        requests |= {
            f"scan {url}": lambda url=url: api.post("/scan", url, **pinned),
            f"aggregate {url}": lambda url=url: api.post("/aggregate", url, **pinned, **count),
            f"ranges {url}": lambda url=url: ranges(api, url, **pinned),
        }
    return {way: outcome(request) for way, request in requests.items()}


def readable_versions(api, owner, table):
    """All ways to read must agree, and so must the history and the description."""
    path, readable = f"/tables/{quote(table)}", []
    for version in [each["version"] for each in owner.send("GET", f"{path}/history")]:
        outcomes = ways_to_read(api, owner, table, version)
        assert set(outcomes.values()) in ({"done"}, {"forbidden"}), (version, outcomes)
        readable += [version] * ("done" in outcomes.values())
    assert [each["version"] for each in api.send("GET", f"{path}/history")] == readable
    assert api.send("GET", path)["oldest_version"] == readable[0]
    return readable


def everything_about(api, table):
    """The replies of every route, for each version in the history, and Parquet also decoded."""
    path = f"/tables/{quote(table)}"
    replies = [
        api.send("GET", each)
        for each in (
            *(f"{path}{route}" for route in ("", "/history", "/parts", "/cells", "/meta")),
            f"{path}/preview?limit=1000",
            f"/search?q={quote(table.partition('.')[2])}",
            "/tables",
            "/audit",
        )
    ]
    for version in [each["version"] for each in replies[1]]:
        plan = api.post(f"{path}/plan", version=version)
        pinned = api.pinned(quote(table), version=version)
        names = [column["name"] for column in plan["columns"]]
        replies += [plan, api.send("GET", f"{path}/meta?version={version}")]
        for url in api.urls:
            replies.append(api.post("/scan", url, **pinned).to_pylist())
            replies.append(api.post("/aggregate", url, **pinned, group_by=names).to_pylist())
            whole, files = ranges(api, url, **pinned, paths=True)
            replies += [whole, *map(decoded, files)]
            for columns in ([], names[:1]):
                replies.append(ranges(api, url, **pinned, columns=columns)[0])
        for key in api.send("GET", f"{path}?version={version}")["keys"][1:]:
            by_key = api.pinned(quote(table), version=version, by=key["column"])
            replies += map(decoded, ranges(api, **by_key)[1])
    return str(replies)
