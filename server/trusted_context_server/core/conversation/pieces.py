"""Describes a text that was redacted, escaped or cut by offsets into its original, so that a cache can hold it."""

import re
from array import array
from collections.abc import Iterator, Sequence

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


class NotLocated(Exception):
    """The text cannot be described by offsets, or not cheaply."""


class Locator:
    """Finds parts of a text that are asked for mostly in their order, within a fixed number of passes over it."""

    def __init__(self, data: bytes, check: Check) -> None:
        self._data, self._check = data, check
        self._cursor, self._effort = 0, _MOST_PASSES * len(data)

    def span(self, part: bytes) -> tuple[int, int]:
        if (start := self._find(part)) < 0:
            raise NotLocated
        return start, start + len(part)

    def pieces(self, part: bytes) -> Iterator[Piece]:
        """A part that does not stand there whole is halved, at a space if it has one."""
        if (start := self._find(part)) >= 0:
            self._cursor += len(part)
            yield from [(start, start + len(part), "")] if part else ()
        elif len(part) == 1:
            raise NotLocated
        else:
            middle = len(part) // 2
            space = part.find(b" ", middle) if b" " in part[middle:] else part.rfind(b" ")
            yield from self.pieces(part[: middle if space < 0 else space])
            yield from [b" "] * (space >= 0)
            yield from self.pieces(part[middle if space < 0 else space + 1 :])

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
    """`pieced_together` gives the passage back from them. Raises NotLocated."""
    locator, data, position = Locator(original, state.check), passage.data, 0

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
