"""Finds which of many values stand whole in a text, in time linear in the text and the values together."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

import regex

from trusted_context_server.core.errors import TooManyCalls
from trusted_context_server.core.model import Check

LONGEST_VALUE = 2048
"""In bytes. A longer value is never traced to a text."""
DIRECTION_MARKS = "\u200e\u200f\u061c\u202a\u202b\u202c\u2066\u2067\u2068\u2069"
"""Right-to-left text, and many address books, put these around a value."""
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}ー]"
"""These scripts put no space between a word and an address, so a change of script ends a value."""
_COMPARISONS_PER_BYTE, _FREE_COMPARISONS = 4, 100_000
"""Values of many lengths that begin alike are each compared wherever their first word stands."""
_FEW = 16
"""Up to this many values are searched for one by one, which is far quicker than reading the text's words."""
_NEAR = 48
_LONGEST_SPLIT = 1 << 18
_WORD = re.compile(rb"[a-z0-9]+|[\xc0-\xff][\x80-\xbf]*")
_ASCII_WORDS = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256))
_LETTER = r"[\w\p{M}\p{Cf}]"
_GOES_BACK = regex.compile(rf"(?r)(?:{_LETTER}[@'’]?|(?<!\.\.)\.|[+/\\~%-]|&#?\w+;)")
_GOES_ON = regex.compile(rf"(?!['’]s\b|\.\.\.|--)[.@+/\\~%'’?#&=:-]*+{_LETTER}|(?<=\d),\d{{3}}(?!\d)|/\*")
_IN_A_NUMBER = re.compile(r"\d(?::\d|,\d{3}(?!\d))")
_UNSPACED = regex.compile(UNSPACED)
_UNMARKED = str.maketrans("", "", DIRECTION_MARKS)
_SCHEME = re.compile(r"(?:https?://|(?<![\w/:])//)\Z")


class Needle(NamedTuple):
    text: bytes
    """In ASCII lower case."""
    path: bytes | None = None
    """Of a URL, whose `text` has no scheme: what follows the host, in its own case."""


def is_whole(data: bytes, start: int, end: int, *, after_scheme: bool = False) -> bool:
    """No letter, digit or joining mark goes on: `report` is not whole in `report.pdf`."""
    before, after = (
        part.decode(errors="ignore").translate(_UNMARKED)
        for part in (data[max(0, start - _NEAR) : start], data[end : end + _NEAR])
    )
    first, last = (chr(byte) if byte < 0x80 else "é" for byte in (data[start], data[end - 1]))
    before = _SCHEME.sub("", before) if after_scheme else before
    opens = (first.isascii() and _UNSPACED.match(before[-1:])) or not _GOES_BACK.match(before + first, 0, len(before))
    if not opens or _IN_A_NUMBER.match(before[-2:] + data[start : start + 4].decode(errors="ignore")):
        return False
    return bool(last.isascii() and _UNSPACED.match(after)) or not _GOES_ON.match(last + after, 1)


class Search:
    def __init__(self, needles: Collection[Needle], check: Check, *, whole: bool = True) -> None:
        """Without `whole`, a value need only not be part of a longer word, and a URL's case does not count."""
        self._check, self._whole = check, whole
        self._wanted: defaultdict[bytes, set[Needle]] = defaultdict(set)
        self._by_first_word: defaultdict[bytes, set[tuple[int, int]]] = defaultdict(set)
        for needle in needles:
            check()
            if len(needle.text) <= LONGEST_VALUE and (word := _WORD.search(needle.text)):
                self._wanted[needle.text].add(needle)
                self._by_first_word[word[0]].add((word.start(), len(needle.text)))
        # A text that holds no value's longest word holds no value. Most texts are turned away by that alone.
        self._longest_words = {max(text.translate(_ASCII_WORDS).split(), key=len, default=b"") for text in self._wanted}
        self._comparisons_left = _FREE_COMPARISONS
        self._few = len(self._wanted) <= _FEW

    def __bool__(self) -> bool:
        return bool(self._wanted)

    def drop(self, needle: Needle) -> None:
        self._wanted[needle.text].discard(needle)
        if not self._wanted[needle.text]:
            del self._wanted[needle.text]

    def found_in(self, data: bytes) -> set[Needle]:
        found: set[Needle] = set()
        lowered = data.lower()
        for start, end in (self._by_searching if self._few else self._by_words)(lowered):
            self._check()
            if self._is_in_a_word(lowered, start) or self._is_in_a_word(lowered, end):
                continue
            for needle in self._wanted[lowered[start:end]] - found:
                same_path = not needle.path or data.endswith(needle.path, start, end)
                if not self._whole or (
                    same_path and is_whole(lowered, start, end, after_scheme=needle.path is not None)
                ):
                    found.add(needle)
        return found

    @staticmethod
    def _is_in_a_word(data: bytes, position: int) -> bool:
        return 0 < position < len(data) and data[position - 1 : position + 1].isalnum()

    def _by_searching(self, data: bytes) -> Iterator[tuple[int, int]]:
        for text in self._wanted:
            start = -1
            while (start := data.find(text, start + 1)) >= 0:
                yield start, start + len(text)

    def _by_words(self, data: bytes) -> Iterator[tuple[int, int]]:
        self._comparisons_left += _COMPARISONS_PER_BYTE * len(data)
        # A long text is not split, since its words would take many times its memory.
        may_skip = len(data) <= _LONGEST_SPLIT and b"" not in self._longest_words
        if may_skip and self._longest_words.isdisjoint(data.translate(_ASCII_WORDS).split()):
            return
        for number, word in enumerate(_WORD.finditer(data)):
            if not number % 256:
                self._check()
            if not (shapes := self._by_first_word.get(word[0])):
                continue
            self._comparisons_left -= len(shapes)
            if self._comparisons_left < 0:
                raise TooManyCalls(_COMPARISONS_PER_BYTE, "values that begin alike to compare at each byte of its turn")
            for offset, size in shapes:
                start, end = word.start() - offset, word.start() - offset + size
                if start >= 0 and end <= len(data) and data[start:end] in self._wanted:
                    yield start, end
