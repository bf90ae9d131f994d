import pytest


@pytest.fixture(params=["built-in", "separate"])
def relay_flags(request, house):
    return () if request.param == "built-in" else ("--relay", house.relay().url)
