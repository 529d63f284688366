"""The monitor over a real engine, without a broker."""

import time
from threading import Event

import msgspec
import pytest

from sre.late.join import Join
from sre.late.store import WaitingStore
from sre.model import Model
from tests.app import stream_events
from tests.operations.helpers import free_port, get
from tests.processes import wait_until
from worker.core.decoding import Events
from worker.core.engine import Engine, Role
from worker.core.journal import Clock
from worker.core.trainer import Ledger, Trainer
from worker.kafka import outages
from worker.monitoring import Monitor
from worker.monitoring.endpoints import serving
from worker.settings import Application, LabelSettings, WorkerSettings

ROLLING = {"protocol": "prequential", "window": "rolling"}
LAST_CHUNK = {"protocol": "prequential", "window": "chunk"}


class Watched:
    def __init__(self, labels=None):
        self.settings = WorkerSettings("events", Application("app"), labels=labels)
        trainer = Trainer(Model.from_options({}), Ledger("events"))
        if labels:
            trainer.use_join(Join(WaitingStore()))
        self.engine, self.monitor = Engine(self.settings, trainer, Role.ALONE), Monitor("app")
        self.monitor.restored(self.engine, 0.5, 0)

    def commit(self, records, stamp=0, are_labels=False):
        rows = len(records)
        values = list(map(msgspec.msgpack.encode, records))
        batch = Events([None] * rows, values, [0] * rows, list(range(rows)), [stamp] * rows)
        if are_labels:
            self.engine.process_labels(batch, self.settings.labels, whole=True)
        else:
            self.engine.process(batch)
            self.engine.clock = Clock(time=stamp)
        outbox = self.engine.take_outbox()
        self.monitor.committed(self.engine, outbox)
        return [msgspec.msgpack.decode(prediction) for prediction in outbox.predictions]

    def __call__(self, name, **labels):
        return self.monitor.registry.get_sample_value(name, labels | {"application": "app"})


@pytest.fixture
def series():
    return Watched()


def test_series_agree_with_the_published_predictions(series):
    events = stream_events(4000)
    published = series.commit(events[:1500]) + series.commit(events[1500:])
    counted = [(e, p) for e, p in zip(events, published, strict=True) if not p["warming_up"]]
    caught = sum(event["label"] and said["prediction"] for event, said in counted)
    positives = sum(event["label"] for event, _ in counted)

    assert 0 < caught < positives
    assert series("sre_recall_minority_ratio", **ROLLING) == caught / positives
    assert series("sre_window_positives", **ROLLING) == positives
    assert series("sre_confusion_total", protocol="prequential", outcome="true_positive") == caught
    assert series("sre_events_total") == series("sre_labels_total") == 4000
    assert series("sre_positive_labels_total") == sum(event["label"] for event in events)
    assert series("sre_flagged_events_total") == sum(said["prediction"] for said in published)
    assert series("sre_score_count") == len(counted)
    assert series("sre_score_bucket", le="0.3") == sum(said["score"] <= 0.3 for _, said in counted)
    assert series("sre_model_version") == published[-1]["model_version"]


def test_an_undefined_metric_is_absent(series):
    assert series("sre_accuracy_ratio", **ROLLING) is None
    assert series("sre_model_timestamp_seconds") is None
    series.commit(stream_events(2000) + [event | {"label": 0} for event in stream_events(1000)])
    assert series("sre_recall_minority_ratio", **LAST_CHUNK) is None
    assert series("sre_recall_majority_ratio", **LAST_CHUNK) > 0
    assert series("sre_recall_minority_ratio", **ROLLING) > 0


def test_a_field_that_stops_coming_counts_as_missing(series):
    series.commit(stream_events(1000))
    values = series("sre_feature_values_total")
    series.commit([{"x1": 1.0, "x2": None}] * 10)
    assert series("sre_feature_values_total") == values + 30
    assert series("sre_missing_values_total") == 20


def test_latency_copes_with_odd_timestamps(series):
    now = int(time.time() * 1000)
    for stamp in -1, now + 10**9, now - 7_200_000:
        series.commit([{"x": 1}], stamp)
    assert series("sre_latency_seconds_count") == 2
    assert series("sre_latency_seconds_bucket", le="3600.0") == 1
    assert 7200 <= series("sre_latency_seconds_sum") < 86400


def test_only_the_trainer_exports_quality(series):
    series.commit(stream_events(2000))
    series.monitor.lagging({("events", 0): 7})
    assert series("sre_lag_records", topic="events", partition="0") == 7
    assert series("sre_member_weight", member="0") > 0

    series.monitor.released()
    assert series("sre_lag_records", topic="events", partition="0") is None
    assert series("sre_f1_ratio", **ROLLING) is None
    series.monitor.restored(Engine(series.settings, series.engine.trainer, Role.FOLLOWER), 1, 0)
    assert series("sre_trainer") == 0
    assert series("sre_model_version") > 0
    assert series("sre_f1_ratio", **ROLLING) is series("sre_member_weight", member="0") is None


def test_late_labels_are_counted_and_their_silence_shows():
    series, hour = Watched(LabelSettings("labels", timeout=3_600_000)), 3_600_000
    series.commit([{"id": 10, "x": 0}], hour)
    assert (series("sre_waiting_events"), series("sre_labels_silent")) == (1, 0)
    series.commit([{"id": row, "x": row} for row in range(10)], 3 * hour - 5000)
    assert series("sre_labels_silent") == 1  # it has never spoken

    for second, (id, label) in enumerate([(1, 1), (2, 0), (2, 0)]):
        series.commit([{"id": id, "label": label}], 3 * hour + 1000 * second, are_labels=True)
    assert (series("sre_labels_total"), series("sre_positive_labels_total")) == (3, 1)
    assert series("sre_label_outcomes_total", outcome="repeat") == 1
    assert series("sre_event_outcomes_total", outcome="labelled") == 2
    assert series("sre_label_delay_seconds_sum") == 5 + 6
    assert series("sre_labels_complete_timestamp_seconds") == 3 * 3600 + 1
    assert (series("sre_waiting_events"), series("sre_labels_silent")) == (9, 0)
    series.commit([{"id": 11, "x": 0}], 4 * hour)
    assert series("sre_labels_silent") == 1
    series.engine.trainer.join.store.close()


def test_probes_tell_alive_from_ready(series, monkeypatch):
    monitor, port = Monitor(), free_port()

    def statuses():
        return get(port, "/healthz")[0], get(port, "/readyz")[0]

    with serving(monitor, "127.0.0.1", port):
        assert statuses() == (200, 503)
        monitor.restored(series.engine, 1, 0)
        assert statuses() == (200, 200)
        monitor.heard_kafka(False)
        assert statuses() == (200, 503)
        monitor.heard_kafka(True)
        monkeypatch.setattr("worker.monitoring.monitor.STALL_SECONDS", -1)
        assert statuses() == (503, 503)
        assert get(port, "/health")[0] == 404


def test_an_outage_and_its_end_are_each_logged_once(monkeypatch, caplog):
    script = [True, False, True, False, False, False, False, True, True]
    done, reports = Event(), []

    class Flaky:
        def answers(self, seconds, topic):
            return script.pop(0) if script else done.set() or True

        def diagnosis(self):
            return "cannot reach Kafka"

    monkeypatch.setattr(outages, "PAUSE_SECONDS", 0)
    with caplog.at_level("INFO", "sre"), outages.watching(Flaky(), "events", reports.append):
        wait_until(done.is_set)
    assert reports == [False, True]
    assert [record.levelname for record in caplog.records] == ["WARNING", "INFO"]
