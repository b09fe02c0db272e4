"""What a detector is: a pattern that finds candidates, a function that confirms them, and examples."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from trusted_context_server.core.model import Span

SECRET = "SECRET"


class Candidate(NamedTuple):
    """A match in the decoded and folded copy of a text."""

    data: bytes
    start: int
    end: int

    @property
    def text(self) -> bytes:
        return self.data[self.start : self.end]

    def before(self, size: int) -> bytes:
        return self.data[max(0, self.start - size) : self.start]

    def after(self, size: int) -> bytes:
        return self.data[self.end : self.end + size]


Confirm = Callable[[Candidate], Iterable[Span]]


def whole(candidate: Candidate) -> Iterable[Span]:
    return ((candidate.start, candidate.end),)


def whole_if(test: Callable[[Candidate], object]) -> Confirm:
    return lambda candidate: whole(candidate) if test(candidate) else ()


@dataclass(frozen=True, slots=True)
class Detector:
    id: str
    type: str
    """The placeholder's name."""
    pattern: str
    """RE2. The candidate is the group named `value` if there is one, or else the whole match."""
    confirm: Confirm = whole
    """The values in or around a candidate: none, one or several."""
    gates: tuple[str, ...] = ()
    """Simple RE2 patterns that all match at or near any value. Where one does not, the detector is not run."""
    finds: tuple[str, ...] = ()
    """Texts with each value between « and ». `{alnum:20}` stands for twenty random letters and digits."""
    spares: tuple[str, ...] = ()
    """Texts that must come through unchanged."""
    only_if: Callable[[bytes], object] | None = None
    """A quick no for a text, or for a part of it after its first line. It must change no result."""
