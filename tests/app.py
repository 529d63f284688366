"""Drives one application on a real broker, as its user would."""

import json
import shutil
import tempfile
import time
import weakref
from contextlib import closing

import msgspec
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

from producers.sources import open_source
from sre.fields import Fields
from sre.model import Model
from sre.scored import Scored
from sre.windower import Windower
from tests.processes import TIMEOUT_SECONDS, Process, sre


def stream_events(rows, stream="sea_s", seed=0):
    batches = open_source(stream, rows, seed).events(Fields())
    return [msgspec.to_builtins(event) for batch in batches for event in batch]


def backtest_scores(rows, stream="sea_s", seed=0, **options):
    """The scores that `sre evaluate` gives the same stream."""
    windower = Windower(Model.from_options(options))
    tables = open_source(stream, rows, seed).tables(Fields())
    return Scored.join([windower.feed(table)[0] for table in tables]).scores.tolist()


class App:
    def __init__(self, broker, topic, partitions=1, name=None):
        self.broker, self.topic, self.name = broker, topic, name or f"{topic}.sre"
        self.where = ("--bootstrap-servers", broker.address, "--topic", topic, "--name", self.name)
        self.client = {"bootstrap.servers": broker.address, "log_level": 0}
        self.disk = tempfile.mkdtemp()
        weakref.finalize(self, shutil.rmtree, self.disk, ignore_errors=True)
        self._quiet = "--metrics-port", 0, "--state-dir", self.disk
        self.sent = 0  # records on the input topic
        if partitions:
            broker.create_topic(topic, partitions)

    def send(self, records, topic=None, encode=msgspec.msgpack.encode, times=None, **options):
        """Bytes and None go as they are. Maps are encoded, and keyed by their id."""
        producer = Producer(
            self.client | {"enable.idempotence": True, "queue.buffering.max.messages": 0}
        )
        for index, record in enumerate(records):
            stamp = {"timestamp": times[index]} if times else {}
            if isinstance(record, dict):
                key = str(record["id"]) if "id" in record else None
                producer.produce(topic or self.topic, encode(record), key, **stamp, **options)
            else:
                producer.produce(topic or self.topic, record, **stamp, **options)
        assert not producer.flush(TIMEOUT_SECONDS)
        self.sent += len(records) if topic is None else 0

    def run(self, *arguments, status=0):
        """Run a worker to the end of the topic, and return its log."""
        worker = ("worker", *self.where, *self._quiet, "--until-end")
        return sre(*worker, *arguments, status=status).stderr

    def start(self, *arguments):
        return Process("worker", *self.where, *self._quiet, *arguments)

    def model(self, command, *arguments, status=0):
        return sre("model", command, *self.where, *arguments, status=status)

    def models(self):
        return [json.loads(line) for line in self.model("list", "--json").stdout.splitlines()]

    def inspect(self, *arguments):
        return json.loads(self.model("inspect", "--json", *arguments).stdout)

    def messages(self, suffix, isolation="read_committed"):
        topic = f"{self.name}.{suffix}"
        with closing(self._consumer("reader", **{"isolation.level": isolation})) as consumer:
            unread = set(consumer.list_topics(topic, 30).topics[topic].partitions)
            consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in unread])
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while unread:
                assert time.monotonic() < deadline, "timed out"
                for message in consumer.consume(10_000, 0.01):
                    if message.error():
                        unread.discard(message.partition())
                    else:
                        yield message

    def predictions(self, decode=msgspec.msgpack.decode):
        return [decode(message.value()) for message in self.messages("predictions")]

    def scores(self):
        return [prediction["score"] for prediction in self.predictions()]

    def metrics(self):
        return [json.loads(message.value()) for message in self.messages("metrics")]

    def dead_letters(self):
        return [json.loads(message.value()) for message in self.messages("dead-letter")]

    def committed(self, topic=None, partition=0):
        """The group's offset, or None."""
        with closing(self._consumer(self.name)) as consumer:
            (found,) = consumer.committed([TopicPartition(topic or self.topic, partition)], 30)
        return found.offset if found.offset >= 0 else None

    def _consumer(self, group, **settings):
        quick = {"fetch.wait.max.ms": 10, "fetch.queue.backoff.ms": 10, "enable.auto.commit": False}
        return Consumer(
            self.client | quick | {"group.id": group, "enable.partition.eof": True} | settings
        )
