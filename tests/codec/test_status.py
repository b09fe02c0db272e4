from trusted_context.v1.compiler_pb2 import ErrorReason
from trusted_context_server.codec.status import CODES
from trusted_context_server.core.errors import Refusal
from trusted_context_server.service import gateway  # noqa: F401  The service has refusals of its own.


def descendants(error):
    return {error}.union(*map(descendants, error.__subclasses__()))


def test_table_has_exactly_the_contracts_reasons():
    assert {f"ERROR_REASON_{reason}" for reason in CODES} == set(ErrorReason.keys()) - {"ERROR_REASON_UNSPECIFIED"}


def test_every_refusal_is_in_the_table_and_every_row_is_raised():
    assert {error.reason for error in descendants(Refusal)} == set(CODES)
