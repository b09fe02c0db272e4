"""The path that every call takes, whatever its transport."""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from google.rpc import code_pb2, status_pb2

from trusted_context.v1.compiler_pb2 import CompileRequest, CompileResponse
from trusted_context_server.codec.status import status_of
from trusted_context_server.compiler import Compiler
from trusted_context_server.core.errors import DetectorFailed, Refusal, RequestTooLarge
from trusted_context_server.core.model import Check, Limits
from trusted_context_server.service.compute import Abandoned, ComputeQueue
from trusted_context_server.service.logs import describe, log
from trusted_context_server.service.telemetry import Record, Telemetry

_CLOCK_SLACK = 0.02
"""A caller that gives up at its deadline cancels slightly before the server's copy of that deadline."""


@dataclass(frozen=True, slots=True)
class Incoming:
    body: bytes
    headers: Mapping[str, str]
    deadline: float
    """By `time.monotonic`; infinite when there is none."""
    parse: Callable[[bytes, Limits, Check], CompileRequest]
    serialize: Callable[[CompileResponse], bytes]


@dataclass(slots=True)
class Gateway:
    compiler: Compiler
    queue: ComputeQueue
    telemetry: Telemetry

    async def handle(self, call: Incoming) -> bytes | status_pb2.Status:
        """The serialized response, or the status of a refusal."""
        with self.telemetry.observe(call.headers) as record:
            record.counts["request_bytes"] = len(call.body)
            try:
                response = await self._compile(call, record)
            except Refusal as refusal:
                status = status_of(refusal)
                record.code, record.reason = status.code, refusal.reason
                return status
            except Abandoned:
                record.code = code_pb2.DEADLINE_EXCEEDED
                return status_pb2.Status(code=record.code, message="The deadline passed.")
            except asyncio.CancelledError:
                late = time.monotonic() > call.deadline - _CLOCK_SLACK
                record.code = code_pb2.DEADLINE_EXCEEDED if late else code_pb2.CANCELLED
                raise
            record.code = code_pb2.OK
            return response

    async def _compile(self, call: Incoming, record: Record) -> bytes:
        compiler = self.compiler
        if len(call.body) > compiler.limits.max_request_bytes:
            raise RequestTooLarge(compiler.limits.max_request_bytes)

        def work(check: Check) -> bytes:
            try:
                response = compiler.run(call.parse(call.body, compiler.limits, check), time.time_ns(), check)
                record.count(response)
                return call.serialize(response)
            except BaseException as error:  # A panic in a Rust library is no Exception.
                if isinstance(error, Refusal | Abandoned) and not isinstance(error, DetectorFailed):
                    raise
                log.error("internal_error", **describe(error))
                raise Refusal("The compiler failed. The server's log has the place.") from None

        return await self.queue.run(work, len(call.body), call.deadline)
