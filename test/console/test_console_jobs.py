"""Jobs, notebooks and the CPU quota."""

import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

OVER_TLS = True
SAYS = b"import sys\nprint('<b>', sys.argv[1:])\nsys.exit(3 if 'fail' in sys.argv else 0)\n"
WAITS = b"import time\nprint('first', flush=True)\ntime.sleep(600)\n"
TALKS = b"for i in range(100_000):\n    print('line', i)\n"
# The first notebook on a machine installs JupyterLab.
INSTALL_MS = 600_000
LAB_MS = 120_000


def add_job(user, team, name, program):
    user.api.send("PUT", f"/projects/{team.name}/file?path=Resources/{name}.py", program)
    user.api.post(f"/projects/{team.name}/jobs", name=name, file=f"Resources/{name}.py")


def jobs(team):
    return team.owner.api.send("GET", f"/projects/{team.name}/jobs")


def log(console):
    return console.page.get_by_role("group", name="Log", exact=True)


def state(console, run):
    card = console.page.get_by_role("region", name=f"Log of run {run}")
    return card.get_by_role("status").first


def test_makes_runs_changes_and_drops_a_job(console, team):
    name = "<i>a & b"
    console.sign_in(team.owner, "projects", team.name, "jobs")
    expect(console.main).to_contain_text("No jobs yet")
    console.expected_statuses = {400}
    console.button("New job").click()
    console.choose_files("Or upload one", {"says.py": SAYS})
    console.fill({"Name": name, "Arguments": "two words\n--x\n", "Schedule": "often"})
    console.button("Create").click()
    expect(console.dialog.get_by_role("alert")).to_contain_text("often")
    console.fill({"Schedule": "@yearly"})
    console.button("Create").click()
    expect(console.link(name)).to_be_visible()
    assert console.rows("Jobs")[0][1:4] == [
        "Never",
        "@yearly",
        jobs(team)[0]["next_run"][:10] + " 00:00:00",
    ]

    console.change(f"Run {name}")
    expect(log(console)).to_have_text("<b> ['two words', '--x']")
    expect(state(console, 1)).to_have_text("Succeeded")
    console.change(f"Run {name}", {"Arguments": "fail"})
    expect(state(console, 2)).to_have_text("Failed")
    expect(console.main).to_contain_text("exit status 3")
    console.follow("Run 1")
    expect(log(console)).to_contain_text("two words")
    runs = console.rows("Runs")
    assert [row[:2] for row in runs] == [["Run 2", "Failed"], ["Run 1", "Succeeded"]]
    assert all(re.fullmatch(r"[\d.]+ s", row[4]) for row in runs)

    [before] = jobs(team)
    console.button(f"Edit {name}").click()
    console.choose_files("Or upload one", {"says.py": b"print('new')"})
    console.fill({"Schedule": ""})
    console.button("Save").click()
    expect(console.dialog.get_by_role("alert")).to_contain_text("Resources/says.py exists")
    console.picture("replace")
    console.fill({"Replace the stored file": True})
    console.button("Save").click()
    expect(console.dialog).to_have_count(0)
    assert jobs(team) == [before | {"schedule": None, "next_run": None}]
    console.follow("Resources/says.py")
    expect(console.main).to_contain_text("print('new')")

    console.follow("Jobs")
    console.follow(name)
    console.change(f"Drop {name}")
    expect(console.main).to_contain_text("No jobs yet")


def test_follows_a_log_until_the_run_is_stopped(new_console, team):
    scientist, other = team.add_member("scientist"), team.add_member("scientist")
    add_job(scientist, team, "waits", WAITS)
    add_job(team.owner, team, "says", SAYS)
    console = new_console().sign_in(scientist, "projects", team.name, "jobs")
    console.change("Run waits")
    expect(log(console)).to_have_text("first")
    expect(state(console, 1)).to_have_text("Running")

    theirs = new_console().sign_in(other, "projects", team.name, "jobs")
    assert [(row[1], row[-1]) for row in theirs.rows("Jobs")] == [("Never", "Run"), ("Running", "")]
    with console.page.expect_download() as download:
        console.button("Download 1.log").click()
    assert download.value.path().read_text() == "first\n"
    console.expected_statuses = {409}
    assert "Stop its runs" in console.refusal("Drop waits")
    console.change("Stop run 1 of waits")
    expect(state(console, 1)).to_have_text("Stopped")
    expect(theirs.main).to_contain_text("Stopped")

    theirs.expected_statuses = {409}
    again = {"Name": "Says", "File": "Resources/says.py"}
    assert "There is a job named Says" in theirs.refusal("New job", again)


