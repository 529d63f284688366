"""The topics that an application needs: creating them, and checking those that exist."""

import logging
import time
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import ConfigResource, ResourceType
from confluent_kafka.cimpl import NewTopic

from sre.errors import UserError
from worker.kafka.cluster import REQUEST_SECONDS, Cluster
from worker.kafka.store import Shelf
from worker.settings import Application

log = logging.getLogger("sre")

# The worker trims these logs itself; the broker must never delete from them.
_KEEP = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
# Trimmed records leave the broker's disk only with their whole segment.
_SMALL_SEGMENTS = {"segment.bytes": str(64 << 20), "segment.ms": str(3_600_000)}
_MAX_REPLICAS = 3


class TopicPlan(NamedTuple):
    name: str
    partitions: int
    config: dict[str, str]

    def arguments(self, replicas: int) -> list[str]:
        """For `kafka-topics.sh --create`."""
        words = ["--topic", self.name, "--partitions", str(self.partitions)]
        words += "--replication-factor", str(replicas)
        for name, value in self.durable_config(replicas).items():
            words += "--config", f"{name}={value}"
        return words

    def durable_config(self, replicas: int) -> dict[str, str]:
        return self.config | ({"min.insync.replicas": "2"} if replicas == _MAX_REPLICAS else {})


def plan_topics(application: Application, input_partitions: int) -> list[TopicPlan]:
    keyless = {"cleanup.policy": "delete"}
    return [
        TopicPlan(application.predictions, input_partitions, keyless),
        TopicPlan(application.metrics, 1, keyless),
        TopicPlan(application.dead_letter, 1, keyless),
        *plan_logs(application),
    ]


def plan_logs(application: Application) -> list[TopicPlan]:
    return [
        TopicPlan(application.journal, 1, _KEEP | _SMALL_SEGMENTS),
        TopicPlan(application.state, len(Shelf), _KEEP | _SMALL_SEGMENTS),
    ]


def require_topic(cluster: Cluster, topic: str, fix: str = "check --topic, or create it") -> int:
    """The number of partitions of a topic that must exist."""
    if partitions := cluster.partition_count(topic):
        return partitions
    raise UserError(f"topic {topic} does not exist on {cluster.bootstrap_servers}; {fix}")


def ensure_topics(cluster: Cluster, plans: list[TopicPlan]) -> None:
    """Create those that are missing, and refuse those that could lose a model."""
    if missing := [plan for plan in plans if not check_topic(cluster, plan)]:
        _create(cluster, missing)


def check_topic(cluster: Cluster, plan: TopicPlan) -> bool:
    """Whether the topic exists. Raises UserError if it could lose a model."""
    partitions = cluster.partition_count(plan.name)
    if partitions and _KEEP.items() <= plan.config.items():
        _check_log(cluster, plan, partitions)
    return partitions > 0


def replica_count(cluster: Cluster, topic: str) -> int:
    """How many replicas a new topic gets."""
    brokers = cluster.admin.list_topics(topic, timeout=REQUEST_SECONDS).brokers
    return min(len(brokers), _MAX_REPLICAS)


def _create(cluster: Cluster, plans: list[TopicPlan]) -> None:
    replicas = replica_count(cluster, plans[0].name)
    requests = [
        NewTopic(p.name, p.partitions, replicas, config=p.durable_config(replicas)) for p in plans
    ]
    for future in cluster.admin.create_topics(requests, request_timeout=REQUEST_SECONDS).values():
        try:
            future.result()
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                wanted = "; ".join(" ".join(plan.arguments(replicas)) for plan in plans)
                raise UserError(
                    f"cannot create topics ({error.args[0].str()}); have them created with "
                    f"kafka-topics --create: {wanted}"
                ) from error
    log.info("created %s", ", ".join(plan.name for plan in plans))
    deadline = time.monotonic() + REQUEST_SECONDS
    for plan in plans:
        while not cluster.partition_count(plan.name) and time.monotonic() < deadline:
            time.sleep(0.02)


def _check_log(cluster: Cluster, plan: TopicPlan, partitions: int) -> None:
    if partitions < plan.partitions:
        raise UserError(
            f"topic {plan.name} needs {plan.partitions} partitions and has {partitions}; add them"
        )
    resource = ConfigResource(ResourceType.TOPIC, plan.name)
    answer = cluster.admin.describe_configs([resource], request_timeout=REQUEST_SECONDS)
    config = answer[resource].result()
    if wrong := [f"{name}={value}" for name, value in _KEEP.items() if config[name].value != value]:
        raise UserError(
            f"Kafka could delete the model from topic {plan.name}; set {', '.join(wrong)} on it"
        )
