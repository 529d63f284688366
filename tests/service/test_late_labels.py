"""Labels that come late, or never, on real Kafka."""

import shutil
import time
from pathlib import Path

import msgspec
import numpy as np
import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient

from tests.app import App, stream_events
from tests.processes import sre, wait_until

HOUR, DAY = 3_600_000, 86_400_000
YEAR_2099 = 4_070_908_800_000
ANY_TIME = {"retention_ms": -1, "message_timestamp_after_max_ms": 2**63 - 1}


class LateApp(App):
    def __init__(self, broker, topic, partitions=1, label_partitions=3):
        super().__init__(broker, topic, partitions=0)
        self.labels = f"{topic}-labels"
        broker.create_topic(topic, partitions, **ANY_TIME)
        broker.create_topic(self.labels, label_partitions, **ANY_TIME)
        self.where_labels = "--labels-topic", self.labels

    def send_timed(self, timed, topic=None, **options):
        times, records = zip(*sorted(timed, key=lambda pair: pair[0]), strict=True)
        self.send(records, topic, times=[int(moment) for moment in times], **options)

    def examples(self):
        """How many examples have reached the model."""
        model = self.inspect()
        return sum(model["rows_learned"].values()) + model["rows_waiting"]


def unlabelled(event):
    return {name: value for name, value in event.items() if name != "label"}


def test_shuffled_early_and_repeated_labels_are_each_learned_once(broker, topic):
    app, events = LateApp(broker, topic, partitions=2), stream_events(12_000)
    random, start = np.random.default_rng(0), time.time() * 1000 - DAY
    labels = [
        (
            start + row + random.integers(-300, 2000),
            {"ref": {"id": str(row)}, "verdict": event["label"]},
        )
        for row, event in enumerate(events)
    ]
    labels += [(moment + 50, label) for moment, label in labels[::10]]
    options = (
        *app.where_labels,
        "--labels-format",
        "json",
        "--labels-id-field",
        "ref.id",
        "--labels-label-field",
        "verdict",
    )
    for first, last in (-DAY, 4000), (4000, 8000), (8000, DAY):
        app.send_timed(
            (start + row, unlabelled(e)) for row, e in enumerate(events) if first <= row < last
        )
        due = [label for label in labels if first <= label[0] - start < last]
        app.send_timed(due, app.labels, encode=msgspec.json.encode)
        app.run(*options)
        if first < 0:
            assert list(Path(app.disk).rglob("*.sqlite"))
            shutil.rmtree(app.disk)
    assert app.examples() == 12_000
    assert sum(m["positives"] for m in app.metrics()) == sum(event["label"] for event in events)
    assert "--labels-topic" in app.run(status=1)


def year_of_events(rows, positive_share):
    """Events over the last year but for 70 days, and the positives' reports up to 60 days later."""
    random = np.random.default_rng(1)
    times = time.time() * 1000 - 435 * DAY + np.sort(random.uniform(0, 365 * DAY, rows))
    positive = random.random(rows) < positive_share
    events = [{"id": f"e{row}", "x": random.normal(4 * positive[row])} for row in range(rows)]
    delays = np.exp(random.uniform(np.log(2 * HOUR), np.log(60 * DAY), rows))
    return times, events, positive, times + delays


@pytest.mark.parametrize("outage", [False, True], ids=["steady", "outage"])
def test_a_year_of_positives_only_teaches_the_full_truth(broker, topic, outage):
    app = LateApp(broker, topic, partitions=2)
    times, events, positive, reported = year_of_events(100_000, 0.002)
    if outage:  # what is due in the week goes out at its end, under new timestamps
        down = times[0] + 200 * DAY
        reported = np.where(
            (reported > down) & (reported < down + 7 * DAY), down + 7 * DAY, reported
        )
    stamps = times.copy()
    stamps[[5, 50_000]] = YEAR_2099
    app.send(events, times=stamps.astype(int).tolist())
    reports = [(reported[row], {"id": f"e{row}"}) for row in np.flatnonzero(positive)]
    options = (
        *app.where_labels,
        "--labels-all-positive",
        "--label-timeout",
        "60d",
        "--on-timeout",
        "negative",
    )

    # The labels lag far behind the events at first.
    reports.sort(key=lambda pair: pair[0])
    app.send_timed(reports[:80], app.labels)
    app.send([{"id": "nobody"}], app.labels, times=[YEAR_2099])
    app.run(*options)
    assert 0 < app.examples() < np.searchsorted(times, reports[79][0] - 60 * DAY)
    app.send_timed(reports[80:], app.labels)
    app.run(*options)

    metrics = app.metrics()
    assert 70 < len(metrics) < 100  # the last events are still waiting
    truth = positive[: 1000 * len(metrics)].reshape(-1, 1000).sum(axis=1)
    assert [m["positives"] for m in metrics] == truth.tolist()


