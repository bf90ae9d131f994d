"""`hackhouse connect` among hack-house's programs: entering, chat, and watching their sandbox."""

import json
from pathlib import Path

import pytest

from classic import theirs
from classic.theirs import PASSWORD, b64
from support.processes import PROGRAM, has


def test_chat_history_and_roster(room):
    ann = room.theirs("ann")
    ann.say("before you came")
    ann.send(_sbx="status", state="ready", backend="docker", rows=5, cols=20)
    ann.settle()
    bob = room.ours("bob")
    bob.wait("chat", text="before you came", history=True, **{"from": "ann"})
    assert set(bob.roster()) == {"ann", "bob"}

    bob.chat("héllo 世界 🙂")
    assert ann.wait_chat("bob", "") == "héllo 世界 🙂"
    ann.say("two\nlines\033[2J")
    assert "\033" not in bob.wait("chat", text=has("two\nlines"), history=False)["text"]
    assert not bob.seen("sandbox"), "a control frame in history was acted on"
    assert len(bob.seen("notice", text=has("relay knows the password"))) == 1
    assert not [frame for frame in ann.frames if frame["from"] == "bob"]

    ann.close()
    bob.wait_roster(lambda roster: set(roster) == {"bob"})
    assert bob.end_input() == 0


def prepared(verifier):
    verifier.verify_session(b"")
    return verifier


@pytest.mark.parametrize(
    "suits",
    [
        lambda verifier, A: len(verifier.get_challenge()[1]) < 256,
        lambda verifier, A: theirs.premaster_size(prepared(verifier)) < 256,
        lambda verifier, A: prepared(verifier).M[0] == 0,
    ],
    ids=["B", "S", "M"],
)
def test_logins_with_a_leading_zero_byte(their_room, suits):
    """A short A cannot be forced from outside; crypto_test.c has its vector."""
    their_room.relay.suits = suits
    their_room.ours("bob").chat("in")


def test_a_salt_that_lost_its_leading_zero(their_room):
    their_room.relay.draw_salt(3)
    their_room.ours("bob").chat("in")


def test_the_password_may_be_a_flag_or_asked_for(their_room, house, tmux):
    bob = house.member("connect", *their_room.address, "bob", "-p", PASSWORD)
    assert PASSWORD.encode() not in Path(f"/proc/{bob.pid}/cmdline").read_bytes()
    bob.ask("/pw", "notice", text=has(PASSWORD))
    bob.chat("earlier")

    window = tmux.open(PROGRAM, "connect", *map(str, their_room.address))
    for question, answer in (("Your name", "cat"), ("Room password", PASSWORD)):
        window.wait(question)
        window.say(answer)
    bob.wait_roster(lambda roster: "cat" in roster)
    bob.chat("welcome")
    assert "sesame" not in window.wait("welcome")
    assert "--:--" not in window.wait("bob: earlier")


def test_a_failure_to_enter_names_its_cause(serve, house):
    room = serve("--max-logins", 0, "--max-members", 2)

    def failure(*args, password=PASSWORD):
        done = house.run("connect", *args, "--password", password)
        assert done.returncode == 1
        assert done.stderr.count("\n") == 1
        return done.stderr

    room.theirs("ann")
    assert "wrong password" in failure(*room.address, "bob", password="guess")
    assert "ann is taken" in failure(*room.address, "ann")
    assert "--no-tls" in failure(*room.address[:2], "bob")
    room.theirs("cat")
    assert "full" in failure(*room.address, "bob")
    sealed = house.relay("--no-tls")
    assert "hackhouse join" in failure("127.0.0.1", sealed.port, "bob", "--no-tls")


def test_a_relay_that_does_not_know_the_password_is_not_entered(their_room, house):
    their_room.relay.verify = lambda _: (200, {"H_AMK": b64(bytes(32)), "ws_token": "0" * 64})
    done = house.run("connect", *their_room.address, "bob", env=their_room.env)
    assert done.returncode == 1
    assert "without knowing the password" in done.stderr


@pytest.mark.parametrize(
    "line", ['{"_sbx":"input","b64":"bHMK"}', '{"_perm":"acl"}', ' {"_ft":"done"}', '{"_new":1}']
)
def test_chat_that_starts_like_a_control_frame_stays_chat(our_room, line):
    ann, bob = our_room.theirs("ann"), our_room.ours("bob")
    bob.chat(line)
    assert ann.wait_chat("bob", "") == " " + line
    assert not ann.frames


