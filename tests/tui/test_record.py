"""/record, and the real asciinema."""

import json

from support.processes import has
from tui.kit import style_of, wait_row


def test_asciinema_plays_what_the_room_saw(screens, house, tmux):
    owner, bob = screens.driver()
    bob.say("echo before")
    wait_row(bob, "before")
    bob.press("F2")
    bob.say("/record my demo.cast")
    owner.wait("notice", text="bob: is recording the shell")
    house.join(owner, "carol").wait("notice", text="bob: is recording the shell")
    owner.chat("private talk")
    owner.say("/type seq 20; printf '\\\\033[1;31m%s\\\\033[m 日本\\\\n' $((6*7))\\n")
    bob.wait("42 日本\n$\n")
    bob.say("/record stop")
    owner.wait("notice", text="bob: stopped recording the shell")

    cast = house.work / "my demo.cast"
    player = tmux.open("asciinema", "play", "--idle-time-limit", "0.01", cast, size=(80, 13))
    assert player.wait_exit() == 0
    player.wait(lambda text: "\n".join(owner.screen()["rows"][1:]) in text)
    assert style_of(player, "42") == (1, None, {"bold"})
    assert "before" in cast.read_text() and "private talk" not in cast.read_text()
    assert cast.stat().st_mode & 0o777 == 0o600


def test_a_recording_overwrites_nothing_and_ends_with_the_sandbox(house):
    alice = house.host()
    assert "needs a sandbox" in alice.refused("/record a.cast")
    alice.summon()
    (house.work / "kept").write_text("precious")
    assert "exists already" in alice.refused("/record kept")
    assert (house.work / "kept").read_text() == "precious"
    assert "No such file" in alice.refused("/record nowhere/a.cast")
    assert "not recording" in alice.refused("/record stop")

    alice.ask("/record ~/a.cast", "notice", text=has("is recording"))
    assert "already" in alice.refused("/record b.cast")
    alice.ask("/sbx stop", "notice", text=has("the recording is in"))
    header, *events = map(json.loads, (house.home / "a.cast").read_text().splitlines())
    assert (header["version"], header["width"], header["height"]) == (2, 80, 24)
    assert "$" in events[0][2]
