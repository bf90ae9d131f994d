"""Through the user's own ssh host, which is a real sshd."""

import os
import signal

import pytest

from routes.kit import address_of, children, descendants, free_port, is_running, new_key
from support.processes import Member, has, wait_until


def test_a_guest_comes_through_and_the_host_heard_first_who_carries_it(house, far, released):
    sshd = far.sshd()
    alice = house.host("--via", sshd.url)
    assert f"127.0.0.1:{sshd.port} will carry this room's traffic" in alice.events[0]["text"]
    bob, carol = house.join(alice, "bob"), released.join(alice, "carol")
    carol.chat("from an old version")
    bob.wait("chat", text="from an old version")

    (ssh,) = children(alice)
    mark = bob.mark()
    os.kill(ssh, signal.SIGKILL)
    bob.wait("connection", after=mark, state="down")
    alice.wait("notice", text=has("is back, at the same address"))
    bob.chat("still here")
    carol.wait("chat", text="still here")


def test_guarding_is_offered_and_a_guest_knocks_through_the_route(house, far):
    sshd = far.sshd()
    assert house.host("--via", sshd.url).seen("notice", text=has("/lock"))
    alice = house.host("--via", sshd.url, "--admit")
    assert not alice.seen("notice", text=has("/lock"))
    alice.ask("/via", "notice", text=has(f"up at {address_of(alice.invite)}"))
    bob = house.start("join", alice.invite, "--name", "bob", "--json", kind=Member)
    bob.wait("waiting")
    alice.wait("knock")
    alice.say("/admit bob")
    bob.wait("ready")
    bob.chat("hello")
    alice.wait("chat", text="hello")


def test_a_kick_keeps_the_route_in_the_invite(house, far):
    alice = house.host("--via", far.sshd().url)
    before = alice.invite
    bob, _ = house.join(alice, "bob"), house.join(alice, "eve")
    alice.ask("/kick eve", "ready")
    assert alice.invite != before
    assert address_of(alice.invite) == address_of(before)
    house.join(alice, "carol").chat("hello")
    bob.wait("chat", text="hello")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_ssh_and_what_it_started_end_with_the_room(house, far, ending):
    left = house.work / "left"
    with far.ssh_config.open("a") as config:
        config.write("PermitLocalCommand yes\nLocalCommand sleep 600 & echo $! >left\n")
    alice = house.host("--via", far.sshd().url)
    orphan = int(wait_until(lambda: left.exists() and left.read_text(), "ssh's own child"))
    started = [*descendants(alice), orphan]
    assert all(map(is_running, started))
    alice.signal(ending)
    wait_until(lambda: not any(map(is_running, started)), "them all to end")


def test_the_setting_an_alias_and_a_fixed_port(house, far):
    sshd, port = far.sshd(), free_port()
    with far.ssh_config.open("a") as config:
        config.write(f"Host Box\nHostName 127.0.0.1\nPort {sshd.port}\nLogLevel QUIET\n")
    (far.settings / "config.toml").write_text('via = "ssh://Box"')
    far.point({"ssh://Box": {"port": port}})
    assert address_of(house.host().invite) == f"127.0.0.1:{port}"
    assert not children(house.host("--via", "off"))


def test_the_user_s_other_forwards_may_fail_but_not_ours(house, far):
    sshd, closed = far.sshd("AddressFamily inet"), f"127.0.0.1:{far.closed_port}"
    taken = f"127.0.0.1:{sshd.port}"
    with far.ssh_config.open("a") as config:
        config.write(f"AddressFamily inet\nLocalForward {taken} {closed}\n")
        config.write(f"RemoteForward {taken} {closed}\nRemoteForward 0 {closed}\n")
    house.join(house.host("--via", sshd.url), "bob").chat("hello")

    picky = far.sshd("AddressFamily inet")
    far.point({picky.url: {"port": picky.port}})
    assert "that port may be taken" in far.failure(picky.url)


