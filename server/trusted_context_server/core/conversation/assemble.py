"""Lays out a context as a provider's request: tools, instructions, history, then sources and task."""

from collections.abc import Sequence
from fractions import Fraction

from trusted_context_server.core.allocate import Allocation, Allocator
from trusted_context_server.core.assemble import Assembly, check_reserve
from trusted_context_server.core.conversation.drafts import Draft, least_tokens, share_out
from trusted_context_server.core.conversation.entries import evicted_entry, instruction_entry, kept_entry
from trusted_context_server.core.conversation.eviction import Timeline
from trusted_context_server.core.conversation.formats.base import Layout
from trusted_context_server.core.conversation.parse import Transcript, compact_json
from trusted_context_server.core.conversation.prepare import Preparer
from trusted_context_server.core.errors import ConversationDoesNotFit
from trusted_context_server.core.model import Reason, Source
from trusted_context_server.core.render import SEPARATOR, instructions_section


def assemble_conversation(
    transcript: Transcript,
    instructions: bytes,
    task: bytes,
    sources: list[Source],
    allocator: Allocator,
    preparer: Preparer,
) -> Assembly:
    tokenizer, check = allocator.tokenizer, allocator.sanitizer.check
    overhead = allocator.profile.history.message_tokens
    opening, closing = instructions_section(instructions, b""), task and instructions_section(b"", task)
    opening_tokens, task_tokens = tokenizer.count(opening, check), tokenizer.count(closing, check)
    check_reserve(opening_tokens + task_tokens, allocator)
    tool_tokens = sum(overhead + tokenizer.count(compact_json(tool).encode(), check) for tool in transcript.tools)
    prefix_tokens = tool_tokens + overhead + opening_tokens

    drafts = preparer.drafts(transcript)
    fitter = _Fitter(transcript, drafts, sources, allocator, preparer, prefix_tokens, task_tokens)
    kept, allocation = fitter.fit()

    sections = [place.wrapper.around(place.body.data) for place in allocation.placements] + ([closing] if task else [])
    history_tokens = sum(drafts[index].tokens for index in kept)
    layout = Layout(
        tools=transcript.tools,
        instructions=opening.decode(),
        instructions_role=transcript.messages[0].role if transcript.leading else "system",
        history=[transcript.messages[index].value for index in kept],
        closing=[{"role": "user", "content": SEPARATOR.join(sections).decode()}] if sections else [],
        prefix_tokens=prefix_tokens + history_tokens,
    )
    request = ({"tools": transcript.tools} if transcript.tools else {}) | transcript.format.write(layout)
    instruction_tokens = overhead + opening_tokens + task_tokens + (overhead if sections else 0)
    in_context = set(kept)
    entries = [
        instruction_entry(index, draft)
        if index < transcript.leading
        else kept_entry(index, draft, allocator.profile)
        if index in in_context
        else evicted_entry(index, draft, fitter.history_limit)
        for index, draft in enumerate(drafts)
    ]
    return Assembly(
        context=compact_json(request).encode(),
        token_count=instruction_tokens + tool_tokens + history_tokens + sum(p.tokens for p in allocation.placements),
        instruction_tokens=instruction_tokens,
        allocation=allocation,
        tool_tokens=tool_tokens,
        messages=tuple(entries),
        history=tuple(text.passage for index in kept for text in drafts[index].texts),
    )


class _Fitter:
    """Divides what the tools and instructions leave between history and sources."""

    def __init__(
        self,
        transcript: Transcript,
        drafts: Sequence[Draft],
        sources: list[Source],
        allocator: Allocator,
        preparer: Preparer,
        prefix_tokens: int,
        task_tokens: int,
    ) -> None:
        self._exchanges, self._drafts, self._sources, self._allocator = transcript.exchanges, drafts, sources, allocator
        self._preparer = preparer
        self._tools = allocator.tokenizer, allocator.sanitizer
        policy = allocator.profile.history
        self._timeline = Timeline(self._exchanges, [self._tokens(exchange.messages) for exchange in self._exchanges])
        # The share depends on nothing that changes from turn to turn.
        self._share = int(Fraction(str(policy.share)) * max(0, allocator.budget - prefix_tokens))
        self._block = max(1, int(Fraction(str(policy.block)) * self._share))
        self._fixed = prefix_tokens + policy.message_tokens + task_tokens
        self._required = allocator.required_tokens(sources)
        has_closing = task_tokens or self._required
        self._room = allocator.budget - (self._fixed + self._required if has_closing else prefix_tokens)
        self.history_limit = min(self._share, self._room)

    def fit(self) -> tuple[list[int], Allocation]:
        """The indexes of the messages that stay, finished, and the sources that fit beside them."""
        total = self._timeline.total
        if self.history_limit < total <= self._room:
            # It is past its share, and stays whole only if the sources lose nothing by that.
            allocation = self._allocate(total)
            if not any(ruling.reason is Reason.BUDGET for ruling in allocation.rulings.values()):
                return self._finished(self._messages(range(len(self._exchanges)))), allocation
        kept = self._messages(self._timeline.within(self.history_limit, self._share, self._block))
        if self._tokens(kept) > self._room:
            self._squeeze(kept)
        return self._finished(kept), self._allocate(self._tokens(kept))

    def _squeeze(self, kept: list[int]) -> None:
        """Only what is essential is left, so its tool results are shortened."""
        self._preparer.complete([self._drafts[index] for index in kept if self._drafts[index].recalled])
        texts = [text for index in kept for text in self._drafts[index].result_texts]
        rest = self._tokens(kept) - sum(text.allowed for text in texts)
        least = rest + sum(least_tokens(text, *self._tools) for text in texts)
        if least > self._room:
            if least <= self._room + self._required:
                self._allocate(least)  # It fails, and names the required source that does not fit.
            raise ConversationDoesNotFit(self._allocator.budget + least - self._room, self._allocator.budget)
        before = [self._drafts[index].tokens for index in kept]
        share_out(texts, self._room - rest, *self._tools)
        for index, tokens in zip(kept, before, strict=True):
            if self._drafts[index].tokens < tokens:
                self._drafts[index].cut_for = Reason.BUDGET

    def _allocate(self, history_tokens: int) -> Allocation:
        return self._allocator.allocate(self._sources, (self._fixed + history_tokens) * self._allocator.tokenizer.scale)

    def _messages(self, exchanges: Sequence[int]) -> list[int]:
        return [index for exchange in exchanges for index in self._exchanges[exchange].messages]

    def _tokens(self, messages: Sequence[int]) -> int:
        return sum(self._drafts[index].tokens for index in messages)

    def _finished(self, kept: list[int]) -> list[int]:
        for index in kept:
            self._drafts[index].finish(*self._tools)
        return kept
