"""The blocks that test_examples.py does not run. It runs every other."""

from typing import NamedTuple


class NotRun(NamedTuple):
    page: str
    text: str  # Only this block of the page has it.
    reason: str
    run_by: str = ""  # The test that does the same in its own way, as FILE or FILE::FUNCTION.

    def names(self, block):
        return block.page == self.page and self.text in block.code


TESTS = "it runs the tests, and so would run itself or repeat them"
BENCHMARK = "it builds and runs a benchmark"
MACHINES = "it needs other machines"
ROOT_USER = "it needs root, and changes the machine"
INSTALLS = "it installs the product outside the checkout"
WHEEL = "test/install/test_wheel.py"
MESON = "test/install/test_meson_install.py"

NOT_RUN = [
    NotRun("README.md", "scripts/demo", TESTS, "test/install/test_demo.py"),
    NotRun("CONTRIBUTING.md", ".ci/run", TESTS),
    NotRun("docs/guides/cluster.md", "useradd", ROOT_USER),
    NotRun("docs/guides/s3.md", "AWS_", "it needs your S3 server", "test/cluster/test_s3.py"),
    NotRun(
        "docs/guides/cluster.md",
        "https://db1",
        MACHINES,
        "test/cluster/test_tls.py::test_a_client_elsewhere_needs_the_right_ca",
    ),
    NotRun(
        "docs/reference/driver.md",
        "pkg-config",
        "it needs an installation",
        f"{MESON}::test_the_driver_example_builds_with_pkg_config",
    ),
    NotRun("docs/install.md", "hungry_hippos-*.whl", INSTALLS, WHEEL),
    NotRun("docs/install.md", "pip wheel", "it compiles everything again", WHEEL),
    NotRun("docs/install.md", "meson install", INSTALLS, MESON),
    NotRun(
        "docs/reference/compatibility.md",
        "record_release.py",
        "it needs root, and writes to the checkout",
    ),
    NotRun("docs/guides/console.md", "scripts/test console", TESTS),
    NotRun("docs/internals/formats.md", "storage_bench", BENCHMARK),
    NotRun(
        "docs/guides/repair.md",
        "/etc/hungry-hippos/node.toml --recover",
        "it needs an installed node's settings",
        "test/cluster/test_recovery.py::test_by_hand_it_waits_for_every_node_that_is_not_given_up",
    ),
    NotRun("docs/guides/backup.md", "https://dr1", MACHINES, "test/cluster/test_replica_chaos.py"),
    NotRun("docs/internals/testing.md", "HH_SEEDS=", TESTS),
    NotRun("docs/internals/testing.md", "HH_MODEL_SEEDS=", TESTS),
    NotRun("docs/internals/testing.md", "HH_REPLICA_SEEDS=", TESTS),
    NotRun("docs/internals/testing.md", "HH_CHAOS_SECONDS=", TESTS),
]
