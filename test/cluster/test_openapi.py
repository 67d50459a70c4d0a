"""The OpenAPI description, held against the node's routes and their real replies."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest
from jsonschema import Draft202012Validator, ValidationError
from openapi_spec_validator import OpenAPIV31SpecValidator

from access_cases import CASES
from access_world import Caller, Scene, listed_rules
from harness import ROOT
from routes import get
from teams import COLUMNS, ROWS

DOCUMENT = json.loads((ROOT / "apps/node/openapi.json").read_text())


def resolved(node):
    """Without references. An object that has more beside its reference extends the target."""
    if isinstance(node, list):
        return [resolved(item) for item in node]
    if not isinstance(node, dict):
        return node
    own = {key: resolved(value) for key, value in node.items() if key != "$ref"}
    if "$ref" not in node:
        return own
    _, _, kind, name = node["$ref"].split("/")
    base = resolved(DOCUMENT["components"][kind][name])
    if "properties" in own:
        own["properties"] = base["properties"] | own["properties"]
        own["required"] = base.get("required", []) + own.get("required", [])
    return base | own


def closed(schema):
    """The description lets later versions add fields, but this version must name its own."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return inner | {"additionalProperties": False} if "properties" in schema else inner


def check(value, media):
    formats = Draft202012Validator.FORMAT_CHECKER
    Draft202012Validator(closed(media["schema"]), format_checker=formats).validate(value)


OPERATIONS = {
    f"{method.upper()} {path}": operation
    for path, item in resolved(DOCUMENT["paths"]).items()
    for method, operation in item.items()
    if method != "parameters"
}


def reply_of(route, status="200"):
    return OPERATIONS[route]["responses"][status]["content"]


def test_the_served_description_is_valid(world):
    served = json.loads(get(world.url, "/openapi.json").text)
    OpenAPIV31SpecValidator(served).validate()
    assert served == DOCUMENT


def test_each_route_has_a_rule_and_a_test_of_it():
    listed = {f"{r['method']} {r['path']}": r["rule"] for r in listed_rules()["routes"]}
    assert len(listed) == len(listed_rules()["routes"])
    assert {case.route for case in CASES} == set(listed)
    assert set(listed.values()) == set(DOCUMENT["x-rules"])
    for route, operation in OPERATIONS.items():
        assert (operation.get("security") == []) == (listed[route] == "anyone"), route


@pytest.mark.parametrize("case", [case for case in CASES if not case.needs_person], ids=str)
def test_a_real_exchange_fits(world, case):
    operation, scene = OPERATIONS[case.route], case.scene(world)
    request = case.request(scene)
    described = {parameter["name"] for parameter in operation.get("parameters", [])}
    assert {*parse_qs(urlsplit(request.path).query), *request.headers} <= described
    if isinstance(request.body, dict):
        check(request.body, operation["requestBody"]["content"]["application/json"])
    else:
        assert operation.get("requestBody", {}).get("required", False) == bool(request.body)

    role = "owner" if "owner" in case.allowed else "administrator"
    status, media, body = request.send(case.caller(world, role))
    assert status == 200, body
    content = reply_of(case.route)
    assert media in content or "*/*" in content
    if "json" in media:
        for line in body.splitlines() if media.endswith("jsonl") else [body]:
            check(json.loads(line), content[media])
    if case.then:
        case.then(scene)

    if operation["x-rule"] != "anyone":
        _, media, body = request.send(Caller(None))
        check(json.loads(body), reply_of(case.route, "default")[media])


def test_rarer_replies_fit(world):
    api, table = world.owner, "sales.keyless"
    transaction = api.open(table, columns=[{"name": "id", "type": "int64"}], id="x")
    api.post(f"{transaction}/commit", attempts=[api.attempt(transaction, ROWS.select([0]))], id="x")
    api.post(f"/tables/{table}/meta", column="id", data=[1], schema={"type": "array"})
    replies = {
        "GET /v1/tables/{table}/history": api.send("GET", f"/tables/{table}/history"),
        "GET /v1/tables/{table}/meta": api.send("GET", f"/tables/{table}/meta"),
        "POST /v1/tables/{table}/transactions": api.post(f"/tables/{table}/transactions", id="x"),
        "POST /v1/tables/{table}/plan": api.post(f"/tables/{table}/plan"),
        "GET /v1/tables/{table}/image": api.send("GET", f"/tables/{table}/image"),
        "PUT /v1/projects/{project}/members/{user}": api.put(
            "/projects/sales/members/scientist", role="scientist"
        ),
        "GET /v1/projects": world.admin.send("GET", "/projects"),
    }
    for route, reply in replies.items():
        check(reply, reply_of(route)["application/json"])


