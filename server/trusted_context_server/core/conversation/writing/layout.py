"""What a writer is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from trusted_context_server.core.conversation.drafts import Draft
from trusted_context_server.core.conversation.message import Json


@dataclass(frozen=True, slots=True)
class Layout:
    """The parts of a context, in the order that serves a prompt cache."""

    tools: list[Json]
    instructions: str
    leading: list[Json]
    """The system messages whose text is in the instructions."""
    prefix_tokens: int
    """Of the tools and instructions."""
    history: list[Draft]
    closing: list[Json]
    """A user message with the sources and the task, if there are any."""
    has_task: bool
    steady: int
    """How many of the first messages of `history` have nothing before them that is known to differ between turns."""
    stranded: int
    """How many of the first messages of `history` may have lost a neighbour to eviction."""
    renumbered: bool
    """Citations may have been given other numbers."""
    write: Callable[[Json], bytes]

    def instruction_marker(self, key: str) -> Json:
        """The caller's first cache marker on a leading message, which lasts longest, as a member for a text part."""
        contents = (message["content"] for message in self.leading)
        parts = (part for content in contents if isinstance(content, list) for part in content)
        return next(({key: part[key]} for part in parts if isinstance(part.get(key), dict)), {})


class Written(NamedTuple):
    arguments: Json
    """The request, less its tools."""
    digest: str = ""
