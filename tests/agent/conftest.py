import pytest

from agent.kit import Room
from engines.fixtures import engine_for, engine_yard  # noqa: F401
from model.real_servers import llama_cpp, ollama  # noqa: F401


@pytest.fixture
def room(house, server):
    return Room(house, server)
