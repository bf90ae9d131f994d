"""Stand-ins for hack-house's programs, written from the protocol on the libraries that they use.
They share no code with ours, and keep its faults, so tests can show what ours makes of them."""

import base64
import contextlib
import hashlib
import json
import os
import socket
import socketserver
import ssl
import threading
import types
import urllib.error
import urllib.request
import uuid
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

import srp
from cryptography.fernet import Fernet
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from websockets.exceptions import ConnectionClosed
from websockets.server import ServerProtocol
from websockets.sync.client import connect
from websockets.sync.server import ServerConnection

from support.processes import PATIENCE

srp.rfc5054_enable()

PASSWORD = "open sesame 世界"
TOKEN_MAX = 262144
CHUNK = 65536
KINDS = ("_sbx", "_perm", "_ft", "_ai")


def b64(data):
    return base64.b64encode(data).decode()


def unb64(text):
    return base64.b64decode(text, validate=True)


def premaster_size(side):
    """Bytes in S, which the library keeps as one of OpenSSL's numbers."""
    return len(srp._mod.bn_to_bytes(side.S))


def trusting():
    context = ssl.create_default_context()
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


def call(relay, path, body=None, method=None, **headers):
    """Returns the status and the JSON answer."""
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    headers["Content-Type"] = "application/json"
    request = urllib.request.Request(relay.url + path, data, headers, method=method)
    tls = [urllib.request.HTTPSHandler(context=trusting())] if "https" in relay.url else []
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), *tls)
    try:
        answer = opener.open(request, timeout=PATIENCE)
    except urllib.error.HTTPError as refusal:
        answer = refusal
    with answer:
        return answer.status, json.load(answer)


def open_socket(relay, query, **options):
    """With the library's own limit of 1 MiB for a message, unless `options` lift it."""
    tls = trusting() if "https" in relay.url else None
    url = f"ws{relay.url.removeprefix('http')}/ws/chat?{query}"
    return connect(url, ssl=tls, proxy=None, open_timeout=PATIENCE, close_timeout=1, **options)


class Login:
    """The steps of one login, to be taken singly or with `finish`."""

    def __init__(self, relay, name, password=PASSWORD, secret=None):
        self.relay, self.name, self.password = relay, name, password.encode()
        self.user = srp.User(b"chat", self.password, hash_alg=srp.SHA256, bytes_a=secret)
        self.A = self.user.start_authentication()[1]

    def init(self, **headers):
        body = {"username": self.name, "A": b64(self.A)}
        status, self.challenge = call(self.relay, "/srp/init", body, **headers)
        return status, self.challenge

    def prove(self):
        return self.user.process_challenge(*(unb64(self.challenge[x]) for x in ("salt", "B")))

    def premaster_size(self):
        self.prove()
        return premaster_size(self.user)

    def believes_relay(self):
        self.user.verify_session(unb64(self.answer["H_AMK"]))
        return self.user.authenticated()

    def verify(self, name=None):
        who = {"user_id": self.challenge["user_id"], "username": name or self.name}
        body = {**who, "M": b64(self.prove())}
        status, self.answer = call(self.relay, "/srp/verify", body)
        return status, self.answer

    def finish(self):
        for step in (self.init, self.verify):
            status, answer = step()
            assert status == 200, answer
        assert self.believes_relay()
        return self

    @property
    def query(self):
        return f"user_id={self.challenge['user_id']}&ws_token={self.answer['ws_token']}"

    @property
    def fernet(self):
        hkdf = HKDF(SHA256(), 32, unb64(self.challenge["room_salt"]), b"cmd-chat-room-key")
        return Fernet(base64.urlsafe_b64encode(hkdf.derive(self.password)))


