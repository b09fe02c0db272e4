"""What explain, diff and verify have in common."""

import json
import os
import pty
import re
import subprocess
import sys

import pytest

from tests.cli.responses import RELEASED, SAVED, STEERING, TURN, hostile, released, write
from tests.requests import ROOT, SAMPLE
from tests.servers import COMMAND, environment

READERS = [("explain",), ("verify",), ("diff", RELEASED)]


@pytest.mark.parametrize("file", sorted(SAVED.glob("*.response.json")), ids=lambda file: file.name)
def test_a_response_of_each_release_opens(cli, file):
    assert [cli(*command).exit_code for command in (("explain", file), ("verify", file), ("diff", file, file))] == [
        0
    ] * 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_snake_case_and_other_encodings_read_the_same(cli, encoding):
    text = re.sub(r'(?m)^ *"[a-z]\w+":', lambda key: re.sub("([A-Z])", r"_\1", key[0]).lower(), RELEASED.read_text())
    assert '"source_id"' in text
    assert cli("explain", "-", stdin=text.encode(encoding)).stdout == cli("explain", RELEASED).stdout


def test_what_a_newer_release_adds_is_named_or_passed_over(cli, tmp_path):
    document = released() | {"signature": {"by": ["x"]}}
    document["manifest"]["entries"][0] |= {"decision": "DECISION_SUMMARIZED", "trust": 9, "score": 0.5}
    document["manifest"]["budget"] |= {"memory": 12, "byKind": {"web": 3}}
    shown = cli("explain", write(tmp_path / "new.json", document)).stdout
    assert re.search(r"refund-policy +policy +unknown \(9\) +summarized", shown)
    assert re.search(r"\? memory +12", shown)


def test_a_response_with_most_fields_missing_opens(cli, tmp_path):
    file = write(
        tmp_path / "old.json", {"fingerprint": "ab", "manifest": {"entries": [{"sourceId": "a", "kind": None}]}}
    )
    assert re.search(r"\na +unspecified", cli("explain", file).stdout)
    assert cli("diff", file, RELEASED).exit_code == 1
    assert "old.json: has no context" in cli("verify", file).stderr


@pytest.mark.parametrize("command", READERS, ids=lambda command: command[0])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot be read"),
        (b"\n", "is empty"),
        (RELEASED.read_bytes()[:900], "is cut short"),
        (SAMPLE.read_bytes(), "is a request"),
        ((ROOT / "samples" / "policy.toml").read_bytes(), "is not JSON"),
        (b"{}", "has no fingerprint or manifest"),
        (b"[]", "is not a JSON object"),
        (b'{"a": "\xff\xfe"}', "is not UTF-8"),
        (b"[" * 100_000, "is nested too deeply"),
        (b'{"context": "\\ud800"}', "is not valid Unicode"),
        (b'{"context": "a", "context": "b"}', 'has the key "context" twice'),
        (b'{"fingerprint": "", "manifest": {"maxTokens": "x"}}', "manifest.max_tokens: must be"),
        (b'{"fingerprint": "", "manifest": {"entries": [{}, {}]}}', "manifest: has two entries"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_response_is_named(cli, tmp_path, command, content, message):
    file = tmp_path / "given.json"
    if content is not None:
        file.write_bytes(content)
    result = cli(*command, file)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith(f"error: {file}: {message}")


@pytest.mark.parametrize("flags", [(), ("--json",)])
@pytest.mark.parametrize("command", [("explain",), ("verify", "--request", TURN), ("diff", RELEASED)])
def test_hostile_text_in_any_field_stays_text(cli, tmp_path, command, flags):
    document = hostile()
    document["manifest"] |= {"evaluatedAt": "2026-03-02T12:00:00Z"}
    shown = cli(*command, write(tmp_path / "hostile.json", document), "--show-context", *flags).stdout
    assert "[bold red]" in shown
    assert not set(STEERING) & set(shown)
    assert "\n</script>" not in shown.partition("\nCONTEXT\n")[0]


@pytest.mark.parametrize("flags", [(), ("--json",)])
@pytest.mark.parametrize("command", [("explain",), ("verify", "--request", TURN), ("diff", RELEASED)])
def test_context_is_shown_only_when_asked_and_placeholder_values_never(cli, tmp_path, command, flags):
    document = released()
    assert "dana@example.com" in document["placeholders"].values()
    document["context"] = document["context"].replace("support agent", "PRIVATE agent")
    file = write(tmp_path / "edited.json", document)
    quiet, asked = cli(*command, file, *flags).output, cli(*command, file, *flags, "--show-context").output
    assert quiet and not re.search(r"PRIVATE|kettle|dana@|EMAIL_", quiet)
    assert "PRIVATE" in asked and "dana@" not in asked


@pytest.mark.parametrize(("variables", "coloured"), [({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(variables, coloured):
    ours, theirs = pty.openpty()
    with subprocess.Popen([*COMMAND, "explain", RELEASED], stdout=theirs, env=environment(TERM="xterm", **variables)):
        os.close(theirs)
        shown = b""
        while b"task redactions" not in shown:
            chunk = os.read(ours, 65536)
            assert chunk
            shown += chunk
    os.close(ours)
    assert (b"\x1b[" in shown) == coloured


def test_help_loads_nothing_heavy():
    script = """if True:
        import json, sys
        from trusted_context_server.cli import app
        for command in ("", "explain", "diff", "verify", "test", "policy", "policy show"):
            app([*command.split(), "--help"], standalone_mode=False)
        print(json.dumps([name.partition(".")[0] for name in sys.modules]))
    """
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    loaded = set(json.loads(output.splitlines()[-1]))
    assert "typer" in loaded
    assert not loaded & {"grpc", "numpy", "pydantic", "re2", "phonenumbers", "rich", "trusted_context", "aiohttp"}
