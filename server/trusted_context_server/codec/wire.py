"""Parses the bytes of a request. The service does this itself, so that bad bytes get a clear error."""

from collections import Counter
from typing import Any, TypeVar

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import DecodeError, Message

from trusted_context_server.codec.json_size import TooManyValues
from trusted_context_server.core.errors import (
    MalformedRequest,
    TooManyCalls,
    TooManyMessages,
    TooManySources,
    Violation,
)
from trusted_context_server.core.model import Check, Limits

_M = TypeVar("_M", bound=Message)
_WORTH_COUNTING = 256 * 1024
"""An empty source is two bytes on the wire and 160 in memory, so a body of this size can take 20 MiB."""
_SPARE_FIELDS = 256
_SMALL_ENTRY = 16
_MOST_ENTRIES = 100_000
_VARINT, _DELIMITED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}


def parse_request(kind: type[_M], body: bytes, limits: Limits, check: Check) -> _M:
    try:
        if len(body) > _WORTH_COUNTING:
            _count_fields(kind.DESCRIPTOR, body, limits, check)
        return kind.FromString(body)
    except DecodeError:
        problem = f"is not a {kind.DESCRIPTOR.name}, or has a string that is not valid UTF-8"
        raise MalformedRequest([Violation("request", problem)]) from None


def limit_items(field: FieldDescriptor, count: int, limits: Limits) -> None:
    """Holds a list of sources to max_sources, one of calls to max_calls, and any other list to max_messages."""
    if is_map(field.message_type) or field.name == "context_digests":  # The core has the limits of these.
        if count > _MOST_ENTRIES:
            raise TooManyValues(_MOST_ENTRIES, f"entries in {field.name}")
    elif field.name == "sources":
        if count > limits.max_sources:
            raise TooManySources(limits.max_sources)
    elif field.name == "calls":
        if count > limits.max_calls:
            raise TooManyCalls(limits.max_calls)
    elif count > limits.max_messages:
        raise TooManyMessages(limits.max_messages)


def is_map(entry: Descriptor | None) -> bool:
    return entry is not None and entry.GetOptions().map_entry


def _count_fields(kind: Any, body: bytes, limits: Limits, check: Check) -> None:
    """Refuses a body with a list past its limit, or with far more other fields than a real request has."""
    items: Counter[FieldDescriptor] = Counter()
    spare = most = 2 * limits.max_sources + _SPARE_FIELDS
    messages = [(kind, 0, len(body))]
    for message, position, end in messages:
        while position < end:
            check()
            tag, start, position = _next_field(body, position, end)
            field = message.fields_by_number.get(tag >> 3)
            if field and field.is_repeated:
                items[field] += 1
                limit_items(field, items[field], limits)
            # A map's small entries take far more memory than bytes, so they count as other fields too.
            if not (field and field.is_repeated) or (is_map(field.message_type) and position - start < _SMALL_ENTRY):
                spare -= 1
            if spare < 0:
                problem = f"has more than the limit of {most} single fields and map entries under {_SMALL_ENTRY} bytes"
                raise MalformedRequest([Violation("request", problem)])
            if field and field.message_type and not field.is_repeated:
                messages.append((field.message_type, start, position))


def _next_field(body: bytes, position: int, end: int) -> tuple[int, int, int]:
    """The tag of the field at `position`, and where its content starts and ends."""
    tag, start = _varint(body, position)
    size = _FIXED_BYTES.get(tag & 7)
    if tag & 7 in (_VARINT, _DELIMITED):
        value, start = _varint(body, start)
        size = value if tag & 7 == _DELIMITED else 0
    if size is None or start + size > end or tag >> 32:
        raise DecodeError
    return tag, start, start + size


def _varint(body: bytes, position: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(body[position : position + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    raise DecodeError