def test_the_longest_line_arrives_and_a_longer_one_is_refused(their_room):
    ann, bob = their_room.theirs("ann"), their_room.ours("bob")
    limit = int(bob.refused("x" * 200_000).split("the limit is ")[1].split(";")[0])
    line = '{"_'.ljust(limit, "x")
    bob.chat(line)
    assert ann.wait_chat("bob", "") == " " + line


def test_a_line_that_our_relay_refuses_is_reported_and_not_waited_for(serve):
    bob = serve("--max-token", 500).ours("bob")
    bob.say("x" * 1000)
    assert bob.end_input() == 0
    assert bob.seen("error", text=has("500 characters"))


def test_what_a_classic_room_cannot_do_is_refused_with_the_reason(our_room):
    ann, bob = our_room.theirs("ann"), our_room.ours("bob")
    for line in ("/msg ann secret", "/forward 80", "/publish 80", "/desktop"):
        assert "classic room" in bob.refused(line), line
    bob.ask("/invite", "notice", text=has(f"hackhouse connect 127.0.0.1 {our_room.relay.port}"))
    ann.settle(bob)
    assert [sender for sender, _ in ann.chats] == ["ann"]


def test_it_returns_after_a_lost_connection_and_shows_each_line_once(their_room):
    owner = their_room.their_owner()
    bob = their_room.ours("bob")
    bob.chat("one")
    with their_room.relay.lock:
        their_room.relay.drop("bob")
        bob.wait("connection", state="down")
        bob.say("three")
        owner.say("two")
        owner.show("meanwhile")
    bob.wait("chat", text="three")
    bob.wait_screen("$ meanwhile")
    owner.settle(bob)
    assert sorted(bob.chats()[:-1]) == ["one", "three", "two"]
    assert [text for sender, text in owner.chats if sender == "bob"] == ["one", "three"]
    assert set(bob.roster()) == {"olga", "bob"}
    assert len(bob.seen("notice", text=has("knows the password"))) == 1


def test_a_restarted_relay_has_a_new_key_and_the_sandbox_lives_on(their_room):
    bob = their_room.ours("bob")
    bob.summon()
    bob.say("/type echo still$((1+1))\\n")
    bob.wait_screen("still2")
    their_room.relay.stop()
    their_room.relay = theirs.Relay(port=their_room.relay.port)
    bob.wait("connection", state="up")
    ann = their_room.theirs("ann")
    ann.wait(lambda: b"still2" in ann.output(), "the screen")
    bob.say("/grant ann")
    ann.wait_frame(_perm="acl", drivers=["bob", "ann"])


def test_it_enters_when_their_history_is_swollen_by_a_file(their_room):
    ann = their_room.theirs("ann")
    ann.send(_ft="chunk", id="old", seq=0, data=b64(bytes(theirs.CHUNK)))
    ann.settle()
    their_room.relay.history[:1] *= 170
    their_room.ours("bob").wait("chat", text=has("sync"), history=True)


def test_watching_and_driving_their_sandbox(room):
    owner = room.their_owner(screen="\033[1mearly\033[m 日本\r\n$ ")
    bob = room.ours("bob")
    assert bob.wait("sandbox", state="ready") == {
        "event": "sandbox", "state": "ready", "engine": "docker", "owner": "olga"
    }  # fmt: skip
    screen = bob.wait_screen("early 日本")
    assert (len(screen["rows"]), screen["cursor"]) == (10, [1, 2])

    assert "grant" in bob.refused("/type no\\n")
    owner.grant("bob")
    bob.wait_roster(lambda roster: roster["bob"]["driver"] and roster["olga"]["owner"])
    bob.say("/type ls\\n")
    owner.wait_typed(b"ls")

    # Raw output may be cut anywhere, and its queries are not a viewer's to answer.
    for byte in "\033[6n\033[cé\033[31mred".encode():
        owner.send(_sbx="data", b64=b64(bytes([byte])))
    bob.wait_screen("$ éred")
    owner.send(_sbx="resize", rows=4, cols=30)
    bob.wait_screen(lambda rows: len(rows) == 4)
    owner.send(_sbx="vm", vm="kali")
    bob.wait("notice", text=has("kali"))

    owner.grant()
    bob.wait_roster(lambda roster: not roster["bob"]["driver"])
    owner.send(_sbx="status", state="stopped")
    bob.wait("sandbox", state="stopped")
    bob.chat("done")
    owner.wait_chat("bob", "done")
    assert owner.typed == b"ls\r"


def test_their_sandbox_ends_when_its_owner_leaves_and_ours_may_follow(our_room):
    owner, bob = our_room.their_owner(), our_room.ours("bob")
    bob.wait_screen("$")
    assert "olga" in bob.refused("/sbx local")
    owner.close()
    bob.wait("sandbox", state="stopped")
    bob.summon()


