import os
import shutil
import uuid

import pytest
from hypothesis import settings

from tests.broker import Broker, missing_tools
from tests.processes import preload

# Before numpy is imported. As in `sre` itself, spare BLAS threads would only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
preload("producers.sources", "sre.evaluation")

settings.register_profile("quick", max_examples=50, derandomize=True, database=None, deadline=None)
settings.load_profile("quick")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Fill numba's cache once, before several processes would each compile the same kernels."""
    from worker.kafka.service import compile_kernels

    compile_kernels()


def pytest_collection_modifyitems(items):
    """Files that need Kafka go first: they mostly wait, and would leave a long, idle tail."""
    waiting = {item.path for item in items if "kafka_tools" in item.fixturenames}
    items.sort(key=lambda item: item.path not in waiting)


def skip_outside_ci(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def tool():
    """Finds a program."""
    return lambda name: shutil.which(name) or skip_outside_ci(f"{name} not found")


@pytest.fixture(scope="session")
def kafka_tools():
    """Needed by any test that starts a `Broker` of its own."""
    if reason := missing_tools():
        skip_outside_ci(reason)


@pytest.fixture(scope="session")
def broker(kafka_tools):
    """One real Kafka broker for each process. A test that stops it must start it again."""
    with Broker() as running:
        yield running


@pytest.fixture
def topic():
    """A name that no other test uses. The topic is not created."""
    return f"events-{uuid.uuid4().hex[:12]}"
