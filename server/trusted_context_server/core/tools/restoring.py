"""Puts values back in place of the placeholders in a call, and denies a call whose placeholder cannot be restored."""

import json
import re
from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from operator import attrgetter

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.errors import TooManyCalls
from trusted_context_server.core.model import Trust, paced
from trusted_context_server.core.redaction.catalog import TYPES
from trusted_context_server.core.redaction.detector import SECRET
from trusted_context_server.core.scanning.escapes import fully_decoded
from trusted_context_server.core.scanning.fold import PLAIN
from trusted_context_server.core.tools.hidden_values import hidden_in
from trusted_context_server.core.tools.model import CallReason, Denied
from trusted_context_server.core.tools.patterns import Pattern, joined, spliced
from trusted_context_server.core.tools.turn import Witness

MOST_RESTORED = 4_000_000
"""Characters in one request. A short placeholder may stand many times for a long value."""
_KEYED = Pattern(r"\[([A-Z][A-Z0-9_]{0,31})_([0-9a-f]{12})\]")
_ESCAPES = Pattern(
    r'(?:\\["\\/bfnrt]|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}){1,4096}+'
)
# The last group of a UUID has as many digits, and is common.
_DIGEST = Pattern(r"(?<![0-9a-f])(?<![0-9a-f]{4}-)[0-9a-f]{12}(?![0-9a-f])")
_HASH = Pattern(r"_[0-9a-fA-F]{6}")
"""Every near miss has one, and it is far quicker to look for."""
_decode = json.JSONDecoder().raw_decode
_UNKNOWN = CallReason.PLACEHOLDER_UNKNOWN, "Its arguments hold a placeholder whose value is not known."
_MANGLED = (
    CallReason.PLACEHOLDER_MANGLED,
    "Its arguments hold a placeholder whose spelling was changed. It must be copied exactly, with its brackets.",
)


