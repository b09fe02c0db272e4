"""The HTTP server: the service's methods as JSON, health and metrics."""

import asyncio
import math
import re
import socket
import ssl
import sys
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, cast

from aiohttp import HttpVersion11, StreamReader, web
from aiohttp.base_protocol import BaseProtocol
from aiohttp.http import HttpProcessingError, HttpRequestParser
from google.rpc import code_pb2, status_pb2

from trusted_context_server.codec.request_json import message_from_json
from trusted_context_server.codec.response_json import response_to_json
from trusted_context_server.core.errors import InvalidRequest, MalformedRequest, RequestTooLarge, Violation
from trusted_context_server.service.compute import Abandoned
from trusted_context_server.service.gateway import Codec, Gateway, Incoming, Reserve, joined
from trusted_context_server.service.identity.peer import Peer, parse_address
from trusted_context_server.service.methods import METHODS, Method
from trusted_context_server.service.settings import Settings
from trusted_context_server.service.sockets import Ends
from trusted_context_server.service.telemetry.logs import describe, log
from trusted_context_server.service.transports.health import Health
from trusted_context_server.service.transports.ports import bind, cannot_listen
from trusted_context_server.service.transports.problems import CONTENT_ENCODING, problem, problem_of

_TIMEOUT_HEADER = "request-timeout"
_SECONDS = re.compile(r"\d{1,9}(\.\d{1,9})?", re.A)
_STALLED_UPLOAD = 30.0
_FIRST_REQUEST = 10.0
"""Seconds that a new connection gets for its TLS handshake, and again for the headers of a request."""
_PARSING: dict[str, Any] = {"auto_decompress": False, "max_field_size": 16 * 1024}
_NEVER_PAUSE = 1 << 29
_PIECE_BYTES = 128 * 1024
_JSON: Codec = message_from_json, lambda response, check: response_to_json(response, None, check).encode() + b"\n"
_READING = ("GET", "HEAD")


class HttpServer:
    def __init__(
        self, gateway: Gateway, health: Health, scrape: Callable[[], Awaitable[bytes]], settings: Settings
    ) -> None:
        self._gateway, self._health, self._scrape, self._settings = gateway, health, scrape, settings
        self._routes: dict[str, tuple[tuple[str, ...], Callable[..., Awaitable[web.StreamResponse]]]] = {
            **{method.route: (("POST",), partial(self._call, method)) for method in METHODS},
            "/healthz": (_READING, self._alive),
            "/readyz": (_READING, self._ready),
            "/metrics": (_READING, self._metrics),
        }

    async def start(self, address: str, tls: ssl.SSLContext | None, last_responses: float) -> str:
        """Starts listening, and returns the address with the port that was bound."""
        bound, address = bind(address, shared=self._settings.workers > 1)
        server, idle = web.Server(self._answer, handler_cancellation=True), self._settings.http_idle_timeout
        loop, patience = asyncio.get_running_loop(), min(idle, _FIRST_REQUEST)
        if sys.platform == "linux":
            # aiohttp has no limit on a write, and even its close waits for one. Connections inherit this.
            bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, min(int(1000 * idle), 2**31 - 1))
        # It waits twice: for handlers to finish, and again before it cancels them.
        self._runner = web.ServerRunner(server, shutdown_timeout=last_responses / 2)
        await self._runner.setup()
        try:
            # aiohttp's own sites cannot limit the time of a handshake.
            self._listener = await loop.create_server(
                partial(_Connection, server, patience, idle),
                sock=bound,
                backlog=socket.SOMAXCONN,
                ssl=tls,
                ssl_handshake_timeout=patience if tls else None,
                ssl_shutdown_timeout=patience if tls else None,
            )
        except OSError:
            raise cannot_listen(address) from None
        return address

    async def stop(self) -> None:
        self._listener.close()
        await self._runner.cleanup()

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        connection = cast(_Connection, request.protocol)
        connection.silence.cancel()
        if request.path not in self._routes:
            return problem(
                404, f"There is nothing here. Send requests to POST {' or '.join(m.route for m in METHODS)}."
            )
        methods, handler = self._routes[request.path]
        if request.method not in methods:
            return problem(405, f"This path takes {' or '.join(methods)}.", {"Allow": ", ".join(methods)})
        connection.follow(request.content)
        response = await handler(request)
        age = time.monotonic() - connection.opened
        unread = not request.content.is_eof()
        if unread or not self._health.serving or 0 < self._settings.max_connection_age < age:
            response.force_close()
        return response

    async def _call(self, method: Method[Any, Any], request: web.BaseRequest) -> web.StreamResponse:
        headers = joined((name.lower(), value) for name, value in request.headers.items())
        given = headers.get(_TIMEOUT_HEADER)
        seconds = float(given) if given and _SECONDS.fullmatch(given) else None

        async def read(reserve: Reserve) -> bytes:
            if given is not None and seconds is None:
                raise InvalidRequest([Violation("Request-Timeout", "must be a number of seconds, such as 2.5")])
            return await _body(request, self._settings.limits.max_request_bytes, reserve)

        deadline = math.inf if seconds is None else time.monotonic() + seconds
        connection = str(request.get_extra_info("peername"))
        # `request.scheme` can be the caller's own text, from an absolute URL in the request line.
        scheme = "https" if request.get_extra_info("sslcontext") else "http"
        peer, ends = partial(_peer, request), cast(_Connection, request.protocol).ends
        call = Incoming(
            method, "http", peer, headers, deadline, read, _JSON, connection, scheme=scheme, ends=lambda: ends
        )
        try:
            async with asyncio.timeout(seconds):
                outcome = await self._gateway.handle(call)
        except TimeoutError:
            outcome = status_pb2.Status(code=code_pb2.DEADLINE_EXCEEDED, message="The deadline passed.")
        if isinstance(outcome, bytes):
            return _JsonAnswer(outcome)
        return problem_of(outcome)

    async def _alive(self, _: web.BaseRequest) -> web.Response:
        return web.Response(text="ok\n")

    async def _ready(self, _: web.BaseRequest) -> web.Response:
        return web.Response(text="ok\n") if self._health.serving else problem(503, "The server is shutting down.")

    async def _metrics(self, _: web.BaseRequest) -> web.Response:
        headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
        return web.Response(body=await self._scrape(), headers=headers)


