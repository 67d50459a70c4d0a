"""Every name that a release gave to programs is still there, and asks no more of them."""

import json
import runpy
from types import SimpleNamespace

import pytest
from command_lines import help_lines
from http_lines import http_lines
from interface import OPENAPI, broken_lines, program_lines
from python_lines import python_lines

import hippos

# Each has an entry in docs/reference/compatibility.md. A part that spans buckets has null there.
KNOWN_BREAKS = {
    "0.1.0": [
        "gone: GET /v1/tables/{table}/cells reply 200[].cell[] is integer",
        "gone: GET /v1/tables/{table}/parts reply 200[].cell[] is integer",
    ]
}


def recorded(release, name):
    return set((release.interface / name).read_text().splitlines())


def test_the_python_package(release):
    assert broken_lines(recorded(release, "python.txt"), python_lines(hippos)) == []


def test_the_commands_and_flags(release):
    assert broken_lines(recorded(release, "commands.txt"), program_lines()) == []


def test_the_routes_and_fields(release):
    before, after = (
        http_lines(json.loads(path.read_text()))
        for path in (release.interface / "openapi.json", OPENAPI)
    )
    assert broken_lines(before, after) == KNOWN_BREAKS.get(release.version, [])


def assert_verdict(lines_of, sample, old, new, fault):
    """`fault` is None for a change that is allowed."""
    assert old in sample
    faults = broken_lines(lines_of(sample), lines_of(sample.replace(old, new)))
    assert fault in faults if fault else faults == []


PACKAGE = """
from typing import TypedDict, Unpack
__all__ = ["Gone", "Store"]
class Options(TypedDict, total=False):
    header: bool
class Gone(LookupError): pass
class Store:
    def __init__(self):
        self.name = ""
    def __iter__(self): pass
    def scan(self, where, limit=10, *, by=None, **options: Unpack[Options]): pass
"""


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('"Gone", ', "", "gone: Gone"),
        ("LookupError", "Exception", "gone: Gone is a kind of LookupError"),
        ("self.name", "self.title", "gone: Store.name"),
        ("__iter__", "_rows", "gone: Store.__iter__()"),
        ("def scan", "@property\n    def scan", "gone: Store.scan()"),
        ("by=", "key=", "gone: Store.scan() takes by="),
        ("limit=10", "skip=0, limit=10", "gone: Store.scan() takes limit as argument 2"),
        ("limit=10", "limit=20", "gone: Store.scan() defaults to limit=10"),
        ("by=None", "by=None, bucket", "new: Store.scan() requires bucket"),
        ("header", "titles", "gone: Store.scan() takes header="),
        ("where,", "where=None,", None),
        ("limit=10, *, by=None", "limit=10, by=None, skip=0", None),
        ("def __iter__", "def drop(self, name): pass\n    def __iter__", None),
    ],
)
def test_changes_to_a_package(tmp_path_factory, old, new, fault):
    def lines_of(source):
        path = tmp_path_factory.mktemp("package") / "sample.py"
        path.write_text(source)
        return python_lines(SimpleNamespace(**runpy.run_path(str(path))))

    assert_verdict(lines_of, PACKAGE, old, new, fault)


HELP = """Copy files
Usage: hh copy [OPTIONS] TABLE [FILE...]

Options:
  -q,--quiet Excludes: --id   Say nothing
  --id TEXT                   An id
"""


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("--id TEXT", "--key TEXT", "gone: hh copy --id VALUE"),
        ("-q,", "", "gone: hh copy -q"),
        ("--quiet", "--quiet LEVEL", "gone: hh copy --quiet"),
        ("TEXT ", "TEXT REQUIRED", "new: hh copy requires --id"),
        ("[FILE...]", "FILE...", "new: hh copy requires argument 2"),
        ("[FILE...]", "[FILE]", "gone: hh copy takes any number from argument 2"),
        ("TABLE", "[NAME]", None),
        ("An id\n", "A name\n  --all     Everything\n\nExample:\n  hh copy t --all\n", None),
    ],
)
def test_changes_to_a_command(old, new, fault):
    assert_verdict(lambda text: help_lines("hh copy", text), HELP, old, new, fault)


DESCRIPTION = """{
"paths": {"/t": {"post": {
  "parameters": [{"name": "limit", "in": "query", "schema": {"type": "integer"}}],
  "requestBody": {"content": {"application/json": {"schema": {"required": ["to"],
    "properties": {"to": {"type": "string"}, "mode": {"enum": ["add", "set"]}}}}}},
  "responses": {"200": {"content": {"application/json": {"schema":
    {"items": {"$ref": "#/components/schemas/Row"}}}}}}}}},
"components": {"schemas": {"Row": {"required": ["id"], "properties": {"id": {"type": "number"}}}}}
}"""


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('"post"', '"put"', "gone: POST /t"),
        ('"limit"', '"most"', "gone: POST /t query limit"),
        ('"query"', '"query", "required": true', "new: POST /t requires query limit"),
        ('"integer"', '"integer", "maximum": 9', "new: POST /t query limit requires maximum 9"),
        ('["to"]', '["to", "mode"]', "new: POST /t body requires mode"),
        ('"add", ', "", "gone: POST /t body.mode may be 'add'"),
        ('"string"', '"array"', "gone: POST /t body.to may be string"),
        ('"id"', '"key"', "gone: POST /t reply 200[].id"),
        ('["id"]', "[]", "gone: POST /t reply 200[] always has id"),
        ('"number"', '["number", "null"]', "gone: POST /t reply 200[].id is number"),
        ('["to"]', "[]", None),
        ('"string"', '["string", "null"]', None),
        ('"mode":', '"more": {"required": ["inner"]}, "mode":', None),
        ('["id"], "properties": {', '["id", "at"], "properties": {"at": {}, ', None),
        ("Row", "Line", None),
    ],
)
def test_changes_to_a_route(old, new, fault):
    assert_verdict(lambda text: http_lines(json.loads(text)), DESCRIPTION, old, new, fault)
