"""Pairs tool calls with their results, and groups the messages that must stay or go together."""

from collections.abc import Sequence
from typing import NamedTuple

from trusted_context_server.core.conversation.formats.base import Pairing
from trusted_context_server.core.conversation.message import Call, Message, Misshapen, Speaker
from trusted_context_server.core.model import Check


class Exchange(NamedTuple):
    """A message by itself, or one output of the model (reasoning, text, calls) with all the results of its calls."""

    messages: range
    speaker: Speaker
    """Of its first message."""
    has_human: bool


def pair(messages: Sequence[Message], first: int, pairing: Pairing, check: Check) -> list[Exchange]:
    """Also writes into each result the name of its tool."""
    open_calls: dict[str, tuple[int, Call]] = {}
    waiting, reference = 0, None
    reach = list(range(len(messages)))
    for index in range(first, len(messages)):
        check()
        message = messages[index]
        if waiting and pairing is not Pairing.LATER and not message.results:
            raise _unanswered(open_calls)
        for position, result in enumerate(message.results):
            if reference is not None and result.call_id not in open_calls:
                reach[reference] = index
                message.results[position] = result._replace(call_id=None)
            elif result.call_id is not None:
                if result.call_id not in open_calls:
                    raise Misshapen(
                        f"[{index}]", "has a tool result with no call before it, or a second one for a call"
                    )
                caller, call = open_calls.pop(result.call_id)
                waiting -= call.needs_result
                reach[caller] = index
                message.results[position] = result._replace(tool=call.name)
        if waiting and pairing is Pairing.NEXT_MESSAGE:
            raise _unanswered(open_calls)
        for call in message.calls:
            if call.id in open_calls:
                raise Misshapen(f"[{index}]", "has a tool call with the id of another that is not answered yet")
            open_calls[call.id] = index, call
            waiting += call.needs_result
        if message.stands_for_calls or message.speaker is Speaker.HUMAN:
            reference = index if message.stands_for_calls else None
        if index > first and message.speaker is Speaker.MODEL and messages[index - 1].speaker is Speaker.MODEL:
            reach[index - 1] = max(reach[index - 1], index)
    if waiting:
        raise _unanswered(open_calls)

    exchanges, start, end = [], first, first
    for index in range(first, len(messages)):
        end = max(end, reach[index])
        if index >= end:
            has_human = any(message.speaker is Speaker.HUMAN for message in messages[start : index + 1])
            exchanges.append(Exchange(range(start, index + 1), messages[start].speaker, has_human))
            start = index + 1
    return exchanges


def _unanswered(open_calls: dict[str, tuple[int, Call]]) -> Misshapen:
    index = next(index for index, call in open_calls.values() if call.needs_result)
    return Misshapen(f"[{index}]", "has a tool call whose result does not follow it")
