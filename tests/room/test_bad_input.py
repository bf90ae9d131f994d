"""Each mistake gets one line that names its cause, and the right exit status."""

import socket
import subprocess

import pytest

from support import sealed


def fails(house, *args, status=1, **launch):
    done = house.run(*args, **launch)
    assert done.returncode == status, done.stderr
    assert done.stderr.count("\n") == 1 and not done.stdout
    return done.stderr


def changed(invite, **parts):
    names = ("transport", "secret", "founder", "pin")
    token = dict(zip(names, sealed.read_token(invite), strict=True))
    return f"{invite.partition('#')[0]}#{sealed.make_token(**token | parts)}"


def test_a_bad_invite_is_explained(house):
    invite = house.host().invite
    typo = invite[:-20] + ("A" if invite[-20] != "A" else "B") + invite[-19:]
    for text, cause in [
        ("hello", "not an invite"),
        (invite[:-1], "cut off"),
        (invite.partition("#")[0], "cut off"),
        (typo, "damaged"),
        (changed(invite, secret=bytes(16)), "stale"),
        (changed(invite, pin=bytes(16)), "certificate"),
        (changed(invite, transport=sealed.TLS_CA, pin=b""), "certificate"),
        (changed(invite, transport=sealed.NO_TLS, pin=b""), "TLS"),
    ]:
        said = fails(house, "join", text)
        assert cause in said and invite[-30:-2] not in said
    assert "HACKHOUSE_INVITE" in fails(house, "join", status=2)


def test_an_invite_works_however_it_was_pasted(house):
    alice = house.host()
    invite = alice.invite
    house.join(f' "{invite}"\n', "bob")
    house.member("join", "--name", "carol", env={"HACKHOUSE_INVITE": f"{invite}\r\n"})
    dave = house.join(f"‘{invite[:50]}\n  {invite[50:]}’", "dave")
    with open(f"/proc/{dave.pid}/cmdline") as arguments:
        assert invite[-20:] not in arguments.read()


def test_a_port_in_use_and_an_unreachable_relay_are_named(house):
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        where = f"127.0.0.1:{taken.getsockname()[1]}"
        said = fails(house, "host", "--relay", f"https://{where}")
        assert where in said and "refused" in said
        taken.listen()
        for subcommand in ("host", "relay"):
            said = fails(house, subcommand, "--listen", where)
            assert where in said and "in use" in said


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--name", "two words"], "space"),
        (["--name", "x" * 33], "32"),
        (["--size", "80"], "COLSxROWS"),
        (["--sbx", "podmon"], "podman"),
        (["--nmae", "bob"], "--name"),
        (["--relay", "http://127.0.0.1:1"], "built-in relay"),
        (["--json", "--plain"], "--plain"),
    ],
)
def test_wrong_usage_exits_with_two(house, flags, cause):
    assert cause in fails(house, "host", "--listen", "127.0.0.1:0", *flags, status=2)


def test_a_long_message_arrives_whole_or_its_sender_is_told(house):
    alice = house.host()
    bob = house.join(alice, "bob")
    text = "0123456789日本語🙂 " * 5000 + "end"
    bob.say(text)
    alice.wait("chat", text=text)
    assert "262144" in bob.refused("x" * 262145)
    assert bob.refused("x" * 3_000_000)
    bob.say(b"bad \xff\x00 bytes")
    alice.wait("chat", text="bad \ufffd\ufffd bytes")
    assert "/grant" in bob.refused("/gramt alice")
    assert len(alice.chats()) == 2


def test_a_room_on_ipv6_keeps_its_brackets(house):
    with socket.socket(socket.AF_INET6) as probe:
        try:
            probe.bind(("::1", 0))
        except OSError:
            pytest.skip("this machine has no IPv6 loopback")
    alice = house.host("--listen", "[::1]:0")
    assert alice.invite.startswith("hackhouse://[::1]:")
    house.join(alice, "bob").say("over six")
    alice.wait("chat", text="over six")


def test_the_invite_carries_the_address_that_was_asked_for(house):
    alice = house.host("--address", "room.example:443")
    assert alice.invite.startswith("hackhouse://room.example:443#")


def test_a_relay_with_a_signed_certificate_needs_its_ca_and_its_name(house):
    def openssl(name, *flags):
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes".split()
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"]
        subprocess.run([*command, *files, *flags], cwd=house.work, check=True, capture_output=True)

    openssl("ca")
    openssl("relay", "-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=DNS:localhost")
    relay = house.relay("--cert", "relay.pem", "--key", "relay.key")
    alice = house.host("--relay", f"https://localhost:{relay.port}", "--ca", "ca.pem")
    assert sealed.read_token(alice.invite)[0] == sealed.TLS_CA
    house.join(alice, "bob", env={"SSL_CERT_FILE": "ca.pem"})
    assert "certificate" in fails(house, "join", alice.invite)
    by_address = alice.invite.replace("localhost", "127.0.0.1")
    assert "certificate" in fails(house, "join", by_address, "--ca", "ca.pem")
