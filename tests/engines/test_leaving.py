"""Every way of leaving, by everything that can be under way."""

import re
import secrets
import signal

import pytest

from engines.fixtures import on_engines
from engines.leaving import Saves, frozen_sandbox, saved_file
from engines.test_sbx import claims, run
from support.processes import has, wait_until

pytestmark = pytest.mark.xdist_group("engines")

WAYS = {
    "stop": lambda owner, host: owner.say("/sbx stop\n/quit"),
    "quit": lambda owner, host: owner.say("/quit"),
    "end of input": lambda owner, host: owner.popen.stdin.close(),
    "SIGTERM": lambda owner, host: owner.signal(signal.SIGTERM),
    "SIGINT": lambda owner, host: owner.signal(signal.SIGINT),
    "SIGHUP": lambda owner, host: owner.signal(signal.SIGHUP),
    "kick": lambda owner, host: host.say(f"/kick {owner.name}"),
    "the host leaves": lambda owner, host: host.say("/quit"),
}
CONTENT = secrets.token_bytes(1 << 20)


def ways(quick):
    cases = [pytest.param(way, marks=[pytest.mark.real] * (way not in quick)) for way in WAYS]
    return pytest.mark.parametrize("way", cases)


def guest_owner(site, house):
    host = house.host(name="hana")
    flags = ("--downloads", site.home / "in")
    alice = house.join(host, "alice", *flags, program=site.program, **site.launch)
    alice.summon(site.summon)
    return alice, host


def wait_for_waiting(member, what):
    return member.wait("notice", text=lambda text: text.startswith("waiting for") and what in text)


def check_exit(member, way):
    status = member.wait_exit()
    assert way in ("kick", "the host leaves") or status == 0, member.stderr
    assert "not everything was saved" not in member.stderr


def fetch_kept(site, said):
    """Follows the message's own advice, and returns the copy of the home folder."""
    done = site.run(*re.search("`(.*?)`", said)[1].split())
    assert done.returncode == 0, done.stderr
    return site.home / "house"


@ways(quick=("stop", "quit", "SIGHUP", "kick"))
def test_a_save_is_finished_first(engine_for, house, way):
    site = engine_for("podman")
    saves, label = Saves(site), f"day{secrets.token_hex(4)}"
    alice, host = guest_owner(site, house)
    assert run(alice, "echo work | tee note") == "work"
    alice.ask(f"/sbx save {label}", "notice", text=has("saving"))
    WAYS[way](alice, host)
    assert "gives up" in wait_for_waiting(alice, f"the save of '{label}'")["text"]
    saves.let_through()
    check_exit(alice, way)
    assert saved_file(site, label, "/home/house/note") == "work\n"
    assert (site.containers(), claims(site)) == ([], [])
    assert not alice.seen("notice", text=has("only in the sandbox"))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("verb", ["put", "get"])
def test_a_copy_is_finished_first(house, verb, way):
    host = house.host(name="hana")
    alice = house.join(host, "alice", "--downloads", house.home / "in")
    alice.summon()
    (house.home / "big").write_bytes(CONTENT)
    with frozen_sandbox(alice.popen.pid):
        alice.ask(f"/sbx {verb} ~/big\n/transfers", "notice", text=has("the sandbox"))
        WAYS[way](alice, host)
        wait_for_waiting(alice, "big")
    check_exit(alice, way)
    folder = house.work if verb == "put" else house.home / "in"
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {"big": CONTENT}


@pytest.mark.parametrize(
    ("wish", "giving_up", "status"),
    [("/quit", "/quit now", 1), ("/quit", None, 1), ("/sbx stop", "/sbx stop now", 0)],
)
def test_the_wait_can_be_given_up(house, wish, giving_up, status):
    alice = house.host("--downloads", house.home / "in")
    alice.summon()
    (house.home / "big").write_bytes(CONTENT)
    with frozen_sandbox(alice.popen.pid):
        alice.say(f"/sbx get ~/big\n{wish}")
        assert f"{wish} now or Ctrl-C" in wait_for_waiting(alice, "big")["text"]
        alice.say(giving_up) if giving_up else alice.signal(signal.SIGINT)
        alice.wait("file", state="failed")
    assert alice.end_input() == status
    assert not list(house.home.glob("in/*"))
    assert not status or "gave up waiting for the copy of big" in alice.stderr


