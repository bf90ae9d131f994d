"""Files between our member and hack-house's clients."""

import io
import random
import signal
import tarfile

import pytest

from classic.theirs import CHUNK, b64
from support.processes import has

SIZES = pytest.mark.parametrize("size", [0, 1, CHUNK, 3 * CHUNK + 5, 3 << 20])


def noise(size):
    return random.Random(size).randbytes(size)


def tar_of(entries):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for name, data in entries.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


def accept(receiver, sender, name, data, **more):
    mark = receiver.mark()
    offer_id = sender.offer(name, data, **more)
    receiver.wait("offer", after=mark)
    receiver.say("/accept")
    sender.wait_frame(_ft="accept", id=offer_id)
    return offer_id


@SIZES
def test_a_file_of_theirs_arrives(our_room, inbox, size):
    ann, bob = our_room.theirs("ann"), our_room.ours("bob", "--downloads", inbox)
    ann.stream(accept(bob, ann, "données.bin", noise(size)), noise(size))
    assert bob.wait("file")["state"] == "received"
    assert bob.seen("offer", name="données.bin", size=size, **{"from": "ann"})
    assert (inbox / "données.bin").read_bytes() == noise(size)


@SIZES
def test_a_file_of_ours_arrives(their_room, house, size):
    ann, bob = their_room.theirs("ann"), their_room.ours("bob")
    (house.work / "out.bin").write_bytes(noise(size))
    bob.say("/send ann out.bin")
    offer = ann.wait_frame(_ft="offer", name="out.bin", to="ann", dir=False)
    bob.popen.stdin.close()
    assert ann.fetch(offer) == noise(size)
    assert bob.wait("file")["state"] == "sent"
    assert bob.wait_exit() == 0


def test_folders_travel_as_a_tar_of_one_top_folder(our_room, inbox):
    ann, bob = our_room.theirs("ann"), our_room.ours("bob", "--downloads", inbox)
    entries = {"proj/a.txt": b"A", "proj/sub/b.txt": b"B"}
    ann.stream(accept(bob, ann, "proj.tar", tar_of(entries), dir=True), tar_of(entries))
    assert bob.wait("file")["state"] == "received"
    assert {name: (inbox / name).read_bytes() for name in entries} == entries

    bob.say(f"/sendroom {inbox}/proj")
    offer = ann.wait_frame(_ft="offer", name="proj.tar", dir=True, **{"from": "bob"})
    assert "to" not in offer
    with tarfile.open(fileobj=io.BytesIO(ann.fetch(offer))) as tar:
        assert {e.name: tar.extractfile(e).read() for e in tar if e.isfile()} == entries


def test_nothing_is_saved_without_being_accepted(our_room, inbox):
    ann, bob = our_room.theirs("ann"), our_room.ours("bob", "--downloads", inbox)
    ann.stream(ann.offer("pushed", b"data"), b"data")
    ann.stream(ann.offer("for-cat", b"data", to="cat"), b"data")
    bob.wait("notice", text=has("pushed is gone"))
    ann.settle(bob)
    assert bob.refused("/accept")
    assert [offer["name"] for offer in bob.seen("offer")] == ["pushed"]
    assert not list(inbox.iterdir())


def test_only_its_sender_may_fill_a_file(our_room, inbox):
    ann, bob = our_room.theirs("ann"), our_room.ours("bob", "--downloads", inbox)
    mallory = our_room.theirs("mallory")
    offer_id = accept(bob, ann, "../../true.txt", b"true", to="bob")
    mallory.stream(offer_id, b"fake")
    mallory.send(_ft="reject", id=offer_id)
    mallory.settle(bob)
    ann.stream(offer_id, b"true")
    assert bob.wait("file")["state"] == "received"
    assert (inbox / "true.txt").read_bytes() == b"true"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda ann, offer_id: ann.stream(offer_id, b"dada"),
        lambda ann, offer_id: ann.stream(offer_id, b"da"),
        lambda ann, offer_id: ann.stream(offer_id, b"data" * CHUNK),
        lambda ann, offer_id: ann.send(_ft="chunk", id=offer_id, seq=1, data=b64(b"data")),
        lambda ann, offer_id: ann.send(_ft="chunk", id=offer_id, seq=0, data="%"),
        lambda ann, offer_id: ann.close(),
    ],
    ids=["wrong hash", "short", "long", "gap", "no base64", "sender leaves"],
)
def test_a_spoiled_file_fails_and_leaves_nothing(our_room, inbox, spoil):
    ann, bob = our_room.theirs("ann"), our_room.ours("bob", "--downloads", inbox)
    spoil(ann, accept(bob, ann, "file", b"data"))
    assert bob.wait("file")["state"] == "failed"
    assert not list(inbox.iterdir())
    bob.chat("still here")


