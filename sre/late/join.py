"""Joins labels to their events, and says when each example is ready to be learned."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from sre.arrays import Ints
from sre.late.entries import WITHDRAWN, Expiry, Labels, Rules, Waiting
from sre.late.feed import FeedClock
from sre.late.pages import DEAD, TIME, cells_of
from sre.late.store import Slot, WaitingStore
from sre.model import Scored
from sre.table import UNLABELLED, Table

LABEL_OUTCOMES = ("matched", "repeat", "correction", "unmatched")
EVENT_OUTCOMES = ("labelled", "negative", "dropped", "withdrawn", "duplicate")
PAGES_PER_EXPIRY = 3000  # so that a week released at once does not hold up the scoring

Ready = list[tuple[Table, Scored]]


@dataclass
class Tallies:
    """What became of labels and of events, and how late the matched labels were."""

    labels: Counter[str] = field(default_factory=Counter)
    events: Counter[str] = field(default_factory=Counter)
    delays: list[Ints] = field(default_factory=list)


class Join:
    """An event is learned once at most. Which label it gets does not depend on which came first."""

    def __init__(self, store: WaitingStore) -> None:
        self.store = store
        self.tallies = Tallies()

    def take_tallies(self) -> Tallies:
        tallies, self.tallies = self.tallies, Tallies()
        return tallies

    def due(self, feed: FeedClock, events_read_to: int, rules: Rules) -> Expiry | None:
        """The next expiry to apply, if anything has timed out."""
        events_before, labels_before = feed.complete - rules.timeout, events_read_to - rules.timeout
        event, stray = self.store.page_time(0), self.store.oldest_stray_time()
        if event is not None and event < events_before:
            limit = self.store.page_time(PAGES_PER_EXPIRY)
            events_before = min(events_before, events_before if limit is None else limit + 1)
        elif stray is None or stray >= labels_before:
            return None
        return Expiry(events_before, labels_before, rules.as_negatives)

    def apply(self, entry: Waiting | Labels | Expiry, offset: int = 0) -> Ready:
        """`offset` is the entry's place in the journal, or any earlier one."""
        if isinstance(entry, Expiry):
            return self._expire(entry)
        if isinstance(entry, Labels):
            return self._label(entry, offset)
        ready = self._hold(entry, offset)
        if len(inline := entry.table.labelled()):
            keys, times = entry.keys[inline], entry.times[inline]
            own = Labels(
                keys,
                entry.table.labels[inline],
                times,
                np.full(len(keys), DEAD),
                entry.learn_at_once,
            )
            ready += self._label(own, offset)
        return ready

    def _hold(self, events: Waiting, offset: int) -> Ready:
        layout, cells = cells_of(events)
        places, all_new = self.store.claim(events.keys, layout, offset)
        self.store.waiting += len(places)
        taken = {} if all_new else self.store.slots(events.keys)
        strays: dict[int, tuple[int, Slot]] = {}
        since = offset
        for row, key in enumerate(events.keys.tolist() if taken else ()):
            slot = taken[key]
            since = min(since, slot.since)
            if slot.place is None and key not in strays:
                strays[key] = row, slot
            elif slot.place != places[row]:
                cells[row, TIME] = DEAD
                self.tallies.events["duplicate"] += 1
                self.store.waiting -= 1
        self.store.write(places, layout, cells, since)
        if not strays:
            return []

        # Put each event in its stray's place, and offer it that label as if it came now.
        self.store.put(
            (key, Slot(int(places[row]), UNLABELLED, 0, slot.since, None), None)
            for key, (row, slot) in strays.items()
        )
        rows, classes, cutoffs = np.array([(r, s.label, s.cutoff) for r, s in strays.values()]).T
        early = Labels(
            events.keys[rows], classes, events.times[rows], cutoffs, events.learn_at_once
        )
        return self._label(early, offset)

    def _label(self, labels: Labels, offset: int) -> Ready:
        slots, keys = self.store.slots(labels.keys), labels.keys.tolist()
        places = np.array([(slots[key].place or 0) if key in slots else 0 for key in keys])
        held = np.flatnonzero(places)
        rows = self.store.rows(places[held])
        event_times = labels.cutoffs.copy()
        event_times[held] = rows.column(TIME)
        in_time = (event_times >= labels.cutoffs).tolist()

        outcomes = self.tallies.labels
        latest: dict[int, int] = {}  # the label of each id that this entry changes
        matched, strays = [], {}
        for index, (key, label) in enumerate(zip(keys, labels.classes.tolist(), strict=True)):
            slot = slots.get(key)
            known = latest.get(key, slot.label if slot else UNLABELLED)
            if not in_time[index]:
                outcomes["unmatched"] += 1
                continue
            if known != UNLABELLED:
                outcomes["repeat" if known == label else "correction"] += 1
            elif slot:
                matched.append(index)
            if known != label:
                latest[key] = label
                if slot is None or slot.place is None:
                    strays[key] = index
        outcomes["matched"] += len(matched)
        self.tallies.delays.append(np.maximum(labels.times[matched] - event_times[matched], 0))
        self.store.put(
            (
                key,
                Slot(None, latest.pop(key), 0, offset, int(labels.cutoffs[at])),
                int(labels.times[at]),
            )
            for key, at in strays.items()
        )

        changes, ready = defaultdict(list), {}
        for key, label in latest.items():
            learned = slots[key].learned
            if labels.learn_at_once and not learned and label != WITHDRAWN:
                ready[key], learned = label, True
            changes[label, bool(learned)].append(key)
        for (label, learned), changed in changes.items():
            self.store.relabel(changed, label, learned)
        self.store.waiting -= len(ready)
        self.tallies.events["labelled"] += len(ready)
        row_of = dict(zip(labels.keys[held].tolist(), range(len(held)), strict=True))
        chosen = np.fromiter(map(row_of.__getitem__, ready), np.int64, len(ready))
        return list(rows.pick(chosen).examples(np.fromiter(ready.values(), np.int64, len(ready))))

    def _expire(self, expiry: Expiry) -> Ready:
        self.tallies.labels["unmatched"] += self.store.drop_strays_before(expiry.labels_before)
        rows, labels = self.store.take_before(expiry.events_before)
        self.store.waiting -= len(labels)
        timed_out = labels == UNLABELLED
        self.tallies.events.update(
            {
                "labelled": int(np.count_nonzero(labels >= 0)),
                "withdrawn": int(np.count_nonzero(labels == WITHDRAWN)),
                "negative" if expiry.as_negatives else "dropped": int(timed_out.sum()),
            }
        )
        if expiry.as_negatives:
            labels = np.where(timed_out, 0, labels)
        return list(rows.pick(labels >= 0).examples(labels[labels >= 0]))
