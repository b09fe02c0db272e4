"""The path that every call takes, whatever its transport."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from google.rpc import code_pb2, status_pb2

from trusted_context.v1.compiler_pb2 import CompileRequest, CompileResponse
from trusted_context_server.codec.status import status_of
from trusted_context_server.core.errors import DetectorFailed, Refusal, RequestTooLarge
from trusted_context_server.core.model import Check, Limits, Trust
from trusted_context_server.service.compute import Abandoned, ComputeQueue
from trusted_context_server.service.identity.authenticator import Authenticator
from trusted_context_server.service.identity.peer import Peer
from trusted_context_server.service.live_policy import LivePolicy
from trusted_context_server.service.logs import describe, log
from trusted_context_server.service.permissions import authorize
from trusted_context_server.service.record import Record, Transport
from trusted_context_server.service.refusals import CallerNotListed
from trusted_context_server.service.telemetry import Telemetry

if TYPE_CHECKING:
    from trusted_context_server.service.rate_limit import RateLimit

_CLOCK_SLACK = 0.02
"""A caller that gives up at its deadline cancels slightly before the server's copy of that deadline."""


@dataclass(frozen=True, slots=True)
class Incoming:
    transport: Transport
    peer: Callable[[], Peer]
    headers: Mapping[str, str]
    """By lower-case name."""
    deadline: float
    """By `time.monotonic`; infinite when there is none."""
    read: Callable[[], Awaitable[bytes]]
    parse: Callable[[bytes, Limits, Check], CompileRequest]
    serialize: Callable[[CompileResponse], bytes]


@dataclass(slots=True)
class Gateway:
    policy: LivePolicy
    authenticator: Authenticator | None
    rate_limit: "RateLimit | None"
    queue: ComputeQueue
    telemetry: Telemetry

    async def handle(self, call: Incoming) -> bytes | status_pb2.Status:
        """The serialized response, or the status of a refusal."""
        with self.telemetry.observe(call.transport, call.headers) as record:
            try:
                response = await self._guarded(call, record)
            except Abandoned:
                record.code = code_pb2.DEADLINE_EXCEEDED
                return status_pb2.Status(code=record.code, message="The deadline passed.")
            except asyncio.CancelledError:
                late = time.monotonic() > call.deadline - _CLOCK_SLACK
                record.code = code_pb2.DEADLINE_EXCEEDED if late else code_pb2.CANCELLED
                raise
            except Exception as error:
                refusal = error if isinstance(error, Refusal) else _internal(error)
                status = status_of(refusal)
                record.code, record.reason = status.code, refusal.reason
                return status
            record.code = code_pb2.OK
            return response

    async def _guarded(self, call: Incoming, record: Record) -> bytes:
        """The guards, in their order: identity, caller listed, rate limit, admission, parse, authorize, compile."""
        compiler = self.policy.compiler  # Read once, so that a reload cannot give one call two policies.
        caller = None
        if self.authenticator:
            name = await self.authenticator.identify(call.peer(), call.headers)
            if (caller := compiler.policy.callers.get(name)) is None:
                raise CallerNotListed
            record.caller = name
        if self.rate_limit:
            await self.rate_limit.spend(record.caller or str(call.peer().address))
        self.queue.refuse_if_full()

        body = await call.read()
        record.counts["request_bytes"] = len(body)
        if len(body) > compiler.limits.max_request_bytes:
            raise RequestTooLarge(compiler.limits.max_request_bytes)

        def work(check: Check) -> bytes:
            try:
                request = call.parse(body, compiler.limits, check)
                ceiling = authorize(request, caller, check) if caller else Trust.TRUSTED
                response = compiler.run(request, time.time_ns(), check, ceiling)
                record.count(response)
                return call.serialize(response)
            except BaseException as error:  # A panic in a Rust library is no Exception.
                if isinstance(error, Refusal | Abandoned) and not isinstance(error, DetectorFailed):
                    raise
                raise _internal(error) from None

        return await self.queue.run(work, len(body), call.deadline)


def joined(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Repeats become one list, as in HTTP, so that none can hide behind another."""
    result: dict[str, str] = {}
    for name, value in headers:
        result[name] = f"{result[name]},{value}" if name in result else value
    return result


def _internal(error: BaseException) -> Refusal:
    log.error("internal_error", **describe(error))
    return Refusal("The compiler failed. The server's log has the place.")
