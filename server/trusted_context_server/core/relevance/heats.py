"""Orders many texts by their best passage, so that only the likeliest need be redacted and divided into pieces."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from trusted_context_server.core.model import Check, paced
from trusted_context_server.core.relevance.html_page import is_page
from trusted_context_server.core.relevance.query import Query, said_once
from trusted_context_server.core.scanning.escapes import unescaped
from trusted_context_server.core.scanning.view import View
from trusted_context_server.core.text import character_start

HEAT = 12
"""So many texts compete at a time."""
_ABOUT_AS_WELL, _RUNNERS_UP = 0.7, 8
"""The first heat holds all that match about as well as the best, and some more: those may all just quote the query."""
_PASSAGE = 384


def heats(texts: Sequence[bytes], query: Query, check: Check) -> list[list[int]]:
    """The numbers of the texts. HTML pages are all in one heat: a page that went whole would keep its markup."""
    if len(texts) <= HEAT or any(map(is_page, paced(texts, check))):
        return [list(range(len(texts)))]
    passages, owners = list[bytes](), list[int]()
    for number, text in enumerate(paced(texts, check)):
        if b"\\u" in text:
            text = unescaped(View(text), check).data
        bounds = [character_start(text, at) for at in paced(range(0, len(text) + _PASSAGE, _PASSAGE), check)]
        passages += [text[start:end] for start, end in pairwise(bounds)]
        owners += [number] * (len(bounds) - 1)
    best, groups = np.zeros(len(texts)), np.array(owners, np.int64)
    np.maximum.at(best, groups, query.scores(said_once(passages, check), groups, check)[0])
    order = np.argsort(-best, kind="stable").tolist()
    first = max(HEAT, int(np.count_nonzero(best > _ABOUT_AS_WELL * best.max())) + _RUNNERS_UP)
    return [sorted(order[start:end]) for start, end in pairwise([0, *range(first, len(texts), HEAT), len(texts)])]
