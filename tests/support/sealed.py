"""The sealed protocol's byte layouts, written from docs/protocol.md alone."""

import base64
import hashlib
import json
import os
import struct

from nacl import bindings as sodium
from nacl.signing import SigningKey, VerifyKey

CHALLENGE, ENTER, WELCOME, JOINED, LEFT, READY, POST, POSTED, DIRECT, RESTORE, REFUSED = range(
    1, 12
)
CHAT, STATE, PAINT = range(3)
HELLO, ACCEPT, DATA, RESET = range(1, 5)
TLS_CA, TLS_PINNED, NO_TLS = range(3)


def transcript(label, *parts):
    return b"hackhouse/1 " + label.encode() + b"\0" + b"".join(parts)


def digest(size, label, *parts):
    return hashlib.blake2b(transcript(label, *parts), digest_size=size).digest()


def id_of(label, key):
    return digest(16, label, bytes(key.verify_key))


def sized(data):
    return struct.pack(">I", len(data)) + data


def take_sized(data):
    end = 4 + int.from_bytes(data[:4])
    return data[4:end], data[end:]


def sign(key, label, *parts):
    return key.sign(transcript(label, *parts)).signature


def make_token(transport, secret, founder, pin=b""):
    head = bytes([1, transport]) + secret + founder + pin
    return base64.urlsafe_b64encode(head + digest(16, "invite", head)[:3]).decode().rstrip("=")


def read_token(invite):
    """The transport, the secret, the founder and the pin."""
    raw = base64.urlsafe_b64decode(invite.partition("#")[2] + "==")
    return raw[1], raw[2:18], raw[18:34], raw[34:-3]


def make_frame(kind, fields=None, data=b""):
    text = json.dumps(fields, separators=(",", ":")).encode() if fields else b""
    return bytes([len(kind)]) + kind.encode() + sized(text) + data


def read_frame(frame):
    text, data = take_sized(frame[1 + frame[0] :])
    return frame[1 : 1 + frame[0]].decode(), json.loads(text or b"{}"), data


def make_entry(door, identity, challenge, relay_name, card, may_open=False, token=b""):
    signed = (id_of("room id", door), id_of("member id", identity), challenge, sized(relay_name))
    return (
        bytes([1, may_open])
        + bytes(door.verify_key)
        + bytes(identity.verify_key)
        + sign(door, "door", *signed)
        + sign(identity, "enter", *signed)
        + sized(relay_name)
        + sized(token)
        + sized(card)
    )


class Room:
    """What follows from a secret."""

    def __init__(self, secret):
        self.door = SigningKey(digest(32, "door key", secret))
        self.id = id_of("room id", self.door)
        self.key = digest(32, "room key", self.id, secret)

    def seal(self, plain, associated, nonce=None):
        nonce = nonce or os.urandom(24)
        return nonce + sodium.crypto_aead_xchacha20poly1305_ietf_encrypt(
            plain, associated, nonce, self.key
        )

    def open(self, sealed, associated):
        return sodium.crypto_aead_xchacha20poly1305_ietf_decrypt(
            sealed[24:], associated, sealed[:24], self.key
        )

    def sign_card(self, identity, name, agent=False):
        content = bytes(identity.verify_key) + bytes([agent]) + sized(name.encode())
        return content + sign(identity, "card", self.id, content)

    def seal_card(self, signed, member, nonce=None):
        return self.seal(signed, transcript("card", self.id, member), nonce)

    def open_card(self, sealed, member):
        """The member's key and name."""
        signed = self.open(sealed, transcript("card", self.id, member))
        key = VerifyKey(signed[:32])
        key.verify(transcript("card", self.id, signed[:-64]), signed[-64:])
        return key, take_sized(signed[33:])[0].decode()

    def seal_post(self, identity, route, number, content, nonce=None, sender=None):
        head = (self.id, sender or id_of("member id", identity), struct.pack(">BQ", route, number))
        plain = sign(identity, "room frame", *head, content) + content
        return struct.pack(">Q", number) + self.seal(plain, transcript("room frame", *head), nonce)

    def open_post(self, sender, key, route, body):
        """The frame. Chat brings its own key."""
        head = (self.id, sender, bytes([route]), body[:8])
        plain = self.open(body[8:], transcript("room frame", *head))
        card, frame = take_sized(plain[64:]) if route == CHAT else (None, plain[64:])
        key = VerifyKey(card[:32]) if card else key
        key.verify(transcript("room frame", *head, plain[64:]), plain[:64])
        return frame


class Link:
    """One member's end of a link."""

    def __init__(self, room, identity, peer, peer_key, secret=None):
        self.room, self.identity, self.peer_key = room, identity, peer_key
        self.outward = (room.id, id_of("member id", identity), peer)
        self.inward = (room.id, peer, id_of("member id", identity))
        self.secret = secret or os.urandom(32)
        self.public = sodium.crypto_scalarmult_base(self.secret)
        self.is_open = False

    def hello(self, number):
        content = struct.pack(">Q", number) + self.public
        return bytes([HELLO]) + content + sign(self.identity, "link hello", *self.outward, content)

    def answer(self, hello):
        self.peer_key.verify(transcript("link hello", *self.inward, hello[1:41]), hello[41:])
        keys = (hello[9:41], self.public)
        self._open(hello[9:41], keys)
        signature = sign(self.identity, "link accept", *self.outward, *keys)
        return bytes([ACCEPT]) + self.public + signature

    def take_accept(self, accept):
        keys = (self.public, accept[1:33])
        self.peer_key.verify(transcript("link accept", *self.inward, *keys), accept[33:])
        self._open(accept[1:33], keys)

    def _open(self, their_key, keys):
        shared = sodium.crypto_scalarmult(self.secret, their_key)
        self.send_key = digest(32, "link key", *self.outward, *keys, shared)
        self.receive_key = digest(32, "link key", *self.inward, *keys, shared)
        self.sending = sodium.crypto_secretstream_xchacha20poly1305_state()
        self.receiving = sodium.crypto_secretstream_xchacha20poly1305_state()
        self.tag, self.sent, self.is_open = keys[0][:8], 0, True

    def seal(self, frame):
        body = bytes([DATA]) + self.tag + struct.pack(">Q", self.sent)
        if not self.sent:
            body += sodium.crypto_secretstream_xchacha20poly1305_init_push(
                self.sending, self.send_key
            )
        self.sent += 1
        return body + sodium.crypto_secretstream_xchacha20poly1305_push(self.sending, frame)

    def open(self, body):
        cipher = body[17:]
        if not any(body[9:17]):
            sodium.crypto_secretstream_xchacha20poly1305_init_pull(
                self.receiving, cipher[:24], self.receive_key
            )
            cipher = cipher[24:]
        return sodium.crypto_secretstream_xchacha20poly1305_pull(self.receiving, cipher)[0]
