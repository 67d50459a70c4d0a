"""What the verifier refuses of an OpenID provider. A real one makes none of these mistakes."""

import base64
import json
import time
from urllib.parse import parse_qsl, urlsplit

import pytest
from joserfc import jwt
from joserfc.jwk import ECKey, OctKey

from fake_server import fake_server
from hippos import Unauthenticated, Unavailable
from hippos.sign_in import oidc
from hippos.sign_in.settings import Oidc

KEY, OTHER_KEY = (ECKey.generate_key("P-256", {"kid": "one"}) for _ in range(2))
SECRET = "the client's secret, which is long enough"
DISCOVERY = "/.well-known/openid-configuration"


@pytest.fixture
def server():
    with fake_server() as running:
        endpoints = ("authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri")
        urls = {name: f"{running.url}/{name}" for name in endpoints}
        running.answers[DISCOVERY] = {"issuer": running.url, **urls}
        running.answers["/jwks_uri"] = {"keys": [KEY.as_dict(private=False)]}
        yield running


def signed(claims):
    return jwt.encode({"alg": "ES256", "kid": "one"}, claims, KEY)


def sign_in(server, sign=signed, more_query="", **changes):
    """A change to None leaves that claim out."""
    provider = Oidc(
        "Fake", server.url, "us", server.url, SECRET, name_claim="email", email_domain="example.com"
    )
    begun = oidc.start(provider)
    asked = dict(parse_qsl(urlsplit(begun["url"]).query))
    now = int(time.time())
    claims = {"iss": server.url, "sub": "7", "aud": "us", "iat": now, "exp": now + 300}
    claims |= {"nonce": asked["nonce"], "email": "ana@example.com", "email_verified": True}
    token = sign({name: value for name, value in (claims | changes).items() if value is not None})
    tokens = {"access_token": "a", "token_type": "Bearer", "id_token": token}
    server.answers.setdefault("/token_endpoint", tokens)
    return oidc.finish(provider, begun["flow"], f"code=c&state={asked['state']}{more_query}")


def test_a_sound_token_passes(server):
    assert sign_in(server) == {"name": "ana", "identity": f"oidc:{server.url}#7"}


@pytest.mark.parametrize(
    "changes",
    [
        *({claim: None} for claim in ("iss", "sub", "aud", "iat", "exp", "nonce")),
        *({claim: "another"} for claim in ("iss", "aud", "nonce", "azp", "at_hash")),
        {"sub": ""},
        {"aud": ["us", "another"]},
        {"exp": 1_000_000_000},
        {"nbf": 9_000_000_000},
    ],
    ids=str,
)
def test_a_wrong_claim_is_refused(server, changes):
    with pytest.raises(Unauthenticated, match="ID token is not valid"):
        sign_in(server, **changes)


def unsigned(claims):
    parts = (json.dumps(part).encode() for part in ({"alg": "none", "kid": "one"}, claims))
    return "".join(base64.urlsafe_b64encode(part).decode().rstrip("=") + "." for part in parts)


@pytest.mark.parametrize(
    "sign",
    [
        unsigned,
        lambda claims: jwt.encode({"alg": "ES256", "kid": "one"}, claims, OTHER_KEY),
        lambda claims: jwt.encode(
            {"alg": "HS256", "kid": "one"}, claims, OctKey.import_key(SECRET)
        ),
        lambda _: "not a token",
    ],
)
def test_a_wrong_signature_is_refused(server, sign):
    with pytest.raises(Unauthenticated, match="ID token is not valid"):
        sign_in(server, sign)


def test_an_answer_in_another_issuer_s_name_is_refused(server):
    with pytest.raises(Unauthenticated, match="another OIDC provider"):
        sign_in(server, more_query="&iss=another")


def test_claims_that_the_token_lacks_are_asked_for(server):
    address = {"email": "ben@example.com", "email_verified": "true"}
    server.answers["/userinfo_endpoint"] = {"sub": "7", **address}
    assert sign_in(server, email=None, email_verified=None)["name"] == "ben"


@pytest.mark.parametrize(
    ("user_info", "cause"),
    [
        ({"sub": "8", "email": "ana@example.com", "email_verified": True}, "another person"),
        ({"sub": "7", "email": "ben@example.com", "email_verified": True}, "not verified"),
        ({"sub": "7", "email": "ana@example.com", "email_verified": "false"}, "not verified"),
        ({"sub": "7", "email": "ana@example.com"}, "not verified"),
    ],
)
def test_an_address_needs_its_own_verification(server, user_info, cause):
    server.answers["/userinfo_endpoint"] = user_info
    with pytest.raises(Unauthenticated, match=cause):
        sign_in(server, email_verified=None)


def test_the_secret_follows_no_redirect(server):
    elsewhere = f"{server.url}/elsewhere"
    server.answers["/token_endpoint"] = lambda handler: handler.answer(307, b"", Location=elsewhere)
    with pytest.raises(Unavailable):
        sign_in(server)
    assert [path for path, _ in server.requests][-1] == "/token_endpoint"


@pytest.mark.parametrize("page", ["javascript:void(0)", "http://login.invalid/", None])
def test_the_browser_is_sent_only_to_a_safe_address(server, page):
    server.answers[DISCOVERY]["authorization_endpoint"] = page
    with pytest.raises(Unavailable, match="no https:// address"):
        sign_in(server)
