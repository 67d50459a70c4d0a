"""People sign in with their company's directory and provider, which suffer no faults."""

from contextlib import contextmanager, suppress

from chaos.faults import DECAYS, FILLS
from chaos.workload import FaultError, Workload, layout
from identity_servers import PASSWORD, REDIRECT_URL, running_directory, running_provider
from sign_ins import anonymously, sign_in


@contextmanager
def company_servers(folder):
    """Gives the provider, and the sections of a sign-in file."""
    with (
        running_directory(folder / "directory") as directory,
        running_provider(folder / "provider", REDIRECT_URL) as provider,
    ):
        ldap = directory.settings(start_tls=True, ca_file=str(directory.ca_file))
        yield provider, {"ldap": ldap, "oidc": provider.settings()}


class CompanySignIns(Workload):
    operations = ("LDAP sign-ins", "OIDC sign-ins")
    pause_s = 10

    def __init__(self, site, record, provider):
        super().__init__(site, record)
        self.provider = provider
        # `hh node add` gives a node no sign-in file, and these two never leave.
        self.urls = [node["url"] for node in layout(site) if node["name"] in (DECAYS, FILLS)]

    def use(self, session, name):
        with self.trying("uses of company sign-ins"):
            assert self.send("GET", "/me", session["secret"])["name"] == name
            self.send("DELETE", "/me/token", session["secret"])

    def by_ldap(self):
        with self.trying("LDAP sign-ins"):
            session = sign_in(self.chance.choice(self.urls), "ben", PASSWORD)
        self.use(session, "ben")

    def by_oidc(self):
        first, second = self.chance.sample(self.urls, 2)
        with self.trying("OIDC sign-ins"):
            begun = anonymously(first, "POST", "/sign-in/oidc/start")
            back = {"flow": begun["flow"], "query": self.provider.log_in(begun["url"], "dev")}
            session = anonymously(second, "POST", "/sign-in/oidc/finish", **back)
        self.use(session, "dev")

    def step(self):
        with suppress(FaultError):
            self.by_ldap()
        self.by_oidc()

    def check_end(self):
        self.by_ldap()
        self.by_oidc()
