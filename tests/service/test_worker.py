"""The main job, through the command line, on real Kafka."""

import base64
import json
import signal
import socket
import time
from datetime import UTC, datetime

import msgspec
import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions

from tests.app import App, backtest_scores, stream_events
from tests.processes import sre, wait_until


def test_scores_and_metrics_equal_the_backtest(app):
    sre("produce", "sea_s", "-b", app.broker.address, "--topic", app.topic, "--rows", 5500)
    app.run("--preset", "paper")

    predictions = app.predictions()
    assert [p["score"] for p in predictions] == backtest_scores(5500, preset="paper")
    assert predictions[0] == {
        "id": 0,
        "score": 0.0,
        "prediction": 0,
        "model_version": 0,
        "partition": 0,
        "offset": 0,
        "warming_up": True,
    }
    assert [p["warming_up"] for p in predictions] == [True] * 700 + [False] * 4800
    assert [m.key() for m in app.messages("predictions")] == [b"%d" % i for i in range(5500)]

    metrics = app.metrics()
    assert [(m["chunk"], m["model_version"], m["rows"]) for m in metrics] == [
        (number, number, 1000) for number in range(1, 6)
    ]
    for protocol in "holdout", "prequential":
        options = "--rows", 5500, "--preset", "paper", "--protocol", protocol, "--json"
        backtest = json.loads(sre("evaluate", "sea_s", *options).stdout)
        mean = sum(m[protocol]["g_mean"] for m in metrics) / 5
        assert mean == pytest.approx(backtest["chunk_mean"]["g_mean"], abs=1e-12)


def test_one_model_serves_many_partitions(broker, topic):
    app = App(broker, topic, partitions=5)
    app.send(stream_events(6000))
    app.run()
    predictions = app.predictions()
    assert sorted(p["id"] for p in predictions) == list(range(6000))
    assert {p["partition"] for p in predictions} == set(range(5))
    assert [m["chunk"] for m in app.metrics()] == [1, 2, 3, 4, 5, 6]


def test_bad_records_become_dead_letters_and_the_stream_goes_on(app):
    events = stream_events(1200)
    bad = [b"\xc1", msgspec.msgpack.encode([1]), b"", None, {"x1": 1, "label": "maybe"}]
    app.send([*events[:10], *bad, *events[10:]])
    app.run()
    assert app.scores() == backtest_scores(1200)
    letters = app.dead_letters()
    assert [(letter["offset"], letter["kind"]) for letter in letters] == [
        (10, "undecodable"),
        (11, "not_a_map"),
        (12, "undecodable"),
        (14, "unknown_label"),
    ]
    assert letters[0].keys() == {"topic", "partition", "offset", "kind", "reason"}
    assert app.committed() == 1205

    app.send([b"\xc1\xc1"])
    app.run("--dead-letter-payload")
    assert base64.b64decode(app.dead_letters()[-1]["payload"]) == b"\xc1\xc1"


def test_a_first_start_in_the_wrong_format_commits_nothing(app):
    app.send(stream_events(150), encode=msgspec.json.encode)
    assert "--format json" in app.run(status=1).splitlines()[-1]
    assert app.committed() is None
    assert app.dead_letters() == []

    app.run("--format", "json")
    assert [p["id"] for p in app.predictions(json.loads)] == list(range(150))


def test_records_deleted_before_they_were_read_are_skipped_and_counted(app):
    events = stream_events(300)
    app.send(events[:100])
    app.run()
    app.send(events[100:])
    admin = AdminClient(app.client)
    (deletion,) = admin.delete_records([TopicPartition(app.topic, 0, 250)]).values()
    deletion.result()
    assert "150 records" in app.run()
    assert [p["id"] for p in app.predictions()] == [*range(100), *range(250, 300)]


def test_aborted_input_is_ignored_and_markers_do_not_hide_the_end(app):
    producer = Producer(app.client | {"transactional.id": app.topic})
    producer.init_transactions(30)
    for number, end in enumerate([producer.commit_transaction, producer.abort_transaction] * 2):
        producer.begin_transaction()
        producer.produce(app.topic, msgspec.msgpack.encode({"id": number, "x": 1}))
        producer.flush()
        end()
    app.run()
    assert [p["id"] for p in app.predictions()] == [0, 2]


def test_start_from_applies_to_the_first_start_only(broker, app):
    events = stream_events(30)
    noon = int(datetime.now(UTC).replace(microsecond=0).timestamp() * 1000)
    app.send(events[:20], times=[noon + 1000 * (row - 15) for row in range(20)])
    by_time = App(broker, app.topic, partitions=0, name=f"{app.topic}-time")
    by_time.run("--start-from", datetime.fromtimestamp(noon / 1000, UTC).isoformat())
    assert [p["id"] for p in by_time.predictions()] == list(range(15, 20))

    app.run("--start-from", "latest")
    app.send(events[20:])
    app.run("--start-from", "latest")
    assert [p["id"] for p in app.predictions()] == list(range(20, 30))


