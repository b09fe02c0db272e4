"""Cuts JSON to a cost, so that it still parses.

It loses whole array items first, then the ends of long strings, then its last keys. The result is a list of edits to
the text, so whatever stays keeps its spelling.
"""

import sys
from codecs import BOM_UTF8
from collections.abc import Callable
from dataclasses import dataclass, field

from trusted_context_server.core.cutting.points import MARKER, clean_end
from trusted_context_server.core.inspection.passage import Edit, Passage
from trusted_context_server.core.model import Check
from trusted_context_server.core.scanning.json_outline import DEEPEST_INDEXED, Outline
from trusted_context_server.core.text import character_start
from trusted_context_server.core.tokens import Tokenizer

_ANY = sys.maxsize
_SHORTEST_STRING = 32
_MOST_BYTES_A_TOKEN = 24
_LAST_ITEM = b',"%s"' % MARKER
_LAST_KEY = b'"%s":true' % MARKER


@dataclass(frozen=True, slots=True)
class _Allowance:
    array_bytes: int = 0
    """An array keeps the whole items within this size, and at least its first."""
    string_bytes: int = _ANY
    keys: int = _ANY


def cut_json(outline: Outline, room: int, tokenizer: Tokenizer, check: Check) -> list[Edit] | None:
    """The edits that leave at most about `room`, or None when that would leave nothing."""
    most_bytes = min(len(outline.data), _MOST_BYTES_A_TOKEN * tokenizer.tokens(room))

    def fits(allowance: _Allowance) -> bool:
        edits = _Walk(outline, allowance, most_bytes, check, clean=False).run()
        if not edits:
            return False
        return tokenizer.cost(Passage(outline.data).edited(edits, check).data, check, room) <= room

    stages: tuple[tuple[int, Callable[[int], _Allowance]], ...] = (
        (0, lambda size: _Allowance(array_bytes=size)),
        (_SHORTEST_STRING, lambda size: _Allowance(string_bytes=size)),
        (1, lambda count: _Allowance(string_bytes=_SHORTEST_STRING, keys=count)),
    )
    for low, allowing in stages:
        if fits(allowing(low)):
            high = most_bytes + 1
            while high - low > 1 + low // 256:
                middle = (low + high) // 2
                low, high = (middle, high) if fits(allowing(middle)) else (low, middle)
            return _Walk(outline, allowing(low), _ANY, check, clean=True).run()
    return None


class _TooLong(Exception):
    pass


@dataclass(slots=True)
class _Walk:
    """One pass over the part of the text that an allowance keeps."""

    outline: Outline
    allowance: _Allowance
    most_bytes: int
    check: Check
    clean: bool
    """Whether strings end at clean places. That costs more, and only ever shortens them."""
    _edits: list[Edit] = field(default_factory=list)
    _removed: int = 0
    _keys: int = 0

    def run(self) -> list[Edit] | None:
        if self.outline.data.startswith(BOM_UTF8):  # Many parsers refuse it.
            self._replace(0, len(BOM_UTF8), b"")
        try:
            self._value(0, 0)
            self._reach(len(self.outline.data) - 1)
        except _TooLong:
            return None
        return self._edits

    def _reach(self, position: int) -> None:
        self.check()
        if position - self._removed > self.most_bytes:
            raise _TooLong

    def _replace(self, start: int, end: int, text: bytes) -> None:
        self._edits.append(Edit(start, end, text))
        self._removed += end - start

    def _value(self, position: int, depth: int) -> None:
        position = self.outline.value_start(position)
        self._reach(position)
        opener = self.outline.data[position : position + 1]
        if opener == b'"':
            self._string(position + 1)
        elif opener == b"[" and depth < DEEPEST_INDEXED:
            self._array(position, depth + 1)
        elif opener == b"{" and depth < DEEPEST_INDEXED:
            self._object(position, depth + 1)

    def _string(self, start: int) -> None:
        data, end = self.outline.data, self.outline.closing_quote(start)
        if end - start - len(MARKER) > self.allowance.string_bytes:
            limit = character_start(data, start + self.allowance.string_bytes)
            self._replace(clean_end(data, start, limit, self.check) if self.clean else limit, end, MARKER)

    def _array(self, start: int, depth: int) -> None:
        end = self.outline.closing_bracket(start, depth)
        if end - start <= self.allowance.array_bytes:
            return
        comma = self.outline.last_comma(start, start + self.allowance.array_bytes, depth)
        if comma < 0:
            self._value(start + 1, depth)
            comma = self.outline.next_comma(start, end, depth)
        if comma >= 0 and end - comma > len(_LAST_ITEM):
            self._replace(comma, end, _LAST_ITEM)

    def _object(self, start: int, depth: int) -> None:
        outline = self.outline
        end = outline.closing_bracket(start, depth)
        separator = start if outline.value_start(start + 1) < end else -1
        is_marked = False  # By an earlier cut. No key may be there twice.
        while separator >= 0:
            if self._keys >= self.allowance.keys:
                self._replace(separator + (not is_marked), end, b"" if is_marked else _LAST_KEY)
                return
            is_marked = is_marked or outline.data.startswith(b'"%s"' % MARKER, outline.value_start(separator + 1))
            self._keys += 1
            colon = outline.value_start(outline.closing_quote(separator) + 1)
            self._value(colon + 1, depth)
            separator = outline.next_comma(colon, end, depth)
