import asyncio

import pytest

from tests.credentials import Authority, Signer, jwt_flags, key_set, tls_flags
from tests.requests import request
from tests.servers import Server
from trusted_context import AsyncClient, Client, PermissionDeniedError, Tls, UnauthenticatedError


def test_clients_use_tls_and_ask_for_the_token_on_every_call(tmp_path):
    authority, signer = Authority(tmp_path), Signer()
    (tmp_path / "jwks.json").write_text(key_set(signer))
    (tmp_path / "policy.toml").write_text("callers.batch.as_of = true")
    flags = (*tls_flags(authority.issue(), mutual=False), *jwt_flags(tmp_path / "jwks.json"))
    tokens = iter([signer.token("batch"), signer.token("other"), signer.token("batch", exp=1)])

    async def asynchronously(address):
        async with AsyncClient(address, tls=Tls(authority.ca.read_bytes()), token=signer.token("batch")) as client:
            return await client.compile(request())

    with (
        Server(*flags, "--policy", tmp_path / "policy.toml") as server,
        Client(server.address, tls=Tls(authority.ca), token=lambda: next(tokens)) as client,
    ):
        assert client.compile(request()) == asyncio.run(asynchronously(server.address))
        for error in (PermissionDeniedError, UnauthenticatedError):
            with pytest.raises(error):
                client.compile(request())


@pytest.mark.parametrize("token", ["", "zq7\nzq7", "zq7é"])
def test_token_that_no_header_can_hold_is_refused_without_being_quoted(server, token):
    with Client(server.address, token=token) as client, pytest.raises(UnauthenticatedError) as caught:
        client.compile(request())
    assert "zq7" not in str(caught.value)


def test_incomplete_tls_is_refused_at_once():
    with pytest.raises(ValueError, match="both"):
        Tls(cert=b"")
    with pytest.raises(ValueError, match="not PEM"):
        Tls(b"").credentials()
