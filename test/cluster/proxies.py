"""TCP proxies on loopback, which fail at a chosen point."""

import collections
import socket
import struct
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

MULTI = 14  # ZooKeeper's operation code.


def in_background(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()


@contextmanager
def proxy_to(address, on_connect):
    """Gives its own address. `on_connect` gets the client's socket and the server's."""
    host, port = address.split(":")

    def connect():
        # A follower that calls its new leader too early tries again if it is refused. Accepted and
        # then dropped, it starts another election instead. So the proxy tries again for it.
        for _ in range(100):
            with suppress(ConnectionError):
                return socket.create_connection((host, int(port)))
            time.sleep(0.05)
        return None

    def serve(client):
        if server := connect():
            on_connect(client, server)
        else:
            client.close()

    def accept():
        with suppress(OSError):
            while True:
                in_background(serve, listener.accept()[0])

    with socket.create_server(("127.0.0.1", 0)) as listener:
        in_background(accept)
        try:
            yield f"127.0.0.1:{listener.getsockname()[1]}"
        finally:
            listener.shutdown(socket.SHUT_RDWR)


class ZooKeeperProxy:
    """Passes traffic on, but can cut the connection at the next commit, before or after it."""

    def __init__(self):
        self.address, self.lose, self.muted = None, None, False

    def on_connect(self, client, server):
        muted = threading.Event()
        for carry in (self.requests, self.replies):
            in_background(carry, client, server, muted)

    def requests(self, client, server, muted):
        with suppress(OSError), client.makefile("rb") as stream:
            while len(size := stream.read(4)) == 4:
                body = stream.read(struct.unpack(">i", size)[0])
                commits = body[4:8] == struct.pack(">i", MULTI) and b"/events/" in body
                if commits and self.lose:
                    lose, self.lose = self.lose, None
                    muted.set()
                    if lose == "reply":
                        server.sendall(size + body)
                    else:
                        client.shutdown(socket.SHUT_RDWR)
                    return
                if not self.muted:
                    server.sendall(size + body)

    def replies(self, client, server, muted):
        with suppress(OSError), client, server:
            while (data := server.recv(65536)) and not muted.is_set():
                client.sendall(data)
            client.shutdown(socket.SHUT_RDWR)


@contextmanager
def zookeeper_proxy(cluster):
    proxy = ZooKeeperProxy()
    with proxy_to(cluster.settings("node1")["zookeeper"], proxy.on_connect) as proxy.address:
        yield proxy


@contextmanager
def stalling_proxy(url, budget):
    """Gives a URL that passes on only so many bytes of requests, and an event for their end."""
    stalled, lock = threading.Event(), threading.Lock()

    def carry(reader, writer, counted):
        nonlocal budget
        with suppress(OSError), reader, writer:
            while data := reader.recv(4096):
                with lock:
                    budget -= len(data) * counted
                    if budget < 0:
                        stalled.set()
                        continue
                writer.sendall(data)
            writer.shutdown(socket.SHUT_RDWR)

    def on_connect(client, server):
        in_background(carry, client, server, True)
        in_background(carry, server, client, False)

    with proxy_to(url.removeprefix("http://"), on_connect) as address:
        yield f"http://{address}", stalled


class Links(ExitStack):
    """Proxies between named processes, of which one can be cut off without its noticing."""

    def __init__(self):
        super().__init__()
        self.isolated, self.ends, self.lock = None, [], threading.Lock()
        self.ports = collections.defaultdict(dict)  # By caller and called: real ones to proxies'.
        self.callback(self.heal)

    def route(self, caller, called, address):
        def on_connect(client, server):
            with self.lock:
                self.ends += [(caller, called, client), (called, caller, server)]
                # Or ZooKeeper would wait minutes for a greeting, and take no other call meanwhile.
                if self.isolated in (caller, called):
                    hang_up(server if self.isolated == caller else client)
            in_background(self.carry, client, server, (caller, called), self.ports[called, caller])
            in_background(self.carry, server, client, (caller, called), {})

        proxy = self.enter_context(proxy_to(address, on_connect))
        real, own = (each[each.index(":") :].encode() for each in (address, proxy))
        self.ports[caller, called][real] = own
        return proxy

    def carry(self, reader, writer, between, ports_back):
        with suppress(OSError):
            while data := reader.recv(65536):
                # ZooKeeper's greeting names a port to call back, and that call must not go round.
                for real, own in ports_back.items():
                    data = data.replace(real, own)
                ports_back = {}
                if self.isolated not in between:
                    writer.sendall(data)
        if self.isolated not in between:
            hang_up(writer)

    def isolate(self, name):
        """Its connections fall silent. The other ends are closed, so they need not time out."""
        self.isolated = name
        with self.lock:
            for _, far, end in self.ends:
                if far == name:
                    hang_up(end)

    def heal(self):
        name, self.isolated = self.isolated, None
        with self.lock:
            for near, far, end in self.ends:
                if name in (near, far):
                    hang_up(end)


def hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
