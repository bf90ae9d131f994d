import pytest

from tui.kit import Screens


@pytest.fixture
def screens(house, tmux):
    return Screens(house, tmux)
