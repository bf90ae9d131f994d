"""Real members on networks that lose packets, part, move and crawl."""

import signal
import time

import pytest

from faults.network import ROUTER
from support.processes import QUICK_PING_MS, same_screen, wait_until


class Room:
    """Alice owns a shell that Bob may drive. Each has a site, and the relay is on the router."""

    def __init__(self, house, network, ping_ms=None):
        flags = [f"--ping-ms={ping_ms}"] if ping_ms else []
        env = {"HACKHOUSE_PING_MS": str(ping_ms)} if ping_ms else {}
        relay = house.relay(*flags, listen=f"{ROUTER}:0", program=network.router.program)
        self.alice_site, self.bob_site = network.site(), network.site()
        self.alice = house.host("--relay", relay.url, program=self.alice_site.program, env=env)
        self.bob = house.join(self.alice, "bob", program=self.bob_site.program, env=env)
        self.alice.summon()
        self.alice.grant(self.bob)
        self.bob.wait_screen(any)
        self.bob.say(r"/type KEPT=42; echo set$?\n")
        self.bob.wait_screen("set0")

    def check_whole(self):
        """Each is listed once, and Bob still drives the same shell."""
        for member in (self.alice, self.bob):
            member.chat(f"{member.name} is back")
        self.bob.wait("chat", text="alice is back")
        self.bob.say(r"/type echo $((KEPT + 7))\n")
        self.bob.wait_screen(lambda rows: "49" in rows)
        assert same_screen(self.alice, self.bob)["rows"].count("49") == 1
        for member in (self.alice, self.bob):
            listed = member.seen("roster")[-1]["members"]
            assert sorted(entry["name"] for entry in listed) == ["alice", "bob"]


def test_loss_neither_loses_nor_repeats_a_line_or_a_key(house, network):
    room = Room(house, network)
    room.bob_site.drop("numgen inc mod 7 0")
    lines = [f"line {n}" for n in range(20)]
    for line in lines:
        room.bob.say(r"/type N=$((N + 1))\n")
        room.bob.chat(line)
    room.bob.say(r"/type echo ran $N\n")
    room.bob.wait_screen(lambda rows: "ran 20" in rows)
    room.alice.wait("chat", text=lines[-1])
    assert room.alice.chats() == room.bob.chats() == lines
    assert room.bob_site.dropped() > 0
    room.check_whole()


def test_a_partition_is_noticed_on_both_sides_and_heals(house, network):
    room = Room(house, network, QUICK_PING_MS)
    alice, bob, mark = room.alice, room.bob, room.bob.mark()
    room.bob_site.drop()
    bob.say("from the far side")
    alice.chat("from the near side")
    alice.say(r"/type echo $((6 * 6))\n")
    bob.wait("connection", mark, state="down")
    alice.wait_roster(lambda roster: "bob" not in roster)
    room.bob_site.mend()
    bob.wait("connection", mark, state="up")
    bob.wait_screen(lambda rows: "36" in rows)
    room.check_whole()
    for member in (alice, bob):
        assert sorted(line for line in member.chats() if "side" in line) == [
            "from the far side",
            "from the near side",
        ]


@pytest.mark.parametrize("who", ["alice", "bob"])
def test_a_changed_address_is_noticed_without_waiting_for_a_ping(house, network, who):
    room = Room(house, network, 3600000)
    member = getattr(room, who)
    getattr(room, f"{who}_site").take_address(99)
    member.chat("from the new address")
    assert [event["state"] for event in member.seen("connection")] == ["down", "up"]
    room.check_whole()
    assert room.bob.chats().count("from the new address") == 1


@pytest.mark.parametrize(
    ("ping_ms", "seconds"),
    [
        (QUICK_PING_MS, 0),
        pytest.param(None, 600, marks=[pytest.mark.real, pytest.mark.timeout(800)]),
    ],
    ids=["briefly", "for ten minutes"],
)
def test_a_suspended_owner_is_away_and_returns_with_its_shell(house, network, ping_ms, seconds):
    room = Room(house, network, ping_ms)
    alice, bob = room.alice, room.bob
    marks = alice.mark(), bob.mark()
    room.alice_site.drop()
    alice.signal(signal.SIGSTOP)
    time.sleep(seconds)  # the length of the suspension
    bob.wait("sandbox", marks[1], state="away")
    bob.chat("while asleep")
    mark = bob.mark()
    room.alice_site.mend()
    alice.signal(signal.SIGCONT)
    alice.wait("connection", marks[0], state="down")
    alice.wait("chat", text="while asleep")
    bob.wait("sandbox", mark, state="ready")
    room.check_whole()


def test_guests_wait_for_a_suspended_host_whose_relay_sleeps_with_it(house, network):
    home, away = network.site(), network.site()
    alice = house.host("--listen", ":0", "--sbx", "local", program=home.program)
    assert alice.invite.startswith(f"hackhouse://{home.address}:")
    bob = house.join(
        alice, "bob", program=away.program, env={"HACKHOUSE_PING_MS": str(QUICK_PING_MS)}
    )
    alice.grant(bob)
    mark = bob.mark()
    alice.signal(signal.SIGSTOP)
    bob.wait("connection", mark, state="down")
    bob.say("while asleep")
    alice.signal(signal.SIGCONT)
    alice.wait("chat", text="while asleep")
    bob.wait("connection", mark, state="up")
    bob.wait_screen(any)
    bob.say(r"/type echo $((6 * 7))\n")
    bob.wait_screen(lambda rows: "42" in rows)


def test_a_flood_over_a_thin_link_can_be_stopped_and_drops_nobody(house, network):
    room = Room(house, network)
    room.bob_site.throttle("200kbit")
    room.bob.say(r"/type base64 /dev/urandom\n")
    shaper = f"tc -s qdisc show dev {room.bob_site.wire}"
    wait_until(lambda: int(network.router.run(shaper).split("Sent ")[1].split()[0]) > 50000)
    room.bob.say(r"/type \x03")
    room.bob.wait_screen(lambda rows: any(row.startswith("$") for row in rows[-2:]))
    room.check_whole()
    assert not room.bob.seen("connection")
