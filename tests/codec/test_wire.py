import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.requests import request, source
from trusted_context import CompileRequest
from trusted_context.v1.compiler_pb2 import CheckCallsRequest
from trusted_context_server import Limits
from trusted_context_server.codec.wire import parse_request
from trusted_context_server.core.errors import MalformedRequest, Refusal, TooManyCalls, TooManyMessages, TooManySources
from trusted_context_server.core.model import never_stop

EMPTY_SOURCES = b"\x1a\x00" * 600_000


def parse(body):
    return parse_request(CompileRequest, body, Limits(max_sources=3), never_stop)


def test_large_request_at_the_source_limit_is_parsed():
    message = request(*(source(name, "\x1a\x00" * 200_000) for name in "abc"), max_tokens=-1)
    assert parse(message.SerializeToString()) == message


@pytest.mark.parametrize("lead", [b"", b"\x79" + b"\xff" * 8, b"\x7d" + b"\xff" * 4], ids=["", "fixed64", "fixed32"])
def test_flood_of_sources_is_refused_before_it_is_parsed(lead):
    with pytest.raises(TooManySources):
        parse(lead + EMPTY_SOURCES)


def test_flood_that_would_take_over_20_mib_is_refused_before_it_is_parsed():
    with pytest.raises(TooManySources):
        parse(b"\x1a\x00" * 132_000)


@pytest.mark.parametrize("lead", [b"\x12\x00" * 1000, b"\x7b\x7c"], ids=["repeated task", "group"])
def test_flood_of_sources_that_cannot_be_counted_is_not_parsed(lead):
    with pytest.raises(MalformedRequest):
        parse(lead + EMPTY_SOURCES)


def test_large_request_with_more_tool_names_than_sources_is_parsed():
    message = request(source(content="a" * 2**20), tool_names=[f"tool{n}" for n in range(1000)])
    assert parse(message.SerializeToString()) == message


def test_context_digests_are_not_held_to_the_limit_on_messages():
    message = CompileRequest(conversation={"context_digests": ["a" * 64] * 10_000})
    assert parse_request(CompileRequest, message.SerializeToString(), Limits(max_messages=5), never_stop) == message


def test_large_nested_request_with_full_lists_and_a_long_map_is_parsed():
    turn = request(*(source(name, "a" * 2**19) for name in "abc"), tool_names=["a"] * 500)
    names = {f"[EMAIL_{n:012}]": "a@b.co" for n in range(2000)}
    message = CheckCallsRequest(turn=turn, calls=[{}] * 500, placeholders=names)
    limits = Limits(max_sources=3, max_messages=500)
    assert parse_request(CheckCallsRequest, message.SerializeToString(), limits, never_stop) == message


@pytest.mark.parametrize(
    ("body", "refusal"),
    [
        (b"\x0a\x80\x9f\x49" + EMPTY_SOURCES, TooManySources),
        (b"\x0a\x02\x1a\x00" * 100 + b"\x32\x80\x9f\x49" + EMPTY_SOURCES, TooManySources),
        (b"\x0a\x80\x9f\x49" + b"\x52\x00" * 600_000, TooManyMessages),
        (b"\x1a\x00" * 600_000, TooManyCalls),
        (b"\x2a\x00" * 600_000, TooManyMessages),
        (b"\x22\x00" * 600_000, MalformedRequest),
        (b"\x0a\x00" * 600_000, MalformedRequest),
    ],
    ids=["sources", "sources in many turns", "tool names", "calls", "approved", "empty map entries", "turns"],
)
def test_flood_in_a_nested_request_is_refused_after_bounded_work(body, refusal):
    steps = []
    with pytest.raises(refusal):
        parse_request(
            CheckCallsRequest, body, Limits(max_sources=3, max_messages=50, max_calls=50), lambda: steps.append(1)
        )
    assert len(steps) < 500


@given(st.integers(0, 120), st.binary(max_size=6), st.integers(0, 3))
def test_damaged_request_is_compiled_or_refused(compiler, position, inserted, removed):
    body = request(source(version=1, risk_score=0.5)).SerializeToString()
    try:
        message = parse(body[:position] + inserted + body[position + removed :])
        response = compiler.run(message, 0, never_stop)
    except Refusal as refusal:
        assert refusal.reason != "INTERNAL"
    else:
        assert len(response.manifest.entries) == len(message.sources)
