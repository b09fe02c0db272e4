"""Lets words that play the same part share a weight, so that "ignore previous" also teaches "overlook earlier".

The sharing ends with the fit: each slot gets the sum, and the scorer still looks up one number for it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise, product

import numpy as np
from scipy.sparse import csr_matrix

from trusted_context_server.core.quarantine.words import BITS, WINDOW, Words, joined, words_of

_WORD = re.compile(rb"[a-z_]+")


def shared_slots(alike: Sequence[Sequence[bytes]], attacks: Iterable[bytes]) -> csr_matrix:
    """A row for each slot. A column for each list of words, and for each pair with one that two attacks hold."""
    lists = {word: tuple(words) for words in alike for word in words}
    pairs = Counter(
        pair
        for attack in attacks
        for pair in set(pairwise(lists.get(word, (word,)) for word in _WORD.findall(attack)))
        if len(pair[0]) + len(pair[1]) > 2
    )
    groups = [_hashed(words).singles[WINDOW:-WINDOW] for words in alike]
    for first, second in sorted(pair for pair, count in pairs.items() if count >= 2):
        groups.append(_hashed(chain.from_iterable(product(first, second))).pairs[WINDOW + 1 : -WINDOW : 2])
    groups = [np.unique(group) for group in groups]
    slots, columns = np.concatenate(groups), np.arange(len(groups)).repeat([len(group) for group in groups])
    return csr_matrix((np.ones(len(slots)), (slots, columns)), (1 << BITS, len(groups)))


def _hashed(words: Iterable[bytes]) -> Words:
    return words_of(joined([b" ".join(words)]))
