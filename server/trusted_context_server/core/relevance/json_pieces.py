"""Divides JSON into whole members. One that is too large for the room is divided in turn, and so is a long string."""

from collections.abc import Container
from dataclasses import dataclass, field

from trusted_context_server.core.model import Check, paced
from trusted_context_server.core.relevance.html_page import SHORTEST_DOCUMENT, weigh_page
from trusted_context_server.core.relevance.pieces import Pieces, Setting, most_pieces
from trusted_context_server.core.relevance.query import Query
from trusted_context_server.core.relevance.text_pieces import text_pieces
from trusted_context_server.core.scanning.escapes import string_content
from trusted_context_server.core.scanning.json_outline import Outline

_DEEPEST = 32
_SMALL_MEMBER, _MOST_SMALL_MEMBERS = 120, 8
_LARGE = 0.7
"""Of the room."""


def json_pieces(outline: Outline, pages: Container[int], query: Query, room: int, most: int, check: Check) -> Pieces:
    """Between two of them there is at most a comma. `room` is about how many bytes will be kept.

    `pages` has where the content of each string starts that is the text of a page.
    """
    division = _Division(outline, pages, query, room, most, check)
    division.add(0, outline.value_start(0), len(outline.data), 0, (), Setting.ARRAY)
    return division.pieces


@dataclass(slots=True)
class _Division:
    outline: Outline
    pages: Container[int]
    query: Query
    room: int
    most: int
    check: Check
    pieces: Pieces = field(default_factory=Pieces)

    def add(self, start: int, value: int, end: int, depth: int, needs: tuple[int, ...], setting: Setting) -> None:
        """One member. Its key, if it has one, lies between `start` and `value`."""
        self.check()
        outline, pieces, first = self.outline, self.pieces, len(self.pieces.starts)
        opener, size = outline.data[value : value + 1], end - start
        pieces.add(start, end, needs, setting)
        is_document = opener == b'"' and size > max(SHORTEST_DOCUMENT, self.room // 3)
        is_large = opener in b"[{" and size > _LARGE * self.room and depth < _DEEPEST
        if depth and (first > 2 * self.most or not (is_document or is_large)):
            return
        last = outline.closing_quote(value) if opener == b'"' else outline.closing_bracket(value, depth + 1)
        pieces.ends[first] = value + 1
        pieces.openers.add(first)
        labels: list[int] = []
        if opener == b'"':
            self._add_string(value + 1, last, first)
        elif outline.value_start(value + 1) < last:
            labels = self._add_members(value, last, depth + 1, first)
        pieces.needs[first] += (len(pieces), *labels)
        pieces.closers.add(len(pieces))
        pieces.add(last, end, (first,), setting)

    def _add_members(self, opening: int, last: int, depth: int, parent: int) -> list[int]:
        """Gives the small members of an object that has few, such as an id or a total, which say what the rest is."""
        outline, is_object = self.outline, self.outline.data[opening] == ord("{")
        setting, shortest = Setting.OBJECT if is_object else Setting.ARRAY, len(outline.data) // self.most
        small, start, count = [], opening + 1, 0
        while start < last:
            self.check()
            comma = outline.next_comma(start, last, depth)
            end, number = last if comma < 0 else comma, len(self.pieces.starts)
            if end - start < shortest and count > _MOST_SMALL_MEMBERS:  # In a very long list, neighbours go together.
                end = max(end, outline.last_comma(start, min(last, start + shortest), depth))
                self.pieces.add(start, end, (parent,), setting)
            elif end - start <= min(SHORTEST_DOCUMENT, _LARGE * self.room):
                self.pieces.add(start, end, (parent,), setting)
            else:
                value = outline.value_start(outline.closing_quote(start) + 1) + 1 if is_object else start
                self.add(start, outline.value_start(value), end, depth, (parent,), setting)
            if is_object and end - start <= _SMALL_MEMBER and len(self.pieces.starts) == number + 1:
                small.append(number)
            start, count = end + 1, count + 1
        return small if len(small) <= _MOST_SMALL_MEMBERS else []

    def _add_string(self, start: int, end: int, parent: int) -> None:
        view = string_content(self.outline.data[start:end], self.check)
        if view.data:
            most = min(most_pieces(end - start, len(self.outline.data)), self.most)
            inside = text_pieces(view.data, self.query, self.room, most, self.check)
            if start in self.pages:
                weigh_page(view.data, inside, self.room)
            ends = [start + view.origin(own - 1, own)[1] for own in paced(inside.ends, self.check)]
            self.pieces.add_string(inside, [start, *ends], parent)
