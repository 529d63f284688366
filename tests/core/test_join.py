"""The label join against a plain model of it, and the clock that times events out."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sre.late.entries import WITHDRAWN, Expiry, Labels, Rules, Waiting, keys_of
from sre.late.feed import FeedClock
from sre.late.join import Join
from sre.late.store import WaitingStore
from sre.scored import Scored
from sre.table import UNLABELLED, Column, Table

HOUR, DAY = 3_600_000, 86_400_000


def waiting(rows, at_once, width=1):
    """Rows of id, time and inline label. Each event's features and version repeat its id."""
    ids, times, labels = np.array(rows, np.int64).T
    columns = tuple(Column(f"x{number}") for number in range(width))
    table = Table(columns, np.repeat(ids[:, None], width, 1).astype(float), labels.copy())
    published = Scored(np.full((len(ids), 2), 0.5), 0 * ids, ids, ids < 0)
    return Waiting(table, published, keys_of(ids.tolist()), times, at_once)


def labels(rows, at_once):
    """Rows of id, class, time and cutoff."""
    ids, classes, times, cutoffs = np.array(rows, np.int64).T
    return Labels(keys_of(ids.tolist()), classes, times, cutoffs, at_once)


def learned(ready):
    pairs = []
    for table, published in ready:
        assert (table.values == published.versions[:, None]).all()
        pairs += zip(published.versions.tolist(), table.labels.tolist(), strict=True)
    return pairs


class PlainJoin:
    def __init__(self, at_once):
        self.at_once, self.events, self.strays = at_once, {}, {}

    def hold(self, rows):
        new = [(id, time) for id, time, _ in rows if self.events.setdefault(id, {"time": time})]
        early = [(id, *self.strays.pop(id)) for id, _ in new if id in self.strays]
        inline = [(id, label, time, -1) for id, time, label in rows if label != UNLABELLED]
        return self.label(early) + self.label(inline)

    def label(self, rows):
        for id, label, time, cutoff in rows:
            if id not in self.events and self.strays.get(id, [None])[0] != label:
                self.strays[id] = label, time, cutoff
            elif id in self.events and self.events[id]["time"] >= cutoff:
                self.events[id]["label"] = label
        return self.release(id for id, *_ in rows if self.at_once and id in self.events)

    def expire(self, events_before, labels_before):
        self.strays = {id: s for id, s in self.strays.items() if s[1] >= labels_before}
        old = [id for id, event in self.events.items() if event["time"] < events_before]
        for id in old if not self.at_once else ():
            self.events[id].setdefault("label", 0)
        ready = self.release(old)
        self.events = {id: event for id, event in self.events.items() if id not in old}
        return ready

    def release(self, ids):
        ready = []
        for id in ids:
            event = self.events[id]
            if event.get("label", WITHDRAWN) != WITHDRAWN and not event.get("learned"):
                event["learned"] = True
                ready.append((id, event["label"]))
        return ready


ids, times = st.integers(0, 11), st.integers(0, 20)
steps = st.one_of(
    st.tuples(
        st.just("hold"),
        st.lists(st.tuples(ids, times, st.sampled_from([-1, -1, 0, 1])), min_size=1, max_size=6),
        st.sampled_from([1, 150, 600]),
    ),
    st.tuples(
        st.just("label"),
        st.lists(
            st.tuples(ids, st.sampled_from([0, 1, WITHDRAWN]), times, st.integers(0, 6)),
            min_size=1,
            max_size=6,
        ),
    ),
    st.tuples(st.just("expire"), times, times),
)


@settings(max_examples=300)
@given(st.booleans(), st.lists(steps, max_size=14))
def test_the_join_does_what_a_plain_one_does(at_once, script):
    join, plain = Join(WaitingStore()), PlainJoin(at_once)
    for kind, *given_ in [*script, ("expire", 99, 99)]:
        if kind == "hold":
            entry, expected = waiting(given_[0], at_once, given_[1]), plain.hold(given_[0])
        elif kind == "label":
            entry, expected = labels(given_[0], at_once), plain.label(given_[0])
        else:
            entry, expected = Expiry(*given_, not at_once), plain.expire(*given_)
        assert sorted(learned(join.apply(entry))) == sorted(expected)
        assert join.store.waiting == sum(not e.get("learned") for e in plain.events.values())
    assert join.store.oldest_needed() is None
    join.store.close()


