import pytest

pytest.register_assert_rewrite(
    "busy_clients", "comparisons", "old_programs", "people", "put_off", "records"
)

from old_programs import OLD, built  # noqa: E402
from records import RELEASES  # noqa: E402


@pytest.fixture(scope="module", params=RELEASES, ids=repr)
def release(request):
    return request.param


@pytest.fixture(scope="session")
def old_programs():
    return built(OLD)


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(fact): only for the releases that have recorded it")


def pytest_collection_modifyitems(items):
    def has_what_it_needs(item):
        needs = item.get_closest_marker("needs")
        return not needs or item.callspec.params["release"].facts[needs.args[0]]

    items[:] = filter(has_what_it_needs, items)
