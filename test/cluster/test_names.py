"""New names are cleaned, so that two cannot look alike.

test/compatibility/test_odd_names.py has the names that were stored before that.
"""

from urllib.parse import quote

import pytest

from harness import assert_ids
from routes import RefusedError, Routes, bearer, get, path_of, refused
from teams import COLUMNS, CSV, ROWS, User, add_team, add_user, fresh

CLEAN = "café bar"
LOOKALIKES = {
    "space after": "café bar ",
    "spaces around": "  café bar  ",
    "two spaces": "café  bar",
    "no-break space": "café\u00a0bar",
    "wide and thin spaces": "\u3000café \u2009bar\u202f",
    "line separator": "café\u2028bar",
    "zero-width space": "ca\u200bfé bar",
    "joiners": "café\u200d \u2060 bar\u200c",
    "byte order mark": "\ufeffcafé bar",
    "soft hyphen": "ca\u00adfé bar",
    "direction marks": "\u202acafé bar\u200e\u202c",
    "Hangul filler": "café bar\u3164",
    "variation selector": "café\ufe0f bar",
    "tag character": "café bar\U000e0041",
    "combining accent": "cafe\u0301 bar",
    "accent after an invisible": "cafe\u200b\u0301 bar",
}


@pytest.fixture(scope="module")
def admin(cluster):
    return Routes(cluster)


def unique(name, tag):
    """With the tag inside, so that the name's ends stay its ends."""
    return name.replace("bar", f"b{tag}ar")


@pytest.mark.parametrize("form", LOOKALIKES)
def test_a_lookalike_is_the_same_user_project_or_table(cluster, admin, form):
    tag = fresh("")
    given, clean = unique(LOOKALIKES[form], tag), unique(CLEAN, tag)
    token = admin.post("/users", name=given)
    project = admin.post("/projects", name=given, owner=given)
    assert (token["user"], project["name"]) == (clean, clean)
    assert project["members"] == [{"user": clean, "role": "owner"}]
    for path in ("/users", "/projects"):
        for name in (given, clean):
            with refused("conflict"):
                admin.post(path, name=name)

    api, table = User(cluster, clean, token["secret"]).api, f"{clean}.{clean}"
    for version, name in enumerate([f"{given}.{given}", table, f"{given}.{given}"], 1):
        reply = api.write(quote(name), ROWS, columns=COLUMNS)
        assert (reply["table"], reply["version"]) == (table, version)
    assert [each["name"] for each in api.send("GET", "/tables")] == [table]


@pytest.mark.parametrize("name", ["Größe", "売上 表", "a b c", "مبيعات", "🦛", "ﬁ²"])
def test_a_clean_name_stays_as_it_is(admin, name):
    name = fresh(name)
    assert admin.post("/users", name=name)["user"] == name
    assert admin.post("/projects", name=name)["name"] == name


@pytest.mark.parametrize("name", [" ", "\u200b", "\u00a0\u3164 "], ids=ascii)
def test_a_name_with_nothing_to_see_is_refused(admin, team, name):
    api = team.owner.api
    team.owner.publish(team.table)
    for request in (
        lambda: admin.post("/users", name=name),
        lambda: admin.post("/projects", name=name),
        lambda: api.open(quote(f"{team.name}.{name}"), columns=COLUMNS),
        lambda: api.post(f"/tables/{team.table}/rename", to=f"{team.name}.{name}"),
    ):
        with refused("invalid"):
            request()
    # Nor does it pass for no project, which would mean any.
    with pytest.raises(RefusedError):
        api.post("/tokens", project=name)
    headers = bearer(api.token) | {"X-HH-Project": quote(name)}
    assert get(api.urls[0], f"/v1/tables/{team.table}", headers).status in (400, 403)
    assert team.owner.tables() == {team.table: 10}


def test_a_share_reaches_the_project_that_its_name_shows(cluster, team):
    guests, stranger = add_team(cluster), add_user(cluster)
    cluster.run("project", "create", f"{guests.name} ", "--owner", stranger.name, status=None)
    team.owner.publish(team.table)
    team.owner.run("share", team.table, f"{guests.name} ")
    stranger.refused("scan", team.table)
    assert_ids(guests.owner.scan(team.table), 10)
    assert team.show()["shares"] == [{"table": team.table, "project": guests.name}]


