"""Takes out of a text what no cut would keep: a byte-order mark, and the markup of its pages."""

from codecs import BOM_UTF8
from typing import NamedTuple

import numpy as np

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.inspection.cleaning import cleaned
from trusted_context_server.core.inspection.passage import Edit, Passage
from trusted_context_server.core.model import Span
from trusted_context_server.core.relevance.html_markup import markup_removals
from trusted_context_server.core.relevance.html_page import is_page, pages_in, removals_in_strings
from trusted_context_server.core.scanning.json_outline import Outline, opens_like_json, outline


class Reduction(NamedTuple):
    passage: Passage
    structure: Outline | None
    """If it is JSON."""
    pages: dict[int, int]
    """Where the text of each page starts, and where it ends."""


def without_byte_order_mark(passage: Passage, state: CallState) -> Passage:
    return passage.edited([Edit(0, len(BOM_UTF8), b"")], state.check) if passage.data.startswith(BOM_UTF8) else passage


def reduced(passage: Passage, state: CallState, *, wrapped: bool) -> Reduction:
    """What tags had parted is a new text, so it is cleaned again."""
    data, check, depth = passage.data, state.check, state.limits.max_json_depth
    structure = outline(data, depth, check) if opens_like_json(data) else None
    if not structure and is_page(data):
        text = cleaned(passage.edited(markup_removals(data), check), state, wrapped=wrapped, keep_json=False)
        return Reduction(text, None, {0: len(text.data)})
    if structure and (pages := list(pages_in(structure, check))):
        text = cleaned(passage.edited(removals_in_strings(data, pages, check), check), state, wrapped=wrapped)
        if left := outline(text.data, depth, check):
            return Reduction(text, left, _moved(pages, passage, text, left))
    return Reduction(passage, structure, {})


def _moved(pages: list[Span], before: Passage, after: Passage, structure: Outline) -> dict[int, int]:
    """A string is known by where its closing quote was in the text as sent."""
    ends = structure.closing_quotes()
    was_page = np.isin(after.origins(ends), before.origins([end for _, end in pages]))
    return {structure.opening_quote(ends[number]) + 1: ends[number] for number in np.flatnonzero(was_page)}
