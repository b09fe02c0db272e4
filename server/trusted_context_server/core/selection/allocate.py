"""Gives each source its part of the budget, in rank order."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.model import Trust
from trusted_context_server.core.redaction.spreading import SOURCES, Place
from trusted_context_server.core.relevance.heats import HEAT
from trusted_context_server.core.relevance.query import Query
from trusted_context_server.core.selection.candidates import Candidate
from trusted_context_server.core.selection.filling import LIMITS, Allocation, Filling
from trusted_context_server.core.selection.peers import Peers


@dataclass(frozen=True, slots=True)
class Allocator:
    candidates: Sequence[Candidate]
    hashes: Mapping[str, str]
    """Of each source's content, by its id."""
    state: CallState
    query: Query | None = None
    """Set when cuts go by relevance."""

    def allocate(self, spent: int) -> Allocation:
        """`spent` is the cost of what the context holds besides sources."""
        # Sources are read only as they get room, so one may give a value that an earlier one holds without a cue.
        allocation = self._filled(spent)
        if self._echoes(allocation) and self._echoes(allocation := self._filled(spent)):
            # Each filling lets in other sources with other values. Reading them all puts an end to that.
            for candidate in self.candidates:
                for inspection in (candidate.content, candidate.id, candidate.kind):
                    inspection.passages()
            self.state.spread.settle(candidate.source.id for candidate in self.candidates)
            return self._filled(spent)
        return allocation

    def _echoes(self, allocation: Allocation) -> bool:
        """Lets the values of the sources that got room spread, and says whether any of them still shows one."""
        spread = self.state.spread
        is_new = spread.settle(placement.source.id for placement in allocation.placements)
        return is_new and any(spread.find(_texts_of(allocation), Place(SOURCES, Trust.UNTRUSTED, False)))

    def _filled(self, spent: int) -> Allocation:
        ranked = self._ranked(required=False)
        filling = self._begun(spent)
        if self.query is None:
            return filling.offer_all(ranked)
        # Where nothing is cut the two ways must agree to the last token, and the plain one is quicker.
        if filling.may_hold(ranked):
            if not _ran_short(allocation := filling.offer_all(ranked)):
                return allocation
            filling = self._begun(spent)
        groups = [list(peers) for _, peers in groupby(ranked, lambda candidate: self._rank(candidate)[:2])]
        filling.prepare([peers[0] for peers in groups if len(peers) == 1])
        for peers in groups:
            Peers(filling, self.hashes, self.query, self.state).share(peers)
        if _ran_short(filling.allocation) or all(len(peers) <= HEAT for peers in groups):
            return filling.allocation
        return self._begun(spent).offer_all(
            ranked
        )  # All fitted after all, and heats round their tokens in another order.

    def _begun(self, spent: int) -> Filling:
        filling = Filling(self.candidates, self.hashes, self.state, self.state.budget, spent)
        filling.place_required(self._ranked(required=True))
        return filling

    def required_tokens(self) -> int:
        if not (required := self._ranked(required=True)):
            return 0
        filling = Filling(self.candidates, self.hashes, self.state, sys.maxsize, 0)
        filling.place_required(required)
        return self.state.tokenizer.tokens(filling.allocation.spent)

    def _ranked(self, *, required: bool) -> list[Candidate]:
        return sorted([item for item in self.candidates if item.source.required is required], key=self._rank)

    def _rank(self, candidate: Candidate) -> tuple[int, Trust, str]:
        source = candidate.source
        return -min(source.priority, self.state.profile.max_priorities[source.trust]), source.trust, source.id


def _ran_short(allocation: Allocation) -> bool:
    return bool(allocation.uncut) or any(ruling.reason in LIMITS for ruling in allocation.rulings.values())


def _texts_of(allocation: Allocation) -> bytes:
    placed = [text.data for _, wrapper, body, *_ in allocation.placements for text in (wrapper.id, wrapper.kind, body)]
    return b"\n".join(placed + allocation.uncut)
