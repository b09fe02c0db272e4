"""Reads a conversation's JSON, and refuses it by position if it is malformed."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

from pydantic_core import to_json

from trusted_context_server.core.conversation.definitions.catalog import Catalog
from trusted_context_server.core.conversation.definitions.changes import read_catalog
from trusted_context_server.core.conversation.definitions.reading import ENTRY_READERS
from trusted_context_server.core.conversation.exchanges import Exchange, pair
from trusted_context_server.core.conversation.formats import FORMATS
from trusted_context_server.core.conversation.formats.base import Format, Pairing
from trusted_context_server.core.conversation.message import Json, Message, Misshapen, compact_json, damaged
from trusted_context_server.core.conversation.repair import Mender
from trusted_context_server.core.errors import RAISING_MARKS, InvalidRequest, TooManyMessages, Violation
from trusted_context_server.core.model import Check, Conversation, Limits, Repair, paced
from trusted_context_server.core.scanning.json_outline import (
    MARKS,
    has_more_items,
    has_more_marks,
    mark_limit,
    skip_space,
    too_deep_at,
)
from trusted_context_server.core.text import CHUNK

MESSAGES, TOOLS = "conversation.messages_json", "conversation.tools_json"
_SURROGATE_ESCAPE = re.compile(rb"(?i)\\ud(?:[89ab]..(?!\\ud[c-f])|[c-f](?<![^\\]\\ud[89ab]..\\ud.))")
"""One that may lack its other half."""
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_OPENING = re.compile(r"[ \t\r\n]*\[[ \t\r\n]*(\])?[ \t\r\n]*")
_JOINT = re.compile(r"[ \t\r\n]*(?:,|(\]))[ \t\r\n]*")
_CONTAINERS = {dict, list}
_DEEPEST_PLAIN = 40
"""On some platforms `to_json` stops at 49, and the request adds a few levels."""
_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Transcript:
    format: Format
    messages: list[Message]
    """Those that repair dropped come last, and are in no exchange."""
    leading: int
    """How many of the first messages count as instructions."""
    exchanges: list[Exchange]
    tools: list[Json]
    catalog: Catalog
    write: Callable[[Json], bytes]
    """Gives the `compact_json` of a request that is made of these messages and tools."""

    @property
    def instructions(self) -> list[bytes]:
        return [slot.read() for message in self.messages[: self.leading] for slot in message.texts]


def parse_conversation(conversation: Conversation, limits: Limits, check: Check) -> Transcript:
    format_ = FORMATS[conversation.format]

    mended: set[int] = set()

    def message(value: Json, spelling: bytes, position: int) -> Message:
        read = Message(value, spelling, position)
        if position in mended:
            read.record(Repair.SURROGATE_REPLACED)
        if not conversation.repair or format_.mend(read):
            format_.read(read)
        else:
            format_.read(empty := Message(value | {"content": ""}, spelling, position))
            read.value, read.role, read.speaker = {}, empty.role, empty.speaker
        return read

    data = conversation.messages_json
    if format_.pairing is Pairing.LATER and data.startswith(b'"', skip_space(data, 0)):
        data = _as_one_message(data)
    parser = _Parser(limits, check)
    values = parser.array(data, MESSAGES)
    tools = parser.array(conversation.tools_json, TOOLS) if conversation.tools_json.strip() else []
    if _SURROGATE_ESCAPE.search(data):
        mended = _replace_surrogates(values, MESSAGES, conversation.repair, check)
    if _SURROGATE_ESCAPE.search(conversation.tools_json):
        _replace_surrogates(tools, TOOLS, conversation.repair, check)
    messages = _each(values, message, MESSAGES, check)
    mender = Mender(format_, continued=conversation.continued, check=check)
    if conversation.repair:
        messages = mender.mended(messages)
    leading = next((index for index, item in enumerate(messages) if not item.is_instruction), len(messages))
    entries = _each(tools, lambda tool, *_: ENTRY_READERS[format_.name](tool, "", check), TOOLS, check)
    definitions = [entry.value for entry in entries]
    try:
        catalog = read_catalog(format_.name, definitions, entries, messages, check)
        pairing = Pairing.LATER if conversation.repair else format_.pairing  # Repair has put each result in its place.
        exchanges = pair(messages, leading, pairing, check, continued=conversation.continued)
    except Misshapen as fault:
        _refuse(MESSAGES + fault.args[0], fault.args[1])
    if sum(len(entry.tools) for entry, _ in catalog.entries()) > limits.max_messages:
        raise TooManyMessages(limits.max_messages)
    messages += mender.dropped
    return Transcript(format_, messages, leading, exchanges, definitions, catalog, parser.write)


def _as_one_message(data: bytes) -> bytes:
    """Responses takes a string for its input."""
    try:
        return b'[{"role":"user","content":%s}]' % json.dumps(json.loads(data)).encode()
    except ValueError:
        return data


def _refuse(field: str, description: str) -> NoReturn:
    raise InvalidRequest([Violation(field, description)]) from None


class _Parser:
    def __init__(self, limits: Limits, check: Check) -> None:
        self._limits, self._check = limits, check
        self._is_plain = True

    def write(self, value: Json) -> bytes:
        """`to_json` takes a fifth of the time, but spells some fractions another way and does not go as deep."""
        return to_json(value) if self._is_plain else compact_json(value).encode()

    def array(self, data: bytes, field: str) -> list[tuple[Any, bytes]]:
        """Each item, and its JSON text as sent."""
        limits, check = self._limits, self._check
        if has_more_marks(data, most := mark_limit(len(data), limits), check):
            if has_more_items(data, limits.max_messages, check):
                raise TooManyMessages(limits.max_messages)
            _refuse(field, f"has more than the limit of {most} {MARKS} for its size {RAISING_MARKS}")
        try:
            items = self._items(data.decode())
            if (depth := _depth([value for value, _ in items], check)) > limits.max_json_depth:
                raise RecursionError
        except RecursionError:
            offset = too_deep_at(data, limits.max_json_depth, check)
            _refuse(field, f"is nested more than {limits.max_json_depth} deep (max_json_depth) at byte {offset}")
        except json.JSONDecodeError as error:
            _refuse(field, f"is not JSON: {error.msg} (line {error.lineno}, column {error.colno})")
        except ValueError:
            _refuse(field, "has a number that is not finite or is too long")
        except Misshapen:
            _refuse(field, "must be a JSON array")
        self._is_plain &= depth <= _DEEPEST_PLAIN
        return items

    def _items(self, text: str) -> list[tuple[Any, bytes]]:
        decode = json.JSONDecoder(parse_float=self._fraction, parse_constant=self._fraction).raw_decode
        if not (opening := _OPENING.match(text)):
            decode(text.lstrip())
            raise Misshapen
        items, position, closed = [], opening.end(), opening[1]
        while not closed:
            self._check()
            value, end = decode(text, position)
            items.append(
                (value, text[position:end].encode() if end - position <= CHUNK else _utf8(text, position, end))
            )
            if len(items) > self._limits.max_messages:
                raise TooManyMessages(self._limits.max_messages)
            if text[end : end + 2] == ",{":
                position = end + 1
            elif joint := _JOINT.match(text, end):
                position, closed = joint.end(), joint[1]
            else:
                raise json.JSONDecodeError("Expecting ',' or ']'", text, end)
        if position < len(text):
            raise json.JSONDecodeError("Extra data", text, position)
        return items

    def _fraction(self, spelling: str) -> float:
        self._check()
        if not math.isfinite(number := float(spelling)):
            raise ValueError
        self._is_plain = self._is_plain and to_json(number).decode() == repr(number)
        return number


def _utf8(text: str, start: int, end: int) -> bytes:
    """One emoji makes a whole string four bytes a character, so a long one is not copied at once."""
    return b"".join([text[at : min(at + CHUNK, end)].encode() for at in range(start, end, CHUNK)])


def _depth(value: Any, check: Check) -> int:
    level, depth = [value], 0
    while level:
        depth += 1
        level = [
            item
            for node in paced(level, check)
            for item in (node.values() if type(node) is dict else node)
            if type(item) in _CONTAINERS
        ]
    return depth


def _replace_surrogates(items: list[tuple[Any, bytes]], field: str, repair: bool, check: Check) -> set[int]:
    """Gives the positions of the items that held a lone one."""

    def replaced(value: Json, spelling: bytes, position: int) -> bool:
        text, count = _SURROGATE.subn("\ufffd", compact_json(value)) if _SURROGATE_ESCAPE.search(spelling) else ("", 0)
        if count and not repair:
            raise damaged("", "has a lone surrogate, which is not valid Unicode")
        if count:
            items[position] = json.loads(text), spelling
        return bool(count)

    return {position for position, held in enumerate(_each(items, replaced, field, check)) if held}


def _each(items: list[tuple[Any, bytes]], read: Callable[[Json, bytes, int], _T], field: str, check: Check) -> list[_T]:
    found, violations = [], []
    for index, (value, spelling) in enumerate(items):
        check()
        try:
            if not isinstance(value, dict):
                raise Misshapen("", "must be an object")
            found.append(read(value, spelling, index))
        except Misshapen as fault:
            violations.append(Violation(f"{field}[{index}]{fault.args[0]}", fault.args[1]))
    if violations:
        raise InvalidRequest(violations)
    return found
