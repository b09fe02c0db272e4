"""A message on its way into the context: its texts inspected and counted, and cut if need be."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.conversation.message import Message, Slot, ToolResult
from trusted_context_server.core.cutting.points import MARKER
from trusted_context_server.core.cutting.shorten import shorten
from trusted_context_server.core.inspection.fragment import Origin
from trusted_context_server.core.inspection.inspect import Inspection
from trusted_context_server.core.inspection.passage import Passage
from trusted_context_server.core.model import Reason, RuleMatch, Span, Trust
from trusted_context_server.core.scanning.json_outline import skip_space

_STUBS = {b"{": b'{"%s":true}' % MARKER, b"[": b'["%s"]' % MARKER}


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
    number: int = 0
    """Among the fragments of its inspection."""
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


def least_tokens(text: Text, state: CallState) -> int:
    return min(text.tokens, state.count(text.stub()))


def slack(draft: Draft, state: CallState) -> int:
    """The tokens that cutting its results down to their stubs would free."""
    return draft.recalled_slack + sum(text.allowed - least_tokens(text, state) for text in draft.result_texts)


def share_out(texts: Sequence[Text], room: int, state: CallState) -> None:
    """Holds the texts to `room`, as far as their stubs allow. Short ones stay whole; long ones get equal parts."""
    if sum(text.allowed for text in texts) <= room:
        return
    least = [least_tokens(text, state) for text in texts]
    room -= sum(least)
    by_need = sorted(zip(texts, least, strict=True), key=lambda item: item[0].allowed - item[1])
    for done, (text, floor) in enumerate(by_need):
        extra = min(text.allowed - floor, max(0, room) // (len(texts) - done))
        text.allowed = floor + extra
        room -= extra
