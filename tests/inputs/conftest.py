import logging

import pytest

from tests.app import App


@pytest.fixture
def app(broker, topic):
    return App(broker, topic)


@pytest.fixture
def log(caplog):
    caplog.set_level(logging.INFO, "sre")
    return caplog


@pytest.fixture
def file(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
