"""One text that must be cut: its pieces in order of worth, and what is left when only some of them fit."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain, islice, pairwise, starmap, takewhile
from operator import eq
from typing import NamedTuple

import numpy as np

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.cutting.points import MARKER
from trusted_context_server.core.cutting.shorten import shorten
from trusted_context_server.core.inspection.cleaning import cleaned
from trusted_context_server.core.inspection.fragment import Fragment, Origin
from trusted_context_server.core.inspection.inspect import Inspection, inspect
from trusted_context_server.core.inspection.passage import Edit, Passage
from trusted_context_server.core.model import RuleMatch, Span, paced
from trusted_context_server.core.relevance.html_markup import markup_removals
from trusted_context_server.core.relevance.html_page import weigh_page
from trusted_context_server.core.relevance.json_pieces import json_pieces
from trusted_context_server.core.relevance.pieces import Setting, most_pieces
from trusted_context_server.core.relevance.query import Query, Scores, said_once
from trusted_context_server.core.relevance.reduction import reduced, without_byte_order_mark
from trusted_context_server.core.relevance.scopes import open_fence
from trusted_context_server.core.relevance.text_pieces import text_pieces
from trusted_context_server.core.scanning.escapes import string_content
from trusted_context_server.core.text import character_start

_JSON_STRING = re.compile(rb'"((?:[^"\\]++|\\.)*+)"')
_GROUP_WEIGHT, _NEIGHBOUR_WEIGHT = 0.6, 0.1
_BEST_MATCHES, _BEST_WEIGHT = 3, 3.0
_COUNTED_TOGETHER = 96
MOST_MISSES = 64
"""After so many pieces in a row that do not fit, the room counts as full."""


class Cut(NamedTuple):
    passage: Passage
    cost: int
    kept: tuple[Span, ...]
    """In the text as it was sent."""
    inspection: Inspection
    """Of the pieces as they now stand together, which is a new text."""

    def shifted(self, distance: int) -> "Cut":
        return self._replace(kept=tuple((start + distance, end + distance) for start, end in self.kept))

    def matches(self) -> tuple[RuleMatch, ...]:
        """Their offsets span all that was kept."""
        return tuple(match._replace(start=self.kept[0][0], end=self.kept[-1][1]) for match in self.inspection.matches())


class Excerpt:
    def __init__(
        self, fragment: Fragment, passage: Passage, query: Query, room: int, state: CallState, total: int = 0
    ) -> None:
        """`passage` is the whole fragment, cleaned and traced. `room` is about how many of its bytes will be kept.

        It is cut after redaction, so that no cut can part a value from the cue that gives it away.
        `total` is the size of all the texts that are weighed with it.
        """
        self._fragment, self._state, self._wrapped = fragment, state, fragment.origin is Origin.SOURCE
        self._whole = without_byte_order_mark(passage, state)
        self.passage, structure, self._pages = reduced(self._whole, state, wrapped=self._wrapped)
        self._is_json, self.is_reduced = bool(structure), bool(self._pages)
        """It has lost its markup already."""
        check, data, most = state.check, self.passage.data, most_pieces(len(self._whole.data), total)
        if structure:
            self.pieces = json_pieces(structure, self._pages, query, room, most, check)
        else:
            self.pieces = text_pieces(data, query, room, most, check)
            if self.is_reduced:
                weigh_page(data, self.pieces, room)
        self.worth = self.pieces.priors
        self._costs: dict[int, int] = {}
        self.gap = state.tokenizer.cost(b" %s " % MARKER, check)
        """What a marker costs."""

    def originals(self) -> list[bytes]:
        """Each piece as it was sent, so that a query can find a value that is redacted."""
        data, passage, check = self._fragment.data, self.passage, self._state.check
        texts, starts, ends = self.pieces.texts(passage.data), self.pieces.starts, self.pieces.ends
        offsets = np.array(passage.offsets, np.int64)
        redacted = (
            np.flatnonzero(offsets.searchsorted(starts) < offsets.searchsorted(ends)).tolist()
            if passage.offsets
            else []
        )
        sent = (passage.origins([edges[number] for number in redacted]) for edges in (starts, ends))
        for number, start, end in zip(paced(redacted, check), *sent, strict=True):
            texts[number] = data[start:end]
        if self._is_json and b"\\u" in data:
            texts = [string_content(text, check).data if b"\\u" in text else text for text in texts]
        for number in paced(redacted, check) if self.is_reduced else ():
            texts[number] = Passage(texts[number]).edited(markup_removals(texts[number]), check).data
        return texts

    @cached_property
    def order(self) -> list[int]:
        """The pieces, best first. Ask only once they are weighed."""
        return sorted(range(len(self.worth)), key=self.worth.__getitem__, reverse=True)

    def addition(self, number: int, chosen: set[int]) -> tuple[set[int], int]:
        """The pieces that choosing this one brings along, and about what they add to the cost."""
        needs, costs = self.pieces.needs, self._costs
        last = -1 if self.is_reduced else len(self.worth) - 1  # A page ends in a marker even if all its text stays.
        added, pending = {number}, list(needs[number])
        while pending:
            if (next_ := pending.pop()) not in chosen and next_ not in added:
                added.add(next_)
                pending += needs[next_]
        cost = 0
        for index in added:
            if index not in costs:
                self._count(index)
            # A piece opens one more gap, unless it touches a chosen one. Between two, it closes a gap.
            touching = (index == 0 or index - 1 in chosen or index - 1 in added) + (
                index + 1 in chosen or index == last
            )
            cost += costs[index] + (1 - touching) * self.gap
        return added, cost

    def _count(self, number: int) -> None:
        """An estimate counts many pieces in about the time of one, so it is given those that may be asked for next."""
        tokenizer, data, pieces, numbers = self._state.tokenizer, self.passage.data, self.pieces, {number}
        if tokenizer.additive:
            likely = list(islice(self._next_best, _COUNTED_TOGETHER))
            numbers.update(likely, *map(pieces.needs.__getitem__, likely))
        spans = ((pieces.starts[index], pieces.ends[index]) for index in numbers)
        # Each with the comma or space after it.
        texts = [data[start : end + data[end : end + 1].isascii()] for start, end in spans]
        self._costs.update(zip(numbers, tokenizer.cost_each(texts, self._state.check), strict=True))

    @cached_property
    def _next_best(self) -> Iterator[int]:
        return iter(self.order)

    def cut(self, allowance: int, measure: Callable[[bytes], int]) -> Cut | None:
        """None when nothing useful fits. `measure` gives a body's cost as rendered."""
        state, room, step = self._state, allowance - measure(b"") - self.gap, self._state.tokenizer.scale
        while any(map(self._has_content, chosen := self._chosen(room))):
            passage = self._closed(self.passage.edited(self._gaps(chosen), state.check))
            if (cost := measure(passage.data)) <= allowance:
                return self._inspected(passage, cost, self._kept(chosen))
            room -= max(cost - allowance, step)
            step *= 2
        return self._head(allowance, measure)

    def _head(self, allowance: int, measure: Callable[[bytes], int]) -> Cut | None:
        """For when no whole piece fits. It ends before a table's row, and never inside one."""
        whole, state = self.passage if self.passage.data.strip() else self._whole, self._state
        head = shorten(
            whole, allowance, lambda data: measure(self._closed(Passage(data)).data), state, wrapped=self._wrapped
        )
        if head is None:
            return None
        pairs = zip(head[0].data.rpartition(MARKER)[0], whole.data, strict=False)
        same = sum(takewhile(bool, starmap(eq, pairs)))
        end, cut = character_start(whole.data, same), head[0]
        if any(first < end < last for first, last in self.pieces.tables):
            end = self.pieces.starts[bisect_right(self.pieces.starts, end) - 1]
            if not end and self._wrapped:
                return None
            cut = whole.edited([Edit(end, len(whole.data), MARKER)], state.check)
        cut = self._closed(cut)
        if (cost := measure(cut.data)) > allowance:
            return None
        return self._inspected(cut, cost, ((0, whole.origins([end])[0]),))

    def _has_content(self, number: int) -> bool:
        pieces = self.pieces
        is_bracket = number in pieces.openers or number in pieces.closers
        return not (is_bracket or self.passage.data[pieces.starts[number] : pieces.ends[number]].isspace())

    def _closed(self, passage: Passage) -> Passage:
        """With no code fence left open, and cleaned as the new text that it is."""
        passage = passage.edited(self._fence_ends(passage.data), self._state.check)
        return cleaned(passage, self._state, wrapped=self._wrapped)

    def _fence_ends(self, data: bytes) -> Iterator[Edit]:
        check = self._state.check
        if not self._is_json:
            if marks := open_fence(data, check):
                yield Edit(len(data), len(data), b"\n" + marks)
        elif b"```" in data or b"~~~" in data:
            for string in _JSON_STRING.finditer(data):
                check()
                if MARKER in string[1] and (marks := open_fence(string_content(string[1], check).data, check)):
                    yield Edit(string.end(1), string.end(1), b"\\n" + marks)

    def _inspected(self, passage: Passage, cost: int, kept: tuple[Span, ...]) -> Cut:
        joined = self._fragment._replace(data=passage.data.replace(MARKER, b""))
        return Cut(passage, cost, kept, inspect([[joined]], self._state)[0])

    def _chosen(self, room: int) -> list[int]:
        chosen, misses, pieces = set[int](), 0, self.pieces
        for number in paced(self.order, self._state.check):
            if number in chosen or number in pieces.closers or (number in pieces.openers and not self.worth[number]):
                continue
            added, cost = self.addition(number, chosen)
            if cost <= room:
                chosen |= added
                room, misses = room - cost, 0
            # Among pieces of no worth, the head is kept without holes.
            elif (misses := misses + 1) > MOST_MISSES or not self.worth[number]:
                break
        return sorted(chosen)

    def _gaps(self, chosen: list[int]) -> Iterator[Edit]:
        data, pieces = self.passage.data, self.pieces
        # An object can have the marker for a key only once, and may have it from an earlier cut.
        marked = {
            pieces.needs[number][:1]
            for number in (chosen if self._is_json else ())
            if pieces.settings[number] is Setting.OBJECT
            and data.find(b'"%s"' % MARKER, pieces.starts[number], pieces.ends[number]) >= 0
        }
        for before, after in pairwise([-1, *paced(chosen, self._state.check), len(pieces)]):
            if after - before == 1:
                continue
            setting, start = pieces.settings[before + 1], pieces.ends[before] if before >= 0 else 0
            end = pieces.starts[after] if after < len(pieces) else len(data)
            if setting in (Setting.TEXT, Setting.STRING):
                line_feed = b"\n" if setting is Setting.TEXT else b"\\n"
                is_last = after == len(pieces) or after in pieces.closers
                joint = b"" if is_last else line_feed if data.endswith(line_feed, 0, end) else b" "
                yield Edit(start, end, MARKER + joint)
                continue
            members = [b""] * (before not in pieces.openers)
            if setting is Setting.ARRAY:
                members.append(b'"%s"' % MARKER)
            elif (parent := pieces.needs[before + 1][:1]) not in marked:
                marked.add(parent)
                members.append(b'"%s":true' % MARKER)
            yield Edit(start, end, b",".join(members + [b""] * (after not in pieces.closers)))
        if self.is_reduced and len(chosen) == len(pieces):
            yield Edit(end := max(self._pages.values()), end, MARKER)

    def _kept(self, chosen: list[int]) -> tuple[Span, ...]:
        members = set(chosen)
        starts = [self.pieces.starts[number] for number in chosen if number - 1 not in members]
        ends = [self.pieces.ends[number] for number in chosen if number + 1 not in members]
        return tuple(zip(self.passage.origins(starts), self.passage.origins(ends), strict=True))


