"""One stream from Envoy: an agent's request, compiled on its way out, and the reply, checked on its way back."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import grpc

from trusted_context.checking import CallCheck
from trusted_context.errors import PathRefused, TrustedContextError, UnreadableReply, from_status
from trusted_context.guard.notices import ErrorReply, error_reply, withheld_notice
from trusted_context.guard.outbound import Outbound, Route, route_of
from trusted_context.replies.model import HeldCall
from trusted_context.replies.rewriter import ReplyRewriter
from trusted_context.v1.compiler_pb2 import TRUST_LEVEL_UNTRUSTED, VERDICT_ALLOW, CheckCallsResponse, CompileRequest
from trusted_context_server.codec.json_size import limit_values
from trusted_context_server.codec.status import status_of
from trusted_context_server.core.errors import Refusal, RequestTooLarge
from trusted_context_server.core.model import Check, Limits
from trusted_context_server.service.compute import Sender
from trusted_context_server.service.envoy.channel import Channel, Closed, Misconfigured, Passage, Stream
from trusted_context_server.service.envoy.inflation import readable_encodings
from trusted_context_server.service.envoy.reply import ReplyRelay
from trusted_context_server.service.envoy.route import RouteSettings
from trusted_context_server.service.gateway import WIRE, Codec, Gateway, Incoming, Reserve, internal
from trusted_context_server.service.identity.peer import Peer
from trusted_context_server.service.methods import CHECK_CALLS, COMPILE, Method
from trusted_context_server.service.telemetry.logs import log
from trusted_context_server.service.telemetry.observer import Record

_STREAM_BYTES = 32 * 1024
"""What an open stream counts for by itself, so that their number is bounded too."""


class Exchange:
    _hold: Callable[[int], None]

    def __init__(
        self,
        gateway: Gateway,
        secret: bytes,
        stream: Stream,
        peer: Callable[[], Peer],
        metadata: Mapping[str, str],
        deadline: float,
    ) -> None:
        self._gateway, self._secret, self._channel = gateway, secret, Channel(stream)
        self._peer, self._metadata, self._deadline = peer, metadata, deadline
        self._sent = False

    async def run(self) -> bool:
        """Whether Envoy has been told what to do with all of the request and the reply."""
        try:
            await self._guard()
        except Closed:
            return False
        except (TrustedContextError, Refusal) as error:
            await self._channel.reply_locally(*self._error_reply(error))
        except Exception as error:  # gRPC would send its text to Envoy, which logs it.
            internal(error)
            return False
        return True

    async def _guard(self) -> None:
        try:
            request, reply = await self._channel.open()
            settings = RouteSettings.read(self._metadata)
            with _as_refusals():
                route = route_of(_needed(request, ":method"), _needed(request, ":path"), settings.allow_paths)
        except Refusal as refusal:
            # Through the gateway, so that it is counted, and a stranger learns only that it is one.
            await self._call(COMPILE, partial(_raise, refusal), WIRE)
            raise
        self._metadata = {"traceparent": request.headers.get("traceparent", ""), **self._metadata}
        with self._gateway.admission.holding(Sender(str(self._peer().address), "")) as hold:
            self._hold = lambda size: hold(_STREAM_BYTES + size)
            if route is None:
                await self._pass_unread(request, reply)
            else:
                turn = _Turn(route, settings, self._secret)
                await self._send(request, turn)
                await self._receive(reply, turn)

    async def _pass_unread(self, request: Passage, reply: Passage) -> None:
        record, callers = Record(COMPILE.rpc, "envoy"), self._gateway.policy.compiler.policy.callers
        try:
            await self._gateway.admit(self._peer, self._metadata, callers, record)
            self._hold(0)
        except Refusal as refusal:
            log.info("passed_unread", reason=refusal.reason)
            raise
        log.info("passed_unread", **({"caller": record.caller} if record.caller else {}))
        await request.pass_unchanged()
        self._sent = True
        await reply.begin()
        await reply.pass_unchanged()

    async def _send(self, request: Passage, turn: "_Turn") -> None:
        async def read(_: Reserve) -> bytes:
            body, limit = bytearray(), self._gateway.policy.compiler.limits.max_request_bytes
            try:
                async for chunk in request.chunks():
                    if len(body) + len(chunk) > limit:
                        raise RequestTooLarge(limit)
                    self._hold(len(body) + len(chunk))
                    body += chunk
            except Closed:
                await asyncio.sleep(0.1)  # If the stream was cancelled, that follows, and is what gets counted.
                raise _Refused("MALFORMED_REQUEST", "The request broke off.") from None
            self._hold(0)  # The queue counts it from here.
            return bytes(body)

        encodings = readable_encodings(request.headers.get("accept-encoding", ""))
        request.changes |= {"content-length": None, "accept-encoding": encodings}
        body = await self._call(COMPILE, read, (turn.parse, turn.serialize))
        self._hold(turn.size + len(body))
        await request.write(body)
        await request.finish()
        self._sent = True
        self._hold(turn.size)

    async def _receive(self, reply: Passage, turn: "_Turn") -> None:
        await reply.begin()
        status = _needed(reply, ":status")
        if status.startswith("3"):
            raise UnreadableReply("It is a redirect, which an SDK would follow with the request that was not compiled.")
        if not status.startswith("2") or not turn.route.answers:
            await reply.pass_unchanged()
            return
        streamed = turn.streamed and "json" not in reply.headers.get("content-type", "").lower()
        relay = ReplyRelay(
            reply,
            lambda check: ReplyRewriter(turn.route.format, turn.placeholders, streamed=streamed, check=check),
            partial(self._decide, turn),
            lambda size: self._hold(turn.size + size),
        )
        await (relay.stream(self._error_event) if streamed else relay.whole())

    async def _decide(self, turn: "_Turn", calls: list[HeldCall]) -> None:
        check = await asyncio.to_thread(turn.check_of, calls)
        answer = await self._call(CHECK_CALLS, lambda _: asyncio.to_thread(check.request.SerializeToString), WIRE)
        for call, ruling in zip(calls, check.answered(CheckCallsResponse.FromString(answer)).rulings, strict=True):
            if ruling.verdict == VERDICT_ALLOW:
                call.released = ruling.arguments_json
            else:
                call.notice = withheld_notice(ruling, show_values=True)

    async def _call(self, method: Method[Any, Any], read: Callable[[Reserve], Awaitable[bytes]], codec: Codec) -> bytes:
        call = Incoming(method, "envoy", self._peer, self._metadata, self._deadline, read, codec, begun=self._sent)
        outcome = await self._gateway.handle(call)
        if not isinstance(outcome, bytes):
            raise from_status(outcome)
        return outcome

    def _error_reply(self, failure: TrustedContextError | Refusal) -> ErrorReply:
        error = from_status(status_of(failure)) if isinstance(failure, Refusal) else failure
        reply = error_reply(error, sent=self._sent)
        if self._sent:
            log.warning("reply_withheld", reason=error.reason.removeprefix("ERROR_REASON_") or "UNREADABLE")
        elif error.code is grpc.StatusCode.UNAVAILABLE:
            reply.headers["x-should-retry"] = "true"  # No client of ours is there to try another replica.
        return reply

    def _error_event(self, failure: TrustedContextError | Refusal) -> bytes:
        return b"event: error\ndata: %s\n\n" % self._error_reply(failure).body


class _Turn:
    """The codec of the compile. It keeps what the reply will need."""

    def __init__(self, route: Route, settings: RouteSettings, secret: bytes) -> None:
        self.route = route
        self._fields: dict[str, Any] = {
            "profile": settings.profile,
            "tenant": settings.tenant,
            "placeholder_key": settings.placeholder_key(secret),
        }

    def parse(self, _: object, body: bytes, limits: Limits, check: Check) -> CompileRequest:
        limit_values(body, limits, check)
        with _as_refusals():
            self._outbound = Outbound(self.route.format, body)
            self._request = self._outbound.compile_request(**self._fields)
        self.streamed = self._outbound.streamed
        return self._request

    def serialize(self, response: Any, _: Check) -> bytes:
        self.placeholders: dict[str, str] = dict(response.placeholders)
        self._lowest_trust = TRUST_LEVEL_UNTRUSTED if self._outbound.reads_unseen else response.manifest.lowest_trust
        self.size = self._request.ByteSize() + sum(len(key) + len(value) for key, value in self.placeholders.items())
        body = self._outbound.rewritten(response.context)
        del self._outbound
        return body

    def check_of(self, calls: list[HeldCall]) -> CallCheck:
        proposed = [{"id": call.id, "name": call.name, "arguments": call.arguments} for call in calls]
        return CallCheck(
            turn=self._request, lowest_trust=self._lowest_trust, calls=proposed, placeholders=self.placeholders
        )


class _Refused(Refusal):
    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


@contextmanager
def _as_refusals() -> Iterator[None]:
    """The modules that the guard shares raise the client's errors, which the gateway would take for faults."""
    try:
        yield
    except PathRefused as error:
        message = str(error).replace("allow_paths", "the route's x-trusted-context-allow-paths")
        raise _Refused("NOT_PERMITTED", message) from None
    except TrustedContextError as error:
        raise _Refused("INVALID_REQUEST", str(error)) from None


def _needed(passage: Passage, header: str) -> str:
    if not passage.headers.get(header):
        raise Misconfigured(f"forward_rules must allow {header}")
    return passage.headers[header]


async def _raise(refusal: Refusal, _: Reserve) -> bytes:
    raise refusal
