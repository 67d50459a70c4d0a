"""Which of the machine's files a job sees. It is a list of what is allowed, all of it read-only."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent

# Not /usr as a whole, since /usr/local/etc and /usr/local/var hold settings and data.
_PROGRAMS = ("bin", "sbin", "lib", "lib64", "libexec", "share")
_SYSTEM = [
    *(f"{top}/{name}" for top in ("/usr", "/usr/local") for name in _PROGRAMS),
    *("/bin", "/sbin", "/lib", "/lib64", "/sys/devices/system/cpu"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/timezone", "/etc/fonts"),
    *("/etc/mime.types", "/etc/os-release", "/etc/protocols", "/etc/services"),
    *("/etc/ssl/certs", "/etc/ssl/openssl.cnf"),
    # Where Red Hat's systems keep the same, and what their Java's settings link to.
    *("/etc/crypto-policies", "/etc/pki/ca-trust/extracted", "/etc/pki/java"),
    *("/etc/pki/tls/cert.pem", "/etc/pki/tls/openssl.cnf"),
]
# Nor a Python's whole prefix, which may be ~/.local.
_IN_A_PREFIX = ("bin", "lib", "lib64", "pyvenv.cfg", "share/jupyter", "etc/jupyter")
NAME_SERVICE = [Path("/etc", name) for name in ("hosts", "resolv.conf", "gai.conf")]


def package_folders() -> list[Path]:
    """Those that pip installs to. Others on the path may be someone's home or checkout."""
    folders = [Path(entry) for entry in sys.path if entry.startswith("/")]
    return [f for f in folders if f.name.endswith("-packages") or any(f.glob("*.dist-info"))]


def needed_by_every_job(hh: str) -> list[Path]:
    paths = [*map(Path, _SYSTEM), Path(sys.executable), PACKAGE, *package_folders()]
    paths += [Path(top, name) for top in (sys.prefix, sys.base_prefix) for name in _IN_A_PREFIX]
    if hh:
        libraries = Path(hh).resolve().parent.parent / "lib/hungry-hippos"
        paths += [Path(hh), *libraries.glob("*.so*")]
    return paths


def _links_to(path: Path) -> Iterator[Path]:
    """Every symbolic link that is followed on the way, each by its real place."""
    for step in [*reversed(path.parents), path]:
        if step.is_symlink():
            link = step.parent.resolve() / step.name
            yield link
            yield from _links_to(link.parent / link.readlink())


def _within(path: Path, folders: Iterable[Path]) -> bool:
    return any(f"{path}/".startswith(f"{folder}/") for folder in folders)


def _without(path: Path, hidden: set[Path]) -> Iterator[Path]:
    """A folder with something hidden in it is replaced by its other entries.

    To cover the hidden file with a mount would not do: that ends when the file is replaced.
    """
    if _within(path, hidden):
        return
    if path.is_symlink() or not any(_within(each, [path]) for each in hidden):
        yield path
    else:
        for entry in sorted(path.iterdir()):
            yield from _without(entry, hidden)


def visible(allowed: Iterable[Path], hidden: Iterable[str]) -> list[Path]:
    """The files, folders and links to put in the sandbox, each under its own path."""
    present = [path for path in dict.fromkeys(allowed) if os.access(path, os.F_OK)]
    places = {place for path in present for place in (*_links_to(path), path.resolve())}
    outermost: list[Path] = []
    for place in sorted(places):
        if not _within(place, outermost):
            outermost.append(place)
    secret = {Path(path).resolve() for path in hidden if path}
    return [piece for place in outermost for piece in _without(place, secret)]
