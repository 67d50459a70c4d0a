"""Links, passwords, TOTP and OIDC, and finding one user among many."""

import time
from urllib.parse import parse_qs, urlsplit

import pyotp
import pytest
from browsing import OTHER_NAME
from playwright.sync_api import Error, expect

from identity_servers import PASSWORD, running_provider, sign_in_setting
from routes import Routes, outcome
from teams import add_user, statuses

OVER_TLS = True
NEW_PASSWORD = "another long one"


def submit(console, fields):
    console.fill(fields)
    console.button("Sign in").click()


def twice(password):
    return {"New password": password, "New password again": password}


def test_a_link_signs_in_only_where_the_certificate_holds(new_console, cluster):
    link = cluster.run("console", "--no-browser").stdout.decode().strip()
    assert link.startswith("https://127.0.0.1:")
    console, misled = new_console(), new_console()
    console.origin = link.partition("/#")[0]
    misled.origin = console.origin.replace("127.0.0.1", OTHER_NAME)
    with pytest.raises(Error, match="ERR_CERT_COMMON_NAME_INVALID"):
        misled.page.goto(link.replace("127.0.0.1", OTHER_NAME))

    console.page.goto(link)
    expect(console.page.get_by_role("banner")).to_contain_text("Administrator")
    assert "ticket" not in console.page.url
    assert console.page.context.cookies() == []  # They would also go to the host's other ports.


def test_a_password_is_given_used_and_changed(new_console, cluster):
    user = add_user(cluster)
    admin = new_console().sign_in(cluster, "users")
    opener, method = f"Sign-in of {user.name}", {"Method": "Password"}
    assert "differ" in admin.refusal(opener, method | twice(PASSWORD) | {"New password": "other"})
    admin.change(opener, method | twice(PASSWORD))

    console = new_console()
    console.expected_statuses = {401, 403}
    console.go("account")
    submit(console, {"Name": user.name, "Password": "not the right one"})
    expect(console.page.get_by_role("alert").first).not_to_be_empty()
    console.picture("wrong")
    console.page.keyboard.type(f"{PASSWORD}\n")
    expect(console.heading()).to_have_text("Your account")
    console.refusal("Change password", {"Current password": "not this one"} | twice(NEW_PASSWORD))
    console.change("Change password", {"Current password": PASSWORD} | twice(NEW_PASSWORD))

    console.follow("Tokens")
    console.ask("New token", {"Label": "laptop", "Expires": "In 30 days"})
    laptop = console.take_secret()
    expect(console.main).to_contain_text(f"A sign-in of {user.name}")
    console.picture("tokens")

    session = console.page.evaluate("sessionStorage.getItem('hh.token')")
    assert statuses(user.api, session) == {200}
    with console.page.expect_response("**/v1/me/token"):
        console.button("Sign out").click()
    assert statuses(user.api, session) == {401}
    assert statuses(user.api, laptop) == {200}
    submit(console, {"Name": user.name, "Password": NEW_PASSWORD})
    expect(console.heading()).to_have_text("Tables")

    admin.change(opener, {"Method": "LDAP"})
    assert user.json("whoami")["sign_in"] == "ldap"


def test_totp_is_turned_on_asked_for_turned_off_and_reset(new_console, cluster):
    def turn_on():
        console.button("Turn on TOTP").click()
        app = pyotp.parse_uri(console.dialog.get_by_role("link").get_attribute("href"))
        expect(console.dialog.get_by_text(app.secret, exact=True)).to_be_visible()
        console.picture("secret")
        console.fill({"Code": app.now(), "Password": PASSWORD})
        console.button("Turn on").click()
        expect(console.button("Turn off TOTP")).to_be_visible()
        return app

    def next_code(app):
        """A code works once, and that of the next 30 s is taken already."""
        return app.at(time.time() + 30)

    users = [add_user(cluster), add_user(cluster)]
    for user in users:
        Routes(cluster).put(f"/users/{user.name}/password", password=PASSWORD)
    console = new_console().sign_in(users[0], "account")
    console.change("Turn off TOTP", {"Password": PASSWORD, "Code": next_code(turn_on())})
    assert not users[0].json("whoami")["totp"]

    console = new_console().sign_in(users[1], "account")
    app = turn_on()
    console.button("Sign out").click()
    submit(console, {"Name": users[1].name, "Password": PASSWORD})
    expect(console.page.get_by_label("Code")).to_be_focused()
    console.picture("code")
    code = next_code(app)
    console.page.keyboard.type(f"{code[:3]} {code[3:]}\n")
    expect(console.heading()).to_have_text("Tables")

    def sign_in(password):
        return outcome(users[1].api.post, "/sign-in", user=users[1].name, password=password)

    assert [sign_in("not the right one") for _ in range(6)][-1] == "forbidden"
    admin = new_console().sign_in(cluster, "users")
    admin.change(f"Sign-in of {users[1].name}", {"Unlock": True, "Reset TOTP": True})
    assert sign_in(PASSWORD) == "done"
    assert not users[1].json("whoami")["totp"]


def test_signs_in_at_the_company_s_provider(console, cluster, origin, tmp_path):
    with running_provider(tmp_path, f"{origin}/") as provider:
        sign_in_setting(cluster.home, oidc=provider.settings())
        console.go("tokens")
        console.button("Sign in with Example Company").click()
        console.page.get_by_label("Username").fill("cara.diaz")
        console.page.get_by_label("Password").fill(PASSWORD)
        console.button("Log in").click()
        expect(console.page.get_by_role("banner")).to_contain_text("cara_diaz")
    assert console.page.url == f"{origin}/#/tokens"
    assert console.page.evaluate("Object.keys(sessionStorage)") == ["hh.token"]
    there = provider.issuer.removesuffix("o")
    console.urls = [url for url in console.urls if not url.startswith(there)]
    console.faults = [fault for fault in console.faults if there not in fault]

    [reply] = [url for url in console.urls if "code=" in url]
    console.button("Sign out").click()
    console.page.goto(reply)
    expect(console.main).to_contain_text("not started in this tab")
    assert console.page.url == f"{origin}/"


def test_many_users_come_a_page_at_a_time(console, cluster, team):
    def names():
        return console.main.locator("td:first-child bdi")

    many = [f"many{i:03}" for i in range(450)]
    Routes(cluster).post("/user-batches", names=many)
    console.sign_in(cluster, "users")
    console.fill({"Name starts with": "MANY"})
    expect(names()).to_have_text(many[:200])
    for button, start in (("Next", 200), ("Next", 400), ("Previous", 200)):
        console.button(button).click()
        expect(names()).to_have_text(many[start : start + 200])
    console.change("Edit many201", {"Administrator": True})
    expect(names()).to_have_text(many[200:400])
    console.fill({"Name starts with": "many9"})
    expect(console.main).to_contain_text("No name starts with that")

    console.open("#/tokens?user=many449")
    expect(console.heading()).to_have_text("Tokens of many449")
    console.go("projects", team.name)
    console.change("Add member", {"User": "many440"})
    console.button("Add member").click()
    console.fill({"User": "many44"})
    offered = console.dialog.locator("datalist option")
    expect(offered).to_have_count(9)
    assert offered.evaluate_all("all => all.map(each => each.value)") == many[441:]
    lists = [urlsplit(url) for url in console.urls if urlsplit(url).path == "/v1/users"]
    assert max(int(parse_qs(each.query)["limit"][0]) for each in lists) == 201
