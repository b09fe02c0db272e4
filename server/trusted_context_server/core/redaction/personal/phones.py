"""Phone numbers: international ones, and national ones with a cue word or in a configured region.

Numbering plans come from the phonenumbers package. Its parser takes tens of microseconds, too slow for a text that is
full of near misses, so the plans' lengths and patterns are applied directly.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from phonenumbers import COUNTRY_CODE_TO_REGION_CODE, PhoneMetadata

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import Candidate, Detector, whole_if
from trusted_context_server.core.redaction.personal.surroundings import (
    SIX_DIGITS,
    WORD_END,
    WORD_START,
    Cue,
    follows_a_mention,
    is_a_quantity,
    is_something_else,
    stands_alone,
)

_NOUNS = (
    rf"(?:{WORD_START}|tele|cell|(?-i:[a-z]{{2}}))(?-i:Phone|PHONE)|{WORD_START}(?:tele|cell|mobile)?phone|t[eé]l[eé]fon|téléphone|"
    rf"{WORD_START}(?:t[eé]l|mob|mobile?|mobiel|natel|viber|toll.?free|caller.?id|cell|fax|hotline|helpline|landline|"
    r"whatsapp|msisdn|celular|móvil|cellulare|telemóvel|portable|handy|gsm|sđt|fone|tlf|tfno|emergency contact|"
    rf"call back|(?:callback|contact|cell|mobile).?(?:number|no)|(?:my|his|her|our) number){WORD_END}|telefoon|"
    r"(?:ruf|handy|mobil|fax|kontakt|meine |mijn )nummer|rückruf|durchwahl|numer kontaktowy|"
    r"n[uú]m[eé]ro d[ei] conta[ct]|(?:mi|meu|mio|mon) n[uú]m[eé]ro|"
    r"мой номер|mój numer|puhelin|komórk|điện thoại|"
    r"телефон|тел[.: ]|моб[.и]|τηλ|电话|電話|手机|手機|携帯|連絡先|联系方式|"
    r"传真|전화|휴대폰|핸드폰|연락처|هاتف|جوال|تلفن|טלפון|फ़ोन|फोन|मोबाइल|โทร|☎|📞"
)
_LEADS = (
    rf"{WORD_START}(?:call|ring|dial|text|sms|contact|message|reach|answer)"
    r"⟨(?:s|ed|ing|able)?(?: [a-z']+){0,4} (?:at|on|to|from)⟩|"
    rf"{WORD_START}(?:call|ring|dial|text|contact)⟨(?: me| us| him| her| them)?(?: back)?[ :]⟩|"
    r"number to ⟨(?:call|ring|dial|text|reach)[^\d.]{0,40} is⟩|"
    r"(?:appel|joindre|joignable|contact)⟨[^\d.]{0,24} au⟩|"
    r"(?:ll[aá]m|chiam|contatt|contáct|contact[ae])⟨[^\d.]{0,24} (?:al|en el)⟩|"
    r"(?:lig[au]|contat|contact[ae])⟨[^\d.]{0,24} (?:para|no|pelo)⟩|(?:volej|zavol)⟨[^\d.]{0,24} na⟩|"
    rf"{WORD_START}(?:bel|ring|sun[aă])⟨[^\d.]{{0,24}} (?:op|på|la)⟩|"
    r"(?:ruf|erreich|kontakt)⟨[^\d.]{0,24} unter⟩|(?:dzwo|kontakt)⟨[^\d.]{0,24} (?:pod|na)(?: numer(?:em)?)?⟩|"
    r"(?:звони|дзвон|اتصل|hubungi|arayın|soita|hívj|gọi)⟨[^\d.]{0,24}⟩|致电|拨打|请打"
)
_CUE = Cue(_NOUNS, leads=_LEADS, trailers="office|home|work|mobile|cell|fax|phone")

_HINT = Cue(
    rf"conta[ct]|kontakt|in touch|{WORD_START}(?:office|reach|caller|direct|cel|kom|ph){WORD_END}|"
    rf"(?:your|new|best|to|from).number|(?:^|[\n|] ?)(?-i:[TPMF]):"
)
"""Too common to mark any number, but enough for one that is printed as only phone numbers are."""
_PRINTED = (
    r"(?:\b1[ .-])?(?:\([2-9]\d\d\) ?|\b[2-9]\d\d[ .-])[2-9]\d\d[ .-]\d{4}\b|"  # North America
    r"(?:\(0?[1-9]\d{0,3}\) ?|\b0[1-9]\d{0,3}[ /])\d(?:[ -]?\d){5,8}\b|"  # an area code or a trunk prefix
    r"\b[5-9]\d\d[ -]\d{3}[ -]\d{3}\b"  # Iberia and Poland
)

_DATE_OR_TIME = (
    rb"(?:\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-](?:19|20)\d\d|\d\d?/\d\d?/\d\d)(?![./-]?\d)|\d\d?:\d\d"
)
_GROUP = rb"(?:\d{1,17}|\(\+?\d{1,6}(?: \d{1,3}){0,2}\))"
_NUMBER = re.compile(rb"\+? ?%s(?:(?: ?[/-] ?|\.| (?!%s)|(?<=\))|(?=\())%s){0,8}" % (_GROUP, _DATE_OR_TIME, _GROUP))
_EXTENSION = re.compile(rb"(?i),? ?(?:x|ext\.?|extension) ?\d{1,6}(?!\d)")
_LONGEST_NUMBER = 96
"""In bytes: 17 digits in nine groups with brackets and spaced dashes, and an extension, take fewer."""
_NOT_A_PHONE = re.compile(
    rb"(?:19|20)\d\d[./-][01]?\d[./-][0-3]?\d(?![./-]?\d).*|[0-3]?\d[./-][0-3]?\d[./-](?:19|20)\d\d(?!\d).*"  # dates
    rb"|(?:19|20)\d\d ?- ?(?:19|20)\d\d|\d+\.\d{1,2}(?: \d+\.\d{1,2})*"  # years, prices
    rb"|(?:[0-2]?\d\.[0-5][05][ -]){1,3}[0-2]?\d\.[0-5][05]"  # times
    rb"|\d{1,3}(?:\.\d{1,3}){3}|1[5-9]\d{11}"  # versions, epoch milliseconds
)
_OTHER_READING = re.compile(
    rb"[1-9]\d?(?:[ .]\d{3}){2,}|(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d"  # counts, dates
    rb"|[0-2]\d[0-5][05] ?- ?[0-2]\d[0-5][059]|1[5-9]\d{8}"  # opening hours, epoch seconds
)
_LAST_WORD = re.compile(rb"(?<![A-Za-z\x80-\xff])([A-Za-z]{3,})[ \"':=]*\Z")
_LINKING_WORD = re.compile(
    rb"(?i)num(?:[bm]?er|ero)?|was|ist|est|jest|lautet|unter|para|pod|from|back|him|her|them|"
    rb"call|ring|dial|text|contact|home|work|office|main|primary|value"
)
_COUNTED = re.compile(
    rb"(?i)users|subscribers|sales|downloads|installs|visits|views|sessions|revenue|sold|count|size|duration"
)
_OTHER_SUBJECT = re.compile(
    rb"(?i:\b(?:system|function|method|procedure|api|rpc|tool) call)[ :]*\Z|"
    rb"(?<!calle)(?<!caller)(?<!whatsapp)"
    rb"(?:_(?:id|at|ms|time|timeout|pages|changed|updated|verified)|[a-z](?:Id|At|Ms|Time|Timeout))[ \"':=]+\Z"
)
"""A call in a program, or a key such as `phone_id` and `phoneUpdatedAt`."""
_AFTER_A_VERB = re.compile(rb"(?i)(?<! me)(?<! us)(?<! him)(?<! her)(?<! them)(?<!back) (?:at|to|from) \Z|\btext \Z")
# A number that is whole before a space: its last group hangs on a dash or a dot, or a street's name comes next.
_WHOLE = re.compile(rb"(?!\(?(?:\+|00|011))(?:.*?\d[.-]\d{4,}(?= )|(?:\D*+\d){10,11}(?= \d{2,5} [A-Z]))")
_NEXT_IN_LIST = re.compile(rb"(?i)\"?(?: ?[,/] ?| (?:or|and|oder|ou|o|lub) )\"?(?=[(\d])")
# A range of code points, and a pair of coordinates.
_SIGNED_OTHERWISE = re.compile(rb"(?<=\bU)\+|\(?\+\d{1,3}\.\d{3,}(?:,? ?[+-]|, )\d{1,3}\.\d{3}")
_MORE_GROUPS_BEFORE, _MORE_GROUPS_AFTER = re.compile(rb"\d \Z|\+ ?\Z"), re.compile(rb"[ ,]\d")
_PUNCTUATION = b" ()+./-"
_KINDS_OF_LINE = ("fixed_line", "mobile", "toll_free", "premium_rate", "shared_cost", "voip", "uan", "personal_number")


class _Plan(NamedTuple):
    lengths: frozenset[int]
    trunk_prefix: bytes
    valid: re.Pattern[bytes]


@cache
def _plan(country_code: int, regions: tuple[str, ...]) -> _Plan:
    found = [PhoneMetadata.metadata_for_region_or_calling_code(country_code, region) for region in regions]
    plans = [plan for plan in found if plan and plan.general_desc]
    lines = [line for plan in plans for kind in _KINDS_OF_LINE if (line := getattr(plan, kind))]
    return _Plan(
        frozenset(length for line in lines for length in line.possible_length if length > 0),
        (plans[0].national_prefix or "").encode(),
        re.compile("|".join(sorted({line.national_number_pattern or "(?!)" for line in lines})).encode()),
    )


_COUNTRIES = {b"%d" % code: (code, tuple(regions)) for code, regions in COUNTRY_CODE_TO_REGION_CODE.items()}


def _readings(data: bytes, start: int) -> Iterator[tuple[bytes, int]]:
    """The digits and the end of the number that starts here, longest first: a space may end it or lie inside it."""
    match = _NUMBER.match(data, start)
    text = match[0] if match else b""
    while len(digits := text.translate(None, _PUNCTUATION)) >= 7:
        end = start + len(text)
        starts_a_word = data[end : end + 1].isalpha() and b" " in text[-6:] and not _EXTENSION.match(data, end)
        if len(digits) <= 17 and not starts_a_word:
            yield digits, end
        text = text.rpartition(b" ")[0].rstrip(b" /-")


def _extended(data: bytes, start: int, end: int) -> Candidate:
    extension = _EXTENSION.match(data, end)
    return Candidate(data, start, extension.end() if extension else end)


def _is_possible(digits: bytes, text: bytes) -> bool:
    # No country code is the beginning of another.
    code = digits[:1] if digits[:1] in _COUNTRIES else digits[:2] if digits[:2] in _COUNTRIES else digits[:3]
    if code not in _COUNTRIES:
        return False
    plan, national = _plan(*_COUNTRIES[code]), digits[len(code) :]
    if len(digits) < 9 or (len(digits) < 11 and text[1:].isdigit()):
        # As short as an everyday signed number, so it has to be in use.
        if not plan.valid.fullmatch(national) or national.endswith(b"0000"):
            return False
    elif (
        len(national) not in plan.lengths and len(national.removeprefix(plan.trunk_prefix or b"0")) not in plan.lengths
    ):
        return False
    if (
        text.count(b".") == 1
        and b" " not in text[2:]
        and not (text.replace(b" ", b"").startswith(b"+%s." % code) and len(national) >= 9)
    ):
        return False  # A signed decimal.
    return not (text.startswith(b"+ ") and text[2:].isdigit())  # A sum.


def _is_labelled_otherwise(number: Candidate) -> bool:
    """Ids have no plus sign and no groups, so of a number with both only an amount's label is believed."""
    if not is_something_else(number):
        return False
    text = number.text
    if text.startswith((b"+", b"(+")) and not text[1:].isdigit():
        return is_a_quantity(number)
    return text.isdigit() or not follows_a_mention(number)


