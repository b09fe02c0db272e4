"""Reads a conversation's JSON, and refuses it by position if it is malformed."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

from trusted_context_server.core.conversation.exchanges import Exchange, pair
from trusted_context_server.core.conversation.formats import FORMATS
from trusted_context_server.core.conversation.formats.base import Format
from trusted_context_server.core.conversation.message import Json, Message, Misshapen, Speaker
from trusted_context_server.core.errors import InvalidRequest, TooManyMessages, Violation
from trusted_context_server.core.json_outline import too_deep_at
from trusted_context_server.core.model import Check, Conversation, Limits
from trusted_context_server.core.validate import name_fault

MESSAGES, TOOLS = "conversation.messages_json", "conversation.tools_json"
_SURROGATE_ESCAPE = re.compile(rb"\\u[dD][89a-fA-F]")
_T = TypeVar("_T")
compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


@dataclass(frozen=True, slots=True)
class Transcript:
    format: Format
    messages: list[Message]
    leading: int
    """How many of the first messages count as instructions."""
    exchanges: list[Exchange]
    tools: list[Json]
    tool_names: list[str]

    @property
    def instructions(self) -> list[bytes]:
        return [slot.holder[slot.key].encode() for message in self.messages[: self.leading] for slot in message.texts]


def parse_conversation(conversation: Conversation, limits: Limits, check: Check) -> Transcript:
    format_ = FORMATS[conversation.format]

    def message(value: Json) -> Message:
        format_.read(read := Message(value))
        return read

    def names(tool: Json) -> list[str]:
        found = list(format_.tool_names(tool))
        for fault in filter(None, map(name_fault, found)):
            raise Misshapen("", f"has a name that {fault}")
        return found

    values = _array(conversation.messages_json, MESSAGES, limits, check)
    tools = _array(conversation.tools_json, TOOLS, limits, check) if conversation.tools_json.strip() else []
    messages = _each(values, message, MESSAGES, check)
    leading = next((index for index, item in enumerate(messages) if not _is_instruction(item)), len(messages))
    try:
        exchanges = pair(messages, leading, format_.pairing, check)
    except Misshapen as fault:
        _refuse(MESSAGES + fault.args[0], fault.args[1])
    tool_names = [name for found in _each(tools, names, TOOLS, check) for name in found]
    return Transcript(format_, messages, leading, exchanges, tools, tool_names)


def _is_instruction(message: Message) -> bool:
    """One that holds more than text stays a message, so that nothing of it is lost."""
    return message.speaker is Speaker.SYSTEM and not (
        message.images or message.files or message.foreign or message.results
    )


def _refuse(field: str, description: str) -> NoReturn:
    raise InvalidRequest([Violation(field, description)]) from None


def _finite(spelling: str) -> float:
    if not math.isfinite(number := float(spelling)):
        raise ValueError
    return number


def _array(data: bytes, field: str, limits: Limits, check: Check) -> list[Any]:
    if (offset := too_deep_at(data, limits.max_json_depth, check)) is not None:
        _refuse(field, f"is nested more than {limits.max_json_depth} deep (max_json_depth) at byte {offset}")
    try:
        values = json.loads(data.decode(), parse_float=_finite, parse_constant=_finite)
    except json.JSONDecodeError as error:
        _refuse(field, f"is not JSON: {error.msg} (line {error.lineno}, column {error.colno})")
    except ValueError:
        _refuse(field, "has a number that is not finite or is too long")
    if not isinstance(values, list):
        _refuse(field, "must be a JSON array")
    if len(values) > limits.max_messages:
        raise TooManyMessages(limits.max_messages)
    if _SURROGATE_ESCAPE.search(data):
        _each(values, _encodable, field, check)
    return values


def _encodable(value: Json) -> None:
    try:
        compact_json(value).encode()
    except UnicodeEncodeError:
        raise Misshapen("", "has a lone surrogate, which is not valid Unicode") from None


def _each(values: list[Any], read: Callable[[Json], _T], field: str, check: Check) -> list[_T]:
    found, violations = [], []
    for index, value in enumerate(values):
        check()
        try:
            if not isinstance(value, dict):
                raise Misshapen("", "must be an object")
            found.append(read(value))
        except Misshapen as fault:
            violations.append(Violation(f"{field}[{index}]{fault.args[0]}", fault.args[1]))
    if violations:
        raise InvalidRequest(violations)
    return found
