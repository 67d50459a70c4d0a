"""`meson install` from the checkout's build folder, into a virtual environment."""

import os
import re
import shlex
import shutil
import subprocess

import duckdb
import pyarrow
import pytest
from installed import (
    PYTHON,
    VERSION,
    User,
    assert_reads_sales,
    public_folder,
    run,
)

from harness import ROOT


@pytest.fixture(scope="module")
def prefix():
    with public_folder() as place:
        run(ROOT / "scripts/build", "all")
        run("meson", "install", "-C", ROOT / "build", "--no-rebuild", "--destdir", place / "staged")
        [programs] = place.glob("staged/**/bin")
        yield programs.parent.rename(place / "moved")


@pytest.fixture(scope="module")
def user(prefix):
    with User(prefix.parent / "home", prefix / "bin").with_sales() as ready:
        yield ready


def test_sql_names_what_it_lacks_and_then_works(prefix, user):
    # A Python elsewhere gets `hippos` from the prefix, and so first misses pyarrow.
    other = prefix.parent / "other"
    for folder, setting in [(other, [f"HH_PYTHON={other}/bin/python3"]), (prefix, [])]:
        run(PYTHON, "-m", "venv", "--without-pip", folder)
        command = ["env", *setting, "hh", "sql", "select 1"]
        refused = subprocess.run(command, capture_output=True, **user.options)
        assert refused.returncode == 1
        assert f"{folder}/bin/python3 has no pyarrow package" in refused.stderr.decode()

    versions = [f"{module.__name__}=={module.__version__}" for module in (duckdb, pyarrow)]
    run(ROOT / ".venv/bin/pip", "--python", prefix / "bin/python3", "install", *versions)
    assert user.node_programs() == {prefix / "bin/hh-actor-node"}
    assert_reads_sales(user)


@pytest.mark.parametrize("name", ["hh", "hh-actor-node"])
def test_a_program_needs_nothing_of_the_checkout(prefix, name):
    program = prefix / "bin" / name
    paths = re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", run("readelf", "--dynamic", program))
    assert paths in ([], ["$ORIGIN/../lib/hungry-hippos"])
    libraries = run("ldd", program)
    assert f"{ROOT}/" not in libraries
    assert "not found" not in libraries


def test_the_driver_example_builds_with_pkg_config(prefix, user):
    [description] = prefix.rglob("hungry-hippos.pc")
    environment = os.environ | {"PKG_CONFIG_PATH": str(description.parent)}
    pkg_config = ["pkg-config", f"--define-variable=prefix={prefix}", "hungry-hippos"]
    assert run(*pkg_config, "--modversion", env=environment) == VERSION + "\n"
    flags = run(*pkg_config, "--cflags", "--libs", env=environment)
    assert f"{ROOT}/" not in flags

    source = shutil.copy(ROOT / "examples/driver_example.cpp", prefix.parent)
    program = prefix.parent / "example"
    run("g++", "-std=c++20", source, "-o", program, *shlex.split(flags))
    assert user.run(program).splitlines()[-3:] == [
        "true: 3000 rows",
        "customer = 42: 30 rows",
        "product = 'P7': 75 rows",
    ]
