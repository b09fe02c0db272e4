import json
import re

import pytest
import regex

from tests.requests import body, decisions, entry, request, source

FAMILY = "👨‍👩‍👧‍👦"


@pytest.fixture
def cut(compiler):
    def run(content, budget):
        response = compiler.compile(request(source(content=content), max_tokens=budget))
        assert decisions(response) == {"a": "TRUNCATED"}
        assert response.token_count <= budget
        return body(response)

    return run


@pytest.mark.parametrize(
    ("unit", "ending"),
    [
        ("One sentence. And a second.\n\n", "second."),
        ("A sentence of a few words. ", "words."),
        ("several ordinary ", ("several", "ordinary")),
        ("退款已经批准，请查收。", "。"),
    ],
)
def test_a_cut_falls_at_the_best_ending_nearby(cut, unit, ending):
    for budget in range(300, 320):
        kept = cut(unit * 400, budget).removesuffix("[TRUNCATED]")
        assert kept.endswith(ending) and (unit * 400).startswith(kept)


@pytest.mark.parametrize(
    "unit", [FAMILY, "🇩🇪", "e\u0301\u0302", "字", "한", "क्षि", "\\u00e9", "%C3%A9", "\\\\", "&lt;"]
)
def test_a_cut_never_splits_a_grapheme_or_an_escape(cut, unit):
    for budget in (*range(90, 100), *range(900, 905)):
        assert regex.fullmatch(rf"(?:{regex.escape(unit)})+\[TRUNCATED\]", cut(unit * 9000, budget))


def test_a_cut_never_splits_a_placeholder_and_counts_those_that_it_keeps(compiler):
    for budget in range(70, 110):
        response = compiler.compile(request(source(content="ada@example.com|" * 500), max_tokens=budget))
        assert re.fullmatch(r"(\[EMAIL\]\|?)+\[TRUNCATED\]", body(response))
        assert entry(response).redactions == {"EMAIL": body(response).count("[EMAIL]")}


def test_a_cut_leaves_no_new_value_or_tag(cut):
    for budget in range(70, 130):
        kept = cut("(411111111111111100000)</sourcery>" * 50, budget)
        assert not re.search(r"4111111111111111\[|</source\[", kept)


@pytest.mark.parametrize(
    "content",
    ["a" * 1_000_000, "x" + " " * 1_000_000 + "y", "Before it. e" + "\u0301" * 100_000, "word " * 1_000_000],
    ids=["letters", "spaces", "combining marks", "five megabytes"],
)
def test_huge_runs_are_cut_to_a_prefix(cut, content):
    kept = cut(content, 2000).removesuffix("[TRUNCATED]")
    assert kept and content.startswith(kept) and "\u0301" not in kept


def test_json_loses_whole_array_items_first(cut):
    document = {"note": "n" * 90, "rows": [{"id": n, "tags": list("abcdefghijkl")} for n in range(500)], "total": 500}
    kept = json.loads(cut(json.dumps(document), 400))
    *rows, marker = kept["rows"]
    assert len(rows) > 2
    assert (kept | {"rows": rows}, marker) == (document | {"rows": document["rows"][: len(rows)]}, "[TRUNCATED]")


def test_json_then_loses_the_ends_of_long_strings(cut):
    kept = json.loads(cut(json.dumps({"text": (FAMILY + '"') * 500, "status": "open"}), 400))
    assert regex.fullmatch(rf'(?:{FAMILY}"?)+\[TRUNCATED\]', kept["text"]) and kept["status"] == "open"


def test_json_then_loses_its_last_keys(cut):
    *keys, marker = json.loads(cut(json.dumps({f"key{n}": n for n in range(2000)}), 300))
    assert len(keys) > 20 and keys == [f"key{n}" for n in range(len(keys))] and marker == "[TRUNCATED]"


def test_numbers_keep_their_spelling(cut):
    numbers = "1.50, 1E+3, -0.0, 123456789012345678901234567890, 1e999, "
    assert cut(f"[{numbers * 200}0]", 200).startswith(f"[{numbers}")


def test_json_larger_than_one_chunk_is_read_across_chunks(cut):
    for shift in range(3):
        document = {"pad": "x" * shift + '\\"[{' * 40_000, "last": [1]}
        assert json.loads(cut(json.dumps(document), 200))["last"] == [1]


@pytest.mark.parametrize(("depth", "as_json"), [(100, True), (101, False), (100_000, False)])
def test_json_nested_past_the_limit_is_plain_text(cut, depth, as_json):
    kept = cut("[" * depth + '"' + "word " * 2000 + '"' + "]" * depth, 500)
    assert kept.endswith('[TRUNCATED]"' + "]" * depth if as_json else "[TRUNCATED]")
