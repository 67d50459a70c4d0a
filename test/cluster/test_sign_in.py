"""Passwords, one-time codes, the limit on failed attempts, and the sessions that they give."""

import collections
import itertools
import re
import time
from datetime import UTC, datetime

import pyotp
import pytest

from harness import running_cluster
from routes import Routes, at_once, outcome, refused
from sign_ins import all_that_is_logged, anonymously, holder_of, listed_user, sign_in
from teams import User, add_user, fresh, statuses
from zookeeper_client import zookeeper_client

PASSWORD, OTHER, WRONG = "correct hörse battery", "another long password", "a mistaken password"
MAX_FAILURES = 5


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("sign_in") / "home", nodes=2) as running:
        yield running


@pytest.fixture(scope="module")
def api(cluster):
    return Routes(cluster)


@pytest.fixture(scope="module")
def url(api):
    return api.urls[0]


@pytest.fixture
def user(cluster, api):
    """With PASSWORD, and a standing token."""
    made = add_user(cluster)
    api.put(f"/users/{made.name}/password", password=PASSWORD)
    return made


class Authenticator:
    """Turns codes on. It then has one more code that is good without waiting, the next period's."""

    def __init__(self, user):
        self.secret = user.api.post("/me/totp")["secret"]
        self.app, self.began = pyotp.TOTP(self.secret), time.time()
        self.first, self.next = self.code(0), self.code(1)
        user.api.put("/me/totp", secret=self.secret, code=self.first, password=PASSWORD)

    def code(self, periods_later):
        return self.app.at(self.began + 30 * periods_later)


def lines(*texts):
    return "".join(f"{text}\n" for text in texts).encode()


def test_without_a_sign_in_file_there_are_only_passwords(url):
    assert anonymously(url, "GET", "/sign-in") == {"password": True, "ldap": False, "oidc": None}
    assert outcome(anonymously, url, "POST", "/sign-in/oidc/start") in ("invalid", "not_found")


def test_a_token_that_expires_cannot_be_turned_into_a_password(cluster, api):
    brief = User(cluster, "admin", api.post("/tokens", expires_in_s=3600)["secret"]).api
    with refused("forbidden"):
        brief.put("/users/admin/password", password=PASSWORD)
    with refused("forbidden"):
        brief.put("/users/admin", sign_in="ldap")
    assert listed_user(api, "admin")["sign_in"] == "none"


def test_a_session_works_on_every_node_until_it_is_ended(cluster, api, url, user):
    session = sign_in(url, user.name.upper(), PASSWORD.replace("ö", "o\u0308"))
    assert (session["user"], session["kind"]) == (user.name, "session")
    left = datetime.fromisoformat(session["expires"]) - datetime.now(UTC)
    assert round(left.total_seconds() / 3600) == 12
    assert statuses(api, session["secret"]) == {200}
    assert listed_user(api, user.name)["sign_in"] == "password"

    holder_of(cluster, session).api.send("DELETE", "/me/token")
    assert statuses(api, session["secret"]) == {401}
    with refused("invalid"):
        user.api.send("DELETE", "/me/token")
    assert statuses(api, user.token) == {200}


def test_a_refusal_does_not_tell_what_was_wrong(cluster, url, user):
    Authenticator(user)
    messages = set()
    for name, password, code in [
        (user.name, WRONG, {}),
        (user.name, "", {}),
        (user.name, PASSWORD, {"code": "12345"}),
        (fresh("nobody"), PASSWORD, {}),
        (add_user(cluster).name, "", {}),
    ]:
        with refused("unauthenticated") as caught:
            sign_in(url, name, password, **code)
        messages.add(str(caught.value))
    assert len(messages) == 1


def test_who_may_set_a_password(cluster, api, url, user):
    path, stranger = f"/users/{user.name}/password", add_user(cluster)
    with refused("forbidden"):
        stranger.api.put(path, password=OTHER, current=PASSWORD)
    assert outcome(user.api.put, path, password=OTHER) != "done"
    assert outcome(user.api.put, path, password=OTHER, current=WRONG) != "done"
    # Or a token that expires, or is revoked, could be turned into lasting access.
    assert outcome(stranger.api.put, f"/users/{stranger.name}/password", password=OTHER) != "done"
    for unfit in ("nine char", "x" * 1025):
        with refused("invalid"):
            api.put(path, password=unfit)
    assert sign_in(url, user.name, PASSWORD)["user"] == user.name


