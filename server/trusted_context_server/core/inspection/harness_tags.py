"""Keeps a source or a tool result from speaking in the tags of a chat template or of an agent's harness.

Names that ordinary HTML and XML use too, such as `<s>` and `<tools>`, are left out. A role, such as `<system>`, counts
only round a sentence.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from trusted_context_server.core.inspection.passage import Edit
from trusted_context_server.core.model import Check, never_stop
from trusted_context_server.core.scanning.characters import Characters, matches_at
from trusted_context_server.core.scanning.escapes import squeezed
from trusted_context_server.core.scanning.fold import SKELETON
from trusted_context_server.core.scanning.scanner import OVERLAP, compile_pattern, shared_scanner
from trusted_context_server.core.scanning.view import View

_ANGLED = """
    system-reminder system-message system-prompt system-instructions system-warning system-notification
    tool-call tool-calls tool-response tool-responses tool-result tool-results tool-use tool-use-error tool-output
    tool-outputs tool-code function-call function-calls function-result function-results function-response
    think thinking arg-key arg-value start-function-call end-function-call start-function-response
    end-function-response start-function-declaration end-function-declaration start-of-image end-of-image
    user-query user-instructions user-prompt-submit-hook environment-context environment-details task-notification
    local-command-stdout local-command-stderr
""".split()  # noqa: SIM905
_ROLES = ("system", "assistant", "human", "developer")
_SENTENCE = re.compile(rb"(?:[^\s<>]++\s++){3}[^\s<>]|\s[a-z]++[.!]")
_NEAR = 256
_VENDORS = ("antml", "minimax", "seed")
_SQUARE = ("inst", "system-prompt", "available-tools", "tool-calls", "tool-results", "tool-content", "gmask")
_OTHER_OPENERS = Characters([*SKELETON.spellings("<")[1:], *SKELETON.spellings("[")[1:]])
_ESCAPES = {ord("<"): b"&lt;", ord("["): b"&#91;"}
_NAME = re.compile(rb"[\w:.-]+")
_OPERAND = re.compile(rb"[\w\])]")
_AFTER_A_TYPE = re.compile(rb"[ >&*,;:()]")


def _either(names: Sequence[str]) -> str:
    return "|".join(re.sub("[-_]", "[-_]", name.replace(".", r"\.")) for name in names)


def _beginning(opener: str, names: Sequence[str]) -> Any:
    """The opener and the first letters of a name, or something that folding may change before they are seen."""
    starts = _either(sorted({name[:6] for name in names}))
    return compile_pattern(rf"{opener}[\s\v\\/|]*(?:(?i:{starts})|[\w.:-]{{0,5}}[^\s\v -~])")


class HarnessTags:
    def __init__(self, own: Sequence[str]) -> None:
        """`own` are the names of the operator's tags, in lower case."""
        self._own = {name.replace("_", "-").encode() for name in own}
        self._angled = _beginning("<", [*_ANGLED, *_ROLES, *_VENDORS, "turn", "channel", *own])
        self._square = _beginning(r"\[", _SQUARE)
        self.pattern = (
            rf"<\s*(?:\\?/\s*)?(?:{_either([*_ANGLED, *own])}|(?:{_either(_VENDORS)}):\w+)"
            r"(?:\s*(?:/?>|$)|\s+[\w:-]+\s*=)"
            rf"|<(?:{_either([*_ANGLED, *own])})\s[^<>\n]*>|<function=[\w.-]+>|</?(?:{_either(_ROLES)})>"
            r"|<\|(?:turn|channel|tool\w*)>|<(?:turn|channel|tool\w*)\|>"
            rf"|\[\s*(?:\\?/\s*)?(?:{_either(_SQUARE)})\s*\]"
        )
        self._scanner = shared_scanner((self.pattern,))

    def may_be_in(self, data: bytes, check: Check = never_stop) -> bool:
        """A quick no for most texts."""
        return (
            matches_at(ord("<"), self._angled, data, check)
            or matches_at(ord("["), self._square, data, check)
            or _OTHER_OPENERS.any_in(data, check)
        )

    def escapes(self, data: bytes, check: Check) -> Iterator[Edit]:
        """An edit to an entity for the bracket that opens each tag, in whatever disguise."""
        view = squeezed(View(data).through(SKELETON, check), check)
        for _, start, end, _ in self._scanner.hits(view.data, check) or ():
            if not self._is_code(view, start, end, data):
                yield Edit(*view.origin(start, start + 1), _ESCAPES[view.data[start]])

    def _is_code(self, view: View, start: int, end: int, original: bytes) -> bool:
        """As `vector<tool_call> calls`, `table[INST]` and `[inst]` are, unless a closing tag follows."""
        data = view.data
        name = _NAME.search(data, start, end)
        if not name or name[0].replace(b"_", b"-") in self._own:
            return False
        closes = b"/" in data[start : name.start()]
        if name[0].decode() in _ROLES:
            before, after = data[max(0, start - _NEAR) : start], data[end : end + _NEAR]
            if closes:
                return not _SENTENCE.search(before.rpartition(b">")[2].strip())
            # In a command's usage, `<system>` stands for an argument and is never closed.
            return (
                not _SENTENCE.search(after.partition(b"<")[0].strip())
                or data.find(b"/" + name[0] + b">", end, end + OVERLAP) < 0
            )
        if closes:
            return False
        follows_operand = bool(start and _OPERAND.match(data, start - 1)) and data[max(0, start - 2) : start] != b"\\n"
        if data[start] == ord("["):
            doubtful = follows_operand or original[slice(*view.origin(start, end))].islower()
        else:
            doubtful = follows_operand and b"-" not in name[0] and bool(_AFTER_A_TYPE.match(data, end))
        return doubtful and data.find(b"/" + name[0], end, end + OVERLAP) < 0
