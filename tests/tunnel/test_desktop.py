"""The desktop in Chromium."""

import pytest
from playwright.sync_api import expect

from support.processes import has
from tunnel.desktops import check_that_keys_arrive, desktop_owner, wait_for_xfce
from web.kit import DESKTOP, chromium


@pytest.mark.real
@pytest.mark.timeout(900)
def test_a_driver_sees_the_desktop_and_types_until_revoked(house, engine_for, tmp_path):
    with desktop_owner(house, engine_for("podman")) as alice, chromium() as browser:

        def visit(url):
            page = browser.new_page(**DESKTOP)
            page.goto(url)
            wait_for_xfce(page.locator("canvas"))
            return page, page.locator("canvas")

        own_page, own_canvas = visit(alice.wait("forward", service="desktop")["url"])

        bob = house.join(alice, "bob")
        bob.wait("notice", text=has("/desktop opens it"))
        assert "needs drive" in bob.refused("/desktop")
        alice.grant(bob)
        page, canvas = visit(bob.ask("/desktop", "forward")["url"])
        page.screenshot(path=tmp_path / "desktop.png")
        check_that_keys_arrive(alice, page, canvas)

        alice.say("/revoke bob")
        expect(canvas).to_have_count(0)
        bob.wait("notice", text=has("the desktop is closed: you no longer have drive"))
        page.screenshot(path=tmp_path / "revoked.png")
        check_that_keys_arrive(alice, own_page, own_canvas)

        alice.say("/sbx stop")
        expect(own_canvas).to_have_count(0)
