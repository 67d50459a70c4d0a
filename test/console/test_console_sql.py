"""The SQL page."""

import csv
import re
import time
from contextlib import suppress
from pathlib import Path

import openpyxl
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from harness import wait_until
from teams import add_team, add_user

OVER_TLS = True
MARKUP = "<img src=x onerror=alert(1)>"
ENDLESS = "SELECT sum(hash(i)) FROM range(1000000000000000) t(i)"


@pytest.fixture(scope="module")
def shop(cluster):
    """Shared by the tests that change nothing, so that one worker serves them all."""
    team = add_team(cluster)
    team.owner.publish(team.table)
    odd = f'order,unit price,"say ""hi""",{MARKUP}\n1,2,3,{MARKUP}\n'
    team.owner.run("publish", f"{team.name}.odd <b>name", "-", stdin=odd.encode())
    return team


class SqlPage:
    def __init__(self, console):
        page = console.page
        self.console = console
        self.keyboard = page.keyboard
        self.editor = page.get_by_role("textbox", name="Statement")
        self.project = page.get_by_label("Project", exact=True)
        self.result = page.get_by_role("region", name="Result")
        self.history = page.get_by_role("region", name="History").get_by_role("listitem")
        self.options = page.get_by_role("listbox").get_by_role("option")
        self.status = console.main.get_by_role("status")
        self.alert = console.main.get_by_role("alert")
        self.chart = self.result.get_by_role("img")

    def start(self, query):
        self.editor.fill(query)
        self.keyboard.press("Control+Enter")

    def run(self, query):
        self.start(query)
        expect(self.console.button("Cancel")).to_be_hidden()

    def rows(self):
        return self.console.rows("Rows")

    def fact(self, term):
        return self.result.locator(f"dt:text-is('{term}') + dd")

    def type(self, text, after=""):
        self.editor.fill(after)
        self.editor.evaluate("editor => editor.setSelectionRange(0, 0)")
        self.keyboard.type(text)

    def completed(self, text, after=""):
        self.type(text, after)
        expect(self.options.first).to_be_visible()
        self.keyboard.press("Tab")
        return self.editor.input_value()

    def draw(self, query):
        self.run(query)
        self.console.button("Chart").click()

    def download(self, title):
        with self.console.page.expect_download() as download:
            self.console.button(f"Download {title}").click()
        return download.value


@pytest.fixture
def sql(console, shop):
    console.sign_in(shop.owner).follow("SQL")
    return SqlPage(console)


def test_runs_a_query_and_says_what_it_read(sql):
    sql.run("SELECT id, salary FROM orders WHERE id < 2 ORDER BY id")
    assert sql.rows() == [["0", "confidential 0"], ["1", "confidential 1"]]
    expect(sql.fact("Time")).to_have_text(re.compile(r"^[\d.]+ m?s$"))
    expect(sql.fact("Rows")).to_have_text("2")
    expect(sql.fact("Parts read")).to_have_text("1 of 1")
    expect(sql.fact("Bytes read")).to_have_text(re.compile(r"^[1-9].*B$"))
    expect(sql.fact("Nodes")).to_contain_text("node")
    expect(sql.fact("From the cache")).to_have_text("None")
    sql.run("FROM orders WHERE id < 0")
    expect(sql.result).to_contain_text("The query gave no rows")


def test_names_the_tables_that_came_from_the_cache(sql, console, shop):
    """The node copies a table when it sees fit, so this rewrites the summary."""

    def answer(route):
        reply = route.fetch()
        cached = f'"cached":["{shop.table}"]'
        summary = reply.headers["x-hh-result"].replace('"cached":[]', cached)
        route.fulfill(response=reply, headers=reply.headers | {"x-hh-result": summary})

    console.page.route("**/v1/sql", answer)
    sql.run("SELECT 1")
    expect(sql.fact("From the cache")).to_have_text(shop.table)
    console.page.unroute_all(behavior="wait")


def test_runs_only_the_selection(sql):
    sql.editor.fill("SELECT 1;\nSELECT 2")
    sql.keyboard.press("Shift+Home")
    sql.keyboard.press("Meta+Enter")
    assert sql.rows() == [["2"]]


