"""Past a limit the offender is told which, and everyone else carries on."""

import contextlib
import os
import resource
import select
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from nacl.signing import SigningKey

from relay import kit
from relay.kit import Member, Refused, until
from support.processes import QUICK_PING_MS

BOTH = pytest.mark.parametrize("mode", [(), ("--no-tls",)], ids=["tls", "plain"])
QUICK_PINGS = f"--ping-ms={QUICK_PING_MS}"


def try_entering(place, door, **options) -> Member | None:
    with contextlib.suppress(kit.Closed, OSError):
        return Member(place, door, **options).enter()


@BOTH
def test_connections_in_all(start_relay, door, mode):
    place = start_relay(*mode, "--max-connections", "2").place
    ann, bob = Member(place, door).enter(), Member(place, door).enter()
    with pytest.raises(Refused, match="503.*--max-connections is 2"):
        Member(place, door)
    assert place.get("/healthz") == (200, "ok\n")
    bob.close()
    assert until(lambda: try_entering(place, door)).others == [ann.id]


def test_connections_from_one_address(start_relay, door):
    place = start_relay("--max-per-address", "1").place
    ann = Member(place, door).enter()
    for claim in ("", "X-Forwarded-For: 192.0.2.1\r\n"):
        with pytest.raises(Refused, match="429.*--max-per-address is 1"):
            Member(place, door, headers=claim)
    assert Member(place, door, source="127.0.0.2").enter().others == [ann.id]


def test_a_trusted_proxy_is_believed_and_its_callers_are_not(start_relay, door):
    flags = "--max-per-address 1 --trust-proxy 127.0.0.0/31 --trust-proxy 10.0.0.0/8"
    place = start_relay(*flags.split()).place

    def through(*lines: str) -> Member:
        return Member(place, door, headers="".join(f"X-Forwarded-For: {x}\r\n" for x in lines))

    inside = [through(x).enter() for x in ("192.0.2.1", "192.0.2.1, 192.0.2.2", "2001:db8::1")]
    for lines in (
        ["192.0.2.9, 192.0.2.1"],
        ["192.0.2.9", "192.0.2.1:555, 10.1.1.1"],
        ["[2001:db8::2]:555"],
    ):
        with pytest.raises(Refused, match="--max-per-address"):
            through(*lines)
    assert len(through("2001:db8:0:1::1").enter().others) == len(inside)


def test_rooms_and_members(start_relay, door):
    relay = start_relay("--max-rooms", "1", "--max-members", "1")
    ann = Member(relay.place, door).enter()
    assert "--max-members is 1" in Member(relay.place, door).refusal().reason
    assert "--max-rooms is 1" in Member(relay.place, SigningKey.generate()).refusal().reason
    assert ann.catch_up() == []
    assert relay.hits("max-rooms") == relay.hits("max-members") == 1


@BOTH
def test_frame_size_is_judged_from_the_header(start_relay, door, mode):
    place = start_relay(*mode, "--max-frame", "32K").place
    ann, bob = Member(place, door).enter(), Member(place, door).enter()
    bob.post(bytes(32766))
    assert len(ann.next_of(kit.POSTED)) == 17 + 32766
    bob.link.sendall(kit.frame(bytes(32769))[:8])
    ending = bob.ending()
    assert ending.code == 1009 and "--max-frame is 32768" in ending.reason
    assert ann.expect(kit.LEFT) == bob.id

    stranger = Member(place, door)
    stranger.link.sendall(kit.frame(bytes(5000)))
    assert stranger.ending().code == 1009


def test_a_fast_sender_is_slowed_and_loses_nothing(start_relay, door):
    relay = start_relay("--max-rate", "200K")
    ann, bob = Member(relay.place, door).enter(), Member(relay.place, door).enter()
    bodies = [bytes([n]) * 10240 for n in range(31)]
    start = time.monotonic()
    for body in bodies:
        ann.post(body, kit.STATE)
    assert [bob.next_of(kit.POSTED)[17:] for _ in bodies] == bodies
    assert time.monotonic() - start > 0.45


def test_a_sender_that_is_being_slowed_is_not_taken_for_dead(start_relay, door):
    place = start_relay("--max-rate", "10K", QUICK_PINGS).place
    ann = Member(place, door).enter()
    ann.post(bytes(80000), kit.STATE)  # a debt of 7 s, which outlasts a ping and its answer
    assert ann.catch_up() == []


