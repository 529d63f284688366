"""Notices when Kafka stops answering. The clients themselves just wait, in silence."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from worker.kafka.cluster import Cluster

log = logging.getLogger("sre")

PAUSE_SECONDS = 2.0
PROBE_SECONDS = 2.0
MISSES = 2  # one slow answer, or one broker's restart, is no outage


@contextmanager
def watching(cluster: Cluster, topic: str, report: Callable[[bool], None]) -> Iterator[None]:
    """Ask about a topic every few seconds. Log and report each outage, and its end, once."""
    stop = Event()

    def watch() -> None:
        misses, answered_at = 0, time.monotonic()
        while not stop.wait(PAUSE_SECONDS):
            if cluster.answers(PROBE_SECONDS, topic):
                if misses >= MISSES:
                    log.info("Kafka answers again, after %.0f s", time.monotonic() - answered_at)
                    report(True)
                misses, answered_at = 0, time.monotonic()
            elif (misses := misses + 1) == MISSES:
                log.warning("%s. The worker keeps trying", cluster.diagnosis())
                report(False)

    thread = Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
