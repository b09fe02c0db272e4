"""The values of one call that are removed wherever they stand: those that the caller named, and those found before.

A detector often needs a cue, and the tool that echoes "No record for 536906571" gives none.
"""

import hashlib
import re
import sys
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import regex

from trusted_context_server.core.digests import canonical
from trusted_context_server.core.model import Check, Trust, paced
from trusted_context_server.core.redaction import spellings
from trusted_context_server.core.redaction.catalog import TYPES
from trusted_context_server.core.redaction.redactor import Finding, merged
from trusted_context_server.core.redaction.spellings import LONGEST_VALUE, PERSON, Spelling
from trusted_context_server.core.scanning.escapes import unescaped
from trusted_context_server.core.scanning.view import View

TASK, SOURCES = sys.maxsize - 1, sys.maxsize
"""Their positions, since both follow the history."""
MOST_FOUND = 5000
"""Distinct values that spread from the history, and from what follows it. Untrusted text has a count of its own, so
that it cannot crowd out the rest. Any further value is still removed wherever a detector finds it."""
_FOUND_ANYWHERE = ("EMAIL", "IBAN", "IP_ADDRESS", "PRIVATE_IP", "MAC_ADDRESS")
_FEW, _WINDOW, _NEAR = 24, 1 << 13, 120
_WORDS = bytes(byte if byte > 0x7F or bytes([byte]).isalnum() else ord(" ") for byte in range(256))
_NO_DIGITS = bytes.maketrans(b"0123456789", b" " * 10)
_BEYOND_ASCII = re.compile(rb"([\xc0-\xff][\x80-\xbf]*)")
_PLACEHOLDER = re.compile(rb"\[(?P<type>[A-Z][A-Z0-9_]{0,31}?)(?P<hash>_[0-9a-f]{12})?\]")
_ESCAPE = re.compile(rb"\\[nrt]|%[0-9a-f]{2}|\\u00[0-2][0-9a-f]")
_ENDS_IN_AN_ESCAPE = re.compile(rb"(?i)(?:%s)\Z" % _ESCAPE.pattern)
_SPACED_LETTER = regex.compile(r"(?V1)[[\p{L}\p{M}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]]")
_IN_A_NUMBER = re.compile(rb"\d\.\d")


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


@dataclass(slots=True)
class _Node:
    """Of a tree in which each path is the words of a value, so that values which share words cost no more."""

    texts: list[bytes] = field(default_factory=list)
    following: dict[bytes, "_Node"] = field(default_factory=dict)


@dataclass(slots=True)
class _Value:
    spelling: Spelling
    type: str
    first: int
    """The position from which it is removed."""
    first_for_users: int | None
    """The same in a user's text, which what was only found in untrusted text never reaches."""


