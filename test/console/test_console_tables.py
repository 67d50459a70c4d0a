"""Uploading, finding and looking at tables."""

import collections
import itertools
import re

import pytest
from playwright.sync_api import expect

from harness import assert_ids, write_rows
from teams import CSV, User, add_team, fresh

NODES = ["node1", "node2", "node3", "node4"]
# For each bucket, the height of its bar if that is not faded.
BAR_HEIGHTS = r"""chart => {
    const heights = Array(chart.viewBox.baseVal.width).fill(0);
    for (const path of chart.querySelectorAll("path:not(.faded)"))
        for (const [, x, height] of path.getAttribute("d").matchAll(/M([\d.]+),1v-([\d.]+)/g))
            heights[Math.floor(x)] = Number(height);
    return heights;
}"""


def test_uploads_a_file_and_appends_another(console, team, tmp_path):
    console.sign_in(team.owner, "upload")
    first = write_rows(tmp_path / "first.csv", 3000).read_bytes()
    progress = console.upload("orders.csv", first, {"Shard by": "a, b"})
    expect(progress).to_contain_text(f"Created {team.table} with 3,000 rows")
    expect(console.main).to_contain_text("Choose files")
    expect(console.main).to_contain_text("It exists, with 3,000 rows")
    assert [key["column"] for key in team.owner.json("describe", team.table)["keys"]] == ["a", "b"]
    console.follow("Open the table")
    assert len(console.rows("Rows")) == 20

    console.follow("Add rows")
    second = write_rows(tmp_path / "second.csv", 500, first=3000).read_bytes()
    expect(console.upload("more.csv", second)).to_contain_text(f"500 rows to {team.table}")
    assert_ids(team.owner.scan(team.table), 3500)
    console.go("tables", team.table, "history")
    changes = [(row[1], row[5]) for row in console.rows("Versions")]
    assert changes == [("append", "+500"), ("create", "+3,000")]


def test_history_shows_who_made_each_version_and_its_id(console, team):
    second = team.add_member("owner")
    team.owner.publish(team.table, "--id", "<b>june</b>")
    second.run("delete", team.table, "--where", "id = 1")
    console.sign_in(team.owner, "tables", team.table, "history")
    assert [row[3:5] for row in console.rows("Versions")] == [
        [second.name, "\N{EN DASH}"],
        [team.owner.name, "<b>june</b>"],
    ]


def test_an_upload_takes_options_and_shows_notes_and_errors(console, team):
    console.sign_in(team.owner, "upload")
    text = "day;price;shop\n01/02/2024;1.50;Café\n03/04/2024;?;Bar\n".encode("utf-16")
    progress = console.upload("orders.csv", text)
    expect(progress).to_contain_text("may have the day or the month first")
    assert team.owner.tables() == {}

    console.page.get_by_text("More options").click()
    options = {"Date format": "%d/%m/%Y", "Types": "price=decimal(6,2)"}
    console.upload("orders.csv", text, options | {"Texts that mean NULL": "?"})
    expect(progress).to_contain_text("Created")
    expect(progress.get_by_role("list", name="Notes")).to_contain_text("UTF-16")
    console.follow("Open the table")
    assert console.rows("Rows") == [["2024-02-01", "1.50", "Café"], ["2024-04-03", "NULL", "Bar"]]


def test_an_upload_shows_progress_outlives_its_page_and_can_be_cancelled(console, team):
    console.sign_in(team.owner, "upload")
    # At this rate the file would take far longer than the test may.
    slow = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 20_000}
    devtools = console.page.context.new_cdp_session(console.page)
    devtools.send("Network.enable")
    devtools.send("Network.emulateNetworkConditions", slow)
    progress = console.upload("orders.csv", b"id\n" + b"1\n" * (2 << 20))
    expect(progress).to_contain_text(re.compile(r"KiB of 4\.0 MiB"))
    console.follow("Tables")
    console.follow("Upload")
    console.button("Cancel").click()
    expect(progress).to_contain_text("Cancelled")
    assert team.owner.tables() == {}


