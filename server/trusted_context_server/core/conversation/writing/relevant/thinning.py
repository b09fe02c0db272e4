"""Decides how much each old result gives up, in steps that do not move as the history grows."""

from collections.abc import Container, Mapping, Sequence

from trusted_context_server.core.conversation.drafts import equal_parts
from trusted_context_server.core.conversation.exchanges import Exchange

_STEPS = 4
"""Of a block, for the newest results. Little follows them, so the prompt cache loses little when their cut moves."""


def tokens_to_free(
    savings: Mapping[int, int], staying: Container[int], excess: int, block: int, turn: Sequence[Exchange]
) -> dict[int, int]:
    """By the index of a message. `savings` has what clearing each would free, oldest first.

    Results are cleared to the end of a block. Those of the latest `turn` that reach past that end are only cut.
    """
    saved, boundary, freed = 0, 0, {}
    for index, saving in savings.items():
        if excess <= 0 and saved >= boundary:
            break
        boundary, saved = (saved // block + 1) * block, saved + saving
        if index in staying:
            freed[index] = saving
            excess -= saving
    last = max(freed, default=-1)
    if exchange := next((item for item in turn if item.start <= last < item.stop), None):
        own = {index: savings[index] for index in range(exchange.start, exchange.stop) if index in savings}
        start = sum(saving for index, saving in savings.items() if index < exchange.start)
        needed = excess + sum(freed.get(index, 0) for index in own)
        # Further back, a small remainder is not worth an earlier break in the prompt cache.
        step, least = (max(1, block // _STEPS), 0) if max(savings) in own else (block, block // 2)
        end = -(-(start + needed) // step) * step
        if (left := start + sum(own.values()) - end) > least:
            parts = equal_parts(list(own.values()), left)
            freed |= {index: own[index] - part for index, part in zip(own, parts, strict=True)}
    return {index: tokens for index, tokens in freed.items() if tokens}
