"""The values of one call that are removed wherever they stand: those that the caller named, and those found before.

A detector often needs a cue, and the tool that echoes "No record for 536906571" gives none.
"""

import hashlib
import re
import sys
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from trusted_context_server.core.digests import canonical
from trusted_context_server.core.model import Check, Trust, paced
from trusted_context_server.core.redaction import spellings
from trusted_context_server.core.redaction.catalog import TYPES
from trusted_context_server.core.redaction.echoes import Echo, Echoes, readings
from trusted_context_server.core.redaction.redactor import Finding, merged
from trusted_context_server.core.redaction.spellings import BIRTH_DATE, LONGEST_VALUE, PERSON, Manner, Spelling
from trusted_context_server.core.scanning.escapes import unescaped
from trusted_context_server.core.scanning.view import View

TASK, SOURCES = sys.maxsize - 1, sys.maxsize
"""Their positions, since both follow the history."""
MOST_FOUND = 5000
"""Distinct values that spread from the history, and from what follows it. Untrusted text has a count of its own, so
that it cannot crowd out the rest. Any further value is still removed wherever a detector finds it."""
_FOUND_ANYWHERE = ("EMAIL", "IBAN", "IP_ADDRESS", "PRIVATE_IP", "MAC_ADDRESS")
_NEAR, _SHORTEST_DECODED = 120, 4
_PLAIN = re.compile(rb"[\w().+/@-]+(?: [\w().+/@-]+)*")
_PLACEHOLDER = re.compile(rb"\[(?P<type>[A-Z][A-Z0-9_]{0,31}?)(?P<hash>_[0-9a-f]{12})?\]")


class Place(NamedTuple):
    """Where a text stands."""

    position: int
    trust: Trust
    by_user: bool
    by_model: bool = False
    source_id: str = ""


class Found(NamedTuple):
    written: bytes
    type: str
    name_before: bytes
    """A name that was found just ahead of this one."""
    reaches_users: bool


class _Rule(NamedTuple):
    """When a text is removed. Many texts share one."""

    first: int
    """The position from which it is."""
    type: str
    reaches_users: bool
    """What was only found in untrusted text never reaches a user's."""
    manner: Manner

    def covers(self, other: "_Rule") -> bool:
        return self[:2] <= other[:2] and self.reaches_users >= other.reaches_users and self.manner == other.manner


