"""What the console says before and after a change that takes rights away."""

import re

from playwright.sync_api import expect

from routes import Routes
from teams import User, add_user, statuses


def roles(team):
    return {member["user"]: member["role"] for member in team.show()["members"]}


def test_adding_a_member_again_changes_nothing_and_says_so(console, team):
    console.expected_statuses = {409}
    console.sign_in(team.owner, "projects", team.name)
    second = team.add_member("owner")  # The page does not know yet.
    for typed in (second.name, f" {second.name.upper()} "):
        said = console.refusal("Add member", {"User": typed})
        assert f"{second.name} is a data owner here already, so nothing was changed" in said
    assert roles(team)[second.name] == "owner"
    expect(console.toasts).to_be_empty()


def test_changing_a_role_says_what_it_did(console, cluster, team):
    name = add_user(cluster).name
    console.sign_in(team.owner, "projects", team.name)
    console.change("Add member", {"User": f"{name.upper()} "})
    expect(console.toasts).to_contain_text(f"Added {name} as a data scientist")
    console.change(f"Change role of {name}")
    expect(console.toasts).to_contain_text(f"{name} was a data scientist already")
    console.change(f"Change role of {name}", {"Role": "Data owner"})
    expect(console.toasts).to_contain_text(f"{name} is now a data owner, and no longer a data sci")
    assert roles(team)[name] == "owner"


def test_the_last_owner_and_the_last_token_stay(console, cluster, team):
    name, token = team.owner.name, cluster.json("whoami")["token"]
    console.expected_statuses = {409}
    console.sign_in(cluster, "projects", team.name)
    said = [
        console.refusal(f"Change role of {name}", {"Role": "Data scientist"}),
        console.refusal(f"Remove {name}"),
    ]
    console.follow("Users")
    said.append(console.refusal(f"Remove {name}"))
    assert set(said) == {
        f"Nothing was changed, as {name} is the last data owner of {team.name}. "
        "Make another member a data owner first."
    }
    assert roles(team) == {name: "owner"}

    said = [console.refusal("Edit admin", {"Administrator": False})]
    console.follow("Tokens")
    said.append(console.refusal(f"Revoke {token['label']}"))
    assert all("no administrator would be left" in text and "Rotate" in text for text in said)
    assert cluster.json("whoami")["admin"]


def ended(console):
    """The users and ids that the dialog lists."""
    expect(console.dialog.get_by_role("heading")).to_have_text(re.compile("tokens? ended"))
    listed = {(row[0], row[2]) for row in console.rows("Ended tokens")}
    console.picture("ended")
    console.button("Done").click()
    return listed


def holding(*users):
    return {(user.name, user.token_id) for user in users}


def confirm(console, warning):
    expect(console.dialog).to_contain_text(warning)
    console.picture("warning")
    console.dialog.locator("[type=submit]").click()


def test_a_token_shows_its_maker_and_revoking_it_what_else_ended(console, cluster):
    admin, colleague = add_user(cluster, "--admin"), add_user(cluster)
    laptop = admin.with_new_token("--label", "laptop")
    job = laptop.with_new_token("--label", "job")
    given = job.with_new_token("--user", colleague.name, "--label", "for the report")
    console.sign_in(admin, "tokens")
    assert {row[1]: row[3] for row in console.rows("Tokens")} == {
        admin.token_id: cluster.json("whoami")["token"]["id"],
        laptop.token_id: admin.token_id,
        job.token_id: f"{laptop.token_id}laptop",
    }
    console.picture("list")
    console.button("Revoke laptop").click()
    confirm(console, "The tokens that were made with it end too")
    assert ended(console) == holding(laptop, job, given)
    assert [row[1] for row in console.rows("Tokens")] == [admin.token_id]


def test_revoking_the_maker_of_the_session_s_token_signs_out_and_says_why(console, team):
    maker = team.owner.with_new_token("--label", "laptop")
    console.sign_in(maker.with_new_token("--label", "browser"), "tokens")
    console.ask("Revoke laptop")
    expect(console.heading()).to_have_text("Sign in")
    name = team.owner.name
    expect(console.main).to_contain_text(f"that ended: {name}: laptop {name}: browser")
    console.picture("sign-in")


def test_removing_or_demoting_an_administrator_names_the_tokens_that_end(new_console, cluster):
    leaving, stepping_down = (add_user(cluster, "--admin") for _ in range(2))
    recruits = [add_user(admin) for admin in (leaving, stepping_down)]
    expected = holding(leaving, recruits[0]), holding(recruits[1])
    console = new_console().sign_in(stepping_down, "users")
    console.button(f"Remove {leaving.name}").click()
    confirm(console, "The tokens that were made with theirs end too")
    assert ended(console) == expected[0]

    console.button(f"Edit {stepping_down.name}").click()
    expect(console.dialog).not_to_contain_text("end too")
    console.fill({"Administrator": False})
    confirm(console, "The tokens that they made for other users end too")
    assert ended(console) == expected[1]
    expect(console.heading()).to_have_text("Tables")
    assert "Users" not in console.places()


def test_rotates_its_own_token_even_a_limited_one(new_console, cluster, team):
    api, limited = Routes(cluster), team.owner.with_new_token("--project", team.name)
    for user, buttons in ((limited, 1), (team.owner, 4)):
        token_id, console = user.token_id, new_console().sign_in(user, "tokens")
        expect(console.main.get_by_role("button")).to_have_count(buttons)
        console.button("Rotate").click()
        confirm(console, "Whatever has the old secret is refused at once")
        rotated = User(cluster, user.name, console.take_secret())
        assert (statuses(api, user.token), rotated.token_id) == ({401}, token_id)
        assert rotated.token not in console.page.content()
        console.page.reload()
        expect(console.heading()).to_have_text("Your tokens")
