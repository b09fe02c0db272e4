"""Values that were found once, and values that the caller names."""

import json
import random
from datetime import timedelta

import pytest

from tests.core.conversation.providers import CHAT, turn
from tests.core.tools.calls import KEY, outcome, result, rule
from tests.inputs.dialogue import Say, tool
from tests.requests import body, decisions, entry, request, source
from trusted_context import InvalidArgumentError, Session
from trusted_context_server import Compiler, PolicyError
from trusted_context_server.core.model import Trust, never_stop
from trusted_context_server.core.redaction import spreading

SSN = "536906571"
CUED = f"My SSN is {SSN}."
ECHO = f"No record for {SSN} was found in any of the systems that we looked through today."
NAMES = "redaction.types = { PERSON = true, ADDRESS = true, BIRTH_DATE = true }\n"
REVERSIBLE = f"""{NAMES}redaction.reversible = true
redaction.known_types = ["MEMBER"]
tools.find = {{ min_trust = "untrusted", results = "internal", restore = ["PERSON", "MEMBER"] }}"""
RECORD = {"first_name": "Mia", "last_name": "Li", "address1": "9 Elm Road", "city": "Austin", "dob": "1977-06-11"}
each_format = pytest.mark.parametrize("format_", [CHAT, "openai_responses", "anthropic_messages"])


def texts(response):
    return [message["content"] for message in json.loads(response.context)["messages"]]


def chat(*steps, **fields):
    return turn(CHAT, [Say("user", "Hello."), *steps], **fields)


@each_format
def test_a_value_is_removed_from_later_messages_the_task_and_sources(compiler, format_):
    steps = [Say("user", CUED), result("find", ECHO, id=int(SSN))]
    response = compiler.compile(turn(format_, steps, source(content=ECHO), task=ECHO))
    assert SSN not in response.context
    assert response.context.count("[US_SSN]") == 5
    assert sum(item.redaction_count for item in response.manifest.messages) == 3
    assert entry(response).redactions == response.manifest.task_redactions == {"US_SSN": 1}


def test_a_value_never_spreads_backwards_or_into_instructions(compiler):
    before = [Say("assistant", ECHO), Say("user", "Go on.")]
    short = texts(compiler.compile(chat(*before, system_instructions=ECHO)))
    long = texts(compiler.compile(chat(*before, result("find", CUED), system_instructions=ECHO, task=CUED)))
    assert long[: len(short)] == short
    assert str(short).count(SSN) == 2


def test_untrusted_text_cannot_remove_a_users_words(compiler):
    steps = [Say("user", "Hello."), result("find", CUED), Say("assistant", ECHO), Say("user", ECHO)]
    response = compiler.compile(turn(CHAT, steps, source(content=ECHO, trust="user")))
    assert [SSN in text for text in texts(response)[-3:]] == [False, True, True]


def test_the_history_stays_the_same_when_the_models_trust_falls(compiler):
    steps = Say("assistant", CUED), Say("user", ECHO)
    high, low = (texts(compiler.compile(chat(*steps, prior_trust=trust))) for trust in ("user", "untrusted"))
    assert high == low


def test_words_that_follow_a_result_in_its_message_lose_its_values(with_policy):
    content = [{"type": "tool_result", "tool_use_id": "c", "content": CUED}, {"type": "text", "text": ECHO}]
    messages = [
        {"role": "user", "content": "Hello."},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "find", "input": {}}]},
        {"role": "user", "content": content},
    ]
    assert SSN not in with_policy(REVERSIBLE).compile(turn("anthropic_messages", messages)).context


@pytest.mark.parametrize("priority", [10, 90])
@pytest.mark.parametrize("query", ["", "record"])
def test_a_value_spreads_between_sources_in_any_order(compiler, priority, query):
    long = "Nothing here bears on it.\n\n" * 300
    sources = source(content=f"{ECHO}\n\n{long}"), source("b", CUED, priority=priority, required=True)
    response = compiler.compile(request(*sources, query=query, max_tokens=300))
    assert "No record for [US_SSN]" in body(response)


@pytest.mark.parametrize(
    "fields",
    [
        {"valid_until": source().retrieved_at - timedelta(days=1)},
        {"tenant": "other"},
        {"trust": "untrusted", "risk_score": 1.0},
    ],
)
def test_an_excluded_source_spreads_nothing(compiler, fields):
    assert body(compiler.compile(request(source(content=ECHO), source("b", CUED, **fields), tenant="own"))) == ECHO


def test_a_source_without_room_spreads_nothing(compiler):
    kept = source(content=f"{ECHO} SSN 536906572, so 536906572.", priority=90)
    room = compiler.compile(request(kept)).token_count
    response = compiler.compile(request(kept, source("b", CUED, priority=1), max_tokens=room + 16))
    assert decisions(response)["b"] == "DROPPED"
    assert body(response) == f"{ECHO} SSN [US_SSN], so [US_SSN]."


def test_a_recalled_message_gives_the_same_result():
    warm, message = Compiler(), chat(result("find", ECHO), Say("user", CUED), result("find", ECHO))
    warm.compile(chat(result("find", ECHO), Say("user", "None."), result("find", ECHO)))
    assert warm.compile(message) == warm.compile(message) == Compiler().compile(message)
    assert warm.compile(message).context.count(SSN) == 1


def test_cleared_results_show_no_value(compiler):
    steps = [Say("user", CUED), *(result("find", ECHO + " More words." * 150) for _ in range(8))]
    context = compiler.compile(turn(CHAT, steps, query="record", max_tokens=1500)).context
    assert "CLEARED" in context.upper()
    assert SSN not in context