def weigh(excerpts: Sequence[Excerpt], query: Query, state: CallState) -> None:
    """Adds to each piece's worth what the query's words give it. The texts are scored together, to compare."""
    sizes = [len(excerpt.pieces) for excerpt in excerpts]
    if not any(sizes):
        return
    firsts = list(accumulate((excerpt.pieces.next_group for excerpt in excerpts[:-1]), initial=0))
    groups = _joined(excerpt.pieces.groups for excerpt in excerpts).astype(np.int64) + np.repeat(firsts, sizes)
    texts = said_once([text for excerpt in excerpts for text in excerpt.originals()], state.check)
    own, of_group = query.scores(texts, groups, state.check)
    own, of_group = own / max(1.0, own.max()), of_group / max(1.0, of_group.max())
    scores = own + _GROUP_WEIGHT * of_group * (np.fromiter(map(bool, texts), np.bool_))
    scores[1:] += _NEIGHBOUR_WEIGHT * own[:-1]
    scores /= 1 + _GROUP_WEIGHT
    # On a page, the few best matches go before the opening of the article, even if they are in a short line.
    if any(on_page := [excerpt.is_reduced for excerpt in excerpts]):
        best = np.argsort(-scores, kind="stable")[:_BEST_MATCHES]
        scores[best[np.repeat(on_page, sizes)[best]]] *= _BEST_WEIGHT
    scores *= _joined(excerpt.pieces.weights for excerpt in excerpts)
    worth = (scores + _joined(excerpt.pieces.priors for excerpt in excerpts)).tolist()
    for excerpt, (first, last) in zip(excerpts, pairwise(accumulate(sizes, initial=0)), strict=True):
        excerpt.worth = worth[first:last]


def _joined(columns: Iterable[Sequence[float]]) -> Scores:
    return np.fromiter(chain.from_iterable(columns), np.float64)