class Restorer:
    def __init__(self, witnesses: Sequence[Witness], gathered: Mapping[str, str], state: CallState) -> None:
        self._state, self._gathered = state, gathered
        self._restored = 0
        # A text is redacted again only when a placeholder is looked for, and the most trusted texts come first.
        self._unread = deque(sorted(witnesses, key=attrgetter("trust")))
        self._found: dict[str, tuple[Trust, bool, str, bytes]] = {}
        """The best spelling of each placeholder, after its trust, whether it is disguised, and its type."""
        self._to_read_again = list(self._unread)
        policy = state.profile.redaction
        own_types = (*policy.known_types, *state.spread.known_types, *(own.type for own in policy.patterns))
        types = "|".join(sorted({*TYPES, *own_types}))
        self._unkeyed = Pattern(rf"\[(?:{types})\]", re.IGNORECASE)
        self._near_miss = Pattern(rf"(?i:\[ ?(?:{types})_[0-9a-f]{{6,}}+\b)|\b(?:{types})_(?i:[0-9a-f]{{10,14}})\b")

    def restored(self, text: str, types: Collection[str], *, is_json: bool) -> str:
        """Raises Denied. `types` are those that the tool may be given, and JSON must be valid."""
        check = self._state.check
        if not is_json:
            self._refuse_changed(text)
            return _KEYED.sub(lambda match: self._permitted(match, types), text, check)
        self._refuse_changed(joined(f"{written}\n" for _, _, written in self._strings_in(text)))
        edits = (
            (start, end, self._restored_string(text[start:end], written, types))
            for start, end, written in self._strings_in(text)
            if "[" in written
        )
        return spliced(text, edits)

    def as_received(self, arguments: str) -> str:
        """Of a call that has run already: its arguments as written and as the tool read them, with their values."""
        check = self._state.check
        decoded = _ESCAPES.sub(lambda run: json.loads(f'"{run[0]}"'), arguments, check)
        both = arguments if decoded == arguments else f"{arguments}\n{decoded}"
        return _KEYED.sub(lambda match: self._value(match) or match[0], both, check)

    def _strings_in(self, text: str) -> Iterator[tuple[int, int, str]]:
        end = 0
        while (start := text.find('"', end)) >= 0:
            self._state.check()
            written, end = _decode(text, start)
            yield start, end, written

    def _restored_string(self, string: str, written: str, types: Collection[str]) -> str:
        check = self._state.check
        meant, plain = (sum(1 for _ in _KEYED.finditer(text, check)) for text in (written, string))
        if plain < meant:  # One is spelled with escapes.
            string = json.dumps(written, ensure_ascii=False)
        return _KEYED.sub(
            lambda match: json.dumps(self._permitted(match, types), ensure_ascii=False)[1:-1], string, check
        )

    def _permitted(self, match: re.Match[str], types: Collection[str]) -> str:
        if match[1] == SECRET:
            fault = "of a secret, which is never restored"
        elif not self._state.profile.redaction.reversible:
            fault = "and the profile's redaction is not reversible"
        elif match[1] not in types:
            fault = "of a type that is not in the tool's restore"
        elif value := self._value(match):
            return value
        else:
            raise Denied(*_UNKNOWN)
        raise Denied(CallReason.PLACEHOLDER_NOT_RESTORABLE, f"Its arguments hold a placeholder, {fault}.")

    def _value(self, match: re.Match[str]) -> str | None:
        text, placeholders = match[0], self._state.placeholders
        gathered = self._gathered.get(text, "") if placeholders.key else ""
        self._spend(len(gathered))
        if placeholders.keyed(match[1], gathered.encode(), self._state.check).text != text.encode():
            gathered = ""
        while self._unread or (text not in self._found and not gathered and self._start_again()):
            best, trust = self._found.get(text), self._unread[0].trust
            if (gathered and trust is Trust.UNTRUSTED) or (best and (best[0] < trust or not best[1])):
                break
            self._read_next()
        best = self._found.get(text)
        if best and not (gathered and best[0] is Trust.UNTRUSTED):
            value = placeholders.of(*best[2:], self._state.check).value.decode()
            self._spend(max(0, len(value) - len(gathered)))
            return value
        return gathered or None

    def _spend(self, characters: int) -> None:
        self._state.check()
        self._restored += characters
        if self._restored > MOST_RESTORED:
            raise TooManyCalls(MOST_RESTORED, "characters to put in place of placeholders")

    def _start_again(self) -> bool:
        """Once all texts are read, all values are known, and may spread into a text that was read before them."""
        witnesses, self._to_read_again = self._to_read_again, []
        self._state.spread.settle(witness.source_id for witness in witnesses)
        self._unread.extend(witnesses if self._state.spread else ())
        return bool(self._unread)

    def _read_next(self) -> None:
        witness = self._unread.popleft()
        for text, type_, spelling, disguised in hidden_in(witness):
            known = self._found.get(text)
            if not known or (known[0] is witness.trust and known[1] and not disguised):
                self._found[text] = witness.trust, disguised, type_, spelling

    @cached_property
    def _all(self) -> set[str]:
        """The digest of each keyed placeholder that the model may have seen, and the text of each other one."""
        while self._unread or self._start_again():
            self._read_next()
        texts = paced([*self._found, *self._gathered], self._state.check)
        return {match[2] if (match := _KEYED.fullmatch(text)) else text for text in texts}

    def _refuse_changed(self, text: str) -> None:
        check = self._state.check
        try:
            rest = _KEYED.sub(lambda _: " ", text, check).encode()
        except UnicodeEncodeError:
            raise Denied(CallReason.BAD_ARGUMENTS, "Its arguments hold a lone surrogate.") from None
        plain = fully_decoded(rest, check).through(PLAIN, check).data.translate(None, b"\\*").decode()
        if _HASH.search(plain, check) and self._near_miss.search(plain, check):
            raise Denied(*_MANGLED)
        if any(digest[0] in self._all for digest in _DIGEST.finditer(plain.lower(), check)):
            raise Denied(*_MANGLED)
        if not self._state.placeholders.key:  # With a key, [EMAIL] is no placeholder of ours.
            for match in self._unkeyed.finditer(plain, check):
                if (found := match[0]).isupper() or found.upper() in self._all:
                    raise Denied(*_UNKNOWN if found.isupper() and found in text else _MANGLED)
