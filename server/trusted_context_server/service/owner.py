"""What a serving process reports to: its parent if it is a worker, and otherwise itself."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

from trusted_context_server.core.version import VERSION
from trusted_context_server.service.logs import log
from trusted_context_server.service.record import Record
from trusted_context_server.service.settings import Settings
from trusted_context_server.service.telemetry import otlp_protocol

if TYPE_CHECKING:
    from trusted_context_server.service.metrics import Metrics


class Owner(Protocol):
    def ready(self, addresses: Mapping[str, str], profiles: list[str]) -> None: ...
    def accepted(self, policy: bytes) -> None: ...
    def count(self, record: Record) -> None: ...
    async def scrape(self) -> bytes: ...


def wants_metrics(settings: Settings) -> bool:
    return bool(settings.http or otlp_protocol("METRICS"))


class Principal:
    """Speaks for the whole server: it announces the addresses and keeps the metrics."""

    def __init__(self, settings: Settings) -> None:
        self._workers = settings.workers
        self._metrics: Metrics | None = None
        self.policy: bytes | None = None
        if wants_metrics(settings):
            from trusted_context_server.service import metrics

            self._metrics = metrics.Metrics(settings)

    def ready(self, addresses: Mapping[str, str], profiles: list[str]) -> None:
        log.info(
            "listening",
            address=addresses["listen"],
            http_address=addresses.get("http"),
            health_address=addresses.get("health_listen"),
            workers=self._workers,
            version=VERSION,
            profiles=profiles,
        )

    def accepted(self, policy: bytes) -> None:
        self.policy = policy

    def count(self, record: Record) -> None:
        if self._metrics:
            self._metrics.add(record)

    async def scrape(self) -> bytes:
        return self._metrics.exposition() if self._metrics else b""

    def close(self) -> None:
        if self._metrics:
            self._metrics.close()
