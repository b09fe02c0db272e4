"""What a key or heading says of its value. It is read as words, so billing_city and BillingCity__c are one."""

import re
from enum import Enum
from hashlib import blake2s
from typing import NamedTuple

from trusted_context_server.core.scanning.fold import PLAIN
from trusted_context_server.core.scanning.scanner import compile_pattern


class Kind(Enum):
    """Model-written. A space stands for any joint or none. English comes first, then other languages of Europe."""

    NAME = (
        "(?:fi?rst|la?st|middle|given|family|sur|fore|maiden|full|legal|preferred|real|birth|f|l) (?:names?|nm)|"
        "name on (?:card|account)|(?:vor|nach|familien|geburts)name|pr[ée]noms?|nom de famille|apell?idos?|sobrenome|"
        "apellido [pm]aterno|cognome|nom(?:e|bre)? completo?|primeiro nome|(?:voor|achter)naam|middle initial"
    )
    BARE_NAME = "(?:nick |common |sort )?names?|nm|cn|nom|nome|nombres?|naam"
    PART_OF_NAME = "first|last|middle|given|family|sn"
    PERSON = (
        "(?:customer|cust|patient|passenger|pax|guest|employee|emp|recipient|(?:card |account |policy )?holder|payee|"
        "applicant|person|buyer|shopper|travell?er|student|beneficiary|spouse|payer|assignee|requester|attendee|donor|"
        "invitee|signer|insured|claimant|borrower|guardian|dependent|resident|consignee|physician|doctor|individual|"
        "consumer|addressee|cliente|paciente)s?|people|next of kin|attention(?: to)?|attn|"
        "kunden?|(?:konto )?inhaber|empfänger|titular|titulaire"
    )
    CONTACT = "contacts?"
    PARTY = "(?:client|sender|member|owner|subscriber|candidate|receiver|debtor|creditor|counterparty|tenant|lead)s?"
    """It may be a firm or a program."""
    ROLE = (
        "(?:user|author|reporter|creator|manager|supervisor|organi[sz]er|participant|driver|rider|caller|worker|rep|"
        "reviewer|approver|teacher|practitioner|recruiter|coordinator|officer|technician|nurse|profile)s?|staff|"
        "billing|[a-z]+ed by|assigned to"
    )
    DELIVERY = "shipping|delivery|mailing|(?:ship|bill|billed|deliver|sold) to|ship|bill|to|from|destination"
    ADDRESS = (
        "(?:street )?(?:address(?:es)?|addr)(?: lines?| ln)?|(?:liefer|rechnungs)?(?:adresse|anschrift)|adres|"
        "direcci[óo]n|domicilio|endere[çc]o|morada|indirizzo"
    )
    STREET = "street(?: lines?| and number)?|thoroughfare|stra(?:ß|ss)e|rue|calle|logradouro|rua|straat"
    LINE = "lines?"
    PLACE = "location|residence|pick up|drop off|origin"
    TOWN = (
        "ci?ty|town|locality|suburb|municipality|admin area 2|(?:wohn)?ort|stadt|ville|ciudad|localidade?|cidade|"
        "bairro|citt[àa]|comune|(?:woon)?plaats"
    )
    POSTAL_CODE = "(?:zip|post|postal) (?:code|cd)|zip|postal|pin code|plz|postleitzahl|c(?:ode|[óo]digo) postal|cep"
    HOUSE = (
        "(?:house|street|building|flat|apartment|apt) (?:number(?: or name)?|num|no|nr)|(?:house|building) name|"
        "premises|apartment|apt|suite|haus(?:nummer|nr)|huisnummer"
    )
    NUMBER = "number|n[úu]m[ée]ro|unit|flat|cap|cp"
    BIRTH = (
        "dob|d o b|(?:date|year|month|day) of birth|bi?rth(?: (?:dates?|days?|dt))?|b (?:day|date)|born(?: on| at)?|"
        "geburts(?:datum|tag)|geboortedatum|naissance|nacimiento|nascimento|nascita"
    )
    PART_OF_DATE = "date|year|month|day|start"
    EMAIL = "(?:e )?mails?(?: address(?:es)?)?|courriel|correo"
    PHONE = "(?:tele)?phones?(?: numbers?)?|mobile|tel|tel[ée]fono?e?"
    TRAIT = (
        "ssn|mrn|passport(?: number)?|age|gender|sex|salutation|job title|occupation|salary|hire date|"
        "edad|idade|dni|cpf|codice fiscale"
    )
    BUSINESS = "website|rating|stars|hours|cuisine|categor(?:y|ies)|industry"
    PROGRAM = "client (?:secret|uri|version)|redirect uris?|grant types?|scopes?"
    LABEL = "key|label|field|column|question|title|id|ref|class|types?|object|role|attribute|property"
    """Its value may be the key of its record, as in {"label": "Surname", "value": "Li"}."""
    OTHER = "(?:ip|ipv|mac|web|wallet|remote|server|host|contract|base) addr(?:ess)?|(?:font|file|table) \\w+ name"
    BLANK = ""
    """It has only words that say nothing, as in {"S": …} and {"data": …}, so it stands for the key above it."""

    __hash__ = object.__hash__  # Enum's own is written in Python, and kinds are looked up for every key.


SILENT = frozenset({Kind.OTHER, Kind.BLANK, Kind.LABEL})
"""Those that say nothing of a person."""


class Key(NamedTuple):
    kind: Kind
    """Of its last words."""
    prefix: Kind | None = None
    """Of those before them."""


