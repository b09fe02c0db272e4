"""Stepping through UTF-8 without splitting a character."""

from collections.abc import Iterator

from trusted_context_server.core.model import Check

CHUNK = 1 << 16


def character_start(data: bytes, offset: int) -> int:
    """The nearest offset at or before this one where a character starts, or the end of the data."""
    if offset >= len(data):
        return len(data)
    while offset and data[offset] & 0xC0 == 0x80:
        offset -= 1
    return offset


def chunks(data: bytes, check: Check) -> Iterator[bytes]:
    start = 0
    while start < len(data):
        check()
        end = character_start(data, start + CHUNK)
        yield data[start:end]
        start = end


def is_blank(data: bytes, check: Check) -> bool:
    if data and 0x20 < data[0] < 0x7F:
        return False
    return all(chunk.decode().isspace() for chunk in chunks(data, check))


def trimmed(data: bytes) -> bytes:
    return data.decode().strip().encode()