def test_the_grid_tells_null_from_text_and_says_when_it_is_cut(sql, console):
    sql.run("SELECT NULL::text, 'NULL', 9007199254740993 + i FROM range(1001) t(i) ORDER BY i")
    assert sql.rows()[0] == ["NULL", "NULL", "9007199254740993"]
    cells = sql.result.get_by_role("cell")
    expect(cells.nth(0).locator("*")).to_have_css("font-style", "italic")
    expect(cells.nth(1).locator("*")).to_have_css("font-style", "normal")
    expect(cells.nth(1)).to_have_css("text-align", "left")
    expect(cells.nth(2)).to_have_css("text-align", "right")
    expect(sql.result).to_contain_text("Only the first 1,000 rows are shown")
    sql.run("FROM range(1000)")
    expect(sql.fact("Rows")).to_have_text("1,000")
    expect(console.main).not_to_contain_text("Only the first")


def test_an_error_keeps_its_lines_and_replaces_the_result(sql, console):
    console.expected_statuses = {400}
    sql.run("SELECT 1")
    sql.run("SELECT nothing FROM orders")
    message = sql.alert.locator("pre")
    expect(message).to_contain_text("nothing")
    expect(message).to_have_css("font-family", re.compile("monospace"))
    expect(message).to_have_css("white-space", "pre")
    expect(sql.result).to_have_count(0)
    console.picture("error")


def test_explains(sql, console, shop):
    for query in ("SELECT salary FROM orders WHERE id = 3", "explain FROM orders WHERE id = 3"):
        sql.editor.fill(query)
        console.button("Explain").click()
        expect(console.page.get_by_role("region", name="Plan")).to_contain_text(shop.table)
    console.picture("plan")


def test_completes_keywords_and_names(sql, shop):
    assert sql.completed("FROM ord") == "FROM orders"
    assert sql.completed("sel") == "SELECT"
    assert sql.completed("SELECT sal", " FROM orders") == "SELECT salary FROM orders"
    assert sql.completed("SELECT o.", " FROM orders AS o") == "SELECT o.id FROM orders AS o"
    assert sql.completed(f"FROM {shop.name}.or") == f"FROM {shop.table}"
    assert sql.completed("FROM od") == 'FROM "odd <b>name"'
    odd = ' FROM "odd <b>name"'
    for typed, name in {"or": "order", '"unit p': "unit price", "sa": 'say ""hi""'}.items():
        assert sql.completed(f"SELECT {typed}", odd) == f'SELECT "{name}"{odd}'
    assert sql.completed('SELECT "un', f'it pr"{odd}') == f'SELECT "unit price"{odd}'
    for text in ("SELECT 'sal", "-- sel"):
        sql.type(text)
        expect(sql.options).to_have_count(0)


def test_completion_by_keyboard_leaves_the_usual_keys_alone(sql, console):
    sql.type("SELECT ", " FROM orders")
    sql.keyboard.press("Control+Space")
    expect(sql.options.first).to_contain_text("id")
    console.picture("list")
    for key in ("ArrowDown", "Enter"):
        sql.keyboard.press(key)
    expect(sql.editor).to_have_value("SELECT salary FROM orders")
    sql.type("FROM or\n")
    expect(sql.editor).to_have_value("FROM or\n")
    sql.type("FROM or")
    for key in ("Escape", "Tab"):
        sql.keyboard.press(key)
    expect(console.button("Run")).to_be_focused()


def test_markup_in_names_and_values_stays_text(sql, console):
    sql.completed("FROM od")
    sql.type('SELECT "<i')
    expect(sql.options).to_contain_text([MARKUP])
    sql.run(f'SELECT "{MARKUP}", "order" AS "<b>n" FROM "odd <b>name"')
    assert sql.rows() == [[MARKUP, "1"]]
    expect(sql.result.get_by_role("columnheader").first).to_contain_text(MARKUP)
    console.button("Chart").click()
    expect(sql.chart).to_have_accessible_name(f"Bar chart of <b>n by {MARKUP}")
    expect(sql.history).to_contain_text([MARKUP])
    expect(console.main.locator("img, b")).to_have_count(0)
    console.expected_statuses = {400}
    sql.run(f"SELECT '{MARKUP}'::int")
    expect(sql.alert).to_contain_text(MARKUP)