_SAYS_NOTHING = re.compile(
    r"\b(?:[^\W\d]|\d+|values?|val|string|str|text|txt|content|data|attributes|properties|fields|results?|records?|"
    r"rows?|nodes?|edges|details?|info|information|answer|response|plain|rich|map|timestamp|number long|composite|"
    r"descriptor|raw|display|formatted|unstructured|primary|secondary|additional|extended|alt|main|full|home|current|"
    r"new|old|default|custom|personal|your|the|en|kana|one|two)\b"
)
_JOINT = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z\d])|(?<=[A-Z])(?=[A-Z][a-z]|\d)")
_OWNERS = (Kind.PERSON, Kind.CONTACT, Kind.PARTY, Kind.ROLE, Kind.DELIVERY)
_ABOUT_A_FIELD = re.compile(
    r"label|placeholder|err|help|hint|title|message|msg|desc|tip|required|valid|format|type|field|col|key|attr|claim"
)
_KEEP_THEIR_SENSE = {Kind.NAME: Kind.NAME, Kind.BIRTH: Kind.BIRTH, Kind.ADDRESS: Kind.PLACE, Kind.STREET: Kind.PLACE}
"""Before a suffix that is not known."""


def _pattern(*kinds: Kind, joint: str = " ?") -> str:
    return "(?:" + "|".join(PLAIN.pattern(kind.value).replace(" ", joint) for kind in kinds) + ")"


_ENDING = re.compile(
    r"(?:^| )(?:" + "|".join(f"(?P<{kind.name}>{_pattern(kind)})" for kind in Kind if kind is not Kind.BLANK) + ")$"
)
_RUN_TOGETHER = re.compile(rf"\b(?:{_pattern(*_OWNERS)}|display|home)(?=name|first|last|addr|street|city|zip|post|dob)")
_OWNER_LAST = re.compile(rf"(name|nom\w*|address|adresse|city|zip) (?:(?:of|d[eou]l?) )?({_pattern(*_OWNERS)})")

# Quick tests for text that is worth reading. Unless a key is sure, it must be given a value and not a variable.
_LOOSE_KINDS = (
    *(Kind.BARE_NAME, Kind.PART_OF_NAME, Kind.PERSON, Kind.CONTACT, Kind.PARTY, Kind.DELIVERY),
    *(Kind.ADDRESS, Kind.STREET, Kind.PLACE, Kind.TOWN, Kind.POSTAL_CODE, Kind.BIRTH),
)
_SURE = rf"(?:\b|_)(?i:{_pattern(Kind.NAME, joint='[ _.-]?')}|birth|(?:ship|bill|deliver) to\b|address\**\r?\n)"
_LOOSE = (
    rf"(?:(?:\b|_)(?i:{_pattern(*_LOOSE_KINDS, joint='[ _.-]?')})|(?i:name|address|street|city|zip|post(?:al)?code|dob)"
    r"|First|Last|Addr|Location|Birth|Na[sci]+\w+)(?:[_ -]?[0-9A-Z][a-z]*|_\w*|[ -]lines? ?\d?|-\d| \([\w/ -]*\))?"
)
_VALUE = r"""(?:u?["'])?[A-Z0-9[:^ascii:]]|[{\[<|~]|- |(?:new |datetime\.)\w+\(|["'][a-z]+ [a-z]+["']"""
_GIVEN = (
    rf"""["'*?\]]* *(?:[:=>]|\n *\d+\)|</\w+>|\w+=)[>*]*\s*(?:{_VALUE})|["'](?:[>}}]|, ?["']?\w+["']?:| value=)| \{{"""
)
IN_A_RECORD = compile_pattern(rf"{_SURE}|{_LOOSE}(?:{_GIVEN})|[:=]\W{{0,2}}\d+ [A-Z][a-z]+ [A-Z]|BEGIN:VCARD")
IN_A_HEADING = compile_pattern(rf"""(?:{_SURE}|{_LOOSE})["'`*:]*(?: *(?:[,;|\t)\]<\r\n│┃┆]|$)|  | \w*[A-Z_])""")


_MOST_KEPT = 1 << 14
_kept: dict[bytes, Key] = {}
"""By digest: a key may be personal itself, and no text outlasts its call."""


def read_key(written: bytes) -> Key:
    if (key := _kept.get(digest := blake2s(written).digest())) is None:
        if len(_kept) >= _MOST_KEPT:
            _kept.clear()
        key = _kept[digest] = _read_key(written)
    return key


def _read_key(written: bytes) -> Key:
    if written == b"l":  # LDAP's locality.
        return Key(Kind.TOWN)
    words = _RUN_TOGETHER.sub(r"\g<0> ", _JOINT.sub(" ", written.decode(errors="replace")).lower()).strip()
    # A word that says nothing alone may belong to the ending, as in f_name and full_name.
    if not (ending := _ENDING.search(words)) or " " not in ending[0].strip():
        words = _telling(words)
        if swapped := _OWNER_LAST.fullmatch(words):
            words = f"{swapped[2]} {swapped[1]}"
        ending = _ENDING.search(words)
    if ending:
        prefix = _telling(words[: ending.start()])
        return Key(Kind[str(ending.lastgroup)], _kind(prefix) if prefix else None)
    if not words:
        return Key(Kind.BLANK)
    stem, _, suffix = words.rpartition(" ")
    return Key(Kind.OTHER if _ABOUT_A_FIELD.match(suffix) else _KEEP_THEIR_SENSE.get(_kind(stem), Kind.OTHER))


def _telling(words: str) -> str:
    return " ".join(_SAYS_NOTHING.sub("", words).split())


def _kind(words: str) -> Kind:
    ending = _ENDING.search(words)
    return Kind[ending.lastgroup] if ending and ending.lastgroup else Kind.OTHER
