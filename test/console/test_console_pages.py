"""The cluster's page, the themes, and a tour of all pages. HH_SCREENSHOTS names a folder for it."""

import os
from pathlib import Path

import duckdb
from browsing import address
from playwright.sync_api import expect

from harness import wait_until
from teams import add_user

WIDE = {"width": 1360, "height": 860}
NARROW = {"width": 390, "height": 800}
REPORT = b"""import sys

for day in range(1, 8):
    print(f"2024-01-0{day}: wrote the report for {sys.argv[2]}, with {day * 311} orders")
"""
# Debian's libfaketime. The loader expands $LIB.
WRONG_CLOCK = {
    "LD_PRELOAD": "/usr/$LIB/faketime/libfaketimeMT.so.1",
    "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    "FAKETIME_DISABLE_SHM": "1",
}


def test_shows_the_nodes_and_the_ring(console, team):
    console.sign_in(team.owner, "cluster")
    nodes = team.owner.json("status")["nodes"]
    assert [row[:3] for row in console.rows("Nodes")] == [
        [n["name"], "Up", n["url"]] for n in nodes
    ]
    with console.page.expect_response("**/v1/ring?buckets=16") as ring:
        console.fill({"Buckets": "16 buckets"})
    expect(console.page.get_by_role("img", name="A ring of 16 buckets")).to_be_visible()
    console.page.get_by_role("button", name="node2").click()
    owned = [str(i) for i, owner in enumerate(ring.value.json()["owners"]) if owner == "node2"]
    expect(console.main).to_contain_text(f"node2 owns {', '.join(owned)}")


def test_shows_zones_if_there_are_any(console, cluster):
    console.sign_in(cluster, "cluster")
    expect(console.page.get_by_role("columnheader", name="Zone")).to_have_count(0)
    status = cluster.json("status")
    for node, zone in zip(status["nodes"], ["west", "east", "west", None], strict=True):
        assert node["zone"] is None
        node["zone"] = zone
    console.page.route("**/v1/status", lambda route: route.fulfill(json=status))
    console.button("Refresh").click()
    console.button("Zone").click()
    assert [row[:2] for row in console.rows("Nodes")] == [
        ["node4", "\N{EN DASH}"],
        ["node2", "east"],
        ["node1", "west"],
        ["node3", "west"],
    ]
    console.picture("nodes")


def test_follows_a_repair_and_stops_asking_once_left(console, cluster):
    """A real repair would be over too soon, so this rewrites the status and moves the clock."""
    status = cluster.json("status") | {"healthy": False}
    left = [4 << 20, 1 << 20]

    def answer(route):
        route.fulfill(json=status | {"repair": status["repair"] | {"bytes_left": left.pop(0)}})

    console.page.clock.install()
    console.page.route("**/v1/status", answer)
    console.sign_in(cluster, "cluster")
    expect(console.main).to_contain_text("Not healthy")
    console.page.clock.fast_forward("10:00")
    expect(console.page.get_by_role("region", name="Repair")).to_contain_text("75% done")

    console.follow("Tokens")
    console.urls.clear()
    console.page.clock.fast_forward("10:00")
    console.follow("Projects")
    assert not any("/v1/status" in url for url in console.urls)


def test_shows_a_clock_that_is_wrong(console, cluster):
    def clocks():
        console.button("Refresh").click()
        return [row[3] for row in console.rows("Nodes")]

    console.sign_in(cluster, "cluster")
    assert clocks() == ["In step"] * 4
    expect(console.main).not_to_contain_text("clock of")
    try:
        for node, offset in (("node3", "+8d"), ("node4", "-3h")):
            cluster.run("node", "stop", node)
            cluster.run("node", "start", node, env=WRONG_CLOCK | {"FAKETIME": offset})
        wrong = ["In step", "In step", "8 days ahead", "3 hours behind"]
        wait_until(lambda: clocks() == wrong, "the page shows both clocks")
        expect(console.main).to_contain_text("The clock of node3 is 8 days ahead.")
        console.picture("nodes")
    finally:
        for node in ("node3", "node4"):
            cluster.run("node", "stop", node)
        cluster.run("up")
    wait_until(lambda: clocks() == ["In step"] * 4, "the page shows them right again")
    expect(console.main).not_to_contain_text("clock of")


