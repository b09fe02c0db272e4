"""Observes each call: one log line, one span, and its part of the metrics."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from google.rpc import code_pb2, status_pb2

from trusted_context_server.service.methods import Method
from trusted_context_server.service.telemetry.logs import log
from trusted_context_server.service.telemetry.otlp import otlp_protocol

Transport = Literal["grpc", "http", "envoy"]


@dataclass(slots=True)
class Record:
    """Only numbers are taken from the request. The caller and the profile are names in the policy."""

    rpc: str
    transport: Transport
    seconds: float = 0.0
    caller: str = ""
    code: int = code_pb2.UNKNOWN
    reason: str = ""
    profile: str = ""
    counts: dict[str, int] = field(default_factory=dict)
    refusal: status_pb2.Status | None = None
    """As it was sent. Only the HTTP status that follows from it is recorded."""


class Telemetry:
    def __init__(self, count: Callable[[Record], None]) -> None:
        self._count = count
        self._spans = None
        if protocol := otlp_protocol("TRACES"):
            from trusted_context_server.service.telemetry.spans import Spans

            self._spans = Spans(protocol)

    @contextmanager
    def observe(
        self, method: Method[Any, Any], transport: Transport, headers: Mapping[str, str], scheme: str = ""
    ) -> Iterator[Record]:
        span = self._spans.start(method, transport, headers, scheme) if self._spans else None
        record, started = Record(method.rpc, transport), time.perf_counter()
        try:
            yield record
        finally:
            record.seconds = time.perf_counter() - started
            line: dict[str, object] = {"status": code_pb2.Code.Name(record.code), "ms": round(1000 * record.seconds, 2)}
            names = {"reason": record.reason, "caller": record.caller, "profile": record.profile}
            line |= {key: value for key, value in names.items() if value}
            if self._spans and span:
                line["trace_id"] = self._spans.end(span, record)
            self._count(record)
            log.info(method.event, transport=transport, **line, **record.counts)

    def close(self) -> None:
        if self._spans:
            self._spans.close()
