"""Nothing that a guest wrote or was sent vanishes without a question."""

import signal

import pytest
from playwright.sync_api import expect

from web.kit import web_link

pytestmark = pytest.mark.xdist_group("web")


def test_the_conversation_and_the_draft_outlast_a_reload_and_the_host(house, visit):
    alice = house.host()
    alice.chat("before")
    bob = visit(alice, color_scheme="dark").enter("bob")
    alice.say("/msg bob a secret")
    bob.wait_chats(["before", "a secret"])
    bob.say("```\n" + "wide " * 60 + "\n```")
    said = ["before", "a secret", ("wide " * 60).strip()]
    bob.wait_chats(said)
    headings = bob.log.locator(".from").all_text_contents()
    assert not any("earlier" in heading for heading in headings)

    bob.input.fill("half a thought")
    bob.page.reload()
    bob.sees("You are in the room as")
    assert bob.chats() == said and bob.log.locator(".from").all_text_contents() == headings
    expect(bob.input).to_have_value("half a thought")
    bob.button("Message alice").click()
    expect(bob.input).to_have_value("/msg alice half a thought")
    bob.audit("chat-dark")

    bob.button("Leave").click()
    expect(bob.page.get_by_role("alertdialog")).to_contain_text("You would lose your draft.")
    bob.audit("question")
    bob.button("Cancel").click()

    alice.end_input()
    bob.is_told("The room is closed")
    expect(bob.page.get_by_text("a secret")).to_be_visible()
    expect(bob.input).to_have_value("/msg alice half a thought")
    bob.audit("closed")
    with bob.page.expect_download() as download:
        bob.button("Save the conversation").click()
    assert "] alice in private to bob: a secret\n" in download.value.path().read_text()


def test_a_reload_waits_for_the_room_and_a_long_wait_is_named(house, visit):
    relay = house.relay("--no-tls")
    alice = house.host("--relay", relay.url)
    bob = visit(web_link(alice).replace("https", "http", 1))
    bob.page.clock.install()
    bob.enter("bob").say("/msg alice private")
    bob.wait_chats(["private"])

    # The relay is back, and nobody has opened the room on it yet.
    bob.page.goto("about:blank")
    alice.signal(signal.SIGSTOP)
    relay.kill()
    relay = house.relay("--no-tls", listen=f"127.0.0.1:{relay.port}")
    bob.page.go_back()
    expect(bob.banner).to_contain_text("Reconnecting")
    bob.say("meanwhile")
    alice.signal(signal.SIGCONT)
    bob.wait_chats(["private", "meanwhile"])

    relay.kill()
    expect(bob.banner).to_contain_text("will be sent then")
    bob.say("never sent")
    bob.page.clock.fast_forward(61_000)
    expect(bob.banner).to_contain_text("The host may be gone")
    bob.say("/quit")
    expect(bob.page.get_by_role("alertdialog")).to_contain_text("lose 1 unsent message.")
    bob.button("Leave anyway").click()
    bob.is_told("You left the room")
    assert bob.page.evaluate("sessionStorage.length") == 0
