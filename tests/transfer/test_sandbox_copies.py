"""/sbx put and /sbx get."""

import os
import signal
from pathlib import Path

import pytest

from engines.fixtures import ENGINES, on_engines
from support.processes import has, wait_until
from support.proxy import Proxy
from transfer.trees import MIB, is_executable, noise, partial_size, plant, survey
from transfer.ways import arrived


@on_engines(ENGINES, slow=("docker", "multipass"))
def test_files_and_folders_go_in_and_come_out(house, engine_for, engine):
    site = engine_for(engine)
    odd = "-a $(b) 'é'"
    tree = {"empty": {}, "sub": {"data": noise(MIB), "link": "data"}}
    outside = plant(site.home / "outside", {odd: noise(5 * MIB), "tree": tree, "void": b""})
    (outside / odd).chmod(0o755)
    alice = house.host(program=site.program, **site.launch)
    try:
        alice.summon(site.summon)
        alice.say(r"/type cd && mkdir place && cd place && echo in-$((6 * 7))\n")
        alice.wait_screen("in-42")
        for name in (odd, "tree", "void"):
            alice.ask(f"/sbx put {outside / name}", "file", state="sent", path=has(f"place/{name}"))
        alice.ask(f"/sbx put {outside / odd}", "file", state="failed", reason=has("name is taken"))

        copy = Path(alice.ask("/sbx get ~/place", "file", state="received")["path"])
        assert survey(copy) == survey(outside)
        single = Path(alice.ask("/sbx get \"-a \\$(b) 'é'\"", "file", state="received")["path"])
        assert single.read_bytes() == noise(5 * MIB) and is_executable(single)
        alice.ask("/sbx get absent", "file", state="failed", reason=has("no such file"))
        alice.ask("/sbx get /dev/zero", "file", state="failed", reason=has("neither a file"))
        assert set(survey(copy.parent)) == {"place", odd}
    finally:
        alice.stop()


def test_a_copy_that_is_stopped_leaves_nothing(house):
    with open(house.home / "holes", "wb") as file:
        file.truncate(4096 * MIB)
    alice = house.host("--downloads", house.home / "in")
    bob = house.join(alice, "bob")
    alice.summon()
    bob.wait("sandbox", state="ready")
    assert "alice" in bob.refused("/sbx get ~/holes")

    alice.ask("/sbx put ~/holes\n/cancel", "file", state="failed", reason=has("cancelled"))
    alice.say("/sbx get ~/holes")
    wait_until(lambda: partial_size(house.home / "in") and not list(house.work.iterdir()))
    alice.ask("/sbx stop now", "file", state="failed", reason="the sandbox has stopped")
    assert not list((house.home / "in").iterdir())
    assert not list(house.work.iterdir())


def test_get_takes_a_destination_and_still_a_path_with_spaces(house):
    plant(house.work, {"my notes": b"both", "my": b"one", "proj": {"a b": b"a", ".ssh": {}}})
    there, inbox = plant(house.home / "there", {}), house.home / "in"
    alice = house.host("--downloads", inbox)
    alice.summon()
    for typed, path, content in [
        ("my notes", inbox / "my notes", b"both"),
        ("'my' ~/there", there / "my", b"one"),
        ("my notes ~/there/", there / "my notes", b"both"),
        ("my\\ notes  ~/there ", there / "my notes (1)", b"both"),
        (f'"proj/a b" "{there}/new name"', there / "new name", b"a"),
        ("my ~/there/made/", there / "made/my", b"one"),
        ("proj/.ssh/.. ~/there", there / "proj", survey(house.work / "proj")),
        ("proj/.ssh/. ~/there", there / "_ssh", {}),
        ("proj ~/there/copy", there / "copy", survey(house.work / "proj")),
        ("my beside", Path("./beside"), b"one"),
        ("proj/./", inbox / "proj", survey(house.work / "proj")),
    ]:
        assert arrived(alice.ask(f"/sbx get {typed}", "file")) == path, typed
        assert survey(house.work / path) == content
    alice.ask("/sbx get no such", "file", path="no such", reason=has("no such file"))
    alice.ask("/sbx get my ~/there/my/x", "file", reason=has("the destination cannot be written"))


@pytest.fixture
def holes(house):
    with open(house.home / "holes", "wb") as file:
        file.truncate(4096 * MIB)
    return house.home / "holes"


@pytest.mark.parametrize("verb", ["put", "get"])
def test_a_drivers_copy_is_shown_and_ends_with_drive(house, holes, verb):
    inbox = plant(house.home / "in", {})
    alice = house.host()
    carol = house.join(alice, "carol")
    with Proxy() as proxy:
        bob = house.join(proxy.carry(alice.invite), "bob", "--downloads", inbox)
        alice.summon()
        for end, cause in [
            (lambda: alice.say("/revoke bob"), "grant"),
            (lambda: alice.say("/panic"), "grant"),
            (lambda: alice.say("/cancel bob"), "alice cancelled it"),
            (lambda: bob.say("/cancel"), "bob cancelled it"),
            (proxy.cut, "copy it again"),
        ]:
            alice.grant(bob)
            mark, heard = bob.mark(), carol.mark()
            bob.say(f"/sbx {verb} {holes}")
            shown = carol.wait("notice", after=heard, text=has("bob is copying"))["text"]
            assert "holes" in shown and ("into" if verb == "put" else "out of") in shown
            wait_until(lambda: partial_size(house.work if verb == "put" else inbox))
            end()
            assert cause in bob.wait("file", after=mark, state="failed")["reason"]
            wait_until(lambda: not os.listdir(house.work) and not os.listdir(inbox))
    assert "needs drive" in carol.refused(f"/sbx {verb} {holes}")


@pytest.mark.parametrize("ending", ["/cancel", "/sbx stop now", "/quit now", "signals"])
def test_nothing_stays_of_a_large_put(house, holes, ending):
    top = plant(house.home / "top", {})
    for number in range(20):
        plant(top, {f"d{number}": {str(n): b"" for n in range(100)}})
        (top / f"d{number}").chmod(0o555)
    holes.rename(top / "holes")
    alice = house.host()
    alice.summon()
    alice.say("/sbx put ~/top")
    wait_until(lambda: any(p.stat().st_size for p in house.work.glob(".hackhouse-*/top/holes")))
    if ending == "signals":
        alice.signal(signal.SIGTERM)
        alice.wait("notice", text=has("waiting for"))
        alice.signal(signal.SIGINT)
    else:
        alice.say(ending)
    alice.wait("file", state="failed")
    alice.end_input()
    assert os.listdir(house.work) == []
