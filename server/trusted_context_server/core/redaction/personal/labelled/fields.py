"""Says which values of a record are a person's: by their key, their shape, and what else the record holds."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain, takewhile
from typing import NamedTuple

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.personal.labelled import shapes
from trusted_context_server.core.redaction.personal.labelled.keys import SILENT, Key, Kind, read_key
from trusted_context_server.core.redaction.personal.labelled.records import Entry
from trusted_context_server.core.redaction.personal.labelled.values import Value

_LONGEST_VALUE, _LONGEST_LABEL = 200, 48
_NOTE = re.compile(rb" [(<]|,? [^\s@]++@| (?:-|\xe2\x80[\x93\x94]) ")
"""What follows a name."""
_MAILBOX = re.compile(rb"[^\n<(]{1,60} [(<][\w.+-]+@")
_PEOPLE = {Kind.PERSON, Kind.CONTACT}
_OWNERS = {*_PEOPLE, Kind.PARTY, Kind.ROLE}
_STREETS = {Kind.ADDRESS, Kind.STREET}
_PLACES = {*_STREETS, Kind.DELIVERY, Kind.PLACE}
_OF_ADDRESSES = {*_STREETS, Kind.TOWN, Kind.POSTAL_CODE}
_ON_ENVELOPES = {*_PLACES, *_OWNERS}
_ONLY_OF_PEOPLE = {Kind.NAME, Kind.BIRTH}
_OF_PEOPLE = {*_ONLY_OF_PEOPLE, Kind.TRAIT, Kind.EMAIL}
_WAYS_TO_REACH = {*_STREETS, Kind.PHONE, Kind.CONTACT}

_Shape = Callable[[str, bool], bool]


class _Field(NamedTuple):
    kind: Kind
    prefix: Kind | None
    values: list[Value]
    inner: set[Kind]
    """The kinds of the keys that it holds."""


class Record:
    def __init__(self, data: bytes, entries: list[tuple[Key, Entry]], owner: Kind, outer: "Record | None") -> None:
        self._data, self._owner, self._outer = data, owner, outer
        self._kinds = {key.kind for key, _ in entries}
        self._fields = [self._field(key, entry) for key, entry in entries if key.kind not in SILENT]

    def _field(self, key: Key, entry: Entry) -> _Field:
        """A wrapped value is its wrapper's. Some keys take their sense from the words before them or above them."""
        (kind, prefix), values, inner, wrappers = key, list(entry.values), set[Kind](), [entry]
        for wrapper in wrappers:
            for part in wrapper.entries:
                inner.add(part.key.kind)
                if part.key.kind is Kind.BLANK or (part.key.kind is Kind.LABEL and not part.values):
                    values += part.values
                    wrappers.append(part)
        whose = prefix or self._owner
        if kind is Kind.BARE_NAME and whose in (Kind.STREET, Kind.TOWN):
            kind = whose
        elif kind is Kind.LINE:
            kind = Kind.ADDRESS if whose in _PLACES or self._kinds & {Kind.TOWN, Kind.POSTAL_CODE} else Kind.PLACE
        return _Field(kind, prefix, [value for value in values if 0 < value.end - value.start <= _LONGEST_VALUE], inner)

    def _fitting(self, values: list[Value], shape: _Shape) -> list[Span]:
        return [value[:2] for value in values if not value.follows and shape(value.text(self._data), value.literal)]

    def _any(self, kinds: set[Kind], shape: _Shape) -> bool:
        return any(self._fitting(field.values, shape) for field in self._fields if field.kind in kinds)

    def names(self) -> Iterator[Span]:
        for field in self._fields:
            if field.kind in _ON_ENVELOPES and len(field.values) > 1:
                yield from self._fitting(_envelope(self._data, field.values)[0][:1], shapes.is_full_name)
            if field.values and (shape := self._shape_of_name(field)):
                yield from self._fitting([_without_note(self._data, value) for value in field.values], shape)

    def _shape_of_name(self, field: _Field) -> _Shape | None:
        """The less the key and the record say, the more the value must look like a name."""
        kind, prefix, values, inner = field
        kinds, whose = self._kinds, prefix or self._owner
        if kind is Kind.NAME or (kind is Kind.BARE_NAME and prefix in _PEOPLE):
            return shapes.is_name
        if Kind.PROGRAM in kinds and not kinds & _OF_PEOPLE:
            return None
        is_personal = bool(kinds & _OF_PEOPLE or (kinds & _WAYS_TO_REACH and Kind.BUSINESS not in kinds))
        if kind is Kind.PART_OF_NAME:
            is_a_name = whose in _OWNERS or whose in (Kind.NAME, Kind.BARE_NAME) or (is_personal and not prefix)
            return shapes.is_proper_name if is_a_name else None
        if kind in _OWNERS or kind is Kind.DELIVERY:
            is_sure = kind is Kind.PERSON or (kind is Kind.CONTACT and prefix is not Kind.OTHER and is_personal)
            is_likely = is_personal and not prefix and values[0].literal and kind is not Kind.DELIVERY
            has_mailbox = (
                not prefix and kind in (Kind.PARTY, Kind.DELIVERY) and _MAILBOX.match(self._data, values[0].start)
            )
            return shapes.is_full_name if is_sure or is_likely or has_mailbox else None
        if kind is not Kind.BARE_NAME:
            return None
        if prefix is Kind.PARTY:
            return shapes.is_party_name
        if prefix:
            return shapes.is_full_name if prefix is Kind.ROLE or (prefix in _PLACES and is_personal) else None
        if whose in _PEOPLE or kinds & _ONLY_OF_PEOPLE or inner & {Kind.NAME, Kind.PART_OF_NAME}:
            return shapes.is_party_name
        return self._is_name_or_mailbox if whose in _OWNERS or is_personal else None

    @cached_property
    def _mailbox(self) -> str:
        values = (value for field in self._fields if field.kind is Kind.EMAIL for value in field.values)
        return next((text.lower() for value in values if " " not in (text := value.text(self._data))), "")

    def _is_name_or_mailbox(self, text: str, literal: bool) -> bool:
        """One word is a name if the record's email address begins with it."""
        is_whole = " " in text or not text.isascii() or self._mailbox.startswith(text.lower())
        return is_whole and shapes.is_party_name(text, literal)

    def addresses(self) -> Iterator[Span]:
        """A town or a postal code counts beside a street, under an address or in a person's record."""
        streets = [line[:2] for field in self._fields for line in self._street_lines(field)]
        yield from streets
        if not any(field.kind in _OF_ADDRESSES for field in self._fields):
            return
        is_a_place = self._owner in _PLACES
        is_numbered = self._any({Kind.POSTAL_CODE, Kind.HOUSE}, shapes.is_numbered_part)
        has_street = streets or (self._owner is Kind.STREET and self._any(_STREETS, shapes.is_street_name))
        is_known = has_street or (is_numbered and (is_a_place or self._kinds & _STREETS))
        if not (is_known or self.is_someones or (is_a_place and self._outer and self._outer.is_someones)):
            return
        for kind, prefix, values, _ in self._fields:
            if kind in (Kind.TOWN, Kind.POSTAL_CODE, Kind.HOUSE) or (kind in _STREETS and prefix is not Kind.OTHER):
                yield from self._fitting(values, shapes.is_rest_of_address)
            elif kind is Kind.NUMBER and not prefix and (is_a_place or Kind.STREET in self._kinds):
                yield from self._fitting(values, shapes.is_house_number)

    @cached_property
    def is_someones(self) -> bool:
        return self._owner in _PEOPLE or any(self.names()) or any(self.birth_dates())

    def _street_lines(self, field: _Field) -> list[Value]:
        """Under a key such as `location` or `ship_to`, one line must be a street beyond doubt."""
        lines = _envelope(self._data, field.values)[1] if field.kind in _ON_ENVELOPES and field.values else []
        if field.kind in _STREETS or (field.kind is not Kind.PLACE and len(lines) > 1 and lines[1].follows):
            return lines
        return [line for line in lines[:1] if shapes.is_plainly_a_street(line.text(self._data), line.literal)]

    def birth_dates(self) -> Iterator[Span]:
        for kind, prefix, values, _ in self._fields:
            if kind is Kind.BIRTH or (kind is Kind.PART_OF_DATE and (prefix or self._owner) is Kind.BIRTH):
                for start, end, _, follows, _ in values:
                    date = shapes.DATE.match(self._data, start) or shapes.PART_OF_DATE.fullmatch(self._data, start, end)
                    if date and not follows:
                        yield date.span("date")