def test_every_way_to_name_a_new_table_cleans_it(team, tmp_path):
    owner = team.owner

    def given(name):
        return f"{team.name}\u00a0. {name}\u200b "

    replies = [
        owner.json("publish", given("published"), "-", stdin=CSV),
        owner.api.upload(given("uploaded"), CSV),
        owner.json("publish", given("tried"), "-", "--dry-run", stdin=CSV),
    ]
    owner.run("export", given("published"), tmp_path)
    replies.append(owner.json("import", given("imported"), tmp_path))
    replies.append(owner.json("rename", given("uploaded"), given("renamed")))
    names = ["published", "uploaded", "tried", "imported", "renamed"]
    assert [reply["table"] for reply in replies] == [f"{team.name}.{name}" for name in names]
    assert "already" in owner.refused("rename", given("renamed"), given("imported"))
    assert set(owner.tables()) == {f"{team.name}.{names[i]}" for i in (0, 3, 4)}


def test_every_command_takes_a_lookalike_of_a_table_s_name(cluster, team, tmp_path):
    owner, guests, table = team.owner, add_team(cluster), f" {team.name} .orders\u00a0"
    owner.publish(team.table, "--shard-by", "id")
    for command, *arguments in (
        ["describe"],
        ["history"],
        ["parts"],
        ["export", tmp_path],
        ["import", tmp_path, "--overwrite"],
        ["delete", "--where", "id = 1"],
        ["alter", "--add", "x=int64"],
        ["compact", "--all"],
        ["reshard", "--buckets", 2],
        ["rollback", 1],
        ["meta set", "--tags", "a"],
        ["meta get"],
        ["share", f"{guests.name} "],
        ["unshare", f" {guests.name}"],
        ["demote"],
        ["promote"],
        ["drop"],
        ["undrop"],
        ["vacuum", "--retain", 0],
    ):
        assert "\u00a0" not in str(owner.json(*command.split(), table, *arguments)), command
    assert team.show()["shares"] == [] and owner.json("history", team.table)[0]["version"] > 1
    assert_ids(owner.scan(table), 10)
    assert_ids(owner.scan("orders ", "--project", f"{team.name} "), 10)
    assert owner.sql(f'select count(*) from "{team.name} "."orders "') == [(10,)]
    like = ["--shard-by", "id", "--shard-like", f"id={table}.id"]
    owner.publish(f"{team.name}.like", *like, env={"HH_PROJECT": f"\u200b{team.name}"})


def test_every_route_takes_a_lookalike_of_a_user_s_or_project_s_name(cluster, admin, team):
    member = add_user(cluster)
    user, project, api = f"{member.name}\u200b ", f"\u00a0{team.name}", team.owner.api
    added = api.put(path_of("projects", project, "members", user), role="scientist")
    assert added["name"] == team.name
    assert {"user": member.name, "role": "scientist"} in added["members"]
    for maker in (admin, member.api):
        token = maker.post("/tokens", user=user, project=project)
        assert (token["user"], token["project"]) == (member.name, team.name)
        assert token["id"] in str(maker.send("GET", f"/tokens?user={quote(user)}"))
    limited = bearer(token["secret"]) | {"X-HH-Project": quote(project)}
    assert get(api.urls[0], "/v1/tables", limited).status == 200

    assert admin.put(path_of("projects", project, "quota"), bytes=1)["name"] == team.name
    assert api.send("GET", path_of("projects", project))["quota_bytes"] == 1
    assert api.send("GET", path_of("projects", project, "state"))["project"] == team.name
    assert api.send("GET", path_of("projects", project, "sources")) == []
    audit = api.send("GET", f"/audit?project={quote(project)}")["entries"]
    assert {entry["project"] for entry in audit} == {team.name}
    assert admin.put(path_of("users", user), admin=False)["name"] == member.name
    api.send("DELETE", path_of("projects", project, "members", user))
    assert [each["user"] for each in team.show()["members"]] == [team.owner.name]


def test_removing_a_user_or_a_project_takes_the_exact_name(admin, team):
    """Or a repeat of the removal of "ana " would remove "ana"."""
    for kind, name in (("projects", team.name), ("users", team.owner.name)):
        with refused("not_found") as refusal:
            admin.send("DELETE", path_of(kind, f"{name} "))
        assert f"'{name}'" in str(refusal.value)
        admin.send("DELETE", path_of(kind, name.upper()))
    assert "token" in team.owner.refused("whoami")