def test_search_finds_only_what_the_user_may_read(console, cluster, team):
    for each in (team, add_team(cluster)):
        each.owner.publish(each.table)
        each.owner.run("meta", "set", each.table, "--description", "Kept by the zookeepers")
    team.owner.publish(f"{team.name}.other")
    console.sign_in(team.owner)
    console.search("zookeep")
    results = console.page.get_by_role("list", name="Results")
    expect(results.get_by_role("heading")).to_have_text([team.table])
    expect(results.locator("mark").first).to_have_text("zookeep")
    console.search("salary")
    expect(results.get_by_role("heading")).to_have_count(2)
    console.search("giraffe (")
    expect(console.main).to_contain_text("No table has all those words")


def test_search_says_when_it_shows_only_the_best(console, team):
    team.owner.publish(team.table)
    console.sign_in(team.owner)
    console.search("salary")
    expect(console.main).not_to_contain_text("More tables may match")
    # As many as a node gives at most, without the time that it takes to make them.
    found = team.owner.api.send("GET", "/search?q=salary") * 100
    console.page.route("**/v1/search?*", lambda route: route.fulfill(json=found))
    console.search("id")
    expect(console.main).to_contain_text("The best 100 tables")
    expect(console.main).to_contain_text("More tables may match")


def test_edits_metadata(console, team):
    team.owner.publish(team.table)
    console.sign_in(team.owner, "tables", team.table, "metadata")
    edit = "Edit the table's metadata"
    fields = {"Description": "Pay", "Tags": 'hr, "a,b"', "Data": '{"id": 9007199254740993}'}
    console.change(edit, fields | {"JSON Schema": '{"required": ["id"]}'})
    console.change("Edit salary", {"Tags": "pii"})
    expect(console.main).to_contain_text("9007199254740993")
    stored = team.owner.json("meta", "get", team.table)
    assert (stored["description"], sorted(stored["tags"])) == ("Pay", ["a,b", "hr"])
    assert stored["data"] == {"id": 9007199254740993}
    assert [column["tags"] for column in stored["columns"]] == [[], ["pii"]]

    console.expected_statuses = {400}
    for data, complaint in (("{", "is not JSON"), ("{}", "required")):
        console.ask(edit, {"Data": data})
        expect(console.dialog.get_by_role("alert")).to_contain_text(complaint)
        console.page.keyboard.press("Escape")

    team.owner.run("meta", "set", team.table, "--description", "Changed meanwhile")
    console.change(edit, {"Data": "", "JSON Schema": ""})
    stored = team.owner.json("meta", "get", team.table)
    assert (stored["description"], stored["data"]) == ("Changed meanwhile", None)


def size_text(size):
    """Unlike Python, JavaScript rounds a half up."""
    return f"{size} B" if size < 1024 else f"{(10 * size + 512) // 1024 / 10} KiB"


def assert_files_shown(console, user, table, kinds):
    """`kinds` are the keys and layouts that the page has a column for."""
    sizes = collections.defaultdict(list)
    for part in user.json("parts", table):
        for copy in part["copies"]:
            sizes[copy["node"], part["key"] or part["layout"]].append(part["bytes"])
    assert {kind for _, kind in sizes} <= set(kinds)

    def text(files):
        noun = "file" if len(files) == 1 else "files"
        return f"{size_text(sum(files))} {len(files)} {noun}" if files else "\N{EN DASH}"

    expected = [[node, *(text(sizes[node, kind]) for kind in kinds), ""] for node in NODES]
    assert console.rows("Files by node") == expected
    every = list(itertools.chain(*sizes.values()))
    summary = console.page.get_by_role("region", name="All copies")
    expect(summary).to_contain_text(f"Size{size_text(sum(every))}Files{len(every)}")
    expect(console.main).not_to_contain_text("lack a copy")
    return summary


