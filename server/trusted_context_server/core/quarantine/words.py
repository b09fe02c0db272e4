"""Turns folded text into the hashed features that the scorer weighs. The fitting script uses the same code."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

WINDOW = 16
"""In words. A power of two, as its sums are made by doubling."""
BITS = 19
PADDING = b" " + b"\xff " * WINDOW
"""Words that no text holds and that weigh nothing, so that no window covers two texts."""

WEIGHTLESS = ord(" ")
"""The slot of a space after a word. If it had a weight, a run of unknown words would add up."""

_PREFIXES = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)
_WORD_MIX, _PAIR_MIX = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)
_SHIFT = np.uint64(64 - BITS)
_UNSPACED = range(0xE3, 0xEA)
"""The first bytes of kana and of the common Chinese characters."""
_DASH = "—".encode()


class Words(NamedTuple):
    starts: NDArray[np.intp]
    ends: NDArray[np.intp]
    singles: NDArray[np.int64]
    """The slot of each word's first eight bytes."""
    pairs: NDArray[np.int64]
    """The slot of each word together with the one before it."""
    marks: NDArray[np.uint8]
    """The byte after each word, which tells prose from code. It is its own slot."""


def joined(texts: Sequence[bytes]) -> bytes:
    return PADDING.join([b"", *(text.replace(_DASH, b" - ") if 0xE2 in text else text for text in texts), b" " * 8])


def words_of(data: bytes) -> Words:
    """Of what `joined` gave."""
    codes = np.frombuffer(data, np.uint8)
    # Letters of either case, as a lower byte wraps round to a high one; then all that is not ASCII, and "_".
    inside = (codes | np.uint8(0x20)) - np.uint8(ord("a")) < 26
    inside |= codes >= 0x80
    inside |= codes == ord("_")
    changes = np.zeros_like(inside)
    np.not_equal(inside[1:], inside[:-1], out=changes[1:])
    [edges] = changes.nonzero()
    starts, ends = edges[::2], edges[1::2]
    if any(lead in data for lead in _UNSPACED):
        starts, ends = _cut_around_characters(codes, inside, starts, ends)
    keys = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))[starts]
    keys &= _PREFIXES.take(ends - starts, mode="clip")
    keys *= _WORD_MIX
    pairs = np.empty_like(keys)
    np.right_shift(keys[:-1], np.uint64(17), out=pairs[1:])
    pairs += keys
    pairs[0] = pairs[1]
    pairs *= _PAIR_MIX
    keys >>= _SHIFT
    pairs >>= _SHIFT
    return Words(starts, ends, keys.view(np.int64), pairs.view(np.int64), codes.take(ends, mode="clip"))


def _cut_around_characters(
    codes: NDArray[np.uint8], inside: NDArray[np.bool_], starts: NDArray[np.intp], ends: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Chinese and Japanese put no spaces between words, so each character counts as one."""
    [leads] = (codes - np.uint8(_UNSPACED.start) < len(_UNSPACED)).nonzero()
    cuts = np.sort(np.concatenate([leads, leads + 3]), kind="stable")
    is_first = np.append(True, cuts[1:] != cuts[:-1])
    within = cuts[is_first & inside[cuts] & inside[cuts - 1]]
    starts, ends = (np.sort(np.concatenate([edges, within]), kind="stable") for edges in (starts, ends))
    return starts, ends


def window_scores(words: Words, weights: NDArray[np.int8]) -> NDArray[np.int16]:
    """Item i is the sum over the words i + 1 to i + WINDOW."""
    sums = weights.take(words.singles, mode="clip").astype(np.int16)
    sums += weights.take(words.pairs, mode="clip")
    sums += weights.take(words.marks, mode="clip")
    width = 1
    while width < WINDOW:
        sums = sums[width:] + sums[:-width]
        width *= 2
    return sums[1:]


def distinct_slots(words: Words, windows: NDArray[np.intp]) -> NDArray[np.int32]:
    """A row for each window, with each of its slots once. In a list or a table, one word would add up many times."""
    members = windows[:, None] + np.arange(1, WINDOW + 1)
    slots = np.hstack([words.singles[members], words.pairs[members], words.marks[members]], dtype=np.int32)
    slots.sort()
    slots[:, 1:][slots[:, 1:] == slots[:, :-1]] = WEIGHTLESS
    return slots


def confirmed(
    words: Words, windows: NDArray[np.intp], scores: NDArray[np.int16], weights: NDArray[np.int8]
) -> NDArray[np.int16]:
    """The scores of these windows, less what they gained by repeats. It is too slow to work out for all of them."""
    once = weights.take(distinct_slots(words, windows)).sum(axis=1, dtype=np.int16)
    lower: NDArray[np.int16] = np.minimum(scores[windows], once)
    return lower


def length_allowance(size: int, step: int) -> int:
    """A long text has more windows that may score high by chance: one step for each doubling from 2 KB to 256 KB."""
    return step * min((size >> 11).bit_length(), 8)
