"""Payment cards and IBANs."""

import re
from collections.abc import Iterator

from stdnum import ean, iban, numdb

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import Candidate, Detector, whole_if
from trusted_context_server.core.redaction.personal.surroundings import (
    SIX_DIGITS,
    WORD_END,
    WORD_START,
    Cue,
    follows_a_mention,
    is_something_else,
    label_of,
    stands_alone,
)
from trusted_context_server.core.scanning.fold import PLAIN
from trusted_context_server.core.scanning.scanner import compile_pattern

_ISSUERS = {
    "Visa": r"4\d{12}(?:\d{3}){0,2}",
    "Mastercard": r"(?:5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}",
    "American Express": r"3[47]\d{13}",
    "Diners Club": r"3(?:0[0-59]|[689]\d)\d{11}(?:\d\d)?",
    "Discover, UnionPay, RuPay": r"(?:6011|64[4-9]\d|6[25]\d\d|60[6-8]\d)\d{12,15}",
    "JCB": r"35\d{14,17}|(?:1800|2131)\d{11}",
    "Maestro, Elo, Mir, Troy": (
        r"(?:50(?:18|19|20|38|6[67]|8\d|90)|5893|63(?:04|"
        r"6\d)|67(?:59|6\d)|220[0-4]|9792)\d{12,15}"
    ),
}
_ISSUER = re.compile("|".join(_ISSUERS.values()).encode())
_ISSUER_IF_CUED = re.compile(rb"(?:5[06-9]|6\d|8[12])\d{10,17}|0604\d{8,15}")
"""Ranges so wide that they would take in many ids."""
_CARD_CUE = Cue(
    rf"card|{WORD_START}(?:cc|pan|visa|amex|maestro|kar(?:te|t[ay])|cart[ae]|cartão|tarjeta){WORD_END}|карт|卡|カード|카드"
)
_PAYING = re.compile(rb"(?i)\b(?:pay(?:ing|ment)?|paid|charged?|card|visa|mastercard|amex)\b[^\d\n.!?]*\Z")
_GAP = r"(?: - |  ?|[.+-])"
# At each place where a number starts: its first twelve or more digits as cards are printed, then further groups.
_LAYOUT = re.compile(
    rf"(?<!\d)(?=(\d{{12,19}}|\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}|\d{{4}}(?:{_GAP}?\d{{4}}){{2}}(?:{_GAP}?\d{{1,4}})?)"
    rf"(?!\d)({_GAP}\d{{1,3}}(?![\d/]))?)".encode()
)
_ID_LABEL = re.compile(
    rb"(?:(?<![A-Za-z])(?i:u?ids?|pk|ts|time|cursor|count|size|index|result|"
    rb"sum|answer)|[a-z](?:Ids?|ID|At)|_at|_[mnu]s)"
    rb"(?: is)?[\s\"':=#\[]*\Z|\w/\w+/\Z|[\d)] [*/%^+] \Z"
)
"""Marks bare digits as a record's id, a measure, a step of a path or an operand."""
_PRINTED_IN_GROUPS = re.compile(
    rb"(?i)\b(?:serial|s/n|tracking|imei|iccid|usps|fedex|(?:licen[cs]e|"
    rb"product|activation) (?:key|code)|voucher|coupon)"
    rb"(?: number| no\.?| code)?(?: is)?[ :#]*(?:\d{2,4}[ -])*\Z"
)
_ROW_OF_NUMBERS = re.compile(rb"(?:\S+ +)?\d+(?: +\d+)+\r?")
_HEX_CELLS = re.compile(rb"(?:\s+[0-9A-Fa-f]{4}(?!\S))*")
_ITEM_BEFORE = re.compile(rb"(?<![\d.])(\d{17,20}),\s+\Z")
_ITEM_AFTER = re.compile(rb",\s+(\d{17,20})[,\]]")
_EXPIRY_AND_CODE = re.compile(
    rb"(?i)[ ,;|\t]{1,3}(?:exp\w{0,7}[.:]? ?)?(?:0[1-9]|1[0-2]) ?[/|] ?(?:20)?\d\d[ ,;|\t]{1,3}(\d{3,4})"
    rb"(?![\w/-]|[.,: ]\d{1,2}\b)"
)
_CODE_NAMES = r"cv[vcn]2?"
_CODE_NAMES_NEAR_A_CARD = PLAIN.pattern(
    r"\b(?:cid|csc|cav2)|(?:security|verification|card|sec)[ _-]?(?:code|value|"
    r"number)|on the back|prüf(?:nummer|ziffer)|"
    r"sicherheitscode|cryptogramme(?: visuel)?|code de sécurité|código de segur(?:idad|ança)|codice di sicurezza|"
    r"код безопасности|安全码|セキュリティコード|보안 ?코드"
)
_THEN_A_CODE = (
    r"""(?:[ _-]?(?:code|number|no\.?))?(?: is| ist| es| est|は|是)?[ \t"'*):=>#-]{1,8}(?P<value>\d{3,4})\b"""
)
_CODE_BESIDE_A_CARD = compile_pattern(f"(?i)(?:{_CODE_NAMES_NEAR_A_CARD}){_THEN_A_CODE}")
_BESIDE = 160
_DOUBLED = bytes.maketrans(b"0123456789", b"0246813579")


