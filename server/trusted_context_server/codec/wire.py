"""Parses the bytes of a request. The service does this itself, so that bad bytes get a clear error."""

from google.protobuf.message import DecodeError

from trusted_context.v1.compiler_pb2 import CompileRequest
from trusted_context_server.core.errors import MalformedRequest, TooManySources, Violation
from trusted_context_server.core.model import Check, Limits

_WORTH_COUNTING = 1 << 20
_SOURCE_TAG = CompileRequest.SOURCES_FIELD_NUMBER << 3 | 2


def parse_request(body: bytes, limits: Limits, check: Check) -> CompileRequest:
    # An empty source is two bytes on the wire and a hundred in memory, so a large body is counted before it is parsed.
    if len(body) > _WORTH_COUNTING and _sources_up_to(body, limits.max_sources + 1, check) > limits.max_sources:
        raise TooManySources(limits.max_sources)
    try:
        return CompileRequest.FromString(body)
    except DecodeError:
        fault = Violation("request", "is not a CompileRequest, or has a string that is not valid UTF-8")
        raise MalformedRequest([fault]) from None


def _sources_up_to(body: bytes, most: int, check: Check) -> int:
    count = position = 0
    try:
        for _ in range(2 * most + 64):
            check()
            tag, position = _varint(body, position)
            value, position = _varint(body, position)
            position += value if tag & 7 == 2 else 0
            count += tag == _SOURCE_TAG
    except IndexError:
        pass
    return count


def _varint(body: bytes, position: int) -> tuple[int, int]:
    value = 0
    for index in range(10):
        byte = body[position + index]
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    raise IndexError