def test_outcomes_are_counted_and_timeouts_come_in_event_order():
    join = Join(WaitingStore())
    join.apply(labels([(3, 1, 5, 0), (9, 1, 5, 0)], False))
    join.apply(waiting([(1, 30, -1), (2, 40, -1), (2, 41, -1)], False))
    join.apply(waiting([(3, 10, -1), (4, 20, -1), (5, 50, -1)], False))
    later = [(1, 1, 60, 0), (1, 1, 61, 0), (2, 1, 62, 0), (2, 0, 63, 0), (4, WITHDRAWN, 64, 0)]
    join.apply(labels([*later, (5, 1, 70, 55)], False))
    assert learned(join.apply(Expiry(99, 99, True))) == [(3, 1), (1, 1), (2, 0), (5, 0)]
    assert join.tallies.labels == {"matched": 4, "repeat": 1, "correction": 1, "unmatched": 2}
    assert join.tallies.events == {"labelled": 3, "negative": 1, "withdrawn": 1, "duplicate": 1}
    assert np.concatenate(join.tallies.delays).tolist() == [0, 30, 22, 44]
    join.store.close()


def test_the_store_keeps_only_what_was_saved_and_only_for_its_owner(tmp_path):
    def reopened(owner):
        store = WaitingStore(tmp_path / "waiting", owner)
        store.close()
        return store.offset, store.waiting

    join = Join(WaitingStore(tmp_path / "waiting", "first"))
    join.apply(labels([(1, 1, 5, 0)], False), offset=3)
    join.apply(waiting([(1, 10, -1)], False), offset=7)
    assert join.store.oldest_needed() == 3  # a rebuild needs the early label too
    join.store.save(8)
    join.apply(waiting([(2, 10, -1)], False), offset=8)
    join.store.close()
    assert (reopened("first"), reopened("second")) == ((8, 1), (None, 0))


def test_an_id_is_the_same_however_it_is_spelled():
    assert len(set(keys_of([17, 17.0, "17", b"17"]).tolist())) == 1
    assert keys_of([17, "a"]).tolist() == keys_of([17.0, b"a"]).tolist()
    assert len(set(keys_of([17, "017", 17.5, "a", "A"]).tolist())) == 5


@given(st.lists(st.integers(1, 10_000), min_size=1, max_size=30), st.integers(0, 30))
def test_the_feed_clock_ignores_batching_and_stays_behind_the_labels(gaps, cut):
    times = np.cumsum(gaps)
    whole, parts = FeedClock(), FeedClock()
    completes = whole.advance(times, DAY)
    assert completes.tolist() == [
        c for part in np.split(times, [cut]) for c in parts.advance(part, DAY)
    ]
    assert whole == parts
    assert (completes < times).all()


def test_what_a_feed_owes_after_an_outage_is_still_in_time():
    feed, rules = FeedClock(), Rules(timeout=2 * DAY, as_negatives=True)
    before = HOUR * np.arange(1, 241)
    feed.advance(before, rules.timeout)
    assert feed.complete == before[-2]
    assert not feed.is_silent(before[-1] + 2 * HOUR)
    assert feed.is_silent(before[-1] + 6 * HOUR)

    owed = before[-1] + 7 * DAY + HOUR * np.arange(24)
    assert rules.labels(feed, owed, owed, owed).cutoffs.max() <= before[-1] - rules.timeout
    feed.advance(owed[-1] + HOUR * np.arange(1, 49), rules.timeout)
    assert feed.complete > owed[-1]


def test_a_daily_batch_of_labels_winds_the_clock_and_is_not_silence():
    feed = FeedClock()
    for day in range(1, 11):
        feed.advance(day * DAY + np.arange(1000), 7 * DAY)
    assert feed.complete >= 8 * DAY
    assert not feed.is_silent(11 * DAY)


def test_a_rebuild_does_not_take_a_duplicate_for_a_new_event():
    journal = [
        waiting([(1, 10, 1)], False),
        waiting([(2, 20, -1)], False),
        waiting([(1, 30, -1)], False),
        Expiry(15, 0, True),
    ]
    live, rebuilt = Join(WaitingStore()), Join(WaitingStore())
    for offset, entry in enumerate(journal):
        live.apply(entry, offset)
    for offset in range(live.store.oldest_needed(), len(journal)):
        rebuilt.apply(journal[offset], offset)
    for join in live, rebuilt:
        assert learned(join.apply(Expiry(99, 99, True))) == [(2, 0)]
        join.store.close()
