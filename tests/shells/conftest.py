import pytest

from engines.fixtures import engine_for, engine_yard  # noqa: F401


@pytest.fixture
def room(house):
    """Alice, with a local sandbox, and Bob, who has no grant."""
    alice = house.host()
    bob = house.join(alice, "bob")
    alice.summon()
    bob.wait("shells")
    return alice, bob
