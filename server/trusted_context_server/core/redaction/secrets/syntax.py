"""What tells a literal from code after a secret's name: a variable, a type, a call, another language's syntax."""

import re

from trusted_context_server.core.redaction.detector import Candidate
from trusted_context_server.core.redaction.secrets.secret_values import ENOUGH_TO_JUDGE, PASSWORD_NAME, RANDOM

BARE = re.compile(
    rb"""["']?((?:[^\s&;,"'<\[\xe3-\xef]++"""
    # A password may hold punctuation. It ends at the next pair, a closing quote or tag, or Chinese, Japanese or Korean.
    rb"""|[&;,](?![\w .-]{1,32}=|[\xe3-\xef])|["'](?![\s,:;)}\]>]|\Z)|<(?!/)|\[(?!TRUNCATED\]))++)"""
)
_KEYWORD = re.compile(
    rb"(?i)none|null|nil|undefined|true|false|yes|no|on|off|str|string|text|bytes|int|bool|boolean|any|optional|"
    rb"required|await|new|not|self|this|lambda|function|write|read|inherit|value|password|secret(?:str|bytes)|token"
)
_EXPRESSION = re.compile(
    rb"[&*@!]?[A-Za-z_][\w.:>?-]*"
    rb"(?:\((?:[\w\"'$*-]*+(?:[).,(\[=]|\Z)|.*\)\Z)|\[(?:[\"'\d:-]|[\w.]+(?:[\],\[]|\Z)))|[\[({=~/]"
)
_CALL_OR_INDEX = re.compile(rb"[A-Za-z_.]{4,}[(\[]")
_ATTRIBUTE = re.compile(rb"[a-z_]\w*(?:(?:\.|->|::)[A-Za-z_][A-Za-z_]*\d?)+|[A-Z]+(?:_[A-Z]+)+")
_WORD = re.compile(rb"[A-Za-z_\x80-\xff-]+")
# Words in camel case. The only digits are those in the name of a standard, where a password has them anywhere.
_CAMEL_NAME = re.compile(
    rb"&?(?:[a-z_][a-z_\d]*+(?:\.|::))*+(?:(?i:o?auth|ed|x|p|pkcs|sha|aes|rsa|hs|rs|es|base|u?int|utf|argon|pbkdf|fido|"
    rb"mldsa|mlkem|v|s|ec)(?:25519|509|448|2048|768|512|384|256|128|64|44|32|16|12|[12378])(?![a-z\d])|"
    rb"[A-Z]{1,6}+[a-z]{2,}+|[A-Z]{2,5}+(?![a-z])|\.(?=[A-Z])){1,8}+"
)
_TYPE_ENDING = re.compile(
    rb"(?:Token|Secret|Key|Password|Types?|Bearer|Str|String|Bytes|Array|Buffer|Credentials?|Provider|"
    rb"Hash|Field|Input|Like|Ref|Data|Info|Config|Options|Source|Response|Form|Pair|Spec|Value|"
    rb"Mgr|Manager|Store|Handler|Widget|Factory|Hasher|Validator|Context|Request|Error)(?:V\d)?\Z"
)
_AFTER_A_TYPE = re.compile(rb"\??(?: ?[|=] |\) ?(?:->|=>|[:{])|;(?![^\r\n]))")
_GENERIC_TYPE = re.compile(rb"[A-Z][A-Za-z]{2,24}+<[A-Za-z&\[][\w&\[\]<, .|:;]{0,48}>+(?![^\s,;)])")
_QUOTED_TYPE = re.compile(
    rb"(?:[a-z_]++\.)*+(?:Optional|Union|Callable|Annotated|[Ll]ist|[Dd]ict|[Tt]uple|[Tt]ype|Sequence|Mapping)\[.*\]|"
    rb"[A-Za-z][\w.\[\]]*+(?: \| [A-Za-z][\w.\[\]]*+)++"
)
_MINIFIED = (
    rb"![01](?:[\s});]|,[\w\"]+:|\Z)|"
    rb"(?:[A-Za-z_$]{1,2}|(?:this|[a-z])(?:\.[A-Za-z_]++)+)(?:,[A-Za-z_]++:|,(?:this|[a-z])\.[A-Za-z_]++[=(.]|\}[,;)}])"
)
_CSS_STATE = (
    rb":?(?:before|after|hover|focus(?:-[a-z]+)?|active|disabled|checked|(?:in)?valid|required|read-only|"
    rb"placeholder(?:-shown)?|(?:first|last)-child|-(?:webkit|moz|ms)-[a-z-]+)(?![\w-])"
)
_ENDS = rb"(?![^\s,;)\]}\"'`])"
_SYNTAX_AFTER = tuple(
    (re.compile(rb"(?:%s)\Z" % lead), re.compile(syntax))
    for lead, syntax in (
        (rb":|[a-z]=|\.\w+=", _MINIFIED),
        (rb":", _CSS_STATE),
        (rb"[:=] ?", rb"(?:disabled|(?:in)?valid)" + _ENDS),  # a state
        (rb"= ", rb"0x[\dA-Fa-f]{1,8}" + _ENDS),
        (rb": +", rb"\*(?:[a-z]++(?:[A-Z_.-][a-z]*+)*+\d{0,3}|[A-Z]++(?:_[A-Z]++)++)" + _ENDS),  # a YAML alias
        (rb" =>? |: ", rb"\$[A-Za-z_][a-z_]*+(?:[A-Z][a-z]++)*+\d?(?:[;,)]| [.?|])"),  # PHP's and Perl's variables
        (rb">", rb"::\w"),
        # What a program's help calls an option's value.
        (rb"--[\w-]+[= ]", rb"(?:FILE(?:NAME)?|PATH|PASS|PWD|STRING|KEY|ARG|NAME)" + _ENDS),
    )
)
"""By what ends with the separator. Anywhere else, the same characters may be a password."""
_SYNTAX = re.compile(
    rb"(?:null|true|false|void 0)(?:[})]|,[\w\"]+:|\Z)|"
    rb"!(?:vault|secret|env|ENV|include|Ref|Sub|GetAtt|ImportValue|!binary)\Z|"  # a YAML tag
    rb"\d\.\d\d?-(?:\d\.\d\d?)?\Z|"  # a range of versions
    rb"[a-z_]++(?:\.\w++)+(?<=Key)\Z|"  # a module's class
    rb"[@$]?\$[A-Za-z_]\w*+(?:->[\w{\[$]|::\w|[\[{](?:['\"$]|\w++[\]}]))|q[qwx]?[{(\[]\Z|"  # PHP and Perl
    rb"(?:hashed|encrypted|encoded|plain|raw|current|generated)_?[Pp]assword\Z|password_?[Hh]ash\Z"
)
_OPTION_OPENS_A_LINE = re.compile(rb"""(?:\A|[\n"])[ \t]*+(?:-\w,? ++)?--[\w-]++[= ]\Z""")
_DESCRIPTION = re.compile(rb"(?:  |\t)[ \t]*+[A-Za-z(\x80-\xff]")
_FLAGS = re.compile(rb"0x[\dA-Fa-f]{1,8}")
_VARIABLE = re.compile(rb"[a-z]++(?:[A-Z_][a-z]++)++|hash(?:ed)?|pass|pwd?")
_CLOSES_AN_OBJECT = re.compile(rb"\s++[})]")
_AFTER_A_MEMBER = re.compile(rb",\s++\w++: \Z")
_IN_A_CALL = re.compile(rb"\([^()\n]*\Z|\n[ \t]+\w*\Z")
_LATER_ARGUMENT = re.compile(rb"\), \w+\Z")
_UNCLOSED = re.compile(rb"\w++[(\[][^\s()\[\],\"']++(?:[ \t][^\n)\],]*+)?(?![^\r\n])(?!\s*+[^\n()\[\]]*+[)\]])")
_OPERATOR = re.compile(rb" (?:or|and|if|\|\||\?\?) ")


