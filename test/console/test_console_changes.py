"""Changes that are mistyped, slow, overtaken by someone else's, or hard to undo."""

from playwright.sync_api import expect

from teams import add_team, fresh

EDIT = "Edit the table's metadata"


def test_a_quota_that_is_not_a_plain_number_is_refused(console, cluster, team):
    cluster.run("project", "quota", team.name, "1GiB")
    console.sign_in(cluster, "projects", team.name)
    console.button("Set quota").click()
    size = console.dialog.get_by_label("Size")
    for typed, complaint in (("1,5", "“1,5”"), ("ten", "“ten”"), ("9" * 10, "under 8 PiB")):
        size.clear()
        size.press_sequentially(typed)
        size.press("Enter")
        expect(console.dialog.get_by_role("alert")).to_contain_text(complaint)
    assert team.show()["quota_bytes"] == 1 << 30


def test_metadata_from_an_older_page_erases_nothing_unseen(console, team):
    def meanwhile(**fields):
        team.owner.api.post(f"/tables/{team.table}/meta", **fields)

    def stored():
        found = team.owner.api.send("GET", f"/tables/{team.table}/meta")
        return found["description"], sorted(found["tags"])

    def overtake(route):
        if route.request.method == "POST" and late:
            meanwhile(tags=late.pop())
        route.continue_()

    team.owner.publish(team.table)
    meanwhile(tags=["kept", "i-remove", "they-remove"])
    console.sign_in(team.owner, "tables", team.table, "metadata")
    meanwhile(tags=["kept", "i-remove", "theirs"], description="Theirs")
    late = [["kept", "i-remove", "theirs", "late"]]
    console.expected_statuses = {409}
    console.page.route("**/meta", overtake)
    console.ask(EDIT, {"Tags": "kept, they-remove, mine", "Description": "Mine"})
    expect(console.dialog.get_by_role("alert")).to_contain_text('"Theirs"')
    assert stored() == ("Theirs", ["i-remove", "kept", "theirs"])
    console.button("Save").click()
    expect(console.main).to_contain_text("Mine")
    assert stored() == ("Mine", ["kept", "late", "mine", "theirs"])


def test_a_role_from_an_older_page_brings_no_member_back(console, team):
    name = team.add_member("scientist").name
    console.sign_in(team.owner, "projects", team.name)
    team.owner.run("project", "remove-member", team.name, name)
    assert "no longer a member" in console.refusal(f"Change role of {name}", {"Role": "Data owner"})
    expect(console.main).not_to_contain_text(name)
    assert [member["user"] for member in team.show()["members"]] == [team.owner.name]


def test_a_change_that_was_sent_offers_no_cancel_and_shows_despite_an_error(console, cluster):
    name, held = fresh("project"), []
    console.sign_in(cluster, "projects")
    console.page.route("**/v1/projects", lambda route: held.append(route), times=1)
    with console.page.expect_request("**/v1/projects"):
        console.ask("New project", {"Name": name})
    expect(console.button("Cancel")).to_be_disabled()
    console.page.keyboard.press("Escape")
    expect(console.dialog).to_contain_text("cannot be cancelled")

    console.expected_statuses = {502}
    assert held[0].fetch().ok
    held[0].fulfill(status=502, body="Bad gateway")
    expect(console.dialog.get_by_role("alert")).to_contain_text("may have been made")
    expect(console.main).to_contain_text(name)
    console.button("Cancel").click()
    expect(console.button("New project")).to_be_focused()


def test_removing_a_project_says_what_goes_with_it(console, cluster, team):
    guests = add_team(cluster)
    team.owner.publish(team.table)
    team.owner.run("share", team.table, guests.name)
    limited = guests.owner.with_new_token("--project", guests.name)
    console.sign_in(cluster, "projects", guests.name)
    console.button("Remove project").click()
    expect(console.dialog).to_contain_text(
        "tokens that are limited to it end, and so do all shares"
    )
    console.button("Remove").click()
    expect(console.heading()).to_have_text("Projects")
    assert team.show()["shares"] == []
    limited.refused("whoami")


def test_rolls_back_and_drops_only_what_the_page_showed(console, team):
    team.owner.publish(team.table)
    team.owner.publish(team.table)
    console.sign_in(team.owner, "tables", team.table, "history")
    expect(console.button("Roll back to version 2")).to_have_count(0)
    console.expected_statuses = {409}
    for version, opener in ((2, "Roll back to version 1"), (3, "Drop table")):
        team.owner.publish(team.table)
        assert "nothing was committed" in console.refusal(opener)
        expect(console.button(f"Roll back to version {version}")).to_be_visible()
    assert team.owner.tables() == {team.table: 40}

    console.change("Roll back to version 1")
    assert console.rows("Versions")[0][:2] == ["5", "rollback"]
    assert team.owner.tables() == {team.table: 10}
    console.change("Drop table")
    expect(console.main).to_contain_text("No tables yet")
    assert team.owner.tables() == {}


def test_a_scientist_can_neither_roll_back_nor_drop(console, team):
    team.owner.publish(team.table)
    team.owner.publish(team.table)
    console.sign_in(team.add_member("scientist"), "tables", team.table, "history")
    assert len(console.rows("Versions")) == 2
    expect(console.main.get_by_role("button")).to_have_count(0)
