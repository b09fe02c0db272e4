"""Names the placeholder for a value: by its type alone, or also by a keyed hash, so that equal values match."""

import hmac
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain, groupby
from operator import itemgetter

from trusted_context_server.core.digests import canonical
from trusted_context_server.core.inspection.passage import Passage, Placeholder
from trusted_context_server.core.model import Check, Trust
from trusted_context_server.core.redaction.catalog import LABELLED_TYPES, TYPES
from trusted_context_server.core.redaction.detector import SECRET
from trusted_context_server.core.redaction.redactor import comparable
from trusted_context_server.core.scanning.escapes import unescaped, web_decoded
from trusted_context_server.core.scanning.fold import PLAIN
from trusted_context_server.core.scanning.view import View

_HASH_DIGITS = 12


@dataclass(frozen=True, slots=True)
class Placeholders:
    """Those of one request."""

    key: bytes
    tenant: str
    _made: defaultdict[str, dict[bytes, Placeholder]] = field(default_factory=lambda: defaultdict(dict))
    """By type and spelling."""
    _spellings: dict[Placeholder, bytes] = field(default_factory=dict)
    """The latest of each, where that is not its value."""
    _prefixes: dict[str, bytes] = field(default_factory=dict)

    def of(self, type_: str, spelling: bytes, check: Check) -> Placeholder:
        made = self._made[type_]
        if not self.key:
            return made.get(b"") or made.setdefault(b"", Placeholder(self.name(type_, 0).encode(), type_))
        if not (placeholder := made.get(spelling)):
            # Escapes belong to the JSON around a value, not to the value.
            placeholder = made[spelling] = self.keyed(type_, unescaped(View(spelling), check).data, check)
        if spelling != placeholder.value:
            self._spellings[placeholder] = spelling
        elif self._spellings:
            self._spellings.pop(placeholder, None)
        return placeholder

    def spelling_of(self, placeholder: Placeholder) -> bytes:
        """One for which `of` gives it."""
        return self._spellings.get(placeholder, placeholder.value)

    def keyed(self, type_: str, value: bytes, check: Check) -> Placeholder:
        plain = web_decoded(View(value), check).through(PLAIN, check).data
        prefix = self._prefixes.get(type_) or self._prefixes.setdefault(type_, canonical([self.tenant, type_]))
        digest = hmac.digest(self.key, prefix + _identity(type_, value, plain), "sha256").hex()
        text = f"[{type_}_{digest[:_HASH_DIGITS]}]".encode()
        return Placeholder(text, type_, b"" if type_ == SECRET else value, value != plain)

    def digest(self, placeholder: Placeholder) -> int:
        """With its type, this gives its text back through `name`."""
        return int(placeholder.text[-1 - _HASH_DIGITS : -1], 16) if self.key else 0

    def name(self, type_: str, digest: int) -> str:
        return f"[{type_}_{digest.to_bytes(_HASH_DIGITS // 2).hex()}]" if self.key else f"[{type_}]"


def _identity(type_: str, value: bytes, plain: bytes) -> bytes:
    """What two spellings must share to get one placeholder. Either may be restored for the other."""
    if type_ == SECRET:
        return plain
    if type_ not in TYPES or type_ in LABELLED_TYPES:  # A name's case and joints are part of the id that holds it.
        return value
    # Beyond ASCII, folding makes two domains one.
    return value.lower() if type_ == "EMAIL" and not plain.isascii() else comparable(plain)


def restorable(passages: Iterable[tuple[Trust, Passage]]) -> dict[str, str]:
    """The value of each placeholder. Of several spellings: the most trusted, then a plain one, then the first."""
    by_trust, values = sorted(passages, key=itemgetter(0)), dict[str, str]()
    for _, group in groupby(by_trust, itemgetter(0)):
        peers = [passage.placeholders for _, passage in group]
        for disguised in (False, True):
            for text, _, value, is_disguised in chain.from_iterable(map(dict.fromkeys, peers)):
                if value and is_disguised == disguised:
                    values.setdefault(text.decode(), value.decode())
    return values
