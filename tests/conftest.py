import pytest

from standins.model_server import ModelServer
from support.processes import House
from support.tmux import Tmux


@pytest.fixture
def house(tmp_path):
    house = House(tmp_path)
    yield house
    house.close()


@pytest.fixture
def tmux(house):
    tmux = Tmux(house.env, house.work)
    yield tmux
    tmux.close()


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server