def _international(candidate: Candidate) -> Iterator[Span]:
    data, start = candidate.data, candidate.start
    if data[start - 1 : start].isdigit() or _SIGNED_OTHERWISE.match(data, start):
        return
    for reading_start in (start, start + 1) if data[start] == ord("(") else (start,):
        for digits, end in _readings(data, reading_start):
            if _is_possible(digits, data[reading_start:end]):
                number = _extended(data, reading_start, end)
                if not number.after(1).isalnum() and not _is_labelled_otherwise(number):
                    yield number.start, number.end
                return


def _national_at(data: bytes, start: int) -> Candidate | None:
    for digits, end in _readings(data, start):
        if len(digits) <= 15 or data[start] == ord("+"):
            if len(digits) > 10 and (whole := _WHOLE.match(data, start, end + 2)) and whole.end() < end:
                end = whole.end() if len(whole[0].translate(None, _PUNCTUATION)) >= 10 else end
            number = _extended(data, start, end)
            return None if _NOT_A_PHONE.fullmatch(data, start, end) or not stands_alone(number) else number
    return None


def _cue_is_for_another_word(number: Candidate) -> bool:
    """As in "mobile users: 12 345 678". A number that also reads as a count, a date or hours needs its cue close."""
    before = number.before(24)
    if _OTHER_SUBJECT.search(before) and number.text.isdigit():
        return True
    if _OTHER_READING.fullmatch(number.text) and _AFTER_A_VERB.search(before) and not _CUE.is_in(number.before(48)):
        return True
    word = _LAST_WORD.search(before)
    if not word or _LINKING_WORD.fullmatch(word[1]):
        return False
    return bool(_COUNTED.fullmatch(word[1]) or (_OTHER_READING.fullmatch(number.text) and not _CUE.is_in(word[1])))


