import json
from datetime import timedelta

import pytest

from tests.cli.responses import as_json, write
from tests.requests import NOW, request, source
from trusted_context import build_conversation
from trusted_context_server import Compiler


@pytest.fixture
def diff(cli, tmp_path):
    """The report as JSON, with its changes by subject, id and name."""

    def run(old, new):
        documents = (side if isinstance(side, dict) else as_json(side) for side in (old, new))
        files = [write(tmp_path / f"{index}.json", document) for index, document in enumerate(documents)]
        result, plain = cli("diff", *files, "--json"), cli("diff", *files)
        report = json.loads(result.stdout)
        assert result.exit_code == plain.exit_code == (0 if report["same"] else 1)
        assert all(change["what"] in plain.stdout for change in report["changes"])
        return report | {
            "changes": {(c["subject"], c["id"], c["what"]): (c["old"], c["new"]) for c in report["changes"]}
        }

    return run


def chat(*texts):
    messages = [{"role": "user", "content": text} for text in texts]
    return request(task="", conversation=build_conversation("openai_chat", messages))


def test_runs_that_differ_only_in_time_are_the_same(diff, compiler):
    sources = source("fresh"), source("stale", age=timedelta(days=2))
    old, new = (compiler.compile(request(*sources, as_of=NOW + timedelta(hours=hours))) for hours in (0, 1))
    assert old.manifest.entries[1].detail != new.manifest.entries[1].detail
    assert diff(old, new)["same"]


def test_sources_enter_leave_and_change(diff, compiler):
    old = compiler.compile(request(source("aged"), source("edited", "One."), source("gone")))
    new = compiler.compile(request(source("aged", age=timedelta(days=2)), source("edited", "Two."), source("new")))
    changes = diff(old, new)["changes"]
    assert changes["source", "aged", "decision"] == ("included", "stale")
    assert changes["source", "gone", "left"] == ("included", None)
    assert changes["source", "new", "entered"] == (None, "included")
    assert ("source", "edited", "content") in changes and ("source", "aged", "content") not in changes


def test_trust_and_verdicts_change(diff, compiler):
    old, new = (compiler.compile(request(source(trust=t), tool_names=["pay"])) for t in ("internal", "untrusted"))
    changes = diff(old, new)["changes"]
    assert changes["source", "a", "trust"] == ("internal", "untrusted")
    assert changes["response", "", "lowest trust"] == ("user", "untrusted")
    assert changes["tool", "pay", "verdict"] == ("allow", "confirm")


def test_policy_version_and_tokenizer_are_changes_even_with_the_same_context(diff, compiler, with_policy):
    new = as_json(with_policy('tokenizer = "chars4"').compile(request()))
    new["manifest"]["compilerVersion"] = "99.0.0"
    report = diff(compiler.compile(request()), new)
    assert report["same_context"] and not report["same"]
    assert {"policy", "compiler version", "tokenizer"} <= {what for _, _, what in report["changes"]}


def test_the_common_prefix_is_in_bytes_and_names_its_source(diff, compiler):
    old, new = (compiler.compile(request(source("a", "é"), source("b&c", f"Café {n}"), source("d"))) for n in "12")
    prefix = diff(old, new)["prefix"]
    assert old.context.encode()[: prefix["bytes"]].endswith("Café ".encode())
    assert prefix["ends_in"] == "source b&c"


def test_messages_are_matched_by_content(diff, compiler):
    report = diff(compiler.compile(chat("a", "b", "c", "d")), compiler.compile(chat("a", "c", "e")))
    changed = {key[1:] for key in report["changes"] if key[0] == "message" and key[2] != "tokens"}
    assert changed == {("1", "left"), ("3 -> 2", "content")}
    assert report["prefix"]["ends_in"] == "messages[2]"


@pytest.mark.parametrize(("old_key", "change"), [(None, "hash algorithm"), (b"a" * 16, "hash key")])
def test_another_way_of_hashing_is_not_taken_for_other_content(diff, old_key, change):
    old, new = (Compiler(hash_key=key).compile(request(source())) for key in (old_key, b"b" * 16))
    assert list(diff(old, new)["changes"]) == [("response", "", change)]


def test_another_tenant_shows_in_the_cache_key(diff, compiler):
    old, new = (compiler.compile(request(tenant=tenant)) for tenant in "ab")
    assert list(diff(old, new)["changes"]) == [("response", "", "cache key")]
