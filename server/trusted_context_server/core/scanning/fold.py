"""Views that replace characters one by one, from a table.

`unicodedata.normalize` is quadratic on a long run of combining marks, and its answers change with the Python version.
The tables are generated once, by `make fold-table`.
"""

import hashlib
import re

import numpy as np
from numpy.typing import NDArray

from trusted_context_server.core.scanning import fold_table
from trusted_context_server.core.scanning.view import Sizes
from trusted_context_server.core.text import CHUNK, character_start

_FILL = 0xFF
"""No byte of UTF-8. It pads each character's replacement to four bytes."""
_TABLE_END = 0x20000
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
        for rule in table.split():
            point, _, replacement = rule.partition(":")
            self._slots[int(point, 16)] = int.from_bytes(bytes.fromhex(replacement).ljust(4, b"\xff"), "little")
        first_bytes = self._slots[:128].tobytes()[::4]
        self._ascii = first_bytes + bytes(range(128, 256))

    def chunk_end(self, data: bytes, start: int) -> int:
        return character_start(data, start + CHUNK)

    def apply(self, chunk: bytes) -> bytes:
        if chunk.isascii():
            folded = chunk.translate(self._ascii)
            return folded.translate(None, b"\xff") if _FILL in folded else folded
        return self._lookup(_code_points(chunk)).tobytes().translate(None, b"\xff")

    def unit_sizes(self, chunk: bytes) -> tuple[Sizes, Sizes]:
        points = _code_points(chunk)
        before = np.searchsorted([0, 0x80, 0x800, 0x10000], points, "right")
        return before, (self._lookup(points).view(np.uint8).reshape(-1, 4) != _FILL).sum(axis=1)

    def pattern(self, pattern: str) -> str:
        """A pattern for folded text, from one that spells its words the ordinary way. ASCII is left alone."""
        return _BEYOND_ASCII.sub(lambda run: re.escape(self.apply(run[0].encode()).decode()), pattern)

    def spellings(self, char: str) -> list[bytes]:
        """Every character that folds to this ASCII one."""
        return [chr(point).encode() for point in np.flatnonzero(self._slots == 0xFFFFFF00 | ord(char))]

    def _lookup(self, points: NDArray[np.uint32]) -> NDArray[np.uint32]:
        slots = self._slots.take(points, mode="clip")
        if len(points) and points.max() >= _TABLE_END:
            far = points >= _TABLE_END
            slots[far] = _utf8_slots(points[far])
            slots[(points >= _INVISIBLE_PLANE[0]) & (points < _INVISIBLE_PLANE[1])] = 0xFFFFFFFF
        return slots


def _code_points(chunk: bytes) -> NDArray[np.uint32]:
    return np.frombuffer(chunk.decode().encode("utf-32-le"), "<u4")


PLAIN = Fold(fold_table.PLAIN)
"""Full-width forms, other scripts' digits, odd spaces and dashes become ASCII, and invisible characters go."""
SKELETON = Fold(fold_table.SKELETON)
"""The same, and case, accents, compatibility forms and look-alike letters go too."""
