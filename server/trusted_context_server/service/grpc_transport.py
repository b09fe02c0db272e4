"""The gRPC server: Compile, health and reflection."""

import math
import time
from typing import Any, NoReturn

import grpc
from google.rpc.status_pb2 import Status
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from trusted_context.client import SERVICE
from trusted_context.errors import STATUS_TRAILER
from trusted_context.v1.compiler_pb2 import CompileResponse
from trusted_context_server.codec.status import status_of
from trusted_context_server.codec.wire import parse_request
from trusted_context_server.core.errors import MalformedRequest, Violation
from trusted_context_server.service.gateway import Gateway, Incoming
from trusted_context_server.service.health import Health
from trusted_context_server.service.settings import Settings, StartError, split_address

_CODES = {code.value[0]: code for code in grpc.StatusCode}
_HEALTH = health_pb2.DESCRIPTOR.services_by_name["Health"].full_name


def build_server(gateway: Gateway, health: Health, settings: Settings) -> tuple[grpc.aio.Server, str]:
    """The server, bound and not yet started, and its address."""

    async def compile_(_: object, context: grpc.aio.ServicerContext[bytes, bytes]) -> bytes:
        body: object = await context.read()
        if not isinstance(body, bytes):
            await _abort(context, status_of(MalformedRequest([Violation("request", "was not sent")])))
        remaining = context.time_remaining()
        deadline = math.inf if remaining is None else time.monotonic() + remaining
        headers = {key: value for key, value in context.invocation_metadata() or () if isinstance(value, str)}
        outcome = await gateway.handle(Incoming(body, headers, deadline, parse_request, _serialize))
        if not isinstance(outcome, bytes):
            await _abort(context, outcome)
        return outcome

    server = grpc.aio.server(
        options=[
            # Otherwise a second server on the same port starts in silence and takes half of the calls.
            ("grpc.so_reuseport", 0),
            # Up to twice the limit the refusal is ours, with an ErrorInfo. Past that gRPC refuses without reading.
            ("grpc.max_receive_message_length", min(2 * settings.limits.max_request_bytes, 2**31 - 1)),
        ]
    )
    # The same on the wire as a unary handler, with which grpcio never answers a call that ends without a message.
    handlers: dict[str, Any] = {"Compile": grpc.stream_unary_rpc_method_handler(compile_)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, handlers)])
    health_pb2_grpc.add_HealthServicer_to_server(health, server)  # type: ignore[arg-type]
    reflection.enable_server_reflection([SERVICE, _HEALTH, reflection.SERVICE_NAME], server)
    host, _ = split_address(settings.listen, "--listen")
    try:
        return server, f"{host}:{server.add_insecure_port(settings.listen)}"
    except RuntimeError:
        raise StartError(f"cannot listen on {settings.listen}: it is in use, or not this machine's address") from None


async def _abort(context: grpc.aio.ServicerContext[bytes, bytes], status: Status) -> NoReturn:
    await context.abort(_CODES[status.code], status.message, ((STATUS_TRAILER, status.SerializeToString()),))


def _serialize(response: CompileResponse) -> bytes:
    return response.SerializeToString(deterministic=True)