def test_names_the_tables_that_nodes_took_down_with_them(console, cluster, team):
    team.owner.publish(team.table)
    team.owner.publish(f"{team.name}.safe", "--replicas", "4")
    [part] = team.owner.json("parts", team.table)
    holders = [copy["node"] for copy in part["copies"]]
    console.origin = next(n["url"] for name, n in cluster.nodes().items() if name not in holders)
    console.sign_in(team.owner, "cluster")
    outage = console.page.get_by_role("status", name="Unreadable tables")
    try:
        for node in holders:
            cluster.run("node", "stop", node)
        console.button("Refresh").click()
        expect(outage).to_contain_text(f"1 table cannot be read until nodes return: {team.table}")
        console.picture("outage")
        report = cluster.run("status").stdout.decode()
        assert f"{team.table} unreadable" in report and f"{team.name}.safe" not in report
        console.go("tables", f"{team.name}.safe", "storage")
        expect(console.main).to_contain_text("Files that lack a copy on the nodes that are up: 1.")
        console.go("cluster")
        expect(outage).to_contain_text("cannot be read")
    finally:
        cluster.run("up")
    console.button("Refresh").click()
    expect(console.main).not_to_contain_text("cannot be read")


def test_and_also_zookeeper_s(console, cluster):
    status = cluster.json("status") | {"zookeeper_clock_skew_s": -42.3}
    del status["nodes"][1]["clock_skew_s"]
    console.page.route("**/v1/status", lambda route: route.fulfill(json=status))
    console.sign_in(cluster, "cluster")
    expect(console.main).to_contain_text("The clock of ZooKeeper is 42 seconds behind.")
    assert console.rows("Nodes")[1][3] == "\N{EN DASH}"


def test_the_theme_follows_the_system_until_it_is_toggled(new_console):
    console = new_console(color_scheme="dark")
    root = console.page.locator("html")
    console.open()
    expect(root).to_have_css("color-scheme", "dark")
    console.page.emulate_media(color_scheme="light")
    expect(root).to_have_css("color-scheme", "light")
    console.button("Switch between light and dark").click()
    console.page.reload()
    expect(root).to_have_css("color-scheme", "dark")


def furnish(cluster, folder):
    """Gives every page something to show, and returns an administrator who owns `sales`."""
    orders = folder / "orders.csv"
    duckdb.connect().sql("""
        select 100000 + i as order_id, (pow(hash(i) % 1000 / 1000, 3) * 400)::int as customer,
               'SKU-' || (pow(hash(i + 1) % 1000 / 1000, 2) * 90)::int as product,
               date '2024-01-01' + (hash(i + 2) % 90)::int as day,
               ['France', 'Japan', 'Brazil', 'Kenya', null][1 + i % 5] as country,
               round(hash(i + 3) % 20000 / 100, 2) as amount
        from range(30000) t(i)""").to_csv(str(orders), header=True)
    ana, ben = add_user(cluster, "--admin", name="ana"), add_user(cluster, name="ben")
    ana.run("project", "create", "sales", "--owner", "ana")
    ana.run("project", "create", "marketing", "--owner", "ben")
    ana.run("project", "quota", "sales", "4MiB")
    ana.run("project", "add-member", "sales", "ben", "--role", "scientist")
    ana.run("publish", "sales.orders", orders, "--shard-by", "customer,product", "--id", "2024-Q1")
    ana.run("delete", "sales.orders", "--where", "amount < 1 and customer = 0")
    ana.run("compact", "sales.orders")
    ana.run("publish", "sales.orders", orders)
    ana.publish("sales.salaries")
    ben.publish("marketing.order_leads")
    ben.publish("sales.orders", status=1)
    ana.run("share", "sales.orders", "marketing")
    ben.run("share", "marketing.order_leads", "sales")
    about = ["--description", "One row for each order line, loaded nightly from the shop."]
    data = ["--data", '{"steward": "ana", "refresh": "02:00 UTC"}']
    ana.run("meta", "set", "sales.orders", *about, *data, "--tags", "finance,daily")
    about = ["--description", "The buyer's account number", "--tags", "pii"]
    ana.run("meta", "set", "sales.orders", "--column", "customer", *about)
    ana.run("token", "create", "--label", "Nightly load", "--project", "sales", "--expires", "90d")
    ana.run("project", "quota", "sales", "--cpu", "40h")
    ana.api.send("PUT", "/projects/sales/file?path=Resources/report.py", REPORT)
    job = {"file": "Resources/report.py", "arguments": ["--country", "Kenya"]}
    ana.api.post("/projects/sales/jobs", name="report", schedule="30 2 * * *", **job)
    ana.run("job", "run", "report", "--wait", env={"HH_PROJECT": "sales"})
    return ana, orders


