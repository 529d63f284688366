"""The model survives in Kafka, and moves between files and applications."""

import stat
import struct
from contextlib import closing

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient

from sre import SREClassifier
from sre.snapshot import FORMAT_VERSION
from tests.app import App, backtest_scores, stream_events
from tests.processes import sre, wait_until
from worker.kafka.cluster import Cluster
from worker.kafka.store import PART_BYTES, Shelf, Store
from worker.kafka.transaction import Writer
from worker.settings import Application

EVENTS = stream_events(6000)


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "sea.sre"
    sre("evaluate", "sea_s", "--rows", 4000, "--seed", 5, "--save", path)
    return path


def store_of(app):
    return closing(Store(Cluster(app.broker.address), Application(app.name)))


def empty(app, topic, partition=0):
    admin = AdminClient(app.client)
    (deletion,) = admin.delete_records([TopicPartition(topic, partition, -1)]).values()
    deletion.result()


def test_restarts_change_nothing_and_the_state_stays_bounded(broker, app):
    for rows in slice(350), slice(350, 1850), slice(1850, 4000), slice(4000, None):
        app.send(EVENTS[rows])
        app.run()
    assert app.scores() == backtest_scores(6000)

    undisturbed = App(broker, app.topic, partitions=0, name=f"{app.topic}-undisturbed")
    undisturbed.run()
    assert app.metrics() == undisturbed.metrics()
    with store_of(app) as store:
        assert len(list(store.snapshots(Shelf.CURRENT))) == 2
        assert store.bounds(f"{app.name}.examples")[0] > 0


def test_a_snapshot_may_be_larger_than_a_message(app):
    events = stream_events(6000, "hyper")
    for rows in slice(3400), slice(3400, None):
        app.send(events[rows])
        app.run("--chunk-size", 5000)
    assert app.scores() == backtest_scores(6000, "hyper", chunk_size=5000)
    with store_of(app) as store:
        assert max(len(stored.data) for stored in store.snapshots(Shelf.CURRENT)) > 1 << 20


def test_offsets_that_have_expired_are_found_in_the_state(app):
    app.send(EVENTS[:1500])
    app.run()
    admin = AdminClient(app.client)
    admin.delete_consumer_groups([app.name])[app.name].result()
    app.send(EVENTS[1500:])
    app.run()
    assert app.scores() == backtest_scores(6000)


def garbage_state(app):
    app.send([b"garbage"], f"{app.name}.state", partition=Shelf.CURRENT)


def newer_state(app):
    app.send(
        [struct.pack("<4sHI", b"SREs", FORMAT_VERSION + 1, 0)], f"{app.name}.state", partition=0
    )


def missing_state(app):
    empty(app, f"{app.name}.state", Shelf.CURRENT)


def garbage_journal(app):
    app.send([b"garbage"], f"{app.name}.examples")


def missing_journal(app):
    garbage_journal(app)
    empty(app, f"{app.name}.examples")


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (garbage_state, "not in sre-stream's format"),
        (newer_state, "upgrade sre-stream"),
        (missing_state, "it is missing"),
        (garbage_journal, ".examples"),
        (missing_journal, "are gone from"),
    ],
)
def test_harmed_state_stops_the_worker_until_a_model_is_imported(app, harm, cause):
    app.send(EVENTS[:3000])
    app.run()
    version = app.predictions()[-1]["model_version"]
    harm(app)
    app.send(EVENTS[3000:4000])
    message = app.run(status=1).splitlines()[-1]
    assert cause in message
    assert "sre model import" in message
    assert app.committed() == 3000

    app.model("import", "--version", version, "--replace")
    app.run()
    predictions = app.predictions()
    assert [p["id"] for p in predictions] == list(range(4000))
    assert (predictions[3000]["model_version"], predictions[3000]["warming_up"]) == (
        version + 1,
        False,
    )
    assert [m["chunk"] for m in app.metrics()] == [1, 2, 3, 4]