def test_via_in_a_running_room_and_off_again(house, far):
    sshd, alice = far.sshd(), house.host()
    bob = house.join(alice, "bob")
    assert "for the host" in bob.refused(f"/via {sshd.url}")
    routed = alice.ask(f"/via {sshd.url}", "notice", text=has("hackhouse://"))["text"]
    assert address_of(routed) != address_of(alice.invite)
    assert "open already" in alice.refused(f"/via {sshd.url}")
    alice.ask("/via", "notice", text=has(f"{sshd.url}: up at {address_of(routed)}"))

    carol = house.join(routed, "carol", env={"HACKHOUSE_ROUTE_CHECK_MS": "200"})
    carol.chat("hello")
    alice.ask("/via off", "notice", text=has("closed every route"))
    assert not children(alice)
    carol.wait("notice", text=has("you need a new invite"))
    alice.ask("/invite", "notice", text=alice.invite)
    bob.chat("the direct way is untouched")


def test_without_gateway_ports_the_cure_is_named(far):
    # sshd then opens the port on 127.0.0.1 alone.
    assert "GatewayPorts clientspecified" in far.failure(far.sshd(address="127.0.0.2").url)


def test_each_refusal_names_its_cause(far):
    assert "host key is not known" in far.failure(far.sshd(known=False).url)
    assert "refused the login" in far.failure(far.sshd("PubkeyAuthentication no").url)
    assert "AllowTcpForwarding" in far.failure(far.sshd("AllowTcpForwarding no").url)
    assert "Connection refused" in far.failure(f"ssh://127.0.0.1:{far.closed_port}")


@pytest.mark.parametrize("checking", ["ask", "no"])
def test_a_changed_host_key_is_refused_whatever_ssh_is_set_to(far, checking):
    sshd = far.sshd(known=False)
    far.known_hosts.write_text(f"[127.0.0.1]:{sshd.port} {new_key(far.folder / 'old')}")
    with far.ssh_config.open("a") as config:
        config.write(f"StrictHostKeyChecking {checking}\n")
    assert "host key has changed" in far.failure(sshd.url)


def test_bad_routes_are_refused_before_anything_runs(house, far):
    far.install("ssh", f"touch {far.folder}/ran")
    for bad in ("ssh://", "ssh://-oX=y", "ssh://a;b@127.0.0.1", "ssh://a.invalid/path"):
        assert "is not ssh://[USER@]HOST[:PORT]" in far.failure(bad)
    assert "use one of: auto, ssh://" in far.failure("pinggy,nonsense")
    assert not (far.folder / "ran").exists()
    done = house.run("host", "--relay", f"http://127.0.0.1:{far.closed_port}", "--via", "auto")
    assert "--via is for the built-in relay" in done.stderr


@pytest.mark.real
def test_two_homes_behind_nat_meet_at_an_ssh_host(house, far, network, root):
    server, homes = network.site(), [network.site(), network.site()]
    network.router.run(
        f"ip address add 203.0.113.1 dev lo; ip route add 203.0.113.9 via {server.address};"
        "nft add table ip nat;"
        "nft add chain ip nat out '{ type nat hook postrouting priority 100; }';"
        "nft add chain inet faults across '{ type filter hook forward priority 0; }'"
    )
    server.run("ip address add 203.0.113.9 dev lo")
    for number, home in enumerate(homes):
        network.router.run(
            f"nft add rule ip nat out ip saddr {home.address} snat to 203.0.113.{20 + number};"
            f"nft add rule inet faults across oifname {home.wire} ct state new reject"
        )
    there = {"address": "203.0.113.9", "enter": ["nsenter", "-t", str(server.holder.pid), "--net"]}
    here, away = (house.using(home.program) for home in homes)

    alice = here.host("--listen", ":0")
    alice.wait("notice", text=has("works only on this network"))
    refused = away.run("join", alice.invite, "--json")
    assert "ask the host to type /via auto" in refused.stderr

    assert "GatewayPorts" in alice.refused(f"/via {far.sshd(**there).url}")
    for setting in ("yes", "clientspecified"):
        sshd = far.sshd(f"GatewayPorts {setting}", **there)
        shown = alice.ask(f"/via {sshd.url}", "notice", text=has("hackhouse://203.0.113.9:"))
        assert "warning" not in shown
        assert "Connection from 203.0.113.20" in sshd.log.read_text()
        away.join(shown["text"], f"bob-{setting}").chat(setting)
        alice.wait("chat", text=setting)
