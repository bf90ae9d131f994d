"""A relay process, and a member that speaks only to the relay: its frames are opaque bytes."""

import base64
import os
import re
import socket
import ssl
import struct
import subprocess
import time
import urllib.parse
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from nacl.signing import SigningKey

from support.sealed import id_of, make_entry

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("HACKHOUSE", str(ROOT / "build/hackhouse"))
PATIENCE = 30

CHALLENGE, ENTER, WELCOME, JOINED, LEFT, READY, POST, POSTED, DIRECT, RESTORE, REFUSED = range(
    1, 12
)
CHAT, STATE, PAINT = range(3)
TEXT, BINARY_FRAME, CLOSE, PING, PONG = 1, 2, 8, 9, 10

T = TypeVar("T")


def until(condition: Callable[[], T], patience: float = PATIENCE) -> T:
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value


def frame(payload: bytes, opcode: int = BINARY_FRAME, final: bool = True) -> bytes:
    """A client's frame. Its mask is zero, which keeps bulk quick."""
    size = len(payload)
    if size < 126:
        length = bytes([0x80 | size])
    elif size < 65536:
        length = struct.pack(">BH", 0xFE, size)
    else:
        length = struct.pack(">BQ", 0xFF, size)
    return bytes([final << 7 | opcode]) + length + bytes(4) + payload


class Place(NamedTuple):
    """Where a relay answers."""

    host: str
    port: int
    tls: bool = False
    prefix: str = ""

    def connect(self, source: str | None = None) -> socket.socket:
        bound = (source, 0) if source else None
        plain = socket.create_connection((self.host, self.port), PATIENCE, bound)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if not self.tls:
            return plain
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        return context.wrap_socket(plain)

    def ask(self, request: bytes, source: str | None = None) -> tuple[int, str]:
        with self.connect(source) as link:
            link.sendall(request)
            return read_response(link)

    def get(self, path: str, headers: str = "", source: str | None = None) -> tuple[int, str]:
        head = f"GET {self.prefix}{path} HTTP/1.1\r\nHost: relay\r\nConnection: close\r\n"
        return self.ask(f"{head}{headers}\r\n".encode(), source)


def read_response(link: socket.socket) -> tuple[int, str]:
    answer = b""
    while chunk := link.recv(65536):
        answer += chunk
    head, _, body = answer.decode().partition("\r\n\r\n")
    return int(head.split()[1]), body


def make_certificate(folder: Path, name: str, *options: str | Path) -> tuple[Path, Path]:
    cert, key = folder / f"{name}.pem", folder / f"{name}.key"
    request = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    subprocess.run(
        [*request.split(), "-subj", f"/CN={name}", "-out", cert, "-keyout", key, *options],
        check=True,
        capture_output=True,
    )
    return cert, key


def certificate_of(place: Place) -> bytes:
    with place.connect() as link:
        return link.getpeercert(binary_form=True)


def place_of(url: str) -> Place:
    parts = urllib.parse.urlsplit(url)
    assert parts.hostname and parts.port, url
    return Place(parts.hostname, parts.port, parts.scheme == "https")


class Relay:
    def __init__(
        self,
        log: Path,
        *flags: str | Path,
        env: dict[str, str] | None = None,
        wrapper: tuple[str, ...] = (),
    ) -> None:
        own = ["--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0"]
        self.log, self.killed = log, False
        with log.open("wb") as errors:
            self.process = subprocess.Popen(
                [*wrapper, BINARY, "relay", *own, *flags],
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                env=os.environ | {"XDG_STATE_HOME": str(log.with_suffix(".state"))} | (env or {}),
            )
        assert self.process.stdout
        with self.process.stdout as out:
            first, second = out.readline(), out.readline()
        assert first.startswith("listening on "), log.read_text()
        self.url = first.split()[-1]
        self.place = place_of(self.url)
        self.metrics_place = place_of(second.split()[-1])

    def metric(self, name: str) -> int:
        text = self.metrics_place.get("/metrics")[1]
        found = re.search(rf"^hackhouse_{re.escape(name)} (\d+)$", text, re.M)
        assert found, text
        return int(found[1])

    def hits(self, flag: str) -> int:
        return self.metric(f'limit_hits_total{{limit="{flag}"}}')

    def status(self, field: str) -> str:
        text = Path(f"/proc/{self.process.pid}/status").read_text()
        return text.split(f"\n{field}:")[1].split()[0]

    def kill(self) -> None:
        self.killed = True
        self.process.kill()
        self.process.wait()

    def check_exit(self) -> None:
        """Fails if the relay crashed, or if a sanitizer found a fault or a leak."""
        assert self.killed or self.process.wait(PATIENCE) == 0, self.log.read_text()
        assert "runtime error" not in self.log.read_text()


