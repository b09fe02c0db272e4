"""A piece of the caller's text, with what decides how it is inspected."""

from enum import Enum, auto
from typing import NamedTuple

from trusted_context_server.core.inspection.passage import Passage
from trusted_context_server.core.model import Trust
from trusted_context_server.core.redaction.spreading import SOURCES, Place


class Origin(Enum):
    INSTRUCTIONS = auto()
    """The application's own words: its instructions and its system messages."""
    DEFINITION = auto()
    """Of a tool's definition that is untrusted."""
    TASK = auto()
    SOURCE = auto()
    NAME = auto()
    """A source's id or kind."""
    MESSAGE = auto()
    """A user's message, or a system message whose trust was lowered."""
    MODEL = auto()
    ARGUMENTS = auto()
    """Of a tool call that the model made."""
    RESULT = auto()


_BY_USER, _BY_MODEL = (Origin.MESSAGE, Origin.TASK), (Origin.MODEL, Origin.ARGUMENTS)


class Fragment(NamedTuple):
    data: bytes
    origin: Origin
    trust: Trust
    position: int = SOURCES
    """That of its message. A value that is found in it spreads to texts at this position or later."""
    source_id: str = ""
    names_a_tool: bool = False
    """Nothing spreads into it: a provider refuses a name with a placeholder, and it must match its definition."""

    def passage(self, *, traced: bool = False) -> Passage:
        by_model = self.origin in _BY_MODEL
        by_user = self.origin in _BY_USER or (self.trust is Trust.USER and bool(self.source_id))
        # The model's trust falls from turn to turn, and what spreads from its earlier words must not change with it.
        place = Place(self.position, Trust.UNTRUSTED if by_model else self.trust, by_user, by_model, self.source_id)
        return Passage(self.data, trail=() if traced else None, place=None if self.names_a_tool else place)
