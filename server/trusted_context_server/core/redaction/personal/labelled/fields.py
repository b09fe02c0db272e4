"""A field joins keys to the shape of their values, and to what must stand around a key that says too little."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import Candidate
from trusted_context_server.core.redaction.personal.labelled import keys, shapes
from trusted_context_server.core.redaction.personal.labelled.keys import Keys
from trusted_context_server.core.redaction.personal.labelled.records import Record, record_of
from trusted_context_server.core.redaction.personal.labelled.values import Value, lines_below, lines_from, values_after
from trusted_context_server.core.scanning.scanner import WINDOW

_NEAR, _LONGEST_VALUE = 300, 200
_NOTE = re.compile(rb" \([^()]*\)\Z")
_PART_OF_A_KEY = re.compile(rb"(?:[\w.-]|[A-Za-z] )\Z")
_IN_A_TAG = re.compile(rb"<\w+ \Z")
_ANY_STREET = Keys(f"{keys.STREET.words}|{keys.WITHIN_AN_ADDRESS.words}")
LIST_OF_PEOPLE = rf"""{keys.PERSON.pattern}["']?: ?\[\s*\{{"""
_IN_A_LIST = re.compile(rb"""[\[\]{}]|(?<=["' ])[Nn]ame(?=["']?:)""")


def _value_or_line_below(key: Candidate) -> list[Value]:
    return values_after(key.data, key.end) or lines_below(key.data, key.end)[:1]


def _values_or_lines_below(key: Candidate) -> list[Value]:
    return values_after(key.data, key.end) or lines_below(key.data, key.end)


@dataclass(frozen=True)
class Field:
    keys: Keys
    accepts: Callable[[str, bool], bool] | None
    """None for a date."""
    in_record: Callable[[Candidate], bool] | None = None
    in_table: Callable[[Record], bool] | None = None
    """For a key that says too little alone: what its record, or the other headings of its table, must show."""
    whole_key: bool = False
    """It does not count at the end of a longer one, such as product_name."""
    read: Callable[[Candidate], list[Value]] = _value_or_line_below

    def spans(self, data: bytes, value: Value) -> Iterator[Span]:
        start, end, literal = value
        if self.accepts is None:
            if date := shapes.DATE.match(data, start, end):
                yield date.span()
            return
        if note := _NOTE.search(data, start, end):
            end = note.start()
        if 0 < end - start <= _LONGEST_VALUE and self.accepts(data[start:end].decode(errors="replace"), literal):
            yield start, end

    def after_key(self, key: Candidate) -> list[Span]:
        if not self.keys.at_end.match(key.data, key.start, key.end) or (self.whole_key and _ends_a_longer_key(key)):
            return []
        spans = [span for value in self.read(key) for span in self.spans(key.data, value)]
        return spans if spans and (not self.in_record or self.in_record(key)) else []

    def heads(self, cell: bytes, heading: Record) -> bool:
        found = self.keys.at_end.fullmatch(cell) if self.whole_key else self.keys.at_end.search(cell)
        return bool(found and (not self.in_table or self.in_table(heading)))


def _ends_a_longer_key(key: Candidate) -> bool:
    return bool(_PART_OF_A_KEY.search(key.before(2))) and not _IN_A_TAG.search(key.before(40))


def _is_a_persons(record: Record) -> bool:
    if record.is_under(keys.PERSON):
        return not record.has(keys.OF_A_PROGRAM)
    if record.has(keys.OF_A_PERSON):
        return True
    is_reachable = record.is_under(keys.DELIVERY) or record.has(keys.PHONE)
    return is_reachable and record.has(keys.ANY_ADDRESS) and not record.has(keys.OF_A_BUSINESS)


def _in_a_persons_record(key: Candidate) -> bool:
    label = key.before(60).rstrip(b" \t\r\n[{\"'<-")
    above = Record(b"", label.rstrip(b":=>\"'") if label.endswith((b":", b"=", b">")) else b"")
    return _is_a_persons(record_of(key)) or above.is_under(keys.PERSON) or above.is_under(keys.DELIVERY)


def _is_a_name(record: Record) -> bool:
    """A caption, too, may be a name with a text."""
    return record.is_under(keys.ANY_NAME) and record.has(keys.PART_OF_A_NAME)


def names_in_list(opening: Candidate) -> Iterator[Span]:
    """A long list's key is out of reach of its later records, so the list is read from its start."""
    data, depth = opening.data, 2
    for mark in _IN_A_LIST.finditer(data, opening.end, opening.end + WINDOW):
        depth += (mark[0] in b"[{") - (mark[0] in b"]}")
        if not depth or (mark[0] == b"[" and _opens_a_list_of_people(data, mark.start())):
            return
        if depth == 2 and mark[0].isalpha() and not _ends_a_longer_key(key := Candidate(data, *mark.span())):
            spans = [span for value in values_after(data, key.end) for span in BARE_NAME.spans(data, value)]
            if spans and not record_of(key).has(keys.OF_A_PROGRAM):
                yield from spans


def _opens_a_list_of_people(data: bytes, bracket: int) -> bool:
    """One takes over from another, so that no text is read twice."""
    return bool(keys.PERSON.at_end.search(data[max(0, bracket - 40) : bracket].rstrip(b" :\"'")))


def _values_near(key: Candidate, others: Keys) -> Iterator[tuple[str, bool]]:
    for other in others.as_word.finditer(key.data, max(0, key.start - _NEAR), key.end + _NEAR):
        for value in _value_or_line_below(Candidate(key.data, *other.span())):
            yield value.text(key.data), value.literal


def _beside_a_number(key: Candidate) -> bool:
    numbers = _values_near(key, keys.NUMBER_OF_AN_ADDRESS)
    return any(re.search(r"\d", text) and shapes.is_rest_of_address(text, literal) for text, literal in numbers)


def _beside_a_street_name(key: Candidate) -> bool:
    return any(shapes.is_street_name(*value) for value in _values_near(key, keys.STREET)) and _beside_a_number(key)


def _beside_a_street(key: Candidate) -> bool:
    return any(shapes.is_street(*value) for value in _values_near(key, _ANY_STREET)) or _beside_a_street_name(key)


def _envelope(key: Candidate) -> tuple[list[Value], list[Value]]:
    """Of an address that runs over several lines: those above its street, and those from there to its postal code."""
    data = key.data
    if given := values_after(data, key.end):
        if not shapes.is_street(given[0].text(data), given[0].literal):
            return [], []
        if given[0].literal:
            return [], given
    following = lines_from(data, given[0].end) if given else lines_below(data, key.end)
    lines = given + list(
        takewhile(lambda line: line.end > line.start and shapes.is_postal_line(line.text(data)), following)
    )
    texts = [line.text(data) for line in lines]
    numbered = [number for number, text in enumerate(texts) if shapes.has_number(text) or shapes.has_postal_code(text)]
    first = 0 if given else next((number for number in numbered if shapes.is_street(texts[number], False)), None)
    if first is None:
        return [], []
    last = next((number for number in numbered if number > first and shapes.has_postal_code(texts[number])), first)
    return lines[:first], lines[first : last + 1]


def _is_address_line(text: str, literal: bool) -> bool:
    return shapes.is_street(text, literal) or shapes.is_rest_of_address(text, literal)


NAME = Field(keys.NAME, shapes.is_name)
PARTY_NAME = Field(keys.PARTY_NAME, shapes.is_party_name, lambda key: not record_of(key).has(keys.OF_A_PROGRAM))
BARE_NAME = Field(keys.BARE_NAME, shapes.is_full_name, _in_a_persons_record, _is_a_persons, whole_key=True)
ROMANCE_NAME = Field(keys.ROMANCE_NAME, shapes.is_proper_name, _in_a_persons_record, _is_a_persons, whole_key=True)
"""Unlike `name`, it often holds one word, beside a key for the rest."""
PART_OF_NAME = Field(
    keys.WITHIN_A_NAME,
    shapes.is_proper_name,
    lambda key: _is_a_name(record_of(key)),
    whole_key=True,
    read=_values_or_lines_below,
)
ADDRESSEE = Field(keys.STREET, shapes.is_full_name, read=lambda key: _envelope(key)[0][:1])

STREET_CELL = Field(keys.STREET, shapes.is_street)
STREET = Field(keys.STREET, _is_address_line, read=lambda key: _envelope(key)[1])
PART_OF_ADDRESS = Field(
    keys.WITHIN_AN_ADDRESS,
    _is_address_line,
    lambda key: record_of(key).is_under(keys.ANY_ADDRESS),
    whole_key=True,
    read=lambda key: _envelope(key)[1],
)
STREET_NAME = Field(
    keys.STREET,
    shapes.is_street_name,
    _beside_a_number,
    lambda heading: heading.has(keys.NUMBER_OF_AN_ADDRESS),
    read=lambda key: values_after(key.data, key.end),
)
HOUSE_NUMBER = Field(
    keys.BARE_NUMBER,
    shapes.is_house_number,
    lambda key: _beside_a_street_name(key) and record_of(key).has(keys.STREET),
    whole_key=True,
)
REST_OF_ADDRESS = Field(
    keys.REST_OF_ADDRESS, shapes.is_rest_of_address, _beside_a_street, lambda heading: heading.has(keys.STREET)
)
BIRTH_DATE = Field(keys.BIRTH, None)
