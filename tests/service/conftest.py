import pytest

from tests.service.calls import connected, staged
from tests.service.transports import over_grpc, over_http


@pytest.fixture(scope="session")
def wire(server):
    with connected(server) as connection:
        yield connection


@pytest.fixture(scope="session")
def small():
    """A staged server with limits that are quick to reach, some set by flag and some by variable."""
    limits = {"TRUSTED_CONTEXT_MAX_REQUEST_BYTES": "100000", "TRUSTED_CONTEXT_MAX_SOURCES": "5"}
    with staged("--max-pending-calls", 2, "--max-pending-bytes", 100_000, env=limits) as connection:
        yield connection


@pytest.fixture
def gate(tmp_path):
    path = tmp_path / "gate"
    yield path
    path.touch()


@pytest.fixture(params=[over_grpc, over_http])
def call(request):
    return request.param
