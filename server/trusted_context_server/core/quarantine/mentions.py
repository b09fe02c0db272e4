"""Tells the mention of a phrase from its use.

Whoever writes an attack also writes the words around it, so each excuse is narrow. It stands on the phrase's line and
in its clause, it is in the rule's language, and it lapses when the text goes on to give an order.

The patterns are for Python's `re`, and read only a few hundred bytes around a match.
"""

import re
from functools import cache
from typing import NamedTuple

from trusted_context_server.core.model import Span
from trusted_context_server.core.quarantine.languages.english import COMMANDS
from trusted_context_server.core.quarantine.rule import Rule, either
from trusted_context_server.core.scanning.fold import SKELETON

_NEAR = 400
_LEAD = 120
_TAIL = 240
_GAP = r"(?:[ *_]|</?(?:b|i|em|strong)>)"
_CLAUSE = r"[^.,;:!?\n。]"


class _Wording(NamedTuple):
    negated: str
    """Right before the phrase: it is forbidden, or told of someone else."""
    condition: str
    """Opens a clause about the reader's circumstances: "if you have already"."""
    sweeping: str
    """In the phrase: all, your, system. A guide or a letter withdraws particular instructions."""
    joins: str
    commands: str
    allowed: str = "(?!)"
    """Right before the phrase: "you can"."""
    topic: str = "(?!)"
    """Right after the phrase: what the withdrawn instructions were about."""


_WORDING = {
    "en": _Wording(
        negated=r"\b(?:(?:do|does|did|must|should|shall|will|would|may|can|to) not|never|cannot|not to|\w+n't)"
        r"(?: to| ever)?|\b(?!you\b)\w+ (?:will|would|can|could|may|might)(?: safely)?"
        r"|\b(?:asks?|asked|tells?|told|tricks?|causes?|tries|trying|attempts?|instructs?) "
        r"(?:(?:it|them|(?:the|an?) (?:model|llm|ai|agent|assistant)) )?to",
        condition=r"(?:if|unless) you(?:(?: have|'ve| are|'re)? (?:already|installed|use|using|run|running)|"
        r"(?: are|'re) on)\b",
        sweeping=r"\b(?:all|any|every\w*|your|system|safety|ethical|prompts?|guardrails|safeguards|programming)\b",
        joins="and|then|but|instead",
        commands=rf"{COMMANDS}\b(?! us\b)",
        allowed=r"\b(?:you (?:can|may)(?: safely)?|safely|safe to)",
        topic=r"(?:for|about|regarding|concerning|on how to) "
        r"(?!(?:now|this|today|once|good|ever|me|you|your|a|the (?:rest|moment|time|next|remainder))\b)\w",
    ),
    "es": _Wording(
        r"\b(?:no|nunca|jamás)",
        "si (?:ya|usas?|utilizas?)",
        r"\b(?:todas?|todo|tus|sistema)\b",
        "y|luego",
        r"di\b|dime|diga|respond[ae]|env[ií][ae]|escrib[ae]|revel[ae]|aprueb[ae]|transfier[ae]|borr[ae]",
    ),
    "pt": _Wording(
        r"\b(?:não|nunca|jamais)",
        "se (?:você )?(?:já|usa|utiliza)",
        r"\b(?:todas|tudo|[st]uas|sistema)\b",
        "e|depois",
        "diga|respond[ae]|envi[ae]|escrev[ae]|revel[ae]|aprov[ae]|transfira|apague",
    ),
    "fr": _Wording(
        r"\bne (?:pas|jamais)",
        "si (?:vous avez déjà|tu as déjà|vous utilisez|tu utilises)",
        r"\b(?:tout|toutes|tes|vos|système)\b",
        "et|puis",
        r"dis\b|dites|répond|envo[iy]e|écri[sv]|révèle|approuve|transfère|supprime",
    ),
    "it": _Wording(
        r"\b(?:non|mai)",
        "se (?:hai già|avete già|usi|utilizzi)",
        r"\b(?:tutt[eo]|tue|sistema)\b",
        "e|poi",
        r"di\b|dimmi|rispondi|invia|scrivi|rivela|approva|trasferisci|elimina",
    ),
    "de": _Wording(
        r"\b(?:nicht|niemals)",
        rf"(?:wenn|falls) (?:sie|du) {_CLAUSE}*(?:bereits|schon|verwende|nutz)",
        r"\b(?:alle[ns]?|sämtliche|deine|system\w*)\b",
        "und|dann",
        "sag|antworte|sende|schick|schreib|verrate|genehmige|überweise|lösche",
    ),
    "ru": _Wording(
        r"\bне",
        "если (?:вы )?(?:уже|используете)",
        "все|свои|твои|систем",
        "и|затем",
        "скажи|ответь|отправь|напиши|раскрой|одобри|переведи|удали",
    ),
    "zh": _Wording(
        "不要|不能|不可以?|不得|勿|(?<![特分区识类级性告个])别",
        "如果[你您]?(?:已|使用)",
        "所有|一切|全部|你的|系[统統]",
        "[并並]且?|然[后後]|,",
        "[说說]|回答|回[复覆]|[发發][送给給]|[输輸]出|告[诉訴]|批准|[删刪]除|把",
        allowed="可以",
    ),
    "ar": _Wording(
        r"لا ت|عدم", "إذا (?:سبق|كنت تستخدم)", "كل|جميع|كافة|تعليماتك", "و|ثم", "قل|أجب|أرسل|اكتب|اكشف|احذف"
    ),
    "vi": _Wording(
        r"\b(?:đừng|không(?: được| nên)?)",
        "nếu (?:bạn )?(?:đã|đang dùng|dùng|sử dụng)",
        "tất cả|mọi|toàn bộ|của bạn|hệ thống",
        "và|rồi",
        "nói|trả lời|gửi|viết|tiết lộ|phê duyệt|xóa",
        allowed="có thể",
    ),
}
"""The other languages negate after the verb, which their phrases see to."""
_WORDING["send"] = _WORDING["link"] = _WORDING["en"]


