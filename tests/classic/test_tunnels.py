"""A classic room carries no tunnel, but the owner's own desktop passes through no relay."""

from urllib.parse import urlsplit

import pytest
from websockets.sync.client import connect

from engines.fixtures import *  # noqa: F403
from support.processes import PATIENCE
from tunnel.desktops import START_SECONDS


@pytest.mark.real
@pytest.mark.timeout(900)
def test_the_owner_alone_reaches_the_desktop(house, our_room, engine_for):
    site = engine_for("podman")
    launch = site.launch | {"env": site.env | our_room.env, "program": site.program}
    alice, bob = house.member("connect", *our_room.address, "alice", **launch), our_room.ours("bob")
    try:
        alice.say(f"/sbx podman gui {site.desktop_image()}")
        url = urlsplit(alice.wait("forward", service="desktop", patience=START_SECONDS)["url"])
        with connect(f"ws://{url.netloc}{url.path}vnc", proxy=None) as page:
            assert page.recv(PATIENCE) == b"RFB 003.008\n"
        alice.grant(bob)
        assert "cannot work here" in bob.refused("/desktop")
    finally:
        alice.stop()
