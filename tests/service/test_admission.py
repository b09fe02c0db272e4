import queue

import grpc

from tests.requests import request, source
from tests.service.calls import PATIENCE


def outcomes(wire, last):
    """Makes a call, and gives the statuses that the log has for the `last` calls, which end with that one."""
    marked = request(source(), max_tokens=1000 + len(wire.server.lines))
    wire.compile(marked)
    count = 1
    while wire.server.wait_for("compile", count).get("max_tokens") != marked.max_tokens:
        count += 1
    return [event["status"] for event in wire.server.events("compile")[count - last : count]]


def fill(wire, gate):
    """Holds one call and sends two more at a queue with room for one. Gives the admitted calls and the refused one."""
    running, finished = wire.hold(gate), queue.SimpleQueue()
    others = [wire.start(request(source())) for _ in range(2)]
    for call in others:
        call.add_done_callback(finished.put)
    refused = finished.get(timeout=PATIENCE)
    return [running, *(call for call in others if call is not refused)], refused


def test_full_queue_refuses_calls_but_answers_health_and_finishes_what_it_admitted(small, gate):
    admitted, _ = fill(small, gate)
    refused = small.refusal(request(source()))
    assert (refused.code, refused.reason) == ("UNAVAILABLE", "OVERLOADED")
    assert small.status() == "SERVING"
    assert not any(call.done() for call in admitted)
    gate.touch()
    assert [call.code() for call in admitted] == [grpc.StatusCode.OK] * 2
    assert small.serves()


def test_queue_is_bounded_in_bytes_too(small, gate):
    large = source(content="word " * 12_000)
    running = small.hold(gate, large)
    assert small.refusal(request(large)).reason == "OVERLOADED"
    gate.touch()
    assert running.result().context == small.compile(request(source("held", str(gate), kind="hold"), large)).context


def test_cancel_stops_the_work_and_the_next_call_is_served(small, gate):
    earlier = len(small.server.events("interrupted"))
    small.hold(gate).cancel()
    assert outcomes(small, 2) == ["CANCELLED", "OK"]
    assert len(small.server.events("interrupted")) == earlier + 1


def test_passed_deadline_stops_the_work_and_the_next_call_is_served(small, gate):
    earlier = len(small.server.events("interrupted"))
    assert small.hold(gate, timeout=1).code() == grpc.StatusCode.DEADLINE_EXCEEDED
    assert outcomes(small, 2) == ["DEADLINE_EXCEEDED", "OK"]
    assert len(small.server.events("interrupted")) == earlier + 1


def test_call_whose_deadline_passes_in_the_queue_is_never_compiled(small, gate):
    running = small.hold(gate)
    held, logged = len(small.server.events("held")), len(small.server.events("compile"))
    waiting = small.start(request(source("held", str(gate), kind="hold")), timeout=0.5)
    assert waiting.code() == grpc.StatusCode.DEADLINE_EXCEEDED
    assert small.server.wait_for("compile", logged + 1)["status"] == "DEADLINE_EXCEEDED"
    gate.touch()
    running.result()
    assert outcomes(small, 3) == ["DEADLINE_EXCEEDED", "OK", "OK"]
    assert len(small.server.events("held")) == held


def test_stalled_uploads_block_nothing(small):
    with small.stalled_uploads(32) as uploads:
        assert small.serves()
        assert small.status() == "SERVING"
        assert not any(call.done() for call in uploads)
