"""hack-house's programs against `hackhouse serve`."""

import itertools
import re
import socket
import uuid
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from websockets.exceptions import ConnectionClosed

from classic.theirs import PASSWORD, TOKEN_MAX, Login, b64, call, open_socket, unb64
from support.processes import PATIENCE, RELEASE_PROGRAM, wait_until


def refusal(status, text):
    return status, {"error": text}


def close_code(relay, query):
    with open_socket(relay, query) as peer, pytest.raises(ConnectionClosed) as closed:
        peer.recv(PATIENCE)
    return closed.value.rcvd.code


def test_a_login_has_the_shapes_that_its_clients_read(our_room):
    login = Login(our_room.relay, "ann").finish()
    assert set(login.challenge) == {"user_id", "B", "salt", "room_salt"}
    assert uuid.UUID(login.challenge["user_id"]).version == 4
    assert len(unb64(login.challenge["room_salt"])) == 16
    assert unb64(login.challenge["salt"])[0] != 0
    assert set(login.answer) == {"H_AMK", "ws_token"}
    assert re.fullmatch("[0-9a-f]{64}", login.answer["ws_token"])


def test_logins_with_a_leading_zero_byte(serve):
    """A is chosen. B and the key depend on the relay's secret, so they are drawn until they fit."""
    relay = serve("--max-logins", 0, "--max-members", 10, program=RELEASE_PROGRAM).relay
    secrets = (n.to_bytes(32) for n in itertools.count(1 << 255))
    secret = next(s for s in secrets if len(Login(relay, "", secret=s).A) < 256)
    Login(relay, "short-A", secret=secret).finish()
    padded = Login(relay, "padded-A", secret=secret)
    padded.A = padded.A.rjust(256, b"\0")
    padded.finish()

    wanted = {
        "B": lambda login: len(unb64(login.challenge["B"])) < 256,
        "M": lambda login: login.prove()[0] == 0,
        "S": lambda login: login.premaster_size() < 256,
    }
    while wanted:
        login = Login(relay, f"short-{len(wanted)}")
        login.init()
        if found := [name for name, fits in wanted.items() if fits(login)]:
            assert login.verify()[0] == 200, found
            assert login.believes_relay(), found
            del wanted[found[0]]


def test_each_failure_has_its_status_and_words(our_room):
    relay = our_room.relay
    assert call(relay, "/srp/init", {"username": "ann"}) == refusal(400, "Missing A")
    assert call(relay, "/srp/init", b"{not json") == refusal(400, "Missing A")
    for unsafe in (b64(b"\0"), "%%%"):
        assert call(relay, "/srp/init", {"username": "ann", "A": unsafe})[0] == 400
    assert call(relay, "/srp/verify", {"M": "AA=="}) == refusal(400, "Missing user_id or M")
    assert call(relay, "/srp/verify", {"user_id": "x", "M": "AA=="}) == refusal(
        401, "Invalid session"
    )
    assert Login(relay, "a\033[2Jb").init() == refusal(400, "Invalid username")

    guess = Login(relay, "ann", "wrong")
    guess.init()
    assert guess.verify() == refusal(401, "Authentication failed")
    assert guess.verify() == refusal(401, "Invalid session")


def test_two_members_cannot_share_a_name(our_room):
    first, second, sly = (Login(our_room.relay, name) for name in ("ann", "ann", "sly"))
    for login in (first, second, sly):
        assert login.init()[0] == 200
    assert first.verify()[0] == 200
    assert second.verify() == refusal(409, "Username taken")
    assert sly.verify(name="ann") == refusal(409, "Username taken")
    assert Login(our_room.relay, "ann").init() == refusal(409, "Username taken")


def test_capacity_comes_from_its_variable_and_a_leaver_frees_a_place(serve):
    room = serve(env={"CMD_CHAT_MAX_USERS": "2"})
    late = Login(room.relay, "late")
    late.init()
    ann, bob = room.theirs("ann"), room.theirs("bob")
    assert bob.wait_raw("roster")["capacity"] == 2
    assert late.verify() == refusal(409, "Clergy full")
    assert Login(room.relay, "late").init() == refusal(409, "Clergy full")
    bob.close()
    ann.wait_raw("user_left")
    room.theirs("bob")


def test_an_unfinished_login_lapses(serve):
    relay = serve("--max-logins", 0, "--login-ms", 1).relay
    login = Login(relay, "ann")
    wait_until(lambda: login.init() and login.verify() == refusal(401, "Invalid session"))
    wait_until(lambda: call(relay, "/health")[1]["users"] == 0)


@pytest.mark.parametrize("trust", ["", "yes"])
def test_ten_login_requests_a_minute_for_each_address(serve, trust):
    relay = serve("--max-members", 4, env={"TRUST_PROXY": trust}).relay
    statuses = [
        call(relay, path, {}, X_Forwarded_For="192.0.2.1")[0]
        for path in ["/srp/init", "/srp/verify"] * 5
    ]
    assert statuses == [400] * 10
    assert call(relay, "/srp/init", {}, X_Forwarded_For="192.0.2.1") == refusal(429, "Rate limited")
    assert call(relay, "/srp/init", {}, X_Forwarded_For="192.0.2.2")[0] == (400 if trust else 429)


