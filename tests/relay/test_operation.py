"""What whoever runs a relay sees: flags, HTTP, certificates, signals, logs and privileges."""

import hashlib
import os
import pwd
import re
import signal
import socket
import ssl
import subprocess

import pytest

from relay import kit
from relay.kit import Member, certificate_of, until


def failure_of(*flags) -> tuple[int, str]:
    result = subprocess.run(
        [kit.BINARY, "relay", "--listen", "127.0.0.1:0", *flags],
        capture_output=True,
        text=True,
        timeout=kit.PATIENCE,
        env=os.environ | {"XDG_STATE_HOME": "/dev/null/nowhere"},
    )
    assert result.stdout == "" and result.stderr.count("\n") == 1, result.stderr
    return result.returncode, result.stderr


def test_the_url_carries_the_pin_of_a_certificate_that_verifies(start_relay):
    relay = start_relay()
    der = certificate_of(relay.place)
    pin = hashlib.sha256(der).hexdigest()[:32]
    assert relay.url == f"https://127.0.0.1:{relay.place.port}#pin={pin}"
    context = ssl.create_default_context(cadata=der)
    with context.wrap_socket(
        relay.place._replace(tls=False).connect(), server_hostname="localhost"
    ) as link:
        assert link.version() == "TLSv1.3"


def test_a_self_signed_certificate_is_kept_and_never_replaced_unasked(start_relay, tmp_path):
    state = tmp_path / "new/state"
    first, second = start_relay("--state", state), start_relay("--state", state)
    assert certificate_of(first.place) == certificate_of(second.place)
    assert certificate_of(first.place) != certificate_of(start_relay().place)
    (kept,) = state.iterdir()
    assert kept.stat().st_mode & 0o077 == state.stat().st_mode & 0o077 == 0

    damaged = kept.read_bytes()[:-100]
    kept.write_bytes(damaged)
    status, line = failure_of("--state", state)
    assert status == 1 and str(kept) in line and "restore it" in line
    assert kept.read_bytes() == damaged


def test_with_nowhere_to_keep_its_certificate_it_serves_and_warns(start_relay, door):
    relay = start_relay(env={"XDG_STATE_HOME": "/dev/null/nowhere"})
    assert Member(relay.place, door).enter().opened
    assert "a restart ends every invite" in relay.log.read_text()


def test_the_url_of_a_signed_certificate_has_its_name(start_relay, make_certificate):
    cert, key = make_certificate("relay", "DNS:*.wild.example,DNS:localhost")
    assert re.fullmatch(r"https://localhost:\d+", start_relay("--cert", cert, "--key", key).url)


def test_the_whole_chain_is_sent(start_relay, make_certificate, tmp_path):
    middle, middle_key = make_certificate("middle")
    signed = ("-CA", middle, "-CAkey", middle_key, "-addext", "subjectAltName=DNS:localhost")
    cert, key = kit.make_certificate(tmp_path, "leaf", *signed)
    cert.write_text(cert.read_text() + middle.read_text())
    place = start_relay("--cert", cert, "--key", key).place._replace(tls=False)
    context = ssl.create_default_context(cafile=tmp_path / "ca.pem")
    with context.wrap_socket(place.connect(), server_hostname="localhost") as link:
        assert link.getpeercert()["issuer"] == ((("commonName", "middle"),),)