def test_shows_only_the_end_of_a_long_log(console, team):
    add_job(team.owner, team, "talks", TALKS)
    console.sign_in(team.owner, "projects", team.name, "jobs")
    console.change("Run talks")
    for _ in ("as it grows", "once it is whole"):
        expect(state(console, 1)).to_have_text("Succeeded")
        expect(log(console)).to_contain_text("line 99999")
        expect(console.page.get_by_text("Only the end of this log")).to_be_visible()
        assert len(log(console).text_content()) <= 256 << 10
        console.page.reload()
    with console.page.expect_download() as download:
        console.button("Download 1.log").click()
    assert download.value.path().read_text().count("line") == 100_000


def test_a_cpu_quota_is_set_and_refuses_new_work(new_console, cluster, team):
    add_job(team.owner, team, "says", SAYS)
    cluster.run("project", "quota", team.name, "1GiB")
    admin = new_console().sign_in(cluster, "projects", team.name)
    admin.change("Set CPU quota", {"Time each month": "1.5"})
    expect(admin.main).to_contain_text("0 s of 1 h 30 min of CPU")
    admin.change("Set CPU quota")
    assert (team.show()["cpu_quota_s"], team.show()["quota_bytes"]) == (5400, 1 << 30)
    admin.change("Set CPU quota", {"Time each month": "0"})
    expect(admin.main).to_contain_text("Used up")

    console = new_console().sign_in(team.owner, "projects", team.name, "jobs")
    console.expected_statuses = {403}
    assert "quota" in console.refusal("Run says")
    console.follow("Notebook")
    with console.page.context.expect_page() as tab:
        console.button("Start JupyterLab").click()
    for page in (console.page, tab.value):
        expect(page.get_by_role("main")).to_contain_text("quota")
    admin.change("Set CPU quota", {"Time each month": ""})
    assert team.show()["cpu_quota_s"] is None


def test_one_click_opens_jupyterlab_in_a_tab_of_its_own(console, team):
    console.sign_in(team.add_member("scientist"), "projects", team.name, "notebook")
    with console.page.context.expect_page() as opened:
        console.button("Start JupyterLab").click()
    tab = opened.value
    urls, said = [], []
    for event in ("request", "websocket"):
        tab.on(event, lambda each: urls.append(each.url))
    tab.on("console", lambda message: said.append(message.text))
    expect(tab).to_have_title(re.compile("JupyterLab"))
    assert tab.evaluate("[opener, sessionStorage.getItem('hh.token')]") == [None, None]
    console.follow("Tables")  # The new tab does not need the page that it came from.
    tab.wait_for_url("**/lab*", timeout=INSTALL_MS, wait_until="commit")
    tab.get_by_title("Python 3").first.click(timeout=LAB_MS)
    expect(tab.get_by_text("| Idle")).to_be_visible(timeout=LAB_MS)
    tab.locator(".jp-Notebook").get_by_role("textbox").fill("hippos.connect().project.upper()")
    tab.keyboard.press("Shift+Enter")
    expect(tab.locator(".jp-OutputArea-output")).to_contain_text(team.name.upper())

    lab = urlsplit(tab.url)
    assert {urlsplit(url)[:2] for url in urls if not url.startswith("blob:")} - {
        urlsplit(console.origin)[:2]
    } == {("https", lab.netloc), ("wss", lab.netloc)}
    assert [text for text in said if re.search("Mixed Content|Content Security", text)] == []
    cookies = tab.context.cookies()
    assert {cookie["path"] for cookie in cookies} == {lab.path[: lab.path.index("/", 1) + 1]}
    [login] = [cookie for cookie in cookies if cookie["name"] != "_xsrf"]
    assert (login["secure"], login["httpOnly"], login["sameSite"]) == (True, True, "Strict")
    tab.close()

    console.go("projects", team.name, "notebook")
    expect(console.link("Open JupyterLab")).to_have_attribute("rel", "noopener noreferrer")
    console.picture("running")
    console.change("Stop JupyterLab")
    expect(console.button("Start JupyterLab")).to_be_visible()


def test_a_notebook_needs_no_pop_up_and_shows_its_fault(console, team):
    """A real one cannot be made to fail on demand, so this answers for the node."""
    notebook = {"state": "none", "url": None, "fault": None, "log": None}
    address = f"{console.origin}/lab?token=secret"

    def answer(route):
        if route.request.method == "POST":
            notebook.update(state="running", url=address)
        route.fulfill(json=notebook)

    console.page.add_init_script("window.open = () => null")
    console.page.route("**/v1/projects/*/notebook", answer)
    console.sign_in(team.owner, "projects", team.name, "notebook")
    console.button("Start JupyterLab").click()
    expect(console.link("Open JupyterLab")).to_have_attribute("href", address)

    notebook |= {"state": "failed", "url": None, "fault": "<b>out of memory", "log": "Logs/n.log"}
    expect(console.main).to_contain_text("<b>out of memory")
    expect(console.link("Read its log")).to_be_visible()
    console.picture("failed")
