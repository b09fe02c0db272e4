"""Names, addresses and birth dates, which have no shape of their own and are known by their key or column heading."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import regex

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import Candidate, Detector
from trusted_context_server.core.scanning.fold import PLAIN
from trusted_context_server.core.scanning.scanner import WINDOW

_NEAR, _LONGEST_VALUE, _LONGEST_ROW = 300, 200, 2048
_ROLES = (
    "customer|client|patient|passenger|guest|employee|recipient|sender|contact|holder|member|applicant|person|buyer|"
    "travell?er|student|beneficiary|payee|spouse"
)
# In these, a space stands for any joint or none: first_name, firstName, first-name, First name.
# English comes first, and then German, French, Spanish, Portuguese and Italian.
_PART_OF_A_NAME = "(?:vor|nach|familien|geburts)name|pr(?:é|e)noms?|nom de famille|apell?idos?|sobrenome|cognome"
_NAME = (
    f"(?:first|last|middle|given|family|sur|fore|maiden|full|legal|preferred|{_ROLES}) names?|[fl]name|name on card|"
    f"{_PART_OF_A_NAME}|nom(?:e|bre)? completo?|primeiro nome"
)
_STREET = (
    "(?:street|address|addr)(?: (?:line|name))?(?: 1)?|line 1|(?:liefer|rechnungs)?(?:adresse|anschrift)|"
    "stra(?:ß|ss)e|rue|direcci(?:ó|o)n|domicilio|calle|endere(?:ç|c)o|morada|logradouro|rua|indirizzo"
)
_REST_OF_ADDRESS = (
    "(?:street|address|addr|line)(?: line)? [23]|apartment|house number|city|town|zip(?: code)?|post(?:al)? code|"
    "hausnummer|plz|postleitzahl|(?:wohn)?ort|stadt|ville|code postal|ciudad|c(?:ó|o)digo postal|cidade|cep|"
    "citt(?:à|a)|cap"
)
_BIRTH = (
    r"dob|d\.o\.b\.?|date of birth|birth (?:date|day)|born(?: on)?|geburts(?:datum|tag)|"
    "(?:date|fecha|data)(?: d[ei])? (?:naissance|nacimiento|nascimento|nascita)"
)
_PERSONAL = (
    f"e mail(?: address)?|ssn|passport(?: number)?|age|(?:first|last) name|{_BIRTH}|{_PART_OF_A_NAME}|"
    "courriel|correo|edad|idade|dni|cpf|codice fiscale"
)

_VALUE = re.compile(
    rb"""(?x)(?: (?:["']|\*\*)?[ \t]*(?P<sign>=>|[:=])(?:\*\*)?[ \t]* | ["'][ ]value= )
    (?: \s{0,40}\[?\s{0,40}"(?P<double>[^"\n]{1,200}(?:\n[^"\n:]{1,80}){0,4})" | u?'(?P<single>(?:[^'\n]|'\w){1,200})'
      | (?P<bare>[^\s"'][^\n\r"|;&<}\t]{0,200}) )
    | (?:[ ][^<>\n]{0,80})?>\s{0,40}(?:<!\[CDATA\[)?(?P<element>[^<>\]]{1,200})(?:\]\]>)?</"""
)
_NEXT_FIELD = re.compile(
    rb"(?i),? +(?:(?:date of|first|last|zip|postal|phone|birth) )?[\w./?-]+(?:=|: )| #|(?<=\w{3})\.(?: |$)| \(|\)"
)
_WORD = r"\p{L}[\p{L}\p{M}'\u2019.-]*+"
_NAME_SHAPE = regex.compile(rf"{_WORD}(?:,?[ +]{_WORD}){{0,5}}")
_CODE = re.compile(r"[a-z]\.[A-Za-z]{2}|[a-z](?:Field|Type|Str|String|Input|Schema|Error|Value)$|^[a-z]+[A-Z]")
_ADDRESS_SHAPE = regex.compile(r"[\p{L}\p{N}#][\p{L}\p{M}\p{N}\s,.'\u2019#/°º+-]*+")
_MONTH = r"[^\x00-@\[-`{-\x7f]{3,10}\.?"
"""A word of any language, which between a day and a year can only be a month."""
_DAY, _YEAR = r"[0-3]?\d(?:st|nd|rd|th|er|\.)?", r"(?:19|20)\d\d"
_DATE = re.compile(
    rf"(?i)(?:{_YEAR}(?:[-/.]\d\d?[-/.]\d\d?|[01]\d[0-3]\d|年\d\d?月\d\d?日)|\d\d?[-/.]\d\d?[-/.](?:{_YEAR}|\d\d)"
    rf"|{_MONTH} {_DAY},? {_YEAR}|{_DAY}[ -](?:of |de )?{_MONTH},?[ -](?:de )?{_YEAR})(?!\d)".encode()
)
# Model-written: what schemas, code and translations put where a value would stand.
_NO_VALUE = frozenset(
    """
    string str text varchar char nvarchar int integer number bool boolean any object optional required null none nil
    undefined unknown true false yes no n/a na empty value default asc desc redacted self this the your enter please is
    of for must invalid missing first last given family middle full name names surname firstname lastname address line
    city town zip code postal postcode field label customer user contact recipient sender
    vorname nachname familienname adresse straße strasse stadt ort prénom nom rue ville nombre apellido apellidos
    dirección calle ciudad nome cognome sobrenome apelido indirizzo endereço città cidade voornaam achternaam naam adres
    imię nazwisko ulica miasto förnamn efternamn fornavn efternavn etternavn etunimi sukunimi jméno příjmení meno
    priezvisko ad adı soyad soyadı keresztnév vezetéknév prenume nume nama tên họ ime prezime имя фамилия отчество адрес
    улица город ім'я прізвище όνομα επώνυμο 名 姓 名字 姓氏 姓名 名前 氏名 地址 住所
    이름 성 주소 الاسم اسم שם नाम ชื่อ นามสกุล
    """.split()  # noqa: SIM905
)
_NO_VALUE_FOLDED = _NO_VALUE | {PLAIN.pattern(word) for word in _NO_VALUE}
_ORGANIZATION = re.compile(
    r"(?i)\b(?:inc|llc|ltd|gmbh|corp|corporation|company|co|group|team|bank|hotel|store|shop|support|services?|"
    r"foundation|university|project|app|bot|developers|authors|contributors)\b"
)


def _keys(words: str) -> str:
    return "(?i:" + PLAIN.pattern(words).replace(" ", "[ _.-]?") + ")"


def _whole_key(words: str, after: str = "") -> re.Pattern[bytes]:
    """It may end a longer key, as in billing_first_name and billingFirstName."""
    return re.compile(rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z])){_keys(words)}{after}".encode())


_STREET_KEY = _whole_key(_STREET, r"(?![A-Za-z0-9_])")
_PERSONAL_KEY = _whole_key(_PERSONAL, r"""["'*]* ?[:=>]""")
_PERSONAL_HEADING = _whole_key(_PERSONAL, r"\b")
_PERSONS_RECORD = _whole_key(f"(?:{_ROLES}|user|billing|shipping)s?", r"""["']?[:=>(][\s\[{("'<-]*\Z""")
_RECORD_EDGE = re.compile(rb"[{}]|\n\r?\n|\n *- (?=\w+:)|>\s*</\w+>")


def _is_stand_in(text: str) -> bool:
    return not _NO_VALUE_FOLDED.isdisjoint(word.strip(".,") for word in text.lower().split())


def _is_name(text: str, literal: bool) -> bool:
    """Outside quotes, a word in lower case is a variable or prose."""
    if not _NAME_SHAPE.fullmatch(text) or _CODE.search(text) or _is_stand_in(text):
        return False
    words = text.split()
    return not words[-1].islower() or (literal and len(words) <= 2 and text.islower())


def _is_full_name(text: str, literal: bool) -> bool:
    return " " in text and _is_proper_name(text, literal)


def _is_proper_name(text: str, literal: bool) -> bool:
    return not text.islower() and _is_name(text, literal) and not _ORGANIZATION.search(text)


def _is_street(text: str, literal: bool) -> bool:
    words = text.replace("+", " ").split()
    if len(words) > 2 and words[0].lower() in ("calle", "rue"):  # Alone it is a label, but a street begins with it too.
        del words[0]
    if not _ADDRESS_SHAPE.fullmatch(text) or _is_stand_in(words[0]) or re.search(r"0x|\d\.\d|[a-z]\.[a-z]{2}", text):
        return False
    if not any(map(str.isdigit, text)):
        return bool(re.search(r"\w (?:Street|St|Road|Rd|Avenue|Ave|Lane|Drive|Boulevard|Way)\b|\wstra(?:ß|ss)e", text))
    if len(words) == 1:  # Chinese and Japanese have no spaces.
        return not text.isascii()
    return bool(regex.search(r"\p{L}{2}", text)) and (not text.islower() or (literal and text[0].isdigit()))


def _is_rest_of_address(text: str, literal: bool) -> bool:
    return bool(_ADDRESS_SHAPE.fullmatch(text)) and not (text.islower() and not literal) and not _is_stand_in(text)


def _value_after(data: bytes, position: int) -> tuple[int, int, bool] | None:
    """The span of what a key that ends here is given, and whether that is plainly a literal."""
    if not (match := _VALUE.match(data, position)) or not match.lastgroup:
        return None
    start, end = match.span(match.lastgroup)
    if match.lastgroup != "bare":
        return *_trimmed(data, start, end, b" \t\r\n"), True
    if following := _NEXT_FIELD.search(data, start, end):
        end = following.start()
    in_a_query = match["sign"] == b"=" and bool(re.search(rb"[?&][\w.-]+\Z", data[max(0, position - 40) : position]))
    return *_trimmed(data, start, end, b" ,'"), in_a_query


def _trimmed(data: bytes, start: int, end: int, edges: bytes) -> Span:
    text = data[start:end].lstrip(edges)
    return end - len(text), end - len(text) + len(text.rstrip(edges))


def _beside_a_street(key: Candidate) -> bool:
    keys = _STREET_KEY.finditer(key.data, max(0, key.start - _NEAR), key.end + _NEAR)
    values = filter(None, (_value_after(key.data, found.end()) for found in keys))
    return any(_is_street(key.data[start:end].decode(errors="replace"), literal) for start, end, literal in values)


def _in_a_persons_record(key: Candidate) -> bool:
    before = key.before(_NEAR)
    if re.search(rb"(?:[\w.-]|[A-Za-z] )\Z", before[-2:]):
        return False  # It ends a longer key, such as product_name.
    record = _RECORD_EDGE.split(before)[-1] + b" " + _RECORD_EDGE.split(key.after(_NEAR), 1)[0]
    return bool(_PERSONAL_KEY.search(record) or _PERSONS_RECORD.search(before[-60:]))


@dataclass(frozen=True)
class _Field:
    keys: str
    accepts: Callable[[str, bool], bool] | None
    """None for a date."""
    in_record: Callable[[Candidate], bool] | None = None
    in_table: re.Pattern[bytes] | None = None
    """For a key that says too little alone: what its record, or the other headings of its table, must show."""

    @cached_property
    def key(self) -> re.Pattern[bytes]:
        return _whole_key(self.keys, r"\Z")

    def value(self, data: bytes, start: int, end: int, literal: bool) -> Iterator[Span]:
        if self.accepts is None:
            if date := _DATE.match(data, start, end):
                yield date.span()
        elif 0 < end - start <= _LONGEST_VALUE and self.accepts(data[start:end].decode(errors="replace"), literal):
            yield start, end

    def after_key(self, key: Candidate) -> Iterator[Span]:
        value = _value_after(key.data, key.end)
        if value and self.key.match(key.data, key.start, key.end):
            for span in self.value(key.data, *value):
                if not self.in_record or self.in_record(key):
                    yield span

    def heads(self, cell: bytes, line: bytes) -> bool:
        found = self.key.fullmatch(cell) if self.in_table is _PERSONAL_HEADING else self.key.search(cell)
        return bool(found and (not self.in_table or self.in_table.search(line)))


_GIVEN_NAME = _Field(_NAME, _is_name)
_BARE_NAME = _Field("name", _is_full_name, _in_a_persons_record, _PERSONAL_HEADING)
_ROMANCE_NAME = _Field("nom(?:e|bre)?", _is_proper_name, _in_a_persons_record, _PERSONAL_HEADING)
"""Unlike `name`, it often holds one word, beside a key for the rest."""
_STREET_LINE = _Field(_STREET, _is_street)
_OTHER_LINE = _Field(_REST_OF_ADDRESS, _is_rest_of_address, _beside_a_street, _STREET_KEY)
_BIRTH_DATE = _Field(_BIRTH, None)

_CELLS = {
    mark: re.compile(rb'(?:^|(?<=%s))(?: *"[^"]*"|[^%s])*' % (re.escape(mark), re.escape(mark)))
    for mark in (b",", b"\t", b";", b"|")
}
_HEADING = re.compile(rb"[\w .#/()\x80-\xff-]{0,40}")
_STRING_OPENING = re.compile(rb'.*": ?"')


def _cells(line: bytes, mark: bytes) -> list[Span]:
    return [_trimmed(line, *cell.span(), b' "\r*}]') for cell in _CELLS[mark].finditer(line)]


def _line_at(data: bytes, start: int) -> bytes:
    return data[start : start + _LONGEST_ROW].partition(b"\n")[0]


class _Table:
    """The columns of a CSV, TSV or Markdown table that hold some fields."""

    def __init__(self, heading: bytes, fields: tuple[_Field, ...]) -> None:
        if opening := _STRING_OPENING.match(heading):  # The table stands in a JSON string.
            heading = heading[opening.end() :]
        self._mark = max(_CELLS, key=heading.count)
        cells = [heading[start:end] for start, end in _cells(heading, self._mark)]
        self._width = len(cells)
        is_heading = len(cells) > 1 and all(map(_HEADING.fullmatch, cells))
        numbered = enumerate(cells if is_heading else ())
        self.columns = [(number, field) for number, cell in numbered for field in fields if field.heads(cell, heading)]

    def values(self, data: bytes, start: int) -> list[Span] | None:
        """Those of the row that starts here. None if the line is no row of this table."""
        cells = _cells(_line_at(data, start), self._mark)
        if len(cells) != self._width:
            return None
        places = ((field, start + cells[number][0], start + cells[number][1]) for number, field in self.columns)
        return [span for field, first, last in places for span in field.value(data, first, last, False)]


def _tables(name: str, type_: str, fields: tuple[_Field, ...], example: str) -> tuple[Detector, Detector]:
    """Findings must come nearly in order, so only a table that opens its text is followed further than a window."""
    keys = _keys("|".join(field.keys for field in fields))
    any_key = re.compile(keys.encode())

    def in_row(row: Candidate) -> list[Span]:
        heading = _line_at(row.data, 0)
        table = _Table(heading, fields) if any_key.search(heading) else None
        return (table and table.columns and table.values(row.data, row.start + 1)) or []

    def under_heading(key: Candidate) -> Iterator[Span]:
        data = key.data
        start = data.rfind(b"\n", max(0, key.start - _LONGEST_ROW), key.start) + 1
        if not start:
            return
        table = _Table(_line_at(data, start), fields)
        while table.columns and (start := data.find(b"\n", start, key.start + WINDOW) + 1):
            if (values := table.values(data, start)) is None or (not values and any_key.search(_line_at(data, start))):
                return  # The table has ended, or another heading takes over.
            yield from values

    return (
        Detector(
            f"{name}-table",
            type_,
            r"\n[^\n]",
            in_row,
            finds=(example,),
            only_if=lambda data: bool(any_key.search(_line_at(data, 0))),
        ),
        Detector(
            f"{name}-inner-table",
            type_,
            rf'{keys}[ "*]*[,;|\t\r\n][^\n]*',
            under_heading,
            finds=(f"The export:\n\n{example}\n\nThat is all.",),
        ),
    )


def _keyed(name: str, type_: str, field: _Field, finds: tuple[str, ...], spares: tuple[str, ...]) -> Detector:
    pattern = rf"""(?P<value>{_keys(field.keys)})(?:["'*]*[ \t]*[:=>]|["']? [\w:]+=)"""
    return Detector(name, type_, pattern, field.after_key, finds=finds, spares=spares)


DETECTORS = (
    _keyed(
        "name",
        "PERSON",
        _GIVEN_NAME,
        (
            '{"first_name": "«Mia»", "lastName": "«O\'Brien»", "billing-full-name": "«José de la Cruz»"}',
            r'{"body": "{\"given_name\": \"«Mia»\"}"}',
            "{'surname': '«Okafor»'} User(first_name='«mia»')",
            "First name: «Mia»\n**Last name:** «van der Berg»\ncustomerName: «Li, Mia»",
            '{"Vorname": "«Jörg»", "nachname": "«Weiß»", "nome_completo": "«Rui Sá»"}',
            "first_name=«Mia» last_name=«Li» /find?fname=«noor»&page=2",
            '<FirstName>«Mia»</FirstName><guest lastName="«Li»"/><input name="surname" value="«Okafor»">',
        ),
        (
            '{"first_name": {"type": "string"}, "last_name": "string", "full_name": "octo/repo"}',
            '{"first_name": "First name", "last_name": "Nachname", "firstName": "Prénom", "surname": "Фамилия"}',
            "first_name = models.CharField()\nlast_name: str\nfirstName: String,\nf(first_name=given, surname=a.b)",
        ),
    ),
    _keyed(
        "name-in-record",
        "PERSON",
        _BARE_NAME,
        ('{"name": "«Mia Li»", "age": 41}', '{"customer": {"name": "«Mia Li»"}}', "Name: «Mia Li»\nDOB: unknown"),
        (
            '[{"name": "Smart Watch", "price": 3}, {"age": 4}]',
            '{"product_name": "Pet Bed", "age": 2}',
            '{"name": "Acme Corp", "email": null}',
        ),
    ),
    _keyed(
        "romance-name-in-record",
        "PERSON",
        _ROMANCE_NAME,
        (
            '{"nombre": "«Ana»", "apellidos": "«Ruiz Gil»"}',
            "Nom : «Dupré»\nPrénom : «Hélène»",
            "nome;cognome\n«Gino»;«Bassi»",
        ),
        ('{"nombre": "Silla Roja", "precio": 3}', '{"nom": "Nom", "prenom": "First name"}'),
    ),
    _keyed(
        "street",
        "ADDRESS",
        _STREET_LINE,
        (
            '{"address1": "«350 River Road»", "shippingAddress": "«Hauptstraße 5, 10115 Berlin»"}',
            "Address: «12 Elm St., Apt 4, Leeds LS1 4AP»\n<street>«Baker Street»</street>",
        ),
        ('{"address": "10.0.0.1", "street": "Street", "address1": "Address line 1"}', "address = base + 4"),
    ),
    _keyed(
        "rest-of-address",
        "ADDRESS",
        _OTHER_LINE,
        (
            '{"address1": "«9 Elm Road»", "address2": "«Suite 5»", "city": "«Austin»", "state": "TX", '
            '"zip": "«78701»"}',
            "Straße: «Am Markt 5»\nPLZ: «10115»\nOrt: «Berlin»",
            '{"dirección": "«Calle Mayor 3»", "ciudad": "«Soria»"}',
            "Adresse : «12 rue de la Paix»\nVille : «Lyon»",
        ),
        ('{"city": "Austin", "zip": "78701", "weather": "dry"}',),
    ),
    _keyed(
        "birth-date",
        "BIRTH_DATE",
        _BIRTH_DATE,
        (
            '{"dob": "«1977-06-11»", "birthDate": "«11/06/1977»"}',
            "Date of birth: «June 11, 1977»",
            "Geburtsdatum: «11. März 1977»\nfecha_nacimiento: «11 de junio de 1977»",
            "dataDiNascita: «11/06/1977»",
        ),
        ('{"dob": "YYYY-MM-DD", "created": "1977-06-11"}', "dob: date"),
    ),
    *_tables(
        "name",
        "PERSON",
        (_GIVEN_NAME, _BARE_NAME, _ROMANCE_NAME),
        "id,first_name,Last Name\n1,«Mia»,«Li»\n2,«Noor»,«Okafor»",
    ),
    *_tables("address", "ADDRESS", (_STREET_LINE, _OTHER_LINE), 'id,address,zip\n1,"«9 Elm Road, Austin»",«78701»'),
    *_tables("birth-date", "BIRTH_DATE", (_BIRTH_DATE,), "| id | DOB |\n|---|---|\n| 1 | «1977-06-11» |"),
)
