"""Transfers with a member that is written from the protocol page, and breaks its rules."""

import hashlib
import io
import itertools
import tarfile
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from support import sealed
from support.peer import Peer
from support.processes import has
from transfer.trees import noise, plant, survey

CHUNK = 16384
IDS = (f"offer-{number}" for number in itertools.count())


@pytest.fixture
def room(house):
    alice = house.host("--downloads", house.work / "in")
    with Peer(alice.invite) as peer:
        alice.wait_roster(lambda roster: "mallory" in roster)
        yield alice, peer


def describe(content, **fields):
    digest = hashlib.sha256(content).hexdigest()
    return {"id": next(IDS), "name": "x", "size": len(content), "sha256": digest, **fields}


def deliver(alice, peer, content, **fields):
    """Offers, has it accepted, and sends `content`. Returns Alice's `file` event."""
    mark, heard = alice.mark(), len(peer.heard)
    peer.post(sealed.STATE, "offer", describe(content, **fields))
    alice.wait("offer", after=mark)
    alice.say("/accept")
    opened = peer.wait("stream", lambda frame: frame.fields["op"] == "open", heard).fields
    assert opened["service"] == "file" and opened["params"]["offset"] == 0
    for at in range(0, len(content), CHUNK):
        peer.send(alice.id, "stream", {"op": "data", "id": opened["id"]}, content[at : at + CHUNK])
    peer.send(alice.id, "stream", {"op": "end", "id": opened["id"]})
    return alice.wait("file", after=mark)


