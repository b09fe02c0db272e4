"""Reads keys and values into one tree, whether brackets, elements or indentation nest them.

It takes what it can from any text, so a record may be cut off, or stand in a string, a log line or a message.
"""

import re
from dataclasses import dataclass, field

import numpy as np

from trusted_context_server.core.redaction.personal.labelled.keys import Key, Kind, read_key
from trusted_context_server.core.redaction.personal.labelled.values import Value, trimmed, values_after
from trusted_context_server.core.scanning.scanner import WINDOW

_DEEPEST = 24
_WORD = rb"(?:[\w$@./\x80-\xff-]++|\[\w*+\]){1,6}+"
_TOKEN = re.compile(
    rb"""(?x) (?!\B\w) (?:
      (?P<edge> \n(?=\r?\n|-\[[ ]RECORD|\*{3,}[ ]\d|---\r?\n) )
    | (?P<card> (?<![^\n.])(?P<property>F?N|ADR|BDAY)(?:;[^:\n]{1,120}+)?:(?P<parts>[^\s][^\r\n]{0,200}) )
    | (?P<key> (?P<indent>(?<![^\n])[ \t]*+(?P<dash>-[ ])?)?
        (?: ["'](?P<quoted>[^"'\n]{1,60}+)["']\]?(?:[ \t]*+(?:=>|[:=])|\r?\n[ ]*+\d+\))
          | (?<![\w$@./\x80-\xff-]) \*{0,2}+ (?: (?P<word>%(word)s)[ \t]*+=>?(?!=)
            | (?P<words>%(word)s(?:[ ]%(word)s){0,4}+)(?:[ ]\([\w/ -]{1,20}\))?[*?]{0,2}+[ \t]*+
              (?: :(?![:/])\*{0,2}+ | :?</(?:dt|key)>\s*+<\w++[^<>]{0,80}+> ) ) )
        (?P<given>(?:[ ]*+(?:&|new[ ]|Array\s++)?[\w.:]{0,60}+[ ]?(?P<holds>[{\[(]))?) )
    | (?P<title> (?<![^\n])[#*\[= ]*+(?P<caption>[A-Za-z][A-Za-z ]{2,30}+)[*\]= ]*+(?=\r?\n) )
    | (?P<opening> (?:(?<!\w)(?P<class>\w++)[ ]?)?(?P<bracket>[{\[(]) )
    | (?P<closing> [}\])] )
    | (?P<element> <(?!(?:br?|hr|i|p|em|strong|dt|key)\b)(?:[\w-]++:)?(?P<tag>[A-Za-z][\w.-]{0,60}+)(?=[\s/>]) )
    | (?P<end> /> | (?:>\s*+(?:<!\[CDATA\[)?(?P<text>[^<>\]]{1,200}+)(?:\]\]>)?)?
        </(?!dt>|key>)(?:[\w-]++:)?(?P<ended>[\w.-]++) ) )
    """
    % {b"word": _WORD}
)
_KEY_BEFORE = re.compile(rb"""([\w-]+)["']?[ :=]*\Z""")
_HOUSE_AND_STREET = re.compile(rb"""[ "']{0,2}\d{1,5} [A-Z]""")
_CLOSERS = {b"{": b"}", b"[": b"]", b"(": b")"}
_STEPS = np.array([(byte in b"{[") - (byte in b"}]") for byte in range(256)], np.int8)
_TITLES = (Kind.PERSON, Kind.CONTACT, Kind.PARTY, Kind.ROLE, Kind.DELIVERY, Kind.ADDRESS)
_ITEM = Key(Kind.BLANK)
_CARD = {
    b"FN": [Kind.NAME],
    b"N": [Kind.NAME] * 3,
    b"ADR": [Kind.HOUSE, Kind.HOUSE, Kind.STREET, Kind.TOWN, Kind.OTHER, Kind.POSTAL_CODE],
    b"BDAY": [Kind.BIRTH],
}


@dataclass(slots=True)
class Entry:
    key: Key = _ITEM
    values: list[Value] = field(default_factory=list)
    entries: list["Entry"] = field(default_factory=list)
    closer: bytes = b""
    """The bracket or the element's name that ends it, unless indentation does."""
    depth: float = -1


