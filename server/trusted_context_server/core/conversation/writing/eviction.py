"""Chooses the history to keep.

The places where a history may be cut lie a fixed number of tokens apart, counted from its beginning. They do not move
as it grows, so the cut stays put for many turns and the provider's prompt cache goes on matching.
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from operator import mul

from trusted_context_server.core.conversation.exchanges import Exchange
from trusted_context_server.core.conversation.message import Message, Speaker


class Timeline:
    def __init__(
        self,
        exchanges: Sequence[Exchange],
        tokens: Sequence[int],
        messages: Sequence[Message],
        *,
        keep_first: bool = False,
    ) -> None:
        """`tokens` has the cost of each exchange. With `keep_first`, the first human message stays as state does."""
        pins = [message.pinned for message in messages]
        self._state = [True in pins[exchange.start : exchange.stop] for exchange in exchanges]
        with_human = [index for index, exchange in enumerate(exchanges) if exchange.has_human]
        for index in with_human[:keep_first]:
            self._state[index] = True
        self._state_before = [0, *accumulate(map(mul, tokens, self._state))]
        self._tokens = tokens
        self._before = [0, *accumulate(tokens)]
        self._turns = [index for index, exchange in enumerate(exchanges) if exchange.speaker is Speaker.HUMAN]
        self._latest_human = with_human[-1:]
        spoken = (
            index
            for index, exchange in zip(reversed(range(len(exchanges))), reversed(exchanges), strict=True)
            if exchange.speaker is not Speaker.SYSTEM and not all(pins[exchange.start : exchange.stop])
        )
        self.last = next(spoken, 0)
        self.turn = self._turns[-1] if self._turns else 0
        """The exchange that opens the latest turn."""
        self.total = self._before[-1]

    def essential(self) -> list[int]:
        """State, the latest human message and the last exchange."""
        return self._from(self.last)

    def within(self, limit: int, share: int, block: int) -> list[int]:
        """The exchanges to keep for `limit` tokens, or the essential ones if they alone need more."""
        for step in range(max(0, -((limit - self.total) // block)), self.total // block + 1):
            cut = self._snapped(bisect_left(self._before, step * block), share)
            if cut >= self.last:
                break
            questions = sum(self._tokens[index] for index in self._questions(cut) if not self._state[index])
            if self.total - self._before[cut] + self._state_before[cut] + questions <= limit:
                return self._from(cut)
        return self.essential()

    def _snapped(self, cut: int, share: int) -> int:
        """A turn goes whole, unless it is the latest or could never be kept whole."""
        turn = bisect_left(self._turns, cut)
        if cut == 0 or turn == len(self._turns):
            return cut
        start, end = self._turns[turn - 1] if turn else 0, self._turns[turn]
        return cut if turn and self._before[end] - self._before[start] > share else end

    def _questions(self, cut: int) -> list[int]:
        """What stays from before the cut: the question of a turn that is split, and the latest human message."""
        turn = bisect_left(self._turns, cut + 1)
        return sorted({index for index in (*self._turns[max(0, turn - 1) : turn], *self._latest_human) if index < cut})

    def _from(self, cut: int) -> list[int]:
        state = (index for index in range(cut) if self._state[index])
        return [*sorted({*state, *self._questions(cut)}), *range(cut, len(self._tokens))]
