"""A seeded fault run on real Kafka: kills, broker restarts and a frozen worker.

The test suite runs a short one. `python -m tests.faults` runs the full one and prints what it did.
"""

import argparse
import math
import random
import signal
import time
from contextlib import ExitStack

import msgspec

from producers.sources import open_source
from sre.fields import Fields
from tests.app import App, backtest_scores
from tests.broker import Broker
from tests.processes import wait_until
from worker.kafka.cluster import Cluster

# Only so that dozens of takeovers fit into minutes. The guarantees do not depend on them.
QUICK_BROKER = {
    "group.min.session.timeout.ms": 1000,
    "broker.session.timeout.ms": 3000,
    "broker.heartbeat.interval.ms": 500,
}
QUICK_WORKER = "-X", "session.timeout.ms=1500", "-X", "heartbeat.interval.ms=300"
BAD_RECORD = b"\xc1"
BAD_EVERY = 997
LABEL_DELAY = 5000
WORKING_SECONDS = 0.25  # about how long a worker takes over one slice of the events


class FaultRun:
    def __init__(self, broker, events, seed, partitions=1, workers=1):
        self.app = App(broker, f"faults-{seed}-{partitions}-{workers}", partitions)
        self.events, self.partitions, self.size = events, partitions, workers
        self.random = random.Random(seed)
        self.workers, self.options = [], QUICK_WORKER
        self.bad_records = self.positives = 0
        self._cleanup = ExitStack()

    def run(self, kills, restarts, freezes=1):
        faults = [self.kill] * kills + [self.restart_broker] * restarts + [self.freeze] * freezes
        self.random.shuffle(faults)
        events = (e for batch in open_source("sea_s", self.events).events(Fields()) for e in batch)
        self.per_fault = -(-self.events // (len(faults) + 1))
        with self._cleanup:
            for fault in [*faults, self.finish]:
                self.send([event for _, event in zip(range(self.per_fault), events, strict=False)])
                fault()

    def send(self, events):
        self.app.send(self.records_of(events))

    def records_of(self, events):
        self.positives += sum(event.label for event in events)
        records = []
        for event in events:
            records.append(msgspec.to_builtins(event))
            if event.id % BAD_EVERY == BAD_EVERY - 1:
                records.append(BAD_RECORD)
                self.bad_records += 1
        return records

    def start(self):
        worker = self._cleanup.enter_context(self.app.start(*self.options))
        self.workers.append(worker)
        return worker

    def reach_a_random_moment(self, may_be_starting=False):
        """Replace dead workers, and wait until some time into their work."""
        started = [self.start() for _ in range(self.size - len(self.workers))]
        if may_be_starting and self.random.random() < 0.15:
            time.sleep(self.random.uniform(0, 2))
        else:
            for worker in started:
                worker.wait_for("reading")
            if self.random.random() < 0.5:
                time.sleep(self.random.uniform(0, WORKING_SECONDS))
            else:
                self.reach_a_transaction()
        for worker in self.workers:
            assert worker.wait(0) is None, worker.log

    def reach_a_transaction(self):
        """Transactions are brief, and chance alone would seldom strike inside one."""
        cluster, deadline = Cluster(self.app.broker.address), time.monotonic() + 1
        topic, partitions = f"{self.app.name}.predictions", range(self.partitions)
        before = cluster.end_offsets(topic, partitions)
        while cluster.end_offsets(topic, partitions) == before and time.monotonic() < deadline:
            time.sleep(0.001)

    def kill(self):
        self.reach_a_random_moment(may_be_starting=True)
        self.workers.pop(self.random.randrange(len(self.workers))).signal(signal.SIGKILL)

    def restart_broker(self):
        self.reach_a_random_moment()
        self.random.choice([self.app.broker.stop, self.app.broker.kill])()
        self.app.broker.start()
        self.catch_up()

    def freeze(self):
        self.reach_a_random_moment()
        frozen = self.random.choice(self.workers)
        frozen.signal(signal.SIGSTOP)
        successor = self.start()
        successor.wait_for("reading")
        self.catch_up()
        shifts = frozen.log.count("partitions of")
        frozen.signal(signal.SIGCONT)
        frozen.wait_for("partitions of", shifts + 1)
        self.workers.remove(successor)
        successor.signal(signal.SIGTERM)
        assert successor.wait() == 0, successor.log

    def finish(self):
        for worker in self.workers:
            worker.signal(signal.SIGKILL)
        self.app.run(*self.options)

    def catch_up(self):
        def read():
            return sum(self.app.committed(partition=n) or 0 for n in range(self.partitions))

        try:
            wait_until(lambda: read() == self.app.sent, 60)
        except AssertionError as error:
            error.add_note("\n".join(worker.log for worker in self.workers))
            raise

    def check(self):
        app = self.app
        predictions, letters, metrics = app.predictions(), app.dead_letters(), app.metrics()
        assert sorted(p["id"] for p in predictions) == list(range(self.events))
        assert len(letters) == self.bad_records
        assert len({(r["partition"], r["offset"]) for r in predictions + letters}) == app.sent
        assert [m["chunk"] for m in metrics] == list(range(1, self.events // 1000 + 1))
        assert (learned := sum(m["positives"] for m in metrics)) == self.positives, learned
        model = app.inspect()
        assert model["version"] == metrics[-1]["model_version"] >= len(metrics)
        assert sum(model["rows_learned"].values()) + model["rows_waiting"] == self.events
        if self.partitions == 1:
            self.check_order(predictions, metrics)

    def check_order(self, predictions, metrics):
        assert [p["score"] for p in predictions] == backtest_scores(self.events)


class LateFaultRun(FaultRun):
    """Labels come on another topic, and a worker sometimes starts with an empty disk.

    A row takes a millisecond of record time, so that events time out and the journal is trimmed.
    """

    def __init__(self, broker, events, seed, partitions=1, workers=1, on_timeout="drop"):
        super().__init__(broker, events, seed, partitions, workers)
        self.labels_topic, self.on_timeout = f"{self.app.topic}-labels", on_timeout
        broker.create_topic(self.labels_topic, partitions + 2)
        self.start_time = int(time.time() * 1000) - 86_400_000
        self.truth, self.unsent, self.disks = [], [], 0

    @property
    def timeout(self):
        """Longer than one partition of labels can get ahead of another while they are sent."""
        return self.per_fault + 2 * LABEL_DELAY

    def send(self, events):
        self.truth += (event.label for event in events)
        reported = [event for event in events if event.label or self.on_timeout == "drop"]
        self.unsent += scattered_labels(reported, self.random)
        self.send_labels(before=len(self.truth))
        records, times = self.records_of(events), []
        for record in records:
            if record is not BAD_RECORD:
                row = record["id"]
                del record["label"]
            times.append(self.start_time + row)
        self.app.send(records, times=times)

    def send_labels(self, before):
        due = sorted((pair for pair in self.unsent if pair[0] < before), key=lambda pair: pair[0])
        self.unsent = [pair for pair in self.unsent if pair[0] >= before]
        times = [self.start_time + row for row, _ in due]
        self.app.send([label for _, label in due], self.labels_topic, times=times)

    def start(self):
        self.disks += self.random.random() < 0.3
        self.options = (
            *QUICK_WORKER,
            *("--labels-topic", self.labels_topic, "--on-timeout", self.on_timeout),
            *(
                "--label-timeout",
                f"{self.timeout}ms",
                "--state-dir",
                f"{self.app.disk}/{self.disks}",
            ),
        )
        return super().start()

    def finish(self):
        # Only labels wind the clock that times the last events out.
        self.unsent += [
            (self.events + n * self.timeout, {"id": "", "label": 0}) for n in range(1, 6)
        ]
        self.send_labels(before=math.inf)
        super().finish()

    def check_order(self, predictions, metrics):
        if self.on_timeout == "negative":
            chunks = (self.truth[row : row + 1000] for row in range(0, self.events, 1000))
            assert [m["positives"] for m in metrics] == list(map(sum, chunks))


def scattered_labels(events, random):
    """Each label, with the row that it comes at: shuffled, some early and some repeated."""
    for event in events:
        label = {"id": event.id, "label": event.label}
        early = random.random() < 0.03
        row = event.id + (-500 if early else LABEL_DELAY + random.randint(-1000, 1000))
        yield row, label
        if random.random() < 0.05:
            yield row + random.randint(0, 1000), label


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    defaults = dict(events=1_000_000, kills=50, restarts=3, seed=1, partitions=1, workers=1)  # noqa: C408
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--late", choices=["drop", "negative"], help="late labels, in this mode")
    options = parser.parse_args()
    with Broker(QUICK_BROKER) as broker:
        shape = broker, options.events, options.seed, options.partitions, options.workers
        run = LateFaultRun(*shape, options.late) if options.late else FaultRun(*shape)
        run.run(options.kills, options.restarts)
        run.check()
        written = sum(1 for _ in run.app.messages("predictions", "read_uncommitted"))
    print(f"Passed: {vars(options)}; {written - options.events:,} predictions were rolled back.")


if __name__ == "__main__":
    main()
