import pytest
from browsing import Console, console_settings, running_chromium

from harness import running_cluster
from teams import add_team


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("console"), 4, console_settings()) as running:
        yield running


@pytest.fixture(scope="session")
def origin(cluster):
    return cluster.nodes()["node1"]["url"]


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright keeps an event loop running in this thread."""
    with running_chromium() as running:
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
