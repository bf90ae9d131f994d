"""Where keys go, and that no part of a line runs."""

import pytest
from playwright.sync_api import expect

from support.peer import Peer
from support.processes import has, wait_until
from support.proxy import Proxy
from web.kit import web_link

pytestmark = pytest.mark.xdist_group("web")
TO_SHELL, TO_CHAT = "Keys go to the shell", "Keys go to the chat"
TYPE_WHILE_LOADING = """addEventListener("DOMContentLoaded", () =>
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "e", bubbles: true })))"""


def test_no_grant_cut_or_reload_runs_half_a_line_or_posts_it(house, alice, visit):
    kept = house.work / "keep.txt"
    kept.touch()

    def types_a_whole_line(number):
        expect(bob.keys_go).to_have_text(TO_SHELL)
        bob.type(f"echo rm keep.txt $(({number}))\n")
        bob.wait_row(f"rm keep.txt {number}")
        assert kept.exists() and alice.chats() == []

    with Proxy() as proxy:
        bob = visit(web_link(proxy.carry(alice.invite))).enter("bob")
        bob.button("Ask for drive").click()
        alice.wait("notice", text=has("/grant bob"))
        expect(bob.keys_go).to_contain_text("you have no drive")
        alice.say("/grant bob")
        types_a_whole_line(1)
        bob.audit("driving")

        alice.say("/revoke bob")
        expect(bob.keys_go).to_contain_text("you have no drive")
        bob.type("echo ")
        alice.say("/grant bob")
        expect(bob.keys_go).to_contain_text("part of this line was lost")
        bob.type("rm keep.txt\n")
        types_a_whole_line(2)

        # These keys are sent, and never arrive.
        proxy.stall()
        bob.type("echo ")
        proxy.cut()
        expect(bob.keys_go).to_contain_text("no connection")
        proxy.mend()
        expect(bob.keys_go).to_contain_text("part of this line was lost")
        bob.type("rm keep.txt\n")
        types_a_whole_line(3)

        asked = []
        bob.page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
        bob.page.reload()
        assert asked == ["beforeunload"]
        types_a_whole_line(4)

        # The line starts while the page is still loading.
        bob.page.add_init_script(TYPE_WHILE_LOADING)
        bob.page.reload()
        expect(bob.button("You have drive")).to_be_visible()
        bob.type("rm keep.txt\n")
        expect(bob.keys_go).to_contain_text("Keys go nowhere")
        bob.press("F2")
        types_a_whole_line(5)

        # A space in a line presses no button.
        bob.button("Leave").focus()
        bob.type("echo rm keep.txt\n")
        expect(bob.hint).to_contain_text("That went nowhere")
        bob.press("F2")
        types_a_whole_line(6)


def test_the_focus_stays_and_ctrl_c_interrupts(alice, visit):
    bob = visit(alice).enter("bob")
    expect(bob.keys_go).to_have_text(TO_CHAT)
    bob.press("F2")
    alice.wait("notice", text=has("/grant bob"))
    alice.say("/grant bob")
    expect(bob.hint).to_have_text("You have drive: F2 or a click sends your keys to the shell")
    expect(bob.keys_go).to_have_text(TO_CHAT)

    bob.button("Message alice").focus()
    with Peer(alice.invite, "carol"):
        expect(bob.people).to_contain_text("carol")
        expect(bob.button("Message alice")).to_be_focused()

    frame, shell = bob.page.locator("#screen"), bob.page.get_by_label("Shared shell")
    frame.click(position={"x": 20, "y": frame.bounding_box()["height"] - 4})
    bob.type("seq 100; echo word$?; cat\n")
    bob.wait_row("word0")
    bob.page.locator(".xterm-screen").hover()
    bob.page.mouse.wheel(0, -200)
    for label in ("Back to the live screen ↓", "Zoom in", "Switch between light and dark"):
        bob.button(label).click()
        expect(shell).to_be_focused()

    def select(word):
        box = bob.page.locator(".xterm-rows").get_by_text(word, exact=True).bounding_box()
        bob.page.mouse.dblclick(box["x"] + 8, box["y"] + 8)

    select("word0")
    bob.press("Control+c")
    wait_until(lambda: bob.clipboard() == "word0", "the copy")
    assert "^C" not in bob.rows()
    bob.press("Control+c")
    bob.wait_row("^C")

    # A selection that has scrolled away does not count.
    select("word0")
    alice.say(r"/type seq 1000 1100; cat\n")
    bob.wait_row("1100")
    bob.press("Control+c")
    bob.wait_row("^C")
