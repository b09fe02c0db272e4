"""Finds the addresses, IBANs and URLs in free text: all that could lead its reader, or its data, somewhere else."""

import html
import re
from collections.abc import Iterator
from itertools import islice

import regex
from stdnum import iban
from stdnum.iso7064 import mod_97_10

from trusted_context_server.core.model import Check
from trusted_context_server.core.scanning.escapes import fully_decoded
from trusted_context_server.core.scanning.fold import PLAIN
from trusted_context_server.core.tools.patterns import Pattern
from trusted_context_server.core.tools.values.matching import DIRECTION_MARKS, UNSPACED

_LETTER = r"\w\p{M}\p{Cf}\-"
_DOTTED = rf"(?:(?:\.|[。．｡](?=(?i:[a-z0-9])))[{_LETTER}]++)"
_START = Pattern(
    r"(?i:(?<![a-z0-9+])(?P<scheme>[a-z][a-z0-9+]{0,31}+:[/\\]{2}|(?:https?|javascript):(?=\S)|data:(?=\w++/)))"
    r"|(?<![\w/:])(?P<scheme>//(?=[\d\[]))"
    rf"|(?<![{_LETTER}.+%'])(?P<email>[{_LETTER}.+%']++@[{_LETTER}]++)"
    rf"|(?<![{_LETTER}])(?P<host>[{_LETTER}]++{_DOTTED})",
    0,
    regex.compile,
)
_MORE_LABELS = regex.compile(_DOTTED + "{1,1024}+")
_END = Pattern(r"\]\(|。(?![A-Za-z0-9])|[\s<>\"`，、；！？）」]", 0, regex.compile)
_IBAN = re.compile(
    r"(?ia)(?<![a-z0-9])[a-z]{2}\d\d(?:[a-z0-9]{11,30}|(?:[ -][a-z0-9]{4}){2,7}(?:[ -][a-z0-9]{1,3})?)(?![a-z0-9])"
)
_LOOSE_IBAN = Pattern(r"[a-z]{2}[ -]?\d\d(?=((?:[\s.-]{0,2}[a-z0-9]){11,30}))", re.IGNORECASE | re.ASCII)
_MANY_DIGITS = re.compile(r"(?:\d[\s.-]{0,2}){6}")
_GROUP = re.compile(r"[^\s.-]+")
_LONGEST_IBAN = 34
_IPV4 = re.compile(r"[_-]*+\d{1,3}(?:\.\d{1,3}){3}(?![.\d])")
_LABEL = Pattern(r"[.。．｡][_-]*+(\p{L}[\p{L}\p{M}\d]+)", 0, regex.compile)
_CLOSERS = ".,;:!?)]}'*_~”’»…" + DIRECTION_MARKS
# In a script without spaces, words touch an address. No top-level domain mixes such a script with ASCII.
_WORDS_BEFORE = regex.compile(rf"\A{UNSPACED}++(?=[A-Za-z0-9])")
_WORDS_AFTER = regex.compile(rf"(?<=\.[A-Za-z]+){UNSPACED}++\Z")
# Folded to ASCII, these marks would join a sentence to the address before it.
_PAUSES = Pattern("[，；：！？（）—–]")
_REFERENCE = Pattern(r"&#0*([0-9]{1,7}|[xX]0*[0-9a-fA-F]{1,6});?")
# No top-level domain has one of these names. Some extensions are one, such as md, py, sh and zip.
_FILE_EXTENSION = re.compile(
    r"(?i)txt|pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|[ct]sv|jsonl?|xml|ya?ml|toml|ini|cfg|conf|log|lock|html?|css|[jt]sx?"
    r"|png|jpe?g|gif|svg|webp|mp[34]|wav|tar|t?gz|ics|eml|sql|[ch]pp|go|rb|php|exe|rst|ipynb"
)


def destinations(text: str, check: Check) -> Iterator[tuple[str, str]]:
    """Each once, with its type: email, iban or url. Whatever only shows once the text is decoded comes last."""
    written = dict.fromkeys(_found(text, check))
    yield from written
    if (plain := _plain(text, check)) != text:
        # An escape inside a destination makes no new one, but an escape that touches it may.
        known = {*written, *_found(_plain(" | ".join(found for _, found in written), check), check)}
        yield from (item for item in dict.fromkeys(_found(plain, check)) if item not in known)


def compact_iban(value: str) -> str | None:
    """Without its grouping. None unless its check digits are right."""
    compact = "".join([group[0] for group in islice(_GROUP.finditer(value), _LONGEST_IBAN + 1)])
    return compact if _IBAN.fullmatch(compact) and mod_97_10.is_valid(compact[4:] + compact[:4]) else None


def _plain(text: str, check: Check) -> str:
    # A browser also reads a numeric reference that is padded with zeros, or lacks its semicolon.
    text = _PAUSES.sub(lambda _: " ", text, check)
    data = _REFERENCE.sub(lambda match: html.unescape(f"&#{match[1]};"), text, check).encode()
    return fully_decoded(data, check).through(PLAIN, check).data.replace(b"\\", b"").decode()


def _found(text: str, check: Check) -> Iterator[tuple[str, str]]:
    position = done = 0
    while match := _START.search(text, check, position):
        position = match.end()
        if not match["scheme"]:
            while labels := _MORE_LABELS.match(text, position):
                check()
                position = labels.end()
            if not any(_is_host(name, check) for name in text[match.start() : position].split("@")):
                continue
        has_tail = match["scheme"] or (match["host"] and text.startswith(("/", "\\", "?", "#", ":"), position))
        if has_tail:
            position = end.start() if (end := _END.search(text, check, position)) else len(text)
        yield from _ibans(text[done : match.start()], check)
        found, done = text[match.start() : position], position
        if found.endswith("_"):  # Markdown's emphasis.
            found = found.lstrip("_")
        found = found.lstrip("'" + DIRECTION_MARKS).rstrip(_CLOSERS)
        found = found if has_tail else _WORDS_AFTER.sub("", found)
        yield ("email", _WORDS_BEFORE.sub("", found)) if match["email"] else ("url", found)
    yield from _ibans(text[done:], check)


def _is_host(name: str, check: Check) -> bool:
    """A mail program may link any part of a dotted name, so one label that could be a top-level domain is enough."""
    labels = (label[1] for label in _LABEL.finditer(name, check))
    return bool(_IPV4.match(name)) or not all(map(_FILE_EXTENSION.fullmatch, labels))


def _ibans(text: str, check: Check) -> Iterator[tuple[str, str]]:
    done = 0
    while match := _LOOSE_IBAN.search(text, check, done):
        usual, loose = _IBAN.match(text, match.start()), text[match.start() : match.end(1)]
        done = match.start() + 1
        if not usual and not _MANY_DIGITS.search(loose):
            continue
        # A word that follows a grouped IBAN reads as one more group.
        starts = (loose[: group.end()] for group in reversed(list(_GROUP.finditer(loose))))
        # Prose has the right check digits now and then, so an unusual spelling must also fit its country's form.
        valid = (
            start
            for start in filter(compact_iban, starts)
            if (usual and len(start) <= len(usual[0])) or iban.is_valid(re.sub(r"\W", "", start), check_country=False)
        )
        # A mistyped or made-up one is still an account to its reader, unless it is a word or a hash in lower case.
        if found := next(valid, usual[0] if usual and usual[0].isupper() else ""):
            yield "iban", found
            done = match.start() + len(found)
