"""The shared shell in xterm.js."""

import random

import pytest
from playwright.sync_api import expect

from support.processes import has, wait_until
from web.kit import web_link

pytestmark = pytest.mark.xdist_group("web")


def test_a_guest_reaches_every_line(alice, visit):
    def whole_text():
        bob.say("/screen all")
        expect(bob.page.locator("#text-body")).to_be_visible()
        text = bob.page.locator("#text-body").text_content()
        bob.page.locator("#text-close").click()
        return text.split("\n")

    alice.say(r"/type seq -f %0300g 1500; echo end$?\n")
    alice.wait_screen("end0")
    bob = visit(alice).enter("bob")
    bob.wait_row("end0")
    wrapped = [f"{n:0300}" for n in range(1, 1501)]
    assert [line for line in whole_text() if line.isdigit()] == wrapped

    alice.say(r"/type seq 3000; echo more$?\n")
    bob.wait_row("more0")
    assert [line for line in whole_text() if line.isdigit()] == wrapped + [
        str(n) for n in range(1, 3001)
    ]

    alice.say(r"/type seq 30000; echo last$?\n")
    bob.wait_row("last0")
    bob.wait_same_screen(alice)
    oldest = alice.ask("/screen all", "screen")["scrollback"][0]
    assert [line for line in whole_text() if line.isdigit()] == [
        str(n) for n in range(int(oldest), 30001)
    ]
    bob.page.locator(".xterm-screen").hover()
    slider = bob.page.locator(".xterm .scrollbar.vertical .slider").first
    slider.hover(force=True)
    bob.page.mouse.down()
    bob.page.mouse.move(slider.bounding_box()["x"], 0, steps=3)
    bob.page.mouse.up()
    wait_until(lambda: bob.rows()[0] == oldest, lambda: f"{oldest} on top of {bob.rows()}")

    # A resize has every line fetched again, which must not move the reader.
    alice.say(f"/size 90x{len(alice.screen()['rows'])}")
    alice.chat("resized")
    bob.sees("resized")
    assert whole_text()[0] == oldest
    assert bob.rows()[0] == oldest


def test_a_late_guest_gets_the_screen_and_scrollback_and_follows_a_flood(alice, visit):
    alice.say(r"/type seq 100; printf '\\033[38;2;1;200;3mgreen\\033[m 世界 é\\n'\n")
    alice.wait_screen("green 世界")
    bob = visit(alice).enter("bob")
    bob.wait_same_screen(alice)
    green = bob.page.locator(".xterm-rows span", has_text="green").last
    expect(green).to_have_css("color", "rgb(1, 200, 3)")

    # One notch goes as far after the font has been rescaled.
    def notch():
        bob.page.locator(".xterm-screen").hover()
        top = int(bob.rows()[0])
        bob.page.mouse.wheel(0, -120)
        wait_until(lambda: int(bob.rows()[0]) != top, "a scroll")
        return top - int(bob.rows()[0])

    for width in (1280, 920, 1600):
        before = bob.page.locator(".xterm-screen").bounding_box()["width"]
        bob.page.set_viewport_size({"width": width, "height": 800})
        if width != 1280:
            expect(bob.page.locator(".xterm-screen")).not_to_have_css("width", f"{before:g}px")
        assert 1 <= notch() <= 12
    wait_until(lambda: bob.page.mouse.wheel(0, -2000) or "1" in bob.rows(), "the first line")
    bob.button("Back to the live screen ↓").click()

    alice.say(r"/type seq 200000; echo fin$?\n")
    bob.wait_row("fin0")
    bob.wait_same_screen(alice)
    alice.say("/sbx stop")
    bob.sees("alice's local sandbox has stopped")
    expect(bob.page.get_by_role("region", name="Sandbox")).to_be_hidden()


