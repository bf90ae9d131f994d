"""/sbx put and /sbx get."""

from pathlib import Path

from engines.fixtures import ENGINES, on_engines
from files.trees import MIB, is_executable, noise, partial_size, plant, survey
from support.processes import has, wait_until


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
    alice.grant(bob)
    assert "alice" in bob.refused("/sbx get ~/holes")

    alice.ask("/sbx put ~/holes\n/cancel", "file", state="failed", reason=has("cancelled"))
    alice.say("/sbx get ~/holes")
    wait_until(lambda: partial_size(house.home / "in") and not list(house.work.iterdir()))
    alice.ask("/sbx stop now", "file", state="failed", reason="the sandbox has stopped")
    assert not list((house.home / "in").iterdir())
    assert not list(house.work.iterdir())
