"""Our sandbox, as hack-house's client and agent see and drive it."""

from classic.theirs import b64
from support.processes import has, same_screen


def verbs(frames):
    """Leaves out our own additions, which hack-house ignores."""
    found = [frame.get("_sbx") or frame.get("_perm") for frame in frames]
    return [verb for verb in found if verb != "frame"]


def test_their_client_watches_drives_and_is_revoked(room):
    ann, bob = room.theirs("ann"), room.ours("bob", "--size", "60x12")
    bob.summon()
    status = ann.wait_frame(_sbx="status", state="ready")
    assert (status["backend"], status["rows"], status["cols"]) == ("local", 12, 60)
    ann.wait_frame(_perm="acl", owner="bob", drivers=["bob"], sudoers=["bob"])

    ann.type("echo early$((1+1))\n")
    ann.settle(bob)
    bob.say("/grant ann")
    ann.wait_frame(_perm="acl", drivers=["bob", "ann"])
    ann.type("echo granted$((1+1))\n")
    ann.wait(lambda: b"granted2" in ann.output(), "its output")

    mark = len(ann.frames)
    bob.say("/revoke ann")
    ann.wait_frame(mark, _perm="acl", drivers=["bob"])
    ann.type("echo late$((1+1))\n")
    ann.settle(bob)
    bob.say("/type echo end$((1+1))\\n")
    text = "\n".join(bob.wait_screen("end2")["rows"])
    assert "early" not in text
    assert "late" not in text

    bob.say("/sbx stop")
    ann.wait_frame(_sbx="status", state="stopped")
    assert {sender for sender, _ in ann.chats} == {"ann"}


def test_a_late_joiner_gets_status_screen_and_grants(room, tmux, tmp_path):
    bob = room.ours("bob")
    bob.summon()
    early = room.theirs("early")
    bob.say("/type seq 40; echo 日本 done$((1+1))\\n")
    rows = bob.wait_screen(lambda rows: rows[-2:] == ["日本 done2", "$"])["rows"]
    early.wait(lambda: b"done2" in early.output(), "the paint")
    ann = room.theirs("ann")
    ann.wait_frame(_perm="acl")
    assert " status data acl " in f" {' '.join(verbs(ann.frames))} "

    ann.wait(lambda: b"$" in ann.output().partition(b"done2")[2], "the prompt")
    (tmp_path / "paint").write_bytes(ann.output())
    window = tmux.open("sh", "-c", f"stty -opost; cat {tmp_path}/paint -")
    window.wait(lambda _: window.rows() == rows)


def test_a_forged_grant_or_status_moves_nothing(our_room):
    bob, mallory = our_room.ours("bob"), our_room.theirs("mallory")
    bob.summon()
    mallory.send(_perm="acl", owner="bob", drivers=["bob", "mallory"], sudoers=["mallory"])
    mallory.send(_sbx="status", state="stopped")
    mallory.send(_sbx="status", state="ready", rows=5, cols=5)
    mallory.type("echo forged\n")
    mallory.settle(bob)
    bob.say("/type echo end$((1+1))\\n")
    assert "forged" not in "".join(bob.wait_screen("end2")["rows"])
    assert bob.roster()["bob"]["owner"]
    assert not bob.roster()["mallory"]["driver"]


def test_their_viewers_are_put_right_after_a_forgery(our_room):
    """They believe anyone, so the truth has to come last."""
    bob, ann, mallory = our_room.ours("bob"), our_room.theirs("ann"), our_room.theirs("mallory")
    bob.summon()
    for forgery in (
        {"_sbx": "status", "state": "stopped"},
        {"_perm": "acl", "owner": "mallory", "drivers": ["mallory"], "sudoers": []},
    ):
        mallory.send(**forgery)
        at = ann.frames.index(ann.wait_frame(**forgery))
        ann.wait_frame(at, _sbx="status", state="ready", **{"from": "bob"})
        ann.wait_frame(at, _perm="acl", owner="bob", drivers=["bob"])


def test_a_grant_ends_with_its_holder_and_never_passes_to_the_name(their_room):
    bob, ann = their_room.ours("bob"), their_room.theirs("ann")
    bob.summon()
    bob.say("/grant ann")
    ann.wait_frame(_perm="acl", drivers=["bob", "ann"])

    init = their_room.relay.init
    their_room.relay.init = lambda body: init({**body, "username": ""})
    twin = their_room.theirs("ann")
    assert twin.wait_frame(_perm="acl")["drivers"] == ["bob"]
    twin.type("echo twin\n")
    twin.settle(bob)
    ann.close()
    bob.wait_roster(lambda roster: len(roster) == 2)
    twin.type("echo heir\n")
    twin.settle(bob)
    bob.say("/type echo end$((1+1))\\n")
    assert [row for row in bob.wait_screen("end2")["rows"] if "echo" in row] == [
        "$ echo end$((1+1))"
    ]


def test_our_own_members_share_a_shell_through_their_relay(their_room):
    bob, cat = their_room.ours("bob"), their_room.ours("cat")
    bob.summon()
    cat.wait_screen("$")
    cat.say("/drive")
    bob.wait("notice", text=has("/grant cat"))
    bob.grant(cat)
    cat.say("/type seq 50; echo end$((1+1))\\n")
    cat.wait_screen("end2")
    same_screen(bob, cat, their_room.ours("dan"))
    bob.say("/panic")
    cat.wait_roster(lambda roster: not roster["cat"]["driver"])
    assert bob.end_input() == 0
    cat.wait("sandbox", state="stopped")


def test_a_long_paste_of_theirs_arrives_whole(our_room):
    bob, ann = our_room.ours("bob"), our_room.theirs("ann")
    bob.summon()
    bob.say("/grant ann")
    ann.wait_frame(_perm="acl", drivers=["bob", "ann"])
    ann.type("stty -echo; echo go$((1+1)); wc -c\n")
    bob.wait_screen("go2")
    ann.send(_sbx="input", b64=b64((b"x" * 99 + b"\n") * 500 + b"\x04"))
    bob.wait_screen("50000")