class _Reader:
    """It has a method for each kind of token."""

    def __init__(self, data: bytes) -> None:
        self._data, self.top = data, Entry(entries=[Entry()])
        self._open = [self.top, *self.top.entries]

    def open(self, entry: Entry) -> None:
        del self._open[_DEEPEST:]
        self._open[-1].entries.append(entry)
        self._open.append(entry)

    def _close(self, closer: bytes) -> Entry | None:
        for level in range(len(self._open) - 1, 1, -1):
            if (entry := self._open[level]).closer == closer:
                del self._open[level:]
                return entry
            if closer == b")" and entry.closer:  # It stands in a string.
                break
        return None

    def _dedent(self, depth: float) -> None:
        while self._open[-1].depth >= depth:
            self._open.pop()

    def edge(self, _: re.Match[bytes]) -> None:
        """A blank line ends a record, unless each of its lines is a paragraph."""
        last = self._open[-1]
        if len(last.entries) > 1 and not last.closer.isalnum():
            del self._open[1:]
            self.open(Entry())

    def card(self, token: re.Match[bytes]) -> None:
        """A line of a vCard."""
        if b"BEGIN:VCARD" in self._data[max(0, token.start() - 1000) : token.start()]:
            start = token.start("parts")
            for kind, part in zip(_CARD[token["property"]], token["parts"].split(b";"), strict=False):
                self._open[-1].entries.append(Entry(Key(kind), [Value(start, start + len(part), True)]))
                start += len(part) + 1

    def key(self, token: re.Match[bytes]) -> None:
        data, indent, holds = self._data, token["indent"], token["holds"]
        entry = Entry(read_key(token["quoted"] or token["word"] or token["words"]))
        if entry.key.kind is Kind.OTHER and _HOUSE_AND_STREET.match(data, token.start("given")):
            entry.key = Key(Kind.PLACE)
        if entry.key.kind is not Kind.OTHER:
            in_a_query = bool(token["word"]) and data[token.start() - 1] in b"?&"
            entry.values = values_after(data, token.start("given"), in_a_query=in_a_query)
        if indent is not None:
            self._dedent(len(indent) - 1 if token["dash"] else len(indent))
            below = data.find(b"\n", token.end(), token.end() + 300) + 1
            if token["dash"] and data.startswith(b" " * len(indent), below):
                self.open(Entry(depth=len(indent) - 1))
        if holds:
            entry.closer = _CLOSERS[holds]
            self.open(entry)
        elif indent is not None and data.startswith((b"\n", b"\r\n"), token.end()):
            self._open_below(entry, len(indent), token.end())
        else:
            self._open[-1].entries.append(entry)

    def title(self, token: re.Match[bytes]) -> None:
        if (key := read_key(token["caption"])).kind in _TITLES and not key.prefix and not self._open[-1].closer:
            self._open_below(Entry(key, values_after(self._data, token.end(), in_a_query=False)), 0, token.end())

    def _open_below(self, entry: Entry, depth: int, position: int) -> None:
        """A title holds the lines below it even if they lie no deeper."""
        is_title = entry.key.kind in _TITLES and not self._data.startswith(b"\n" + b" " * (depth + 1), position)
        entry.depth = depth - 0.5 if is_title else depth
        self._dedent(entry.depth)
        self.open(entry)

    def opening(self, token: re.Match[bytes]) -> None:
        self.open(Entry(read_key(token["class"]) if token["class"] else _ITEM, closer=_CLOSERS[token["bracket"]]))

    def closing(self, token: re.Match[bytes]) -> None:
        if not self._close(token[0]) and token[0] == b"}":
            del self._open[1:]
            self.open(Entry())

    def element(self, token: re.Match[bytes]) -> None:
        self.open(Entry(read_key(token["tag"]), closer=token["tag"]))

    def end(self, token: re.Match[bytes]) -> None:
        if (entry := self._close(token["ended"] or self._open[-1].closer)) and token["text"]:
            entry.values = [trimmed(self._data, *token.span("text"), b" \t\r\n", literal=True)]


def read_records(data: bytes, start: int, end: int) -> Entry:
    reader = _Reader(data)
    for bracket in _left_open(data, start):
        key = _KEY_BEFORE.search(data, max(0, bracket - 40), bracket)
        reader.open(Entry(read_key(key[1]) if key else _ITEM, closer=_CLOSERS[data[bracket : bracket + 1]]))
    for token in _TOKEN.finditer(data, start, end):
        getattr(reader, str(token.lastgroup))(token)
    return reader.top


def _left_open(data: bytes, position: int) -> list[int]:
    """The innermost brackets that are open here, since the key of a long list lies far behind its later records."""
    if not position:
        return []
    start = max(0, position - WINDOW)
    steps = _STEPS.take(np.frombuffer(data[start:position], np.uint8))
    places = np.flatnonzero(steps)[::-1]
    depths = np.maximum.accumulate(np.cumsum(steps[places]).clip(0))
    return [start + int(place) for place in places[np.flatnonzero(np.diff(depths, prepend=0))[:4]][::-1]]
