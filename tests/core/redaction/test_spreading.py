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
from trusted_context_server.core.scanning.lexicon import Lexicon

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


def test_where_a_value_is_found_does_not_depend_on_the_others():
    rng, place = random.Random(1), spreading.Place(0, Trust.USER, False)
    values = {"ann berg": "PERSON", "ödön 李": "PERSON", "+1 415 555 0184": "PHONE", "x9-Kq72": "SECRET"}
    words = [*values, "ANN_BERG", "ann\\nberg", "(415) 555-0184", "4155550184", "x9-kq72", "x9%2DKq72", "ann", "7"]
    text = "".join(rng.choice(words) + rng.choice([" ", " ", "_", "\\n", "%20", "<b>", ""]) for _ in range(3000))
    findings = []
    for others in ({}, {f"9{number}317{number}": "US_SSN" for number in range(10, 90)}):
        spread = spreading.Spread({}, never_stop)
        for value, type_ in (others | values).items():
            spread.learn(spreading.Found(value.encode(), type_, b"", True), 0)
        findings.append(list(spread.find(text.encode(), place)))
    assert findings[0] == findings[1]
    assert {type_ for *_, type_ in findings[0]} == set(values.values())


def test_a_lexicon_finds_every_text_that_begins_a_word():
    rng, lexicon = random.Random(2), Lexicon()
    known = {bytes(rng.choices(b"ab \xff\0", k=rng.randint(1, 7))) for _ in range(300)}
    for text in sorted(known, key=lambda text: text[::-1]):
        lexicon.add(text)
    data = bytes(rng.choices(b"ab \xff\0", k=2000))
    starts = [at for at in range(len(data)) if not (at and data[at - 1 : at + 1].isalnum())]
    expected = {(at, text) for at in starts for text in known if data.startswith(text, at)}
    assert {(at, text) for at in lexicon.starts(data) for text in lexicon.at(data, at)} == expected != set()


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


@pytest.mark.parametrize("others", [0, 100])
@pytest.mark.parametrize(
    ("echo", "expected"),
    [
        ("7,\x1b[01;31m\x1b[K536906571\x1b[m\x1b[K,open", "7,\x1b[01;31m\x1b[K[US_SSN]\x1b[m\x1b[K,open"),
        ("5369\x1b[31m065\x1b[0m71 is closed", "[US_SSN]\x1b[31m[US_SSN]\x1b[0m[US_SSN] is closed"),
        ("a%00536906571 a\\u001f536906571 a\\\\\\\\n536906571", "a%00[US_SSN] a\\u001f[US_SSN] a\\\\\\\\n[US_SSN]"),
        ("/find?q=%20536906571", "/find?q=%20[US_SSN]"),
        ("536 90 6571 or 536.90.6571", "[US_SSN] or [US_SSN]"),
        (
            "Mia\u00a0Li, Mia&nbsp;Li, <b>Mia</b> Li",
            "[PERSON]\u00a0[PERSON], [PERSON]&nbsp;[PERSON], <b>[PERSON]</b> [PERSON]",
        ),
        ("Mia\nLi, Mia\tLi, Mia   Li", "[PERSON]\n[PERSON], [PERSON]\t[PERSON], [PERSON]   [PERSON]"),
        ("Sean O\u2019Brien, 'Sean O''Brien', Sean O&#x27;Brien", "[PERSON], '[PERSON]', [PERSON]"),
        ("Jos&eacute; Ruiz, Jos=C3=A9 Ruiz, Jos%C3%A9+Ruiz", "[PERSON], [PERSON], [PERSON]"),
        (json.dumps(json.dumps(["a\nJosé Ruiz"])), json.dumps(json.dumps(["a\n[PERSON]"]))),
        ("Mia <b>Li</b>nk and 1\x1b[0m536906571", "Mia <b>Li</b>nk and 1\x1b[0m536906571"),
    ],
)
def test_an_echo_is_found_however_it_is_dressed(compiler, echo, expected, others):
    names = ["Mia Li", "Sean O'Brien", "José Ruiz", *(f"Guest{number}" for number in range(others))]
    message = chat(Say("user", CUED), result("find", echo), known_values=dict.fromkeys(names, "PERSON"))
    assert texts(compiler.compile(message))[-1] == expected


@pytest.mark.parametrize(
    ("found", "echo"),
    [
        ("GET /?password=Zr8%40kq2Lm9&x=1", "Zr8@kq2Lm9"),
        ("GET /?password=Zr8%40kq2Lm9&x=1", "Zr8%40kq2Lm9"),
        ("password=Xk7mQ2\x1b[0mvLp9Rt", "Xk7mQ2vLp9Rt"),
        ("My phone is (415) 555-0184", "415-555-0184"),
        ("My phone is 4155550184", "(415) 555-0184"),
        ("Reach me on +1 415 555 0184", "4155550184"),
        ("Reach me on +442079460958", "02079460958"),
    ],
)
def test_a_value_spreads_as_it_was_meant(compiler, found, echo):
    alone, after = (
        texts(compiler.compile(chat(Say("user", first), result("find", f"No {echo} here"))))[-1]
        for first in ("Hi.", found)
    )
    assert echo in alone
    assert after in ("No [SECRET] here", "No [PHONE] here")


def test_an_echo_is_found_at_any_offset_and_json_stays_valid():
    spread, place = spreading.Spread({"Zoë Li": "PERSON"}, never_stop), spreading.Place(0, Trust.USER, False)
    for size in range(8000, 8220):
        data = json.dumps("x" * size + "\\" * 70 + " \nZoë Li\\ Zoë Lin").encode()
        assert [data[start:end] for start, end, _ in spread.find(data, place)] == [rb"Zo\u00eb Li"]


@each_format
def test_a_name_leaves_tool_names_and_keys_alone(with_policy, format_):
    steps = [
        Say("user", "Hello."),
        result("find", {"first_name": "Ledger", "last_name": "Okafor"}),
        result("get_ledger", {"ledger_id": 4, "owner": "ledger"}, ledger_id=4),
    ]
    context = with_policy(NAMES).compile(turn(format_, steps, known_values={"get": "MEMBER"})).context
    assert context.count("ledger") == context.count("get_ledger") + context.count("ledger_id") == 3


def test_one_character_of_a_name_does_not_spread_alone(with_policy):
    steps = result("find", {"first_name": "明", "last_name": "王"}), result("find", "王明, 明天发货")
    assert texts(with_policy(NAMES).compile(chat(*steps)))[-1] == "[PERSON], 明天发货"


def test_a_name_in_a_quoted_path_is_no_key(with_policy):
    steps = result("find", {"last_name": "Kowalski"}), result("find", "ls: cannot access 'kowalski': No such file")
    assert texts(with_policy(NAMES).compile(chat(*steps)))[-1] == "ls: cannot access '[PERSON]': No such file"


@pytest.mark.parametrize(
    ("known", "echo"),
    [
        ("大阪市北区梅田\uff13\uff0d\uff11\uff12", json.dumps("大阪市北区梅田\uff13\uff0d\uff11\uff12")[1:-1]),
        (
            "Александра Константиновна Преображенская-Вознесенская",
            "Александра_Константиновна_Преображенская-Вознесенская",
        ),
        ("p%41ss&amp;Zq9x", "p%2541ss%26amp%3BZq9x"),
        ("()", "()"),
        ("\\t", "\\t"),
        ("A<i>", "A<i>"),
    ],
)
def test_an_odd_known_value_is_removed_and_nothing_else(compiler, known, echo):
    assert body(compiler.compile(request(source(content=f"A {echo} B"), known_values={known: "OWN"}))) == "A [OWN] B"
