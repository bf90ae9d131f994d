"""Files between a page and a terminal."""

import contextlib
import hashlib
import io
import random
import tarfile

import pytest
from playwright.sync_api import expect

from support import sealed
from support.peer import Peer
from support.processes import has
from support.proxy import Proxy
from web.kit import web_link

pytestmark = pytest.mark.xdist_group("web")
CONTENT = random.Random(1).randbytes(3_000_001)


def accept(guest):
    with guest.page.expect_download() as download:
        guest.button("Accept").click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def offer(guest, button, path):
    with guest.page.expect_file_chooser() as chooser:
        guest.button(button).click()
    chooser.value.set_files(path)


def test_a_pupil_takes_their_work_home(house, visit):
    alice = house.host()
    alice.summon()
    bob = visit(alice).enter("bob")
    (house.work / "week 1").mkdir()
    (house.work / "week 1/a.bin").write_bytes(CONTENT)

    def get(path):
        with bob.page.expect_download() as download:
            bob.say(f"/sbx get {path}")
        return download.value.suggested_filename, download.value.path().read_bytes()

    bob.say("/sbx get week 1")
    bob.sees("week 1 was not copied")
    alice.ask("/grant all own", "notice", text=has("own"))
    expect(bob.tab("bob")).to_be_visible()
    assert get(f"{house.work}/week 1/a.bin") == ("a.bin", CONTENT)
    name, packed = get(f"'{house.work}/week 1/'")
    assert name == "week 1.tar" and len(packed) % 512 == 0
    with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
        assert tar.extractfile("./a.bin").read() == CONTENT
    bob.say("/sbx get nothing")
    bob.sees("there is no such file")


def test_files_go_each_way(house, visit):
    alice = house.host("--downloads", house.home / "got")
    bob = visit(alice).enter("bob")
    (house.work / "tree").mkdir()
    (house.work / "tree/naïve 1.bin").write_bytes(CONTENT)
    (house.work / "empty.txt").touch()

    alice.say("/send bob tree/naïve 1.bin")
    assert accept(bob) == ("naïve 1.bin", CONTENT)
    alice.wait("file", state="sent")
    alice.say("/sendroom tree")
    name, packed = accept(bob)
    assert name == "tree.tar"
    with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
        assert tar.extractfile("tree/naïve 1.bin").read() == CONTENT
    # A small file's hash is in its offer, and a large one's follows the content.
    alice.say("/send bob empty.txt")
    assert accept(bob) == ("empty.txt", b"")
    alice.say("/send bob empty.txt")
    bob.button("Decline").click()
    alice.wait("file", state="failed")

    for button, path in [
        ("Send files to the room", house.work / "tree/naïve 1.bin"),
        ("Send a file to alice", house.work / "empty.txt"),
    ]:
        offer(bob, button, path)
        assert alice.wait("offer", name=path.name)["from"] == "bob"
        alice.ask("/accept", "file", state="received")
        assert (house.home / "got" / path.name).read_bytes() == path.read_bytes()
        expect(bob.log.locator(".card").last).to_contain_text("Sent to alice")

    outcomes = bob.log.locator(".card :is(.title, .status)")
    before = outcomes.all_text_contents()
    bob.page.reload()
    ended = ("Newcomers are offered it too", "A reload ended the offer")
    expect(outcomes).to_have_text([text.replace(*ended) for text in before])


@pytest.mark.parametrize("way", ["up", "down"])
def test_a_transfer_resumes_after_a_cut(house, visit, way):
    def meddle(direction):
        def cut_midway(chunk):
            passed[direction] += len(chunk)
            if passed[direction] - len(chunk) < 2_500_000 <= passed[direction]:
                proxy.cut()
                proxy.mend()
            return chunk

        return cut_midway

    passed = {"up": 0, "down": 0}
    alice = house.host("--downloads", house.home)
    (house.work / "big").write_bytes(CONTENT)
    with Proxy(meddle=meddle) as proxy:
        bob = visit(web_link(proxy.carry(alice.invite))).enter("bob")
        alice.wait_roster(lambda roster: "bob" in roster)
        if way == "down":
            alice.say("/send bob big")
            assert accept(bob)[1] == CONTENT
            alice.wait("file", state="sent")
        else:
            offer(bob, "Send files to the room", house.work / "big")
            alice.wait("offer")
            alice.ask("/accept", "file", state="received")
            assert (house.home / "big").read_bytes() == CONTENT
            bob.sees("Sent to alice")
        assert sum(url.startswith("wss:") for url in bob.urls) > 1


