"""A Quix Streams application that reads COUNT events and writes one record for each.

It runs in the peers' environment: `python quix_app.py forest|copy BROKER TOPIC NAME COUNT`.
Given a broker's address, Quix Streams talks to nothing else.
"""

import sys
import tempfile
from collections.abc import Callable
from typing import Any

from msgspec import msgpack
from quixstreams import Application
from river.forest import ARFClassifier

# Tuned for throughput: fetching as ours does, large produce batches, no client telemetry.
CONSUMER = {
    "fetch.queue.backoff.ms": 10,
    "queued.min.messages": 20_000,
    "enable.metrics.push": False,
}
PRODUCER = {"linger.ms": 50, "enable.metrics.push": False}


def adaptive_random_forest() -> Callable[[bytes], bytes]:
    forest = ARFClassifier(n_models=10, seed=0)
    decode, encode = msgpack.Decoder(dict[str, Any]).decode, msgpack.Encoder().encode

    def predict_then_learn(value: bytes) -> bytes:
        features = decode(value)
        event_id, label = features.pop("id"), features.pop("label")
        score = forest.predict_proba_one(features).get(1, 0.0)
        forest.learn_one(features, label)
        return encode({"id": event_id, "score": score, "prediction": int(score > 0.5)})

    return predict_then_learn


def main(job: str, broker: str, topic: str, name: str, count: str) -> None:
    with tempfile.TemporaryDirectory() as state:
        app = Application(
            broker_address=broker,
            consumer_group=name,
            auto_offset_reset="earliest",
            consumer_extra_config=CONSUMER,
            producer_extra_config=PRODUCER,
            state_dir=state,
            loglevel="WARNING",
            broker_availability_timeout=0,  # Spares it two checks for each record.
        )
        records = app.dataframe(app.topic(topic, value_deserializer="bytes"))
        if job == "forest":
            records = records.apply(adaptive_random_forest())
        records.to_topic(app.topic(f"{name}.predictions", value_serializer="bytes"))
        app.run(count=int(count), collect=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