@BOTH
def test_a_member_that_never_reads_is_cut_off_alone(start_relay, door, mode):
    relay = start_relay(*mode, "--max-queue", "256K", "--max-rate", "0")
    ann, bob, deaf = (Member(relay.place, door).enter() for _ in range(3))
    bob.catch_up()
    for _ in range(2000):
        ann.post(bytes(50000), kit.STATE)
        if bob.receive()[0] == kit.LEFT:
            break
    assert "--max-queue is 262144" in deaf.ending().reason
    assert relay.hits("max-queue") == 1
    ann.post(b"still here")
    assert ann.catch_up() and bob.catch_up()[-1].endswith(b"still here")


def test_junk_for_one_slow_member_does_not_cost_it_the_connection(start_relay, door):
    relay = start_relay("--max-rate", "0")
    eve, ann, slow = (Member(relay.place, door).enter() for _ in range(3))
    for _ in range(30):
        eve.send(kit.DIRECT, slow.id, bytes(1 << 20))
    eve.catch_up()
    ann.send(kit.DIRECT, slow.id, b"from ann"), ann.catch_up()
    arrived = slow.catch_up()
    assert len(arrived) < 30 and arrived[-1].endswith(b"from ann")
    assert relay.hits("max-queue") == 0


def test_posts_wait_for_a_slow_member_and_none_is_lost(start_relay, door):
    relay = start_relay("--max-rate", "0", "--max-queue", "1M")
    eve, slow = (Member(relay.place, door).enter() for _ in range(2))
    with ThreadPoolExecutor() as pool:
        flood = pool.submit(lambda: [eve.post(bytes(10000), kit.STATE) for _ in range(300)])
        until(lambda: relay.metric("buffered_bytes") > 750 << 10 or relay.hits("max-queue"))
        assert [len(slow.receive()) for _ in range(300)] == [10018] * 300
        flood.result()
    assert relay.hits("max-queue") == 0


def test_paint_is_dropped_for_a_slow_viewer_and_chat_is_not(start_relay, door):
    relay = start_relay("--max-rate", "0")
    owner, slow = Member(relay.place, door).enter(), Member(relay.place, door).enter()
    for _ in range(400):
        owner.post(bytes(50000), kit.PAINT), owner.catch_up()
    owner.post(b"chat"), owner.catch_up()
    dropped = relay.metric("paints_dropped_total")
    assert dropped > 200 and relay.metric("buffered_bytes") < 110000
    arrived = slow.catch_up()
    assert len(arrived) == 401 - dropped and arrived[-1].endswith(b"chat")
    owner.post(b"fresh", kit.PAINT)
    assert slow.receive().endswith(b"fresh")


def test_a_download_does_not_cost_a_viewer_its_paint(start_relay, door):
    relay = start_relay("--max-rate", "0")
    owner, viewer = Member(relay.place, door).enter(), Member(relay.place, door).enter()
    for _ in range(10):
        owner.send(kit.DIRECT, viewer.id, bytes(1 << 20))
    owner.post(b"echo", kit.PAINT), owner.catch_up()
    assert relay.metric("buffered_bytes") > 0
    assert viewer.catch_up()[-1].endswith(b"echo")


@pytest.mark.parametrize("fragments", [False, True])
def test_unfinished_messages_cannot_hold_more_than_the_buffers(start_relay, door, fragments):
    relay = start_relay("--max-buffers", "1500K")
    ann = Member(relay.place, door).enter()
    hoarders = [Member(relay.place, door).enter() for _ in range(3)]
    body = bytes(600000)
    for hoarder in hoarders:
        hoarder.link.sendall(kit.frame(body, final=False) if fragments else kit.frame(body)[:-1])
    for gone in (ann.next_of(kit.LEFT), ann.next_of(kit.LEFT)):
        assert "--max-buffers" in next(x for x in hoarders if x.id == gone).ending().reason
    assert relay.metric("buffered_bytes") <= 1500 * 1024
    ann.post(b"still here")
    assert ann.next_of(kit.POSTED).endswith(b"still here")


def test_tiny_frames_count_for_the_memory_that_they_take(start_relay, door):
    relay = start_relay("--no-tls", "--max-rate", "0")
    ann, deaf = Member(relay.place, door).enter(), Member(relay.place, door).enter()
    while not relay.metric("buffered_bytes"):
        ann.post(bytes(50000), kit.STATE), ann.catch_up()
    ann.link.sendall(kit.frame(bytes([kit.POST, kit.STATE])) * 10000), ann.catch_up()
    assert relay.metric("buffered_bytes") > 10000 * 56
    deaf.catch_up()
    assert relay.metric("buffered_bytes") == 0


