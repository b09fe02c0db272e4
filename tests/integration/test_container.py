"""The Dockerfile, as far as it can be checked without a container engine."""

import pytest

from tests.integration import dockerfile
from tests.integration.programs import compiled_fingerprint, program, run
from tests.requests import ROOT
from tests.servers import Server

LISTEN = "TRUSTED_CONTEXT_LISTEN"


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return dockerfile.build(tmp_path_factory.mktemp("image"))


def test_hadolint_finds_nothing():
    assert run(program("hadolint"), "--failure-threshold", "style", ROOT / "Dockerfile").stdout == ""


def test_user_is_numeric_and_not_root(image):
    user, group = map(int, image.written["USER"].split(":"))
    assert user > 0 and group > 0


def test_listen_address_is_the_exposed_port_on_every_interface(image):
    assert image.env[LISTEN] == f"[::]:{image.written['EXPOSE']}"


def test_image_does_not_serve_strangers_unless_told_to(image):
    assert "--allow-anonymous" in run(*image.command, env=image.env, cwd=image.workdir, status=2).stderr


def test_command_serves_and_health_check_follows_it(image, sample_response):
    *entry_point, verb = image.command
    assert verb == "serve"  # Which Server appends.
    with Server(command=entry_point, listen=None, env=image.env | {LISTEN: "127.0.0.1:0"}) as server:
        inside = {"env": image.env | {LISTEN: server.address}, "cwd": image.workdir}
        assert run(*image.health_check, **inside).stdout == "SERVING\n"
        assert compiled_fingerprint(*entry_point, "--server", server.address, **inside) == sample_response.fingerprint
        assert server.stop() == 0
    assert "UNAVAILABLE" in run(*image.health_check, **inside, status=1).stderr
