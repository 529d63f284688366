"""Clients for one Kafka cluster, and what their errors mean."""

import logging
import re
import time
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from confluent_kafka import (
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec

from sre.errors import UserError
from worker.kafka.security import secured, without_secrets

log = logging.getLogger("sre")

REQUEST_SECONDS = 10

# What librdkafka puts around a cause: the connection's name, and its state.
_NOISE = re.compile(r"^\S+/(bootstrap|\d+): | \(after \d+ms in state .*")

_UNHEARD = logging.Logger("librdkafka", logging.CRITICAL + 1)

_COMMON = {
    "allow.auto.create.topics": False,
    "client.id": "sre",
    "reconnect.backoff.max.ms": 1000,
    "socket.nagle.disable": True,
}
_CONSUMER = {
    # These two, and the broker's sweep every 10 s, bound the wait after a worker is killed.
    "session.timeout.ms": 10_000,
    "heartbeat.interval.ms": 1000,
    "fetch.queue.backoff.ms": 10,
    "queued.max.messages.kbytes": 32_768,
    "queued.min.messages": 20_000,  # more only fill the memory, and are cold when they are read
    "topic.metadata.refresh.interval.ms": 30_000,
}
_PRODUCER = {"linger.ms": 20, "partitioner": "murmur2_random"}
_TRANSACTIONAL = {"transaction.timeout.ms": 10_000, "retry.backoff.ms": 10}

# The guarantees rest on these, so -X may not change them.
_READING = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
    "isolation.level": "read_committed",
    "auto.offset.reset": "error",
    "group.protocol": "classic",
    # The only assignor that gives the journal to the owner of input partition 0.
    "partition.assignment.strategy": "range",
}
_WRITING = {"enable.idempotence": True}
_RESERVED = {*_READING, *_WRITING, "group.id", "transactional.id", "delivery.report.only.error"}

_SEE_ACLS = "`sre check` prints the ACLs to grant"
_PERMANENT = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED: _SEE_ACLS,
    KafkaError.GROUP_AUTHORIZATION_FAILED: _SEE_ACLS,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED: _SEE_ACLS,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED: _SEE_ACLS,
    KafkaError.MSG_SIZE_TOO_LARGE: "allow messages of 1 MB on the worker's topics",
    KafkaError.INVALID_SESSION_TIMEOUT: "set -X session.timeout.ms within the broker's limits",
    KafkaError.INVALID_TRANSACTION_TIMEOUT: "lower -X transaction.timeout.ms",
    KafkaError.INCONSISTENT_GROUP_PROTOCOL: "another program uses this group; change --name",
    KafkaError.FENCED_INSTANCE_ID: "give each worker its own group.instance.id",
}
_UNANSWERED = "check --bootstrap-servers and security.protocol, and that the broker is up"


class Retry(Exception):
    """A passing fault: starting again from what is committed gets past it."""


def describe(fault: Exception) -> str:
    """One line on a passing fault. Raises UserError for a fault that waiting cannot mend."""
    error = fault.args[0]
    if not isinstance(error, KafkaError):
        return str(error)
    if error.code() in _PERMANENT:
        raise UserError(f"Kafka refused: {error.str()}; {_PERMANENT[error.code()]}") from fault
    return error.str()


def _fix_for_refusal(error: KafkaError | None) -> str | None:
    """What to do about a failed connection that would fail the same way again."""
    if error is None:
        return None
    if error.code() == KafkaError._AUTHENTICATION:
        return "check sasl.mechanism and its credentials"
    # Under TLS 1.3 a broker refuses our certificate only after the handshake, in an alert.
    if error.code() == KafkaError._SSL or "SSL alert" in error.str():
        return "check ssl.ca.location, the broker's host name and any client certificate"
    return None


