"""Relays behind the real HAProxy and nginx."""

import signal

import pytest
from nacl.signing import SigningKey

from relay import kit
from relay.fronts import haproxy, held_port, nginx
from relay.kit import Member, Refused, until

BEHIND = ("--no-tls", "--trust-proxy", "127.0.0.1")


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


@pytest.mark.parametrize("strips", [True, False], ids=["prefix stripped", "prefix kept"])
def test_nginx_under_a_prefix_passes_on_the_callers_address(start_relay, tmp_path, door, strips):
    with nginx(tmp_path, start_relay(*BEHIND, "--max-per-address", "1"), strips) as place:
        ann = Member(place, door, source="127.0.0.2").enter()
        with pytest.raises(Refused, match="--max-per-address"):
            Member(place, door, source="127.0.0.2", headers="X-Forwarded-For: 192.0.2.1\r\n")
        bob = Member(place, door, source="127.0.0.3").enter()
        ann.post(b"hello")
        assert bob.expect(kit.POSTED).endswith(b"hello")
