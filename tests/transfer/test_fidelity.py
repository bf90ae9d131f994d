"""What a copy keeps, and its limits, on each engine and by each way of copying."""

import os

import pytest

from support.processes import has
from transfer.trees import MIB, attributes, nest, noise, plant, survey
from transfer.ways import ROUND_TRIPS, arrived

MODES = {"run": 0o755, "secret": 0o600, "team": 0o640, "fixed": 0o444, "sealed": 0o555}


@pytest.mark.parametrize(("engine", "way"), ROUND_TRIPS)
def test_modes_times_names_and_links_come_back_as_they_were(ways_for, engine, way):
    ways = ways_for(engine, way)
    names = ["é", "e\u0301", os.fsdecode(b"latin-\xe9"), "n" * 255, "line\nbreak", "-rf"]
    tree = {name: name.encode(errors="replace") for name in (*MODES, *names)}
    tree |= {"sealed": {"inner": {}, "up": "../run"}, "private": {"a": b""}, "later": "not/yet"}
    tree |= {"twin é": tree["run"], "zeros": bytes(MIB) + b"x" + bytes(MIB)}
    top = ways.own(plant(ways.outside / "top", tree))
    (top / "twin é").unlink()
    (top / "twin é").hardlink_to(top / "run")
    for number, path in enumerate([top, *top.rglob("*")]):
        os.utime(path, ns=(0, 10**18 + number * 1001), follow_symlinks=False)
    os.utime(top / "-rf", (0, 0))
    for name, mode in (MODES | {"private": 0o700, ".": 0o555}).items():
        (top / name).chmod(mode)

    copy = ways.carry(top)
    assert survey(copy) == tree
    assert attributes(copy) == attributes(top)
    assert (copy / "twin é").samefile(copy / "run")
    assert (copy / "zeros").stat().st_blocks * 512 < MIB
    for name in ("run", "secret", "fixed"):
        assert attributes(ways.carry(top / name)) == attributes(top / name)
    assert sorted(os.listdir(ways.inbox)) == ["fixed", "run", "secret", "top"]
    if way != "send":
        ways.shell('[ "$(ls -A | wc -l)" = 4 ]')


@pytest.mark.parametrize(("engine", "way"), [("local", "send"), ("podman", "driver")])
def test_folders_may_be_199_deep_and_no_deeper(ways_for, engine, way):
    ways = ways_for(engine, way)
    leaf = nest(ways.outside / "fits", 199)
    nest(ways.outside / "over", 200)
    assert (ways.carry(ways.outside / "fits") / leaf).read_bytes() == b"leaf"

    if way == "send":
        refusals = [ways.alice.ask(f"/send bob {ways.outside}/over", "file", path=has("over"))]
        assert len(ways.bob.seen("offer")) == 1
    else:
        refusals = [ways.put(ways.outside / "over")]
        ways.shell(f"mkdir fits/{leaf.parent}/d")
        refusals.append(ways.get("fits"))
        ways.shell('while [ "$(ls -A)" != fits ]; do sleep 0.1; done')
    for refusal in refusals:
        assert refusal["state"] == "failed" and "more than 199 folders deep" in refusal["reason"]
    assert os.listdir(ways.inbox) == ["fits"]


@pytest.mark.parametrize(("engine", "way"), [("bwrap", "owner"), ("podman", "driver")])
def test_what_cannot_be_copied_is_named_and_the_rest_arrives(ways_for, engine, way):
    ways = ways_for(engine, way)
    tree = {"good": b"good", "shut": {"a": b"a"}, "unread": b"b", "python": "/usr/bin/env"}
    top = ways.own(plant(ways.outside / "top", tree))
    for name, mode in {"shut": 0, "unread": 0, "good": 0o4755}.items():
        (top / name).chmod(mode)
    assert ways.put(top)["state"] == "sent"
    assert sorted(ways.notes("top")) == [
        "good: copied: without its setuid or setgid bit",
        "shut: left out: Permission denied",
        "unread: left out: Permission denied",
    ]

    ways.shell("mv top out && cd out && ./python true && [ ! -u good ] && chmod u+s good")
    ways.shell("mkdir -m 0 'shut é' && touch unread && chmod 0 unread && mkfifo pipe")
    copy = arrived(ways.get("."))
    assert survey(ways.inbox) == {"out": {"good": b"good"}}
    assert (copy / "good").stat().st_mode & 0o7777 == 0o755
    assert sorted(ways.notes("out")) == [
        "good: copied: without its setuid or setgid bit",
        "pipe: left out: a device, socket or pipe",
        "python: left out: a link to /usr/bin/env, which may lead out of the folder",
        "shut é: left out: Cannot open: Permission denied",
        "unread: left out: Cannot open: Permission denied",
    ]
    assert "may not read" in ways.get("shut\\ é")["reason"]


