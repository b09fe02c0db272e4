"""The steps that make a text fit to be rendered: no hidden messages, no detected values, no forged tags.

The order matters. Each step reads what the one before left, so nothing that a removal joins goes unchecked.
"""

import heapq
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, groupby

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.inspection.boundaries import (
    may_hold_tag_characters,
    may_hold_tags,
    tag_character_removals,
    tag_escapes,
)
from trusted_context_server.core.inspection.cache import Packed, packed
from trusted_context_server.core.inspection.passage import Edit, Passage
from trusted_context_server.core.model import Check, Trust
from trusted_context_server.core.redaction.json_safe import Replacement, confined, unconfined
from trusted_context_server.core.redaction.redactor import Finding
from trusted_context_server.core.redaction.spreading import Place
from trusted_context_server.core.scanning.characters import matches_at
from trusted_context_server.core.scanning.escapes import fully_decoded, squeezed, string_content
from trusted_context_server.core.scanning.fold import SKELETON
from trusted_context_server.core.scanning.invisible import ESCAPED_STRAY, may_hold_strays, strays
from trusted_context_server.core.scanning.json_outline import opens_like_json, outline
from trusted_context_server.core.scanning.scanner import OVERLAP
from trusted_context_server.core.scanning.view import View
from trusted_context_server.core.text import character_start

SHORT = 1 << 14
"""The size of the largest source that is read together with others."""
_MARGIN = 8 * OVERLAP
_MOST_BYTES_A_TOKEN = 8
"""A first guess. It decides how much is read at once, and never what is included."""


def cleaned(
    passage: Passage, state: CallState, *, wrapped: bool, keep_json: bool = True, foreign: bool = True
) -> Passage:
    """`wrapped` says whether a wrapper will enclose it. With `keep_json`, a text that was valid JSON still is."""
    passage = redacted(visible(passage, state), state, keep_json=keep_json)
    return escaped(passage, state, wrapped=wrapped, foreign=foreign)


def cleaned_beginning(passage: Passage, allowance: int, state: CallState, *, wrapped: bool) -> Passage:
    """The same as `cleaned`, but it may stop some way past the part that costs more than the allowance."""
    data = passage.data
    size, check = _MOST_BYTES_A_TOKEN * state.tokenizer.tokens(allowance), state.check
    while 2 * (size + _MARGIN) < len(data) and not opens_like_json(data):
        head = cleaned(passage._replace(data=data[: character_start(data, size + _MARGIN)]), state, wrapped=wrapped)
        # Only its last bytes can differ from the whole text's, unless padding stretches a value across the margin.
        sure = character_start(head.data, max(0, len(head.data) - _MARGIN))
        if state.tokenizer.cost(head.data[:sure], check, allowance) > allowance:
            margin = squeezed(fully_decoded(head.data[sure:], check).through(SKELETON, check), check)
            if len(margin.data) >= OVERLAP:
                return head
        size *= 8
    return cleaned(passage, state, wrapped=wrapped)


def visible(passage: Passage, state: CallState) -> Passage:
    """Without invisible messages. In JSON they may be escaped; in other text such an escape is somebody's code."""
    check = state.check
    if may_hold_strays(passage.data, check):
        passage = _without_strays(passage, View, check)
    if _may_hold_escaped_strays(passage.data, check) and outline(passage.data, state.limits.max_json_depth, check):
        passage = _without_strays(passage, lambda data: string_content(data, check), check)
    return passage


def _may_hold_escaped_strays(data: bytes, check: Check) -> bool:
    return ord("\\") in data and opens_like_json(data) and matches_at(ord("\\"), ESCAPED_STRAY, data, check)


def _without_strays(passage: Passage, read: Callable[[bytes], View], check: Check) -> Passage:
    view = read(passage.data)
    if may_hold_tag_characters(view.data):
        removals = tag_character_removals(view.data, check)
        passage = passage.edited((Edit(*view.origin(start, end), b"") for start, end, *_ in removals), check)
        view = read(passage.data)
    return passage.edited((Edit(*view.origin(*span), b"") for span in strays(view.data, check)), check)


