"""OpenAI Chat Completions."""

from trusted_context_server.core.conversation.formats.base import Format, Pairing
from trusted_context_server.core.conversation.formats.parts import (
    content_texts,
    drop_empty_texts,
    holds_only_text,
    read_content,
)
from trusted_context_server.core.conversation.message import (
    Call,
    Json,
    Message,
    Misshapen,
    Slot,
    Speaker,
    ToolResult,
    damaged,
    id_slot,
    member,
    objects,
    text_slot,
)
from trusted_context_server.core.model import Repair

_SPEAKERS = {
    "system": Speaker.SYSTEM,
    "developer": Speaker.SYSTEM,
    "user": Speaker.HUMAN,
    "assistant": Speaker.MODEL,
    "tool": Speaker.TOOL,
    "function": Speaker.TOOL,
}
_ARGUMENTS = {"function": "arguments", "custom": "input"}


def _read(message: Message) -> None:
    value = message.value
    message.take_role(_SPEAKERS)
    is_empty = message.role in ("assistant", "function") and value.get("content") is None
    if message.speaker is Speaker.TOOL:
        texts = [] if is_empty else content_texts(message, value, "content")
        # The deprecated `function` role has no ids, and pairs by name.
        call = id_slot(value, "tool_call_id") if message.role == "tool" else None
        call_id = call.value if call else member(value, "name", str)
        message.results.append(ToolResult(call_id, texts, Slot(value, "content"), call))
        message.account(value, "content")
        return
    if not is_empty:
        read_content(message)
    if message.speaker is Speaker.MODEL:
        _read_assistant(message)
    else:
        message.account(value, "content")
        message.is_instruction = message.speaker is Speaker.SYSTEM and holds_only_text(message)


def _read_assistant(message: Message) -> None:
    value = message.value
    if value.get("refusal") is not None:
        message.texts.append(text_slot(value, "refusal"))
    for call, place in () if value.get("tool_calls") is None else objects(value, "tool_calls"):
        kind = member(call, "type", str, place)
        if kind not in _ARGUMENTS:
            raise Misshapen(f"{place}.type", "must be function or custom")
        _read_call(
            message, member(call, kind, dict, place), _ARGUMENTS[kind], f"{place}.{kind}", id_slot(call, "id", place)
        )
        message.account(call, kind)
    if value.get("function_call") is not None:
        _read_call(message, member(value, "function_call", dict), "arguments", ".function_call", None)
    # Citations are the only trace of a web search that the provider ran.
    message.foreign |= bool(value.get("annotations"))
    if not message.texts and not value.get("audio") and value.get("content") is None:
        raise damaged(".content", "is required when there are no tool calls")
    message.account(value, "content", "refusal", "tool_calls", "function_call")


def _read_call(message: Message, body: Json, key: str, path: str, id_: Slot | None) -> None:
    message.add_call(body, path, id_)
    message.texts.append(text_slot(body, key, path, structured=True))
    message.account(body, "name", key)


def _mend(message: Message) -> bool:
    value = message.value
    drop_empty_texts(message, value, "content")
    if value.get("tool_calls") == []:
        del value["tool_calls"]
        message.record(Repair.EMPTY_DROPPED)
    for call, _ in objects(value, "tool_calls", optional=True):
        call["id"] = call.get("id") or ""
    if value.get("role") == "tool":
        value["tool_call_id"] = value.get("tool_call_id") or ""
    if value.get("content") not in (None, []) or value.get("role") == "function":
        return True
    if value.get("role") == "tool" or value.get("content") == []:
        value["content"] = "" if value.get("role") == "tool" else None
        message.record(Repair.EMPTY_DROPPED)
    return any(map(value.get, ("tool_calls", "function_call", "refusal", "audio"))) or value.get("role") == "tool"


def _answer(caller: Message, call: Call, text: str) -> Json:
    named = {"role": "tool", "tool_call_id": call.id} if call.id_slot else {"role": "function", "name": call.name}
    return named | {"content": text}


FORMAT = Format("openai_chat", _read, Pairing.FOLLOWING_MESSAGES, _mend, _answer)
