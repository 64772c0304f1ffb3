"""The Prometheus metrics. None of them holds any of a user's text."""

import os
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess

if TYPE_CHECKING:
    from rpdmw.defense import Prediction

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Monitor:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()

        def counter(name: str, about: str, *labels: str) -> Counter:
            return Counter(name, about, labels, "rpdmw", registry=self._registry)

        def histogram(name: str, about: str, buckets: Sequence[float], *labels: str) -> Histogram:
            return Histogram(name, about, labels, "rpdmw", registry=self._registry, buckets=buckets)

        self._requests = cache(counter("requests", "Requests answered", "path", "status").labels)
        self._seconds = cache(
            histogram("request_seconds", "Time to answer, queue included", _SECONDS, "path").labels
        )
        self._labels = cache(counter("predictions", "Texts given each label", "label").labels)
        self._abstentions = counter("abstentions", "Texts given no label")
        self._flags = cache(counter("flags", "Texts flagged for each label", "label").labels)
        self._hidden = counter("hiding_texts", "Texts that hid another")
        self._calls = counter("model_calls", "Variants that the model scored")
        self._batch = histogram("batch_texts", "Texts a batch", (1, 2, 4, 8, 16, 32, 64, 128))
        self._repairs = histogram("repairs", "Repairs a text", (0, 1, 2, 4, 8, 16, 32))
        self._agreement = histogram(
            "agreement", "Share of the votes for the label", (0.5, 0.6, 0.7, 0.8, 0.9, 0.99)
        )

    def request(self, path: str, status: int, seconds: float) -> None:
        self._requests(path, status).inc()
        self._seconds(path).observe(seconds)

    def batch(self, predictions: Sequence["Prediction"]) -> None:
        self._batch.observe(len(predictions))
        self._calls.inc(sum(prediction.calls for prediction in predictions))
        for prediction in predictions:
            (self._abstentions if prediction.abstained else self._labels(prediction.label)).inc()
            for label in prediction.flagged:
                self._flags(label).inc()
            if prediction.hidden:
                self._hidden.inc()
            self._agreement.observe(prediction.agreement)
            self._repairs.observe(prediction.repairs)

    def page(self) -> bytes:
        if SHARED_FOLDER not in os.environ:
            return generate_latest(self._registry)
        all_workers = CollectorRegistry()
        multiprocess.MultiProcessCollector(all_workers)
        return generate_latest(all_workers)
