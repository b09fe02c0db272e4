"""The structure of a JSON text, read without building its values, so that every byte keeps its spelling."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusted_context_server.core.model import Check, Limits
from trusted_context_server.core.text import CHUNK

Array = NDArray[Any]
DEEPEST_INDEXED = 127
"""An outline says nothing of the brackets and commas that lie deeper."""
MARKS = "JSON strings, commas, colons and brackets"
_FREE_MARKS, _MARKS_AN_ITEM = 400_000, 40
_BYTES_A_MARK, _MOST_EARNING_BYTES = 16, 8 << 20
_COMMA = 128
_STRING_END = 128
_SPACE = re.compile(rb"(?:\A%s)?[ \t\r\n]*" % BOM_UTF8)
_CLOSERS = bytes.maketrans(b"[{", b"]}")
_DEPTH_STEP = np.zeros(256, np.int8)
_DEPTH_STEP[list(b"[{")] = 1
_DEPTH_STEP[list(b"]}")] = -1


@dataclass(frozen=True, slots=True)
class Outline:
    data: bytes
    _index: bytearray
    """Beside each byte: the depth that a bracket closes, 128 plus a comma's depth, 128 for a closing quote, or 0."""

    def value_start(self, position: int) -> int:
        return skip_space(self.data, position)

    def opening_quote(self, position: int) -> int:
        """Of the string that holds this position."""
        return self.data.index(b'"', self._index.rfind(_STRING_END, 0, position) + 1)

    def closing_quote(self, position: int) -> int:
        return self._index.index(_STRING_END, position)

    def closing_quotes(self) -> list[int]:
        return np.flatnonzero(np.frombuffer(self._index, np.uint8) == _STRING_END).tolist()

    def closing_bracket(self, position: int, depth: int) -> int:
        return self._index.index(depth, position)

    def next_comma(self, start: int, end: int, depth: int) -> int:
        return self._index.find(_COMMA + depth, start, end)

    def last_comma(self, start: int, end: int, depth: int) -> int:
        return self._index.rfind(_COMMA + depth, start, end)

    def commas(self, start: int, end: int, depth: int) -> int:
        return self._index.count(_COMMA + depth, start, end)


def skip_space(data: bytes, position: int) -> int:
    """And a byte-order mark that begins the text, as RFC 8259 allows."""
    return _SPACE.match(data, position).end()  # type: ignore[union-attr]


def may_be_json(data: bytes) -> bool:
    start = skip_space(data, 0)
    return start < len(data) and data[start] in b'{["-0123456789tfn'


def opens_like_json(data: bytes) -> bool:
    """As an object, an array or a string does."""
    start = skip_space(data, 0)
    return data.startswith((b"{", b"[", b'"'), start)


def masked_chunks(data: bytes, check: Check) -> Iterator[bytes]:
    """The text with escaped quotes and backslashes blanked, so that each quote left opens or closes a string."""
    start = 0
    while start < len(data):
        check()
        chunk = data[start : start + CHUNK].replace(b"\\\\", b"__")
        if chunk.endswith(b"\\") and len(chunk) == CHUNK:
            chunk = chunk[:-1]
        start += len(chunk)
        yield chunk.replace(b'\\"', b"__")


def _levels(data: bytes, check: Check) -> Iterator[tuple[Array, Array, Array, Array]]:
    """For each chunk: its bytes, whether each is inside a string, how it changes the depth, and the depth after it."""
    depth, in_string = 0, False
    for chunk in masked_chunks(data, check):
        codes = np.frombuffer(chunk, np.uint8)
        inside = np.logical_xor.accumulate(codes == ord('"')) ^ in_string
        steps = _DEPTH_STEP.take(codes) * ~inside
        depths = steps.cumsum(dtype=np.int32) + depth
        yield codes, inside, steps, depths
        depth, in_string = int(depths[-1]), bool(inside[-1])


def too_deep_at(data: bytes, max_depth: int, check: Check) -> int | None:
    """The offset of the first bracket that is nested deeper than allowed. The text need not be valid."""
    offset = 0
    for codes, _, _, depths in _levels(data, check):
        if depths.max() > max_depth:
            return offset + int((depths > max_depth).argmax())
        offset += len(codes)
    return None


