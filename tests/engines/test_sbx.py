"""One suite for every engine, with the real program on both sides."""

import contextlib
import json
import os
import re
import secrets
import signal
from pathlib import Path

import pytest

from engines.fixtures import ENGINES, on_engines
from support.processes import has, wait_until

pytestmark = pytest.mark.xdist_group("engines")

FULL_SYSTEMS = ["podman", "docker", "multipass"]
CONTAINERS = ["podman", "docker"]
LABEL = "--label=hackhouse.sandbox="
ENDINGS = {
    "stop": lambda owner: owner.ask("/sbx stop", "sandbox", state="stopped"),
    "quit": lambda owner: owner.say("/quit"),
    "SIGTERM": lambda owner: owner.signal(signal.SIGTERM),
    "SIGHUP": lambda owner: owner.signal(signal.SIGHUP),
}


def is_slow(engine, ending):
    return engine in ("docker", "multipass") and ending != "SIGTERM"


def run(member, command):
    """Types a command into the shared shell, and returns the one line that it prints."""
    mark = secrets.token_hex(3)
    member.say(f'/type echo "{mark}=$({command})=$((1+1))"\\n')
    pattern = re.compile(f"{mark}=(.*)=2$")
    rows = member.wait_screen(lambda rows: any(map(pattern.search, rows)))["rows"]
    return next(filter(None, map(pattern.search, rows)))[1]


