"""Finds where any of many texts stands whole: as it is, or under escapes, colour codes, tags and other spacing."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import regex

from trusted_context_server.core.model import Check, Span
from trusted_context_server.core.redaction.redactor import Finding
from trusted_context_server.core.scanning import layers
from trusted_context_server.core.scanning.escapes import Substitution, fully_decoded
from trusted_context_server.core.scanning.fold import PLAIN
from trusted_context_server.core.scanning.lexicon import Lexicon, runs_of_four
from trusted_context_server.core.scanning.view import View
from trusted_context_server.core.text import character_start

_FEW = 24
_WINDOW, _LEAD_IN, _REACH = 1 << 13, 128, 2048
"""A window is read with some bytes before it, and with room after it for the longest value, escaped."""
_LONGEST_CLUE = 8
_NOT_ALNUM = bytes(byte for byte in range(256) if not bytes([byte]).isalnum())
_ASCII_RUN = re.compile(rb"[a-z0-9]+")
_SPACED_LETTER = regex.compile(r"(?V1)[[\p{L}\p{M}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]]")
_IN_A_NUMBER = re.compile(rb"\d\.\d")
_REST_OF_AN_ESCAPE = re.compile(rb"(?:(?<=\\)\\*+[!-~]?)?")
_SPACING = Substitution(
    b"",
    # An escape that decoding has left, such as one of a third level, still parts two words.
    rb"(\t\s*+|\n\s*+|\r\s*+| \s++|\\[nrt]|%[0-9a-fA-F]{2}|''|\xe2\x80\x99)",
    lambda mark: b"'" if mark in (b"''", b"\xe2\x80\x99") else b" ",
)
_START_OF_A_KEY = regex.compile(rb"""(?r)[{,]\s{0,64}\\{0,3}["']\w{0,48}""")
_REST_OF_A_KEY = re.compile(rb"""\w{0,64}+\\{0,3}["']:""")


class Echo(NamedTuple):
    text: bytes
    view: View
    """The reading of the window in which it stands."""
    start: int
    shift: int
    """Where the window begins."""

    @property
    def written(self) -> bytes:
        return self.view.data[self.start : self.start + len(self.text)]

    @property
    def is_in_a_key(self) -> bool:
        data, end = self.view.data, self.start + len(self.text)
        return bool(_REST_OF_A_KEY.match(data, end) and _START_OF_A_KEY.match(data, 0, self.start))

    def spans(self, data: bytes, parting: int) -> Iterator[Span]:
        """In the text as sent: one for each side of the space at `parting`."""
        start, end = self.start, self.start + len(self.text)
        for part in ((start, start + parting), (start + parting + 1, end)) if parting else ((start, end),):
            first, last = self._origin(*part)
            yield from [(first, last)] if data[first:last] == self.view.data[slice(*part)] else self._runs(data, *part)

    def _runs(self, data: bytes, start: int, end: int) -> Iterator[Span]:
        """Tags, colour codes and odd spacing between its parts stay, so that no placeholder is restored with them."""
        first = last = reach = -1
        for position in range(start, end):
            begins, ends = self._origin(position, position + 1)
            if self.view.data[position : position + 1].isspace():
                reach = ends if begins == last and data[begins:ends] == b" " else last
                continue
            if begins > reach:
                yield from [(first, last)] * (first >= 0)
                first = begins
            last = reach = ends
        yield from [(first, last)] * (first >= 0)

    def _origin(self, start: int, end: int) -> Span:
        first, last = self.view.origin(start, end)
        return self.shift + first, self.shift + last

    def stands_whole(self, *, digits_may_follow: bool) -> bool:
        """No letter or digit goes on. A value may stand inside an id or a path: mia_li_3668, /users/536906571."""
        data, start, end = self.view.data, self.start, self.start + len(self.text)
        before, value, after = (
            part.decode(errors="ignore")
            for part in (data[max(0, start - 4) : start], self.written, data[end : end + 4])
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
        return not (_SPACED_LETTER.match(before[-1:]) and _SPACED_LETTER.match(value[0]))


Judge = Callable[[Echo], list[Finding]]
"""What is to be removed for an echo. If anything is, shorter texts at its place are passed over."""


class Echoes:
    """The texts to look for, in ASCII lower case. Where one is found does not depend on the others."""

    def __init__(self, check: Check) -> None:
        self._check, self._lexicon = check, Lexicon()
        self._clues: set[bytes] = set()
        """While they are few, a window that has none of them is not read."""
        self._put_off: dict[int, list[Callable[[], None]]] = {}

    def add(self, text: bytes) -> None:
        self._lexicon.add(text)
        if len(self._clues) <= _FEW:
            self._clues.add(_clue(text))

    def put_off(self, value: bytes, add: Callable[[], None]) -> None:
        """Calls `add` before any text is found that ends in the value's last four letters and digits.

        A history may hold thousands of values, which every turn learns again and few turns echo.
        """
        ending = value.lower().translate(None, _NOT_ALNUM)[-4:]
        if len(self._clues) > _FEW and len(ending) == 4:
            self._put_off.setdefault(int.from_bytes(ending, "little"), []).append(add)
        else:
            add()

    def find(self, data: bytes, judge: Judge) -> Iterator[Finding]:
        """In order of their starts."""
        waiting: list[Finding] = []
        for offset in range(0, len(data), _WINDOW):
            waiting = sorted([*waiting, *self._in_window(data, offset, judge)])
            count = bisect_left(waiting, (offset + _WINDOW,))  # The second part of a name may lie in the next window.
            yield from waiting[:count]
            del waiting[:count]

    def _in_window(self, data: bytes, offset: int, judge: Judge) -> Iterator[Finding]:
        self._check()
        shift = _REST_OF_AN_ESCAPE.match(data, character_start(data, max(0, offset - _LEAD_IN)), offset).end()  # type: ignore[union-attr]
        window = data[shift : character_start(data, offset + _WINDOW + _REACH)]
        # A terminal colours what was searched for, which may be any part of a word.
        shows = (lambda _: True) if b"\x1b" in window else window.lower().__contains__
        if len(self._clues) <= _FEW and not any(map(shows, self._clues)):
            return
        has_clue = cache(lambda text: shows(_clue(text)))
        # Where the window is cut off, what follows a value cannot be seen.
        limit = len(window) - _LEAD_IN * (shift + len(window) < len(data))
        done: set[Span] = set()
        for view in readings(window, self._check):
            self._catch_up(lowered := view.data.lower())
            for at in self._lexicon.starts(lowered):
                self._check()
                for text in filter(has_clue, self._lexicon.at(lowered, at)):
                    if lowered[at + len(text) - 1 : at + len(text) + 1].isalpha() and at + len(text) < len(lowered):
                        continue
                    start, end = view.origin(at, at + len(text))
                    if (start, end) in done or not offset <= shift + start < offset + _WINDOW:
                        break
                    if end <= limit and (findings := judge(Echo(text, view, at, shift))):
                        done.add((start, end))
                        yield from findings
                        break

    def _catch_up(self, lowered: bytes) -> None:
        endings = runs_of_four(lowered.translate(None, _NOT_ALNUM)).tolist() if self._put_off else ()
        for ending in self._put_off.keys() & endings:
            for add in self._put_off.pop(ending):
                self._check()
                add()


def _clue(text: bytes) -> bytes:
    """Some of its letters or digits, which no encoding changes."""
    return max(reversed(_ASCII_RUN.findall(text)), key=len, default=b"")[-_LONGEST_CLUE:]


def readings(data: bytes, check: Check) -> list[View]:
    """The text itself; decoded, folded and evenly spaced; and also without mail's encoding and tags. Each only once."""
    written, decoded = View(data), layers.uncoloured(fully_decoded(data, check), check)
    folded = decoded.through(PLAIN, check)
    unfolded = [decoded] * (folded is not decoded)  # What folding removes may have parted two words.
    evened = [view.through(_SPACING, check) for view in dict.fromkeys((folded, layers.without_markup(folded, check)))]
    return [written, *(view for view in unfolded + evened if view.rewritten)]


def _opens_an_escape(data: bytes, end: int) -> bool:
    """An odd number of backslashes ends here."""
    before = data[max(0, end - 64) : end]
    return (len(before) - len(before.rstrip(b"\\"))) % 2 == 1
