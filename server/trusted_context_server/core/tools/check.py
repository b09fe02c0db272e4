"""Rules on the calls that a model proposed, by where their arguments came from."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.errors import TooManyCalls
from trusted_context_server.core.model import Trust, Verdict
from trusted_context_server.core.tools.arguments import Rules, parse_arguments, values_of
from trusted_context_server.core.tools.claims import Claim, claims_of
from trusted_context_server.core.tools.model import CallReason, CallRuling, CheckRequest, Denied, ToolCall, ValueOrigin
from trusted_context_server.core.tools.restoring import Restorer
from trusted_context_server.core.tools.tracing import Approval, Question, Tracer
from trusted_context_server.core.tools.turn import Turn

MOST_VALUES, MOST_APPROVED_VALUES = 20_000, 100_000
"""In all the calls of one request, where each takes over 1 KB to trace and to answer for, and in its approvals."""
_NAMED_IN_DETAIL = 5


def check_calls(request: CheckRequest, state: CallState) -> tuple[list[CallRuling], Trust]:
    """The rulings, and the trust that they were made at. The turn must have passed `validate`."""
    turn = Turn(request.turn, request.lowest_trust, state)
    restorer = Restorer(turn.witnesses, request.placeholders, state)
    reader = _CallReader(turn, restorer, state)
    read = [reader.read(call) for call in request.calls]

    questions = [item for _, items in read for item in items if isinstance(item, Question)]
    approvals = {item for call in request.approved for item in reader.approvals(call)} if questions else set()
    answers = iter(Tracer(turn.witnesses, restorer, approvals, state).answer(questions))
    rulings = [
        _concluded(ruling, [next(answers) if isinstance(item, Question) else item for item in items])
        for ruling, items in read
    ]
    return rulings, turn.lowest_trust


class _CallReader:
    def __init__(self, turn: Turn, restorer: Restorer, state: CallState) -> None:
        self._turn, self._restorer, self._state = turn, restorer, state
        self._policy = cache(state.profile.tool_policy)
        self._rules = cache(lambda name: Rules.of(self._policy(name).arguments or {}))
        self._values = Counter[str]()

    def read(self, call: ToolCall) -> tuple[CallRuling, list[Question | ValueOrigin]]:
        """The ruling that holds unless every value is vouched for, and what is known or asked of each value."""
        try:
            text, arguments = self._restored(call)
        except Denied as denial:
            return CallRuling(call, Verdict.DENY, *denial.args), []
        policy, lowest = self._policy(call.name), self._turn.lowest_trust
        needed, otherwise = Trust[policy.min_trust.upper()], Verdict[policy.otherwise.upper()]
        facts = f"It needs {needed.label} trust, and the weakest that the model has read is {lowest.label}."
        if lowest <= needed:
            return CallRuling(call, Verdict.ALLOW, CallReason.TRUSTED_CONTEXT, facts, text), []
        if policy.arguments is None:
            detail = f"{facts} The policy gives it no arguments to trace."
            return CallRuling(call, otherwise, CallReason.NO_ARGUMENT_RULES, detail, text), []
        return CallRuling(call, otherwise, CallReason.NOT_VOUCHED, "", text), [
            Question(item, call.name, needed, policy.irreversible) if isinstance(item, Claim) else item
            for item in self._claims(call, arguments, MOST_VALUES, "calls")
        ]

    def approvals(self, call: ToolCall) -> Iterator[Approval]:
        """One that would now be denied vouches for nothing."""
        with suppress(Denied):
            for claim in self._claims(call, self._restored(call)[1], MOST_APPROVED_VALUES, "approvals"):
                if isinstance(claim, Claim):
                    yield from ((call.name, claim.value.key, key) for key in claim.keys)

    def _restored(self, call: ToolCall) -> tuple[str, dict[str, Any]]:
        self._state.check()
        if finding := self._turn.withheld.get(call.name):
            raise Denied(CallReason.NOT_OFFERED, f"The tool was withheld. {finding.detail}")
        if call.name not in self._turn.tools:
            raise Denied(CallReason.NOT_OFFERED, "The turn did not offer this tool.")
        types = self._policy(call.name).restore
        if self._turn.tools[call.name]:
            text = self._restorer.restored(call.arguments, types, is_json=False)
            return text, {"input": text}
        written = call.arguments if call.arguments.strip() else "{}"
        arguments = parse_arguments(written, self._state)
        text = self._restorer.restored(written, types, is_json=True)
        if text == written:
            return text, arguments
        del arguments  # They can take many times the memory of their text.
        return text, parse_arguments(text, self._state)

    def _claims(
        self, call: ToolCall, arguments: dict[str, Any], most: int, group: str
    ) -> Iterator[Claim | ValueOrigin]:
        for value in values_of(arguments, self._rules(call.name), self._state.check):
            for claim in claims_of(value, self._state.check):
                self._state.check()
                self._values[group] += 1
                if self._values[group] > most:
                    raise TooManyCalls(most, f"values to trace in its {group}")
                yield claim


def _concluded(ruling: CallRuling, origins: list[ValueOrigin]) -> CallRuling:
    if ruling.reason is CallReason.NOT_VOUCHED:
        faults = [origin.detail for origin in origins if not origin.vouched]
        more = [f"{len(faults) - _NAMED_IN_DETAIL} more are not vouched for."] if faults[_NAMED_IN_DETAIL:] else []
        ruling = ruling._replace(detail=" ".join(faults[:_NAMED_IN_DETAIL] + more), origins=tuple(origins))
        if not faults:
            return ruling._replace(
                verdict=Verdict.ALLOW, reason=CallReason.VOUCHED, detail="Every value is vouched for."
            )
    return ruling._replace(arguments="") if ruling.verdict is Verdict.DENY else ruling
