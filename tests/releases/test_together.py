"""A release and the present program in one room, with each in each role."""

import json
import socket
from urllib.parse import urlsplit

import pytest

from agent.kit import ENDED, answer, finish, pids_in, plan, wait_dead
from releases.kit import PASSWORD, Mcp, start_server
from standins.model_server import Call, Reply
from support.processes import PATIENCE, has, same_screen
from support.proxy import Proxy
from transfer.trees import MIB, noise
from web.kit import DESKTOP, Guest, chromium, web_link


def drives(driver, owner):
    owner.grant(driver)
    driver.say(r"/type echo $((6 * 7)) 世界\n")
    driver.wait_screen(lambda rows: "42 世界" in rows)
    assert "42 世界" in same_screen(owner, driver)["rows"]


def test_chat_history_and_a_lost_connection(pair):
    alice = pair.one.host()
    alice.chat("before")
    with Proxy() as proxy:
        bob = pair.other.join(proxy.carry(alice.invite), "bob")
        bob.wait("chat", text="before", history=True)
        bob.say("/msg alice just you")
        alice.wait("chat", text="just you", private=True)
        proxy.cut()
        bob.wait("connection", state="down")
        alice.chat("meanwhile")
        bob.say("queued")
        proxy.mend()
        bob.wait("chat", text="meanwhile")
        alice.wait("chat", text="queued")


@pytest.mark.parametrize("owner_hosts", [True, False])
def test_an_owner_and_a_driver(pair, owner_hosts):
    alice = pair.one.host()
    bob = pair.other.join(alice, "bob")
    owner, driver = (alice, bob) if owner_hosts else (bob, alice)
    owner.summon()
    driver.wait("sandbox", state="ready", owner=owner.name)
    assert driver.refused("/type no")
    drives(driver, owner)
    assert "42 世界" in same_screen(owner, pair.other.join(alice, "late"))["rows"]
    owner.say("/panic")
    driver.wait_roster(lambda roster: not roster[driver.name]["driver"])
    owner.say("/sbx stop")
    driver.wait("sandbox", state="stopped")


def test_a_relay_and_a_kick(pair):
    alice = pair.other.host("--relay", pair.one.relay().url)
    bob, carol = pair.one.join(alice, "bob"), pair.one.join(alice, "carol")
    bob.summon()
    old_invite, mark = alice.invite, bob.mark()
    alice.say("/kick carol")
    assert carol.wait_exit() == 1 and "alice kicked you" in carol.stderr
    moved = bob.wait("ready", after=mark)["invite"]
    assert alice.wait("ready", invite=moved) and moved != old_invite
    bob.say("still here")
    alice.wait("chat", text="still here")
    drives(alice, bob)


def test_a_folder_is_sent(pair):
    work = pair.one.work
    (work / "tree/deep").mkdir(parents=True)
    (work / "tree/deep/données").write_bytes(noise(3 * MIB))
    (work / "tree/link").symlink_to("deep/données")
    (work / "unwanted").write_text("no")
    alice = pair.one.host()
    bob = pair.other.join(alice, "bob", "--downloads", work / "inbox")
    alice.say("/send bob tree")
    bob.wait("offer", name=has("tree"))
    bob.ask("/accept", "file", state="received")
    alice.wait("file", state="sent")
    assert (work / "inbox/tree/link").is_symlink()
    assert (work / "inbox/tree/link").read_bytes() == noise(3 * MIB)

    alice.say("/sendroom unwanted")
    bob.wait("offer", name="unwanted", size=2)
    bob.ask("/accept", "file", state="received")
    assert (work / "inbox/unwanted").read_text() == "no"


def test_a_large_file_reaches_both_versions_at_once(pair):
    work = pair.one.work
    (work / "large").write_bytes(noise(6 * MIB))
    alice = pair.one.host()
    guests = [
        house.join(alice, name, "--downloads", work / name)
        for house, name in ((pair.one, "bob"), (pair.other, "carol"))
    ]
    alice.wait_roster(lambda roster: "bob" in roster and "carol" in roster)
    alice.say("/sendroom large")
    for guest in guests:
        guest.wait("offer", name="large")
        guest.say("/accept")
    for guest in guests:
        guest.wait("file", state="received")
        assert (work / guest.name / "large").read_bytes() == noise(6 * MIB)


def test_a_tunnel(pair):
    alice = pair.one.host()
    bob = pair.other.join(alice, "bob")
    alice.summon()
    alice.grant(bob)
    with socket.create_server(("127.0.0.1", 0)) as service:
        service.settimeout(PATIENCE)
        port = service.getsockname()[1]
        alice.say(f"/publish {port}")
        bob.wait("notice", text=has(f"port {port} is published"))
        local = urlsplit(bob.ask(f"/forward {port}", "forward")["url"]).port
        near = socket.create_connection(("127.0.0.1", local), PATIENCE)
        with near, service.accept()[0] as far:
            far.settimeout(PATIENCE)
            for source, sink in ((near, far), (far, near)):
                source.sendall(noise(10_000))
                source.shutdown(socket.SHUT_WR)
                assert b"".join(iter(lambda sink=sink: sink.recv(MIB), b"")) == noise(10_000)