def tour(console, user, file):
    """Yields a name at each page."""
    console.open()
    yield "sign-in"
    console.sign_in(user)
    for page in ("tables", "projects", "cluster", "tokens", "users", "audit", "nowhere"):
        console.go(page)
        yield page
    for page in ("account", "peers"):
        console.go(page)
        yield page
    console.open(address("search") + "?q=order")
    yield "search"
    console.go("projects", "sales")
    yield "project"
    for name, path in (
        ("files", ["files"]),
        ("folder", ["files", "Resources"]),
        ("file", ["files", "Resources", "report.py"]),
        ("notebook", ["notebook"]),
        ("jobs", ["jobs"]),
    ):
        console.go("projects", "sales", *path)
        yield name
    console.follow("report")
    expect(console.main).to_contain_text("2177 orders")
    yield "job"
    console.button("Edit report").click()
    yield "dialog-job"
    for tab in ("schema", "preview", "history", "shares", "storage"):
        console.go("tables", "sales.orders", tab)
        yield f"table-{tab}"
    console.page.get_by_role("button", name="node2").click()
    yield "table-storage-of-a-node"
    console.go("tables", "sales.salaries", "storage")
    yield "table-storage-no-key"
    console.go("tables", "sales.orders", "metadata")
    yield "table-metadata"
    console.button("Edit the table's metadata").click()
    yield "dialog"
    console.open(address("sql") + "?table=sales.orders")
    yield "sql"
    console.button("Run").click()
    expect(console.button("Chart")).to_be_visible()
    yield "sql-result"
    console.fill({"Statement": "SELECT day, sum(amount) AS sales, count(*) FROM orders GROUP BY 1"})
    console.button("Run").click()
    console.button("Chart").click()
    expect(console.page.get_by_role("img", name="Line chart")).to_be_visible()
    yield "sql-chart"
    console.open(address("upload") + "?project=sales")
    yield "upload"
    console.page.get_by_text("More options").click()
    console.upload("returns.csv", b"id,day\n1,01/02/2024\n2\n")
    expect(console.button("Upload again")).to_be_visible()
    yield "upload-failed"
    rows = file.read_bytes()[:100_000].rpartition(b"\n")[0]
    console.upload("returns.csv", rows, {"Shard by": "country"})
    expect(console.link("Open the table")).to_be_visible()
    yield "upload-done"


def test_every_page_fits_its_window(new_console, cluster, tmp_path):
    user, file = furnish(cluster, tmp_path)
    folder = os.environ.get("HH_SCREENSHOTS")
    looks = {"narrow": (NARROW, "light")}
    if folder:
        looks |= {"light": (WIDE, "light"), "dark": (WIDE, "dark")}
    for look, (window, theme) in looks.items():
        console = new_console(viewport=window, color_scheme=theme)
        for name in tour(console, user, file):
            if folder:
                console.page.evaluate("scrollTo(0, 0)")
                path = Path(folder, f"{name}-{look}.png")
                console.page.screenshot(path=path, full_page="dialog" not in name)
            width = console.page.evaluate("document.documentElement.scrollWidth")
            assert width <= window["width"], name
