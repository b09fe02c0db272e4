"""What an operator can set about the service. The command line gives each a flag and a variable."""

from dataclasses import dataclass, field
from ipaddress import IPv4Network, IPv6Network
from pathlib import Path

from trusted_context_server.core.model import CACHE_ENTRIES, Limits

JWT_KEY_TYPES = {
    **dict.fromkeys(("RS256", "RS384", "RS512", "PS256", "PS384", "PS512"), ("RSA",)),
    "ES256": ("P-256",),
    "ES384": ("P-384",),
    "ES512": ("P-521",),
    "EdDSA": ("Ed25519", "Ed448"),
}
"""The algorithms that may be allowed, and the keys for each. With a shared secret, a verifier could also sign."""


class StartError(Exception):
    """The service cannot start. The message is for the operator."""


@dataclass(frozen=True, slots=True)
class Settings:
    listen: str = "127.0.0.1:50051"
    http: str | None = None
    health_listen: str | None = None
    workers: int = 1
    policy: Path | None = None
    hash_key: bytes | None = field(default=None, repr=False)
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_client_ca: Path | None = None
    trusted_proxies: tuple[IPv4Network | IPv6Network, ...] = ()
    jwks: str | None = None
    jwt_issuer: str | None = None
    jwt_audience: str | None = None
    jwt_algorithms: tuple[str, ...] = ("RS256", "ES256")
    allow_anonymous: bool = False
    rate_limit: str | None = None
    rate_limit_url: str | None = field(default=None, repr=False)
    limits: Limits = field(default_factory=Limits)
    cache_entries: int = CACHE_ENTRIES
    max_pending_calls: int = 128
    max_pending_bytes: int = 64 * 1024 * 1024
    max_connection_age: float = 0.0
    drain_delay: float = 0.0
    drain_timeout: float = 20.0
    log_level: str = "info"

    @property
    def identifies_callers(self) -> bool:
        return bool(self.tls_client_ca or self.trusted_proxies or self.jwks)

    def addresses(self) -> dict[str, str]:
        """Those that are set, by the name of the setting."""
        given = {"listen": self.listen, "http": self.http, "health_listen": self.health_listen}
        return {name: address for name, address in given.items() if address is not None}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def split_address(address: str, flag: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    bare_ipv6 = ":" in host and not host.startswith("[")
    if not host or bare_ipv6 or not (port.isascii() and port.isdigit()) or int(port) > 65535:
        raise StartError(f"{flag} must be HOST:PORT, such as 127.0.0.1:50051 or [::1]:50051")
    return host, int(port)
