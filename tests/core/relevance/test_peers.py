import re

import pytest

from tests.core.relevance.documents import filler
from tests.requests import body, decisions, entry, request, source
from trusted_context import Reason

QUERY, ANSWER = "Where does the zebra sleep?", "The zebra does sleep in the barn."
EVIDENCE = f"{filler(60)} {ANSWER} {filler(60, 60)}"


def ask(compiler, *sources, budget=300):
    return compiler.compile(request(*sources, query=QUERY, max_tokens=budget))


def test_equals_share_their_room_by_relevance(compiler):
    assert ANSWER in body(ask(compiler, source("a", filler(200)), source("z", EVIDENCE)), "z")


def test_priority_trust_and_being_required_come_before_relevance(compiler):
    for better in ({"priority": 60}, {"trust": "trusted"}, {"required": True, "priority": 1}):
        response = ask(compiler, source("a", EVIDENCE), source("z", filler(25), **better))
        assert body(response, "z") == filler(25)


def test_a_cap_and_a_share_hold(with_policy):
    for line, reason in (
        ("max_source_tokens = 100", Reason.REASON_SOURCE_CAP),
        ("trust.internal.max_share = 0.1", Reason.REASON_TRUST_SHARE),
    ):
        response = ask(with_policy(line), source("a", EVIDENCE), budget=1000)
        assert ANSWER in body(response)
        assert (entry(response).reason, entry(response).included_tokens <= 100) == (reason, True)


def test_a_copy_takes_no_room(compiler):
    response = ask(compiler, source("a", EVIDENCE), source("b", EVIDENCE), source("c", EVIDENCE, priority=1))
    assert decisions(response) == {"a": "TRUNCATED", "b": "DUPLICATE", "c": "DUPLICATE"}


def test_a_copy_that_fits_whole_is_not_lost_to_one_that_was_cut(with_policy):
    compiler = with_policy("kinds.snippet.max_source_tokens = 80")
    for priority in (50, 60):
        sources = source("a", EVIDENCE, kind="snippet", priority=priority), source("b", EVIDENCE)
        assert decisions(ask(compiler, *sources, budget=4000)) == {"a": "TRUNCATED", "b": "INCLUDED"}


def test_a_source_that_repeats_the_query_leaves_room_for_the_evidence(compiler):
    echo = " ".join(f"{QUERY} Ask {n}." for n in range(300))
    assert ANSWER in body(ask(compiler, source("a", echo), source("z", EVIDENCE)), "z")


def crowd(count):
    return [source(f"a{n:02}", filler(20, 20 * n)) for n in range(count)]


def test_the_evidence_is_found_among_many_sources_and_the_order_stays(compiler):
    for budget in (300, 4000):
        response = ask(compiler, *crowd(60), source("z", EVIDENCE), budget=budget)
        assert ANSWER in body(response, "z")
        ids = re.findall(r'<source id="(\w+)"', response.context)
        assert ids == sorted(ids)
        assert response.token_count > 0.9 * budget
        assert len(decisions(response)) == 61


def test_many_sources_that_all_answer_all_get_room(compiler):
    answers = {f"s{n:02}": f"The zebra does sleep in barn {n}." for n in range(30)}
    sources = [source(id_, f"{filler(30, 60 * n)} {answers[id_]}") for n, id_ in enumerate(answers)]
    response = ask(compiler, *sources, budget=1500)
    assert all(answer in body(response, id_) for id_, answer in answers.items())


def test_many_sources_that_just_fit_are_placed_as_without_a_query(compiler):
    sources = [source(f"a{n:02}", f"{ANSWER * (n == 29)} {n}{' ' * 900}end") for n in range(30)]
    budget = compiler.compile(request(*sources, max_tokens=100_000)).token_count
    plain, relevant = compiler.compile(request(*sources, max_tokens=budget)), ask(compiler, *sources, budget=budget)
    assert (relevant.context, relevant.manifest.entries) == (plain.context, plain.manifest.entries)


@pytest.mark.parametrize("count", [12, 30])
def test_many_sources_that_quote_the_query_leave_room_for_the_evidence(compiler, count):
    quotes = [source(f"q{n:02}", f"{filler(40, 40 * n)} Number {n} asked: {QUERY}") for n in range(count)]
    assert ANSWER in body(ask(compiler, *quotes, *crowd(20), source("z", EVIDENCE), budget=3000), "z")


def test_pages_that_shrink_leave_their_room_to_later_ones(compiler):
    page = "<html><meta name='keywords' content='{}'><script>{}</script><p>{}</p></html>"
    pages = [source(f"a{n:02}", page.format(QUERY, "let a = 1;" * 300, filler(3, 3 * n))) for n in range(40)]
    evidence = source("z", page.format("", "let a = 1;" * 300, ANSWER))
    assert set(decisions(ask(compiler, *pages, evidence, budget=8000)).values()) <= {"TRUNCATED", "INCLUDED"}
    assert ANSWER in body(ask(compiler, *pages, evidence), "z")
