"""Real JupyterLab servers, on a cluster with TLS."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import TIMEOUT_S, running_cluster, wait_until
from job_runs import Member
from notebooks import Lab
from routes import Routes
from runners import processes_with
from teams import add_team

NOTEBOOK = {"nbformat": 4, "nbformat_minor": 5, "metadata": {"title": "é"}, "cells": []}
# Each of these would be run by a careless Python, IPython or Jupyter that started in the folder.
PLANTED = [
    *("sitecustomize.py", "json.py", "hippos.py", "ipykernel_launcher.py", "pyarrow/__init__.py"),
    *("ipython_config.py", "ipython_kernel_config.py", "profile_default/startup/a.py"),
    *("jupyter_server_config.py", "jupyter_config.py", ".ipython/profile_default/startup/a.py"),
]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("notebooks"), 2, tls=True) as running:
        yield running


@pytest.fixture(scope="module")
def team(cluster):
    return add_team(cluster)


@pytest.fixture(scope="module")
def owners(team):
    """The project's files, as its owner has them."""
    return Member(team).project_files


@pytest.fixture(scope="module")
def scientist(team):
    return Member(team, team.add_member("scientist"))


@pytest.fixture(scope="module")
def lab(scientist, owners):
    for name in PLANTED:
        owners.write(f"Notebooks/{name}", "open('/tmp/planted', 'w')")
    return Lab(scientist)


@pytest.fixture(scope="module")
def kernel(lab):
    with lab.kernel() as started:
        yield started


def stored(files, folder):
    found = files.list(f"Notebooks/{folder}")
    return {file.path.split("/", 2)[2]: files.read(file.path).decode() for file in found}


def state_of(member):
    ca_file = member.home / "tls/ca.pem"
    api = Routes(member, ca_file if ca_file.exists() else None)
    return api.send("GET", f"/projects/{member.project}/notebook")


def test_a_kernel_works_in_the_project_and_is_charged_to_it(team, kernel):
    team.owner.publish(team.table)
    code = (
        "db = hippos.connect(); print(db.project, *db.sql('select sum(id) from orders').fetchone())"
    )
    assert kernel.run(code).split() == [team.name, "45"]
    wait_until(lambda: team.show()["cpu_used_s"] > 0.5, "the server is charged")


def test_nothing_in_the_folder_is_run_unasked(lab, kernel):
    assert "sitecustomize.py" in lab.names()
    code = """
import os, subprocess, sys, pyarrow
subprocess.run([sys.executable, "-c", "import json"], check=True)
print(os.getcwd(), os.path.exists("/tmp/planted"), {"", ".", "/job"} & set(sys.path))
"""
    assert kernel.run(code) == "/job False set()\n"


def test_only_the_secret_opens_it_and_its_cookie_is_for_it_alone(scientist, lab, team, kernel):
    assert lab.url.startswith("https://") and Lab(scientist).url == lab.url
    assert state_of(Member(team))["url"] is None
    for headers in (
        {},
        {"Authorization": "token wrong"},
        {"Authorization": f"token {scientist.token}"},
    ):
        assert lab.fetch(f"/{lab.base}/api/contents", headers=headers).status == 403
        assert lab.fetch(f"/{lab.base}/lab", headers=headers).status == 302
    for path in ("/", "/lab", "/api", f"/{lab.base[:-1]}/lab", f"/api/contents?token={lab.secret}"):
        reply = lab.fetch(path)
        assert (reply.status, reply.text) == (404, "")

    page = lab.fetch(lab.url.removeprefix(lab.origin))
    assert page.status == 200 and "JupyterLab" in page.text
    assert page.headers["Cross-Origin-Resource-Policy"] == "same-origin"
    assert "frame-ancestors 'self'" in page.headers["Content-Security-Policy"]
    cookies = page.headers.get_all("Set-Cookie")
    assert all(f"Path=/{lab.base}/" in cookie for cookie in cookies)
    [login] = [cookie for cookie in cookies if not cookie.startswith("_xsrf")]
    assert "Secure" in login and "HttpOnly" in login

    assert processes_with(lab.secret) == []
    key = scientist.settings("node1")["tls-key-file"]
    assert kernel.run(f"import os; print(os.path.exists({key!r}))") == "False\n"


def test_each_change_is_in_the_project_when_it_returns(lab, owners):
    lab.api("PUT", "contents/mine", type="directory")
    lab.api("PUT", "contents/mine/a b.ipynb", type="notebook", content=NOTEBOOK)
    assert json.loads(owners.read("Notebooks/mine/a b.ipynb")) == NOTEBOOK
    lab.api("POST", "contents/mine/a b.ipynb/checkpoints")
    lab.api("PATCH", "contents/mine/a b.ipynb", path="mine/b.ipynb")
    for chunk, piece in ((1, b"up"), (-1, b"load")):
        content = base64.b64encode(piece).decode()
        lab.api(
            "PUT", "contents/mine/c", type="file", format="base64", chunk=chunk, content=content
        )
    assert list(stored(owners, "mine")) == ["b.ipynb", "c"]
    lab.api("DELETE", "contents/mine/b.ipynb")
    lab.api("PATCH", "contents/mine", path="moved")
    assert (stored(owners, "mine"), stored(owners, "moved")) == ({}, {"c": "upload"})
    lab.api("DELETE", "contents/moved")
    assert stored(owners, "moved") == {}


