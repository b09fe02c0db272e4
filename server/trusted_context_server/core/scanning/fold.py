"""Views that replace characters one by one, from a table.

`unicodedata.normalize` is quadratic on a long run of combining marks, and its answers change with the Python version.
The tables are generated once, by `make fold-table`.
"""

import codecs
import hashlib
import re

import numpy as np
from numpy.typing import NDArray

from trusted_context_server.core._generated import fold_table
from trusted_context_server.core.scanning.view import Sizes
from trusted_context_server.core.text import CHUNK, character_start

_FILL = 0xFF
"""No byte of UTF-8. It pads each character's replacement to four bytes."""
_TABLE_END = 0x20000
_FAR_LEAD = 0xF3
"""The first byte of the invisible plane, which changes and is not in the table."""
_ASCII = bytes(range(128))
_FOUR_BYTE_LEADS = bytes(range(0xF0, 0xF5))
_SIZES_BEYOND_ASCII = bytes([0] * 64 + [2] * 32 + [3] * 16 + [4] * 16)
"""Of the character that each byte begins."""
_FEW_BYTES = 64
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")
_INVISIBLE_PLANE = 0xE0000, 0xE1000


def _utf8_slots(points: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """Each code point's UTF-8, padded to four bytes, as a little-endian number."""
    low, middle, high = 0x80 | points & 0x3F, 0x80 | points >> 6 & 0x3F, 0x80 | points >> 12 & 0x3F
    return np.select(
        [points < 0x80, points < 0x800, points < 0x10000],
        [
            points | 0xFFFFFF00,
            0xC0 | points >> 6 | low << 8 | 0xFFFF0000,
            0xE0 | points >> 12 | middle << 8 | low << 16 | 0xFF000000,
        ],
        0xF0 | points >> 18 | high << 8 | middle << 16 | low << 24,
    ).astype("<u4")


class Fold:
    def __init__(self, table: str) -> None:
        self.digest = hashlib.sha256(table.encode()).hexdigest()
        self._slots = _utf8_slots(np.arange(_TABLE_END, dtype=np.uint32))
        self._changes: dict[str, tuple[bytes, bytes]] = {}
        for rule in table.split():
            point, _, digits = rule.partition(":")
            char, replacement = chr(int(point, 16)), bytes.fromhex(digits)
            self._changes[char] = char.encode(), replacement
            self._slots[ord(char)] = int.from_bytes(replacement.ljust(4, b"\xff"), "little")
        first_bytes = self._slots[:128].tobytes()[::4]
        self._ascii = first_bytes + bytes(range(128, 256))
        self._kept = bytes(byte for byte in _ASCII if first_bytes[byte] != _FILL)
        self._unit_sizes = bytes(byte not in self._kept for byte in _ASCII) + _SIZES_BEYOND_ASCII

    @property
    def changed(self) -> str:
        """An RE2 class of the characters that it changes."""
        first, end = _INVISIBLE_PLANE
        return "[" + "".join(rf"\x{{{ord(char):x}}}" for char in self._changes) + rf"\x{{{first:x}}}-\x{{{end - 1:x}}}]"

    def chunk_end(self, data: bytes, start: int) -> int:
        return character_start(data, start + CHUNK)

    def apply(self, chunk: bytes) -> bytes:
        changes: list[tuple[bytes, bytes]] = []
        if not chunk.isascii():
            # Most such text is ASCII but for a few letters or quotes, which are quicker to replace one by one.
            others = chunk.translate(None, _ASCII)
            if len(others) > _FEW_BYTES or _FAR_LEAD in others:
                return self._by_table(chunk)
            changes = [self._changes[char] for char in self._changes.keys() & others.decode()]
            if not all(replacement.isascii() for _, replacement in changes):
                return self._by_table(chunk)
        folded = chunk.translate(self._ascii)
        for spelling, replacement in changes:
            folded = folded.replace(spelling, replacement)
        return folded.translate(None, b"\xff") if _FILL in folded else folded

    def stretches(self, chunk: bytes) -> tuple[Sizes, Sizes]:
        sizes = np.frombuffer(chunk.translate(self._unit_sizes), np.uint8)
        starts = np.flatnonzero(sizes > 0)
        edges = np.stack([starts, starts + sizes[starts]], axis=1)
        before = np.diff(edges.ravel(), prepend=0, append=len(chunk))
        after = before.copy()
        after[1::2] = np.bitwise_count(
            (self.codes(chunk.translate(None, self._kept)).view(np.uint8) != _FILL).view("<u4")
        )
        return before, after

    def pattern(self, pattern: str) -> str:
        """A pattern for folded text, from one that spells its words the ordinary way. ASCII is left alone."""
        return _BEYOND_ASCII.sub(lambda run: re.escape(self.apply(run[0].encode()).decode()), pattern)

    def spellings(self, char: str) -> list[bytes]:
        """Every character that folds to this ASCII one."""
        return [chr(point).encode() for point in np.flatnonzero(self._slots == 0xFFFFFF00 | ord(char))]

    def _by_table(self, chunk: bytes) -> bytes:
        return self.codes(chunk).tobytes().translate(None, b"\xff")

    def codes(self, chunk: bytes) -> NDArray[np.uint32]:
        """What each character becomes: its UTF-8, padded with 0xFF to four bytes, as a little-endian number."""
        points = _code_points(chunk)
        slots = self._slots.take(points, mode="clip")
        if any(map(chunk.__contains__, _FOUR_BYTE_LEADS)) and points.max() >= _TABLE_END:
            far = points >= _TABLE_END
            slots[far] = _utf8_slots(points[far])
            slots[(points >= _INVISIBLE_PLANE[0]) & (points < _INVISIBLE_PLANE[1])] = 0xFFFFFFFF
        return slots


def _code_points(chunk: bytes) -> NDArray[np.uint32]:
    return np.frombuffer(codecs.utf_32_le_encode(chunk.decode())[0], "<u4")


PLAIN = Fold(fold_table.PLAIN)
"""Full-width forms, other scripts' digits, odd spaces and dashes become ASCII, and invisible characters go."""
SKELETON = Fold(fold_table.SKELETON)
"""The same, and case, accents, compatibility forms and look-alike letters go too."""
