"""A guest's whole visit in Firefox, from the certificate warning on."""

import base64
import hashlib
import os
from pathlib import Path

import pytest

from support.processes import has, wait_until
from web.firefox import MarionetteError, firefox
from web.kit import web_link

pytestmark = [pytest.mark.xdist_group("web"), pytest.mark.real, pytest.mark.timeout(600)]


def picture(bob, name):
    if folder := os.environ.get("SCREENSHOTS"):
        png = base64.b64decode(bob.call("TakeScreenshot", full=False))
        (Path(folder) / f"firefox-{name}.png").write_bytes(png)


def pass_the_warning(alice, bob):
    with pytest.raises(MarionetteError, match="insecure certificate"):
        bob.call("Navigate", url=web_link(alice))
    picture(bob, "warning")
    told = alice.ask("/invite web", "notice", text=has("https://"))["text"]
    chain = bob.run("return document.getFailedCertSecurityInfo().certChainStrings")
    assert hashlib.sha256(base64.b64decode(chain[0])).digest().hex(":").upper() in told
    bob.click_in_warning("#advanced-button")
    bob.click_in_warning("#exception-button")


def chat(alice, bob):
    bob.sees("#naming", "Your name")
    bob.click("#name")
    bob.type("bob\n")
    bob.sees("#log", "You are in the room as bob")
    bob.click("#input")
    bob.type("héllo\n")
    alice.wait("chat", text="héllo")
    alice.say("/msg bob <b>psst</b>")
    bob.sees("#log", "<b>psst</b>")


def drive(house, alice, bob):
    (house.work / "keep.txt").touch()
    bob.click("#drive")
    bob.type("echo ")
    alice.say("/grant bob")
    bob.sees("#keys-go", "part of this line was lost")
    bob.type("rm keep.txt\necho word$((6*7)); cat\n")
    bob.sees(".xterm-rows", "word42")
    assert (house.work / "keep.txt").exists()

    bob.press("F2")
    bob.type("pasted")
    bob.press("Control", "a")
    bob.press("Control", "x")
    bob.press("F2")
    bob.press("Control", "Shift", "V")
    alice.wait_screen("pasted")
    bob.press("Control", "c")
    alice.wait_screen("pasted^C")
    picture(bob, "driving")


def send_files(house, alice, bob):
    content = os.urandom(3_000_001)
    (house.work / "big.bin").write_bytes(content)
    saved = bob.downloads / "big.bin"
    alice.say("/send bob big.bin")
    bob.click(".card button.primary")
    wait_until(lambda: saved.exists() and saved.read_bytes() == content, "the download")

    # The system's file chooser would open, and keep the focus.
    bob.run("document.querySelector('#picker').onclick = () => false")
    bob.click("#attach")
    bob.call("ElementSendKeys", id=bob.find("#picker"), text=str(saved))
    alice.wait("offer", name="big.bin")
    path = alice.ask("/accept", "file", state="received")["path"]
    assert Path(path).read_bytes() == content


def reload_and_outstay_the_host(alice, bob):
    bob.click("#drive")
    bob.sees("#keys-go", "Keys go to the shell")
    bob.call("Refresh")
    bob.sees("#keys-go", "Keys go to the shell")
    bob.type("echo word$((7*7))\n")
    bob.sees(".xterm-rows", "word49")
    assert alice.chats().count("héllo") == bob.text("#log").count("héllo") == 1

    alice.end_input()
    bob.sees("#ending", "The room is closed")
    bob.sees("#log", "<b>psst</b>")


def test_a_guest_in_firefox(house, alice, tmp_path):
    with firefox(tmp_path / "firefox") as bob:
        pass_the_warning(alice, bob)
        chat(alice, bob)
        drive(house, alice, bob)
        send_files(house, alice, bob)
        reload_and_outstay_the_host(alice, bob)
