"""One span and one log line for each call."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from google.rpc import code_pb2
from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from trusted_context.client import SERVICE
from trusted_context.v1.compiler_pb2 import CompileResponse, Decision
from trusted_context_server.core.version import VERSION
from trusted_context_server.service.logs import log
from trusted_context_server.service.settings import StartError

_METHOD = f"{SERVICE}/Compile"
_RPC = {"rpc.system": "grpc", "rpc.service": SERVICE, "rpc.method": "Compile"}
_DECISIONS = {number: name.removeprefix("DECISION_").lower() for name, number in Decision.items()}
# By the semantic conventions, the other codes are the caller's doing and leave a server span's status unset.
_SERVER_FAULTS = {"UNKNOWN", "DEADLINE_EXCEEDED", "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS"}


@dataclass(slots=True)
class Record:
    """All that is said of a call. Nothing in it comes from a request but numbers."""

    code: int = code_pb2.UNKNOWN
    reason: str = ""
    profile: str = ""
    counts: dict[str, int] = field(default_factory=dict)

    def count(self, response: CompileResponse) -> None:
        manifest = response.manifest
        decisions: Counter[int] = Counter()
        redactions = sum(manifest.task_redactions.values())
        for entry in manifest.entries:
            decisions[entry.decision] += 1
            redactions += entry.redaction_count
        self.profile = manifest.profile
        self.counts = self.counts | {
            "sources": len(manifest.entries),
            "tokens": response.token_count,
            "max_tokens": manifest.max_tokens,
            "redactions": redactions,
            **{_DECISIONS[decision]: count for decision, count in decisions.items()},
        }


class Telemetry:
    def __init__(self) -> None:
        self._provider = None
        self._tracer = None
        if protocol := otlp_protocol("TRACES"):
            try:
                self._provider = TracerProvider(resource=service_resource())
                self._provider.add_span_processor(BatchSpanProcessor(_span_exporter(protocol)))
            except Exception as error:  # The errors that OpenTelemetry raises for a bad variable share no other base.
                raise StartError(f"an OTEL_* variable cannot be used: {error}") from None
            self._tracer = self._provider.get_tracer("trusted_context_server", VERSION)

    @contextmanager
    def observe(self, headers: Mapping[str, str]) -> Iterator[Record]:
        # The span is never made current, so OpenTelemetry sees no exception and cannot record its text.
        span = self._start_span(headers)
        record, started = Record(), time.perf_counter()
        try:
            yield record
        finally:
            status = code_pb2.Code.Name(record.code)
            line: dict[str, object] = {"status": status, "ms": round(1000 * (time.perf_counter() - started), 2)}
            line |= {key: value for key, value in (("reason", record.reason), ("profile", record.profile)) if value}
            if span:
                span.set_attributes({f"trusted_context.{key}": count for key, count in record.counts.items()})
                span.set_attribute("rpc.grpc.status_code", record.code)
                if status in _SERVER_FAULTS:
                    span.set_status(trace.StatusCode.ERROR)
                span.end()
                line["trace_id"] = trace.format_trace_id(span.get_span_context().trace_id)
            log.info("compile", **line, **record.counts)

    def close(self) -> None:
        if self._provider:
            self._provider.shutdown()

    def _start_span(self, headers: Mapping[str, str]) -> trace.Span | None:
        if self._tracer is None:
            return None
        # `tracestate` is free text of the caller's, so it is left out.
        parent = TraceContextTextMapPropagator().extract({"traceparent": headers.get("traceparent", "")})
        return self._tracer.start_span(_METHOD, parent, trace.SpanKind.SERVER, _RPC)


def service_resource() -> Resource:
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


def _span_exporter(protocol: str) -> SpanExporter:
    if protocol == "grpc":
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as OverGrpc

        return OverGrpc()
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as OverHttp

    return OverHttp()
