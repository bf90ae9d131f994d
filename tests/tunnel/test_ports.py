"""/publish and /forward, to servers that the tests start."""

import contextlib
import hashlib
import select
import socket
import socketserver
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from engines.fixtures import ENGINES, on_engines
from support.peer import Peer
from support.processes import PATIENCE, has, wait_until
from support.proxy import Proxy
from transfer.trees import MIB, noise


@contextlib.contextmanager
def serving(handle):
    """A port on this machine, which is also inside a `local` sandbox."""

    class Server(socketserver.ThreadingTCPServer):
        daemon_threads, request_queue_size = True, 256

        def finish_request(self, request, _):
            with contextlib.suppress(OSError):
                handle(request)

    with Server(("127.0.0.1", 0), None) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


def echo(connection):
    while chunk := connection.recv(65536):
        connection.sendall(chunk)


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(MIB), b""))


def dial(port):
    return socket.create_connection(("127.0.0.1", port), PATIENCE)


def echoes(connection):
    with contextlib.suppress(ConnectionError):
        connection.sendall(b"x")
        return connection.recv(1) == b"x"
    return False


def listeners(wanted):
    """The addresses on which the kernel says that this port is open."""
    with open("/proc/net/tcp") as v4, open("/proc/net/tcp6") as v6:
        rows = [line.split() for line in (*v4, *v6)]
    ends = [row[1].split(":") for row in rows if row[3] == "0A"]
    return [address for address, port in ends if int(port, 16) == wanted]


def publish(owner, guest, *ports):
    """Returns once the guest has heard of it, which /forward awaits for only a second."""
    for port in ports:
        owner.say(f"/publish {port}")
        guest.wait("notice", text=has(f"port {port} is published"))


def forward(member, words):
    event = member.ask(f"/forward {words}", "forward")
    assert event["service"] == str(words).split()[0]
    return urlsplit(event["url"]).port


@pytest.fixture
def room(house):
    alice = house.host()
    bob = house.join(alice, "bob")
    alice.summon()
    alice.grant(bob)
    return alice, bob


def test_bytes_pass_both_ways_and_each_side_ends_by_itself(room):
    alice, bob = room
    heard = []

    def answer_at_the_end(connection):
        connection.sendall(hashlib.sha256(read_all(connection)).digest() + noise(6 * MIB, 2))

    def speak_first(connection):
        connection.sendall(b"hello")
        connection.shutdown(socket.SHUT_WR)
        heard.append(read_all(connection))

    with serving(answer_at_the_end) as first, serving(speak_first) as second:
        publish(alice, bob, first, second)
        for member in (bob, alice):
            port = forward(member, first)
            assert listeners(port) == ["0100007F"]
            with dial(port) as connection:
                connection.sendall(noise(6 * MIB))
                connection.shutdown(socket.SHUT_WR)
                digest = hashlib.sha256(noise(6 * MIB)).digest()
                assert read_all(connection) == digest + noise(6 * MIB, 2)
        with dial(forward(bob, second)) as connection:
            assert read_all(connection) == b"hello"
            connection.sendall(noise(3 * MIB))
        assert wait_until(lambda: heard) == [noise(3 * MIB)]
    assert not bob.seen("error")


def test_a_reader_that_stops_holds_the_writer_back_and_nobody_else(room):
    alice, bob = room
    with serving(echo) as port:
        publish(alice, bob, port)
        local = forward(bob, port)
        with dial(local) as stuck, dial(local) as other:
            stuck.settimeout(0.5)
            sent = 0
            with pytest.raises(TimeoutError):
                while sent < 128 * MIB:
                    sent += stuck.send(bytes(MIB))
            assert echoes(other)
            stuck.settimeout(PATIENCE)
            stuck.shutdown(socket.SHUT_WR)
            assert len(read_all(stuck)) == sent


def test_connections_past_the_limit_on_streams_wait_their_turn(room):
    alice, bob = room

    def exchange(number):
        with connections[number] as connection:
            connection.sendall(noise(20_000, number))
            connection.shutdown(socket.SHUT_WR)
            return read_all(connection) == noise(20_000, number)

    with serving(echo) as port, ThreadPoolExecutor(8) as pool:
        publish(alice, bob, port)
        local = forward(bob, port)
        connections = [dial(local) for _ in range(200)]
        assert all(pool.map(exchange, range(200)))


