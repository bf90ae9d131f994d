"""Whose key was whose, from one room to the next."""

import pytest

from support.processes import has

BOB = "0123456789abcdef" * 2


@pytest.fixture
def file(house):
    path = house.home / ".config/hackhouse/known_people"
    path.parent.mkdir(parents=True)
    return path


def test_a_familiar_name_with_another_key_is_pointed_out(house, file, tmp_path):
    key = ("--identity", tmp_path / "bob.key")
    first = house.host()
    bob = house.join(first, "bob", *key)
    assert not file.exists()
    first.ask("/remember bob", "notice", text=has(bob.id))
    assert file.read_text() == f"{bob.id} bob\n"
    bob.end_input()

    robert = house.host(*key, name="robert")
    house.join(robert, "b\u043eb")
    alice = house.join(robert.invite, "alice")
    alice.wait("notice", text="robert has the key that you remember as bob's")
    alice.wait("notice", text=has("warning: b\u043eb has another key than the bob whom"))
    house.join(first, "bob", *key)
    first.wait("notice", text="bob has the key that you remember")
    assert not first.seen("notice", text=has("warning"))


def test_the_file_reads_as_people_save_it_and_keeps_what_they_wrote(house, file):
    others = f"# friends\r\n\r\nnonsense\r\n  zoë\t{'F' * 32}\u00a0# from work\r\n"
    file.write_text(f"\ufeff{BOB} Bob\r\n{others}", newline="")
    alice = house.host()
    alice.wait("notice", text=has("warning: line 4 of"))
    listed = alice.ask("/remember", "notice", text=has("remembered in"))["text"]
    assert listed.splitlines()[1:] == [f"{BOB} Bob", f"{'f' * 32} zoë"]
    alice.ask("/forget bob", "notice", text="forgot bob")
    assert file.read_bytes() == others.encode()
    assert "you remember no bob" in alice.refused("/forget bob")

    file.write_text(others, "utf-16")
    assert "not UTF-8" in alice.refused("/forget zoë")
    assert file.read_bytes() == others.encode("utf-16")
