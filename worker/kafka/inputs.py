"""The input partitions that a worker reads, and how far it has read them."""

import time
from itertools import filterfalse, groupby, islice
from operator import itemgetter
from typing import Any

import numpy as np
from confluent_kafka import Message, TopicPartition

from worker.core.decoding import Events
from worker.core.journal import Place
from worker.core.sequencer import Lane, Run, take_in_order
from worker.kafka.cluster import Retry
from worker.kafka.member import Member
from worker.kafka.store import is_end, offset_of

BATCH_MESSAGES = 4000
BATCH_WAIT_SECONDS = 0.01
IDLE_WAIT_SECONDS = 0.025
BUFFER_BYTES = 24 << 20  # past its share of this, a partition is paused
MIN_LANE_BYTES = 512 << 10
STALL_SECONDS = 5.0  # how long the others wait for a partition that sends nothing

_BYTES_PER_MESSAGE = 150  # beside its value


class Inputs:
    def __init__(
        self,
        member: Member,
        topics: dict[str, int],
        starts: dict[Place, int],
        ends: dict[Place, int],
    ) -> None:
        """`topics` gives each one's last known time, for a record that has none."""
        self._member, self._consumer = member, member.consumer
        self._ends = dict(ends)
        self._lanes = {
            p: Lane(p[1], start, start >= ends[p], topics[p[0]]) for p, start in starts.items()
        }
        self._by_topic = [[lane for p, lane in self._lanes.items() if p[0] == t] for t in topics]
        self._lane_bytes = max(MIN_LANE_BYTES, BUFFER_BYTES // max(1, len(starts)))
        self._paused: set[Place] = set()
        self._hungry, self._idle = True, False
        self._progressed = self._fetched = time.monotonic()
        self.stalled: set[Place] = set()
        member.consumer.assign([TopicPartition(*place, start) for place, start in starts.items()])

    def close(self) -> None:
        """A pause would outlast the assignment."""
        self._consumer.resume([TopicPartition(*place) for place in self._paused])

    @property
    def lag(self) -> int:
        return sum(self.lags().values())

    def positions(self) -> dict[Place, int]:
        return {place: lane.position for place, lane in self._lanes.items()}

    def clock(self, topic: str) -> tuple[int, bool]:
        """The time up to which a topic's records have been taken, and whether more are waiting."""
        lanes = [lane for place, lane in self._lanes.items() if place[0] == topic]
        behind = bool(self.stalled) or any(len(lane) or not lane.caught_up for lane in lanes)
        return max((lane.time for lane in lanes), default=0), behind

    def lags(self) -> dict[Place, int]:
        """Records not taken yet, as of the last fetch."""
        return {
            place: len(lane)
            + (0 if lane.caught_up else max(1, self._ends[place] - lane.fetched_to))
            for place, lane in self._lanes.items()
        }

    def take(self, count: int, not_after: int | None = None) -> list[Events]:
        """The next records in the order of time, as a batch for each topic."""
        messages = self._fetch()
        self._store(messages)
        batches = take_in_order(self._by_topic, count, int(time.time() * 1000), not_after)
        awaited = {p for p, lane in self._lanes.items() if not lane.caught_up and len(lane) <= 1}
        self._hungry = bool(awaited) or not any(map(len, self._lanes.values()))
        self._idle = self._hungry and not messages
        if any(batch.values for batch in batches) or not awaited:
            self._progressed = time.monotonic()
        elif time.monotonic() - self._progressed > STALL_SECONDS:
            self.stalled |= awaited
            for place in awaited:
                self._lanes[place].caught_up = True
        self._limit_buffers()
        return batches

    def _fetch(self) -> list[Message]:
        """A call for many waits out its time, but a call for one returns with the first."""
        if self._idle:
            count, seconds = 1, IDLE_WAIT_SECONDS
        elif not self._hungry:
            count, seconds = 1, 0  # a call is still due: it is how the worker hears of a rebalance
        elif time.monotonic() - self._fetched > 2 * BATCH_WAIT_SECONDS:
            count, seconds = BATCH_MESSAGES, 0  # they gathered while it learned, and are late
        else:
            count, seconds = BATCH_MESSAGES, BATCH_WAIT_SECONDS
        messages = self._member.consume(count, seconds)
        self._fetched = time.monotonic()
        return messages

    def _store(self, messages: list[Message]) -> None:
        signals = list(filter(Message.error, messages))
        if signals:
            messages = list(filterfalse(Message.error, messages))
        runs = [messages] if messages else []
        # Most batches are from one partition, which is cheaper to see than to group by.
        if len(self._lanes) > 1 and (
            len(set(map(Message.partition, messages))) > 1
            or len(set(map(Message.topic, messages))) > 1
        ):
            places = zip(
                map(Message.topic, messages), map(Message.partition, messages), strict=True
            )
            remaining = iter(messages)
            runs = [list(islice(remaining, len(list(run)))) for _, run in groupby(places)]
        for run in runs:
            self._store_run(self._heard_from(run[0]), run)
        for end in filter(is_end, signals):
            # Transaction markers take offsets too, and only this event steps over the last one.
            lane = self._lanes[self._heard_from(end)]
            if offset_of(end) >= lane.fetched_to:
                lane.fetched_to, lane.caught_up = offset_of(end), True

    def _heard_from(self, message: Message) -> Place:
        place = message.topic() or "", message.partition() or 0
        self.stalled.discard(place)
        return place

    def _store_run(self, place: Place, messages: list[Message]) -> None:
        lane, count = self._lanes[place], len(messages)
        values: list[Any] = list(map(Message.value, messages))
        offsets: list[Any] = list(map(Message.offset, messages))
        stamps = np.fromiter(map(itemgetter(1), map(Message.timestamp, messages)), np.int64, count)
        if offsets[0] < lane.fetched_to:
            raise Retry(f"partition {place[1]} of {place[0]} went back to offset {offsets[0]}")
        lane.add(Run(list(map(Message.key, messages)), values, offsets, stamps))
        end = self._ends[place] = self._consumer.get_watermark_offsets(
            TopicPartition(*place), cached=True
        )[1]
        lane.caught_up = lane.fetched_to >= end

    def _limit_buffers(self) -> None:
        for place, lane in self._lanes.items():
            size = lane.bytes + _BYTES_PER_MESSAGE * len(lane) if len(lane) > 1 else 0
            if place in self._paused and size < self._lane_bytes // 2:
                self._paused.remove(place)
                self._consumer.resume([TopicPartition(*place)])
            elif place not in self._paused and size > self._lane_bytes:
                self._paused.add(place)
                self._consumer.pause([TopicPartition(*place)])
