import pytest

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
