"""Presidio's pattern recognizers for the types that this project redacts, for comparison."""

from collections.abc import Callable

import tldextract
from presidio_analyzer import PatternRecognizer, predefined_recognizers

_RECOGNIZERS = (
    *("Email", "CreditCard", "Iban", "Phone", "UsSsn", "Ip"),
    *("CaSin", "EsNif", "EsNie", "InAadhaar", "ItFiscalCode", "Nhs", "PlPesel", "UkNino"),
)
_LEAST_SCORE = 0.4
"""What Presidio gives a phone number. Its patterns that score lower are those it calls weak."""


def presidio_redactor(*, every_type: bool = False) -> Callable[[str], str]:
    """With `every_type`, all of its pattern recognizers. No language model is loaded, so context words do nothing."""
    # By default this would download the public suffix list; the package has a copy.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    classes = {getattr(predefined_recognizers, f"{name}Recognizer") for name in _RECOGNIZERS}
    if every_type:
        known = (item for item in vars(predefined_recognizers).values() if isinstance(item, type))
        classes.update(item for item in known if issubclass(item, PatternRecognizer))
    recognizers = [recognizer() for recognizer in classes]

    def redact(text: str) -> str:
        results = (result for item in recognizers for result in item.analyze(text, item.supported_entities, None))
        pieces, position = [], 0
        for start, end in sorted((result.start, result.end) for result in results if result.score >= _LEAST_SCORE):
            if start >= position:
                pieces += [text[position:start], "[VALUE]"]
            position = max(position, end)
        return "".join(pieces) + text[position:]

    return redact
