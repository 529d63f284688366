"""The worker beside Quix Streams, on one partition of real Kafka.

Quix Streams keeps its default, at-least-once delivery. It gets fewer events, as it is slower.
"""

from collections.abc import Iterator

from benchmarks.harness import Comparison
from benchmarks.service.rig import Load, Rig
from tests.broker import Broker

# Events for the worker as it learns and as it only scores, and for River: each takes a few seconds.
CASES = (("sea_s", 3, 600_000, 1_200_000, 50_000), ("hyper", 50, 200_000, 600_000, 30_000))
COPIED_ROWS = 200_000
COPYING = "Quix Streams, passing records through"


def comparisons() -> Iterator[Comparison]:
    with Broker() as broker:
        rig = Rig(broker)
        for stream, features, learned, scored, by_river in CASES:
            copying = rig.quix(Load(COPIED_ROWS, stream, labels="none"), "copy")
            learning = {
                "sre worker": rig.worker(Load(learned, stream)),
                "Quix Streams, River's ten-tree forest": rig.quix(Load(by_river, stream), "forest"),
                COPYING: copying,
            }
            yield Comparison(f"learning and scoring, {features} features", learning)
            scoring = {
                "sre worker": rig.worker(Load(scored, stream, labels="none")),
                COPYING: copying,
            }
            yield Comparison(f"scoring only, {features} features", scoring)
