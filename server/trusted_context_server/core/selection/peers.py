"""Places sources of equal priority and trust. If they do not all fit, their pieces compete for the room."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.inspection.cleaning import visible
from trusted_context_server.core.inspection.passage import Passage
from trusted_context_server.core.layout.wrappers import Wrapper
from trusted_context_server.core.model import Decision, Reason, Ruling, paced
from trusted_context_server.core.quarantine.rulings import ruling_for
from trusted_context_server.core.relevance.excerpt import Excerpt, weigh
from trusted_context_server.core.relevance.heats import heats
from trusted_context_server.core.relevance.query import Query
from trusted_context_server.core.relevance.sharing import Share, divide
from trusted_context_server.core.selection.candidates import Candidate
from trusted_context_server.core.selection.filling import BLANK, LIMITS, Filling, dropped, duplicate_of, included
from trusted_context_server.core.text import is_blank

_LITTLE = 0.1
"""Of the room."""


class _Entrant(NamedTuple):
    candidate: Candidate
    wrapper: Wrapper
    body: Passage
    cost: int
    cap: int


class Peers:
    def __init__(self, filling: Filling, hashes: Mapping[str, str], query: Query, state: CallState) -> None:
        self._filling, self._hashes, self._query, self._state = filling, hashes, query, state
        self._check, self._tokenizer, self._scale = state.check, state.tokenizer, state.tokenizer.scale

    def share(self, peers: Sequence[Candidate]) -> None:
        """Many are served in heats, the likeliest first, until one has had to share and has left little."""
        filling, trust = self._filling, peers[0].source.trust
        allocation, room = filling.allocation, filling.room(trust)[0]
        first = len(allocation.placements)
        contents = [candidate.source.content for candidate in peers]
        for heat in heats(contents, self._query, self._check) if room >= filling.smallest else ():
            if not self._serve([peers[number] for number in heat]) and filling.room(trust)[0] < _LITTLE * room:
                break
        allocation.placements[first:] = sorted(allocation.placements[first:], key=lambda placed: placed.source.id)
        for candidate in paced(peers, self._check):
            if candidate.source.id not in allocation.rulings:
                allocation.rulings[candidate.source.id] = self._left_out(candidate, *filling.room(trust))

    def _serve(self, peers: Sequence[Candidate]) -> bool:
        """Says whether each had all that its cap allows."""
        rulings, (room, reason) = self._filling.allocation.rulings, self._filling.room(peers[0].source.trust)
        if len(peers) > 1:
            self._filling.prepare(peers, all_compete=True)
        entrants = list(self._entrants(peers, room))
        if all_fit := sum(min(entrant.cost, entrant.cap) for entrant in entrants) <= room:
            parts = [min(entrant.cost, entrant.cap) for entrant in entrants]
            excerpts = self._excerpts([entrant for entrant in entrants if entrant.cost > entrant.cap], room)
        else:
            excerpts = self._excerpts(entrants, room)
            shares = []
            for candidate, wrapper, _, _, cap in paced(entrants, self._check):
                excerpt = excerpts[candidate.source.id]
                shares.append(Share(excerpt, self._filling.measure(wrapper, b"") + excerpt.gap, cap))
            parts = divide(shares, room, self._check)
        if entrants and not any(parts):  # No whole piece fits, but the head of the first may.
            parts[0] = room
        spare = room - sum(parts)
        for entrant, part in zip(paced(entrants, self._check), parts, strict=True):
            spent, source = self._filling.allocation.spent, entrant.candidate.source
            # What one source leaves goes to the next that has a part, or to the last.
            allowance = min(part + spare if part or entrant is entrants[-1] else 0, self._filling.allowance(source)[0])
            limit = (entrant.cap, Reason.SOURCE_CAP) if entrant.cap <= min(room, entrant.cost - 1) else (room, reason)
            rulings[source.id] = self._enter(entrant, excerpts.get(source.id), allowance, *limit)
            spare += part - (self._filling.allocation.spent - spent)
        return all_fit

    def _entrants(self, peers: Sequence[Candidate], room: int) -> Iterator[_Entrant]:
        """A copy competes only if it may have more room than the one before it, which was cut."""
        reaches: dict[tuple[str, str], int] = {}
        for candidate in paced(peers, self._check):
            source = candidate.source
            identity, most = (self._hashes[source.id], source.document_id), self._filling.allowance(source)[0]
            copy, cut_to = self._filling.copy_of(source)
            if copy and (cut_to is None or most <= cut_to):
                continue
            if identity in reaches and most <= reaches[identity] and self._filling.may_be_duplicate(source):
                continue
            if entrant := self._entrant(candidate, room):
                reaches[identity] = max(reaches.get(identity, 0), room if entrant.cost <= most else most)
                yield entrant

    def _entrant(self, candidate: Candidate, room: int) -> _Entrant | None:
        cap = self._state.profile.cap_of(candidate.source.kind) * self._scale
        if is_blank(candidate.source.content, self._check) or not (
            wrapper := self._filling.wrapper_within(candidate, min(room, cap))
        ):
            return None
        if (ready := self._filling.ready.get(candidate.source.id)) and ready[1].data is candidate.source.content:
            return _Entrant(candidate, wrapper, candidate.content.fragments[0].passage(traced=True), ready[2], cap)
        body = candidate.content.traced()
        return (
            None
            if is_blank(body.data, self._check)
            else _Entrant(candidate, wrapper, body, self._filling.measure(wrapper, body.data), cap)
        )

    def _excerpts(self, entrants: Sequence[_Entrant], room: int) -> dict[str, Excerpt]:
        excerpts, total = {}, sum(len(body.data) for _, _, body, _, _ in entrants)
        for candidate, _, body, cost, cap in paced(entrants, self._check):
            size = len(body.data) * min(room, cap) // cost
            excerpts[candidate.source.id] = Excerpt(
                candidate.content.fragments[0], body, self._query, size, self._state, total
            )
        weigh(list(excerpts.values()), self._query, self._state)
        return excerpts

    def _enter(self, entrant: _Entrant, excerpt: Excerpt | None, allowance: int, limit: int, reason: Reason) -> Ruling:
        source, (_, wrapper, body, cost, _) = entrant.candidate.source, entrant
        if cost <= allowance:
            return included(self._filling.place(source, wrapper, body, cost))
        if allowance > 0:
            self._filling.allocation.uncut.append(body.data)
        if allowance > 0 and not excerpt:  # It seemed to fit, but a share is rounded with each source.
            excerpt = self._excerpts([entrant], allowance)[source.id]
        if not (cut := excerpt and allowance > 0 and excerpt.cut(allowance, partial(self._filling.measure, wrapper))):
            return dropped(reason, limit // self._scale)
        known = {rule_id for rule_id, *_ in entrant.candidate.content.alarms}
        if matches := tuple(match for match in cut.matches() if match.rule_id not in known):
            self._filling.allocation.matches[source.id] = matches
            if cut.inspection.quarantined:
                return ruling_for(matches, self._state.profile.quarantine)
        tokens = self._filling.place(source, wrapper, cut.passage, cut.cost, limit, cut.kept)
        detail = f"Cut to {tokens} tokens by relevance; {LIMITS[reason].format(limit // self._scale)}."
        return Ruling(Decision.TRUNCATED, reason, detail)

    def _left_out(self, candidate: Candidate, room: int, reason: Reason) -> Ruling:
        source = candidate.source
        if copy := self._filling.copy_of(source)[0]:
            return duplicate_of(copy)
        if is_blank(source.content, self._check) or (
            room > 0 and is_blank(visible(Passage(source.content), self._state).data, self._check)
        ):
            return BLANK
        cap = self._state.profile.cap_of(source.kind)
        return dropped(*(Reason.SOURCE_CAP, cap) if cap * self._scale <= room else (reason, room // self._scale))
