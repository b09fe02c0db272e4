"""One span for each call, exported over OTLP."""

from collections.abc import Callable, Mapping

from google.rpc import code_pb2
from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from trusted_context.client import SERVICE
from trusted_context_server.core.version import VERSION
from trusted_context_server.service.record import HTTP_ROUTE, Record, Transport
from trusted_context_server.service.settings import StartError

_KINDS = {
    "grpc": (f"{SERVICE}/Compile", {"rpc.system": "grpc", "rpc.service": SERVICE, "rpc.method": "Compile"}),
    "http": (f"POST {HTTP_ROUTE}", {"http.request.method": "POST", "http.route": HTTP_ROUTE}),
}
# By the semantic conventions, the other codes are the caller's doing and leave a server span's status unset.
_SERVER_FAULTS = {"UNKNOWN", "DEADLINE_EXCEEDED", "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS"}


class Spans:
    def __init__(self, protocol: str, resource: Callable[[], Resource]) -> None:
        try:
            self._provider = TracerProvider(resource=resource())
            self._provider.add_span_processor(BatchSpanProcessor(_span_exporter(protocol)))
        except Exception as error:  # The errors that OpenTelemetry raises for a bad variable share no other base.
            raise StartError(f"an OTEL_* variable cannot be used: {error}") from None
        self._tracer = self._provider.get_tracer("trusted_context_server", VERSION)

    def start(self, transport: Transport, headers: Mapping[str, str]) -> trace.Span:
        """The span is never made current, so OpenTelemetry sees no exception and cannot record its text."""
        # `tracestate` is free text of the caller's, so it is left out.
        parent = TraceContextTextMapPropagator().extract({"traceparent": headers.get("traceparent", "")})
        name, attributes = _KINDS[transport]
        return self._tracer.start_span(name, parent, trace.SpanKind.SERVER, attributes)

    def end(self, span: trace.Span, record: Record) -> str:
        """Gives the id of its trace."""
        span.set_attributes({f"trusted_context.{key}": count for key, count in record.counts.items()})
        span.set_attribute("rpc.grpc.status_code", record.code)
        if code_pb2.Code.Name(record.code) in _SERVER_FAULTS:
            span.set_status(trace.StatusCode.ERROR)
        span.end()
        return trace.format_trace_id(span.get_span_context().trace_id)

    def close(self) -> None:
        self._provider.shutdown()


def _span_exporter(protocol: str) -> SpanExporter:
    if protocol == "grpc":
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as OverGrpc

        return OverGrpc()
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as OverHttp

    return OverHttp()
