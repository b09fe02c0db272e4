"""Gates, `only_if` and the keys of quarantine rules only save time: with none of them, the results are the same."""

import random
import re
from dataclasses import replace
from functools import cache
from re import _parser

import pytest

from tests.inputs.shapes import expand
from trusted_context_server.core.model import never_stop
from trusted_context_server.core.quarantine.phrases import PhraseFinder
from trusted_context_server.core.quarantine.rule import Rule
from trusted_context_server.core.quarantine.rules import RULES
from trusted_context_server.core.redaction import redactor
from trusted_context_server.core.redaction.catalog import DETECTORS, TYPES
from trusted_context_server.core.redaction.personal.phones import regional_detector
from trusted_context_server.core.redaction.personal.surroundings import Cue
from trusted_context_server.core.redaction.secrets.secret_values import KEY, PASSWORD
from trusted_context_server.core.redaction.settings import RedactionPolicy
from trusted_context_server.core.scanning.fold import SKELETON
from trusted_context_server.core.scanning.scanner import NEAR, OVERLAP, WINDOW

REGIONAL = replace(regional_detector(["GB", "US"]), finds=("«020 7946 0958» or «(415) 555-0163»",))
GATED = [detector for detector in (*DETECTORS, REGIONAL) if detector.gates or detector.only_if]
JOINTS = ("", " ", " ", "\n", ": ", ", ", "_", "-", "x", "é", "1", "\t", '"', " (", "\r\n")
ALPHABET = "abexzAEXZ0159 \t\n_-.,:;/\"'<>(@=+é号"
CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w", "NOT_DIGIT": r"\D", "NOT_SPACE": r"\S", "NOT_WORD": r"\W"}
NAMES = re.compile(f"(?i){PASSWORD}|{KEY}")


@cache
def parsed(pattern):
    return _parser.parse(pattern.replace(r"\pL", "[a-zé]").replace(r"\C", "."))


def drawn(pattern, rng):
    """A text spelled as the pattern says, its anchors aside. Hypothesis takes minutes over patterns of this size."""
    return spelled(parsed(pattern), rng)


def spelled(nodes, rng):
    text = ""
    for kind, value in nodes:
        match kind.name:
            case "LITERAL":
                text += chr(value)
            case "BRANCH":
                text += spelled(rng.choice(value[1]), rng)
            case "SUBPATTERN":
                text += spelled(value[-1], rng)
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, body = value
                text += "".join(spelled(body, rng) for _ in range(min(most, least + rng.choice((0, 0, 1, 1, 3)))))
            case "IN" if value[0][0].name == "NEGATE":
                text += rng.choice([char for char in ALPHABET if not any(holds(item, char) for item in value[1:])])
            case "IN":
                text += spelled([rng.choice(value)], rng)
            case "RANGE":
                text += chr(rng.randint(*value))
            case "CATEGORY":
                text += rng.choice([char for char in ALPHABET if holds((kind, value), char)])
            case "ANY" | "NOT_LITERAL":
                text += rng.choice(ALPHABET)
            case other:
                assert other == "AT"
    return text


def holds(item, char):
    kind, value = item
    if kind.name == "CATEGORY":
        return re.match(CATEGORIES[value.name.removeprefix("CATEGORY_")], char, re.ASCII)
    return value[0] <= ord(char) <= value[1] if kind.name == "RANGE" else ord(char) == value


def mutated(text, rng):
    """With another case, spacing, name or padding, or with two of its parts moved apart."""
    gaps = [match.start() for match in re.finditer(r"\W", text)] or [0]
    gap = rng.choice(gaps)
    width = rng.choice((1, 2, rng.randrange(20, 36), rng.randrange(85, 100), rng.randrange(NEAR, 3 * NEAR)))
    match rng.randrange(8):
        case 0:
            return rng.choice((str.lower, str.upper, str.title, str.swapcase))(text)
        case 1:
            return text[:gap] + rng.choice(JOINTS) + text[gap + 1 :]
        case 2:
            return text[:gap] + rng.choice((text[gap : gap + 1], " ", " ", "x")) * width + text[gap:]
        case 3:
            return NAMES.sub(lambda _: drawn(f"{PASSWORD}|{KEY}", rng), text)
        case 4:
            return rng.choice(("x", " ", "no\n", "1234567 ", "id 7654321 and so on, " * 3)) * width + text
        case 5:
            return rng.choice(JOINTS) + text + rng.choice(JOINTS)
        case 6:
            return text[gap:]
        case _:
            return text[: gap + 1] + rng.choice(JOINTS) + text[gap + 1 :]


