"""Finds HTML pages, alone or in the strings of JSON, and weighs the text that is left of one."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from trusted_context_server.core.inspection.passage import Edit
from trusted_context_server.core.model import Check, Span
from trusted_context_server.core.relevance.html_markup import markup_removals
from trusted_context_server.core.relevance.pieces import Pieces
from trusted_context_server.core.scanning.escapes import string_content
from trusted_context_server.core.scanning.json_outline import Outline

_HTTP_HEADS = re.compile(rb"(?:HTTP/\d(?:[^\r\n]++\r?\n)++\r?\n)*+")
# After HTTP's own headers, a page is as any other. After other labelled lines, such as its address, it must be whole.
_PAGE = re.compile(
    rb"(?i)(?:\xef\xbb\xbf)?(?:%s(?:\xef\xbb\xbf)?\s*+(?:(?s:<\?.*?>|<!--.*?-->)\s*+)*+"
    % _HTTP_HEADS.pattern
    + rb"<(?:!doctype html|html|head|body|div|main|article|section)|(?:(?:\w[\w -]{0,40}+:.*+|\r?)\n)++"
    rb"<(?:!doctype html|html))[\s>]"
)
_BEGINNING = 1 << 14
_ANY_PAGE = re.compile(rb"(?i)(?:<|\\u003c)(?:!doctype|html|head|body|div|main|article|section)")
SHORTEST_DOCUMENT = 400
"""A shorter JSON string stays as it is."""
_ARTICLE_BYTES = 240


def is_page(data: bytes) -> bool:
    return bool(_PAGE.match(data, 0, _BEGINNING))


def pages_in(outline: Outline, check: Check) -> Iterator[Span]:
    """Where each string that holds a page has its quotes."""
    data, end = outline.data, 0
    has_tags = b"<" in data or b"\\u003" in data
    while has_tags and (tag := _ANY_PAGE.search(data, end)):
        check()
        start, end = outline.opening_quote(tag.start()), outline.closing_quote(tag.start())
        is_key = data.startswith(b":", outline.value_start(end + 1))
        if end - start > SHORTEST_DOCUMENT and not is_key:
            beginning = data[start + 1 : min(end, start + _BEGINNING)]
            if is_page(string_content(beginning, check).data):
                yield start, end


def removals_in_strings(data: bytes, pages: list[Span], check: Check) -> Iterator[Edit]:
    escaped = lru_cache(1024)(lambda text: json.dumps(text.decode(), ensure_ascii=False)[1:-1].encode())
    for opening, closing in pages:
        view = string_content(data[opening + 1 : closing], check)
        for start, end, text, _ in markup_removals(view.data):
            first, last = view.origin(start, end)
            yield Edit(opening + 1 + first, opening + 1 + last, escaped(text))


def weigh_page(data: bytes, pieces: Pieces, room: int) -> None:
    """An article is in long paragraphs, from its title on. Menus, teasers and footers are in short ones."""
    starts = np.array(pieces.starts, np.int64)
    sizes = np.array(pieces.ends, np.int64) - starts
    paragraphs = np.cumsum([data.endswith((b"\n\n", b"|\n"), 0, start) for start in pieces.starts], dtype=np.int64)
    fullness = np.minimum(1.0, np.bincount(paragraphs, sizes)[paragraphs] / _ARTICLE_BYTES)
    if headers := _HTTP_HEADS.match(data).end():  # type: ignore[union-attr]
        fullness[starts < headers] = 0.0
        pieces.priors[0] += 1.0  # The status.
    in_article = (starts >= (b"\n\n" + data).find(b"\n\n# ")) & (fullness > 0.4)
    read = np.cumsum(sizes * in_article) - sizes
    opening = in_article * np.select([2 * read < room, read < room], [0.8, 0.25])
    pieces.priors, pieces.weights = (pieces.priors + 0.5 * fullness + opening).tolist(), (0.5 + 0.5 * fullness).tolist()
