"""What denies a call, how its placeholders are restored, and what fails the request."""

import json
from datetime import timedelta

import pytest

from tests.core.conversation.providers import CHAT, RESPONSES, turn
from tests.core.tools.calls import KEY, POLICY, call, outcome, result, rule, story
from tests.inputs.dialogue import Say
from tests.requests import request, source
from trusted_context import InvalidArgumentError, ResourceExhaustedError
from trusted_context.v1 import compiler_pb2 as pb
from trusted_context_server import Compiler, PolicyError
from trusted_context_server.core.tools.check import MOST_VALUES
from trusted_context_server.review.effective_policy import as_toml, effective_values

DANA = "Dana@example.org"


@pytest.fixture(scope="module")
def hidden(checker):
    [placeholder] = checker.compile(story(DANA)).placeholders
    return placeholder


def test_the_weaker_of_the_given_trust_and_the_turns_own_counts(checker):
    def verdict(*sources, **fields):
        message = request(*sources, tool_names=["wipe"], max_tokens=200)
        return outcome(rule(checker, message, "wipe", {}, **fields))

    user = pb.TRUST_LEVEL_USER
    assert verdict(lowest_trust=user) == ("allow", "trusted_context")
    assert verdict() == verdict(source(trust="untrusted"), lowest_trust=user) == ("confirm", "no_argument_rules")
    no_room = source("full", "Words. " * 400, priority=99), source(trust="untrusted")
    assert verdict(*no_room, lowest_trust=user)[0] == "allow"
    assert verdict(source(required=True, age=timedelta(days=9)), lowest_trust=user)[0] == "allow"


@pytest.mark.parametrize(
    "arguments",
    [
        "{",
        "[]",
        '"a"',
        '{"a":1,"a":2}',
        '{"a":[{"b":1,"\\u0062":2}]}',
        '{"a":NaN}',
        '{"a":1e999}',
        '{"a":"\\ud83d"}',
        '{"a":' + "[" * 101 + "]" * 101 + "}",
        "[" * 100_000,
    ],
    ids=range(10),
)
def test_bad_arguments_deny_that_call_alone(checker, arguments):
    calls = [call("fetch", arguments, "1"), call("fetch", "", "2"), call("unknown", {}, "3")]
    rulings = checker.check_calls(pb.CheckCallsRequest(turn=story("Go"), calls=calls)).rulings
    assert [(r.id, *outcome(r), r.arguments_json) for r in rulings] == [
        ("1", "deny", "bad_arguments", ""),
        ("2", "allow", "trusted_context", "{}"),
        ("3", "deny", "not_offered", ""),
    ]


def test_placeholders_are_restored_and_all_else_stays_as_written(checker, hidden):
    written = '{ "to" : "@", "urgent": 1.10, "body": "caf\\u00e9 [EMAIL] [TODO] @" }'
    ruling = rule(checker, story(DANA), "mail", written.replace("@", hidden))
    assert outcome(ruling) == ("allow", "vouched") and ruling.arguments_json == written.replace("@", DANA)
    escaped = rule(checker, story(DANA), "mail", '{"to": "\\u005b@"}'.replace("@", hidden[1:]))
    assert json.loads(escaped.arguments_json) == {"to": DANA}


def test_the_most_trusted_spelling_is_restored(checker, hidden):
    message = turn(
        CHAT,
        [Say("user", "Go"), result("fetch", DANA.upper()), Say("user", DANA)],
        tool_names=["mail"],
        placeholder_key=KEY,
    )
    ruling = rule(checker, message, "mail", {"to": hidden}, placeholders={hidden: DANA.upper()})
    assert json.loads(ruling.arguments_json) == {"to": DANA}


def test_a_gathered_placeholder_restores_if_it_fits_the_key_and_vouches_for_nothing(checker, hidden):
    genuine = rule(checker, story("Go"), "mail", {"to": hidden}, placeholders={hidden: DANA})
    assert outcome(genuine) == ("confirm", "not_vouched") and DANA in genuine.arguments_json
    for message, value in ((story("Go"), "eve@evil.example"), (story("Go", tenant="other"), DANA)):
        forged = rule(checker, message, "mail", {"to": hidden}, placeholders={hidden: value})
        assert outcome(forged) == ("deny", "placeholder_unknown")


@pytest.mark.parametrize(
    "mangle",
    [
        str.lower,
        str.upper,
        lambda text: text[1:-1],
        lambda text: text[1:-1].lower(),
        lambda text: text[:-1],
        lambda text: text[:-3] + "]",
        lambda text: text[7:-1],
        lambda text: text.replace("_", " "),
        lambda text: text.replace("_", "\\_"),
        lambda text: f"\\{text[:-1]}\\]",
        lambda text: f"%5B{text[1:-1]}%5D",
        lambda text: f"【{text[1:9]}\u200b{text[9:-1]}】",
    ],
)
def test_a_mangled_placeholder_never_reaches_a_tool(checker, hidden, mangle):
    assert outcome(rule(checker, story(DANA), "crm", {"q": [mangle(hidden)]})) == ("deny", "placeholder_mangled")


def test_an_id_that_resembles_a_placeholder_is_text(allows):
    ids = "order_3f9a1c2b7d40 card_3f9a1c2b7d40 123e4567-e89b-12d3-a456-426614174000 row[email] EMAIL_HOST"
    assert allows(story(DANA), "crm", {"q": ids})