def test_typing_needs_drive_which_outlasts_a_reload(house, alice, visit):
    bob = visit(alice).enter("bob")
    bob.wait_row("$")
    bob.page.locator(".xterm-screen").click()
    bob.type("touch no\n")
    expect(bob.hint).to_contain_text("You have no drive. Ask alice to /grant bob")

    bob.button("Ask for drive").click()
    alice.wait("notice", text=has("/grant bob"))
    bob.take_drive(alice)
    bob.type("echo $((6*7))\n")
    bob.wait_row("42")
    assert not (house.work / "no").exists()

    alice.wait_roster(lambda roster: roster["bob"]["driver"])
    before = alice.roster()["bob"]
    bob.page.reload()
    bob.button("You have drive").click()
    bob.type("echo $((7*7))\n")
    bob.wait_row("49")
    alice.wait_roster(lambda roster: roster.get("bob") == before)

    alice.say("/revoke bob")
    expect(bob.button("Ask for drive")).to_be_visible()
    bob.say(r"/type id\n")
    bob.sees("You have no drive")


def test_vim_and_a_paste_by_keyboard_alone(house, alice, visit):
    bob = visit(alice).enter("bob")
    expect(bob.input).to_be_focused()
    bob.wait_row("$")
    bob.press("F2")
    alice.wait("notice", text=has("/grant bob"))
    alice.say("/grant bob")
    expect(bob.button("You have drive")).to_be_visible()

    bob.press("F2")
    bob.type("vim -u NONE -N -n -i NONE a\n")
    bob.wait_row("~")
    bob.type("iac")
    bob.press("ArrowLeft", "b", "End", "Enter")
    pasted = "".join(f"línea {number}\n" for number in range(2500))
    bob.paste(pasted + "\x1b[201~end")
    bob.wait_row("[201~end")
    bob.wait_same_screen(alice)
    bob.press("Escape")
    bob.type(":wq\n")
    bob.wait_row("$")
    assert (house.work / "a").read_text() == f"abc\n{pasted}[201~end\n"

    bob.press("F2")
    bob.type("/scr")
    bob.press("Tab", "Enter")
    expect(bob.log.locator("pre")).to_contain_text("$ vim -u NONE")


def scribble(seed):
    """Output that moves, scrolls and overwrites, with characters whose width is disputed."""
    pick = random.Random(seed)
    words = [
        "plain ",
        "世界",
        "e\u0301",
        "😀",
        "👩‍💻",
        "❤️",
        "🫠",
        "🇩🇪",
        "─",
        "\r\n",
        "\t",
        "x" * 70,
    ]
    moves = ["{};{}H", "{}L", "{}M", "{}P", "{}@", "{}S", "{}T", "K", "3{}m", "?1049h", "?1049l"]

    def piece():
        if pick.random() < 0.7:
            return pick.choice(words)
        return "\x1b[" + pick.choice(moves).format(pick.randrange(24), pick.randrange(81))

    return "".join(piece() for _ in range(150))


def test_xterm_draws_what_the_owners_emulator_holds(house, alice, visit):
    bob = visit(alice).enter("bob")
    for seed in range(12):
        (house.work / "scribble").write_text(scribble(seed))
        alice.say(rf"/type cat scribble; echo; echo done $(({seed}))\n")
        alice.wait_screen(f"done {seed}")
        bob.wait_same_screen(alice)


def test_the_page_follows_the_owners_size(house, tmux, visit):
    flags = ("--name", "alice", "--listen", "127.0.0.1:0")
    owner = tmux.hackhouse("host", *flags, size=(140, 40))
    invite = owner.invite()
    carol, bob = house.join(invite, "carol"), visit(web_link(invite)).enter("bob")
    owner.say("/sbx local")
    bob.wait_row("$")
    owner.say(r"/type seq -s , 900; echo fin$?\n")
    bob.wait_row("fin0")

    for size in [(70, 20), (200, 60)]:
        before = len(bob.rows())
        owner.resize(*size)
        wait_until(lambda before=before: len(bob.rows()) != before, "another size")
        bob.wait_same_screen(carol)
        expect(bob.page.locator(".xterm-screen")).to_be_in_viewport(ratio=1)