def records_in(data: bytes, record: Entry, owner: Kind = Kind.BLANK, outer: Record | None = None) -> Iterator[Record]:
    """It and all that it holds."""
    entries = [(_key_of(data, entry), entry) for entry in record.entries]
    if any(key.kind not in SILENT for key, _ in entries):
        yield (outer := Record(data, entries, owner, outer))
    for (kind, _), entry in entries:
        if entry.entries:
            is_passed_on = kind is Kind.BLANK or (kind is Kind.PART_OF_DATE and owner is Kind.BIRTH)
            yield from records_in(data, entry, owner if is_passed_on else kind, outer)


def _key_of(data: bytes, entry: Entry) -> Key:
    """One that says nothing may be given inside, as in {"name": "surname", "value": "Li"} and {"type": "customer"}."""
    if entry.entries and entry.key.kind in SILENT:
        described = (inner for part in entry.entries if part.key.kind is Kind.LABEL for inner in part.entries)
        for part in chain(entry.entries, described):
            if part.key.kind in (Kind.LABEL, Kind.BARE_NAME) and part.values:
                start, end, *_ = part.values[0]
                key = read_key(data[start:end]) if end - start <= _LONGEST_LABEL else entry.key
                if key.kind in _OWNERS and part.key.kind is Kind.LABEL and b" " not in data[start:end]:
                    return key
                if key.kind not in SILENT | {Kind.PART_OF_DATE} and (
                    entry.values or any(map(_is_an_answer, entry.entries))
                ):
                    return key
    return entry.key


def _is_an_answer(entry: Entry) -> bool:
    return entry.key.kind in (Kind.BLANK, Kind.PART_OF_DATE) and bool(entry.values)


def _without_note(data: bytes, value: Value) -> Value:
    note = _NOTE.search(data, value.start, value.end)
    return value._replace(end=note.start()) if note else value


def _envelope(data: bytes, values: list[Value]) -> tuple[list[Value], list[Value]]:
    """Of an address of several lines: those above its street, and those from there to its postal code."""
    lines = list(takewhile(lambda line: not line.is_below or shapes.is_postal_line(line.text(data)), values))
    texts = [line.text(data) for line in lines]
    for first, (line, text) in enumerate(zip(lines, texts, strict=True)):
        if (not line.is_below or shapes.has_number(text)) and shapes.is_street(text, line.literal):
            ends = (number for number in range(first + 1, len(lines)) if shapes.has_postal_code(texts[number]))
            return lines[:first], lines[first : next(ends, first) + 1]
    return [], []