class Spread:
    def __init__(self, known: Mapping[str, str], check: Check, *, restores: bool = False) -> None:
        """`restores` says that the model's words may come back with values in place of its placeholders."""
        self.known_types = set(known.values())
        self._check, self._restores = check, restores
        self._rules: dict[bytes, tuple[_Rule, ...]] = {}
        """By a text in ASCII lower case, and by its exact spelling where that counts."""
        self._echoes = Echoes(check)
        self._found: dict[Found, int] = {}
        self._counts = Counter[tuple[bool, bool]]()
        self._waiting: dict[str, dict[Found, None]] = {}
        self.learned: list[tuple[Found, int]] = []
        """What was found in the history, in order, with its position."""
        self.exhausted: tuple[bool, ...] = ()
        """The counts of the history that have reached MOST_FOUND, by whether their values reach users."""
        self._known, self._digest = known, hashlib.sha256(canonical([known, restores])).digest()
        self._latest, self._first_out_of_order = -1, SOURCES
        for value, type_ in paced(sorted(known.items()), check):
            decoded = (meant for meant in self._meanings(value.strip().encode()) if len(meant) >= _SHORTEST_DECODED)
            for meant in dict.fromkeys([value.strip(), *decoded]):
                self._add(spellings.of_known(meant), type_, -1, True)

    def __bool__(self) -> bool:
        return bool(self._rules)

    def note(
        self, data: bytes, findings: Iterable[tuple[int, int, str, bool]], place: Place
    ) -> Iterator[tuple[int, int, str, bool]]:
        """Passes the findings on, but for those inside a placeholder of a known value, a type that no detector knows.

        Those of sources wait for `settle`, so that the order of sources does not count.
        """
        name, name_end = b"", 0
        reaches_users = place.by_user or place.trust is not Trust.UNTRUSTED
        for finding in findings:
            start, end, type_, _ = finding
            around = _placeholder_at(data, start) if self.known_types else None
            if around and end <= around.end() and around["type"].decode() in self.known_types:
                continue
            yield finding
            if type_ in _FOUND_ANYWHERE or end - start > LONGEST_VALUE:
                continue
            before = name if type_ == PERSON and start - name_end < _NEAR else b""
            found = Found(data[start:end], type_, before, reaches_users)
            if type_ == PERSON:
                name, name_end = found.written, end
            if place.position != SOURCES:
                self.learn(found, place.position)
            elif len(waiting := self._waiting.setdefault(place.source_id, {})) < MOST_FOUND:
                waiting[found] = None

    def settle(self, source_ids: Iterable[str]) -> bool:
        """Lets what was found in these sources spread. Says whether any of it is new."""
        ids = sorted(self._waiting.keys() & filter(None, source_ids))
        return sum(self.learn(found, SOURCES) for id_ in ids for found in self._waiting.pop(id_)) > 0

    def find(self, data: bytes, place: Place) -> Iterator[Finding]:
        """In order, and not overlapping."""
        return merged(self._echoes.find(data, partial(self._findings, data, place)))

    def stamp(self, position: int) -> Hashable:
        """Equal whenever the values that spread to this position of the history are."""
        return self._digest if position > self._latest else (self._digest, position)

    def has_reached(self, position: int, *, since: int) -> bool:
        """Whether a value after the first `since` of `learned` may spread to this position."""
        return position >= self._first_out_of_order or (
            since < len(self.learned) and self.learned[since][1] <= position
        )

    def as_it_was(self, count: int, earlier: "Spread") -> "Spread":
        """For the history, with only the first values of `learned`. `earlier` is what the last call gave."""
        if count == len(self.learned):
            return self
        if earlier is self or len(earlier.learned) > count:
            earlier = Spread(self._known, self._check, restores=self._restores)
        for found, position in self.learned[len(earlier.learned) : count]:
            earlier.learn(found, position)
        return earlier

    def learn(self, found: Found, position: int) -> bool:
        """Lets a value spread from a position on. Says whether that is new."""
        group = position >= TASK, found.reaches_users
        if self._found.get(found, SOURCES + 1) <= position or self._counts[group] >= MOST_FOUND:
            return False
        self._check()
        self._found[found] = position
        self._counts[group] += 1
        if position < TASK:
            self._record(found, position, is_last=self._counts[group] == MOST_FOUND)
        if found.type in (PERSON, BIRTH_DATE) or not _PLAIN.fullmatch(found.written):
            self._spell(found, position)
        else:
            self._echoes.put_off(found.written, partial(self._spell, found, position))
        return True

    def _spell(self, found: Found, position: int) -> None:
        values, before = self._meanings(found.written), self._meanings(found.name_before)[-1]
        own = [item for value in values for item in spellings.of_found(value, found.type, before)]
        own += spellings.of_restored(values[0], found.type) if self._restores else ()
        self._add(own, found.type, position, found.reaches_users)

    def _meanings(self, written: bytes) -> list[str]:
        """Without JSON's escapes, and then as each further reading has it."""
        if not written or _PLAIN.fullmatch(written):
            return [written.decode()]
        literal, further = unescaped(View(written), self._check), readings(written, self._check)[1:]
        meanings = (view.data.decode(errors="replace").strip() for view in (literal, *further))
        return list(dict.fromkeys(filter(None, meanings))) or [""]

    def _record(self, found: Found, position: int, *, is_last: bool) -> None:
        self.learned.append((found, position))
        self.exhausted += (found.reaches_users,) * is_last
        self._digest = hashlib.sha256(self._digest + repr((*found, position)).encode()).digest()
        if position < self._latest:
            self._first_out_of_order = min(self._first_out_of_order, position)
        self._latest = max(self._latest, position)

    def _add(self, own: Iterable[Spelling], type_: str, position: int, reaches_users: bool) -> None:
        shared: dict[tuple[_Rule, ...], tuple[_Rule, ...]] = {}
        for text, manner in own:
            if (lowered := text.lower()) not in self._rules:
                self._rules[lowered] = ()
                self._echoes.add(lowered)
            key, rule = text if manner.exact else lowered, _Rule(position, type_, reaches_users, manner)
            rules = self._rules.get(key, ())
            if not any(old.covers(rule) for old in rules):
                rules = (*(old for old in rules if not rule.covers(old)), rule)
                self._rules[key] = shared.setdefault(rules, rules)

    def _findings(self, data: bytes, place: Place, echo: Echo) -> list[Finding]:
        written, findings = echo.written, list[Finding]()
        for key in {echo.text, written}:
            for first, type_, reaches_users, manner in self._rules.get(key, ()):
                if first > place.position or (place.by_user and not reaches_users):
                    continue
                if (manner.exact and key != written) or (manner.only_by_model and not place.by_model):
                    continue
                if manner.is_one_word and written.islower() and echo.is_in_a_key:
                    continue
                if echo.stands_whole(digits_may_follow=type_ == PERSON and not manner.exact):
                    spans = echo.spans(data, manner.parting)
                    findings += [(start, end, type_) for start, end in spans if not self._is_hidden(data, start)]
        return findings

    def _is_hidden(self, data: bytes, position: int) -> bool:
        """It lies in a placeholder, as the known value "Member" does in [MEMBER]."""
        if not (around := _placeholder_at(data, position)):
            return False
        type_ = around["type"].decode()
        return bool(around["hash"]) or type_ in self.known_types or type_ in TYPES


def _placeholder_at(data: bytes, position: int) -> re.Match[bytes] | None:
    bracket = data.rfind(b"[", max(0, position - 48), position + 1)
    placeholder = _PLACEHOLDER.match(data, bracket) if bracket >= 0 else None
    return placeholder if placeholder and position < placeholder.end() else None
