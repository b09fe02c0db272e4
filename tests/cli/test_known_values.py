"""`known_values` in the JSON of a request and of a policy test."""

import json

import pytest

from tests.cli.responses import write

REQUEST = {"systemInstructions": "Help.", "task": "Greet Noor Okafor, member M_17.", "asOf": "2026-03-02T12:00:00Z"}
KNOWN = {"Noor Okafor": "PERSON", "M_17": "member"}


@pytest.mark.parametrize("key", ["knownValues", "known_values"])
def test_a_json_request_names_them(cli, tmp_path, key):
    result = cli("compile", write(tmp_path / "request.json", REQUEST | {key: KNOWN}), "--json")
    assert "Greet [PERSON], member [MEMBER]." in json.loads(result.stdout)["context"]
    assert "Okafor" not in result.stdout


@pytest.mark.parametrize(
    "known",
    ['{"Okafor": 7}', '{"Okafor": null}', '["Okafor"]', '{"Okafor": "a type"}', '{"Okafor": "A", "Okafor": "B"}'],
)
def test_a_bad_one_is_refused_and_not_quoted(cli, tmp_path, known):
    path = tmp_path / "request.json"
    path.write_text(f'{json.dumps(REQUEST)[:-1]}, "knownValues": {known}}}')
    result = cli("compile", path)
    assert result.exit_code != 0
    assert "known_values" in result.stderr
    assert "Okafor" not in result.stdout + result.stderr


@pytest.mark.parametrize(("known", "exit_code"), [(KNOWN, 0), ({}, 1)])
def test_a_policy_test_names_them(cli, tmp_path, known, exit_code):
    expect = {"contains": ["[MEMBER]"], "absent": ["Okafor"]}
    write(tmp_path / "case.json", {"request": REQUEST | {"knownValues": known}, "expect": expect})
    assert cli("test", tmp_path).exit_code == exit_code
