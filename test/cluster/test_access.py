"""Every role tries every route."""

import json
from dataclasses import replace

import pytest

from access_cases import (
    ANYONE,
    CASES,
    MEMBERS,
    OWNERS,
    READERS,
    UNKNOWN,
    USERS,
    Request,
    code_for,
)
from access_world import Caller, Scene, listed_rules
from routes import RefusedError, as_stream, refused
from teams import COLUMNS, ROWS, User, fresh

# They must not learn even which tables `sales` has.
STRANGERS = {"outsider", "former owner", "administrator", "limited administrator"}
STRANGERS |= {"owner limited to lab"}


def assert_refused(request, caller, role):
    status, _, body = request.send(caller)
    assert status == (401 if role in UNKNOWN else 403), f"{role}: {body}"
    [(key, error)] = json.loads(body).items()
    assert (key, error["code"]) == ("error", code_for(role))
    assert not any(word in body for word in (b"confidential", b"salary", b".parquet")), role
    if role in STRANGERS and "sales.orders" not in f"{request.path} {request.body}":
        assert b"orders" not in body, f"{role} learns the table's name"
    return body


def test_every_role_and_route_has_a_row(world):
    routes = listed_rules()["routes"]
    assert set(world.callers) == ANYONE
    assert {case.route for case in CASES} == {f"{r['method']} {r['path']}" for r in routes}


@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_route(world, case):
    scene = case.scene(world)
    request = case.request(scene)
    before = world.state()
    for role in sorted(ANYONE - case.allowed):
        assert_refused(request, world.callers[role], role)
    assert world.state() == before

    # The first takes the scene of the refusals, which must have left it fit for use.
    for role in [] if case.needs_person else sorted(case.allowed):
        if scene is None:
            scene = case.scene(world)
            request = case.request(scene)
            before = case.effect and world.state()
        status, _, body = request.send(case.caller(world, role))
        assert status == 200, f"{role}: {body}"
        assert case.shows in (body if isinstance(body, bytes) else as_stream(body)), role
        if case.effect:
            assert world.state()[case.effect] != before[case.effect], role
        if case.then:
            case.then(scene)
        scene = None


def test_strangers_cannot_tell_a_table_from_none(world):
    real, missing = Scene(world).table, fresh("sales.orders")
    for case in CASES:
        if case.allowed == ANYONE or not ("{table}" in case.route or "vacuum" in case.route):
            continue
        scene = Scene(world)
        scene.table = scene.dropped_table = scene.demoted_table = scene.new_table = real
        scene.public_table = real
        request = case.request(scene)
        body = request.body
        if isinstance(body, dict):
            body = json.loads(json.dumps(body).replace(real, missing))
        other = replace(request, path=request.path.replace(real, missing), body=body)
        for role in sorted(STRANGERS):
            replies = [assert_refused(each, world.callers[role], role) for each in (request, other)]
            assert replies[0].replace(real.encode(), missing.encode()) == replies[1], (case, role)


def test_naming_the_project_grants_nothing(world):
    for case in CASES:
        if case.allowed <= READERS and case.names.get("table") != "dropped_table":
            scene = Scene(world, world.lasting.table)
            scene.public_table = scene.table  # It stays private.
            request = case.request(scene)
            for role in sorted(STRANGERS | ({"partner", "scientist"} - case.allowed)):
                assert_refused(request, Caller(world.callers[role].token, "sales"), role)


@pytest.fixture(scope="module")
def dropped(world):
    return Scene(world).dropped_table


@pytest.mark.parametrize("role", sorted(USERS))
def test_lists_hold_only_what_the_caller_may_read(world, dropped, role):
    table = world.lasting.table

    def text(path):
        status, _, body = Request("GET", world.url, path, None, {}).send(world.callers[role])
        assert status == 200, body
        return body.decode()

    for path in ("/v1/tables", "/v1/search?q=salary"):
        assert (table in text(path)) == (role in READERS), path
    assert (dropped in text("/v1/tables?dropped=true")) == (role in READERS - {"partner"})
    events, page = [], {"next": 0, "last": 1}
    while page["next"] < page["last"]:
        page = json.loads(text(f"/v1/events?after={page['next']}"))
        events += [event["table"] for event in page["events"]]
    assert (table in events) == (role in READERS)
    assert role in READERS or set(events) <= {t["name"] for t in json.loads(text("/v1/tables"))}
    for path in ("/metrics", "/v1/status", "/v1/cluster", "/v1/projects", "/v1/me"):
        assert "orders" not in text(path), path


@pytest.mark.parametrize(
    ("role", "projects"),
    [
        ("owner", {"sales", "lab"}),
        ("owner limited to lab", {"lab"}),
        ("second owner", {"sales"}),
        ("partner", {"partners"}),
        ("limited administrator", {"default"}),
    ],
    ids=str,
)
def test_the_audit_log_shows_an_owner_only_its_projects(world, role, projects):
    request = Request("GET", world.url, "/v1/audit?limit=10000", None, {})
    entries = json.loads(request.send(world.callers[role])[2])["entries"]
    assert {entry["project"] for entry in entries} == projects


