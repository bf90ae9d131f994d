"""Relays behind the real HAProxy, nginx and Caddy."""

import functools
import re
import signal
import time

import pytest
from nacl.signing import SigningKey

from relay import kit
from relay.fronts import caddy, haproxy, nginx
from relay.kit import Member, Refused, until
from support.processes import QUICK_PING_MS, has, held_port, same_screen

BEHIND = ("--no-tls", "--trust-proxy", "127.0.0.1")
PREFIXED = pytest.mark.parametrize(
    "front",
    [nginx, functools.partial(nginx, strips=False), caddy],
    ids=["nginx", "nginx keeping the prefix", "caddy"],
)


@pytest.mark.parametrize("fault", ["killed", "hung"])
def test_no_room_splits_when_a_relay_fails_and_returns(
    start_relay, make_certificate, tmp_path, fault
):
    relays = [start_relay(*BEHIND) for _ in range(3)]
    doors = [SigningKey(bytes([n]) * 32) for n in range(18)]
    with haproxy(tmp_path, relays, *make_certificate("front")) as front:
        first = []
        victims = []
        for door in doors:
            first.append(Member(front.place, door).enter())
            if relays[0].metric("rooms") > len(victims):
                victims.append(len(first) - 1)
        assert all(relay.metric("rooms") > 0 for relay in relays)

        if fault == "killed":
            relays[0].kill()
        else:
            relays[0].process.send_signal(signal.SIGSTOP)
        with held_port(relays[0].place.port if fault == "killed" else 0) as port:
            try:
                until(lambda: not front.is_up(0))
                for n in victims:
                    first[n].ending()
                    first[n] = Member(front.place, doors[n]).enter()
            finally:
                relays[0].process.send_signal(signal.SIGCONT)
            if fault == "killed":
                relays[0] = start_relay(*BEHIND, "--listen", f"127.0.0.1:{port}")
            until(lambda: front.is_up(0) and relays[0].metric("rooms") == 0)

        for door, member in zip(doors, first, strict=True):
            assert Member(front.place, door).enter().others == [member.id]
        newcomers = [Member(front.place, SigningKey(bytes([n]) * 32)) for n in range(50, 68)]
        assert all(member.enter().opened for member in newcomers)
        assert relays[0].metric("rooms") > 0


def test_a_shell_and_its_grants_outlive_their_relay(start_relay, make_certificate, house, tmp_path):
    relays = [start_relay(*BEHIND) for _ in range(3)]
    trust = ("--ca", tmp_path / "ca.pem")
    with haproxy(tmp_path, relays, *make_certificate("front")) as front:
        alice = house.host("--relay", f"https://localhost:{front.place.port}", *trust)
        bob, carol = (house.join(alice, name, *trust) for name in ("bob", "carol"))
        alice.summon()
        alice.grant(bob)
        bob.chat("before")
        bob.say(r"/type KEPT=42; echo set$?\n")
        carol.wait_screen("set0")

        home = [relay.metric("members") for relay in relays].index(3)
        relays[home].kill()
        with held_port(relays[home].place.port) as port:
            for member in (alice, bob, carol):
                member.wait("connection", state="up")
            until(lambda: not front.is_up(home))
            relays[home] = start_relay(*BEHIND, "--listen", f"127.0.0.1:{port}")
        until(lambda: front.is_up(home))

        dave = house.join(alice, "dave", *trust)
        bob.wait_roster(lambda roster: "dave" in roster)
        bob.say(r"/type echo $((KEPT + 7))\n")
        dave.wait_screen(lambda rows: "49" in rows)
        same_screen(alice, bob, carol, dave)
        assert dave.chats() == ["before"]
        assert [name for name, x in dave.roster().items() if x["driver"] and not x["owner"]] == [
            "bob"
        ]
        counts = [relay.metric("members") for relay in relays]
        assert counts[home] == 0 and max(counts) == 4


@PREFIXED
def test_a_front_passes_on_the_callers_address(start_relay, tmp_path, door, front):
    with front(tmp_path, start_relay(*BEHIND, "--max-per-address", "1")) as place:
        ann = Member(place, door, source="127.0.0.2").enter()
        with pytest.raises(Refused, match="--max-per-address"):
            Member(place, door, source="127.0.0.2", headers="X-Forwarded-For: 192.0.2.1\r\n")
        bob = Member(place, door, source="127.0.0.3").enter()
        ann.post(b"hello")
        assert bob.expect(kit.POSTED).endswith(b"hello")


@PREFIXED
def test_the_invite_the_link_and_the_page_keep_the_prefix(start_relay, house, tmp_path, front):
    with front(tmp_path, start_relay(*BEHIND)) as place:
        where = f"127.0.0.1:{place.port}/team/hh"
        alice = house.host("--relay", f"http://{where}/")
        assert alice.invite.startswith(f"hackhouse://{where}#")
        notice = alice.ask("/invite web", "notice", text=has("http://"))["text"]
        link = re.search(r"http://\S+", notice)[0]
        assert link.startswith(f"http://{where}/#")
        for name, way in (("bob", alice.invite), ("carol", link)):
            house.join(way, name).say(f"from {name}")
            alice.wait("chat", text=f"from {name}")

        status, page = place.get("/")
        if status == 404 and "takes the same link" in page:
            pytest.skip("this build has no browser page")
        assets = re.findall(r'(?:src|href)="(?!data:)([^"]+)"', page)
        assert status == 200 and assets
        for asset in assets:
            assert not asset.startswith("/") and place.get(f"/{asset}")[0] == 200


@pytest.mark.parametrize(
    ("cut_after", "flags"),
    [
        (6, ["--ping-ms=3600000"]),
        pytest.param(60, [], marks=[pytest.mark.real, pytest.mark.timeout(400)]),
    ],
)
def test_pings_keep_a_silent_room_open_behind_a_proxy_that_cuts_idle_links(
    start_relay, house, tmp_path, cut_after, flags
):
    relay = start_relay(*BEHIND, *flags)
    env = {"HACKHOUSE_PING_MS": str(QUICK_PING_MS)} if flags else {}
    with nginx(tmp_path, relay, extra=f"proxy_read_timeout {cut_after}s;") as place:
        alice = house.host("--relay", f"http://127.0.0.1:{place.port}/team/hh", env=env)
        bob = house.join(alice, "bob", env=env)
        marks = alice.mark(), bob.mark()
        if flags:
            unpinged = Member(place, SigningKey.generate()).enter()
            assert unpinged.ending().code == 0
        time.sleep(1 if flags else 5 * cut_after)  # the length of the silence
        bob.chat("still here")
        alice.wait("chat", text="still here")
        for member, mark in zip((alice, bob), marks, strict=True):
            assert not member.seen("connection") and not member.seen("roster", mark)
