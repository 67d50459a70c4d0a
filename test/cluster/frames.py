"""The wire protocol, written from runtime/net/wire/frame.hpp and schema/wire.capnp alone."""

import hmac
import socket
import struct

import capnp

from harness import ROOT, TIMEOUT_S
from routes import RefusedError

WIRE, INPUT = (
    capnp.load(str(ROOT / f"schema/{name}.capnp"), imports=["/usr/include"])
    for name in ("wire", "input")
)
REQUEST, REPLY, FAILURE, DATA, HEARTBEAT = range(5)
HEADER, OPENING = struct.Struct("<2sBBII"), struct.Struct("<QQII")
CODES = ["internal", "invalid", "not_found", "conflict", "unauthenticated", "forbidden"]
CODES += ["unavailable", "busy", "corrupt", "io", "unsupported", "cancelled"]


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc ^ 0xFFFFFFFF


def frame(kind, payload):
    return HEADER.pack(b"HH", 1, kind, len(payload), crc32c(bytes([kind]) + payload)) + payload


def as_id(text):
    return {"high": int(text[:16], 16), "low": int(text[16:], 16)}


def derived_secret(cluster, purpose):
    secret = (cluster.home / "secret").read_text().strip()
    return hmac.new(secret.encode(), purpose.encode(), "sha256").hexdigest()


def node_greeting(cluster, target):
    """What another node of the cluster would say to the one with this id."""
    credential = derived_secret(cluster, "node:{high:016x}{low:016x}".format(**target))
    return {"role": "node", "credential": credential, "target": target}


class Link:
    """One connection, with one request at a time."""

    def __init__(self, address, tls=None):
        host, port = address.split(":")
        self.socket = socket.create_connection((host, int(port)), timeout=TIMEOUT_S)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname=host)
        self.input = self.socket.makefile("rb")
        self.requests = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.input.close()
        self.socket.close()

    def call(self, message, attachment=b"", **fields):
        """The reply's fields, and any "attachment"."""
        kind = getattr(WIRE, message)
        return self.call_with(kind, kind.new_message(**fields).to_bytes(), attachment)

    def call_with(self, kind, body, attachment=b""):
        opening = OPENING.pack(self.requests, kind.schema.node.id, len(body), len(attachment))
        self.socket.sendall(frame(REQUEST, opening) + frame(DATA, body + attachment))
        answer, opening = self.next_frame()
        request, _, body_size, attachment_size = OPENING.unpack(opening)
        assert request == self.requests
        self.requests += 1
        data = b""
        while len(data) < body_size + attachment_size:
            data += self.next_frame()[1]
        with (WIRE.Failure if answer == FAILURE else kind.Reply).from_bytes(
            data[:body_size]
        ) as got:
            reply = got.to_dict()
        if answer == FAILURE:
            assert attachment_size == 0
            raise RefusedError(reply | {"code": CODES[reply["code"]]})
        return reply | {"attachment": data[body_size:]}

    def next_frame(self):
        while True:
            header = self.input.read(HEADER.size)
            if not header.startswith(b"HH"):
                raise ConnectionError("the node sent no frame")
            _, _, kind, size, _ = HEADER.unpack(header)
            payload = self.input.read(size)
            if frame(kind, payload) != header + payload:
                raise ConnectionError("the node's frame is cut or damaged")
            if kind != HEARTBEAT:
                return kind, payload
