import json

import pytest
from google.protobuf import json_format

from tests.requests import request, source
from trusted_context import CompileResponse
from trusted_context.v1.compiler_pb2 import CheckCallsResponse
from trusted_context_server.codec.response_json import response_to_json
from trusted_context_server.codec.wire import is_map


def test_json_reads_back_as_the_response_and_holds_no_terminal_controls(compiler):
    response = compiler.compile(request(source(content="\x1b[2J \x9b2J \u202e \x7f 漢字 😀")))
    text = response_to_json(response)
    assert json_format.Parse(text, CompileResponse()) == response
    assert "漢字 😀" in text
    assert not set(text) & set("\x1b\x9b\u202e\x7f")


def test_defaults_are_written_and_maps_are_sorted():
    response = CompileResponse(manifest={"task_redactions": dict.fromkeys("HGFEDCBA", 1)})
    written = json.loads(response_to_json(response))
    assert written["tokenCount"] == 0
    assert "".join(written["manifest"]["taskRedactions"]) == "ABCDEFGH"


def filled(message, stride):
    """Sets one field in so many, at each depth, to a value that JSON could spell in several ways."""
    message.SetInParent()
    for field in list(message.DESCRIPTOR.fields)[::stride]:
        target = getattr(message, field.name)
        value = {field.TYPE_STRING: 'é"\n', field.TYPE_BYTES: b"\xff", field.TYPE_DOUBLE: float("inf")}.get(
            field.type, 1
        )
        if is_map(field.message_type):
            target["key"] = type(target["key"])(1)
        elif field.message_type:
            filled(target.add() if field.is_repeated else target, stride)
        elif field.is_repeated:
            target.append(value)
        else:
            setattr(message, field.name, value)
    return message


@pytest.mark.parametrize("stride", [1, 2, -1, -2, -3, 99])
@pytest.mark.parametrize("kind", [CompileResponse, CheckCallsResponse])
def test_every_field_is_written_as_protobuf_writes_it(kind, stride):
    response = filled(kind(), stride)
    expected = json_format.MessageToJson(response, always_print_fields_with_no_presence=True, ensure_ascii=False)
    assert response_to_json(response) == expected


@pytest.mark.parametrize(
    "fields",
    [
        {"manifest": {"entries": [{}] * 50}},
        {"manifest": {"messages": [{"kept": [{}] * 50}]}},
        {"placeholders": {str(number): "" for number in range(50_000)}},
        {"context": "a" * 4_000_000},
    ],
    ids=["entries", "nested", "map", "text"],
)
def test_writing_looks_at_the_deadline_as_it_goes(fields):
    looks = []
    response_to_json(CompileResponse(**fields), None, lambda: looks.append(1))
    assert len(looks) >= 50
