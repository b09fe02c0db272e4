"""Observes each call: one log line, one span, and its part of the metrics."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from google.rpc import code_pb2

from trusted_context_server.core.version import VERSION
from trusted_context_server.service.logs import log
from trusted_context_server.service.record import Record, Transport
from trusted_context_server.service.settings import StartError

if TYPE_CHECKING:
    from opentelemetry.sdk.resources import Resource

    from trusted_context_server.service.spans import Spans


class Telemetry:
    def __init__(self, count: Callable[[Record], None]) -> None:
        self._count = count
        self._spans: Spans | None = None
        if protocol := otlp_protocol("TRACES"):
            from trusted_context_server.service import spans

            self._spans = spans.Spans(protocol, service_resource)

    @contextmanager
    def observe(self, transport: Transport, headers: Mapping[str, str]) -> Iterator[Record]:
        span = self._spans.start(transport, headers) if self._spans else None
        record, started = Record(transport), time.perf_counter()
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
            log.info("compile", transport=transport, **line, **record.counts)

    def close(self) -> None:
        if self._spans:
            self._spans.close()


def service_resource() -> "Resource":
    from opentelemetry.sdk.resources import Resource

    resource = Resource.create({"service.version": VERSION})
    unnamed = str(resource.attributes["service.name"]).startswith("unknown_service")
    return resource.merge(Resource({"service.name": "trusted-context"})) if unnamed else resource


def otlp_protocol(signal: str) -> str | None:
    """How to export a signal, by the standard variables. None unless they say where to."""

    def setting(name: str) -> str | None:
        return os.environ.get(f"OTEL_EXPORTER_OTLP_{signal}_{name}") or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}")

    disabled = os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true"
    if disabled or not setting("ENDPOINT") or "otlp" not in (os.environ.get(f"OTEL_{signal}_EXPORTER") or "otlp"):
        return None
    protocol = setting("PROTOCOL") or "grpc"
    if protocol not in ("grpc", "http/protobuf"):
        raise StartError("OTEL_EXPORTER_OTLP_PROTOCOL must be grpc or http/protobuf")
    return protocol
