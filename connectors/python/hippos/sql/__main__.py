"""`hh sql`: runs one query and writes its result."""

import argparse
import json
import os
import signal
import sys
from dataclasses import asdict
from pathlib import Path

import duckdb

import hippos
from hippos.sql.output import WRITERS, destination

MAX_QUERY_BYTES = 16 << 20


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="hh sql", description="Runs a DuckDB query over tables by name.", allow_abbrev=False
    )
    parser.add_argument("query", metavar="QUERY", nargs="?", help="a SELECT; by default, stdin")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument(
        "--format",
        choices=WRITERS,
        help="by default FILE's ending; else table on a terminal and csv elsewhere",
    )
    formats.add_argument(
        "--json", action="store_const", dest="format", const="jsonl", help="--format jsonl"
    )
    parser.add_argument("--output", metavar="FILE", type=Path, help="replaced only on success")
    parser.add_argument("--stats", action="store_true", help="end stderr with the read's cost")
    arguments = parser.parse_args()

    on_terminal = arguments.output is None and sys.stdout.isatty()
    if arguments.format is None:
        ending = arguments.output.suffix[1:].lower() if arguments.output else ""
        arguments.format = ending if ending in WRITERS else "table" if on_terminal else "csv"
    if on_terminal and arguments.format in ("parquet", "arrow"):
        parser.error(f"{arguments.format} is not for a terminal; add --output FILE, or use a pipe")
    if arguments.query in (None, "-"):
        if sys.stdin.isatty():
            print("Type a query, then Ctrl-D.", file=sys.stderr)
        text = sys.stdin.buffer.read(MAX_QUERY_BYTES + 1)
        if len(text) > MAX_QUERY_BYTES:
            parser.error("the query is over the limit of 16 MiB")
        arguments.query = text.decode("utf-8-sig", "surrogateescape")
    if not arguments.query.strip():
        parser.error("give a query, as an argument or on stdin")
    return arguments


def run(arguments: argparse.Namespace) -> None:
    stats = hippos.ReadStats()
    with (
        hippos.connect() as db,
        destination(arguments.output) as out,
        db.sql_stream(arguments.query, stats=stats) as relation,
    ):
        rows = WRITERS[arguments.format](relation, out)
    if arguments.stats:
        print(json.dumps({"rows": rows, **asdict(stats)}), file=sys.stderr)


def main() -> int:
    for number in (signal.SIGTERM, signal.SIGHUP):  # So that temporary files are removed.
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        run(parse_arguments())
    except BrokenPipeError:  # The reader has all that it wants. Python would flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    except KeyboardInterrupt:
        print("hh sql: interrupted", file=sys.stderr)
        return 1
    except (hippos.Error, duckdb.Error, OSError, RuntimeError) as error:
        print(f"hh sql: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