def test_what_kernels_and_other_members_write_follows(lab, kernel, owners):
    kernel.run("""
import os
os.makedirs("out/__pycache__")
os.symlink("/etc/passwd", "out/link")
os.symlink("/etc", "out/folder")
os.mkfifo("out/pipe")
for name in ("out/result", "out/.hidden", "out/__pycache__/a.pyc", "out/bad\\nname"):
    open(name, "w").write("42")
""")
    owners.write("Notebooks/news", "from the owner")
    owners.remove("Notebooks/jupyter_config.py")
    wait_until(lambda: stored(owners, "out") == {"result": "42"}, "the kernel's file is stored")
    wait_until(lambda: "news" in lab.names(), "the owner's file arrives")
    wait_until(lambda: "jupyter_config.py" not in lab.names(), "the removed file goes")
    assert lab.open("news") == "from the owner"
    kernel.run("os.remove('out/bad\\nname')")


def test_nobodys_change_is_lost(scientist, lab, owners):
    own, copy = scientist.project_files, f"n ({scientist.name}).txt"
    lab.api("PUT", "contents/both", type="directory")
    lab.save("both/n.txt", "first")
    own.write("Notebooks/both/n.txt", "from elsewhere")
    assert copy in lab.save("both/n.txt", "second", 409)["message"]
    lab.save("both/n.txt", "third", 409)  # The editor has still not shown the other version.
    assert stored(owners, "both") == {"n.txt": "from elsewhere", copy: "third"}
    assert lab.open("both/n.txt") == "from elsewhere"
    lab.save("both/n.txt", "merged")
    assert stored(owners, "both") == {"n.txt": "merged", copy: "third"}

    lab.open("json.py")  # Which is the owner's.
    assert f"json ({scientist.name}).py" in lab.save("json.py", "edited", 409)["message"]
    lab.api("DELETE", "contents/json.py", 409)
    assert "planted" in lab.open("json.py") and b"planted" in owners.read("Notebooks/json.py")


def test_a_save_over_the_quota_fails_loudly(cluster, team, lab):
    cluster.run("project", "quota", team.name, 1)
    try:
        assert "quota" in lab.save("too much", "text", 403)["message"]
    finally:
        cluster.run("project", "quota", team.name, "none")
    lab.api("DELETE", "contents/too much")


def test_a_stop_stores_the_last_files_and_leaves_no_process_or_secret(
    scientist, owners, lab, kernel
):
    lab.fetch(f"/{lab.base}/missing?token={lab.secret}")  # Which Jupyter logs.
    marker = kernel.run("import sys; print(sys.argv[2])").strip()
    assert processes_with(Path(marker).name)
    kernel.run("open('last', 'w').write('words')")
    kernel.begin("while True: pass")
    log = state_of(scientist)["log"]
    scientist.run("notebook", "stop")
    wait_until(lambda: state_of(scientist)["state"] == "stopped", "it has stopped")
    assert owners.read("Notebooks/last") == b"words"
    assert processes_with(Path(marker).name) == []
    text = owners.read(log).decode()
    assert "missing" in text and lab.secret not in text and lab.base not in text


def test_an_idle_server_stops_and_notebooks_survive_a_restart(tmp_path):
    def begin_a_long_cell():
        with lab.kernel() as kernel:
            kernel.run("import time")
            kernel.begin("time.sleep(4.5); open('woke', 'w').close()")
            wait_until(
                lambda: lab.api("GET", "kernels")[0]["execution_state"] == "busy", "it begins"
            )

    setting = "notebook-idle-s = 3\n"
    with running_cluster(tmp_path, 1, setting) as cluster:
        owner = Member(add_team(cluster))
        lab = Lab(owner)
        lab.api("PUT", "contents/kept.ipynb", type="notebook", content=NOTEBOOK)
        with ThreadPoolExecutor(1) as pool:
            begun = pool.submit(begin_a_long_cell)
            # A kernel can be slow to start, and these requests count as use.
            wait_until(lambda: lab.names() and begun.done(), "the kernel is busy", TIMEOUT_S)
            begun.result()
        wait_until(lambda: state_of(owner)["state"] == "stopped", "it stops by itself")
        cluster.run("down")
        config = tmp_path / "node1/node.toml"
        config.write_text(config.read_text().replace(setting, ""))
        cluster.run("up")
        again = Lab(owner)
        assert again.names() == ["kept.ipynb", "woke"]
        assert again.open("kept.ipynb") == NOTEBOOK and again.secret != lab.secret
