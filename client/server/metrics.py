"""What the server counts, for Prometheus. No label comes from a request."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self.requests = Counter(
            "mtfarm_requests", "Requests that were answered.", ["route", "status"], registry=own
        )
        self.seconds = Histogram(
            "mtfarm_request_seconds", "The time to answer.", ["route"], registry=own
        )
        self.batches = Histogram(
            "mtfarm_batch_segments",
            "The segments that were translated together.",
            buckets=[2**n for n in range(8)],
            registry=own,
        )
        self.waiting = Gauge("mtfarm_waiting_segments", "Segments in the queues.", registry=own)
        self.faults = Counter("mtfarm_faults", "Translated segments with a fault.", registry=own)
        self.corrections = Counter("mtfarm_corrections", "Corrections taken.", registry=own)
        self.stale = Gauge(
            "mtfarm_stale_systems", "Names or folders that cannot be followed.", registry=own
        )
