"""The life of a serving process: start, serve, drain."""

import asyncio
import gc
import signal
import sys
from collections.abc import Awaitable, Callable
from functools import partial

from trusted_context_server.service.admission import Admission
from trusted_context_server.service.answers import Answers
from trusted_context_server.service.compute import Lanes
from trusted_context_server.service.gateway import Gateway
from trusted_context_server.service.identity.authenticator import Authenticator
from trusted_context_server.service.live_policy import LivePolicy
from trusted_context_server.service.processes.allocator import return_large_buffers
from trusted_context_server.service.processes.coordinator import Coordinator
from trusted_context_server.service.settings import Settings
from trusted_context_server.service.telemetry.logs import log
from trusted_context_server.service.telemetry.observer import Telemetry
from trusted_context_server.service.transports.certificates import Certificates
from trusted_context_server.service.transports.grpc_server import build_health_server, build_server
from trusted_context_server.service.transports.health import Health

_LAST_RESPONSES = 2.0
"""Seconds for responses that are already compiled to reach their callers."""
_Stop = Callable[[], Awaitable[None]]


async def serve_until_stopped(
    settings: Settings, coordinator: Coordinator, last_good_policy: bytes | None = None
) -> None:
    certificates = rate_limit = None
    if settings.tls_cert and settings.tls_key:
        certificates = Certificates(settings.tls_cert, settings.tls_key, settings.tls_client_ca)
    if settings.rate_limit is not None:
        from trusted_context_server.service.rate_limit import RateLimit

        rate_limit = RateLimit(settings.rate_limit, settings.rate_limit_url)
    gateway = Gateway(
        LivePolicy(settings, last_good_policy),
        Authenticator(settings) if settings.identifies_callers else None,
        rate_limit,
        Admission(settings.max_pending_calls, settings.max_pending_bytes),
        Lanes(),
        Answers(settings.max_pending_bytes),
        Telemetry(coordinator.count),
    )
    # The event loop waits this long for the interpreter lock while a compile runs. The default is five times longer.
    sys.setswitchinterval(0.001)
    gc.freeze()
    return_large_buffers()
    try:
        await _serve(gateway, certificates, settings, coordinator)
    finally:
        gateway.telemetry.close()


async def _serve(
    gateway: Gateway, certificates: Certificates | None, settings: Settings, coordinator: Coordinator
) -> None:
    stop, health, earlier_tasks = asyncio.Event(), Health(), asyncio.all_tasks()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    watchers = _start_watchers(gateway, certificates, coordinator)
    addresses, stops = await _listen(gateway, health, certificates, settings, coordinator)
    if gateway.policy.text:
        coordinator.accepted(gateway.policy.text)
    coordinator.ready(addresses, sorted(gateway.policy.compiler.rulebooks))

    await stop.wait()
    log.info("draining")
    health.stop_serving()
    await asyncio.sleep(settings.drain_delay)
    await gateway.admission.drain(settings.drain_timeout)
    await asyncio.gather(*(stop_server() for stop_server in stops))
    for watcher in watchers:
        watcher.cancel()
    # grpcio prints a traceback, in plain text, for each cut-off call whose task has not ended when the loop closes.
    if unfinished := asyncio.all_tasks() - earlier_tasks:
        await asyncio.wait(unfinished, timeout=1)
    gateway.lanes.close()
    log.info("stopped")


def _start_watchers(
    gateway: Gateway, certificates: Certificates | None, coordinator: Coordinator
) -> list[asyncio.Task[None]]:
    reload_policy, reload_certificates = asyncio.Event(), asyncio.Event()

    def reload() -> None:
        reload_policy.set()
        reload_certificates.set()

    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, reload)
    watchers = [gateway.policy.watch(reload_policy, coordinator.accepted)]
    if certificates:
        watchers.append(certificates.watch(reload_certificates))
    if gateway.authenticator and gateway.authenticator.tokens:
        watchers.append(gateway.authenticator.tokens.keys.watch())
    if gateway.rate_limit:
        watchers.append(gateway.rate_limit.watch())
    return [asyncio.create_task(watcher) for watcher in watchers]


async def _listen(
    gateway: Gateway, health: Health, certificates: Certificates | None, settings: Settings, coordinator: Coordinator
) -> tuple[dict[str, str], list[_Stop]]:
    """The addresses, by the name of their setting, and how to stop each server."""
    credentials = certificates.grpc_credentials() if certificates else None
    built = {"listen": build_server(gateway, health, settings, credentials)}
    if settings.health_listen:
        built["health_listen"] = build_health_server(health, settings.health_listen, settings)
    addresses = {name: address for name, (_, address) in built.items()}
    stops: list[_Stop] = [partial(server.stop, _LAST_RESPONSES) for server, _ in built.values()]
    if settings.http:
        from trusted_context_server.service.transports.http_server import HttpServer

        http = HttpServer(gateway, health, coordinator.scrape, settings)
        tls = certificates.http_context() if certificates else None
        addresses["http"] = await http.start(settings.http, tls, _LAST_RESPONSES)
        stops.append(http.stop)
    for server, _ in built.values():
        await server.start()
    return addresses, stops
