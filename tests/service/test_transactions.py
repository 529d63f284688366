"""Faults at chosen steps of a commit, on real Kafka."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count
from threading import Event, current_thread

import pytest
from confluent_kafka import Producer

from tests.app import App, backtest_scores, stream_events
from tests.processes import wait_until
from worker.core.engine import Role
from worker.kafka import service, shift
from worker.kafka.checkpoints import Checkpointer
from worker.kafka.cluster import Cluster, Retry
from worker.kafka.recovery import read_committed, restore
from worker.kafka.store import Store
from worker.kafka.topics import ensure_topics, plan_topics
from worker.kafka.transaction import Writer
from worker.monitoring import Monitor
from worker.settings import Application, WorkerSettings


@pytest.fixture(autouse=True)
def small_quick_steps(monkeypatch):
    monkeypatch.setattr(shift, "BATCH_RECORDS", 900)
    monkeypatch.setattr(shift, "BACKLOG_COMMIT_SECONDS", 0)
    monkeypatch.setattr(service, "RETRY_SECONDS", 0)


@contextmanager
def running(app, name="worker", client=None, **settings):
    cluster = Cluster(app.broker.address, client or {})
    application = Application(app.name)
    ensure_topics(cluster, plan_topics(application, cluster.partition_count(app.topic)))
    worker = service.Service(cluster, WorkerSettings(app.topic, application, **settings), Monitor())
    stop = Event()
    with ThreadPoolExecutor(1, name) as executor:
        work = executor.submit(worker.run, stop)
        try:
            yield work
        finally:
            stop.set()
        work.result()


@pytest.mark.parametrize("lands", [False, True], ids=["aborted", "unknown outcome"])
def test_memory_goes_back_to_what_was_committed(app, monkeypatch, lands):
    commit, attempts = Writer.commit, count(1)

    def some_commits_fail(writer):
        if next(attempts) not in (1, 4, 6):
            return commit(writer)
        commit(writer) if lands else writer.flush()
        raise Retry("planted fault")

    monkeypatch.setattr(Writer, "commit", some_commits_fail)
    app.send(stream_events(4000))
    with running(app, until_end=True) as work:
        work.result(120)

    assert app.scores() == backtest_scores(4000)
    assert [m["chunk"] for m in app.metrics()] == [1, 2, 3, 4]
    written = len(list(app.messages("predictions", "read_uncommitted")))
    assert (written > 4000) is not lands


def test_a_replaced_worker_cannot_commit_under_an_id_of_its_own(broker, topic, monkeypatch, caplog):
    """Its successor's transactional id differs, so only the group's generation can stop it."""
    app = App(broker, topic, partitions=2)
    begin, frozen, woken = Writer.begin, Event(), Event()
    create = Writer.__init__

    def own_id(writer, cluster, transactional_id):
        create(writer, cluster, transactional_id + current_thread().name)

    def freeze_once(writer):
        if current_thread().name.startswith("zombie") and not frozen.is_set():
            frozen.set()
            woken.wait(120)
        begin(writer)

    monkeypatch.setattr(Writer, "__init__", own_id)
    monkeypatch.setattr(Writer, "begin", freeze_once)
    app.send(stream_events(500))
    impatient = {"session.timeout.ms": "6000", "max.poll.interval.ms": "6000"}
    with running(app, "zombie", impatient):
        assert frozen.wait(120)
        with running(app, "successor", impatient, until_end=True) as work:
            work.result(120)
        woken.set()
        wait_until(lambda: "resuming from the last commit" in caplog.text)
    assert sorted(p["id"] for p in app.predictions()) == list(range(500))


def test_being_fenced_leaks_no_client(app, caplog):
    def descriptors():
        gc.collect()
        return len(os.listdir("/dev/fd"))

    counts = []
    with running(app):
        for _ in range(4):
            app.send(stream_events(10))
            wait_until(lambda: app.committed() == app.sent)
            counts.append(descriptors())
            Producer(app.client | {"transactional.id": f"{app.name}.0"}).init_transactions(30)
    assert caplog.text.count("resuming from the last commit") >= 3
    assert counts[-1] - counts[0] < 8


def test_a_trainer_that_takes_over_mid_journal_repeats_no_metrics(broker, topic, monkeypatch):
    """It stops replaying at the last version, before the entry that says what was reported."""
    app = App(broker, topic, partitions=2)
    app.send(stream_events(200))
    app.run()
    monkeypatch.setattr(Checkpointer, "due", False)
    monkeypatch.setattr(shift, "BATCH_RECORDS", 5000)
    monkeypatch.setattr(Checkpointer, "wanted", False)
    app.send(stream_events(3500))
    with running(app):
        wait_until(lambda: len(app.metrics()) == 3)

    cluster, settings = Cluster(broker.address), WorkerSettings(topic, Application(app.name))
    with closing(Store(cluster, settings.application)) as store:
        committed = read_committed(store.reader, f"{app.name}.examples", [(topic, 0), (topic, 1)])
        loaded = restore(store, settings, committed, lambda _: True, Role.TRAINER)
    assert not loaded.caught_up
    assert loaded.trainer.windower.chunk.number == 4
    assert loaded.trainer.take_reports() == []
