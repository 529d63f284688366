import pytest

from tests.inputs.helpers import serving
from tests.operations.secured import Secured, give_token, secured_broker


@pytest.fixture(scope="module")
def secured(kafka_tools, tool, tmp_path_factory):
    tool("openssl")
    folder = tmp_path_factory.mktemp("secured")
    with secured_broker(folder) as broker, serving(give_token) as tokens:
        yield Secured(broker, folder, f"http://{tokens}/token")
