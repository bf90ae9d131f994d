"""A member of a sealed room that sends whatever frames a test makes, rights or no rights."""

import contextlib
import itertools
import ssl
import threading
import time
from typing import NamedTuple

from nacl.signing import SigningKey
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from support import sealed
from support.processes import PATIENCE, wait_until


class Heard(NamedTuple):
    sender: str
    kind: str
    fields: dict
    data: bytes
    at: float


class Peer:
    """Ids are hex, as in the JSON events. Use it in a `with` block."""

    def __init__(self, invite, name="mallory", agent=False):
        transport, secret, _, _ = sealed.read_token(invite)
        relay = invite.partition("://")[2].partition("#")[0]
        self.room, self.identity = sealed.Room(secret), SigningKey.generate()
        self.name, self.id = name, sealed.id_of("member id", self.identity).hex()
        self.card = self.room.sign_card(self.identity, name, agent)
        self.heard, self.keys, self.links, self.hellos = [], {}, {}, set()
        self.numbers = itertools.count(time.time_ns() // 1000)
        self.is_inside, self.is_closed = False, False
        self._relay_name = relay.partition("/")[0].encode()
        self._lock = threading.RLock()

        tls = None
        if transport != sealed.NO_TLS:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        url = f"{'wss' if tls else 'ws'}://{relay}/room/{self.room.id.hex()}"
        self._exits = contextlib.ExitStack()
        self.socket = self._exits.enter_context(
            connect(url, ssl=tls, proxy=None, max_size=None, open_timeout=PATIENCE)
        )
        threading.Thread(target=self._listen, daemon=True).start()
        wait_until(lambda: self.is_inside, "the peer to enter")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._exits.close()

    def tell_relay(self, kind, *parts):
        self.socket.send(bytes([kind]) + b"".join(parts))

    def seal_post(self, route, kind, fields=None, data=b"", **forgery):
        frame = sealed.make_frame(kind, fields, data)
        content = sealed.sized(self.card) + frame if route == sealed.CHAT else frame
        return self.room.seal_post(self.identity, route, next(self.numbers), content, **forgery)

    def post(self, route, kind, fields=None, data=b""):
        self.tell_relay(sealed.POST, bytes([route]), self.seal_post(route, kind, fields, data))

    def chat(self, text):
        self.post(sealed.CHAT, "chat", data=text.encode())

    def seal_for(self, member, kind, fields=None, data=b""):
        """The next message of the link to that member, which is opened if need be."""
        with self._lock:
            if member not in self.links:
                self.direct(member, self._new_link(member).hello(next(self.numbers)))
        wait_until(lambda: member in self.links and self.links[member].is_open, "a link")
        return self.links[member].seal(sealed.make_frame(kind, fields, data))

    def direct(self, member, body):
        self.tell_relay(sealed.DIRECT, bytes.fromhex(member), body)

    def send(self, member, kind, fields=None, data=b""):
        self.direct(member, self.seal_for(member, kind, fields, data))

    def seen(self, kind, after=0):
        return [heard for heard in self.heard[after:] if heard.kind == kind]

    def wait(self, kind, condition=lambda heard: True, after=0):
        return wait_until(lambda: next(filter(condition, self.seen(kind, after)), None), kind)

    def settle(self, *members):
        """Returns once these members have handled everything sent so far."""
        mark = f"mark {next(self.numbers)}"
        self.chat(mark)
        for member in members:
            member.wait("chat", text=mark)

    def _new_link(self, member):
        link = sealed.Link(self.room, self.identity, bytes.fromhex(member), self.keys[member])
        self.links[member] = link
        return link

    def _listen(self):
        with contextlib.suppress(ConnectionClosed):
            for message in self.socket:
                with self._lock:
                    self._take(message[0], message[1:])
        self.is_closed = True

    def _take(self, kind, rest):
        member, body = rest[:16], rest[16:]
        if kind == sealed.CHALLENGE:
            card = self.room.seal_card(self.card, bytes.fromhex(self.id))
            door = self.room.door
            entry = sealed.make_entry(door, self.identity, rest[1:], self._relay_name, card)
            self.tell_relay(sealed.ENTER, entry)
        elif kind == sealed.READY:
            self.is_inside = True
        elif kind == sealed.JOINED:
            self.keys[member.hex()] = self.room.open_card(body, member)[0]
            self.links.pop(member.hex(), None)
        elif kind == sealed.POSTED and member.hex() != self.id:
            key = self.keys.get(member.hex())
            self._hear(member.hex(), self.room.open_post(member, key, body[0], body[1:]))
        elif kind == sealed.DIRECT:
            self._take_direct(member.hex(), body)

    def _take_direct(self, member, body):
        link = self.links.get(member)
        if body[0] == sealed.HELLO:
            # When two hellos cross, the lower id sends its own again.
            if body not in self.hellos and (not link or link.is_open or member < self.id):
                self.direct(member, self._new_link(member).answer(body))
            self.hellos.add(body)
        elif body[0] == sealed.ACCEPT:
            link.take_accept(body)
        elif body[0] == sealed.DATA and link and link.is_open and body[1:9] == link.tag:
            self._hear(member, link.open(body))
        elif body[0] == sealed.RESET and link and link.is_open and body[1:] == link.tag:
            del self.links[member]

    def _hear(self, sender, frame):
        self.heard.append(Heard(sender, *sealed.read_frame(frame), time.monotonic()))
