"""Identity numbers: a country's by its checksum, with a cue where the digits are ambiguous, and others by a label."""

import re
from collections.abc import Callable, Iterator

from stdnum import verhoeff
from stdnum.br import cpf
from stdnum.es import dni, nie
from stdnum.fr import nir
from stdnum.gb import nhs
from stdnum.iso7064 import mod_11_2
from stdnum.it import codicefiscale
from stdnum.pl import pesel

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import Candidate, Detector, whole_if
from trusted_context_server.core.redaction.personal.payments import passes_luhn
from trusted_context_server.core.redaction.personal.surroundings import (
    SIX_DIGITS,
    WORD_END,
    WORD_START,
    Cue,
    is_a_quantity,
    is_something_else,
    stands_alone,
)
from trusted_context_server.core.scanning.fold import PLAIN


def _words(*abbreviations: str) -> str:
    return f"{WORD_START}(?:{'|'.join(abbreviations)}){WORD_END}"


def _detectors(
    type_: str,
    valid: Callable[[str], object],
    *,
    distinctive: str = "",
    gates: tuple[str, ...] = (),
    ambiguous: str = "",
    cue: str = "",
    finds: tuple[str, ...],
    spares: tuple[str, ...],
) -> Iterator[Detector]:
    """A number spelled the `distinctive` way is taken by itself; one spelled the `ambiguous` way, only with the cue."""
    name = type_.lower().replace("_", "-")

    def holds(number: Candidate) -> bool:
        compact = number.text.translate(None, b" ./-").upper().decode()
        return stands_alone(number) and bool(valid(compact)) and not is_something_else(number)

    if distinctive:
        yield Detector(
            name, type_, rf"\b(?:{distinctive})\b", whole_if(holds), gates or (SIX_DIGITS, distinctive), finds, spares
        )
    if ambiguous:
        words = Cue(cue)
        confirm = whole_if(lambda number: words.marks(number) and holds(number))
        yield Detector(f"{name}-cued", type_, rf"\b(?:{ambiguous})\b", confirm, words.gates, finds, spares)


_S = "[ .-]?"
_SSN = re.compile(r"(?!000|666)(?:[0-8]\d\d(?!00)\d\d|9\d\d[5-9]\d)(?!0000)\d{4}")
"""It has no checksum. Numbers from 900 up are taxpayer ids, which stand in for it."""
_NINO = re.compile(r"(?!BG|GB|KN|NK|NT|TN|ZZ)[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z]\d{6}[A-D]|QQ123456[A-D]")
_PROVINCE = "(?:1[1-5]|2[1-3]|3[1-7]|4[1-6]|5[0-4]|6[1-5]|71|8[1-3])"
_MONTH_DAY = r"(?:0[1-9]|1[0-2])[0-3]\d"

_OF_A_COUNTRY = (
    *_detectors(
        "US_SSN",
        _SSN.fullmatch,
        distinctive=r"\d{3}-\d\d-\d{4}",
        ambiguous=rf"\d{{3}}{_S}\d\d{_S}\d{{4}}",
        cue=_words("ssn", "ss#", "itin") + "|social.?security|tax(?:payer)?.?id",
        finds=("«536-22-8741» and SSN: «536228741», social security no. «536 22 8741»",),
        spares=("id 536228741, 000-12-3456, part 536-22-8741, 1-536-22-8741",),
    ),
    *_detectors(
        "BR_CPF",
        cpf.is_valid,
        distinctive=r"\d{3}\.\d{3}\.\d{3}-\d\d",
        ambiguous=rf"\d{{3}}{_S}\d{{3}}{_S}\d{{3}}[ ./-]?\d\d",
        cue=_words("cpf"),
        finds=("«390.533.447-05», CPF «39053344705»",),
        spares=("390.533.447-06 39053344705",),
    ),
    *_detectors(
        "CA_SIN",
        lambda number: passes_luhn(number.encode()),
        ambiguous=rf"\d{{3}}{_S}\d{{3}}{_S}\d{{3}}",
        cue=_words("(?-i:SIN|NAS)", r"sin ?(?:[\"':=#]|number|is )") + "|social.?insurance|assurance sociale",
        finds=("My SIN is «130 692 544».", '{"sin": "«130692544»"}'),
        spares=("130 692 544", "SIN 130 692 545", "sin(130692544)"),
    ),
    *_detectors(
        "CN_RIC",
        mod_11_2.is_valid,
        distinctive=rf"{_PROVINCE}\d{{4}} ?(?:19|20)\d\d{_MONTH_DAY} ?\d{{3}}[\dXx]",
        gates=(SIX_DIGITS, r"\d{8} ?\d{3}"),
        finds=("证件«11010519491231002X»已核验",),
        spares=("110105194912310021",),
    ),
    *_detectors(
        "ES_NIF",
        lambda number: dni.is_valid(number) or nie.is_valid(number),
        distinctive=r"(?:\d{8}|\d\d\.\d{3}\.\d{3}|[XYZ]-?\d{7})-?[A-Z]",
        ambiguous=rf"(?:\d\d|[XYZxyz]{_S}\d){_S}\d{{3}}{_S}\d{{3}}{_S}[A-Za-z]",
        cue=_words("dni", r"d\.n\.i", "nif", "nie") + "|de identidad",
        finds=("«54362315K», «X-2482300W», DNI «54362315 k»",),
        spares=("54362315Z", "commit 00000003a"),
    ),
    *_detectors(
        "FR_NIR",
        nir.is_valid,
        distinctive=r"[1-478] \d\d \d\d \d[\dAB] \d{3} \d{3} \d\d",
        ambiguous=rf"[1-478]{_S}\d\d{_S}\d\d{_S}\d[\dAB]{_S}\d{{3}}{_S}\d{{3}}(?:{_S}| ?/ ?)\d\d",
        cue=_words("nir", "insee", "sécu", "ss") + "|s[eé]curit[eé].sociale|social.?security|carte vitale",
        finds=("«2 95 10 99 126 111 93», NIR «295109912611193»",),
        spares=("295109912611193", "2 95 10 99 126 111 94"),
    ),
    *_detectors(
        "IN_AADHAAR",
        verhoeff.is_valid,
        ambiguous=rf"[2-9]\d{{3}}{_S}\d{{4}}{_S}\d{{4}}",
        cue="aa?dhaa?r|uidai|आधार",
        finds=("Aadhaar no. «2341 2341 2346»",),
        spares=("2341 2341 2346", "Aadhaar 2341 2341 2347"),
    ),
    *_detectors(
        "IT_FISCAL_CODE",
        codicefiscale.is_valid,
        distinctive=r"(?i:[a-z]{3} ?[a-z]{3} ?\d\d[a-ehlmprst]\d[\dl-v] ?[a-z][\dl-v]{3} ?[a-z])",
        gates=(r"(?i)\d\d[a-z]\d[\dl-v] ?[a-z][\dl-v]{3}",),
        finds=("«RCCMNL83S18D969H» e «rccmnl83s18d969h»",),
        spares=("RCCMNL83S18D969A",),
    ),
    *_detectors(
        "PL_PESEL",
        pesel.is_valid,
        ambiguous=r"\d(?:[ -]?\d){10}",
        cue="pesel",
        finds=("PESEL: «44051401359», nr PESEL «440514 01359»",),
        spares=("44051401359", "PESEL 44051401358"),
    ),
    *_detectors(
        "UK_NHS",
        nhs.is_valid,
        ambiguous=rf"\d{{3}}{_S}\d{{3}}{_S}\d{{4}}",
        cue=_words("nhs") + "|national health",
        finds=("NHS number «943 476 5919»",),
        spares=("943 476 5919", "NHS number 943 476 5918"),
    ),
    *_detectors(
        "UK_NINO",
        _NINO.fullmatch,
        distinctive=r"[A-Z]{2} \d\d \d\d \d\d [A-D]",
        ambiguous=rf"[A-Za-z]{{2}}{_S}\d\d{_S}\d\d{_S}\d\d{_S}[A-Da-d]",
        cue=_words("nino", "ni") + "|national.?insurance",
        finds=("«AB 12 34 56 C», NI number «ab123456c»",),
        spares=("Model AB123456C",),
    ),
)

