"""`hh sql`: runs queries from an argument, a pipe or a prompt, and writes their results."""

import argparse
import json
import os
import re
import signal
import sys
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NoReturn

import duckdb

import hippos
from hippos._usage import CommandParser
from hippos.address import find_address
from hippos.database import DEFAULT_TIMEOUT_S
from hippos.nodes import Json, Nodes
from hippos.sql.output import WRITERS, destination, printable
from hippos.sql.remote import belongs_on_a_node, run_on_node
from hippos.sql.statements import read_statements

ONE_RESULT_FORMATS = ("parquet", "arrow")
# CSV under one of these names would mislead its reader.
OTHER_ENDINGS = re.compile("avro|feather|gz|json|ndjson|orc|tsv|xlsx?|zip|zst")


def parse_arguments() -> argparse.Namespace:
    parser = CommandParser("sql")
    parser.add_argument("query", nargs="?")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--format", choices=WRITERS)
    formats.add_argument("--json", action="store_const", dest="format", const="jsonl")
    parser.add_argument("--output", type=Path)
    parser.add_argument("--local", action="store_true")
    parser.add_argument("--stats", action="store_true")
    arguments = parser.parse_args()

    on_terminal = arguments.output is None and sys.stdout.isatty()
    if arguments.format is None:
        ending = arguments.output.suffix[1:].lower() if arguments.output else ""
        if OTHER_ENDINGS.fullmatch(ending):
            parser.error(
                f"hh writes no .{ending} file; end the name with .csv, .jsonl, .parquet or .arrow, "
                "or give --format"
            )
        arguments.format = ending if ending in WRITERS else "table" if on_terminal else "csv"
    if on_terminal and arguments.format in ONE_RESULT_FORMATS:
        parser.error(f"{arguments.format} is not for a terminal; add --output FILE, or use a pipe")
    arguments.prompt = arguments.query is None and on_terminal and sys.stdin.isatty()
    if not arguments.prompt:
        arguments.queries = _queries(parser, arguments)
    return arguments


def _queries(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> Iterator[str]:
    if arguments.query in (None, "-"):
        if sys.stdin.isatty():
            print("Type a query, then Ctrl-D.", file=sys.stderr)
        queries = read_statements(sys.stdin.buffer)
    else:
        queries = iter([arguments.query])
    first = next(queries, "")
    if not first.strip():
        parser.error("give a query, as an argument or on stdin")
    if arguments.format in ONE_RESULT_FORMATS and next(queries, None):
        parser.error(f"{arguments.format} holds one result; give one query")
    return chain([first], queries)


def run(arguments: argparse.Namespace) -> None:
    def run_here(query: str, out: BinaryIO) -> Json:
        stats = hippos.ReadStats()
        with db.sql_stream(query, stats=stats) as relation:
            rows = WRITERS[arguments.format](relation, out)
        return {"command": "SELECT", "rows": rows, "stats": asdict(stats)}

    def answer(query: str, out: BinaryIO) -> None:
        if not arguments.local and belongs_on_a_node(query):
            summary = run_on_node(nodes, query, arguments.format, out)
        else:
            summary = run_here(query, out)
        out.flush()
        if summary["command"] not in ("SELECT", "EXPLAIN"):
            print(summary["command"], file=sys.stderr)
        if arguments.stats:
            print(json.dumps({"rows": summary["rows"], **summary["stats"]}), file=sys.stderr)

    nodes = Nodes(find_address(project=arguments.project), DEFAULT_TIMEOUT_S)
    with hippos.Database(nodes) as db, destination(arguments.output) as out:
        if arguments.prompt:
            from hippos.sql.prompt import Prompt

            Prompt(db, lambda query: answer(query, out)).loop()
        else:
            for query in arguments.queries:
                answer(query, out)


def _leave(*_: object) -> NoReturn:
    sys.exit("hh sql: interrupted")


def main() -> int:
    for number in (signal.SIGTERM, signal.SIGHUP):  # So that temporary files are removed.
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _leave)
    try:
        run(parse_arguments())
    except BrokenPipeError:  # The reader has all that it wants. Python would flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    except KeyboardInterrupt:
        print("hh sql: interrupted", file=sys.stderr)
        return 1
    except (hippos.Error, duckdb.Error, OSError, RuntimeError) as error:
        lines = f"hh sql: {error}".split("\n")  # They may quote a value.
        print(*map(printable, lines), sep="\n", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
