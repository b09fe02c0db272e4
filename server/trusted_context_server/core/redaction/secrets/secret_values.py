"""The names that secrets go by, and what tells a secret from a stand-in for one."""

import re

from trusted_context_server.core.scanning.fold import PLAIN

PASSWORD = PLAIN.pattern(
    r"pass(?:word|wd|wort|phrase|code)|pwd|[_.]pass|kennwort|contraseña|"
    r"senha|mot de passe|hasło|пароль|密码|密碼|パスワード|비밀번호"
)
KEY = r"secret|token|(?:api|access|account|secret|private|signing|encryption|master|license|auth)[ _-]?key(?:_base)?"
STAGE = r"prod(?:uction)?|stag(?:e|ing)|dev(?:elopment)?|test|qa|uat|live|local|old|new|primary|secondary"
"""What a name may end with and still be the secret's own."""
SWITCH = re.compile(rb"(?i)true|false|null|none|yes|no|on|off|required|optional|[01]|/[a-z_./-]+")
QUOTED = re.compile(rb"""[bruf]?(?:"([^"\n]*+)"(?!\w)|'([^'\n]*+)'(?!\w)|`([^`\n]*+)`)""")
STAND_IN = re.compile(
    rb"(?i)\$\{.*|\$\(.*|\$[a-z_]+|%\w+%|(?:%(?:\(\w+\))?s\W?)+|\{.*|<[\w .-]*>?|"
    rb"<[a-z _-]{3,}>\W.*|<%(?:=.*|-?(?: .*)?)|<\?(?:php|=).*|"
    rb"\[[\w ]*\]|[*x.#?_-]{3,}|(?:\xe2\x80[\xa2\xa6])+|your[ _-][a-z _-]+|"
    rb"[a-z-]{2,7}[_-](?:[a-z]{2,5}[_-])?(?:\.\.\.|\xe2\x80\xa6)|redacted"
)
RANDOM = re.compile(
    rb"(?=[^\d]*\d)(?=[^A-Za-z]*[A-Za-z])[\w.~+/=:-]{8,}|(?=[^A-Z]*[A-Z][^a-z]*[a-z][^A-Z]*[A-Z])[\w+/=-]{20,}"
)
CURSOR = re.compile(rb"(?i)(?:page|next|cursor|continuation|sync|cancel|cancellation|idempotency|publickey)[_-]?token")
_CREDENTIAL_TOKEN = re.compile(rb"(?i)(?:access|auth|api|refresh|session|bearer|bot|secret)[ _-]?token")
ENOUGH_TO_JUDGE = 128

