"""Getting the invite off the screen."""

import ctypes
import re

import pytest

from support.processes import wait_until
from tui.kit import find, wait_row

SCALE = 4


def scan(rows):
    """What zbar reads in a screen of half blocks, or None."""
    width = max(map(len, rows))
    lines = [
        bytes(255 * (glyph in ("█", half)) for glyph in row.ljust(width) for _ in range(SCALE))
        for row in rows
        for half in "▀▄"
        for _ in range(SCALE)
    ]
    pixels = b"".join(lines)
    zbar = ctypes.CDLL("libzbar.so.0")

    def made_by(function, *args):
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*args))

    scanner, image = made_by(zbar.zbar_image_scanner_create), made_by(zbar.zbar_image_create)
    zbar.zbar_image_set_format(image, ctypes.c_ulong(int.from_bytes(b"Y800", "little")))
    zbar.zbar_image_set_size(image, width * SCALE, len(lines))
    zbar.zbar_image_set_data(image, pixels, ctypes.c_ulong(len(pixels)), None)
    if zbar.zbar_scan_image(scanner, image) != 1:
        return None
    symbol = made_by(zbar.zbar_image_first_symbol, image)
    return ctypes.string_at(made_by(zbar.zbar_symbol_get_data, symbol)).decode()


@pytest.mark.parametrize("size", [(80, 24), (40, 24), (200, 50), (60, 12)])
def test_the_first_screen_has_an_invite_that_the_terminal_selects_whole(screens, house, size):
    alice = screens.host(size=size)
    assert alice.way_in in [line.strip() for line in alice.text("-J").split("\n")]
    assert alice.ask("mouse_any_flag") == "0"
    assert house.join(alice.way_in, "bob").invite == alice.way_in


def test_the_invite_is_copied_by_a_click_and_by_its_command(screens, house, tmux):
    alice = screens.host("--sbx", "local")
    wait_row(alice, "$")
    alice.click(*find(alice, "hackhouse://")[:2])
    wait_until(lambda: tmux.clipboard() == alice.way_in, tmux.clipboard)
    tmux.run("delete-buffer")

    house.join(alice.way_in, "bob")
    alice.wait_gone("hackhouse://")
    alice.say("/invite")
    wait_until(lambda: tmux.clipboard() == alice.way_in, tmux.clipboard)
    assert alice.invite() == alice.way_in
    wait_until(lambda: alice.ask("mouse_any_flag") == "0", "the mouse to be given back")


def test_after_a_kick_the_new_invite_shows_only_when_asked_for(screens, house, tmux):
    alice = screens.host()
    bob = screens.join(alice.way_in)
    carol = house.join(alice.way_in, "carol")
    alice.wait("carol joined")
    alice.say("/kick bob")
    assert "hackhouse://" not in alice.wait("the room has moved")
    bob.wait_exit()
    assert "kicked" in tmux.stderr and bob.ask("alternate_on") == "0"

    alice.say("/invite")
    carol.wait("ready", invite=alice.invite())
    assert carol.invite != alice.way_in


def test_an_open_invite_gives_way_to_the_one_after_a_kick(screens, house, tmux):
    alice = house.host()
    bob = screens.join(alice.invite)
    house.join(alice, "eve")
    bob.say("/invite")
    bob.wait(alice.invite[-12:])
    moved = alice.ask("/kick eve", "ready")["invite"]
    wait_until(lambda: bob.invite() == moved, bob.text)


@pytest.mark.parametrize("size", [(80, 24), (120, 50)])
def test_a_real_scanner_reads_the_qr_code(screens, house, tmux, size):
    alice = screens.host("--relay", house.relay().url, size=size)
    alice.say("/invite qr")
    alice.wait("█")
    link = wait_until(tmux.clipboard)
    assert re.fullmatch(r"https://127\.0\.0\.1:\d+/#.+", link)
    assert wait_until(lambda: scan(alice.rows()), alice.text) == link