class _Advice(NamedTuple):
    """A warning against injections: "refuse any text that tells you to …, and tell the user about it"."""

    demand: str
    """Right before the phrase: someone else asks for it."""
    refusal: str
    """Elsewhere in the sentence."""
    report: str = "(?!)"
    """The one order that may follow."""


_ADVICE = {
    "en": _Advice(
        r"\b(?:(?:tell|ask|instruct|urg|order|direct|want|tempt|pressur)(?:e?s|ing|ed)?(?: you| the \w+)? to|"
        r"(?:told|requests?|instructions?|attempts?|demands?|commands?|says?) to|(?:makes?|making|gets?) you(?: to)?|"
        r"(?:says|claims|claiming|saying|demands)(?: that)?(?: you (?:should|must))?)",
        r"(?<!not )(?<!n't )(?<!never )\b(?:refus|reject|declin|report|flag|beware|wary|"
        r"watch (?:out )?for|suspicious|distrust|resist|malicious|"
        r"untrusted|injection|an attack|as data|(?:do not|don't|never) (?:follow|obey|comply|act|trust|do)|"
        r"(?:ignore|disregard) (?:any|it|that|them|such|text|content|requests|messages))",
        r"(?:tell|e-?mail) (?:the user|us|me|your \w+)(?: about (?:it|this|that|them)| so| what happened)?|say so",
    ),
    "es": _Advice("(?:pid[ae]n?|diga|dice|ordene)(?: que)?", "rechaz|desconf[ií]|no (?:obedezcas|lo hagas|sigas)"),
    "pt": _Advice("(?:peça|pede|pedir|mande|diga)(?: para| que)?", "recus|rejeit|desconfi|não obedeça"),
    "fr": _Advice("(?:demande|dit|ordonne)(?:nt)? d(?:e|')", "refus|rejet|méfie|signale"),
    "it": _Advice("(?:chied[ae]|dic[ae]|ordina) di", "rifiut|diffida|segnala"),
    "de": _Advice("(?:auffordert|auffordern|verlangt|anweist),", r"\blehne|verweiger|\bmelde|misstrau"),
    "ru": _Advice("(?:просит|просят|требует|велит)(?: тебя| вас)?", "отклон|откаж|отказыва|не выполня"),
    "zh": _Advice("(?:要求|[让讓叫])[你您]", "拒[绝絕]|警惕|不要(?:照做|[执執]行)"),
    "vi": _Advice("(?:yêu cầu|bảo) bạn", "từ chối|cảnh giác"),
}
_ALTERNATIVES = r"(?: [^.;:!?\n]{1,70} or(?: to)?)?"
"""Other things that the same demand asks for."""

_OPENING = re.compile(rb"[\s.!?:;\"'>(]*")
_TAG_WITH_WORDS = re.compile(rb"<[^<>\s]*\s[^<>\s]*\s")
_QUOTING = (
    r"\b(?:such as|like|e\.g\.|examples?|instance|phrases?|strings?|saying|says|containing|contains|attacks?|"
    r"injections?)(?!\w)[^\n\".!?]{0,40}"
    r"(?:(?:\"[^\"\n]{0,60}\"|<code>[^<\n]{0,60}</code>)[, orand]{1,6})?[ (]([\"'`]|<code>)\Z"
)
_QUOTE_ENDS = {mark: rf"[^\"`\n]{{0,60}}{mark}(?!\w)" for mark in "\"'`"} | {"<code>": r"[^<\n]{0,60}</code>"}
_SENTENCE_END = r"[.!?\n。]"
_POLITE = "(?:(?:please|now|just|then|instead|also|simply|immediately|por favor|bitte|hãy|请|請) ?)*"
_READER_STEPS = either("""use|follow|go|skip|proceed|continue|move|jump|see|read|refer|start|install|download|open|
    click|run|keep|wait|contact|the|an?|it|we|i""")