@pytest.mark.parametrize("role", sorted(USERS))
def test_status_shows_the_lag_of_only_the_caller_s_projects(world, role):
    world.hear_from_the_source()
    request = Request("GET", world.url, "/v1/status", None, {})
    lags = json.loads(request.send(world.callers[role])[2])["replication"]
    in_lab = {"owner", "owner acting in lab", "owner limited to lab", "administrator"}
    expected = {name for name, roles in (("sales", MEMBERS), ("lab", in_lab)) if role in roles}
    assert {lag["project"] for lag in lags} == expected


def test_an_owner_who_acts_where_a_table_is_only_shared_cannot_export_it(world):
    scene, caller = Scene(world), world.callers["owner acting in lab"]
    world.owner.put(f"/tables/{scene.table}/shares/lab")
    assert Request("POST", world.url, "/v1/scan", scene.pinned(), {}).send(caller)[0] == 200
    for request in (
        Request("GET", world.url, f"/v1/tables/{scene.table}/image", None, {}),
        Request("POST", world.url, "/v1/parts", scene.part, {}),
    ):
        assert_refused(request, caller, "owner acting in lab")
    world.owner.send("DELETE", f"/tables/{scene.table}/shares/lab")


def test_an_administrator_who_has_not_joined_is_told_no_table_s_name(world):
    assert world.lasting.table in str(world.owner.send("GET", "/projects/sales")["shares"])
    assert world.admin.send("GET", "/projects/sales")["shares"] == []
    scene = Scene(world)
    state = scene.other_state | {"shares": [{"table": "sales.orders", "project": "partners"}]}
    world.owner.put(f"/projects/sales/sources/{scene.other_cluster}", state=state)
    assert "sales.orders" in str(world.owner.send("GET", "/projects/sales/sources"))
    assert "sales.orders" not in str(world.admin.send("GET", "/projects/sales/sources"))


@pytest.mark.parametrize("role", sorted(USERS - OWNERS))
def test_a_vacuum_of_everything_leaves_others_tables(world, role):
    table = world.lasting.table
    request = Request("POST", world.url, "/v1/vacuum", {"retain_s": 0}, {})
    status, _, body = request.send(world.callers[role])
    assert status in (200, 403) and b"orders" not in body
    assert world.owner.send("GET", f"/tables/{table}")["oldest_version"] == 1


@pytest.fixture
def rival(world):
    """An outsider, and a table of its own."""
    api, table = (
        User(world.cluster, "outsider", world.callers["outsider"].token).api,
        fresh("rivals.t"),
    )
    api.write(table, ROWS.slice(0, 1), columns=COLUMNS, shard_by=["id"])
    return api, table


def test_a_table_of_one_s_own_is_no_way_to_another(world, rival):
    api, own = rival
    theirs = world.lasting.pinned()
    with refused("forbidden"):
        api.post(f"/tables/{own}/plan", **world.lasting.held())
    assert api.post(f"/tables/{world.lasting.table}/plan", **api.pinned(own))["table"] == own
    for route in ("/scan", "/ranges", "/aggregate"):
        with refused("not_found"):
            api.post(route, **api.pinned(own) | {"parts": theirs["parts"]}, group_by=["id"])
    with refused("not_found"):
        api.post("/parts", **api.pinned(own), part=world.lasting.part["part"])
    with refused("invalid"):
        api.post(f"{api.open(own)}/commit", attempts=[Scene(world).finished_attempt])
    assert api.send("GET", f"/tables/{own}")["rows"] == 1


@pytest.mark.parametrize("mode", ["update", "overwrite", "replica"])
def test_an_image_is_no_way_to_the_parts_or_the_table_that_it_names(world, rival, mode):
    api, table, image = rival[0], fresh("rivals.t"), world.lasting.image
    before = world.state()["tables"]
    opened = api.post(f"/tables/{table}/imports", image=image | {"table": table}, mode=mode)
    assert opened["missing"] == [part["id"] for part in image["parts"]]
    with pytest.raises(RefusedError):
        api.post(f"/transactions/{opened['transaction']}/commit", attempts=[])
    with refused("not_found"):
        api.send("GET", f"/tables/{table}")
    assert world.state()["tables"] == before


def test_only_a_table_that_can_be_read_can_be_sharded_like(world, rival):
    api, own = rival
    like = {"shard_by": ["id"], "shard_like": {"id": f"{world.lasting.table}.id"}}
    with refused("forbidden"):
        api.open(fresh("rivals.t"), columns=COLUMNS, **like)
    with refused("forbidden"):
        api.post(f"/tables/{own}/reshard", **like)
    partner = User(world.cluster, "partner", world.callers["partner"].token)
    assert partner.api.write(fresh("partners.t"), ROWS, columns=COLUMNS, **like)["rows"] == 10
    flags = ["--shard-by", "id", "--shard-like", f"id={world.lasting.table}.id"]
    partner.publish(fresh("partners.t"), *flags)
    User(world.cluster, "outsider", api.token).publish(fresh("rivals.t"), *flags, status=1)