def test_one_file_saved_on_windows_may_hold_certificate_and_key(start_relay, make_certificate):
    cert, key = make_certificate("relay")
    der = ssl.PEM_cert_to_DER_cert(cert.read_text())
    key.write_text(key.read_text() + cert.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert certificate_of(start_relay("--cert", key, "--key", key).place) == der


def test_sighup_reads_the_certificate_again_and_keeps_a_good_one(
    start_relay, make_certificate, door
):
    cert, key = make_certificate("relay")
    relay = start_relay("--cert", cert, "--key", key)
    ann, old = Member(relay.place, door).enter(), certificate_of(relay.place)
    new_cert, new_key = make_certificate("renewed")

    new_cert.replace(cert)
    relay.process.send_signal(signal.SIGHUP)
    until(lambda: "keeping the old certificate" in relay.log.read_text())
    assert certificate_of(relay.place) == old

    new_key.replace(key)
    relay.process.send_signal(signal.SIGHUP)
    until(lambda: certificate_of(relay.place) == ssl.PEM_cert_to_DER_cert(cert.read_text()))
    assert ann.catch_up() == []


def test_sigterm_delivers_what_is_queued_and_waits_for_no_sleeper(start_relay, door):
    relay = start_relay("--no-tls")
    ann, bob, sleeper = (Member(relay.place, door).enter() for _ in range(3))
    for _ in range(6):
        ann.post(bytes(1 << 20), kit.STATE)
    ann.catch_up()
    assert relay.metric("buffered_bytes") > 0
    relay.process.terminate()
    assert [len(bob.next_of(kit.POSTED)) for _ in range(6)] == [17 + (1 << 20)] * 6
    assert bob.ending().code == ann.ending().code == 8
    assert relay.process.wait(kit.PATIENCE) == 0
    sleeper.close()


@pytest.mark.parametrize("mode", [(), ("--no-tls",)], ids=["tls", "plain"])
def test_http_that_is_not_for_a_room(start_relay, mode):
    place = start_relay(*mode).place
    assert place.get("/healthz?x=1") == place.get("/team/hh/healthz") == (200, "ok\n")
    assert place.ask(b"HEAD /healthz HTTP/1.0\r\n\r\n") == (200, "")
    for path, status in {"/unhealthz": 404, "/metrics": 404, "/room/12": 404}.items():
        assert place.get(path)[0] == status
    status, text = place.get("/room/" + "0" * 32)
    assert status == 426 and "Upgrade and Connection headers" in text
    for request, status in {
        b"DELETE /healthz HTTP/1.1\r\n\r\n": 405,
        b"SSH-2.0-OpenSSH_9.2\r\n": 400,
        b"GET / HTTP/1.1\r\nCookie: " + b"x" * 100000: 431,
        b"GET / HTTP/1.1\r\n" + b"A: b\r\n" * 101: 431,
        b"POST / HTTP/1.1\r\nContent-Length: 99999\r\n\r\n": 413,
        b"POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n": 400,
        b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n": 411,
    }.items():
        assert place.ask(request)[0] == status, request[:60]


def test_a_malformed_frame_ends_its_sender_alone(start_relay, door):
    place = start_relay().place
    ann, bob = Member(place, door).enter(), Member(place, door).enter()
    bob.link.sendall(b"\x82\x01unmasked")
    assert bob.ending().code == 1002
    assert ann.next_of(kit.LEFT) == bob.id


def test_metrics_are_well_formed_and_logs_hold_nothing_of_a_room(start_relay, door):
    relay = start_relay("--max-members", "1", env={"HACKHOUSE_RELAY_TOKEN": "s3cret"})
    ann = Member(relay.place, door)
    ann.enter(ann.entry(token=b"s3cret")).post(b"room content")
    ann.catch_up()
    for _ in range(5):
        Member(relay.place, door).refusal()
    relay.place.get("/s3cret?room%20content")

    metrics = relay.metrics_place.get("/metrics")[1]
    typed = set(re.findall(r"^# TYPE (\w+) (?:counter|gauge)$", metrics, re.M))
    for line in metrics.splitlines():
        sample = re.fullmatch(r'(\w+)(\{limit="[a-z-]+"\})? \d+', line)
        assert line.startswith("# ") or (sample and sample[1] in typed), line
    assert (relay.metric("members"), relay.metric("deliveries_total")) == (1, 2)
    assert relay.hits("max-members") == 5

    log = relay.log.read_text()
    assert "127.0.0.1 is past --max-members 1" in log
    for secret in ("s3cret", "content", ann.room.hex()[:8], ann.id.hex()[:8]):
        assert secret not in log + metrics


def test_it_gives_up_what_it_does_not_need(start_relay, door):
    user = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    # LeakSanitizer cannot look into a process that has changed its user.
    dropped = start_relay("--user", user.pw_name, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert (dropped.status("Uid"), dropped.status("Gid")) == (str(user.pw_uid), str(user.pw_gid))
    for relay in (dropped, start_relay()):
        assert relay.status("NoNewPrivs") == "1" and int(relay.status("CapPrm"), 16) == 0
        assert Member(relay.place, door).enter().opened


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("--listen nonsense", 2, "write ADDRESS:PORT"),
        ("--listen ::1:80", 2, "[IPV6]:PORT"),
        ("--listen 127.0.0.1:65536", 2, "65535"),
        ("--cert x", 2, "go together"),
        ("--cert x --key x --no-tls", 2, "not both"),
        ("--cert /nonexistent --key x", 1, "/nonexistent"),
        ("--cert /dev/null --key /dev/null", 1, "PEM certificates"),
        ("--token-file /dev/null", 2, "one line"),
        ("--state /dev/null/state", 1, "give --state a folder"),
        ("--max-rooms 0", 2, "from 1 to"),
        ("--max-queue 99999999999999999G", 2, "--max-queue takes"),
        ("--trust-proxy 10.0.0.0/33", 2, "--trust-proxy takes"),
        ("--public-name https://x/", 2, "HOST:PORT"),
        ("--user no-such-user", 2, "no user"),
    ],
)
def test_a_mistake_gets_one_line(flags, status, words):
    code, line = failure_of(*flags.split())
    assert code == status and words in line


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        where = f"127.0.0.1:{taken.getsockname()[1]}"
        for flag in ("--listen", "--metrics"):
            code, line = failure_of(flag, where)
            assert code == 1 and f"{where}: the port is in use" in line


def test_the_manual_has_every_limit_and_metric(start_relay):
    manual = (kit.ROOT / "docs/relay.md").read_text()
    usage = subprocess.check_output([kit.BINARY, "relay", "--help"], text=True)
    limits = re.findall(r"(--(?:max-[\w-]+|\w+-ms)) [^(]+\((\w+)\)", usage)
    reference = (kit.ROOT / "docs/reference.md").read_text()
    for flag, default in limits:
        assert f"`{flag}`" in manual
        assert re.search(rf"^\| `{flag} .*\({default}\) \|$", reference, re.M)
    metrics = start_relay().metrics_place.get("/metrics")[1]
    names = re.findall(r"^# TYPE hackhouse_(\w+)", metrics, re.M)
    assert limits and names and all(f"`{name}" in manual for name in names)
