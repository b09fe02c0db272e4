"""Whether a value reads as a name, a part of an address or a date, and not as code, a label or a stand-in."""

import re

import regex

from trusted_context_server.core.scanning.fold import PLAIN

_WORD = r"\p{L}(?:[\p{L}\p{M}'\u2019.-]|(?<=\p{Lu}{2})/(?=\p{Lu}{2,}+ M))*+"
_NAME_SHAPE = regex.compile(rf"{_WORD}(?:,?[ +]{_WORD}){{0,5}}")
_PARTICLE = "d[aeiu]|de[lnr]|van|von|te[nr]|l[ae]|[ae]l"
_CODE = re.compile(
    r"[a-z]\.[A-Za-z]{2}|[a-z](?:Field|Type|Str|String|Input|Schema|Error|Value|Name)$"
    rf"|^(?!(?:{_PARTICLE})[A-Z][a-z])[a-z]+[A-Z]"
)
_ADDRESS_SHAPE = regex.compile(r"[\p{L}\p{N}#][\p{L}\p{M}\p{N}\s,.'\u2019#/°ºª&$()〒+-]*+")
_MONTH = r"[^\x00-@\[-`{-\x7f]{3,10}\.?"
"""A word of any language, which between a day and a year can only be a month."""
_DAY, _YEAR = r"[0-3]?\d(?:st|nd|rd|th|er|\.)?", r"(?:19|20)\d\d"
DATE = re.compile(
    r"(?i)(?:(?:new )?[\w.:~/]{0,30}[(\[]\s*['\"]?|date '|\w{3,9},? (?=\w+ \w+,? \d{4}))??"  # ISODate(", a weekday
    rf"(?P<date>{_YEAR}(?:(?:[-/.]|,\s*)\d\d?(?:[-/.]|,\s*)\d\d?|[01]\d[0-3]\d|年\d\d?月\d\d?日)|-?\d{{8,13}}"
    rf"|\d\d?[-/. ]\d\d?[-/. ](?:{_YEAR}|\d\d)|{_MONTH} {_DAY},? {_YEAR}"
    rf"|{_DAY}[ /-]?(?:of |de )?{_MONTH},?(?:[ /-]?(?:de )?{_YEAR}|-\d\d))(?!\d)".encode()
)
PART_OF_DATE = re.compile(
    rf"(?P<date>{_YEAR}|(?:\d\d[-/])?[0-3]?\d|(?:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec)[a-z]*)".encode()
)


def _words(text: str) -> frozenset[str]:
    return frozenset(form for word in text.split() for form in (word, PLAIN.pattern(word)))


# Model-written: what schemas, code and translations put where a value would stand.
_NO_VALUE = _words(
    """
    string str text varchar nvarchar int integer number bool boolean object optional required null none
    undefined unknown false n/a empty value default asc desc redacted this your enter please is
    for must invalid missing name names surname firstname lastname address
    zip code postal postcode label customer user contact recipient sender email phone hello thank thanks
    vorname nachname familienname adresse straße strasse prénom nom nombre apellido apellidos
    dirección nome cognome sobrenome apelido indirizzo endereço voornaam achternaam naam adres
    imię nazwisko ulica förnamn efternamn fornavn efternavn etternavn etunimi sukunimi jméno příjmení meno
    priezvisko adı soyad soyadı keresztnév vezetéknév prenume nume nama tên họ ime prezime имя фамилия отчество адрес
    улица ім'я прізвище όνομα επώνυμο 名 姓 名字 姓氏 姓名 名前 氏名 地址 住所
    이름 주소 الاسم اسم שם नाम ชื่อ นามสกุล
    """
)
_NO_VALUE_ALONE = _NO_VALUE | _words(
    """
    char any nil true yes no na self the of or first last given family middle full line city town field
    stadt ort rue ville calle ciudad città cidade miasto город ad 성
    """
)
"""Beside another word, these are part of a name: Kim Na Young, Sally Field, Kansas City."""
# Model-written: words that name an organization, a program or a mailbox.
_NO_PERSON = re.compile(
    r"(?i)\b(?:inc|llc|ltd|gmbh|corp|corporation|company|group|team|hotel|shop|support|services|foundation|"
    r"university|project|app|application|bot|developers|authors|maintainers|contributors|accounts?|admin|administrator|alerts?|"
    r"anonymous|api|billing|cli|client|daemon|dashboard|delivery|department|gateway|helpdesk|info|mailer|marketing|"
    r"newsletter|no-?reply|notifications?|office|orders?|payments?|sdk|security|server|shipping|status|"
    r"systems?|updates?|plan|cafe|restaurant|school|hospital|clinic|cent(?:er|re)|museum|library|warehouse|branch|"
    r"headquarters|industries|solutions|technologies|labs|studio|holdings|partners|logistics|plc|assistant|agent)\b"
)
_FIRM_OR_FAMILY = re.compile(r"(?i)\bbank | (?:bank|co)\b|\b(?:sales|service|store|portal)\b")
"""These are family names too, so a key that names a person outweighs them."""
_WAY = re.compile(
    r"\w (?:Street|St|Road|Rd|Avenue|Ave|Lane|Ln|Drive|Dr|Boulevard|Blvd|Way|Court|Ct|Terrace|Place|Close|Crescent)\b"
    r"|\wstra(?:ß|ss)e"
)
_MACHINE = re.compile(r"0x|\d\.\d|[a-z]\.[a-z]{2}|\w\(")
_NUMBER = re.compile(r"(?<![^\s#])\d{1,6}(?:[-/]?[A-Za-z]|[-/]\d{1,4})?(?![^\s,])")


