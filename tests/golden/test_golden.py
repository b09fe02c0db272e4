import pytest

from tests.golden.rewrite import HERE, REQUESTS, compiled


@pytest.mark.parametrize("name", REQUESTS)
def test_the_response_equals_its_golden_file(name):
    assert compiled(name) == (HERE / f"{name}.response.json").read_text("utf-8")
