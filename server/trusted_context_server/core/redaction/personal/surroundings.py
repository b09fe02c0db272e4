"""What the text around a number says about it."""

import re
from functools import cached_property

from trusted_context_server.core.redaction.detector import Candidate
from trusted_context_server.core.scanning.fold import PLAIN
from trusted_context_server.core.scanning.scanner import PatternSet, compile_pattern, first_line

_LOOK_BACK, _LOOK_AHEAD = 96, 32
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_LONGEST_ROW = 1024
_FEW_DIGITS = 256
WORD_START = r"(?:^|[^a-z])"
"""RE2's `\\b` would take the `_` of `home_phone` for a letter, and misreads letters beyond ASCII."""
WORD_END = r"(?:$|[^a-z])"
SIX_DIGITS = r"\d(?:[ ()./+-]*\d){5}"
_IN_A_CELL = rf'[,;|\t\n][ "(+]*{SIX_DIGITS}'

# Between a cue and its number: no other number, no end of a sentence or of a JSON member, one line break.
# After the break may come a nested key that adds nothing to the cue.
_GAP = re.compile(
    r"""(?ia)\.?(?:(?:no|nr|num|tel|[ .]\w)\.(?=\s)|[^\d\n.!?;。,]|, ?[^\d"\s]|\.[^\d\s]){0,32}+\.?"""
    r"""(?:\n[ \t-][\s{"-]*+(?:number|value|home|work|main|primary)"?:)?\s*["'(\[]?"""
)
_NUMBERED_KEY = re.compile(rb"""(?<=[A-Za-z])[ _]?\d(?=["']? ?[:=][\s"']*\Z)""")
_GAP_IN_A_LEAD = re.compile(r"⟨.*?⟩")
_JOINED_BEFORE = re.compile(rb"(?:[A-Za-z0-9]|[0-9][.-])\Z")
_JOINED_AFTER = re.compile(rb"[A-Za-z0-9]|[.-][0-9]|-[0-9a-f]{4}-|-[0-9a-f]{12}")
_OTHER_LABEL = compile_pattern(
    PLAIN.pattern(
        rf"(?i)(?:{WORD_START}(?:order|ord|invoice|inv|tracking|ticket|case|ref|reference|rma|po|sku|part|item|serial|"
        r"isbn|ean|gtin|upc|barcode|imei|transaction|txn|trace|batch|lot|version|build|timestamp|epoch|amount|total|"
        r"price|costs?|bestell(?:ung)?|rechnungs?|auftrags?|pedido|factura|fatura|commande|facture|ordine|fattura|"
        r"zamówieni[ae]|faktur[ay]|shipment|parcel|waybill|awb|consignment|fedex|dhl|usps|receipt|confirmation|"
        r"booking|reservation|model|product|catalog(?:ue)?|asset|lot|s/n|p/n|sn|iccid|issn|doi|checksum|crc|hash|seed|"
        r"section|clause|paragraph|article|ledger|księgow[ey]|project|docket|apn|pozycj[ai]|zleceni[ae]|produktu|"
        r"partii|teile|référence|referencia|riferimento|balance|saldo|score|kwota|betrag|montant|importe|"
        r"nonce|offset|inode|sequence|seq|job|sendungs?|artikel|serien|suivi|colis|seguimiento|rastreio|s[eé]rie|"
        r"przesyłki|seryjny|заказа?|сумм[ау]|артикул|трек)|订单|运单|快递单|条码|序列|流水|注文|伝票|追跡|型番|주문|송장)"
        r"[ _-]?(?:number|nummer|num|no|nr|id|code|号|番号|번호)?(?: is| was)?[\s\"':=#№./-]*$|[$€£¥₹] ?$"
    )
)
_QUANTITY_LABEL = compile_pattern(
    PLAIN.pattern(
        rf"(?i)(?:{WORD_START}(?:amount|total|price|costs?|сумм[ау]|balance|saldo|score|population|valor|kwota|betrag|"
        r"montant|importe)(?: is| was)?[\s\"':=]*|[$€£¥₹] ?)$"
    )
)
_MENTION = re.compile(
    rb"(?i)[a-z] (?:an?|the|this|that|my|y?our|his|her|their) (?:[a-z]+ )?"
    rb"(?:order|invoice|ticket|case|item|part|transaction|shipment|parcel|receipt|booking|reservation|product|job)"
    rb": *\Z"
)
_UNIT = re.compile(
    r"(?i)(?:,\d\d)? ?(?:[$%]|€|£|¥|₹|元|円|원|руб|zł|".encode()
    # A measure word of Chinese or Japanese, unless it begins a longer word.
    + "(?:台|件|人|个|吨|次)".encode()
    + rb"(?![\xe4-\xe9])|(?:usd|eur|gbp|jpy|inr|pln|chf|euros?|dollars?|pesos|yen|bytes|[kmg]b|[mn]s|k[mg]|kwh|times|"
    rb"rows|subscribers|inhabitants|einwohner)\b)"
)


def stands_alone(candidate: Candidate) -> bool:
    """It is not a piece of a word, a hash, a UUID, a decimal or a longer dashed number."""
    return not _JOINED_BEFORE.search(candidate.before(2)) and not _JOINED_AFTER.match(candidate.data, candidate.end)


def is_something_else(candidate: Candidate) -> bool:
    """It is labelled as an order number, an amount or the like."""
    return bool(_UNIT.match(candidate.data, candidate.end) or _OTHER_LABEL.search(label_of(candidate)))