def without_closers(value: bytes) -> bytes:
    """Less the punctuation that ends the sentence, call or object around it."""
    value = value.removesuffix(b'""').rstrip(b".,;:`")
    return value.rstrip(bytes(closer for opener, closer in (b"{}", b"[]", b"()") if opener not in value) + b".,;:")


def is_json_key(separator: bytes) -> bool:
    return separator[:1] in b"\"'" and b":" in separator


def _is_a_type(bare: Candidate, separator: bytes) -> bool:
    if not separator.endswith(b" ") and separator != b":":
        return False
    value = bare.text.rstrip(b"?")
    if _GENERIC_TYPE.match(bare.data, bare.start):
        return True
    if not _CAMEL_NAME.fullmatch(value):
        return False
    in_code = _AFTER_A_TYPE.match(bare.data, bare.end) or (
        bare.after(1) in (b",", b")") and _IN_A_CALL.search(bare.before(120).rstrip(b": "))
    )
    return bool(in_code or _TYPE_ENDING.search(value))


def is_a_quoted_type(quoted: Candidate) -> bool:
    """An annotation that refers ahead. A plain class name needs code after it, since YAML quotes passwords too."""
    if _QUOTED_TYPE.fullmatch(quoted.text[:ENOUGH_TO_JUDGE]):
        return True
    is_a_class = _CAMEL_NAME.fullmatch(quoted.text) and _TYPE_ENDING.search(quoted.text)
    return bool(is_a_class and _AFTER_A_TYPE.match(quoted.data, quoted.end + 1))


