import json

import pytest

from trusted_context import InvalidArgumentError
from trusted_context.v1.compiler_pb2 import CheckCallsRequest, CompileRequest
from trusted_context_server import Compiler, Limits
from trusted_context_server.codec.json_size import TooManyValues, limit_values
from trusted_context_server.codec.request_json import message_from_json, request_from_json
from trusted_context_server.codec.wire import parse_request
from trusted_context_server.core.errors import InvalidRequest
from trusted_context_server.core.model import never_stop
from trusted_context_server.core.scanning.json_outline import mark_limit


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("item", ['"a":0', '"a":{}', '"a":[[[]]]'])
def test_flood_of_values_is_refused_with_the_limit(item, encoding):
    text = '{"task":"• \\" \\\\",' + ",".join([item] * 200_000) + "}"
    with pytest.raises(TooManyValues, match=r"limit of \d+ JSON strings, commas, colons and brackets"):
        request_from_json(text.encode(encoding), Limits())


@pytest.mark.parametrize("count", [10_000, 15_000])
def test_as_many_sources_as_the_limit_allows_may_each_have_every_field(count):
    times = dict.fromkeys(("retrievedAt", "validFrom", "validUntil"), "2026-01-01T00:00:00Z")
    names = dict.fromkeys(("id", "kind", "content", "documentId", "version", "tenant"), "1")
    source = times | names | {"trust": "user", "priority": 1, "required": True, "riskScore": 0}
    body = json.dumps({"sources": [source] * count}, separators=(",", ":")).encode()
    assert len(request_from_json(body, Limits(max_sources=count)).sources) == count


def test_refusal_for_marks_names_the_setting_that_lifts_it():
    messages = json.dumps([{"role": "user", "content": "Go.", "x": [0] * 600_000}])
    turn = CompileRequest(
        conversation={"format": "FORMAT_OPENAI_CHAT", "messages_json": messages}, max_tokens=2_000_000
    )
    with pytest.raises(InvalidArgumentError, match="a max_messages above 10000 raises it"):
        Compiler().compile(turn)
    with pytest.raises(TooManyValues, match="a max_messages above 10000 raises it"):
        limit_values(messages.encode(), Limits(), never_stop)
    assert mark_limit(0, Limits(max_messages=10_001)) > mark_limit(0, Limits()) == mark_limit(0, Limits(max_messages=1))
    limit_values(messages.encode(), Limits(max_messages=20_000), never_stop)


def test_json_inside_a_string_does_not_count():
    content = json.dumps([{"a": ["\\"]}] * 150_000)
    assert request_from_json(json.dumps({"task": content}).encode(), Limits()).task == content


def test_reading_stops_after_a_thousand_faults():
    with pytest.raises(InvalidRequest, match="and 999 more"):
        request_from_json(b"{" + b",".join([b'"a":0'] * 5000) + b"}", Limits())


@pytest.mark.parametrize(("kind", "field"), [(CompileRequest, "known_values"), (CheckCallsRequest, "placeholders")])
def test_map_has_a_limit_in_both_readers(kind, field):
    members = {field: {f"[EMAIL_{n:012}]": "a" for n in range(100_001)}}
    with pytest.raises(TooManyValues, match=f"100000 entries in {field}"):
        message_from_json(kind, json.dumps(members).encode(), Limits())
    with pytest.raises(TooManyValues, match=f"100000 entries in {field}"):
        parse_request(kind, kind(**members).SerializeToString(), Limits(), never_stop)
