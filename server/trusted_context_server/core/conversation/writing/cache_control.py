"""Anthropic's prompt cache markers."""

from typing import Any

from trusted_context_server.core.conversation.message import Json

KEY = "cache_control"
_MARKABLE = ("text", "image", "document", "search_result", "tool_use", "tool_result")
# Only these hold blocks. A member named like a marker in a call's input or in a schema is the caller's data.
_NESTING = ("source", "content", "tool_references")
_MOST_MARKERS = 4
_SHORTEST_CACHED_PREFIX = 1024


def _add_blocks(items: Any, found: list[Json]) -> None:
    """Adds each object that may hold a marker, in the order in which they end."""
    for inner in items if type(items) is list else (items,):
        if type(inner) is dict:
            for key in _NESTING:
                if key in inner and type(inner[key]) is not str:
                    _add_blocks(inner[key], found)
            found.append(inner)
        elif type(inner) is list:
            _add_blocks(inner, found)


def unmarked(item: Any) -> Any:
    if isinstance(item, list):
        return [unmarked(inner) for inner in item]
    if isinstance(item, dict):
        return {key: unmarked(inner) if key in _NESTING else inner for key, inner in item.items() if key != KEY}
    return item


def as_blocks(message: Json) -> list[Json]:
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def takes_marker(message: Json, prefix_tokens: int) -> bool:
    """A string has to become a block to take one, which is no use for a prefix too short to be cached."""
    too_short = isinstance(message.get("content"), str) and prefix_tokens < _SHORTEST_CACHED_PREFIX
    return not too_short and message.get("clear_at") in (None, "never") and last_markable(message) is not None


def last_markable(message: Json) -> Json | None:
    for block in reversed(as_blocks(message)):
        if block["type"] in _MARKABLE and block.get("text") != "":
            return block
    return None


def mark(request: list[Json], wanted: list[Json]) -> None:
    """Marks the `wanted` blocks of the tools, system and messages in `request`, as far as the caller's leave room."""
    blocks: list[Json] = []
    _add_blocks(request, blocks)
    own = [block for block in blocks if KEY in block and isinstance(block[KEY], dict)]
    for block in own[:-_MOST_MARKERS]:
        del block[KEY]
    chosen = [id(block) for block in wanted if not block.get(KEY)][: max(0, _MOST_MARKERS - len(own))]
    # A marker that lasts longer may not follow one that lasts less, so ours last as long as the next.
    lasting: Json = {}
    for block in reversed(blocks):
        if id(block) in chosen:
            block[KEY] = {"type": "ephemeral"} | lasting
        elif KEY in block and isinstance(block[KEY], dict) and block[KEY].get("ttl") not in (None, "5m"):
            lasting = {"ttl": block[KEY]["ttl"]}
