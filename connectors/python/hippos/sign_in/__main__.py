"""Started by a node for each request. So that it starts quickly, a task imports only the
libraries that it uses."""

import signal
from pathlib import Path

from hippos.errors import Invalid, Unavailable
from hippos.one_request import Json, answer_one
from hippos.sign_in import settings

# Each wait for a server has its own timeout. This ends one that keeps answering slowly.
DEADLINE_S = 20


class _OutOfTime(BaseException):
    """Not an Exception, which a library might catch and go on."""


def _verify(request: Json) -> Json:
    if request["ldap"]:
        directory = settings.read_ldap(Path(request["file"]))
        from hippos.sign_in import ldap

        person = ldap.verify(directory, request["user"], request["password"])
        reply: Json = {"right": person is not None, **(person or {})}
    else:
        from hippos.sign_in import passwords

        reply = {"right": passwords.verify(request["hash"], request["password"])}
    if not request["totp"]:
        return reply | {"step": None}
    from hippos.sign_in import totp

    return reply | {"step": totp.step_of(request["totp"], request["code"])}


def _do(request: Json) -> Json:
    match request["task"]:
        case "check_file":
            settings.check(Path(request["file"]))
            return {}
        case "hash":
            from hippos.sign_in import passwords

            return {"hash": passwords.new_hash(request["password"])}
        case "verify":
            return _verify(request)
        case "new_totp":
            from hippos.sign_in import totp

            return totp.new_secret(request["user"])
        case "oidc_start" | "oidc_finish" as task:
            provider = settings.read_oidc(Path(request["file"]))
            from hippos.sign_in import oidc

            if task == "oidc_start":
                return oidc.start(provider)
            return oidc.finish(provider, request["flow"], request["query"])
    raise Invalid(f"this hippos package has no task {request['task']!r}; install the node's own")


def _give_up(*_: object) -> None:
    raise _OutOfTime


def _answer(request: Json) -> Json:
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(DEADLINE_S)
    try:
        return _do(request)
    except _OutOfTime:
        raise Unavailable(f"the sign-in was not checked within {DEADLINE_S} s; try again") from None
    finally:
        signal.alarm(0)


if __name__ == "__main__":
    answer_one(_answer)
