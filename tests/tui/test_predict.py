"""Typing on a link that delays each way by 200 ms."""

import re

import pytest

from support.processes import wait_until
from support.proxy import Proxy
from tui.kit import style_of, wait_row

UNDERLINED = r"\033\[(?:\d+;)*4(?:;\d+)*m"


@pytest.fixture
def link():
    with Proxy(delay=0.2) as proxy:
        yield proxy


def type_until_predicted(bob, output):
    """Nothing is guessed until the line has been seen to echo."""
    bob.send(": ")
    typed = "$ : "
    while not re.search(UNDERLINED + "a", output()):
        assert len(typed) < 60, "no key was predicted"
        bob.send("a")
        typed += "a"
        wait_row(bob, typed)
        bob.wait(lambda text: not re.search(UNDERLINED, text), "-e")
    return typed


def test_typing_shows_before_its_echo_and_is_marked_until_then(screens, link):
    owner, bob = screens.driver(link.carry)
    output = bob.tap()
    typed = type_until_predicted(bob, output)

    link.stall()
    bob.send("ж")
    wait_until(lambda: re.search(UNDERLINED + "ж", output()), "a guess")
    assert owner.screen()["rows"][0] == typed
    link.mend()
    owner.wait_screen(typed + "ж")
    bob.wait(lambda text: "ж" in text and not re.search(UNDERLINED, text), "-e")
    assert not style_of(bob, "ж").attributes


@pytest.mark.parametrize("typed_ahead", [False, True])
def test_a_password_is_never_shown(screens, link, typed_ahead):
    owner, bob = screens.driver(link.carry)
    output = bob.tap()
    type_until_predicted(bob, output)
    bob.say("; read -rsp Pass$((6*7)): word; echo; echo length ${#word}")
    if typed_ahead:
        owner.wait_screen("Pass42:")
    else:
        bob.wait("Pass42:")
    for letter in "пароль":
        bob.send(letter)
        owner.chat(letter.encode().hex())
        bob.wait(letter.encode().hex())
    bob.press("Enter")
    wait_row(bob, "length 6")
    assert not set("пароль") & set(output())


def test_prediction_can_be_turned_off(screens, link):
    screens.configure('[look]\npredict = "never"\n')
    _, bob = screens.driver(link.carry)
    output = bob.tap()
    for count in range(1, 7):
        bob.send("a")
        wait_row(bob, "$ " + "a" * count)
    assert not re.search(UNDERLINED, output())
