"""Describes a text that was redacted, escaped or cut by offsets into its original, so that a cache can hold it."""

import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import islice

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.cutting.points import MARKER
from trusted_context_server.core.inspection.passage import Passage, Placeholder
from trusted_context_server.core.model import Check, paced

Piece = tuple[int, int, str] | bytes
"""A span of the original, with its type if a placeholder stands for it; or words of our own."""

_OURS = re.compile(
    rb'(,?"%b"(?::true)?|%b(?: This old result was cleared\.(?: It held: )?)?|&lt;|&#91;|\[REMOVED\])'
    % (re.escape(MARKER), re.escape(MARKER))
)
_MOST_PASSES = 256
_FEW_PIECES = 256
_NEAR = 1 << 12
_ANCHOR, _SCRAPS = 16, (8, 4, 2)
"""The sizes of what is looked for: to learn where a text goes on, and to spell out what stands nowhere whole."""


class NotLocated(Exception):
    """The text cannot be described by offsets, or not cheaply."""


class Locator:
    """Finds parts of a text that are asked for mostly in their order, within a fixed number of passes over it."""

    def __init__(self, data: bytes, check: Check) -> None:
        self._data, self._check = data, check
        self._cursor, self._effort = 0, _MOST_PASSES * len(data)
        self._patience = self._scraps_left = _ANCHOR
        """The bytes that are spelled out before the whole text is searched again."""
        self._bytes: dict[bytes, int] = {}

    def span(self, part: bytes) -> tuple[int, int]:
        if (start := self._find(part)) < 0:
            raise NotLocated
        return start, start + len(part)

    def pieces(self, part: bytes) -> Iterator[Piece]:
        """Any offsets will do that give the same bytes. Of what the text lacks, only our own marks are kept."""
        rest = memoryview(part)
        while rest:
            head = bytes(rest[:_ANCHOR])
            is_anchored = (start := self._anchored(head)) >= 0
            start = start if is_anchored else self._scrap(head)
            if start < 0 and (head[:1].isalnum() or not head[:1].isascii()):
                raise NotLocated  # It was decoded from the text, and the cache holds no text.
            size = 1 if start < 0 else self._shared(rest, start)
            if is_anchored:
                self._cursor = start + size
            else:
                self._scraps_left -= size
            yield head[:1] if start < 0 else (start, start + size, "")
            rest = rest[size:]

    def _anchored(self, head: bytes) -> int:
        """Most that is not near spans a seam and stands nowhere, so each pass that fails puts off the next."""
        self._check()
        if (start := self._near(head)) < 0 and self._scraps_left <= 0 and self._effort > len(self._data):
            start = self._find(head)
            self._patience = self._scraps_left = 2 * self._patience if start < 0 else _ANCHOR
        return start

    def _near(self, part: bytes) -> int:
        data, cursor = self._data, self._cursor
        start = data.find(part, cursor, cursor + _NEAR)
        return start if start >= 0 else data.rfind(part, max(0, cursor - _NEAR), cursor + len(part))

    def _scrap(self, head: bytes) -> int:
        for size in _SCRAPS:
            if size < len(head) and (start := self._near(head[:size])) >= 0:
                return start
        if head[:1] not in self._bytes:
            self._bytes[head[:1]] = self._data.find(head[:1])
        return self._bytes[head[:1]]

    def _shared(self, part: memoryview, start: int) -> int:
        """How much of its beginning stands there."""
        size, step = 0, len(part)
        while step:
            if size + step <= len(part) and self._data.startswith(part[size : size + step], start + size):
                size += step
            step = (step + 1) // 2 if step > 1 and size < len(part) else 0
        return size

    def _find(self, part: bytes) -> int:
        self._check()
        if (start := self._data.find(part, self._cursor)) >= 0:
            self._effort -= start - self._cursor
        else:
            start = self._data.find(part, 0, self._cursor + len(part))
            self._effort -= len(self._data)
        if self._effort < 0:
            raise NotLocated
        self._cursor = self._cursor if start < 0 else start
        return start


def pieces_of(passage: Passage, original: bytes, state: CallState) -> Iterator[Piece]:
    """`pieced_together` gives the passage back from them. Raises NotLocated, also for more than the cache takes."""
    pieces = _pieces(passage, Locator(original, state.check), state)
    yield from islice(pieces, state.cache.largest)
    if any(pieces):
        raise NotLocated


def _pieces(passage: Passage, locator: Locator, state: CallState) -> Iterator[Piece]:
    data, position = passage.data, 0

    def between(run: bytes) -> Iterator[Piece]:
        for number, part in enumerate(_OURS.split(run)):
            yield from [part] if number % 2 else locator.pieces(part)

    for offset, placeholder in zip(passage.offsets, passage.placeholders, strict=True):
        if offset < position or not data.startswith(placeholder.text, offset):
            raise NotLocated
        yield from between(data[position:offset])
        yield *locator.span(state.placeholders.spelling_of(placeholder)), placeholder.type
        position = offset + len(placeholder.text)
    yield from between(data[position:])


def pieced_together(pieces: Sequence[Piece], original: bytes, state: CallState) -> Passage:
    data, offsets = bytearray(), array("q")
    placeholders: list[Placeholder] = []
    for piece in pieces if len(pieces) < _FEW_PIECES else paced(pieces, state.check):
        if isinstance(piece, bytes):
            data += piece
        elif piece[2]:
            placeholders.append(state.placeholders.of(piece[2], original[piece[0] : piece[1]], state.check))
            offsets.append(len(data))
            data += placeholders[-1].text
        else:
            data += original[piece[0] : piece[1]]
    return Passage(bytes(data), offsets, placeholders)
