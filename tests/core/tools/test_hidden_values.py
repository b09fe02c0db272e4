"""A check does not redact again what an earlier one has, and rules the same."""

import json

import pytest

from tests.core.tools.calls import POLICY, outcome, result, rule, story
from tests.inputs.dialogue import Say
from tests.requests import source
from trusted_context_server.core.redaction.placeholders import Placeholders

BUYERS = [{"id": n, "email": f"Buyer{n}@example.com"} for n in range(300)]
WIDER = "redaction.types.PERSON = true" + POLICY.replace(
    'restore = ["EMAIL"]', 'restore = ["EMAIL", "US_SSN", "PERSON"]'
)


def hidden(compiler, text):
    [placeholder] = compiler.compile(story(text)).placeholders
    return placeholder


def restored(compiler, message, placeholder, **fields):
    ruling = rule(compiler, message, "crm", {"q": placeholder}, **fields)
    return json.loads(ruling.arguments_json)["q"] if ruling.arguments_json else outcome(ruling)[1]


@pytest.mark.parametrize("gathered", [True, False])
@pytest.mark.parametrize("place", ["result", "source"])
def test_a_later_check_makes_only_the_placeholders_that_it_needs(with_policy, monkeypatch, gathered, place):
    compiler, made, keyed = with_policy(WIDER), [], Placeholders.keyed
    steps = [result("crm", BUYERS)] if place == "result" else []
    sources = [] if steps else [source(content=json.dumps(BUYERS), trust="internal")]
    placeholder = hidden(compiler, "buyer250@example.com")
    fields = {"placeholders": {placeholder: "buyer250@example.com"} if gathered else {}}
    restored(compiler, story("Go.", *steps, sources=sources), placeholder, **fields)
    monkeypatch.setattr(Placeholders, "keyed", lambda *arguments: made.append(None) or keyed(*arguments))
    later = story("Go.", *steps, Say("user", "Again."), sources=sources)
    assert restored(compiler, later, placeholder, **fields) == "Buyer250@example.com"
    assert len(made) == 2


def test_a_remembered_result_gives_the_same_spellings(with_policy):
    compiler = with_policy(WIDER)
    odd = ["eve%40example.org", "EVE@example.org", "al\u200bice@example.org"]
    cue, echo = result("crm", [*BUYERS, "SSN: 536-90-6571"]), result("fetch", [*odd, *BUYERS, "No 536906571."])
    ssn, eve, alice = (hidden(compiler, text) for text in ("SSN: 536-90-6571", "eve@example.org", "alice@example.org"))
    cases = [
        (story("Go.", echo), ssn, "placeholder_unknown"),
        (story("Go.", cue, echo), ssn, "536-90-6571"),
        (story("Go.", cue, Say("user", "Is it 536906571?"), echo), ssn, "536-90-6571"),
        (story("Go.", echo), eve, "EVE@example.org"),
        (story("Go.", echo), alice, odd[2]),
        (story("Go.", echo), eve[7:-1], "placeholder_mangled"),
        (story("Go.", echo, placeholder_key="j" * 16), eve, "placeholder_unknown"),
    ]
    for message, placeholder, value in cases * 2:
        assert restored(compiler, message, placeholder) == value


def test_a_value_in_a_remembered_result_still_spreads_to_a_later_text(with_policy):
    compiler = with_policy(WIDER)
    message = story("Go.", result("crm", [{"full_name": "Zed Quill"}, *BUYERS]), result("fetch", "Ask ZED QUILL."))
    [echo] = (text for text, value in compiler.compile(message).placeholders.items() if value == "ZED QUILL")
    assert [restored(compiler, message, echo) for _ in range(2)] == ["ZED QUILL"] * 2
