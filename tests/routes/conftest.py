import os

import pytest

from faults.conftest import network  # noqa: F401
from routes.kit import SSHD, Far
from web.conftest import browser, visit  # noqa: F401


@pytest.fixture(autouse=True)
def far(house):
    if not SSHD:
        pytest.skip("sshd is not installed")
    with Far(house) as far:
        yield far


@pytest.fixture
def root():
    if os.geteuid() != 0:
        pytest.skip("this sshd needs root")
