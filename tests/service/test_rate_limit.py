import socket

import pytest

from tests.servers import Server
from tests.service.transports import WITH_HTTP, modest, over_grpc, over_http
from trusted_context import Client, RateLimitedError, ResourceExhaustedError


def test_both_transports_spend_one_limit_and_say_when_to_come_back():
    with Server("--rate-limit", "2/hour", *WITH_HTTP) as server, Client(server.address, timeout=60) as client:
        outcomes = [call(server) for call in (over_grpc, over_http) * 2]
        with pytest.raises(RateLimitedError) as caught:
            client.compile(modest())
    assert [outcome.reason for outcome in outcomes] == ["OK", "OK", "RATE_LIMITED", "RATE_LIMITED"]
    assert all(3000 < refusal.retry_after <= 3600 for refusal in (*outcomes[2:], caught.value))
    assert isinstance(caught.value, ResourceExhaustedError)


def test_store_that_never_answers_leaves_the_local_limit_and_one_log_line():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"valkey://:zq7@127.0.0.1:{silent.getsockname()[1]}"
        with Server("--rate-limit", "3/hour", "--rate-limit-url", url) as server:
            assert [over_grpc(server).reason for _ in range(4)] == ["OK", "OK", "OK", "RATE_LIMITED"]
            assert server.stop() == 0
    assert len(server.events("rate_limit_store_down")) == 1
    assert "zq7" not in "".join(server.lines)