class Spread:
    def __init__(self, known: Mapping[str, str], check: Check, *, restores: bool = False) -> None:
        """`restores` says that the model's words may come back with values in place of its placeholders."""
        self.known_types = set(known.values())
        self._check, self._restores = check, restores
        self._values: dict[bytes, dict[Spelling, _Value]] = {}
        """By their text in ASCII lower case."""
        self._tree, self._has_names = _Node(), False
        self._reach = 0
        """How far past a window a value that begins in it can go."""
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
            for spelling in spellings.of_known(value.strip()):
                self._add(spelling, type_, -1, True)

    def __bool__(self) -> bool:
        return bool(self._values)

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
        return merged(
            finding for start in range(0, len(data), _WINDOW) for finding in sorted(self._in_window(data, start, place))
        )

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
        value, before = (
            unescaped(View(text), self._check).data.decode(errors="replace")
            for text in (found.written, found.name_before)
        )
        restored = spellings.of_restored(value, found.type) if self._restores else ()
        for spelling in (*spellings.of_found(value, found.type, before), *restored):
            self._add(spelling, found.type, position, found.reaches_users)
        return True

    def _record(self, found: Found, position: int, *, is_last: bool) -> None:
        self.learned.append((found, position))
        self.exhausted += (found.reaches_users,) * is_last
        self._digest = hashlib.sha256(self._digest + repr((*found, position)).encode()).digest()
        if position < self._latest:
            self._first_out_of_order = min(self._first_out_of_order, position)
        self._latest = max(self._latest, position)

    def _add(self, spelling: Spelling, type_: str, position: int, reaches_users: bool) -> None:
        text = spelling.text.lower()
        self._reach = max(self._reach, min(len(text) + _NEAR, 6 * LONGEST_VALUE))
        self._has_names |= type_ == PERSON
        if text not in self._values:
            node = self._tree
            for word in _words(_ESCAPE.sub(b" ", text)):
                node = node.following.get(word) or node.following.setdefault(word, _Node())
            node.texts.append(text)
        value = self._values.setdefault(text, {}).setdefault(spelling, _Value(spelling, type_, position, None))
        if position < value.first:
            value.type, value.first = type_, position
        if reaches_users and (value.first_for_users is None or position < value.first_for_users):
            value.first_for_users = position

    def _in_window(self, data: bytes, offset: int, place: Place) -> Iterator[Finding]:
        self._check()
        window = data[offset : offset + _WINDOW + self._reach].lower()
        for text in self._values if len(self._values) <= _FEW else self._candidates(window):
            at = -1
            while 0 <= (at := window.find(text, at + 1)) < _WINDOW:
                self._check()
                start, end = offset + at, offset + at + len(text)
                for value in self._values[text].values():
                    spelling, first = value.spelling, value.first_for_users if place.by_user else value.first
                    if first is None or first > place.position or (spelling.only_by_model and not place.by_model):
                        continue
                    is_name = value.type == PERSON and not spelling.exact
                    same = not spelling.exact or data[start:end] == spelling.text
                    if (
                        same
                        and _stands_whole(data, start, end, digits_may_follow=is_name)
                        and not self._is_hidden(data, start)
                    ):
                        if spelling.parting:
                            yield start, start + spelling.parting, value.type
                        yield start + spelling.parting + bool(spelling.parting), end, value.type

    def _is_hidden(self, data: bytes, position: int) -> bool:
        """It lies in a placeholder, as the known value "Member" does in [MEMBER]."""
        if not (around := _placeholder_at(data, position)):
            return False
        type_ = around["type"].decode()
        return bool(around["hash"]) or type_ in self.known_types or type_ in TYPES

    def _candidates(self, window: bytes) -> set[bytes]:
        """The texts whose words stand together in the window."""
        readings = {window, _ESCAPE.sub(b" ", window) if b"\\" in window or b"%" in window else window}
        if self._has_names:
            readings |= {reading.translate(_NO_DIGITS) for reading in readings}
        texts, firsts = set(self._tree.texts), self._tree.following
        for words in map(_words, readings):
            for index in () if firsts.keys().isdisjoint(words) else range(len(words)):
                node, following = firsts.get(words[index]), index + 1
                while node:
                    texts.update(node.texts)
                    node = node.following.get(words[following]) if following < len(words) else None
                    following += 1
        return texts


def _placeholder_at(data: bytes, position: int) -> re.Match[bytes] | None:
    bracket = data.rfind(b"[", max(0, position - 48), position + 1)
    placeholder = _PLACEHOLDER.match(data, bracket) if bracket >= 0 else None
    return placeholder if placeholder and position < placeholder.end() else None


def _words(text: bytes) -> list[bytes]:
    """Each character beyond ASCII is a word, since some scripts have no spaces."""
    return (text if text.isascii() else b" ".join(_BEYOND_ASCII.split(text))).translate(_WORDS).split()


def _stands_whole(data: bytes, start: int, end: int, *, digits_may_follow: bool) -> bool:
    """No letter or digit goes on. A value may stand inside an id or a path: mia_li_3668, /users/536906571."""
    before, value, after = (
        part.decode(errors="ignore") for part in (data[max(0, start - 4) : start], data[start:end], data[end : end + 4])
    )
    if _IN_A_NUMBER.match(data, max(0, start - 2), start + 1) or _IN_A_NUMBER.match(data, end - 1):
        return False
    is_numbered = digits_may_follow and value[-1].isalpha() and after[:1].isdigit()
    if _SPACED_LETTER.match(after) and _SPACED_LETTER.match(value[-1]) and not is_numbered:
        return False
    if (value[0] in '"\\/bfnrtu' and _opens_an_escape(data, start)) or (
        after[:1] == '"' and _opens_an_escape(data, end)
    ):
        return False
    joined = _SPACED_LETTER.match(before[-1:]) and _SPACED_LETTER.match(value[0])
    return not joined or bool(_ENDS_IN_AN_ESCAPE.search(data, max(0, start - 6), start))


def _opens_an_escape(data: bytes, end: int) -> bool:
    """An odd number of backslashes ends here."""
    before = data[max(0, end - 64) : end]
    return (len(before) - len(before.rstrip(b"\\"))) % 2 == 1
