import asyncio
import json
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import IncompleteRead
from pathlib import Path

import grpc
import pytest

from tests.credentials import Authority, tls_flags
from tests.requests import request
from tests.service.calls import METHOD, PATIENCE, staged
from tests.service.transports import ROUTE, WITH_HTTP, as_json, connect, eventually, over_grpc, over_http
from trusted_context import CompileResponse, Tls, build_conversation
from trusted_context_server.service.admission import Admission, Overloaded
from trusted_context_server.service.answers import Answers
from trusted_context_server.service.compute import Sender

IMAGE = "data:image/png;base64," + "A" * 12_000_000
LARGE = request(
    task="",
    conversation=build_conversation(
        "openai_chat", [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": IMAGE}}]}]
    ),
)
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only there are stalled connections ended")


def unread_http(stack, wire):
    """Returns when the answer has begun. Gives a function that reads it, or says that it was cut off."""
    answer = begun(stack, wire)

    def whole():
        try:
            return IMAGE in json.loads(answer.read())["context"]
        except (IncompleteRead, OSError):
            return False

    return whole


def begun(stack, wire, tls=None):
    connection = stack.enter_context(closing(connect(wire.server, tls)))
    connection.connect()
    connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 17)
    connection.request("POST", ROUTE, as_json(LARGE))
    return connection.getresponse()


def unread_grpc(stack, wire):
    """The peer is alive and takes all that TCP brings, but never widens the stream's window."""
    options = {"use_local_subchannel_pool": 1, "http2.bdp_probe": 0, "max_receive_message_length": -1}
    channel = grpc.insecure_channel(wire.server.address, [(f"grpc.{name}", value) for name, value in options.items()])
    call = stack.enter_context(channel).unary_stream(METHOD)(LARGE.SerializeToString())
    call.initial_metadata()

    def whole():
        try:
            return IMAGE in CompileResponse.FromString(next(call)).context
        except grpc.RpcError as error:
            assert error.code() == grpc.StatusCode.UNAVAILABLE
            return False

    return whole


@on_linux
@pytest.mark.parametrize("unread", [unread_http, unread_grpc])
def test_stalled_reader_gives_way_to_an_answer_that_waits_and_a_slow_one_does_not(unread):
    hurry = threading.Event()

    def read_slowly(answer):
        body = b""
        while not hurry.wait(0.2):
            body += answer.read(1 << 15)
        return json.loads(body + answer.read())["context"]

    with staged(*WITH_HTTP) as wire, ThreadPoolExecutor() as pool, ExitStack() as stack:
        stack.callback(hurry.set)
        slow = pool.submit(read_slowly, begun(stack, wire))
        stalled = unread(stack, wire)
        assert over_grpc(wire.server).reason == over_http(wire.server).reason == "OK"
        assert not wire.server.events("answers_unread")
        assert IMAGE in wire.compile(LARGE).context
        assert wire.server.wait_for("answers_unread")["connections"] == 1
        hurry.set()
        assert IMAGE in slow.result() and not stalled()


@on_linux
@pytest.mark.parametrize("secure", [False, True], ids=["plain", "tls"])
def test_http_connection_that_takes_nothing_of_its_answer_is_closed(secure, tmp_path):
    authority = Authority(tmp_path)
    flags, tls = (tls_flags(authority.issue(), mutual=False), Tls(ca=authority.ca)) if secure else ((), None)
    with staged(*WITH_HTTP, *flags, "--http-idle-timeout", 2) as wire, ExitStack() as stack:
        answer = begun(stack, wire, tls)
        port = int(wire.server.listening["http_address"].rpartition(":")[2])
        assert established(port) and eventually(lambda: not established(port))
        with pytest.raises((IncompleteRead, OSError)):
            answer.read()


def established(port):
    rows = [line.split() for line in Path("/proc/net/tcp").read_text("ascii").splitlines()]
    return any(row[1].endswith(f":{port:04X}") and row[3] == "01" for row in rows)


def test_callers_unread_answers_hold_back_only_its_own_of_that_size_until_they_are_read():
    async def scenario():
        answers, read, waited, sent = Answers(64_000_000), asyncio.Event(), [], []

        async def send(name, caller, size):
            await answers.hold(caller, size, lambda: None, lambda: waited.append(name))
            sent.append(name)
            await read.wait()

        calls = [("a", 15_000_000)] * 3 + [("b", 10**9), ("c", 15_000_000), ("a", 1_000_000), ("c", 10)]
        tasks = [asyncio.create_task(send(number, *call)) for number, call in enumerate(calls)]
        await asyncio.sleep(0.05)
        assert (sent, waited) == ([0, 1, 3, 5, 6], [2, 4])
        read.set()
        await asyncio.wait_for(asyncio.gather(*tasks), PATIENCE)

    asyncio.run(scenario())


@pytest.mark.parametrize("waits", [False, True])
def test_call_whose_work_has_begun_is_displaced_only_when_its_answer_waits(waits):
    async def scenario():
        admission, done = Admission(10, 1_000_000), asyncio.Event()

        async def call(caller, size):
            async with admission.place(Sender(caller, "")) as place:
                admission.enqueue(place, size)
                place.keep()
                if waits and caller == "a":
                    admission.requeue(place, 1)
                await done.wait()

        calls = [asyncio.create_task(call(*each)) for each in [("a", 490_000), ("a", 490_000), ("b", 50_000)]]
        await asyncio.sleep(0.01)
        done.set()
        return [isinstance(end, Overloaded) for end in await asyncio.gather(*calls, return_exceptions=True)]

    assert asyncio.run(scenario()) == [False, waits, not waits]


def test_admitted_calls_are_not_refused_for_waiting_with_answers_of_their_own_size():
    async def scenario():
        admission, sender = Admission(10, 1_000_000), Sender("a", "")
        async with admission.place(sender) as first, admission.place(sender) as second:
            for place in (first, second):
                admission.enqueue(place, 450_000)
                place.keep()
            for place in (first, second):
                admission.requeue(place, 450_000)
            return first.size + second.size

    assert asyncio.run(scenario()) == 900_000
