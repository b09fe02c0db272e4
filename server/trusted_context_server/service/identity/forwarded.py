"""Reads Envoy's x-forwarded-client-cert header."""

import re

HEADER = "x-forwarded-client-cert"
_PAIR = re.compile(r'[ \t]*+([A-Za-z]++)=(?:"((?:[^"\\]|\\.)*+)"|([^",;]*+))(?:([,;])|\Z)')


def forwarded_uris(header: str) -> list[str]:
    """The URI names in the last element, which the nearest proxy wrote; earlier ones may be the client's own.

    A header that is not well formed throughout has none, so an open quote cannot swallow the proxy's element.
    """
    uris: list[str] = []
    position = 0
    while pair := _PAIR.match(header, position):
        key, quoted, bare, separator = pair.groups()
        if key.lower() == "uri":
            uris.append(bare if quoted is None else quoted)
        if separator is None:
            return uris
        if separator == ",":
            uris = []
        position = pair.end()
    return []
