"""Finds which of many texts begin at each word of another. It holds little more than the texts themselves."""

from bisect import bisect_right, insort
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

_HEAD, _TABLE_BITS, _MIX = 4, 16, 0x9E3779B1
_IS_ALNUM = bytes(bytes([byte]).isalnum() for byte in range(256))


class Lexicon:
    def __init__(self) -> None:
        self._texts: list[bytes] = []
        """In order."""
        self._longest = 0
        self._heads: dict[int, bytearray] = {}
        """By the size of a text's head, which is its first four bytes: whether any has a head with each hash."""

    def add(self, text: bytes) -> None:
        insort(self._texts, text)
        self._longest, head = max(self._longest, len(text)), text[:_HEAD]
        if len(head) not in self._heads:
            self._heads[len(head)] = bytearray(1 << _TABLE_BITS)
        self._heads[len(head)][(int.from_bytes(head, "little") * _MIX & 0xFFFFFFFF) >> 32 - _TABLE_BITS] = True

    def starts(self, data: bytes) -> list[int]:
        """Where one may begin. None does inside a run of ASCII letters and digits."""
        alnum = np.frombuffer(b"\0" + data.translate(_IS_ALNUM), np.bool_)
        places = np.flatnonzero(~(alnum[:-1] & alnum[1:]))
        heads, may = runs_of_four(data + bytes(_HEAD - 1))[places], np.zeros(len(places), np.bool_)
        for size, table in self._heads.items():
            hashes = (heads & np.uint32((1 << 8 * size) - 1)) * np.uint32(_MIX)
            may |= np.frombuffer(table, np.bool_).take(hashes >> 32 - _TABLE_BITS)
        return places[may].tolist()  # type: ignore[no-any-return]

    def at(self, data: bytes, start: int) -> Iterator[bytes]:
        """Longest first. Any that begins the data also begins the text that is sorted just before the data."""
        rest = data[start : start + self._longest]
        while rest and (index := bisect_right(self._texts, rest)):
            if rest.startswith(text := self._texts[index - 1]):
                yield text
                rest = text[:-1]
            else:
                size = min(len(text), len(rest))
                difference = int.from_bytes(text[:size]) ^ int.from_bytes(rest[:size])
                rest = rest[: size - (difference.bit_length() + 7) // 8]


def runs_of_four(data: bytes) -> NDArray[np.uint32]:
    """The four bytes from each offset, as a little-endian number."""
    return np.ndarray(max(0, len(data) - 3), "<u4", data, strides=(1,))