class Cluster:
    def __init__(self, bootstrap_servers: str, settings: Mapping[str, str] = {}) -> None:
        """`settings` are librdkafka's, and override our defaults."""
        if reserved := _RESERVED & settings.keys():
            raise UserError(f"-X {min(reserved)} would break the delivery guarantees; leave it out")
        self.settings = {"bootstrap.servers": bootstrap_servers, **secured(settings)}
        self.bootstrap_servers = self.settings["bootstrap.servers"]
        self._last_error: KafkaError | None = None
        self.admin: AdminClient = self._client(AdminClient, {}, {})

    def connect(self) -> None:
        """Wait until a broker answers, or say why none does."""
        started = time.monotonic()
        # Short waits at first, to hear of a refusal at once; longer ones for a slow cluster.
        while not self.answers(0.25 + (time.monotonic() - started) / 2):
            if _fix_for_refusal(self._last_error) or time.monotonic() - started > REQUEST_SECONDS:
                raise UserError(self.diagnosis())

    def answers(self, seconds: float, topic: str | None = None) -> bool:
        try:
            self.admin.list_topics(topic, timeout=seconds)
        except KafkaException:
            return False
        finally:
            self.admin.poll(0)  # delivers errors to `_note`
        self._last_error = None
        return True

    def diagnosis(self) -> str:
        """Why no broker answers, and what to do about it."""
        error = self._last_error
        cause = "no answer" if error is None else _NOISE.sub("", self._text(error))
        fix = _fix_for_refusal(error) or _UNANSWERED
        return f"cannot reach Kafka at {self.bootstrap_servers} ({cause}); {fix}"

    def consumer(self, group: str, **defaults: Any) -> Consumer:
        defaults = {name.replace("_", "."): value for name, value in defaults.items()}
        consumer: Consumer = self._client(
            Consumer, _CONSUMER | defaults, _READING | {"group.id": group}
        )
        return consumer

    def producer(self, transactional_id: str | None = None) -> Producer:
        defaults, fixed = dict(_PRODUCER), dict[str, Any](_WRITING)
        if transactional_id:
            defaults |= _TRANSACTIONAL
            fixed["transactional.id"] = transactional_id
        else:
            fixed["delivery.report.only.error"] = True  # a call for each record is slow
        producer: Producer = self._client(Producer, defaults, fixed)
        return producer

    def partition_count(self, topic: str) -> int:
        """Zero if there is no such topic."""
        found = self.admin.list_topics(topic, timeout=REQUEST_SECONDS).topics[topic]
        absent = KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError.TOPIC_EXCEPTION
        if found.error and found.error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            raise UserError(f"Kafka refused access to topic {topic}; {_SEE_ACLS}")
        if found.error and found.error.code() not in absent:
            raise KafkaException(found.error)
        return len(found.partitions)

    def first_offsets(self, topic: str, partitions: Iterable[int]) -> dict[int, int]:
        return self._offsets(topic, partitions, OffsetSpec.earliest())

    def end_offsets(self, topic: str, partitions: Iterable[int]) -> dict[int, int]:
        """The ends, past any open transaction: committed records can lie behind one."""
        return self._offsets(topic, partitions, OffsetSpec.latest())

    def offsets_at(self, topic: str, partitions: Iterable[int], moment: datetime) -> dict[int, int]:
        """The first record at or after a moment, or else the end."""
        ends = self.end_offsets(topic, partitions)
        found = self._offsets(
            topic, ends, OffsetSpec.for_timestamp(max(0, int(moment.timestamp() * 1000)))
        )
        return {number: found[number] if found[number] >= 0 else ends[number] for number in ends}

    def _offsets(self, topic: str, partitions: Iterable[int], spec: OffsetSpec) -> dict[int, int]:
        requests = {TopicPartition(topic, number): spec for number in partitions}
        answers = self.admin.list_offsets(
            requests,
            isolation_level=IsolationLevel.READ_UNCOMMITTED,
            request_timeout=REQUEST_SECONDS,
        )
        return {asked.partition: answer.result().offset for asked, answer in answers.items()}

    def _client(self, kind: Any, defaults: Mapping[str, Any], fixed: Mapping[str, Any]) -> Any:
        # librdkafka's own log repeats what error_cb hears, many times a second.
        quiet = {} if "debug" in self.settings else {"log_level": 0, "logger": _UNHEARD}
        settings = {**_COMMON, **quiet, **defaults, **self.settings, **fixed}
        try:
            return kind(settings | {"error_cb": self._note})
        except (KafkaException, TypeError, ValueError, AttributeError) as fault:
            # The last three come of giving text for one of the Python client's own settings.
            cause = self._text(fault.args[0]) if isinstance(fault, KafkaException) else "not text"
            raise UserError(
                f"Kafka's client refused a setting ({cause}); check -X, SRE_KAFKA_* and --config"
            ) from None

    def _note(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._last_error = error
        log.debug("Kafka: %s", self._text(error))

    def _text(self, error: KafkaError) -> str:
        return without_secrets(error.str(), self.settings)