def workers_are_busy(cluster):
    """Whether the processes that node1 has started use the processor, over a short while."""

    def ticks():
        total = 0
        for path in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                fields = path.read_text().rpartition(") ")[2].split()
                total += int(fields[11]) if int(fields[1]) == cluster.pid("node1") else 0
        return total

    before = ticks()
    time.sleep(0.2)
    return ticks() > before + 1


@pytest.mark.parametrize("how", ["cancel", "leave"])
def test_cancelling_or_leaving_stops_the_query(sql, console, cluster, how):
    sql.completed("FROM ord")  # The worker has started, and has nothing else to do.
    sql.start(ENDLESS)
    wait_until(lambda: workers_are_busy(cluster), "the query runs")
    if how == "cancel":
        console.button("Cancel").click()
        expect(sql.status).to_have_text("Cancelled.")
        expect(sql.editor).to_be_focused()
    else:
        console.follow("Tables")
        console.follow("SQL")
    wait_until(lambda: not workers_are_busy(cluster), "the query stops")
    sql.run("SELECT 42")
    assert sql.rows() == [["42"]]


def test_charts_bars_around_zero(sql, console):
    sql.draw("""FROM (VALUES ('up', 4, 1), ('down', -2, 2), (NULL, NULL, 3),
                             ('odd', 'nan'::double, 4)) t(name, a, b)""")
    expect(sql.chart).to_have_accessible_name("Bar chart of a by name")
    up, down = (bar.bounding_box() for bar in sql.chart.locator("rect").all())
    assert up["height"] == pytest.approx(2 * down["height"], abs=1)
    assert up["y"] + up["height"] == pytest.approx(down["y"], abs=1)
    expect(sql.chart.locator("text")).to_contain_text(["-2", "0", "4", "up", "down", "NULL"])
    expect(sql.result).to_contain_text("Left out: 2 points")
    console.fill({"b": True})
    expect(sql.chart.locator("rect")).to_have_count(6)
    console.picture("bars")
    console.fill({"Kind": "Line", "X": "b", "b": False})
    expect(sql.chart).to_have_accessible_name("Line chart of a by b")
    console.fill({"a": False})
    expect(sql.result).to_contain_text("Choose a column")


@pytest.mark.parametrize("kind", ["date", "timestamp", "timestamptz"])
def test_charts_times_as_a_line_to_scale(sql, kind):
    sql.draw(f"SELECT (date '2024-01-01' + n)::{kind} AS t, n FROM (VALUES (4), (0), (1)) v(n)")
    expect(sql.chart).to_have_accessible_name("Line chart of n by t")
    a, b, c = (dot.bounding_box()["x"] for dot in sql.chart.locator("circle").all())
    assert c - a == pytest.approx(4 * (b - a), abs=1)


def test_charts_awkward_results(sql):
    for query in ("SELECT 'a', [1]", "SELECT NULL::int", "SELECT 'inf'::double"):
        sql.draw(query)
        expect(sql.result).to_contain_text("Nothing to chart")
    for values in ("0", "5, 5", "-1.7e308, 1.7e308", "5e-324", "1e-9, 3e-9"):
        sql.draw(f"SELECT unnest([{values}])")
        for kind in ("Bar", "Line"):
            sql.console.fill({"Kind": kind})
            expect(sql.chart).to_have_accessible_name(re.compile(f"^{kind}"))
            assert not re.search("NaN|Infinity", sql.chart.inner_html())


def test_downloads_the_whole_result(sql, tmp_path):
    sql.run("SELECT i, '007' AS code, '=1+1' AS formula FROM range(1200) t(i) ORDER BY i")
    sql.editor.fill("SELECT 'not what was run'")
    expect(sql.result.get_by_role("button").first).to_have_text("Excel")
    for title in ("Excel", "CSV", "Parquet"):
        download = sql.download(title)
        download.save_as(tmp_path / download.suggested_filename)

    sheet = openpyxl.load_workbook(tmp_path / "result.xlsx").active
    assert sheet.max_row == 1201
    assert [(c.value, c.data_type) for c in sheet[2]] == [(0, "n"), ("007", "s"), ("=1+1", "s")]
    lines = list(csv.reader((tmp_path / "result.csv").read_text("utf-8-sig").splitlines()))
    assert len(lines) == 1201 and lines[1] == ["0", "007", "'=1+1"]
    rows = pq.read_table(tmp_path / "result.parquet").to_pylist()
    assert len(rows) == 1200 and rows[0] == {"i": 0, "code": "007", "formula": "=1+1"}


