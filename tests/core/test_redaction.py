import json
import random
import re
import string

import pytest

from tests.requests import body, request, source
from trusted_context_server.core.redaction.first import DETECTORS

ALNUM = string.ascii_letters + string.digits
ALPHABETS = {"alnum": ALNUM, "b64url": ALNUM + "-_"}


def expand(template, seed):
    """Credentials are built at run time, so that nothing shaped like one is committed."""
    generator = random.Random(seed)

    def run(match):
        length = generator.randint(int(match[2]), int(match[3] or match[2]))
        return "".join(generator.choices(ALPHABETS[match[1]], k=length))

    return re.sub(r"\{(\w+):(\d+)(?:-(\d+))?\}", run, template)


def redacted(compiler, content):
    return body(compiler.compile(request(source(content=content, required=True), max_tokens=2_000_000)))


@pytest.mark.parametrize("detector", DETECTORS, ids=lambda detector: detector.id)
def test_each_detector_agrees_with_its_examples(compiler, detector):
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
