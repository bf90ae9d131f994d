import pytest

from model.kit import Tool
from model.real_servers import llama_cpp, ollama  # noqa: F401
from standins.model_server import PROVIDERS


@pytest.fixture
def tool(house):
    return Tool(house)


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param
