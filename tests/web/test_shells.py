"""Several shells, pins and standing offers in the page."""

import re

import pytest
from playwright.sync_api import expect

from support.processes import has, wait_until
from web.kit import PHONE

pytestmark = pytest.mark.xdist_group("web")


def test_tabs_a_pair_and_half_a_line(house, alice, visit):
    bob = visit(alice).enter("bob")
    bob.take_drive(alice)
    bob.type("echo in-main\n")
    bob.button("Open another shell").click()
    expect(bob.tab("").last).to_have_attribute("aria-pressed", "true")
    expect(bob.tab("")).to_have_count(2)
    second = bob.tab("").last.locator("bdi").first.inner_text()
    expect(bob.keys_go).to_have_text(f"Keys go to the shell {second}")
    bob.type("seq 300; echo in-second\n")
    bob.wait_row("in-second")

    alice.say(r"/type echo news\n")
    expect(bob.tab("main")).to_contain_text(re.compile("new output.*alice"))
    bob.audit("tabs")
    bob.press("Alt+p")
    bob.wait_row("news")
    expect(bob.tab("main")).not_to_contain_text("new output")

    bob.button("Two shells side by side").click()
    bob.wait_row("in-second", "beside")
    bob.page.locator("#beside").click()
    bob.wait_row("news", "beside")
    bob.type("exit\n")
    expect(bob.keys_go).to_have_text("A key starts this shell again")
    bob.audit("pair")
    bob.press("Enter")
    expect(bob.tab(second)).not_to_contain_text("exited")
    bob.button("Two shells side by side").click()

    bob.page.reload()
    expect(bob.keys_go).to_have_text(f"Keys go to the shell {second}")
    bob.type("echo ")
    alice.say("/shell show main")
    bob.sees("alice took you to the shell main")
    bob.type("touch rest\n")
    expect(bob.keys_go).to_contain_text("Keys go nowhere")
    bob.press("F2")
    bob.type("echo afresh\n")
    bob.wait_row("afresh")
    assert not any("touch" in row for row in bob.rows())


def test_a_pupil_on_a_phone_has_a_shell_that_fits_and_pans_a_wide_one(alice, visit):
    alice.say("/size 200x30")
    alice.say("/grant all own")
    bob = visit(alice, PHONE).enter("bob")
    bob.button("Shell").tap()
    expect(bob.keys_go).to_have_text("Keys go nowhere: tap where you want to type")
    bob.button("Your own shell").tap()
    expect(bob.keys_go).to_have_text("Keys go to the shell bob")
    bob.type("while [ $(tput cols) -gt 50 ]; do sleep .1; done; echo fits\n")
    bob.wait_row("fits")
    cropped = bob.page.locator("#front-pane .cropped")
    expect(cropped).to_be_empty()
    bob.audit("own-phone")

    bob.tab("main").tap()
    expect(cropped).to_have_text("part of 200x30 →")
    bob.press("Shift+ArrowRight")
    expect(cropped).to_have_text("part of 200x30 ←→")
    bob.type("x")
    expect(bob.hint).to_have_text("You have no drive in main; /shell bob goes to your own.")
    bob.audit("cropped-phone")
    bob.page.mouse.move(200, 250)
    bob.page.mouse.wheel(5000, 0)
    expect(cropped).to_have_text("part of 200x30 ←")


def test_pins_and_files_for_the_room_reach_newcomers(house, visit):
    alice = house.host()
    alice.ask("/pin first", "notice", text=has("pin 1"))
    bob = visit(alice).enter("bob")
    expect(bob.log.locator(".pin")).to_have_text("pin 1, by alice: first")
    bob.say("/help")
    expect(bob.log.get_by_role("term")).to_have_count(6)
    bob.say("/help all")
    bob.sees("/unpin NUMBER")
    bob.say("/invite")
    bob.sees(f"run 'hackhouse join' and paste this: {alice.invite}")
    bob.say("/pin mine ☃")
    alice.wait("notice", text="pin 2, by bob: mine ☃")
    with bob.page.expect_download() as download:
        bob.say("/export")
    assert "\npin 2, by bob: mine ☃\n\n# Chat\n" in download.value.path().read_text()

    with bob.page.expect_file_chooser() as chooser:
        bob.say("/sendroom")
    chooser.value.set_files({"name": "notes.txt", "mimeType": "text/plain", "buffer": b"notes"})
    alice.wait("offer")
    alice.say("/reject")
    expect(bob.card("notes.txt")).to_contain_text("Not sent to alice")
    got = house.home / "got"
    carol = house.join(alice, "carol", "--downloads", got)
    carol.wait("offer")
    carol.say("/accept")
    wait_until((got / "notes.txt").exists, "the file")
    expect(bob.card("notes.txt")).to_contain_text("Sent to carol\nNewcomers are offered it too")
    bob.audit("pins")
    bob.say("/cancel notes.txt")
    expect(bob.card("notes.txt")).not_to_contain_text("Newcomers")
