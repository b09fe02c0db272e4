"""Takes each call through the guards to the compiler, whatever its method and transport."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from google.protobuf.message import Message
from google.rpc import code_pb2, status_pb2

from trusted_context_server.callers import Caller
from trusted_context_server.codec.status import status_of
from trusted_context_server.codec.wire import parse_request
from trusted_context_server.core.errors import DetectorFailed, Refusal, RequestTooLarge
from trusted_context_server.core.model import Check, Limits, Trust
from trusted_context_server.service.admission import Admission
from trusted_context_server.service.answers import Answers
from trusted_context_server.service.compute import Abandoned, Lanes, Sender
from trusted_context_server.service.identity.authenticator import Authenticator
from trusted_context_server.service.identity.peer import Peer
from trusted_context_server.service.live_policy import LivePolicy
from trusted_context_server.service.methods import Method
from trusted_context_server.service.refusals import CallerNotListed
from trusted_context_server.service.sockets import Ends
from trusted_context_server.service.telemetry.logs import describe, log
from trusted_context_server.service.telemetry.observer import Record, Telemetry, Transport

if TYPE_CHECKING:
    from trusted_context_server.service.rate_limit import RateLimit

Codec = tuple[Callable[[type[Message], bytes, Limits, Check], Message], Callable[[Message, Check], bytes]]
WIRE: Codec = parse_request, lambda response, _: response.SerializeToString(deterministic=True)
Reserve = Callable[[int], None]
"""Makes room for a body to reach so many bytes, or raises Overloaded."""
_CLOCK_SLACK = 0.02
"""A caller that gives up at its deadline cancels slightly before the server's copy of that deadline."""


@dataclass(frozen=True, slots=True)
class Incoming:
    method: Method[Any, Any]
    transport: Transport
    peer: Callable[[], Peer]
    headers: Mapping[str, str]
    """By lower-case name."""
    deadline: float
    """By `time.monotonic`; infinite when there is none."""
    read: Callable[[Reserve], Awaitable[bytes]]
    codec: Codec
    connection: str = ""
    """Tells apart the connections of one caller."""
    begun: bool = False
    """It completes an exchange that was admitted earlier, so draining does not refuse it."""
    scheme: str = ""
    """Of a call over HTTP."""
    ends: Callable[[], Ends] | None = None
    """Of the connection that the answer goes to. None for a stream, which counts what it keeps itself."""


@dataclass(slots=True)
class Gateway:
    policy: LivePolicy
    authenticator: Authenticator | None
    rate_limit: "RateLimit | None"
    admission: Admission
    lanes: Lanes
    answers: Answers
    telemetry: Telemetry

    async def handle(self, call: Incoming) -> bytes | status_pb2.Status:
        """The serialized response, or the status of a refusal."""
        with self.telemetry.observe(call.method, call.transport, call.headers, call.scheme) as record:
            try:
                response = await self._guarded(call, record)
            except Abandoned as error:
                _free_request(error)
                record.code = code_pb2.DEADLINE_EXCEEDED
                return status_pb2.Status(code=record.code, message="The deadline passed.")
            except asyncio.CancelledError as error:
                _free_request(error)
                late = time.monotonic() > call.deadline - _CLOCK_SLACK
                record.code = code_pb2.DEADLINE_EXCEEDED if late else code_pb2.CANCELLED
                raise
            except Exception as error:
                refusal = error if isinstance(error, Refusal) else internal(error)
                _free_request(error)
                status = status_of(refusal)
                record.code, record.reason, record.refusal = status.code, refusal.reason, status
                return status
            record.code = code_pb2.OK
            return response

    async def admit(
        self,
        peer: Callable[[], Peer],
        headers: Mapping[str, str],
        callers: Mapping[str, Caller],
        record: Record,
        *,
        connection: str = "",
        begun: bool = False,
    ) -> tuple[Caller | None, Sender]:
        """The guards that need no body. The caller's rights are None on a server that identifies nobody."""
        caller = None
        if self.authenticator:
            name = await self.authenticator.identify(peer(), headers)
            if (caller := callers.get(name)) is None:
                raise CallerNotListed
            record.caller = name
        sender = Sender(record.caller or str(peer().address), connection)
        if self.rate_limit:
            await self.rate_limit.spend(sender.caller)
        self.admission.refuse_if_full(sender, begun=begun)
        return caller, sender

    async def _guarded(self, call: Incoming, record: Record) -> bytes:
        """The guards, in their order: identity, caller listed, rate limit, admission, parse, authorize, run, answer."""
        compiler = self.policy.compiler  # Read once, so that a reload cannot give one call two policies.
        caller, sender = await self.admit(
            call.peer, call.headers, compiler.policy.callers, record, connection=call.connection, begun=call.begun
        )

        def work(body: bytes, check: Check) -> bytes:
            parse, serialize = call.codec
            try:
                request = parse(call.method.request, body, compiler.limits, check)
                ceiling = call.method.authorize(request, caller, check) if caller else Trust.TRUSTED
                response = call.method.run(compiler, request, time.time_ns(), check, ceiling)
                record.profile, counts = call.method.count(request, response)
                record.counts = record.counts | counts
                return serialize(response, check)
            except BaseException as error:  # A panic in a Rust library is no Exception.
                if isinstance(error, Refusal | Abandoned) and not isinstance(error, DetectorFailed):
                    raise
                raise internal(error) from None

        async with self.admission.place(sender) as place:
            body = await call.read(partial(self.admission.reserve, place))
            record.counts["request_bytes"] = len(body)
            if len(body) > compiler.limits.max_request_bytes:
                raise RequestTooLarge(compiler.limits.max_request_bytes)
            self.admission.enqueue(place, len(body), begun=call.begun)
            answer = await self.lanes.run(partial(work, body), len(body), sender, call.deadline, place.keep)
            del body
            if call.ends:
                requeue = partial(self.admission.requeue, place, len(answer))
                await self.answers.hold(sender.caller, len(answer), call.ends, requeue)
            return answer


def _free_request(error: BaseException | None) -> None:
    """An error and its frames can refer to each other, which keeps the request until the garbage collector runs."""
    while error is not None:
        error.__traceback__, error = None, error.__context__


def joined(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Joins the values of a repeated header with commas, as HTTP does, so that the guards see all of them."""
    result: dict[str, str] = {}
    for name, value in headers:
        result[name] = f"{result[name]},{value}" if name in result else value
    return result


def internal(error: BaseException) -> Refusal:
    """Logs where the error arose, without its text, and gives the refusal to send."""
    log.error("internal_error", **describe(error))
    return Refusal("The compiler failed. The server's log has the place.")