def test_nothing_that_follows_a_scripts_quit_is_run(house):
    alice = house.host("--downloads", house.home / "in")
    alice.summon()
    (house.home / "big").write_bytes(CONTENT)
    with frozen_sandbox(alice.popen.pid):
        alice.ask("/sbx get ~/big\n/quit\nafter\n/transfers", "notice", text=has("newest first"))
    assert alice.wait_exit() == 0
    assert alice.chats() == [] and alice.seen("file", state="received")


@pytest.mark.parametrize("leaver", ["sender", "receiver"])
def test_quit_waits_for_a_transfer_and_not_for_an_offer(house, leaver):
    alice = house.host()
    bob, carol = house.join(alice, "bob"), house.join(alice, "carol", "--downloads", "in")
    (house.work / "big").write_bytes(CONTENT * 24)
    bob.say("/send alice big\n/send carol big")
    alice.wait("offer"), carol.wait("offer")
    if leaver == "receiver":
        carol.say("/accept\n/quit")
    else:
        carol.say("/accept")
        wait_until(lambda: any(path.stat().st_size for path in house.work.glob("in/*")))
        bob.say("/quit")
    assert (bob if leaver == "sender" else carol).wait_exit() == 0
    carol.wait("file", state="received")
    assert (house.work / "in/big").read_bytes() == CONTENT * 24


@ways(quick=("stop", "end of input"))
def test_a_failed_save_keeps_the_files(engine_for, house, way):
    site = engine_for("podman")
    Saves(site).fail()
    alice, host = guest_owner(site, house)
    assert run(alice, "echo work | tee note") == "work"
    assert "free some disk space" in alice.refused("/sbx save")
    WAYS[way](alice, host)
    assert alice.wait_exit() == 1
    assert (fetch_kept(site, alice.stderr) / "note").read_text() == "work\n"


@on_engines(["podman", "docker"], slow=("docker",))
@pytest.mark.parametrize("cut", ["/quit now", "SIGKILL"])
def test_a_save_that_is_cut_short_keeps_the_files_until_told(engine_for, house, engine, cut):
    site = engine_for(engine)
    saves = Saves(site)
    alice = site.host(house)
    alice.summon(site.summon)
    assert run(alice, "echo work | tee note") == "work"
    alice.ask("/sbx save", "notice", text=has("saving"))
    alice.kill() if cut == "SIGKILL" else alice.say(cut)
    assert alice.wait_exit() != 0
    saves.fail()
    wait_until(lambda: not site.run(site.tool, "ps", "--quiet").stdout, "the sandbox to stop")

    alice = site.host(house)
    said = alice.wait("notice", text=has("unsaved files"))["text"]
    assert said in site.run(site.program, "doctor").stdout
    alice.ask("/sbx clean", "notice", text=said)
    assert (fetch_kept(site, said) / "note").read_text() == "work\n"
    alice.ask("/sbx clean all", "notice", text=has("removed"))
    assert (site.containers(), claims(site)) == ([], [])


def test_a_later_save_makes_good_a_failed_one_and_host_loads_it(engine_for, house):
    site = engine_for("podman")
    saves = Saves(site)
    saves.fail()
    alice = site.host(house, "--sbx", "launch podman")
    assert run(alice, "echo work | tee note") == "work"
    assert "not saved" in alice.refused("/sbx save day1")
    saves.let_through()
    alice.say("/sbx save day1")
    assert alice.end_input() == 0
    assert (site.containers(), claims(site)) == ([], [])
    assert run(site.host(house, "--sbx", "load day1"), "cat note") == "work"
    for flag, complaint in (("load", "needs the label"), ("load -x", "not a label")):
        done = house.run("host", "--listen", "127.0.0.1:0", "--sbx", flag)
        assert done.returncode == 2 and complaint in done.stderr


