"""A message on its way into the context: its texts inspected and counted, and cut if need be."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.conversation.message import Message, Slot, ToolResult
from trusted_context_server.core.cutting.points import MARKER
from trusted_context_server.core.cutting.shorten import shorten
from trusted_context_server.core.inspection.fragment import Origin
from trusted_context_server.core.inspection.inspect import Inspection
from trusted_context_server.core.inspection.passage import Passage
from trusted_context_server.core.model import Reason, RuleMatch, Span, Trust, paced
from trusted_context_server.core.scanning.json_outline import skip_space

_STUBS = {b"{": b'{"%s":true}' % MARKER, b"[": b'["%s"]' % MARKER}
_PLAIN_BLOCK = {"type", "text"}


@dataclass(slots=True)
class Text:
    slot: Slot
    trust: Trust
    passage: Passage
    tokens: int
    changed: bool
    allowed: int = 0
    """The most tokens that it may take. Less than `tokens` only for a tool result."""
    inspection: Inspection | None = None
    result: ToolResult | None = None

    def replace(self, passage: Passage, state: CallState) -> None:
        self.passage, self.changed = passage, True
        self.allowed = self.tokens = state.count(passage.data)

    def stub(self) -> bytes:
        """What stands for it when there is no room for any of it."""
        start = skip_space(self.passage.data, 0)
        return _STUBS.get(self.passage.data[start : start + 1], MARKER)


@dataclass(slots=True)
class Draft:
    message: Message
    trust: Trust
    content_hash: str
    origin: Origin
    own_trust: Trust
    """The origin and trust of its own texts, as against those of its results."""
    result_trusts: Sequence[Trust]
    fixed_tokens: int = 0
    """Of all that is not in `texts`."""
    recalled: bool = False
    """The cache gave its counts, so its texts have not been read."""
    recalled_tokens: int = 0
    recalled_slack: int = 0
    """What its unread texts take, and how much of that cutting could free."""
    changes: bool = False
    """Some text of it is not written as it was sent."""
    over_cap: bool = False
    key: Hashable = None
    stamp: Hashable = None
    """Of the values that had spread before its inspection."""
    learned_before: int = 0
    learned_after: int = 0
    """How many values had spread before its inspection, and after it."""
    texts: Sequence[Text] = ()
    result_texts: Sequence[Text] = ()
    """Those of `texts` that may be shortened."""
    matches: tuple[RuleMatch, ...] = ()
    withheld: bool = False
    unscanned: bool = False
    cut_for: Reason | None = None
    yielded: int = 0
    """The tokens that its results give up in place of being cleared."""
    kept: tuple[Span, ...] = ()

    @property
    def tokens(self) -> int:
        """Until `cut`, an upper bound."""
        tokens = self.fixed_tokens + self.recalled_tokens
        for text in self.texts:
            tokens += text.allowed
        return tokens

    def cut(self, state: CallState) -> None:
        """Holds each text to what it is allowed."""
        tokenizer, check = state.tokenizer, state.check
        for text in self.texts:
            if text.allowed < text.tokens:
                allowance = text.allowed * tokenizer.scale
                cut = shorten(text.passage, allowance, lambda data: tokenizer.cost(data, check), state, wrapped=False)
                text.replace(cut[0] if cut else Passage(text.stub()), state)
                self.cut_for = self.cut_for or Reason.SOURCE_CAP


def by_result(texts: Sequence[Text]) -> list[list[Text]]:
    return [list(parts) for _, parts in groupby(texts, lambda text: id(text.result))]


def removable(parts: Sequence[Text], state: CallState) -> list[bool]:
    """Which texts of one result are plain blocks that may go altogether, with one marker for each run of them."""
    result = parts[0].result
    if not (state.keeps_relevant and len(parts) > 1 and result and result.whole):
        return [False] * len(parts)
    blocks = paced(result.whole.value, state.check)
    plain = {id(block) for block in blocks if set(filter(block.get, block)) == _PLAIN_BLOCK}
    least = state.count(MARKER)
    return [id(text.slot.holder) in plain and text.tokens >= least for text in parts]


def least_texts(parts: Sequence[Text], state: CallState) -> list[bytes]:
    """What stands for each text of one result when there is no room. An empty one takes its block with it."""
    neighbours = pairwise([False, *removable(parts, state)])
    return [
        text.stub() if not goes else b"" if follows else MARKER
        for text, (follows, goes) in zip(paced(parts, state.check), neighbours, strict=True)
    ]


def least_tokens(parts: Sequence[Text], state: CallState) -> list[int]:
    stubs = least_texts(parts, state)
    counts = {stub: state.count(stub) for stub in dict.fromkeys(stubs)}
    return [min(text.tokens, counts[stub]) for text, stub in zip(paced(parts, state.check), stubs, strict=True)]


def slack(draft: Draft, state: CallState) -> int:
    """The tokens that cutting its results down to their stubs would free."""
    least = sum(sum(least_tokens(parts, state)) for parts in by_result(draft.result_texts))
    return draft.recalled_slack + sum(text.allowed for text in draft.result_texts) - least


def share_out(texts: Sequence[Text], room: int, state: CallState) -> None:
    """Holds the texts to `room`, as far as their stubs allow. Short ones stay whole; long ones get equal parts.

    A cut by relevance divides each result's room anew, so then it is the results that get equal parts.
    """
    if sum(text.allowed for text in texts) <= room:
        return
    results = by_result(texts)
    floors = [least_tokens(parts, state) for parts in results]
    if not state.keeps_relevant:
        results, floors = [list(texts)], [[floor for own in floors for floor in own]]
    needs = [
        [text.allowed - floor for text, floor in zip(parts, own, strict=True)]
        for parts, own in zip(results, floors, strict=True)
    ]
    rooms = equal_parts([*map(sum, needs)], room - sum(map(sum, floors)))
    for parts, own_floors, own_needs, own_room in zip(results, floors, needs, rooms, strict=True):
        for text, floor, extra in zip(parts, own_floors, equal_parts(own_needs, own_room), strict=True):
            text.allowed = floor + extra


def equal_parts(needs: Sequence[int], room: int) -> list[int]:
    """None gets more than it needs, and what that leaves goes to the others."""
    parts = [0] * len(needs)
    for done, number in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
        parts[number] = min(needs[number], max(0, room) // (len(needs) - done))
        room -= parts[number]
    return parts


def write_back(draft: Draft, texts: Sequence[Text]) -> None:
    """Puts changed texts into their message."""
    for text in texts:
        text.slot.write(text.passage.data)
    if gone := {id(text.slot.holder) for text in texts if text.slot.key == "text" and not text.passage.data}:
        for result in draft.message.results:
            if result.whole and isinstance(blocks := result.whole.value, list):
                blocks[:] = [block for block in blocks if id(block) not in gone]
