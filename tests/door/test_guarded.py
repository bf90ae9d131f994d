"""Rooms whose guests wait to be let in."""

from door.kit import assert_refused, invite_from, knock
from support import sealed
from support.peer import Peer
from support.processes import has


def test_the_host_admits_and_denies_by_hand(house, relay_flags):
    alice = house.host("--admit", *relay_flags)
    door = alice.invite
    alice.chat("before")
    bob = knock(house, door, "bob")
    waiting, knocked = bob.wait("waiting"), alice.wait("knock", name="bob")
    assert waiting["host"] == "alice"
    assert (waiting["id"], waiting["fingerprint"]) == (knocked["id"], knocked["fingerprint"])
    bob.say("typed while waiting")

    twin = knock(house, door, "Bob")
    other = alice.wait("knock", name="Bob")["fingerprint"]
    assert "fingerprint" in alice.refused("/admit bob")
    alice.ask("/admit", "notice", text=has(f"{other}  Bob"))
    alice.say(f"/deny {other}")
    assert twin.wait_exit() == 1 and "alice did not let you in" in twin.stderr
    assert [event["event"] for event in bob.events] == ["waiting"]

    alice.say("/admit bob")
    bob.wait("chat", text="typed while waiting")
    assert bob.chats() == ["before", "typed while waiting"] and bob.invite == door
    assert "alice" in bob.refused("/admit all")

    pupils = [knock(house, door, f"pupil{number}") for number in range(3)]
    for number in range(3):
        alice.wait("knock", name=f"pupil{number}")
    alice.ask("/admit all view", "notice", text="let in 3 guests")
    for pupil in pupils:
        pupil.wait("chat", text="before")
    bob.wait_roster(lambda roster: [m["view"] for m in roster.values()].count(True) == 3)

    assert alice.ask("/kick bob", "ready")["invite"] == door
    assert bob.wait_exit() == 1
    alice.chat("after")
    pupils[0].wait("chat", text="after")
    assert alice.end_input() == 0


def test_a_locked_rooms_old_invite_opens_nothing(house):
    alice = house.host()
    bob, old = house.join(alice, "bob"), alice.invite
    alice.chat("before")
    alice.ask("/lock", "ready")
    assert "locked already" in alice.refused("/lock")
    with Peer(old) as peer:
        alice.wait("knock", name="mallory")
        peer.chat("from the porch")
        bob.chat("inside")
        peer.wait("private")
        assert {heard.kind for heard in peer.heard} == {"private"}
    carol = knock(house, old, "carol")
    carol.wait("waiting")
    alice.say("/unlock")
    carol.wait("chat", text="inside")
    assert carol.chats() == alice.chats() == ["before", "inside"]


def test_limited_invites(house):
    alice = house.host("--sbx", "local")
    once = invite_from(alice, "/invite once")
    bob = house.member("join", once, "--name", "bob")
    assert_refused(house, once, "has been used")
    assert_refused(house, once[:-5], "cut off")

    view = invite_from(alice, "/invite VIEW for 2h web")
    assert view.startswith("https://")
    carol = house.member("join", view, "--name", "carol")
    carol.wait_screen(any)
    assert "watching only" in carol.refused("hello")
    assert "watch only" in alice.refused("/grant carol")
    assert carol.roster()["carol"]["view"] and not carol.roster()["bob"]["view"]

    assert "30m" in alice.refused("/invite once tomorrow")
    assert "alice" in bob.refused("/invite once")
    assert alice.ask("/invite list", "notice", text=has("invite 1:"))["text"] == (
        "invite 1: for one person, used by bob\ninvite 2: for anyone, to watch only, ends in 120m"
    )
    alice.ask("/invite withdraw 2", "notice", text=has("withdrawn"))
    assert_refused(house, view, "withdrawn")

    unused, door = invite_from(alice, "/invite for 1d"), alice.invite
    assert invite_from(alice, "/invite new") == alice.invite != door
    assert_refused(house, unused, "stale")
    bob.chat("still in")


