"""Themes, terminals with less to offer, and the configuration file."""

import pytest

from support.cells import Style
from tui.kit import IN_SHELL, LISTEN, KeyLog, style_of, wait_row

TRUE_COLOUR = {"COLORTERM": "truecolor"}


def colours(window):
    return {colour for row in window.cells() for cell in row for colour in cell.style[:2]} - {None}


@pytest.mark.parametrize(
    ("env", "allowed"),
    [
        (TRUE_COLOUR, lambda colour: isinstance(colour, str)),
        ({"TERM": "xterm-256color"}, range(16, 256).__contains__),
        ({"TERM": "linux"}, range(16).__contains__),
    ],
)
def test_a_theme_is_reduced_to_the_terminals_colours(screens, env, allowed):
    alice = screens.host("--theme", "light", env=env)
    alice.wait("connected")
    assert len(colours(alice)) >= 4 and all(map(allowed, colours(alice)))


def test_without_colour_the_status_line_still_stands_out(screens):
    alice = screens.owner("--theme", "dark", env={"NO_COLOR": "1", **TRUE_COLOUR})
    alice.say("printf '\\033[31m%s\\n' $((6*7))")
    wait_row(alice, "42")
    assert not colours(alice)
    assert "reverse" in style_of(alice, "owns local").attributes


def test_a_locale_without_utf8_gets_ascii_alone(screens, house):
    alice = screens.host("--sbx", "local", env={"LC_ALL": "C"})
    output = alice.tap()
    house.join(alice.way_in, "bob").chat("café 日本")
    alice.wait("bob: cafe ????")
    alice.press("F1")
    alice.wait("Esc close")
    assert output().isascii()


def test_a_theme_of_ones_own_is_listed_and_used(screens):
    screens.configure('\ufeffBase = "Light"\r\naccent = "#FF8000"\r\n', "themes/mine.toml")
    screens.configure('accent = "#ff80"\n', "themes/broken.toml")
    alice = screens.host(env=TRUE_COLOUR)
    alice.say("/theme")
    alice.wait("mine")
    alice.say("/theme mine")
    alice.wait("The theme is mine")
    assert style_of(alice, "/invite") == Style("#ff8000", "#fbfaf6")

    alice.say("/theme broken")
    alice.wait("broken.toml:1:")
    assert style_of(alice, "/invite") == Style("#ff8000", "#fbfaf6")


def test_keys_can_be_moved(screens, house):
    screens.configure('[keys]\ndrive = "Ctrl+G f12"\nzoom = ""\n\n[look]\nmouse = false\n')
    alice = screens.host("--sbx", "local")
    wait_row(alice, "$")
    house.join(alice.way_in, "bob")
    alice.wait("bob joined")
    alice.say("/grant bob")
    alice.wait("Ctrl-G drive")
    alice.press("F12")
    alice.wait(IN_SHELL)
    alice.wait("Ctrl-X revoke all")
    log = KeyLog(house, alice)
    alice.press("F2", "F4")
    log.expect(b"\033OQ\033OS")
    alice.press("C-x")
    alice.wait_gone("bob driver")
    assert alice.ask("mouse_any_flag") == "0"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('[look]\n\ntheme = "drak"\n', ":3: theme: there is no theme 'drak'"),
        ("[look]\nshell_share = 99\n", ":2: shell_share"),
        ('[look]\nlayuot = "side"\n', ":2: "),
        ('[keys]\ndrive = "hyper-q"\n', ":2: drive: 'hyper-q' is not a key"),
        ('[keys]\ndrive = "q"\n', ":2: drive: 'q' is needed for typing"),
        ('[keys]\ndrive = "f4"\n', ":2: drive: f4 is the key for zoom"),
        ('[keys]\npanic = ""\n', ":2: panic: this action must have a key"),
    ],
)
def test_a_mistake_is_reported_with_file_line_and_cause(screens, tmux, text, complaint):
    path = screens.configure(text)
    assert tmux.hackhouse("host", *LISTEN).wait_exit() == 1
    assert f"{path}{complaint}" in tmux.stderr and tmux.stderr.count("\n") == 1
