import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as otlp
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2_grpc import MetricsServiceServicer as Collector
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2_grpc import add_MetricsServiceServicer_to_server

from tests.requests import request, source
from tests.servers import Server, run_cli
from tests.service.transports import WITH_HTTP, eventually, modest, over_grpc, over_http, total
from trusted_context import Client


def workers(server):
    return [event["worker"] for event in server.events("worker_ready")]


def is_open(address):
    host, _, port = address.rpartition(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


def served_by(server, since=0):
    return {event["worker"] for event in server.events("compile")[since:]}


@pytest.fixture
def collector():
    class Receiver(Collector):
        def Export(self, message, _):
            exports.append(message)
            return otlp.ExportMetricsServiceResponse()

    exports, server = [], grpc.server(ThreadPoolExecutor(1))
    add_MetricsServiceServicer_to_server(Receiver(), server)
    endpoint = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    yield {"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": endpoint}, exports
    server.stop(None)


def test_dead_worker_is_replaced_with_the_last_good_policy_and_totals_stay_right(tmp_path, collector):
    (env, exports), policy = collector, tmp_path / "policy.toml"
    policy.write_text("profiles.default.max_tokens = 1000")
    message, responses = request(source(content="Write to a@example.com.")), []
    with Server("--workers", 2, "--policy", policy, *WITH_HTTP, env=env) as server:

        def reaches(wanted):
            responses.extend(call(server, message).response for call in (over_grpc, over_http))
            return wanted <= served_by(server)

        assert eventually(lambda: reaches(set(workers(server))))
        server.process.send_signal(signal.SIGHUP)
        server.wait_for("policy_reloaded", 2)
        assert {event["worker"] for event in server.events("policy_reloaded")} == set(workers(server))

        policy.write_text("colour = 1")
        os.kill(workers(server)[0], signal.SIGKILL)
        successor = server.wait_for("worker_ready", 3)["worker"]
        assert eventually(lambda: reaches({successor}))
        assert {response.manifest.max_tokens for response in responses} == {1000}
        assert over_http(server, modest(profile="zq7")).reason == "INVALID_REQUEST"

        calls = len(responses)
        assert total(server, "calls_total", status="OK") == calls
        assert total(server, "call_duration_seconds_count") == calls + 1
        assert total(server, "tokens_total", profile="default") == calls * responses[0].token_count
        assert total(server, "decisions_total", decision="included") == total(server, "redactions_total") == calls
        assert total(server, "refusals_total", reason="INVALID_REQUEST") == 1
        assert server.stop() == 0
    assert [len(server.events(name)) for name in ("listening", "worker_died", "stopped")] == [1, 1, 2]
    [resource] = exports[-1].resource_metrics
    metrics = {metric.name: metric for scope in resource.scope_metrics for metric in scope.metrics}
    assert sum(point.as_int for point in metrics["trusted_context.calls"].sum.data_points) == calls + 1
    assert "zq7" not in str(exports)


def test_port_is_not_shared_with_another_server_and_no_worker_outlives_a_killed_parent():
    with Server("--workers", 2) as server:
        for count in (1, 2):
            second = run_cli("serve", "--listen", server.address, "--workers", count)
            assert second.returncode == 2 and second.stderr.startswith("error: cannot listen")
        server.process.kill()
        assert eventually(lambda: not is_open(server.address))


def test_one_channel_reaches_every_worker_when_connections_age_and_all_drain():
    flags = ("--workers", 2, "--max-connection-age", 0.1, "--drain-delay", 600)
    with Server(*flags) as server, Client(server.address, timeout=60) as client:
        try:
            assert eventually(lambda: client.compile(modest()) and len(served_by(server)) == 2)
            server.process.terminate()
            server.wait_for("draining", 2)
            assert client.compile(modest()).fingerprint
        finally:
            server.process.kill()


def test_worker_that_cannot_start_stops_the_server_with_one_message(tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text("colour = 1")
    result = run_cli("serve", "--listen", "127.0.0.1:0", "--workers", 2, "--policy", policy)
    assert (result.returncode, result.stderr) == (2, f"error: {policy}: colour: is not a known key\n")
