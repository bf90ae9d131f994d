"""Entering by a link, chatting, and staying in."""

import re
import signal

import pytest
from playwright.sync_api import Error, expect

from support import sealed
from support.peer import Peer
from support.processes import has
from support.proxy import Proxy
from web.kit import web_link

pytestmark = pytest.mark.xdist_group("web")


def test_a_line_past_the_relays_limit_stays_a_draft(house, visit):
    alice = house.host("--relay", house.relay("--max-frame=32K").url)
    bob = visit(alice)
    bob.enter("bob")
    bob.say("x" * 33000)
    bob.sees("--max-frame is 32768")
    assert bob.input.input_value() == "x" * 33000
    bob.say("x" * 32000)
    alice.wait("chat", text="x" * 32000)


def test_a_guest_joins_by_the_link_reads_history_and_chats(house, visit):
    alice = house.host()
    alice.chat("said before")
    told = alice.ask("/invite web", "notice", text=has("https://"))["text"]
    link = re.search(r"https://\S+", told)[0]
    carol = house.join(link, "carol")

    bob = visit(link)
    bob.give_name("bob smith")
    expect(bob.page.get_by_role("alert")).to_contain_text("cannot hold a space")
    bob.audit("name")
    bob.enter("bob")
    bob.say("héllo 世界\nsecond line")
    assert alice.wait("chat", text="héllo 世界\nsecond line")["from"] == "bob"
    bob.say("//etc is a folder")
    carol.wait("chat", text="/etc is a folder")
    bob.wait_chats(["said before", "héllo 世界\nsecond line", "/etc is a folder"])
    expect(bob.people.locator(".name")).to_have_text(["bob", "alice", "carol"])

    bob.say("/msg Alice for you alone")
    assert alice.wait("chat", text="for you alone")["private"]
    alice.say("/msg bob and for you")
    expect(bob.log.locator(".private .body")).to_have_text(["for you alone", "and for you"])
    assert "for you alone" not in carol.chats()

    for line, reason in [
        ("/nope", "There is no /nope"),
        ("/grant bob", "needs hackhouse in a terminal"),
        ("/msg dave hi", "Nobody here is called dave"),
        ("/drive", "has no sandbox"),
        ("x" * 300_000, "the limit is 256.0 KiB"),
    ]:
        bob.say(line)
        bob.sees(reason)
        assert bob.input.input_value() == line

    bob.input.clear()
    bob.button("Leave").click()
    bob.is_told("You left the room")
    alice.wait_roster(lambda roster: "bob" not in roster)


def test_room_text_is_only_text_and_only_those_with_the_right_are_believed(house, visit):
    name, markup = "<img/src=x/onerror=f()>", '<script>f()</script><a href="//x.example">a</a>'
    alice = house.host()
    bob = visit(alice).enter("bob")
    with Peer(alice.invite, "ALICE"):
        expect(bob.people).to_contain_text(f"alice#{alice.id[:6]}")
    with Peer(alice.invite, name) as peer:
        me = alice.wait_roster(lambda roster: roster.get("bob"))["id"]
        offer = {"id": "1", "name": "<b>x</b>\u202e.txt", "size": 1, "sha256": "0" * 64}
        peer.post(sealed.STATE, "offer", offer)
        peer.post(sealed.STATE, "notice", data=markup.encode())
        peer.post(sealed.CHAT, "kicked", {"member": me})
        peer.post(sealed.PAINT, "preview", data=b"from no agent")
        peer.send(me, "move", {"members": [me]}, bytes(16))
        peer.tell_relay(sealed.POST, bytes([sealed.CHAT]), b"\xff" * 200)
        peer.post(sealed.CHAT, "chat", data=markup.encode() + b"\x1b[2J\xff")
        peer.chat(f"```\n{markup}\n```")

        bob.wait_chats([f"{markup}␛[2J\ufffd", markup])
        bob.sees(f"{name}: {markup}")
        bob.sees("<b>x<_b>\ufffd.txt")
        expect(bob.people).to_contain_text(name)
        assert bob.page.locator("#panes :is(img, script, a, b, .preview)").count() == 0
        bob.say("still here")
        alice.wait("chat", text="still here")


def test_a_link_that_cannot_work_says_why(house, visit):
    relay = house.relay()
    alice = house.host("--relay", relay.url)
    link = web_link(alice)
    base, token = link.split("#")

    bob = visit(base)
    assert "whole link" in bob.is_told("This is a hackhouse relay")
    damaged = token[:10] + ("x" if token[10] != "x" else "y") + token[11:]
    for wrong, reason in [(token[:30], "cut off"), (damaged, "a character in it is wrong")]:
        bob.page.goto(f"{base}#{wrong}")
        expect(bob.page.get_by_role("alert")).to_contain_text(reason)

    alice.end_input()
    bob.page.goto(link)
    bob.give_name("bob")
    assert "Ask the host" in bob.is_told("This link is stale")
    bob.audit("stale")


