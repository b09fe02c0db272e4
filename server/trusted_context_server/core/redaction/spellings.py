"""The spellings under which a value is looked for again, once it is known to be personal."""

import html
import json
import re
import unicodedata
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple
from urllib.parse import quote

from phonenumbers import COUNTRY_CODE_TO_REGION_CODE

from trusted_context_server.core.redaction.detector import SECRET

PERSON, BIRTH_DATE = "PERSON", "BIRTH_DATE"
LONGEST_VALUE = 512
"""In bytes."""
_GROUPED_NUMBER = re.compile(r"\+?[\d ()./-]+")
_ISO_DATE = re.compile(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)")
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_LONG_NAME = 48
"""In letters. One that is longer is joined in fewer ways, which bounds the memory of its spellings."""
_SHORTEST, _SHORTEST_NUMBER, _SHORTEST_WORD = 6, 7, 12
_ESCAPE_LIKE = re.compile(r"%[0-9A-Fa-f]{2}|&#?\w+;|\\")
_USUAL_GROUPS = re.compile(r"(\d{3})(\d{2,3})(\d{4})|(\d{4})(\d{4})(\d{4})(\d{4})")
_ROUND_NUMBER = re.compile(r"(\d)\1+|\d0+|0?1234567?8?9?0?")
# Model-written: given and family names that are also everyday English words.
_WORDS = frozenset(
    """
    amber angel april archer art august autumn baker ball banks bar bell berry best bill bird bishop black block
    blue bob bond book brook brooks brown buck bush butler can carol carpenter case castle chance chase child
    christian church clay cliff close cook crane cross crystal daisy date dawn day dean default diamond don drew
    duke early east eve example faith farmer field fields file first fish fisher ford forest foster fox frank free
    french frost gates gene glass gold golden good grace grant gray green grey guest guy hall hand hardy hart hazel
    head hill holly hood hope house hunt hunter iris ivy jack jade jay job joy june key king knight lake lamb lane
    last law lee light lily link little lock long love low major march mark marsh mason max may miles mills min moon
    more name new nick noble none north null page park parks pat patch pearl penny pierce pool pope portal porter
    post potter power price prince queen rain ray read reed rice rich river rob robin rock rose ruby rush rusty sage
    sales sandy savage service sharp short sky small snow south spring star steel sterling still stone store storm
    street strong sue summer sun sunny sweet swift test true unknown user van victor violet wade walker wall ward
    waters way weeks wells west white wild will winter wise wolf wood woods young
    """.split()  # noqa: SIM905
)


class Manner(NamedTuple):
    exact: bool = False
    """Its case counts, since in another it may be an ordinary word."""
    parting: int = 0
    """Where a space parts two names that were found apart. Each keeps the placeholder that it has in its record."""
    only_by_model: bool = False
    is_one_word: bool = False
    """Of a name. In lower case in a key, as in "account_id", it is the data's own word."""


class Spelling(NamedTuple):
    text: bytes
    manner: Manner = Manner()


_ANY_CASE, _EXACT = Manner(), Manner(exact=True)


def of_known(value: str) -> Iterator[Spelling]:
    """The application has named it, so it counts however short or common it is."""
    if value.isalpha() and value.isascii() and (len(value) <= 3 or value.lower() in _WORDS):
        return iter({Spelling(form.encode(), _EXACT) for form in (value, value.capitalize(), value.upper())})
    return _written(value, *_joined(value.split()), _compact(value), *_regrouped(value))


def of_found(value: str, type_: str, name_before: str) -> Iterator[Spelling]:
    """None for a short value or a common word. `name_before` is a name that was found just ahead of this one."""
    if type_ == PERSON:
        words = value.split()
        if name_before:
            yield from _pair(name_before, value)
            yield from _pair(value, name_before)
        if len(words) > 1:
            yield from _written(value, *_joined(words))
        for word in words:
            if word.lower() in _WORDS or len(word) < 2 or not word[0].isalpha() or word.endswith("."):
                continue
            if (size := len(word.encode())) >= 5:
                yield from _written(word, manner=Manner(is_one_word=True))
            elif size > 2:  # In lower case, a short name is too often an abbreviation or a word of another language.
                yield Spelling(word.capitalize().encode(), _EXACT)
    elif type_ == BIRTH_DATE and (date := _ISO_DATE.fullmatch(value)):
        yield from _written(value, *_dates(*date.groups()))
    elif type_ == "ADDRESS" and len(value.split()) < 3 and not any(map(str.isdigit, value)):
        return  # A town is named for many other reasons.
    elif _GROUPED_NUMBER.fullmatch(value):
        if numbers := _regrouped(value):
            yield from _written(value, *numbers)
    elif len(value) >= (_SHORTEST_WORD if value.isalpha() and value[1:].islower() else _SHORTEST):
        yield from _written(value, manner=Manner(exact=type_ == SECRET))