def test_their_owner_comes_back_under_a_new_id(our_room):
    owner, bob = our_room.their_owner(), our_room.ours("bob")
    bob.wait_screen("$")
    owner.close()
    bob.wait("sandbox", state="stopped")
    owner = our_room.their_owner(screen="back")
    owner.grant("bob")
    bob.wait_screen("back")
    bob.wait_roster(lambda roster: roster["bob"]["driver"])


def test_only_the_owner_is_believed(our_room):
    owner, bob = our_room.their_owner(), our_room.ours("bob")
    mallory = our_room.theirs("mallory")
    before = bob.wait_screen("$")
    mark = bob.mark()
    for named in ("olga", "mallory"):
        mallory.send(_perm="acl", owner=named, drivers=["mallory", "bob"], sudoers=["mallory"])
        mallory.send(_sbx="status", state="stopped")
        mallory.send(_sbx="status", state="ready", backend="local", rows=3, cols=9)
        mallory.send(_sbx="resize", rows=2, cols=2)
        mallory.send(_sbx="data", b64=b64(b"Password: "))
    mallory.settle(bob)
    assert not bob.seen("sandbox", after=mark)
    assert [name for name, member in bob.roster().items() if member["driver"]] == ["olga"]
    assert bob.screen() == before
    owner.show("on")
    bob.wait_screen("$ on")


def test_a_twin_on_their_relay_cannot_speak_for_the_owner(their_room):
    owner, bob = their_room.their_owner(), their_room.ours("bob")
    bob.wait_screen("$")
    init = their_room.relay.init
    their_room.relay.init = lambda body: init({**body, "username": ""})
    twin = their_room.theirs("olga")
    bob.wait("notice", text=has("second member called olga"))
    twin.send(_perm="acl", owner="olga", drivers=["olga", "bob"], sudoers=[])
    twin.send(_sbx="status", state="stopped")
    twin.settle(bob)
    assert not bob.roster()["bob"]["driver"]
    assert not bob.seen("sandbox", state="stopped")
    twin.close()
    bob.wait_roster(lambda roster: len(roster) == 2)
    owner.show("on")
    bob.wait_screen("$ on")


def test_fields_of_any_type_are_survived(our_room):
    owner, bob = our_room.their_owner(), our_room.ours("bob")
    frames = [
        {**owner.status},
        {"_sbx": "resize", "rows": 10, "cols": 40},
        {"_sbx": "data", "b64": ""},
        {"_sbx": "vm", "vm": "x"},
        {"_perm": "acl", "owner": "olga", "drivers": [], "sudoers": []},
        {"_ai": "stream", "name": "x", "text": "x", "done": False},
        {"_ft": "offer", "id": "1", "name": "x", "size": 1, "sha256": "0" * 64, "to": "bob"},
        {"_ft": "chunk", "id": "1", "seq": 0, "data": ""},
    ]
    for frame in frames:
        for field in frame:
            for value in (None, -1, 1 << 62, "\0", [None, 3], {}):
                owner.say(json.dumps({**frame, field: value}))
    owner.say(b'{"_sbx":\xff')
    owner.socket.send("no token")
    owner.summon("\033csane")
    bob.wait_screen("sane")
    assert bob.seen("notice", text=has("from olga is unreadable"))
    assert not bob.chats()


def test_their_names_may_hold_what_ours_cannot(their_room):
    ann = their_room.theirs("Ann Lee\033[2J")
    bob = their_room.ours("bob")
    ann.say("hi")
    assert bob.wait("chat")["from"] == "Ann_Lee_[2J"
    bob.summon()
    bob.say("/grant Ann_Lee_[2J")
    ann.wait_frame(_perm="acl", drivers=["bob", ann.name])


def test_a_theme_file_of_theirs_is_read(our_room, house, tmux):
    (house.work / "mine.toml").write_text(
        'name = "mine"\nbg = "17"\nborder = "DarkGray"\ntitle = "white"\naccent = "lightred"\n'
        'dim = "gray"\nme = "#39ff14"\nother = "201"\nsystem = "Reset"\ninput = "white"\n'
        'roster_me = "white"\nroster_width = 22\nsigil = "†"\n'
    )
    our_room.theirs("ann").settle()
    address = map(str, our_room.address)
    window = tmux.hackhouse("connect", *address, "bob", "--theme", "mine.toml", env=our_room.env)
    window.wait("sync")
    assert "48;5;17m" in window.text("-e")
    assert "38;5;201m" in window.text("-e")
