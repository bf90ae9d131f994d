"""What passes between today's programs and the user's own terminal."""

import base64

from support.processes import wait_until
from tui.kit import IN_CHAT, KeyLog, wait_row

LIGHT = "\033]10;rgb:1111/2222/3333\033\\\033]11;rgb:ffff/ffff/eeee\033\\"


def wait_written(output, wanted):
    wait_until(lambda: wanted in output(), lambda: f"{wanted!r} in {output()[-2000:]!r}")


def copy(text):
    return rf"printf '\033]52;c;{base64.b64encode(text.encode()).decode()}\a\033]52;c;?\a'"


def test_links_titles_and_notifications_are_written_afresh(screens):
    screens.configure('[look]\nnotify = "osc777"\n')
    _, bob = screens.driver(env={"COLORTERM": "truecolor"})
    output = bob.tap()
    bob.say(
        r"printf '\033]8;;https://example.org/\a\033[4:3;58;2;1;2;3mgood\033[m"
        r"\033]8;;file:///etc/passwd\abad\033]8;;\a\n\033]2;my %s\a\033]9;%s\a' title built; read"
    )
    wait_row(bob, "goodbad")
    bob.wait("The shell says: built")
    wait_written(output, "\033]777;notify;hackhouse;built\033\\")
    wait_written(output, ";https://example.org/\033\\good")
    assert "\033[58:2::1:2:3m" in output() and "\033]8;id=" in output()
    assert all("file:" not in part.partition("\033\\")[0] for part in output().split("\033]8;")[1:])
    wait_until(lambda: bob.ask("pane_title") == "hackhouse: my title", "the title")

    bob.press("F2")
    bob.say("/quit")
    assert bob.wait_exit() == 0
    assert "my title" not in bob.ask("pane_title")


def test_a_program_gets_the_drivers_modifiers_and_colours(screens, house, tmux):
    tmux.run("set", "-s", "extended-keys", "on")
    _, bob = screens.driver()
    output = bob.tap()
    log = KeyLog(house, bob, r"\033[>1u\033[?2031h")
    wait_written(output, "\033[>5u")
    bob.press("S-Enter", "C-c", "a")
    log.expect(b"\033[13;2u\033[99;5ua")

    bob.send("\033[?997;2n")
    wait_written(output, "\033]11;?")
    bob.send(LIGHT)
    log.expect(b"\033[?997;2n")

    bob.press("F2")
    bob.wait(IN_CHAT)
    wait_written(output, "\033[<u\033[>4m")


def test_only_the_driver_is_offered_the_clipboard_and_must_agree(screens, house, tmux):
    owner, bob = screens.driver()
    eve = screens.join(owner.invite, "eve")
    owner.say("/grant eve")
    eve.wait("drive: alice, bob, eve")
    text = "first line\n" + "x" * 1000
    bob.say(f"clear; {copy(text)}; echo do$?e")
    bob.wait("F10 copy  The shell offers 1011 bytes for your clipboard: first line")
    wait_row(eve, "do0e")
    assert "clipboard" not in eve.text() and tmux.clipboard() == ""

    bob.press("F10")
    wait_until(lambda: tmux.clipboard() == text, "the clipboard")
    log = KeyLog(house, bob)
    bob.press("F10")
    log.expect(b"\033[21~")


def test_a_frame_that_never_ends_is_shown(screens):
    _, bob = screens.driver()
    bob.say(r"printf '\033[?2026h%s\n' $((6 * 7)); read")
    wait_row(bob, "42")


def test_a_basic_terminal_is_sent_no_strings(screens):
    _, bob = screens.driver(env={"TERM": "linux"})
    output = bob.tap()
    bob.say(r"printf '\033]8;;http://x\a\033]2;t\a\033[>1u%s\n' $((6 * 7)); read")
    wait_written(output, "42")
    assert "\033]" not in output() and "\033[>" not in output()
