"""One span for each call, exported over OTLP."""

import os
from collections.abc import Mapping
from typing import Any

from google.rpc import code_pb2, status_pb2
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from trusted_context.client import SERVICE
from trusted_context_server.core.version import VERSION
from trusted_context_server.service.methods import Method
from trusted_context_server.service.telemetry.observer import Record, Transport
from trusted_context_server.service.telemetry.otlp import configuring, exporters, finish_export
from trusted_context_server.service.telemetry.propagation import Propagators

# By the semantic conventions, the other codes are the caller's doing and leave a server span's status unset.
_SERVER_FAULTS = {"UNKNOWN", "DEADLINE_EXCEEDED", "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS"}


class Spans:
    def __init__(self, protocol: str) -> None:
        with configuring() as resource:
            self._propagators = Propagators()
            self._provider = TracerProvider(resource=resource, shutdown_on_exit=False)
            exporter = exporters(protocol, "trace_exporter").OTLPSpanExporter()
            self._provider.add_span_processor(BatchSpanProcessor(exporter))
        self._tracer = self._provider.get_tracer("trusted_context_server", VERSION)
        opted = {name.strip() for name in os.environ.get("OTEL_SEMCONV_STABILITY_OPT_IN", "").lower().split(",")}
        self._stable_rpc = bool(opted & {"rpc", "rpc/dup"})
        self._old_rpc = "rpc/dup" in opted or not self._stable_rpc

    def start(
        self, method: Method[Any, Any], transport: Transport, headers: Mapping[str, str], scheme: str
    ) -> trace.Span:
        """The span is never made current, so OpenTelemetry sees no exception and cannot record its text."""
        if transport == "http":
            name = f"POST {method.route}"
            attributes = {"http.request.method": "POST", "http.route": method.route}
            attributes |= {"url.scheme": scheme, "url.path": method.route}
        else:
            name, attributes = f"{SERVICE}/{method.rpc}", {}
            if self._old_rpc:
                attributes |= {"rpc.system": "grpc", "rpc.service": SERVICE, "rpc.method": method.rpc}
            if self._stable_rpc:
                attributes |= {"rpc.system.name": "grpc", "rpc.method": name}
        return self._tracer.start_span(name, self._propagators.parent(headers), trace.SpanKind.SERVER, attributes)

    def end(self, span: trace.Span, record: Record) -> str:
        """Ends the span, and returns its trace id."""
        span.set_attributes({f"trusted_context.{key}": count for key, count in record.counts.items()})
        code, error_type = code_pb2.Code.Name(record.code), None
        if self._old_rpc:
            span.set_attribute("rpc.grpc.status_code", record.code)
        if record.transport != "http":
            if self._stable_rpc:
                span.set_attribute("rpc.status_code", error_type := code)
        elif record.code != code_pb2.CANCELLED:  # A caller that has hung up gets no response.
            span.set_attribute("http.response.status_code", status := _http_status(record))
            error_type = str(status)
        if code in _SERVER_FAULTS:
            span.set_status(trace.StatusCode.ERROR)
            span.set_attributes({"error.type": error_type} if error_type else {})
        span.end()
        return trace.format_trace_id(span.get_span_context().trace_id)

    def close(self) -> None:
        finish_export("spans", self._provider.shutdown)


def _http_status(record: Record) -> int:
    from trusted_context_server.service.transports.problems import problem_of  # It loads aiohttp.

    if record.code == code_pb2.OK:
        return 200
    return problem_of(record.refusal or status_pb2.Status(code=record.code)).status
