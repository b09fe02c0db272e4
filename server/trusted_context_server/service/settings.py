"""What an operator can set about the service. The command line gives each a flag and a variable."""

from dataclasses import dataclass, field
from pathlib import Path

from trusted_context_server.core.model import Limits


class StartError(Exception):
    """The service cannot start. The message is for the operator."""


@dataclass(frozen=True, slots=True)
class Settings:
    listen: str = "127.0.0.1:50051"
    policy: Path | None = None
    hash_key: bytes | None = field(default=None, repr=False)
    limits: Limits = field(default_factory=Limits)
    max_pending_calls: int = 128
    max_pending_bytes: int = 64 * 1024 * 1024
    drain_delay: float = 0.0
    drain_timeout: float = 20.0
    log_level: str = "info"


def split_address(address: str, flag: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    bare_ipv6 = ":" in host and not host.startswith("[")
    if not host or bare_ipv6 or not (port.isascii() and port.isdigit()) or int(port) > 65535:
        raise StartError(f"{flag} must be HOST:PORT, such as 127.0.0.1:50051 or [::1]:50051")
    return host, int(port)