def test_rejecting_and_withdrawing(our_room, house):
    ann, bob, cat = our_room.theirs("ann"), our_room.ours("bob"), our_room.theirs("cat")
    offer_id = ann.offer("theirs", b"data")
    bob.wait("offer")
    bob.say("/reject")
    ann.wait_frame(_ft="reject", id=offer_id)

    for name in ("first", "second"):
        (house.work / name).write_text("data")
    bob.say("/send ann first")
    offer = ann.wait_frame(_ft="offer", name="first")
    cat.send(_ft="accept", id=offer["id"])
    cat.settle(bob)
    ann.send(_ft="reject", id=offer["id"])
    assert bob.wait("file")["state"] == "failed"
    assert not ann.seen(_ft="chunk")

    bob.say("/sendroom second")
    offer = ann.wait_frame(_ft="offer", name="second")
    bob.say("/cancel")
    ann.wait_frame(_ft="reject", id=offer["id"])


def test_a_file_for_the_room_goes_once_to_all(our_room, house):
    ann, cat, bob = our_room.theirs("ann"), our_room.theirs("cat"), our_room.ours("bob")
    (house.work / "out.bin").write_bytes(noise(200_000))
    bob.say("/sendroom out.bin")
    offer = cat.wait_frame(_ft="offer")
    # Both accepts must pass the relay before the first chunk.
    bob.popen.send_signal(signal.SIGSTOP)
    for member in (cat, ann):
        member.send(_ft="accept", id=offer["id"])
        member.settle()
    bob.popen.send_signal(signal.SIGCONT)
    assert ann.gather(offer) == cat.gather(offer) == noise(200_000)
    assert bob.end_input() == 0
    assert [event["state"] for event in bob.seen("file")] == ["sent", "sent"]
    assert len(ann.seen(_ft="offer")) == 1


def test_whoever_misses_a_file_for_the_room_is_offered_it_again(our_room, house, inbox):
    ann, dan = our_room.theirs("ann"), our_room.theirs("dan")
    cat, bob = our_room.ours("cat", "--downloads", inbox), our_room.ours("bob")
    (house.work / "out.bin").write_bytes(noise(200_000))
    bob.say("/sendroom out.bin")
    first = ann.wait_frame(_ft="offer")
    cat.wait("offer")
    mark = cat.mark()
    assert ann.fetch(first) == noise(200_000)
    dan.send(_ft="accept", id=first["id"])
    assert dan.fetch(dan.wait_frame(_ft="offer", to="dan")) == noise(200_000)
    cat.wait("offer", after=mark)
    assert cat.ask("/accept", "file")["state"] == "received"
    assert (inbox / "out.bin").read_bytes() == noise(200_000)
    assert bob.end_input() == 0
    assert sorted(event["to"] for event in bob.seen("file", state="sent")) == ["ann", "cat", "dan"]


def test_one_reject_does_not_take_a_file_from_the_others(our_room, house):
    ann, cat, dan = (our_room.theirs(name) for name in ("ann", "cat", "dan"))
    bob = our_room.ours("bob")
    (house.work / "out.bin").write_bytes(b"data")
    bob.say("/sendroom out.bin")
    ann.send(_ft="reject", id=ann.wait_frame(_ft="offer")["id"])
    assert cat.fetch(cat.wait_frame(_ft="offer", to="cat")) == b"data"
    unanswered = dan.wait_frame(_ft="offer", to="dan")
    bob.wait("file", state="sent")
    bob.say("/cancel")
    dan.wait_frame(_ft="reject", id=unanswered["id"])
    assert not ann.seen(_ft="offer", to="ann")


def test_chunks_wait_for_their_echo(their_room, house):
    ann, bob = their_room.theirs("ann"), their_room.ours("bob")
    (house.work / "out.bin").write_bytes(bytes(32 << 20))
    bob.say("/send ann out.bin")
    offer = ann.wait_frame(_ft="offer")
    pass_on, swallowed = their_room.relay.broadcast, []

    def swallow_chunks(**message):
        if len(message.get("data", {}).get("text", "")) > 4096:
            swallowed.append(len(message["data"]["text"]))
        else:
            pass_on(**message)

    their_room.relay.broadcast = swallow_chunks
    ann.send(_ft="accept", id=offer["id"])
    ann.settle(bob)
    for number in range(50):
        bob.chat(f"chat is not held up {number}")
    assert 0 < sum(swallowed) < 8 << 20


def test_chunks_that_our_relay_refuses_fail_the_file(serve, house):
    room = serve("--max-token", 2000)
    ann, bob = room.theirs("ann"), room.ours("bob")
    (house.work / "out.bin").write_bytes(noise(100_000))
    bob.say("/send ann out.bin")
    ann.send(_ft="accept", id=ann.wait_frame(_ft="offer")["id"])
    assert bob.wait("file")["state"] == "failed"
    assert any("2000 characters" in line for line in bob.lines)


def test_between_our_own_members(their_room, house, inbox):
    bob, cat = their_room.ours("bob"), their_room.ours("cat", "--downloads", inbox)
    (house.work / "run.sh").write_bytes(noise(1 << 20))
    (house.work / "run.sh").chmod(0o755)
    bob.wait_roster(lambda roster: "cat" in roster)
    bob.say("/send cat run.sh")
    cat.wait("offer")
    assert cat.ask("/accept", "file")["state"] == "received"
    assert bob.wait("file")["state"] == "sent"
    assert (inbox / "run.sh").read_bytes() == noise(1 << 20)
