from dataclasses import asdict, fields
from datetime import UTC, datetime, timedelta, timezone

import pytest

from tests.requests import NOW, request, source
from trusted_context import CompileRequest, ContextSource, InvalidArgumentError, Source, TrustLevel, build_request
from trusted_context.builders import RequestFields

EAST = timezone(timedelta(hours=5, minutes=30))


def test_keywords_cover_every_field_of_the_contract():
    assert {field.name for field in fields(Source)} == set(ContextSource.DESCRIPTOR.fields_by_name)
    assert set(RequestFields.__annotations__) == set(CompileRequest.DESCRIPTOR.fields_by_name)


def test_source_dict_and_message_are_the_same_source():
    message = ContextSource(id="a", kind="note", content="Some text.", trust="TRUST_LEVEL_INTERNAL", priority=50)
    message.retrieved_at.FromDatetime(NOW)
    assert list(build_request(sources=iter([source(), asdict(source()), message])).sources) == [message] * 3


def test_time_in_any_zone_is_the_same_instant():
    moment = NOW.replace(microsecond=123456)
    assert request(as_of=moment.astimezone(EAST)).as_of.ToDatetime(UTC) == moment


def test_zeros_are_sent_and_none_is_left_out():
    [sent] = request(source(priority=0, version=0, risk_score=0, valid_from=datetime.fromtimestamp(0, UTC))).sources
    assert all(map(sent.HasField, ["priority", "version", "risk_score", "valid_from"]))
    assert not sent.HasField("valid_until")
    assert build_request(sources=None, max_tokens=None) == CompileRequest()


@pytest.mark.parametrize("trust", ["user", "User", "TRUST_LEVEL_USER", TrustLevel.TRUST_LEVEL_USER])
def test_trust_is_a_name_or_a_value_of_the_enum(trust):
    message = request(source(trust=trust), task_trust=trust)
    assert message.sources[0].trust == message.task_trust == TrustLevel.TRUST_LEVEL_USER


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("retrieved_at", NOW.replace(tzinfo=None), "time zone"),
        ("valid_from", datetime.min.replace(tzinfo=EAST), "out of range"),
        ("retrieved_at", NOW.date(), "wrong type"),
        ("retrieved_at", 1772452800, "wrong type"),
        ("retrieved_at", "private", "wrong type"),
        ("trust", "private", "must be trusted"),
        ("trust", "private\ud800", "must be trusted"),
        ("trust", True, "must be trusted"),
        ("priority", "private", "wrong type"),
        ("priority", 2**40, "out of range"),
        ("risk_score", 10**400, "out of range"),
        ("content", "private\ud800", "Unicode"),
        ("content", ["private"], "wrong type"),
        ("prority", 1, "not a known field"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_bad_value_is_refused_by_its_path_and_not_quoted(name, value, advice):
    with pytest.raises(InvalidArgumentError, match=advice) as caught:
        request(source(), asdict(source()) | {name: value})
    assert [violation.field for violation in caught.value.violations] == [f"sources[1].{name}"]
    assert "private" not in str(caught.value)


def test_naive_evaluation_time_is_refused():
    with pytest.raises(InvalidArgumentError, match="as_of: needs a time zone"):
        request(as_of=NOW.replace(tzinfo=None))


def test_plain_string_is_no_source():
    with pytest.raises(InvalidArgumentError, match=r"sources\[0\]: must be a Source"):
        request("Some text.")
