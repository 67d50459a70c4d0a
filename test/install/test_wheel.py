"""pip builds a wheel from a git URL. It is then used on a system that has only Python and Java."""

import bz2
import lzma
import os
import shutil
import signal
import subprocess
import zipfile
from datetime import datetime
from pathlib import Path

import py4j
import pyarrow as pa
import pyspark
import pytest
import xlsxwriter
from fresh_system import HOME, VENV, skip_unless_permitted, user_of_fresh_system
from installed import PYTHON, VERSION, assert_reads_sales, public_folder, run, sales
from pyarrow import orc

from harness import HH, ROOT

PROGRAMS = ("hh", "hh-actor-node")
PIP = ROOT / ".venv/bin/pip"
QUANTITY = str(sum(int(line.split(",")[3]) for line in sales()))


@pytest.fixture(scope="module")
def place():
    with public_folder() as folder:
        yield folder


def build_wheel(place, name, *options, meson="meson"):
    """Of the working tree. With the checkout's compiler and Meson, ccache has all of the C++."""
    repository = place / "repository"
    git = ["git", "--git-dir", repository, "--work-tree", ROOT]
    git += ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    run("git", "init", "--bare", repository)
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "commit", "--message", "The working tree")

    constraints = place / "constraints.txt"
    constraints.write_text(meson)
    environment = os.environ | {
        "CXX": "ccache g++",
        "CXX_LD": "mold",
        "CCACHE_SLOPPINESS": "pch_defines,time_macros,include_file_mtime,include_file_ctime,locale",
        "CCACHE_BASEDIR": str(place),
        "CCACHE_NOHASHDIR": "1",
        "PIP_CONSTRAINT": str(constraints),
        "TMPDIR": str(place),
    }
    settings = [f"--config-settings=setup-args={option}" for option in options]
    pip = [PIP, "wheel", "--no-deps", "--wheel-dir", place / name, *settings]
    run(*pip, f"git+{repository.as_uri()}", env=environment)
    shutil.rmtree(repository)
    [wheel] = (place / name).iterdir()
    return wheel


@pytest.fixture(scope="module")
def wheel(place):
    return build_wheel(
        place, "wheels", "-Dwerror=true", meson=f"meson=={run('meson', '--version')}"
    )


@pytest.fixture(scope="module")
def installer(place, wheel):
    skip_unless_permitted()
    spark = [Path(module.__path__[0]) for module in (pyspark, py4j)]
    with user_of_fresh_system(place, [wheel.parent, *spark]) as user:
        user.run("python3", "-m", "venv", VENV)
        python = user.run("python", "--version").split()[1]
        pins = ["--constraint", ROOT / "scripts/requirements.txt", "--only-binary=:all:"]
        run(PIP, "download", *pins, "--python-version", python, "--dest", wheel.parent, wheel)
        user.run("pip", "install", "--no-index", "--find-links=/opt/wheels", "hungry-hippos")
        [site] = user.home.glob("venv/lib/python*/site-packages")
        for package in spark:  # As the extra `spark` would add them, but without its download.
            (site / package.name).symlink_to(f"/opt/{package.name}")
        user.package = HOME / site.relative_to(user.home) / "hippos"
        yield user


@pytest.fixture(scope="module")
def user(installer):
    with installer.with_sales(nodes=3):
        pids = installer.node_pids()
        yield installer
    assert not [pid for pid in pids if Path(f"/proc/{pid}/exe").exists()]


def test_it_is_for_any_python_and_for_the_glibc_of_rhel_9(wheel):
    assert wheel.name == f"hungry_hippos-{VERSION}-py3-none-manylinux_2_34_x86_64.whl"


def test_it_has_each_library_once_with_its_licence_and_no_openssl(wheel):
    files = zipfile.Path(wheel)
    own, grafted = files / "hippos/lib/hungry-hippos", files / "hungry_hippos.libs"
    names = [file.name for file in [*own.iterdir(), *grafted.iterdir()] if ".so" in file.name]
    stems = [name.partition(".")[0].partition("-")[0] for name in names]
    assert len(stems) == len(set(stems))
    assert {"libarrow", "libcaf_core"} < set(stems)
    assert not {"libssl", "libcrypto", "libstdc++"} & set(stems)

    licensed = [file.stem for file in (own / "licences").iterdir() if file.name.endswith(".txt")]
    licensed.remove("README")
    covered = {Path(path).name for path in run("dpkg", "--listfiles", *licensed).split()}
    covered = {name.partition(".")[0].partition("-")[0] for name in covered}
    assert {file.name.partition("-")[0] for file in grafted.iterdir()} | {"bwrap"} < covered


