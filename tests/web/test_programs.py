"""What passes between today's programs and the page."""

import signal

import pytest
from playwright.sync_api import expect

from support.processes import wait_until

pytestmark = pytest.mark.xdist_group("web")


def test_links_titles_the_clipboard_keys_and_colours(house, alice, visit):
    bob = visit(alice).enter("bob")
    bob.take_drive(alice)
    bob.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    (house.work / "show").write_text(
        "\033[H\033[2J\033]8;;https://example.org/a\aa link\033]8;;\a\n\033]2;my <b>title\a"
        "\033]9;built\a\033]52;c;aGVsbG8=\a\033[>1u\033]11;?\a"
    )
    bob.type("stty raw -echo; cat show; cat >keys\n")
    expect(bob.page.locator("#shell-title")).to_have_text("my <b>title")
    bob.sees("The shell says: built")
    assert bob.clipboard() != "hello"
    bob.audit("copy-offer")
    bob.button("Copy 5 B").click()
    wait_until(lambda: bob.clipboard() == "hello", "the clipboard")

    bob.press("Shift+Enter", "Enter")
    keys, wanted = house.work / "keys", b"\033]11;rgb:0d0d/1010/1414\a\033[13;2u\r"
    wait_until(lambda: keys.read_bytes() == wanted, keys.read_bytes)

    screen = bob.page.locator(".xterm-screen")
    screen.hover(position={"x": 12, "y": 6})
    expect(bob.page.locator(".xterm-cursor-pointer")).to_be_visible()
    screen.click(position={"x": 12, "y": 6})
    expect(bob.page.get_by_role("alertdialog")).to_contain_text("https://example.org/a")


def test_keys_that_meet_no_answer_are_told_of(house, visit):
    alice = house.host("--relay", house.relay().url)
    alice.summon()
    bob = visit(alice).enter("bob")
    bob.take_drive(alice)
    bob.type("echo $((6 * 7))\n")
    bob.wait_row("42")
    alice.signal(signal.SIGSTOP)
    try:
        bob.type("x")
        bob.sees("alice does not answer")
    finally:
        alice.signal(signal.SIGCONT)
    bob.sees("alice answers again")