def tar_of(*entries, form=tarfile.PAX_FORMAT):
    """Each entry is a name, a type, and the content or the target."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=form) as tar:
        for name, kind, detail in entries:
            info = tarfile.TarInfo(name)
            info.type, info.mode = kind, 0o6755
            if kind == tarfile.REGTYPE:
                info.size = len(detail)
            else:
                info.linkname = detail
            tar.addfile(info, io.BytesIO(detail) if info.size else None)
    return out.getvalue()


def test_no_name_leads_out_of_the_download_folder(house, room):
    for name, saved in [
        ("../escape", "escape"),
        (str(house.work / "absolute"), "absolute"),
        ("..", "unnamed"),
        ("", "unnamed (1)"),
        ("a\x1b[2J\nb\u202e", "a␛[2J b\ufffd"),
        ("é" * 300 + ".txt", "é" * 125 + ".txt"),
    ]:
        assert deliver(*room, b"content", name=name)["path"] == str(house.work / "in" / saved)
    assert list(survey(house.work)) == ["in"]


def test_no_entry_or_link_leads_out_of_the_folder(house, room):
    file, link, hard = tarfile.REGTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE
    plant(house.work, {"precious": b"mine"})
    for entries in [
        [("top/../../escape", file, b"x")],
        [("../escape", file, b"x")],
        [(str(house.work / "escape"), file, b"x")],
        [("top/a", file, b"x"), ("other/a", file, b"x")],
        [("top", link, "..")],
        [("top/d/a", file, b"x"), ("top/l", link, "d"), ("top/l/through", file, b"x")],
        [("top/h", hard, "top/../../precious")],
        [("top/h", hard, str(house.work / "precious"))],
    ]:
        outcome = deliver(*room, tar_of(*entries), folder=True)
        assert "leads out of the folder" in outcome["reason"], entries
        assert survey(house.work) == {"in": {}, "precious": b"mine"}

    for form in (tarfile.PAX_FORMAT, tarfile.GNU_FORMAT, tarfile.USTAR_FORMAT):
        content = tar_of(
            ("top/d/日本", file, b"first"),
            ("top/d/日本", file, b"second"),
            ("top/same", hard, "top/d/日本"),
            ("top/d/near", link, "../same"),
            ("top/moved", hard, "top/d/near"),
            ("top/out", link, "../../precious"),
            ("top/sly", link, "d/../../../precious"),
            ("top/device", tarfile.CHRTYPE, ""),
            form=form,
        )
        copy = Path(deliver(*room, content, folder=True)["path"])
        assert survey(copy) == {"d": {"日本": b"first", "near": "../same"}, "same": b"first"}
        assert not (copy / "same").stat().st_mode & 0o6000
    assert room[0].seen("notice", text=has("top/sly: left out"))


def test_content_that_is_not_what_was_offered_is_dropped(house, room):
    whole = tar_of(("top/a", tarfile.REGTYPE, noise(5000)))
    for content, fields, cause in [
        (b"abc", {"sha256": "0" * 64}, "SHA-256"),
        (b"abc", {"size": 4}, "SHA-256"),
        (b"abc", {"size": 2}, "more came than was offered"),
        (noise(2000), {"folder": True}, "damaged"),
        (whole[:4000], {"folder": True}, "damaged"),
        (tar_of(("top/" + "d/" * 300, tarfile.DIRTYPE, "")), {"folder": True}, "folders deep"),
    ]:
        assert cause in deliver(*room, content, **fields)["reason"]
        assert survey(house.work / "in") == {}


def test_a_hash_that_follows_the_content_is_checked(house, room):
    content = noise(CHUNK - 5)
    digest = hashlib.sha256(content).digest()
    fields = {"size": len(content), "sha256": None, "hash_follows": True}
    for trailer, cause in [
        (bytes(32), "SHA-256"),
        (digest[:31], "SHA-256"),
        (b"", "SHA-256"),
        (digest + b"x", "more came"),
    ]:
        assert cause in deliver(*room, content + trailer, **fields)["reason"]
        assert survey(house.work / "in") == {}
    assert Path(deliver(*room, content + digest, **fields)["path"]).read_bytes() == content


def test_a_gmac_is_asked_for_where_it_is_offered_and_is_checked(house, room):
    content = noise(3 * CHUNK - 5)
    fields = {"size": len(content), "sha256": None, "hash_follows": True, "gmac": True}

    def gmac(offer_id):
        key = hashlib.sha256(offer_id.encode()).digest()
        return AESGCM(key).encrypt(bytes(12), b"", content)

    altered = content[:-1] + bytes([content[-1] ^ 1])
    assert "checksum" in deliver(*room, altered + gmac("a"), id="a", **fields)["reason"]
    assert "checksum" in deliver(*room, content, id="b", **fields)["reason"]
    assert survey(house.work / "in") == {}
    copy = deliver(*room, content + gmac("c"), id="c", **fields)["path"]
    assert Path(copy).read_bytes() == content


def test_broken_and_surplus_offers_are_not_shown(room):
    alice, peer = room
    for fields in [
        {"size": -1},
        {"size": "3"},
        {"sha256": "zz" * 32},
        {"id": ""},
        {"sha256": None},
        {"hash_follows": True},
        {"id": "i" * 65},
    ]:
        peer.post(sealed.STATE, "offer", describe(b"", **fields))
    peer.settle(alice)
    assert not alice.seen("offer")
    for _ in range(257):
        peer.post(sealed.STATE, "offer", describe(b""))
    assert b"too many offers" in peer.wait("file").data
    peer.settle(alice)
    assert len(alice.seen("offer")) == 256


def test_a_repeated_offer_gets_the_receipt_again(room):
    alice, peer = room
    assert deliver(alice, peer, b"abc", id="once")["state"] == "received"
    peer.wait("stream", lambda frame: frame.fields["op"] == "end")
    peer.send(alice.id, "file", describe(b"abc", op="offer", id="once"))
    assert peer.wait("file").fields == {"op": "done", "id": "once"}
    assert len(alice.seen("offer")) == 1


def test_only_the_named_member_can_fetch_and_tar_reads_our_folders(house, room):
    alice, peer = room
    tree = plant(house.work / "tree", {"é" * 100: {"a": noise(1000)}})
    alice.say("/send mallory tree")
    offer = peer.wait("file").fields

    def fetch(member, number, offset):
        params = {"id": offer["id"], "offset": offset}
        fields = {"op": "open", "id": number, "opener": True, "service": "file", "params": params}
        member.send(alice.id, "stream", fields)
        member.wait("stream", lambda f: f.fields["id"] == number and f.fields["op"] != "data")
        frames = [frame for frame in member.seen("stream") if frame.fields["id"] == number]
        return b"".join(frame.data for frame in frames)

    with Peer(alice.invite, "eve") as other:
        assert b"no longer on offer" in fetch(other, 1, 0)
    assert b"no longer on offer" in fetch(peer, 1, -1)
    content = fetch(peer, 2, 0)
    assert (len(content), hashlib.sha256(content).hexdigest()) == (offer["size"], offer["sha256"])
    assert fetch(peer, 3, 2500) == content[2500:]
    with tarfile.open(fileobj=io.BytesIO(content)) as tar:
        inner = f"tree/{'é' * 100}"
        assert tar.getnames() == [tree.name, inner, f"{inner}/a"]
        assert tar.extractfile(f"{inner}/a").read() == noise(1000)
    assert not alice.seen("file")
    peer.send(alice.id, "stream", {"op": "end", "id": 3, "opener": True})
    alice.wait("file", state="sent")


def test_a_files_mode_and_time_are_taken_only_as_far_as_is_safe(room):
    copy = Path(deliver(*room, b"", mode=0o6700, modified=-5, modified_ns=999_999_999)["path"])
    assert (copy.stat().st_mode & 0o7777, copy.stat().st_mtime_ns) == (0o700, -4_000_000_001)
    for fields in ({}, {"mode": "7", "modified": 5, "modified_ns": 10**9}):
        copy = Path(deliver(*room, b"", **fields)["path"])
        assert copy.stat().st_mode & 0o700 == 0o600 and copy.stat().st_mtime > 10**9


def test_only_a_driver_copies_and_only_with_a_sound_request(house, room):
    alice, peer = room
    plant(house.work, {"a": b"a"})
    alice.summon()
    sandbox = peer.wait("status", lambda frame: frame.fields["state"] == "ready").fields["sandbox"]
    get = {"op": "get", "paths": ["a"], "sandbox": sandbox}
    put = {"op": "put", "folder": False, "mode": 0o644, "modified": 0, "modified_ns": 0}
    numbers = itertools.count(1)

    def answer(service, params):
        fields = {"op": "open", "id": next(numbers), "opener": True, "service": service}
        peer.send(alice.id, "stream", fields | {"params": params})
        return peer.wait("stream", lambda frame: frame.fields["id"] == fields["id"]).data

    assert b"needs a grant" in answer("copy", get)
    alice.say("/grant mallory")
    alice.wait_roster(lambda roster: roster["mallory"]["driver"])
    assert b"owner alone" in answer("own_copy", get)
    for params, cause in [
        (get | {"sandbox": "0" * 32}, b"has stopped"),
        (get | {"op": "move"}, b"only put and get"),
        (get | {"paths": []}, b"malformed"),
        (get | {"paths": [7]}, b"malformed"),
        (get | put, b"malformed"),
        (get | put | {"name": "../b"}, b"malformed"),
    ]:
        assert cause in answer("copy", params)
    assert answer("copy", get).startswith(b"0 file 1 ")


def test_a_driver_is_told_when_the_owner_is_too_old_or_makes_no_sense(house, room):
    alice, peer = room
    status = {"sandbox": "1" * 32, "state": "ready", "engine": "podman", "isolated": True}
    peer.post(sealed.STATE, "status", status | {"grants": [{"member": alice.id, "drive": True}]})
    alice.wait_roster(lambda roster: roster["alice"]["driver"])
    whole = b"0 folder 0 0 - /a\0" + tar_of(("./a", tarfile.REGTYPE, b"a"))
    for op, data, cause in [
        ("reset", b"that service is not offered here", "mallory's hackhouse is too old"),
        ("data", b"0 file\0", "did not describe it"),
        ("data", b"0 file 1 644 - /a\0ab", "changed"),
        ("data", b"0 file 3 644 - /a\0ab", "changed"),
        ("data", whole, "tar stopped"),
        ("data", whole + b"\x00137\n\n", "tar stopped"),
    ]:
        mark, heard = alice.mark(), len(peer.heard)
        alice.say("/sbx get a")
        number = peer.wait("stream", lambda frame: frame.fields["op"] == "open", heard).fields["id"]
        peer.send(alice.id, "stream", {"op": op, "id": number}, data)
        peer.send(alice.id, "stream", {"op": "end", "id": number})
        assert cause in alice.wait("file", after=mark, state="failed")["reason"]
        assert survey(house.work / "in") == {}