def _is_in_a_list_of_options(bare: Candidate) -> bool:
    """A program's help gives each option a line, with a word in capitals for its value and then a description."""
    if not _DESCRIPTION.match(bare.after(64)) or not _WORD.fullmatch(bare.text):
        return False
    word = bare.text.decode(errors="ignore")
    return word == word.upper() and bool(_OPTION_OPENS_A_LINE.search(bare.before(64)))


def _is_other_syntax(bare: Candidate, name: bytes) -> bool:
    if _SYNTAX.match(bare.text) or (_FLAGS.fullmatch(bare.text) and not PASSWORD_NAME.search(name)):
        return True
    before, rest = bare.before(64), bare.text + bare.after(8)
    if _CLOSES_AN_OBJECT.match(bare.after(64)) and _WORD.fullmatch(bare.text) and before.endswith(b": "):
        return bool(_VARIABLE.fullmatch(bare.text) or _AFTER_A_MEMBER.search(before))
    return any(syntax.match(rest) and lead.search(before) for lead, syntax in _SYNTAX_AFTER)


def is_literal(bare: Candidate, name: bytes, separator: bytes) -> bool:
    value, following = bare.text, bare.after(1)
    if is_json_key(separator):  # Only a number can be bare there.
        return value[:4].isdigit() and len(value) >= 4
    if _is_other_syntax(bare, name) or _is_a_type(bare, separator) or _is_in_a_list_of_options(bare):
        return False
    if _UNCLOSED.match(bare.data, bare.start, bare.end + ENOUGH_TO_JUDGE):  # A call would close its bracket.
        return True
    if separator.endswith(b" ") and _CALL_OR_INDEX.match(value):
        return False
    if len(value) < 3 or _KEYWORD.fullmatch(value) or _EXPRESSION.match(value) or _ATTRIBUTE.fullmatch(value):
        # Base64 may begin with a slash, where a path is lower case.
        return value.startswith(b"/") and len(value) >= 20 and not value.islower() and bool(RANDOM.fullmatch(value))
    if not _WORD.fullmatch(value):
        return True
    # A plain word is a password in `PASSWORD=word` and at the end of `password: word`; elsewhere it is prose or a name.
    if separator in (b"=", b">"):
        before, goes_on = bare.before(120)[:-1], _OPERATOR.match(bare.data, bare.end)
        if goes_on and before.endswith(value):
            return False
        if following == b")" and _LATER_ARGUMENT.search(before):
            return False
        return not (goes_on or following in (b",", b")")) or not _IN_A_CALL.search(before)
    return (separator.strip() == b":" and following in b"\r\n") or (b"_" not in value and bool(RANDOM.fullmatch(value)))
