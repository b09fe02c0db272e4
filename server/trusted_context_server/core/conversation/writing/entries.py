"""The manifest's entry for each message."""

from collections import defaultdict
from collections.abc import Sequence

from trusted_context_server.core.conversation.drafts import Draft
from trusted_context_server.core.inspection.passage import redaction_counts
from trusted_context_server.core.model import Decision, MessageEntry, Reason, Ruling
from trusted_context_server.core.policy.profile import Profile
from trusted_context_server.core.quarantine.rulings import ruling_for
from trusted_context_server.core.selection.filling import included

REPAIRED_AWAY = Ruling(Decision.DROPPED, Reason.REPAIRED, "The provider would have rejected it.")
AS_INSTRUCTIONS = Ruling(Decision.INCLUDED, Reason.INSTRUCTIONS, "Its text is part of the instructions.")
_NO_REDACTIONS: dict[str, int] = {}


def entries(drafts: Sequence[Draft], rulings: Sequence[Ruling | None], profile: Profile) -> list[MessageEntry]:
    """One for each message as sent. `rulings` has None for each draft that is in the context as a message."""
    if all(draft.message.position == number and draft.message.spelling for number, draft in enumerate(drafts)):
        return [_whole_entry(draft, ruling, profile) for draft, ruling in zip(drafts, rulings, strict=True)]
    by_position: defaultdict[int, list[tuple[Draft, Ruling | None]]] = defaultdict(list)
    for draft, ruling in zip(drafts, rulings, strict=True):
        by_position[draft.message.position].append((draft, ruling))
    return [_entry(position, by_position[position], profile) for position in range(len(by_position))]


def _whole_entry(draft: Draft, ruling: Ruling | None, profile: Profile) -> MessageEntry:
    """What `_entry` gives for a message of one part, in a third of the time."""
    message, tokens = draft.message, 0 if ruling else draft.tokens
    return MessageEntry(
        message.position,
        message.role,
        draft.trust,
        ruling or _kept(draft, tokens, profile),
        draft.content_hash,
        draft.unscanned,
        draft.matches,
        tokens,
        redaction_counts(*[text.passage for text in draft.texts]) if draft.texts and not ruling else _NO_REDACTIONS,
        message.repairs and tuple(sorted(message.repairs)),
        () if ruling else draft.kept,
    )


def _entry(position: int, parts: list[tuple[Draft, Ruling | None]], profile: Profile) -> MessageEntry:
    """A message has several parts when repair split it, or added notices for it."""
    kept = [draft for draft, ruling in parts if ruling is None]
    own = [(draft, ruling) for draft, ruling in parts if draft.message.spelling]
    first, ruling = min(own, key=lambda part: (part[1] is not None, not part[0].withheld, not part[0].cut_for))
    tokens = sum([draft.tokens for draft in kept])
    return MessageEntry(
        position,
        first.message.role,
        max([draft.trust for draft, _ in parts]),
        ruling or _kept(first, tokens, profile),
        first.content_hash,
        any(draft.unscanned for draft, _ in own),
        tuple([match for draft, _ in own for match in draft.matches]),
        tokens,
        redaction_counts(*[text.passage for draft in kept for text in draft.texts]),
        tuple(sorted(first.message.repairs)),
        first.kept if ruling is None else (),
    )


def evicted(limit: int) -> Ruling:
    detail = f"Older history is evicted in blocks; history is held to {max(0, limit)} tokens."
    return Ruling(Decision.DROPPED, Reason.HISTORY_SHARE, detail)


def _kept(draft: Draft, tokens: int, profile: Profile) -> Ruling:
    if draft.withheld:
        return ruling_for(draft.matches, profile.quarantine)
    if not draft.cut_for:
        return included(tokens)
    if draft.cut_for is Reason.CLEARED:
        return Ruling(Decision.TRUNCATED, Reason.CLEARED, f"An old result, cleared to {tokens} tokens to make room.")
    if draft.cut_for is Reason.BUDGET:
        return Ruling(Decision.TRUNCATED, Reason.BUDGET, f"Cut to {tokens} tokens, which is what the budget left.")
    detail = f"Cut to {tokens} tokens; the cap for one result is {profile.cap_of('tool_result')} tokens."
    return Ruling(Decision.TRUNCATED, Reason.SOURCE_CAP, detail)
