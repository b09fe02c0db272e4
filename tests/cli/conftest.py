import os

import pytest
from typer.testing import CliRunner

from trusted_context_server.cli import app


@pytest.fixture
def cli():
    """Runs the command in this process, which saves a start-up. An exception that escapes fails the test."""
    unset = dict.fromkeys(name for name in os.environ if name.startswith("TRUSTED_CONTEXT_"))

    def run(*arguments, stdin=None, env=None):
        return CliRunner().invoke(app, list(map(str, arguments)), stdin, unset | (env or {}), catch_exceptions=False)

    return run
