"""Replaces an old result with a notice of the identifiers that it held, those nearest to what was asked first."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.conversation.drafts import Draft, Text, by_result, least_texts, removable
from trusted_context_server.core.conversation.writing.relevant.cuts import Parts
from trusted_context_server.core.conversation.writing.relevant.questions import Questions
from trusted_context_server.core.cutting.points import MARKER
from trusted_context_server.core.inspection.cleaning import cleaned
from trusted_context_server.core.inspection.fragment import Fragment, Origin
from trusted_context_server.core.inspection.inspect import inspect
from trusted_context_server.core.inspection.passage import Edit, Passage
from trusted_context_server.core.model import Reason, Span, paced

_CLEARED = MARKER + b" This old result was cleared."
# A placeholder; a date, less its time; a word with a digit, but no time or price; a code in capitals; a file's name.
_IDENTIFIER = re.compile(
    rb"\[[A-Z][A-Z0-9_]*_[0-9a-f]{12}\]|(?:(?<=\\[nrt])|(?<![\w.:\\-]))(?:\d{4}-\d\d-\d\d|(?!\d+[.:]\d)"
    rb"(?:#?(?=[A-Za-z_./-]{0,48}+\d)(?=[\w./-]{5})\w{1,48}+(?:[./-]\w{1,48}+){0,6}+"
    rb"|(?<!\[)[A-Z]{3,6}|[\w/-]{1,80}+\.[a-z]{2,4})(?!\w))"
)
_MOST_IDENTIFIERS, _READ_BYTES = 40, 1 << 16
_BUDGET_FOR_EACH = 50
"""Tokens for each identifier. A notice that does not fit takes its whole exchange with it."""
_PIECE_ROOM = 2048
"""In bytes: about as much as holds that many. A larger JSON value is ranked member by member."""
_LABEL_TOKENS = 24
"""A text this short, such as a title, stays if its block has to."""
_LARGEST_NOTICE = 0.5
"""Of the result. Clearing is not worth a break in the prompt cache otherwise."""


class Clearing(NamedTuple):
    """What would stand in for the results of one message."""

    draft: Draft
    notices: list[tuple[Text, Passage]]
    saving: int
    is_ranked: bool
    """Not all identifiers could be listed, so the notices depend on what was asked."""

    def apply(self, state: CallState) -> None:
        for text, notice in paced(self.notices, state.check):
            text.replace(notice, state)
        self.draft.cut_for = Reason.CLEARED


class _Stretch(NamedTuple):
    """Of the redacted text of one part of a result."""

    part: int
    passage: Passage
    start: int
    end: int


def most_identifiers(state: CallState) -> int:
    return min(_MOST_IDENTIFIERS, state.budget // _BUDGET_FOR_EACH)


def clearing_of(draft: Draft, questions: Questions, state: CallState) -> Clearing:
    notices, saving, is_ranked = [], 0, False
    for texts in paced(by_result(draft.result_texts), state.check):
        own = _notices(parts := Parts(draft, texts, questions, state, for_cut=False), state)
        is_ranked |= parts.is_ranked
        before = sum(text.allowed for text in texts)
        after = sum(state.count(notice.data) for notice in paced(list(own.values()), state.check))
        after += sum(text.allowed for number, text in enumerate(texts) if number not in own)
        if after <= _LARGEST_NOTICE * before:
            notices += [(texts[number], notice) for number, notice in own.items()]
            saving += before - after
    return Clearing(draft, notices, saving, is_ranked)


def _notices(parts: Parts, state: CallState) -> dict[int, Passage]:
    """For each part that changes. They are made from the redacted text, and inspected again.

    An identifier stays in its own part, so that the cache can tell of it by an offset.
    """
    texts, most = parts.texts, most_identifiers(state)
    stubs, goes = least_texts(texts, state), removable(texts, state)
    numbers = [n for n, text in enumerate(texts) if goes[n] or text.tokens > min(text.allowed, _LABEL_TOKENS)]
    if not numbers:
        return {}
    bare = {number: Passage(stubs[number] and MARKER) for number in numbers} | {numbers[0]: Passage(_CLEARED)}
    found = _identifiers((_Stretch(n, texts[n].passage, 0, len(texts[n].passage.data)) for n in numbers), state)
    is_cut = any(text.allowed < text.tokens for text in texts)
    if is_cut or len(found) > most or sum(len(texts[n].passage.data) for n in numbers) > _READ_BYTES:
        found = _identifiers(_best_first(parts, numbers), state)
    held: defaultdict[int, list[_Stretch]] = defaultdict(list)
    for identifier in found[:most]:
        held[identifier.part].append(identifier)
    notices = bare | ({numbers[0]: Passage(_CLEARED + b" It held: ")} if held else {})
    for number, own in held.items():
        opening = notices[number].data.removesuffix(b" ") + b" "
        notices[number] = _listed(own[0].passage, sorted((item.start, item.end) for item in own), opening, state)
    listed = b"".join(notice.data for notice in notices.values())[len(_CLEARED) :].replace(MARKER, b"")
    return (
        bare if held and inspect([[Fragment(listed, Origin.RESULT, texts[0].trust)]], state)[0].quarantined else notices
    )


def _best_first(parts: Parts, numbers: Sequence[int]) -> Iterator[_Stretch]:
    """In the order in which a cut keeps them."""
    for heat in parts.heats(numbers):
        excerpts = parts.excerpts(dict.fromkeys(heat, _PIECE_ROOM))
        pieces = ((-worth, n, piece) for n, excerpt in excerpts.items() for piece, worth in enumerate(excerpt.worth))
        for _, number, piece in sorted(pieces):
            excerpt = excerpts[number]
            yield _Stretch(number, excerpt.passage, excerpt.pieces.starts[piece], excerpt.pieces.ends[piece])


def _identifiers(stretches: Iterable[_Stretch], state: CallState) -> list[_Stretch]:
    """Where each is first met. It stops at one more than any notice takes."""
    firsts: dict[bytes, _Stretch] = {}
    left = _READ_BYTES
    for part, passage, start, end in stretches:
        state.check()
        end = min(end, start + left)
        for match in _IDENTIFIER.finditer(passage.data, start, end + 1):
            if match.end() <= end and match[0] not in firsts:
                firsts[match[0]] = _Stretch(part, passage, *match.span())
                if len(firsts) > _MOST_IDENTIFIERS:
                    return list(firsts.values())
        if (left := left - (end - start)) <= 0:
            break
    return list(firsts.values())


def _listed(passage: Passage, spans: Sequence[Span], opening: bytes, state: CallState) -> Passage:
    ends = [0, *(end for _, end in spans)]
    edits = [Edit(end, start, b" ") for end, (start, _) in zip(ends, spans, strict=False)]
    edits[0] = edits[0]._replace(text=opening)
    return cleaned(passage.edited([*edits, Edit(ends[-1], len(passage.data), b"")], state.check), state, wrapped=False)
