"""What the upload form does about overwrites, several files, changed files and errors."""

import json
import os
import shlex

from playwright.sync_api import expect

from routes import get
from teams import CSV
from test_input_excel import by_openpyxl, by_xlsxwriter
from test_input_formats import as_zip

OVER_TLS = True
REPLACE = {"If the table exists": "Replace all of its rows"}
ONE_ROW = b"id,salary\n1,none\n"


def control(console, label):
    return console.page.get_by_label(label, exact=True).first


def test_an_overwrite_asks_first_and_says_what_went(console, team):
    team.owner.publish(team.table)
    console.sign_in(team.owner, "upload")
    team.owner.publish(team.table)
    progress = console.upload("orders.csv", ONE_ROW, REPLACE)
    expect(console.dialog).to_contain_text(f"Replace the 20 rows of {team.table}?")
    team.owner.publish(team.table)
    console.button("Replace").click()
    expect(progress).to_contain_text("nothing was committed")
    assert team.owner.tables() == {team.table: 30}

    console.button("Upload").click()
    console.button("Replace").click()
    expect(progress).to_contain_text(f"Replaced the 30 rows of {team.table} with 1 row")
    assert team.owner.tables() == {team.table: 1}
    expect(control(console, "If the table exists")).to_have_value("append")


def test_options_do_not_pass_to_another_file(console, team):
    team.owner.publish(team.table)
    console.sign_in(team.owner, "upload")
    more = console.page.get_by_text("More options")
    more.click()
    progress = console.upload("other.csv", CSV, REPLACE | {"Date format": "nonsense"})
    expect(progress).to_contain_text("not a date format")
    expect(more).to_have_text("More options: Date format")
    console.upload("orders.csv", CSV)
    expect(progress).to_contain_text(f"Published 10 rows to {team.table}")
    assert team.owner.tables() == {team.table: 20}

    console.upload("new.csv", CSV, REPLACE | {"Read all columns as text": True})
    expect(progress).to_contain_text("Created")
    expect(more).to_have_text("More options")


def test_a_new_table_can_have_a_primary_key(console, team):
    console.sign_in(team.owner, "upload")
    console.page.get_by_text("More options").click()
    options = {"Primary key": "shop, id", "Order column": "seen"}
    progress = console.upload("orders.csv", b"id,shop,seen\n1,a,5\n1,b,5\n", options)
    expect(progress).to_contain_text("Created")
    console.upload("orders.csv", b"id,shop,seen\n1,a,4\n1,b,6\n2,a,1\n")
    expect(progress).to_contain_text("Published")
    rows = team.owner.sql(f"select id, shop, seen from {team.table} order by all")
    assert rows == [(1, "a", 5), (1, "b", 6), (2, "a", 1)]


def test_several_files_are_one_commit(console, team):
    def drop(files):
        dropped = console.page.evaluate_handle(
            """files => {
                const dropped = new DataTransfer();
                for (const [name, bytes] of files)
                    dropped.items.add(new File([Uint8Array.from(bytes)], name));
                return dropped;
            }""",
            [[name, list(data)] for name, data in files.items()],
        )
        console.page.locator(".drop-zone").dispatch_event("drop", {"dataTransfer": dropped})
        console.button("Upload").click()

    files = {"orders.csv": b"id\n1\n", "b.zip": as_zip({"b": b"id\n2\n"})}
    console.sign_in(team.owner, "upload")
    drop(files | {"_2024.csv": b"id\n3\n"})
    expect(console.main).to_contain_text("_2024.csv would be skipped")
    drop(files | {"Łódź.csv": b"id,n\n3,4\n5,6\n7,8,9\n"})
    expect(console.main).to_contain_text("'Łódź.csv' line 4: too many fields")
    expect(console.main).to_contain_text("3 files: orders.csv, b.zip, Łódź.csv")
    assert team.owner.tables() == {}
    drop(files | {"c.xlsx": by_openpyxl([["id"], [3]])})
    expect(console.main).to_contain_text(f"Created {team.table} with 3 rows")
    assert sorted(team.owner.scan(team.table)["id"].to_pylist()) == [1, 2, 3]
    assert len(team.owner.json("history", team.table)) == 1


