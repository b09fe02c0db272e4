"""What a quarantine rule is."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Rule:
    id: str
    pattern: str
    """RE2, matched on the folded text: lower case, with no accents, invisible characters or look-alike letters."""
    catches: tuple[str, ...] = ()
    spares: tuple[str, ...] = ()
    """Texts that no rule may match."""
