import pytest

from engines.fixtures import engine_for, engine_yard  # noqa: F401
from project.kit import Checkout, Pair


@pytest.fixture
def checkout(house):
    return Checkout(house.work / "proj").start()


@pytest.fixture
def pair(house):
    return Pair(house)
