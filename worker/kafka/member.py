"""A worker's place in its consumer group."""

from typing import Any, NamedTuple

from confluent_kafka import Consumer, Message, TopicPartition

from worker.core.journal import Place
from worker.kafka.cluster import Cluster

# How soon a partition is known to have caught up, which the others may be waiting to hear.
FETCH_WAIT_MS = 25


class Rebalanced(Exception):
    """The assignment has ended, and another may have begun."""


class Assignment(NamedTuple):
    places: set[Place]
    # Taken with the assignment: an expelled consumer reports no generation, which a broker accepts.
    generation: Any


class Member:
    """Its callbacks only take notes. If one raises, librdkafka loses the next message."""

    def __init__(self, cluster: Cluster, group: str, topics: list[str]) -> None:
        self.consumer = cluster.consumer(group, fetch_wait_max_ms=FETCH_WAIT_MS)
        self.assignment: Assignment | None = None
        self._rebalanced = False
        self.consumer.subscribe(topics, on_assign=self._on_assign, on_revoke=self._on_revoke)

    def close(self) -> None:
        self.consumer.close()

    def consume(self, count: int, seconds: float) -> list[Message]:
        """Messages of the present assignment only."""
        messages = self.consumer.consume(count, seconds)
        if self._rebalanced:
            self._rebalanced = False
            raise Rebalanced
        return messages

    def _on_assign(self, consumer: Consumer, assigned: list[TopicPartition]) -> None:
        places = {(place.topic, place.partition) for place in assigned}
        self.assignment = Assignment(places, consumer.consumer_group_metadata())
        self._rebalanced = True
        consumer.assign([])  # fetching starts once the state says from where

    def _on_revoke(self, consumer: Consumer, revoked: list[TopicPartition]) -> None:
        self.assignment, self._rebalanced = None, True