@contextlib.contextmanager
def event_stream(greeting=b"data: hello\n\n"):
    """A server that speaks once, and then neither reads nor writes."""
    over = threading.Event()

    def speak_and_wait(connection):
        connection.sendall(greeting)
        over.wait()

    with serving(speak_and_wait) as port:
        yield port
        over.set()


def test_visits_that_the_client_has_closed_make_room_for_more(room):
    alice, bob = room
    with event_stream() as port:
        publish(alice, bob, port)
        for member in (bob, alice):
            local = forward(member, port)
            for _ in range(100):
                with dial(local) as connection:
                    connection.sendall(b"GET /events HTTP/1.1\r\n\r\n")
                    assert connection.recv(99) == b"data: hello\n\n"
    assert not bob.seen("error")


def test_a_client_that_has_only_finished_writing_is_not_taken_for_gone(room):
    alice, bob = room
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE)
        publish(alice, bob, server.getsockname()[1])
        local = forward(bob, server.getsockname()[1])
        with contextlib.ExitStack() as stack:
            pairs = []
            for _ in range(64):
                near = stack.enter_context(dial(local))
                near.shutdown(socket.SHUT_WR)
                pairs.append((near, stack.enter_context(server.accept()[0])))
            stack.enter_context(dial(local))
            bob.wait("notice", text=has("are waiting, as 64 to the sandbox are open"))
            pairs.pop()[0].close()
            stack.enter_context(server.accept()[0])
            for near, far in pairs:
                far.sendall(b"late")
                assert near.recv(4) == b"late"


def test_an_upload_outlasts_its_client(room):
    alice, bob = room
    with socket.create_server(("127.0.0.1", 0)) as server, event_stream() as events:
        server.settimeout(PATIENCE)
        publish(alice, bob, server.getsockname()[1], events)
        uploads, local = forward(bob, server.getsockname()[1]), forward(bob, events)
        for size in (5, 300_000):
            with dial(uploads) as near:
                near.sendall(noise(size))
        # The last of these has to wait until closed connections have been looked for.
        for _ in range(65):
            with dial(local) as connection:
                assert connection.recv(99)
        for size in (5, 300_000):
            with server.accept()[0] as far:
                assert read_all(far) == noise(size)


def test_a_full_forward_says_so_and_holds_no_transfer_up(house, room):
    alice, bob = room
    (house.work / "notes.txt").write_text("hello")
    with event_stream() as port, contextlib.ExitStack() as stack:
        publish(alice, bob, port)
        local = forward(bob, port)
        connections = [stack.enter_context(dial(local)) for _ in range(512)]
        assert all(connection.recv(99) for connection in connections[:64])
        with pytest.raises(ConnectionResetError), dial(local) as connection:
            connection.recv(1)
        (error,) = wait_until(lambda: bob.seen("error"))
        assert "512 are open or waiting, which is the limit" in error["text"]
        assert not select.select(connections[64:], [], [], 0)[0]

        alice.say("/send bob notes.txt")
        bob.wait("offer")
        bob.ask("/accept", "file", state="received")


def test_a_sandbox_that_is_full_of_connections_says_so_and_keeps_its_shell(house, room):
    alice, bob = room
    carol, dave, erin = (house.join(alice, name) for name in ("carol", "dave", "erin"))
    with event_stream() as port, contextlib.ExitStack() as stack:
        for guest in (carol, dave, erin):
            alice.grant(guest)
        publish(alice, erin, port)
        for member in (alice, bob, carol, dave):
            local = forward(member, port)
            for _ in range(64):
                last = stack.enter_context(dial(local))
                assert last.recv(99)
        local = forward(erin, port)
        with pytest.raises(ConnectionResetError), dial(local) as connection:
            connection.recv(1)
        erin.wait("error", text=has("256 programs and connections are open in the sandbox"))
        erin.say(r"/type echo $((6 * 7))\n")
        erin.wait_screen(lambda rows: "42" in rows)
        last.close()

        def is_answered():
            with contextlib.suppress(ConnectionResetError), dial(local) as connection:
                return connection.recv(99)

        wait_until(is_answered)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("/revoke bob", "you no longer have drive"),
        ("/panic", "you no longer have drive"),
        ("/unpublish {}", "it is no longer published"),
        ("/sbx stop", ""),
    ],
)
def test_the_owner_closes_a_tunnel(room, line, cause):
    alice, bob = room
    with serving(echo) as port:
        publish(alice, bob, port)
        local = forward(bob, port)
        with dial(local) as connection:
            assert echoes(connection)
            alice.say(line.format(port))
            bob.wait("notice", text=has(f"the tunnel to port {port} is closed: {cause}"))
            assert not echoes(connection)
        assert not listeners(local)