@pytest.mark.parametrize(
    ("keys", "others"), [("a", ["fresh"]), ("a,b", ["guard", "fresh"])], ids=["one", "two"]
)
def test_storage_follows_the_sorting(console, team, tmp_path, keys, others):
    source = write_rows(tmp_path / "rows.csv", 300)
    console.sign_in(team.owner, "tables")
    for command, unsorted in (
        (("publish", team.table, source, "--shard-by", keys), "300 of 300"),
        (("compact", team.table), "None"),
        (("publish", team.table, source), "300 of 600"),
    ):
        team.owner.run(*command)
        console.go("tables", team.table)
        console.follow("Storage")
        summary = assert_files_shown(console, team.owner, team.table, keys.split(",") + others)
        expect(summary).to_contain_text(f"Rows yet to be sorted{unsorted}")


def test_a_table_shows_its_primary_key(console, team):
    team.owner.run("publish", team.table, "-", "--primary-key", "id,line", stdin=b"id,line\n1,1\n")
    console.sign_in(team.owner, "tables")
    console.go("tables", team.table)
    console.follow("Schema")
    expect(console.page.get_by_role("region", name="Layout")).to_contain_text("Primary keyid, line")


def test_a_table_with_no_key_has_files_and_no_buckets(console, team):
    team.owner.publish(team.table)
    console.sign_in(team.owner, "tables", team.table, "storage")
    assert_files_shown(console, team.owner, team.table, ["fresh"])
    expect(console.page.get_by_role("figure")).to_have_count(0)
    team.owner.run("delete", team.table, "--where", "true")
    console.page.reload()
    expect(console.main).to_contain_text("This table has no rows")


@pytest.mark.parametrize(("keys", "buckets"), [("a,d", "4,16"), ("a,b,c,d", "4096")])
def test_the_buckets_agree_with_the_description(console, team, tmp_path, keys, buckets):
    source = write_rows(tmp_path / "rows.csv", 300)
    team.owner.run("publish", team.table, source, "--shard-by", keys, "--buckets", buckets)
    described = team.owner.json("describe", team.table)["keys"]
    every = [
        (rows * key["buckets"], [key["column"], str(b), key["owners"][b], str(rows)])
        for key in described
        for b, rows in enumerate(key["rows"])
    ]
    by_skew = [row for _, row in sorted(every, key=lambda each: -each[0])]
    console.sign_in(team.owner, "tables", team.table, "storage")
    assert [row[:4] for row in console.rows("Buckets")] == by_skew[:200]
    console.page.get_by_role("figure").last.scroll_into_view_if_needed()
    console.picture(buckets)

    for key, figure in zip(described, console.page.get_by_role("figure").all(), strict=True):
        rows = max(key["rows"])
        b = key["rows"].index(rows)
        expect(figure).to_contain_text(
            f"Largest: bucket {b} on {key['owners'][b]}, {rows} rows, {size_text(key['bytes'][b])},"
            f" {rows * key['buckets'] / 300:.2f}\N{MULTIPLICATION SIGN} the mean"
        )

    first = described[0]
    chart = console.page.get_by_role("img", name="Rows by bucket of a")
    for node in NODES:
        console.page.get_by_role("button", name=node).click()
        owned = [row for row in by_skew if row[2] == node]
        assert [row[:4] for row in console.rows("Buckets")] == owned[:200]
        heights = [
            rows / max(first["rows"]) if owner == node else 0
            for rows, owner in zip(first["rows"], first["owners"], strict=True)
        ]
        assert chart.evaluate(BAR_HEIGHTS) == pytest.approx(heights)


def test_pointing_at_a_bar_gives_its_figures(console, team, tmp_path):
    source = write_rows(tmp_path / "rows.csv", 300)
    team.owner.run("publish", team.table, source, "--shard-by", "a", "--buckets", "4")
    [key] = team.owner.json("describe", team.table)["keys"]
    console.sign_in(team.owner, "tables", team.table, "storage")
    figure = console.page.get_by_role("figure")
    width = figure.bounding_box()["width"]
    for b, (owner, rows) in enumerate(zip(key["owners"], key["rows"], strict=True)):
        figure.hover(position={"x": (b + 0.5) * width / 4, "y": 20})
        expect(figure).to_contain_text(re.compile(f"bucket {b} on {owner}, {rows} rows", re.I))


