from typing import NamedTuple

import pytest

from engines.fixtures import engine_for, engine_yard  # noqa: F401
from support.processes import House


class Pair(NamedTuple):
    one: House
    other: House


@pytest.fixture(params=["released-present", "present-released"])
def pair(request, house, released):
    """The release and the present program, each way round."""
    return Pair(released, house) if request.param == "released-present" else Pair(house, released)
