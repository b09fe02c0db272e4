"""Counts what a message holds besides the texts that are inspected, and says whether any of that went unread."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.conversation.formats.pdf import page_count
from trusted_context_server.core.conversation.message import PLAIN_NAME, Json, Message, compact_json
from trusted_context_server.core.model import paced

_MANY_MEMBERS = 256
_CONTAINERS = (dict, list, tuple)
_BYTES_AN_ENCRYPTED_TOKEN = 4
_ENCRYPTED = ("encrypted_content", "encrypted_index", "encrypted_stdout")
_BOOKKEEPING = frozenset(
    (
        *("type", "role", "status", "phase", "detail", "name", "namespace", "toolset_name", "tool_name", "outcome"),
        *("id", "call_id", "tool_call_id", "tool_use_id", "file_id", "tab_id", "download_id", "caller", "clear_at"),
        *("cache_control", "prompt_cache_breakpoint", "output_config", "media_type", "mimeType", "citations"),
    )
)
_CODE = re.compile(r"[\w.:/+|=-]{0,512}", re.ASCII)


def uninspected(message: Message, state: CallState) -> tuple[int, bool]:
    """Its tokens, and whether the message is to be marked unscanned."""
    history, unread = state.profile.history, list(_unread(message, state))
    tokens = history.message_tokens * (1 + len(message.calls) + len(message.results))
    tokens += message.tool_tokens or 0
    tokens += history.image_tokens * message.images + sum(_file_tokens(data, state) for data in message.files)
    tokens += sum(_thought_tokens(thought, state) for thought in message.thoughts)
    tokens += unread_tokens(unread, state) if unread else 0
    return tokens, bool(unread or message.thoughts or message.images or message.files or message.stands_for_calls)


def unread_tokens(value: object, state: CallState) -> int:
    """As JSON text, since the model reads the keys of a schema too. Media and encrypted content have their own cost."""
    history, tokens = state.profile.history, 0

    def is_priced_apart(members: Json, key: str, item: str) -> bool:
        nonlocal tokens
        if key == "data" and members.get("type") == "base64":
            is_image = str(members.get("media_type")).startswith("image/")
            tokens += history.image_tokens if is_image else _file_tokens(item, state)
        elif key.endswith("url") and item.startswith("data:") and " " not in item:
            tokens += history.image_tokens if item.startswith("data:image/") else _file_tokens(item, state)
        elif key in _ENCRYPTED and " " not in item:
            tokens += len(item) // _BYTES_AN_ENCRYPTED_TOKEN
        else:
            return key == "signature" and " " not in item
        return True

    def pruned(node: Any) -> Any:
        """Only what changes is copied."""
        is_object, result = isinstance(node, dict), node
        members: Iterable[tuple[Any, Any]] = node.items() if is_object else enumerate(node)
        for number, (key, item) in enumerate(members):
            if not number % _MANY_MEMBERS:
                state.check()
            if isinstance(item, str):
                if is_object and is_priced_apart(node, key, item):
                    result = dict(node) if result is node else result
                    del result[key]
            elif isinstance(item, _CONTAINERS) and (inner := pruned(item)) is not item:
                result = (dict if is_object else list)(node) if result is node else result
                result[key] = inner
        return result

    text = compact_json(pruned(value) if isinstance(value, _CONTAINERS) else value)
    return tokens + state.count(text.encode())


def _unread(message: Message, state: CallState) -> Iterator[Json]:
    for value, known in message.objects:
        state.check()
        members = {
            key: item
            for key, item in (value.items() if len(value) < _MANY_MEMBERS else paced(list(value.items()), state.check))
            if key not in known and not _is_bookkeeping(key, item) and (item or len(key) > 32)
        }
        if members or (message.foreign and not known):
            yield members


def _is_bookkeeping(key: str, item: Any) -> bool:
    """A switch, a position, or an id or code that looks like one. In any other form it is text."""
    if isinstance(item, bool) or (isinstance(item, int) and abs(item) < 10**7):
        return bool(PLAIN_NAME.fullmatch(key))
    if key not in _BOOKKEEPING:
        return False
    if isinstance(item, dict):
        return len(item) < _MANY_MEMBERS and all(
            PLAIN_NAME.fullmatch(name) and _CODE.fullmatch(str(inner)) for name, inner in item.items()
        )
    return isinstance(item, str) and bool((PLAIN_NAME if "name" in key else _CODE).fullmatch(item))


def _thought_tokens(thought: Json, state: CallState) -> int:
    tokens, pending = 0, list(thought.items())
    while pending:
        state.check()
        key, value = pending.pop()
        if isinstance(value, dict | list):
            pending += value.items() if isinstance(value, dict) else (("", item) for item in value)
        elif key in (*_ENCRYPTED, "data") and isinstance(value, str) and " " not in value:
            tokens += len(value) // _BYTES_AN_ENCRYPTED_TOKEN
        elif key not in ("signature", "type", "id") and value is not None:
            tokens += state.count(str(value).encode())
    return tokens


def _file_tokens(data: str, state: CallState) -> int:
    return state.profile.history.file_tokens * page_count(data, state.check)
