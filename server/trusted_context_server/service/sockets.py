"""Finds and closes this process's stalled connections by their addresses. It needs Linux.

grpcio shows neither a connection nor the progress of a write. Nor can it take back an answer: an abort waits in line
behind it, and a handler that ends leaves it queued. Only the end of the connection frees it.
"""

import os
import socket
import stat
import struct
from collections.abc import Collection
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path
from typing import NamedTuple

from trusted_context_server.service.identity.peer import parse_address

_DESCRIPTORS = Path("/proc/self/fd")
_LAST_DATA_SENT = struct.Struct("44xI")
"""Milliseconds ago, in `struct tcp_info`."""
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class Ends(NamedTuple):
    """What tells one TCP connection from the others."""

    own_port: int
    peer: IPv4Address | IPv6Address | None
    peer_port: int


def close_stalled(suspects: Collection[Ends], seconds: float) -> int:
    """Shuts down those that have sent nothing for so long, and says how many. Their owners see the peer hang up."""
    closed = 0
    with suppress(OSError):
        for entry in _DESCRIPTORS.iterdir():
            # A copy, because gRPC's threads may close the descriptor and use its number again.
            with suppress(OSError), _copy(int(entry.name)) as connection:
                if _ends(connection) in suspects and _silence(connection) >= seconds:
                    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
                    connection.shutdown(socket.SHUT_RDWR)
                    closed += 1
    return closed


def _copy(descriptor: int) -> socket.socket:
    if not stat.S_ISSOCK(os.fstat(copy := os.dup(descriptor)).st_mode):
        os.close(copy)
        raise OSError
    return socket.socket(fileno=copy)


def _ends(connection: socket.socket) -> Ends | None:
    if connection.family not in (socket.AF_INET, socket.AF_INET6):
        return None
    host, port, *_ = connection.getpeername()
    return Ends(connection.getsockname()[1], parse_address(host), port)


def _silence(connection: socket.socket) -> float:
    [milliseconds] = _LAST_DATA_SENT.unpack(
        connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _LAST_DATA_SENT.size)
    )
    return float(milliseconds / 1000)
