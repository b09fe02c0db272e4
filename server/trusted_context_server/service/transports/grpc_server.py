"""The gRPC server: the service's methods, health and reflection."""

import asyncio
import math
import time
from collections.abc import Callable
from functools import partial
from ipaddress import IPv4Address, IPv6Address
from typing import Any
from urllib.parse import unquote

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from trusted_context.client import SERVICE
from trusted_context.errors import STATUS_TRAILER
from trusted_context_server.core.errors import MalformedRequest, Violation
from trusted_context_server.service.gateway import WIRE, Gateway, Incoming, Reserve, joined
from trusted_context_server.service.identity.peer import Peer, parse_address
from trusted_context_server.service.methods import METHODS, Method
from trusted_context_server.service.settings import Settings
from trusted_context_server.service.sockets import Ends
from trusted_context_server.service.transports.grpc_uploads import Uploads
from trusted_context_server.service.transports.health import Health
from trusted_context_server.service.transports.ports import cannot_listen
from trusted_context_server.service.transports.reflection import add_reflection

EXTERNAL_PROCESSOR = "envoy.service.ext_proc.v3.ExternalProcessor"
_WINDOW_BYTES = 256 * 1024
_CODES = {code.value[0]: code for code in grpc.StatusCode}
_HEALTH = health_pb2.DESCRIPTOR.services_by_name["Health"].full_name


def build_server(
    gateway: Gateway, health: Health, settings: Settings, tls: grpc.ServerCredentials | None
) -> tuple[grpc.aio.Server, str]:
    """The server, bound and not yet started, and its address."""
    uploads = Uploads(settings.max_pending_bytes)

    async def answer(method: Method[Any, Any], _: object, context: grpc.aio.ServicerContext[bytes, bytes]) -> bytes:
        read, connection = partial(_read, uploads, context), context.peer()
        call = Incoming(
            method, "grpc", *_origin(context), read, WIRE, connection, ends=partial(_ends, address, connection)
        )
        outcome = await gateway.handle(call)
        if not isinstance(outcome, bytes):
            await context.abort(_CODES[outcome.code], outcome.message, ((STATUS_TRAILER, outcome.SerializeToString()),))
        return outcome

    # Up to twice the limit the refusal is ours, with an ErrorInfo. Past that gRPC refuses without reading.
    server = _server(settings, largest_message=min(2 * settings.limits.max_request_bytes, 2**31 - 1))
    # grpcio's unary handler never answers a call that ends without a message. This kind is the same on the wire.
    handlers: dict[str, Any] = {m.rpc: grpc.stream_unary_rpc_method_handler(partial(answer, m)) for m in METHODS}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, handlers)])
    if settings.envoy:
        server.add_generic_rpc_handlers([_external_processor(gateway, settings)])
    health_pb2_grpc.add_HealthServicer_to_server(health, server)  # type: ignore[arg-type]
    add_reflection([SERVICE, _HEALTH], server)
    address = _bind(server, settings.listen, tls)
    return server, address


def build_health_server(health: Health, address: str, settings: Settings) -> tuple[grpc.aio.Server, str]:
    """Health alone and without TLS, for probes that cannot make a handshake or have no certificate."""
    server = _server(settings, largest_message=1024)
    health_pb2_grpc.add_HealthServicer_to_server(health, server)  # type: ignore[arg-type]
    return server, _bind(server, address, None)


def _external_processor(gateway: Gateway, settings: Settings) -> grpc.GenericRpcHandler:
    from trusted_context_server.service.envoy.exchange import Exchange

    async def process(_: object, context: grpc.aio.ServicerContext[bytes, bytes]) -> None:
        if not await Exchange(gateway, settings.envoy_secret, context, *_origin(context)).run():
            # Envoy takes a clean end as leave to pass the rest unchecked.
            await context.abort(grpc.StatusCode.ABORTED, "The exchange was not completed.")

    handlers: dict[str, Any] = {"Process": grpc.stream_stream_rpc_method_handler(process)}
    return grpc.method_handlers_generic_handler(EXTERNAL_PROCESSOR, handlers)


def _server(settings: Settings, largest_message: int) -> grpc.aio.Server:
    options = [
        # Otherwise a second server on the same port starts in silence and takes half of the calls.
        ("grpc.so_reuseport", int(settings.workers > 1)),
        ("grpc.max_receive_message_length", largest_message),
        # Left to itself, gRPC widens each stream's window until megabytes arrive for a call that nobody reads.
        ("grpc.http2.bdp_probe", 0),
        ("grpc.http2.lookahead_bytes", _WINDOW_BYTES),
        # Between these two gRPC refuses calls at random, by default from 8 KiB, which a token can pass.
        *((f"grpc.{limit}_metadata_size", 64 * 1024) for limit in ("max", "absolute_max")),
    ]
    if settings.envoy:
        # Envoy pings while a model thinks. By default gRPC would hang up on it for that.
        options += [("grpc.http2.max_ping_strikes", 0), ("grpc.keepalive_permit_without_calls", 1)]
    if settings.max_connection_age:
        options.append(("grpc.max_connection_age_ms", math.ceil(1000 * settings.max_connection_age)))
    return grpc.aio.server(options=options)


def _bind(server: grpc.aio.Server, address: str, tls: grpc.ServerCredentials | None) -> str:
    try:
        port = server.add_secure_port(address, tls) if tls else server.add_insecure_port(address)
    except RuntimeError:
        raise cannot_listen(address) from None
    return f"{address.rpartition(':')[0]}:{port}"


def _origin(context: grpc.aio.ServicerContext[bytes, bytes]) -> tuple[Callable[[], Peer], dict[str, str], float]:
    """The peer, the metadata and the deadline of a call."""
    remaining = context.time_remaining()
    headers = joined((key, value) for key, value in context.invocation_metadata() or () if isinstance(value, str))
    return partial(_peer, context), headers, math.inf if remaining is None else time.monotonic() + remaining


async def _read(uploads: Uploads, context: grpc.aio.ServicerContext[bytes, bytes], _: Reserve) -> bytes:
    async with uploads.reading():
        # grpcio frees a message's buffer only when the read that asked for it runs to its end.
        body: object = await asyncio.shield(context.read())
    if not isinstance(body, bytes):
        # A cancelled upload reads the same as one without a message, and its cancellation follows a moment later.
        await asyncio.sleep(0.1)
        raise MalformedRequest([Violation("request", "was not sent")])
    return body


def _peer(context: grpc.aio.ServicerContext[bytes, bytes]) -> Peer:
    # gRPC gives the id only of a certificate that has one URI name.
    ids = context.auth_context().get("peer_spiffe_id", ())
    return Peer(_address(context.peer()), [name.decode(errors="replace") for name in ids])


def _ends(listening: str, peer: str) -> Ends:
    port = peer.rpartition(":")[2]  # A call that is already over has no peer.
    return Ends(int(listening.rpartition(":")[2]), _address(peer), int(port) if port.isdigit() else 0)


def _address(peer: str) -> IPv4Address | IPv6Address | None:
    """As in ipv4:127.0.0.1:50051 or ipv6:%5B::1%5D:50051."""
    return parse_address(unquote(peer).partition(":")[2].rpartition(":")[0].strip("[]"))