def test_every_part_has_one_version(user):
    assert [user.run(name, "--version") for name in PROGRAMS] == [
        f"{name} {VERSION}\n" for name in PROGRAMS
    ]
    assert user.run("python", "-c", "import hippos; print(hippos.__version__)") == VERSION + "\n"
    assert f"<version>{VERSION}</version>" in (ROOT / "connectors/spark/pom.xml").read_text()


def test_the_installed_nodes_serve_scans_and_sql(user):
    assert user.node_programs() == {user.package / "bin/hh-actor-node"}
    assert_reads_sales(user)


def test_it_needs_no_activated_environment(user):
    (user.home / "hh").symlink_to(VENV / "bin/hh")
    for hh in ("./hh", user.package / "bin/hh"):
        count = user.run("env", f"PATH={os.defpath}", hh, "sql", "select count(*) n from sales")
        assert count.split() == ["n", str(len(sales()))]


def test_an_upsert_replaces_a_row(user):
    (user.home / "old.csv").write_text("id,state\n1,open\n2,open\n")
    (user.home / "new.csv").write_text("id,state\n2,closed\n")
    user.run("hh", "publish", "tickets", "old.csv", "--primary-key", "id", "--shard-by", "id,state")
    user.run("hh", "publish", "tickets", "new.csv")
    assert sorted(user.run("hh", "scan", "tickets").split()) == ["1,open", "2,closed", "id,state"]


def test_it_reads_the_formats_that_need_a_library_or_the_system(user):
    text = "name\nZo\xeb\n".encode()
    (user.home / "a.csv.bz2").write_bytes(bz2.compress(text))
    (user.home / "a.csv.xz").write_bytes(lzma.compress(text))
    (user.home / "latin.csv").write_bytes(text.decode().encode("cp1252"))
    with xlsxwriter.Workbook(user.home / "a.xlsx") as workbook:  # A zip of XML.
        workbook.add_worksheet().write_column(0, 0, text.decode().split())
    for file in ("a.csv.bz2", "a.csv.xz", "a.xlsx"):
        user.run("hh", "publish", "names", file)
    user.run("hh", "publish", "names", "latin.csv", "--encoding", "cp1252")
    assert user.run("hh", "scan", "names").split() == ["name", *["Zo\xeb"] * 4]

    # ORC's library looks up a time zone, and this system may have none.
    orc.write_table(pa.table({"id": [1], "seen": [datetime(2024, 6, 1, 12)]}), user.home / "a.orc")
    user.run("hh", "publish", "times", "a.orc")
    assert "2024-06-01T12:00:00" in user.run("hh", "scan", "times")


def test_python_and_spark_use_it(user):
    job = """
import hippos
hippos.connect().publish("again", "sales.csv", shard_by=["product"])
spark = hippos.spark_session(**{"spark.master": "local[2]", "spark.ui.enabled": False})
print(spark.conf.get("spark.jars"))
print(spark.sql("select sum(quantity) from hh.default.again").first()[0])
"""
    jar = user.package / "hungry-hippos-spark.jar"
    assert user.run("python", "-c", job).split() == [jar.as_uri(), QUANTITY]


def test_a_job_runs_confined_with_the_wheels_own_bubblewrap(user):
    assert user.run("sh", "-c", "command -v bwrap || true") == ""
    (user.home / "job.py").write_text(f"""
import os, subprocess
subprocess.run(["hh", "sql", "select sum(quantity) total from sales"], check=True)
print(os.path.exists("{HOME}/sales.csv"))
""")
    user.run("hh", "files", "put", "job.py", "Resources/job.py")
    user.run("hh", "job", "create", "total", "--file", "Resources/job.py")
    user.run("hh", "job", "run", "total", "--wait")
    assert user.run("hh", "job", "logs", "total").split() == ["total", QUANTITY, "False"]


def test_reads_go_on_after_a_node_is_killed(user):
    os.kill(user.node_pids()[0], signal.SIGKILL)
    assert_reads_sales(user)


def test_the_client_alone_is_a_pure_wheel(place):
    wheel = build_wheel(place, "client", "-Dprograms=false")
    assert wheel.name == f"hungry_hippos-{VERSION}-py3-none-any.whl"
    names = zipfile.ZipFile(wheel).namelist()
    assert {"hippos/hungry-hippos-spark.jar", "hippos/py.typed", "hippos/sql/engine.py"} < {*names}
    assert not [name for name in names if name.startswith(("hippos/bin", "hippos/lib"))]

    run(PYTHON, "-m", "venv", "--without-pip", place / "light")
    run(PIP, "--python", place / "light/bin/python", "install", "--no-deps", wheel)
    alone = subprocess.run(["hh"], env={"PATH": f"{place}/light/bin"}, capture_output=True)
    assert b"only the client is installed" in alone.stderr
    both = {"PATH": f"{place}/light/bin:{HH.parent}"}
    assert run("hh", "--version", env=both) == f"hh {VERSION}\n"