def _cued(candidate: Candidate) -> Iterator[Span]:
    if not _CUE.may_mark(candidate, _LONGEST_NUMBER):
        return  # As for most ids and dates.
    data = candidate.data
    if ord("+") in candidate.text[:2] and any(_international(candidate)):
        return  # Its plan tells better where it ends. One that fits no plan may be mistyped, and the cue settles it.
    number = _national_at(data, candidate.start) or _national_at(
        data, candidate.start + (data[candidate.start] == ord("("))
    )
    if not number or not _CUE.marks(number) or _is_labelled_otherwise(number) or _cue_is_for_another_word(number):
        return
    # In "phone: A or B" the cue covers both. A list is followed only so far, as each of its numbers is a candidate too.
    for _ in range(8):
        yield number.start, number.end
        joint = _NEXT_IN_LIST.match(data, number.end)
        following = _national_at(data, joint.end()) if joint else None
        # Bare digits after a comma are more likely the next column.
        if (
            not joint
            or not following
            or (following.text.isdigit() and b"," in joint[0])
            or is_something_else(following)
        ):
            return
        number = following


def _is_hinted_at(number: Candidate) -> bool:
    is_whole = stands_alone(number) and not _MORE_GROUPS_BEFORE.search(number.before(2))
    if not is_whole or _MORE_GROUPS_AFTER.match(number.after(2)) or _NOT_A_PHONE.fullmatch(number.text):
        return False
    return _HINT.marks(number) and not is_something_else(number)


