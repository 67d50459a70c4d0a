import pytest
from browsing import Console, console_settings, running_chromium, trust

from harness import running_cluster
from identity_servers import Provider, sign_in_setting
from teams import add_team


@pytest.fixture(scope="session")
def plain_cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("console"), 4, console_settings()) as running:
        yield running


@pytest.fixture(scope="session")
def tls_cluster(tmp_path_factory):
    home = tmp_path_factory.mktemp("console-tls")
    # The provider must know the node's address, so the test that needs it writes the file again.
    unknown = Provider("https://id.invalid", "https://console.invalid/")
    settings = console_settings() + sign_in_setting(home, oidc=unknown.settings())
    with running_cluster(home, 2, settings, tls=True) as running:
        yield running


@pytest.fixture(scope="module")
def cluster(request):
    """A file chooses TLS with `OVER_TLS = True`. Both schemes are used, and no test runs twice."""
    if not getattr(request.module, "OVER_TLS", False):
        yield request.getfixturevalue("plain_cluster")
        return
    secure = request.getfixturevalue("tls_cluster")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"):  # For the tests' and Playwright's.
            patch.setenv(name, str(secure.home / "tls/ca.pem"))
        yield secure


@pytest.fixture(scope="module")
def origin(cluster):
    return cluster.nodes()["node1"]["url"]


@pytest.fixture(scope="module")
def browser(cluster, tmp_path_factory):
    """Not for the whole session: Playwright keeps an event loop running in this thread."""
    home = tmp_path_factory.mktemp("browser")
    if (ca_file := cluster.home / "tls/ca.pem").exists():
        trust(home, ca_file)
    with running_chromium(home) as running:
        yield running


@pytest.fixture
def new_console(browser, origin):
    """Opens tabs that share no storage. A script error or an outside request fails the test."""
    consoles = []

    def open_tab(**options):
        context = browser.new_context(reduced_motion="reduce", **options)
        consoles.append(Console(context, origin))
        return consoles[-1]

    yield open_tab
    for console in consoles:
        console.page.context.close()
    for console in consoles:
        console.check()


@pytest.fixture
def console(new_console):
    return new_console()


@pytest.fixture
def team(cluster):
    return add_team(cluster)