def test_history_lasts_until_it_is_cleared(sql, console):
    for query in ("SELECT 1", "SELECT 2", "SELECT 1"):
        sql.run(query)
    sql.editor.fill("SELECT unfinished")
    console.page.reload()
    expect(sql.editor).to_have_value("SELECT unfinished")
    expect(sql.history).to_contain_text(["SELECT 1", "SELECT 2"])
    expect(sql.history).to_have_count(2)
    sql.history.last.get_by_role("button").click()
    expect(sql.editor).to_have_value("SELECT 2")
    expect(sql.result).to_have_count(0)
    console.button("Clear the history").click()
    console.page.reload()
    console.settle()
    expect(sql.history).to_have_count(0)


def test_nothing_is_left_for_the_next_user(sql, console, shop):
    sql.run("SELECT 'secret'")
    console.button("Sign out").click()
    assert console.page.evaluate("sessionStorage.length + localStorage.length") == 0
    console.sign_in(shop.add_member("scientist"), "sql")
    expect(sql.editor).to_have_value("")
    expect(sql.history).to_have_count(0)


def test_only_an_owner_changes_views(sql, new_console, shop):
    sql.run("CREATE VIEW cheap AS FROM orders WHERE id < 3")
    expect(sql.console.main).to_contain_text("The view was saved.")
    assert sql.completed("FROM che") == "FROM cheap"

    scientist = SqlPage(new_console().sign_in(shop.add_member("scientist"), "sql"))
    scientist.console.expected_statuses = {403}
    scientist.run("CREATE VIEW mine AS SELECT 1")
    expect(scientist.alert).to_contain_text("owner")
    scientist.run("SELECT count(*) FROM cheap")
    assert scientist.rows() == [["3"]]
    sql.run("DROP VIEW cheap")
    expect(sql.console.main).to_contain_text("The view was dropped.")


def test_a_change_of_a_table_says_what_it_did(sql, shop):
    for statement, outcome in {
        "CREATE TABLE stock (id BIGINT PRIMARY KEY, n BIGINT)": "The table was saved.",
        "INSERT INTO stock VALUES (1, 1), (2, 2), (3, 3)": "Wrote 3 rows.",
        "UPDATE stock SET n = 0 WHERE id < 3": "Updated 2 rows.",
        "DELETE FROM stock WHERE id = 1": "Deleted 1 row.",
        "DROP TABLE stock": "The table was dropped.",
    }.items():
        sql.run(statement)
        expect(sql.console.main).to_contain_text(outcome)


def test_a_table_s_page_fills_in_a_query_without_running_it(sql, console, shop):
    sql.editor.fill("SELECT unfinished")
    console.go("tables", f"{shop.name}.odd <b>name")
    console.urls.clear()
    console.follow("Query")
    expect(sql.history).to_contain_text(["SELECT unfinished"])
    expect(sql.editor).to_have_value(f'SELECT *\nFROM {shop.name}."odd <b>name"\nLIMIT 100')
    assert not any(url.endswith("/v1/sql") for url in console.urls)
    console.button("Run").click()
    assert sql.rows() == [["1", "2", "3", MARKUP]]


def test_the_project_decides_what_a_query_sees(console, cluster, shop):
    console.expected_statuses = {403, 404}
    user = add_user(cluster)
    console.sign_in(user, "sql")
    expect(console.main).to_contain_text("You are in no project")

    first, second = sorted(add_team(cluster, user).name for _ in range(2))
    shop.owner.run("share", shop.table, second)
    sql = SqlPage(console)
    console.go("tables", shop.table)
    console.follow("Query")
    expect(sql.project).to_have_value(second)
    assert sql.completed("FROM ord") == f"FROM {shop.table}"
    console.button("Run").click()
    assert len(sql.rows()) == 10
    console.fill({"Project": first})
    console.button("Run").click()
    expect(sql.alert).not_to_be_empty()

    console.button("Sign out").click()
    console.sign_in(user.with_new_token("--project", second), "sql")
    expect(sql.project.locator("option")).to_have_text([second])
