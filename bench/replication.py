"""What replication sends to a second cluster, against the size of the parts that it lacks."""

import time
from collections.abc import Iterator

import hippos
from bench import tpch
from bench.relay import relay_to
from bench.results import Result, at_most, ratio
from bench.timing import expect_equal, progress
from bench.workspace import Settings, Workspace, open_workspace

TABLE = "lineitem"
APPENDED_SHARE = 0.05
PARTS, TRAFFIC = "the new parts", "to and from the destination"
MIB = 1 << 20


def _answer(workspace: Workspace) -> object:
    token = workspace.token_file.read_text().strip()
    with hippos.connect(workspace.urls(), token=token) as db:
        return db.sql(tpch.FINGERPRINT.format(TABLE)).fetchall()


def _part_sizes(workspace: Workspace) -> dict[str, int]:
    return {part["id"]: part["bytes"] for part in workspace.hh_json("parts", TABLE)}


def _replicate(what: str, source: Workspace, destination: Workspace, had: set[str]) -> Result:
    progress(f"replicating {what}")
    new = [size for part, size in _part_sizes(source).items() if part not in had]
    with relay_to(destination.urls()[0]) as traffic:
        start = time.perf_counter()
        source.hh("replicate", "--to", traffic.url, "--to-token-file", destination.token_file)
        seconds = time.perf_counter() - start
    if traffic.sent < sum(new):
        raise SystemExit(f"only {traffic.sent} of the parts' {sum(new)} bytes passed the relay")
    expect_equal("the replica", _answer(destination), _answer(source))
    sizes = {PARTS: [sum(new) / MIB], TRAFFIC: [(traffic.sent + traffic.received) / MIB]}
    target = at_most(1.1, f"replicate {what}, bytes against {PARTS}", ratio(sizes, TRAFFIC, PARTS))
    notes = [
        f"{len(new):,} parts of {sum(new):,} bytes took {seconds:.2f} s through the relay: "
        f"{traffic.sent:,} bytes went, and {traffic.received:,} came back."
    ]
    title = f"replicate {what} from four nodes to three"
    return Result(title, "MiB", sizes, [target], notes, baseline=PARTS)


def measure(settings: Settings) -> Iterator[Result]:
    csv = tpch.csv_file(TABLE, settings.scale)
    with open_workspace(nodes=3) as destination, open_workspace() as source:
        source.publish(TABLE, csv)
        source.hh("alter", TABLE, "--auto-compact", "off")
        source.check_table(TABLE, csv)
        yield _replicate(f"all of {TABLE}", source, destination, set())

        had = set(_part_sizes(source))
        rows = round(APPENDED_SHARE * source.hh_json("describe", TABLE)["rows"])
        source.publish(TABLE, source.first_rows(csv, rows))
        yield _replicate(f"an append of {APPENDED_SHARE:.0%}", source, destination, had)
