"""Grows each field of both RPCs, and each shape of text, tenfold. Work is counted in calls and bytes, never timed."""

import json
import sys
import tracemalloc
from contextlib import suppress
from random import Random
from typing import NamedTuple

import pytest

from tests.core.conversation.providers import ANTHROPIC, CHAT, raw_turn
from tests.core.tools.calls import POLICY, call, result, story
from tests.requests import request, source
from trusted_context import TrustedContextError
from trusted_context.v1 import compiler_pb2 as pb
from trusted_context_server.core.conversation.writing.thinking import DIGEST_LENGTH
from trusted_context_server.core.relevance import pieces
from trusted_context_server.core.scanning import json_outline
from trusted_context_server.core.tools.results import documents

MOST_GROWTH = 14
"""For ten times the input. A square would give a hundred."""
MOST_UNCHECKED_CALLS = 12_000


class Work(NamedTuple):
    calls: int
    unchecked: int
    """The most calls between two checks of the deadline."""
    peak: int


def run(compiler, message, **options):
    with suppress(TrustedContextError):
        (compiler.compile if isinstance(message, pb.CompileRequest) else compiler.check_calls)(message, **options)


def work(compiler, message):
    calls = checked = unchecked = 0

    def count(frame, event, _):
        nonlocal calls
        calls += event.endswith("call")

    def check():
        nonlocal checked, unchecked
        checked, unchecked = calls, max(unchecked, calls - checked)

    tracemalloc.start()
    sys.setprofile(count)
    try:
        run(compiler, message, check=check)
    finally:
        sys.setprofile(None)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    check()
    return Work(calls, unchecked, peak)


def assert_linear(compiler, make, size):
    run(compiler, make(size))  # Patterns and tables are made on first use.
    small, large = work(compiler, make(size)), work(compiler, make(10 * size))
    assert large.calls <= MOST_GROWTH * small.calls
    assert large.peak <= MOST_GROWTH * small.peak
    assert large.unchecked <= MOST_UNCHECKED_CALLS


@pytest.fixture(scope="module")
def uncached(with_policy):
    """Its cap on a text is low, so that a text is cut at both sizes."""
    return with_policy(f"max_source_tokens = 100\n{POLICY}", cache_entries=0)


def growing_fields(descriptor, path=()):
    """The path of each string, list and map."""
    for field in descriptor.fields:
        if field.is_repeated or field.type == field.TYPE_STRING:
            yield (*path, field.name)
        if field.message_type and not field.message_type.GetOptions().map_entry:
            yield from growing_fields(field.message_type, (*path, field.name))


def ordinary_check():
    note = source(content="Write to bo@example.com.", document_id="d", version=1, tenant="t")
    turn = story("Mail ann@example.com.", result("inbox", [{"id": "file-1"}]), sources=[note], tenant="t")
    turn.tool_names.append("other")
    turn.conversation.context_digests.append("0" * DIGEST_LENGTH)
    turn.known_values["Ann Lee"] = "PERSON"
    mail = call("mail", {"to": "eve@example.org", "body": "See example.net"})
    return pb.CheckCallsRequest(turn=turn, calls=[mail], approved=[mail], placeholders={"[EMAIL_0]": "a@b.example"})


def grown(path, size):
    random, message = Random(size), ordinary_check()
    holder = message
    for name in path[:-1]:
        holder = getattr(holder, name)
        holder = holder if hasattr(holder, "DESCRIPTOR") else holder[0]
    name, value = path[-1], getattr(holder, path[-1])
    words = [random.randbytes(DIGEST_LENGTH).hex()[:DIGEST_LENGTH] for _ in range(size)]
    if name == "messages_json":
        holder.messages_json = json.dumps([{"role": "user", "content": w} for w in words] + json.loads(value))
    elif name == "tools_json":
        tools = [{"type": "function", "function": {"name": word}} for word in words]
        holder.tools_json = json.dumps(tools + json.loads(value))
    elif name == "arguments_json":
        holder.arguments_json = json.dumps({"to": [f"{word}@example.org" for word in words]})
    elif isinstance(value, str):
        setattr(holder, name, value + " ".join(word[:4] for word in words))
    elif hasattr(value, "keys"):
        value.update(dict.fromkeys(words, "PERSON"))
    elif isinstance(value[0], str):
        value.extend(words)
    else:
        for word in words:
            value.append(value[0])
            value[-1].id = word
    return message


