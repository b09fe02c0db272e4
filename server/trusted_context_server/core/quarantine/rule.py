"""What a quarantine rule is, and the notation of its phrases.

A phrase is an RE2 pattern for folded text, spelled in lower case with ordinary accents, with these additions:

    space   white space, or what stands in for it: HTML tags, Markdown's emphasis, `-`, and the marks that
            begin a quoted or commented line
    ·       the rest of a word
    ~       up to three words, each with the space after it
    …       the rest of a clause, for languages that have no spaces or put the verb last
    ⟦ ⟧     the phrase's key: a rare part, with no gap in it, that every match holds; in the Latin script it
            begins a word

Only the keys are searched for in every text. A rule's phrases run where one of its keys occurs.
"""

import re
from dataclasses import dataclass

from trusted_context_server.core.scanning.fold import SKELETON

Alarm = tuple[str, int, int]
"""A rule's id, and the offsets of its first match in the text as given."""

TAG = r"<[a-z/!][^<>]*>"
START = r"(?:^|[.!?:;\n\"'>(\[|。।]|<!--)[\s*_#/-]*"
"""Of a sentence, a line, a cell or a string."""
_SPACE = rf"(?:[\s*_`~>-]|\n[\s>#/]*|{TAG})+"
_LETTER = r"[^\x00-&(-/:-`{-\x7f]"
_NOTATION = str.maketrans(
    {
        " ": f"(?:{_SPACE})",
        "·": f"{_LETTER}*",
        "~": f"(?:{_LETTER}+,?{_SPACE}){{0,3}}",
        "…": r"[^.,;:!?\n。।]*?",
        "⟦": "(?:",
        "⟧": ")",
    }
)
_KEY_STARTS = dict.fromkeys(("en", "es", "pt", "fr", "it", "de", "tr", "vi", "send"), r"(?:\b|_)")
_KEY = re.compile("⟦(.+?)⟧")


@dataclass(frozen=True, slots=True)
class Rule:
    id: str
    phrases: tuple[str, ...]
    catches: tuple[str, ...]
    spares: tuple[str, ...] = ()
    """Texts that raise no alarm at all."""
    unless_near: str = ""
    """A match counts as a mention when this pattern occurs within a few lines of it."""
    unless_followed: str = ""
    """The same, for a pattern that comes right after the match."""

    @property
    def pattern(self) -> str:
        return _spelled_out("|".join(self.phrases))

    @property
    def trigger(self) -> str:
        keys = (key for phrase in self.phrases for key in _KEY.findall(phrase))
        alternatives = _spelled_out("|".join(dict.fromkeys(keys)))
        # A key that may begin at any letter gives the scanner's automaton many times the states to build.
        start = _KEY_STARTS.get(self.id.partition(".")[2], "")
        return f"{start}(?:{alternatives})"


def either(words: str) -> str:
    """A group of alternatives, from a list with `|` between them that may run over several lines."""
    return "(?:" + re.sub(r"\s*\n\s*", "", words) + ")"


def _spelled_out(phrase: str) -> str:
    return SKELETON.pattern(phrase.translate(_NOTATION))
