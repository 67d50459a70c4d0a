"""The part of the scenario with files, jobs, ways to sign in, public tables and peers."""

import hashlib
import json
import time
from contextlib import contextmanager

import pyotp

from clocks import DAY_S, Clocks
from identity_servers import GROUP_DN, Directory, Provider, running_directory
from routes import Routes
from sign_ins import sign_in
from teams import add_user

PASSWORD = "the public password of a recorded user"
YEAR_S = 365 * DAY_S
LARGE_FILE = bytes(range(251)) * 2500  # Three pieces.
SCRIPT = b"import sys\nprint('given', *sys.argv[1:])\nsys.exit(3 if 'fail' in sys.argv else 0)\n"


@contextmanager
def at_another_time(cluster, skew_s):
    """For what must have expired, or must not, whenever the record is opened."""
    clocks = Clocks(cluster.home.parent, ["all"])
    clocks.set_all(skew_s)
    cluster.run("down")
    cluster.run("up", env=clocks.environment("all"))
    yield time.time() + skew_s
    cluster.run("down")
    cluster.run("up")


def give_a_password_and_totp(scenario):
    """A used code ends all earlier ones, so it is used long ago."""
    cluster = scenario.cluster
    with at_another_time(cluster, -20 * YEAR_S) as then:
        api = add_user(cluster, name="careful").api
        Routes(cluster).put("/users/careful/password", password=PASSWORD)
        secret = api.post("/me/totp")["secret"]
        api.put("/me/totp", secret=secret, password=PASSWORD, code=pyotp.TOTP(secret).at(int(then)))
    scenario.facts["passwords"].append({"user": "careful", "password": PASSWORD, "totp": secret})


@contextmanager
def directory_of_the_record(cluster, folder, uid):
    """Starts node1 with the record's sign-in file, and a server that has one person."""
    with running_directory(folder, people=()) as directory:
        directory.add_person(uid, PASSWORD, cn="Ana Lee")
        settings = json.loads((cluster.home / "sign-in.json").read_text())
        settings["ldap"] |= {"url": directory.url, "ca_file": str(directory.ca_file)}
        (folder / "sign-in.json").write_text(json.dumps(settings))
        config = cluster.home / "node1/node.toml"
        before = config.read_text()
        cluster.run("node", "stop", "node1")
        config.write_text(f'{before}sign-in-file = "{folder / "sign-in.json"}"\n')
        cluster.run("node", "start", "node1")
        config.write_text(before)
        yield cluster.nodes()["node1"]["url"]


def sign_in_by_ldap(scenario):
    """The file has every key. Only the addresses of its servers are made up."""
    cluster = scenario.cluster
    ldap = Directory("ldap://ldap.invalid", None, None).settings(
        start_tls=True,
        name_attribute="uid",
        id_attribute="cn",
        filter="(objectClass=inetOrgPerson)",
        group=GROUP_DN,
    )
    oidc = Provider("https://id.invalid", "https://console.invalid/").settings() | {
        "email_domain": "example.com",
        "require": {"groups": ["analysts"]},
        "allow_anyone": False,
        "name_claim": "email",
        "scope": "openid email groups",
    }
    (cluster.home / "sign-in.json").write_text(json.dumps({"ldap": ldap, "oidc": oidc}))
    with directory_of_the_record(cluster, cluster.home.parent / "ldap", "ana.lee") as url:
        scenario.facts["ldap"] = {"user": sign_in(url, "ana.lee", PASSWORD)["user"]}


def keep_files_and_jobs(scenario):
    run = scenario.cluster.run
    files = {"Resources/say.py": SCRIPT, "Resources/é/large": LARGE_FILE, "Notebooks/empty": b""}
    files["Resources/app.jar"] = b"never run"
    for path in ("Resources/say.py", "Resources/removed"):
        run("files", "put", "-", path, stdin=b"an earlier one")
    run("files", "rm", "Resources/removed")
    for path, content in files.items():
        run("files", "put", "-", path, stdin=content)
    job = ["--file", "Resources/say.py", "--with", "Resources/é/large", "--timeout", "90m"]
    run("job", "create", "say", *job, "--", "two words")
    run("job", "run", "say", "--wait")
    run("job", "run", "say", "--wait", "--", "fail", status=1)
    run("project", "quota", "default", "--cpu", "100h")
    files["Logs/say/1.log"] = b"given two words\n"
    scenario.facts["files"] = {
        path: hashlib.sha256(content).hexdigest() for path, content in files.items()
    }
    scenario.sequel("job run say --wait", {"run": 3, "state": "succeeded"})


def open_to_others(scenario):
    run = scenario.cluster.run
    run("share", "alike", "--public")
    scenario.facts["public"].append("default.alike")
    run("peer", "add", "neighbour", "https://peer.invalid:7421")


def make_a_token_with_a_token(scenario):
    user = add_user(scenario.cluster, name="contractor")
    user.run("token", "create", "--label", "made")
    scenario.ask("token ls --user contractor", "made", user.token_id)
    scenario.sequel(f"token revoke {user.token_id}")
    scenario.sequel("token ls --user contractor", [])


def schedule_and_open_a_session(scenario):
    """The job is then not due for decades, and the session lasts as long."""
    cluster = scenario.cluster
    Routes(cluster).put("/users/reporter/password", password=PASSWORD)
    scenario.facts["passwords"].append({"user": "reporter", "password": PASSWORD, "totp": None})
    with at_another_time(cluster, 50 * YEAR_S):
        schedule = ["--schedule", "30 2 * * *", "--spark", "--class", "org.example.Main"]
        cluster.run("job", "create", "nightly", "--file", "Resources/app.jar", *schedule)
        session = cluster.run("login", "reporter", stdin=PASSWORD.encode()).stdout
    (cluster.home / "session.token").write_bytes(session)
    scenario.facts["tokens"]["session.token"] = scenario.facts["tokens"]["reporter.token"]
