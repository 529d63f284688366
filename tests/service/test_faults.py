import pytest

from tests.broker import Broker
from tests.faults import QUICK_BROKER, FaultRun, LateFaultRun


@pytest.fixture(scope="module")
def own_broker(kafka_tools):
    with Broker(QUICK_BROKER) as broker:
        yield broker


def test_kills_a_restart_and_a_freeze_change_no_score(own_broker):
    run = FaultRun(own_broker, events=80_000, seed=1)
    run.run(kills=4, restarts=1)
    run.check()


def test_kills_and_lost_disks_change_no_late_label(own_broker):
    run = LateFaultRun(own_broker, events=60_000, seed=2, on_timeout="negative")
    run.run(kills=4, restarts=0, freezes=0)
    run.check()
    assert run.disks


def test_kills_among_three_workers_lose_and_repeat_nothing(own_broker):
    run = FaultRun(own_broker, events=100_000, seed=3, partitions=6, workers=3)
    run.run(kills=4, restarts=0, freezes=0)
    run.check()
