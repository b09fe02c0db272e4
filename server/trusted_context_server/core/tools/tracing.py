"""Traces values to the texts that hold them, and says whether those vouch for them.

All the values of a request are traced together, so each text is read a fixed number of times.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.inspection.fragment import Fragment, Origin
from trusted_context_server.core.model import Trust, paced
from trusted_context_server.core.tools.claims import Claim, Key, keys_of
from trusted_context_server.core.tools.model import Place, ValueOrigin
from trusted_context_server.core.tools.restoring import Restorer
from trusted_context_server.core.tools.results.fields import declared_values
from trusted_context_server.core.tools.turn import Witness
from trusted_context_server.core.tools.values.amounts import amounts_in, possible_amounts_in
from trusted_context_server.core.tools.values.matching import Needle, Search

Approval = tuple[str, str, Key]
"""A tool, the key of an argument, and a value."""

_FROM_A_PERSON = (Place.INSTRUCTIONS, Place.TASK, Place.MESSAGE)
_LONGEST_TOOL_NAME = 256
"""That an origin shows. Every value that a result holds repeats the name."""


class Question(NamedTuple):
    claim: Claim
    tool: str
    min_trust: Trust
    irreversible: bool


class Tracer:
    def __init__(
        self, witnesses: Sequence[Witness], restorer: Restorer, approvals: Collection[Approval], state: CallState
    ) -> None:
        self._witnesses, self._restorer, self._approvals, self._state = witnesses, restorer, approvals, state
        self._questions: Sequence[Question] = ()
        self._answers: dict[int, ValueOrigin] = {}

    def answer(self, questions: Sequence[Question]) -> list[ValueOrigin]:
        self._questions = questions
        by_trust = sorted((witness for witness in self._witnesses if not witness.by_model), key=attrgetter("trust"))
        self._by_text([witness for witness in by_trust if witness.place in _FROM_A_PERSON], self._open())
        self._by_approval(self._open(reversible=True))
        self._by_text([item for item in by_trust if item.place not in _FROM_A_PERSON], self._open(reversible=True))
        self._by_field(self._open(reversible=True))
        self._explain(self._open())
        return [self._answers[number] for number in range(len(questions))]

    def _open(self, *, reversible: bool = False) -> dict[int, Question]:
        numbered = enumerate(paced(self._questions, self._state.check))
        return {n: item for n, item in numbered if n not in self._answers and not (reversible and item.irreversible)}

    def _each(self, questions: dict[int, Question]) -> Iterable[tuple[int, Question]]:
        return paced(list(questions.items()), self._state.check)

    def _by_text(self, witnesses: Sequence[Witness], questions: dict[int, Question]) -> None:
        """The witnesses are in order of trust."""
        questions = {number: question for number, question in questions.items() if not question.claim.barred}
        weakest = max((question.min_trust for question in questions.values()), default=0)
        eligible = [witness for witness in witnesses if witness.trust <= weakest]
        holders = self._first_holders(_keys(questions.values()), eligible, self._may_vouch)
        for number, (claim, _, min_trust, _) in self._each(questions):
            for key in claim.keys:
                if (witness := holders.get(key)) and witness.trust <= min_trust and not self._echoes(witness, claim):
                    self._answers[number] = _origin(claim, witness, True, f"is in {_name(witness, claim)}")

    def _by_approval(self, questions: dict[int, Question]) -> None:
        for number, (claim, tool, min_trust, _) in self._each(questions):
            path, argument, rule, _ = claim.value
            approved = any((tool, argument, key) in self._approvals for key in claim.keys)
            if approved and rule not in ("amount", "text") and self._state.ceiling <= min_trust:
                self._answers[number] = ValueOrigin(
                    path, True, f"`{path}` was approved before.", Place.APPROVAL, claim.type
                )

    def _by_field(self, questions: dict[int, Question]) -> None:
        questions = {number: item for number, item in questions.items() if self._state.ceiling <= item.min_trust}
        wanted = {(claim.type, key) for claim, *_ in questions.values() for key in claim.keys}
        types, holders = {type_ for type_, _ in wanted}, dict[tuple[str, Key], Witness]()
        for witness in self._witnesses:
            if len(holders) == len(wanted):
                break
            for type_, value in declared_values(witness, types) if witness.tool else ():
                self._state.check()
                for key in keys_of(value, type_):
                    if (type_, key) in wanted and not witness.inspection.quarantined:
                        holders.setdefault((type_, key), witness)
        for number, (claim, *_) in self._each(questions):
            for key in claim.keys:
                if (holder := holders.get((claim.type, key))) and not self._echoes(holder, claim):
                    origin = _origin(claim, holder, True, f"is a declared field of {_name(holder, claim)}")
                    self._answers[number] = origin._replace(place=Place.FIELD)

    def _explain(self, questions: dict[int, Question]) -> None:
        # The model only repeats what it has read, so its own messages are named last.
        holders = self._first_holders(_keys(questions.values()), sorted(self._witnesses, key=attrgetter("by_model")))
        for number, question in self._each(questions):
            claim = question.claim
            if witness := next(filter(None, map(holders.get, claim.keys)), None):
                came = f"came from {_name(witness, claim)}, {self._objection(witness, question)}"
                self._answers[number] = _origin(claim, witness, False, came)
            else:
                detail = f"{claim.subject} came from nowhere: none of the texts given holds it whole."
                self._answers[number] = ValueOrigin(claim.value.path, False, detail, type=claim.type)

    def _objection(self, witness: Witness, question: Question) -> str:
        if witness.by_model:
            return "which the model wrote itself"
        if witness.inspection.quarantined:
            return "which was quarantined"
        if witness.trust > question.min_trust:
            return f"whose trust is {witness.trust.label}"
        if question.claim.barred:
            return f"but {question.claim.barred}"
        if question.irreversible:
            return "but only the user or the instructions can vouch for an irreversible tool"
        return "which may only repeat what an earlier call gave it"

    def _may_vouch(self, witness: Witness, key: Key) -> bool:
        return not witness.inspection.quarantined and not self._repeats(witness, key)

    def _echoes(self, witness: Witness, claim: Claim) -> bool:
        return not claim.short and any(self._repeats(witness, key) for key in claim.keys)

    def _repeats(self, witness: Witness, key: Key) -> bool:
        """A result may only say back what a call gave it: "No record for eve@…", or a note that was saved."""
        if witness.place is not Place.RESULT or not (call := self._first_calls.get(key)):
            return False
        return (call.message_index or 0) <= (witness.message_index or 0)

    @cached_property
    def _first_calls(self) -> dict[Key, Witness]:
        calls = []
        for witness in paced(self._witnesses, self._state.check):
            if written := [item.data for item in witness.fragments if item.origin is Origin.ARGUMENTS]:
                given = self._restorer.as_received(b"\n".join(written).decode())
                fragment = Fragment(given.encode(errors="replace"), Origin.ARGUMENTS, witness.trust)
                calls.append(Witness([fragment], witness.trust, witness.place, self._state, witness.message_index))
        return self._first_holders(_keys(self._open().values()), calls, whole=False)

    def _first_holders(
        self,
        keys: set[Key],
        witnesses: Iterable[Witness],
        accept: Callable[[Witness, Key], bool] = lambda witness, key: True,
        *,
        whole: bool = True,
    ) -> dict[Key, Witness]:
        check, holders = self._state.check, dict[Key, Witness]()
        search = Search([key for key in keys if isinstance(key, Needle)], check, whole=whole)
        amounts = {key for key in keys if isinstance(key, Decimal)}
        for witness in witnesses:
            if not search and not amounts:
                break
            check()
            for needle in {item for data in witness.spellings for item in search.found_in(data)} if search else ():
                if accept(witness, needle):
                    holders[needle] = witness
                    search.drop(needle)
            if amounts:
                found = (amounts_in if whole else possible_amounts_in)(witness.spellings[-1], check)
                for amount in amounts.intersection(found):
                    if accept(witness, amount):
                        holders[amount] = witness
                        amounts.remove(amount)
        return holders


def _keys(questions: Iterable[Question]) -> set[Key]:
    return {key for question in questions for key in question.claim.keys}


def _name(witness: Witness, claim: Claim) -> str:
    if witness.place is Place.SOURCE:
        # An id is often an address or a URL, and a detail never holds the value.
        id_ = witness.source_id.encode().lower()
        is_value = any(isinstance(key, Needle) and key.text in id_ for key in claim.keys)
        return "a source with that id" if is_value else f"source '{witness.source_id}'"
    if witness.message_index is None:
        return f"the {witness.place.name.lower()}"
    tool = witness.tool[:_LONGEST_TOOL_NAME]
    return f"message {witness.message_index}" + (f", the result of {tool}" if tool else "")


def _origin(claim: Claim, witness: Witness, vouched: bool, predicate: str) -> ValueOrigin:
    where = witness.trust, witness.message_index, witness.source_id, witness.tool[:_LONGEST_TOOL_NAME]
    return ValueOrigin(claim.value.path, vouched, f"{claim.subject} {predicate}.", witness.place, claim.type, *where)
