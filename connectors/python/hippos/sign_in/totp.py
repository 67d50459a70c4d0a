"""One-time codes (RFC 6238), with the settings that every authenticator app has."""

import re

import pyotp
from pyotp.exceptions import OTPVerificationError

from hippos.errors import Invalid

ISSUER = "Hungry Hippos"
STEPS_EITHER_SIDE = 1  # For slow fingers, and a phone's clock.
# 160 bits or more, in whole groups of base32. The client sends the secret back, and could pick one.
_SECRET = re.compile("(?:[A-Z2-7]{8}){4,16}")


def new_secret(user: str) -> dict[str, str]:
    secret = pyotp.random_base32()
    label = user.replace(":", "_")  # In the URI, a colon ends the issuer.
    return {"secret": secret, "uri": pyotp.TOTP(secret).provisioning_uri(label, issuer_name=ISSUER)}


def step_of(secret: str, code: str) -> int | None:
    """The period that the code is for. The node refuses one that is not later than the last."""
    if not _SECRET.fullmatch(secret):
        raise Invalid("that is not a secret for one-time codes; ask the cluster for a new one")
    digits = "".join(code.split())  # Apps show "123 456".
    try:
        return pyotp.TOTP(secret).verify_and_get_timecode(digits, valid_window=STEPS_EITHER_SIDE)
    except OTPVerificationError:
        return None
