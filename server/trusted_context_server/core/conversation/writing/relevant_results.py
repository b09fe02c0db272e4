"""Shortens tool results for `keep = "relevant"`: cuts long ones by what was asked, and clears old ones."""

import re
from collections.abc import Sequence
from itertools import accumulate, groupby, islice
from typing import NamedTuple

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.conversation.drafts import Draft, Text
from trusted_context_server.core.conversation.message import Slot, Speaker
from trusted_context_server.core.cutting.points import MARKER
from trusted_context_server.core.inspection.cleaning import cleaned
from trusted_context_server.core.inspection.fragment import Fragment, Origin
from trusted_context_server.core.inspection.inspect import NOTICE, Inspection, inspect
from trusted_context_server.core.inspection.passage import Edit, Passage
from trusted_context_server.core.model import Reason, paced
from trusted_context_server.core.relevance.excerpt import Cut, Excerpt, weigh
from trusted_context_server.core.relevance.query import Query

_CLEARED = MARKER + b" This old result was cleared."
# A placeholder; a date, less its time; a word with a digit, but no time or price; a code in capitals; a file's name.
_IDENTIFIER = re.compile(
    rb"\[[A-Z][A-Z0-9_]*_[0-9a-f]{12}\]|(?:(?<=\\[nrt])|(?<![\w.:\\-]))(?:\d{4}-\d\d-\d\d|(?!\d+[.:]\d)"
    rb"(?:#?(?=[A-Za-z_./-]{0,48}+\d)(?=[\w./-]{5})\w{1,48}+(?:[./-]\w{1,48}+){0,6}+"
    rb"|(?<!\[)[A-Z]{3,6}|[\w/-]{1,80}+\.[a-z]{2,4})(?!\w))"
)
_MOST_IDENTIFIERS, _READ_BYTES = 40, 1 << 16
_LARGEST_NOTICE = 0.5
"""Of the result. Clearing is not worth a break in the prompt cache otherwise."""


class Clearing(NamedTuple):
    """What would stand in for the results of one message."""

    draft: Draft
    notices: list[tuple[Text, Passage]]
    saving: int

    def apply(self, state: CallState) -> None:
        for text, notice in self.notices:
            text.replace(notice, state)
        self.draft.cut_for = Reason.CLEARED


def clearing_of(draft: Draft, state: CallState) -> Clearing:
    notices, saving = [], 0
    for text in paced(draft.result_texts, state.check):
        if text.inspection and text.inspection.quarantined:
            continue  # The model is still to be told why it is missing.
        notice = _notice(text, state)
        if (tokens := state.count(notice.data)) <= _LARGEST_NOTICE * text.allowed:
            notices.append((text, notice))
            saving += text.allowed - tokens
    return Clearing(draft, notices, saving)


def _notice(text: Text, state: CallState) -> Passage:
    """It is made from the redacted text, and inspected again."""
    data = text.passage.data
    firsts: dict[bytes, tuple[int, int]] = {}
    for match in _IDENTIFIER.finditer(data, 0, _READ_BYTES):
        firsts.setdefault(match[0], match.span())
    spans = [span for span in islice(firsts.values(), _MOST_IDENTIFIERS) if span[1] < _READ_BYTES]
    if not spans or not text.inspection:
        return Passage(_CLEARED)
    ends = [0, *(end for _, end in spans)]
    edits = [Edit(end, start, b" ") for end, (start, _) in zip(ends, spans, strict=False)]
    edits[0] = edits[0]._replace(text=_CLEARED + b" It held: ")
    notice = cleaned(text.passage.edited([*edits, Edit(ends[-1], len(data), b"")], state.check), state, wrapped=False)
    [screened] = inspect([[Fragment(notice.data[len(_CLEARED) :], Origin.RESULT, text.trust)]], state)
    return Passage(_CLEARED) if screened.quarantined else notice


class Asked(NamedTuple):
    """What the results of one message are cut by. It never changes, so a cut does not move afterwards."""

    question: bytes
    """Of the user's message before it."""
    arguments: dict[str | None, bytes]
    """Of each result's call."""

    def digest(self, state: CallState) -> tuple[str, ...]:
        return state.hash(self.question), *map(state.hash, self.arguments.values())


def asked_of(drafts: Sequence[Draft], kept: Sequence[int], state: CallState) -> dict[int, Asked]:
    """For each kept message with a result to cut. Before any draft is finished."""
    wanted = {index for index in kept if drafts[index].over_cap or drafts[index].cut_for is Reason.BUDGET}
    found: dict[int, Asked] = {}
    asked, arguments = list[Slot](), dict[str | None, Slot]()
    question: bytes | None = None
    for index, draft in enumerate(paced(drafts[: max(wanted, default=-1) + 1], state.check)):
        message = draft.message
        if index in wanted:
            # Only what a query keeps of it is carried on, since many results can follow one long message.
            question = Query(b"\n".join(map(Slot.read, asked))).text if question is None else question
            calls = {result.call_id: arguments.get(result.call_id) for result in message.results}
            found[index] = Asked(question, {id_: b"\n" + own.read() if own else b"" for id_, own in calls.items()})
        arguments.update(
            zip((call.id for call in message.calls), (slot for slot in message.texts if slot.structured), strict=False)
        )
        if message.speaker is Speaker.HUMAN and message.texts:
            asked, question = message.texts, None
    return found


def cut_results(draft: Draft, asked: Asked, state: CallState) -> None:
    for _, group in groupby(draft.result_texts, lambda text: id(text.inspection)):
        parts = list(group)
        inspection, result = parts[0].inspection, parts[0].result
        if not (inspection and result) or all(text.allowed >= text.tokens for text in parts):
            continue
        query = Query(asked.question + asked.arguments[result.call_id])
        starts = [0, *accumulate(len(fragment.data) + 1 for fragment in inspection.fragments)]
        for text in paced(parts, state.check):
            if text.allowed < text.tokens and (cut := _cut(text, inspection, query, state)):
                _apply(cut.shifted(starts[text.number]), draft, text, state)


def _cut(text: Text, inspection: Inspection, query: Query, state: CallState) -> Cut | None:
    """None leaves the text to the cut that keeps the head."""
    whole = inspection.traced(text.number)
    if whole.data != text.passage.data:  # It is a notice by now, or ends in a tag that the next part completes.
        return None
    room = len(whole.data) * text.allowed // text.tokens
    excerpt = Excerpt(inspection.fragments[text.number], whole, query, room, state)
    weigh([excerpt], query, state)
    return excerpt.cut(text.allowed * state.tokenizer.scale, lambda data: state.tokenizer.cost(data, state.check))


def _apply(cut: Cut, draft: Draft, text: Text, state: CallState) -> None:
    known = {match.rule_id for match in draft.matches}
    draft.matches += tuple(item for item in cut.matches() if cut.inspection.quarantined or item.rule_id not in known)
    draft.cut_for = draft.cut_for or Reason.SOURCE_CAP
    if cut.inspection.quarantined:
        draft.withheld = True
        text.replace(Passage(NOTICE.encode() if state.count(NOTICE.encode()) <= text.allowed else text.stub()), state)
    else:
        draft.kept += cut.kept
        text.replace(cut.passage, state)