def test_a_warm_start_needs_a_starting_point_and_matching_fields(app, model_file):
    app.send([{"id": e["id"], "x1": e["x1"], "y2": e["x2"], "x3": e["x3"]} for e in EVENTS[:200]])
    app.model("import", model_file)
    assert "--replace" in app.model("import", model_file, status=1).stderr
    assert "--start-from" in app.run(status=1)
    assert "(x2)" in app.run("--start-from", "earliest", status=1)
    assert app.committed() is None

    app.run("--start-from", "latest")
    app.send(EVENTS[:1500])
    app.run("--no-learn")
    expected = SREClassifier.load(model_file).predict_proba(EVENTS[:1500])[:, 1]
    assert app.scores() == expected.tolist()
    assert app.metrics() == []


def test_a_running_worker_goes_back_under_a_new_version(app, tmp_path):
    app.send(EVENTS[:2000])
    app.run()
    earlier = app.models()[-1]["version"]
    app.model("export", path := tmp_path / "earlier.sre")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    app.send(EVENTS[2000:5000])
    with app.start() as worker:
        wait_until(lambda: app.committed() == 5000)
        latest = app.inspect()["version"]
        assert "--replace" in app.model("import", "--version", earlier, status=1).stderr
        app.model("import", "--version", earlier, "--replace")
        worker.wait_for(f"as version {latest + 1}")
        app.send(EVENTS[5000:5050])
        wait_until(lambda: app.committed() == 5050)
    after = app.predictions()[5000:]
    assert {p["model_version"] for p in after} == {latest + 1}
    expected = SREClassifier.load(path).predict_proba(EVENTS[5000:5050])[:, 1]
    assert [p["score"] for p in after] == expected.tolist()
    listed = [(model["state"], model["version"]) for model in app.models()]
    assert {("history", earlier), ("history", latest), ("current", latest + 1)} <= set(listed)


def test_changed_settings_apply_or_are_named(app):
    app.send(EVENTS[:1200])
    app.run("--preset", "paper")
    app.send(EVENTS[1200:3000])
    log = app.run("--chunk-size", 500, "--preset", "default")
    assert "--chunk-size changes from 1000 to 500" in log
    assert "--preset cannot change" in log
    assert [m["rows"] for m in app.metrics()] == [1000, 1000, 500, 500]
    assert app.inspect()["settings"].items() >= {"chunk_size": 500, "preset": "paper"}.items()

    assert "--positive cannot change" in app.run("--positive", "0", status=1)
    assert "(x1)" in app.run("--drop", "x1", status=1)


def test_a_dropped_field_is_stored_nowhere(app, tmp_path):
    secret = 123456.789
    planted = {"card": {"number": secret, "holder": "planted-name"}}
    app.send([*(e | planted for e in EVENTS[:1500]), {"label": "maybe"} | planted])
    log = app.run("--drop", "card,contry")
    assert "no field 'contry'" in log
    assert "no field 'card'" not in log
    app.model("export", path := tmp_path / "model.sre")

    topics = "predictions", "metrics", "dead-letter", "examples", "state"
    stored = b"".join(m.value() for topic in topics for m in app.messages(topic))
    stored += path.read_bytes() + log.encode()
    assert struct.pack("<d", EVENTS[1400]["x1"]) in stored
    traces = (
        struct.pack("<d", secret),
        struct.pack(">d", secret),
        b"123456.7",
        b"planted",
        b"holder",
    )
    assert [trace for trace in traces if trace in stored] == []
    assert str(EVENTS[1400]["x1"])[:8] not in sre("model", "inspect", path).stdout


def test_an_import_keeps_out_what_the_application_excludes(app, model_file):
    app.send([event | {"secret": "a"} for event in EVENTS[:50]])
    app.run("--features", "x1,x2,x3")
    app.model("import", model_file, "--replace")
    app.send([event | {"secret": "a"} for event in EVENTS[50:1500]])
    app.run()
    model = app.inspect()
    assert (model["numbers"], model["categories"]) == (["x1", "x2", "x3"], [])


def test_a_snapshot_that_is_being_written_is_not_taken_for_a_damaged_one(app, monkeypatch):
    app.run()
    data = bytes(3 * PART_BYTES)
    with store_of(app) as store, closing(Writer(store.cluster, app.name)) as writer:
        writer.begin()
        writer.send_snapshot(f"{app.name}.state", Shelf.IMPORTS, data)
        writer.commit()
        bounds = iter([(0, 2), store.bounds(f"{app.name}.state", Shelf.IMPORTS)])
        monkeypatch.setattr(store, "bounds", lambda *_: next(bounds))
        assert store.latest(Shelf.IMPORTS).data == data