def test_replies_about_a_copy_fit(world):
    api, scene = world.owner, Scene(world)
    table, source = f"/tables/{scene.table}", f"/projects/sales/sources/{scene.other_cluster}"
    api.post(f"{table}/meta", column="id", tags=["key"], data=[1], schema={"type": "array"})
    api.post(f"{table}/compact", sort_by=["salary"])
    for change in ("demote", "promote"):
        api.post(f"{table}/{change}")
    shares = [{"table": scene.table, "project": "partners"}]
    api.put(source, state=scene.other_state | {"shares": shares}, fault="Full")
    first = api.last_event()
    attempt = f"/transactions/{scene.import_transaction}/attempts/{scene.import_attempt}"
    api.send("POST", f"{attempt}/parts", scene.part_to_send())
    scene.commit_import()
    copy = f"/tables/{scene.new_table}"
    again = api.post(f"{copy}/imports", image=scene.image, mode="update")
    assert "unchanged" in again
    replies = {
        "POST /v1/tables/{table}/imports": again,
        "GET /v1/tables/{table}/image": api.send("GET", f"{table}/image"),
        "GET /v1/tables/{table}/history": [
            version for path in (table, copy) for version in api.send("GET", f"{path}/history")
        ],
        "GET /v1/projects/{project}/state": api.send("GET", "/projects/sales/state"),
        "GET /v1/projects/{project}/sources": api.send("GET", "/projects/sales/sources"),
    }
    api.send("DELETE", copy)
    api.post("/vacuum", table=scene.new_table, retain_s=0)
    replies["GET /v1/events"] = api.send("GET", f"/events?after={first}")
    assert "purge" in {event["change"] for event in replies["GET /v1/events"]["events"]}
    for route, reply in replies.items():
        check(reply, reply_of(route)["application/json"])


def test_replies_about_every_layout_fit(world):
    api, table = world.owner, "sales.layouts"
    path, layout = f"/tables/{table}", {"shard_by": ["id", "salary"], "buckets": [2, 2]}
    for _ in range(2):
        api.write(table, ROWS, columns=COLUMNS, **layout)
    api.post(f"{path}/compact")
    api.write(table, ROWS)
    for route in ("", "/parts", "/cells", "/image"):
        reply = api.send("GET", path + route)
        check(reply, reply_of(f"GET /v1/tables/{{table}}{route}")["application/json"])
    assert reply["image"]["format"] == 2
    parts = api.send("GET", f"{path}/parts")
    assert {part["layout"] for part in parts} == {"fresh", "sorted", "guard"}

    route = "POST /v1/tables/{table}/plan"
    for fields in ({"by": "salary"}, {"version": 1}, {"where": "id > 1", "with_rows": True}):
        check(fields, OPERATIONS[route]["requestBody"]["content"]["application/json"])
        check(api.post(f"{path}/plan", **fields), reply_of(route)["application/json"])
        pinned = api.pinned(table, **fields)
        check(pinned, OPERATIONS["POST /v1/scan"]["requestBody"]["content"]["application/json"])


def test_a_field_too_many_or_too_few_is_noticed():
    media = reply_of("GET /v1/cluster")["application/json"]
    node = {"name": "a", "state": "up", "url": "u", "weight": 1, "zone": None, "address": "b"}
    cluster = {"id": "0" * 32, "node": "a", "epoch": 1}
    check(cluster | {"nodes": [node]}, media)
    for wrong in (node | {"more": 1}, node | {"state": 1}, {"address": "b"}):
        with pytest.raises(ValidationError):
            check(cluster | {"nodes": [wrong]}, media)
