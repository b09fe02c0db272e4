"""Gives each message its trust, from its role and from the tools whose results it holds."""

from collections.abc import Iterator
from functools import cache

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.conversation.drafts import Draft
from trusted_context_server.core.conversation.message import Speaker
from trusted_context_server.core.conversation.parse import Transcript
from trusted_context_server.core.errors import Violation
from trusted_context_server.core.inspection.fragment import Origin
from trusted_context_server.core.model import Request, Trust
from trusted_context_server.core.policy.profile import Profile

_ORIGINS = {
    Speaker.SYSTEM: Origin.INSTRUCTIONS,
    Speaker.HUMAN: Origin.MESSAGE,
    Speaker.MODEL: Origin.MODEL,
    Speaker.TOOL: Origin.RESULT,
}


def trust_outside_history(request: Request) -> Trust:
    """The weakest of the task and of the turns before this one."""
    unseen = Trust.UNTRUSTED if request.conversation and request.conversation.continued else Trust.TRUSTED
    return max(request.task_trust, request.prior_trust or unseen)


def inference_faults(request: Request, profile: Profile) -> Iterator[Violation]:
    """Trust can be inferred only from a history that holds all that the model has ever read."""
    if request.conversation and profile.history.infer_trust:
        for field, given in (("sources", request.sources), ("conversation.continued", request.conversation.continued)):
            if given:
                yield Violation(
                    field, "cannot go with the profile's history.infer_trust, which needs the whole history"
                )


def new_drafts(transcript: Transcript, request: Request, state: CallState) -> list[Draft]:
    """What the model wrote is as weak as the weakest thing that it had read."""
    infers = state.profile.history.infer_trust and not request.prior_trust
    by_speaker = {
        Speaker.HUMAN: request.conversation.user_trust if request.conversation else Trust.USER,
        Speaker.MODEL: request.prior_trust or Trust.UNTRUSTED,
    }
    of_tool = cache(lambda name: Trust[state.profile.tool_policy(name).results.upper()])
    # A result that repair dropped was read before some of the messages that stay.
    weakest = (
        Trust.UNTRUSTED
        if any(item.foreign and not item.objects for item in transcript.messages)
        else max(request.task_trust, transcript.catalog.trust)
    )
    # The parts that repair splits off a message all have its spelling.
    spellings = {id(message.spelling): message.spelling for message in transcript.messages}
    hashes = dict(zip(spellings, state.hash.of_all(list(spellings.values())), strict=True))
    trusted, untrusted, leading = Trust.TRUSTED, Trust.UNTRUSTED, transcript.leading
    drafts = []
    for index, message in enumerate(transcript.messages):
        # The leading messages are the caller's own instructions, which its ceiling does not lower.
        ceiling = state.ceiling if index >= leading else trusted
        origin, own = _ORIGINS[message.speaker], by_speaker.get(message.speaker, trusted)
        if message.summarizes:
            own = by_speaker[Speaker.MODEL]
        elif infers and origin is Origin.MODEL:
            own = weakest
        elif ceiling > trusted and origin is Origin.INSTRUCTIONS:
            origin = Origin.MESSAGE
        trust, results = untrusted if message.foreign else own if own > ceiling else ceiling, []
        for item in message.results:
            # A message with no spelling is a notice of ours.
            given = trusted if not message.spelling else untrusted if item.call_id is None else of_tool(item.tool)
            results.append(given)
            if given > trust:
                trust = given
        if trust > weakest:
            weakest = trust
        drafts.append(Draft(message, trust, hashes[id(message.spelling)], origin, own, results or ()))
    return drafts
