"""Takes the texts of messages through inspection, and holds each tool result to its cap."""

from collections.abc import Sequence
from itertools import islice

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.conversation.counting import uninspected
from trusted_context_server.core.conversation.drafts import Draft, Text, share_out
from trusted_context_server.core.conversation.formats.base import Format
from trusted_context_server.core.conversation.message import Slot
from trusted_context_server.core.cutting.points import MARKER
from trusted_context_server.core.inspection.fragment import Fragment, Origin
from trusted_context_server.core.inspection.inspect import NOTICE, Inspection, inspect
from trusted_context_server.core.inspection.passage import Passage
from trusted_context_server.core.model import Reason, Trust

_EMPTIED = Passage(b"[REMOVED]")
"""Providers refuse an empty text."""


def screened(drafts: Sequence[Draft], state: CallState) -> list[list[Inspection]]:
    """For each draft, the inspection of its own texts and of each of its results."""
    texts = []
    for draft in drafts:
        texts.append(fragments_of(draft.message.texts, draft.origin, draft.own_trust, draft.message.position))
        for result, trust in zip(draft.message.results, draft.result_trusts, strict=True):
            texts.append(fragments_of(result.texts, Origin.RESULT, trust, draft.message.position))
    inspections = iter(inspect(texts, state) if texts else ())
    return [list(islice(inspections, 1 + len(draft.message.results))) for draft in drafts]


def fill_in(draft: Draft, inspections: Sequence[Inspection], format_: Format, state: CallState) -> None:
    """Gives a draft its texts, matches and counts."""
    cap = state.profile.cap_of("tool_result")
    # A cut by relevance may keep any part of a result, so all of it is read.
    allowance = None if state.keeps_relevant else cap * state.tokenizer.scale
    (draft.fixed_tokens, draft.unscanned), draft.recalled = uninspected(draft.message, state), False
    draft.recalled_tokens = draft.recalled_slack = 0
    words, *of_results = inspections
    for inspection in of_results if words.fragments else ():
        if not inspection.quarantined:  # The message's own words follow its results, and may echo them.
            inspection.passages(allowance)
    matches = [*draft.matches, *words.matches()]
    texts, result_texts = _texts(draft, draft.message.texts, words, None, state), []
    too_many_parts = False
    for result, inspection in zip(draft.message.results, of_results, strict=True):
        slots = [result.whole] if inspection.quarantined and result.whole else result.texts
        matches += inspection.matches()
        own = _texts(draft, slots, inspection, allowance, state)
        texts += own
        if not inspection.quarantined:
            for text in own:
                text.inspection, text.result = inspection, result
            result_texts += own
            share_out(own, cap, state)
            too_many_parts |= sum(text.allowed for text in own) > cap
    draft.texts, draft.result_texts, draft.matches = texts, result_texts, tuple(matches)
    draft.over_cap = any(text.allowed < text.tokens for text in draft.result_texts)
    if too_many_parts:
        flatten(draft, Reason.SOURCE_CAP, format_, state)


def flatten(draft: Draft, reason: Reason, format_: Format, state: CallState) -> None:
    """For results with too many parts to keep a stub for each: their texts become one, and the rest is lost."""
    message = draft.message
    in_parts = [(item, item.whole) for item in message.results if item.whole and isinstance(item.whole.value, list)]
    for result, whole in in_parts:
        lost = [MARKER] if len(result.texts) < len(whole.value) else []
        whole.holder[whole.key] = b"\n".join([*map(Slot.read, result.texts), *lost]).decode()
    if in_parts:
        message.forget_reading()
        format_.read(message)
        draft.cut_for = reason
        fill_in(draft, screened([draft], state)[0], format_, state)
        draft.matches = tuple(dict.fromkeys(draft.matches))


def fragments_of(slots: Sequence[Slot], origin: Origin, trust: Trust, position: int) -> list[Fragment]:
    return [
        Fragment(slot.read(), Origin.ARGUMENTS if slot.structured else origin, trust, position, "", slot.names_a_tool)
        for slot in slots
    ]


def _texts(
    draft: Draft, slots: Sequence[Slot], inspection: Inspection, allowance: int | None, state: CallState
) -> list[Text]:
    if inspection.quarantined:
        draft.withheld = True
        for slot in slots:
            slot.write(NOTICE.encode())
        originals = [NOTICE.encode()] * len(slots)
        passages = list(map(Passage, originals))
    else:
        originals, passages = [fragment.data for fragment in inspection.fragments], inspection.passages(allowance)
    texts = []
    for slot, original, passage in zip(slots, originals, passages, strict=True):
        passage = _EMPTIED if original and not passage.data else passage
        tokens = state.count(passage.data)
        texts.append(Text(slot, inspection.fragments[0].trust, passage, tokens, passage.data is not original, tokens))
    return texts
