"""Scores texts by the words of a query that they hold: BM25 on presence, over runs of a few letters.

Runs of four letters stand in for a stemmer in any language, and runs of two serve scripts that have no spaces.
"""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from trusted_context_server.core.model import Check, paced
from trusted_context_server.core.scanning.fold import SKELETON
from trusted_context_server.core.scanning.lexicon import runs_of_four
from trusted_context_server.core.text import character_start

LONGEST_QUERY = 2048
"""In bytes. Of a longer one, the beginning and the end count."""
_BATCH = 1 << 16
_TABLE_BITS = 18
_MIX = np.uint32(0x9E3779B1)
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]{2,}")
_PUNCTUATION = bytes(byte if byte > 0x7F or bytes([byte]).isalnum() else ord(" ") for byte in range(256)).lower()
_AS_WORDS = SKELETON.apply(_PUNCTUATION[:128]).translate(_PUNCTUATION) + bytes(128)
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.5
Scores = NDArray[np.float64]


class Query:
    def __init__(self, text: bytes) -> None:
        half = LONGEST_QUERY // 2
        if len(text) > LONGEST_QUERY:
            text = text[: character_start(text, half)] + b"\n" + text[character_start(text, len(text) - half) :]
        self.text = text

    @cached_property
    def words(self) -> bytes:
        """In lower case, with one space around each."""
        return spaced(self.text)

    @cached_property
    def identifiers(self) -> set[bytes]:
        return set(re.findall(rb"\w+", self.text))

    @cached_property
    def _pairs(self) -> NDArray[np.uint32]:
        runs = [_hashes(_codes(run.encode())[0], 2) for run in _UNSPACED.findall(self.text.decode())]
        return np.concatenate(runs) if runs else np.zeros(0, np.uint32)

    @cached_property
    def _terms(self) -> tuple[NDArray[np.uint32], NDArray[np.int16]]:
        """The hash of each, and a table from a hash's first bits to its number."""
        hashes = np.unique(np.concatenate([_hashes(_codes(self.words)[0], 4), self._pairs]))
        table = np.full(1 << _TABLE_BITS, -1, np.int16)
        slots, first = np.unique(hashes >> (32 - _TABLE_BITS), return_index=True)
        table[slots] = first
        return hashes, table

    def scores(self, texts: Sequence[bytes], groups: NDArray[np.int64], check: Check) -> tuple[Scores, Scores]:
        """Of each text, and of the group that each text is in. Groups are numbered in ascending order."""
        count, found = len(self._terms[0]), [np.zeros(0, np.int64)]
        sizes = np.fromiter(map(len, texts), np.int64)
        # ASCII is read several times as fast, so those texts are read together.
        is_ascii = np.fromiter(map(bytes.isascii, paced(texts, check)), np.bool_)
        for alike in (is_ascii, ~is_ascii) if count else ():
            found += self._occurrences(list(compress(texts, alike.tolist())), np.flatnonzero(alike), sizes, check)
        holders, terms = np.divmod(np.concatenate(found), max(1, count))
        by_group = np.divmod(_distinct(groups[holders] * count + terms), max(1, count))
        return _bm25(holders, terms, sizes), _bm25(*by_group, np.bincount(groups, sizes)).take(groups)

    def _occurrences(
        self, texts: Sequence[bytes], numbers: NDArray[np.intp], sizes: NDArray[np.int64], check: Check
    ) -> Iterator[NDArray[np.int64]]:
        """Each is a text's number times the count of terms, plus the number of a term that it holds."""
        hashes, table = self._terms
        starts, first = np.append(0, np.cumsum(sizes[numbers] + 1)), 0
        while first < len(texts):
            check()
            last = max(first + 1, int(starts.searchsorted(starts[first] + _BATCH)) - 1)
            batch = texts[first:last] if last > first + 1 else [texts[first][:_BATCH]]
            all_runs, offsets = _runs(b" ".join([b"", *batch, b""]), with_pairs=bool(len(self._pairs)))
            pairs = []
            for runs in all_runs:
                terms = table.take(runs >> (32 - _TABLE_BITS), mode="clip")
                places = np.flatnonzero(terms >= 0)
                places = places[hashes.take(terms[places]) == runs[places]]
                at = (places if offsets is None else offsets[places]) + starts[first]
                holders = np.minimum(starts.searchsorted(at, "right") - 1, last - 1)
                pairs.append(numbers[holders] * len(hashes) + terms[places])
            yield _distinct(np.concatenate(pairs))
            first = last


def said_once(texts: list[bytes], check: Check) -> list[bytes]:
    """A piece that is said again adds nothing, and must not make its words look common. It is left empty."""
    firsts: dict[bytes, int] = {}
    return [
        text if firsts.setdefault(text.strip(), number) == number else b""
        for number, text in enumerate(paced(texts, check))
    ]


def spaced(text: bytes) -> bytes:
    return b" %s " % b" ".join(text.translate(_PUNCTUATION).split())


def _distinct(numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    """As `np.unique`, which hashes and so takes several times as long."""
    ordered = np.sort(numbers)
    return ordered[np.diff(ordered, prepend=-1) > 0]


def _runs(data: bytes, *, with_pairs: bool) -> tuple[list[NDArray[np.uint32]], NDArray[np.intp] | None]:
    """The hashes of the runs of four, and of two; and where each run starts, unless the text is ASCII."""
    if data.isascii():  # Four bytes, read as one number, are what `_hashes` makes of their codes.
        return [runs_of_four(data.translate(_AS_WORDS)) * _MIX], None
    codes, offsets = _codes(data)
    return [_hashes(codes, size) for size in ((4, 2) if with_pairs else (4,))], offsets


def _codes(data: bytes) -> tuple[NDArray[np.uint32], NDArray[np.intp]]:
    """A number for each character, less case and accents; and where each starts. ASCII's is its byte."""
    codes = SKELETON.codes(data.translate(_PUNCTUATION).decode(errors="ignore").encode())
    kept = np.flatnonzero(codes != 0xFFFFFFFF)
    codes, offsets = codes[kept], np.flatnonzero(np.frombuffer(data, np.int8) >= -0x40)[kept]
    # Folding turns other scripts' punctuation into ASCII's.
    as_ascii = np.frombuffer(codes.astype(np.uint8).tobytes().translate(_PUNCTUATION), np.uint8)
    mixed = codes * _MIX
    return np.where(codes >= 0xFFFFFF00, as_ascii, mixed ^ mixed >> 15), offsets


def _hashes(codes: NDArray[np.uint32], size: int) -> NDArray[np.uint32]:
    """Of each run of `size` characters."""
    hashes = codes[: max(0, len(codes) - size + 1)].copy()
    for offset in range(1, size):
        following = codes[offset : offset + len(hashes)]
        hashes += following << 8 * offset | following >> 32 - 8 * offset
    return hashes * _MIX


def _bm25(holders: NDArray[np.int64], terms: NDArray[np.int64], sizes: NDArray[Any]) -> Scores:
    """Weights are whole numbers, so that their sums are exact and every platform agrees."""
    weights = [round(256 * math.log(1 + (len(sizes) - n + 0.5) / (n + 0.5))) for n in np.bincount(terms).tolist()]
    sums = np.bincount(holders, np.array(weights, np.float64).take(terms), len(sizes))
    relative = sizes * len(sizes) / max(1.0, float(sizes.sum()))
    scores: Scores = sums / (1 + _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * np.maximum(relative, 0.5)))
    return scores
