"""A response as protobuf JSON.

Protobuf's own writer gives the same, but takes three times as long and cannot look at a deadline.
"""

import json
import re
from collections.abc import Callable
from functools import cache
from typing import Any

from google.protobuf.descriptor import Descriptor
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from trusted_context_server.codec.wire import is_map
from trusted_context_server.core.model import Check, never_stop, paced
from trusted_context_server.core.text import CHUNK

# JSON allows these as they are, but a terminal would act on them.
_STEERING = re.compile(r"[\x7f-\x9f\u202a-\u202e\u2066-\u2069\u2028\u2029]")
_Convert = Callable[[Any, Check], object]


def response_to_json(response: Message, indent: int | None = 2, check: Check = never_stop) -> str:
    """Fields at their defaults are written too, so that a reader never has to guess at a missing one."""
    return to_json(_members(response, check), indent, check)


def to_json(value: object, indent: int | None = 2, check: Check = never_stop) -> str:
    text, chunks = json.dumps(value, indent=indent, ensure_ascii=False), []
    for start in range(0, len(text), CHUNK):
        check()
        chunks.append(_STEERING.sub(lambda char: f"\\u{ord(char[0]):04x}", text[start : start + CHUNK]))
    del text
    return "".join(chunks)


def _members(message: Message, check: Check) -> dict[str, object]:
    """The fields that are set, and then the others."""
    check()
    converters, defaults = _plan(message.DESCRIPTOR)
    members = {field.json_name: converters[field](value, check) for field, value in message.ListFields()}
    return members | defaults | members


@cache
def _plan(kind: Descriptor) -> tuple[dict[object, _Convert], dict[str, object]]:
    converters: dict[object, _Convert] = {field: _converter(field) for field in kind.fields}
    defaults = {
        field.json_name: converters[field](field.default_value, never_stop)
        for field in kind.fields
        if not field.has_presence
    }
    return converters, defaults


def _converter(field: Any) -> _Convert:
    if is_map(field.message_type):
        # Sorted, since protobuf orders the entries differently in each process.
        entry = _single(field.message_type.fields_by_name["value"])
        return lambda entries, check: {key: entry(entries[key], check) for key in paced(sorted(entries), check)}
    single = _single(field)
    return (lambda items, check: [single(item, check) for item in items]) if field.is_repeated else single


def _single(field: Any) -> _Convert:
    if field.message_type is Timestamp.DESCRIPTOR:
        return lambda time, _: time.ToJsonString()
    if field.message_type:
        return _members
    if field.enum_type:
        names = {value.number: value.name for value in field.enum_type.values}
        return lambda number, _: names.get(number, number)
    if field.cpp_type in (field.CPPTYPE_INT64, field.CPPTYPE_UINT64):
        return lambda number, _: str(number)
    return lambda value, _: value