_LABELS = PLAIN.pattern(
    r"tax(?:payer)?[ _-]?(?:id|file|number|no)|passport|driv(?:er'?s?|ing)[ _-]?licen[cs]e|national[ _-]?id|"
    r"(?:identity|id)[ _-]?card|(?:\b|_)(?:ssn|mrn|bsn)|social[ _-]?security|"
    r"medicare|medical[ _-]?record|bank[ _-]?account|"
    r"steuer-?(?:id|nummer)|reisepass|personalausweis|passeport|pasaporte|passaport[eo]|personnummer|"
    r"паспорт|снилс|护照|マイナンバー|여권|주민등록"
)
_AFTER_A_LABEL = (
    r"(?:entification|entifier|entity)?(?:[ _-]?(?:number|nummer|num|no\.?|nr\.?|id|号码?|番号|번호))?"
    r"""(?: is| was| ist| est| es|は|是)?[ \t"'*:=>#№]{1,8}"""
)
_NOT_AN_ID = re.compile(
    rb"(?:19|20)\d\d-(?:\d\d-\d\d|(?:19|20)\d\d)|\d\d?[.-]\d\d?[.-](?:19|20)\d\d|\d+\.\d\d?|[0 .-]+"
)
_ENOUGH_DIGITS = re.compile(SIX_DIGITS.encode())
_SHAPES = [(re.compile(detector.pattern.encode()), detector.confirm) for detector in _OF_A_COUNTRY]


def _labelled(number: Candidate) -> Iterator[Span]:
    text = number.text
    if not _ENOUGH_DIGITS.search(text) or len(text) > 32 or _NOT_AN_ID.fullmatch(text):
        return
    has_own_type = any(shape.fullmatch(text) and any(confirm(number)) for shape, confirm in _SHAPES)
    if not has_own_type and stands_alone(number) and not is_a_quantity(number):
        yield number.start, number.end


DETECTORS = (
    *_OF_A_COUNTRY,
    Detector(
        "identifier",
        "ID_NUMBER",
        rf"(?i:(?:{_LABELS}){_AFTER_A_LABEL})"
        r"(?P<value>(?:[A-Z]{1,5}[ -]?)?\d[\dA-Z]{0,19}(?:[.-][\dA-Z]{1,10}| \d{2,7}\b){0,5})",
        _labelled,
        gates=(SIX_DIGITS, f"(?i){_LABELS}"),
        finds=(
            "UPDATE staff SET tax_id = '«12-3456789»' WHERE id = 14;",
            '{"passportNumber": "«CX1000478»", "drivers_license": "«D123-4567-8901»", "row": 1234567}',
            "My passport number is «X1234567». Steuer-ID: «12 345 678 901»",
        ),
        spares=("passport 2031-04-05, tax_id: 14, passport: 0.7.0", "bank account: 1250000 USD"),
    ),
)