class _JsonAnswer(web.StreamResponse):
    """Is written a piece at a time, and then lets go of its body.

    A whole body would be copied to the transport's buffer, and aiohttp keeps a response until the next request.
    """

    _send_headers_immediately = False  # As in web.Response, so that a small answer is one packet.

    def __init__(self, body: bytes) -> None:
        super().__init__(headers={"Content-Type": "application/json", "Content-Length": str(len(body))})
        self._unsent = body

    async def write_eof(self, data: bytes = b"") -> None:
        body, self._unsent = self._unsent, b""
        for start in range(0, len(body), _PIECE_BYTES):
            await self.write(body[start : start + _PIECE_BYTES])
        await super().write_eof(data)


class _Connection(web.RequestHandler):
    """Closes when no request comes, and fails an upload as soon as its framing is invalid.

    aiohttp reports a parse error only after the call in progress, which meanwhile waits for the rest of its body.
    It has no hook for the error, so a second parser reads the same bytes.
    """

    _upload: StreamReader | None = None
    _copy: StreamReader | None = None
    _invalid = False

    def __init__(self, server: web.Server, patience: float, idle: float) -> None:
        options: dict[str, Any] = {"access_log": None, "keepalive_timeout": idle, **_PARSING}
        super().__init__(server, loop=asyncio.get_running_loop(), **options)
        self._patience = patience

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.opened, loop = time.monotonic(), asyncio.get_running_loop()
        self._framing = HttpRequestParser(BaseProtocol(loop), loop, _NEVER_PAUSE, **_PARSING)
        own, peer = (transport.get_extra_info(end) or ("", 0) for end in ("sockname", "peername"))
        self.ends = Ends(own[1], parse_address(peer[0]), peer[1])
        self.silence = loop.call_later(self._patience, self.force_close)
        super().connection_made(transport)

    def connection_lost(self, exc: BaseException | None) -> None:
        self.silence.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        try:
            for _, body in self._framing.feed_data(data)[0]:
                self._copy = body
            if self._copy is not None:
                self._copy.read_nowait()  # Discards the second parser's copy of the body.
        except HttpProcessingError:
            self._invalid = True
        self.follow(self._upload)

    def follow(self, upload: StreamReader | None) -> None:
        self._upload = upload
        if self._invalid and upload is not None and not upload.is_eof():
            upload.set_exception(web.RequestPayloadError())

    def handle_error(
        self, request: web.BaseRequest, status: int = 500, exc: BaseException | None = None, message: str | None = None
    ) -> web.StreamResponse:
        """aiohttp's own answer is plain text, and quotes the line that it could not parse."""
        if status >= 500 and exc:
            log.error("internal_error", **describe(exc))
        detail = "The request is not valid HTTP, or a header is too long." if status < 500 else "The server failed."
        response = problem(status, detail)
        response.force_close()
        return response


async def _body(request: web.BaseRequest, limit: int, reserve: Reserve) -> bytes:
    if (request.content_length or 0) > limit:
        raise RequestTooLarge(limit)
    if request.headers.get(CONTENT_ENCODING, "identity").lower() != "identity":
        raise MalformedRequest([Violation(CONTENT_ENCODING, "is not supported; send the body uncompressed")])
    reserve(request.content_length or 0)
    body = bytearray()
    try:
        if request.version == HttpVersion11 and request.headers.get("Expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        while not request.content.at_eof():
            async with asyncio.timeout(_STALLED_UPLOAD):
                body += await request.content.readany()
            if len(body) > limit:
                raise RequestTooLarge(limit)
            reserve(len(body))  # A chunked body has no length.
    except TimeoutError:
        raise Abandoned from None
    except (OSError, HttpProcessingError, web.RequestPayloadError):
        raise MalformedRequest([Violation("request", "did not arrive whole")]) from None
    return bytes(body)


def _peer(request: web.BaseRequest) -> Peer:
    names = (request.get_extra_info("peercert") or {}).get("subjectAltName", ())
    return Peer(parse_address(request.remote or ""), [value for kind, value in names if kind == "URI"])
