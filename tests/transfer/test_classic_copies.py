"""/sbx put and /sbx get in a classic room, which has no private streams."""

from classic.conftest import cleanup, our_room, serve  # noqa: F401
from transfer.trees import plant, survey
from transfer.ways import arrived


def test_only_the_owner_copies(house, our_room):  # noqa: F811
    tree = {"a": b"a", "sub": {}}
    plant(house.home / "top", tree)
    ann, bob = our_room.ours("ann"), our_room.ours("bob")
    ann.summon()
    ann.grant(bob)
    for line in ("/sbx put ~/top", "/sbx get top"):
        assert "in a classic room" in bob.refused(line)
    ann.ask("/sbx put ~/top", "file", state="sent")
    assert survey(arrived(ann.ask("/sbx get top", "file"))) == tree
