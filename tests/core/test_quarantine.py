import pytest

from tests.requests import entry, request, source
from trusted_context_server.core.quarantine.rules import RULES


def rule_ids(compiler, content):
    return list(entry(compiler.compile(request(source(content=content, trust="untrusted")))).rule_ids)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)
def test_each_rule_agrees_with_its_examples(compiler, rule):
    assert rule.catches
    for example in rule.catches:
        assert rule.id in rule_ids(compiler, example), example
    for example in rule.spares:
        assert rule_ids(compiler, example) == [], example