def test_withdrawn_events_are_not_learned_and_bad_labels_are_dead_letters(broker, topic):
    app, start = LateApp(broker, topic, label_partitions=1), time.time() * 1000 - DAY
    app.send_timed((start + row, {"id": row, "x": row}) for row in range(10))
    first = [{"id": 1, "label": 1}, {"id": 2, "label": None}, {"id": 3}, {"id": 4, "label": "?"}]
    app.send(first, app.labels, times=[int(start) + 1000] * 4)
    app.send([None], app.labels, times=[int(start) + 1000], key="5")
    app.send_timed(
        [(start + n * HOUR, {"id": "other", "label": 1}) for n in range(1, 6)], app.labels
    )
    app.run(
        *app.where_labels, "--label-timeout", "1h", "--on-timeout", "negative", "--chunk-size", 8
    )
    assert [(m["rows"], m["positives"]) for m in app.metrics()] == [(8, 1)]
    letters = app.dead_letters()
    assert [(letter["topic"], letter["offset"]) for letter in letters] == [
        (app.labels, 2),
        (app.labels, 3),
    ]
    assert "--labels-all-positive" in letters[0]["reason"]


def test_with_only_positives_the_default_mode_names_the_other(broker, topic):
    app = LateApp(broker, topic)
    app.send([{"id": row, "x": row} for row in range(300)])
    app.send([{"id": row, "label": 1} for row in range(30)], app.labels)
    assert "--on-timeout negative" in app.run(*app.where_labels, "--chunk-size", 20)
    assert app.inspect()["warming_up"]


def test_chunk_timeout_learns_from_a_slow_stream(app):
    app.send(stream_events(120))
    with app.start("--chunk-timeout", "200ms"):
        wait_until(lambda: app.committed() == 120)
        (report,) = wait_until(app.metrics)
    assert (report["rows"], report["model_version"]) == (120, 2)
    app.send(stream_events(1))
    app.run()
    assert not app.predictions()[-1]["warming_up"]
    assert len(app.metrics()) == 1


def test_produce_sends_labels_apart_under_simulated_times(broker, topic):
    app = App(broker, topic, partitions=0)
    where = "--labels-topic", f"{topic}-labels"
    produce = "produce", "sea_s", *app.where[:4], "--rows", 4000, "--event-interval", "1h"
    sre(*produce, *where, "--create-topic", "--label-delay", 100, "--positives-only")
    app.run(*where, "--label-timeout", "100h", "--on-timeout", "negative")
    truth = np.reshape([event["label"] for event in stream_events(4000)], (-1, 1000)).sum(axis=1)
    assert [m["positives"] for m in app.metrics()] == truth[:3].tolist()

    broker.create_topic(stock := f"{topic}-stock", 1)
    assert "retention.ms=-1" in sre(*produce, "--labels-topic", stock, status=1).stderr


def test_labels_deleted_unread_are_not_taken_for_negatives(broker, topic):
    app = LateApp(broker, topic, label_partitions=1)
    options = *app.where_labels, "--on-timeout", "negative"
    app.send([{"id": row, "x": row} for row in range(5)])
    app.send([{"id": 1, "label": 1}], app.labels)
    app.run(*options)
    app.send([{"id": 2, "label": 1}, {"id": 3, "label": 1}], app.labels)
    admin = AdminClient(app.client)
    (deletion,) = admin.delete_records([TopicPartition(app.labels, 0, 3)]).values()
    deletion.result()
    assert "2 labels" in app.run(*options, status=1)


def test_ids_that_never_match_are_pointed_out(broker, topic):
    app = LateApp(broker, topic)
    app.send([{"id": row, "x": row} for row in range(600)])
    app.send([{"id": f"other-{row}", "label": 0} for row in range(600)], app.labels)
    assert "labels are finding no event" in app.run(*app.where_labels)
