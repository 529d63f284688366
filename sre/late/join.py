"""Joins labels to their events, and says when each example is ready to be learned."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from sre.arrays import Ints
from sre.late.entries import WITHDRAWN, Expiry, Labels, Rules, Waiting
from sre.late.feed import FeedClock
from sre.late.pages import DUPLICATE, TIME, VERSION, cells_of
from sre.late.store import NOWHERE, Slots, WaitingStore
from sre.scored import Scored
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
            never_late = np.full(len(inline), np.iinfo(np.int64).min)
            ready += self._label(
                _own(entry, inline, entry.table.labels[inline], never_late), offset
            )
        return ready

    def _hold(self, events: Waiting, offset: int) -> Ready:
        layout, cells = cells_of(events)
        places, all_new = self.store.claim(events.keys, layout, offset)
        self.store.waiting += len(places)
        if all_new:
            self.store.write(places, layout, cells, offset)
            return []

        slots = self.store.slots(events.keys)
        since, cutoffs = self.store.origins(events.keys)
        firsts = np.sort(np.unique(events.keys, return_index=True)[1])
        early = firsts[slots.places[firsts] == NOWHERE]
        duplicates = slots.places != places
        duplicates[early] = False
        # They stay until their own time is up, or a rebuild would take them for new events.
        cells[duplicates, VERSION] = DUPLICATE
        self.tallies.events["duplicate"] += int(duplicates.sum())
        self.store.waiting -= int(duplicates.sum())
        self.store.write(places, layout, cells, min(offset, int(since.min())))

        # Each event takes its stray's slot, and is offered that label as if it came now.
        self.store.replace_strays(events.keys[early], places[early])
        return self._label(_own(events, early, slots.labels[early], cutoffs[early]), offset)

    def _label(self, labels: Labels, offset: int) -> Ready:
        slots = self.store.slots(labels.keys)
        held = slots.places != NOWHERE
        rows = self.store.rows(slots.places[held])
        event_times = labels.cutoffs.copy()
        event_times[held] = rows.column(TIME)
        changes = self._changes(labels, slots, event_times)

        strays, changes = changes[~held[changes]], changes[held[changes]]
        self.store.put_strays(labels, strays, offset)

        classes, learned = labels.classes[changes], slots.learned[changes]
        ready = ~learned & (classes != WITHDRAWN) & labels.learn_at_once
        self.store.relabel(labels.keys[changes], classes, learned | ready)
        self.store.waiting -= int(ready.sum())
        self.tallies.events["labelled"] += int(ready.sum())
        return list(rows.pick(held.cumsum()[changes[ready]] - 1).examples(classes[ready]))

    def _changes(self, labels: Labels, slots: Slots, event_times: Ints) -> Ints:
        """Count the labels' outcomes, and return the last one that changes each id's class."""
        in_time = np.flatnonzero(event_times >= labels.cutoffs)
        by_id = in_time[labels.keys[in_time].argsort(kind="stable")]
        keys, classes, known = labels.keys[by_id], labels.classes[by_id], slots.labels[by_id]
        same_id = np.flatnonzero(keys[1:] == keys[:-1])
        known[same_id + 1] = classes[same_id]

        first, changed = known == UNLABELLED, known != classes
        matched = np.sort(by_id[first & (slots.places[by_id] != NOWHERE)])
        self.tallies.labels.update(
            matched=len(matched),
            repeat=int((~changed).sum()),
            correction=int((changed & ~first).sum()),
            unmatched=len(labels.keys) - len(in_time),
        )
        self.tallies.delays.append(np.maximum(labels.times[matched] - event_times[matched], 0))
        last = np.unique(keys[changed][::-1], return_index=True)[1]
        return np.sort(by_id[changed][::-1][last])

    def _expire(self, expiry: Expiry) -> Ready:
        self.tallies.labels["unmatched"] += self.store.drop_strays_before(expiry.labels_before)
        rows, labels = self.store.take_before(expiry.events_before, not expiry.as_negatives)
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


def _own(events: Waiting, rows: Ints, classes: Ints, cutoffs: Ints) -> Labels:
    """Labels that some of these events have as they arrive."""
    return Labels(events.keys[rows], classes, events.times[rows], cutoffs, events.learn_at_once)
