import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from routes.kit import address_of, children, is_running
from routes.tor_network import PATIENCE, TorNetwork
from support.processes import Member, has, held_port, wait_until

ONION = "a" * 56 + ".onion"
SERVE = ("serve", "127.0.0.1", 0, "--password", "pw", "--tor")


def under_torsocks(house, network):
    settings = house.home / "torsocks.conf"
    settings.write_text("TorAddress {}\nTorPort {}\n".format(*network.socks.split(":")))
    return {
        "HACKHOUSE_TOR_SOCKS": "",
        "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/torsocks/libtorsocks.so"))),
        "TORSOCKS_CONF_FILE": str(settings),
        "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0",
    }


def test_a_guest_with_no_tor_is_told_so(house):
    invite = house.host("--address", f"{ONION}:443").invite
    with held_port() as port:
        done = house.run("join", invite, env={"HACKHOUSE_TOR_SOCKS": f"127.0.0.1:{port}"})
    assert "an onion address needs Tor to be running" in done.stderr
    assert "ask the host" not in done.stderr


def test_serve_says_what_it_lacks(house, far):
    socket = ("--tor-control-socket", far.folder / "none")
    done = house.run(*SERVE, *socket)
    assert done.returncode == 1
    assert f"no Tor answers at {far.folder}/none" in done.stderr
    done = house.run("serve", "0.0.0.0", *SERVE[2:], *socket)
    assert "--tor-allow-public-bind" in done.stderr
    assert "no-tor is not installed" in far.failure("tor")


def test_a_killed_host_leaves_neither_tor_nor_its_folder(house, far):
    far.install("slow-tor", 'touch "$7/state"; exec sleep 600')
    far.point({"tor": {"command": "slow-tor"}})
    flags = ("--json", "--listen", "127.0.0.1:0", "--via", "tor")
    alice = house.start("host", *flags, env={"TMPDIR": str(house.work)})
    wait_until(lambda: list(house.work.glob("hackhouse-tor-*/state")), "Tor's folder")
    (tor,) = children(alice)
    alice.signal(signal.SIGKILL)
    wait_until(lambda: not list(house.work.glob("hackhouse-tor-*")), "the folder to go")
    wait_until(lambda: not is_running(tor), "Tor to end")


@pytest.mark.real
@pytest.mark.timeout(4 * PATIENCE)
def test_rooms_on_a_private_tor_network(house, far):
    if not (shutil.which("tor") and shutil.which("torsocks")):
        pytest.skip("tor or torsocks is not installed")
    network = TorNetwork(far)
    (far.settings / "torrc").write_text(network.torrc)
    # Without that file, Tor would look for the public network.
    far.install("private-tor", 'grep -q ^DirAuthority "$5" && exec tor "$@"')
    far.point({"tor": {"command": "private-tor"}})
    house.env |= {"HACKHOUSE_TOR_SOCKS": network.socks, "TMPDIR": str(house.work)}

    def enter(*args, **launch):
        member = house.start(*args, "--json", kind=Member, **launch)
        member.wait("ready", patience=PATIENCE)
        return member

    server = house.start(*SERVE, "--no-tls", "--tor-control-socket", network.control)
    alice = enter("host", "--name", "alice", "--listen", "127.0.0.1:0", "--via", "tor")
    assert re.fullmatch(r"[a-z2-7]{56}\.onion:443", address_of(alice.invite))
    bob = enter("join", alice.invite, "--name", "bob")
    bob.chat("through Tor")
    alice.wait("chat", text="through Tor")

    for scheme in ("socks5", "socks4"):
        env = {"HACKHOUSE_TOR_SOCKS": "", "all_proxy": f"{scheme}://{network.socks}"}
        assert enter("join", alice.invite, "--name", scheme, env=env).end_input() == 0

    env = under_torsocks(house, network)
    assert enter("join", alice.invite, "--name", "torsocks", env=env).end_input() == 0

    # bob hears of a second route, and must not take it when Tor dies.
    (tor,) = children(alice)
    far.program("cloudflare", "cloudflared")
    alice.ask("/via cloudflare", "notice", text=has("hackhouse://"))
    alice.chat("two routes")
    bob.wait("chat", text="two routes")
    os.kill(tor, signal.SIGKILL)
    alice.wait("notice", text=has("tor is back, at the same address"), patience=PATIENCE)
    bob.ask("/invite", "notice", text=alice.invite)
    assert alice.end_input() == 0
    assert not list(house.work.glob("hackhouse-tor-*"))

    wait_until(lambda: any("through Tor" in line for line in server.lines), "serve", PATIENCE)
    onion, port = server.wait_line("[tor] ephemeral onion service: ").split()[-1].split(":")
    enter("connect", onion, port, "carol", "--password", "pw", "--no-tls").chat("classic")
