import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from worker.core.pacing import BACKLOG_RECORDS, PATIENCE_SECONDS, Pacer
from worker.core.sequencer import Lane, Run, take_in_order

NOW = 10**12
YEAR_2099 = 4 * 10**12


def fill(lane, stamps, caught_up):
    offsets = list(range(lane.fetched_to, lane.fetched_to + len(stamps)))
    lane.add(Run([None] * len(stamps), [b"v"] * len(stamps), offsets, np.array(stamps)))
    lane.caught_up = caught_up


def drain(lanes, not_after=None):
    taken = []
    while (batch := take_in_order([lanes], 1, NOW, not_after)[0]).keys:
        taken += zip(batch.timestamps, batch.partitions, batch.offsets, strict=True)
    return taken


@given(
    st.lists(st.lists(st.integers(1, 999), max_size=300).map(sorted), min_size=1, max_size=4),
    st.data(),
)
def test_however_runs_are_fetched_records_come_out_in_time_order(partitions, data):
    lanes = [Lane(number, 0, caught_up=not stamps) for number, stamps in enumerate(partitions)]
    taken = []
    while unfinished := [lane for lane in lanes if not lane.caught_up]:
        lane = data.draw(st.sampled_from(unfinished))
        rest, count = partitions[lane.partition][lane.fetched_to :], data.draw(st.integers(1, 200))
        fill(lane, rest[:count], caught_up=count >= len(rest))
        taken += drain(lanes)
    assert [time for time, *_ in taken] == sorted(
        stamp for stamps in partitions for stamp in stamps
    )
    for lane, stamps in zip(lanes, partitions, strict=True):
        assert [o for _, number, o in taken if number == lane.partition] == list(range(len(stamps)))
        assert lane.position == len(stamps)


def test_an_idle_partition_holds_nobody_back_but_an_unread_one_does():
    busy, other = Lane(0, 0, False), Lane(1, 0, caught_up=False)
    fill(busy, [5, 6, 7], caught_up=True)
    assert drain([busy, other]) == []
    other.caught_up = True
    assert len(drain([busy, other], not_after=6)) == 2
    assert len(drain([busy, other])) == 1


def test_wrong_stamps_move_no_clock():
    lane = Lane(0, 0, False)
    fill(lane, [YEAR_2099, 10, 11, 9000, 12, -1, 13, YEAR_2099, YEAR_2099, 14, 15], caught_up=True)
    assert [time for time, *_ in drain([lane])] == [10, 10, 11, 12, 12, 12, 13, 13, 14, 14, 15]
    times = []
    for stamp in YEAR_2099, 16, 9000, 17:  # one at a time, as on a quiet topic
        fill(lane, [stamp], caught_up=True)
        times += [time for time, *_ in drain([lane])]
        assert lane.time <= 17
    assert times == [15, 16, 9000, 17]


def test_a_stray_old_stamp_does_not_age_the_first_records_after_a_restart():
    for stamps in [500, 1, 502], [1, 501, 502]:
        lane = Lane(0, 0, False, known_time=499)
        fill(lane, stamps, caught_up=True)
        assert min(drain([lane]))[0] >= 499


def test_only_a_backlog_that_shrinks_is_held_to_the_model():
    pacer, lag = Pacer(window=100), 10 * BACKLOG_RECORDS
    assert pacer.room(horizon=0, lag=lag, now=0) == 100
    pacer.note(time=5, examples=60)
    pacer.note(time=9, examples=40)
    assert pacer.room(horizon=4, lag=lag - 100, now=1) == 0
    assert pacer.room(horizon=5, lag=lag - 100, now=PATIENCE_SECONDS + 1) == 60
    assert pacer.room(horizon=5, lag=lag, now=2 * PATIENCE_SECONDS + 2) is None
    assert Pacer(100).room(horizon=0, lag=BACKLOG_RECORDS - 1, now=0) is None