@pytest.mark.parametrize("count", [50, 51])
def test_a_notice_names_50_entries_and_counts_the_rest(ways_for, count):
    ways = ways_for("local", "owner")
    ways.shell(f"mkdir d && for n in $(seq {count}); do mkdir -m 0 d/$n; done")
    arrived(ways.get("d"))
    notes = ways.notes("d")
    assert sum("Permission denied" in line for line in notes) == 50
    assert notes[50:] == ["1 more left out"] * (count - 50)


@pytest.mark.parametrize(("engine", "way"), [("bwrap", "owner"), ("podman", "driver")])
def test_what_no_disk_could_hold_is_refused_at_once(ways_for, engine, way):
    ways = ways_for(engine, way)
    with open(plant(ways.outside / "big", {}) / "x", "wb") as file:
        file.truncate(8 << 40)
    for path in (ways.outside / "big", ways.outside / "big/x"):
        assert "no space" in ways.put(path)["reason"]
    ways.shell('[ -z "$(ls -A)" ] && mkdir d && truncate -s 8T d/x')
    for typed in ("d", "d/x"):
        assert "No space left" in ways.get(typed)["reason"]
    assert survey(ways.inbox) == {}


def test_a_sandbox_that_hides_a_folders_size_cannot_fill_the_disk(small_disk, house):
    plant(house.work, {"bin": {"du": b"#!/bin/sh\n"}, "d": {"x": noise(9 * MIB)}})
    (house.work / "bin/du").chmod(0o755)
    path = f"{house.work}/bin:{house.env['PATH']}"
    alice = house.host("--downloads", small_disk, env={"PATH": path})
    alice.summon()
    alice.ask("/sbx get d", "file", state="failed", reason=has("No space left"))
    assert survey(small_disk) == {}


def test_every_account_can_edit_what_was_put_but_for_what_is_private(ways_for):
    ways = ways_for("podman", "owner")
    top = ways.own(plant(ways.outside / "top", {"src": {"a.c": b"old\n"}, "key": b"key"}))
    for command in ("init -q", "add src", "-c user.name=a -c user.email=a@b.test commit -qm a"):
        assert ways.site.run("git", "-C", top, *command.split()).returncode == 0
    (top / "key").chmod(0o600)
    top.chmod(0o700)
    assert ways.put(top)["state"] == "sent"
    assert [line for line in ways.notes("top") if line.startswith("key: copied: it is private")]

    ways.alice.ask("/sudo bob", "notice", text=has("sudo"))
    as_bob = "sudo -u $(ls /home | grep ^bob) sh -c"
    ways.shell("until sudo -n true 2>/dev/null; do sleep 0.1; done; cd top")
    ways.shell(
        f"{as_bob} 'umask 2; echo new >>src/a.c; touch src/b.c; git add src; git commit -m b'"
    )
    ways.shell(f"! {as_bob} 'cat key'")
    copy = arrived(ways.get("."))
    assert (copy / "src/a.c").read_bytes() == b"old\nnew\n"
    assert (copy / "src/a.c").stat().st_mode & 0o777 == 0o644


def test_the_owner_is_told_what_git_ignores(ways_for):
    ways = ways_for("bwrap", "owner")
    tree = {".gitignore": b".env\nbuild/\n*.o\n", "a.c": b"", "sub": {"b.c": b""}}
    for name, extra in [("clean", {}), ("top", {".env": b"KEY=1", "build": {"a": b""}})]:
        top = ways.own(plant(ways.outside / name, tree | extra))
        assert ways.site.run("git", "-C", top, "init", "-q").returncode == 0
        assert ways.put(top)["state"] == "sent"
    plant(top / "sub", {f"{number}.o": b"" for number in range(21)})
    assert ways.put(top / "sub")["state"] == "sent"
    first, second = (notice["text"] for notice in ways.alice.seen("notice", text=has("ignores")))
    assert "read: .env, build/. /project" in first
    assert second.count(".o") == 20 and "and 1 more" in second