def room_with_agent(pair, server, harness):
    alice = pair.one.host()
    alice.summon()
    flags = ("--name", "oracle", "--harness", harness, *server.flags())
    alice.grant(pair.other.member("agent", alice.invite, *flags))
    return alice


def test_an_agent_answers_and_its_plans_are_run_held_and_stopped(pair, server):
    alice, work = room_with_agent(pair, server, "simple"), pair.one.work
    bob = pair.other.join(alice, "bob")
    alice.grant(bob)
    (work / "old").mkdir()
    server.script(
        "Forty-two.",
        plan("echo made > note"),
        plan(f"rm -rf {pair.one.home}/absent; rmdir old"),
        plan("sh -c 'echo $$ > pids; exec sleep 600'"),
    )
    assert answer(alice, "/ai how many?") == "Forty-two."
    assert finish(bob, "make a note")["state"] == "done"
    assert (work / "note").read_text() == "made\n"

    mark = bob.mark()
    alice.ask("/ai !clean up", "confirm", agent="oracle")
    bob.wait("confirm", agent="oracle")
    assert (work / "old").exists()
    assert alice.ask("/ai confirm", "task", state=ENDED)["state"] == "done"
    bob.wait("task", after=mark, state="done")
    assert not (work / "old").exists()

    alice.say("/ai !wait")
    pids = pids_in(work / "pids", 1)
    assert bob.ask("/ai cancel", "task", state=ENDED)["state"] == "stopped"
    wait_dead(pids)


def test_an_agent_uses_tools(pair, server):
    alice = room_with_agent(pair, server, "native")
    server.script(Reply(Call("run", {"command": "echo $((6 * 7)) | tee note"})), "Done.")
    assert finish(alice, "work")["state"] == "done"
    assert (pair.one.work / "note").read_text() == "42\n"
    assert "42" in str(server.chats[-1].results)

    # The release cannot carry a task over a move, so neither side waits for that.
    server.script(Call("run", {"command": "echo $$ > pids; exec sleep 600"}))
    alice.say("/ai !sleep")
    pids = pids_in(pair.one.work / "pids", 1)
    pair.one.join(alice, "carol")
    alice.ask("/kick carol", "task", state="failed")
    wait_dead(pids)


def test_mcp(pair):
    alice = pair.one.host()
    alice.summon()
    bot = Mcp(pair.other, alice)
    bot.call("post_chat", text="hello")
    alice.wait("chat", text="hello")
    alice.say("/grant mcp")
    bot.wait_drive()
    task = json.loads(bot.call("start_task", text="work"))["task"]
    assert "42" in bot.call("run", task=task, command="echo $((6 * 7))")
    bot.call("end_task", task=task)
    assert alice.wait("task", state=ENDED)["state"] == "done"


@pytest.mark.xdist_group("web")
def test_the_page_that_one_serves_drives_the_others_shell(pair):
    alice = pair.other.host("--relay", pair.one.relay().url)
    alice.summon()
    alice.chat("before")
    with chromium() as browser:
        context = browser.new_context(ignore_https_errors=True, **DESKTOP)
        link = web_link(alice)
        bob = Guest(context, link, alice).enter("bob")
        bob.say("from the page")
        alice.wait("chat", text="from the page")
        bob.wait_chats(["before", "from the page"])
        bob.take_drive(alice)
        bob.type("echo $((6 * 7))\n")
        bob.wait_row("42")
        alice.say(
            r"/type printf '\\033]2;t\\a\\033]8;;http://x\\a\\033[4;58;5;1m\\033[>1u%s\\n' link\n"
        )
        bob.wait_row("link")
        bob.wait_same_screen(alice)
        assert bob.faults == []


def test_a_classic_room(pair, server):
    relay = start_server(pair.one, "serve", "127.0.0.1", 0, "--no-tls", env=PASSWORD)
    place = ("127.0.0.1", relay.port, "--no-tls")
    alice = pair.other.member("connect", *place, "alice", env=PASSWORD)
    bob = pair.one.member("connect", *place, "bob", env=PASSWORD)
    alice.summon()
    drives(bob, alice)

    flags = ("--name", "oracle", "--harness", "simple", *server.flags())
    alice.grant(pair.one.member("agent", *place, *flags, env=PASSWORD))
    server.script(plan("echo $((7 * 8))"))
    alice.say("/ai !multiply")
    bob.wait_screen(lambda rows: any(row.endswith("56") for row in rows))

    (pair.one.work / "note").write_bytes(noise(100_000))
    alice.say("/send bob note")
    bob.wait("offer", name="note")
    bob.ask("/accept", "file", state="received")
    assert (pair.one.home / "Downloads/hackhouse/note").read_bytes() == noise(100_000)


def test_goose_works_whichever_side_has_no_acp(pair, server):
    goose = pair.one.home / ".local/bin/goose"
    goose.parent.mkdir(parents=True, exist_ok=True)
    goose.write_text('#!/bin/sh\necho "started as goose $1"\n')
    goose.chmod(0o755)
    alice = room_with_agent(pair, server, "goose")
    assert finish(alice, "work", harness="goose")["state"] == "done"
    alice.wait("chat", text=has("started as goose run"))
