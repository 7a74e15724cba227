"""What the server counts, for Prometheus."""

from collections.abc import Callable, Iterable
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)


class Metrics:
    """A server's counters and latencies.

    No label holds a record's cell: only routes, statuses and the model's own names.
    """

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self.requests = self._counter("requests", "Requests.", "route", "status")
        self.predictions = self._counter("predictions", "Predictions, by class.", "class")
        self.unseen = self._counter("unseen_categories", "Cells of no known category.", "column")
        self.reloads = self._counter("reloads", "New model files.", "outcome")
        latency = Histogram(
            "rosenblatt_request_seconds",
            "How long requests took.",
            ["route"],
            buckets=_SECONDS,
            registry=self.registry,
        )
        self.latency = cache(latency.labels)
        self.rows_learnt = self.rows_right = 0

    def _counter(self, name: str, meaning: str, *labels: str) -> Callable[..., Counter]:
        """A function from the labels' values to their counter."""
        counter = Counter(f"rosenblatt_{name}", meaning, labels, registry=self.registry)
        return cache(counter.labels)

    def follow_learning(self) -> None:
        """Add the metrics of a server that learns."""
        rows = Gauge("rosenblatt_rows_learnt", "Since the start.", registry=self.registry)
        rows.set_function(lambda: self.rows_learnt)
        accuracy = Gauge(
            "rosenblatt_progressive_accuracy",
            "The share of those rows that were predicted rightly before they were learnt.",
            registry=self.registry,
        )
        accuracy.set_function(
            lambda: self.rows_right / self.rows_learnt if self.rows_learnt else float("nan")
        )

    def count_predictions(self, predictions: Iterable[str | list[str]]) -> None:
        for prediction in predictions:
            for label in prediction if isinstance(prediction, list) else [prediction]:
                self.predictions(label).inc()

    def text(self) -> bytes:
        return generate_latest(self.registry)
