import pytest

from model.kit import Tool
from model.real_servers import llama_cpp, ollama  # noqa: F401
from standins.model_server import PROVIDERS, ModelServer


@pytest.fixture
def tool(house):
    return Tool(house)


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param
