"""A long-running program that uses whichever `hippos` it finds. It answers each line of JSON."""

import functools
import json
import sys

import pyarrow as pa

import hippos


@functools.cache
def database(project):
    return hippos.connect(project=project)


def publish(project, batch, ids):
    rows = {"id": ids, "a": [i * 7 % 101 for i in ids], "b": [f"b{i % 53}" for i in ids]}
    database(project).publish("t", pa.table(rows | {"pad": ["x"] * len(ids)}), id=str(batch))


def read(project, key):
    return database(project).table("t").scan(columns=["id"], by=key).to_arrow()["id"].to_pylist()


def main():
    print(json.dumps(hippos.__version__), flush=True)
    for line in sys.stdin:
        action, *arguments = json.loads(line)
        try:
            answer = {"result": {"publish": publish, "read": read}[action](*arguments)}
        except hippos.Error as error:
            answer = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
