"""A job's own network, which has no way out. The addresses that it may reach are in it, as ports
that the runner listens on and relays. They keep their names and numbers, so the cluster's plans
and certificates hold there as they are."""

import fcntl
import socket
import struct
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from hippos.jobs.order import Fault

HOST_NAME = "hippos-job"
LOCALHOST = IPv4Address("127.0.0.1")
FOR_NAMES = ip_network("127.77.0.0/16")

# From linux/sockios.h, linux/if.h and linux/in.h.
_SET_FLAGS, _SET_ADDRESS, _UP, _FREE_BIND = 0x8914, 0x8916, 1, 15

Address = tuple[str, int]
Ip = IPv4Address | IPv6Address


def _split(address: str) -> Address:
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 1 << 16):
        raise Fault(f"{address!r} is not HOST:PORT; check the node's job-reach")
    return host.strip("[]").lower(), int(port)


def _add_to_loopback(ip: Ip, number: int) -> None:
    if ip.version == 4:
        family, label = socket.AF_INET, f"lo:{number}".encode()
        request = struct.pack("16sHH4s16x", label, family, 0, ip.packed)
    else:
        family = socket.AF_INET6
        request = struct.pack("16sIi", ip.packed, 128, socket.if_nametoindex("lo"))
    with socket.socket(family, socket.SOCK_DGRAM) as control:
        fcntl.ioctl(control, _SET_ADDRESS, request)


class Network:
    def __init__(self, addresses: Iterable[str]) -> None:
        self._addresses = list(map(_split, addresses))
        numbers: dict[str, Ip] = {}
        for host, _ in self._addresses:
            with suppress(ValueError):
                numbers[host] = ip_address(host)
        # A name gets a made-up number. The runner looks up the real one for each connection.
        spare = (ip for ip in FOR_NAMES.hosts() if ip not in numbers.values())
        self._names: dict[str, Ip] = {"localhost": LOCALHOST, HOST_NAME: LOCALHOST}
        for host, _ in self._addresses:
            if host not in numbers and host not in self._names:
                self._names[host] = next(spare)
        self._ips = numbers | self._names

    def hosts_file(self) -> str:
        return "".join(f"{ip} {name}\n" for name, ip in self._names.items())

    def listen(self) -> dict[socket.socket, Address]:
        """Call it in the new namespace. Gives each listener, and where it leads."""
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as control:
            fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
        for number, ip in enumerate(set(self._ips.values())):
            if not ip.is_loopback:
                _add_to_loopback(ip, number)
        leads = {(self._ips[host], port): (host, port) for host, port in self._addresses}
        listeners = {}
        for (ip, port), address in leads.items():
            listener = socket.socket(socket.AF_INET if ip.version == 4 else socket.AF_INET6)
            # A new IPv6 address is tentative for a moment.
            listener.setsockopt(socket.IPPROTO_IP, _FREE_BIND, 1)
            listener.bind((str(ip), port))
            listener.listen(socket.SOMAXCONN)
            listeners[listener] = address
        return listeners