@pytest.mark.real
def test_a_virtual_machine_whose_save_failed_is_only_stopped(engine_for, house):
    site = engine_for("multipass")
    alice = site.host(house)
    alice.summon(site.summon)
    assert "not saved" in alice.refused("/sbx save a.b")
    assert alice.end_input() == 1
    [name] = re.findall(r"`multipass shell (\S+)`", alice.stderr)
    assert name in site.run("multipass", "list", "--format", "csv").stdout


@on_engines(["podman", "docker"], slow=("docker",))
def test_a_volume_is_saved_or_named(engine_for, house, engine):
    site = engine_for(engine)
    image = "localhost/hackhouse-test:volume"
    site.run(site.tool, "run", "--name=maker", site.image, "mkdir", "-m777", "/app")
    made = site.run(site.tool, "commit", "--change=VOLUME /app", "maker", image)
    assert made.returncode == 0, made.stderr
    alice = site.host(house, "--sbx", f"{engine} {image}")
    assert run(alice, "echo work | tee /app/note") == "work"
    alice.ask(f"/sbx save volume-{engine}\n/sbx stop", "sandbox", state="stopped")
    if engine == "docker":
        assert alice.seen("notice", text=has("leaves out /app"))
        assert alice.seen("notice", text=has("only in the sandbox (/app/note)"))
    else:
        assert not alice.seen("notice", text=has("/app"))
        alice.summon(f"/sbx load volume-{engine}")
        assert run(alice, "cat /app/note") == "work"


@on_engines(["bwrap", "podman", "docker"], slow=("docker",))
def test_a_script_is_told_of_work_that_it_discards_and_of_nothing_else(engine_for, house, engine):
    site = engine_for(engine)
    alice = site.host(house)
    alice.summon(site.summon)
    alice.grant(house.join(alice, "bob"))
    assert run(alice, "history -w; mkdir .cache; touch .cache/x; echo $?") == "0"
    alice.ask("/sbx stop", "sandbox", state="stopped")
    assert not alice.seen("notice", text=has("discarding"))

    alice.summon(site.summon)
    assert run(alice, "touch -d 2001-01-01 old $(printf 'odd\\\\033[2J') /tmp/x; echo $?") == "0"
    said = alice.ask("/sbx stop", "notice", text=has("discarding"))["text"]
    assert "3 changed files" in said and "~/old" in said and "/tmp/x" in said
    assert "\033" not in said


@on_engines(["bwrap", "podman"])
def test_an_owner_who_is_kicked_keeps_her_changes(engine_for, house, engine):
    site = engine_for(engine)
    alice, host = guest_owner(site, house)
    assert run(alice, "echo work | tee note") == "work"
    host.say("/kick alice")
    assert alice.wait_exit() == 1
    if engine == "bwrap":
        assert f"see {site.home}/in/house" in alice.stderr
        assert (site.home / "in/house/note").read_text() == "work\n"
    else:
        label = re.search(r"/sbx load (\S+)", alice.stderr)[1]
        assert saved_file(site, label, "/home/house/note") == "work\n"
    assert (site.containers(), claims(site)) == ([], [])


def test_an_owner_who_was_replaced_can_still_get_her_files(engine_for, house):
    site = engine_for("bwrap")
    relay = house.relay()
    host = house.host("--relay", relay.url, name="hana")
    flags = ("--downloads", site.home / "in")
    alice = house.join(host, "alice", *flags, program=site.program, **site.launch)
    alice.chat("here")
    assert "needs a sandbox" in alice.refused("/screen")
    relay.signal(signal.SIGSTOP)
    host.summon(), alice.summon(site.summon)
    assert run(alice, "echo work | tee note") == "work"
    relay.signal(signal.SIGCONT)
    alice.wait("notice", text=has("yours keeps running"))
    alice.say("/sbx get note\n/quit")
    assert alice.wait_exit() == 0
    assert (site.home / "in/note").read_text() == "work\n"


def discarded(owner):
    """Stops the sandbox, and returns what the owner is told of its unsaved changes."""
    owner.ask("/sbx stop", "sandbox", state="stopped")
    return "".join(event["text"] for event in owner.seen("notice", text=has("discarding")))