def test_the_owner_checks_each_stream_itself(house):
    alice = house.host()
    alice.summon()
    with serving(echo) as port, serving(echo) as secret, Peer(alice.invite) as peer:
        alice.say(f"/publish {port}")
        listed = peer.wait("services", lambda frame: frame.fields["names"]).fields
        assert listed["names"] == [str(port)] and not listed["own_network"]
        good = {"sandbox": listed["sandbox"], "name": str(port)}

        def heard_on(number, mark):
            return peer.wait("stream", lambda frame: frame.fields["id"] == number, mark)

        def answer(number, params):
            mark, head = len(peer.heard), {"id": number, "opener": True}
            opening = {"op": "open", "service": "tunnel", "params": params}
            peer.send(alice.id, "stream", head | opening)
            peer.send(alice.id, "stream", head | {"op": "data"}, b"through")
            return heard_on(number, mark).data

        assert b"needs a grant" in answer(1, good)
        alice.ask("/grant mallory", "notice", text=has("may now"))
        wrong = [{"name": str(secret)}, {"name": "desktop"}, {"name": f"127.0.0.1:{port}"}]
        wrong += [{"name": port}, {"name": str(port + 65536)}, {"sandbox": "0" * 32}]
        for number, change in enumerate(wrong, 2):
            assert answer(number, good | change) == b"it is not published"
        assert answer(20, None) == b"it is not published"
        for number, line in [(21, f"/unpublish {port}\n/publish {port}"), (22, "/revoke mallory")]:
            assert answer(number, good) == b"through"
            mark = len(peer.heard)
            alice.ask(f"{line}\ndone", "chat")
            assert heard_on(number, mark).fields["op"] == "reset"


def test_a_tunnel_outlasts_a_lost_connection_and_a_kick(house):
    alice = house.host()
    alice.summon()
    with serving(echo) as port, Proxy() as proxy:
        alice.say(f"/publish {port}")
        bob = house.join(proxy.carry(alice.invite), "bob")
        alice.grant(bob)
        local = forward(bob, port)

        def works():
            with contextlib.suppress(ConnectionError), dial(local) as connection:
                return echoes(connection)

        with dial(local) as connection:
            assert echoes(connection)
            proxy.cut()
            with pytest.raises(ConnectionResetError):
                connection.recv(1)
        proxy.mend()
        wait_until(works)
        assert all(works() for _ in range(10))
        house.join(alice, "carol")
        mark = bob.mark()
        with dial(local) as connection:
            assert echoes(connection)
            alice.say("/kick carol")
            bob.wait("ready", after=mark)
            assert echoes(connection)
        assert all(works() for _ in range(10))


def test_a_server_that_is_absent_or_resets_is_not_taken_for_an_answer(room):
    alice, bob = room

    def reset(connection):
        connection.sendall(b"half")
        connection.recv(1)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        connection.close()

    with socket.socket() as silent, serving(reset) as abrupt:
        silent.bind(("127.0.0.1", 0))
        port = silent.getsockname()[1]
        publish(alice, bob, port, abrupt)
        local = forward(bob, port)
        for _ in range(3):
            with pytest.raises(ConnectionResetError), dial(local) as connection:
                connection.recv(1)
        bob.chat("settled")
        (error,) = bob.seen("error")
        assert f"nothing listens on port {port} in the sandbox" in error["text"]
        with dial(forward(bob, abrupt)) as connection:
            assert connection.recv(4) == b"half"
            connection.sendall(b"x")
            with pytest.raises(ConnectionResetError):
                connection.recv(1)


