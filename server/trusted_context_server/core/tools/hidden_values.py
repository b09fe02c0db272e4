"""The values that placeholders stand for in one text. An agent's check reads the same results again on every turn."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from itertools import islice

from trusted_context_server.core.conversation.pieces import Locator, NotLocated
from trusted_context_server.core.digests import digest_of
from trusted_context_server.core.inspection.cache import packed
from trusted_context_server.core.inspection.cleaning import spread_from, visible
from trusted_context_server.core.inspection.fragment import Origin
from trusted_context_server.core.inspection.passage import Placeholder
from trusted_context_server.core.model import paced
from trusted_context_server.core.redaction.spreading import TASK
from trusted_context_server.core.tools.turn import Witness

Hidden = tuple[str, str, bytes, bool]
"""A placeholder, its type, a spelling for which `Placeholders.of` gives it, and whether that is disguised."""

_REMEMBERED = (Origin.RESULT, Origin.SOURCE)
_SHORTEST_REMEMBERED = 1 << 10
_BATCH = 256
_NOTHING_SPREADS = "nothing spreads"


def hidden_in(witness: Witness) -> Iterator[Hidden]:
    """In order. Whether or not the cache knows the text, its values then spread."""
    state, key = witness.state, _key(witness)
    if witness.inspection.quarantined:
        return
    if (known := state.cache.get(key)) is None:
        yield from _read(witness, key)
        return
    passages = [visible(fragment.passage(), state) for fragment in paced(witness.fragments, state.check)]
    for passage in () if state.cache.get((key, _NOTHING_SPREADS)) is not None else passages:
        spread_from(passage, state)
    data, name, rows = b"\n".join([passage.data for passage in passages]), state.placeholders.name, iter(known)
    while batch := [(name(type_, mark >> 1), type_, data[a:b], mark & 1) for a, b, type_, mark in islice(rows, _BATCH)]:
        state.check()
        yield from batch


def _read(witness: Witness, key: Hashable) -> Iterator[Hidden]:
    state, learned = witness.state, len(witness.state.spread.learned)
    passages = witness.inspection.passages()
    own = list(dict.fromkeys(item for passage in passages for item in paced(passage.placeholders, state.check)))
    if key and state.cache.has_room_for(len(own)):
        with suppress(NotLocated):
            state.cache.put(key, packed(_located(own, witness)))
        if own and witness.fragments[0].position < TASK and learned == len(state.spread.learned):
            state.cache.put((key, _NOTHING_SPREADS), ())
    for item in paced(own, state.check):
        yield item.text.decode(), item.type, state.placeholders.spelling_of(item), item.disguised


def _key(witness: Witness) -> Hashable:
    """The spread's stamp covers only the history, so a source has no key once any value spreads."""
    state, fragments = witness.state, witness.fragments
    position = fragments[0].position
    if (
        state.cache.cache is None
        or sum(len(item.data) for item in fragments) < _SHORTEST_REMEMBERED
        or any(item.origin not in _REMEMBERED for item in fragments)
        or (position >= TASK and state.spread)
    ):
        return None
    texts = [(state.hash(item.data), item.origin.value, item.trust) for item in fragments]
    digest = digest_of([state.hash(state.placeholders.key), texts])
    return state.cache.key_of("hidden", digest), state.spread.stamp(position)


def _located(own: Iterable[Placeholder], witness: Witness) -> Iterator[tuple[int, int, str, int]]:
    """Where each is spelled, its type, and a mark: its keyed digest, then one bit for a disguise."""
    state, placeholders = witness.state, witness.state.placeholders
    texts = [visible(fragment.passage(), state).data for fragment in paced(witness.fragments, state.check)]
    locator = Locator(b"\n".join(texts), state.check)
    for item in own:
        yield *locator.span(placeholders.spelling_of(item)), item.type, placeholders.digest(item) << 1 | item.disguised