_NATIONAL = r"\(?\d(?:[ ()./-]{0,3}\d){6,}"


def regional_detector(regions: Sequence[str]) -> Detector:
    """Finds numbers that are in use in these regions, with no cue."""
    plans = [_plan(0, (region,)) for region in regions]

    def is_in_use(digits: bytes, formatted: bool) -> bool:
        for plan in plans:
            # North Americans leave out the trunk prefix. Elsewhere a bare number without it is more likely an id.
            dialled = digits.startswith(plan.trunk_prefix) and plan.valid.fullmatch(digits, len(plan.trunk_prefix))
            if dialled or ((formatted or plan.trunk_prefix == b"1") and plan.valid.fullmatch(digits)):
                return True
        return False

    def confirm(run: Candidate) -> Iterator[Span]:
        data, start = run.data, run.start
        while 0 <= start < run.end:
            resume = start
            for digits, end in _readings(data, start):
                if is_in_use(digits, end - start > len(digits)) and not _NOT_A_PHONE.fullmatch(data, start, end):
                    number = _extended(data, start, end)
                    if stands_alone(number) and not is_something_else(number):
                        yield start, (resume := number.end)
                        break
            start = data.find(b" ", resume, run.end) + 1 or -1

    return Detector("phone-regional", "PHONE", _NATIONAL, confirm, (SIX_DIGITS,))


