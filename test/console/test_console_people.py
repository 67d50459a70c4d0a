"""Signing in, and what the console does for users, projects and tokens."""

from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from teams import User, add_team, add_user, fresh


def test_signs_in_with_a_token_and_out_again(console, cluster):
    console.expected_statuses = {401}
    console.go("cluster")
    for wrong in ("0" * 64, "no header can carry ☃"):
        console.submit_token(wrong)
        expect(console.page.get_by_role("alert").last).to_contain_text("wrong, expired or revoked")
    console.submit_token(f" {cluster.token} ")
    expect(console.heading()).to_have_text("Cluster")
    console.page.reload()
    expect(console.heading()).to_have_text("Cluster")
    assert cluster.token not in str([console.urls, console.page.context.storage_state()])

    console.button("Sign out").click()
    expect(console.heading()).to_have_text("Sign in")
    assert console.page.evaluate("sessionStorage.length") == 0


def test_a_ticket_signs_in_once(console, cluster):
    def link_of(user):
        return user.run("console", "--no-browser").stdout.decode().strip()

    user = add_user(cluster)
    link = link_of(cluster)
    console.origin = link.partition("/#")[0]
    console.page.goto(link)
    expect(console.page.get_by_role("banner")).to_contain_text("Administrator")
    assert "ticket" not in console.page.url

    link = link_of(user)
    console.origin, _, fragment = link.partition("/#")
    console.urls.clear()
    console.open()
    console.open(f"#{fragment}")  # The tab is open already, so only the fragment changes.
    expect(console.page.get_by_role("banner")).to_contain_text(user.name)
    assert "ticket" not in console.page.url

    console.expected_statuses = {401, 403, 404}
    console.button("Sign out").click()
    console.page.goto(link)
    expect(console.page.get_by_role("alert").first).to_contain_text("did not sign you in")


def test_makes_tokens_and_leaves_when_its_own_is_revoked(new_console, cluster, team):
    console = new_console().sign_in(team.owner.with_new_token("--expires", "7d"), "tokens")
    console.ask("New token", {"Label": "nightly", "Acts in": f"Only {team.name}"})
    limited = User(cluster, team.owner.name, console.take_secret())
    assert limited.token not in console.page.content()
    [token] = [each for each in team.owner.json("token", "ls") if each["label"] == "nightly"]
    assert token["project"] == team.name
    assert token["expires"] is not None

    other = new_console().sign_in(limited)
    assert other.places() == ["Tables", "SQL", "Upload", "Streams", "Projects", "Cluster", "Tokens"]
    console.change("Revoke nightly")
    other.expected_statuses = {401}
    other.follow("Projects")
    expect(other.heading()).to_have_text("Sign in")
    expect(other.main).to_contain_text("expired or was revoked")


def test_an_administrator_adds_a_user_a_project_and_a_quota(console, cluster):
    name, project = fresh("user"), fresh("project")
    console.sign_in(cluster, "users")
    console.ask("Add user", {"Name": name})
    user = User(cluster, name, console.take_secret())
    console.follow("Projects")
    console.change("New project", {"Name": project, "Data owner": name})
    assert user.json("whoami")["projects"] == [{"name": project, "role": "owner"}]

    console.follow(project)
    console.change("Set quota", {"Size": "1.5", "Unit": "GiB"})
    expect(console.main).to_contain_text("0 B of 1.5 GiB")
    console.change("Set quota")
    assert user.json("project", "show", project)["quota_bytes"] == 3 << 29
    console.change("Set quota", {"Size": ""})
    assert user.json("project", "show", project)["quota_bytes"] is None

    console.change("Remove project")
    expect(console.heading()).to_have_text("Projects")
    expect(console.link(project)).to_have_count(0)
    console.follow("Users")
    console.change(f"Edit {name}", {"Administrator": True})
    assert user.json("whoami")["admin"]
    console.ask(f"Remove {name}")
    expect(console.dialog.get_by_role("heading")).to_have_text("1 token ended")
    user.refused("whoami")