def redacted(passage: Passage, state: CallState, *, keep_json: bool = False) -> Passage:
    if replacements := _replacements(passage.data, keep_json, state):
        noted = state.spread.note(passage.data, replacements, passage.place) if passage.place else replacements
        passage = passage.edited(_edits(passage.data, noted, state), state.check)
    if not (state.spread and passage.place):
        return passage
    return _without(passage, state.spread.find(passage.data, passage.place), keep_json, state)


def spread_from(passage: Passage, state: CallState) -> None:
    """Lets the values spread that `redacted` would with `keep_json`, and replaces none."""
    if passage.place:
        for _ in state.spread.note(passage.data, _replacements(passage.data, True, state), passage.place):
            state.check()


def read_ahead(contents: Iterable[bytes], state: CallState) -> None:
    """Finds together what `redacted` is likely to be asked for in short sources. That changes no result."""
    check, depth = state.check, state.limits.max_json_depth

    def find(texts: list[bytes]) -> Iterator[tuple[Replacement, ...] | Packed]:
        for data, findings in zip(texts, state.rules.redactor.find_each(texts, check), strict=True):
            yield () if findings is None else packed(confined(data, findings, depth, check))

    unread = [data for data in dict.fromkeys(contents) if data not in state.read_ahead]
    texts = [data for data in unread if not may_hold_strays(data) and not _may_hold_escaped_strays(data, check)]
    state.read_ahead.update(zip(texts, map(tuple, state.cache.each("json", texts, find)), strict=True))


def without_named(passage: Passage, state: CallState) -> Passage:
    """Less the values that the caller named, and no others."""
    return _without(passage, state.spread.find(passage.data, Place(-1, Trust.TRUSTED, False)), False, state)


def _without(passage: Passage, findings: Iterator[Finding], keep_json: bool, state: CallState) -> Passage:
    data, check = passage.data, state.check
    left = (item for item in findings if not passage.touches_a_placeholder(*item[:2]))
    replacements = confined(data, left, state.limits.max_json_depth, check) if keep_json else unconfined(left)
    return passage.edited(_edits(data, replacements, state), check)


def escaped(passage: Passage, state: CallState, *, wrapped: bool, foreign: bool = False) -> Passage:
    """A `foreign` text is a source or a tool result. The user, the model and the harness may use a harness's tags."""
    edits = _escapes(passage.data, state, wrapped, foreign)
    return passage.edited(edits, state.check) if edits else passage


def _escapes(data: bytes, state: CallState, wrapped: bool, foreign: bool) -> Iterator[Edit] | None:
    edits = tag_escapes(data, state.check, wrapped=wrapped) if may_hold_tags(data, state.check) else None
    if foreign and (tags := state.rules.harness_tags).may_be_in(data, state.check):
        return (edit for edit, _ in groupby(heapq.merge(edits or (), tags.escapes(data, state.check))))
    return edits


def escaped_across(parts: list[Passage], state: CallState, *, foreign: bool) -> list[Passage]:
    """For the parts of one message, which a provider joins: a tag may begin in one and go on in the next."""
    joined = b"".join(part.data for part in parts)
    if not (edits := _escapes(joined, state, False, foreign)):
        return parts
    starts = [0, *accumulate(len(part.data) for part in parts)]
    parts = parts[:]
    for number, own in groupby(edits, lambda edit: bisect_right(starts, edit.start) - 1):
        shift = starts[number]
        parts[number] = parts[number].edited([Edit(a - shift, b - shift, text) for a, b, text, _ in own], state.check)
    return parts


def _replacements(data: bytes, keep_json: bool, state: CallState) -> tuple[Replacement, ...] | Packed:
    found: tuple[Replacement, ...] | Packed | None
    if keep_json and len(data) <= SHORT and (found := state.read_ahead.get(data)) is not None:
        return found
    key, check = state.cache.key("json" if keep_json else "text", data), state.check
    if (found := state.cache.get(key)) is None:
        check()
        found, depth = (), state.limits.max_json_depth
        if findings := state.rules.redactor.find(data, check):
            found = packed(confined(data, findings, depth, check) if keep_json else unconfined(findings))
        state.cache.put(key, found)
    return found


def _edits(data: bytes, replacements: Iterable[Replacement], state: CallState) -> Iterator[Edit]:
    for start, end, type_, quoted in replacements:
        placeholder = state.placeholders.of(type_, data[start:end], state.check)
        yield Edit(start, end, b'"%s"' % placeholder.text if quoted else placeholder.text, placeholder)
