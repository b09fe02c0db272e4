"""Finds what each tool result was wanted for. Later turns do not change that, so its cut and its notice stay put."""

import math
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.conversation.drafts import Draft
from trusted_context_server.core.conversation.message import Slot, Speaker, ToolResult
from trusted_context_server.core.model import Check, paced
from trusted_context_server.core.relevance.query import Query, Scores

_MOST_EARLIER, _ENOUGH_BYTES = 3, 256
"""Earlier messages count until the user has said this much, since the latest may be just "yes"."""
_QUERY_WEIGHT, _EARLIER_WEIGHT = 2.0, 0.5


class _Said(NamedTuple):
    """By the user, up to some message."""

    questions: tuple[Draft, ...] = ()
    """The latest first."""
    asides: tuple[Draft, ...] = ()
    """The last words beside a result since then. They may be the user's, or a harness's reminder."""
    key: tuple[Hashable, ...] = ()
    """One item for each of the questions."""
    aside_key: Hashable = None


class Questions:
    """Ask before any text is written back into its message."""

    def __init__(self, drafts: Sequence[Draft], query: bytes, state: CallState) -> None:
        """The request's `query` counts for the cuts of results after the latest question."""
        self._drafts, self._query, self._check = drafts, Query(query.strip()).text, state.check
        self._query_hash = state.hash(self._query) if self._query else ""
        self._latest: tuple[Draft, ...] = ()
        self._words: dict[int, bytes] = {}
        self._arguments: dict[int, dict[str | None, Slot]] = {}

    def key(self, draft: Draft, *, for_cut: bool) -> Hashable:
        """Stands for `of` in the cache, and reads no text."""
        said, callers = self._before[id(draft)]
        hashes = [caller and caller.content_hash for caller in callers.values()]
        return said.key, said.aside_key, for_cut and self._query_for(said), *hashes

    def of(self, draft: Draft, result: ToolResult, *, for_cut: bool) -> Query:
        said, callers = self._before[id(draft)]
        latest, *earlier = [*map(self._words_of, said.questions)] or [b""]
        while earlier and len(latest) + sum(map(len, earlier[:-1])) >= _ENOUGH_BYTES:
            earlier.pop()
        if (caller := callers[result.call_id]) and (slot := self._arguments_of(caller).get(result.call_id)):
            latest += b"\n" + slot.read()
        others = [(1.0, self._words_of(aside)) for aside in said.asides] + [(_EARLIER_WEIGHT, b"\n".join(earlier))]
        if for_cut and self._query_for(said):
            return _Blend(self._query + b"\n" + latest, [(_QUERY_WEIGHT, self._query), (1.0, latest), *others])
        return _Blend(latest, [(1.0, latest), *others]) if earlier or said.asides else Query(latest)

    def _query_for(self, said: _Said) -> str:
        return self._query_hash if said.questions is self._latest else ""

    @cached_property
    def _before(self) -> dict[int, tuple[_Said, dict[str | None, Draft | None]]]:
        """For each message with results: what had been said, and the message that made each call."""
        found, said, callers, human = {}, _Said(), dict[str | None, Draft](), Speaker.HUMAN
        for draft in paced(self._drafts, self._check):
            message = draft.message
            if message.speaker is human and message.texts:
                said = _with(said, draft)
            if message.results:
                found[id(draft)] = said, {result.call_id: callers.get(result.call_id) for result in message.results}
            for call in message.calls:
                callers[call.id] = draft
        self._latest = said.questions
        return found

    def _words_of(self, draft: Draft) -> bytes:
        """Only what a query keeps of them, and read once, since many results can follow one long message."""
        if id(draft) not in self._words:
            self._words[id(draft)] = Query(b"\n".join(map(Slot.read, draft.message.texts))).text
        return self._words[id(draft)]

    def _arguments_of(self, caller: Draft) -> dict[str | None, Slot]:
        if id(caller) not in self._arguments:
            slots = (slot for slot in caller.message.texts if slot.structured)
            self._arguments[id(caller)] = dict(zip((call.id for call in caller.message.calls), slots, strict=False))
        return self._arguments[id(caller)]


def _with(said: _Said, draft: Draft) -> _Said:
    message = draft.message
    key = (
        (draft.content_hash, draft.withheld, message.repairs)
        if draft.withheld or message.repairs
        else draft.content_hash
    )
    if message.results and any(result.id_slot for result in message.results):
        return said._replace(asides=(draft,), aside_key=key)
    return _Said((draft, *said.questions[:_MOST_EARLIER]), (), (key, *said.key[:_MOST_EARLIER]))


class _Blend(Query):
    """Several texts that are each scored alone, so that a long one does not drown a short one."""

    def __init__(self, text: bytes, parts: Sequence[tuple[float, bytes]]) -> None:
        """`text` is what may name a section or a definition. Each part has a weight."""
        super().__init__(text)
        self._parts = [(weight, Query(words)) for weight, words in parts if words]

    def scores(self, texts: Sequence[bytes], groups: NDArray[np.int64], check: Check) -> tuple[Scores, Scores]:
        totals = np.zeros(len(texts)), np.zeros(len(texts))
        for weight, query in self._parts:
            for total, own in zip(totals, query.scores(texts, groups, check), strict=True):
                # Raw scores grow with a query's length, and fully scaled ones make much of a chance match.
                total += weight * own / math.sqrt(own.max(initial=1.0))
        return totals
