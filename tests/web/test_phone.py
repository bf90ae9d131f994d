"""A phone can do what a desktop can."""

import pytest
from playwright.sync_api import expect

from support.processes import wait_until
from web.kit import PHONE

pytestmark = pytest.mark.xdist_group("web")


def test_a_phone_chats_drives_and_copies(house, alice, visit):
    bob = visit(alice, PHONE).enter("bob")
    bob.input.tap()
    bob.type("one\ntwo")
    bob.button("Send").tap()
    alice.wait("chat", text="one\ntwo")
    bob.audit("phone-chat")
    bob.button("People 2").tap()
    bob.audit("phone-people")

    bob.button("Shell").tap()
    bob.take_drive(alice)
    bob.type("echo $((6*7)); cat -vT\n")
    bob.wait_row("42")
    for key in ("Esc", "Tab", "Up", "Down", "Right", "Left", "Ctrl"):
        bob.button(key).tap()
    bob.type("aa\n")
    bob.wait_row("^[^I^[[A^[[B^[[C^[[D^Aa")

    input_method = bob.page.context.new_cdp_session(bob.page)
    for text, key in [("ni", "Tab"), ("hao", "Esc")]:
        ends = {"selectionStart": len(text), "selectionEnd": len(text)}
        input_method.send("Input.imeSetComposition", {"text": text, **ends})
        bob.button(key).tap()
    bob.type(".\n")
    bob.wait_row("ni^Ihao^[.")
    bob.press("Control+d")
    for part in (bob.page.locator(".xterm-screen"), bob.button("Paste"), bob.button("Leave")):
        expect(part).to_be_in_viewport(ratio=1)
    bob.audit("phone-shell")

    bob.type("stty size\n")
    bob.wait_row("24 80")
    lines = ["x" * (80 - spare) + end for spare in (0, 1, 2) for end in ("😀😀 end", "น้ำใจดี")]
    (house.work / "lines").write_text("".join(f"{line}\n" for line in lines))
    bob.type("cat lines; echo fin$?\n")
    bob.wait_row("fin0")
    bob.button("Copy from the shell").tap()
    copied = bob.page.get_by_role("dialog").get_by_role("region").text_content().split("\n")
    assert [line for line in copied if line.startswith("xxx")] == lines
    bob.audit("phone-copy")
    bob.button("Close").tap()

    bob.button("Zoom in").tap()
    alice.say("/type " + "x" * 70 + "far")
    wait_until(lambda: bob.page.locator("#screen").evaluate("frame => frame.scrollLeft") > 100)
    expect(bob.page.locator(".xterm-cursor")).to_be_in_viewport()
    alice.chat("look here")
    bob.button("Chat 1").tap()
    expect(bob.page.get_by_text("look here")).to_be_in_viewport()

    # Sideways, this is what a keyboard leaves.
    bob.button("Shell").tap()
    bob.button("You have drive").tap()
    bob.page.set_viewport_size({"width": 844, "height": 170})
    wait_until(lambda: bob.page.locator("#screen").bounding_box()["height"] > 120, "room")
    for part in (bob.page.locator(".xterm-cursor"), bob.button("Esc")):
        expect(part).to_be_in_viewport()
    bob.audit("phone-sideways")
