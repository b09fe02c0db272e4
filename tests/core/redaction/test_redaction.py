import json
import re
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stdnum import luhn

from tests.inputs.shapes import expand
from tests.requests import body, request, source
from trusted_context_server import PolicyError
from trusted_context_server.core.redaction.catalog import DETECTORS, OFF_BY_DEFAULT
from trusted_context_server.core.redaction.personal.payments import passes_luhn

CASES = [json.loads(line) for line in Path(__file__).with_name("redaction_cases.jsonl").read_text("utf-8").splitlines()]


def redacted(compiler, content):
    return body(compiler.compile(request(source(content=content, required=True), max_tokens=2_000_000)))


@pytest.mark.parametrize("detector", DETECTORS, ids=lambda detector: detector.id)
def test_each_detector_agrees_with_its_examples(with_policy, detector):
    compiler = with_policy(f"redaction.types.{detector.type} = true" if detector.type in OFF_BY_DEFAULT else "")
    assert detector.finds
    for example in detector.finds:
        for seed in range(10):
            text = expand(example, seed)
            assert redacted(compiler, re.sub("[«»]", "", text)) == re.sub(
                "«.*?»", f"[{detector.type}]", text, flags=re.S
            )
    for example in detector.spares:
        assert redacted(compiler, expand(example, 0)) == expand(example, 0)


def test_a_redacted_number_in_json_becomes_a_string(compiler):
    content = '{"a\\"": [4111111111111111, -4111111111111111], "b": "\\"4111111111111111\\nada@example.com"}'
    assert json.loads(redacted(compiler, content)) == {'a"': ["[CARD]", "[CARD]"], "b": '"[CARD]\n[EMAIL]'}


def test_a_number_in_text_that_is_not_json_gets_no_quotes(compiler):
    assert redacted(compiler, "[card 4111111111111111]") == "[card [CARD]]"


def test_a_value_is_found_wherever_it_falls_in_a_long_text(compiler):
    for offset in (8180, 12_280, 16_380, 65_530, 69_625):
        assert redacted(compiler, "," * offset + "ada@example.com" + "," * 9000).strip(",") == "[EMAIL]"


def test_a_secret_of_any_length_is_removed_whole(compiler):
    assert redacted(compiler, expand("Bearer {b64url:300000} end", 0)) == "Bearer [SECRET] end"


def test_allowed_values_stay(with_policy):
    compiler = with_policy('redaction.allow = ["support@example.com", "4111111111111111"]')
    text = "Support@Example.com 4111-1111-1111-1111 "
    assert redacted(compiler, text + "not.support@example.com") == text + "[EMAIL]"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_faults_reported_against_other_redactors(compiler, case):
    pad = case.get("pad", {"unit": "", "times": 0})
    output = redacted(compiler, pad["unit"] * pad["times"] + case["text"])
    expected = case["text"]
    for value in case["gone"]:
        expected = expected.replace(value, "[]")
    assert re.sub(r"\[[A-Z_]+\]", "[]", output) == pad["unit"] * pad["times"] + expected


def full_width(text):
    return "".join(chr(ord(char) + 0xFEE0) if char > " " else "\u3000" for char in text)


@pytest.mark.parametrize(
    "disguise",
    [
        full_width,
        "\u200b".join,
        lambda text: text.replace(" ", "\u00a0").replace("-", "\u2011"),
        lambda text: quote(text, safe=""),
        lambda text: "".join(f"\\u{ord(char):04x}" for char in text),
    ],
    ids=["full-width", "zero-width", "no-break", "percent", "escapes"],
)
@pytest.mark.parametrize(
    ("value", "type_"),
    [
        ("ada.byron@example.com", "EMAIL"),
        ("4111 1111 1111 1111", "CARD"),
        ("DE89 3704 0044 0532 0130 00", "IBAN"),
        ("+44 20 7946 0958", "PHONE"),
        ("536-22-8741", "US_SSN"),
        ("2a0b:51c4::7e2", "IP_ADDRESS"),
        (expand("ghp_{alnum:36}", 0), "SECRET"),
    ],
    ids=range(7),
)
def test_a_value_is_found_in_each_disguise_beside_japanese(compiler, disguise, value, type_):
    assert redacted(compiler, f'{{"a": "これは{disguise(value)}です"}}') == f'{{"a": "これは[{type_}]です"}}'


def test_a_type_can_be_turned_off_and_some_are_off_by_default(compiler, with_policy):
    text = "ada@example.com 10.0.0.1 9a:60:23:83:6e:8b"
    assert redacted(compiler, text) == "[EMAIL] 10.0.0.1 9a:60:23:83:6e:8b"
    changed = with_policy("redaction.types = { email = false, PRIVATE_IP = true }")
    assert redacted(changed, text) == "ada@example.com [PRIVATE_IP] 9a:60:23:83:6e:8b"


def test_national_numbers_of_a_configured_region_need_no_cue(compiler, with_policy):
    text = "Try 020 7946 0958 020 7946 0959, (415) 555-0163; not 1741868742, 2024-03-01 or order 2125550147."
    assert redacted(compiler, text) == text
    assert redacted(with_policy('redaction.phone_regions = ["gb", "US"]'), text) == (
        "Try [PHONE] [PHONE], [PHONE]; not 1741868742, 2024-03-01 or order 2125550147."
    )


def test_an_allowed_domain_covers_its_subdomains_and_no_look_alike(with_policy):
    text = "a@Example.com b@eu.example.com "
    compiler = with_policy('redaction.allow_domains = ["example.com"]')
    assert redacted(compiler, text + "c@notexample.com d@example.com.evil.org") == text + "[EMAIL] [EMAIL]"


def test_own_patterns_are_redacted_and_json_stays_valid_even_when_they_span_tokens(with_policy):
    compiler = with_policy(
        r"""redaction.patterns = [
            { type = "BADGE", pattern = 'badge (?P<value>[A-Z]{4,})' },
            { type = "ROW", pattern = 'row": \[\d, "x' },
            { type = "SHOUT", pattern = '[A-Z]{5,}' },
        ]"""
    )
    assert redacted(compiler, "badge ＡＢＣＤ, [EMAIL] [QUIET]") == "badge [BADGE], [EMAIL] [[SHOUT]]"
    assert json.loads(redacted(compiler, '{"row": [1, "xy"]}')) == {"[ROW]": ["[ROW]", "[ROW]y"]}


@pytest.mark.parametrize(
    ("line", "key"),
    [
        ("types.NAME = true", "types.NAME"),
        ('phone_regions = ["UK"]', "phone_regions[0]"),
        ("""patterns = [{ type = "A", pattern = '(?=a)' }]""", "patterns[0].pattern"),
        ("""patterns = [{ type = "A", pattern = 'a*' }]""", "patterns[0].pattern"),
        ("""patterns = [{ type = "a]", pattern = 'a' }]""", "patterns[0].type"),
    ],
)
def test_a_bad_setting_is_named(with_policy, line, key):
    with pytest.raises(PolicyError, match=re.escape(f"profiles.default.redaction.{key}:")):
        with_policy(f"redaction.{line}")


@given(st.text("0123456789", min_size=1, max_size=19))
def test_the_fast_luhn_check_equals_stdnums(digits):
    assert passes_luhn(digits.encode()) == luhn.is_valid(digits)
