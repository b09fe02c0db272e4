import json

import pytest

from tests.cli.responses import TURN, as_json, write
from tests.requests import NOW, ROOT, SAMPLE
from trusted_context_server import Compiler, Limits
from trusted_context_server.codec.request_json import request_from_json
from trusted_context_server.core.model import Trust, never_stop

POLICY = ROOT / "samples" / "policy.toml"
KEY = "sixteen bytes or more"


def compiled(compiler, file=SAMPLE, ceiling=Trust.TRUSTED):
    now = int(NOW.timestamp()) * 10**9 + 123_456_789
    return as_json(compiler.run(request_from_json(file.read_bytes(), Limits()), now, never_stop, ceiling))


def sample(**changes):
    return json.loads(SAMPLE.read_text("utf-8")) | changes


@pytest.fixture
def verify(cli, tmp_path):
    def run(saved, *flags, env=None):
        file = write(tmp_path / "saved.json", saved)
        result = cli("verify", file, *flags, "--json", env=env)
        report = json.loads(result.stdout)
        assert result.exit_code == cli("verify", file, *flags, env=env).exit_code == (0 if report["verified"] else 1)
        return report

    return run


def test_the_fingerprint_is_checked_against_the_context(verify, compiler):
    saved = compiled(compiler)
    assert verify(saved)["verified"]
    assert not verify(saved | {"context": saved["context"] + " "})["verified"]


@pytest.mark.parametrize("as_of", ["2026-03-02T12:00:00Z", None])
def test_a_request_replays_at_the_recorded_time(verify, compiler, tmp_path, as_of):
    file = write(tmp_path / "request.json", sample(asOf=as_of))
    report = verify(compiled(compiler, file), "--request", file)
    assert (report["verified"], report["replayed"], report["fields"]) == (True, True, [])


def test_inputs_policy_and_compiler_are_told_apart(verify, compiler, tmp_path):
    saved = compiled(compiler)
    other = write(tmp_path / "request.json", sample(task="Another task."))
    assert verify(saved, "--request", other)["causes"] == ["inputs"]
    assert verify(saved, "--request", SAMPLE, "--policy", POLICY)["causes"] == ["policy"]
    assert verify(saved, "--request", other, "--policy", POLICY)["causes"] == ["inputs", "policy"]
    assert verify(saved, "--policy", POLICY)["causes"] == ["policy"]
    saved["cacheKey"], saved["manifest"]["compilerVersion"], saved["manifest"]["requestDigest"] = "0", "0.0.1", "1"
    assert verify(saved, "--request", SAMPLE)["causes"] == ["compiler"]


@pytest.mark.parametrize(
    ("edit", "field"),
    [
        (lambda m: m["entries"][4].update(decision="DECISION_DROPPED"), "manifest.entries[4].decision"),
        (lambda m: m["entries"][0].update(detail="Approved."), "manifest.entries[0].detail"),
        (lambda m: m["entries"].pop(), "manifest.entries"),
        (lambda m: m.update(policyDigest="0" * 64), "manifest.policy_digest"),
        (lambda m: m.update(evaluatedAt="2026-03-02T12:00:01Z"), "manifest.evaluated_at"),
    ],
)
def test_an_edited_manifest_is_noticed(verify, compiler, edit, field):
    saved = compiled(compiler)
    edit(saved["manifest"])
    report = verify(saved, "--request", SAMPLE)
    assert (report["causes"], report["fields"]) == (["edited"], [field])


def test_a_keyed_response_needs_its_key(cli, verify, compiler, tmp_path):
    saved = compiled(Compiler(hash_key=KEY.encode()))
    result = cli("verify", write(tmp_path / "keyed.json", saved), "--request", SAMPLE)
    assert result.exit_code == 2 and "keyed.json: its hashes were made with a hash key" in result.stderr
    (tmp_path / "key").write_text(KEY + "\n")
    assert verify(saved, "--request", SAMPLE, "--hash-key-file", tmp_path / "key")["verified"]
    wrong = {"TRUSTED_CONTEXT_HASH_KEY": KEY.upper()}
    assert verify(saved, "--request", SAMPLE, env=wrong)["causes"] == ["inputs_or_key"]
    assert verify(compiled(compiler), "--request", SAMPLE, env=wrong)["verified"]


def test_a_request_that_the_policy_now_refuses_is_a_difference(verify, compiler, tmp_path):
    (tmp_path / "policy.toml").write_text('[profiles.default]\nmax_age = "1m"')
    report = verify(compiled(compiler), "--request", SAMPLE, "--policy", tmp_path / "policy.toml")
    assert report["causes"] == ["policy"] and "refund-policy" in report["refusal"]


def test_a_file_that_is_no_request_is_an_error(cli, compiler, tmp_path):
    saved = write(tmp_path / "saved.json", compiled(compiler))
    for file in (saved, write(tmp_path / "blank.json", {})):
        result = cli("verify", saved, "--request", file)
        assert result.exit_code == 2 and result.stderr.startswith(f"error: {file}: ")


def test_a_callers_trust_ceiling_can_be_replayed(verify, compiler):
    saved = compiled(compiler, TURN, Trust.UNTRUSTED)
    assert not verify(saved, "--request", TURN)["verified"]
    assert verify(saved, "--request", TURN, "--max-trust", "untrusted")["verified"]
