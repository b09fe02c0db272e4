"""Places sources in the context one by one, and keeps account of the room that is left."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache, partial
from typing import NamedTuple

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.cutting.shorten import shorten
from trusted_context_server.core.errors import RequiredSourceDoesNotFit, RequiredSourceExcluded
from trusted_context_server.core.inspection.cleaning import SHORT, escaped, read_ahead
from trusted_context_server.core.inspection.passage import Passage
from trusted_context_server.core.layout.wrappers import Wrapper, Wrappers, separator_cost
from trusted_context_server.core.model import Decision, Reason, RuleMatch, Ruling, Source, Span, Trust, paced
from trusted_context_server.core.selection.candidates import Candidate
from trusted_context_server.core.text import is_blank

_SHORTEST_DUPLICATE = 200
"""In characters. Two orders can both say "Refund approved"."""
_MOST_TOKENS_A_BYTE = 4
_BYTES_A_TOKEN, _BYTES_A_TOKEN_OF_PROSE, _USUAL_WRAPPER = 3, 4, 64
"""Guesses. They decide how much is read ahead, and never what is included."""
_MOST_AHEAD, _WAVE = 1 << 19, 128
"""The bytes and the sources that are read at a time. What is found in them is held until the next wave."""
BLANK = Ruling(Decision.DROPPED, Reason.BLANK, "Its content is blank.")
_SOURCE_CAP, _BUDGET = Reason.SOURCE_CAP, Reason.BUDGET  # An enum is slow to give a member.
LIMITS = {
    Reason.SOURCE_CAP: "the cap for one source is {} tokens",
    Reason.TRUST_SHARE: "its trust level's share had {} tokens left",
    Reason.BUDGET: "the budget had {} tokens left",
}


class Placement(NamedTuple):
    """A source in the context."""

    source: Source
    wrapper: Wrapper
    body: Passage
    tokens: int
    kept: tuple[Span, ...] = ()


@dataclass(slots=True)
class Allocation:
    spent: int
    """The cost of everything so far, with what came before the sources."""
    rulings: dict[str, Ruling] = field(default_factory=dict)
    placements: list[Placement] = field(default_factory=list)
    uncut: list[bytes] = field(default_factory=list)
    """The bodies that were cut, as they were before. A cut may fall inside a value that another source gives away."""
    matches: dict[str, tuple[RuleMatch, ...]] = field(default_factory=dict)
    """Of the sources in which a quarantine rule matches only once they are cut."""


class Filling:
    """One attempt to fill the budget."""

    def __init__(
        self, candidates: Sequence[Candidate], hashes: Mapping[str, str], state: CallState, budget: int, spent: int
    ) -> None:
        self.allocation = Allocation(spent)
        self._state, self._hashes, self._budget = state, hashes, budget
        self._tokenizer, self._check = self._state.tokenizer, self._state.check
        self._scale = self._tokenizer.scale
        self._wrappers = Wrappers(candidates, state)
        self._separator = separator_cost(self._tokenizer, self._check)
        self.smallest = self._tokenizer.cost(b'<source id="" kind="" trust="">\n</source>', self._check)
        self._shares = {
            Trust[level.upper()]: int(Fraction(str(caps.max_share)) * budget)
            for level, caps in self._state.profile.trust.items()
            if caps.max_share < 1
        }
        self._caps: dict[str, tuple[int, Reason]] = {}
        self._has_copies = len(set(self._hashes.values())) < len(self._hashes)
        # By content and document: for each trust level, its first copy in the context and the allowance that cut it.
        self._copies: dict[tuple[str, str], dict[Trust, tuple[Source, int | None]]] = {}
        self.ready: dict[str, tuple[Wrapper, Passage, int]] = {}
        """By id, the sections that were made and counted ahead."""

    def may_hold(self, candidates: Sequence[Candidate]) -> bool:
        """Whether all of them are likely to fit whole, by their size."""
        sizes = [len(item.source.content) * self._scale // _BYTES_A_TOKEN_OF_PROSE for item in candidates]
        return sum(sizes) <= self._left() and all(
            size <= self.allowance(item.source)[0]
            for size, item in zip(sizes, paced(candidates, self._check), strict=True)
        )

    def offer_all(self, ranked: Sequence[Candidate]) -> Allocation:
        for first in range(0, len(ranked), _WAVE):
            if first:
                self._state.read_ahead.clear()
            self.prepare(wave := ranked[first : first + _WAVE])
            for candidate in wave:
                self.allocation.rulings[candidate.source.id] = self.offer(candidate)
        return self.allocation

    def prepare(self, ranked: Sequence[Candidate], *, all_compete: bool = False) -> None:
        """Reads together the short sources that are likely to be read, which is quicker and changes no result."""
        state, likely = self._state, []
        room = _MOST_AHEAD if all_compete else min(_BYTES_A_TOKEN * self._left() // self._scale, _MOST_AHEAD)
        for candidate in paced(ranked, self._check):
            size = len(candidate.source.content)
            if (room := room - size - _USUAL_WRAPPER) < 0:
                break
            if size <= SHORT and candidate.source.id not in self.ready:
                likely.append(candidate)
        read_ahead([candidate.source.content for candidate in likely], state)
        if not self._tokenizer.additive or state.spread:
            return
        # A value that is found may spread, so a source that holds one waits until it has room.
        sections = {}
        for candidate in paced(likely, self._check):
            source = candidate.source
            if state.read_ahead.get(source.content) == () and (wrapper := self._wrappers.plain(source)):
                sections[source.id] = wrapper, escaped(Passage(source.content), state, wrapped=True, foreign=True)
        texts = [wrapper.around(body.data) for wrapper, body in sections.values()]
        for (id_, section), cost in zip(sections.items(), self._tokenizer.cost_each(texts, self._check), strict=True):
            self.ready[id_] = *section, self._separator + cost

    def place_required(self, candidates: Sequence[Candidate]) -> None:
        first_over = None
        for candidate in candidates:
            source, [body] = candidate.source, candidate.content.passages()
            if is_blank(body.data, self._check):
                raise RequiredSourceExcluded(source.id, BLANK)
            wrapper = self._wrappers.make(candidate)
            tokens = self.place(source, wrapper, body, self.measure(wrapper, body.data))
            detail = f"Required, and included whole in {tokens} tokens."
            self.allocation.rulings[source.id] = Ruling(Decision.INCLUDED, Reason.REQUIRED, detail)
            if self._left() < 0:
                first_over = first_over or source
        if first_over:
            raise RequiredSourceDoesNotFit(first_over.id, self._tokenizer.tokens(self.allocation.spent), self._budget)

    def offer(self, candidate: Candidate) -> Ruling:
        self._check()
        source = candidate.source
        if is_blank(source.content, self._check):
            return BLANK
        allowance, reason = self.allowance(source)
        copy, cut_to = self.copy_of(source) if self._has_copies else (None, None)
        if copy and cut_to is None:
            return duplicate_of(copy)
        if allowance < self.smallest:
            return dropped(reason, allowance // self._scale)
        if (ready := self.ready.get(source.id)) and ready[2] <= allowance:
            return included(self.place(source, *ready))
        if wrapper := self.wrapper_within(candidate, allowance):
            [body] = candidate.content.passages(allowance)
            if body.data is not source.content and is_blank(body.data, self._check):
                return BLANK
            if (cost := self.measure(wrapper, body.data, allowance)) <= allowance:
                return included(self.place(source, wrapper, body, cost))
            self.allocation.uncut.append(body.data)
            cut = shorten(body, allowance, partial(self.measure, wrapper), self._state, wrapped=True)
            if cut and copy and cut_to is not None and allowance <= cut_to:
                return duplicate_of(copy)  # All that it could add is there already.
            if cut:
                tokens = self.place(source, wrapper, *cut, cut_to=allowance)
                limit = LIMITS[reason].format(allowance // self._scale)
                return Ruling(Decision.TRUNCATED, reason, f"Cut to {tokens} tokens; {limit}.")
        return dropped(reason, allowance // self._scale)

    def room(self, trust: Trust) -> tuple[int, Reason]:
        left = self._left(), _BUDGET
        return (
            min(left, (max(0, self._shares[trust]) * self._scale, Reason.TRUST_SHARE))
            if trust in self._shares
            else left
        )

    def _left(self) -> int:
        return self._budget * self._scale - self.allocation.spent

    def allowance(self, source: Source) -> tuple[int, Reason]:
        """The least of its limits. Of equal ones, the reason that comes first in the enum is given."""
        if (cap := self._caps.get(source.kind)) is None:
            cap = self._caps[source.kind] = self._state.profile.cap_of(source.kind) * self._scale, _SOURCE_CAP
        room = self.room(source.trust)
        return room if room < cap else cap

    def wrapper_within(self, candidate: Candidate, allowance: int) -> Wrapper | None:
        """None when the wrapper alone is too large, so that the content need not be read."""
        if allowance < self.smallest:
            return None
        wrapper = self._wrappers.make(candidate)
        if allowance > _MOST_TOKENS_A_BYTE * (len(wrapper.opening) + 16) * self._scale:
            return wrapper
        return wrapper if self._tokenizer.cost(wrapper.opening + b"\n</source>", self._check) <= allowance else None

    def measure(self, wrapper: Wrapper, body: bytes, limit: int | None = None) -> int:
        return self._separator + self._tokenizer.cost(wrapper.around(body), self._check, limit)

    def place(
        self,
        source: Source,
        wrapper: Wrapper,
        body: Passage,
        cost: int,
        cut_to: int | None = None,
        kept: tuple[Span, ...] = (),
    ) -> int:
        # A source's tokens are what it adds to the rounded total, so the entries add up to the context's count.
        allocation, count = self.allocation, self._tokenizer.tokens
        tokens = count(allocation.spent + cost) - count(allocation.spent)
        allocation.spent += cost
        allocation.placements.append(Placement(source, wrapper, body, tokens, kept))
        if source.trust in self._shares:
            self._shares[source.trust] -= tokens
        if self._has_copies:
            copies = self._copies.setdefault((self._hashes[source.id], source.document_id), {})
            if source.trust not in copies or (cut_to is None and copies[source.trust][1] is not None):
                copies[source.trust] = source, cut_to
        return tokens

    def copy_of(self, source: Source) -> tuple[Source | None, int | None]:
        """A source at least as trusted whose equal content is in the context; a whole one if there is one."""
        copies = self._copies.get((self._hashes[source.id], source.document_id))
        if not copies or not self.may_be_duplicate(source):
            return None, None
        eligible = (copy for trust, copy in copies.items() if trust <= source.trust)
        return min(eligible, key=lambda copy: copy[1] is not None, default=(None, None))

    @staticmethod
    def may_be_duplicate(source: Source) -> bool:
        is_long = len(source.content[: 4 * _SHORTEST_DUPLICATE].decode(errors="ignore")) >= _SHORTEST_DUPLICATE
        return is_long and source.kind != "tool_result"


@lru_cache(1024)
def included(tokens: int) -> Ruling:
    return Ruling(Decision.INCLUDED, Reason.FITS, f"Included whole in {tokens} tokens.")


@lru_cache(64)
def dropped(reason: Reason, tokens: int) -> Ruling:
    return Ruling(Decision.DROPPED, reason, f"No useful part of it fits; {LIMITS[reason].format(max(0, tokens))}.")


def duplicate_of(copy: Source) -> Ruling:
    detail = "The same content is in the context already, from a source at least as trusted."
    return Ruling(Decision.DUPLICATE, Reason.SAME_CONTENT, detail, copy.id)