def test_an_owner_manages_members_and_reads_the_audit_log(console, cluster, team):
    def roles():
        return {member["user"]: member["role"] for member in team.show()["members"]}

    name = add_user(cluster).name
    console.sign_in(team.owner, "projects", team.name)
    expect(console.button("Set quota")).to_have_count(0)
    console.expected_statuses = {404}
    console.ask("Add member", {"User": "nobody"})
    expect(console.dialog.get_by_role("alert")).to_contain_text("nobody")
    console.button("Cancel").click()

    console.change("Add member", {"User": name})
    assert roles()[name] == "scientist"
    console.change(f"Change role of {name}", {"Role": "Data owner"})
    assert roles()[name] == "owner"
    console.change(f"Remove {name}")
    assert name not in roles()

    console.follow("Audit log")
    entries = team.owner.json("audit", "--project", team.name)["entries"]
    assert [row[3] for row in console.rows("Audit log")] == [each["detail"] for each in entries]


def test_the_audit_log_pages_without_overlap_and_filters_all_pages(console, cluster, team):
    def long_log(route):
        """Real entries in this number would take too long to make."""
        asked = parse_qs(urlsplit(route.request.url).query)
        before = asked.get("before", ["9"])[0]
        limit = int(asked["limit"][0])
        route.fulfill(json=reply | {"entries": [e for e in long if e["time"] < before][:limit]})

    def details():
        return [row[3] for row in console.rows("Audit log")]

    second = team.owner.with_new_token()
    guest = add_user(cluster)
    second.run("project", "add-member", team.name, guest.name, "--role", "scientist")
    console.sign_in(team.owner, "projects", team.name, "audit")
    console.fill({"Filter by words": f"{second.token_id} {team.owner.name.upper()}"})
    expect(console.main.get_by_role("row")).to_have_count(2)
    [row] = console.rows("Audit log")
    assert (guest.name in row[3], row[4]) == (True, second.token_id)

    reply = team.owner.api.send("GET", f"/audit?project={team.name}")
    long = [
        reply["entries"][0] | {"time": f"2024-01-01T00:00:00.{999 - i}Z", "detail": f"<b>{i}."}
        for i in range(600)
    ]
    console.page.route("**/v1/audit?*", long_log)
    console.page.reload()
    for start in range(0, 600, 100):
        if start:
            console.button("Older").click()
        expect(console.main).to_contain_text(f"<b>{start + 50}.")
        assert details() == [entry["detail"] for entry in long[start : start + 100]]
    expect(console.button("Older")).to_have_count(0)
    console.page.reload()
    console.fill({"Filter by words": "<b>599."})
    expect(console.main.get_by_role("row")).to_have_count(2)
    assert details() == ["<b>599."]


def test_shares_and_unshares(new_console, cluster, team):
    guests = add_team(cluster)
    team.owner.publish(team.table)
    owner = new_console().sign_in(team.owner, "tables", team.table, "shares")
    guest = new_console().sign_in(guests.owner)
    expect(guest.main).to_contain_text("No tables yet")

    owner.change("Share with a project", {"Project": guests.name})
    assert guests.owner.scan(team.table).num_rows == 10
    guest.go("projects", guests.name)
    assert guest.rows("Shares")[0][:2] == [team.table, "Received"]
    guest.follow(team.table)
    guest.follow("Preview")
    assert len(guest.rows("Rows")) == 10
    expect(guest.link("Shares")).to_have_count(0)

    owner.change(f"Unshare {team.table} from {guests.name}")
    expect(owner.main).to_contain_text("Not shared")
    guests.owner.refused("scan", team.table)
    guest.expected_statuses = {403}
    guest.follow("History")
    expect(guest.heading()).to_have_text("No access")


def test_a_scientist_is_offered_no_change(console, cluster, team):
    team.owner.publish(team.table)
    team.owner.run("share", team.table, add_team(cluster).name)
    console.sign_in(team.add_member("scientist"))
    assert console.places() == ["Tables", "SQL", "Streams", "Projects", "Cluster", "Tokens"]
    for place in (
        ("tables",),
        ("tables", team.table, "metadata"),
        ("tables", team.table, "shares"),
        ("projects",),
        ("projects", team.name),
        ("upload",),
    ):
        console.go(*place)
        offered = ["Query"] if team.table in place else []
        expect(console.main.locator(".button:visible")).to_have_text(offered)
        expect(console.link("Audit log")).to_have_count(0)
