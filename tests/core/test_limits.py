import json
import re
from random import Random

import pytest

from fuzz import outline as outline_fuzzer
from tests.core.conversation.providers import CHAT, RESPONSES, raw_turn, turn
from tests.core.tools.calls import POLICY, call, outcome, result, rule, story
from tests.inputs.dialogue import Say, Use, tool
from tests.requests import request, source
from trusted_context import InvalidArgumentError, ResourceExhaustedError
from trusted_context.v1 import compiler_pb2 as pb
from trusted_context_server import Compiler, Limits
from trusted_context_server.core import validate
from trusted_context_server.core.conversation.writing.thinking import DIGEST_LENGTH
from trusted_context_server.core.model import never_stop
from trusted_context_server.core.scanning.json_outline import has_more_marks, mark_limit
from trusted_context_server.core.tools import restoring
from trusted_context_server.core.tools.check import MOST_APPROVED_VALUES, MOST_VALUES


def with_digests(count):
    turn = story("Go.")
    turn.conversation.context_digests.extend(["0" * DIGEST_LENGTH] * count)
    return turn


def check(**fields):
    return pb.CheckCallsRequest(turn=request(), **fields)


FIELDS = {
    "tenant": (validate.LONGEST_TENANT, lambda n: request(tenant="t" * n)),
    "placeholder_key": (validate.LONGEST_KEY, lambda n: request(placeholder_key="k" * n)),
    "sources[0].tenant": (validate.LONGEST_TENANT, lambda n: request(source(tenant="t" * n))),
    "sources[0].document_id": (validate.LONGEST_DOCUMENT_ID, lambda n: request(source(document_id="d" * n))),
    "conversation.context_digests": (validate.MOST_DIGESTS, with_digests),
    "placeholders": (validate.MOST_PLACEHOLDERS, lambda n: check(placeholders=dict.fromkeys(map(str, range(n)), "v"))),
    "calls[0].id": (validate.LONGEST_CALL_FIELD, lambda n: check(calls=[call("f", {}, "i" * n)])),
    "approved[0].name": (validate.LONGEST_CALL_FIELD, lambda n: check(approved=[call("f" * n, {})])),
}


@pytest.mark.parametrize("field", FIELDS)
def test_a_field_is_accepted_at_its_limit_and_refused_past_it(compiler, field):
    limit, make = FIELDS[field]
    run = compiler.compile if isinstance(make(1), pb.CompileRequest) else compiler.check_calls
    run(make(limit))
    with pytest.raises(InvalidArgumentError) as refusal:
        run(make(limit + 1))
    assert f"{field}: must have at most {limit} " in str(refusal.value)


@pytest.mark.parametrize("item", [[[]], {"a": 0}, "ab", 0], ids=["arrays", "objects", "strings", "numbers"])
def test_json_that_is_parsed_whole_may_be_only_so_dense(with_policy, item):
    compiler, many, limit = with_policy(POLICY), [item] * 600_000, r"more than the limit of \d+ JSON strings, commas"
    with pytest.raises(InvalidArgumentError, match=f"messages_json: has {limit}"):
        compiler.compile(raw_turn(CHAT, [{"role": "user", "content": "Go.", "x": many}]))
    ruling = rule(compiler, story("Go."), "edit", {"file": many})
    assert outcome(ruling) == ("deny", "bad_arguments") and re.search(limit, ruling.detail)


@pytest.mark.parametrize("padding", [0, 1 << 20])
def test_the_limit_on_marks_is_exact_and_grows_with_the_size(padding):
    text = json.dumps({'a,:[{\\"': [["é"], {}, 0] * 9000, "": "," * padding}, ensure_ascii=False).encode()
    marks = 10 + 8 * 9000 - 1
    assert not has_more_marks(text, marks, never_stop) and has_more_marks(text, marks - 1, never_stop)
    assert mark_limit(padding, Limits()) == 400_000 + padding // 16


def test_a_flood_of_messages_is_refused_as_that(compiler):
    with pytest.raises(ResourceExhaustedError, match="max_messages"):
        compiler.compile(raw_turn(CHAT, [{"role": "user", "content": "Go."}] * 100_000))


