"""The worker's core, which needs no broker."""

import json
import tracemalloc

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from producers.formats import JSON, MSGPACK
from sre.errors import UserError
from sre.model import Model
from sre.snapshot import pack
from tests.app import stream_events
from tests.core.strategies import keys, values
from worker.core.decoding import MAX_RECORD_BYTES, Events
from worker.core.engine import Engine, Role
from worker.core.journal import Clock, Progress, unpack_entry
from worker.core.trainer import WINDOW_POSITIVES, Ledger, Trainer
from worker.settings import Application, WorkerSettings

encode = msgspec.msgpack.encode
GOOD = encode({"id": "good", "a": 1.5, "label": 0})


def new_trainer(**options):
    return Trainer(Model.from_options(options), Ledger("events"))


def new_engine(format=MSGPACK, role=Role.ALONE, **options):
    return Engine(
        WorkerSettings("events", Application("app"), format), new_trainer(**options), role
    )


def process(engine, batch):
    count = len(batch)
    engine.process(Events([None] * count, batch, [0] * count, list(range(count)), [0] * count))


def run(engine, batch):
    process(engine, batch)
    engine.outbox.positions["events", 0] = len(batch)
    return engine.take_outbox()


@settings(max_examples=200)
@given(
    st.sampled_from([MSGPACK, JSON]),
    st.lists(
        st.binary(max_size=30) | values.map(encode) | st.dictionaries(keys, values), max_size=12
    ),
)
def test_anything_gets_a_prediction_or_a_dead_letter_whatever_the_batch(format, records):
    batch = [format.encode(r) if isinstance(r, dict) else r for r in [{"a": 1}, *records]]
    together = run(new_engine(format, chunk_size=3), batch)
    predictions = [format.decode(value) for value in together.predictions]
    answers = predictions + [json.loads(letter) for letter in together.dead_letters]
    assert sorted(answer["offset"] for answer in answers) == list(range(len(batch)))
    assert all(0 <= prediction["score"] <= 1 for prediction in predictions)

    engine = new_engine(format, chunk_size=3)
    singly = [format.decode(p) for value in batch for p in run(engine, [value]).predictions]
    assert [p["score"] for p in singly] == [p["score"] for p in predictions]


EXCESSES = {
    "size": (encode({"a": "x" * MAX_RECORD_BYTES}), "over_limit"),
    "fields": (encode({f"f{n}": n for n in range(10_001)}), "over_limit"),
    "list": (encode({"a": [0] * 100_000}), "over_limit"),
    "names": (encode({"k" * 100_000: [0] * 5000}), "over_limit"),
    "nesting": (b"\x81\xa1a" * 40 + b"\x01", "over_limit"),
    "extreme nesting": (b"\x81\xa1a" * 300_000 + b"\x01", "over_limit"),
    "id": (encode({"id": "x" * 100_000}), "over_limit"),
    "false list length": (b"\x81\xa1a\xdd\x0f\xff\xff\xff", "undecodable"),
    "false map length": (b"\x81\xa1a\xdf\x0f\xff\xff\xff", "undecodable"),
    "false text length": (b"\x81\xa1a\xdb\x0f\xff\xff\xff", "undecodable"),
}


@pytest.mark.parametrize("name", EXCESSES)
def test_past_a_limit_a_record_is_refused_in_little_memory(name):
    engine, (value, kind) = new_engine(), EXCESSES[name]
    tracemalloc.start()
    outbox = run(engine, [GOOD, value, GOOD])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(outbox.predictions), outbox.refusals) == (2, {kind: 1})
    assert peak < 20 << 20


def test_the_widest_records_still_fit_the_journal():
    batch = [
        encode({f"field-{row % 3}-{n:010}": n for n in range(9999)} | {"label": 0})
        for row in range(12)
    ]
    outbox = run(new_engine(), batch)
    assert len(outbox.predictions) == 12
    assert max(map(len, outbox.journal)) < 900_000


def test_the_journal_rebuilds_the_trainer_and_repeats_no_metrics():
    events = [encode(event) for event in stream_events(2600)]
    engine, replica = new_engine(), new_trainer()
    replica.ledger.identity = engine.trainer.ledger.identity
    for rows in slice(1), slice(1, 1500), slice(1500, None):
        for entry in run(engine, events[rows]).journal:
            replica.apply(unpack_entry(entry))
    assert not replica.has_reports
    assert replica.windower.chunk_so_far().report(
        ()
    ) == engine.trainer.windower.chunk_so_far().report(())
    assert pack(replica.model.state()) == pack(engine.trainer.model.state())
    assert replica.ledger == engine.trainer.ledger


def test_the_rolling_window_is_longer_when_positives_are_rarer():
    def window(every):
        engine = new_engine(chunk_size=100)
        run(
            engine, [encode({"a": row % every, "label": row % every == 0}) for row in range(12_000)]
        )
        return engine.trainer.window

    assert len(window(2)) == 10
    assert sum(chunk.positives for chunk in window(50)) == WINDOW_POSITIVES


def test_a_new_application_holds_back_until_a_record_is_usable():
    engine = new_engine()
    process(engine, [b"\xc1"] * 99)
    assert engine.doubt
    process(engine, [GOOD] + [b"\xc1"] * 200)
    assert not engine.doubt

    engine = new_engine()
    process(engine, [encode({"label": "fraud"})] * 60)
    with pytest.raises(UserError, match=r"first 100 records all failed.*--positive"):
        process(engine, [encode({"label": "fraud"})] * 40 + [GOOD])


def test_only_its_new_owner_can_say_that_a_partition_has_caught_up():
    trainer = new_trainer()
    trainer.await_partitions([1], journal_end=5)
    caught_up = Progress({}, 0, 0, Clock(partitions=(1,), time=900), None)
    trainer.read(caught_up, offset=4)
    assert trainer.horizon == 0
    trainer.read(caught_up, offset=5)
    assert trainer.horizon == 900