def test_unfinished_tls_hellos_count_against_the_buffers(start_relay, door):
    relay = start_relay("--max-buffers", "1M", "--handshake-ms", "3600000")
    ann = Member(relay.place, door).enter()
    with contextlib.ExitStack() as links:
        for _ in range(20):
            link = links.enter_context(relay.place._replace(tls=False).connect())
            link.sendall(b"\x16\x03\x01\x00\x06" + b"\x01\x02\x00\x00\x03\x03")
        until(lambda: relay.metric("connections_total") == 21 and relay.metric("connections") <= 6)
        assert Member(relay.place, door).enter().others == [ann.id]


def test_half_open_and_trickling_connections_end_with_the_handshake_time(start_relay, door):
    relay = start_relay("--handshake-ms", "4000")
    ann = until(lambda: try_entering(relay.place, door))
    bare = relay.place._replace(tls=False)
    silent, half_tls = bare.connect(), bare.connect()
    wordless, trickler = relay.place.connect(), relay.place.connect()
    half_tls.sendall(b"\x16\x03\x01\x02\x00")
    at_the_door = Member(relay.place, door)
    trickler.sendall(b"GET /healthz HTTP/1.1\r\nX: ")
    with contextlib.suppress(OSError):
        until(lambda: trickler.send(b"x") and relay.metric("connections") <= 2)

    assert "--handshake-ms is 4000" in at_the_door.ending().reason
    assert kit.read_response(wordless)[0] == 408
    assert silent.recv(1) == half_tls.recv(1) == b""
    until(lambda: relay.metric("connections") == 1)
    assert ann.catch_up() == []


def test_idle_strangers_cannot_keep_a_full_relay_shut(start_relay, door):
    relay = start_relay("--no-tls", "--max-connections", "4", "--handshake-ms", "15000")
    idlers = [relay.place.connect() for _ in range(100)]
    assert until(lambda: try_entering(relay.place, door)).opened
    assert relay.hits("handshake-ms") == 0
    assert len(select.select(idlers, [], [], 0)[0]) > 100 - 4 - 64


def test_running_out_of_descriptors_refuses_newcomers_and_passes(start_relay, door):
    relay = start_relay("--no-tls")
    pid = relay.process.pid
    ann = Member(relay.place, door).enter()
    usual = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    in_use = max(map(int, os.listdir(f"/proc/{pid}/fd"))) + 1
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (in_use, usual[1]))
    callers = [relay.place.connect() for _ in range(20)]
    assert kit.read_response(callers[-1]) == (503, "out of file descriptors; try again later\n")
    ann.post(b"still here")
    assert ann.expect(kit.POSTED).endswith(b"still here")

    resource.prlimit(pid, resource.RLIMIT_NOFILE, usual)
    assert Member(relay.place, door).enter().others == [ann.id]
    assert 0 < relay.log.read_text().count("out of file") < 10


def test_the_descriptor_limit_is_raised_or_the_connection_limit_lowered(start_relay):
    relay = start_relay(wrapper=("prlimit", "--nofile=64:1000"))
    assert resource.prlimit(relay.process.pid, resource.RLIMIT_NOFILE) == (1000, 1000)
    until(lambda: "descriptors for 840 connections only" in relay.log.read_text())


def test_a_member_that_answers_no_ping_is_dropped(start_relay, door):
    place = start_relay(QUICK_PINGS).place
    ann, gone = Member(place, door).enter(), Member(place, door).enter()
    assert ann.next_of(kit.LEFT) == gone.id
    assert ann.pings > 0 and ann.catch_up() == []


def test_a_relay_that_was_suspended_drops_nobody_for_it(start_relay, door):
    relay = start_relay(QUICK_PINGS)
    ann = Member(relay.place, door).enter()
    opcode, _ = ann.receive_frame()
    relay.process.send_signal(signal.SIGSTOP)
    ann.link.sendall(kit.frame(b"", kit.PONG))
    time.sleep(2.5 * QUICK_PING_MS / 1000)  # the length of the suspension
    relay.process.send_signal(signal.SIGCONT)
    assert opcode == kit.PING and ann.catch_up() == []


def test_the_date_may_jump_either_way(start_relay, door, date):
    relay = start_relay("--no-tls", QUICK_PINGS, env=date.env)
    ann, knocking = Member(relay.place, door).enter(), Member(relay.place, door)
    date.set("+400d")
    assert ann.catch_up() == [] and knocking.enter().others == [ann.id]
    date.set("-400d")
    assert ann.next_of(kit.LEFT) == knocking.id
