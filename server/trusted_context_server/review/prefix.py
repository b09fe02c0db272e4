"""Where the common prefix of two contexts ends, which is as far as a provider's prompt cache can serve."""

import html
import json
import re
from dataclasses import dataclass
from itertools import zip_longest
from os.path import commonprefix
from typing import Any

from trusted_context_server.review.saved import Response

_OPENING = re.compile(r'\n\n<source id="([^"\n]*)"')
_IN_CACHE_ORDER = ("tools", "system", "instructions", "messages", "input")
_EXCERPT = 40


@dataclass(frozen=True, slots=True)
class Prefix:
    bytes: int
    old_bytes: int
    new_bytes: int
    ends_in: str
    old_excerpt: str | None
    new_excerpt: str | None


def common_prefix(old: Response, new: Response, *, show_context: bool) -> Prefix | None:
    """None when the contexts are equal, or one is not there."""
    if old.context is None or new.context is None or old.context == new.context:
        return None
    shared = commonprefix([old.context, new.context])  # noqa: RUF071  # By character is what is meant.
    end = len(shared)
    around = slice(max(0, end - _EXCERPT), end + _EXCERPT)
    return Prefix(
        bytes=len(shared.encode()),
        old_bytes=len(old.context.encode()),
        new_bytes=len(new.context.encode()),
        ends_in=_part_of_request(old.context, new.context) or _section(new if end < len(new.context) else old, end),
        old_excerpt=old.context[around] if show_context else None,
        new_excerpt=new.context[around] if show_context else None,
    )


def _section(response: Response, offset: int) -> str:
    """Named by the manifest's ids, so that no text of the context gets out."""
    ids = {entry.rendered_id or entry.source_id: entry.source_id for entry in response.manifest.entries}
    context = response.context or ""
    section = "the instructions and task"
    for opening in _OPENING.finditer(context, max(0, context.find("</trusted-instructions>"))):
        if opening.start() > offset:
            break
        shown = html.unescape(opening[1])
        section = f"source {ids[shown]}" if shown in ids else "a source"
    return section


def _part_of_request(old: str, new: str) -> str | None:
    """For conversations: the first part that differs, cache markers aside, which move with every turn."""
    try:
        before, after = (json.loads(text, object_hook=_unmarked) for text in (old, new))
    except (ValueError, RecursionError):
        return None
    if not isinstance(before, dict) or not isinstance(after, dict):
        return None
    for key in _IN_CACHE_ORDER:
        was, now = before.get(key), after.get(key)
        if was != now:
            if isinstance(was, list) and isinstance(now, list):
                return f"{key}[{next((i for i, (a, b) in enumerate(zip_longest(was, now)) if a != b), 0)}]"
            return key
    return "the cache markers or the layout"


def _unmarked(members: dict[str, Any]) -> dict[str, Any]:
    members.pop("cache_control", None)
    return members
