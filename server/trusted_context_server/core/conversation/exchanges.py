"""Pairs tool calls with their results, and groups the messages that must stay or go together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from trusted_context_server.core.conversation.formats.base import Pairing
from trusted_context_server.core.conversation.message import Call, Message, Misshapen, Speaker, damaged
from trusted_context_server.core.model import Check, paced

_NO_CALL = (
    "has a tool result with no call before it, or a second one for a call; "
    "set conversation.continued if the provider holds the call"
)


@dataclass(slots=True)
class Exchange:
    """A message by itself, or one output of the model (reasoning, text, calls) with all the results of its calls."""

    start: int
    stop: int
    """The indexes of its messages, as in a slice."""
    speaker: Speaker
    """Of its first message."""
    has_human: bool


def pair(messages: Sequence[Message], first: int, pairing: Pairing, check: Check, *, continued: bool) -> list[Exchange]:
    """Also writes into each result the name of its tool. With `continued`, a result need not have its call here."""
    open_calls: dict[str, tuple[int, Call]] = {}
    waiting, reference = 0, None
    reach = list(range(len(messages)))
    human, model, follows_model = Speaker.HUMAN, Speaker.MODEL, False

    def unanswered() -> Misshapen:
        index = next(index for index, call in open_calls.values() if call.needs_result)
        return damaged(f"[{index}]", "has a tool call whose result does not follow it")

    for index in paced(range(first, len(messages)), check):
        message = messages[index]
        if waiting and pairing is not Pairing.LATER and not message.results:
            raise unanswered()
        for result in message.results:
            if result.call_id in open_calls:
                caller, call = open_calls.pop(result.call_id)
                waiting -= call.needs_result
                reach[caller] = index
                result.tool = call.name
                if result.running:
                    open_calls[call.id] = caller, replace(call, needs_result=False)
            elif reference is not None or continued:
                # The provider holds its call and waits for it, so it cannot be evicted.
                message.pinned |= reference is None and result.call_id is not None
                reach[index if reference is None else reference] = index
                result.call_id = None
            elif result.call_id is not None:
                raise damaged(f"[{index}]", _NO_CALL)
        if waiting and pairing is Pairing.NEXT_MESSAGE:
            raise unanswered()
        for call in message.calls:
            if call.id in open_calls:
                raise damaged(f"[{index}]", "has a tool call with the id of another that is not answered yet")
            open_calls[call.id] = index, call
            waiting += call.needs_result
        if message.stands_for_calls or message.speaker is human:
            reference = index if message.stands_for_calls else None
        if follows_model and message.speaker is model:
            reach[index - 1] = max(reach[index - 1], index)
        follows_model = message.speaker is model
    if waiting:
        raise unanswered()

    exchanges, start, end, has_human = [], first, first, False
    for index in range(first, len(messages)):
        if reach[index] > end:
            end = reach[index]
        has_human |= messages[index].speaker is human
        if index >= end:
            exchanges.append(Exchange(start, index + 1, messages[start].speaker, has_human))
            start, has_human = index + 1, False
    return exchanges
