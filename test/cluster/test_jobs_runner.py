"""The runner without a node: its output, measures and limits, and the ways that it ends."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import hippos
from harness import wait_until
from hippos.jobs import tools
from hippos.jobs.order import Fault
from namespaces import linked_namespaces
from runners import NOBODY, processes_with, started

MIB = 1 << 20
BURN = "import time\nwhile time.process_time() < 0.4: pass"
# Leaves a process in a session of its own, which has the job's argument on its command line.
WITH_A_DAEMON = """
    import signal, subprocess, sys, time
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    daemon = [sys.executable, "-c", "import time; time.sleep(600)", sys.argv[1]]
    subprocess.Popen(daemon, start_new_session=True)
    print("ready")
    time.sleep(float(sys.argv[2]))
"""


@pytest.fixture(scope="module")
def open_folder():
    """Any user can enter it. `packages` in it has a copy of hippos, as if pip had put it there."""
    with tempfile.TemporaryDirectory(prefix="hh-runner-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        shutil.copytree(hippos.__path__[0], folder / "packages/hippos")
        (folder / "packages/hippos.dist-info").mkdir()
        yield folder


@pytest.fixture(params=["as root", "as another user"])
def start(request, open_folder):
    is_root = os.geteuid() == 0
    if request.param == "as root" and not is_root:
        pytest.skip("the tests do not run as root")
    options = {"env": {"PYTHONPATH": str(open_folder / "packages"), "NODE_ONLY": "1"}, "hh": ""}
    if request.param != "as root" and is_root:
        options |= {"uid": NOBODY, "python": shutil.which("python3", path=os.defpath)}

    def begin(script, **order):
        return started(open_folder / secrets.token_hex(4), script, **options | order)

    return begin


def test_a_job_has_no_privileges_and_a_clean_environment(start):
    script = """
        import os, subprocess, hippos
        status = dict(line.split(":\\t") for line in open("/proc/self/status"))
        assert {int(status[name], 16) for name in ("CapEff", "CapPrm", "CapBnd")} == {0}
        assert (int(status["NoNewPrivs"]), int(status["Seccomp"])) == (1, 2)
        assert "NODE_ONLY" not in os.environ
        assert sorted(name for name in os.listdir("/proc") if name.isdigit()) == ["1", "2"]
        assert not os.access("/proc/1/environ", os.R_OK)
        assert subprocess.run(["unshare", "--user", "true"], capture_output=True).returncode
        for folder in ("/", "/etc", "/dev", "/usr/lib", hippos.__path__[0]):
            assert not os.access(folder, os.W_OK), folder
        for folder in (".", "/tmp", "/dev/shm", os.environ["HOME"]):
            open(f"{folder}/new", "w").close()
        open("/dev/stdout", "w").write("done")
    """
    with start(script) as runner:
        assert runner.succeed() == "done"


def test_hidden_paths_stay_hidden_inside_an_allowed_folder(start, open_folder):
    node = open_folder / "packages" / secrets.token_hex(4)
    (node / "data").mkdir(parents=True)
    for name in ("data/part", "key", "beside"):
        (node / name).write_text(name)
    (node / "link").symlink_to("key")
    script = """
        import glob, os, sys, time
        print("ready")
        while open(f"{sys.argv[1]}/beside").read() != "go":
            time.sleep(0.01)
        print([name for name in glob.glob("**", root_dir=sys.argv[1], recursive=True)
               if os.path.exists(f"{sys.argv[1]}/{name}")])
    """
    hidden = [node / "data", node / "key", node / "later"]
    with start(script, hidden=hidden, arguments=[node]) as runner:
        runner.wait_for("ready")
        for name in ("key", "later"):  # As a renewal would.
            (node / "new").write_text("renewed")
            (node / "new").replace(node / name)
        (node / "beside").write_text("go")
        assert runner.succeed() == "ready\n['beside']\n"


def test_a_job_cannot_read_what_only_root_may(start, open_folder):
    if os.geteuid() != 0:
        pytest.skip("the tests do not run as root")
    private = open_folder / "packages/private"
    private.touch(0o660)
    with start(f"open({str(private)!r})") as runner:
        assert runner.end()["exit_status"] == 1
        assert "PermissionError" in runner.output


def test_output_is_unbuffered_ordered_and_valid_text(tmp_path):
    script = """
        import os, sys, time
        print("out"); print("err", file=sys.stderr); print(os.environ["HH_TOKEN"], end=" ")
        os.write(1, b"\\xff " + "é".encode()[:1]); time.sleep(0.05); os.write(1, "é".encode()[1:])
        print("\\x01😀" * 100_000, end="so far")
        time.sleep(600)
    """
    with started(tmp_path, script, token="hush-hush") as runner:
        runner.wait_for("so far")
        assert runner.output == "out\nerr\n[secret] \ufffd é" + "\x01😀" * 100_000 + "so far"


@pytest.mark.parametrize(
    ("script", "status", "fault"),
    [
        ("raise SystemExit(139)", 139, ""),
        ("import os; os.kill(os.getpid(), 11)", 139, "it was ended by signal 11 (Segm"),
    ],
)
def test_a_signal_is_told_from_an_exit_status(tmp_path, script, status, fault):
    with started(tmp_path, script) as runner:
        ended = runner.end()
    assert (ended["exit_status"], ended["fault"][:31]) == (status, fault)


def test_cpu_time_counts_children_orphans_and_those_never_waited_for(tmp_path):
    script = f"""
        import os, signal, subprocess, sys, time
        burn = [sys.executable, "-c", {BURN!r}]
        subprocess.run(burn)
        subprocess.run(["sh", "-c", '"$@" &', "sh", *burn], stdout=subprocess.PIPE)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        burn[2] = burn[2].replace("0.4", "1.5") + "\\ntime.sleep(0.5)"
        subprocess.run(burn)
        print("burnt")
        time.sleep(600)
    """
    with started(tmp_path, script) as runner:
        runner.wait_for("burnt")
        live = runner.first("cpu_seconds")
        runner.tell("stop")
        ended = runner.end()
    assert 1.5 <= live <= ended["cpu_seconds"] < 3
    assert (ended["exit_status"], ended["fault"]) == (128 + signal.SIGTERM, "")


def test_cpu_time_at_the_end_counts_what_was_still_running(tmp_path):
    script = f"""
        import subprocess, sys
        burn = {BURN!r} + "\\nprint()\\ntime.sleep(600)"
        subprocess.Popen([sys.executable, "-c", burn], stdout=subprocess.PIPE).stdout.readline()
        subprocess.run(["sh", "-c", '"$@" &', "sh", sys.executable, "-c", {BURN!r}], stdout=-1)
    """
    with started(tmp_path, script) as runner:
        assert 0.8 <= runner.end()["cpu_seconds"] < 1.4


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        ("os.fork(); os.fork(); kept = b'x' * (40 << 20)", "128 MiB of memory"),
        ("for _ in range(9): os.write(os.memfd_create('m'), bytes(15 << 20))", "128 MiB of memory"),
        ("kept = open('a', 'wb'); os.unlink('a'); kept.write(bytes(17 << 20))", "16 MiB of disk"),
        ("os.system('for i in $(seq 520); do sleep 600 & done')", "512 processes"),
    ],
    ids=["memory", "files in memory", "unlinked files", "processes"],
)
def test_a_job_past_a_limit_is_ended(tmp_path, script, fault):
    script = f"import os, time\n{script}\ntime.sleep(600)"
    with started(tmp_path, script, memory_bytes=128 * MIB, disk_bytes=16 * MIB) as runner:
        assert f"more than {fault}" in runner.end()["fault"]


def test_locked_folders_are_measured_and_left_removable(start, open_folder):
    script = """
        import os, time
        for folder in ("locked", "/tmp/locked", "/dev/shm/locked"):
            os.mkdir(folder)
            open(f"{folder}/file", "wb").write(bytes(6 << 20))
            os.chmod(folder, 0)
    """
    with start(script, disk_bytes=16 * MIB) as runner:
        assert "more than 16 MiB of disk" in runner.end()["fault"]
    assert all(folder.stat().st_mode & 0o700 for folder in open_folder.glob("*/*/locked"))


def test_pages_that_forks_share_count_once(tmp_path):
    script = "import os, time\nkept = b'x' * (60 << 20)\nos.fork(); os.fork(); time.sleep(0.5)"
    with started(tmp_path, script, memory_bytes=128 * MIB) as runner:
        assert runner.succeed() == ""


@pytest.mark.parametrize("end", ["it exits", "the runner is killed", "the node is gone"])
def test_nothing_is_left_running(start, end):
    mark = secrets.token_hex(8)
    with start(WITH_A_DAEMON, arguments=[mark, "0" if end == "it exits" else "600"]) as runner:
        runner.wait_for("ready")
        if end == "it exits":
            runner.succeed()
            assert processes_with(mark) == []
        else:
            wait_until(lambda: len(processes_with(mark)) == 2, "the daemon runs")
            runner.process.kill() if end == "the runner is killed" else runner.process.stdin.close()
            wait_until(lambda: not processes_with(mark), "its processes are gone", 10)


def test_a_job_that_ignores_a_stop_is_killed(tmp_path):
    mark = secrets.token_hex(8)
    with started(tmp_path, WITH_A_DAEMON, arguments=[mark, "600"]) as runner:
        runner.wait_for("ready")
        runner.tell("stop")
        assert runner.end()["exit_status"] == 128 + signal.SIGKILL
        assert processes_with(mark) == []


@contextmanager
def echo_server(host):
    """Answers one connection with all that it sent, once that is over. Gives its address."""

    def echo():
        with server.accept()[0] as connection, connection.makefile("rb") as request:
            connection.sendall(request.read())

    with socket.create_server((host, 0)) as server:
        threading.Thread(target=echo, daemon=True).start()
        yield f"{host}:{server.getsockname()[1]}"


ECHOES = """
    import os, socket, sys
    for address in sys.argv[1:]:
        host, port = address.split(":")
        try:
            with socket.create_connection((host, port)) as connection:
                connection.sendall(sent := os.urandom(5 << 20))
                connection.shutdown(socket.SHUT_WR)
                print(connection.makefile("rb").read() == sent)
        except ConnectionRefusedError:
            print("refused")