def has_more_items(data: bytes, limit: int, check: Check) -> bool:
    """In its outermost array. The text need not be valid."""
    commas = (
        ((codes == ord(",")) & ~inside & (depths == 1)).sum() for codes, inside, _, depths in _levels(data, check)
    )
    return any(total >= limit for total in accumulate(commas))


def mark_limit(size: int, limits: Limits) -> int:
    """The most MARKS in a text of this size that is parsed whole.

    Whatever the shape, each takes about 50 bytes once it is parsed. The free ones let each list reach its own limit
    with short items, and the ceiling keeps one call of the parser short.
    """
    items = max(limits.max_sources, limits.max_messages, limits.max_calls)
    return max(_FREE_MARKS, _MARKS_AN_ITEM * items) + min(size, _MOST_EARNING_BYTES) // _BYTES_A_MARK


def has_more_marks(data: bytes, limit: int, check: Check) -> bool:
    """The text need not be valid."""
    # Counting the marks, in strings or not, is far quicker than following the strings, and clears most texts.
    marks = 0
    for start in range(0, len(data), CHUNK):
        if marks + 2 * (len(data) - start) <= limit or marks > limit:
            break
        codes = np.frombuffer(data, np.uint8)[start : start + CHUNK]
        marks += _marks(codes) + (int(np.count_nonzero(codes == ord('"'))) + 1) // 2
    if marks <= limit:
        return False
    marks = quotes = 0
    for chunk in masked_chunks(data, check):
        parts = chunk.split(b'"')
        marks += _marks(np.frombuffer(b"".join(parts[quotes % 2 :: 2]), np.uint8))
        quotes += len(parts) - 1
        if marks + quotes // 2 > limit:
            return True
    return False


def _marks(codes: Array) -> int:
    """Less the strings. A bracket that opens counts for the one that closes it too, since that may never come."""
    return int(
        2 * np.count_nonzero(codes | 0x20 == ord("{")) + np.count_nonzero((codes == ord(",")) | (codes == ord(":")))
    )


def outline(data: bytes, max_depth: int, check: Check) -> Outline | None:
    """None unless the text is valid JSON, nested no deeper than allowed.

    The parser is given about a chunk at a time, from comma to comma, inside the brackets that are open there.
    """
    if not may_be_json(data):
        return None
    index, openers = bytearray(), np.zeros(max_depth + 1, np.uint8)
    parsed, open_before = skip_space(data, 0), b""
    for codes, inside, steps, depths in _levels(data, check):
        if depths.max() > max_depth or depths.min() < 0:
            return None
        commas, string_ends = (codes == ord(",")) & ~inside, (codes == ord('"')) & ~inside
        if len(index) + len(codes) < len(data):
            opened, cut = np.flatnonzero(steps > 0), len(codes) - 1 - int(commas[::-1].argmax())
            earlier, later = opened[opened < cut], opened[opened >= cut]
            openers[depths[earlier]] = codes[earlier]  # Of several at one depth, the last stays.
            if commas[cut]:
                open_after, end = openers[1 : depths[cut] + 1].tobytes(), len(index) + cut
                if not open_after or not _parses(open_before, data[parsed:end], open_after):
                    return None
                parsed, open_before = end, open_after
            openers[depths[later]] = codes[later]
        closers, commas = (steps < 0) & (depths < DEEPEST_INDEXED), commas & (depths <= DEEPEST_INDEXED)
        marks = closers * (depths + 1) + commas * (depths + _COMMA) + string_ends * _STRING_END
        index += marks.astype(np.uint8).tobytes()
    return Outline(data, index) if _parses(open_before, data[parsed:], b"") else None


def _parses(open_before: bytes, part: bytes, open_after: bytes) -> bool:
    """A stand-in member goes before the comma that begins the part, and after the one that follows it."""
    head = open_before and open_before.replace(b"{", b'{"":') + b"0"
    tail = open_after and (b",0" if open_after.endswith(b"[") else b',"":0') + open_after[::-1].translate(_CLOSERS)
    try:
        _decode((head + part + tail).decode("latin-1"))  # One byte a character: only validity is wanted.
    except (ValueError, RecursionError):
        return False
    return True


def _refuse(constant: str) -> None:
    raise ValueError("NaN and Infinity are not JSON")


_decode = json.JSONDecoder(parse_int=len, parse_float=len, parse_constant=_refuse).decode
