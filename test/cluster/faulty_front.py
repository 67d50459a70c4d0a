"""Stands between a client and one real node, to make things fail at an exact step."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from routes import connect


class Front(ThreadingHTTPServer):
    """`before` and `after` map a path's last word to what happens once, around that request.

    After an action in `after`, the node's reply is lost. Rows go straight to the nodes.
    """

    def __init__(self, node_url, tls, relay):
        super().__init__(("127.0.0.1", 0), relay)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.node_url = node_url
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.before = {}
        self.after = {}
        self.deletes_are_lost = False


class Relay(BaseHTTPRequestHandler):
    def relay(self, body):
        front = self.server
        step = self.path.partition("?")[0].rpartition("/")[2]
        if self.command == "DELETE" and front.deletes_are_lost:
            return
        if action := front.before.pop(step, None):
            action()
        try:
            status, content = self.ask_node(body)
        except ConnectionError:
            return
        if action := front.after.pop(step, None):
            action()
            return
        if step == "transactions" and "url" in (opened := json.loads(content)):
            content = json.dumps(opened | {"url": front.url}).encode()
        self.answer(status, content)

    def ask_node(self, body):
        with connect(self.server.node_url) as node:
            node.request(self.command, self.path, body, dict(self.headers))
            reply = node.getresponse()
            return reply.status, reply.read()

    def answer(self, status, content, bytes_sent=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:bytes_sent])

    def do_POST(self):
        self.relay(self.rfile.read(int(self.headers.get("Content-Length", 0))))

    do_GET = do_DELETE = do_POST

    def log_message(self, *_):
        pass


@contextmanager
def front_of(node_url, tls=None, relay=Relay):
    """With an SSLContext, the front speaks TLS although the node does not."""
    with Front(node_url, tls, relay) as front:
        threading.Thread(target=front.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield front
        finally:
            front.shutdown()
