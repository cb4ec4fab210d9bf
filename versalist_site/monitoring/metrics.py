"""For Prometheus. Every label's values come from a fixed set."""

from collections.abc import Iterator

from django.db import Error as DatabaseError
from django.db.models import Count, Min, Q
from django.http import HttpResponse
from django.utils import timezone
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, disable_created_metrics
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.exposition import generate_latest
from prometheus_client.registry import Collector

from runs.models import Run
from versalist_site.monitoring.workers import live_workers

_WAITING = Q(awaits_results=False, lease_token=None)
_STATES = {"waiting": _WAITING, "running": Q(lease_token__isnull=False), "receiving": Q(awaits_results=True)}


class _Jobs(Collector):
    def collect(self) -> Iterator[Gauge]:
        try:
            gauges = _read_jobs()
        except DatabaseError:
            gauges = []
        yield Gauge("versalist_database_up", "Whether the database answered this scrape", bool(gauges))
        yield from gauges


def _read_jobs() -> list[Gauge]:
    # `lease_expires_at` is set on unfinished runs and no others, and has a partial index.
    found = Run.objects.filter(lease_expires_at__isnull=False).aggregate(
        oldest=Min("created_at", filter=_WAITING),
        **{state: Count("id", filter=condition) for state, condition in _STATES.items()},
    )
    runs = Gauge("versalist_runs", "Unfinished runs", labels=["state"])
    for state in _STATES:
        runs.add_metric([state], found[state])
    age = (timezone.now() - found["oldest"]).total_seconds() if found["oldest"] else 0
    return [
        runs,
        Gauge("versalist_oldest_waiting_run_seconds", "Age of the oldest run that waits for a worker", age),
        Gauge("versalist_workers", "Live workers, on every machine", live_workers()),
    ]


disable_created_metrics()
_registry = CollectorRegistry()
_registry.register(_Jobs())
ProcessCollector(registry=_registry)
_requests = Counter("versalist_requests", "Requests answered", ["method", "route", "status"], registry=_registry)
_durations = Histogram(
    "versalist_request_duration_seconds",
    "Time until a reply begins",
    ["route"],
    buckets=(0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60),
    registry=_registry,
)


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    _requests.labels(method, route, status).inc()
    _durations.labels(route).observe(seconds)


def exposition() -> HttpResponse:
    return HttpResponse(generate_latest(_registry), "text/plain; version=0.0.4; charset=utf-8")
