"""Names that could pass for others: those that 0.1.0 stored, and those that are typed."""

import pytest
from browsing import console_settings
from playwright.sync_api import expect

from odd_names import cluster_with_odd_names
from teams import CSV


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with cluster_with_odd_names(tmp_path_factory.mktemp("odd"), console_settings()) as running:
        yield running


@pytest.fixture(scope="module")
def origin(cluster):
    return cluster.nodes()["node1"]["url"]


def test_stored_users_and_projects_are_told_apart(console, cluster):
    # It is clean, and would look the same as "ana " in quotes.
    cluster.run("user", "add", '"ana "')
    console.sign_in(cluster, "users")
    names = console.main.locator("td:first-child bdi").all_text_contents()
    assert set(names) >= {"ana", '"ana "', r'"\"ana \""', r'"ben\u{200B}"', r'"Zoe\u{308}"'}
    console.picture("users")
    console.follow('Tokens of "ana "')
    expect(console.heading()).to_have_text('Tokens of "ana "')
    assert [row[2] for row in console.rows("Tokens")] == ["All projects", '"sales "']

    console.follow("Projects")
    expect(console.link(r'"lab\u{A0}"')).to_be_visible()
    console.picture("projects")
    for project, owner in (("sales", "ana"), ('"sales "', '"ana "')):
        console.follow(project)
        assert console.heading().text_content() == project
        assert console.main.locator("td:first-child bdi").all_text_contents() == [owner]
        console.button(f"Remove {owner}").click()
        expect(console.dialog.get_by_role("heading")).to_have_text(f"Remove {owner}?")
        console.page.keyboard.press("Escape")
        console.follow("Projects")

    console.follow("Audit log")
    assert not {"\u200b", "\u00a0"} & set(console.main.text_content())


def test_stored_tables_are_told_apart_and_each_link_leads_to_its_own(console, cluster):
    tables = {
        'sales."orders "': "sales.orders ",
        '"sales ".orders': "sales .orders",
        '"sales "."orders "': "sales .orders ",
    }
    console.sign_in(cluster.holders["ana "])
    assert {row[0] for row in console.rows("Tables")} == set(tables)
    console.picture("tables")
    for shown, table in tables.items():
        console.follow(shown)
        console.follow("Preview")
        assert (console.heading().text_content(), console.rows("Rows")) == (shown, [[table]])
        console.follow("Tables")

    console.follow('"sales "."orders "')
    console.follow("Add rows")
    expect(console.main).to_contain_text("It exists, with 1 row")
    progress = console.upload("more.csv", b"own_name\nmore\n")
    expect(progress).to_contain_text('Published 1 row to "sales "."orders "')
    assert cluster.holders["ana "].tables()["sales .orders "] == 2


def test_a_share_says_which_twin_it_reached(console, cluster):
    console.sign_in(cluster.holders["ana"], "tables", "sales.staff", "shares")
    console.change("Share with a project", {"Project": "sales "})
    expect(console.toasts).to_contain_text('Shared with "sales "')
    assert [row[0] for row in console.rows("Shares")] == ["guests", '"sales "']
    console.change('Unshare sales.staff from "sales "')
    assert [row[0] for row in console.rows("Shares")] == ["guests"]


def test_the_page_goes_by_the_name_that_the_node_made(console, cluster):
    console.sign_in(cluster, "users")
    console.ask("Add user", {"Name": " new\u00a0 user\u200b "})
    expect(console.dialog).to_contain_text("Copy it now")
    assert console.dialog.get_by_role("heading").text_content() == "Token of new user"
    console.take_secret()

    console.follow("Projects")
    console.change("New project", {"Name": "ne\u00adw ", "Data owner": "admin "})
    assert console.toasts.text_content() == "Project new created"

    console.follow("Upload")
    progress = console.upload("pay.csv", CSV, {"Project": "new", "Table": " pa\u200by "})
    expect(progress).to_contain_text("Created new.pay with 10 rows")
    assert "pay.csv to new.pay" in progress.text_content()
    expect(console.page.get_by_label("Table", exact=True)).to_have_value("pay")
    # An overwrite under this name would replace those rows.
    for typed, verdict in (("pay 2", "A new name"), ("PAY\u00a0", "It exists, with 10 rows")):
        console.fill({"Table": typed})
        expect(console.main).to_contain_text(verdict)
    console.follow("Open the table")
    assert console.heading().text_content() == "new.pay"
