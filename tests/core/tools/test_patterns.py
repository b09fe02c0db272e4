"""Long texts are searched in steps, which changes nothing that is found."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.core.tools.calls import call, outcome, result, rule, story
from trusted_context.v1 import compiler_pb2 as pb
from trusted_context_server.core.model import never_stop
from trusted_context_server.core.tools import patterns
from trusted_context_server.core.tools.patterns import STEP, Pattern

FILLER = "x " * STEP


@given(st.sampled_from([r"a+b", r"(?<!a)(b+)(?!a)", r"\ba{2}\b|b\Z", r"a(?=(.{3}))"]), st.text("ab \n", max_size=30))
def test_a_search_in_steps_finds_what_a_plain_one_does(source, text):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(patterns, "STEP", 3)
        pattern = Pattern(source)
        assert [item.regs for item in pattern.finditer(text, never_stop)] == [
            item.regs for item in re.finditer(source, text)
        ]
        assert pattern.sub(lambda _: "-", text, never_stop) == re.sub(source, "-", text)


@pytest.mark.parametrize(
    ("steps", "name", "arguments", "searches"),
    [
        ([], "crm", {"q": FILLER * 20}, 2),
        ([], "note", {"input": FILLER * 20}, 6),
        ([result("crm", FILLER * 20)], "pay", {"amount": 5}, 1),
    ],
    ids=["placeholders", "destinations", "amounts"],
)
def test_each_search_of_a_long_text_looks_at_the_deadline(checker, steps, name, arguments, searches):
    checks = []
    message = pb.CheckCallsRequest(turn=story("Go.", *steps), calls=[call(name, arguments)])
    checker.check_calls(message)
    checker.check_calls(message, check=lambda: checks.append(None))
    assert len(checks) >= searches * len(FILLER * 20) // STEP


@pytest.mark.parametrize("shift", [1, 8, 19])
def test_what_lies_across_two_steps_is_found(checker, shift):
    message, before = story("dana@example.com"), " " * (STEP - shift)
    [hidden] = checker.compile(message).placeholders
    restored = rule(checker, message, "crm", {"q": before + hidden + FILLER})
    assert json.loads(restored.arguments_json) == {"q": f"{before}dana@example.com{FILLER}"}
    assert outcome(rule(checker, message, "crm", {"q": before + hidden.lower() + FILLER}))[1] == "placeholder_mangled"
    assert outcome(rule(checker, message, "note", {"input": f"{before}eve.example.net/a {FILLER}"}))[1] == "not_vouched"


def test_a_host_with_thousands_of_labels_is_one_destination(checker):
    ruling = rule(checker, story("Go."), "note", {"input": "a." * 3000 + "example.net"})
    assert [origin.type for origin in ruling.origins] == ["url"]
