"""The relay beside nats-server, both over WebSocket, with TLS and without: CPU and resident memory.

One process plays every member, and only the server's own CPU time is counted. A message is 100
bytes of payload; ours carries 18 bytes of routing on top, and nats-server's about as many.
"""

import contextlib
import re
import socket
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from nacl.signing import SigningKey

from bench.kit import allow_all_descriptors, cpu_seconds, find_program, mebibytes, report
from relay import kit
from support.sealed import id_of

MEMBERS = 50
PAYLOAD = b"~" * 100
BURST = 100
ROUNDS = {1: 400, BURST: 60}
REPEATS = 7
IDLE_MEMBERS = 10_000
ROOM_SIZE = 10
WITH = {True: "with TLS", False: "without TLS"}


class Server(NamedTuple):
    pid: int
    join: Callable[[int], socket.socket]  # takes the number of a room
    message: bytes  # what a member of room 0 sends to the others


@contextlib.contextmanager
def ours(folder: Path, tls: bool) -> Iterator[Server]:
    flags = ["--max-per-address=1M", "--ping-ms=3600000", *([] if tls else ["--no-tls"])]
    relay = kit.Relay(folder / "relay.log", *flags)

    def join(room: int) -> socket.socket:
        # Readers count the payload's bytes, so no header may hold one.
        while PAYLOAD[0] in id_of("member id", identity := SigningKey.generate()):
            pass
        return kit.Member(relay.place, SigningKey(room.to_bytes(32)), identity).enter().link

    try:
        yield Server(relay.process.pid, join, kit.frame(bytes([kit.POST, kit.STATE]) + PAYLOAD))
    finally:
        relay.kill()


def read_until(link: socket.socket, ending: bytes) -> None:
    data = b""
    while ending not in data:
        chunk = link.recv(65536)
        if not chunk:
            raise ConnectionError(data)
        data += chunk


@contextlib.contextmanager
def nats(folder: Path, tls: bool) -> Iterator[Server]:
    settings, log = folder / "nats.conf", folder / "nats.log"
    log.write_text("")
    security = "no_tls: true"
    if tls:
        cert, key = kit.make_certificate(folder, "nats")
        security = f'tls {{ cert_file: "{cert}", key_file: "{key}" }}'
    settings.write_text(
        'listen: "127.0.0.1:-1"\nping_interval: "1h"\n'
        f'websocket {{ listen: "127.0.0.1:-1", {security} }}\n'
    )
    process = subprocess.Popen([find_program("nats-server") or "", "-c", settings, "-l", log])

    def join(room: int) -> socket.socket:
        link = place.connect()
        link.sendall(
            b"GET / HTTP/1.1\r\nHost: nats\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
        )
        read_until(link, b"INFO")
        hello = b'CONNECT {"verbose":false,"echo":false}\r\nSUB room%d 1\r\nPING\r\n'
        link.sendall(kit.frame(hello % room))
        read_until(link, b"PONG\r\n")
        return link

    try:
        kit.until(lambda: "Server is ready" in log.read_text())
        place = kit.place_of(re.findall(r"wss?://\S+", log.read_text())[0])._replace(tls=tls)
        yield Server(process.pid, join, kit.frame(b"PUB room0 100\r\n" + PAYLOAD + b"\r\n"))
    finally:
        process.kill()
        process.wait()


def cpu_per_delivery(server: Server, room: list[socket.socket], burst: int) -> float:
    sender, *readers = room
    before = cpu_seconds(server.pid)
    for _ in range(ROUNDS[burst]):
        sender.sendall(server.message * burst)
        for reader in readers:
            due = burst * len(PAYLOAD)
            while due > 0:
                chunk = reader.recv(1 << 18)
                if not chunk:
                    raise ConnectionError("the server hung up")
                due -= chunk.count(PAYLOAD[0])
    return (cpu_seconds(server.pid) - before) * 1e6 / (ROUNDS[burst] * burst * len(readers))


def compare_cpu(folder: Path, tls: bool) -> None:
    with ours(folder, tls) as own, nats(folder, tls) as peer, contextlib.ExitStack() as links:
        rooms = [
            (server, [links.enter_context(server.join(0)) for _ in range(MEMBERS)])
            for server in (own, peer)
        ]
        for burst in ROUNDS:
            # The two take turns, so that a change in the machine's load falls on both.
            turns = [[cpu_per_delivery(*room, burst) for room in rooms] for _ in range(REPEATS)]
            own_cost, peer_cost = map(statistics.median, zip(*turns, strict=True))
            manner = "single" if burst == 1 else f"in bursts of {burst}"
            report(
                f"relay CPU for each delivery, {manner}, {WITH[tls]}",
                "µs",
                own_cost,
                "nats-server",
                peer_cost,
                "at most 0.7" if tls else "at most 1",
            )


def compare_memory(folder: Path, tls: bool) -> None:
    peaks = []
    for start in (ours, nats):
        with start(folder, tls) as server, contextlib.ExitStack() as links:
            for number in range(IDLE_MEMBERS):
                links.enter_context(server.join(number // ROOM_SIZE))
            peaks.append(mebibytes(server.pid))
    report(
        f"relay memory with {IDLE_MEMBERS} idle members, {WITH[tls]}",
        "MiB",
        peaks[0],
        "nats-server",
        peaks[1],
        "at most 0.25",
    )


def run() -> None:
    if not find_program("nats-server"):
        print("relay: skipped, as nats-server is not installed")
        return
    most = allow_all_descriptors()
    for tls in WITH:
        with tempfile.TemporaryDirectory() as folder:
            compare_cpu(Path(folder), tls)
            if most > IDLE_MEMBERS + 1000:
                compare_memory(Path(folder), tls)
            else:
                print("relay memory: skipped; raise 'ulimit -Hn' above 11000")
