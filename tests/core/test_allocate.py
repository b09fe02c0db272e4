import re

import pytest

from tests.requests import body, decisions, entry, request, source
from trusted_context import FailedPreconditionError, InvalidArgumentError, Reason, TrustLevel

LONG = "The parcel left the depot on time. " * 200


def order(response):
    return re.findall(r'<source id="(.*?)"', response.context)


def test_rank_is_required_then_priority_then_trust_then_id(compiler):
    sources = [
        source("\U00010000"),
        source("\uffff"),
        source("weak", trust="user"),
        source("high", priority=51, trust="untrusted"),
        source("needed", priority=0, required=True),
    ]
    assert order(compiler.compile(request(*sources))) == ["needed", "high", "\uffff", "\U00010000", "weak"]


def test_a_trust_level_is_held_to_its_priority_and_its_share(with_policy):
    compiler = with_policy("trust.untrusted = { max_priority = 10, max_share = 0.29 }")
    web = [source(f"web{n}", f"{n} {LONG}", priority=100, trust="untrusted") for n in range(2)]
    response = compiler.compile(request(*web, source("own", priority=11), max_tokens=1000))
    assert order(response)[:2] == ["own", "web0"]
    assert (entry(response, "web0").effective_priority, entry(response, "web0").reason) == (
        10,
        Reason.REASON_TRUST_SHARE,
    )
    assert 260 < response.manifest.budget.untrusted <= 290


def test_the_cap_cuts_a_source_unless_its_kind_has_another_or_it_is_required(with_policy):
    compiler = with_policy("max_source_tokens = 100\nkinds.manual.max_source_tokens = 5000")
    sources = source("a", LONG), source("b", "b" + LONG, kind="manual"), source("c", "c" + LONG, required=True)
    response = compiler.compile(request(*sources))
    assert decisions(response) == {"a": "TRUNCATED", "b": "INCLUDED", "c": "INCLUDED"}
    assert entry(response).reason == Reason.REASON_SOURCE_CAP
    assert 85 < entry(response).included_tokens <= 100


def test_a_smaller_source_gets_its_turn_after_one_is_dropped(compiler):
    response = compiler.compile(request(source("long-id-" * 60, priority=90), source("a", "Yes."), max_tokens=70))
    assert decisions(response) == {"long-id-" * 60: "DROPPED", "a": "INCLUDED"}


def test_a_budget_smaller_than_one_wrapper_leaves_only_the_instructions(compiler):
    alone = compiler.compile(request())
    response = compiler.compile(request(source(trust="untrusted"), max_tokens=alone.token_count + 3))
    assert (response.context, decisions(response)) == (alone.context, {"a": "DROPPED"})
    assert response.manifest.lowest_trust == TrustLevel.TRUST_LEVEL_USER


@pytest.mark.parametrize(("policy", "budget"), [("", 5), ("reserved_instruction_tokens = 5", None)])
def test_instructions_over_their_reserve_or_the_budget_are_refused(compiler, with_policy, policy, budget):
    with pytest.raises(InvalidArgumentError) as caught:
        with_policy(policy).compile(request(max_tokens=budget))
    needed = compiler.compile(request()).token_count
    assert caught.value.metadata == {"tokens_needed": str(needed), "tokens_allowed": "5"}


def test_the_stated_shortfall_of_required_sources_is_exactly_what_they_need(compiler):
    sources = source("a", LONG, required=True), source("b", LONG, required=True)
    with pytest.raises(FailedPreconditionError) as caught:
        compiler.compile(request(*sources, max_tokens=100))
    enough = 100 + int(caught.value.metadata["shortfall"])
    assert caught.value.metadata["source_id"] == "a"
    assert compiler.compile(request(*sources, max_tokens=enough)).token_count == enough


@pytest.mark.parametrize("content", ["", " \n\u3000", " " * 1_000_000, "\U000e0041"], ids=range(4))
def test_blank_content_is_dropped(compiler, content):
    assert entry(compiler.compile(request(source(content=content)))).reason == Reason.REASON_BLANK


@pytest.mark.parametrize(
    ("content", "second", "expected"),
    [
        ("字" * 200, {}, "DUPLICATE"),
        ("字" * 200, {"trust": "user"}, "DUPLICATE"),
        ("字" * 199, {}, "INCLUDED"),
        ("字" * 200, {"trust": "trusted"}, "INCLUDED"),
        ("字" * 200, {"document_id": "other"}, "INCLUDED"),
        ("字" * 200, {"kind": "tool_result"}, "INCLUDED"),
        (LONG * 9, {}, "DUPLICATE"),
    ],
    ids=range(7),
)
def test_duplicates(compiler, content, second, expected):
    response = compiler.compile(request(source("a", content, priority=90), source("b", content, **second)))
    assert decisions(response)["b"] == expected
    assert entry(response, "b").related_source_id == ("a" if expected == "DUPLICATE" else "")


def test_a_copy_is_no_duplicate_when_the_first_is_absent_or_shorter(with_policy):
    compiler = with_policy("kinds.short.max_source_tokens = 60")
    for first in ({"tenant": "zeta"}, {"kind": "short"}):
        assert body(compiler.compile(request(source("a", LONG, **first), source("b", LONG))), "b") == LONG


def test_lowest_trust_is_the_weakest_of_the_task_and_what_was_included(compiler):
    def lowest(*sources, **fields):
        return TrustLevel.Name(compiler.compile(request(*sources, **fields)).manifest.lowest_trust)

    assert lowest(source(), task_trust="trusted") == "TRUST_LEVEL_INTERNAL"
    assert lowest(source(trust="untrusted")) == "TRUST_LEVEL_UNTRUSTED"
    assert lowest(source(trust="untrusted", tenant="zeta")) == "TRUST_LEVEL_USER"
