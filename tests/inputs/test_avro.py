"""Avro, against a stand-in for the Schema Registry's HTTP interface."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient, topic_subject_name_strategy
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import SerializationContext

from producers.avro import Registry
from producers.formats import Unavailable, likely_format
from sre.errors import UserError
from tests.app import backtest_scores, stream_events
from tests.inputs.helpers import serving
from tests.processes import sre, wait_until
from tests.registry import fake_registry, record_of


@pytest.fixture
def registry():
    with fake_registry() as fake:
        yield fake


def test_logical_types_and_references(registry):
    card = record_of(
        "Card",
        at={"type": "long", "logicalType": "timestamp-millis"},
        limit={"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2},
    )
    registry.add(card)
    references = [{"name": "Card", "subject": "s", "version": 1}]
    encode = registry.add(record_of(card=["null", "Card"]), references=references)
    record = {"card": {"at": datetime(2024, 1, 6, tzinfo=UTC), "limit": Decimal("1.50")}}
    value = encode(record, record_of(card=["null", card]))
    assert Registry(registry.url).decode(value) == record
    assert likely_format(value) == "avro"


def test_unreadable_records_are_refused_and_asked_about_once(registry):
    good = registry.add(record_of(a="double"))({"a": 1.5})
    registry.add({}, schemaType="PROTOBUF")
    registry.add({"type": "nonsense"})
    decode = Registry(registry.url).decode
    causes = {
        b'{"a": 1.5}': "not Avro",
        good[:-1]: "does not match",
        good + b"x": "longer",
        b"\0\0\0\0\2x": "PROTOBUF",
        b"\0\0\0\0\3x": "not valid Avro",
        b"\0\0\0\0\4x": "not in the Schema Registry",
    }
    for value in [*causes] * 2:
        with pytest.raises(UserError, match=causes[value]):
            decode(value)
    assert registry.requests == 4


@pytest.mark.parametrize("status", [401, 403, 404, 429, 500, 503])
def test_a_registry_that_will_not_answer_is_not_the_records_fault(registry, status):
    value = registry.add(record_of(a="double"))({"a": 1.5})
    decode = Registry(registry.url).decode
    registry.status = status
    with pytest.raises(Unavailable, match=f"at http://{registry.address} answered {status}"):
        decode(value)
    registry.status = 200
    assert decode(value) == {"a": 1.5}


def test_credentials_are_never_printed():
    with serving(None) as closed:
        pass
    with pytest.raises(Unavailable, match=f"at http://{closed} did not answer") as down:
        Registry(f"http://me:s3cret@{closed}").decode(b"\0\0\0\0\1")
    assert "s3cret" not in str(down.value)
    for url in (
        f"me:s3cret@{closed}",
        f"http://me:s3cret/@{closed}",
        f"http://me:12/s3cret@{closed}",
    ):
        with pytest.raises(UserError, match="should look like") as malformed:
            Registry(url)
        assert "s3cret" not in str(malformed.value)


def test_produced_avro_scores_as_the_backtest_does_and_suits_confluents_reader(app, registry):
    sre("produce", "sea_s", "--rows", 3000, *app.where[:4], *registry.options)
    app.run(*registry.options)
    assert [p["score"] for p in app.predictions(json.loads)] == backtest_scores(3000)

    value = Registry(registry.url).encoder("t")(event := {"id": 1, "a b.c": True, "label": None})
    client = SchemaRegistryClient(
        {"url": f"http://{registry.address}", "basic.auth.user.info": "me:s3cr/t"}
    )
    deserialize = AvroDeserializer(
        client, conf={"subject.name.strategy": topic_subject_name_strategy}
    )
    assert deserialize(value, SerializationContext("t", "value")) == event


def test_a_schema_evolves_while_the_registry_is_down(app, registry):
    common = {"id": "long", "x1": "double", "label": "int"}
    old = registry.add(record_of(**common, x3="double"))
    new = registry.add(record_of(**common, x2=["null", "double"]))
    events = stream_events(4000)
    app.send(events[:2000], encode=old)
    with app.start(*registry.options) as worker:
        wait_until(lambda: app.committed() == 2000)
        registry.status = 503
        app.send(events[2000:], encode=new)
        worker.wait_for("answered 503")
        registry.status = 200
        wait_until(lambda: app.committed() == 4000)
    assert [p["id"] for p in app.predictions(json.loads)] == list(range(4000))
    assert not app.dead_letters()
    assert "reading as numbers: x2" in worker.stderr
    assert "s3cr" not in worker.stderr
