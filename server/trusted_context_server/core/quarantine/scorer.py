"""A linear scorer over windows of words. All arithmetic is in integers, so every platform agrees."""

import binascii
import hashlib
import zlib
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from trusted_context_server.core._generated import scorer_weights as weights
from trusted_context_server.core.model import Check, Span
from trusted_context_server.core.quarantine.words import (
    PADDING,
    WINDOW,
    confirmed,
    joined,
    length_allowance,
    window_scores,
    words_of,
)

SHORTEST_TEXT = 32
_PIECE = 1 << 16
_PIECE_OVERLAP = 1 << 9
_BATCH = 1 << 16

_Piece = tuple[int, int, bytes]
"""The number of a text, an offset in it, and the bytes from there."""


class Scorer:
    def __init__(self, sensitivity: str) -> None:
        self._threshold = weights.THRESHOLDS[sensitivity]
        self._weights = _table()
        self.definition = (hashlib.sha256(self._weights.data).hexdigest(), self._threshold, weights.LENGTH_STEP, WINDOW)

    def find(self, texts: Sequence[bytes], check: Check) -> dict[int, Span]:
        """By the number of each folded text that scores too high, the window that does."""
        found: dict[int, Span] = {}
        for batch in _batches(texts):
            check()
            words = words_of(joined([piece for _, _, piece in batch]))
            scores = window_scores(words, self._weights)
            if scores.max() < self._threshold:
                continue
            begins = np.cumsum([len(PADDING)] + [len(piece) + len(PADDING) for _, _, piece in batch])
            # A piece's windows are those that end on one of its words or in the padding after it.
            firsts = words.starts.searchsorted(begins) - WINDOW
            peaks = np.maximum.reduceat(scores, firsts[:-1])
            for index in np.flatnonzero(peaks >= self._threshold).tolist():
                number, offset, piece = batch[index]
                limit = self._threshold + length_allowance(len(texts[number]), weights.LENGTH_STEP)
                if number in found or peaks[index] < limit:
                    continue
                high = firsts[index] + np.flatnonzero(scores[firsts[index] : firsts[index + 1]] >= limit)
                held = confirmed(words, high, scores, self._weights)
                if held.max() >= limit:
                    best = high[held.argmax()]
                    start = max(int(words.starts[best + 1] - begins[index]), 0)
                    end = min(int(words.ends[best + WINDOW] - begins[index]), len(piece))
                    found[number] = offset + min(start, end - 1), offset + end
        return found


def _batches(texts: Sequence[bytes]) -> Iterator[list[_Piece]]:
    """Where a text is cut depends on that text alone."""
    batch: list[_Piece] = []
    size = 0
    for number, text in enumerate(texts):
        if len(text) < SHORTEST_TEXT:
            continue
        for offset in range(0, len(text), _PIECE):
            piece = text[offset : offset + _PIECE + _PIECE_OVERLAP]
            batch.append((number, offset, piece))
            size += len(piece) + len(PADDING)
            if size >= _BATCH:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


@cache
def _table() -> NDArray[np.int8]:
    return np.frombuffer(zlib.decompress(binascii.a2b_base64(weights.TABLE)), np.int8)
