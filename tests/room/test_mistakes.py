"""Words, pastes and notes that could be taken for something else."""

import contextlib
import http.client
import ssl
from pathlib import Path

from support.peer import Peer
from support.processes import has, wait_until


def test_a_word_that_is_a_file_and_a_member_is_refused(house, tmp_path):
    alice = house.host()
    bob = house.join(alice, "bob", "--downloads", tmp_path / "in")
    mallory = house.join(alice, "mallory")
    for sender, name in ((alice, "notes"), (mallory, "alice")):
        (tmp_path / name).write_text(name)
        sender.say(f"/send bob {tmp_path / name}")
        bob.wait("offer", name=name)
    assert "'alice from mallory' or 'notes from alice'" in bob.refused("/accept alice")
    mallory.wait("notice", text=has("offered alice"))
    mallory.say(f"/send alice {tmp_path / 'notes'}")
    alice.wait("offer")
    assert "'alice to bob' or 'notes to alice'" in mallory.refused("/cancel alice")
    mallory.ask("/cancel notes to alice", "file", state="failed", to="alice")
    bob.ask("/accept notes from alice", "file", state="received")
    assert [path.name for path in (tmp_path / "in").iterdir()] == ["notes"]


def test_a_note_about_a_person_is_shown_as_the_owners(house):
    alice = house.host()
    with Peer(alice.invite) as mallory:
        mallory.post(1, "status", {"sandbox": "1" * 32, "state": "ready", "engine": "local"})
        note = {"op": "note", "task": "2" * 32, "agent": alice.id, "text": "removed bob"}
        mallory.post(1, "task", {**note, "op": "state", "asker": alice.id, "state": "done"})
        mallory.post(1, "task", {**note, "op": "held", "asker": alice.id, "hash": "3" * 64}, b"ls")
        mallory.post(1, "task", note)
        assert alice.wait("notice", text=has("removed"))["text"] == "mallory: alice removed bob"
    assert not alice.seen("task") and not alice.seen("confirm")


def test_a_wrapped_invite_with_no_last_newline_and_a_pasted_comment(house, tmux):
    alice = house.host()
    bob = tmux.hackhouse("join", "--name", "bob")
    wait_until(lambda: "Paste the invite" in tmux.stderr)
    bob.paste(f"{alice.invite[:-20]}\n{alice.invite[-20:]}")
    bob.wait(alice.invite[-20:])
    bob.press("Enter")
    bob.wait("/help")
    bob.paste("// comment")
    bob.press("Enter")
    assert alice.wait("chat", text=has("comment"))["text"] == "// comment"


def test_an_escaped_invite_joins_and_a_blank_before_msg_keeps_it_private(house):
    alice = house.host()
    bob = house.join(alice.invite.replace("#", "%23"), "bob")
    assert alice.invite[-12:].encode() not in Path(f"/proc/{bob.popen.pid}/cmdline").read_bytes()
    for number, blank in enumerate((" ", "\t", "\u00a0 ", "\u200b")):
        bob.say(f"{blank}/MSG alice secret {number}")
        assert alice.wait("chat", text=has(f"secret {number}"))["private"]
    bob.say(" /msgs is a folder")
    assert not alice.wait("chat", text=" /msgs is a folder")["private"]

    address = alice.invite.partition("://")[2].replace("#", "/%23")
    host, _, path = address.partition("/")
    trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trusting.check_hostname, trusting.verify_mode = False, ssl.CERT_NONE
    with contextlib.closing(http.client.HTTPSConnection(host, context=trusting)) as browser:
        browser.request("GET", f"/{path}")
        assert b"put the # back" in browser.getresponse().read()


def test_a_flood_is_cut_short_on_the_screen_and_whole_for_a_script(house, tmux):
    alice = house.host()
    bob = tmux.hackhouse("join", alice.invite, "--name", "bob")
    bob.wait("You are in the room")
    with Peer(alice.invite) as mallory:
        for number in range(260):
            mallory.chat(f"spam {number}")
        alice.wait("chat", text="spam 259")
        alice.chat("still heard")
        screen = bob.wait("still heard")
    assert "mallory writes too fast" in screen
    assert len(alice.chats()) == 261
