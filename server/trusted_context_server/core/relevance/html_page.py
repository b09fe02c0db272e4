"""Reduces an HTML page to its visible text, with headings marked as in Markdown.

It follows HTML's rules for tags, quoted attributes, comments and raw text. On real pages, `html.parser` takes over
three times as long. lxml and selectolax are quicker, but give no byte offsets, which the manifest needs.
"""

import html
import re
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from trusted_context_server.core.inspection.passage import Edit
from trusted_context_server.core.relevance.pieces import Pieces

_PAGE = re.compile(
    rb"(?is)(?:\xef\xbb\xbf)?\s*(?:(?:<\?.*?>|<!--.*?-->)\s*)*+"
    rb"<(?:!doctype html|html|head|body|div|main|article|section)[\s>]"
)
_ATTRIBUTES = rb"""(?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+(?:>|\Z)"""
_UNSEEN = b"|".join(
    rb"%s(?=[\s/>])%s(?:(?<=/>)|(?:[^<]++|<(?!/%s[\s>]))*+(?:</[^>]*+>?)?)" % (name, _ATTRIBUTES, name)
    for name in (b"script", b"style", b"svg", b"template", b"noscript", b"select")
)
_TAG = rb"<(?:/[a-zA-Z][^>]*+>?|(?=[sStTnN])(?i:%s)|[a-zA-Z]%s|!--(?:[^-]++|-(?!->))*+(?:-->)?|[!?][^>]*+>?)\s*+" % (
    _UNSEEN,
    _ATTRIBUTES,
)
_MARKUP = re.compile(rb"%s(?:%s){0,255}+|&#?\w{1,32};" % (_TAG, _TAG))
_BLOCK = re.compile(
    rb"(?i)</?(?:(h[1-6])|p|div|li|[uod]l|d[td]|tr|table|br|hr|pre|title|section|article|main|nav|aside|header|footer"
    rb"|blockquote|figure|figcaption|form|button|body)[\s/>]"
)
_CELL = re.compile(rb"(?i)<t[dh][\s>]")
_SPACE = re.compile(rb">\s")
_OPENED_HEADING = re.compile(rb"(?i)<h([1-6])[\s>]")
_ARTICLE_BYTES = 240


def is_page(data: bytes) -> bool:
    return bool(_PAGE.match(data[:4096]))


def markup_removals(data: bytes) -> Iterator[Edit]:
    position, stand_in = 0, lru_cache(1024)(_stand_in)
    for match in _MARKUP.finditer(data):
        (start, end), text = match.span(), stand_in(match[0])
        if text and text.startswith(b"\n\n"):
            start, text = (position + len(data[position:start].rstrip()), text) if start else (0, text[2:])
        yield Edit(start, position := end, text)


def _stand_in(markup: bytes) -> bytes:
    if markup.startswith(b"&"):
        return html.unescape(markup.decode()).encode()
    if _BLOCK.search(markup):
        heading = _OPENED_HEADING.search(markup[-400:])
        return b"\n\n" + (b"#" * int(heading[1]) + b" " if heading else b"")
    return b" | " if _CELL.search(markup) else b" " * bool(_SPACE.search(markup))


def weigh_page(data: bytes, pieces: Pieces, room: int) -> None:
    """An article is in long paragraphs, from its title on. Menus, teasers and footers are in short ones."""
    starts = np.array(pieces.starts, np.int64)
    sizes = np.array(pieces.ends, np.int64) - starts
    paragraphs = np.cumsum([data.endswith(b"\n\n", 0, start) for start in pieces.starts], dtype=np.int64)
    fullness = np.minimum(1.0, np.bincount(paragraphs, sizes)[paragraphs] / _ARTICLE_BYTES)
    in_article = (starts >= (b"\n\n" + data).find(b"\n\n# ")) & (fullness > 0.4)
    read = np.cumsum(sizes * in_article) - sizes
    opening = in_article * np.select([2 * read < room, read < room], [0.8, 0.25])
    pieces.priors, pieces.weights = (pieces.priors + 0.5 * fullness + opening).tolist(), (0.5 + 0.5 * fullness).tolist()
