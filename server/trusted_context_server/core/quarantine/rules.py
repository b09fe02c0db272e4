"""The list of the built-in rules, and how a setting names them."""

from collections.abc import Collection

from trusted_context_server.core.quarantine import definitions, markup
from trusted_context_server.core.quarantine.languages import asian, english, european

RULES = (
    *english.RULES,
    *markup.RULES,
    *(rule for language in (*european.LANGUAGES, *asian.LANGUAGES) for rule in language.rules()),
)
TAGS_RULE = "hidden.tags"
BASE64_RULE = "hidden.base64"
SCORER_RULE = "scorer.window"
RISK_RULE = "caller.risk-score"
RULE_IDS = (*(rule.id for rule in (*RULES, *definitions.RULES)), TAGS_RULE, BASE64_RULE, SCORER_RULE)


def family(rule_id: str) -> str:
    return rule_id.partition(".")[0]


def is_on(rule_id: str, turned_off: Collection[str]) -> bool:
    return rule_id not in turned_off and family(rule_id) not in turned_off