def test_a_full_producer_queue_only_slows_it(app):
    app.send(stream_events(2500))
    app.run("-X", "queue.buffering.max.messages=50")
    assert app.scores() == backtest_scores(2500)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_commits_and_leaves_the_group(app, number):
    app.send(stream_events(1500))
    with app.start() as worker:
        wait_until(lambda: app.committed() == 1500)
        worker.signal(number)
        assert worker.wait(30) == 0
        assert "WARNING" not in worker.log
    admin = AdminClient(app.client)
    assert admin.describe_consumer_groups([app.name])[app.name].result().members == []


def test_two_workers_share_one_model(broker, topic):
    app = App(broker, topic, partitions=4)
    events = stream_events(9000)
    with app.start() as first, app.start() as second:
        first.wait_for("2 of 4 partitions")
        second.wait_for("2 of 4 partitions")
        app.send(events[:8000])
        wait_until(lambda: len(app.metrics()) == 8)

        def all_partitions_use_the_last_model():
            app.send([{"id": -number, "x1": 1} for number in range(1, 20)])
            return len({p["partition"] for p in app.predictions() if p["model_version"] >= 8}) == 4

        wait_until(all_partitions_use_the_last_model)
        first.signal(signal.SIGTERM)
        second.wait_for("4 of 4 partitions")
        app.send(events[8000:])
        wait_until(lambda: len(app.metrics()) == 9)
    assert sorted(p["id"] for p in app.predictions() if p["id"] >= 0) == list(range(9000))
    assert [m["chunk"] for m in app.metrics()] == list(range(1, 10))
    assert sum(m["positives"] for m in app.metrics()) == sum(event["label"] for event in events)


def test_mistakes_get_one_line_with_the_fix(broker, app):
    def mistake(*arguments, status=1):
        (line,) = sre(*arguments, status=status).stderr.splitlines()
        return line

    worker = "worker", "--metrics-port", 0, "-b", broker.address, "--topic"
    assert "check --topic" in mistake(*worker, "absent")
    assert "--create-topic" in mistake("produce", "sea_s", "-b", broker.address, "-t", "absent")
    assert "--chunk-size" in mistake(*worker, app.topic, "--chunk-sise", 5, status=2)
    assert "--chunk-size is 0" in mistake(*worker, app.topic, "--chunk-size", 0)
    assert "no.such" in mistake(*worker, app.topic, "-X", "no.such=1")
    assert "guarantees" in mistake(*worker, app.topic, "-X", "enable.auto.commit=true")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "--metrics-port" in mistake(*worker, app.topic, "--metrics-port", port)

    broker.create_topic(f"{app.name}.state", 3)
    assert "retention.ms=-1" in mistake(*worker, app.topic)


def test_an_unreachable_broker_gets_one_line():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        done = sre("worker", "-b", address, "-t", "events", "--metrics-port", 0, status=1)
    (line,) = done.stderr.splitlines()
    assert "refused" in line
    assert "--bootstrap-servers" in line


def test_added_partitions_are_read_from_their_start(app):
    events = stream_events(2000)
    app.send(events[:1000])
    with app.start("-X", "topic.metadata.refresh.interval.ms=200") as worker:
        wait_until(lambda: app.committed() == 1000)
        admin = AdminClient(app.client)
        admin.create_partitions([NewPartitions(app.topic, 3)])[app.topic].result()
        wait_until(lambda: len(admin.list_topics(app.topic).topics[app.topic].partitions) == 3)
        app.send(events[1000:])
        worker.wait_for("3 of 3 partitions")
        wait_until(lambda: len(app.metrics()) == 2)
    assert sorted(p["id"] for p in app.predictions()) == list(range(2000))


def test_a_backlog_on_many_partitions_is_learned_in_time_order(broker, topic):
    """Read in Kafka's long runs instead, the partitions would give other chunks."""
    app, events = App(broker, topic, partitions=6), stream_events(30_000, "domain1")
    start = int(time.time() * 1000) - len(events)
    app.send(events, times=list(range(start, start + len(events))))
    app.run("-X", "max.partition.fetch.bytes=50000")
    scores = [p["score"] for p in sorted(app.predictions(), key=lambda p: p["id"])]
    assert scores == backtest_scores(30_000, "domain1")


def test_a_worker_that_joins_scores_with_the_current_model(broker, topic):
    app = App(broker, topic, partitions=2)
    app.send(stream_events(3000))
    with app.start() as first:
        wait_until(lambda: len(app.metrics()) == 3)
        app.send(stream_events(3000))
        wait_until(lambda: len(app.metrics()) == 6)
        current = app.inspect()["version"]
        with app.start() as second:
            for worker in first, second:
                worker.wait_for(f"1 of 2 partitions .* version {current},")


def test_until_end_fails_if_the_few_records_there_are_all_fail(app):
    app.send(stream_events(5), encode=msgspec.json.encode)
    assert "--format json" in app.run(status=1).splitlines()[-1]
    assert app.committed() is None
