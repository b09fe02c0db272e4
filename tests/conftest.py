from functools import cache

import pytest
from hypothesis import HealthCheck, settings

from tests.servers import Server
from trusted_context import Client
from trusted_context_server import Compiler

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def compiler():
    return Compiler()


@pytest.fixture(scope="session")
def with_policy(tmp_path_factory):
    """Makes a Compiler whose default profile has these lines of TOML."""

    @cache
    def make(lines, **options):
        path = tmp_path_factory.mktemp("policy") / "policy.toml"
        path.write_text(f"[profiles.default]\n{lines}\n", "utf-8")
        return Compiler(path, **options)

    return make


@pytest.fixture(scope="session")
def server():
    with Server() as running:
        yield running


@pytest.fixture
def client(server):
    with Client(server.address, timeout=60) as connected:
        yield connected