def test_a_duplicated_tab_takes_over_and_a_dead_relay_is_named(house, visit):
    relay = house.relay()
    alice = house.host("--relay", relay.url)
    bob, late = visit(alice).enter("bob"), visit(alice)
    with bob.page.expect_popup() as twin:
        bob.page.evaluate("open(location.href) && 0")
    expect(twin.value.get_by_role("log")).to_contain_text("You are in the room as bob.")
    bob.is_told("You are in the room in another tab")
    bob.button("Use this tab").click()
    bob.sees("You are in the room as bob.")

    expect(late.page.get_by_label("Your name")).to_be_visible()
    relay.kill()
    late.give_name("late")
    assert "may have left" in late.is_told("The relay cannot be reached")


def test_a_kick_removes_one_guest_and_moves_the_other(house, visit):
    alice = house.host()
    bob, eve = visit(alice).enter("bob"), visit(alice).enter("eve")
    alice.ask("/kick eve", "ready")

    assert "alice kicked you" in eve.is_told("You were removed")
    eve.page.reload()
    eve.is_told("You were removed")
    bob.sees("alice removed eve")
    expect(bob.page).to_have_url(web_link(alice))
    bob.page.reload()
    bob.say("after the move")
    assert alice.wait("chat", text="after the move")["from"] == "bob"

    alice.end_input()
    assert "The host has closed the room" in bob.is_told("The room is closed")


def test_a_lost_relay_is_explained_and_no_line_is_lost_or_doubled(house, visit):
    relay = house.relay()
    alice = house.host("--relay", relay.url)
    with Proxy() as proxy:
        bob = visit(web_link(proxy.carry(alice.invite)))
        bob.page.clock.install()
        bob.enter("bob")
        bob.say("one")
        bob.wait_chats(["one"])

        # Nothing tells the page of a stall: it has to notice the silence.
        proxy.stall()
        bob.say("three")
        alice.chat("two")
        for _ in range(2):
            bob.page.clock.fast_forward(30_000)
        expect(bob.banner).to_contain_text("out of reach. Reconnecting")
        proxy.cut()
        bob.say("four")
        proxy.mend()
        bob.wait_chats(["one", "two", "three", "four"])
        expect(bob.banner).to_be_empty()
        alice.wait("chat", text="four")
        assert alice.chats() == bob.chats()


def test_a_guest_rebuilds_the_history_on_a_restarted_relay(house, visit):
    relay = house.relay("--no-tls")
    alice = house.host("--relay", relay.url)
    bob = visit(web_link(alice).replace("https", "http", 1)).enter("bob")
    alice.chat("from alice")
    bob.wait_chats(["from alice"])

    alice.signal(signal.SIGSTOP)
    relay.kill()
    expect(bob.banner).to_contain_text("Reconnecting")
    house.relay("--no-tls", listen=f"127.0.0.1:{relay.port}")
    bob.say("from bob")
    bob.wait_chats(["from alice", "from bob"])

    carol = house.join(alice.invite, "carol")
    carol.wait("chat", text="from bob")
    assert carol.chats() == ["from alice", "from bob"]


def test_a_flood_is_cut_short_and_mistakes_stay_harmless(house, visit):
    alice = house.host()
    bob = visit(alice)
    bob.enter("bob")
    bob.say(" /msg alice secret")
    assert alice.wait("chat", text=has("secret"))["private"]
    with Peer(alice.invite) as mallory:
        mallory.post(1, "status", {"sandbox": "1" * 32, "state": "ready", "engine": "local"})
        note = {"op": "note", "task": "2" * 32, "agent": alice.id, "text": "removed bob"}
        mallory.post(1, "task", note)
        bob.sees("mallory: alice removed bob")
        for number in range(300):
            mallory.chat(f"spam {number}")
        alice.wait("chat", text="spam 299")
        alice.chat("still heard")
        bob.sees("still heard")
        bob.sees("mallory writes too fast")
    assert len(bob.chats()) < 300


def test_the_link_survives_the_certificate_warning(house, browser):
    alice = house.host()
    with browser.new_context() as context:
        page = context.new_page()
        with pytest.raises(Error, match="ERR_CERT_AUTHORITY_INVALID"):
            page.goto(web_link(alice))
        page.locator("#details-button").click()
        page.locator("#proceed-link").click()
        page.get_by_label("Your name").fill("bob")
        page.keyboard.press("Enter")
        alice.wait_roster(lambda roster: "bob" in roster)
