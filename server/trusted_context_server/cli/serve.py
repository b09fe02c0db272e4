"""`trusted-context serve`"""

from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Annotated, Literal

from trusted_context_server.cli.options import MOST_SECONDS, HashKeyOption, PolicyOption, hash_key, setting
from trusted_context_server.cli.terminal import fail
from trusted_context_server.core.model import Limits
from trusted_context_server.service.settings import Settings, StartError

_DEFAULT = Settings()
_ALGORITHMS = ",".join(_DEFAULT.jwt_algorithms)


def run(
    listen: Annotated[
        str, setting("listen", "Where gRPC listens. Port 0 takes a free one.", metavar="HOST:PORT")
    ] = _DEFAULT.listen,
    http: Annotated[
        str | None, setting("http", "Also serve JSON, health and metrics over HTTP.", metavar="HOST:PORT")
    ] = None,
    health_listen: Annotated[
        str | None, setting("health-listen", "Also serve gRPC health alone, without TLS.", metavar="HOST:PORT")
    ] = None,
    workers: Annotated[int, setting("workers", "Processes that serve; each uses one core.", min=1, max=256)] = 1,
    policy: PolicyOption = None,
    hash_key_file: HashKeyOption = None,
    tls_cert: Annotated[
        Path | None, setting("tls-cert", "The server's certificate chain. Turns on TLS.", metavar="FILE")
    ] = None,
    tls_key: Annotated[Path | None, setting("tls-key", "The key of that certificate.", metavar="FILE")] = None,
    tls_client_ca: Annotated[
        Path | None, setting("tls-client-ca", "Identify callers by certificates of these authorities.", metavar="FILE")
    ] = None,
    trusted_proxies: Annotated[
        str | None, setting("trusted-proxies", "Take x-forwarded-client-cert from these peers.", metavar="CIDR,...")
    ] = None,
    jwks: Annotated[
        str | None, setting("jwks", "Identify callers by tokens that these keys sign.", metavar="FILE|URL")
    ] = None,
    jwt_issuer: Annotated[str | None, setting("jwt-issuer", "A token's iss.", metavar="NAME")] = None,
    jwt_audience: Annotated[str | None, setting("jwt-audience", "A token's aud.", metavar="NAME")] = None,
    jwt_algorithms: Annotated[
        str, setting("jwt-algorithms", "What a token may be signed with.", metavar="NAME,...")
    ] = _ALGORITHMS,
    allow_anonymous: Annotated[bool, setting("allow-anonymous", "Listen beyond loopback with no identity.")] = False,
    rate_limit: Annotated[
        str | None, setting("rate-limit", "For each caller, such as 100/minute.", metavar="LIMIT")
    ] = None,
    rate_limit_url: Annotated[
        str | None, setting("rate-limit-url", "Share the limit through Redis or Valkey.", metavar="URL")
    ] = None,
    max_request_bytes: Annotated[
        int, setting("max-request-bytes", "The largest request.", min=1)
    ] = _DEFAULT.limits.max_request_bytes,
    max_sources: Annotated[
        int, setting("max-sources", "The most sources in a request.", min=1)
    ] = _DEFAULT.limits.max_sources,
    max_messages: Annotated[
        int, setting("max-messages", "The most messages, and the most tools, in a request.", min=1)
    ] = _DEFAULT.limits.max_messages,
    max_json_depth: Annotated[
        int, setting("max-json-depth", "Content nested deeper is plain text.", min=1, max=127)
    ] = _DEFAULT.limits.max_json_depth,
    cache_entries: Annotated[
        int, setting("cache-entries", "Findings that each worker remembers, by content hash. 0 is none.", min=0)
    ] = _DEFAULT.cache_entries,
    max_pending_calls: Annotated[
        int, setting("max-pending-calls", "Calls that may run or wait; more are refused.", min=1)
    ] = _DEFAULT.max_pending_calls,
    max_pending_bytes: Annotated[
        int, setting("max-pending-bytes", "Bytes of requests that may run or wait.", min=1)
    ] = _DEFAULT.max_pending_bytes,
    max_connection_age: Annotated[
        float,
        setting("max-connection-age", "Seconds until a client must reconnect; 0 is never.", min=0, max=MOST_SECONDS),
    ] = _DEFAULT.max_connection_age,
    drain_delay: Annotated[
        float,
        setting(
            "drain-delay", "Seconds to go on serving after SIGTERM, while health says no.", min=0, max=MOST_SECONDS
        ),
    ] = _DEFAULT.drain_delay,
    drain_timeout: Annotated[
        float, setting("drain-timeout", "Seconds that calls in progress then get to finish.", min=0, max=MOST_SECONDS)
    ] = _DEFAULT.drain_timeout,
    log_level: Annotated[
        Literal["info", "warning", "error"], setting("log-level", "At info, a line a call.", case_sensitive=False)
    ] = "info",
) -> None:
    """Serve the compiler over gRPC, and over HTTP if asked."""
    from trusted_context_server.policy_file import PolicyError
    from trusted_context_server.service.launch import serve

    settings = Settings(
        listen=listen,
        http=http,
        health_listen=health_listen,
        workers=workers,
        tls_cert=tls_cert,
        tls_key=tls_key,
        tls_client_ca=tls_client_ca,
        jwks=jwks,
        jwt_issuer=jwt_issuer,
        jwt_audience=jwt_audience,
        allow_anonymous=allow_anonymous,
        rate_limit=rate_limit,
        rate_limit_url=rate_limit_url,
        max_connection_age=max_connection_age,
        trusted_proxies=_networks(trusted_proxies),
        jwt_algorithms=tuple(name.strip() for name in jwt_algorithms.split(",")),
        policy=policy,
        hash_key=hash_key(hash_key_file),
        limits=Limits(max_request_bytes, max_sources, max_json_depth, max_messages),
        cache_entries=cache_entries,
        max_pending_calls=max_pending_calls,
        max_pending_bytes=max_pending_bytes,
        drain_delay=drain_delay,
        drain_timeout=drain_timeout,
        log_level=log_level,
    )
    try:
        serve(settings)
    except (PolicyError, StartError) as error:
        fail(str(error))


def _networks(text: str | None) -> tuple[IPv4Network | IPv6Network, ...]:
    try:
        return () if text is None else tuple(ip_network(part.strip()) for part in text.split(","))
    except ValueError as error:
        fail(f"--trusted-proxies must list addresses or CIDRs, such as 127.0.0.1,10.0.0.0/8: {error}")