def test_a_repeat_of_several_chosen_files_is_recognised(console, team, tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path in paths:
        path.write_bytes(b"id,text\n" + b"1,%s\n" % (path.name.encode() * 200) * 5000)
    console.sign_in(team.owner, "upload")
    console.page.get_by_text("More options").click()
    for files, outcome in ((paths, "with 10,000 rows"), (paths[::-1], "already has this upload")):
        control(console, "File").set_input_files(files)
        console.fill({"Table": "orders", "Publish id": "june"})
        console.button("Upload").click()
        expect(console.main).to_contain_text(outcome)


def test_bad_rows_can_be_set_aside_and_downloaded(console, team):
    console.sign_in(team.owner, "upload")
    bad = b"2,b,extra\n3,caf\xe9\n"
    progress = console.upload("orders.csv", b"id,name\n1,a\n" + bad + b"4,d\n5,e\n")
    expect(progress).to_contain_text("“Set bad rows aside” sets such rows aside")
    progress.get_by_label("Set bad rows aside").check()
    console.button("Upload again").click()
    expect(progress).to_contain_text(f"Created {team.table} with 3 rows")
    expect(progress).to_contain_text("Set aside 2 rows")
    expect(progress).to_contain_text("rejected: the file line 3: too many fields")
    with console.page.expect_download() as download:
        console.button("Download the rejected rows").click()
    assert download.value.path().read_bytes() == bad
    console.picture("rejects")
    expect(control(console, "Set bad rows aside")).not_to_be_checked()


def test_a_workbook_asks_for_its_sheet(console, team):
    def fill(book, sheet):
        sheet.write_column(0, 0, ["id", 1])
        book.add_worksheet("June").write_column(0, 0, ["id", 2])

    console.sign_in(team.owner, "upload")
    progress = console.upload("orders.xlsx", by_xlsxwriter(fill))
    expect(progress).to_contain_text("the file has the sheets 'Sheet1', 'June'")
    progress.get_by_label("Sheet").fill("June")
    console.button("Upload again").click()
    expect(progress).to_contain_text("Created")
    assert team.owner.scan(team.table).to_pylist() == [{"id": 2}]


def test_a_corrected_file_is_asked_for_again_and_keeps_its_options(console, team, tmp_path):
    file = tmp_path / "orders.csv"
    file.write_bytes(b"id\nx\n")
    os.utime(file, (1e9, 1e9))
    console.sign_in(team.owner, "upload")
    control(console, "File").set_input_files(file)
    console.page.get_by_text("More options").click()
    console.fill({"Types": "id=int32"})
    console.button("Upload").click()
    expect(console.main).to_contain_text("Stopped")

    file.write_bytes(b"id\n1\n2\n")
    console.button("Upload").click()
    expect(console.main).to_contain_text("orders.csv has changed or moved since you chose it")
    control(console, "File").set_input_files(file)
    console.button("Upload").click()
    expect(console.main).to_contain_text(f"Created {team.table} with 2 rows")
    assert team.owner.json("describe", team.table)["columns"][0]["type"] == "int32"


def test_an_error_offers_the_field_that_cures_it(console, team):
    console.sign_in(team.owner, "upload")
    progress = console.upload("orders.csv", b"id,day\n1,01/02/2024\n")
    progress.get_by_label("Date format").fill("%d/%m/%Y")
    expect(progress).not_to_contain_text("--date-format")
    expect(control(console, "Date format")).to_have_value("%d/%m/%Y")
    console.button("Upload again").click()
    expect(progress).to_contain_text("Created")
    assert str(team.owner.scan(team.table)["day"][0]) == "2024-02-01"


def test_lines_can_be_skipped_and_the_decimal_mark_chosen(console, team):
    console.sign_in(team.owner, "upload")
    console.page.get_by_text("More options").click()
    text = b"made;today\nid;price\n1;1,234\n"
    progress = console.upload("orders.csv", text, {"Lines to skip": "1", "Decimal mark": ","})
    expect(progress).to_contain_text("Created")
    assert float(team.owner.scan(team.table)["price"][0].as_py()) == 1.234


def test_the_node_knows_every_option(console, origin):
    """It would pass over one that it does not know."""
    console.open()
    flags = console.page.evaluate(
        "import('/console/upload.js').then(({ OPTIONS }) => OPTIONS.map(({ flag }) => flag))"
    )
    route = json.loads(get(origin, "/openapi.json").text)["paths"]["/v1/tables/{table}/upload"]
    known = {parameter.get("name") for parameter in route["post"]["parameters"]}
    assert flags
    assert {flag.replace("-", "_") for flag in flags} <= known


def test_an_error_offers_a_command_for_a_flag_that_uploads_lack(console, team, tmp_path):
    name, text = "ana's $file.csv", b"id,--encoding\n1,n/a\n"
    team.owner.run("publish", team.table, "-", "--types", "id=decimal(9,2)", stdin=b'id,"b,c"\n')
    console.sign_in(team.owner, "upload")
    console.page.get_by_text("More options").click()
    options = {"Types": "id=decimal(9,2)", "Texts that mean NULL": "n/a, ?"}
    progress = console.upload(name, text, options | {"Table": "orders", "Set bad rows aside": True})
    expect(progress).to_contain_text("hh publish --columns")
    # The file's own text is no advice.
    expect(progress).to_contain_text("'--encoding'")
    expect(progress.get_by_label("Encoding")).to_have_count(0)

    hh, *arguments = shlex.split(progress.get_by_label("Command").text_content())
    assert (hh, arguments[2], arguments[-2]) == ("hh", name, "--rejects")
    arguments[2], arguments[-1] = tmp_path / name, tmp_path / arguments[-1]
    arguments[2].write_bytes(text)
    team.owner.run(*arguments, "--columns", 'id,"b,c"')
    assert team.owner.scan(team.table).to_pylist() == [{"id": 1, "b,c": None}]
