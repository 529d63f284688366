"""What other kinds of record cost the worker, on random data that nothing was tuned on.

The ratios are how many times the first contestant's CPU each of the others takes.
"""

from collections.abc import Iterator

from benchmarks.harness import Comparison
from benchmarks.service.rig import Load, Rig
from producers.formats import JSON
from tests.broker import Broker

NUMBERS = 20
USUAL = Load(200_000, numbers=NUMBERS)
VARIANTS = {
    f"{NUMBERS} numbers, msgpack, inline labels, 8% positives": USUAL,
    "10 numbers and 10 strings": USUAL._replace(numbers=10, strings=10),
    "500 numbers": USUAL._replace(numbers=500, rows=30_000),
    "0.1% positives": USUAL._replace(positives=0.001),
    "late labels": USUAL._replace(labels="late"),
    "no labels": USUAL._replace(labels="none", rows=500_000),
    "JSON": USUAL._replace(format=JSON),
}


def comparisons() -> Iterator[Comparison]:
    from tests.registry import fake_registry, record_of  # it needs the avro extra

    with Broker() as broker, fake_registry() as registry:
        rig = Rig(broker)
        contestants = {name: rig.worker(load) for name, load in VARIANTS.items()}
        numbers = {f"n{number}": "double" for number in range(NUMBERS)}
        encode = registry.add(record_of(id="string", **numbers, label="int"))
        avro = USUAL._replace(format=JSON._replace(name="avro", encode=encode), rows=100_000)
        contestants["Avro"] = rig.worker(avro, 1, "--schema-registry-url", registry.url)
        yield Comparison("sre worker", contestants)
