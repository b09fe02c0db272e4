"""Divides what the tools and instructions leave between history and sources."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate, pairwise

from trusted_context_server.core.conversation.drafts import Draft, by_result, least_tokens, share_out, slack
from trusted_context_server.core.conversation.inspection import flatten
from trusted_context_server.core.conversation.parse import Transcript
from trusted_context_server.core.conversation.writing.eviction import Timeline
from trusted_context_server.core.conversation.writing.recall import Recall
from trusted_context_server.core.conversation.writing.relevant.thinning import tokens_to_free
from trusted_context_server.core.errors import ConversationDoesNotFit
from trusted_context_server.core.model import Reason
from trusted_context_server.core.selection.allocate import Allocator
from trusted_context_server.core.selection.filling import Allocation

GAP_NOTICE = "[TRUNCATED] Earlier turns are left out here."
_MOST_GAPS = 2
_THINNING = 0.6
"""Of history.block. A cleared block leaves the prompt cache whole up to it, so blocks can be smaller."""


class HistoryBudget:
    def __init__(
        self,
        transcript: Transcript,
        drafts: Sequence[Draft],
        recall: Recall,
        allocator: Allocator,
        prefix_tokens: int,
        task_tokens: int,
    ) -> None:
        self._drafts, self._allocator, self._state = drafts, allocator, allocator.state
        self._transcript, self._recall = transcript, recall
        self._exchanges, self._format = transcript.exchanges, transcript.format
        policy, budget = self._state.profile.history, self._state.budget
        tokens = [draft.tokens for draft in drafts]
        costs = self._costs(tokens)
        self._timeline = Timeline(self._exchanges, costs, transcript.messages)
        # The share depends on nothing that changes from turn to turn.
        self._share = int(Fraction(str(policy.share)) * max(0, budget - prefix_tokens))
        self._block = max(1, int(Fraction(str(policy.block)) * self._share))
        self._fixed = prefix_tokens + policy.message_tokens + task_tokens
        self._required = allocator.required_tokens()
        has_closing = task_tokens or self._required
        self._room = budget - (self._fixed + self._required if has_closing else prefix_tokens)
        if self._state.keeps_relevant and not allocator.candidates:
            self._share = max(0, budget - prefix_tokens)  # There is nothing to leave room for.
        self.history_limit = min(self._share, self._room)
        self.gap_tokens = policy.message_tokens + self._state.count(GAP_NOTICE.encode())
        self.gaps: list[int] = []
        """The places among the kept messages where the model is to be told that turns are missing."""

    def fit(self) -> tuple[list[int], Allocation]:
        """The indexes of the messages that stay, finished, and the sources that fit beside them."""
        total = self._timeline.total
        if self.history_limit < total <= self._room:
            # It is past its share, and stays whole only if the sources lose nothing by that.
            allocation = self._allocate(total)
            if not any(ruling.reason is Reason.BUDGET for ruling in allocation.rulings.values()):
                return self._finished(self._messages(range(len(self._exchanges)))), allocation
        if self._state.keeps_relevant and self._exchanges and total > self.history_limit:
            kept = self._thinned()
        else:
            kept = self._messages(self._timeline.within(self.history_limit, self._share, self._block))
        if self._tokens(kept) > self._room:
            self._squeeze(kept)
        return self._finished(kept), self._allocate(self._tokens(kept) + len(self.gaps) * self.gap_tokens)

    def _thinned(self) -> list[int]:
        """Old results are cleared, a block at a time, before any turn goes. The first human message stays."""
        state, drafts, exchanges = self._state, self._drafts, self._exchanges
        self._read_results(self._messages(range(self._timeline.last, len(exchanges))))
        first, last = exchanges[0].start, exchanges[self._timeline.last].start
        old = [index for index in range(first, last) if drafts[index].message.results]
        savings = {index: saving for index in old if (saving := self._recall.saving(drafts[index]))}
        costs = self._costs([draft.tokens - savings.get(index, 0) for index, draft in enumerate(drafts)])
        limit, block = self.history_limit, max(1, int(_THINNING * state.profile.history.block * self._share))
        kept = list(range(first, exchanges[-1].stop))
        if sum(costs) > limit:
            kept, self.gaps = self._evicted(costs, block)
        excess = self._tokens(kept) + len(self.gaps) * self.gap_tokens - limit
        for index, tokens in tokens_to_free(
            savings, set(kept), excess, block, exchanges[self._timeline.turn :]
        ).items():
            (self._recall.clear if tokens == savings[index] else self._recall.shorten)(drafts[index], tokens)
        self._room -= len(self.gaps) * self.gap_tokens
        return kept

    def _evicted(self, costs: Sequence[int], block: int) -> tuple[list[int], list[int]]:
        """The messages that stay, and the gaps. The notices, then the first human message, yield to what must stay."""
        for keep_first in (True, False):
            timeline = Timeline(self._exchanges, costs, self._transcript.messages, keep_first=keep_first)
            staying = timeline.within(self.history_limit - _MOST_GAPS * self.gap_tokens, 0, block)
            kept = self._messages(staying)
            steps = enumerate(pairwise([self._transcript.leading - 1, *kept]))
            gaps = [place for place, (before, index) in steps if index != before + 1][:_MOST_GAPS]
            least, notices = sum(costs[index] for index in staying), len(gaps) * self.gap_tokens
            if least + notices > self._room:
                least = min(least, self._least(kept))
            if least + notices <= self._room:
                return kept, gaps
            if keep_first and least <= self._room:
                return kept, []
        return self._messages(self._timeline.essential()), []

    def _read_results(self, messages: Sequence[int]) -> None:
        self._recall.read(self._drafts[index] for index in messages if self._drafts[index].message.results)

    def _squeeze(self, kept: list[int]) -> None:
        """Only what is essential is left, so its tool results are shortened."""
        self._read_results(kept)
        if self._least(kept) + self._crowding(kept) > self._room:
            for index in kept:
                flatten(self._drafts[index], Reason.BUDGET, self._format, self._state)
        least = self._least(kept)
        if least > self._room:
            if least <= self._room + self._required:
                self._allocate(least)  # It fails, and names the required source that does not fit.
            raise ConversationDoesNotFit(self._state.budget + least - self._room, self._state.budget)
        texts = [text for index in kept for text in self._drafts[index].result_texts]
        rest = self._tokens(kept) - sum(text.allowed for text in texts)
        before = [self._drafts[index].tokens for index in kept]
        share_out(texts, self._room - rest, self._state)
        for index, tokens in zip(kept, before, strict=True):
            if self._drafts[index].tokens < tokens:
                self._drafts[index].cut_for = Reason.BUDGET

    def _crowding(self, kept: list[int]) -> int:
        """Under a cut by relevance, the stubs of parts that cannot be removed count twice: they must leave it room."""
        if not self._state.keeps_relevant:
            return 0
        results = [parts for index in kept for parts in by_result(self._drafts[index].result_texts) if len(parts) > 1]
        return sum(sum(least_tokens(parts, self._state)[1:]) for parts in results)

    def _least(self, kept: list[int]) -> int:
        return self._tokens(kept) - sum(slack(self._drafts[index], self._state) for index in kept)

    def _allocate(self, history_tokens: int) -> Allocation:
        return self._allocator.allocate((self._fixed + history_tokens) * self._state.tokenizer.scale)

    def _messages(self, exchanges: Sequence[int]) -> list[int]:
        return [index for item in map(self._exchanges.__getitem__, exchanges) for index in range(item.start, item.stop)]

    def _costs(self, tokens: Sequence[int]) -> list[int]:
        """Of each exchange, from those of the messages."""
        before = [0, *accumulate(tokens)]
        return [before[exchange.stop] - before[exchange.start] for exchange in self._exchanges]

    def _tokens(self, messages: Sequence[int]) -> int:
        return sum([self._drafts[index].tokens for index in messages])

    def _finished(self, kept: list[int]) -> list[int]:
        drafts = map(self._drafts.__getitem__, kept)
        self._recall.finish(draft for draft in drafts if draft.changes or not draft.recalled)
        return kept
