"""Routes to a room in the background, and to a shared command."""

import contextlib
import json
import os
import signal
import socket

from routes.kit import address_of, children, descendants, free_port, is_running
from support.processes import has, wait_until

LISTEN = ("--name", "alice", "--listen", "127.0.0.1:0")


def take_port(port):
    with contextlib.suppress(OSError):
        return socket.create_server(("127.0.0.1", port))


def test_a_detached_room_keeps_its_route_up_until_it_is_stopped(house, far):
    far.program("cloudflare", "cloudflared")
    done = house.run("host", "--detach", "--json", *LISTEN, "--via", "auto")
    assert "Cloudflare will carry" in done.stderr
    invite = json.loads(done.stdout)["invite"]
    house.join(invite, "bob").chat("hello")

    ((name, room),) = house.rooms().items()
    os.kill(children(room["pid"])[0], signal.SIGKILL)
    alice = house.attach()
    alice.wait("notice", text=has("Send the new /invite"))
    renewed = alice.ask("/invite", "notice", text=has("hackhouse://"))["text"]
    assert address_of(renewed) != address_of(invite)
    house.join(renewed, "carol").chat("hello")

    started = descendants(room["pid"])
    assert started
    assert house.run("stop", name).returncode == 0
    wait_until(lambda: not any(map(is_running, started)), "the route's program to end")


def test_a_kept_room_opens_its_route_again_for_the_same_invite(house, far):
    alice = house.host("--room", "work", "--keep", "--via", far.sshd().url)
    house.join(alice, "bob").chat("tonight")
    alice.wait("chat", text="tonight")
    assert alice.end_input() == 0

    again = house.member("host", "--room", "work", "--keep")
    assert again.invite == alice.invite
    house.join(alice.invite, "carol").wait("chat", text="tonight")
    assert not again.seen("notice", text=has("address has changed"))
    assert again.end_input() == 0

    port = int(address_of(alice.invite).rpartition(":")[2])
    with wait_until(lambda: take_port(port), "sshd to let go of the port"):
        moved = house.member("host", "--room", "work", "--keep")
    moved.wait("notice", text=has("address has changed"))
    house.join(moved, "dave").wait("chat", text="tonight")


def test_a_kept_room_says_when_its_route_gives_another_address(house, far):
    far.program("cloudflare", "cloudflared")
    alice = house.host("--room", "work", "--keep", "--via", "cloudflare")
    alice.chat("tonight")
    assert alice.end_input() == 0

    again = house.member("host", "--room", "work", "--keep")
    again.wait("notice", text=has("address has changed"))
    house.join(again, "bob").wait("chat", text="tonight")


def test_a_route_that_fails_leaves_no_room_behind(house):
    done = house.run("host", "--detach", *LISTEN, "--via", "cloudflare")
    assert (done.returncode, done.stdout) == (1, "")
    assert "no-cloudflared is not installed" in done.stderr.splitlines()[-1]
    assert house.rooms() == {}


def test_share_says_who_carries_it_and_ends_its_route_with_the_command(house, far, tmux):
    sshd, port = far.sshd(), free_port()
    far.point({sshd.url: {"port": port}})
    command = ("sh", "-c", "echo begun; read status; exit $status")
    alice = tmux.hackhouse("share", *LISTEN, "--via", sshd.url, "--", *command)
    alice.wait("begun")
    alice.wait(f"127.0.0.1:{sshd.port} carries it")
    invite = wait_until(tmux.clipboard, "the invite")
    assert address_of(invite) == f"127.0.0.1:{port}"
    house.join(invite, "bob").wait_screen("begun")
    started = descendants(alice.member_pid)
    alice.say("7")
    assert alice.wait_exit() == 7
    wait_until(lambda: not any(map(is_running, started)), "ssh to end")
