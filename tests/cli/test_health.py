from tests.client.scripted import closed_port
from tests.servers import Server, run_cli


def test_health_exits_0_when_serving(cli, server):
    result = cli("health", "--server", server.address, "--timeout", 60)
    assert (result.exit_code, result.stdout) == (0, "SERVING\n")


def test_health_exits_1_when_nothing_listens(cli):
    with closed_port() as address:
        result = cli("health", "--server", address)
    assert (result.exit_code, result.stderr) == (1, f"error: {address}: UNAVAILABLE\n")


def test_health_exits_1_while_the_server_drains(cli):
    with Server("--drain-delay", 600) as server:
        server.process.terminate()
        server.wait_for("draining")
        result = cli("health", "--server", server.address, "--timeout", 60)
        server.process.kill()
    assert (result.exit_code, result.stderr) == (1, f"error: {server.address}: NOT_SERVING\n")


def test_probe_finds_the_server_of_its_environment_and_goes_past_a_proxy(server):
    listen = server.address.replace("127.0.0.1", "0.0.0.0")
    with closed_port() as proxy:
        env = {"TRUSTED_CONTEXT_LISTEN": listen, "grpc_proxy": f"http://{proxy}", "no_grpc_proxy": "", "no_proxy": ""}
        result = run_cli("health", "--timeout", 60, env=env)
    assert (result.returncode, result.stdout) == (0, "SERVING\n")
