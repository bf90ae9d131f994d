import pytest

from engines.fixtures import engine_for, engine_yard  # noqa: F401
from tui.kit import Screens


@pytest.fixture
def screens(house, tmux):
    return Screens(house, tmux)
