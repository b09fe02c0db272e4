"""The values that the caller names, by each way in and in each part of a request."""

import json

import pytest

from tests.core.conversation.providers import ANTHROPIC, CHAT, RESPONSES, turn
from tests.inputs.dialogue import Say
from tests.requests import body, request, source

NAME = "Noor Okafor"
KNOWN = {NAME: "PERSON", "M-17": "MEMBER"}
SCHEMA = {"type": "object", "properties": {"who": {"type": "string", "description": f"Such as {NAME}."}}}
each_format = pytest.mark.parametrize("format_", [CHAT, RESPONSES, ANTHROPIC])


def definition(format_):
    named = {"name": "find", "description": f"Finds the orders of {NAME}."}
    if format_ == ANTHROPIC:
        return named | {"input_schema": SCHEMA}
    named |= {"parameters": SCHEMA, "strict": False}
    return {"type": "function"} | ({"function": named} if format_ == CHAT else named)


def with_a_tool(format_, **fields):
    return turn(format_, [Say("user", "Hello.")], tools=[definition(format_)], **fields)


@each_format
def test_an_untrusted_definition_loses_them_and_a_trusted_one_keeps_them(with_policy, format_):
    message = with_a_tool(format_, known_values=KNOWN)
    untrusted = with_policy('tools.find.definition = "untrusted"').compile(message).context
    assert (untrusted.count(NAME), untrusted.count("[PERSON]")) == (0, 2)
    assert with_policy('tools.find.definition = "trusted"').compile(message).context.count(NAME) == 2


def test_one_requests_values_do_not_reach_the_next_requests_definitions(with_policy):
    compiler = with_policy('tools.find.definition = "untrusted"')
    contexts = [compiler.compile(with_a_tool(CHAT, known_values=known)).context for known in ({}, KNOWN, {})]
    assert [context.count(NAME) for context in contexts] == [2, 0, 2]


@pytest.mark.parametrize("role", ["system", "developer"])
@pytest.mark.parametrize("format_", [CHAT, RESPONSES])
def test_system_messages_keep_them_wherever_they_stand(compiler, format_, role):
    roles = (role, "user", "assistant", role, "user")
    messages = [{"role": own, "content": f"{own} on {NAME}"} for own in roles]
    context = compiler.compile(turn(format_, messages, known_values=KNOWN)).context
    assert context.count(NAME) == context.count(f"{role} on {NAME}") == 2
    assert context.count("[PERSON]") == 3


@pytest.mark.parametrize("placeholder", ["[MEMBER]", "[MEMBER_123456789012]", "[CELL_415555016312]"])
def test_a_placeholder_of_their_type_is_left_alone(with_policy, placeholder):
    compiler = with_policy("""redaction.patterns = [{ type = "SHOUT", pattern = '[A-Z]{5,}' }]""")
    message = request(source(content=f"{placeholder} LOUDER"), known_values=KNOWN | {"C-4": "CELL"})
    assert body(compiler.compile(message)) == f"{placeholder} [SHOUT]"


def test_a_value_that_spells_a_type_is_not_found_in_a_placeholder(compiler):
    known = {"Member": "MEMBER", "Email": "PERSON", "Okafor": "PERSON"}
    message = request(source(content="[MEMBER] [EMAIL] [OKAFOR] Member"), known_values=known)
    assert body(compiler.compile(message)) == "[MEMBER] [EMAIL] [[PERSON]] [MEMBER]"


def test_a_schemas_own_words_survive_a_value_that_spells_them(with_policy):
    message = with_a_tool(CHAT, known_values={"string": "PERSON", "who": "PERSON", "find": "PERSON"})
    [tool] = json.loads(with_policy('tools.find.definition = "untrusted"').compile(message).context)["tools"]
    assert (tool["function"]["name"], tool["function"]["parameters"]) == ("find", SCHEMA)
