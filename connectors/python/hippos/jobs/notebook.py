"""A notebook server from outside: how to start `lab` in the sandbox, and the port in front of it.

Browsers send a host's cookies to all its ports, and so to other people's notebook servers. Each
server therefore lives under a random path, to which its cookies are bound. The port answers nothing
outside that path, because Jupyter's error pages would give it away.
"""

import json
import os
import secrets
import socket
import ssl
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from hippos.jobs import relay, tools
from hippos.jobs.order import Fault, Order
from hippos.jobs.sandbox import writable_folders
from hippos.jobs.spark import add_spark
from hippos.jobs.work import GIVEN, HOME, Work, script_work

SOCKET = HOME / ".jupyter.sock"
PAGES = "share/jupyter/lab"
SETTINGS_VARIABLE = "HIPPOS_LAB"
IDLE_STATUS = 75  # The server's exit status when it has stopped for want of use.
STOP_GRACE_S = 8.5  # The node waits for 10.
REQUEST_TIMEOUT_S = 10
START_TIMEOUT_S = 600  # It first fetches the project's notebooks.
LONGEST_METHOD = len("OPTIONS ")
NOT_FOUND = b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"

KERNEL = {
    "display_name": "Python 3",
    "language": "python",
    "argv": [
        *(sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"),
        "--InteractiveShellApp.ignore_cwd=True",
        "--InteractiveShellApp.exec_lines=import hippos",
    ],
    "metadata": {"debugger": True},
}
PAGE_CONFIG = {"disabledExtensions": {"@jupyterlab/apputils-extension:announcements": True}}


def _add_jupyterlab(order: Order, work: Work, say: tools.Say) -> None:
    work.files[GIVEN / "jupyter/kernels/python3/kernel.json"] = json.dumps(KERNEL)
    work.files[GIVEN / "jupyter/labconfig/page_config.json"] = json.dumps(PAGE_CONFIG)
    for variable in ("JUPYTER_PATH", "JUPYTER_CONFIG_PATH"):
        work.add_to_path(variable, GIVEN / "jupyter")
    if package := tools.folder_of("jupyterlab"):
        # It may be under another prefix than Python's own, as after `pip install --user`.
        if prefix := next((each for each in package.parents if (each / PAGES).is_dir()), None):
            work.allowed.append(prefix / PAGES)
            work.environment["JUPYTERLAB_DIR"] = str(prefix / PAGES)
    else:
        prefix = tools.add("jupyterlab", order, work, say)
        work.add_to_path("JUPYTER_PATH", prefix / "share/jupyter")
        work.add_to_path("JUPYTER_CONFIG_PATH", prefix / "etc/jupyter")
        work.environment["JUPYTERLAB_DIR"] = str(prefix / PAGES)


def notebook_work(order: Order, base_path: str, say: tools.Say) -> Work:
    if not order.notebook.secret:
        raise Fault("a notebook server needs a secret")
    work = script_work(order)
    try:
        add_spark(order, work, say)
    except Fault as fault:
        say(f"this server has no Spark: {fault}\n")
    _add_jupyterlab(order, work, say)
    settings = {
        "secret": order.notebook.secret,
        "base_path": base_path,
        "idle_s": order.notebook.idle_s,
        "has_tls": bool(order.notebook.cert_file),
        "user": order.user,
    }
    # The folder has other members' files, which no Python may import unasked.
    work.environment |= {"PYTHONSAFEPATH": "1", SETTINGS_VARIABLE: json.dumps(settings)}
    work.command = [sys.executable, "-m", "hippos.jobs.lab"]
    work.secrets += [order.notebook.secret, base_path.strip("/")]
    work.stop_all, work.stop_grace_s = False, STOP_GRACE_S
    return work


class Front:
    """It ends TLS out here, so that the node's key stays out of the sandbox."""

    def __init__(self, order: Order) -> None:
        self._order = order.notebook
        self._socket_path = writable_folders(order)[HOME] / SOCKET.name
        self.base_path = f"/{secrets.token_hex(16)}/"

    def _tls(self) -> ssl.SSLContext | None:
        if not self._order.cert_file:
            return None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.load_cert_chain(self._order.cert_file, self._order.key_file)
        return context

    def _connect(self) -> socket.socket:
        # Not by its path, where the job could put a link to any socket of the machine.
        found = os.open(self._socket_path, os.O_PATH | os.O_NOFOLLOW)
        server = socket.socket(socket.AF_UNIX)
        try:
            server.connect(f"/proc/self/fd/{found}")
        except OSError:
            server.close()
            raise
        finally:
            os.close(found)
        return server

    def _answers(self) -> bool:
        with suppress(OSError), self._connect() as server:
            server.settimeout(REQUEST_TIMEOUT_S)
            server.sendall(f"GET {self.base_path}api HTTP/1.0\r\n\r\n".encode())
            return b" 200 " in server.recv(64)
        return False

    def _pass_on(self, browser: socket.socket) -> None:
        """Only a connection's first request is looked at. Whoever sent that knows the path."""
        head, path = b"", self.base_path.encode()
        while len(head) < LONGEST_METHOD + len(path) and b"\n" not in head:
            if not (more := browser.recv(1 << 16)):
                return
            head += more
        if not secrets.compare_digest(head.partition(b" ")[2][: len(path)], path):
            browser.sendall(NOT_FOUND)
            return
        with self._connect() as server:
            server.sendall(head)
            relay.join(browser, server)

    def serve(self, announce: Callable[[str], None]) -> None:
        """Gives `announce` the URL once the server answers, and never returns."""
        tls = self._tls()

        def handle(connection: socket.socket) -> None:
            connection.settimeout(REQUEST_TIMEOUT_S)
            with tls.wrap_socket(connection, server_side=True) if tls else connection as browser:
                self._pass_on(browser)

        deadline = time.monotonic() + START_TIMEOUT_S
        while not self._answers():
            if time.monotonic() > deadline:
                raise Fault(f"JupyterLab did not answer within {START_TIMEOUT_S} s")
            time.sleep(0.05)
        host, shown = self._order.host.strip("[]"), self._order.advertise.strip("[]")
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, 0), family=family, dualstack_ipv6=host == "::")
        address = f"{f'[{shown}]' if ':' in shown else shown}:{listener.getsockname()[1]}"
        announce(f"{'https' if tls else 'http'}://{address}{self.base_path}lab")
        relay.serve({listener: handle})