class Closed(Exception):
    def __init__(self, code: int, reason: str) -> None:
        super().__init__(code, reason)
        self.code, self.reason = code, reason


class Refused(Closed):
    """By the relay's own message, or by an HTTP status."""


class Member:
    living: "weakref.WeakSet[Member]" = weakref.WeakSet()

    def __init__(
        self,
        place: Place,
        door: SigningKey,
        identity: SigningKey | None = None,
        headers: str = "",
        source: str | None = None,
    ) -> None:
        self.place, self.door = place, door
        self.identity = identity or SigningKey.generate()
        self.room, self.id = id_of("room id", door), id_of("member id", self.identity)
        self.link = place.connect(source)
        self.unread = bytearray()
        self.pings = 0
        Member.living.add(self)
        key = base64.b64encode(os.urandom(16)).decode()
        self.link.sendall(
            f"GET {place.prefix}/room/{self.room.hex()} HTTP/1.1\r\nHost: relay\r\n"
            "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
            f"Sec-WebSocket-Key: {key}\r\n{headers}\r\n".encode()
        )
        while b"\r\n\r\n" not in self.unread:
            self.fill()
        head = self.take(self.unread.index(b"\r\n\r\n") + 4).decode()
        if (status := int(head.split()[1])) != 101:
            length = re.search(r"content-length: (\d+)", head.lower())
            raise Refused(status, self.take(int(length[1]) if length else 0).decode())
        self.challenge = self.expect(CHALLENGE)[1:]

    def fill(self) -> None:
        chunk = self.link.recv(1 << 18)
        if not chunk:
            raise Closed(0, "")
        self.unread += chunk

    def take(self, size: int) -> bytes:
        while len(self.unread) < size:
            self.fill()
        data = bytes(self.unread[:size])
        del self.unread[:size]
        return data

    def receive_frame(self) -> tuple[int, bytes]:
        first, size = self.take(2)
        if size >= 126:
            size = int.from_bytes(self.take(2 if size == 126 else 8))
        return first & 15, self.take(size)

    def receive(self) -> bytes:
        while True:
            opcode, payload = self.receive_frame()
            if opcode == CLOSE:
                raise Closed(int.from_bytes(payload[:2]), payload[2:].decode())
            if opcode == PING:
                self.pings += 1
                self.link.sendall(frame(payload, PONG))
            elif opcode == BINARY_FRAME and payload[0] == REFUSED:
                raise Refused(payload[1], payload[2:].decode())
            elif opcode == BINARY_FRAME:
                return payload

    def expect(self, kind: int) -> bytes:
        message = self.receive()
        assert message[0] == kind, message[:40]
        return message[1:]

    def next_of(self, kind: int) -> bytes:
        while (message := self.receive())[0] != kind:
            pass
        return message[1:]

    def refusal(self, entry: bytes | None = None) -> Closed:
        self.send(ENTER, entry or self.entry())
        return self.ending()

    def ending(self) -> Closed:
        try:
            while True:
                self.receive()
        except Closed as closed:
            self.close()
            return closed

    def send(self, kind: int, *parts: bytes) -> None:
        self.link.sendall(frame(bytes([kind]) + b"".join(parts)))

    def post(self, body: bytes, kind: int = CHAT) -> None:
        self.send(POST, bytes([kind]), body)

    def entry(self, may_open: bool = True, token: bytes = b"", name: bytes = b"relay:443") -> bytes:
        card = b"card of " + self.id
        return make_entry(self.door, self.identity, self.challenge, name, card, may_open, token)

    def enter(self, entry: bytes | None = None) -> "Member":
        self.send(ENTER, entry or self.entry())
        welcome = self.expect(WELCOME)
        self.instance, self.opened = welcome[:16], bool(welcome[16])
        self.others: list[bytes] = []
        self.history: list[bytes] = []
        while (message := self.receive())[0] != READY:
            if message[0] == JOINED:
                self.others.append(message[1:17])
            else:
                self.history.append(message[18:])
        return self

    def catch_up(self) -> list[bytes]:
        """What arrives until the relay has handled all that this member sent."""
        mark = os.urandom(8)
        self.send(DIRECT, self.id, mark)
        return list(iter(self.receive, bytes([DIRECT]) + self.id + mark))

    def close(self) -> None:
        self.link.close()
