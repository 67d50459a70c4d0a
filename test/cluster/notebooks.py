"""A notebook server as a browser uses it: its HTTP API, and a kernel's websocket."""

import json
import secrets
from contextlib import closing, contextmanager
from urllib.parse import quote

import websocket

from harness import TIMEOUT_S
from routes import Reply, connect


class Lab:
    def __init__(self, member):
        self.url = member.run("notebook", "start").stdout.decode().strip()
        page, _, self.secret = self.url.partition("?token=")
        self.origin, self.base, _ = page.rsplit("/", 2)
        ca_file = member.home / "tls/ca.pem"
        self.ca_file = str(ca_file) if ca_file.exists() else None

    def fetch(self, path, method="GET", body=None, headers=None):
        """Without the secret."""
        with connect(self.origin, self.ca_file) as connection:
            connection.request(method, path, body, headers or {})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read().decode())

    def api(self, method, route, status=None, **body):
        secret = {"Authorization": f"token {self.secret}"}
        path = f"/{self.base}/api/{quote(route)}"
        reply = self.fetch(path, method, json.dumps(body) if body else None, secret)
        assert reply.status == status if status else reply.status < 300, reply.text
        return json.loads(reply.text or "null")

    def save(self, name, text, status=None):
        return self.api("PUT", f"contents/{name}", status, type="file", format="text", content=text)

    def open(self, name):
        return self.api("GET", f"contents/{name}")["content"]

    def names(self):
        return sorted(entry["name"] for entry in self.open(""))

    @contextmanager
    def kernel(self):
        started = self.api("POST", "kernels", path="")["id"]
        with closing(
            websocket.create_connection(
                f"ws{self.origin[4:]}/{self.base}/api/kernels/{started}/channels",
                TIMEOUT_S,
                header={"Authorization": f"token {self.secret}"},
                sslopt={"ca_certs": self.ca_file},
                http_no_proxy=["*"],
            )
        ) as channels:
            yield Kernel(channels)


class Kernel:
    def __init__(self, channels):
        self.channels = channels

    def begin(self, code):
        header = {"msg_id": secrets.token_hex(8), "msg_type": "execute_request", "version": "5.3"}
        content = {"code": code, "silent": False}
        message = {"header": header, "parent_header": {}, "metadata": {}, "content": content}
        self.channels.send(json.dumps(message | {"channel": "shell"}))
        return header["msg_id"]

    def run(self, code):
        """Gives what it printed."""
        request, printed = self.begin(code), ""
        while True:
            message = json.loads(self.channels.recv())
            content = message["content"]
            if message["parent_header"].get("msg_id") == request:
                assert "traceback" not in content, f"{content['ename']}: {content['evalue']}"
                printed += content["text"] if content.get("name") == "stdout" else ""
                if content.get("execution_state") == "idle":
                    return printed