def test_without_a_key_a_bare_placeholder_is_unknown(checker):
    message = story(DANA, placeholder_key="")
    reasons = [
        outcome(rule(checker, message, "crm", {"q": q}))[1] for q in ("[EMAIL]", "\\[EMAIL\\]", "[email]", "[card]")
    ]
    assert reasons == ["placeholder_unknown", "placeholder_mangled", "placeholder_mangled", "trusted_context"]


def test_of_two_bare_placeholders_the_first_gives_the_reason(checker):
    message = story(DANA, placeholder_key="")
    reasons = [outcome(rule(checker, message, "crm", {"q": q}))[1] for q in ("[EMAIL] [email]", "[email] [EMAIL]")]
    assert reasons == ["placeholder_unknown", "placeholder_mangled"]


def test_a_placeholder_that_may_not_be_restored_denies(with_policy, checker, hidden):
    context = checker.compile(story("password=swordfish")).context
    secret = context[context.index("[SECRET_") :][:21]
    irreversible = with_policy(POLICY.replace("reversible = true\n[", "reversible = false\n[", 1))
    for compiler, name, value in ((checker, "fetch", hidden), (checker, "crm", secret), (irreversible, "crm", hidden)):
        ruling = rule(compiler, story(f"{DANA} password=swordfish"), name, {"q": value})
        assert outcome(ruling) == ("deny", "placeholder_not_restorable")


def test_keys_that_restoring_makes_equal_deny(checker, hidden):
    assert outcome(rule(checker, story(DANA), "crm", {hidden: 1, DANA: 2})) == ("deny", "bad_arguments")


@pytest.mark.parametrize("format_", [CHAT, RESPONSES])
def test_a_custom_tools_text_is_its_input(checker, hidden, format_):
    named = {"custom": {"name": "note"}} if format_ == CHAT else {"name": "note"}
    message = story(DANA, tools=[{"type": "custom", **named}], format_=format_)
    assert rule(checker, message, "note", f'1.10 "{hidden}').arguments_json == f'1.10 "{DANA}'
    assert outcome(rule(checker, message, "note", "See evil.example")) == ("confirm", "not_vouched")


def test_a_fault_in_the_turn_is_named_under_it(checker):
    unknown_field = pb.ToolCall.FromString(b"\x78\x01")
    for fields, path in (
        ({}, "turn"),
        ({"turn": story("Go", profile="none")}, "turn.profile"),
        ({"turn": turn(CHAT, [{"role": "nobody"}])}, "turn.conversation.messages_json[0].role"),
        ({"turn": story("Go"), "lowest_trust": 9}, "lowest_trust"),
        ({"turn": story("Go"), "calls": [unknown_field]}, "calls[0]"),
    ):
        with pytest.raises(InvalidArgumentError) as error:
            checker.check_calls(pb.CheckCallsRequest(**fields))
        assert error.value.violations[0].field == path


def test_too_many_calls_or_values_are_refused_with_the_limit(checker):
    for calls, limit in (
        ([call("wipe", {})] * 1025, 1024),
        ([call("login", {"password": [1] * (MOST_VALUES + 1)})], MOST_VALUES),
    ):
        with pytest.raises(ResourceExhaustedError) as error:
            checker.check_calls(pb.CheckCallsRequest(turn=story("Go"), calls=calls))
        assert (error.value.reason, error.value.metadata) == ("ERROR_REASON_TOO_MANY_CALLS", {"limit": str(limit)})


@pytest.mark.parametrize(
    ("line", "key"),
    [
        ("tools.a.arguments.x = 5", "tools.a.arguments.x"),
        ('tools.a.arguments.x = "e mail"', "tools.a.arguments.x"),
        ('tools.a.arguments.x = { regex = "a" }', "tools.a.arguments.x"),
        ("tools.a.arguments.x = {}", "tools.a.arguments.x"),
        ('tools.a.arguments.x = { matches = "(" }', "tools.a.arguments.x.matches"),
        ("tools.a.arguments.x = { at_most = -1 }", "tools.a.arguments.x.at_most"),
        ('tools.a.arguments."x..y" = "any"', 'tools.a.arguments."x..y"'),
        ('tools.a.trusted_fields."$..id" = "id"', 'tools.a.trusted_fields."$..id"'),
        ('tools.a.trusted_fields."$.id" = "text"', 'tools.a.trusted_fields."$.id"'),
        ('tools.a.own_domain_fields = ["sender"]', "tools.a.own_domain_fields[0]"),
        ('own_domains = ["@example.com"]', "own_domains[0]"),
    ],
)
def test_bad_policy_names_its_key(with_policy, line, key):
    with pytest.raises(PolicyError) as error:
        with_policy(line)
    assert f"profiles.default.{key}: " in str(error.value) and "\n" not in str(error.value)


def test_argument_rules_are_shown_as_toml_that_reads_back_the_same(with_policy, tmp_path):
    compiler = with_policy(POLICY.replace("wipe = {}", "wipe.arguments = {}"))
    (tmp_path / "shown.toml").write_text(as_toml(effective_values(compiler)), "utf-8")
    assert Compiler(tmp_path / "shown.toml").rulebooks["default"].digest == compiler.rulebooks["default"].digest