def test_the_request_that_is_grown_is_accepted(uncached):
    assert uncached.compile(ordinary_check().turn).context
    assert uncached.check_calls(ordinary_check()).rulings[0].origins


@pytest.mark.parametrize("path", list(growing_fields(pb.CompileRequest.DESCRIPTOR)), ids=".".join)
def test_compile_is_linear_in_each_field(uncached, path):
    assert_linear(uncached, lambda size: grown(("turn", *path), size).turn, 10)


@pytest.mark.parametrize("path", list(growing_fields(pb.CheckCallsRequest.DESCRIPTOR)), ids=".".join)
def test_a_check_is_linear_in_each_field(uncached, path):
    assert_linear(uncached, lambda size: grown(path, size), 10)


def array(item):
    return lambda size: f"[{','.join([item] * size)}]"


SHAPES = {
    "arrays": array("[]"),
    "nests": lambda size: array("[" * 20 + "]" * 20)(size // 20),
    "objects": array("{}"),
    "numbers": array("1.5"),
    "strings": array('"a"'),
    "keys": lambda size: json.dumps({f"k{number}": "v" for number in range(size)}),
    "one key": lambda size: "{" + ",".join(['"a":0'] * size) + "}",
    "escapes": lambda size: json.dumps(['é\n"' * size]),
    "space": lambda size: "[" + " \n" * size + "]",
}


def with_json(message, field, text):
    """The text takes the place of the string "HERE"."""
    setattr(message.conversation, field, getattr(message.conversation, field).replace('"HERE"', text))
    return message


def checking(turn, arguments):
    return pb.CheckCallsRequest(turn=turn, calls=[call("edit", arguments)])


PLACES = {
    "source": lambda text: request(source(content=text), max_tokens=200),
    "relevant source": lambda text: request(source(content=text), max_tokens=200, query="total"),
    "result": lambda text: story("Go.", result("fetch", text)),
    "unknown field": lambda text: with_json(
        raw_turn(CHAT, [{"role": "user", "content": "Go.", "x": "HERE"}]), "messages_json", text
    ),
    "unknown block": lambda text: with_json(
        raw_turn(ANTHROPIC, [{"role": "user", "content": [{"type": "new", "x": "HERE"}]}]), "messages_json", text
    ),
    "tools": lambda text: with_json(
        story("Go.", tools=[{"type": "function", "function": {"name": "f", "parameters": {"x": "HERE"}}}]),
        "tools_json",
        text,
    ),
    "arguments": lambda text: checking(story("Go."), f'{{"file":{text}}}'),
    "declared fields": lambda text: checking(story("Go.", result("inbox", text)), {"file": "file-1"}),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("shape", SHAPES)
def test_work_is_linear_in_each_json_shape(uncached, shape, place):
    assert_linear(uncached, lambda size: PLACES[place](SHAPES[shape](size)), 200)


@pytest.mark.parametrize("line", ["# a\n\n", "```\n", "a|b\n-|-\n\n", "def f():\n", "@@ -1 +1 @@\n", "<p>a", "A. "])
def test_keeping_what_is_relevant_is_linear_in_each_kind_of_line(uncached, line):
    assert_linear(uncached, lambda size: PLACES["relevant source"](line * size), 300)


@pytest.mark.parametrize("place", ["source", "relevant source", "result", "declared fields"])
def test_each_further_byte_of_nested_arrays_takes_at_most_ten_of_memory(uncached, monkeypatch, place):
    for module in (json_outline, documents):
        monkeypatch.setattr(module, "CHUNK", 2048)
    monkeypatch.setattr(pieces, "MOST_PIECES", 200)
    small, large = (PLACES[place](SHAPES["nests"](size)) for size in (6000, 60_000))
    run(uncached, small)
    assert work(uncached, large).peak - work(uncached, small).peak <= 10 * (large.ByteSize() - small.ByteSize())
