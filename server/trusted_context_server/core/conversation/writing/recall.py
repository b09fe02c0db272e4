"""Spares a turn the work that earlier turns did on the same messages.

The cache has up to three things for a message: what inspection found, what clearing it would save, and the pieces of
its finished texts. They hold only after the same values have spread, so each is stamped with a digest of those.
"""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.conversation.drafts import Draft, Text, share_out, slack, write_back
from trusted_context_server.core.conversation.formats.base import Format
from trusted_context_server.core.conversation.inspection import fill_in, screened
from trusted_context_server.core.conversation.pieces import Locator, NotLocated, pieced_together, pieces_of
from trusted_context_server.core.conversation.writing.relevant.clearing import Clearing, clearing_of, most_identifiers
from trusted_context_server.core.conversation.writing.relevant.cuts import cut_results
from trusted_context_server.core.conversation.writing.relevant.questions import Questions
from trusted_context_server.core.inspection.cleaning import visible
from trusted_context_server.core.inspection.fragment import Origin
from trusted_context_server.core.inspection.passage import Passage
from trusted_context_server.core.model import Reason, RuleMatch
from trusted_context_server.core.redaction.spreading import Found


class Recall:
    def __init__(self, format_: Format, questions: Questions, state: CallState) -> None:
        self._format, self._questions, self._state = format_, questions, state
        self._earlier = state.spread
        """The spread as it was at the message that was last read."""
        self._identifiers = most_identifiers(state)
        self._clearings: dict[int, Clearing] = {}
        self._asked: dict[int, Hashable] = {}
        """What a message's notices depend on. Most list all their identifiers, and so depend on nothing."""

    def inspect(self, drafts: Sequence[Draft]) -> None:
        """Gives each draft its counts and matches. The texts of a message that was seen before are not read."""
        state, spread, cache = self._state, self._state.spread, self._state.cache
        keys = self._keys(drafts)
        entries = list(map(cache.get, keys))
        batch = iter(screened([draft for draft, entry in zip(drafts, entries, strict=True) if not entry], state))
        for draft, key, entry in zip(drafts, keys, entries, strict=True):
            state.check()
            first, stamp = len(spread.learned), spread.stamp(draft.message.position)
            if entry and entry[0][0] == stamp:
                _, draft.fixed_tokens, draft.recalled_tokens, draft.unscanned, draft.changes, draft.over_cap = entry[0]
                draft.recalled = True
                if len(entry) > 1:
                    self._relearn(draft, entry[1:])
            else:
                fill_in(draft, screened([draft], state)[0] if entry else next(batch), self._format, state)
                key = None if draft.withheld or draft.cut_for else key  # Its message has been rewritten already.
                if key:
                    self._remember(draft, key, stamp, first)
            draft.key, draft.stamp, draft.learned_before, draft.learned_after = key, stamp, first, len(spread.learned)

    def read(self, drafts: Iterable[Draft]) -> None:
        """Reads the texts of those that were recalled, as `inspect` would have."""
        state, spread = self._state, self._state.spread
        recalled = [draft for draft in drafts if draft.recalled]
        for draft, inspections in zip(recalled, screened(recalled, state), strict=True):
            state.spread = self._earlier = spread.as_it_was(draft.learned_before, self._earlier)
            try:
                draft.matches = ()
                fill_in(draft, inspections, self._format, state)
                if draft.cut_for is Reason.CLEARED:
                    clearing_of(draft, self._questions, state).apply(state)
                self._yield(draft)
            finally:
                state.spread = spread

    def saving(self, draft: Draft) -> int:
        """The tokens that `clear` would free."""
        cache, variant = self._state.cache, ("saving", self._identifiers)
        if draft.recalled and (
            known := cache.get(self._key(draft, variant))
            or cache.get(self._key(draft, (variant, self._asked_of_notice(draft, is_ranked=True))))
        ):
            saving, draft.recalled_slack = known[0]
            return int(saving)
        self.read([draft])
        clearing = self._clearings[id(draft)] = clearing_of(draft, self._questions, self._state)
        asked = self._asked_of_notice(draft, is_ranked=clearing.is_ranked)
        cache.put(
            self._key(draft, (variant, asked) if asked else variant), ((clearing.saving, slack(draft, self._state)),)
        )
        return clearing.saving

    def clear(self, draft: Draft, saving: int) -> None:
        if draft.recalled:
            draft.recalled_tokens -= saving
            draft.cut_for, draft.changes = Reason.CLEARED, True
        else:
            self._clearings[id(draft)].apply(self._state)

    def shorten(self, draft: Draft, tokens: int) -> None:
        """Its results give up fewer tokens than `clear` would take, and are cut."""
        draft.yielded, draft.cut_for, draft.changes = tokens, Reason.BUDGET, True
        if draft.recalled:
            draft.recalled_tokens -= tokens
        else:
            self._yield(draft)

    def finish(self, drafts: Iterable[Draft]) -> None:
        """Makes their cuts, and only then writes their texts into their messages: a cut goes by words as sent."""
        for draft, changed in [(draft, self._changed(draft)) for draft in drafts]:
            if changed:
                write_back(draft, changed)

    def _asked_of_notice(self, draft: Draft, *, is_ranked: bool) -> Hashable:
        asked = self._asked[id(draft)] = self._questions.key(draft, for_cut=False) if is_ranked else None
        return asked

    def _yield(self, draft: Draft) -> None:
        if draft.yielded:
            share_out(draft.result_texts, sum(text.allowed for text in draft.result_texts) - draft.yielded, self._state)

    def _changed(self, draft: Draft) -> list[Text]:
        state, reason = self._state, draft.cut_for
        by_relevance = state.keeps_relevant and (draft.over_cap or reason is not None)
        if reason is Reason.CLEARED and not draft.over_cap:
            asked = self._asked.get(id(draft))
        else:
            asked = by_relevance and self._questions.key(draft, for_cut=True)
        variant = reason, draft.yielded, asked, reason is Reason.CLEARED and self._identifiers
        if draft.recalled and (known := state.cache.get(self._key(draft, variant))):
            return self._restore(draft, known)
        self.read([draft])
        if by_relevance:
            cut_results(draft, self._questions, state)
        draft.cut(state)
        changed = [(number, text) for number, text in enumerate(draft.texts) if text.changed]
        recurs = reason is not Reason.BUDGET or draft.yielded
        if changed and recurs and not draft.withheld and (key := self._key(draft, variant)):
            with suppress(NotLocated):
                state.cache.put(key, self._described(draft, changed), large=True)
        return [text for _, text in changed]

    def _keys(self, drafts: Sequence[Draft]) -> list[Hashable]:
        """The same JSON is treated another way in another format, with another key, or as another tool's result."""
        state = self._state
        if state.cache.cache is None:
            return [None] * len(drafts)
        treatment = f"{self._format.name}{state.ceiling:d}{state.keeps_relevant:d}"
        scope = state.cache.key_of(treatment, state.hash(state.placeholders.key))
        return [
            (scope, draft.content_hash, draft.origin is Origin.INSTRUCTIONS, draft.own_trust, *draft.result_trusts)
            if draft.message.spelling and not draft.message.repairs and draft.message.tool_tokens is None
            else None
            for draft in drafts
        ]

    def _key(self, draft: Draft, variant: Hashable) -> Hashable:
        """None once a value has been found that spreads to the message and is not in its stamp."""
        spread = self._state.spread
        is_settled = draft.key and not spread.has_reached(draft.message.position, since=draft.learned_after)
        return (draft.key, draft.stamp, variant, spread.exhausted) if is_settled else None

    def _remember(self, draft: Draft, key: Hashable, stamp: Hashable, first: int) -> None:
        draft.changes = draft.over_cap or any(text.changed for text in draft.texts)
        tokens = draft.tokens - draft.fixed_tokens
        items: list[object] = [(stamp, draft.fixed_tokens, tokens, draft.unscanned, draft.changes, draft.over_cap)]
        with suppress(NotLocated):
            if learned := self._state.spread.learned[first:]:
                data, check = self._visible(draft), self._state.check
                values, names = Locator(data, check), Locator(data, check)
                items += (
                    (*values.span(found.written), found.type, *names.span(found.name_before), found.reaches_users)
                    for found, _ in learned
                )
            self._state.cache.put(key, (*items, *draft.matches), large=True)

    def _relearn(self, draft: Draft, items: Sequence[Any]) -> None:
        draft.matches = tuple([item for item in items if isinstance(item, RuleMatch)])
        if spans := items[: len(items) - len(draft.matches)]:
            data = self._visible(draft)
            for start, end, type_, name_start, name_end, reaches_users in spans:
                found = Found(data[start:end], type_, data[name_start:name_end], reaches_users)
                self._state.spread.learn(found, draft.message.position)

    def _visible(self, draft: Draft) -> bytes:
        return b"\n".join([visible(Passage(slot.read()), self._state).data for slot in draft.message.slots])

    def _described(self, draft: Draft, changed: Sequence[tuple[int, Text]]) -> tuple[object, ...]:
        """An item that tells of the whole, then the pieces of each changed text."""
        pieces = [list(pieces_of(text.passage, text.slot.read(), self._state)) for _, text in changed]
        texts = [
            (number, text.trust, text.tokens, len(own)) for (number, text), own in zip(changed, pieces, strict=True)
        ]
        rest = sum(text.allowed for text in draft.texts if not text.changed)
        whole = rest, draft.cut_for, draft.kept, draft.matches, tuple(texts)
        return whole, *(piece for own in pieces for piece in own)

    def _restore(self, draft: Draft, known: tuple[Any, ...]) -> list[Text]:
        draft.recalled_tokens, draft.cut_for, draft.kept, draft.matches, texts = known[0]
        slots, start, restored = draft.message.slots, 1, []
        for number, trust, tokens, count in texts:
            self._state.check()
            passage = pieced_together(known[start : start + count], slots[number].read(), self._state)
            restored.append(Text(slots[number], trust, passage, tokens, True, tokens))
            start += count
        draft.texts = restored
        return restored
