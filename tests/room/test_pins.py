"""What a room keeps in sight: pins, and the export."""

import re
import stat

from support.processes import has


def pins(member):
    return member.ask("/pins", "notice", text=has("pinned"))["text"].splitlines()[1:]


def test_pins_outlast_their_author_a_kick_and_the_relay(house, released):
    relay = house.relay()
    alice = house.host("--relay", relay.url)
    old, eve = released.join(alice, "old"), house.join(alice, "eve")
    assert pins(alice) == []
    script = "/pin flag{one}\n/pin a slip\n/unpin 2\n"
    assert house.run("join", alice.invite, "--name", "bob", "--plain", input=script).returncode == 0
    alice.wait("notice", text="bob took away pin 2, by bob: a slip")
    assert "pin 1 already" in alice.refused("/pin flag{one}")
    assert "no pin 2" in alice.refused("/unpin 2")

    invite = alice.ask("/kick eve", "ready")["invite"]
    eve.wait_exit()
    relay.kill()
    house.relay(listen=f"127.0.0.1:{relay.port}")
    for member in (alice, old):
        member.wait("connection", state="up")
    carol = house.join(invite, "carol")
    carol.wait("notice", text="pin 1, by bob: flag{one}")
    assert pins(carol) == ["pin 1, by bob: flag{one}"]
    carol.chat("mark")
    old.wait("chat", text="mark")
    assert not old.seen("notice", text=has("flag")) and not old.seen("error")


def test_the_export_holds_pins_and_chat_and_overwrites_nothing(house, tmux):
    alice = house.host()
    alice.chat("said before")
    alice.say("/pin make test")
    bob = tmux.hackhouse("join", alice.invite, "--name", "bob")
    bob.wait("pin 1, by alice: make test")
    bob.paste("two\n2026-01-01 00:00:00 <alice> lines")
    bob.press("Enter")
    alice.wait("chat", text=has("two"))
    alice.say("/msg bob psst")
    bob.wait("psst")
    bob.say("/export ~/the day.txt")
    bob.wait("exported the pins and 3 messages")

    path = house.home / "the day.txt"
    text = path.read_text()
    assert re.sub(r"(?m)^[-\d]{10} [:\d]{8} ", "", text) == (
        "# Pins\n\npin 1, by alice: make test\n\n# Chat\n\n<alice> said before\n<bob> two\n"
        "    2026-01-01 00:00:00 <alice> lines\n<alice, in private to bob> psst\n"
    )
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "exists already" in alice.refused(f"/export {path}")
    assert "No such file" in alice.refused("/export no/such/folder")
    assert path.read_text() == text