def test_brackets_and_commas_in_strings_count_toward_no_limit(compiler):
    assert compiler.compile(story("Go.", result("fetch", [[]] * 500_000))).context


def test_the_most_messages_and_tools_pass_the_limit_on_marks_though_all_are_short(compiler):
    steps = [Say("user", "Go."), *[Use([("f", {"query": ""}, "ok")])] * 4999]
    tools = [tool(f"f{number}", CHAT) for number in range(10_000)]
    manifest = compiler.compile(turn(CHAT, steps, tools=tools, max_tokens=1_000_000)).manifest
    assert (len(manifest.messages), len(manifest.tools)) == (9999, 10_000)


@pytest.mark.parametrize("in_message", [False, True])
def test_tools_inside_a_namespace_count_toward_the_limit_on_tools(in_message):
    def with_tools(count):
        members = [tool(f"f{number}", RESPONSES) for number in range(count)]
        tools = [{"type": "namespace", "name": "n", "description": "", "tools": members}]
        added = [{"type": "additional_tools", "role": "developer", "tools": tools}] * in_message
        return turn(RESPONSES, [*added, {"role": "user", "content": "Go."}], tools=None if in_message else tools)

    compiler = Compiler(limits=Limits(max_messages=5))
    assert len(compiler.compile(with_tools(5)).manifest.tools) == 5
    with pytest.raises(ResourceExhaustedError, match="limit of 5 messages, tools"):
        compiler.compile(with_tools(6))


def test_approved_values_have_a_limit_of_their_own(with_policy):
    compiler, files = with_policy(POLICY), [f"file-{number}" for number in range(MOST_APPROVED_VALUES + 1)]
    approved = [call("edit", {"file": files[: MOST_VALUES + 1]})]
    assert outcome(rule(compiler, story("Go."), "edit", {"file": "file-7"}, approved=approved))[0] == "allow"
    with pytest.raises(ResourceExhaustedError, match=f"{MOST_APPROVED_VALUES} values to trace in its approvals"):
        rule(compiler, story("Go."), "edit", {"file": "file-7"}, approved=[call("edit", {"file": files})])


def test_placeholders_are_restored_among_many_strings(with_policy):
    compiler, message = with_policy(POLICY), story("Mail ann@example.com.")
    [placeholder] = compiler.compile(message).placeholders
    written = json.dumps({"to": placeholder, "urgent": ['"', placeholder, 1.50] * 400})
    assert rule(compiler, message, "mail", written).arguments_json == written.replace(placeholder, "ann@example.com")


@pytest.mark.parametrize(("last", "verdict"), [('"b":0', "allow"), ('"a":0', "confirm")])
def test_a_declared_field_of_a_large_result_vouches_unless_a_key_repeats(with_policy, last, verdict):
    content = f'[{{"a":{json.dumps([[]] * 30_000)},"id":"file-1",{last}}}]'
    turn = story("Go.", result("inbox", content))
    assert outcome(rule(with_policy(POLICY), turn, "edit", {"file": "file-1"}))[0] == verdict


def test_restoring_has_a_limit(with_policy, monkeypatch):
    compiler, turn = with_policy(POLICY), story("Mail ann@example.com.")
    [placeholder] = compiler.compile(turn).placeholders
    monkeypatch.setattr(restoring, "MOST_RESTORED", 10 * len("ann@example.com"))
    assert outcome(rule(compiler, turn, "mail", {"to": [placeholder] * 10}))[0] == "allow"
    with pytest.raises(ResourceExhaustedError, match="in place of placeholders"):
        rule(compiler, turn, "mail", {"to": [placeholder] * 11})


def test_json_read_in_chunks_agrees_with_the_standard_parser():
    random = Random(0)
    for seed in outline_fuzzer.seeds() * 40:
        at = random.randrange(1, len(seed))
        outline_fuzzer.run(seed[:at] + random.choice([b"", *b'[ ] { } , : " \\'.split()]) + seed[at + at % 2 :])
