"""Decides from a provider's claims whether a person may sign in, and under which name."""

from hippos.acting import fold
from hippos.errors import Unauthenticated
from hippos.one_request import Json
from hippos.sign_in.names import user_name
from hippos.sign_in.settings import Oidc, allowed_values


def needed(provider: Oidc) -> set[str]:
    claims = {provider.name_claim, *provider.require}
    if provider.email_domain or "email" in claims:
        claims |= {"email", "email_verified"}
    return claims


def joined(id_claims: Json, user_info: Json) -> Json:
    if user_info.get("sub") != id_claims["sub"]:
        raise Unauthenticated("the OIDC provider described another person than it signed in")
    claims = user_info | id_claims
    # Each source vouches only for its own address.
    sources = [each for each in (id_claims, user_info) if each.get("email") == claims.get("email")]
    verdicts = [each["email_verified"] for each in sources if "email_verified" in each]
    return claims | {"email_verified": verdicts[0] if verdicts else False}


def _is_true(value: object) -> bool:
    return value is True or value == "true"  # Some providers send a text.


def _is_in(address: object, domain: str) -> bool:
    return isinstance(address, str) and fold(address.partition("@")[2]) == fold(domain)


def admit(provider: Oidc, claims: Json) -> str:
    """The user's name."""
    if "email" in needed(provider) and not _is_true(claims.get("email_verified")):
        raise Unauthenticated("the OIDC provider has not verified your email address")
    domain = provider.email_domain
    if domain and not _is_in(claims.get("email"), domain):
        raise Unauthenticated(f"only accounts with an address at {domain} may sign in here")
    for claim, required in provider.require.items():
        if not any(each in allowed_values(claims.get(claim)) for each in allowed_values(required)):
            raise Unauthenticated(
                f'your account may not sign in here, as its "{claim}" is not one that is allowed'
            )
    name = claims.get(provider.name_claim)
    if not isinstance(name, str) or not name.strip():
        raise Unauthenticated(
            f'the OIDC provider gave no "{provider.name_claim}" for your account; an '
            'administrator can change "name_claim" or "scope"'
        )
    return user_name(name.partition("@")[0] if domain and _is_in(name, domain) else name)