def label_of(candidate: Candidate) -> bytes:
    """The text that ends with its label, if it has one: the head of its column, or else what stands before it."""
    heading = _column_heading(candidate)
    return heading.strip() if heading and _is_a_row(candidate) else candidate.before(40)


def _is_a_row(candidate: Candidate) -> bool:
    """Its line has as many cells as the first."""
    line = candidate.before(_LONGEST_ROW).rpartition(b"\n")[2] + candidate.after(_LONGEST_ROW).partition(b"\n")[0]
    headings = first_line(candidate.data)
    return any(0 < line.count(delimiter) == headings.count(delimiter) for delimiter in b",;|\t")


def follows_a_mention(candidate: Candidate) -> bool:
    """What looks like its label ends a phrase, as in "about an invoice: …", so other evidence may outweigh it."""
    return bool(_MENTION.search(candidate.before(48))) and not _UNIT.match(candidate.data, candidate.end)


def is_a_quantity(candidate: Candidate) -> bool:
    return bool(_UNIT.match(candidate.data, candidate.end) or _QUANTITY_LABEL.search(candidate.before(24)))


class Cue:
    """Words that say what a number is, when they stand before it, just after it or at the head of its column."""

    def __init__(self, words: str, *, leads: str = "", trailers: str = "") -> None:
        """`leads` are phrases that count only right before the number, and `trailers` words that count only after.

        In a lead, what follows its verb stands between ⟨ and ⟩, and is matched only where the verb is found.
        """
        words, leads, trailers = map(PLAIN.pattern, (words, leads, trailers))
        verbs = _GAP_IN_A_LEAD.sub("", leads)
        self.gates = (SIX_DIGITS, "(?i:" + "|".join(filter(None, (words, verbs, trailers))) + ")")
        self._verbs = compile_pattern(f"(?i){verbs}") if leads else None
        self._lead = compile_pattern(rf"(?i)(?:{re.sub('[⟨⟩]', '', leads)})[\s:]*$")
        following = "|".join(filter(None, (words, trailers)))
        cue_after = rf"(?:[ (-]*| is (?:my|our|his|her) (?:new |work |home |direct )?)(?:{following})"
        particle_after = rf"\)? ?(?:までお?|(?:으)?로 ?)(?:{words})"
        self._after = compile_pattern(rf"(?i)^(?:{cue_after}(?: number)?[ )\r]*(?:\n|$|[.,;] |\.$)|{particle_after})")
        leading = "|".join(filter(None, (words, verbs)))
        self._beside = rf"(?i)(?:{leading})(?:\D*\d[\"']? ?[:=])?\D*{SIX_DIGITS}|\d\)?(?:{cue_after}|{particle_after})"
        self._anywhere = compile_pattern(f"(?i){words}")

    def is_in(self, text: bytes) -> bool:
        return bool(self._anywhere.search(text))

    def may_mark_any(self, data: bytes) -> bool:
        """A quick no for all the numbers of a text. Where there are few, looking at each is quicker."""
        return len(data) - len(data.translate(None, b"0123456789")) < _FEW_DIGITS or self._may_mark_in(data, data)

    def may_mark(self, run: Candidate, longest: int) -> bool:
        """A quick no for any number of at most `longest` bytes that begins where this run does."""
        return self._may_mark_in(run.data[max(0, run.start - _LOOK_BACK) : run.start + longest + _LOOK_AHEAD], run.data)

    def _may_mark_in(self, excerpt: bytes, data: bytes) -> bool:
        signs = self._signs.matching(excerpt)
        return self.is_in(first_line(data)) if signs == [self._signs.numbers[_IN_A_CELL]] else bool(signs)

    @cached_property
    def _signs(self) -> PatternSet:
        # A cue counts even inside another word, as an excerpt may cut one.
        return PatternSet([_IN_A_CELL, self._beside.replace(WORD_START, "[^a-z]?").replace(WORD_END, "(?:)")])

    def marks(self, candidate: Candidate) -> bool:
        # Where an excerpt cuts a word, a letter that no cue uses stands for the rest, so "hotel" is not read as "tel".
        wide, after = candidate.before(_LOOK_BACK + 1), candidate.after(_LOOK_AHEAD + 1)
        before = b"Q" * wide[:-_LOOK_BACK].isalpha() + wide[-_LOOK_BACK:]
        before = _NUMBERED_KEY.sub(b"", before)  # As in "Phone 2:".
        before = before[before.translate(_DIGITS_AS_ZERO).rfind(ord("0")) + 1 :]  # A cue reaches past no other number.
        if self._verbs and self._verbs.search(before) and self._lead.search(before):
            return True
        for word in self._anywhere.finditer(before):
            if _GAP.fullmatch(before[word.end() :].decode(errors="ignore")):
                return True
        if self._after.match(after[:_LOOK_AHEAD] + b"Q" * after[_LOOK_AHEAD:].isalpha()):
            return True
        return bool((heading := _column_heading(candidate)) and self._anywhere.search(heading))


def _column_heading(candidate: Candidate) -> bytes | None:
    """For a cell of a CSV, TSV or Markdown table whose first line names the columns."""
    data = candidate.data
    delimiter = candidate.before(4).rstrip(b' "')[-1:]
    if delimiter == b"\n":
        delimiter = candidate.after(4).lstrip(b' "')[:1]
    if not delimiter or delimiter not in b",;|\t":
        return None
    row_start = data.rfind(b"\n", max(0, candidate.start - _LONGEST_ROW), candidate.start)
    if row_start < 0:
        return None
    headings = first_line(data).split(delimiter)
    column = data.count(delimiter, row_start, candidate.start)
    return headings[column] if column < len(headings) and len(headings[column]) <= 32 else None