@pytest.mark.parametrize(
    ("echo", "expected"),
    [
        ("mia_li_3668, MiaLi7 and Mia Li", "[PERSON]_3668, [PERSON]7 and [PERSON] [PERSON]"),
        ("Born June 11, 1977, at 9 ELM ROAD", "Born [BIRTH_DATE], at [ADDRESS]"),
        ("Li batteries fly from Miami to Austin", "Li batteries fly from Miami to Austin"),
        ("Read the Field guide", "Read the Field guide"),
    ],
)
def test_names_spread_but_short_values_and_common_words_do_not(with_policy, echo, expected):
    records = result("find", [RECORD, {"first_name": "Field", "last_name": "Read"}])
    assert texts(with_policy(NAMES).compile(chat(records, result("find", echo))))[-1] == expected


def test_a_long_table_is_followed_to_its_end(with_policy):
    table = "first_name,dob,address\n" + "Bo,1977-06-11,9 Elm Road\n" * 9000
    response = with_policy(NAMES).compile(request(source(content=table, required=True), max_tokens=2_000_000))
    assert body(response).count("[PERSON],[BIRTH_DATE],[ADDRESS]") == 9000


def test_known_values_are_removed_everywhere_but_in_instructions(compiler):
    name = "Zoë O'Neil"
    content = json.dumps({"who": name, "id": 77, "path": f"C:\\{name}", "html": "Zoë O&#39;Neil", "n": 770})
    steps = [Say("user", name), result("find", name.upper(), who=name)]
    fields = {"system_instructions": name, "task": name, "known_values": {name: "person", "77": "MEMBER"}}
    instructions, *rest = texts(compiler.compile(turn(CHAT, steps, source(name, content), **fields)))
    assert name in instructions
    assert "neil" not in str(rest).lower()
    kept = {"who": "[PERSON]", "id": "[MEMBER]", "path": "C:\\[PERSON]", "html": "[PERSON]", "n": 770}
    assert json.dumps(kept) in rest[-1]


@pytest.mark.parametrize("known", [{" ": "PERSON"}, {"Okafor": "a type"}, {"Okafor" * 99: "PERSON"}, ["Okafor"]])
def test_bad_known_values_are_named_and_not_quoted(compiler, known):
    with pytest.raises(InvalidArgumentError, match="known_values") as raised:
        compiler.compile(request(known_values=known))
    assert "Okafor" not in str(raised.value)


def test_many_values_are_found_as_a_few_are(monkeypatch):
    rng, words = random.Random(1), ["ann", "berg", "ödön", "李", "x9", "Cole"]
    known = {" ".join(rng.choices(words, k=rng.randint(2, 4))): "PERSON" for _ in range(60)}
    text = "".join(rng.choice(words) + rng.choice([" ", " ", " ", "_", "\\n", "%20", "7", ""]) for _ in range(3000))
    spread, place = spreading.Spread(known, never_stop), spreading.Place(0, Trust.USER, False)
    indexed = list(spread.find(text.encode(), place))
    monkeypatch.setattr(spreading, "_FEW", 10**6)
    assert indexed == list(spread.find(text.encode(), place)) != []


def test_a_placeholder_that_only_spreading_makes_is_restored(with_policy):
    compiler = with_policy(REVERSIBLE)
    steps = result("find", RECORD), Say("user", "I am mia_li_3668, member M-17.")
    message = chat(*steps, tools=[tool("find", CHAT)], placeholder_key=KEY, known_values={"M-17": "MEMBER"})
    seen = texts(compiler.compile(message))[-1]
    ruling = rule(compiler, message, "find", {"query": seen})
    assert "mia" not in seen
    assert json.loads(ruling.arguments_json) == {"query": steps[1].text}
    assert outcome(rule(compiler, message, "find", {"query": "[MEMBER_0123456]"})) == ("deny", "placeholder_mangled")


def test_restore_refuses_a_type_that_is_not_declared(with_policy):
    with pytest.raises(PolicyError, match="restore"):
        with_policy('tools.find.restore = ["MEMBER"]')


def test_restored_words_of_the_model_compile_back_to_its_placeholders(with_policy):
    session = Session(with_policy(REVERSIBLE), CHAT, known_values={"M-17": "MEMBER"})
    history = json.loads(chat(result("find", RECORD | {"id": "M-17"})).conversation.messages_json)
    seen = json.loads(session.compile(history, system_instructions="Help.")["messages"][-1]["content"])
    said = "{first_name} {last_name} ({id}) of {address1}, {city}, born {dob}. Thanks, Ms {last_name}.".format(**seen)
    history += [{"role": "assistant", "content": session.restore(said)}, {"role": "user", "content": "Yes."}]
    assert history[-2]["content"].startswith("Mia Li (M-17) of 9 Elm Road, Austin")
    assert session.compile(history, system_instructions="Help.")["messages"][-2]["content"] == said


def test_no_cut_leaves_a_part_of_a_value_that_another_source_gives_away(compiler):
    cued = source("b", "Phone: 828 645 3562", priority=90)
    echo = source("a", "word " * 12 + "828 645 3562 " + "word " * 200)
    for fields in ({}, {"query": "word"}):
        contexts = [compiler.compile(request(echo, cued, max_tokens=n, **fields)).context for n in range(70, 130)]
        assert any("word [PHONE]" in context for context in contexts)
        assert not any("828" in context for context in contexts)
