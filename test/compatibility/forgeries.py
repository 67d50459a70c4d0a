"""What a later release might write, made from docs/internals/formats.md."""

import re
import struct

import capnp
from interface import SCHEMAS

from frames import crc32c

CATALOG, ACCESS = (
    capnp.load(str(SCHEMAS / f"{name}.capnp"), imports=["/usr/include"])
    for name in ("catalog", "access")
)
NEWER = 3  # Than each of today's formats.
HEADER = struct.Struct("<4sIQI")
MESSAGE_OFFSET = HEADER.size + 4


def assert_says_newer(text):
    assert re.search("newer.*upgrade", text), text


def sealed(version, type_id, message):
    header = HEADER.pack(b"HHMD", version, type_id, len(message))
    return header + struct.pack("<I", crc32c(header + message)) + message


def newer(envelope):
    _, _, type_id, _ = HEADER.unpack_from(envelope)
    return sealed(NEWER, type_id, envelope[MESSAGE_OFFSET:])


def opened(envelope, kind):
    """The message, to be changed and given to resealed()."""
    with kind.from_bytes(envelope[MESSAGE_OFFSET:]) as message:
        return message.as_builder()


def resealed(message):
    message.clear_write_flag()
    return sealed(1, message.schema.node.id, message.to_bytes())


def with_unknown_choice(envelope, kind, choose, first, second):
    """Finds an enum or a union's tag by setting it in two ways, and gives it a value beyond all."""
    variants = []
    for choice in (first, second):
        message = opened(envelope, kind)
        choose(message, choice)
        variants.append(bytearray(message.to_bytes()))
    [offset] = [i for i, (a, b) in enumerate(zip(*variants, strict=True)) if a != b]
    variants[0][offset] = 200
    return sealed(1, kind.schema.node.id, bytes(variants[0]))


def newer_part(content, tail_offset):
    """The file, and the checksum of its tail."""
    tail = bytearray(content[tail_offset:])
    struct.pack_into("<I", tail, len("HHCRC32C"), NEWER)
    return content[:tail_offset] + tail, crc32c(tail)
