import asyncio
import queue
import socket
from contextlib import ExitStack, closing

import grpc
import pytest

from tests.credentials import Authority, tls_flags
from tests.requests import request, source
from tests.service.calls import PATIENCE, staged
from tests.service.transports import ROUTE, WITH_HTTP, connect, exchange, over_grpc, over_http
from trusted_context_server.service.admission import Admission, Overloaded
from trusted_context_server.service.compute import Lanes, Sender
from trusted_context_server.service.transports.grpc_uploads import Uploads

LARGE = source(content="word " * 60_000)


@pytest.fixture(scope="module")
def busy():
    limits = ("--max-pending-calls", 4, "--max-pending-bytes", 2_000_000, "--http-idle-timeout", 2)
    with staged(*WITH_HTTP, *limits) as wire:
        yield wire


def test_small_call_is_answered_while_a_large_one_runs_and_its_caller_fills_the_queue(busy, gate):
    running, finished = busy.hold(gate, LARGE), queue.SimpleQueue()
    waiting = [busy.start(request(LARGE)) for _ in range(4)]
    for call in waiting:
        call.add_done_callback(finished.put)
    assert finished.get(timeout=PATIENCE).code() == grpc.StatusCode.UNAVAILABLE
    assert busy.serves()
    assert finished.get(timeout=PATIENCE).code() == grpc.StatusCode.UNAVAILABLE
    assert over_http(busy.server).reason == "OK" and not running.done()
    gate.touch()
    assert sorted(call.code().name for call in (running, *waiting)) == ["OK"] * 3 + ["UNAVAILABLE"] * 2


def test_http_upload_reserves_its_length_before_it_is_read_and_gives_way_to_a_small_call(busy):
    head = f"POST {ROUTE} HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 1000000\r\n\r\n".encode()
    with ExitStack() as stack:
        uploads, answers = [], []
        for _ in range(3):
            uploads.append(upload := stack.enter_context(raw(busy)))
            upload.sendall(head)
            answers.append(upload.recv(99).split()[1])
        assert answers == [b"100", b"100", b"503"]
        assert over_grpc(busy.server).reason == "OK"
        assert uploads[1].recv(99).split()[1] == b"503"
        assert exchange(busy.server, "GET", "/readyz")[0].status == 200


def raw(wire):
    host, _, port = wire.server.listening["http_address"].rpartition(":")
    return socket.create_connection((host, int(port)), PATIENCE)


def test_silent_http_connections_are_closed_and_one_with_a_call_in_progress_is_not(busy):
    with closing(connect(busy.server)) as calling, closing(connect(busy.server)) as idle:
        calling.request("POST", ROUTE, b"{", {"Content-Length": "2"})
        idle.request("GET", "/healthz")
        idle.getresponse().read()
        with raw(busy) as silent, raw(busy) as half:
            half.sendall(b"POST / HTTP/1.1\r\nHo")
            assert [connection.recv(9) for connection in (silent, half, idle.sock)] == [b""] * 3
        calling.send(b"}")
        assert calling.getresponse().status == 400


def test_a_tls_handshake_that_stalls_is_closed(tmp_path):
    flags = tls_flags(Authority(tmp_path).issue(), mutual=False)
    with staged(*WITH_HTTP, *flags, "--http-idle-timeout", 1) as wire, raw(wire) as silent, raw(wire) as half:
        half.sendall(b"\x16\x03\x01")
        assert [connection.recv(9) for connection in (silent, half)] == [b""] * 2


@pytest.mark.parametrize("other", [Sender("b", "1"), Sender("a", "2")], ids=["caller", "connection"])
def test_lone_caller_fills_the_queue_and_then_shares_it_with_another(other):
    async def scenario():
        admission, done = Admission(6, 10**6), asyncio.Event()

        async def call(sender):
            async with admission.place(sender) as place:
                admission.enqueue(place, 10)
                await done.wait()

        calls = [asyncio.create_task(call(sender)) for sender in [Sender("a", "1")] * 7 + [other] * 6]
        await asyncio.sleep(0.01)
        done.set()
        return [outcome is None for outcome in await asyncio.gather(*calls, return_exceptions=True)]

    assert asyncio.run(scenario()) == [True] * 3 + [False] * 4 + [True] * 3 + [False] * 3


def test_lane_serves_callers_in_rotation():
    async def scenario():
        lanes, order = Lanes(), []
        await asyncio.gather(
            *(lanes.run(lambda _, n=name: order.append(n), 1, Sender(name, ""), 1e18, lambda: None) for name in "aaabb")
        )
        return "".join(order)

    assert asyncio.run(scenario()) == "ababa"


def test_grpc_uploads_are_read_a_few_at_a_time_and_slow_ones_end_only_when_memory_is_short():
    async def scenario():
        memory, begun = [0], asyncio.Queue()
        uploads = Uploads(0, lambda: memory[0])

        async def stall():
            async with uploads.reading():
                begun.put_nowait(None)
                await asyncio.Event().wait()

        calls = [asyncio.create_task(stall()) for _ in range(6)]
        await asyncio.sleep(0)
        assert begun.qsize() == 2
        for _ in calls:
            await begun.get()
        assert not any(call.done() for call in calls)
        memory[0] = 2**30
        ended, _ = await asyncio.wait(calls, timeout=PATIENCE, return_when=asyncio.FIRST_COMPLETED)
        assert [type(call.exception()) for call in ended] == [Overloaded] * 3 and calls[0] not in ended

    asyncio.run(scenario())