def variants(seeds, rng, count):
    for _ in range(count):
        text = rng.choice(JOINTS).join(rng.choices(seeds, k=rng.choice((1, 1, 1, 2, 3))))
        for _ in range(rng.randrange(4)):
            text = mutated(text, rng)
        yield text


def examples(detector):
    return [expand(example, 0) for example in (*detector.finds, *detector.spares)]


def unmarked(text):
    return re.sub("[«»]", "", text)


def texts_for(detector, rng):
    values = [value for example in examples(detector) for value in re.findall("(?s)«(.*?)»", example)]
    own = [unmarked(example) for example in examples(detector)]
    yield from variants(own, rng, 300)
    yield from variants([drawn(detector.pattern, rng) + rng.choice(("", *values)) for _ in range(50)], rng, 100)
    # What the last gate looks for, alone or as part of a longer word, at each distance before, after and above a value.
    for distance in range(NEAR + 8 if detector.gates[1:] else 0):
        for letter in ("", "o", "o", "o"):
            cue = re.sub(r"^[AEXZ]|[AEXZ]$", "", drawn(detector.gates[-1], rng)).strip(ALPHABET[9:])
            value = rng.choice(values)
            yield f"{letter}{cue}{' ' * distance}{value}"
            yield f"{value}{' ' * (distance % 34)}{cue}{letter}"
        yield f"id,{cue}\n" + "1,none\n" * distance + f"2,{value}"
    # Each example across the edge of the scanner's window, with its parts close together and far apart.
    for text in own:
        head, space, tail = text.partition(" ")
        for gap in (space, space * 400):
            yield "\n" * (WINDOW + 2 - len(head + gap)) + head + gap + tail + "\n" * 2 * OVERLAP


def finder(detectors):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(redactor, "DETECTORS", detectors)
        built = redactor.Redactor(RedactionPolicy(types=dict.fromkeys(TYPES, True)))
    return lambda text: list(built.find(text.encode(), never_stop) or ())


def assert_same_without_gates(detectors, texts):
    # The empty gate is always open, so every pattern runs on every text.
    gated, ungated = finder(detectors), finder([replace(item, gates=("",), only_if=None) for item in detectors])
    results = {text: gated(text) for text in texts}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Cue, "may_mark", lambda *_: True)  # It shares its code, and so its faults, with an `only_if`.
        for text, found in results.items():
            assert found == ungated(text), repr(text.strip("\n"))
    assert sum(map(bool, results.values())) > 50


@pytest.mark.parametrize("detector", GATED, ids=lambda detector: detector.id)
def test_a_detectors_gates_change_no_result(detector):
    assert_same_without_gates([detector], texts_for(detector, random.Random(detector.id)))


def test_the_gates_of_all_detectors_together_change_no_result():
    seeds = [unmarked(example) for detector in DETECTORS for example in examples(detector)]
    assert_same_without_gates(DETECTORS, variants(seeds, random.Random(0), 1000))


@pytest.mark.parametrize("name", ["db_password", "Api-Key", "passphrase", "DB_PWD"])
def test_a_name_and_value_pair_is_found_in_any_case(name):
    text = f"- name: {name}\n  value: hunter2"
    assert finder(DETECTORS)(text) == [(text.index("hunter2"), len(text), "SECRET")]


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)
def test_a_rules_keys_change_no_result(rule, monkeypatch):
    rng = random.Random(rule.id)
    keyed = PhraseFinder([rule], spare_mentions=True)
    monkeypatch.setattr(Rule, "trigger", "(?s).")
    unkeyed = PhraseFinder([rule], spare_mentions=True)
    phrases = [drawn(rule.pattern, rng) for _ in range(150)]
    with_alarms = 0
    for text in (*phrases, *variants(phrases, rng, 150), *variants((*rule.catches, *rule.spares), rng, 60)):
        data = SKELETON.apply(text.encode())
        alarms, mentions = unkeyed.find(data, never_stop)
        assert keyed.find(data, never_stop) == (alarms, mentions), repr(text)
        with_alarms += bool(alarms)
    assert with_alarms > 50
