"""Runs other programs, and shows their output when they fail."""

import json
import shutil
import subprocess

from tests.requests import SAMPLE
from tests.servers import environment


def program(name):
    path = shutil.which(name)
    assert path, f"{name} is not on PATH; `make test-integration` installs the programs that these tests need"
    return path


def run(*command, stdin=None, cwd=None, env=None, status=0):
    arguments = [str(part) for part in command]
    done = subprocess.run(
        arguments,
        input=stdin,
        cwd=cwd,
        env=environment(**env or {}),
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert done.returncode == status, f"{arguments} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done


def compiled_fingerprint(command, *flags, **options):
    """Of the sample request, by an installed `trusted-context` command."""
    return json.loads(run(command, "compile", SAMPLE, "--json", *flags, **options).stdout)["fingerprint"]