def test_a_new_password_ends_the_other_sessions(cluster, api, url, user):
    here, elsewhere = (sign_in(each, user.name, PASSWORD) for each in api.urls)
    changer = holder_of(cluster, here)
    changer.api.put(f"/users/{user.name}/password", password=OTHER, current=PASSWORD)
    assert statuses(api, elsewhere["secret"]) == {401}
    assert statuses(api, here["secret"]) == statuses(api, user.token) == {200}
    with refused("unauthenticated"):
        sign_in(url, user.name, PASSWORD)
    assert sign_in(api.urls[1], user.name, OTHER)["user"] == user.name


def test_a_removed_user_s_password_does_not_pass_to_a_namesake(cluster, api, url, user):
    session = sign_in(url, user.name, PASSWORD)
    cluster.run("user", "remove", user.name)
    add_user(cluster, name=user.name)
    assert statuses(api, session["secret"]) == {401}
    with refused("unauthenticated"):
        sign_in(url, user.name, PASSWORD)


def test_codes_are_turned_on_only_with_a_right_code_and_password(api, user):
    offer = user.api.post("/me/totp")
    app = pyotp.parse_uri(offer["uri"])
    assert (app.secret, app.name) == (offer["secret"], user.name)
    weak = pyotp.TOTP("A" * 16)
    for secret, code, password in [
        (app.secret, app.at(time.time() - 300), PASSWORD),
        (app.secret, app.now(), WRONG),
        (weak.secret, weak.now(), PASSWORD),
    ]:
        asked = outcome(user.api.put, "/me/totp", secret=secret, code=code, password=password)
        assert asked in ("invalid", "forbidden", "unauthenticated")
    assert not listed_user(api, user.name)["totp"]


def test_a_code_works_once_on_all_nodes(api, url, user):
    app = Authenticator(user)
    assert listed_user(api, user.name)["totp"]
    assert sign_in(url, user.name, PASSWORD) == {"needs_code": True}
    for code in (app.first, app.code(5)):
        with refused("unauthenticated"):
            sign_in(url, user.name, PASSWORD, code=code)
    tries = at_once(lambda at: outcome(sign_in, at, user.name, PASSWORD, code=app.next), api.urls)
    assert sorted(tries) == ["done", "unauthenticated"]


def test_codes_are_turned_off_with_a_code_or_by_an_administrator(api, url, user):
    app = Authenticator(user)
    assert outcome(user.api.send, "DELETE", f"/users/{user.name}/totp") == "forbidden"
    assert outcome(user.api.post, "/me/totp/off", password=PASSWORD, code=app.code(5)) != "done"
    user.api.post("/me/totp/off", password=PASSWORD, code=app.next)
    assert not listed_user(api, user.name)["totp"]


def test_a_token_and_the_password_cannot_replace_the_authenticator(user):
    Authenticator(user)
    other = pyotp.TOTP(pyotp.random_base32())
    fields = {"secret": other.secret, "code": other.at(time.time() + 30), "password": PASSWORD}
    assert outcome(user.api.put, "/me/totp", **fields) != "done"


def test_failures_on_all_nodes_add_up_until_an_administrator_unlocks(cluster, api, url, user):
    spellings = itertools.cycle([user.name, user.name.upper(), f" {user.name}\u200b"])
    for _, at, name in zip(range(MAX_FAILURES), itertools.cycle(api.urls), spellings):
        with refused("unauthenticated"):
            sign_in(at, name, WRONG)
    assert {outcome(sign_in, at, user.name, PASSWORD) for at in api.urls} == {"forbidden"}
    assert statuses(api, user.token) == {200}
    cluster.run("user", "set", user.name, "--unlock")
    assert sign_in(url, user.name, PASSWORD)["user"] == user.name


