"""Public tables, and those of peers."""

import socket

from playwright.sync_api import expect

from routes import get
from teams import add_team, fresh


def test_an_owner_makes_a_table_public_and_private(console, origin, team):
    def status():
        return get(origin, f"/v1/public/tables/{team.table}").status

    badge = console.main.get_by_text("Public", exact=True)
    team.owner.publish(team.table)
    console.sign_in(team.owner, "tables", team.table, "shares")
    console.button("Make public").click()
    expect(console.dialog).to_contain_text("Anyone who can reach this cluster")
    console.picture("warning")
    console.dialog.locator("[type=submit]").click()
    expect(badge).to_be_visible()
    expect(console.main).not_to_contain_text("Only members")
    console.picture("public")
    assert status() == 200
    console.follow("Tables")
    expect(badge).to_be_visible()
    console.search("salary")
    expect(badge).to_be_visible()

    console.go("tables", team.table, "shares")
    console.change("Make private")
    expect(badge).to_have_count(0)
    assert status() == 404


def test_searches_the_peers_and_imports_a_table(new_console, cluster, team):
    """The cluster is its own peer, which the console cannot tell."""
    word, source = fresh("word").replace("_", ""), add_team(cluster)
    source.owner.publish(source.table)
    source.owner.run("meta", "set", source.table, "--description", f"<b>{word}")
    source.owner.run("share", source.table, "--public")
    admin = new_console().sign_in(cluster, "peers")
    expect(admin.main).to_contain_text("No peers")
    console = new_console().sign_in(team.owner)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        peers = {
            "<i>far": cluster.nodes()["node2"]["url"],
            "gone": f"http://127.0.0.1:{deaf.getsockname()[1]}",
        }
        for name, url in peers.items():
            admin.change("Add peer", {"Name": name, "URL": url})
        assert {row[0]: row[1] for row in admin.rows("Peers")} == peers
        admin.picture("peers")
        console.search(word)
        console.follow("Other clusters")
        expect(console.main).to_contain_text("gone was not searched")
        admin.change("Remove gone")
    expect(console.page.get_by_role("list", name="Results")).to_contain_text(f"<b>{word}")
    console.picture("hits")

    opener = f"Import {source.table} from <i>far"
    team.owner.publish(team.table)
    team.owner.publish(team.table)
    console.expected_statuses = {409}
    assert "exists already" in console.refusal(opener)
    console.change(opener, {"Overwrite": True})
    expect(console.heading()).to_have_text(team.table)
    assert team.owner.scan(team.table).num_rows == 10
    source.owner.run("unshare", source.table, "--public")
    admin.change("Remove <i>far")
    assert cluster.json("peer", "ls") == []