def test_users_text_stays_text(console, cluster):
    odd = "<img src=x onerror=alert(1)><script>\"'/%2F%#?&+ \\ é🦛\u202e"
    clean = odd.removesuffix("\u202e")
    name, project, column = fresh(clean), fresh(clean), f"{odd}c"
    table = f"{project}.{clean}"

    def shows(text):
        assert text in console.main.text_content()
        expect(console.page.locator("body :is(script, img[onerror])")).to_have_count(0)

    console.sign_in(cluster, "users")
    console.ask("Add user", {"Name": name})
    user = User(cluster, name, console.take_secret())
    console.follow("Projects")
    console.change("New project", {"Name": project, "Data owner": name})
    console.button("Sign out").click()

    console.sign_in(user, "upload")
    quoted = ['"' + text.replace('"', '""') + '"' for text in (column, odd)]
    text = f"id,{quoted[0]}\n1,{quoted[1]}\n".encode()
    progress = console.upload("<b>.csv", text, {"Table": odd, "Shard by": quoted[0]})
    expect(progress).to_contain_text("Created")
    assert user.scan(table).to_pylist() == [{"id": 1, column: odd}]
    console.follow("Open the table")
    assert console.rows("Rows") == [["1", odd]]
    assert console.heading().text_content() == table

    console.follow("Metadata")
    console.change(f"Edit {column}", {"Description": f"{odd}d", "Tags": f"{odd}t"})
    shows(f"{odd}d")
    console.follow("Schema")
    shows(f"{odd}t")
    console.follow("Storage")
    shows(column)
    console.follow("Shares")
    console.change("Share with a project", {"Project": "default"})
    console.search(odd)
    shows(table)
    console.follow("Projects")
    console.follow(project)
    shows(name)
    console.change(f"Unshare {table} from default")
    console.follow("Audit log")
    shows(name)

    for fragment in ("#/%", "#/constructor", "#/<script>"):
        console.open(fragment)
        expect(console.heading()).to_have_text("Not found")


def test_the_keyboard_is_enough(console, cluster, team, tmp_path):
    keyboard = console.page.keyboard

    def activate(control):
        console.tab_to(control)
        keyboard.press("Enter")
        console.settle()

    console.open()
    console.tab_to(console.page.get_by_label("Token"))
    keyboard.insert_text(team.owner.token)
    keyboard.press("Enter")
    expect(console.heading()).to_have_text("Tables")
    keyboard.press("Tab")
    expect(console.link("Skip to content")).to_be_focused()
    keyboard.press("Enter")
    expect(console.main).to_be_focused()
    activate(console.link("Upload a file").first)
    expect(console.heading()).to_be_focused()

    (tmp_path / "orders.csv").write_bytes(CSV)
    with console.page.expect_file_chooser() as chooser:
        console.tab_to(console.page.get_by_label("File", exact=True))
        keyboard.press("Space")
    chooser.value.set_files(tmp_path / "orders.csv")
    activate(console.button("Upload"))
    expect(console.main).to_contain_text("Created")

    keyboard.press("/")
    keyboard.type("salary\n")
    activate(console.link(team.table))
    activate(console.link("Shares"))
    expect(console.link("Shares")).to_be_focused()
    share = console.button("Share with a project")
    activate(share)
    keyboard.press("Escape")
    expect(share).to_be_focused()
    keyboard.press("Enter")
    keyboard.type("default\n")
    expect(console.page.get_by_role("table", name="Shares")).to_contain_text("default")
    expect(share).to_be_focused()
    assert cluster.scan(team.table).num_rows == 10
