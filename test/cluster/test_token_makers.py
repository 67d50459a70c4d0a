"""A token ends with the token, or the user, that made it. Rotating one keeps those."""

import pytest

from harness import running_cluster
from routes import RefusedError, Routes, at_once, get, outcome, refused
from teams import User, add_user, statuses


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("makers") / "home", 2) as running:
        yield running


@pytest.fixture(scope="module")
def api(cluster):
    return Routes(cluster)


def working(api, **holders):
    """The names of those whose tokens work. The nodes must agree."""
    found = {name: statuses(api, holder.token) for name, holder in holders.items()}
    assert all(each in ({200}, {401}) for each in found.values()), found
    return {name for name in found if found[name] == {200}}


@pytest.fixture
def family(cluster):
    """An administrator's tokens, and all that were made from them."""
    admin, colleague = add_user(cluster, "--admin"), add_user(cluster)
    own = admin.with_new_token()
    given = own.with_new_token("--user", colleague.name)
    deputy = add_user(admin, "--admin")
    return {
        "admin": admin,
        "own": own,
        "given": given,
        "copied": given.with_new_token(),
        "deputy": deputy,
        "recruit": add_user(deputy),
        "colleague": colleague,  # Made by the first administrator.
    }


ALL = {"admin", "own", "given", "copied", "deputy", "recruit", "colleague"}
# The words of `hh`, the request, and the tokens that end.
ENDINGS = {
    "revoke a leaf": ("token revoke", "DELETE /tokens", "copied", {"copied"}),
    "revoke a branch": ("token revoke", "DELETE /tokens", "own", {"own", "given", "copied"}),
    "revoke the root": ("token revoke", "DELETE /tokens", "admin", ALL - {"colleague"}),
    "remove": ("user remove", "DELETE /users", "admin", ALL - {"colleague"}),
    "remove the deputy": ("user remove", "DELETE /users", "deputy", {"deputy", "recruit"}),
    "demote": ("user set", "PUT /users", "admin", ALL - {"colleague", "admin", "own"}),
}


@pytest.mark.parametrize("through", ["hh", "http"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_all_that_was_made_from_it_ends_at_once(cluster, api, family, ending, through):
    words, route, subject, ended = ENDINGS[ending]
    ids = {name: holder.token_id for name, holder in family.items()}
    name = ids[subject] if "token" in words else family[subject].name
    method, path = route.split()
    if through == "hh":
        flags = ["--admin", "off"] * (method == "PUT")
        said = cluster.run(*words.split(), name, *flags).stderr
        told = {each for each in ALL if ids[each] in said or ids[each] == name}
    else:
        reply = api.send(method, f"{path}/{name}", b'{"admin": false}' * (method == "PUT"))
    assert working(api, **family) == ALL - ended
    if through == "http":
        listed = {token["id"]: token["user"] for token in reply["ended_tokens"]}
        told = {each for each in ALL if listed.pop(ids[each], None) == family[each].name}
        assert listed == {} and "secret" not in str(reply)
    assert told == ended


def test_a_user_whose_first_token_has_ended_stays_and_can_get_another(cluster, api, team):
    admin = add_user(cluster, "--admin")
    user = team.add_member("scientist", add_user(admin))
    cluster.run("user", "remove", admin.name)
    assert working(api, user=user) == set()
    secret = api.post("/tokens", user=user.name)["secret"]
    projects = User(cluster, user.name, secret).json("whoami")["projects"]
    assert projects == [{"name": team.name, "role": "scientist"}]


def test_making_an_administrator_ends_nothing_and_brings_nothing_back(api, family):
    path = f"/users/{family['admin'].name}"
    assert api.put(path, admin=True)["ended_tokens"] == []
    api.put(path, admin=False)
    assert api.put(path, admin=True)["ended_tokens"] == []
    assert working(api, **family) == {"admin", "own", "colleague"}


def test_a_token_names_its_maker_also_after_a_restart(cluster, api, family):
    cluster.run("down")
    cluster.run("up")
    first = cluster.json("whoami")["token"]
    assert first["made_by"] is None
    makers = {name: holder.json("whoami")["token"]["made_by"] for name, holder in family.items()}
    assert makers.pop("admin") == makers.pop("colleague") == first["id"]
    expected = {"own": "admin", "given": "own", "copied": "given", "deputy": "admin"}
    expected["recruit"] = "deputy"
    assert makers == {name: family[maker].token_id for name, maker in expected.items()}
    assert family["own"].token_id in family["colleague"].run("token", "ls").stdout.decode()
    cluster.run("token", "revoke", family["own"].token_id)
    assert working(api, **family) == ALL - {"own", "given", "copied"}


def test_no_token_that_is_made_during_the_revoking_is_left(cluster, api):
    for _ in range(3):
        user = add_user(cluster)
        maker = user.with_new_token()

        def work(number, token_id=maker.token_id, makes=maker.api):
            url = api.urls[number % 2]
            if number == 0:
                return api.send("DELETE", f"/tokens/{token_id}")
            return {outcome(makes.post, "/tokens", url) for _ in range(6)}

        _, *outcomes = at_once(work, range(4))
        assert set().union(*outcomes) <= {"done", "unauthenticated"}
        assert [token["id"] for token in user.json("token", "ls")] == [user.token_id]


def test_the_audit_log_says_that_others_ended(cluster, family):
    cluster.run("token", "revoke", family["own"].token_id)
    [entry, *_] = [each for each in cluster.json("audit")["entries"] if not each["refused"]]
    assert entry["action"] == "token revoke"
    assert "ended 2 more" in entry["detail"]


def test_rotating_changes_only_the_secret(cluster, api, family):
    old = family["own"]
    before = old.json("whoami")
    ticket = old.api.post("/tickets")["ticket"]
    [secret] = old.run("token", "rotate").stdout.decode().splitlines()
    new = User(cluster, old.name, secret)
    assert working(api, **family, new=new) == ALL - {"own"} | {"new"}
    assert new.json("whoami") == before
    redeemed = get(api.urls[0], "/v1/tickets/redeem", {"X-HH-Ticket": ticket})
    assert secret not in redeemed.text

    cluster.run("token", "revoke", old.token_id)
    assert working(api, **family, new=new) == ALL - {"own", "given", "copied"}


def test_it_lifts_no_limit_and_does_not_escape_the_maker(cluster, api, team):
    maker = team.owner.with_new_token()
    limited = maker.with_new_token("--project", team.name, "--expires", "1h", "--label", "job")
    before = limited.json("whoami")["token"]
    reply = limited.api.post("/me/rotate")
    rotated = User(cluster, limited.name, reply.pop("secret"))
    assert reply == rotated.json("whoami")["token"] == before
    with refused("forbidden"):
        rotated.api.post("/tokens")
    team.owner.run("token", "revoke", maker.token_id)
    assert working(api, rotated=rotated) == set()


def test_of_two_who_rotate_one_secret_only_one_gets_a_new_one(cluster, api):
    holder = add_user(cluster).api

    def rotate(url):
        try:
            return statuses(api, holder.post("/me/rotate", url)["secret"])
        except RefusedError as error:
            return error.code

    assert sorted(at_once(rotate, api.urls * 2), key=str) == ["unauthenticated"] * 3 + [{200}]


def test_a_user_at_the_limit_of_tokens_can_rotate(cluster, api):
    user = add_user(cluster)
    for _ in range(31):
        user.api.post("/tokens")
    assert statuses(api, user.api.post("/me/rotate")["secret"]) == {200}