def sleepers(seconds):
    """The processes on this machine, in any sandbox, that run `sleep SECONDS`."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if path.read_bytes() == f"sleep\0{seconds}\0".encode():
                found.append(int(path.parent.name))
    return found


def unique_seconds():
    return f"900.{secrets.randbelow(10**9)}"


def start_sleepers(owner):
    seconds = unique_seconds()
    owner.say(f"/type (setsid nohup sleep {seconds} >/dev/null 2>&1 &); sleep {seconds}\\n")
    wait_until(lambda: len(sleepers(seconds)) == 2, "both sleepers")
    return seconds


def claims(site):
    return list(site.home.glob("state/hackhouse/sandboxes/*/*"))


@on_engines(ENGINES)
def test_the_shell_is_a_whole_terminal_and_can_be_had_again(engine_for, house, engine):
    site = engine_for(engine)
    site.env |= {"TERM": "foot", "LANG": "fr_FR.UTF-8"}
    alice = site.host(house, "--size", "100x30", "--sbx", engine)
    alice.wait("sandbox", state="ready", engine=engine)
    assert not any("warning" in row for row in alice.wait_screen(any)["rows"])
    assert run(alice, "stty size") == "30 100"
    assert run(alice, "printf é | wc -m") == "1"
    assert run(alice, "clear >/dev/null && echo cleared") == "cleared"
    assert run(alice, "id -u") != "0"

    # Ctrl-P then Ctrl-Q is what detaches from a container.
    alice.say("/type stty raw; echo R$((1+1)); head -c 3 | od -An -tx1; stty sane\\n")
    alice.wait_screen("R2")
    alice.say("/type \\x10\\x11\\x03")
    alice.wait_screen("10 11 03")

    seconds = unique_seconds()
    alice.say(f"/type echo kept >note; sleep {seconds}\\n")
    wait_until(lambda: sleepers(seconds))
    alice.say("/type \\x03")
    wait_until(lambda: not sleepers(seconds), "Ctrl-C to end the sleeper")

    assert "still running" in alice.refused("/sbx shell")
    alice.ask("/type exit 3\\n", "notice", text=has("exited with status 3"))
    alice.say("/sbx shell")
    assert run(alice, "cat note") == "kept"


@pytest.mark.parametrize(
    ("engine", "ending"),
    [
        pytest.param(engine, ending, marks=[pytest.mark.real] * is_slow(engine, ending))
        for engine in ENGINES
        for ending in ENDINGS
    ],
)
def test_nothing_is_left_behind(engine_for, house, engine, ending):
    site = engine_for(engine)
    alice = site.host(house)
    alice.summon(site.summon)
    seconds = start_sleepers(alice)
    ENDINGS[ending](alice)
    assert ending == "stop" or alice.wait_exit() == 0
    assert (sleepers(seconds), site.containers(), claims(site)) == ([], [], [])


@on_engines([name for name in ENGINES if name != "multipass"], slow=("docker",))
def test_a_sandbox_ends_by_itself_after_a_kill(engine_for, house, engine):
    site = engine_for(engine)
    alice = site.host(house)
    alice.summon(site.summon)
    seconds = start_sleepers(alice)
    alice.kill()
    wait_until(lambda: not sleepers(seconds) and not site.containers(), "the sandbox to end")

    alice = site.host(house)
    wait_until(lambda: not claims(site), "the record to go")
    alice.ask("/sbx clean", "notice", text="nothing is left behind")
    assert not alice.seen("notice", text=has("was killed"))


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


@pytest.mark.parametrize("victim", ["steward", "the keeper above it", "its group"])
def test_local_jobs_end_when_the_steward_is_killed(engine_for, house, victim):
    site = engine_for("local")
    alice = site.host(house)
    alice.summon()
    steward = parent_of(run(alice, "echo $PPID"))
    keeper = parent_of(steward)
    assert parent_of(keeper) == alice.pid
    seconds = start_sleepers(alice)
    if victim == "steward":
        os.kill(steward, signal.SIGKILL)
    elif victim == "its group":
        os.killpg(steward, signal.SIGKILL)
    else:
        os.kill(steward, signal.SIGSTOP)
        os.kill(keeper, signal.SIGKILL)
        wait_until(lambda: not sleepers(seconds), "the jobs to end")
    alice.wait("error", text=has("ended with status 137"))
    alice.ask("/sbx clean", "notice", text="nothing is left behind")
    assert sleepers(seconds) == []


@on_engines(FULL_SYSTEMS, slow=("docker", "multipass"))
def test_what_a_kill_leaves_is_offered_for_removal_and_nothing_else(engine_for, house, engine):
    site = engine_for(engine)
    victim = site.host(house)
    victim.summon(site.summon)
    [leftover] = site.containers()
    victim.kill()
    if engine != "multipass":
        # As after a power cut: the container exists, and nothing runs that would remove it.
        wait_until(lambda: not site.containers())
        site.run(site.tool, "create", f"--name={leftover}", LABEL + leftover, site.image, "true")
    stranger = "hackhouse-0-000000000000"
    site.run(site.tool, "create", f"--name={stranger}", LABEL + stranger, site.image, "true")
    assert leftover in site.run(site.program, "doctor").stdout

    neighbour = site.host(house)
    offer = neighbour.wait("notice", text=has("/sbx clean"))["text"]
    assert leftover in offer and stranger not in offer
    neighbour.summon(site.summon)

    alice = site.host(house)
    assert alice.wait("notice", text=has("/sbx clean"))["text"] == offer
    alice.ask("/sbx clean", "notice", text=f"removed {leftover}")
    assert stranger in site.containers() and leftover not in site.containers()
    assert run(neighbour, "echo alive") == "alive"


@on_engines(FULL_SYSTEMS, slow=("docker", "multipass"))
def test_sudo_follows_the_grants_and_snapshots_keep_files_but_not_sudo(engine_for, house, engine):
    site = engine_for(engine)
    alice = site.host(house)
    early = house.join(alice, "root")
    alice.summon(site.summon)
    bob = house.join(alice, "-Bob;$(id)")
    am_root = "sudo -n id -u 2>/dev/null"
    accounts = "grep -cE '^(alice|root|bobid)-[0-9a-f]{12}:' /etc/passwd"
    alice.grant(early)
    assert run(alice, accounts) == "0"
    assert run(alice, am_root) == ""
    assert run(alice, "sudo -S true 2>&1 </dev/null | grep -c -e '/sudo NAME' -e resolve") == "1"
    assert "owner, alice" in bob.refused(f"/sudo {bob.name}")

    def give(member):
        mark = early.mark()
        alice.say(f"/sudo {member.name}")
        early.wait("notice", after=mark, text=has("everyone who drives can now be root"))
        assert run(alice, am_root) == "0"

    for taking in (f"/unsudo {bob.name}", f"/revoke {bob.name}", "/panic"):
        give(bob)
        alice.ask(f"/grant {bob.name}", "notice", text=has("the shell, which has sudo"))
        alice.ask(taking, "notice", text=has("nor has the shared shell"))
        assert run(alice, am_root) == ""

    give(bob)
    give(alice)
    assert run(alice, "sudo ls /etc/sudoers.d | grep -c ^hackhouse-") == "3"
    assert run(alice, accounts) == "2"
    mark = alice.mark()
    bob.end_input()
    alice.wait("notice", after=mark, text=has("the shared shell keeps it"))
    assert run(alice, "sudo ls /etc/sudoers.d | grep -c ^hackhouse-") == "2"

    assert run(alice, "echo before | tee note") == "before"
    label = f"on-{engine}"
    alice.ask(f"/sbx save {label}", "notice", text=has("saved the sandbox's files"))
    assert run(alice, am_root) == "0"
    assert run(alice, "echo after | tee note") == "after"
    assert "/sbx stop" in alice.refused(f"/sbx load {label}")

    # As a script would give them: each waits for the one before.
    alice.say(f"/sbx stop\n/sbx snaps\n/sbx load {label}")
    alice.wait("notice", text=has(f"{label} ({engine})"))
    assert run(alice, "cat note") == "before"
    assert run(alice, am_root) == ""
    assert len(alice.seen("error")) == 1


@on_engines(CONTAINERS, slow=("docker",))
def test_provisioning_is_shown_cached_and_can_be_cancelled(engine_for, house, engine):
    site = engine_for(engine)
    seconds = unique_seconds()
    script = site.config.with_name("setup.sh")
    site.configure(provision="setup.sh")
    alice = site.host(house)
    bob = house.join(alice, "bob")

    script.write_text(f"#!/bin/sh\necho slow step\nsleep {seconds}\n")
    alice.say(site.summon)
    bob.wait("notice", text="alice: slow step")
    alice.chat("the room goes on")
    wait_until(lambda: sleepers(seconds))
    ENDINGS["stop"](alice)
    assert (sleepers(seconds), site.containers(), claims(site)) == ([], [], [])

    lines = ["#!/bin/sh", f"echo {seconds} >/made", "echo 'warning: no tea'", "exit 1"]
    script.write_bytes(b"\xef\xbb\xbf" + "\r\n".join(lines).encode())
    alice.summon(site.summon)
    bob.wait("notice", text="alice: warning: no tea")
    assert run(alice, "cat /made") == seconds
    ENDINGS["stop"](alice)

    mark = alice.mark()
    alice.summon(site.summon)
    assert run(alice, "cat /made") == seconds
    assert not alice.seen("notice", after=mark, text=has("no tea"))
    assert alice.seen("notice", after=mark, text=has("prepared only in part"))


@on_engines(["bwrap", "podman"])
def test_offline_cuts_the_network_and_the_owners_files_are_out_of_sight(engine_for, house, engine):
    site = engine_for(engine)
    site.use_network("host")
    site.configure(bwrap_network=True)
    ours = str(Path("/proc/self/ns/net").readlink())
    alice = site.host(house)
    alice.summon(f"/sbx launch {engine}")
    assert run(alice, "readlink /proc/self/ns/net") == ours
    assert alice.seen("notice", text=has("the owner's network"))
    ENDINGS["stop"](alice)
    alice.summon(f"/sbx {engine.upper()} Offline")
    assert run(alice, "readlink /proc/self/ns/net") not in (ours, "")
    assert run(alice, f"test -e {site.home} || echo hidden") == "hidden"


@on_engines(CONTAINERS)
def test_a_container_has_limits_or_says_so_and_no_mounts_or_privileges(engine_for, house, engine):
    site = engine_for(engine)
    site.configure(memory_mb=300, processes=77)
    alice = site.host(house)
    alice.summon(site.summon)
    [about] = json.loads(site.run(site.tool, "inspect", *site.containers()).stdout)
    host = about["HostConfig"]
    assert not (about["Mounts"] or host["Privileged"] or host["PortBindings"])
    assert all("NET_" in capability for capability in host["CapAdd"])
    enforced = run(alice, "cat /sys/fs/cgroup/{,pids/}pids.max 2>/dev/null") == "77"
    assert enforced != bool(alice.seen("notice", text=has("cannot enforce")))


@on_engines(ENGINES, slow=("docker", "multipass"))
def test_the_shell_follows_the_owners_window_and_ends_on_stop(engine_for, tmux, engine):
    site = engine_for(engine)
    window = site.open_window(tmux, "host", "--listen", "127.0.0.1:0", "--sbx", engine)
    window.wait(":~$")
    seconds = unique_seconds()

    def columns(mark):
        window.say(f"/type echo {mark}$(tput cols)=\\n")
        return int(re.search(rf"{mark}(\d+)=", window.wait(re.compile(rf"{mark}\d+=").search))[1])

    before = columns("first")
    window.resize(180, 40)
    wait_until(lambda: columns(f"x{secrets.token_hex(2)}x") > before, "a wider shell")
    window.say(f"/type sleep {seconds}\\n")
    wait_until(lambda: sleepers(seconds))

    window.close()
    assert sleepers(seconds)
    assert site.run(site.program, "stop", "0").returncode == 0
    wait_until(lambda: not (sleepers(seconds) or site.containers() or claims(site)), "the end")