def passes_luhn(digits: bytes) -> bool:
    """Ten times as fast as stdnum's, which a test holds it equal to."""
    return (sum(digits[::-2]) + sum(digits[-2::-2].translate(_DOUBLED)) - ord("0") * len(digits)) % 10 == 0


def _cards(run: Candidate) -> Iterator[Span]:
    settled = run.start
    for match in _LAYOUT.finditer(run.data, run.start, run.end + 1):
        start = match.start()
        if start < settled:
            continue
        for end in (match.end(2), match.end(1)) if match[2] else (match.end(1),):
            digits = run.data[start:end].translate(None, b" .+-")
            if passes_luhn(digits) and _is_card(Candidate(run.data, start, end), digits):
                yield from sorted([(start, end), *_codes_beside(Candidate(run.data, start, end))])
                # A card that starts in the middle of a run may be a coincidence, which must not hide a real one.
                if start - settled <= len(" - "):
                    settled = end
                break


def _pays(number: Candidate) -> bool:
    return follows_a_mention(number) and bool(_PAYING.search(number.before(64)))


def _mentions_a_card(number: Candidate) -> bool:
    around = number.before(96) + b" " + number.after(48)
    return _CARD_CUE.is_in(around) or _CARD_CUE.marks(number) or bool(_PAYING.search(number.before(64)))


def _spans_columns(number: Candidate) -> bool:
    """Its groups are cells of a table: a line of five numbers or more, under a line with as many words."""
    *above, start = number.before(256).split(b"\n")
    row = start + number.text + number.after(128).partition(b"\n")[0]
    if not above or not _ROW_OF_NUMBERS.fullmatch(row) or _mentions_a_card(number):
        return False
    cells = len(row.split())
    is_headed = len(above[-1].split()) == cells
    return is_headed and cells >= 5 and (row.split()[0].isdigit() or cells > 5)


def _is_in_a_hex_table(number: Candidate) -> bool:
    """Its groups continue a run of four cells or more like them, of which some have letters."""
    sides = (_HEX_CELLS.match(side) for side in (number.before(128)[::-1], number.after(128)))
    cells = [cell for side in sides if side for cell in side[0].split()]
    return len(cells) >= 4 and not all(map(bytes.isdigit, cells)) and not _mentions_a_card(number)


def _is_among_other_numbers(number: Candidate) -> bool:
    """It is an item of a list in code, beside a 64-bit number that is no card."""
    neighbours = (_ITEM_BEFORE.search(number.before(48)), _ITEM_AFTER.match(number.after(48)))
    return any(item and not passes_luhn(item[1]) for item in neighbours)


def _codes_beside(card: Candidate) -> list[Span]:
    """Security codes that only the card marks: one after its expiry date, or under a name that other things share."""
    start = max(0, card.start - _BESIDE)
    named = _CODE_BESIDE_A_CARD.finditer(card.data[start : card.end + _BESIDE])
    spans = [(start + match.start(1), start + match.end(1)) for match in named]
    bare = _EXPIRY_AND_CODE.match(card.data, card.end)
    return [span for span in spans if stands_alone(Candidate(card.data, *span))] + ([bare.span(1)] if bare else [])


def _is_card(number: Candidate, digits: bytes) -> bool:
    if _ISSUER.fullmatch(digits):
        if len(digits) == 13 and ean.is_valid(digits.decode()):  # Barcodes are far commoner than 13-digit cards.
            return stands_alone(number) and _CARD_CUE.marks(number)
        if not stands_alone(number):
            return False
        if len(number.text) > len(digits):
            return not (
                _PRINTED_IN_GROUPS.search(number.before(48)) or _spans_columns(number) or _is_in_a_hex_table(number)
            )
        if is_something_else(number):
            return _pays(number)
        return not (_ID_LABEL.search(label_of(number)[-16:]) or _is_among_other_numbers(number)) or _mentions_a_card(
            number
        )
    return bool(_ISSUER_IF_CUED.fullmatch(digits)) and stands_alone(number) and _CARD_CUE.marks(number)


def _iban_lengths() -> dict[bytes, int]:
    """From stdnum's copy of the IBAN registry, where a layout reads like `8!n10!n`."""
    countries = ((country, facts["bban"]) for _, country, _, facts, _ in numdb.get("iban").prefixes)
    return {country.encode(): 4 + sum(map(int, re.findall(r"\d+", layout))) for country, layout in countries}


