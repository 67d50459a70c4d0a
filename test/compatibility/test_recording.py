"""The records themselves."""

import re
import subprocess
import sys
import tarfile
from pathlib import Path

import record_release
from records import RELEASES


def test_the_first_release_is_recorded():
    assert RELEASES[0].version == "0.1.0"  # With none, the tests of each would be skipped.


def test_a_record_is_small_and_has_nothing_of_its_machine(release):
    archives = list(release.data.glob("*.tar.xz"))
    assert 0 < sum(path.stat().st_size for path in archives) < 400_000
    for path in archives:
        with tarfile.open(path) as archive:
            for entry in archive:
                assert (entry.uname, entry.gname, entry.uid, entry.gid) == ("", "", 0, 0)
                # Kafka's records are in files such as 00000000000000000000.log.
                assert not re.search(r"[a-z]\.log$|\bprocess$", entry.name)


def test_a_record_is_never_overwritten(tmp_path):
    folder = tmp_path / record_release.built_version()
    for half in ("data", "interface"):
        (folder / half).mkdir(parents=True)
    command = [sys.executable, Path(record_release.__file__), "--into", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "never overwritten" in result.stderr) == (1, True)
    assert list(folder.glob("*/*")) == []