def test_a_mute_holds_against_a_program_that_ignores_it(house):
    alice = house.host()
    bob = house.join(alice, "bob")
    with Peer(alice.invite) as peer:
        alice.wait_roster(lambda roster: "mallory" in roster)
        alice.say("/owners host")
        alice.say("/mute mallory")
        bob.wait_roster(lambda roster: roster.get("mallory", {}).get("muted"))
        assert "has not let you start a sandbox" in bob.refused("/sbx local")
        peer.chat("noise")
        peer.post(sealed.STATE, "notice", data=b"noise")
        peer.send(bob.id, "private", {"number": 1}, b"noise")
    for member in (alice, bob):
        member.wait_roster(lambda roster: "mallory" not in roster)
        assert not [line for line in member.lines if "noise" in line]
    alice.ask("/owners bob", "notice", text="may start a sandbox: alice, bob")


def test_a_released_client_is_admitted_by_hand(house, released):
    alice = house.host("--admit", "--sbx", "local")
    alice.chat("inside")
    bob = released.join(alice.invite, "bob")
    fingerprint = alice.wait("knock", name="bob")["fingerprint"]
    bob.wait("chat", private=True, text=has(fingerprint))
    assert "inside" not in bob.chats()
    alice.say("/admit bob")
    bob.wait("chat", text="inside")
    alice.grant(bob)
    bob.say(r"/type echo $((6 * 7))\n")
    alice.wait_screen(lambda rows: "42" in rows)


def test_a_members_agent_comes_in_unasked_and_the_kick_offers_to_remove_it(house, server):
    alice = house.host("--admit")
    bob = house.start(
        "join",
        alice.invite,
        "--name",
        "bob",
        "--json",
        kind=type(alice),
        env={"OLLAMA_HOST": server.url()},
    )
    alice.wait("knock", name="bob")
    alice.say("/admit bob")
    bob.say("/ai start")
    alice.wait("notice", text=has("came in as bob's agent"))
    alice.wait_roster(lambda roster: len(roster) == 3)
    assert len(alice.seen("knock")) == 1
    alice.ask("/kick bob", "notice", text=has("/kick oracle removes it"))
    alice.wait_roster(lambda roster: len(roster) == 2)
    alice.ask("/kick oracle", "notice", text=has("removed oracle"))


def test_a_guest_called_all_is_offered_by_fingerprint(house):
    alice = house.start("host", "--admit", "--plain", "--listen", "127.0.0.1:0")
    invite = alice.wait_line("hackhouse://").strip()
    fingerprint = knock(house, invite, "ALL").wait("waiting")["fingerprint"]
    assert f"/admit {fingerprint} " in alice.wait_line("ALL knocks")


def test_the_screen_offers_nothing_that_a_guest_cannot_do(house, tmux):
    alice = house.host("--admit")
    window = tmux.hackhouse("join", alice.invite, "--name", "bob")
    window.wait("waiting for alice")
    assert "/sbx" not in window.text()
    alice.wait("knock", name="bob")
    alice.say("/admit bob view")
    window.wait("to watch only")
    assert "/sbx" not in window.text()
    alice.say("/unmute bob")
    window.wait("/sbx share a shell")


def test_a_grant_to_all_passes_over_whoever_only_watches(house):
    alice = house.host("--admit")
    alice.summon()
    alice.ask("/grant all own", "notice", text=has("latecomers too"))
    carol = house.member("join", invite_from(alice, "/invite view"), "--name", "carol")
    alice.wait_roster(lambda roster: "carol" in roster)
    assert "watch only" in alice.refused("/grant carol own")
    assert len(alice.seen("error")) == 1
    assert alice.ask("/shell", "notice", text=has("the shells:"))["text"].count("\n") == 1
    alice.say("/unmute carol")
    carol.wait_roster(lambda roster: not roster["carol"]["view"])
    alice.say("/grant carol")
    carol.wait_roster(lambda roster: roster["carol"]["driver"])