def of_restored(value: str, type_: str) -> Iterator[Spelling]:
    """In the model's words even a short or common value stands for its placeholder, which a guard has restored."""
    if type_ != SECRET and len(value) >= (4 if value.isdigit() else 2):
        for text in (value, json.dumps(value)[1:-1]):
            yield Spelling(text.encode(), Manner(exact=True, only_by_model=True))


def _pair(first: str, second: str) -> Iterator[Spelling]:
    pairs = product(*({form.encode().lower() for form in _forms(name)} for name in (first, second)))
    partings = {b"%s %s" % pair: len(pair[0]) for pair in pairs}
    for text, _ in _written(*_joined([*first.split(), *second.split()])):
        yield Spelling(text, Manner(parting=partings.get(text.lower(), 0)))


def _dates(year: str, month: str, day: str) -> Iterator[str]:
    yield from (f"{year}{month}{day}", f"{month}/{day}/{year}", f"{day}/{month}/{year}", f"{day}.{month}.{year}")
    name, number = _MONTHS[int(month) - 1], int(day)
    for written in (name, name[:3]):
        yield from (f"{written} {number}, {year}", f"{written} {day}, {year}", f"{number} {written} {year}")


def _compact(value: str) -> str:
    return re.sub(r"[ ()./-]", "", value) if _GROUPED_NUMBER.fullmatch(value) else value


def _regrouped(value: str) -> list[str]:
    """A telling number with other signs between its groups, and without its country's code."""
    groups = re.findall("[0-9]+", value) if _GROUPED_NUMBER.fullmatch(value) else []
    ways, numbers = [groups], list[str]()
    if groups and value.startswith("+"):
        first, *rest = groups
        size = next((size for size in (1, 2, 3) if int(first[:size]) in COUNTRY_CODE_TO_REGION_CODE), 0)
        if size and (national := [group for group in (first[size:], *rest) if group]):
            ways = [["".join(groups)], national, ["0" + national[0], *national[1:]]]
    for way in ways:
        if len(digits := "".join(way)) < _SHORTEST_NUMBER or _ROUND_NUMBER.fullmatch(digits):
            continue
        if len(way) == 1 and (usual := _USUAL_GROUPS.fullmatch(digits)):
            way = list(filter(None, usual.groups()))
        numbers += [joint.join(way) for joint in ("", " ", "-", ".")]
        numbers += ["({}) {}-{}".format(*way)] if len(way) == 3 else []
    return numbers


def _joined(words: list[str]) -> list[str]:
    """As in prose and in ids: Mia Li, mia_li, mia.li."""
    joints = (" ", ", ", "_", ".", "-", "+", "")[: 3 if sum(map(len, words)) > _LONG_NAME else None]
    joined = [joint.join(words) for joint in joints] if 1 < len(words) <= 4 else []
    unaccented = (re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text)) for text in joined[2:])
    return [text for text in dict.fromkeys([*joined, *unaccented]) if len(text.encode()) >= 5]


def _written(*values: str, manner: Manner = _ANY_CASE) -> Iterator[Spelling]:
    texts = dict.fromkeys(form for value in filter(None, values) for form in _forms(value))
    return (Spelling(text.encode(), manner) for text in texts)


def _forms(value: str) -> list[str]:
    """Beyond ASCII, also in other cases and with accents apart."""
    if _ESCAPE_LIKE.search(value):  # Decoding an echo of it would decode too much.
        return [value, quote(value, safe=""), html.escape(value), json.dumps(value)[1:-1]]
    if value.isascii():
        return [value]
    return [
        value,
        value.lower(),
        value.upper(),
        value.title(),
        *(unicodedata.normalize(to, value) for to in ("NFC", "NFD")),
    ]
