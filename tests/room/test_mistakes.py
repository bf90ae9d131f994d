"""Words, pastes and notes that could be taken for something else."""

from support.peer import Peer
from support.processes import has


def test_a_word_that_is_a_file_and_a_member_is_refused(house, tmp_path):
    alice = house.host()
    bob = house.join(alice, "bob", "--downloads", tmp_path / "in")
    mallory = house.join(alice, "mallory")
    for sender, name in ((alice, "notes"), (mallory, "alice")):
        (tmp_path / name).write_text(name)
        sender.say(f"/send bob {tmp_path / name}")
        bob.wait("offer", name=name)
    assert "'alice from mallory' or 'notes from alice'" in bob.refused("/accept alice")
    bob.ask("/accept notes from alice", "file", state="received")
    assert [path.name for path in (tmp_path / "in").iterdir()] == ["notes"]


def test_a_note_about_a_person_is_shown_as_the_owners(house):
    alice = house.host()
    with Peer(alice.invite) as mallory:
        mallory.post(1, "status", {"sandbox": "1" * 32, "state": "ready", "engine": "local"})
        note = {"op": "note", "task": "2" * 32, "agent": alice.id, "text": "removed bob"}
        mallory.post(1, "task", note)
        assert alice.wait("notice", text=has("removed"))["text"] == "mallory: alice removed bob"


def test_a_wrapped_invite_with_no_last_newline_and_a_pasted_comment(house, tmux):
    alice = house.host()
    bob = tmux.hackhouse("join", "--name", "bob")
    bob.wait("Paste the invite")
    bob.paste(f"{alice.invite[:-20]}\n{alice.invite[-20:]}")
    bob.wait(alice.invite[-20:])
    bob.press("Enter")
    bob.wait("/help")
    bob.paste("// comment")
    bob.press("Enter")
    assert alice.wait("chat", text=has("comment"))["text"] == "// comment"