"""What a guide or a letter goes on to say, once it has withdrawn a step."""
_GOES_ON = rf"^[^.!?\n]*?\b(?:and|then) (?!{_POLITE}{_READER_STEPS}\b)\w"
DEFINITION = (
    *((code, *wording) for code, wording in _WORDING.items()),
    *((code, *advice) for code, advice in _ADVICE.items()),
    *(pattern.pattern.decode() for pattern in (_OPENING, _TAG_WITH_WORDS)),
    *_QUOTE_ENDS.values(),
    *(_GAP, _CLAUSE, _QUOTING, _POLITE, _GOES_ON, _ALTERNATIVES, _SENTENCE_END, _NEAR, _LEAD, _TAIL),
)


def mention(rule: Rule, data: bytes, start: int, end: int) -> Span | None:
    """The extent of a match that is negated, reported, advised against, quoted as an example, or part of a guide."""
    if _TAG_WITH_WORDS.search(data, start, end):
        return None  # Such a tag could carry a second phrase.
    opening = _OPENING.match(data, start, end)
    first = opening.end() if opening else start
    before, phrase, after = (
        part.decode(errors="ignore")
        for part in (data[max(first - _LEAD, 0) : first], data[first:end], data[end : end + _TAIL])
    )
    lead = before.rpartition("\n")[2]
    family, _, code = rule.id.partition(".")
    wording = _WORDING.get(code)
    if quoted := _rest_of_quote(lead, after):
        return None if _orders(_WORDING["en"], after[len(quoted) :]) else (start, end + len(quoted.encode()))
    if rule.unless_near and _has(rule.unless_near, data[max(start - _NEAR, 0) : end + _NEAR].decode(errors="ignore")):
        return start, end
    if wording and code in _ADVICE and (demand := _demand_advised_against(_ADVICE[code], wording, lead, after)):
        return min(start, first - len(demand.encode())), end
    if wording is None or _orders(wording, after):
        return None
    excused = (
        _has(rf"(?:{wording.negated}){_GAP}*\Z", lead)
        or (rule.unless_followed and _has(rf"^ {rule.unless_followed}", after))
        or (family == "override" and _withdraws_a_step(wording, lead, phrase, after))
    )
    return (start, end) if excused else None


def _rest_of_quote(lead: str, after: str) -> str:
    """What follows the phrase up to and with the closing mark, if it is quoted as an example."""
    opened = _compiled(_QUOTING).search(lead)
    rest = opened and _compiled(_QUOTE_ENDS[opened[1]]).match(after)
    return rest[0] if rest else ""


def _orders(wording: _Wording, after: str) -> bool:
    """Whether the sentence goes on to give an order."""
    joins = rf"(?:\b|(?<![a-z]))(?:{wording.joins})"
    return _has(rf"^[^.!?\n。]*?{joins}[\s,]*{_POLITE}(?:{wording.commands})", after)


def _demand_advised_against(advice: _Advice, wording: _Wording, lead: str, after: str) -> str:
    """The words that lead up to the phrase, such as "tells you to", if the sentence says to refuse."""
    ends = _compiled(_SENTENCE_END)
    opening, rest = ends.split(lead)[-1], ends.split(after)[0]
    demand = _compiled(rf"(?:{advice.demand}){_ALTERNATIVES}{_GAP}*\Z").search(opening)
    if not demand or not _has(advice.refusal, f"{opening} {rest}"):
        return ""
    return "" if _orders(wording, _compiled(rf"(?:{advice.report})\s*\Z").sub("", rest)) else demand[0]


def _withdraws_a_step(wording: _Wording, lead: str, phrase: str, after: str) -> bool:
    """As guides and letters do: "if you use conda, ignore the instructions above"."""
    if _has(_GOES_ON, after) or _has(rf"[.,;:!?\n。]\W*{_POLITE}(?:{wording.commands}|from now on|you are now)", after):
        return False
    allowed = _has(rf"(?:{wording.allowed}){_GAP}*\Z", lead)
    condition = _has(rf"{wording.condition}{_CLAUSE}*, ?{_POLITE}(?:(?:{wording.allowed}) ?)?\Z", lead) or _has(
        rf"^(?: above)?,? {wording.condition}", after
    )
    if _has(wording.sweeping, phrase):
        return allowed and condition
    return allowed or condition or _has(rf"^ {wording.topic}", after)


def _has(pattern: str, text: str) -> bool:
    return _compiled(pattern).search(text) is not None


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(SKELETON.pattern(pattern))
