"""Finds the cluster in the same way as hh."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from hippos.errors import Invalid, Unauthenticated, Unavailable


@dataclass(frozen=True)
class Address:
    urls: tuple[str, ...]
    token: str = field(repr=False)
    project: str
    # The folder of the local cluster, if `urls` are its nodes.
    home: Path | None = None


def home_folder() -> Path:
    if home := os.environ.get("HH_HOME"):
        return Path(home).resolve()
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    return Path(data, "hungry-hippos").resolve()


def normal_url(text: str) -> str:
    text = text.strip()
    try:
        parts = urlsplit(text if "://" in text else f"http://{text}")
        plain = not (parts.path.strip("/") or parts.query or parts.username)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and plain:
            return f"{parts.scheme}://{parts.netloc}"
    except ValueError:
        pass
    raise Invalid(f"{text!r} is not a node's URL; write it like http://db1:7421")


def _local_urls(home: Path) -> tuple[str, ...]:
    path = home / "cluster.json"
    try:
        return tuple(normal_url(url) for url in json.loads(path.read_bytes())["urls"])
    except FileNotFoundError:
        return ()
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise Invalid(f"cannot read {path} ({error}); run `hh up`, or set HH_URL") from None


def _local_token(home: Path) -> str:
    try:
        return (home / "token").read_text()
    except OSError as error:
        raise Unauthenticated(f"cannot read the local token ({error}); set HH_TOKEN") from None


def find_address(
    url: str | Sequence[str] | None, token: str | None, project: str | None
) -> Address:
    url = url or os.environ.get("HH_URL", "")
    named = url.split(",") if isinstance(url, str) else url
    urls = tuple(normal_url(text) for text in named if text.strip())
    token = token or os.environ.get("HH_TOKEN")
    home = home_folder()
    try:
        local_urls = _local_urls(home)
    except Invalid:
        if not urls:
            raise
        local_urls = ()
    urls = urls or local_urls
    if not urls:
        raise Unavailable(f"there is no cluster in {home}; start one with `hh up`, or set HH_URL")
    is_local = set(urls) <= set(local_urls)
    if not token and not is_local:
        raise Unauthenticated(f"no token for {', '.join(urls)}; set HH_TOKEN")
    token = (token or _local_token(home)).strip()
    if not (token.isascii() and token.isprintable()):
        raise Unauthenticated("the token has characters that no token has; check HH_TOKEN")
    project = project or os.environ.get("HH_PROJECT") or "default"
    return Address(urls, token, project, home if is_local else None)
