"""A project's files: browsing, uploading, reading and removing."""

from urllib.parse import quote

from playwright.sync_api import expect

OVER_TLS = True
ODD = "<img src=x> 100% #1?.txt"


def put(user, team, path, content):
    user.api.send("PUT", f"/projects/{team.name}/file?path={quote(path)}", content)


def stored(team):
    return {
        f["path"]: f["bytes"] for f in team.owner.api.send("GET", f"/projects/{team.name}/files")
    }


def upload(console, files, fields=None):
    console.button("Upload files").click()
    console.choose_files("File", files)
    console.fill(fields or {})
    console.dialog.locator("[type=submit]").click()


def test_uploads_shows_downloads_and_removes(console, team):
    binary = bytes(range(256))
    files = {ODD: "<script>é</script>\n".encode(), "model.bin": binary, "big.csv": b"1\n" * 200_000}
    console.sign_in(team.owner, "projects", team.name, "files")
    assert [row[1] for row in console.rows("Files")] == ["0", "0", "0"]
    console.follow("Resources")
    expect(console.main).to_contain_text("No files here")
    upload(console, files, {"Folder": "Resources/a b/"})
    expect(console.toasts).to_contain_text("Uploaded 3 files")
    assert stored(team) == {f"Resources/a b/{name}": len(data) for name, data in files.items()}

    console.follow("a b")
    for name, shown in (
        (ODD, "<script>é</script>"),
        ("big.csv", "Too large"),
        ("model.bin", "Not a"),
    ):
        console.follow(name)
        expect(console.main).to_contain_text(shown)
        with console.page.expect_download() as download:
            console.button(f"Download {name}").click()
        assert download.value.path().read_bytes() == files[name]
        console.follow("a b")

    console.follow(ODD)
    console.change(f"Remove {ODD}")
    assert [row[0] for row in console.rows("Files")] == ["big.csv", "model.bin"]
    console.follow("Resources")
    console.change("Remove a b")
    assert stored(team) == {}


def test_replaces_and_removes_only_what_it_asked_about(console, team):
    put(team.owner, team, "Resources/a.txt", b"1")
    console.sign_in(team.owner, "projects", team.name, "files", "Resources")
    upload(console, {"a.txt": b"22", "b.txt": b"22"})
    expect(console.dialog).to_contain_text("Replace 1 file?")
    console.picture("question")
    console.fill({"Keep these, and upload only the others": True})
    console.button("Upload").click()
    expect(console.link("b.txt")).to_be_visible()
    assert stored(team) == {"Resources/a.txt": 1, "Resources/b.txt": 2}

    console.expected_statuses = {409}
    upload(console, {"a.txt": b"333", "b.txt": b"333"})
    expect(console.dialog).to_contain_text("Replace 2 files?")
    put(team.owner, team, "Resources/a.txt", b"4444")
    console.button("Replace").click()
    expect(console.toasts).to_contain_text("Uploaded 1 of 2 files")
    expect(console.main).to_contain_text("Someone else wrote to that path")
    console.picture("overtaken")
    assert stored(team) == {"Resources/a.txt": 4, "Resources/b.txt": 3}
    console.button("Dismiss").click()
    expect(console.main).not_to_contain_text("Someone else")

    put(team.owner, team, "Resources/b.txt", b"55555")
    assert "has changed" in console.refusal("Remove b.txt")
    assert stored(team)["Resources/b.txt"] == 5


def test_an_upload_outlasts_its_page_and_can_be_cancelled(console, team):
    held = []
    console.sign_in(team.owner, "projects", team.name, "files")
    console.page.route("**/file?*", lambda route: held.append(route))
    with console.page.expect_request("**/file?*"):
        upload(console, {"a.txt": b"1", "b.txt": b"2"})
    console.follow("Jobs")
    console.follow("Files")
    expect(console.page.get_by_role("progressbar")).to_have_count(2)
    with console.page.expect_request("**/file?*b.txt*"):
        held[0].continue_()
    console.button("Cancel the upload").click()
    expect(console.toasts).to_contain_text("Uploaded 1 of 2 files")
    assert stored(team) == {"Resources/a.txt": 1}


def test_a_scientist_removes_only_their_own(console, team):
    scientist = team.add_member("scientist")
    put(team.owner, team, "Notebooks/theirs.ipynb", b"{}")
    put(scientist, team, "Notebooks/mine.ipynb", b"{}")
    console.sign_in(scientist, "projects", team.name, "files", "Notebooks")
    assert [row[-1] for row in console.rows("Files")] == ["DownloadRemove", "Download"]
    console.change("Remove mine.ipynb")
    assert list(stored(team)) == ["Notebooks/theirs.ipynb"]


def test_the_keyboard_takes_a_file_to_a_job_s_log(console, team, tmp_path):
    keyboard = console.page.keyboard

    def activate(control):
        console.tab_to(control)
        keyboard.press("Enter")
        console.settle()

    (tmp_path / "hello.py").write_text("print('hello')")
    console.sign_in(team.owner, "projects", team.name, "files", "Resources")
    activate(console.button("Upload files"))
    with console.page.expect_file_chooser() as chooser:
        keyboard.press("Space")
    chooser.value.set_files(tmp_path / "hello.py")
    activate(console.button("Upload"))
    expect(console.link("hello.py")).to_be_visible()
    activate(console.link("Jobs"))
    activate(console.button("New job"))
    keyboard.type("hello")
    keyboard.press("Tab")
    keyboard.type("Resources/hello.py\n")
    expect(console.link("hello")).to_be_visible()
    expect(console.button("New job")).to_be_focused()
    activate(console.button("Run hello"))
    activate(console.dialog.locator("[type=submit]"))
    log = console.page.get_by_role("group", name="Log", exact=True)
    expect(log).to_have_text("hello")
    console.tab_to(log)
