"""The keys and headings under which names, addresses and birth dates stand."""

import re
from dataclasses import dataclass
from functools import cached_property

from trusted_context_server.core.scanning.fold import PLAIN


@dataclass(frozen=True)
class Keys:
    """Each may end a longer key, as in billing_first_name and billingFirstName."""

    words: str
    """A space stands for any joint or none: first_name, firstName, first-name, First name."""

    @property
    def pattern(self) -> str:
        return "(?i:" + PLAIN.pattern(self.words).replace(" ", "[ _.-]?") + ")"

    @cached_property
    def at_end(self) -> re.Pattern[bytes]:
        return self._before(r"\Z")

    @cached_property
    def as_word(self) -> re.Pattern[bytes]:
        return self._before(r"(?!\w)")

    @cached_property
    def as_label(self) -> re.Pattern[bytes]:
        return self._before(r"""["'*]* {0,40}[:=>|]""")

    def _before(self, after: str) -> re.Pattern[bytes]:
        return re.compile(rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z])){self.pattern}{after}".encode())


_PEOPLE = (
    "customer|patient|passenger|guest|employee|recipient|contact|holder|applicant|person|buyer|travell?er|student|"
    "beneficiary|payee|spouse"
)
_PEOPLE_OR_PROGRAMS = "client|sender|member"
# English comes first, and then German, French, Spanish, Portuguese and Italian.
_FOREIGN_NAME = "(?:vor|nach|familien|geburts)name|pr(?:é|e)noms?|nom de famille|apell?idos?|sobrenome|cognome"

NAME = Keys(
    f"(?:first|last|middle|given|family|sur|fore|maiden|full|legal|preferred|{_PEOPLE}) names?|[fl]name|name on card|"
    f"{_FOREIGN_NAME}|nom(?:e|bre)? completo?|primeiro nome"
)
PARTY_NAME = Keys(f"(?:{_PEOPLE_OR_PROGRAMS}) names?")
BARE_NAME = Keys("name")
ROMANCE_NAME = Keys("nom(?:e|bre)?")
ANY_NAME = Keys("names?")
PART_OF_A_NAME = Keys("first|last|middle|given|family")
WITHIN_A_NAME = Keys(f"{PART_OF_A_NAME.words}|full|text")

STREET = Keys(
    "(?:street|address|addr)(?: (?:lines?|name))?(?: 1)?|line 1|(?:ship|bill|deliver) to|"
    "(?:liefer|rechnungs)?(?:adresse|anschrift)|stra(?:ß|ss)e|rue|direcci(?:ó|o)n|domicilio|calle|endere(?:ç|c)o|"
    "morada|logradouro|rua|indirizzo"
)
ANY_ADDRESS = Keys(f"addresses|{STREET.words}")
WITHIN_AN_ADDRESS = Keys("lines?|text")
_HOUSE_NUMBER = "(?:house|street|building) (?:number|no|nr)|hausnummer"
_POSTAL_CODE = "zip(?: code)?|post(?:al)? code|plz|postleitzahl|code postal|c(?:ó|o)digo postal|cep|cap"
BARE_NUMBER = Keys("number|n(?:ú|u)m(?:é|e)ro")
NUMBER_OF_AN_ADDRESS = Keys(f"{_HOUSE_NUMBER}|{_POSTAL_CODE}")
REST_OF_ADDRESS = Keys(
    f"(?:street|address|addr|line)(?: line)? [23]|apartment|{NUMBER_OF_AN_ADDRESS.words}|"
    "city|town|(?:wohn)?ort|stadt|ville|ciudad|cidade|citt(?:à|a)"
)
BIRTH = Keys(
    r"dob|d\.o\.b\.?|date of birth|birth (?:date|day)|born(?: on)?|geburts(?:datum|tag)|"
    "(?:date|fecha|data)(?: d[ei])? (?:naissance|nacimiento|nascimento|nascita)"
)

# These say whose record it is.
PERSON = Keys(f"(?:{_PEOPLE}|{_PEOPLE_OR_PROGRAMS}|user)(?:s| details| info)?")
DELIVERY = Keys("(?:billing|shipping|delivery)(?: (?:address|details|info))?|(?:ship|bill) to")
PHONE = Keys("(?:tele)?phone(?: number)?|mobile|tel")
OF_A_PERSON = Keys(
    f"e mail(?: address)?|ssn|passport(?: number)?|age|(?:first|last) name|{BIRTH.words}|{_FOREIGN_NAME}|"
    "courriel|correo|edad|idade|dni|cpf|codice fiscale"
)
OF_A_BUSINESS = Keys("website|rating|stars|hours|cuisine|categor(?:y|ies)|industry")
OF_A_PROGRAM = Keys("client (?:secret|uri|version)|redirect uris?|grant types?|scopes?")
