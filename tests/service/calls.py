"""Calls made with bare gRPC, so that no client code stands between a test and the server."""

import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import grpc
import pytest
from google.rpc.error_details_pb2 import BadRequest, ErrorInfo
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_status import rpc_status

from tests.requests import request, source
from tests.servers import Server
from trusted_context import CompileResponse

SERVICE = "trusted_context.v1.ContextCompilerService"
METHOD = f"/{SERVICE}/Compile"
PATIENCE = 60


class Wire:
    def __init__(self, server):
        self.server = server
        # gRPC's own limit on trailers stays as it is, since callers have it too.
        self.channel = grpc.insecure_channel(server.address, [("grpc.max_receive_message_length", -1)])
        self.health = HealthStub(self.channel)
        self._compile = self.channel.unary_unary(METHOD, response_deserializer=CompileResponse.FromString)

    def start(self, message, timeout=PATIENCE, **options):
        body = message if isinstance(message, bytes) else message.SerializeToString()
        return self._compile.future(body, timeout=timeout, **options)

    def compile(self, message, **options):
        return self.start(message, **options).result()

    def refusal(self, message, **options):
        with pytest.raises(grpc.RpcError) as caught:
            self.compile(message, **options)
        return Refused(caught.value)

    def status(self, service=""):
        answer = self.health.Check(HealthCheckRequest(service=service), timeout=PATIENCE)
        return HealthCheckResponse.ServingStatus.Name(answer.status)

    def watch(self, service=""):
        answers = self.health.Watch(HealthCheckRequest(service=service), timeout=PATIENCE)
        return (HealthCheckResponse.ServingStatus.Name(answer.status) for answer in answers)

    def serves(self):
        return "Still here." in self.compile(request(source(content="Still here."))).context

    def hold(self, gate, *others, **options):
        """A call that occupies a staged server's compiler until the file `gate` exists."""
        earlier = len(self.server.events("held"))
        call = self.start(request(source("held", str(gate), kind="hold"), *others), **options)
        self.server.wait_for("held", earlier + 1)
        return call

    @contextmanager
    def stalled_uploads(self, count):
        """Calls that have sent their headers and hold back their message."""
        release = threading.Event()

        def silence():
            release.wait(PATIENCE)
            yield from ()

        try:
            yield [self.channel.stream_unary(METHOD).future(silence(), timeout=PATIENCE) for _ in range(count)]
        finally:
            release.set()


class Refused:
    """An error as grpcio-status reads it, which also checks that the details agree with the call's status."""

    def __init__(self, error):
        self.error = error
        self.status = rpc_status.from_call(error)
        self.code, self.message = error.code().name, error.details()
        self.info, bad_request = ErrorInfo(), BadRequest()
        for detail in self.status.details:
            assert detail.Unpack(self.info) or detail.Unpack(bad_request)
        self.reason = self.info.reason.removeprefix("ERROR_REASON_")
        self.metadata = dict(self.info.metadata)
        self.fields = [violation.field for violation in bad_request.field_violations]


@contextmanager
def connected(server):
    wire = Wire(server)
    with wire.channel:
        yield wire


@contextmanager
def staged(*flags, **options):
    command = [sys.executable, str(Path(__file__).with_name("staged.py"))]
    with Server(*flags, command=command, **options) as server, connected(server) as wire:
        yield wire
