"""What real members make of a relay's limits, token, certificates and restarts."""

import signal
import socket
import ssl

import pytest

from relay.kit import certificate_of, until
from support.processes import has, held_port, same_screen

TOKEN = {"HACKHOUSE_RELAY_TOKEN": "s3cret"}


def refusal(house, *args, **launch) -> str:
    done = house.run(*args, "--name", "late", **launch)
    assert done.returncode == 1 and done.stderr.count("\n") == 1, done.stderr
    return done.stderr


@pytest.mark.parametrize("flag", ["max-members", "max-connections", "max-per-address", "max-rooms"])
def test_whoever_is_past_a_limit_is_told_its_name(start_relay, house, flag):
    relay = start_relay(f"--{flag}=1")
    alice = house.host("--relay", relay.url)
    attempt = ("host", "--relay", relay.url) if flag == "max-rooms" else ("join", alice.invite)
    assert f"--{flag} is 1" in refusal(house, *attempt)
    alice.chat("still here")
    assert not alice.seen("connection")


def test_a_line_past_the_frame_limit_is_named_and_not_sent(start_relay, house):
    relay = start_relay("--max-frame=32K")
    alice = house.host("--relay", relay.url)
    bob = house.join(alice, "bob")
    for command in ("", "/msg alice "):
        assert "--max-frame is 32768" in bob.refused(command + "x" * 33000)
    bob.chat("x" * 32000)
    alice.wait("chat", text="x" * 32000)
    assert not bob.seen("connection")


def test_a_screen_past_the_frame_limit_costs_nobody_the_connection(start_relay, house):
    relay = start_relay("--max-frame=32K")
    alice = house.host("--relay", relay.url, "--size", "400x100", "--sbx", "local")
    alice.wait("sandbox", state="ready")
    alice.say("/type seq 50000 | paste -s -d,; echo full $((6*7))\\n")
    alice.wait_screen("full 42")
    bob = house.join(alice, "bob")
    alice.wait("error", text=has("--max-frame is 32768"))

    # The scrollback still does not fit, so the screen goes without it.
    alice.say("/type clear -x; echo small $((6*7))\\n")
    bob.wait_screen("small 42")
    assert "".join(bob.ask("/screen all", "screen")["scrollback"]).count(",") > 40000
    assert len(alice.seen("error")) == 1 and not alice.seen("connection")


def test_only_the_host_needs_the_token(start_relay, house):
    relay = start_relay(env=TOKEN)
    assert "HACKHOUSE_RELAY_TOKEN" in refusal(house, "host", "--relay", relay.url)
    wrong = {"HACKHOUSE_RELAY_TOKEN": "other"}
    assert "not this relay's token" in refusal(house, "host", "--relay", relay.url, env=wrong)
    house.join(house.host("--relay", relay.url, env=TOKEN), "bob").chat("in")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=["drained", "killed"])
def test_a_pinned_invite_outlives_a_restart(house, ending):
    with held_port() as port:
        relay = house.relay(listen=f"127.0.0.1:{port}", env=TOKEN)
        alice = house.host("--relay", relay.url, env=TOKEN)
        bob = house.join(alice, "bob")
        alice.summon()
        alice.grant(bob)
        bob.say(r"/type KEPT=42; echo set$?\n")
        bob.wait_screen("set0")

        relay.signal(ending)
        assert relay.wait_exit() == (0 if ending == signal.SIGTERM else -ending)
        bob.wait("connection", state="down")
        assert house.relay(listen=f"127.0.0.1:{port}", env=TOKEN).url == relay.url
    assert "#pin=" in relay.url and (house.home / ".local/state/hackhouse/relay").is_dir()
    for member in (alice, bob):
        member.wait("connection", state="up")
    carol = house.join(alice, "carol")
    bob.wait_roster(lambda roster: "carol" in roster)
    bob.say(r"/type echo $((KEPT + 7))\n")
    carol.wait_screen(lambda rows: "49" in rows)
    same_screen(alice, bob, carol)
    assert len(bob.seen("roster")[-1]["members"]) == 3


def test_another_certificate_than_the_pinned_one_is_never_accepted(start_relay, house):
    with held_port() as port:
        first = start_relay("--listen", f"127.0.0.1:{port}")
        alice = house.host("--relay", first.url)
        first.kill()
        other = start_relay("--listen", f"127.0.0.1:{port}")
    alice.wait("notice", text=has("does not match its pin"))
    assert "does not match its pin" in refusal(house, "join", alice.invite)
    assert other.metric("received_bytes_total") == 0


def test_a_renewal_disturbs_nobody_and_old_invites_work(
    start_relay, make_certificate, house, tmp_path
):
    cert, key = make_certificate("relay")
    relay, trust = start_relay("--cert", cert, "--key", key), ("--ca", tmp_path / "ca.pem")
    alice = house.host("--relay", relay.url, *trust)
    for new, old in zip(make_certificate("renewed"), (cert, key), strict=True):
        new.replace(old)
    relay.process.send_signal(signal.SIGHUP)
    until(lambda: certificate_of(relay.place) == ssl.PEM_cert_to_DER_cert(cert.read_text()))
    house.join(alice, "bob", *trust).say("renewed")
    alice.wait("chat", text="renewed")
    assert not alice.seen("connection")


def test_a_relay_on_ipv6_alone_by_address_and_by_a_name_whose_first_address_refuses(
    start_relay, house
):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with held_port() as port:
        alice = house.host("--relay", start_relay("--listen", f"[::1]:{port}").url)
        assert alice.invite.startswith(f"hackhouse://[::1]:{port}#")
        house.join(alice.invite.replace("[::1]", "localhost"), "bob").say("by name")
        alice.wait("chat", text="by name")


def test_members_carry_on_through_a_jump_of_the_date(start_relay, house, date):
    relay = start_relay(env=date.env)
    alice = house.host("--relay", relay.url, env=date.env)
    bob = house.join(alice, "bob", env=date.env)
    for jump in ("+400d", "-400d"):
        date.set(jump)
        bob.chat(jump)
        house.join(alice, f"guest{jump}", env=date.env).wait("chat", text=jump)
    assert alice.chats() == ["+400d", "-400d"] and not bob.seen("connection")
