"""Files that were offered to the whole room."""

from support.processes import has, wait_until


def test_a_newcomer_is_offered_what_is_still_there(house, released, tmp_path):
    alice = house.host()
    bob = house.join(alice, "bob", "--downloads", tmp_path / "bob")
    (house.work / "folder").mkdir()
    for name in ("folder/inside", "edited", "deleted", "withdrawn", "private"):
        (house.work / name).write_text(name)
    alice.say("/send bob private")
    for name in ("edited", "deleted", "withdrawn", "folder"):
        alice.say(f"/sendroom {name}")
    bob.wait("offer", name="folder")
    bob.say("/accept all")
    wait_until(lambda: len(alice.seen("file", state="sent")) == 5)
    (house.work / "edited").write_text("a secret")
    (house.work / "deleted").unlink()
    alice.ask("/transfers", "notice", text=has("withdrawn: offered to whoever joins"))
    alice.ask("/cancel withdrawn", "notice", text=has("no longer offered"))

    carol = released.join(alice, "carol", "--downloads", tmp_path / "carol")
    carol.wait("offer", name="folder")
    for name in ("edited", "deleted"):
        alice.wait("notice", text=has(f"{name} is no longer offered to newcomers"))
    carol.ask("/accept all", "file", state="received")
    assert (tmp_path / "carol/folder/inside").read_text() == "folder/inside"
    assert len(carol.seen("offer")) == 1 and len(bob.seen("offer")) == 5

    house.join(alice, "dave").wait("offer", name="folder")
    assert alice.end_input() == 0
