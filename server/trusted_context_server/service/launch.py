"""Starts the service, as one process or as several."""

import asyncio
import signal

from trusted_context_server.service.logs import configure_logs
from trusted_context_server.service.owner import Principal
from trusted_context_server.service.preflight import check_settings
from trusted_context_server.service.settings import Settings


def serve(settings: Settings) -> None:
    """Returns after SIGTERM or SIGINT, once the calls in progress are answered."""
    check_settings(settings)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # Until there is something to reload.
    configure_logs(settings.log_level)
    principal = Principal(settings)
    try:
        if settings.workers > 1:
            from trusted_context_server.service.supervisor import supervise

            asyncio.run(supervise(settings, principal))
        else:
            from trusted_context_server.service.process import serve_until_stopped

            asyncio.run(serve_until_stopped(settings, principal))
    finally:
        principal.close()
