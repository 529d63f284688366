import os
import shutil

import pytest


@pytest.fixture(scope="session")
def tool():
    """Finds a program. Its absence skips a test, but fails it in CI."""

    def find(name):
        if path := shutil.which(name):
            return path
        if os.environ.get("CI") == "true":
            pytest.fail(f"{name} not found", pytrace=False)
        pytest.skip(f"{name} not found")

    return find
