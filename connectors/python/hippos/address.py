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
    project: str | None  # Only if the user named one.
    token_file: Path | None = None  # If the token came from one.
    ca_file: Path | None = None  # None for the system's CAs.

    @property
    def uses_tls(self) -> bool:
        return is_https(self.urls[0])

    def full_name(self, table: str) -> str:
        return table if "." in table else f"{self.project or 'default'}.{table}"


def is_https(url: str) -> bool:
    return url.startswith("https://")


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


def _read_token(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError as error:
        raise Unauthenticated(f"cannot read the token ({error}); set HH_TOKEN") from None


def _ca_file(given: str | os.PathLike[str] | None, home: Path | None) -> Path | None:
    if named := given or os.environ.get("HH_CA_FILE"):
        return Path(named).absolute()
    return home / "tls/ca.pem" if home and (home / "tls/ca.pem").exists() else None


def find_address(
    url: str | Sequence[str] | None = None,
    token: str | None = None,
    project: str | None = None,
    ca_file: str | os.PathLike[str] | None = None,
    token_file: str | None = None,
) -> Address:
    url = url or os.environ.get("HH_URL", "")
    named = url.split(",") if isinstance(url, str) else url
    urls = tuple(normal_url(text) for text in named if text.strip())
    token = token or (None if token_file else os.environ.get("HH_TOKEN"))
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
    if len(set(map(is_https, urls))) > 1:
        raise Invalid(f"{', '.join(urls)} mixes https:// and http://; all nodes use TLS, or none")
    local = home if set(urls) <= set(local_urls) else None
    source = None
    if not token:
        if not (token_file or local):
            raise Unauthenticated(f"no token for {', '.join(urls)}; set HH_TOKEN")
        source = Path(token_file or home / "token").absolute()
        token = _read_token(source)
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise Unauthenticated("the token has characters that no token has; check HH_TOKEN")
    project = project or os.environ.get("HH_PROJECT") or None
    if project and ("." in project or any("\ud800" <= each <= "\udfff" for each in project)):
        raise Invalid(f"{project!r} is not a project's name, which is UTF-8 without a dot")
    return Address(urls, token, project, source, _ca_file(ca_file, local))
