import os
import uuid

import pytest
from hypothesis import settings

from tests.broker import Broker, missing_tools

settings.register_profile("quick", max_examples=50, derandomize=True, database=None, deadline=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def kafka_tools():
    """Needed by any test that starts a `Broker` of its own. CI must never skip those."""
    if reason := missing_tools():
        if os.environ.get("CI") == "true":
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)


@pytest.fixture(scope="session")
def broker(kafka_tools):
    """One real Kafka broker for the whole run. A test that stops it must start it again."""
    with Broker() as running:
        yield running


@pytest.fixture
def topic():
    """A name that no other test uses. The topic is not created."""
    return f"events-{uuid.uuid4().hex[:12]}"
