import re

import pytest

pytest.register_assert_rewrite("backups", "harness", "replicas", "standbys", "traffic")


@pytest.fixture(scope="session", autouse=True)
def no_outside_cluster(tmp_path_factory):
    """Whatever the caller's environment names, no test may touch it."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("HH_URL", "HH_TOKEN", "HH_PROJECT"):
            patch.delenv(name, raising=False)
        patch.setenv("HH_HOME", str(tmp_path_factory.mktemp("unused")))
        yield


@pytest.fixture
def table(request):
    """A table name that no other test uses."""
    return re.sub(r"\W+", "_", request.node.name)[-100:].lower()