@on_engines(["bwrap", "podman"])
def test_what_was_put_or_got_is_safe_until_it_changes(engine_for, house, engine):
    site = engine_for(engine)
    site.run("sh", "-c", "mkdir given; touch given/same given/edited")
    alice = site.host(house, "--downloads", site.home / "in")
    alice.summon(site.summon)
    alice.ask("/sbx put given", "file", state="sent")
    assert (
        run(alice, "mkdir made; touch made/same made/edited; ln -s ~/made /tmp/m; echo $?") == "0"
    )
    alice.ask("/sbx get /tmp/m/", "file", state="received")
    assert run(alice, "rm /tmp/m; echo new | tee given/edited made/edited") == "new"
    said = discarded(alice)
    assert "2 changed files" in said and "~/given/edited" in said and "~/made/edited" in said


@pytest.mark.parametrize("way", ["stop", "quit", "end of input", "SIGTERM"])
def test_a_drivers_copy_is_finished_first(house, way):
    alice = house.host()
    bob = house.join(alice, "bob", "--downloads", house.home / "in")
    alice.summon()
    alice.grant(bob)
    (house.home / "big").write_bytes(CONTENT)
    with frozen_sandbox(alice.popen.pid):
        bob.say("/sbx get ~/big")
        wait_until(lambda: "big" in alice.ask("/transfers", "notice", text=has("arrive"))["text"])
        WAYS[way](alice, alice)
        wait_for_waiting(alice, "big")
    check_exit(alice, way)
    bob.wait("file", state="received")
    assert (house.home / "in/big").read_bytes() == CONTENT


def open_project(site, house):
    script = "git init -q app; cd app; echo out >.gitignore; echo 1 >a; git add .; git commit -qm 1"
    for role in ("AUTHOR", "COMMITTER"):
        site.env |= {f"GIT_{role}_NAME": "alice", f"GIT_{role}_EMAIL": "alice@localhost"}
    assert site.run("sh", "-ec", script).returncode == 0
    alice = site.host(house)
    alice.summon(site.summon)
    alice.ask("/project app", "project", state="ready")
    return alice


@on_engines(["bwrap", "podman"])
@pytest.mark.parametrize(
    ("afterwards", "unsaved"),
    [("mkdir out; touch out/a.o; git status -s", ""), ("echo 3 >a", "(~/app/a)")],
)
def test_a_pulled_project_is_safe_but_for_later_work(
    engine_for, house, engine, afterwards, unsaved
):
    alice = open_project(engine_for(engine), house)
    assert run(alice, "echo 2 >a; git commit -qam 2; touch b; echo $?") == "0"
    alice.ask("/project pull", "project", state="pulled")
    assert run(alice, f"({afterwards}) >/dev/null; echo $?") == "0"
    said = discarded(alice)
    assert unsaved in said if unsaved else not said


def hold_pull(site, house):
    """An owner in the last step of a pull, and a file whose removal lets git go on."""
    held = site.home / "held"
    site.add_program(
        "git",
        f"""#!/bin/sh
        case "$*" in *update-ref*refs/heads/hackhouse* | *branch*hackhouse-*)
            touch {held}
            for try in $(seq 1200); do [ -e {held} ] && sleep 0.05; done
        esac
        exec /usr/bin/git "$@"
        """,
    )
    alice = open_project(site, house)
    assert run(alice, "echo 2 | tee a") == "2"
    alice.say("/project pull")
    wait_until(held.exists)
    return alice, held


@pytest.mark.parametrize("way", ["stop", "quit", "end of input", "SIGTERM", "SIGHUP"])
def test_a_pull_is_finished_first(engine_for, house, way):
    site = engine_for("bwrap")
    alice, held = hold_pull(site, house)
    WAYS[way](alice, alice)
    # A script's lines come after its pull in any case.
    if way not in ("stop", "quit"):
        wait_for_waiting(alice, "the project")
    held.unlink()
    check_exit(alice, way)
    branch = alice.wait("project", state="pulled")["branch"]
    assert site.run("git", "-C", "app", "show", f"{branch}:a").stdout == "2\n"


def test_a_pull_can_be_given_up(engine_for, house):
    alice, held = hold_pull(engine_for("bwrap"), house)
    alice.say("/quit now")
    alice.wait("error", text=has("gave up waiting"))
    held.unlink()
    assert alice.wait_exit() == 1
