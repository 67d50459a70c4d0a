"""Signing in with a real OpenID provider. test/python/test_id_tokens.py has a faulty one."""

from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from harness import running_cluster
from hippos import Unauthenticated, Unavailable
from hippos.sign_in import oidc, settings
from identity_servers import CLIENT_SECRET, REDIRECT_URL, account, running_provider, sign_in_setting
from routes import Routes, outcome, refused
from sign_ins import all_that_is_logged, anonymously, holder_of, listed_user, sign_in
from teams import add_user, statuses

PEOPLE = {
    **{login: account(login) for login in ("cara.diaz", "dev", "admin", "known")},
    "namesake": account("dev"),
    "unverified": account("unverified", email_verified=False),
    "outsider": account("outsider", email="outsider@notexample.com"),
    "intern": account("intern", groups=["staff", "analysts-to-be"]),
}


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    with running_provider(tmp_path_factory.mktemp("provider"), REDIRECT_URL, PEOPLE) as running:
        yield running


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, provider):
    folder = tmp_path_factory.mktemp("oidc")
    setting = sign_in_setting(folder, oidc=provider.settings())
    with running_cluster(folder / "home", 2, setting) as running:
        yield running


@pytest.fixture(scope="module")
def api(cluster):
    return Routes(cluster)


@pytest.fixture(scope="module")
def visit(api, provider):
    def as_person(login):
        """What the browser has when it comes back."""
        begun = anonymously(api.urls[0], "POST", "/sign-in/oidc/start")
        return {"flow": begun["flow"], "query": provider.log_in(begun["url"], login)}

    return as_person


@pytest.fixture(scope="module")
def finish(api):
    """On another node than the one that started it."""
    return lambda back: anonymously(api.urls[1], "POST", "/sign-in/oidc/finish", **back)


@pytest.fixture
def name_of(provider, tmp_path):
    """The verifier alone, with other settings."""

    def ask(login, **changes):
        sign_in_setting(tmp_path, oidc=provider.settings(**changes))
        chosen = settings.read_oidc(tmp_path / "sign-in.json")
        begun = oidc.start(chosen)
        return oidc.finish(chosen, begun["flow"], provider.log_in(begun["url"], login))["name"]

    return ask


def test_the_first_sign_in_makes_a_user_in_no_project(cluster, api, visit, finish):
    assert anonymously(api.urls[0], "GET", "/sign-in")["oidc"] == {"label": "Example Company"}
    back = visit("cara.diaz")
    session = finish(back)
    assert session["kind"] == "session"
    assert statuses(api, session["secret"]) == {200}
    me = holder_of(cluster, session).json("whoami")
    assert (me["name"], me["admin"], me["projects"]) == ("cara_diaz", False, [])
    assert listed_user(api, "cara_diaz")["sign_in"] == "oidc"
    with refused("unauthenticated"):
        finish(back)
    with refused("unauthenticated"):
        sign_in(api.urls[0], "cara_diaz", "")

    logged, code = all_that_is_logged(cluster), dict(parse_qsl(back["query"]))["code"]
    assert "cara_diaz" in logged
    for secret in (CLIENT_SECRET, back["flow"], code, session["secret"]):
        assert secret not in logged


def test_a_user_belongs_to_the_account_that_came_first(visit, finish):
    assert finish(visit("dev"))["user"] == "dev"
    assert outcome(finish, visit("namesake")) in ("unauthenticated", "forbidden", "conflict")
    assert finish(visit("dev"))["user"] == "dev"


def test_an_account_takes_over_a_user_only_if_an_administrator_says_so(cluster, visit, finish):
    add_user(cluster, name="known")
    for login in ("admin", "known"):
        assert outcome(finish, visit(login)) in ("unauthenticated", "forbidden", "conflict")
    cluster.run("user", "set", "known", "--sign-in", "oidc")
    assert finish(visit("known"))["user"] == "known"


def test_a_code_is_no_use_in_another_browser(visit, finish):
    mine, theirs = visit("dev"), visit("cara.diaz")
    with refused("unauthenticated") as caught:
        finish(mine | {"query": theirs["query"]})
    assert "not started in this browser" in str(caught.value)
    spliced = dict(parse_qsl(mine["query"])) | {"code": dict(parse_qsl(theirs["query"]))["code"]}
    with refused("unauthenticated") as caught:
        finish(mine | {"query": urlencode(spliced)})
    assert "invalid_grant" in str(caught.value)  # The provider has checked PKCE.


def test_the_provider_s_refusal_is_passed_on(api, finish):
    begun = anonymously(api.urls[0], "POST", "/sign-in/oidc/start")
    assert begun["flow"] not in begun["url"] and CLIENT_SECRET not in str(begun)
    state = dict(parse_qsl(urlsplit(begun["url"]).query))["state"]
    with refused("unauthenticated") as caught:
        finish({"flow": begun["flow"], "query": f"error=access_denied&state={state}"})
    assert "access_denied" in str(caught.value)


@pytest.mark.parametrize(
    ("login", "changes", "cause"),
    [
        ("unverified", {}, "not verified"),
        (
            "unverified",
            {"email_domain": None, "allow_anyone": True, "name_claim": "email"},
            "not v",
        ),
        ("outsider", {}, "an address at example.com"),
        ("intern", {"require": {"groups": "analysts"}}, '"groups" is not'),
        ("dev", {"require": {"hd": "example.com"}}, '"hd" is not'),
        ("dev", {"name_claim": "nickname"}, 'no "nickname"'),
    ],
)
def test_who_is_kept_out(name_of, login, changes, cause):
    with pytest.raises(Unauthenticated, match=cause):
        name_of(login, **changes)


def test_the_name_comes_from_the_chosen_claim(name_of):
    by_group = {"email_domain": None, "require": {"groups": ["admins", "analysts"]}}
    assert name_of("unverified", **by_group) == "unverified"
    assert name_of("cara.diaz", **by_group, name_claim="email") == "cara_diaz@example_com"


def test_wrong_settings_are_named(provider, name_of):
    with pytest.raises(Unavailable, match="client_secret"):
        name_of("dev", client_secret="another")
    with pytest.raises(Unavailable, match="calls itself"):
        name_of("dev", issuer=provider.issuer + "/")
