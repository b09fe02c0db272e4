"""OpenTelemetry metrics, for OTLP and for Prometheus. A server has one set, however many workers it has."""

from google.rpc import code_pb2
from opentelemetry.sdk.metrics import AlwaysOffExemplarFilter, MeterProvider
from opentelemetry.sdk.metrics.export import MetricExporter, MetricReader, PeriodicExportingMetricReader

from trusted_context_server.core.version import VERSION
from trusted_context_server.service.record import DECISIONS, Record
from trusted_context_server.service.settings import Settings, StartError
from trusted_context_server.service.telemetry import otlp_protocol, service_resource

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Metrics:
    def __init__(self, settings: Settings) -> None:
        # /metrics needs no identity, and must not tell a stranger which profiles exist.
        self._by_profile = not (settings.http and settings.identifies_callers)
        readers: list[MetricReader] = []
        if settings.http:
            from opentelemetry.exporter.prometheus import PrometheusMetricReader
            from prometheus_client import CollectorRegistry

            self._registry = CollectorRegistry()
            readers.append(PrometheusMetricReader(scope_info_enabled=False, registry=self._registry))
        protocol = otlp_protocol("METRICS")
        try:
            if protocol:
                readers.append(PeriodicExportingMetricReader(_exporter(protocol)))
            self._provider = MeterProvider(readers, service_resource(), AlwaysOffExemplarFilter())
        except Exception as error:  # The errors that OpenTelemetry raises for a bad variable share no other base.
            raise StartError(f"an OTEL_* variable cannot be used: {error}") from None
        meter = self._provider.get_meter("trusted_context_server", VERSION)
        self._calls = meter.create_counter("trusted_context.calls", "{call}", "Calls, by status.")
        self._refusals = meter.create_counter("trusted_context.refusals", "{call}", "Refused calls, by reason.")
        self._tokens = meter.create_counter("trusted_context.tokens", "{token}", "Tokens of compiled contexts.")
        self._decisions = meter.create_counter("trusted_context.decisions", "{source}", "Sources, by decision.")
        self._redactions = meter.create_counter("trusted_context.redactions", "{value}", "Values redacted.")
        self._duration = meter.create_histogram(
            "trusted_context.call.duration", "s", "Time to answer.", explicit_bucket_boundaries_advisory=_SECONDS
        )

    def add(self, record: Record) -> None:
        outcome = {"transport": record.transport, "status": code_pb2.Code.Name(record.code)}
        self._calls.add(1, outcome)
        self._duration.record(record.seconds, outcome)
        if record.reason:
            self._refusals.add(1, {"reason": record.reason})
        if record.code == code_pb2.OK:
            profile = {"profile": record.profile} if self._by_profile else {}
            self._tokens.add(record.counts["tokens"], profile)
            self._redactions.add(record.counts["redactions"], profile)
            for decision in record.counts.keys() & DECISIONS.values():
                self._decisions.add(record.counts[decision], profile | {"decision": decision})

    def exposition(self) -> bytes:
        """In Prometheus's text format."""
        from prometheus_client import generate_latest

        return generate_latest(self._registry)

    def close(self) -> None:
        self._provider.shutdown()


def _exporter(protocol: str) -> MetricExporter:
    if protocol == "grpc":
        from opentelemetry.exporter.otlp.proto.grpc.metric_exporter import OTLPMetricExporter as OverGrpc

        return OverGrpc()
    from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter as OverHttp

    return OverHttp()
