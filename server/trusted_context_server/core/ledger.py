"""Keeps account of the sources: which are still in the running, and why each of the others is not."""

from collections.abc import Mapping, Sequence

from trusted_context_server.core.allocate import Allocation
from trusted_context_server.core.errors import RequiredSourceExcluded
from trusted_context_server.core.model import Check, Decision, Entry, RuleMatch, Ruling, Source
from trusted_context_server.core.passage import redaction_counts
from trusted_context_server.core.policy import Profile


class Ledger:
    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sorted(sources)  # By id, which is unique.
        self._rulings: dict[str, Ruling] = {}
        self.live = self._sources

    def exclude(self, rulings: Mapping[str, Ruling]) -> None:
        if rulings:
            self._rulings.update(rulings)
            self.live = [source for source in self.live if source.id not in rulings]

    def insist_on_required(self) -> None:
        for source in self._sources:
            if source.required and source.id in self._rulings:
                raise RequiredSourceExcluded(source.id, self._rulings[source.id])

    def entries(
        self,
        allocation: Allocation,
        matches: Mapping[str, tuple[RuleMatch, ...]],
        hashes: Mapping[str, str],
        profile: Profile,
        check: Check,
    ) -> tuple[Entry, ...]:
        rulings = self._rulings | allocation.rulings
        placements = {place.source.id: place for place in allocation.placements}
        entries, caps = [], profile.max_priorities
        for source in self._sources:
            check()
            ruling = rulings[source.id]
            # Another tenant's content leaves no trace, not even its size.
            digest, size = ("", 0) if ruling.decision is Decision.DENIED else (hashes[source.id], len(source.content))
            priority, found = min(source.priority, caps[source.trust]), matches.get(source.id, ())
            if place := placements.get(source.id):
                shown = place.wrapper.id.data.decode()
                redactions = redaction_counts(place.body, place.wrapper.id, place.wrapper.kind)
                rendered_id = "" if shown == source.id else shown
                entries.append(
                    Entry(source, ruling, priority, digest, size, found, place.tokens, redactions, rendered_id)
                )
            else:
                entries.append(Entry(source, ruling, priority, digest, size, found))
        return tuple(entries)