DETECTORS = (
    Detector(
        "phone-international",
        "PHONE",
        r"\(?\+ ?\(?[1-9](?:[ ()./-]{0,3}\d){6}",
        _international,
        gates=(SIX_DIGITS, r"\+ ?\(?[1-9]"),
        finds=(
            "«+44 20 7946 0958» 2024-03-01 10:30",
            "(«+1 415-555-0163»), «(+49) 30 901820» or «+31 (0)10 123 4567»",
            "«+1.415.555.0163 ext. 12» 4 times",
            "请联系«＋８６ １３１ ２３４５ ６７８９»。",
            "Question about an invoice: «+44 20 7946 0958», and for your order: «+14155550163»",
            "«+49 30 901820» 2nd floor",
            "«+683 4002» «+14155550163» «+33 1 23 45 67 89»",
        ),
        spares=(
            "lat +48.8583701, change +1234567.89, x +10000000, h * 69069 + 907133923",
            "10:30:00+0100 1.2.0+20240301120000",
            "0.143 x + 14285714.286 x**2",
            "Total: +33 612 345 678",
            "Revenue +33 612 345 678 €",
        ),
    ),
    Detector(
        "phone-cued",
        "PHONE",
        rf"(?:\(?\+ ?)?{_NATIONAL}",
        _cued,
        gates=(SIX_DIGITS,),  # Its many cue words, as a second gate, cost more than they save.
        only_if=_CUE.may_mark_any,
        finds=(
            "Phone: «(415) 555-0163x12» or «(415) 555-0164», order 8286453562",
            '{"homePhone": "«020 7946 0958»", "created": 1741868742}',
            "Phone: «(415) 555-0163» 9am to 5pm. Tel «030 12345678» 2nd floor",
            "Phone «415-555-0163» 123 Main St\nPhone «020 7946 0958» 221 Baker St\nTel «08-123 456 78» Ada",
            "Phone:\n  number: «415-555-0163»",
            "Mobile: «20240115», phone number «12 345 678»",
            "«212-555-0164» is my work phone. Tel. «(0 30) 12 34 56 78»",
            "Rückruf an «0664 1234567». Puede contactarnos en el «600 123 456». Volejte na «602 123 456».",
            '{"phone1": "«4155550198»", "phone_2": "«4155550199»", "contactNumber": "«4155550111»"}',
            "caller_id=«4155550194» whatsapp_id=«4155550195»",
            "Tel: «+999 1234 5678»",
            "Please call me back on «07700 900418».",
            "Tel.-Nr. «030/901820», mi teléfono es «612 34 56 78»",
            "電話番号は«090ー1234ー5678»です。«03-1234-5678»までお電話ください。",
            "«415-555-0163» (office)\n«415-555-0164» fax",
            "name,phone,order\nAda,«415 555 0163»,77\nBob,«415 555 0164»,4155550165",
        ),
        spares=(
            "415-555-0163",
            "Call me about order 8286453562.",
            "We called on 2024-03-01 and phoned on 03.04.2024.",
            "The phone costs 1 299 000 yen. iPhone sales: 23456789",
            '{"phone": null, "id": 4155550163, "call_id": 12345678}',
            "Mobile users: 12 345 678\nmobile app 20240115\nTel. support hours 0900-1700",
            "Phone:\n  id: 4155550163",
            "call(12345678)",
            '{"phone_count": 12345678} System call 4294967295 failed. Dial it to 1013.25 1015.50',
            '{"phone_number_id": "106540352242922", "phoneUpdatedAt": 1715942401}',
            "The message was sent at 1715942401. It reached a peak at 12 500 000.",
            "手机销量达到12345678台. Hotline 8.00-16.00",
        ),
    ),
    Detector(
        "phone-printed",
        "PHONE",
        _PRINTED,
        whole_if(_is_hinted_at),
        gates=_HINT.gates,
        only_if=_HINT.may_mark_any,
        finds=(
            "Office: «(415) 555-0184»\nF: «415-555-0187»",
            "Kontakt: «0151 7654321». Contacto: «677 654 321»",
            "Get in touch on «020 7946 0777». Your number is «415-555-0189», right?",
        ),
        spares=("Office: 4155550184", "Contact about order 415-555-0184", "Direct costs 677 654 321 €"),
    ),
)