def test_a_bad_login_is_upgraded_and_then_closed(our_room):
    relay = our_room.relay
    login = Login(relay, "ann").finish()
    user_id = login.challenge["user_id"]
    assert close_code(relay, f"user_id={user_id}") == 4002
    assert close_code(relay, f"user_id={user_id}&ws_token={'0' * 64}") == 4003
    with open_socket(relay, login.query) as peer:
        peer.recv(PATIENCE)
        assert close_code(relay, login.query) == 4002
    assert close_code(relay, login.query) == 4002


def test_it_says_what_their_relay_says(our_room, their_room):
    def transcript(room):
        ann = room.theirs("ann")
        ann.say("héllo")
        ann.wait_chat("ann", "héllo")
        bob = room.theirs("böb the 2nd")
        bob.say("")
        ann.wait_chat(bob.name, "")
        bob.wait_chat(bob.name, "")
        bob.close()
        ann.wait(lambda: len(ann.raw) == 8, "the last roster")
        stamp = datetime.fromisoformat(ann.wait_raw("message")["data"]["timestamp"])
        assert stamp.utcoffset() == timedelta(0)
        text = repr((ann.raw, bob.raw)).replace(ann.id, "ANN").replace(bob.id, "BOB")
        text = text.replace(", 'host': 'ann'", "")  # theirs here is from before the kick
        text = re.sub(r"gAAAA[\w=-]+", lambda token: ann.open({"text": token[0]}), text)
        return re.sub(r"\d{4}-[\d:.T-]+\+00:00", "TIME", text)

    assert transcript(our_room) == transcript(their_room)


def test_health_and_clearing(our_room):
    relay = our_room.relay
    token = relay.wait_line("admin token: ").split()[-1]
    our_room.theirs("ann").settle()
    status, health = call(relay, "/health")
    assert datetime.fromisoformat(health.pop("timestamp"))
    assert (status, health) == (200, {"status": "ok", "messages": 1, "users": 1})
    for wrong in ("", token, "Bearer " + token[1:]):
        assert call(relay, "/clear", None, "DELETE", Authorization=wrong) == refusal(
            401, "Unauthorized"
        )
    cleared = call(relay, "/clear", None, "DELETE", Authorization=f"Bearer {token}")
    assert cleared == (200, {"status": "cleared"})
    assert our_room.theirs("bob").raw[0]["messages"] == []


def test_history_is_the_last_thousand_and_never_locks_out_a_python_newcomer(our_room):
    ann = our_room.theirs("ann")
    for number in range(1005):
        ann.say(f"line {number}")
    ann.wait_chat("ann", "line 1004")
    bob = our_room.theirs("bob")
    assert [bob.open(m) for m in bob.raw[0]["messages"]] == [f"line {n}" for n in range(5, 1005)]

    ann.stream("a-file", bytes(3 << 20))
    ann.wait_frame(_ft="done")
    cat = our_room.theirs("cat")
    assert "line 1004" in map(cat.open, cat.raw[0]["messages"])


def test_an_oversized_message_is_refused_aloud(our_room):
    ann, bob = our_room.theirs("ann"), our_room.theirs("bob")
    ann.socket.send("x" * (TOKEN_MAX + 1))
    assert str(TOKEN_MAX) in ann.wait_raw("error")["error"]
    ann.socket.send("y" * TOKEN_MAX)
    assert bob.wait_raw("message")["data"]["text"] == "y" * TOKEN_MAX


def test_a_stalled_reader_is_dropped_and_costs_little(serve):
    room = serve(program=RELEASE_PROGRAM, env={"ASAN_OPTIONS": "quarantine_size_mb=1"})
    ann = room.theirs("ann")
    ann.take = lambda message: message.pop("data", None)
    stalled = Login(room.relay, "stalled").finish()

    def peak_kib():
        status = Path(f"/proc/{room.relay.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1])

    before = peak_kib()
    with socket.create_connection(("127.0.0.1", room.relay.port)) as deaf:
        deaf.sendall(
            f"GET /ws/chat?{stalled.query} HTTP/1.1\r\nHost: here\r\nUpgrade: websocket\r\n"
            f"Connection: Upgrade\r\nSec-WebSocket-Key: {b64(bytes(16))}\r\n"
            "Sec-WebSocket-Version: 13\r\n\r\n".encode()
        )
        ann.wait_raw("user_joined")
        for sent in range(400):
            # Or she would fall behind her own echoes, and be dropped too.
            ann.wait(lambda sent=sent: len(ann.raw) > sent - 8, "her echoes")
            ann.socket.send("x" * TOKEN_MAX)
        assert ann.wait_raw("user_left")["user_id"] == stalled.challenge["user_id"]
    ann.wait(lambda: sum(m["type"] == "message" for m in ann.raw) == 400, "every echo")
    assert peak_kib() - before < 48 << 10


def test_it_makes_a_certificate_when_given_none(serve, house):
    room = serve(tls=True)
    ann = room.theirs("ann")
    command = room.relay.wait_line("to enter: ").split()[3:]
    assert command == ["connect", "127.0.0.1", str(room.relay.port), "NAME", "--insecure"]
    assert house.run(*command, input="hello\n", env=room.env).returncode == 0
    ann.wait_chat("NAME", "hello")

    wary = house.run(*command[:-1], env=room.env)
    assert wary.returncode == 1
    assert "--insecure" in wary.stderr


def test_the_password_leaves_the_command_line(our_room):
    assert PASSWORD.encode() not in Path(f"/proc/{our_room.relay.pid}/cmdline").read_bytes()