def _is_stand_in(text: str) -> bool:
    words = {word.strip(".,") for word in text.lower().split()}
    return not _NO_VALUE.isdisjoint(words) or words <= _NO_VALUE_ALONE


def is_name(text: str, literal: bool) -> bool:
    """Outside quotes, a word in lower case is a variable or prose."""
    if not _NAME_SHAPE.fullmatch(text) or _CODE.search(text) or _is_stand_in(text) or _NO_PERSON.search(text):
        return False
    words = text.split()
    return not words[-1].islower() or (literal and len(words) <= 2 and text.islower())


def is_party_name(text: str, literal: bool) -> bool:
    """One word in lower case is a program's."""
    return is_proper_name(text, literal) or (" " in text and text.islower() and is_name(text, literal))


def is_full_name(text: str, literal: bool) -> bool:
    return " " in text and is_proper_name(text, literal)


def is_proper_name(text: str, literal: bool) -> bool:
    return not text.islower() and is_name(text, literal) and not _FIRM_OR_FAMILY.search(text)


def is_street(text: str, literal: bool) -> bool:
    words = text.replace("+", " ").split()
    if len(words) > 2 and words[0].lower() in ("calle", "rue"):  # Alone it is a label, but a street begins with it too.
        del words[0]
    if not _ADDRESS_SHAPE.fullmatch(text) or _is_stand_in(words[0]) or _MACHINE.search(text):
        return False
    if not any(map(str.isdigit, text)):
        return bool(_WAY.search(text))
    if len(words) == 1:  # Chinese and Japanese have no spaces.
        return not text.isascii()
    return bool(regex.search(r"\p{L}{2}", text)) and (not text.islower() or (literal and text[0].isdigit()))


def is_plainly_a_street(text: str, literal: bool) -> bool:
    return bool(_WAY.search(text)) and has_number(text) and is_street(text, literal) and is_postal_line(text)


def is_street_name(text: str, literal: bool) -> bool:
    """A street without its house number."""
    return bool(_NAME_SHAPE.fullmatch(text)) and not (text.islower() or _CODE.search(text) or _is_stand_in(text))


def is_numbered_part(text: str, literal: bool) -> bool:
    return any(map(str.isdigit, text)) and is_rest_of_address(text, literal)


def is_house_number(text: str, literal: bool) -> bool:
    return bool(_NUMBER.fullmatch(text))


def is_rest_of_address(text: str, literal: bool) -> bool:
    is_variable = text.islower() and not literal and not text[0].isdigit()
    return bool(_ADDRESS_SHAPE.fullmatch(text)) and not (is_variable or _is_stand_in(text) or _MACHINE.search(text))


def is_postal_line(text: str) -> bool:
    """As on an envelope, and not a sentence or a statement: it is short, and most of its words have capitals."""
    words = text.split()
    lower = sum(word.islower() and word[0].isalpha() and len(word) > 3 for word in words)
    return len(words) <= 10 and 3 * lower <= len(words) and not text[0].islower() and is_rest_of_address(text, False)


def has_number(text: str) -> bool:
    return bool(_NUMBER.search(text))


def has_postal_code(text: str) -> bool:
    return bool(re.search(r"\b(?:\d{4,6}|[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z][A-Z\d])\b", text))
