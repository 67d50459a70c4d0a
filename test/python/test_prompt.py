"""`hh sql` without a query: on a terminal, and on a pipe."""

import fcntl
import io
import json
import os
import pty
import select
import signal
import subprocess
import sys
import termios
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from harness import wait_until
from hippos.errors import plain_interrupts
from hippos.sql.history import MAX_ENTRIES, History
from hippos.sql.statements import read_statements

COMMAND = [sys.executable, "-m", "hippos.sql", "--local"]
ENDLESS = "select sum(hash(range)) from range(1000000000000000);"
TIMEOUT_S = 60


class Terminal:
    def __init__(self, child, device):
        self.child, self.device, self.unseen = child, device, b""

    def expect(self, text):
        while text.encode() not in self.unseen:
            assert select.select([self.device], [], [], TIMEOUT_S)[0], self.unseen
            self.unseen += os.read(self.device, 4096)
        before, _, self.unseen = self.unseen.partition(text.encode())
        return before.decode()

    def type(self, keys, until="hh> "):
        os.write(self.device, keys.encode())
        return self.expect(until)

    def wait_until_idle(self):
        stat = Path(f"/proc/{self.child.pid}/stat")
        wait_until(lambda: ") S " in stat.read_text(), "the prompt waits for a key", TIMEOUT_S)


def control_the_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A background job inherits it ignored.


@contextmanager
def prompt(folder):
    ours, theirs = pty.openpty()
    env = os.environ | {"XDG_STATE_HOME": str(folder), "TERM": "dumb", "INPUTRC": os.devnull}
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with subprocess.Popen(
        COMMAND, env=env, start_new_session=True, preexec_fn=control_the_terminal, **streams
    ) as child:
        os.close(theirs)
        try:
            terminal = Terminal(child, ours)
            terminal.expect("hh> ")
            yield terminal
        finally:
            child.kill()
            os.close(ours)


def test_statements_errors_completion_and_history(fake, tmp_path):
    with prompt(tmp_path) as terminal:
        terminal.type("select 'a;\n", until="..> ")
        terminal.type("b' as s, sum(k) -- no end;\n", until="..> ")
        assert "a;\\nb     435" in terminal.type("from t;\n")
        assert "error: no such table" in terminal.type("from missing;\n")
        assert "error: Parser Error" in terminal.type("selec 1;\n")
        assert "\nt\r" in terminal.type(".tables\n")
        assert "870" in terminal.type("select 2 * sum(k) from default.\t;\n")
        terminal.type("\x04", until="\n")
        assert terminal.child.wait(TIMEOUT_S) == 0
    assert (tmp_path / "hungry-hippos/sql_history").stat().st_mode & 0o777 == 0o600
    with prompt(tmp_path) as terminal:
        terminal.type("\x10" * 4 + "\n", until="a;\\nb     435")


def test_ctrl_c_cancels_the_statement_and_not_the_prompt(fake, tmp_path):
    with prompt(tmp_path) as terminal:
        terminal.type("select 'unfinished\n", until="..> ")
        terminal.type("x", until="x")
        terminal.wait_until_idle()  # Python's readline sees a signal only while it waits for a key.
        assert "cancelled" in terminal.type("\x03")
        terminal.type(f"select 6 * 7; {ENDLESS} select 9 * 111;\n", until="(1 row)")
        after = terminal.type("\x03")
        assert "cancelled" in after and "999" not in after
        assert "435" in terminal.type("select sum(k) from t;\n")
        terminal.type(f"select 1; {ENDLESS}\n", until="(1 row)")
        terminal.child.terminate()
        assert terminal.child.wait(TIMEOUT_S) == 1


@pytest.mark.parametrize("interrupt", [KeyboardInterrupt, SystemExit])
def test_an_interrupt_while_scratch_files_go_stays_one(tmp_path, monkeypatch, interrupt):
    def close_and_interrupt(descriptor):
        monkeypatch.undo()
        os.close(descriptor)
        raise interrupt

    with pytest.raises(interrupt), plain_interrupts(), TemporaryDirectory(dir=tmp_path):
        monkeypatch.setattr(os, "close", close_and_interrupt)


def test_a_pipe_is_answered_as_it_goes_until_the_first_error(fake):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "--json"], **pipes) as child:
        child.stdin.write(b"select sum(k) total from t;\n")
        child.stdin.flush()
        assert json.loads(child.stdout.readline()) == {"total": 435}
        out, err = child.communicate(b"select 2 n; from missing; select 3", TIMEOUT_S)
    assert (child.returncode, out, err) == (1, b'{"n":2}\n', b"hh sql: no such table\n")


@pytest.mark.parametrize(
    ("text", "statements"),
    [
        ("\ufeffa; b", ["a;", "b"]),
        ("'é;\n;' \"日;\"; $x$;$x$;", ["'é;\n;' \"日;\";", "$x$;$x$;"]),
        ("a /* ;\n */ -- ;\n;;\n-- end", ["a /* ;\n */ -- ;\n;"]),
        ("e'\\';' ; 'open;", ["e'\\';' ;", "'open;"]),
        ("/* open;", ["/* open;"]),
        (" ; \n", []),
    ],
)
def test_splitting(text, statements):
    assert list(read_statements(io.BytesIO(text.encode()))) == statements


def test_the_history_is_bounded_and_survives_damage(tmp_path):
    path = tmp_path / "history"
    path.write_text('"old"\n' * 3 * MAX_ENTRIES + '"cut\n')
    History(path).add("new\nline")
    assert History(path).load()[-2:] == ["old", "new\nline"]
    assert len(path.read_text().splitlines()) == MAX_ENTRIES
    assert path.stat().st_mode & 0o777 == 0o600
