"""Anthropic Messages."""

import re

from trusted_context_server.core.conversation.formats.base import Format, Pairing
from trusted_context_server.core.conversation.formats.parts import (
    content_texts,
    drop_empty_texts,
    holds_only_text,
    read_part,
)
from trusted_context_server.core.conversation.message import (
    Call,
    Json,
    Message,
    Misshapen,
    Slot,
    Speaker,
    ToolResult,
    blocks,
    damaged,
    id_slot,
    member,
)
from trusted_context_server.core.model import Repair

_SPEAKERS = {"system": Speaker.SYSTEM, "user": Speaker.HUMAN, "assistant": Speaker.MODEL}
_STATE = ("compaction", "tool_addition", "tool_removal", "fallback")
_ID_KEYS = {"tool_use": "id", "tool_result": "tool_use_id"}


def _read(message: Message) -> None:
    value = message.value
    message.take_role(_SPEAKERS)
    message.account(value, "content")
    is_system = message.role == "system"
    if is_system and value.get("output_config"):
        message.pinned = True
        if value.get("content") is None:
            return
    if isinstance(value.get("content"), str):
        message.texts.append(Slot(value, "content"))
    else:
        _read_blocks(message)
    if is_system and value.get("clear_at") in (None, "never"):
        message.is_instruction = not message.pinned and holds_only_text(message)


def _read_blocks(message: Message) -> None:
    said_more = False
    for kind, block, place in blocks(message.value, "content"):
        if kind == "tool_result":
            if message.role != "user":
                raise Misshapen(place, "is a tool result, which must come first in a user message")
            if said_more:
                raise damaged(place, "is a tool result, which must come first in a user message")
            texts = [] if block.get("content") is None else content_texts(message, block, "content", place)
            call, running = id_slot(block, "tool_use_id", place), block.get("status") == "running"
            message.results.append(ToolResult(call.value, texts, Slot(block, "content"), call, running))
            message.account(block, "content")
            continue
        said_more = True
        if kind == "tool_use":
            if message.role != "assistant":
                raise Misshapen(place, "is a tool call, which must be in an assistant message")
            member(block, "input", dict, place)
            message.add_call(block, place, id_slot(block, "id", place), "toolset_name")
            message.texts.append(Slot(block, "input", structured=True))
            message.account(block, "name", "input")
        elif kind in _STATE:
            message.account(block)
            message.pinned |= kind != "fallback"
            message.summarizes |= kind == "compaction"
        else:
            read_part(message, kind, block, place)
    if message.results and not said_more:
        message.role, message.speaker = "tool", Speaker.TOOL


def _mend(message: Message) -> bool:
    value = message.value
    drop_empty_texts(message, value, "content", None)
    content = value.get("content")
    if isinstance(content, list) and all(isinstance(block, dict) for block in content):
        for block in content:
            if block.get("type") == "tool_result":
                drop_empty_texts(message, block, "content", None)
            if (key := _ID_KEYS.get(str(block.get("type")))) and block.get(key) is None:
                block[key] = ""
        value["content"] = results_first(content)
        if any(a is not b for a, b in zip(content, value["content"], strict=True)):
            message.record(Repair.RESULT_MOVED)
    return bool(value.get("output_config") or (content.strip() if isinstance(content, str) else content))


def results_first(content: list[Json]) -> list[Json]:
    return sorted(content, key=lambda block: block.get("type") != "tool_result")


def _answer(caller: Message, call: Call, text: str) -> Json:
    result = {"type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": True}
    toolset = call.id_slot and call.id_slot.holder.get("toolset_name")
    return {"role": "user", "content": [result | ({"toolset_name": toolset} if toolset else {})]}


FORMAT = Format("anthropic_messages", _read, Pairing.NEXT_MESSAGE, _mend, _answer, re.compile("[A-Za-z0-9_-]+"))
