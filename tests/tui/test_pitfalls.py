"""Faults of drawing and of keys that users of similar programs have met."""

import subprocess

import pytest

from support.cells import Style
from support.processes import wait_until
from tui.kit import KeyLog, find, shell_size, style_of, wait_row, wait_same_shell

CODER = "👩\u200d💻"


def test_a_line_after_a_wide_prompt_is_edited_in_the_right_cells(screens):
    owner, bob = screens.driver()
    carol = screens.join(owner.invite, "carol")
    bob.say("PS1='🚀 日本> '; clear")
    wait_row(bob, "🚀 日本>")
    bob.send("echo helo wXorld")
    bob.press(*["Left"] * 4, "BSpace", *["Left"] * 3, "l")

    for member in (bob, carol):
        wait_row(member, "🚀 日本> echo hello world")
    wait_until(lambda: bob.cursor() == (1, 18), bob.cursor)
    wait_until(lambda: "reverse" in carol.cells()[1][18].style.attributes, "a watcher's cursor")
    assert owner.screen()["cursor"] == [0, 18]
    bob.press("Enter")
    wait_row(carol, "hello world")


# tmux gives the first two columns. The others it measures otherwise than a reader would.
@pytest.mark.parametrize("emoji", [CODER, "👍🏽", "❤\ufe0f", "🏳\ufe0f\u200d🌈"])
def test_a_joined_emoji_moves_no_border(screens, house, emoji):
    alice = screens.host(size=(140, 24))
    bob = house.join(alice.way_in, "bob")
    bob.chat(f"in chat {emoji}{emoji} end")
    alice.wait(" end")

    def dividers():
        return {col for row in alice.cells() for col, cell in enumerate(row) if cell.text == "│"}

    assert dividers() == {113}
    alice.say("/sbx local")
    wait_row(alice, "$")
    alice.say(f"/type for n in 1 2 3 4 5 6; do echo {emoji}{emoji} row$n; done\\n")
    alice.wait("row6")
    assert dividers() == {shell_size(alice)[0]}


def test_the_main_screen_returns_after_a_resize_under_less(screens):
    alice = screens.owner()
    bob = screens.join(alice.way_in, size=(80, 40))
    alice.wait("bob joined")
    alice.say("seq 99")
    alice.wait("\n99\n$\n")
    alice.say("less /etc/passwd")
    alice.wait("root:")
    for size, shell in (((50, 14), (50, 6)), ((80, 30), (80, 17))):
        alice.resize(*size)
        bob.wait(lambda _, shell=shell: shell_size(bob) == shell)
    alice.press("q")

    for member in (alice, bob):
        member.wait("\n98\n99\n$ less /etc/passwd\n$\n")


@pytest.mark.parametrize(
    ("codes", "fg", "bg"),
    [("38;5;33;48;5;226", 33, 226), ("38;2;1;2;3;48;2;250;128;0", "#010203", "#fa8000")],
)
def test_bold_and_both_colours_reach_everyone(screens, codes, fg, bg):
    true_colour = {"env": {"COLORTERM": "truecolor"}}
    alice = screens.owner(**true_colour)
    bob = screens.join(alice.way_in, **true_colour)
    alice.say(f"printf '\\033[1;{codes}m%s\\033[0m\\n%s\\n' $((6*7))hi $((6*7))next")
    alice.wait("42next")

    for member in (alice, bob, screens.join(alice.way_in, "newcomer", **true_colour)):
        assert style_of(member, "42hi") == Style(fg, bg, {"bold"})
        assert style_of(member, "42next") == Style()


def test_a_paste_is_one_draft_and_one_message(screens, house):
    alice = screens.host()
    bob = house.join(alice.way_in, "bob")
    text = "one\ntwo\n/quit\n  four\nfive"
    alice.paste(text)
    alice.wait("› one\n  two\n  /quit\n    four\n  five\n")
    bob.chat("nothing yet")

    alice.press("Enter")
    bob.wait("chat", text=text)
    assert bob.chats() == ["nothing yet", text]
    alice.wait("alice: one\n      two\n      /quit\n        four\n      five\n")


def test_half_a_sequence_times_out_and_swallows_nothing(screens, house):
    _, bob = screens.driver()
    log = KeyLog(house, bob)
    for half in (b"\033O", b"\033[", b"\033", b"\033]", b"\033P"):
        bob.send(half)
        log.expect(half)
        bob.send("x")
        log.expect(b"x")


def sent_by(terminal):
    script = "".join(f"tput -T {terminal} {key}\n" for key in ("khome", "kend", "kdch1", "kf5"))
    return subprocess.run(["sh", "-ec", script], capture_output=True, check=True).stdout


@pytest.mark.parametrize(
    ("mode", "wanted"),
    [("\\033[?1h", b"\033OH\033OF\033[3~\033[15~"), ("\\033[?1l", b"\033[H\033[F\033[3~\033[15~")],
)
def test_any_terminals_keys_arrive_as_the_editor_expects(screens, house, mode, wanted):
    _, bob = screens.driver()
    log = KeyLog(house, bob, mode)
    for terminal in ("rxvt", "rxvt-unicode", "linux", "tmux-256color", "xterm"):
        bob.send(sent_by(terminal))
        log.expect(wanted)


def test_the_mouse_works_at_column_260(screens, house):
    owner, bob = screens.driver(shell="299x13", size=(300, 30))
    for n in range(30):
        owner.say(f"line {n}.")
    bob.wait("line 29.")
    log = KeyLog(house, bob, "\\033[?1000h\\033[?1006h")
    bob.click(5, 259)
    bob.mouse(65, 5, 259)
    log.expect(b"\033[<0;260;5M\033[<0;260;5m\033[<65;260;5M")

    chat_row = find(bob, "line 29.")[0]
    bob.mouse(64, chat_row, 259)
    bob.wait_gone("line 29.")
    bob.click(chat_row, 259)
    bob.wait("› type a message")
    bob.click(5, 259)
    bob.send("z")
    log.expect(b"z")
    wait_same_shell(bob, owner)


def test_a_paste_reaches_a_program_in_its_brackets(screens, house):
    _, bob = screens.driver()
    log = KeyLog(house, bob, "\\033[?2004h")
    bob.paste("one\n\x18two")
    log.expect(b"\033[200~one\rtwo\033[201~")
