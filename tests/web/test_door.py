"""Browser guests of a guarded room. web/src/room/scenarios.test.ts has the rules."""

import pytest
from playwright.sync_api import expect

from door.keys import Key
from door.kit import invite_from
from support import sealed
from support.peer import Peer
from support.processes import has
from web.kit import PHONE

pytestmark = pytest.mark.xdist_group("web")


def test_a_guest_waits_is_let_in_muted_and_removed(house, visit):
    alice = house.host("--admit")
    alice.chat("before")
    link = invite_from(alice, "/invite web")
    bob = visit(link, PHONE)
    bob.give_name("bob")
    fingerprint = alice.wait("knock", name="bob")["fingerprint"]
    door = bob.page.locator("#knocking")
    expect(door).to_contain_text("alice has been asked to let you in")
    expect(door).to_contain_text(fingerprint)
    bob.audit("knocking-phone")
    mark = alice.mark()
    bob.page.reload()
    expect(door).to_contain_text(fingerprint)
    alice.wait("knock", mark, fingerprint=fingerprint)

    alice.say("/admit bob")
    bob.wait_chats(["before"])
    assert bob.page.url == link
    alice.say("/mute bob")
    expect(bob.input).to_have_attribute("placeholder", "alice has muted you")
    bob.say("but")
    bob.sees("so that was not sent")
    bob.audit("muted-phone")
    alice.say("/unmute bob")
    bob.sees("alice has unmuted you")

    # The room moves while the tab is elsewhere.
    bob.page.goto("about:blank")
    alice.wait_roster(lambda roster: "bob" not in roster)
    alice.ask("/invite new", "ready")
    alice.chat("meanwhile")
    bob.page.go_back()
    bob.wait_chats(["before", "meanwhile"])
    assert bob.page.url == invite_from(alice, "/invite web") != link
    bob.say("back")
    alice.wait("chat", text="back")

    alice.say("/kick bob")
    assert "alice kicked you" in bob.is_told("You were removed")
    bob.page.goto(invite_from(alice, "/invite once web"))
    bob.enter("robert").wait_chats(["before", "meanwhile", "back"])


def test_limited_links_and_a_refusal(house, visit):
    alice = house.host("--admit")
    alice.summon()
    link = invite_from(alice, "/invite view once web")
    bob = visit(link).enter("bob")
    expect(bob.people).to_contain_text("bob you view only")
    expect(bob.input).to_have_attribute("placeholder", "Your link is for watching only")
    alice.say(r"/type echo seen$((6*7))\n")
    bob.wait_row("seen42")
    bob.page.reload()
    bob.wait_row("seen42")
    expect(bob.button("Ask for drive")).to_be_hidden()
    bob.audit("view-only")

    eve = visit(link)
    eve.give_name("eve")
    assert "alice can give you another" in eve.is_told("This link has been used")
    eve.audit("used")
    eve.page.goto(invite_from(alice, "/invite web"))
    eve.give_name("eve")
    alice.wait("knock", name="eve")
    alice.ask("/deny eve", "notice", text=has("eve"))
    assert eve.is_told("You were turned away") == "alice did not let you in."


def test_the_roster_has_proven_keys_and_every_connection(house, visit, monkeypatch):
    key = Key(house.work / "key")
    (house.work / "allowed").write_text(key.line)
    alice = house.host("--allow", house.work / "allowed")
    house.join(alice, "carol", *key.flag)
    bob = visit(invite_from(alice, "/invite once web"), PHONE).enter("bob")
    expect(bob.people).to_contain_text(f"proved {alice.roster()['carol']['key']}")

    alice.ask("/unlock", "ready")
    bob.sees("alice has unlocked the room")
    monkeypatch.setattr(sealed.Room, "seal_card", lambda *_: bytes(150))
    with Peer(alice.invite):
        expect(bob.people).to_contain_text("unnamed")
        bob.page.locator("#view-people").tap()
        bob.audit("people-phone")


def test_a_released_host_and_owner_on_a_newer_relay(house, released, visit):
    alice = released.host("--relay", house.relay().url)
    alice.summon()
    house.join(alice, "eve")
    bob = visit(alice).enter("bob")
    alice.ask("/kick eve", "ready")
    bob.sees("alice removed eve")
    bob.take_drive(alice)
    bob.type("echo old$((6*7))\n")
    bob.wait_row("old42")
    bob.say("/shell new")
    bob.sees("needs a newer hackhouse than alice's")
