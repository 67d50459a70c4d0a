"""A company's real servers on loopback: OpenLDAP's slapd, and an OpenID provider."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import ldap3
import requests

from harness import HH, free_ports, wait_until

PASSWORD = "the company's pässword"  # Everybody's.

SUFFIX = "dc=example,dc=com"
PEOPLE_DN = f"ou=people,{SUFFIX}"
GROUP_DN = f"cn=analysts,{SUFFIX}"
MANAGER_DN, MANAGER_PASSWORD = f"cn=manager,{SUFFIX}", "the manager's secret"
READER_DN, READER_PASSWORD = f"cn=reader,{SUFFIX}", "the reader's secret"

# bind_anon_dn lets an empty password succeed, as Active Directory does.
SLAPD_CONF = """
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/inetorgperson.schema
modulepath /usr/lib/ldap
moduleload back_mdb
allow bind_anon_dn
TLSCertificateFile "{certificate}"
TLSCertificateKeyFile "{key}"
database mdb
dbnosync
directory "{folder}"
suffix "{suffix}"
rootdn "{manager}"
rootpw "{password}"
access to attrs=userPassword by anonymous auth by * none
access to * by dn.exact="{reader}" read by anonymous auth by * none
"""

CLIENT_ID, CLIENT_SECRET = "hungry-hippos", "the-client-s-secret"
REDIRECT_URL = "http://127.0.0.1:7421/"  # For tests that read the redirect, and never follow it.


def sign_in_setting(folder, **sections):
    """Writes a sign-in file, and gives the line for node.toml."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "sign-in.json"
    path.write_text(json.dumps(sections))
    return f'sign-in-file = "{path}"\n'


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


@contextmanager
def serving(command, port, log):
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as child:
        try:
            wait_until(lambda: child.poll() is not None or is_listening(port), f"{log.stem} is up")
            assert child.poll() is None, log.read_text()
            yield child
        finally:
            child.kill()


@dataclass
class Directory:
    url: str
    tls_url: str
    ca_file: Path  # Its certificate is for 127.0.0.1 only.

    def settings(self, **changes):
        """For "ldap" in a sign-in file."""
        reader = {"bind_dn": READER_DN, "bind_password": READER_PASSWORD}
        return {"url": self.url, "base_dn": PEOPLE_DN, **reader, **changes}

    def manager(self):
        return ldap3.Connection(self.url, MANAGER_DN, MANAGER_PASSWORD, raise_exceptions=True)

    def add_person(self, uid, password=PASSWORD, analyst=True, cn=None):
        """Gives the entry's DN."""
        cn = cn or uid
        dn = "cn=" + "".join(f"\\{byte:02x}" for byte in cn.encode()) + f",{PEOPLE_DN}"
        fields = {"uid": uid, "cn": cn, "sn": cn, "userPassword": password.encode()}
        with self.manager() as manager:
            manager.add(dn, "inetOrgPerson", fields)
            if analyst:
                manager.modify(GROUP_DN, {"member": [(ldap3.MODIFY_ADD, [dn])]})
        return dn


@contextmanager
def running_directory(folder, people=("ana.lee", "ben")):
    """`people` have PASSWORD, and are in GROUP_DN."""
    slapd = shutil.which("slapd", path=f"{os.environ['PATH']}:/usr/sbin")
    assert slapd, "there is no slapd; run scripts/setup test"
    folder.mkdir(parents=True, exist_ok=True)
    tls = folder / "tls"
    subprocess.run([HH, "tls", "init", tls, "127.0.0.1"], check=True, capture_output=True)
    (folder / "slapd.conf").write_text(
        SLAPD_CONF.format(
            certificate=tls / "127.0.0.1.pem",
            key=tls / "127.0.0.1.key",
            folder=folder,
            suffix=SUFFIX,
            manager=MANAGER_DN,
            password=MANAGER_PASSWORD,
            reader=READER_DN,
        )
    )
    port, tls_port = free_ports(2)
    directory = Directory(
        f"ldap://127.0.0.1:{port}", f"ldaps://127.0.0.1:{tls_port}", tls / "ca.pem"
    )
    urls = f"{directory.url} {directory.tls_url}"
    command = [slapd, "-d", "none", "-f", folder / "slapd.conf", "-h", urls]
    with serving(command, tls_port, folder / "slapd.log"):
        with directory.manager() as manager:
            manager.add(SUFFIX, ["dcObject", "organization"], {"o": "Example"})
            manager.add(PEOPLE_DN, "organizationalUnit")
            manager.add(READER_DN, "person", {"sn": "reader", "userPassword": READER_PASSWORD})
            manager.add(GROUP_DN, "groupOfNames", {"member": MANAGER_DN})
        for uid in people:
            directory.add_person(uid)
        yield directory


def account(login, **claims):
    """The claims of an analyst with a verified address at example.com."""
    address = {"email": f"{login}@example.com", "email_verified": True}
    return {"preferred_username": login, **address, "groups": ["staff", "analysts"], **claims}


@dataclass
class Provider:
    issuer: str
    redirect_url: str

    def settings(self, **changes):
        """For "oidc" in a sign-in file. A change to None leaves that key out."""
        usual = {
            "label": "Example Company",
            "issuer": self.issuer,
            "client_id": CLIENT_ID,
            "client_secret": CLIENT_SECRET,
            "redirect_url": self.redirect_url,
            "email_domain": "example.com",
        }
        return {key: value for key, value in (usual | changes).items() if value is not None}

    def log_in(self, url, login):
        """Does what a browser would at `url`, and gives the query that it is sent back with."""
        with requests.Session() as browser:
            browser.trust_env = False
            page = browser.get(url)
            [csrf] = re.findall(r'name="csrfmiddlewaretoken" value="(\w+)"', page.text)
            form = {"username": login, "password": PASSWORD, "csrfmiddlewaretoken": csrf}
            reply = browser.post(page.url, form, allow_redirects=False)
            reply = browser.get(urljoin(url, reply.headers["Location"]), allow_redirects=False)
        assert reply.headers["Location"].startswith(self.redirect_url + "?")
        return urlsplit(reply.headers["Location"]).query


@contextmanager
def running_provider(folder, redirect_url, people=None):
    """`people` has the claims for each login, and all have PASSWORD. The provider's page has the
    fields "Username" and "Password", and the button "Log in"."""
    folder.mkdir(parents=True, exist_ok=True)
    [port] = free_ports(1)
    client = {"client_id": CLIENT_ID, "client_secret": CLIENT_SECRET, "redirect_uris": redirect_url}
    people = people or {login: account(login) for login in ("cara.diaz", "dev")}
    order = folder / "provider.json"
    order.write_text(
        json.dumps({"port": port, "client": client, "people": people, "password": PASSWORD})
    )
    command = [sys.executable, "-P", Path(__file__).with_name("oidc_provider.py"), order]
    with serving(command, port, folder / "provider.log"):
        yield Provider(f"http://127.0.0.1:{port}/o", redirect_url)
