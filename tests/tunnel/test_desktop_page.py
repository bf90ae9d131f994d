"""A member's page for the desktop, with a test playing the owner and its VNC server."""

import http.client
import select
import socket
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from support import sealed
from support.peer import Peer
from support.processes import PATIENCE, has, wait_until
from transfer.trees import noise

# Each page takes port 6080 if it can, so one test could answer at the port that another has closed.
pytestmark = pytest.mark.xdist_group("desktop")
SANDBOX = "5" * 32


class Stage:
    def __init__(self, alice, owner):
        self.alice, self.owner = alice, owner
        self.set_drive(True)
        owner.post(sealed.STATE, "services", {"sandbox": SANDBOX, "names": [7, "a:1", "desktop"]})
        alice.wait("notice", text=has("/desktop opens it"))
        self.open_page()

    def open_page(self):
        self.url = urlsplit(self.alice.ask("/desktop", "forward", service="desktop")["url"])

    def set_drive(self, drive):
        grants = [{"member": self.alice.id, "drive": drive}]
        status = {"sandbox": SANDBOX, "state": "ready", "engine": "podman", "grants": grants}
        self.owner.post(sealed.STATE, "status", status)
        self.owner.settle(self.alice)

    def get(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection(self.url.netloc, timeout=PATIENCE)
        connection.request(method, path, headers=headers)
        return connection.getresponse()

    def view(self, path=None, origin=None):
        url = f"ws://{self.url.netloc}{path or self.url.path}vnc"
        origin = origin or f"http://{self.url.netloc}"
        return connect(url, origin=origin, proxy=None, open_timeout=PATIENCE)

    def stream(self, op, data=b"", **fields):
        opened = [f for f in self.owner.seen("stream") if f.fields["op"] == "open"][-1]
        fields |= {"op": op, "id": opened.fields["id"]}
        self.owner.send(self.alice.id, "stream", fields, data)


@pytest.fixture
def stage(house):
    alice = house.host()
    with Peer(alice.invite, "owner") as owner:
        yield Stage(alice, owner)


def test_the_page_needs_the_token_and_its_own_host_and_origin(stage):
    path, port = stage.url.path, stage.url.port
    assert stage.url.hostname == "127.0.0.1" and len(path) == 34
    page = stage.get(path)
    assert page.status == 200 and b"assets/desktop.js" in page.read()
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert page.headers["Referrer-Policy"] == "no-referrer"
    near = path[:-2] + ("1/" if path.endswith("0/") else "0/")
    for target, headers, status in [
        (f"{path}assets/desktop.js", {}, 200),
        (f"{path}?from=mail", {"Host": "LocalHost:7000"}, 200),
        (f"{path}assets/../../etc/passwd", {}, 404),
        (f"{path}vnc", {}, 404),
        (path, {"method": "POST"}, 405),
        (path, {"Cookie": "c" * 17000}, 431),
        *((wrong, {}, 403) for wrong in ("/", "/assets/desktop.js", near, path[:-1], f"/{path}")),
        *((path, {"Host": host}, 403) for host in (f"a.example:{port}", "127.0.0.1.example", "")),
    ]:
        assert stage.get(target, **headers).status == status, (target, headers)
    for arguments in [
        {"path": near},
        {"origin": "http://a.example"},
        {"origin": "null"},
        {"origin": f"http://127.0.0.1:{port + 1}"},
    ]:
        with pytest.raises(InvalidStatus, match="403"):
            stage.view(**arguments)
    stage.alice.chat("settled")
    assert not stage.owner.seen("stream")


def test_the_socket_is_a_stream_under_credit_and_tells_why_it_closed(stage):
    def heard():
        return b"".join(frame.data for frame in stage.owner.seen("stream"))

    with stage.view() as page:
        opened = stage.owner.wait("stream").fields
        assert opened["service"] == "tunnel"
        assert opened["params"] == {"sandbox": SANDBOX, "name": "desktop"}
        stage.stream("data", noise(16384))
        assert page.recv(PATIENCE) == noise(16384)
        stage.owner.wait("stream", lambda frame: frame.fields.get("total") == 16384)

        page.send(noise(100_000))
        page.send(b"after")
        wait_until(heard)
        assert len(heard()) < 100_000
        wait_until(lambda: stage.stream("credit", total=len(heard())) or len(heard()) > 100_000)
        assert heard() == noise(100_000) + b"after"

        stage.stream("reset", "é".encode() * 150)
        with pytest.raises(ConnectionClosed, match="éé"):
            page.recv(PATIENCE)


def test_losing_drive_closes_the_page_and_retires_its_url(stage):
    old = stage.url
    with stage.view() as page:
        stage.owner.wait("stream")
        stage.set_drive(False)
        with pytest.raises(ConnectionClosed, match="you no longer have drive"):
            page.recv(PATIENCE)
    with pytest.raises(ConnectionRefusedError):
        stage.get(old.path)
    stage.set_drive(True)
    stage.open_page()
    assert stage.get(old.path).status == 403
    assert stage.get(stage.url.path).status == 200


def test_silent_connections_do_not_keep_the_page_out(stage):
    with stage.view() as page:
        idle = [socket.create_connection(("127.0.0.1", stage.url.port)) for _ in range(64)]
        assert stage.get(stage.url.path).status == 200
        assert idle[0].recv(1) == b""
        assert select.select(idle, [], [], 0)[0] == idle[:1]
        stage.owner.wait("stream")
        stage.stream("data", b"still here")
        assert page.recv(PATIENCE) == b"still here"
        for connection in idle:
            connection.close()
