"""Publishes files by running `hh publish`, which parses them on the nodes."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from hippos import forks
from hippos._usage import WRONG_USAGE
from hippos.acting import project_of
from hippos.errors import Error, Invalid, from_reply
from hippos.nodes import Nodes
from hippos.publish.request import FileOptions, Published, Request, as_list, published

PACKAGE = Path(__file__).resolve().parent.parent
STOP_TIMEOUT_S = 10.0
SWITCHES = ("overwrite", "add_columns", "all_text", "no_quotes", "skip_blank_lines", "dry_run")


def find_program() -> str:
    places = [PACKAGE / "bin/hh", Path(sys.executable).with_name("hh")]
    if PACKAGE.parent.parent.name == "connectors":
        places += [PACKAGE.parents[2] / name for name in ("build/apps/hh/hh", "scripts/hh")]
    for place in [*map(str, places), "hh"]:
        if found := shutil.which(place):
            return found
    raise Invalid(
        "publishing files needs the `hh` program; put it on PATH, "
        "or publish a reader such as pyarrow.csv.open_csv(path)"
    )


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _names(names: Iterable[str]) -> str | None:
    return ",".join(map(_quoted, names)) or None


def _pairs(pairs: Mapping[str, str]) -> list[str]:
    return [f"{_quoted(name)}={value}" for name, value in pairs.items()]


def _flags(request: Request, options: FileOptions) -> list[str]:
    values: dict[str, object] = {
        "shard_by": _names(request.shard_by),
        "buckets": ",".join(map(str, request.buckets)) or None,
        "replicas": request.replicas,
        "sharding": request.sharding,
        "shard_like": _pairs(request.shard_like),
        "sort_by": _names(request.sort_by),
        "primary_key": _names(request.primary_key),
        "order_column": request.order_column,
        "id": request.id,
        "overwrite": request.overwrite,
        "replace_where": request.replace_where,
        "if_version": request.if_version,
        "dry_run": request.dry_run,
        "add_columns": request.add_columns,
        "types": _pairs(request.types),
        "slice_size": request.slice_size,
        **options,
        "columns": _names(as_list(options.get("columns"))),
    }
    if (rejects := options.get("rejects")) is not None:
        values["rejects"] = _as_text(os.fsdecode(rejects))
    header = values.pop("header", None)
    flags = [] if header is None else ["--header" if header else "--no-header"]
    for name, value in values.items():
        flag = "--" + name.replace("_", "-")
        if name in SWITCHES:
            flags += [flag] if value else []
        else:
            for each in as_list(value):
                flags += [flag, str(each)]
    return flags


def _as_text(path: str) -> str:
    """To hh, `-` is stdin, and its parser gives `[a,b]` and `++` meanings too."""
    return f"./{path}" if path.startswith(("-", "[", "+")) else path


def _run(command: list[str], environment: dict[str, str]) -> tuple[int, str, str]:
    try:
        with (
            forks.postponed
        ):  # A forked child that had hh's ends of the pipes would keep us waiting.
            child = subprocess.Popen(
                command,
                env=environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
            )
    except (OSError, ValueError) as error:
        raise Invalid(
            f"cannot run {command[0]}: {error}; for very many files, name a folder or a glob"
        ) from None
    with child:
        try:
            out, err = child.communicate()
        except BaseException:
            # Not SIGINT: a terminal has sent that already, and a second skips the clean-up.
            child.terminate()
            try:
                child.communicate(timeout=STOP_TIMEOUT_S)
            except subprocess.TimeoutExpired:
                pass
            finally:
                child.kill()
            raise
    return child.returncode, out, err


def publish_files(
    nodes: Nodes, request: Request, paths: list[str], options: FileOptions
) -> Published:
    address = nodes.address
    cluster = {
        "HH_URL": ",".join(nodes.in_order()),
        "HH_TOKEN": address.token,
        "HH_PROJECT": nodes.acting.project or project_of(request.table),
    }
    environment = {name: value for name, value in os.environ.items() if name != "HH_CA_FILE"}
    if address.ca_file:
        environment["HH_CA_FILE"] = str(address.ca_file)
    command = [find_program(), "publish", "--json", *_flags(request, options)]
    command += ["--", request.table, *map(_as_text, paths)]
    status, out, err = _run(command, environment | cluster)
    if status == 0:
        reply = json.loads(out)
        nodes.acting.settle(project_of(reply["table"]))
        notes = [line.removeprefix("note: ") for line in err.splitlines()]
        return published(reply, reply["already_published"], notes)
    if out.startswith('{"error"'):
        raise from_reply(json.loads(out)["error"])
    message = ("\n" + err).rpartition("\nhh: ")[2].strip()
    if status == WRONG_USAGE:
        raise Invalid(message.partition("\nSee `")[0])
    if status < 0:
        message = f"hh publish ended on signal {-status}; either all rows were committed or none"
    raise Error(message)
