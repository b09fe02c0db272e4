import pytest
from google.protobuf import json_format

from tests.requests import SAMPLE
from trusted_context import CompileRequest


@pytest.fixture(scope="session")
def sample_response(compiler):
    """What the checkout's own code makes of the sample request."""
    return compiler.compile(json_format.Parse(SAMPLE.read_text("utf-8"), CompileRequest()))


@pytest.fixture(autouse=True)
def no_inherited_import_path(monkeypatch):
    """An installed package must not find the checkout."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
