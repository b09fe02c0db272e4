"""Lays out a context as a provider's request: tools, instructions, history, then sources and task."""

from collections.abc import Sequence
from itertools import pairwise
from typing import cast

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.conversation.definitions.costs import charge
from trusted_context_server.core.conversation.drafts import Draft
from trusted_context_server.core.conversation.message import Message
from trusted_context_server.core.conversation.parse import Transcript
from trusted_context_server.core.conversation.trust import new_drafts
from trusted_context_server.core.conversation.writing import anthropic, openai
from trusted_context_server.core.conversation.writing.budget import GAP_NOTICE, HistoryBudget
from trusted_context_server.core.conversation.writing.citations import Citations
from trusted_context_server.core.conversation.writing.entries import AS_INSTRUCTIONS, REPAIRED_AWAY, entries, evicted
from trusted_context_server.core.conversation.writing.layout import Layout
from trusted_context_server.core.conversation.writing.recall import Recall
from trusted_context_server.core.conversation.writing.relevant.questions import Questions
from trusted_context_server.core.conversation.writing.thinking import drop_all_thinking
from trusted_context_server.core.inspection.fragment import Origin
from trusted_context_server.core.layout.assemble import Assembly
from trusted_context_server.core.layout.head import Head, check_reserve, inspect_head
from trusted_context_server.core.layout.wrappers import SEPARATOR, instructions_section
from trusted_context_server.core.model import Conversation, Reason, Repair, Request, Trust
from trusted_context_server.core.selection.allocate import Allocator

_WRITERS = {
    "openai_chat": openai.write_chat,
    "openai_responses": openai.write_responses,
    "anthropic_messages": anthropic.write,
}
_STEADY_REPAIRS = {Repair.SURROGATE_REPLACED, Repair.EMPTY_DROPPED}
_UNSTEADY_CUTS = (Reason.BUDGET, Reason.CLEARED)


def assemble_conversation(
    head: Head, transcript: Transcript, request: Request, allocator: Allocator, state: CallState
) -> Assembly:
    tool_tokens = charge(transcript.catalog, state)
    drafts = new_drafts(transcript, request, state)
    conversation = cast(Conversation, request.conversation)
    is_anthropic = transcript.format.name == "anthropic_messages"
    citations = Citations(transcript.messages) if is_anthropic else None
    recall = Recall(transcript.format, Questions(drafts, request.query, state), state)
    recall.inspect(drafts)
    if state.spread:  # The task follows the history, so what was found there is removed from it too.
        head = inspect_head(head.instructions, request, state)
    overhead = state.profile.history.message_tokens
    opening, closing = (
        instructions_section(head.instructions),
        instructions_section(b"", head.task.data, head.task_trust),
    )
    opening_tokens, task_tokens = state.count(opening), state.count(closing)
    check_reserve(opening_tokens + task_tokens, state)
    prefix_tokens = tool_tokens + opening_tokens + (overhead if opening else 0)

    if is_anthropic and (closing or request.sources) and not conversation.context_digests:
        drop_all_thinking(drafts, state)  # An earlier closing message stood before each block, and is gone.
    budget = HistoryBudget(transcript, drafts, recall, allocator, prefix_tokens, task_tokens)
    kept, allocation = budget.fit()

    sections = [place.wrapper.around(place.body.data) for place in allocation.placements] + (
        [closing] if closing else []
    )
    renumbered = bool(citations and citations.renumber([transcript.messages[index] for index in kept], state.check))
    history, stranded = [drafts[index] for index in kept], _stranded(kept, transcript.leading)
    notices = [_gap_notice(history[max(0, place - 1)], budget.gap_tokens, transcript) for place in budget.gaps]
    for place, notice in reversed(list(zip(budget.gaps, notices, strict=True))):
        history.insert(place, notice)
    layout = Layout(
        tools=transcript.tools,
        instructions=opening.decode(),
        leading=[message.value for message in transcript.messages[: transcript.leading]],
        prefix_tokens=prefix_tokens,
        history=history,
        closing=[{"role": "user", "content": SEPARATOR.join(sections).decode()}] if sections else [],
        has_task=bool(closing),
        steady=_steady(drafts, kept, transcript.leading, has_query=bool(request.query)),
        stranded=stranded + len(notices),
        renumbered=renumbered,
        write=transcript.write,
    )
    written = _WRITERS[transcript.format.name](layout, conversation, state)
    arguments = ({"tools": layout.tools} if layout.tools else {}) | written.arguments
    emptied = {index for index in kept if not drafts[index].message.value}
    instruction_tokens = prefix_tokens - tool_tokens + task_tokens + (overhead if sections else 0)
    in_context, last = set(kept), transcript.exchanges[-1].stop if transcript.exchanges else transcript.leading
    gone = evicted(budget.history_limit)
    rulings = [
        *[AS_INSTRUCTIONS] * transcript.leading,
        *[
            REPAIRED_AWAY if index in emptied else None if index in in_context else gone
            for index in range(transcript.leading, last)
        ],
        *[REPAIRED_AWAY] * (len(drafts) - last),
    ]
    messages = entries([*drafts, *notices], [*rulings, *[None] * len(notices)], state.profile)
    history_tokens = sum([message.tokens for message in messages])
    return Assembly(
        context=transcript.write(arguments),
        token_count=instruction_tokens + tool_tokens + history_tokens + sum(p.tokens for p in allocation.placements),
        instruction_tokens=instruction_tokens,
        allocation=allocation,
        tool_tokens=tool_tokens,
        messages=tuple(messages),
        history=tuple((text.trust, text.passage) for index in kept for text in drafts[index].texts),
        digest=written.digest,
        head=head,
    )


def _gap_notice(neighbour: Draft, tokens: int, transcript: Transcript) -> Draft:
    """Its tokens count with its neighbour's entry."""
    transcript.format.read(message := Message({"role": "user", "content": GAP_NOTICE}, b"", neighbour.message.position))
    return Draft(message, Trust.TRUSTED, "", Origin.INSTRUCTIONS, Trust.TRUSTED, [], fixed_tokens=tokens)


def _steady(drafts: Sequence[Draft], kept: Sequence[int], leading: int, *, has_query: bool) -> int:
    """Redaction and quarantine are the same on every turn, so they are no change. Nor is the cap, without a query."""
    unsteady = (*_UNSTEADY_CUTS, Reason.SOURCE_CAP) if has_query else _UNSTEADY_CUTS
    repaired = (draft.message for draft in drafts if draft.message.repairs)
    dropped = (message.position for message in repaired if Repair.RESULT_DROPPED in message.repairs)
    first_dropped = min(dropped, default=len(drafts))
    for number, index in enumerate(kept):
        draft = drafts[index]
        if index != leading + number or draft.message.position > first_dropped:
            return number
        if draft.cut_for in unsteady or not _STEADY_REPAIRS.issuperset(draft.message.repairs):
            return number + 1
    return len(kept)


def _stranded(kept: Sequence[int], leading: int) -> int:
    pairs = enumerate(pairwise([leading - 1, *kept]), 1)
    return max((count for count, (before, index) in pairs if index != before + 1), default=0)
