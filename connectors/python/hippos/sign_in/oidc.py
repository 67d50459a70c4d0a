"""OpenID Connect's authorisation code flow, with PKCE.

Nothing is stored between its two steps, so any node can finish what another began. The browser
keeps one random text, the flow, and the state, the nonce and PKCE's verifier are derived from it.
So whoever sees the addresses that the browser visited cannot finish the sign-in.
"""

import hmac
import re
import secrets
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

import requests
from authlib.integrations.base_client import OAuthError
from authlib.integrations.requests_client import OAuth2Session
from authlib.oidc.core import CodeIDToken
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from hippos.errors import Unauthenticated, Unavailable
from hippos.one_request import Json
from hippos.sign_in import oidc_claims
from hippos.sign_in.settings import Oidc, is_loopback, is_private_web_address, scheme_of

TIMEOUT_S = 8
CLOCK_LEEWAY_S = 60
# Not "none", and not those whose key is the client's own secret.
ALGORITHMS = [f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")


def _derived(flow: str, purpose: str) -> str:
    return hmac.new(flow.encode(), purpose.encode(), "sha256").hexdigest()


def _unusable(fault: str) -> Unavailable:
    return Unavailable(f"the OIDC provider {fault}; tell an administrator")


def _refused(error: object) -> Unauthenticated:
    # Only a plain code is repeated, since anyone can make a link with any text in it.
    code = error if isinstance(error, str) and re.fullmatch("[a-z_]{1,40}", error) else "an error"
    return Unauthenticated(f"the OIDC provider refused the sign-in with {code}; start again")


class _Client:
    def __init__(self, provider: Oidc) -> None:
        self._provider = provider
        self.session: Any = OAuth2Session(
            provider.client_id,
            provider.client_secret or None,
            scope=provider.scope,
            redirect_uri=provider.redirect_url,
            code_challenge_method="S256",
        )
        self.session.trust_env = not is_loopback(provider.issuer)  # For HTTPS_PROXY.
        system = ssl.get_default_verify_paths()  # requests has its own list, without a company's.
        trusted = provider.ca_file or system.cafile or system.capath or True
        self._options = {"timeout": TIMEOUT_S, "allow_redirects": False, "verify": trusted}
        self.metadata = self.get(provider.issuer.rstrip("/") + "/.well-known/openid-configuration")
        if self.metadata.get("issuer") != provider.issuer:
            raise _unusable(f'calls itself {self.metadata.get("issuer")!r}, unlike "issuer"')
        for name in _ENDPOINTS:
            self.endpoint(name)

    def endpoint(self, name: str) -> str:
        url = self.metadata.get(name)
        schemes = ("https", scheme_of(self._provider.issuer))
        if isinstance(url, str) and is_private_web_address(url) and scheme_of(url) in schemes:
            return url
        raise _unusable(f"has no https:// address for its {name}")

    def get(self, url: str, with_token: bool = False) -> Json:
        reply = self.session.get(url, withhold_token=not with_token, **self._options)
        if reply.status_code != 200:
            raise _unusable(f"answered {url} with the status {reply.status_code}")
        content = reply.json()
        if not isinstance(content, dict):
            raise _unusable(f"answered {url} with no JSON object")
        return content

    def redeem(self, code: str, verifier: str) -> Json:
        methods = self.metadata.get("token_endpoint_auth_methods_supported") or []
        only_post = "client_secret_post" in methods and "client_secret_basic" not in methods
        if self._provider.client_secret and only_post:
            self.session.token_endpoint_auth_method = "client_secret_post"
        fetch = partial(self.session.fetch_token, self.endpoint("token_endpoint"), **self._options)
        try:
            return dict(fetch(grant_type="authorization_code", code=code, code_verifier=verifier))
        except OAuthError as error:
            if error.error in ("invalid_client", "unauthorized_client"):
                raise _unusable('refused the "client_id" and "client_secret"') from None
            raise _refused(error.error) from None
        except ValueError:
            raise _unusable("did not answer the code with tokens") from None

    def id_claims(self, tokens: Json, nonce: str) -> Json:
        if not isinstance(tokens.get("id_token"), str):
            raise _unusable("sent no ID token")
        published: Any = self.get(self.endpoint("jwks_uri"))
        issuer, client_id = self._provider.issuer, self._provider.client_id
        try:
            registry = JWSRegistry(algorithms=ALGORITHMS, strict_check_header=False)
            keys = KeySet.import_key_set(published)
            token = jwt.decode(tokens["id_token"], keys, registry=registry)
            claims = CodeIDToken(
                token.claims,
                token.header,
                {"iss": {"essential": True, "value": issuer}, "sub": {"essential": True}},
                {"nonce": nonce, "client_id": client_id, "access_token": tokens["access_token"]},
            )
            claims.validate(leeway=CLOCK_LEEWAY_S)
        except (JoseError, KeyError, ValueError) as error:
            cause = error if isinstance(error, JoseError) else "it is malformed"
            raise Unauthenticated(f"the OIDC provider's ID token is not valid: {cause}") from None
        return dict(claims)


@contextmanager
def _client(provider: Oidc) -> Iterator[_Client]:
    try:
        yield _Client(provider)
    except requests.JSONDecodeError:
        raise _unusable("did not answer with JSON") from None
    except requests.RequestException as error:
        raise Unavailable(f"cannot use the OIDC provider: {error}") from None


def start(provider: Oidc) -> Json:
    flow = secrets.token_urlsafe(32)
    with _client(provider) as client:
        url, _ = client.session.create_authorization_url(
            client.endpoint("authorization_endpoint"),
            state=_derived(flow, "state"),
            nonce=_derived(flow, "nonce"),
            code_verifier=_derived(flow, "verifier"),
        )
    return {"url": url, "flow": flow}


def _code_in(query: str, provider: Oidc, flow: str) -> str:
    answer = dict(parse_qsl(query))
    if not hmac.compare_digest(answer.get("state", "").encode(), _derived(flow, "state").encode()):
        raise Unauthenticated("this sign-in was not started in this browser tab; start again")
    if answer.get("iss", provider.issuer) != provider.issuer:  # RFC 9207.
        raise Unauthenticated("another OIDC provider answered this sign-in; start again")
    if "error" in answer or "code" not in answer:
        raise _refused(answer.get("error"))
    return answer["code"]


def finish(provider: Oidc, flow: str, query: str) -> Json:
    code = _code_in(query, provider, flow)
    with _client(provider) as client:
        tokens = client.redeem(code, _derived(flow, "verifier"))
        claims = client.id_claims(tokens, _derived(flow, "nonce"))
        # A provider may keep all but the subject out of the ID token.
        if oidc_claims.needed(provider) - claims.keys() and "userinfo_endpoint" in client.metadata:
            more = client.get(client.endpoint("userinfo_endpoint"), with_token=True)
            claims = oidc_claims.joined(claims, more)
    name = oidc_claims.admit(provider, claims)
    return {"name": name, "identity": f"oidc:{provider.issuer}#{claims['sub']}"}
