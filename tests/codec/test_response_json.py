import json

from google.protobuf import json_format

from tests.requests import request, source
from trusted_context import CompileResponse
from trusted_context_server.codec.response_json import response_to_json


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