def test_tunnels_are_listed_moved_and_closed_and_mistakes_are_named(house):
    alice = house.host()
    bob = house.join(alice, "bob")
    assert "needs a sandbox" in alice.refused("/publish 3000")
    assert "needs a sandbox" in bob.refused("/desktop")
    alice.summon()
    assert "nothing is published" in alice.ask("/publish", "notice")["text"]
    assert "ask alice to /grant bob" in bob.refused("/forward 3000")
    alice.grant(bob)
    with serving(echo) as port:
        publish(alice, bob, port)
        local = forward(bob, port)
        assert forward(bob, port) == local
        for member, line, cause in [
            (bob, "/publish 3000", "for the sandbox's owner"),
            (bob, "/forward 3000", "alice can /publish 3000"),
            (bob, f"/forward {port} {port}", "in use"),
            (bob, "/unforward 3000", "no tunnel to 3000"),
            (bob, "/unforward", "usage"),
            (alice, "/desktop", "no desktop"),
            (alice, "/unpublish 3000", "not published"),
            (alice, "/publish 1 2", "usage"),
            *((alice, f"/publish {bad}", "not a port") for bad in (0, 65536, -1, "box:80")),
        ]:
            assert cause in member.refused(line)
        bob.ask("/forward", "notice", text=has(f"{port}: http://127.0.0.1:{local}/"))
        bob.ask(f"/unforward {port}", "notice", text=has("is closed"))
        assert not listeners(local)
        assert forward(bob, f"{port} {local}") == local
        with dial(local) as connection:
            assert echoes(connection)


def test_every_port_that_can_be_published_can_be_forwarded(room):
    alice, bob = room
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(65)]
        *ports, one_more = [server.getsockname()[1] for server in servers]
        publish(alice, bob, *ports)
        assert "64 ports are published already" in alice.refused(f"/publish {one_more}")
        for member in (alice, bob):
            local_ports = [forward(member, port) for port in ports]
            for local, server in zip(local_ports, servers, strict=False):
                server.settimeout(PATIENCE)
                with dial(local) as near, server.accept()[0] as far:
                    far.sendall(b"x")
                    assert near.recv(1) == b"x"
        alice.say(f"/unpublish {ports[0]}")
        publish(alice, bob, one_more)
    assert not bob.seen("error")


SERVER = (
    "perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalAddr => q(127.0.0.1:%d), "
    "Listen => 5) or die; warn uc q(up), $/; while ($c = $s->accept) { print $c uc <$c> }'"
)


@on_engines(ENGINES[1:], slow=("docker", "multipass"))
def test_a_server_inside_each_engine_is_reached(house, engine_for, engine):
    site = engine_for(engine)
    reserved = socket.create_server(("127.0.0.1", 0))
    port = reserved.getsockname()[1]
    alice = site.host(house)
    try:
        bob = house.join(alice, "bob")
        alice.summon(f"{site.summon} offline" if engine == "bwrap" else site.summon)
        alice.grant(bob)
        alice.say(rf"/type {SERVER % port}\n")
        alice.wait_screen(lambda rows: "UP" in rows)
        publish(alice, bob, port)
        reserved.close()
        assert forward(bob, port) == port
        with dial(port) as connection:
            connection.sendall(b"inside\n")
            assert connection.makefile("rb").readline() == b"INSIDE\n"
    finally:
        reserved.close()
        alice.stop()


def test_a_port_published_to_all_needs_no_drive_until_that_is_taken_back(house, room):
    alice, _ = room
    carol = house.join(alice, "carol")
    with serving(echo) as shown, serving(echo) as kept:
        publish(alice, carol, kept)
        alice.say(f"/publish {shown} all")
        carol.wait("notice", text=has(f"port {shown} is published to everybody"))
        assert "needs drive" in carol.refused(f"/forward {kept}")
        with dial(forward(carol, shown)) as connection:
            assert echoes(connection)
            alice.ask("/panic", "notice", text=has("every grant is revoked"))
            assert echoes(connection)
            alice.say(f"/publish {shown}")
            carol.wait("notice", text=has("is closed: it needs drive now"))
            assert not echoes(connection)


def test_a_port_published_to_all_is_held_with_the_grants(house):
    alice = house.host("--relay", house.relay().url)
    with Proxy() as proxy, serving(echo) as shown:
        bob = house.join(proxy.carry(alice.invite), "bob")
        carol = house.join(alice, "carol")
        bob.summon()
        bob.say(f"/publish {shown} all")
        carol.wait("notice", text=has(f"port {shown} is published to everybody"))
        port = forward(carol, shown)
        alice.kill()
        proxy.cut()
        carol.wait_roster(lambda roster: len(roster) == 1)
        proxy.mend()
        bob.wait("notice", text=has("/proceed"))
        carol.wait_roster(lambda roster: "bob" in roster)
        with dial(port) as connection:
            assert not echoes(connection)
        bob.say("/proceed")
        carol.wait("notice", text=has("grants count again"))
        with dial(port) as connection:
            assert echoes(connection)
