"""Two replicas and a real Valkey."""

import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.integration.programs import program
from tests.servers import Server
from tests.service.transports import eventually, over_grpc

LIMIT = 10
CALLERS = 400


class Store:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._folder = folder

    def start(self):
        command = [program("valkey-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, cwd=self._folder, stdout=subprocess.PIPE, text=True)
        assert any("Ready to accept" in line for line in self.process.stdout)

    def stop(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def store(tmp_path):
    running = Store(tmp_path)
    running.start()
    yield running
    running.process.kill()
    running.process.wait()


@pytest.fixture
def replicas(store, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text("".join(f'[callers."spiffe://test/{number}"]\n' for number in range(CALLERS)))
    flags = ("--policy", policy, "--trusted-proxies", "127.0.0.1", "--rate-limit", f"{LIMIT}/hour")
    flags += ("--rate-limit-url", f"redis://127.0.0.1:{store.port}")
    with Server(*flags) as first, Server(*flags) as second:
        yield first, second


def call(replica, caller):
    return over_grpc(replica, headers=[("x-forwarded-client-cert", f"URI=spiffe://test/{caller}")])


def allowed(replicas, caller):
    """Of twice as many calls as the replicas would allow if each counted alone."""
    return [call(replica, caller).reason for replica in replicas * 2 * LIMIT].count("OK")


@contextmanager
def load(replicas):
    """Calls by many callers, each of whom stays within the limit. Gives their outcomes so far."""
    done, reasons = threading.Event(), []

    def run(replica):
        for caller in list(range(10, CALLERS)) * (LIMIT // 2):
            if done.wait(0.02):
                return
            reasons.append(call(replica, caller).reason)

    with ThreadPoolExecutor(2) as pool:
        threads = [pool.submit(run, replica) for replica in replicas]
        try:
            yield reasons
        finally:
            done.set()
    for thread in threads:
        thread.result()


def test_replicas_share_one_limit_for_each_caller(replicas):
    assert allowed(replicas, 0) == allowed(replicas, 1) == LIMIT
    refused = call(replicas[0], 0)
    assert refused.reason == "RATE_LIMITED" and 3000 < refused.retry_after <= 3600


@pytest.mark.parametrize("fault", ["stops", "hangs"])
def test_calls_go_on_while_the_store_is_away_and_share_the_limit_again_after(replicas, store, fault):
    with load(replicas) as reasons:
        assert eventually(lambda: len(reasons) > 10)
        store.stop() if fault == "stops" else store.process.send_signal(signal.SIGSTOP)
        for replica in replicas:
            replica.wait_for("rate_limit_store_down")
        assert allowed(replicas, 0) == 2 * LIMIT
        store.start() if fault == "stops" else store.process.send_signal(signal.SIGCONT)
        for replica in replicas:
            replica.wait_for("rate_limit_store_up")
        assert allowed(replicas, 1) == LIMIT
    assert set(reasons) == {"OK"}
    assert [len(replica.events("rate_limit_store_down")) for replica in replicas] == [1, 1]