_IBAN_LENGTHS = _iban_lengths()
_IBAN_TEXT = {
    length: re.compile(rb"[A-Za-z0-9](?:(?:  ?|[.-])?[A-Za-z0-9]){%d}(?![A-Za-z0-9])" % (length - 1))
    for length in set(_IBAN_LENGTHS.values())
}
_AS_NUMBERS = {letter: str(value) for value, letter in enumerate(range(ord("A"), ord("Z") + 1), 10)}


def _iban(candidate: Candidate) -> Iterator[Span]:
    data, start = candidate.data, candidate.end - 4
    if match := _IBAN_TEXT[_IBAN_LENGTHS[data[start : start + 2].upper()]].match(data, start):
        compact = match[0].translate(None, b" .-").upper().decode()
        # The remainder turns away 96 of 97 near misses at a tenth of the cost of the full check.
        if int((compact[4:] + compact[:4]).translate(_AS_NUMBERS)) % 97 == 1 and iban.is_valid(compact, False):
            yield match.span()


_POLISH_ACCOUNT_CUE = Cue(rf"rachun|{WORD_START}(?:kont[oa]|koncie|nrb|iban|account){WORD_END}|przelew")


def _is_polish_account(number: Candidate) -> bool:
    """At home a Polish IBAN is written without its PL. Unless it is printed in groups, it needs a cue."""
    digits = number.text.translate(None, b" -").decode()
    is_marked = len(number.text) > len(digits) or _POLISH_ACCOUNT_CUE.marks(number)
    return is_marked and stands_alone(number) and iban.is_valid(f"PL{digits}", False)


_COUNTRIES = "|".join(spelling.decode() for code in _IBAN_LENGTHS for spelling in (code, code.lower(), code.title()))

DETECTORS = (
    Detector(
        "card",
        "CARD",
        rf"\d{{4}}(?:{_GAP}?\d){{8,}}",
        _cards,
        gates=(SIX_DIGITS, r"\d{4}[ .+-]*\d{4}[ .+-]*\d\d"),
        finds=(
            "Paid with «4111 1111 1111 1111» 09/29.",
            "2 «5500-0055-5555-5559» «4111 1111 1111 1111» 1225",
            "«3782 822463 10005», «30569309025904», «4222222222222», «6205 5000 0000 0000 004»",
            "7,«4111111111111111»,2024",
            "Use this to pay the invoice: «4111111111111111»",
            "My Maestro card is «675964982648»",
        ),
        spares=(
            "seen at 1647725122227",
            "p = 0.4111111111111111",
            "Please pay invoice 4111111111111111. Here is your order: 4111111111111111",
            "Order number: 4111111111111111",
            "41111111-1111-1111-a111-c0ffee12ab34 sha 4111111111111111abc",
            "Not a card: 4111 1111 1111 1112",
            "row 675964982648",
            "expected = [4220315081820346526, 7177518203184491332]",
            "On the box: 4006381333023",
        ),
    ),
    Detector(
        "card-code",
        "CARD",
        rf"(?i)(?:\b|_|card)(?:{_CODE_NAMES}){_THEN_A_CODE}",
        whole_if(stands_alone),
        gates=("(?i)cv[vcn]",),
        finds=(
            "Card «4111 1111 1111 1111», expires 09/29, CVV «838», order 7710.",
            '{"number": "«378282246310005»", "security_code": "«1234»"} cvc=«042»&qty=100',
            "«4111111111111111»|09|2029|«838»\n«4111 1111 1111 1111» 09/29 «838»",
        ),
        spares=("The door's security code is 4821.", "cid=1234 and CVV 3 digits", "cvv: 12345"),
    ),
    Detector(
        "iban",
        "IBAN",
        rf"(?:\b|_|IBAN)(?:{_COUNTRIES})\d\d",
        _iban,
        gates=(r"[A-Za-z][A-Za-z]\d\d[ .-]*[A-Za-z0-9]",),
        finds=(
            "Pay «DE89 3704 0044 0532 0130 00» by 5 May.",
            "«BE68 5390 0754 7034» then «gb82west12345698765432»",
            "振込先は«NL91-ABNA-0417-1643-00»です",
        ),
        spares=("DE89 3704 0044 0532 0130 01", "commit de89370400440532013000abcdef0123456789ab"),
    ),
    Detector(
        "iban-polish",
        "IBAN",
        r"\b\d\d(?:[ -]?\d{4}){6}\b",
        whole_if(_is_polish_account),
        gates=(SIX_DIGITS, r"\d{4}(?:[ -]?\d{4}){4}"),
        finds=("Wpłać na «61 1090 1014 0000 0712 1981 2874».", "Nr konta: «61109010140000071219812874»"),
        spares=("Przesyłka 61109010140000071219812874", "Nr konta: 61109010140000071219812875"),
    ),
)
