"""Credentials that are known by where they stand. The rows are model-written and model-labelled."""

import json
from base64 import b64encode, encodebytes
from pathlib import Path

import pytest

from tests.core.agent_text import check_row, row_id
from tests.inputs.shapes import expand

ROWS = [
    json.loads(line) for line in Path(__file__).with_name("credential_places.jsonl").read_text("utf-8").splitlines()
]


@pytest.mark.parametrize("row", ROWS, ids=row_id)
def test_a_credential_is_removed_from_its_place(compiler, row):
    check_row(compiler, row)


@pytest.mark.parametrize("encode", [b64encode, encodebytes], ids=["one line", "wrapped"])
@pytest.mark.parametrize("kind", ["", "RSA ", "EC ", "OPENSSH ", "ENCRYPTED "])
@pytest.mark.parametrize("padding", ["", " ", "  "])
def test_a_private_key_in_base64_is_removed_whole_at_any_alignment(compiler, encode, kind, padding):
    begin, end = (f"{word} {kind}PRIVATE KEY".join(["-" * 5] * 2) for word in ("BEGIN", "END"))
    pem = f"{padding}{begin}\n{expand('{b64:300}', 0)}\n{end}\n"
    text = "client-key-data: {}\nname: admin"
    encoded = encode(pem.encode()).decode().strip()
    check_row(compiler, {"text": text.format(encoded), "becomes": text.format("[SECRET]")})


@pytest.mark.parametrize(
    "text",
    [
        "mkdir -p build && ssh -p 22 db && cp -p a b && docker run -p 8080:80 -u 1000:1000 app",
        "mysql -h db -P 3306 -u root -p\nThe mysql -p option prompts for it.",
        "auth: McpOauthTokenEndpointAuth\nif event.key is DatabaseEventKey.CORPUS: pass",
        "Add the new upstream signing key 19882D92DDA4C400C22C0D56CC2AF4472167BE03",
        "These are set by the first-pass PreBuildVisitor. Token values are SecretStr-wrapped.",
    ],
)
def test_what_only_stands_where_a_credential_might_is_left_alone(compiler, text):
    check_row(compiler, {"text": text, "becomes": text})


@pytest.mark.parametrize(("size", "becomes"), [(500, "[SECRET]"), (2000, "Winter2031")])
def test_a_sentence_is_read_only_so_far_past_the_name(compiler, size, becomes):
    text = f"The password for {'a,' * (size // 2)}b is {{}}"
    check_row(compiler, {"text": text.format("Winter2031"), "becomes": text.format(becomes)})


def test_a_token_that_begins_near_its_name_is_removed_however_far_it_runs(compiler):
    check_row(compiler, {"text": expand("My token is {alnum:3000}.", 0), "becomes": "My token is [SECRET]."})