@pytest.mark.parametrize("exists", [True, False])
def test_guesses_in_parallel_get_no_more_tries(api, url, user, exists):
    name = user.name if exists else fresh("nobody")
    tries = collections.Counter(at_once(lambda at: outcome(sign_in, at, name, WRONG), api.urls * 8))
    assert tries.keys() <= {"unauthenticated", "forbidden", "busy"}
    assert 0 < tries["unauthenticated"] <= MAX_FAILURES
    for _ in range(MAX_FAILURES - tries["unauthenticated"]):
        outcome(sign_in, url, name, WRONG)
    assert outcome(sign_in, url, name, PASSWORD) == "forbidden"


def test_the_right_password_does_not_buy_more_guesses_at_the_code(url, user):
    app = Authenticator(user)
    for guess in range(MAX_FAILURES):
        if guess == 3:
            assert sign_in(url, user.name, PASSWORD) == {"needs_code": True}
        with refused("unauthenticated"):
            sign_in(url, user.name, PASSWORD, code=app.code(10 + guess))
    with refused("forbidden"):
        sign_in(url, user.name, PASSWORD, code=app.next)


def test_a_token_gives_no_more_guesses_at_the_password(user):
    path = f"/users/{user.name}/password"
    for _ in range(MAX_FAILURES):
        assert outcome(user.api.put, path, password=OTHER, current=WRONG) != "done"
    with refused("forbidden"):
        user.api.put(path, password=OTHER, current=PASSWORD)


def test_the_commands(cluster, api, url):
    name = add_user(cluster).name
    cluster.run("user", "password", name, stdin=lines(OTHER))
    nobody = Stranger(cluster, url)
    assert nobody.run("login", name, stdin=lines(WRONG), status=1).stdout == b""
    [token] = nobody.run("login", name, stdin=lines(OTHER)).stdout.decode().splitlines()
    user = User(cluster, name, token)
    assert user.json("whoami")["name"] == name

    user.run("user", "password", stdin=lines(OTHER, PASSWORD))
    with user.start("user", "totp", "on") as command:
        shown = (re.search(rb"\b[A-Z2-7]{32}\b", line) for line in command.stderr)
        app, now = pyotp.TOTP(next(filter(None, shown))[0].decode()), time.time()
        command.communicate(lines(PASSWORD, app.at(now)))
        assert command.returncode == 0
    assert nobody.run("login", name, stdin=lines(PASSWORD), status=1).stdout == b""
    answers = lines(PASSWORD, app.at(now + 30))
    second = nobody.run("login", name, stdin=answers).stdout.decode().strip()
    cluster.run("user", "totp", "off", name)
    assert not listed_user(api, name)["totp"]

    User(cluster, name, second).run("logout")
    assert statuses(api, second) == {401}


class Stranger(User):
    """On another machine, with only the cluster's address."""

    def __init__(self, cluster, url):
        super().__init__(cluster, "", "")
        del self.env["HH_TOKEN"]
        self.env |= {"HH_HOME": str(cluster.home / "nowhere"), "HH_URL": url}


def stored_in(zookeeper, path="/hungry-hippos"):
    children = (stored_in(zookeeper, f"{path}/{each}") for each in zookeeper.get_children(path))
    return path.encode() + (zookeeper.get(path)[0] or b"") + b"".join(children)


def test_no_secret_is_logged_and_no_password_is_stored(cluster, url, user):
    app = Authenticator(user)
    session = sign_in(url, user.name, PASSWORD, code=app.next)
    outcome(sign_in, url, user.name, WRONG)
    outcome(sign_in, url, OTHER, user.name)  # Typed into the wrong fields.
    entries = cluster.json("audit", "--limit", 10_000)["entries"]
    own = [each for each in entries if user.name in str(each) and "sign" in each["action"]]
    assert {each["refused"] for each in own} == {True, False}

    logged = all_that_is_logged(cluster)
    shown = cluster.run("user", "ls", "--json").stdout.decode()
    shown += user.run("whoami", "--json").stdout.decode()
    for secret in ("rse battery", WRONG, OTHER, app.secret, session["secret"], "$argon2"):
        assert secret not in logged + shown
    with zookeeper_client(cluster) as zookeeper:
        stored = stored_in(zookeeper)
    assert user.name.encode() in stored
    for secret in (PASSWORD, WRONG, OTHER, session["secret"]):
        assert secret.encode() not in stored