class Client:
    """`raw` has the relay's messages, `chats` each (sender, text), and `frames` each control frame,
    with its sender under "from". Waiting consumes nothing: pass `after=len(client.frames)`."""

    def __init__(self, relay, name, password=PASSWORD, **options):
        login = Login(relay, name, password).finish()
        self.name, self.id, self.fernet = name, login.challenge["user_id"], login.fernet
        self.raw, self.chats, self.frames = [], [], []
        self.closed = False
        self._changed = threading.Condition()
        self.socket = open_socket(relay, login.query, **options).__enter__()
        threading.Thread(target=self._read, daemon=True).start()
        self.wait_raw("roster")

    def _read(self):
        with contextlib.suppress(ConnectionClosed):
            for text in self.socket:
                assert isinstance(text, str), "the Rust client hangs up on a binary message"
                with self._changed:
                    self.raw.append(json.loads(text))
                    self.take(self.raw[-1])
                    self._changed.notify_all()
        with self._changed:
            self.closed = True
            self._changed.notify_all()

    def open(self, data):
        return self.fernet.decrypt(data["text"]).decode(errors="replace")

    def take(self, message):
        if message["type"] != "message" or not message["data"]["text"].startswith("gAAAA"):
            return
        sender, text = message["data"]["username"], self.open(message["data"])
        if not text.startswith(tuple(f'{{"{kind}":' for kind in KINDS)):
            self.chats.append((sender, text))
            return
        with contextlib.suppress(ValueError):
            self.frames.append({**json.loads(text), "from": sender})
            if sender != self.name:
                self.react(self.frames[-1])

    def react(self, frame):
        pass

    def wait(self, find, what):
        with self._changed:
            self._changed.wait_for(lambda: find() or self.closed, PATIENCE)
            found = find()
        assert found, f"{self.name} never saw {what}: {str((self.chats, self.frames[-9:]))[-3000:]}"
        return found

    def wait_raw(self, kind, test=bool):
        return self.wait(lambda: [x for x in self.raw if x["type"] == kind and test(x)], kind)[0]

    def wait_chat(self, sender, part):
        found = self.wait(lambda: [t for s, t in self.chats if s == sender and part in t], part)
        return found[0]

    def seen(self, after=0, **fields):
        return [frame for frame in self.frames[after:] if fields.items() <= frame.items()]

    def wait_frame(self, after=0, **fields):
        return self.wait(lambda: self.seen(after, **fields), fields)[0]

    def say(self, text):
        data = text if isinstance(text, bytes) else text.encode()
        self.socket.send(self.fernet.encrypt(data).decode())

    def send(self, **frame):
        self.say(json.dumps(frame))

    def type(self, keys):
        self.send(_sbx="input", b64=b64(keys.encode()))

    def settle(self, *members):
        """Waits until each of ours has dealt with everything that this client has sent."""
        text = f"sync {uuid.uuid4()}"
        self.say(text)
        for member in members:
            member.wait("chat", text=text)
        self.wait_chat(self.name, text)

    def output(self):
        return b"".join(unb64(frame["b64"]) for frame in self.seen(_sbx="data"))

    def offer(self, name, data, **more):
        offer_id = f"{self.name}-{len(self.frames)}-{name}"
        fields = {"name": name, "size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
        self.send(_ft="offer", id=offer_id, **{**fields, **more})
        return offer_id

    def stream(self, offer_id, data, done=True):
        for seq, at in enumerate(range(0, len(data), CHUNK)):
            self.send(_ft="chunk", id=offer_id, seq=seq, data=b64(data[at : at + CHUNK]))
        if done:
            self.send(_ft="done", id=offer_id)

    def fetch(self, offer):
        """Accepts, and checks what arrives as the stricter of its two clients does."""
        self.send(_ft="accept", id=offer["id"])
        return self.gather(offer)

    def gather(self, offer):
        self.wait_frame(_ft="done", id=offer["id"])
        chunks = self.seen(_ft="chunk", id=offer["id"])
        parts = [unb64(chunk["data"]) for chunk in chunks]
        assert chunks, "the Rust client needs a chunk"
        assert [chunk["seq"] for chunk in chunks] == list(range(len(chunks)))
        assert max(map(len, parts)) <= CHUNK
        data = b"".join(parts)
        assert (len(data), hashlib.sha256(data).hexdigest()) == (offer["size"], offer["sha256"])
        return data

    def close(self):
        self.socket.close()


class Owner(Client):
    """Its sandbox is a script: `show` is the shell's output, and `typed` what drivers have sent.
    Changes take the reader's lock, or its greeting of a newcomer could undo them."""

    status = None

    def summon(self, screen="$ ", **more):
        where = {"backend": "docker", "engine": "docker", "name": "hack-house"}
        status = {"_sbx": "status", "state": "ready", **where, "rows": 10, "cols": 40, **more}
        with self._changed:
            self.typed, self.screen, self.status = b"", b"", status
            self.drivers, self.sudoers = [self.name], [self.name]
            self.send(**status)
            self.send_acl()
            self.show(screen)

    def show(self, output):
        with self._changed:
            self.screen += output.encode()
            self.send(_sbx="data", b64=b64(output.encode()))

    def send_acl(self):
        self.send(_perm="acl", owner=self.name, drivers=self.drivers, sudoers=self.sudoers)

    def grant(self, *names):
        with self._changed:
            self.drivers = [self.name, *names]
            self.send_acl()

    def take(self, message):
        super().take(message)
        if message["type"] == "user_joined" and self.status:
            self.send(**self.status)
            self.send(_sbx="data", b64=b64(b"\033[m\033[H\033[J" + self.screen))
            self.send_acl()

    def react(self, frame):
        if self.status and frame.get("_sbx") == "input" and frame["from"] in self.drivers:
            self.typed += unb64(frame["b64"])

    def wait_typed(self, keys):
        self.wait(lambda: keys in self.typed, keys)


class Relay(socketserver.ThreadingTCPServer):
    """`suits(verifier, A)` may turn down a challenge, for another to be drawn."""

    daemon_threads = True

    def __init__(self, port=0):
        self.allow_reuse_address = True
        super().__init__(("127.0.0.1", port), Door)
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.draw_salt(4)
        self.room_salt = os.urandom(16)
        self.suits = lambda *_: True
        self.logins, self.names, self.sockets, self.history = {}, {}, {}, []
        self.lock = threading.RLock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def draw_salt(self, size):
        self.salt, self.key = srp.create_salted_verification_key(
            b"chat", PASSWORD.encode(), hash_alg=srp.SHA256, salt_len=size
        )

    def init(self, body):
        if body["username"] in self.names.values():
            return 409, {"error": "Username taken"}
        A = unb64(body["A"])
        while True:
            verifier = srp.Verifier(b"chat", self.salt, self.key, A, hash_alg=srp.SHA256)
            if self.suits(verifier, A):
                break
        user_id = str(uuid.uuid4())
        self.logins[user_id] = verifier
        salt, B = verifier.get_challenge()
        salts = {"salt": b64(salt), "room_salt": b64(self.room_salt)}
        return 200, {"user_id": user_id, "B": b64(B), **salts}

    def verify(self, body):
        proof = self.logins.pop(body["user_id"]).verify_session(unb64(body["M"]))
        if not proof:
            return 401, {"error": "Authentication failed"}
        self.names[body["user_id"]] = body["username"]
        return 200, {"H_AMK": b64(proof), "ws_token": self.token(body["user_id"])}

    def token(self, user_id):
        return hashlib.sha256(self.room_salt + user_id.encode()).hexdigest()

    def users(self):
        return [{"user_id": key, "username": name} for key, name in self.names.items()]

    def broadcast(self, skip=None, **message):
        with self.lock:
            for user_id, peer in self.sockets.items():
                with contextlib.suppress(ConnectionClosed):
                    if user_id != skip:
                        peer.send(json.dumps(message))

    def attend(self, user_id, peer):
        name = self.names[user_id]
        with self.lock:
            peer.send(json.dumps({"type": "init", "messages": self.history, "users": self.users()}))
            self.sockets[user_id] = peer
            self.broadcast(user_id, type="user_joined", user_id=user_id, username=name)
            self.broadcast(type="roster", users=self.users(), capacity=4)
        with contextlib.suppress(ConnectionClosed):
            for text in peer:
                if len(text) > TOKEN_MAX:
                    continue
                data = {"text": text, "timestamp": datetime.now(UTC).isoformat(), "username": name}
                with self.lock:
                    self.history = [*self.history[-999:], data]
                    self.broadcast(type="message", data=data)
        with self.lock:
            del self.sockets[user_id], self.names[user_id]
            self.broadcast(type="user_left", user_id=user_id)
            self.broadcast(type="roster", users=self.users(), capacity=4)

    def drop(self, name=None):
        for user_id, peer in list(self.sockets.items()):
            if name in (None, self.names.get(user_id)):
                with contextlib.suppress(OSError):
                    peer.socket.shutdown(socket.SHUT_RDWR)

    def stop(self):
        self.shutdown()
        self.server_close()
        self.drop()


class Door(BaseHTTPRequestHandler):
    def handle(self):
        if self.request.recv(4, socket.MSG_PEEK | socket.MSG_WAITALL) != b"GET ":
            super().handle()
            return
        never_closing = types.SimpleNamespace(socket_closed=threading.Event())
        peer = ServerConnection(self.request, ServerProtocol(), never_closing, max_queue=None)
        peer.handshake()
        query = dict(parse_qsl(urlsplit(peer.request.path).query))
        assert query["ws_token"] == self.server.token(query["user_id"])
        self.server.attend(query["user_id"], peer)

    def do_POST(self):
        # Sanic reads the body as JSON whatever its type, but a proxy's rules may not.
        assert self.headers["Content-Type"] == "application/json"
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        step = {"/srp/init": self.server.init, "/srp/verify": self.server.verify}[self.path]
        with self.server.lock:
            status, answer = step(body)
        data = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
