"""How a client checks the server, and shows who it is."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import grpc

from trusted_context.errors import UnauthenticatedError

Pem = bytes | str | os.PathLike[str]
"""PEM as bytes, or the path of a file that holds it."""
Token = str | Callable[[], str]
"""A bearer token, or a function that gives the current one. It runs for every call, so it must not block."""

_TOKEN = re.compile(r"[!-~]+")


@dataclass(frozen=True)
class Tls:
    ca: Pem | None = None
    """The authorities that may sign the server's certificate. Unset means the public ones."""
    cert: Pem | None = None
    """The client's own certificate, for mutual TLS."""
    key: Pem | None = field(default=None, repr=False)
    server_name: str | None = None
    """The name to expect in the server's certificate, if it is not the target's host."""

    def __post_init__(self) -> None:
        if (self.cert is None) != (self.key is None):
            raise ValueError("give both a certificate and its key, or neither")

    def credentials(self) -> grpc.ChannelCredentials:
        """Reads the files."""
        return grpc.ssl_channel_credentials(_read(self.ca, "ca"), _read(self.key, "key"), _read(self.cert, "cert"))

    def options(self) -> list[tuple[str, int | str]]:
        return [("grpc.ssl_target_name_override", self.server_name)] if self.server_name else []


def authorization(token: Token | None) -> tuple[tuple[str, str], ...]:
    """The header, as call metadata. It is sent without TLS too, for a sidecar that adds the encryption."""
    if token is None:
        return ()
    text = (token if isinstance(token, str) else token()).strip()
    if not _TOKEN.fullmatch(text):  # gRPC's own error would quote it.
        raise UnauthenticatedError("The token is empty, or has characters that a header cannot hold.")
    return (("authorization", f"Bearer {text}"),)


def _read(pem: Pem | None, name: str) -> bytes | None:
    if isinstance(pem, str) and "-----BEGIN" in pem:  # Taken for a path, a key would be quoted in the error.
        pem = pem.encode()
    data = pem if pem is None or isinstance(pem, bytes) else Path(pem).read_bytes()
    if data is not None and b"-----BEGIN" not in data:
        raise ValueError(f"the TLS {name} is not PEM")
    return data
