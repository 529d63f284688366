import pytest

from tests.app import App


@pytest.fixture
def app(broker, topic):
    return App(broker, topic)