def test_a_file_that_is_not_what_was_offered_is_not_saved(house, visit):
    alice = house.host()
    bob = visit(alice).enter("bob")
    saved = []
    bob.page.on("download", lambda download: saved.append(download))
    with Peer(alice.invite) as peer:
        fields = {"name": "a", "size": 4, "sha256": hashlib.sha256(b"good").hexdigest()}
        peer.post(sealed.STATE, "offer", fields | {"id": "huge", "size": 3 << 30})
        bob.sees("a browser takes 2.0 GiB at most")

        peer.post(sealed.STATE, "offer", fields | {"id": "swapped"})
        bob.button("Accept").click()
        opened = peer.wait("stream")
        stream = {"id": opened.fields["id"], "opener": False}
        peer.send(opened.sender, "stream", stream | {"op": "data"}, b"evil")
        peer.send(opened.sender, "stream", stream | {"op": "end"})
        bob.sees("Not received: it is not what was offered")
    assert not saved


def test_a_card_follows_its_transfer_and_shows_every_outcome(house, visit):
    alice = house.host()
    bob = visit(alice)
    bob.page.clock.install()
    bob.enter("bob")
    fields = {"size": 4, "sha256": hashlib.sha256(b"good").hexdigest()}
    (house.work / "notes").touch()

    with contextlib.ExitStack() as present:
        peers = [present.enter_context(Peer(alice.invite, f"p{n}")) for n in range(7)]
        expect(bob.people.locator("li")).to_have_count(9)
        offer(bob, "Send files to the room", house.work / "notes")
        for peer in peers[-2:]:
            heard = peer.wait("offer")
            peer.send(heard.sender, "file", {"op": "reject", "id": heard.fields["id"]})
        expect(bob.card("notes")).to_contain_text("Offered to alice, p0, p1, p2, p3, p4")
        expect(bob.card("notes")).to_contain_text("Not sent to p5, p6: declined")

        peers[0].post(sealed.STATE, "offer", fields | {"id": "1", "name": "slow"})
        bob.button("Accept").dblclick()
        peers[0].wait("stream")
        expect(bob.card("slow")).to_contain_text("Receiving from p0")
        bob.button("Leave").click()
        question = bob.page.get_by_role("alertdialog")
        expect(question).to_contain_text("the sending of notes and the download of slow")
        bob.press("Escape")
        bob.audit("transfers")

    expect(bob.card("slow")).to_contain_text("Paused, waiting for p0")
    expect(bob.card("notes")).to_contain_text("Paused, waiting for p0, p1, p2, p3, p4")
    bob.page.clock.fast_forward(301_000)
    expect(bob.card("slow")).to_contain_text("Not received: the sender did not come back")
    expect(bob.card("notes")).to_contain_text("p3, p4: the connection did not come back")


def test_an_offer_that_was_withdrawn_during_a_cut_goes(house, visit):
    alice = house.host("--downloads", house.home)
    for name in ("gone", "stays", "mine"):
        (house.work / name).write_text(name)
    with Proxy() as proxy:
        bob = visit(web_link(proxy.carry(alice.invite)))
        bob.page.clock.install()
        bob.enter("bob")
        alice.wait_roster(lambda roster: "bob" in roster)
        for name in ("gone", "stays"):
            alice.say(f"/send bob {name}")
            expect(bob.card(name)).to_contain_text("alice offers this")
        offer(bob, "Send a file to alice", house.work / "mine")
        alice.wait("offer")

        proxy.cut()
        alice.wait_roster(lambda roster: "bob" not in roster)
        alice.ask("/cancel gone", "file", state="failed")
        bob.button("Withdraw").click()
        proxy.mend()
        alice.wait_roster(lambda roster: "bob" in roster)
        alice.say("/msg bob after the offers")
        bob.sees("after the offers")
        bob.page.clock.fast_forward(16_000)
        expect(bob.card("gone")).to_contain_text("Not received: the sender withdrew it")
        assert accept(bob) == ("stays", b"stays")
        alice.ask("/accept", "error", text=has("no offer is waiting"))
