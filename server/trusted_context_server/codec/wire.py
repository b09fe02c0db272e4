"""Parses the bytes of a request. The service does this itself, so that bad bytes get a clear error."""

from google.protobuf.message import DecodeError

from trusted_context.v1.compiler_pb2 import CompileRequest
from trusted_context_server.core.errors import MalformedRequest, TooManySources, Violation
from trusted_context_server.core.model import Check, Limits

_WORTH_COUNTING = 1 << 20
_OTHER_FIELDS = 64
_VARINT, _DELIMITED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}
_SOURCE_TAG = CompileRequest.SOURCES_FIELD_NUMBER << 3 | _DELIMITED


def parse_request(body: bytes, limits: Limits, check: Check) -> CompileRequest:
    # An empty source is two bytes on the wire and a hundred in memory, so a large body is counted before it is parsed.
    if len(body) > _WORTH_COUNTING:
        _count_sources(body, limits.max_sources, check)
    try:
        return CompileRequest.FromString(body)
    except DecodeError:
        raise _malformed() from None


def _malformed() -> MalformedRequest:
    return MalformedRequest([Violation("request", "is not a CompileRequest, or has a string that is not valid UTF-8")])


def _count_sources(body: bytes, limit: int, check: Check) -> None:
    """Refuses a body with too many sources, and one whose fields cannot be followed to its end."""
    sources = position = 0
    for _ in range(2 * limit + _OTHER_FIELDS):
        if position >= len(body):
            return
        check()
        tag, position = _varint(body, position)
        position = _field_end(body, position, tag & 7)
        sources += tag == _SOURCE_TAG
        if sources > limit:
            raise TooManySources(limit)
    raise _malformed()


def _field_end(body: bytes, position: int, wire_type: int) -> int:
    if wire_type in _FIXED_BYTES:
        return position + _FIXED_BYTES[wire_type]
    if wire_type not in (_VARINT, _DELIMITED):
        raise _malformed()
    value, position = _varint(body, position)
    return position + value if wire_type == _DELIMITED else position


def _varint(body: bytes, position: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(body[position : position + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    raise _malformed()
