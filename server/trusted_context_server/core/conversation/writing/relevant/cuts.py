"""Cuts a tool result to what was asked. The texts of a result in several parts share its room by relevance."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import accumulate
from typing import cast

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.conversation.drafts import Draft, Text, by_result, least_texts, least_tokens, removable
from trusted_context_server.core.conversation.message import ToolResult
from trusted_context_server.core.conversation.writing.relevant.questions import Questions
from trusted_context_server.core.cutting.points import MARKER
from trusted_context_server.core.inspection.cleaning import escaped_across
from trusted_context_server.core.inspection.inspect import NOTICE, Inspection, inspect
from trusted_context_server.core.inspection.passage import Passage
from trusted_context_server.core.model import Reason, Span, paced
from trusted_context_server.core.relevance.excerpt import Cut, Excerpt, weigh
from trusted_context_server.core.relevance.heats import heats
from trusted_context_server.core.relevance.query import Query
from trusted_context_server.core.relevance.sharing import Share, divide


class Parts:
    """The texts of one result, to be ranked by what was asked."""

    def __init__(
        self, draft: Draft, texts: Sequence[Text], questions: Questions, state: CallState, *, for_cut: bool
    ) -> None:
        self.texts, self.inspection, self._state = texts, cast(Inspection, texts[0].inspection), state
        self._ask = partial(questions.of, draft, cast(ToolResult, texts[0].result), for_cut=for_cut)
        self.is_ranked = False

    @cached_property
    def _query(self) -> Query:
        self.is_ranked = True
        return self._ask()

    def heats(self, numbers: Sequence[int]) -> Iterator[list[int]]:
        """These parts, a few at a time and the likeliest first."""
        sent = [self.inspection.fragments[number].data for number in numbers]
        return ([numbers[place] for place in heat] for heat in heats(sent, self._query, self._state.check))

    def excerpts(self, rooms: Mapping[int, int]) -> dict[int, Excerpt]:
        """Weighed together. `rooms` has about how many bytes will be kept of each."""
        state, fragments = self._state, self.inspection.fragments
        total = sum(len(fragments[number].data) for number in rooms) if len(rooms) > 1 else 0
        excerpts = {
            number: Excerpt(fragments[number], self.inspection.traced(number), self._query, rooms[number], state, total)
            for number in paced(list(rooms), state.check)
        }
        weigh(list(excerpts.values()), self._query, state)
        return excerpts


def cut_results(draft: Draft, questions: Questions, state: CallState) -> None:
    for texts in paced(by_result(draft.result_texts), state.check):
        if any(text.allowed < text.tokens for text in texts):
            choice = _Choice(Parts(draft, texts, questions, state, for_cut=True), state)
            choice.fill()
            _apply(choice, draft, state)


class _Choice:
    """The parts of a result that stay, whole or cut, within the tokens that all its parts are allowed."""

    def __init__(self, parts: Parts, state: CallState) -> None:
        self.parts, self._texts, self._state = parts, parts.texts, state
        self.room = sum(text.allowed for text in parts.texts)
        self.cuts: dict[int, Cut | None] = {}
        """Of each part that stays. None for one that is whole."""
        self._least, self._marker = least_tokens(parts.texts, state), state.count(MARKER)
        self._left = self.room - sum(self._least)
        self._removable = removable(parts.texts, state)

    def fill(self) -> None:
        texts, waiting = self._texts, []
        for number, text in enumerate(texts):
            if not self._removable[number] and text.tokens <= self._least[number]:
                self.cuts[number] = None
            else:
                waiting.append(number)
        for heat in self.parts.heats(waiting):
            if sum(texts[number].tokens + self._marker for number in heat) > self._left:
                self._share(heat)
                break
            for number in paced(heat, self._state.check):
                self._keep(number, None)

    def passages(self) -> list[Passage]:
        """One for each part. A part that stays may now end in a tag that the next one completes."""
        passages = []
        for number, text in enumerate(paced(self._texts, self._state.check)):
            if number in self.cuts:
                passages.append(cut.passage if (cut := self.cuts[number]) else text.passage)
            elif self._removable[number]:
                passages.append(Passage(b"" if self._goes(number - 1) else MARKER))
            else:
                passages.append(Passage(text.stub()))
        return escaped_across(passages, self._state, foreign=True) if len(passages) > 1 else passages

    def _share(self, heat: Sequence[int]) -> None:
        """Short parts, such as a title or a count, stay whole. The others compete piece by piece."""
        state, texts, scale = self._state, self._texts, self._state.tokenizer.scale
        short = self._left // (2 * len(heat)) - self._marker
        for number in heat:
            if texts[number].tokens <= short:
                self._keep(number, None)
        if not (rest := [number for number in heat if number not in self.cuts]):
            return
        most = {number: max(0, self._left - self._overhead(number)) for number in rest}
        excerpts = self.parts.excerpts({n: len(texts[n].passage.data) * most[n] // texts[n].tokens for n in rest})
        shares = [Share(excerpts[n], excerpts[n].gap + self._marker * scale, self._left * scale) for n in rest]
        granted = {
            n: cost // scale for n, cost in zip(rest, divide(shares, self._left * scale, state.check), strict=True)
        }
        promised = sum(granted.values())
        # What one part leaves goes to the next. Where no whole piece fits, the head of the first may.
        for number in paced([n for n in rest if granted[n]] or rest[:1], state.check):
            promised -= granted[number]
            allowance = self._left - promised - self._overhead(number)
            if texts[number].tokens <= allowance:
                self._keep(number, None)
            elif cut := excerpts[number].cut(allowance * scale, lambda data: state.tokenizer.cost(data, state.check)):
                self._keep(number, cut)

    def _keep(self, number: int, cut: Cut | None) -> None:
        self._left -= self._overhead(number) + (
            self._state.count(cut.passage.data) if cut else self._texts[number].tokens
        )
        self.cuts[number] = cut

    def _overhead(self, number: int) -> int:
        """Keeping a part saves its stub. In a run of parts that go, it splits the run, shortens it or ends it."""
        if not self._removable[number]:
            return -self._least[number]
        return self._marker * (self._goes(number - 1) + self._goes(number + 1) - 1)

    def _goes(self, number: int) -> bool:
        return 0 <= number < len(self._texts) and self._removable[number] and number not in self.cuts


def _apply(choice: _Choice, draft: Draft, state: CallState) -> None:
    texts, passages = choice.parts.texts, choice.passages()
    draft.cut_for = draft.cut_for or Reason.SOURCE_CAP
    kept, screenings = _kept(choice), [cut.inspection for cut in choice.cuts.values() if cut]
    if len(texts) > 1 and kept:  # What stands side by side now is a new text.
        fragments = zip(choice.parts.inspection.fragments, passages, strict=True)
        joined = [own._replace(data=data) for own, new in fragments if (data := new.data.replace(MARKER, b""))]
        screenings += inspect([joined], state)
    is_withheld = any(screening.quarantined for screening in screenings)
    known = set() if is_withheld else {match.rule_id for match in draft.matches}
    matches = (match for screening in screenings for match in screening.matches() if match.rule_id not in known)
    draft.matches += tuple(dict.fromkeys(match._replace(start=kept[0][0], end=kept[-1][1]) for match in matches))
    draft.withheld |= is_withheld
    if is_withheld or sum(state.count(passage.data) for passage in paced(passages, state.check)) > choice.room:
        passages, kept = _emptied(choice, NOTICE.encode() if is_withheld else b"", state), []
    draft.kept += tuple(kept)
    for text, passage in zip(paced(texts, state.check), passages, strict=True):
        if passage is text.passage:
            text.allowed = text.tokens
        else:
            text.replace(passage, state)


def _emptied(choice: _Choice, notice: bytes, state: CallState) -> list[Passage]:
    """Nothing but stubs, or a dash where that is shorter; and the notice in place of the first, if it fits."""
    texts, least = choice.parts.texts, least_tokens(choice.parts.texts, state)
    passages = [
        Passage(stub if state.count(stub) <= text.tokens else b"-") if text.tokens else text.passage
        for text, stub in zip(paced(texts, state.check), least_texts(texts, state), strict=True)
    ]
    if notice and state.count(notice) + sum(least[1:]) <= choice.room:
        passages[0] = Passage(notice)
    return passages


def _kept(choice: _Choice) -> list[Span]:
    """In the texts as they were sent, joined by line feeds."""
    starts = [0, *accumulate(len(fragment.data) + 1 for fragment in choice.parts.inspection.fragments)]
    spans: list[Span] = []
    for number, cut in sorted(choice.cuts.items()):
        first = starts[number]
        for start, end in cut.shifted(first).kept if cut else [(first, starts[number + 1] - 1)]:
            if spans and start == first == spans[-1][1] + 1:
                start = spans.pop()[0]
            spans += [(start, end)] * (bool(cut) or start < end)
    return spans
