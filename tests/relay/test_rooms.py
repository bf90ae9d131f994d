"""The relay's duties, as docs/protocol.md lists them."""

import pytest
from nacl.signing import SigningKey
from websockets.sync.client import connect

from relay import kit
from relay.kit import Member, until


def posted(sender: Member, body: bytes, kind: int = kit.CHAT) -> bytes:
    return bytes([kit.POSTED]) + sender.id + bytes([kind]) + body


@pytest.mark.parametrize("flags", [(), ("--no-tls",)], ids=["tls", "plain"])
def test_each_frame_goes_where_its_class_says(start_relay, door, flags):
    place = start_relay(*flags).place
    ann, bob, cy = (Member(place, door).enter() for _ in range(3))
    stranger = Member(place, SigningKey.generate()).enter()
    assert (ann.opened, bob.opened, cy.others) == (True, False, [ann.id, bob.id])
    assert ann.expect(kit.JOINED) == bob.id + b"card of " + bob.id
    ann.catch_up(), bob.catch_up()

    for kind in (kit.CHAT, kit.STATE, kit.PAINT):
        ann.post(b"body", kind)
    ann.send(kit.DIRECT, bob.id, b"for bob")
    ann.send(kit.DIRECT, stranger.id, b"across rooms")
    ann.send(kit.LEFT, bob.id)
    ann.send(kit.POSTED, bob.id, b"\0forged")
    ann.send(200, b"from the future")

    to_all = [posted(ann, b"body", kind) for kind in range(3)]
    assert ann.catch_up() == to_all[:1]
    assert bob.catch_up() == [*to_all, bytes([kit.DIRECT]) + ann.id + b"for bob"]
    assert cy.catch_up() == to_all
    assert stranger.catch_up() == []
    bob.close()
    assert cy.expect(kit.LEFT) == bob.id


def test_history_is_bounded_by_count_and_by_size(start_relay, door):
    place = start_relay("--max-history", "3", "--max-history-bytes", "1k").place
    ann = Member(place, door).enter()
    for line in (b"1", b"2", b"3", b"too long to keep" * 100, b"4"):
        ann.post(line)
    ann.post(b"state", kit.STATE)
    ann.catch_up()
    assert Member(place, door).enter().history == [b"2", b"3", b"4"]
    ann.post(b"a" * 600), ann.post(b"b" * 600), ann.catch_up()
    assert Member(place, door).enter().history == [b"b" * 600]


def test_greedy_rooms_share_a_total_and_leave_the_next_its_part(start_relay, door):
    relay = start_relay("--max-history-total", "100K", "--max-rooms", "5")
    talkers = [Member(relay.place, SigningKey.generate()).enter() for _ in range(4)]
    talkers.append(Member(relay.place, door).enter())
    for talker in talkers:
        for _ in range(100):
            talker.post(bytes(1002))
        talker.catch_up()
    assert relay.metric("history_bytes") == (50 + 4 * 10) * 1024
    assert len(Member(relay.place, door).enter().history) == 10


def test_only_the_opener_restores_and_its_lines_go_first(start_relay, door):
    place = start_relay().place
    ann, bob = Member(place, door).enter(), Member(place, door).enter()
    bob.post(b"new"), bob.send(kit.RESTORE, bob.id, b"not the opener's"), bob.catch_up()
    ann.send(kit.RESTORE, bob.id, b"old 1"), ann.send(kit.RESTORE, bob.id, b"old 2")
    ann.catch_up()
    assert bob.catch_up() == [posted(bob, b"old 1"), posted(bob, b"old 2")]
    assert Member(place, door).enter().history == [b"old 1", b"old 2", b"new"]


def test_a_room_lasts_as_long_as_its_members(start_relay, door):
    relay = start_relay()
    guest = Member(relay.place, door)
    assert guest.refusal(guest.entry(may_open=False)).code == 3
    first = Member(relay.place, door).enter()
    first.post(b"gone"), first.catch_up(), first.close()
    until(lambda: relay.metric("rooms") == 0)
    assert relay.metric("history_bytes") == relay.metric("members") == 0
    second = Member(relay.place, door).enter()
    assert second.opened and second.history == [] and second.instance != first.instance


def test_entering_again_replaces_the_old_connection_even_in_a_full_room(start_relay, door):
    place = start_relay("--max-members", "2").place
    old, bob = Member(place, door).enter(), Member(place, door).enter()
    new = Member(place, door, old.identity).enter()
    assert old.ending().code == 5
    assert new.others == [bob.id] and new.instance == old.instance
    assert [message[:17] for message in bob.catch_up()] == [
        bytes([kit.LEFT]) + old.id,
        bytes([kit.JOINED]) + old.id,
    ]


def test_the_door_takes_only_a_fresh_proof_for_this_room(start_relay, door):
    place = start_relay().place
    ann = Member(place, door)
    recorded = ann.entry()
    ann.enter(recorded)
    assert Member(place, door, ann.identity).refusal(recorded).code == 2

    wrong_key = Member(place, door)
    wrong_key.door = SigningKey.generate()
    assert wrong_key.refusal().code == 2
    assert Member(place, door).refusal(b"\x02" + recorded[1:]).code == 1
    assert Member(place, door).refusal(recorded[:50]).code == 2
    hasty = Member(place, door)
    hasty.post(b"before entering")
    assert hasty.ending().code == 2
    assert ann.catch_up() == []


def test_a_relay_that_knows_its_names_refuses_a_proof_made_for_another(start_relay, door):
    place = start_relay("--public-name", "Relay.Example", "--public-name", "[::1]:8").place
    for name in (b"relay.example:443", b"RELAY.example", b"[::1]:8"):
        member = Member(place, door)
        member.enter(member.entry(name=name))
    for name in (b"other.example:443", b"relay.example:8", b""):
        member = Member(place, door)
        assert "not its own" in member.refusal(member.entry(name=name)).reason


@pytest.mark.parametrize("saved", [b"s3cret", b"\xef\xbb\xbfs3cret \r\n\r\n", None])
def test_a_token_is_needed_to_open_a_room_and_not_to_enter(start_relay, door, tmp_path, saved):
    if saved:
        (tmp_path / "token").write_bytes(saved)
        relay = start_relay("--token-file", tmp_path / "token")
    else:
        relay = start_relay(env={"HACKHOUSE_RELAY_TOKEN": "s3cret"})
    for token in (b"", b"s3cre", b"s3cret!"):
        host = Member(relay.place, door)
        assert host.refusal(host.entry(token=token)).code == 6
    host = Member(relay.place, door)
    host.enter(host.entry(token=b"s3cret"))
    assert Member(relay.place, door).enter().others == [host.id]


def test_another_websocket_library_gets_on_with_it(start_relay, door):
    place = start_relay("--no-tls").place
    ann = Member(place, door).enter()
    url = f"ws://{place.host}:{place.port}/any/prefix/room/{ann.room.hex()}"
    with connect(url, proxy=None) as link:
        proof = Member(place, door)
        proof.challenge = link.recv(kit.PATIENCE)[2:]
        link.send([bytes([kit.ENTER]), proof.entry()])
        while link.recv(kit.PATIENCE)[0] != kit.READY:
            pass
        assert link.ping(b"there?").wait(kit.PATIENCE)
        link.send([bytes([kit.POST, kit.CHAT]), b"x" * 70000, b"", b"y"])
        assert link.recv(kit.PATIENCE) == posted(proof, b"x" * 70000 + b"y")
    assert link.close_code == 1000
    assert ann.next_of(kit.LEFT) == proof.id
