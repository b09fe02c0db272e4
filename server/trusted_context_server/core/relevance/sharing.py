"""Divides room between several texts, piece by piece."""

from collections.abc import Sequence
from typing import NamedTuple

from trusted_context_server.core.model import Check, paced
from trusted_context_server.core.relevance.excerpt import MOST_MISSES, Excerpt
from trusted_context_server.core.relevance.pieces import NAMED

_ONE_TEXTS_PART, _NAMED_PART = 0.4, 0.8
"""While others have pieces that bear on the query. A text that only repeats the query would otherwise take it all."""
_NOTEWORTHY = 0.15
_MOST_REFUSALS = 8
"""After so many pieces that would pass its bound, a text has had its part."""
_RUN = 4
"""Of pieces of equal worth, so many of one text come before the next text's."""


class Share(NamedTuple):
    excerpt: Excerpt
    overhead: int
    """What it costs to have any of it."""
    cap: int


def divide(shares: Sequence[Share], room: int, check: Check) -> list[int]:
    """The cost that each text may have. 0 for one that gets no room."""
    if len(shares) == 1:
        return [min(room, shares[0].cap)]
    ranked = sorted(
        (-worth, number // _RUN, index, number)
        for index, share in enumerate(paced(shares, check))
        for number, worth in enumerate(share.excerpt.worth)
        if number not in share.excerpt.pieces.closers
    )
    chosen, spent, left = [set[int]() for _ in shares], [0] * len(shares), room
    for bounded in (True, False):
        misses, refusals = 0, [0] * len(shares)
        for negated, _, index, number in ranked:
            check()
            excerpt, overhead, cap = shares[index]
            if misses > MOST_MISSES or (bounded and -negated < _NOTEWORTHY):
                break
            if bounded:
                cap = min(cap, int(room * (_NAMED_PART if -negated >= NAMED else _ONE_TEXTS_PART)))
            if number in chosen[index] or refusals[index] > _MOST_REFUSALS:
                continue
            added, cost = excerpt.addition(number, chosen[index])
            cost += 0 if chosen[index] else overhead
            if cost > left:
                misses += 1
            elif spent[index] + cost > cap:
                refusals[index] += 1
            else:
                chosen[index] |= added
                spent[index], left, misses = spent[index] + cost, left - cost, 0
    return spent