"""


def test_only_listed_addresses_are_reached_unless_the_network_is_the_hosts(start):
    with echo_server("localhost") as listed, echo_server("127.0.0.1") as other:
        with start(ECHOES, addresses=[listed], arguments=[listed, other]) as runner:
            assert runner.succeed().split() == ["True", "refused"]
        with start(ECHOES, network="host", arguments=[other]) as runner:
            assert runner.succeed().split() == ["True"]


def test_another_machine_keeps_its_address(start):
    with linked_namespaces() as (here, there), there.entered(), echo_server(there.host) as address:
        with here.entered(), start(ECHOES, addresses=[address], arguments=[address]) as runner:
            assert runner.succeed().split() == ["True"]
        assert address.startswith("10.")


@pytest.fixture
def pins(tmp_path, monkeypatch):
    """Of a tiny package, in the only place where pip looks."""
    with zipfile.ZipFile(tmp_path / "tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    (tmp_path / "tiny.txt").write_text("tiny==1\n")
    return tmp_path / "tiny.txt"


def test_a_tool_is_installed_once_despite_races_and_interruptions(pins, tmp_path):
    folder = tmp_path / "tools"
    install = "import sys, pathlib, hippos.jobs.tools as tools\n"
    install += "print(tools.install(*map(pathlib.Path, sys.argv[1:]), len))"
    command = [sys.executable, "-c", install, pins, folder]
    with subprocess.Popen(command) as first:
        wait_until(lambda: len(processes_with(str(folder / "tiny.draft"))) > 2, "pip runs")
        first.kill()
    wait_until(lambda: not processes_with(str(folder)), "pip has ended too")
    assert list(folder.glob("tiny-*")) == []

    racers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    [installed] = {Path(racer.communicate()[0].strip()) for racer in racers}
    assert set(folder.iterdir()) == {installed, folder / "tiny.lock"}
    assert (installed / "tiny.py").is_file()

    pins.write_text("tiny==2\n")
    with pytest.raises(Fault, match=r"pip cannot install tiny: .*tiny==2"):
        tools.install(pins, folder, print)


def test_the_pyspark_that_is_installed_is_the_one_that_is_tested():
    tested = Path(__file__).parents[2] / "scripts/requirements-spark.txt"
    assert (tools.PINS / "pyspark.txt").read_text() == tested.read_text()
