import pytest

from term.rig import Tmux


@pytest.fixture
def tmux(house):
    tmux = Tmux(house)
    yield tmux
    tmux.close()
