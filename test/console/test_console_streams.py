import json

import pytest
from browsing import console_settings
from playwright.sync_api import expect

from harness import running_cluster
from streams import Ingest, Topic, add_topic, drop_records
from teams import add_team


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    home = tmp_path_factory.mktemp("streams")
    with running_cluster(home, 2, console_settings(), kafka=True) as running:
        yield running


@pytest.fixture(scope="module")
def origin(cluster):
    return cluster.nodes()["node1"]["url"]


def cells(console, label):
    return console.page.get_by_role("table", name=label).get_by_role("cell")


def test_an_owner_makes_a_topic_and_an_ingest_and_sees_the_rejects(console, cluster, team):
    topic, ingest = f"{team.name}.clicks", f"{team.name}.<b>web"
    console.sign_in(team.owner, "streams")
    console.change("New topic", {"Name": "clicks", "Schema": "id=int64\nprice=decimal(9,2)\n"})
    console.change("New ingest", {"Name": "<b>web", "Table": "clicks", "Primary key": "id"})
    with console.page.expect_download() as download:
        console.change(f"Connect topic {topic}")
    own = Topic(team.owner, topic)
    assert json.loads(download.value.path().read_text())["sasl.password"] in own.settings.values()

    own.send({"id": 1}, {"id": "<i>x"}, {"id": 1, "price": 2})
    figures = [f"{ingest}from {topic}", topic, "Running", "0", "3", "1", "PauseDrop"]
    expect(cells(console, "Ingests")).to_have_text(figures)
    console.change(f"Pause ingest {ingest}")
    own.send({"id": 2}, {"id": 3})
    expect(cells(console, "Ingests").nth(3)).to_have_text("2")
    console.picture("paused")
    console.follow("1")
    expect(console.main).to_contain_text('{"id": "<i>x"}')

    console.follow("Streams")
    partners = add_team(cluster)
    console.change(f"Share topic {topic}", {"Project": partners.name})
    assert [each["name"] for each in partners.owner.json("topic", "ls")] == [topic]
    for action in (f"Unshare topic {topic}", f"Drop ingest {ingest}", f"Drop topic {topic}"):
        console.change(action)
    assert team.owner.json("topic", "ls") == team.owner.json("ingest", "ls") == []


def test_a_fault_is_shown_to_all_and_an_owner_can_skip_it(new_console, cluster, team):
    topic = add_topic(team.owner, "--schema", "id=int64", project=team.name)
    ingest = Ingest(team.owner, topic.name, team.table)
    name = team.owner.json("ingest", "pause", f"{team.name}.{ingest.name}")["name"]
    topic.send({"id": 1}, {"id": 2})
    drop_records(cluster, topic, before=1)
    team.owner.run("ingest", "resume", name)

    theirs = new_console().sign_in(team.add_member("scientist"), "streams")
    expect(theirs.main).to_contain_text("the brokers have dropped offsets 0 to 0")
    expect(theirs.main.locator(".button:visible")).to_have_text(["Connect"])
    own = new_console().sign_in(team.owner, "streams")
    own.picture("failed")
    own.change(f"Resume ingest {name}", {"Skip lost records": True})
    assert ingest.rows() == [(2,)]
