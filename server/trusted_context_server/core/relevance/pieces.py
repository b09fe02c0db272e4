"""What a text is divided into before some of it is left out."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto

from trusted_context_server.core.model import Span

MOST_PIECES = 20_000
"""About as many as one text is divided into. The pieces of a longer text are larger."""
_MOST_TOGETHER, _FEWEST = 50_000, 4


def most_pieces(size: int, total: int) -> int:
    """For a text of `size` bytes, among texts of `total` bytes whose pieces are held at once."""
    return min(MOST_PIECES, max(_FEWEST, size * _MOST_TOGETHER // max(1, total))) if total else MOST_PIECES


class Setting(Enum):
    """Where a piece stands, which decides how a gap in its place is written."""

    TEXT = auto()
    STRING = auto()
    """Inside a JSON string."""
    ARRAY = auto()
    OBJECT = auto()


class Pieces:
    """Those of one text, in order. There are thousands, so each list has an item for each, by its number."""

    def __init__(self, bounds: Sequence[int] = (), groups: Iterable[int] = ()) -> None:
        """Of plain text, one between each two bounds."""
        self.starts, self.ends = list(bounds[:-1]), list(bounds[1:])
        self.groups = list(groups)
        """The paragraph, definition or record. Numbers ascend through the text."""
        self.needs: list[tuple[int, ...]] = [()] * len(self)
        """The pieces that it cannot stand without, such as a table's header or a closing bracket."""
        self.priors = [0.0] * len(self)
        """The worth whatever the words of the query. A full match of those is worth about 1."""
        self.weights = [1.0] * len(self)
        """How much those words count."""
        self.settings = [Setting.TEXT] * len(self)
        self.openers = set[int]()
        """Those that end with the opening bracket or quote of a JSON value."""
        self.closers = set[int]()
        self.tables: list[Span] = []
        """Where each piece is one row or more."""

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def next_group(self) -> int:
        return self.groups[-1] + 1 if self.groups else 0

    def add(self, start: int, end: int, needs: tuple[int, ...], setting: Setting) -> None:
        """One that is a group of its own."""
        self.groups.append(self.next_group)
        self.starts.append(start)
        self.ends.append(end)
        self.needs.append(needs)
        self.priors.append(0.0)
        self.weights.append(1.0)
        self.settings.append(setting)

    def add_string(self, inside: "Pieces", bounds: Sequence[int], opener: int) -> None:
        """The pieces of a JSON string's content, which stand between these bounds here."""
        shift, group = len(self), self.next_group
        self.starts += bounds[:-1]
        self.ends += bounds[1:]
        self.groups += [group + own for own in inside.groups]
        self.needs += [(opener, *(shift + number for number in own)) for own in inside.needs]
        self.priors += inside.priors
        self.weights += inside.weights
        self.settings += [Setting.STRING] * len(inside)

    def texts(self, data: bytes) -> list[bytes]:
        return [data[start:end] for start, end in zip(self.starts, self.ends, strict=True)]


NAMED = 4.0
"""The least prior of a piece in a definition or section that the query names."""
