"""The same steps on the full screen and in the page, with the same results."""

import re

import pytest

from support.processes import has, wait_until

pytestmark = pytest.mark.xdist_group("web")


class Terminal:
    def __init__(self, request, host):
        tmux, house = map(request.getfixturevalue, ("tmux", "house"))
        flags = ("--name", "bob", "--downloads", house.home / "got")
        self.window = tmux.hackhouse("join", host.invite, *flags, size=(240, 70))
        self.say, self.paste, self.type = self.window.say, self.window.paste, self.window.send

    def press(self, key):
        self.window.press(key)

    def text(self):
        return self.window.text()


class Page:
    def __init__(self, request, host):
        guest = request.getfixturevalue("visit")(host).enter("bob")
        self.say, self.paste, self.type, self.press = (
            guest.say,
            guest.paste,
            guest.type,
            guest.press,
        )
        self.text = guest.page.locator("#room").inner_text


@pytest.mark.parametrize("client", [Terminal, Page])
def test_commands_and_keys_mean_the_same(request, house, alice, client):
    bob = client(request, alice)
    alice.wait_roster(lambda roster: "bob" in roster)

    def sees(pattern):
        wait_until(lambda: re.search(pattern, bob.text(), re.I), lambda: (pattern, bob.text()))

    for name in "abcde":
        (house.work / f"{name}.txt").write_text(name)
        alice.say(f"/send bob {name}.txt")
        sees(f"{name}.txt")
    for line, state, name in [
        ("/accept c.txt", "sent", "c.txt"),
        ("/reject b.txt", "failed", "b.txt"),
        ("/accept", "sent", "e.txt"),
        ("/reject alice", "failed", "d.txt"),
        ("/accept all", "sent", "a.txt"),
    ]:
        mark = alice.mark()
        bob.say(line)
        assert alice.wait("file", mark, state=state)["path"].endswith(name)

    for line, answer in [
        ("/accept", "no offer is waiting"),
        ("/cancel x", "there is no such transfer"),
        ("/transfers", "no transfers"),
        ("/theme nonesuch", "no theme.*nonesuch"),
        ("/msg nobody hi", "nobody.*called"),
        ("/type x", "drive.*/grant bob"),
    ]:
        bob.say(line)
        sees(answer)
    bob.say("//etc")
    alice.wait("chat", text="/etc")

    # A grant leaves the keys in the chat.
    bob.type("half")
    bob.press("F2")
    alice.wait("notice", text=has("/grant bob"))
    alice.say("/grant bob")
    sees("F2.* sends your keys to the shell")
    bob.type(" a line")
    bob.press("Enter")
    alice.wait("chat", text="half a line")

    bob.press("F2")
    bob.type("cat -vT")
    bob.press("Enter")
    bob.paste("safe\x03\x04\x7f\ttouch x\n")
    alice.wait_screen("safe^Itouch x")

    bob.press("F2")
    alice.say("/pin flag{one}")
    for line, answer in [
        ("/pins", "pin 1, by alice: flag{one}"),
        ("/pin two", "pin 2, by bob: two"),
        ("/pin two", "that is pin 2 already"),
        ("/unpin 1", "bob took away pin 1"),
        ("/unpin 7", "there is no pin 7"),
        ("/shell nonesuch", "no shell called 'nonesuch'"),
        ("/shell new build", "build"),
        ("/shell new build", "build.* already|already.* build"),
        ("/size 61x17", "the shell build now keeps that size"),
        ("/size wide", "usage: /size"),
        (r"/type stty size\n", "17 61"),
        ("/shell", "> build: watched by bob"),
        ("/follow bob", "cannot follow yourself"),
        ("/follow alice", r"safe\^Itouch x"),
    ]:
        bob.say(line)
        sees(answer)
    alice.wait("notice", text=has("bob took away pin 1"))
    alice.say("/shell show build")
    sees("17 61")
    alice.say("/grant bob own")
    sees("alice took you to your own shell")
    bob.say(r"/type echo own$((6*7))\n")
    sees("own42")