SHORT_PASSWORD = r"(?-i:(?:DB|SSH|PG|SQL|SMTP|MAIL|FTP|ADMIN|ROOT|USER)PASS|_PW|CLI_AUTH)"
"""In the environment. In lower case these are the names of programs and files."""
PASSWORD_NAME = re.compile(rf"(?i)(?:{PASSWORD}|{SHORT_PASSWORD})\Z".encode())
_PASSWORD_WORD = re.compile(
    PLAIN.pattern(
        r"(?i)(?<![^\s'’(¿-])(?:pass(?:word|wort|phrase|code|ord)|passwörter|kennwort|contrase[ñn]a|contrasenya|"
        r"contrasinal|clave|senha|palavra[ -](?:passe|chave)|mots? de passe|(?:wacht|wag)woord|lösenord|adgangskode|"
        r"kodeord|lykilorð|salasan|parool|parol|slaptažod|has[łl][oae]|hesl[oae]|gesl[oa]|lozink|jelsz[óa]|[şŞ]ifre|"
        r"fjalëkalim|pasahitz|cyfrinair|pasvort|nenosiri|kata (?:sandi|laluan)|mật khẩu)[^\W_]{0,3}(?![^\s?:.,)…!])|"
        r"парол|лозинк|κωδικ|סיסמ|كلمة (?:ال)?(?:مرور|سر)|رمز عبور|گذرواژه|پاس ورڈ|पासवर्ड|পাসওয়ার্ড|கடவுச்சொல்|"
        r"పాస్|പാസ്|ಪಾಸ್|પાસવર્ડ|ਪਾਸਵਰਡ|รหัสผ่าน|პაროლ|գաղտնաբառ|密码|密碼|口令|パスワード|비밀번호|암호"
    )
)
_KEY_WORD = re.compile(r"(?:API|Token|Jeton|Geheim|Secre|Segre|Sekret|Hemlig|Clave|Chave|Chiave|Klucz)[a-z-]{0,10}")
_KEY_STEM = re.compile(
    r"(?i)api|token|[jzż]eton|geheim|se[cgk]re|hem+e?lig|schlüssel|cl[eé]|clave|cha[iv]|chiave|cheie|k[lľ][uúíj]|kulcs|"
    r"n[øy][gkc]|avain|anahtar|taj[ne]|tit[ok]|sır|gizli|salai|leynd|rakt|atslēg|võti|key|contrase|pass|[^\x00-\u024f]"
)
"""A part of a word for a key or a secret, or a script in which those are not known."""
_ONLY_WORDS = re.compile(r"[^\x00-\x1f\d#$%&*+;<=>@\[-`{-~]+")
_SENTENCE = re.compile(r"[^a-z]\S*(?: \S+){2,}[.?:…]|.+[。؟]")
_MESSAGE_NAME = re.compile(
    rb"(?i)(?:forgot(?:ten)?|lost|change|show|hide|toggle|enter|invalid|wrong|incorrect|missing|label|lbl|placeholder)"
    rb"(?:[_.-]?your)?[_.-]?password\Z"
)
_JOINTS = b" _.:-"
# An environment variable, a private key of a mapping, or a class.
_NAME_OF_A_SECRET = re.compile(
    rb"(?:[A-Z]{2,}+_)+(?:KEY|TOKEN|SECRET|PASSWORD)|_(?:[a-z]++_)+(?:key|token|secret|password)|"
    rb"(?:Password|Secret|Token)(?:Widget|Field|Input)"
)
_SAMPLE = re.compile(
    rb"(?:(?:my|some|the|example|sample|dummy|fake)[_-])(?:(?:api|secret|access)[_-])?(?:secret|password|key|token)|"
    rb"passwd|pwd|/|(?:secret|password|token|key)_(?:value|here)|(?:change|replace)[_-](?:me|this)(?:[_-][a-z]++)*+"
)
_DESCRIPTION = re.compile(rb"(?:Needed|Required|Optional|Used|Only)(?: [a-z]++)? (?:if|when|for|to|by|with) \S++ \S")
_ISSUED_NAME = re.compile(rb"(?i)(?:token|api[ _-]?key)\Z")
_WORDS_FOR_AN_ISSUED_KEY = re.compile(rb"(?:[a-z]{2,10}+[_-]++)+(?:token|api[_-]key)")
_NUMBERED_WORD = re.compile(rb"[a-z]++(?:[_.-][a-z]++)*+[_.-]\d\d?")


def needs_proof(name: bytes) -> bool:
    """A bare `token` is as often a word of a parser or a model, so its value has to look like a credential."""
    return name[-5:].lower() == b"token" and not _CREDENTIAL_TOKEN.search(name)


def is_too_slight(name: bytes, value: bytes) -> bool:
    """A member of an enumeration or a symbol. People choose short passwords, but nobody issues such a key."""
    if len(value) > 4:
        return False
    if PASSWORD_NAME.search(name):
        return value.isdigit() and len(value) <= 2
    return value.isdigit() or len(value.decode(errors="ignore")) <= 2


def is_a_label(name: bytes, value: bytes) -> bool:
    """It is what a form or a translation calls the secret, or a message about it. `name` may have text before it."""
    if len(value) > 4 * ENOUGH_TO_JUDGE:
        return False
    spelling = value.lower().translate(None, _JOINTS)
    if len(spelling) > 4 and name.lower().translate(None, _JOINTS).endswith(spelling):
        return True  # A constant that holds its own name.
    if _NAME_OF_A_SECRET.fullmatch(value) or _SAMPLE.fullmatch(value):
        return True
    if _DESCRIPTION.match(value):
        return True
    if _WORDS_FOR_AN_ISSUED_KEY.fullmatch(value) and _ISSUED_NAME.search(name):
        return True
    text = value.decode(errors="ignore")
    if not _ONLY_WORDS.fullmatch(text) or not any(map(str.isalpha, text)):
        return False
    # One ASCII word with more to it than the name, such as `passwordx` or `Password!`, is only a weak password.
    is_phrase = " " in text or not text.isascii()
    if _SENTENCE.fullmatch(text) or _MESSAGE_NAME.search(name):
        return True
    if PASSWORD_NAME.search(name):
        return bool(_PASSWORD_WORD.search(text)) and (is_phrase or (text.istitle() and not text.endswith("!")))
    if _KEY_WORD.fullmatch(text):
        return True
    # A label of several words is spelled as a sentence is. One word, or many with capitals, has to name a key.
    is_worded = " " in text and not (text.istitle() and text.count(" ") > 2)
    return is_phrase and not (text.isascii() and text.islower()) and (is_worded or bool(_KEY_STEM.search(text)))


def is_real(value: bytes, wary: bool) -> bool:
    if not value or STAND_IN.fullmatch(value):
        return False
    return not wary or bool(RANDOM.fullmatch(value[:ENOUGH_TO_JUDGE]) and not _NUMBERED_WORD.fullmatch(value))
