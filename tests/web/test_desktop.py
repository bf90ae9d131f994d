"""noVNC in the page, over a tunnel."""

import struct

import pytest
from playwright.sync_api import expect

from support import sealed
from support.peer import Peer
from support.processes import wait_until
from tunnel.desktops import check_that_keys_arrive, desktop_owner, share_of, wait_for_xfce
from web.kit import PHONE

pytestmark = pytest.mark.xdist_group("web")
SANDBOX = "5" * 32
WIDTH, HEIGHT = 160, 100
# All that a VNC server with no password says, up to one update that makes the screen green.
GREEN_DESKTOP = b"".join(
    [
        b"RFB 003.008\n\1\1\0\0\0\0",
        struct.pack(">2H4B3H3B3xI", WIDTH, HEIGHT, 32, 24, 0, 1, 255, 255, 255, 0, 8, 16, 0),
        struct.pack(">Bx5Hi", 0, 1, 0, 0, WIDTH, HEIGHT, 0),
        b"\0\xff\0\0" * WIDTH * HEIGHT,
    ]
)


def test_the_tunnel_is_open_only_with_drive_and_says_why_it_closed(house, visit):
    alice = house.host()
    bob = visit(alice, PHONE).enter("bob")
    me = alice.wait_roster(lambda roster: roster.get("bob"))["id"]
    canvas = bob.page.get_by_label("The sandbox's desktop")

    def set_drive(drive):
        status = {"sandbox": SANDBOX, "state": "ready", "engine": "podman"}
        owner.post(sealed.STATE, "status", status | {"grants": [{"member": me, "drive": drive}]})

    def heard(op):
        return [frame for frame in owner.seen("stream") if frame.fields["op"] == op]

    def tell(op, data):
        fields = {"op": op, "id": heard("open")[-1].fields["id"]}
        for at in range(0, len(data), 16384):
            owner.send(me, "stream", fields, data[at : at + 16384])

    with Peer(alice.invite, "owner") as owner:
        set_drive(False)
        owner.post(sealed.STATE, "services", {"sandbox": SANDBOX, "names": ["desktop"]})
        bob.button("Desktop").click()
        expect(bob.page.get_by_text("The desktop is for members with drive")).to_be_visible()
        assert not heard("open")

        set_drive(True)
        opened = wait_until(lambda: heard("open"))[0]
        assert opened.fields["params"] == {"sandbox": SANDBOX, "name": "desktop"}
        tell("data", GREEN_DESKTOP)
        wait_until(lambda: share_of(canvas, lambda *colour: colour == (0, 255, 0)) > 0.99, "green")
        assert canvas.bounding_box()["width"] > WIDTH
        bob.button("Zoom in").click()
        expect(canvas).to_have_css("width", f"{WIDTH}px")
        bob.page.get_by_label("Text for the desktop").fill("€")
        bob.button("Type it").click()
        key_down = struct.pack(">BBxxI", 4, 1, 0x1000000 + ord("€"))
        wait_until(lambda: key_down in b"".join(frame.data for frame in heard("data")), "the key")
        bob.audit("desktop")

        # What waits in the field goes before the key that is tapped.
        bob.page.get_by_label("Text for the desktop").fill("a")
        for label in ("Backspace", "Esc", "Ctrl", "Left"):
            bob.button(label).tap()
        a, backspace, escape, control, left = 0x61, 0xFF08, 0xFF1B, 0xFFE3, 0xFF51
        events = [(down, key) for key in (a, backspace, escape) for down in (1, 0)]
        events += [(1, control), (1, left), (0, left), (0, control)]
        keys = b"".join(struct.pack(">BBxxI", 4, *event) for event in events)
        wait_until(lambda: keys in b"".join(frame.data for frame in heard("data")), "the keys")

        tell("reset", b"the server went away")
        expect(bob.page.get_by_text("The desktop closed: the server went away")).to_be_visible()
        bob.button("Reconnect").click()
        wait_until(lambda: len(heard("open")) == 2, "a second tunnel")
        set_drive(False)
        wait_until(lambda: heard("reset"), "the tunnel to close")
        expect(canvas).to_have_count(0)


@pytest.mark.real
@pytest.mark.timeout(900)
def test_a_guest_uses_a_real_desktop_until_revoked(house, engine_for, visit, tmp_path):
    with desktop_owner(house, engine_for("podman")) as alice:
        for name, options in [("bob", {}), ("dana", {"device": PHONE})]:
            guest = visit(alice, **options).enter(name)
            guest.button("Desktop").click()
            alice.say(f"/grant {name}")
            canvas = guest.page.get_by_label("The sandbox's desktop")
            wait_for_xfce(canvas)
            guest.page.screenshot(path=tmp_path / f"{name}.png")
            check_that_keys_arrive(alice, guest.page, canvas)
            alice.say(f"/revoke {name}")
            expect(canvas).to_have_count(0)
